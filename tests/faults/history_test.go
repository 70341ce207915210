package faults

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/relkey/relkey/internal/testkit/history"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

// chronicle is random transactions on one client, whose history must stay serializable through a fault.
type chronicle struct {
	t         *testing.T
	namespace string
	tables    *history.Tables
	journal   history.Journal
	stop      func()
}

func startChronicle(t *testing.T, url string, mayLoseWrites bool) *chronicle {
	h := &chronicle{t: t, namespace: servertest.Namespace(t)}
	c := open(t, url, h.namespace)
	h.tables = must(history.Define(t.Context(), c.db, c.sql))(t)
	var stopping atomic.Bool
	var running sync.WaitGroup
	h.stop = func() {
		stopping.Store(true)
		running.Wait()
	}
	t.Cleanup(h.stop)
	for i := range int64(workers) {
		w := &history.Worker{Number: i + 1, Tables: h.tables, AlwaysWrites: mayLoseWrites, Note: h.journal.Note}
		running.Go(func() {
			for !stopping.Load() {
				err := w.Step(t.Context())
				if slices.ContainsFunc(inexcusable, func(kind error) bool { return errors.Is(err, kind) }) {
					t.Error(err)
				}
				// The servers need the processor too.
				time.Sleep(10 * time.Millisecond)
			}
		})
	}
	h.recovers()
	return h
}

func (h *chronicle) recovers() {
	goal := h.journal.Committed() + 10*workers
	servertest.Eventually(h.t, "transactions to commit", func() bool { return h.journal.Committed() >= goal })
}

func (h *chronicle) finish() {
	h.stop()
	committed := must(h.journal.Close(h.t.Context(), h.tables))(h.t)
	must(0, history.Check(committed))(h.t)
	h.t.Logf("%d transactions", len(committed))
}

func TestHistoriesStaySerializable(t *testing.T) {
	if !long {
		t.Skip("needs RELKEY_TEST_LONG=1")
	}
	t.Parallel()
	t.Run("cut connections", func(t *testing.T) {
		proxy := servertest.StartProxy(t, servertest.Redis(t))
		h := startChronicle(t, proxy.URL, false)
		for range repeats {
			proxy.Tear()
			h.recovers()
		}
		h.finish()
	})
	t.Run("Sentinel failover", func(t *testing.T) {
		w := servertest.StartSentinel(t)
		h := startChronicle(t, w.URL+"&"+safe, true)
		for range repeats / 2 {
			w.SwitchOver(t)
			h.recovers()
			w.FailOver(t)
			h.recovers()
		}
		h.finish()
	})
	c := servertest.StartCluster(t)
	t.Run("resharding", func(t *testing.T) { testReshardedHistory(t, c) })
	t.Run("Cluster failover", func(t *testing.T) {
		h := startChronicle(t, c.URL+"?"+safe, true)
		for range repeats / 2 {
			c.FailOver(t, ownerOf(t, c, "{"+h.namespace+"}:##catalog"))
			h.recovers()
		}
		h.finish()
	})
}

func testReshardedHistory(t *testing.T, c *servertest.ReplicatedCluster) {
	h := startChronicle(t, c.URL, false)
	for i := range repeats {
		m := migrationOf(t, c, "{"+h.namespace+"}:##catalog")
		m.moveHalf(i%2 == 1)
		m.finish(c)
		h.recovers()
	}
	h.finish()
}
