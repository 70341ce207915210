package concurrency

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

// In these, ranges and rows that are not committed yet meet.
var rangeScripts = map[string]string{
	"a range waits for an insert": `
		A: BEGIN
		B: BEGIN
		A: INSERT INTO t VALUES (4, 15, NULL)                       => changed 1
		B: SELECT id FROM t WHERE n = 25 FOR UPDATE
		C: SELECT id FROM t WHERE n = 15 FOR UPDATE SKIP LOCKED
		C: SELECT id FROM t WHERE n = 15 FOR UPDATE NOWAIT          => error 1205
		B: SELECT id FROM t WHERE n BETWEEN 11 AND 19 FOR UPDATE    => waits
		A: COMMIT
		B:                                                          => 4`,
	"a range waits for a generated id": `
		A: CREATE TABLE w (id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(9), KEY (name))
		A: BEGIN
		B: BEGIN
		A: INSERT INTO w (name) VALUES ('Ann')                      => changed 1
		B: SELECT COUNT(*) FROM w WHERE id > 0 LOCK IN SHARE MODE   => waits
		C: SELECT id FROM w WHERE name = 'ANN' FOR UPDATE NOWAIT    => error 1205
		A: COMMIT
		B:                                                          => 1`,
	"a range waits for several rows, and for one that moves": `
		A: BEGIN
		B: BEGIN
		C: BEGIN
		A: INSERT INTO t VALUES (4, 5, NULL), (5, 15, NULL)         => changed 2
		A: UPDATE t SET n = 45 WHERE id = 3                         => changed 1
		B: UPDATE t SET mail = 'x' WHERE n = 15                     => waits
		C: SELECT id FROM t WHERE n > 40 FOR UPDATE                 => waits
		A: ROLLBACK
		B:                                                          => changed 0
		C:`,
	"a range waits under READ COMMITTED": `
		A: BEGIN
		A: INSERT INTO t VALUES (4, 15, NULL)        => changed 1
		B: SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED
		B: BEGIN
		B: SELECT id FROM t WHERE n = 15 FOR UPDATE  => waits
		A: COMMIT
		B:                                           => 4
		A: INSERT INTO t VALUES (5, 15, NULL)        => changed 1`,
	"the inserter goes on while a range waits": `
		A: BEGIN
		B: BEGIN
		A: INSERT INTO t VALUES (4, 15, NULL)                       => changed 1
		B: SELECT id FROM t WHERE n BETWEEN 11 AND 25 ORDER BY n FOR UPDATE => waits
		A: UPDATE t SET mail = 'x' WHERE id = 2                     => changed 1
		A: INSERT INTO t VALUES (5, 16, NULL)                       => changed 1
		A: COMMIT
		B:                                                          => 4 5 2`,
	"an insert waits for a range, and not its commit": `
		A: BEGIN
		B: BEGIN
		A: SELECT id FROM t WHERE n = 15 FOR UPDATE
		B: INSERT INTO t VALUES (5, 50, NULL)        => changed 1
		B: INSERT INTO t VALUES (4, 15, NULL)        => waits
		A: SELECT id FROM t WHERE n = 15 FOR UPDATE
		A: INSERT INTO t VALUES (6, 15, NULL)        => changed 1
		A: COMMIT
		B:                                           => changed 1
		B: COMMIT`,
	"an update waits for the range that it moves into": `
		A: BEGIN
		B: BEGIN
		A: SELECT id FROM t WHERE n = 15 FOR UPDATE
		B: UPDATE t SET n = 15 WHERE id = 3          => waits
		A: COMMIT
		B:                                           => changed 1
		B: COMMIT`,
	"no range waits for an insert that has failed": `
		A: BEGIN
		A: INSERT INTO t VALUES (4, 25, NULL)        => changed 1
		A: INSERT INTO t VALUES (1, 5, NULL)         => error 1062
		B: SELECT id FROM t WHERE n = 5 FOR UPDATE NOWAIT
		B: SELECT id FROM t WHERE n = 25 FOR UPDATE NOWAIT => error 1205`,
	"no range waits for an insert that was taken back": `
		A: BEGIN
		A: INSERT INTO t VALUES (4, 25, NULL)        => changed 1
		A: SAVEPOINT s
		A: INSERT INTO t VALUES (5, 5, NULL)         => changed 1
		A: ROLLBACK TO s
		B: SELECT id FROM t WHERE n = 5 FOR UPDATE NOWAIT
		B: SELECT id FROM t WHERE n = 25 FOR UPDATE NOWAIT => error 1205`,
}

func TestRangesAndUncommittedRows(t *testing.T) { playAll(t, rangeScripts) }

func TestRangesWaitInEveryKindOfTableAndIndex(t *testing.T) {
	t.Parallel()
	const columns = "a INT NOT NULL, b INT, note BLOB, "
	definitions := []string{
		"(" + columns + "PRIMARY KEY (a), KEY (b) USING HASH) COMMENT='relkey: layout=json'",
		"(" + columns + "PRIMARY KEY (a), KEY (b) COMMENT 'relkey: kind=score') COMMENT='relkey: layout=columns'",
		"(" + columns + "PRIMARY KEY (a), KEY (b, note(300))) COMMENT='relkey: ttl=1h'",
		"(" + columns + "PRIMARY KEY (a), KEY (b)) PARTITION BY HASH (a) PARTITIONS 3",
		"(" + columns + "KEY (b))",
		"(a INT NOT NULL, b INT NOT NULL, PRIMARY KEY (b, a))",
		"(a INT NOT NULL, b INT NOT NULL, KEY (b), KEY (a))",
	}
	test := func(t *testing.T, url string) {
		d := onRelkey(t, url)
		for i, definition := range definitions {
			execAll(t, d(), fmt.Sprint("CREATE TABLE t", i, definition))
			play(t, d, fmt.Sprintf(`
				A: BEGIN
				A: INSERT INTO t%[1]d (a, b) VALUES (1, 7)               => changed 1
				B: SET innodb_lock_wait_timeout = 0
				B: BEGIN
				B: SELECT a FROM t%[1]d WHERE b = 7 FOR UPDATE NOWAIT    => error 1205
				B: SELECT a FROM t%[1]d WHERE b = 8 FOR UPDATE NOWAIT
				A: SET innodb_lock_wait_timeout = 0
				A: INSERT INTO t%[1]d (a, b) VALUES (2, 8)               => error 1205
				A: COMMIT
				B: COMMIT`, i))
		}
	}
	servertest.Each(t, test)
	t.Run("cluster", func(t *testing.T) { test(t, servertest.Cluster(t)) })
}

func TestANewWriterGivesWayToARangeThatWaits(t *testing.T) {
	t.Parallel()
	c := open(t, servertest.Redis(t))
	execAll(t, c.sql, lockTables...)
	d := database(func() *sql.DB { return c.sql })
	first, reader, second := d.session(t), d.session(t), d.session(t)
	execAll(t, first.conn, "BEGIN", "INSERT INTO t VALUES (4, 15, NULL)")
	execAll(t, second.conn, "BEGIN")
	reader.start(t.Context(), "SELECT id FROM t WHERE n = 15 FOR UPDATE")
	servertest.Eventually(t, "the reader to wait", func() bool {
		fields := tabletest.Do(t, (*core.DB)(c.db), "HKEYS", "{"+c.namespace+"}:t:##locks")
		return slices.ContainsFunc(fields, func(field string) bool { return strings.HasPrefix(field, "wish ") })
	})
	second.start(t.Context(), "INSERT INTO t VALUES (5, 15, NULL)")
	if got, ended := second.await(moment); ended {
		t.Fatalf("it did not wait, and gave %q", got)
	}
	// It does not give way for long, since the first might be waiting for it.
	inserted, _ := second.await(patience)
	execAll(t, first.conn, "COMMIT")
	execAll(t, second.conn, "COMMIT")
	if read, _ := reader.await(patience); inserted != "changed 1" || read != "4 5" {
		t.Errorf("got %q and %q", inserted, read)
	}
}

func TestTheCommitWaitsForTheRangesOfVeryManyRows(t *testing.T) {
	t.Parallel()
	play(t, onRelkey(t, servertest.Redis(t)), `
		A: CREATE TABLE w (id INT PRIMARY KEY, name VARCHAR(700), KEY (name))
		A: BEGIN
		B: BEGIN
		A: INSERT INTO w WITH RECURSIVE s (i) AS (SELECT 1 UNION SELECT i + 1 FROM s WHERE i < 250) `+
		`SELECT i, REPEAT('a', 700) FROM s               => changed 250
		B: SELECT id FROM w WHERE id < 9 FOR UPDATE NOWAIT => error 1205
		B: SELECT id FROM w WHERE id > 240 FOR UPDATE
		A: COMMIT => waits
		B: COMMIT
		A:`)
}

func TestTwoInsertsIntoASharedGapAreADeadlock(t *testing.T) {
	t.Parallel()
	onEach(t, func(t *testing.T, d database) {
		execAll(t, d(), lockTables...)
		a, b := d.session(t), d.session(t)
		for _, s := range []*session{a, b} {
			execAll(t, s.conn, repeatableRead, "BEGIN", "SELECT id FROM t WHERE n = 15 FOR UPDATE")
		}
		a.start(t.Context(), "INSERT INTO t VALUES (4, 15, NULL)")
		b.start(t.Context(), "INSERT INTO t VALUES (5, 15, NULL)")
		first, _ := a.await(patience)
		second, _ := b.await(patience)
		if min(first, second) != "changed 1" || max(first, second) != deadlock {
			t.Errorf("got %q and %q", first, second)
		}
	})
}

// Writers insert a row and then count it. An auditor locks all rows and then the count. Nobody tries again.
func TestInsertersAndAnAuditorNeedNoRetry(t *testing.T) {
	t.Parallel()
	c := open(t, servertest.Redis(t))
	execAll(t, c.sql, "CREATE TABLE line (id INT AUTO_INCREMENT PRIMARY KEY, book INT NOT NULL, KEY (book))",
		"CREATE TABLE book (id INT PRIMARY KEY, n INT NOT NULL)", "INSERT INTO book VALUES (1, 0)")
	ctx := t.Context()
	inTx := func(work func(*sql.Tx) error) {
		tx, err := c.sql.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead})
		if err == nil {
			err = errors.Join(work(tx), tx.Commit())
		}
		if err != nil {
			t.Error(err)
		}
	}
	auditing, stop := context.WithCancel(ctx)
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			for auditing.Err() == nil && !t.Failed() {
				inTx(func(tx *sql.Tx) error {
					_, inserted := tx.ExecContext(ctx, "INSERT INTO line (book) VALUES (1)")
					_, counted := tx.ExecContext(ctx, "UPDATE book SET n = n + 1 WHERE id = 1")
					return errors.Join(inserted, counted)
				})
			}
		})
	}
	for range sized(10, 40) {
		inTx(func(tx *sql.Tx) error {
			lines, err := answer(ctx, tx, "SELECT COUNT(*) FROM line WHERE book = 1 FOR UPDATE")
			return errors.Join(err, expect(ctx, tx, "SELECT n FROM book WHERE id = 1 FOR UPDATE", lines))
		})
	}
	stop()
	writers.Wait()
}
