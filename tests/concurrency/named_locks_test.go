package concurrency

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/testkit/servertest"
)

// MariaDB has one set of names for all its databases, so no two scripts share a name.
var namedLockScripts = map[string]string{
	"one holder at a time": `
		A: SELECT IS_FREE_LOCK('a'), IS_USED_LOCK('a'), RELEASE_LOCK('a')  => 1,NULL,NULL
		A: SELECT GET_LOCK('a', 0), IS_USED_LOCK('a') = CONNECTION_ID()    => 1,1
		B: SELECT GET_LOCK('a', 0), GET_LOCK('a', 0.01), RELEASE_LOCK('a') => 0,0,0
		B: SELECT IS_FREE_LOCK('a'), IS_USED_LOCK('a') = CONNECTION_ID()   => 0,0
		B: SELECT GET_LOCK('A', 0), GET_LOCK('a ', 0)                      => 1,1
		B: SELECT GET_LOCK('a', 1000)                                      => waits
		A: SELECT RELEASE_LOCK('a')                                        => 1
		B:                                                                 => 1
		B: SELECT RELEASE_ALL_LOCKS(), RELEASE_ALL_LOCKS()                 => 3,0`,
	"recursion": `
		A: SELECT GET_LOCK('b', 0), GET_LOCK('b', 0), GET_LOCK('table', 0) => 1,1,1
		A: SELECT RELEASE_LOCK('b'), IS_FREE_LOCK('b')                     => 1,0
		A: SELECT RELEASE_LOCK('b'), IS_FREE_LOCK('b')                     => 1,1
		A: SELECT RELEASE_LOCK('b'), IS_FREE_LOCK('table')                 => NULL,0
		A: SELECT RELEASE_ALL_LOCKS(), IS_FREE_LOCK('table')               => 1,1`,
	"it outlasts transactions, and ends with its session": `
		A: BEGIN
		A: SET @got = GET_LOCK('c', 0)
		A: ROLLBACK
		B: SELECT GET_LOCK('c', 100) => waits
		A: QUIT
		B:                           => 1
		B: SELECT RELEASE_LOCK('c')  => 1
		B: SELECT IS_FREE_LOCK('c')  => 1`,
	"odd arguments": `
		A: SELECT GET_LOCK(NULL, 0), GET_LOCK('', 0), GET_LOCK('d', NULL), GET_LOCK('d', -1) => NULL,NULL,NULL,NULL
		A: SELECT RELEASE_LOCK(NULL), RELEASE_LOCK(''), IS_FREE_LOCK(''), IS_USED_LOCK('')   => NULL,NULL,NULL,NULL
		A: SELECT GET_LOCK(REPEAT('é', 96), 0), GET_LOCK(x'ff00', 0), GET_LOCK('d', -0.4)    => 1,1,1
		A: SELECT GET_LOCK(REPEAT('é', 97), 0)   => error 1059
		A: SELECT IS_FREE_LOCK(REPEAT('d', 193)) => error 1059
		A: SELECT RELEASE_ALL_LOCKS()            => 3`,
	"one call for each row": `
		A: CREATE TABLE t (id INT PRIMARY KEY, n INT)
		A: INSERT INTO t VALUES (1, 0), (2, 0), (3, 0)         => changed 3
		A: SELECT GET_LOCK('e', 0) AS got FROM t ORDER BY got  => 1 1 1
		A: SELECT RELEASE_ALL_LOCKS()                          => 3
		B: SELECT GET_LOCK('e2', 0)                            => 1
		A: SELECT id FROM t WHERE GET_LOCK(CONCAT('e', id), 0) => 1 3
		A: UPDATE t SET n = RELEASE_LOCK(CONCAT('e', id))      => changed 2
		A: SELECT RELEASE_ALL_LOCKS()                          => 0
		B: SELECT RELEASE_ALL_LOCKS()                          => 1`,
}

func TestNamedLocks(t *testing.T) {
	t.Parallel()
	for name, script := range namedLockScripts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			onEach(t, func(t *testing.T, d database) { play(t, d, script) })
		})
	}
}

func TestNamedLocksInADeadlock(t *testing.T) {
	t.Parallel()
	onEach(t, func(t *testing.T, d database) {
		a, b := d.session(t), d.session(t)
		execAll(t, a.conn, "SELECT GET_LOCK('left', 0)")
		execAll(t, b.conn, "SELECT GET_LOCK('right', 0)")
		outcomes := make(chan string, 2)
		for s, name := range map[*session]string{a: "right", b: "left"} {
			go func() {
				outcome := outcomeOf(t.Context(), s.conn, "SELECT GET_LOCK('"+name+"', 100)")
				outcomes <- outcome + ", released " + outcomeOf(t.Context(), s.conn, "SELECT RELEASE_ALL_LOCKS()")
			}()
		}
		got := []string{<-outcomes, <-outcomes}
		if slices.Sort(got); !slices.Equal(got, []string{"1, released 2", deadlock + ", released 1"}) {
			t.Errorf("got %q", got)
		}
	})
}

func TestAWaitForANameCanBeCancelled(t *testing.T) {
	t.Parallel()
	d := onRelkey(t, servertest.Redis(t))
	holder, waiter := d.session(t), d.session(t)
	execAll(t, holder.conn, "SELECT GET_LOCK('a', 0)")
	execAll(t, waiter.conn, "SELECT GET_LOCK('b', 0)")
	brief, cancel := context.WithTimeout(t.Context(), moment)
	defer cancel()
	if _, err := waiter.conn.ExecContext(brief, "SELECT GET_LOCK('a', 100)"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	const query = "SELECT RELEASE_LOCK('a'), IS_FREE_LOCK('a'), IS_FREE_LOCK('b')"
	must(0, expect(t.Context(), holder.conn, query, "1,1,0"))(t)
}

// A statement starts again when it meets a new definition, here after its first call.
func TestAStatementThatRunsTwiceLocksOnce(t *testing.T) {
	t.Parallel()
	play(t, onRelkey(t, servertest.Redis(t)), `
		A: CREATE TABLE t (n INT)
		A: SELECT GET_LOCK('a', 0)                                      => 1
		B: ALTER TABLE t ADD m INT
		A: INSERT INTO t (n) VALUES (RELEASE_LOCK('a') + GET_LOCK('b', 0)) => changed 1
		A: SELECT n, RELEASE_ALL_LOCKS() FROM t                         => 2,1`)
}

func TestNamedLocksOnATroubledServer(t *testing.T) {
	t.Parallel()
	server := servertest.StartRedis(t, "--maxmemory-policy", "volatile-lru")
	d := onRelkey(t, server.URL)
	a, b := d.session(t), d.session(t)
	check := func(s *session, query, want string) {
		t.Helper()
		must(0, expect(t.Context(), s.conn, query, want))(t)
	}
	server.Do(t, "CONFIG", "SET", "maxmemory", "1")
	check(a, "SELECT GET_LOCK('a', 0), GET_LOCK('b', 0)", "1,1")
	check(b, "SELECT GET_LOCK('a', 0)", "0")
	if keyspace := server.Do(t, "INFO", "keyspace"); !strings.Contains(keyspace, "keys=1,expires=0") {
		t.Errorf("the server has %s", keyspace)
	}
	// A server that has lost the locks may give them to others, and their holder learns of it.
	server.Do(t, "FLUSHALL")
	check(b, "SELECT GET_LOCK('a', 0)", "1")
	check(a, "SELECT GET_LOCK('c', 0), GET_LOCK('a', 0), RELEASE_LOCK('b')", "1,0,NULL")
	server.Do(t, "FLUSHALL")
	check(b, "SELECT RELEASE_LOCK('a')", "NULL")
	server.Do(t, "CONFIG", "SET", "maxmemory", "0")
}
