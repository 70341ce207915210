package follow_test

import (
	"encoding/json"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/move/follow"
	"github.com/relkey/relkey/internal/move/transfer/stage"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

var writeFixtures = flag.Bool("write", false, "record the followers' fixtures that are missing")

func TestFormat1(t *testing.T) { checkResumes(t, "follower1", stage.Filter{}) }

func TestFormat2(t *testing.T) {
	checkResumes(t, "follower2", stage.Filter{
		ExcludeColumns: []string{"item.secret"}, Where: []stage.Where{{Table: "item", Condition: "n < 9"}},
	})
}

// checkResumes resumes from the hash that a release wrote. Only what differs from
// one server to the next is taken from this one.
func checkResumes(t *testing.T, fixture string, filter stage.Filter) {
	each(t, []string{"mariadb", "postgres"}, func(t *testing.T, r *rig) {
		if r.kind == "postgres" {
			r.exec("CREATE TYPE mood AS ENUM ('sad')")
		}
		r.exec("CREATE TABLE item (id INT PRIMARY KEY, name VARCHAR(9) UNIQUE, mood "+r.pick("ENUM('sad')", "mood[]")+
			", FOREIGN KEY (id) REFERENCES mark (id) ON DELETE CASCADE)", "INSERT INTO item (id) VALUES (1)", "ALTER TABLE item ADD n INT DEFAULT 7")
		if filter.ExcludeColumns != nil {
			r.exec("ALTER TABLE item ADD secret INT", r.pick("DO 0", "ALTER TABLE item REPLICA IDENTITY FULL"))
		}
		o := follow.Options{Filter: filter}
		o.Filter.Include, o.Filter.Exclude = []string{"*"}, []string{"tmp*"}
		f := r.start(o)
		r.sync()
		f.stop()
		key, path := r.db.Space().Follower(r.Name), "../../../tests/format/testdata/"+fixture+"-"+r.kind+".json"
		fields := map[string]any{}
		for _, field := range tabletest.Do(t, r.db, "HKEYS", key) {
			fields[field] = r.state(field)
		}
		var memo any
		must(0, json.Unmarshal([]byte(r.state("memo")), &memo))
		// These come with the first renewal of the lease.
		fields["memo"], fields["state"], fields["lag"] = memo, "streaming", "0"
		if _, err := os.Stat(path); *writeFixtures && err != nil {
			must(0, os.WriteFile(path, append(must(json.Marshal(fields)), '\n'), 0o644))
		}
		var released map[string]any
		must(0, json.Unmarshal(must(os.ReadFile(path)), &released))
		if was, _, _ := strings.Cut(released["position"].(string), ":"); r.kind == "mariadb" && !strings.HasPrefix(r.state("position"), was+":") {
			t.Errorf("the position is now stored as %s", r.state("position"))
		}
		localize(released, fields)
		released["memo"] = string(must(json.Marshal(released["memo"])))
		tabletest.Do(t, r.db, "DEL", key)
		for field, text := range released {
			r.setState(field, text.(string))
		}
		r.start(o)
		r.exec("UPDATE item SET name = 'b', mood = "+r.pick("'sad'", "'{sad}'"), "ALTER TABLE item ADD late INT", "UPDATE item SET late = 1")
		r.equal(1)
		r.want("SELECT name, n, late FROM item", "b,7,1")
		if filter.Where != nil {
			r.exec("UPDATE item SET n = 9")
			r.equal(1)
			r.want("SELECT COUNT(*) FROM item", "0")
		}
	})
}

// localize gives a stored value the addresses, ids and positions of a fresh one.
func localize(stored, fresh any) {
	switch stored := stored.(type) {
	case []any:
		for i := range stored {
			localize(stored[i], fresh.([]any)[i])
		}
	case map[string]any:
		for name, old := range stored {
			now := fresh.(map[string]any)[name]
			_, text := old.(string)
			if text && name == "source" || slices.Contains(strings.Fields("id until position follow Schema System OID File Published Indexes Version"), name) {
				stored[name] = now
			} else {
				localize(old, now)
			}
		}
	}
}
