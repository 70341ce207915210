package faults

import (
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

// staysCurrent has a server lose writes that a client's resident rows have taken in. That client must
// then show just what another one reads from Redis, whether or not more has been written since.
func staysCurrent(t *testing.T, url string, fault amnesia, afterwards ...string) {
	namespace := servertest.Namespace(t)
	reader := tabletest.Connect(t, servertest.Resident(url), namespace)
	writer := tabletest.Connect(t, servertest.With(url, "resident=off"), namespace)
	const query = "SELECT * FROM t"
	check := func(db *core.DB) {
		t.Helper()
		if got, want := sqlrun.Must(t, db, query), sqlrun.Must(t, writer, query); got != want || strings.Contains(got, "lost") {
			t.Fatalf("the resident rows are %q, and Redis has %q", got, want)
		}
	}
	for _, write := range afterwards {
		sqlrun.Must(t, writer, "CREATE TABLE IF NOT EXISTS t (id INT PRIMARY KEY, s TEXT); REPLACE t VALUES (1, 'kept'), (2, 'kept')")
		check(reader)
		fault.mark()
		sqlrun.Must(t, writer, "UPDATE t SET s = 'lost' WHERE id = 1")
		if got := sqlrun.Must(t, reader, query); !strings.Contains(got, "lost") {
			t.Fatalf("the reader has %q", got)
		}
		if plan := sqlrun.Must(t, reader, "EXPLAIN "+query); !strings.Contains(plan, "from resident rows") {
			t.Fatal(plan)
		}
		fault.lose()
		reconnect(t, writer)
		sqlrun.Must(t, writer, write)
		reconnect(t, reader)
		check(reader)
		sqlrun.Must(t, writer, "REPLACE t VALUES (3, 'next')")
		check(reader)
	}
}

// After "DO 0" the server's log is behind the copy, and after a write it has forked.
const idle, forking = "DO 0", "UPDATE t SET s = CONCAT(s, ' and new') WHERE id = 2"

func TestResidentRowsAfterARestore(t *testing.T) {
	t.Parallel()
	server := servertest.StartRedis(t)
	staysCurrent(t, server.URL, amnesia{mark: func() { server.Do(t, "SAVE") }, lose: server.Restart}, idle, forking)
}

func TestResidentRowsAfterFlushAll(t *testing.T) {
	t.Parallel()
	server := servertest.StartRedis(t)
	const create = "CREATE TABLE t (id INT PRIMARY KEY, s TEXT)"
	flush := amnesia{mark: func() {}, lose: func() { server.Do(t, "FLUSHALL") }}
	staysCurrent(t, server.URL, flush, create, create+"; INSERT t VALUES (2, 'new')")
}

func TestResidentRowsAfterAFailover(t *testing.T) {
	t.Parallel()
	w := servertest.StartSentinel(t)
	staysCurrent(t, w.URL, lossySwitch(t, w), forking)
}

func TestTheWorkloadOnResidentRows(t *testing.T) {
	t.Parallel()
	proxy := servertest.StartProxy(t, servertest.Redis(t))
	r := start(t, servertest.Resident(proxy.URL))
	for range 3 * repeats {
		proxy.Tear()
		r.recovers()
	}
	r.finish()
	if r.db.ResidentMemory() == 0 {
		t.Error("no table is resident")
	}
}
