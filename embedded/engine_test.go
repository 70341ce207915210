package embedded_test

import (
	"sync"
	"testing"
	"time"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func open(t testing.TB, url string) *conn.Conn {
	t.Helper()
	c, err := conn.Open(t.Context(), url, conn.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c
}

func do(t testing.TB, c *conn.Conn, words ...string) *rueidis.RedisMessage {
	t.Helper()
	reply, err := c.Write(t.Context(), c.B().Arbitrary(words...).Build())
	if err != nil {
		t.Fatalf("%q: %v", words, err)
	}
	return &reply
}

func number(t testing.TB, c *conn.Conn, words ...string) int64 {
	t.Helper()
	n, err := do(t, c, words...).AsInt64()
	if err != nil {
		t.Fatalf("%q: %v", words, err)
	}
	return n
}

func TestEachMemoryDatabaseIsFresh(t *testing.T) {
	for range 2 {
		if n := number(t, open(t, "mem:"), "INCR", "n"); n != 1 {
			t.Errorf("got %d", n)
		}
	}
}

func TestClockFollowsRealTime(t *testing.T) {
	c := open(t, "mem:")
	do(t, c, "EVAL", "redis.call('SET', 'brief', 1, 'PX', 20) redis.call('SET', 'long', 1, 'PX', 3600000)", "0")
	do(t, c, "SET", "kept", "1", "PX", "3600000")
	do(t, c, "PERSIST", "kept")
	deadline := number(t, c, "PEXPIRETIME", "long")
	time.Sleep(30 * time.Millisecond)
	do(t, c, "RENAME", "long", "moved")

	if n := number(t, c, "EXISTS", "brief"); n != 0 {
		t.Error("a key outlived its TTL")
	}
	if left := number(t, c, "PTTL", "moved"); left > 3600000-30 || left <= 0 {
		t.Errorf("%d ms left", left)
	}
	if got := number(t, c, "PEXPIRETIME", "moved"); got != deadline {
		t.Errorf("the deadline moved by %d ms", got-deadline)
	}
	if left := number(t, c, "PTTL", "kept"); left != -1 {
		t.Errorf("a persistent key has TTL %d", left)
	}
	before := time.Now().UnixMicro()
	now, _ := do(t, c, "TIME").AsIntSlice()
	if got := now[0]*1e6 + now[1]; got < before || got > time.Now().UnixMicro() {
		t.Errorf("TIME is off by %d µs", got-before)
	}
}

func TestScriptsAreAtomicAgainstOtherConnections(t *testing.T) {
	c := open(t, "mem:")
	script := conn.NewScript(`redis.call('RPUSH', 'list', 'passing')
		local n = redis.call('GET', 'n') or 0
		for _ = 1, 2000 do end
		redis.call('SET', 'n', n + 1)
		redis.call('RPOP', 'list')`)
	const callers, calls = 4, 25
	var group sync.WaitGroup
	for range callers {
		group.Go(func() {
			for range calls {
				if _, err := c.Run(t.Context(), script, nil, nil); err != nil {
					t.Error(err)
				}
				// A transaction reads on a connection of its own.
				look := conn.Transaction{Watch: "n", Reads: []rueidis.Completed{c.B().Llen().Key("list").Build()}}
				look.Allows = func(replies []rueidis.RedisMessage) bool {
					if must(replies[0].AsInt64()) != 0 {
						t.Error("another connection saw a script half done")
					}
					return false
				}
				must(c.Transact(t.Context(), look))
			}
		})
	}
	group.Wait()
	if got := number(t, c, "GET", "n"); got != callers*calls {
		t.Errorf("counted %d", got)
	}
}
