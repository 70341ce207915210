package concurrency

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/relkey/relkey/internal/testkit/servertest"
)

var lockTables = []string{
	"CREATE TABLE t (id INT PRIMARY KEY, n INT NOT NULL, mail VARCHAR(9) UNIQUE, KEY (n))",
	"CREATE TABLE u (id INT PRIMARY KEY, t INT, FOREIGN KEY (t) REFERENCES t (id))",
	"CREATE TABLE v (id INT PRIMARY KEY)",
	"INSERT INTO t VALUES (1, 10, 'a'), (2, 20, 'b'), (3, 30, 'c')",
}

const repeatableRead = "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ"

var lockScripts = map[string]string{
	"a write waits for a write": `
		A: BEGIN
		A: UPDATE t SET n = n + 1 WHERE id = 1 => changed 1
		B: BEGIN
		B: UPDATE t SET n = n + 1 WHERE id = 2 => changed 1
		B: UPDATE t SET n = n * 2 WHERE id = 1 => waits
		C: SELECT n FROM t ORDER BY id         => 10 20 30
		A: COMMIT
		B:                                     => changed 1
		B: COMMIT
		C: SELECT n FROM t ORDER BY id         => 22 21 30`,
	"autocommit waits too": `
		A: BEGIN
		A: SELECT n FROM t WHERE id < 3 ORDER BY id FOR UPDATE => 10 20
		B: UPDATE t SET n = n + 1 WHERE id = 1 => waits
		C: DELETE FROM t WHERE mail = 'b'      => waits
		A: UPDATE t SET n = 50 WHERE id = 1    => changed 1
		A: COMMIT
		B:                                     => changed 1
		C:                                     => changed 1
		A: SELECT n FROM t ORDER BY id         => 51 30`,
	"a locking read sees the latest row": `
		A: BEGIN
		A: SELECT n FROM t WHERE id = 1            => 10
		B: UPDATE t SET n = 11 WHERE id = 1        => changed 1
		A: SELECT n FROM t WHERE id = 1            => 10
		A: SELECT n FROM t WHERE id = 1 FOR UPDATE => 11
		A: UPDATE t SET n = n + 1 WHERE id = 1     => changed 1
		A: COMMIT
		B: SELECT n FROM t WHERE id = 1            => 12`,
	"FOR UPDATE locks in any statement": `
		A: BEGIN
		A: SELECT n INTO @a FROM t WHERE id = 1 FOR UPDATE
		A: SET @b = (SELECT n FROM t WHERE id = 2 FOR UPDATE)
		A: INSERT INTO v SELECT n FROM t WHERE id = 3 FOR UPDATE  => changed 1
		A: DO (SELECT id FROM v WHERE id = 7 FOR UPDATE)
		B: SELECT n FROM t WHERE id = 1 LOCK IN SHARE MODE NOWAIT => error 1205
		B: SELECT n FROM t WHERE id = 2 LOCK IN SHARE MODE NOWAIT => error 1205
		B: SELECT n FROM t WHERE id = 3 LOCK IN SHARE MODE NOWAIT => error 1205
		B: INSERT INTO v VALUES (7) => waits
		A: COMMIT
		B:                          => changed 1`,
	"SELECT INTO skips locked rows": `
		A: BEGIN
		B: BEGIN
		A: SELECT id INTO @id FROM t ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED
		B: SELECT id INTO @id FROM t ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED
		B: SELECT @id => 2`,
	"a subquery in SET begins a transaction": `
		A: SET autocommit = 0
		A: SET @n = (SELECT n FROM t WHERE id = 1 FOR UPDATE)
		B: SELECT n FROM t WHERE id = 1 FOR UPDATE NOWAIT => error 1205`,
	"ALTER waits for a writer": `
		A: BEGIN
		A: UPDATE t SET n = 11 WHERE id = 1 => changed 1
		B: ALTER TABLE t ADD c INT NOT NULL DEFAULT 4 => waits
		A: COMMIT
		B:
		B: SELECT n, c FROM t WHERE id = 1  => 11,4`,
	"TRUNCATE, RENAME and DROP wait for LOCK TABLES": `
		A: INSERT INTO v VALUES (1) => changed 1
		A: LOCK TABLES v READ
		B: SET lock_wait_timeout = 0
		B: DROP TABLE v             => error 1205
		B: RENAME TABLE v TO w      => error 1205
		C: TRUNCATE v               => waits
		A: SELECT * FROM v          => 1
		A: UNLOCK TABLES
		C:
		C: INSERT INTO v VALUES (1) => changed 1`,
	"the holder of LOCK TABLES may change them": `
		A: LOCK TABLES v WRITE
		A: TRUNCATE v
		A: ALTER TABLE v ADD c INT
		B: INSERT INTO v (id) VALUES (1) => waits
		A: UNLOCK TABLES
		B:                               => changed 1`,
	"shared locks": `
		A: BEGIN
		B: BEGIN
		A: SELECT n FROM t WHERE id = 1 LOCK IN SHARE MODE => 10
		B: SELECT n FROM t WHERE id = 1 LOCK IN SHARE MODE => 10
		C: UPDATE t SET n = 0 WHERE id = 1 => waits
		A: COMMIT
		C:                                 => waits
		B: ROLLBACK
		C:                                 => changed 1`,
	"a locked range keeps inserts out": `
		A: BEGIN
		A: SELECT id FROM t WHERE n BETWEEN 11 AND 19 FOR UPDATE
		B: INSERT INTO t VALUES (5, 50, NULL) => changed 1
		B: INSERT INTO t VALUES (4, 15, NULL) => waits
		A: INSERT INTO v VALUES (1)           => changed 1
		A: COMMIT
		B:                                    => changed 1`,
	"NOWAIT": `
		A: BEGIN
		A: DELETE FROM t WHERE id = 1                             => changed 1
		B: BEGIN
		B: SELECT n FROM t WHERE id = 1 FOR UPDATE NOWAIT         => error 1205
		B: SELECT n FROM t WHERE id = 1 LOCK IN SHARE MODE NOWAIT => error 1205
		B: SELECT n FROM t WHERE id = 2 FOR UPDATE NOWAIT         => 20
		A: ROLLBACK
		B: SELECT n FROM t WHERE id = 1 FOR UPDATE NOWAIT         => 10`,
	"SKIP LOCKED": `
		A: BEGIN
		B: BEGIN
		C: BEGIN
		A: SELECT id FROM t ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED => 1
		B: SELECT id FROM t ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED => 2
		A: DELETE FROM t WHERE id = 1                                  => changed 1
		C: SELECT id FROM t ORDER BY id FOR UPDATE SKIP LOCKED         => 3
		A: COMMIT
		B: ROLLBACK
		C: SELECT id FROM t ORDER BY id FOR UPDATE SKIP LOCKED         => 2 3
		C: COMMIT`,
	"a timeout ends only the statement": `
		A: BEGIN
		A: UPDATE t SET n = 0 WHERE id = 2         => changed 1
		B: SET innodb_lock_wait_timeout = 1
		B: BEGIN
		B: UPDATE t SET n = 31 WHERE id = 3        => changed 1
		B: UPDATE t SET n = 5 WHERE id IN (1, 2)   => error 1205
		B: COMMIT
		A: ROLLBACK
		A: SELECT n FROM t ORDER BY id             => 10 20 31`,
	"a duplicate fails at the INSERT": `
		A: BEGIN
		B: BEGIN
		C: BEGIN
		A: INSERT INTO t VALUES (4, 0, 'd') => changed 1
		B: INSERT INTO t VALUES (5, 0, 'D') => waits
		C: INSERT INTO t VALUES (4, 0, 'e') => waits
		A: COMMIT
		B:                                  => error 1062
		C:                                  => error 1062
		B: COMMIT
		C: COMMIT`,
	"a rival's rollback frees the value": `
		A: BEGIN
		A: INSERT INTO t VALUES (4, 0, 'd')  => changed 1
		B: INSERT INTO t VALUES (5, 0, 'd')  => waits
		A: ROLLBACK
		B:                                   => changed 1
		A: SELECT id FROM t WHERE mail = 'd' => 5`,
	"upserts take turns": `
		A: BEGIN
		B: BEGIN
		A: INSERT INTO t VALUES (4, 1, 'd') ON DUPLICATE KEY UPDATE n = n + 1 => changed 1
		B: INSERT INTO t VALUES (4, 1, 'd') ON DUPLICATE KEY UPDATE n = n + 1 => waits
		A: COMMIT
		B:                              => changed 2
		B: COMMIT
		A: SELECT n FROM t WHERE id = 4 => 2`,
	"a new child keeps its parent": `
		A: BEGIN
		A: INSERT INTO u VALUES (1, 1) => changed 1
		B: DELETE FROM t WHERE id = 1  => waits
		A: COMMIT
		B:                             => error 1451`,
	"a new child waits for its parent": `
		A: CREATE TABLE w (id INT PRIMARY KEY, mail VARCHAR(9), FOREIGN KEY (mail) REFERENCES t (mail))
		A: INSERT INTO u VALUES (2, 2) => changed 1
		A: BEGIN
		A: SELECT n FROM t WHERE mail = 'a' FOR UPDATE => 10
		A: INSERT INTO t VALUES (4, 40, 'd')   => changed 1
		B: INSERT INTO u VALUES (3, 3)         => changed 1
		B: INSERT INTO u VALUES (1, 1)         => waits
		C: UPDATE u SET t = 4 WHERE id = 2     => waits
		D: INSERT INTO w VALUES (1, 'A')       => waits
		A: UPDATE t SET mail = 'z' WHERE id = 4 => changed 1
		A: COMMIT
		B:                                     => changed 1
		C:                                     => changed 1
		D:                                     => changed 1`,
	"a session's end frees its rows": `
		A: BEGIN
		A: UPDATE t SET n = 0 WHERE id = 1     => changed 1
		B: UPDATE t SET n = n + 1 WHERE id = 1 => waits
		A: QUIT
		B:                                     => changed 1
		B: SELECT n FROM t WHERE id = 1        => 11`,
	"LOCK TABLES WRITE": `
		A: LOCK TABLES v WRITE
		B: INSERT INTO v VALUES (1) => waits
		A: INSERT INTO v VALUES (2) => changed 1
		A: SELECT * FROM v          => 2
		A: UNLOCK TABLES
		B:                          => changed 1`,
	"LOCK TABLES WRITE shares the parents": `
		A: CREATE TABLE w (id INT PRIMARY KEY, u INT, FOREIGN KEY (u) REFERENCES u (id))
		A: LOCK TABLES u READ, w WRITE
		B: UPDATE t SET n = 0 WHERE id = 2 => changed 1
		A: LOCK TABLES u WRITE
		B: SELECT n FROM t WHERE id = 1 LOCK IN SHARE MODE => 10
		B: DELETE FROM t WHERE id = 1      => waits
		A: UPDATE t SET n = 0 WHERE id = 3 => error 1100
		A: INSERT INTO u VALUES (1, 1)     => changed 1
		A: UNLOCK TABLES
		B:                                 => error 1451`,
	"LOCK TABLES WRITE waits for a writer of both child and parent": `
		A: BEGIN
		A: INSERT INTO u VALUES (1, 1)     => changed 1
		B: LOCK TABLES u WRITE             => waits
		A: UPDATE t SET n = 0 WHERE id = 2 => changed 1
		A: COMMIT
		B:`,
	"FOR UPDATE through a view": `
		A: CREATE VIEW w AS SELECT id, n FROM t
		A: BEGIN
		A: SELECT n FROM w WHERE id = 1 FOR UPDATE                => 10
		B: SELECT n FROM t WHERE id = 1 LOCK IN SHARE MODE NOWAIT => error 1205
		B: SELECT n FROM t WHERE id = 2 FOR UPDATE NOWAIT         => 20`,
	"FOR UPDATE in a view counts unless that is merged": `
		A: CREATE VIEW merged AS SELECT n FROM t WHERE id = 1 FOR UPDATE
		A: CREATE VIEW total AS SELECT SUM(n) n FROM t WHERE id = 2 FOR UPDATE
		A: CREATE VIEW above AS SELECT n FROM total
		A: CREATE ALGORITHM = TEMPTABLE VIEW copied AS SELECT n FROM t WHERE id = 3 LOCK IN SHARE MODE
		A: BEGIN
		A: SELECT n FROM merged                                   => 10
		A: SELECT n FROM above WHERE n > 5                        => 20
		A: SELECT n FROM copied                                   => 30
		B: SELECT n FROM t WHERE id = 1 FOR UPDATE NOWAIT         => 10
		B: SELECT n FROM t WHERE id = 2 LOCK IN SHARE MODE NOWAIT => error 1205
		B: SELECT n FROM t WHERE id = 3 LOCK IN SHARE MODE NOWAIT => 30
		B: SELECT n FROM t WHERE id = 3 FOR UPDATE NOWAIT         => error 1205
		B: SELECT n FROM total                                    => waits
		A: UPDATE t SET n = 21 WHERE id = 2                       => changed 1
		A: COMMIT
		B:                                                        => 21`,
	"LOCK TABLES READ": `
		A: LOCK TABLES v READ
		B: LOCK TABLES v READ
		C: SELECT COUNT(*) FROM v   => 0
		C: INSERT INTO v VALUES (1) => waits
		A: INSERT INTO v VALUES (2) => error 1099
		A: UNLOCK TABLES
		C:                          => waits
		B: QUIT
		C:                          => changed 1`,
	"LOCK TABLES waits for a writer": `
		A: BEGIN
		A: INSERT INTO v VALUES (1) => changed 1
		B: LOCK TABLES v READ       => waits
		A: COMMIT
		B:
		B: SELECT * FROM v          => 1`,
}

func TestLocks(t *testing.T) { playAll(t, lockScripts) }

func playAll(t *testing.T, scripts map[string]string) {
	t.Parallel()
	for name, script := range scripts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			onEach(t, func(t *testing.T, d database) {
				execAll(t, d(), lockTables...)
				play(t, d, script, repeatableRead)
			})
		})
	}
}

// MariaDB makes the ALTER wait here, since its plain reads take metadata locks.
func TestANewDefinitionIsAConflictForAReader(t *testing.T) {
	t.Parallel()
	// Resident rows would still give the reader its snapshot.
	d := onRelkey(t, servertest.Redis(t)+"?resident=off")
	execAll(t, d(), lockTables...)
	play(t, d, `
		A: BEGIN
		A: SELECT n FROM t WHERE id = 1 => 10
		B: ALTER TABLE t ADD c INT
		A: SELECT n FROM t WHERE id = 2 => `+deadlock, repeatableRead)
}

func TestADeadlockEndsOneTransaction(t *testing.T) {
	t.Parallel()
	updates := []string{"UPDATE t SET n = n + 1 WHERE id = 1", "UPDATE t SET n = n + 1 WHERE id = 2", "UPDATE t SET n = n + 1 WHERE id = 3"}
	onEach(t, func(t *testing.T, d database) {
		execAll(t, d(), lockTables...)
		outcomes := make(chan string, len(updates))
		var ring []*session
		for _, update := range updates {
			s := d.session(t)
			execAll(t, s.conn, "BEGIN", update)
			ring = append(ring, s)
		}
		for i, s := range ring {
			go func() {
				outcome := outcomeOf(t.Context(), s.conn, updates[(i+1)%len(updates)])
				outcomes <- outcome + outcomeOf(t.Context(), s.conn, "COMMIT")
			}()
		}
		got := []string{<-outcomes, <-outcomes, <-outcomes}
		if slices.Sort(got); !slices.Equal(got, []string{"changed 1", "changed 1", deadlock}) {
			t.Errorf("got %q", got)
		}
		must(0, expect(t.Context(), d(), "SELECT SUM(n) FROM t", "64"))(t)
	})
}

func TestAWaitForARowCanBeCancelled(t *testing.T) {
	t.Parallel()
	d := onRelkey(t, servertest.Redis(t))
	holder, waiter := d.session(t), d.session(t)
	execAll(t, holder.conn, lockTables...)
	execAll(t, holder.conn, "BEGIN", "UPDATE t SET n = 11 WHERE id = 1")
	brief, cancel := context.WithTimeout(t.Context(), moment)
	defer cancel()
	execAll(t, waiter.conn, "BEGIN")
	if _, err := waiter.conn.ExecContext(brief, "UPDATE t SET n = 0 WHERE id = 1"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	execAll(t, holder.conn, "COMMIT")
	play(t, d, "A: SELECT n FROM t WHERE id = 1 FOR UPDATE NOWAIT => 11")
}

func init() {
	// It runs statements in one session, and keeps that open.
	roles["holder"] = func(ctx context.Context, c *client, statements []string) error {
		conn, err := c.sql.Conn(ctx)
		for i := 0; err == nil && i < len(statements); i++ {
			_, err = conn.ExecContext(ctx, statements[i])
		}
		if err == nil {
			ready()
		}
		return err
	}
}

func TestAKilledClientsLocksEnd(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		held       []string
		next, want string
	}{
		"row":   {[]string{"BEGIN", "UPDATE t SET n = 0 WHERE id = 1"}, "UPDATE t SET n = 11 WHERE id = 1 AND n = 10", "changed 1"},
		"table": {[]string{"LOCK TABLES v WRITE"}, "INSERT INTO v VALUES (1)", "changed 1"},
		"name":  {[]string{"SELECT GET_LOCK('a', 0)"}, "SELECT GET_LOCK('a', 50)", "1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			survivor := open(t, servertest.Redis(t))
			execAll(t, survivor.sql, lockTables...)
			victim := survivor.spawn(t, "holder", c.held...)
			victim.awaitReady(t)
			s := &session{conn: must(survivor.sql.Conn(t.Context()))(t)}
			defer s.conn.Close()
			s.start(t.Context(), c.next)
			if got, ended := s.await(moment); ended {
				t.Fatalf("it did not wait, and gave %q", got)
			}
			must(0, victim.Process.Kill())(t)
			_ = victim.Wait()
			if got, _ := s.await(patience); got != c.want {
				t.Errorf("got %q", got)
			}
		})
	}
}
