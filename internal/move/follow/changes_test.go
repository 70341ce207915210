package follow_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/move/follow"
)

func TestEveryType(t *testing.T) {
	each(t, kinds, func(t *testing.T, r *rig) {
		w := newWorkload(r)
		w.fill()
		f := r.follow()
		// The rows without a key are found only if the stream formats each value as the snapshot did.
		r.exec("UPDATE heap SET id = id + 10", "UPDATE wide SET id = id + 10")
		w.fill()
		r.equal(1)
		for range 100 {
			w.transact(t.Context())
		}
		r.equal(1)
		f.stop()
		r.audit()
	})
}

func TestKeys(t *testing.T) {
	each(t, kinds, func(_ *testing.T, r *rig) {
		r.exec("CREATE TABLE login (id INT PRIMARY KEY, name VARCHAR(9) UNIQUE)", "INSERT INTO login VALUES (1, 'ada'), (2, 'bob')",
			"CREATE TABLE tag (a INT NOT NULL, b INT NOT NULL)", "CREATE INDEX a ON tag (a)", "CREATE INDEX b ON tag (b)",
			r.pick("DO 0", "ALTER TABLE tag REPLICA IDENTITY FULL"), "INSERT INTO tag VALUES (1, 1), (1, 1), (1, 1), (2, 2)")
		f := r.follow()
		r.exec(`BEGIN; UPDATE login SET name = 'x' WHERE id = 1; UPDATE login SET name = 'ada' WHERE id = 2;
			UPDATE login SET name = 'bob', id = 3 WHERE id = 1; COMMIT`,
			r.pick("DELETE FROM tag WHERE a = 1 LIMIT 1", "DELETE FROM tag WHERE ctid = (SELECT min(ctid) FROM tag WHERE a = 1)"))
		r.equal(1)
		r.want("SELECT id FROM login WHERE name = 'bob'", "3")
		r.want("SELECT a, COUNT(*) FROM tag GROUP BY a", "1,2 2,1")
		r.exec("TRUNCATE tag", "INSERT INTO tag VALUES (5, 5), (6, 6)", "DELETE FROM tag WHERE a = 5", "TRUNCATE TABLE login", "INSERT INTO login VALUES (1, 'ada')")
		r.equal(1)
		r.want("SELECT a, name FROM tag, login", "6,ada")
		f.stop()
		r.audit()
	})
}

func TestPostgresRows(t *testing.T) {
	each(t, []string{"postgres"}, func(_ *testing.T, r *rig) {
		r.exec("CREATE TABLE seat (id INT PRIMARY KEY, n INT UNIQUE DEFERRABLE, twice INT GENERATED ALWAYS AS (2 * n) STORED)",
			"CREATE TABLE page (id INT PRIMARY KEY, n INT, body TEXT)", "ALTER TABLE page ALTER body SET STORAGE EXTERNAL",
			"CREATE TABLE part (id INT PRIMARY KEY, n INT) PARTITION BY RANGE (id)",
			"CREATE TABLE low PARTITION OF part FOR VALUES FROM (0) TO (10)", "CREATE TABLE high PARTITION OF part FOR VALUES FROM (10) TO (20)",
			"CREATE SCHEMA other", `CREATE TABLE other."By Code" (id INT PRIMARY KEY, code INT NOT NULL UNIQUE)`,
			`ALTER TABLE other."By Code" REPLICA IDENTITY USING INDEX "By Code_code_key"`, `INSERT INTO other."By Code" VALUES (1, 1)`,
			"CREATE TABLE price (id INT PRIMARY KEY, amount NUMERIC, due DATE)",
			"INSERT INTO seat VALUES (1, 1), (2, 2)", "INSERT INTO page VALUES (1, 0, repeat('x', 9000))", "INSERT INTO part VALUES (1, 1), (11, 11)")
		r.follow()
		r.exec("UPDATE seat SET n = 3 - n", "UPDATE page SET n = 1", "UPDATE page SET id = 2", "UPDATE part SET id = 12 WHERE id = 1", `UPDATE other."By Code" SET id = 2`)
		r.equal(1)
		r.want("SELECT * FROM seat ORDER BY n", "2,1 1,2")
		r.want("SELECT id, n, LENGTH(body) FROM page", "2,1,9000")
		r.exec("INSERT INTO seat VALUES (3, 3); TRUNCATE seat, page; INSERT INTO seat VALUES (3, 1)")
		r.equal(1)
		r.exec("INSERT INTO price VALUES (1, 0.125, 'infinity')")
		r.equal(2)
		r.want("SELECT amount, due FROM price", "0.125,infinity")
		r.exec("TRUNCATE high")
		r.awaitRows("SELECT CONCAT('rows: ', COUNT(*)) FROM part", "rows: 0")
		r.equal(3)
	})
}

func TestTheSourceEnforcesItsRules(t *testing.T) {
	each(t, kinds, func(_ *testing.T, r *rig) {
		r.exec("CREATE TABLE page (id INT PRIMARY KEY, n INT CHECK (n > 0), title VARCHAR(9), body TEXT)",
			r.pick("CREATE UNIQUE INDEX head ON page (title(2))", "ALTER TABLE page ALTER body SET STORAGE EXTERNAL"),
			"INSERT INTO page VALUES (1, 1, 'first', repeat('long ', 2000))")
		r.follow()
		r.want("ALTER TABLE page ADD FULLTEXT (title, body)", "")
		// PostgreSQL leaves the body out of both updates.
		r.exec("UPDATE page SET title = 'second'; UPDATE page SET title = 'third', id = 2")
		r.equal(1)
		r.want("SELECT id FROM page WHERE MATCH (title, body) AGAINST ('+third +long' IN BOOLEAN MODE)", "2")
	})
}

func TestCascades(t *testing.T) {
	each(t, binlogs, func(_ *testing.T, r *rig) {
		r.exec("CREATE TABLE a (id INT PRIMARY KEY, boss INT, FOREIGN KEY (boss) REFERENCES a (id) ON DELETE SET NULL)",
			"CREATE TABLE b (id INT PRIMARY KEY, a INT, twice INT AS (2 * id) VIRTUAL, FOREIGN KEY (a) REFERENCES a (id) ON DELETE CASCADE ON UPDATE CASCADE)",
			"CREATE TABLE c (b INT, n INT, FOREIGN KEY (b) REFERENCES b (id) ON DELETE SET NULL)",
			"INSERT INTO a VALUES (1, NULL), (2, 1), (3, 1), (4, NULL)", "INSERT INTO b (id, a) VALUES (1, 1), (2, 2), (3, 4)", "INSERT INTO c VALUES (1, 1), (2, 2), (2, 3)")
		r.follow()
		r.exec("DELETE FROM c WHERE n = 3", "DELETE FROM a WHERE id = 1", "UPDATE a SET id = 5 WHERE id = 2", "UPDATE c SET n = 9 WHERE b IS NULL",
			"SET foreign_key_checks = 0; DELETE FROM a WHERE id = 4; SET foreign_key_checks = 1", "INSERT INTO b (id) VALUES (7)")
		r.equal(1)
		r.want("SELECT * FROM b ORDER BY id", "2,5,4 3,4,6 7,NULL,14")
		r.want("SELECT * FROM c ORDER BY n", "2,2 NULL,9")
	})
}

func TestTransactionsAppearWhole(t *testing.T) {
	each(t, kinds, func(t *testing.T, r *rig) {
		r.exec("CREATE TABLE item (id INT PRIMARY KEY)")
		r.follow()
		for i := range 5 {
			r.exec(fmt.Sprintf("INSERT INTO item SELECT n + %d FROM %s", 700*i, r.series(700)))
		}
		r.await("the rows", func() bool {
			count := must(r.try("SELECT COUNT(*) FROM item"))
			if must(strconv.Atoi(count))%700 != 0 {
				t.Errorf("%s rows are part of a transaction", count)
			}
			return count == "3500"
		})
	})
}

// TestLargeTransaction resumes between the pieces of a transaction.
func TestLargeTransaction(t *testing.T) {
	each(t, kinds, func(t *testing.T, r *rig) {
		r.exec("CREATE TABLE item (n INT)", r.pick("DO 0", "ALTER TABLE item REPLICA IDENTITY FULL"))
		r.follow().stop()
		r.exec("INSERT INTO item SELECT n FROM " + r.series(10_100))
		f := r.follower(follow.Options{})
		if err := f.RunFirstPiece(t.Context()); err != nil {
			t.Fatal(err)
		}
		r.want("SELECT COUNT(*) FROM item", "10000")
		if stale := r.state("stale"); !strings.Contains(stale, "large transaction") {
			t.Errorf("the copy is marked %q", stale)
		}
		r.follow()
		r.equal(1)
		r.exec("TRUNCATE item", "INSERT INTO item VALUES (1)")
		r.equal(1)
	})
}

// A follower that starts inside an XA transaction takes a snapshot at its commit, whatever its database.
func TestWritesThatAreNotRows(t *testing.T) {
	alone(t, binlogs, func(_ *testing.T, r *rig) {
		r.exec("CREATE TABLE item (id INT PRIMARY KEY, n INT, m INT)", "CREATE TABLE ignored (id INT PRIMARY KEY)", "INSERT INTO item VALUES (1, 0, 0)")
		var o follow.Options
		o.Filter.Exclude = []string{"ignored*"}
		r.start(o)
		r.sync()
		xa := func(statement, end string) string {
			return fmt.Sprintf("XA START '%s'; %s; XA END '%[1]s'; XA PREPARE '%[1]s'; XA %[3]s '%[1]s'", r.Name, statement, end)
		}
		r.exec(xa("INSERT INTO ignored VALUES (1)", "COMMIT"), xa("DELETE FROM item", "ROLLBACK"),
			"ALTER TABLE ignored ADD item INT", "CREATE TABLE ignored2 LIKE item", "DROP TABLE ignored2", "CREATE VIEW v AS SELECT * FROM item", "ANALYZE TABLE item",
			"BEGIN; UPDATE item SET n = 1; SAVEPOINT s; DELETE FROM item; ROLLBACK TO s; COMMIT")
		r.equal(1)
		for i, statement := range []string{
			xa("UPDATE item SET n = 2", "COMMIT"),
			"SET binlog_format = STATEMENT; UPDATE v SET n = 3; SET binlog_format = ROW",
			"SET binlog_row_image = MINIMAL; UPDATE item SET n = 4; SET binlog_row_image = FULL",
			"SET sql_log_bin = 0; INSERT INTO item VALUES (2, 0, 0); SET sql_log_bin = 1; UPDATE item SET m = 1",
		} {
			r.exec(statement)
			r.equal(2 + i)
		}
	})
}

// TestBacklog has enough waiting that writes are prepared ahead, and one among them that Redis refuses.
func TestBacklog(t *testing.T) {
	each(t, []string{"mariadb"}, func(_ *testing.T, r *rig) {
		r.exec("CREATE TABLE item (id INT PRIMARY KEY, n INT)", "INSERT INTO item SELECT n, 0 FROM "+r.series(500))
		r.follow().stop()
		raise := strings.Repeat("UPDATE item SET n = n + 1;", 5)
		r.exec(raise)
		f := r.follow()
		r.equal(1)
		r.await("the metrics, with the two marks", func() bool { _, text := f.get("/metrics"); return strings.Contains(text, `{kind="update"} 2502`) })
		f.stop()
		r.exec(raise, "SET sql_log_bin = 0; INSERT INTO item VALUES (0, 0); SET sql_log_bin = 1", raise)
		r.follow()
		r.equal(2)
	})
}
