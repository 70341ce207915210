package faults

import (
	"net"
	"slices"
	"strconv"
	"testing"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

// safe is the settings under which a failover loses no acknowledged write.
const safe = "wait_replicas=1&wait_timeout=10s"

func TestSentinelFailover(t *testing.T) {
	t.Parallel()
	w := servertest.StartSentinel(t)
	r := start(t, w.URL+"&"+safe, relkey.WithReadReplicas())
	for range repeats {
		w.SwitchOver(t)
		r.recovers()
		w.FailOver(t)
		r.recovers()
	}
	r.finish()
}

// deadEnd returns a loopback port that hangs up on every connection.
func deadEnd(t *testing.T) string {
	t.Helper()
	listener := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for c, err := listener.Accept(); err == nil; c, err = listener.Accept() {
			_ = c.Close()
		}
	}()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// A primary that is demoted keeps its connections, and refuses their writes.
func TestWritesWaitOutADemotion(t *testing.T) {
	t.Parallel()
	w := servertest.StartSentinel(t)
	r := start(t, w.URL)
	// With nothing to copy from, the primary keeps its data.
	nowhere := deadEnd(t)
	for range repeats {
		goal := refusals(t, w.Primary, "READONLY") + 2*workers
		w.Primary.Do(t, "REPLICAOF", "127.0.0.1", nowhere)
		servertest.Eventually(t, "writes to be refused", func() bool {
			return refusals(t, w.Primary, "READONLY") >= goal
		})
		w.Primary.Do(t, "REPLICAOF", "NO", "ONE")
		r.recovers()
	}
	r.finish()
	r.only()
}

// The subtests share a Cluster, which takes seconds to form.
func TestCluster(t *testing.T) {
	t.Parallel()
	c := servertest.StartCluster(t)
	t.Run("lagging replicas", func(t *testing.T) { testLaggingReplicas(t, c.URL, c.Replicas...) })
	t.Run("unconfirmed write", func(t *testing.T) { testUnconfirmedWrite(t, c.URL, c.Replicas...) })
	t.Run("access rights", func(t *testing.T) { testDocumentedRights(t, c.URL, slices.Concat(c.Primaries, c.Replicas)...) })
	t.Run("resharding", func(t *testing.T) { testResharding(t, c, c.URL, families...) })
	t.Run("resharding with waits", func(t *testing.T) { testResharding(t, c, c.URL+"?"+safe, families[2]) })
	t.Run("abandoned move", func(t *testing.T) { testAbandonedMove(t, c) })
	t.Run("a node loses a copy", func(t *testing.T) { testNodeLosesACopy(t, c) })
	t.Run("failover", func(t *testing.T) {
		r := start(t, c.URL+"?read_replicas&"+safe)
		for i := range repeats {
			// The first to go has the catalog.
			c.FailOver(t, (ownerOf(t, c, "{"+r.namespace+"}:##catalog")+i)%len(c.Primaries))
			r.recovers()
		}
		r.finish()
	})
}
