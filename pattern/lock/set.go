package lock

import (
	"context"
	"errors"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/pattern/internal/base"
	"github.com/relkey/relkey/pattern/internal/check"
)

// Set is a hold on several subjects. It is safe for concurrent use.
type Set struct {
	locks []*Lock

	ctx    context.Context //nolint:containedctx // It is what Context returns.
	cancel context.CancelCauseFunc
}

// AcquireAll is Acquire for up to 1,000 subjects, of which it takes all or none. It takes
// them one by one in sorted order, so callers whose subjects overlap never wait for each
// other in a circle, provided that they hold no other lock meanwhile.
func (l *Locker) AcquireAll(ctx context.Context, subjects []string) (_ *Set, err error) {
	ctx, call := l.h.Begin(ctx, "AcquireAll")
	defer call.End(&err)
	return l.gather(ctx, subjects, l.Acquire)
}

// TryAcquireAll is AcquireAll that returns ErrHeld instead of waiting.
func (l *Locker) TryAcquireAll(ctx context.Context, subjects []string) (_ *Set, err error) {
	ctx, call := l.h.Begin(ctx, "TryAcquireAll")
	defer call.End(&err)
	return l.gather(ctx, subjects, l.TryAcquire)
}

// DoAll is Do for several subjects; see AcquireAll. fn gets the fencing number of each.
func (l *Locker) DoAll(
	ctx context.Context, subjects []string, fn func(ctx context.Context, fences map[string]int64) error,
) (err error) {
	ctx, call := l.h.Begin(ctx, "DoAll")
	defer call.End(&err)
	if fn == nil {
		return l.h.Errorf(fault.ErrInvalid, "fn must not be nil")
	}
	set, err := l.AcquireAll(ctx, subjects)
	if err != nil {
		return err
	}
	defer func() {
		if releaseErr := set.Release(ctx); releaseErr != nil {
			err = errors.Join(err, releaseErr)
		}
	}()
	work, cancel := context.WithCancelCause(base.ForCaller(ctx))
	defer cancel(nil)
	return fn(set.endWithLocks(work, cancel), set.Fences())
}

func (l *Locker) gather(
	ctx context.Context, subjects []string, acquire func(context.Context, string) (*Lock, error),
) (*Set, error) {
	err := l.h.Check(check.That(len(subjects) > 0, "subjects must not be empty"), check.Batch("subjects", len(subjects)))
	if err != nil {
		return nil, err
	}
	set := &Set{}
	set.ctx, set.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	for _, subject := range slices.Compact(slices.Sorted(slices.Values(subjects))) {
		lock, err := acquire(ctx, subject)
		if err != nil {
			_ = set.Release(ctx) // What this cannot free, the lease ends.
			return nil, err
		}
		set.locks = append(set.locks, lock)
	}
	set.ctx = set.endWithLocks(set.ctx, set.cancel)
	if set.ctx.Err() != nil {
		// One was lost while it waited for the others.
		return nil, set.Release(ctx)
	}
	return set, nil
}

// endWithLocks returns ctx, which it cancels when one of the locks ends.
func (s *Set) endWithLocks(ctx context.Context, cancel context.CancelCauseFunc) context.Context {
	for _, lock := range s.locks {
		context.AfterFunc(lock.ctx, func() { cancel(context.Cause(lock.ctx)) })
		ctx = leaseContext{ctx, cancel, lock}
	}
	return ctx
}

// Context is as [Lock.Context]. It ends when any of the locks does.
func (s *Set) Context() context.Context { return s.ctx }

// Fences returns each subject's [Lock.Fence].
func (s *Set) Fences() map[string]int64 {
	fences := make(map[string]int64, len(s.locks))
	for _, lock := range s.locks {
		fences[lock.subject] = lock.fence
	}
	return fences
}

// Release is [Lock.Release] for each of the locks, and joins their errors.
func (s *Set) Release(ctx context.Context) (err error) {
	if len(s.locks) > 0 {
		var call *base.Call
		ctx, call = s.locks[0].locker.h.Begin(ctx, "Release")
		defer call.End(&err)
	}
	for _, lock := range slices.Backward(s.locks) {
		err = errors.Join(err, lock.Release(ctx))
	}
	s.cancel(err)
	return err
}
