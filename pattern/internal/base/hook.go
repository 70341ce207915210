package base

import (
	"context"
	"iter"
	"sync/atomic"

	"github.com/relkey/relkey/internal/core"
)

// Call is a call of a pattern's method that the hook is to be told of.
type Call struct {
	report *core.Call
	h      *Handle
	ended  atomic.Bool
}

type callKey struct{}

// Begin starts the report of a public method, which goes on with the returned context:
//
//	ctx, call := h.Begin(ctx, "Add")
//	defer call.End(&err)
//
// The Call is nil if there is no hook, or if another method of the handle has made this call.
func (h *Handle) Begin(ctx context.Context, operation string) (context.Context, *Call) {
	if h == nil || !h.db.Hooked() {
		return ctx, nil
	}
	outer, _ := ctx.Value(callKey{}).(*Call)
	if outer != nil && outer.h == h && !outer.ended.Load() {
		return ctx, nil
	}
	call := &Call{h: h}
	ctx, call.report = h.db.Begin(ctx, core.Event{Operation: operation, Pattern: h.kind, Name: h.name})
	return context.WithValue(ctx, callKey{}, call), call
}

// End tells the hook of the call, and of the error that it returns.
func (c *Call) End(err *error) {
	if c != nil {
		c.ended.Store(true)
		c.report.End(*err)
	}
}

// ForCaller returns the context for a function of the user's, whose calls are reported on their own.
func ForCaller(ctx context.Context) context.Context {
	if ctx.Value(callKey{}) == nil {
		return ctx
	}
	return context.WithValue(ctx, callKey{}, nil)
}

// Observe is Begin and End around each loop over a sequence.
func Observe[T any](
	ctx context.Context, h *Handle, operation string, items func(context.Context) iter.Seq2[T, error],
) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var failure error
		ctx, call := h.Begin(ctx, operation)
		defer call.End(&failure)
		items(ctx)(func(item T, err error) bool {
			failure = err
			return yield(item, err)
		})
	}
}

// WalkObserved is Observe for a [Walk].
func WalkObserved[T any](
	ctx context.Context, h *Handle, operation string, pages func(ctx context.Context, yield func([]T) bool) error,
) iter.Seq2[T, error] {
	return Observe(ctx, h, operation, func(ctx context.Context) iter.Seq2[T, error] {
		return Walk(func(yield func([]T) bool) error { return pages(ctx, yield) })
	})
}
