package relkey

import (
	"context"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/core"
)

// Event describes a call.
type Event struct {
	// Operation is the name of the method or function, such as "Get" or "Transact", or a
	// statement's first word, such as "SELECT". Table is empty for Transact, SQL and patterns.
	Operation, Table string
	Start            time.Time
	Duration         time.Duration
	// RoundTrips counts the waits for the server. A transaction's include those
	// of the calls in it, which are also reported on their own.
	RoundTrips int
	// Err is the error that the call returned. Its text may hold values, as no other field does.
	Err error
	// SQL is set for a statement: its text without comments, with a ? for each literal, and
	// cut at 2 KiB. Of one that cannot be parsed it is just "?", and Operation is "PREPARE".
	SQL string
	// Pattern is set for a call on a pattern: its kind, such as "queue". Name is the one given to New.
	Pattern, Name string
}

// WithHook has hook called after each call on a table, query, relation or pattern, each
// transaction, and each statement of a sql.DB from sqldriver.NewConnector. It runs on the
// caller's goroutine and with its context. Hooks add up.
func WithHook(hook func(context.Context, Event)) Option {
	if hook == nil {
		return Option{}
	}
	return WithTracer(func(ctx context.Context, _ Event) (context.Context, func(Event)) {
		return ctx, func(e Event) { hook(ctx, e) }
	})
}

// WithTracer is WithHook for a hook that also runs before the call, when the event has no Duration,
// RoundTrips or Err yet. It returns ctx or a context derived from it, under which the call runs, and
// with it a transaction's function. end is told of the call when that has ended. Neither may be nil.
func WithTracer(start func(ctx context.Context, e Event) (_ context.Context, end func(Event))) Option {
	if start == nil {
		return Option{}
	}
	return Option{func(o *core.Options) {
		o.Hook = o.Hook.Then(func(ctx context.Context, e core.Event) (context.Context, func(core.Event)) {
			ctx, end := start(ctx, Event(e))
			return ctx, func(e core.Event) { end(Event(e)) }
		})
	}}
}

// checkCall names the mistakes that would otherwise panic far from the caller.
func checkCall(ctx context.Context, db *core.DB) error {
	if ctx == nil {
		return errNilContext
	} else if db == nil || db.Conn() == nil {
		return fault.New(ErrInvalid, "the DB is nil, or Open has not made it")
	}
	return nil
}

// observe runs one public call, and tells the hook of it.
func observe(ctx context.Context, db *core.DB, operation, table string, fn func(context.Context) error) error {
	if err := checkCall(ctx, db); err != nil {
		return err
	}
	if !db.Hooked() {
		return fn(ctx)
	}
	ctx, call := db.Begin(ctx, core.Event{Operation: operation, Table: table})
	err := fn(ctx)
	call.End(err)
	return err
}
