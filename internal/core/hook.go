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

// Hook is told that a call starts. It returns the call's context, and what to tell of its end.
type Hook func(context.Context, Event) (context.Context, func(Event))

// Then returns a hook that runs h, unless that is nil, and next.
func (h Hook) Then(next Hook) Hook {
	if h == nil {
		return next
	}
	return func(ctx context.Context, e Event) (context.Context, func(Event)) {
		ctx, end := h(ctx, e)
		ctx, endNext := next(ctx, e)
		return ctx, func(e Event) {
			end(e)
			endNext(e)
		}
	}
}

// Call is a public call that the hook is to be told of.
type Call struct {
	end   func(Event)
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
	ctx, end := db.options.Hook(ctx, e)
	ctx, trace := conn.WithTrace(ctx)
	return ctx, &Call{end, e, trace}
}

// End tells the hook of the call. It does nothing the second time, or if c is nil.
func (c *Call) End(err error) {
	if c == nil || c.end == nil {
		return
	}
	end, e := c.end, c.event
	c.end = nil
	e.Duration, e.RoundTrips, e.Err = time.Since(e.Start), c.trace.RoundTrips(), err
	end(e)
}
