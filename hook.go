package relkey

import (
	"context"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/redis/conn"
)

// Event describes a call that has ended.
type Event struct {
	// Operation is the name of the method or function, such as "Get" or "Transact".
	// Table is empty for Transact.
	Operation, Table string
	Start            time.Time
	Duration         time.Duration
	// RoundTrips counts the waits for the server. A transaction's include those
	// of the calls in it, which are also reported on their own.
	RoundTrips int
	// Err is the error that the call returned.
	Err error
}

// WithHook has hook called after each call on a table, query or relation and each
// transaction, on the caller's goroutine and with its context. Hooks add up.
func WithHook(hook func(context.Context, Event)) Option {
	if hook == nil {
		return Option{}
	}
	return Option{func(o *core.Options) {
		earlier := o.Hook
		o.Hook = func(ctx context.Context, e core.Event) {
			if earlier != nil {
				earlier(ctx, e)
			}
			hook(ctx, Event(e))
		}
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
	hook := db.Options().Hook
	if hook == nil {
		return fn(ctx)
	}
	start := time.Now()
	traced, trace := conn.WithTrace(ctx)
	err := fn(traced)
	hook(ctx, core.Event{
		Operation: operation, Table: table, Start: start, Duration: time.Since(start),
		RoundTrips: trace.RoundTrips(), Err: err,
	})
	return err
}
