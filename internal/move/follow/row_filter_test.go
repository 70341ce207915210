package follow_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/move/follow"
	"github.com/relkey/relkey/internal/move/follow/feed"
	"github.com/relkey/relkey/internal/move/transfer/stage"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

func where(table, condition string) follow.Options {
	return follow.Options{Filter: stage.Filter{Where: []stage.Where{{Table: table, Condition: condition}}}}
}

func TestChosenColumnsAndRows(t *testing.T) {
	each(t, kinds, func(t *testing.T, r *rig) {
		r.exec("CREATE TABLE person (id INT PRIMARY KEY, hash VARCHAR(9) UNIQUE, age INT, story TEXT)",
			"CREATE TABLE pet (id INT PRIMARY KEY, owner INT, FOREIGN KEY (owner) REFERENCES person (id) ON DELETE CASCADE ON UPDATE CASCADE)",
			"CREATE TABLE visit (age INT, hash TEXT)", r.pick("DO 0", "ALTER TABLE visit REPLICA IDENTITY FULL; ALTER TABLE person ALTER story SET STORAGE EXTERNAL"),
			"INSERT INTO person VALUES (1, 'secret1', 30, ''), (2, 'secret2', 10, repeat('x', 9000)), (3, 'secret3', 5, ''), (4, 'secret4', 5, '')",
			"INSERT INTO pet VALUES (1, 1), (2, 2), (3, 3), (4, 4)", "INSERT INTO visit VALUES (20, 'secret'), (20, 'secret5'), (1, 'secret')")
		o := where("person", "age >= 18")
		o.Filter.Where = append(o.Filter.Where, stage.Where{Table: "visit", Condition: "age >= 18"})
		o.Filter.ExcludeColumns = []string{"hash*"}
		if r.kind == "postgres" {
			setup, refused := errors.AsType[*feed.SetupError](r.refusal(o))
			if !refused {
				t.Fatal("a table that logs no old rows was accepted")
			}
			r.exec(setup.Problems[0].Fix)
		}
		f := r.start(o)
		r.equal(1)
		r.want("SELECT * FROM person", "1,30,")
		r.exec("UPDATE person SET age = 40 - age WHERE id < 3", "INSERT INTO person VALUES (5, 'secret5', 50, ''), (6, 'secret6', NULL, '')",
			"DELETE FROM person WHERE id = 3", "UPDATE person SET id = 7 WHERE id = 4", "UPDATE pet SET owner = 6 WHERE id = 2",
			"UPDATE person SET hash = 'secret9' WHERE id = 5", "UPDATE visit SET age = 21 - age WHERE hash = 'secret'")
		r.equal(1)
		r.want("SELECT id, LENGTH(story) FROM person", "2,9000 5,0")
		r.want("SELECT * FROM pet", "1,1 2,6 4,7")
		r.want("SELECT * FROM visit", "20 20")
		r.exec("ALTER TABLE person ADD hash2 VARCHAR(9), ADD nick VARCHAR(9)", "UPDATE person SET hash2 = 'secret', nick = 'n'")
		r.equal(-1)
		if stored := fmt.Sprint(tabletest.Dump(t, r.db), r.log.String()); strings.Contains(stored, "secret") {
			t.Errorf("an excluded value is in Redis or the log: %s", stored)
		}
		f.stop()
		r.start(where("person", "age < 18"))
		r.awaitRows("SELECT id, hash FROM person", "1,secret1 7,secret4")
	})
}

func TestAColumnThatIsMadeOfAnExcludedOne(t *testing.T) {
	each(t, kinds, func(_ *testing.T, r *rig) {
		r.exec("CREATE TABLE person (id INT PRIMARY KEY, hash VARCHAR(9), low VARCHAR(9) GENERATED ALWAYS AS (lower(hash)) STORED, age INT)",
			"INSERT INTO person (id, hash, age) VALUES (1, 'secret', 30)")
		r.start(follow.Options{Filter: stage.Filter{ExcludeColumns: []string{"hash"}}})
		r.equal(1)
		r.exec("INSERT INTO person (id, hash, age) VALUES (2, 'secret', 40)")
		r.equal(1)
		r.want("SELECT * FROM person", "1,30 2,40")
	})
}

func TestChoicesThatCannotBeFollowed(t *testing.T) {
	each(t, []string{"mariadb"}, func(t *testing.T, r *rig) {
		r.exec("CREATE TABLE a (id INT PRIMARY KEY, at DATE)",
			"CREATE TABLE b (id INT PRIMARY KEY, a INT, FOREIGN KEY (a) REFERENCES a (id) ON DELETE CASCADE)",
			"CREATE TABLE c (id INT PRIMARY KEY, b INT, FOREIGN KEY (b) REFERENCES b (id) ON DELETE SET NULL)")
		for want, o := range map[string]follow.Options{
			"depends on the time":         where("a", "at > CURDATE()"),
			"cascades pass through":       where("b", "id > 1"),
			"reads a column that":         where("c", "b IS NULL"),
			"cascades are not in the log": {Filter: stage.Filter{ExcludeColumns: []string{"b.a"}}},
			"no column of the selected":   {Filter: stage.Filter{ExcludeColumns: []string{"typo"}}},
		} {
			if err := r.refusal(o); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		}
	})
}
