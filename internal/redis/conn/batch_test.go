package conn

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/rueidis"
)

// heldBatcher has calls that end only when the test lets them.
type heldBatcher struct {
	batcher[int]
	release chan struct{}

	calls      sync.Mutex
	sent       [][]int
	deliveries map[int]delivery
}

func newHeldBatcher() *heldBatcher {
	h := &heldBatcher{release: make(chan struct{}), deliveries: map[int]delivery{}}
	h.pacer = &pacer{}
	h.send = func(_ context.Context, parts []*int) {
		var call []int
		for _, p := range parts {
			call = append(call, *p)
		}
		h.calls.Lock()
		h.sent = append(h.sent, call)
		h.calls.Unlock()
		<-h.release
	}
	return h
}

// arrive brings the parts from first to last, each after the one before has settled.
func (h *heldBatcher) arrive(ctx context.Context, first, last int) {
	for n := first; n <= last; n++ {
		go func() {
			outcome := h.submit(ctx, &n, func() { h.send(ctx, []*int{&n}) })
			h.calls.Lock()
			defer h.calls.Unlock()
			h.deliveries[n] = outcome
		}()
		synctest.Wait()
	}
}

func (h *heldBatcher) sizes() (sizes []int) {
	for _, call := range h.sent {
		sizes = append(sizes, len(call))
	}
	return sizes
}

func TestBatcherRemembersACrowdForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHeldBatcher()
		wave := func(callers int) []int {
			h.sent, h.release = nil, make(chan struct{})
			h.arrive(t.Context(), 1, callers)
			close(h.release)
			synctest.Wait()
			return h.sizes()
		}
		wave(64)
		if sizes := wave(64); len(sizes) > 5 {
			t.Errorf("a second wave went in calls of %v parts", sizes)
		}
		for range 64 {
			wave(3)
		}
		if sizes := wave(3); len(sizes) != 3 {
			t.Errorf("three callers went in calls of %v parts", sizes)
		}
	})
}

func TestBatcherKeepsFewCallersWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHeldBatcher()
		h.arrive(t.Context(), 1, 200)
		if sizes, want := h.sizes(), []int{1, 1, 1, 3, 6, 12, 24, 32, 32, 32, 32}; !slices.Equal(sizes, want) {
			t.Errorf("while nothing was answered, calls had %v parts, want %v", sizes, want)
		}
		close(h.release)
		synctest.Wait()
		if sent := slices.Concat(h.sent...); len(sent) != 200 || !slices.IsSorted(sent) || len(h.deliveries) != 200 || h.pacer.inFlight != 0 {
			t.Errorf("sent %v; %d callers returned, and %d parts are inFlight", sent, len(h.deliveries), h.pacer.inFlight)
		}
	})
}

func TestBatcherTellsWhetherACancelledPartWasSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHeldBatcher()
		ctx, cancel := context.WithCancel(t.Context())
		h.arrive(t.Context(), 1, 5)
		h.arrive(ctx, 6, 7)
		h.arrive(t.Context(), 8, 8)
		cancel()
		synctest.Wait()
		close(h.release)
		synctest.Wait()
		if sent := slices.Concat(h.sent...); !slices.Equal(sent, []int{1, 2, 3, 4, 5, 6, 8}) {
			t.Errorf("sent %v", sent)
		}
		for n, want := range map[int]delivery{3: sentAlone, 4: sentInBatch, 6: abandoned, 7: withdrawn, 8: sentInBatch} {
			if h.deliveries[n] != want {
				t.Errorf("part %d had delivery %d, want %d", n, h.deliveries[n], want)
			}
		}
	})
}

// Callers of different scripts count together, so a call fills up although its own script has few in flight.
func TestBatchersOfOneServerWaitTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first, second := newHeldBatcher(), newHeldBatcher()
		second.pacer = first.pacer
		first.arrive(t.Context(), 1, 6)
		first.arrive(t.Context(), 7, 8)
		second.arrive(t.Context(), 1, 4)
		if got := first.sizes(); !slices.Equal(got, []int{1, 1, 1, 3, 2}) || len(second.sent) > 0 {
			t.Errorf("once half of the callers waited, calls had %v and %v parts; want only the oldest to have left", got, second.sizes())
		}
		close(first.release)
		synctest.Wait()
		if got := second.sizes(); !slices.Equal(got, []int{4}) {
			t.Errorf("with nothing in flight, the other calls had %v parts", got)
		}
		close(second.release)
	})
}

func TestAFullCallOvertakesNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		busy, rare := newHeldBatcher(), newHeldBatcher()
		rare.pacer = busy.pacer
		busy.arrive(t.Context(), 1, 200)
		rare.arrive(t.Context(), 1, 1)
		busy.arrive(t.Context(), 201, 200+2*maxBatch)
		if len(rare.sent) == 0 {
			t.Error("a request is still held, although a full call of later ones has left")
		}
		close(busy.release)
		close(rare.release)
	})
}

func TestAStuckCallHoldsUpOthersOnlyBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stuck, free := newHeldBatcher(), newHeldBatcher()
		free.pacer = stuck.pacer
		close(free.release)
		stuck.arrive(t.Context(), 1, 6)
		for n := 1; n <= 3; n++ {
			free.arrive(t.Context(), n, n)
			time.Sleep(50 * time.Millisecond)
			synctest.Wait()
			if len(free.deliveries) != n {
				t.Errorf("request %d still waits for another script's calls", n)
			}
		}
		close(stuck.release)
	})
}

// oneServer is a client that only tells its mode.
type oneServer struct{ rueidis.Client }

func (oneServer) Mode() rueidis.ClientMode { return rueidis.ClientModeStandalone }

func TestReadsDoNotWaitForConfirmedWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &Conn{client: oneServer{}, confirm: &confirmation{replicas: 1}, pacers: map[pacerKey]*pacer{}}
		writes, reads := newHeldBatcher(), newHeldBatcher()
		writes.pacer = c.ScriptBatcher(NewScript("return {1}"), []string{"k"}, nil).batcher.pacer
		reads.pacer = c.Reader("k", nil, nil).batcher.pacer
		writes.arrive(t.Context(), 1, 6)
		reads.arrive(t.Context(), 1, 1)
		if len(reads.sent) == 0 {
			t.Error("a read is held behind writes that wait for a replica")
		}
		close(writes.release)
		close(reads.release)
	})
}
