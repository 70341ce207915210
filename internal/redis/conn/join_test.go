package conn

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
)

// heldJunction has calls that end only when the test lets them.
type heldJunction struct {
	junction[int]
	release chan struct{}

	calls    sync.Mutex
	sent     [][]int
	passages map[int]passage
}

func newHeldJunction() *heldJunction {
	h := &heldJunction{release: make(chan struct{}), passages: map[int]passage{}}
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
func (h *heldJunction) arrive(ctx context.Context, first, last int) {
	for n := first; n <= last; n++ {
		go func() {
			passed := h.pass(ctx, &n, func() { h.send(ctx, []*int{&n}) })
			h.calls.Lock()
			defer h.calls.Unlock()
			h.passages[n] = passed
		}()
		synctest.Wait()
	}
}

func (h *heldJunction) sizes() (sizes []int) {
	for _, call := range h.sent {
		sizes = append(sizes, len(call))
	}
	return sizes
}

func TestJunctionRemembersACrowdForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHeldJunction()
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
		for range 32 {
			wave(3)
		}
		if sizes := wave(3); len(sizes) != 3 {
			t.Errorf("three callers went in calls of %v parts", sizes)
		}
	})
}

func TestJunctionKeepsFewCallersWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHeldJunction()
		h.arrive(t.Context(), 1, 200)
		if sizes, want := h.sizes(), []int{1, 1, 1, 2, 3, 4, 6, 9, 14, 21, 31, 32, 32, 32}; !slices.Equal(sizes, want) {
			t.Errorf("while nothing was answered, calls had %v parts, want %v", sizes, want)
		}
		close(h.release)
		synctest.Wait()
		if sent := slices.Concat(h.sent...); len(sent) != 200 || !slices.IsSorted(sent) || len(h.passages) != 200 || h.away != 0 {
			t.Errorf("sent %v; %d callers returned, and %d parts are away", sent, len(h.passages), h.away)
		}
	})
}

func TestJunctionTellsWhetherACancelledPartWasSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHeldJunction()
		ctx, cancel := context.WithCancel(t.Context())
		h.arrive(t.Context(), 1, 4)
		h.arrive(ctx, 5, 6)
		h.arrive(t.Context(), 7, 7)
		cancel()
		synctest.Wait()
		close(h.release)
		synctest.Wait()
		if sent := slices.Concat(h.sent...); !slices.Equal(sent, []int{1, 2, 3, 4, 5, 7}) {
			t.Errorf("sent %v", sent)
		}
		for n, want := range map[int]passage{3: wentAlone, 4: wentJoined, 5: abandoned, 6: withdrawn, 7: wentJoined} {
			if h.passages[n] != want {
				t.Errorf("part %d had passage %d, want %d", n, h.passages[n], want)
			}
		}
	})
}
