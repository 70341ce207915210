package conn

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/redis/rueidis"
)

// Trace counts what is sent under one context. It is safe for concurrent use.
// A pipeline is one round trip, however many nodes it reaches.
type Trace struct {
	parent               *Trace
	roundTrips, commands atomic.Int64

	limit    int
	mu       sync.Mutex
	recorded [][]string
}

type traceKey struct{}

// WithTrace returns a context whose calls count into a new trace, and also into
// the traces of ctx.
func WithTrace(ctx context.Context) (context.Context, *Trace) {
	return WithRecording(ctx, 0)
}

// WithRecording is WithTrace that also keeps the first limit commands.
func WithRecording(ctx context.Context, limit int) (context.Context, *Trace) {
	t := &Trace{parent: traceOf(ctx), limit: limit}
	return context.WithValue(ctx, traceKey{}, t), t
}

func traceOf(ctx context.Context) *Trace {
	t, _ := ctx.Value(traceKey{}).(*Trace)
	return t
}

// RoundTrips returns how often a caller has waited for the server.
func (t *Trace) RoundTrips() int { return int(t.roundTrips.Load()) }

// Commands returns the number of commands sent. A script is one.
func (t *Trace) Commands() int { return int(t.commands.Load()) }

// Recorded returns the words of each command kept.
func (t *Trace) Recorded() [][]string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.recorded)
}

// add counts one round trip. t may be nil.
func (t *Trace) add(cmds ...rueidis.Completed) {
	for ; t != nil && len(cmds) > 0; t = t.parent {
		t.roundTrips.Add(1)
		t.commands.Add(int64(len(cmds)))
		if t.limit > 0 {
			t.record(cmds)
		}
	}
}

// addBatched counts a round trip that was shared with other callers. t may be nil.
func (t *Trace) addBatched(commands int) {
	for ; t != nil; t = t.parent {
		t.roundTrips.Add(1)
		t.commands.Add(int64(commands))
	}
}

func (t *Trace) record(cmds []rueidis.Completed) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, cmd := range cmds[:min(len(cmds), t.limit-len(t.recorded))] {
		t.recorded = append(t.recorded, slices.Clone(cmd.Commands()))
	}
}
