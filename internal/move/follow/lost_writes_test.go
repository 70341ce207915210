package follow_test

import (
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/relkey/relkey/internal/move/follow"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

// Each snapshot replaces a table by one with as many rows, so no count can show that the
// old ones are back. Redis goes back to a saved moment with its connections open, as after
// a restart or a failover that falls between two calls.
func TestASnapshotThroughLostWrites(t *testing.T) {
	t.Parallel()
	server := servertest.StartRedis(t, "--enable-debug-command", "yes")
	proxy := servertest.StartProxy(t, server.URL)
	r := newRig(t, "mariadb", proxy.URL)
	r.exec("CREATE TABLE item (id INT PRIMARY KEY, n INT, KEY (n))", "INSERT INTO item SELECT seq, seq FROM seq_1_to_600")
	r.follow().stop()

	tries, random := 4, rand.New(rand.NewPCG(1, 1))
	if servertest.Long() {
		tries = 40
	}
	for try := range tries {
		r.exec("ALTER TABLE item MODIFY n "+[]string{"SMALLINT", "INT"}[try%2], "UPDATE item SET n = n + 1")
		r.setState("position", "")
		// The first try loses everything from the start of the copy to its end.
		from, span := int64(1), int64(-1)
		if try > 0 {
			from, span = 1+random.Int64N(30), 1+random.Int64N(10)
		}
		var requests atomic.Int64
		var lost atomic.Bool
		copies := strings.Count(r.log.String(), "msg=copied")
		proxy.Watch(func() {
			if requests.Load() == 0 && !strings.Contains(server.Do(t, "HGET", r.db.Space().Catalog(), "table:item"), `"load"`) {
				return
			}
			copied := strings.Count(r.log.String(), "msg=copied") > copies
			switch n := requests.Add(1); {
			case n == from:
				server.Do(t, "SAVE")
			case n > from && (n == from+span || copied) && !lost.Swap(true):
				server.Do(t, "DEBUG", "RELOAD", "NOSAVE")
			}
		})
		f := r.start(follow.Options{})
		r.await("the writes to be lost", lost.Load)
		r.equal(-1)
		f.stop()
		proxy.Watch(func() {})
	}
}
