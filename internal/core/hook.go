package core

import (
	"context"
	"time"

	"github.com/relkey/relkey/internal/redis/conn"
)

// Event is relkey.Event.
type Event struct {
	Operation, Table string
	Start            time.Time
	Duration         time.Duration
	RoundTrips       int
	Err              error
	SQL              string
	Pattern, Name    string
}

// Call is a public call that the hook is to be told of.
type Call struct {
	hook  func(context.Context, Event)
	ctx   context.Context
	event Event
	trace *conn.Trace
}

// Hooked reports whether there is a hook. Without one, callers need not describe their calls.
func (db *DB) Hooked() bool { return db.options.Hook != nil }

// Begin starts to time the call that e names, which must run under the returned context.
// Without a hook, the Call is nil.
func (db *DB) Begin(ctx context.Context, e Event) (context.Context, *Call) {
	if !db.Hooked() {
		return ctx, nil
	}
	e.Start = time.Now()
	traced, trace := conn.WithTrace(ctx)
	return traced, &Call{db.options.Hook, ctx, e, trace}
}

// End tells the hook of the call. It does nothing the second time, or if c is nil.
func (c *Call) End(err error) {
	if c == nil || c.hook == nil {
		return
	}
	hook, e := c.hook, c.event
	c.hook = nil
	e.Duration, e.RoundTrips, e.Err = time.Since(e.Start), c.trace.RoundTrips(), err
	hook(c.ctx, e)
}
