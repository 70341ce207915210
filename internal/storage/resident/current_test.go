package resident_test

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

func TestAStatementTakesOneRoundTrip(t *testing.T) {
	t.Parallel()
	c, writer := pair(t, "resident=always")
	writer.create("t", 50, "")
	writer.create("u", 50, "")
	const join = "SELECT SUM(t.n + u.n) FROM t JOIN u ON u.id = t.id WHERE t.id > 40"
	c.expect(join, "20")
	for i := range 3 {
		ctx, trace := conn.WithTrace(t.Context())
		rows, err := sqlrun.Try(ctx, frontend.NewEngine(c.db), join)
		if err != nil || rows[0] != strconv.Itoa(20+2*i) || trace.RoundTrips() != 1 {
			t.Errorf("got %v and %v in %d round trips", rows, err, trace.RoundTrips())
		}
		writer.run("UPDATE t SET n = n + 1 WHERE id = 45; UPDATE u SET n = n + 1 WHERE id = 50")
	}
}

func TestEveryKindOfChangeIsSeen(t *testing.T) {
	t.Parallel()
	c, writer := pair(t, "resident=always")
	writer.create("t", 1200, "")
	const all = "SELECT * FROM t WHERE id % 100 = 7 ORDER BY note, id"
	// This large write fails at its last row.
	const undone = "UPDATE t SET n = IF(id = 1200, -1, -id)"
	for _, change := range []string{
		"UPDATE t SET n = 2 WHERE id = 7",
		"UPDATE t SET n = id",
		"ALTER TABLE t ADD UNIQUE (n)",
		undone,
		"ALTER TABLE t ADD c DECIMAL(5,1) NOT NULL DEFAULT 1.5",
		"DELETE FROM t WHERE id > 300",
		"ALTER TABLE t MODIFY c DECIMAL(7,2) NOT NULL",
		"ALTER TABLE t COMMENT='relkey: layout=json'",
		"CREATE TABLE u LIKE t; INSERT u VALUES (107, 1, 'u', 0); RENAME TABLE t TO v, u TO t",
		"CREATE TABLE p (id INT PRIMARY KEY); INSERT p VALUES (1); ALTER TABLE t ADD FOREIGN KEY (n) REFERENCES p (id) ON DELETE CASCADE",
		"DELETE FROM p",
		"DROP TABLE t; RENAME TABLE v TO t",
		"TRUNCATE t",
		"INSERT t VALUES (7, 7, 'again', 7)",
	} {
		c.expectResident(all, true)
		if _, err := sqlrun.Try(t.Context(), frontend.NewEngine(writer.db), change); (err != nil) != (change == undone) {
			t.Fatalf("%s: %v", change, err)
		}
		c.expect(all, writer.run(all))
	}
	c.expect(all, "7,7,again,7.00")

	writer.run("UPDATE t SET n = 8")
	tabletest.Do(t, writer.db, "DEL", c.db.Space().Prefix()+"t:##log")
	c.expect("SELECT SUM(n) FROM t", writer.run("SELECT SUM(n) FROM t"))
}

func TestListsAndLinksAreResident(t *testing.T) {
	t.Parallel()
	c, writer := pair(t, "resident=always")
	writer.run(`CREATE TABLE page (id INT PRIMARY KEY, slug VARCHAR(20) UNIQUE, body TEXT, FULLTEXT (body));
		CREATE TABLE tagged (page INT, tag VARCHAR(9), PRIMARY KEY (page, tag), KEY (tag));
		INSERT page VALUES (1, 'One', 'red green green'), (2, NULL, 'green blue'), (3, 'three', NULL);
		INSERT tagged VALUES (1, 'Go'), (2, 'go'), (2, 'three')`)
	for _, change := range []string{"DO 0", "UPDATE page SET body = 'blue red', slug = 'go' WHERE id = 1", "DELETE FROM tagged WHERE page = 1"} {
		writer.run(change)
		for _, query := range []string{
			"SELECT id, slug FROM page WHERE MATCH (body) AGAINST ('green blue') ORDER BY id",
			"SELECT id, tag FROM tagged JOIN page ON id = page WHERE tag = 'GO' ORDER BY id",
			"SELECT page, id FROM tagged LEFT JOIN page ON slug = tag ORDER BY 1, 2",
			"SELECT id FROM page WHERE slug IN ('ONE', 'three', NULL) OR id = 3 ORDER BY id",
		} {
			c.expect(query, writer.run(query))
		}
	}
	c.expectResident("SELECT * FROM tagged", true)
}

// Writers move amounts between three tables, of which the last two cannot be resident.
func TestAStatementReadsOneMomentAndTheLatest(t *testing.T) {
	t.Parallel()
	c, writer := pair(t, "resident=always")
	writer.create("t", 20, "")
	writer.create("u", 20, "")
	writer.create("e", 20, "COMMENT='relkey: ttl=1h'")
	adoptInPlace(writer, "u")
	var moved atomic.Int64
	ctx, stop := context.WithCancel(t.Context())
	var readers sync.WaitGroup
	engine := frontend.NewEngine(c.db)
	for i := range 6 {
		query := []string{
			"SELECT SUM(n) - 20, 20 - (SELECT SUM(n) FROM u) FROM t",
			"SELECT 20 - SUM(n), (SELECT SUM(n) FROM t) - 20 FROM e",
			"SELECT SUM(n) - 20, SUM(n) - 20 FROM t",
		}[i%3]
		readers.Go(func() {
			for ctx.Err() == nil && !t.Failed() {
				least := moved.Load()
				rows, err := sqlrun.Try(t.Context(), engine, query)
				var gained, lost int64
				if err == nil {
					_, err = fmt.Sscanf(rows[0], "%d,%d", &gained, &lost)
				}
				if err != nil || gained != lost || gained < least {
					t.Errorf("%s gives %v and %v after %d moves", query, rows, err, least)
				}
			}
		})
	}
	for i := range 60 {
		writer.run(fmt.Sprintf(`BEGIN; UPDATE t SET n = n + 1 WHERE id = %[1]d;
			UPDATE u SET n = n - 1 WHERE id = %[1]d; UPDATE e SET n = n - 1 WHERE id = %[1]d; COMMIT`, i%20+1))
		moved.Add(1)
	}
	stop()
	readers.Wait()
	c.expectResident(sum, true)
}
