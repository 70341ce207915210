package doctor_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/admin/doctor"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

func TestMain(m *testing.M) { servertest.Main(m) }

// complaints returns the findings that are not OK, as grade and check, and all their text.
func complaints(t *testing.T, db *core.DB) (list []string, text string) {
	t.Helper()
	findings, err := doctor.Examine(t.Context(), db.Conn(), db.Space(), db.Catalog())
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range findings {
		if (f.Grade == doctor.OK) != (f.Remedy == "") {
			t.Errorf("%+v", f)
		} else if f.Grade != doctor.OK {
			list, text = append(list, string(f.Grade)+" "+f.Check), text+f.Message+"; "+f.Remedy+"\n"
		}
	}
	return list, text
}

func TestSoundServer(t *testing.T) {
	db := tabletest.Connect(t, servertest.StartRedis(t, "--appendonly", "yes").URL, "")
	sqlrun.Must(t, db, "CREATE TABLE u (id INT PRIMARY KEY); INSERT INTO u VALUES (1)")
	if list, text := complaints(t, db); list != nil {
		t.Error(text)
	}
}

func TestEveryComplaint(t *testing.T) {
	server := servertest.StartRedis(t, "--maxmemory", "100mb")
	db := tabletest.Connect(t, server.URL, "")
	sqlrun.Must(t, db, "CREATE TABLE u (id INT PRIMARY KEY, body LONGTEXT); INSERT INTO u VALUES (1, REPEAT('x', 2000000))")
	if _, err := db.Catalog().Load(t.Context(), schema.Definition{Name: "late", Columns: []schema.Column{{Name: "n", Type: value.Type{Base: value.TypeInt}}}}); err != nil {
		t.Fatal(err)
	}
	server.Do(t, "CONFIG", "SET", "maxmemory-policy", "allkeys-lru")
	for _, c := range []struct{ rule, want, mention string }{
		{"-zrem", "danger eviction, warning persistence, danger rights, warning jobs, warning key sizes", `+zrem ~*`},
		{"-@dangerous", "warning settings, warning jobs, warning key sizes", `key "u:1" takes 2`},
		{"-@scripting", "danger eviction, warning persistence, danger rights, danger jobs, danger key sizes", "+@scripting"},
	} {
		tabletest.Do(t, db, "ACL", "SETUSER", "app", "on", ">pw", "~*", "+@all", c.rule)
		list, text := complaints(t, tabletest.Connect(t, "redis://app:pw@"+server.Addr, ""))
		if strings.Join(list, ", ") != c.want || !strings.Contains(text, c.mention) {
			t.Errorf("with %s: got %v\n%s", c.rule, list, text)
		}
	}
}

func TestEachCommandThatTheManualGrantsIsChecked(t *testing.T) {
	page, err := os.ReadFile("../../../docs/operations.md")
	if err != nil {
		t.Fatal(err)
	}
	// The commands on keys end the first rule.
	_, grants, _ := strings.Cut(string(page), "+get ")
	grants, _, _ = strings.Cut(grants, "```")
	commands := strings.Fields(strings.NewReplacer("+", "", `\`, "").Replace("get " + grants))
	rule := []string{"ACL", "SETUSER", "app", "on", ">pw", "~*", "+@all"}
	for _, command := range commands {
		rule = append(rule, "-"+command)
	}
	server := servertest.StartRedis(t)
	server.Do(t, rule...)
	_, text := complaints(t, tabletest.Connect(t, "redis://app:pw@"+server.Addr, ""))
	missed := slices.DeleteFunc(slices.Clone(commands), func(command string) bool { return strings.Contains(text, " +"+command+" ") })
	if len(commands) < 2 || len(missed) > 0 {
		t.Errorf("of %d commands, doctor passes over %v", len(commands), missed)
	}
}

func TestEveryPrimaryIsExamined(t *testing.T) {
	list, text := complaints(t, tabletest.Connect(t, servertest.Cluster(t), ""))
	if !slices.Equal(list, slices.Repeat([]string{"warning persistence"}, 3)) {
		t.Error(text)
	}
}
