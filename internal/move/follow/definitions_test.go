package follow_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/move/follow"
	"github.com/relkey/relkey/internal/move/transfer"
)

const createItem = "CREATE TABLE item (id INT PRIMARY KEY, name VARCHAR(9), old INT); INSERT INTO item VALUES (1, 'a', 1), (2, 'b', 2)"

func TestColumnsAndIndexesNeedNoSnapshot(t *testing.T) {
	each(t, kinds, func(t *testing.T, r *rig) {
		r.exec(createItem)
		f := r.follow()
		r.want("CREATE INDEX mine ON item (name); CREATE INDEX doomed ON item (old)", "")
		r.want("CREATE INDEX brief ON item (name, old); DROP INDEX brief ON item", "")
		r.exec("ALTER TABLE item ADD note VARCHAR(9), ADD n INT NOT NULL DEFAULT 7", "INSERT INTO item VALUES (3, 'c', 3, 'new', 8)")
		r.equal(1)
		r.exec("ALTER TABLE item DROP old", "CREATE UNIQUE INDEX theirs ON item (note)")
		r.awaitRows("SHOW CREATE TABLE item", "theirs")
		r.equal(1)
		r.want("SELECT * FROM item ORDER BY name", "1,a,NULL,7 2,b,NULL,7 3,c,new,8")
		f.stop()
		r.exec("UPDATE item SET n = 0", "DROP INDEX theirs"+r.pick(" ON item", ""), "ALTER TABLE item ADD late INT", "UPDATE item SET late = 1, note = 'same'")
		f = r.follow()
		r.equal(1)
		if shown := must(r.try("SHOW CREATE TABLE item")); !strings.Contains(shown, "mine") || strings.Contains(shown, "theirs") || strings.Contains(shown, "doomed") {
			t.Errorf("the copy is %s", shown)
		}
		f.stop()
		r.audit()
	})
}

func TestOtherDefinitionsTakeASnapshot(t *testing.T) {
	each(t, kinds, func(_ *testing.T, r *rig) {
		r.exec(createItem)
		f := r.follow()
		r.want("CREATE INDEX mine ON item (name)", "")
		for i, step := range [][3]string{
			{r.pick("ALTER TABLE item MODIFY old DECIMAL(4,1)", "ALTER TABLE item ALTER old TYPE numeric(4,1)"), "SELECT old FROM item", "1.0 2.0"},
			{"ALTER TABLE item DROP old, ADD old DECIMAL(4,1) DEFAULT 5", "SELECT old FROM item", "5.0 5.0"},
			{r.pick("ALTER TABLE item ADD twice INT AS (2 * id) STORED", "ALTER TABLE item ADD twice INT; ALTER TABLE item ALTER twice TYPE bigint USING 2 * id"), "SELECT twice FROM item", "2 4"},
			{"CREATE TABLE ghost (id INT PRIMARY KEY, name VARCHAR(9)); INSERT INTO ghost VALUES (9, 'z')", "SELECT name FROM ghost", "z"},
			{r.pick("RENAME TABLE item TO gone, ghost TO item", "ALTER TABLE item RENAME TO gone; ALTER TABLE ghost RENAME TO item"), "SELECT * FROM item", "9,z"},
			{"DROP TABLE gone; CREATE TABLE last (id INT PRIMARY KEY)", "SHOW TABLES", "item last mark"},
		} {
			// Most happen while the follower is down, which spares it the pauses.
			if i%4 == 0 {
				r.exec(step[0])
			} else {
				f.stop()
				r.exec(step[0])
				f = r.start(follow.Options{})
			}
			r.awaitRows(step[1], step[2])
			r.equal(-1)
		}
		r.awaitRows("SHOW CREATE TABLE item", "mine")
		f.stop()
		r.audit()
	})
}

func TestOthersCannotWrite(t *testing.T) {
	each(t, kinds, func(t *testing.T, r *rig) {
		r.exec(createItem)
		// A source's own partitions are not the copy's.
		r.exec(r.pick("ALTER TABLE item PARTITION BY KEY (id) PARTITIONS 2", "SELECT"))
		r.want("CREATE TABLE item (id INT)", "")
		if err := r.refusal(follow.Options{}); !errors.Is(err, fault.ErrDuplicate) {
			t.Fatalf("following into a table that exists: %v", err)
		}
		if r.kind == "postgres" && r.ask("SELECT count(*) FROM pg_replication_slots WHERE database = current_database()") != "0" {
			t.Error("a follower that was refused has left its slot")
		}
		f := r.start(follow.Options{Replace: true})
		r.sync()
		refused := func(what string, err error) {
			if err == nil || !strings.Contains(err.Error(), "relkey follow keeps") {
				t.Errorf("%s: %v", what, err)
			}
		}
		for _, statement := range []string{
			"INSERT INTO item VALUES (5, 'e', 5)", "UPDATE item SET old = 0", "DELETE FROM item WHERE id = 1", "BEGIN; DELETE FROM item; COMMIT",
			"TRUNCATE item", "DROP TABLE item", "ALTER TABLE item ADD x INT", "RENAME TABLE item TO other", "CREATE UNIQUE INDEX u ON item (name)",
		} {
			_, err := r.try(statement)
			refused(statement, err)
		}
		for _, mode := range []transfer.Mode{transfer.Upsert, transfer.Replace} {
			_, err := transfer.Import(t.Context(), r.db, []string{r.URL}, transfer.Options{Existing: mode})
			refused("import", err)
		}
		refused("another follower", r.refusal(follow.Options{Name: "second", Replace: true}))
		r.want("CREATE TABLE own LIKE item; INSERT INTO own SELECT * FROM item; SELECT COUNT(*) FROM own", "2")
		f.stop()
		if tables, err := f.Drop(t.Context()); err != nil || tables != 2 || r.state("holder") != "" {
			t.Fatalf("Drop: %d, %v", tables, err)
		}
		r.want("DELETE FROM item WHERE id = 1; SELECT id FROM item", "2")
	})
}
