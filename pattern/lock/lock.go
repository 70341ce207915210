package lock

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/relkey/relkey/internal/base/wait"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/pattern/internal/base"
)

// leastPatience is how long a release waits for the server, however short the lease.
const leastPatience = time.Second

// Lock is one hold on a subject. It is safe for concurrent use.
type Lock struct {
	locker         *Locker
	subject, owner string
	// key and leases are the keys of renew.lua.
	key, leases string
	fence       int64

	// sent is when the request for the lock left. The lease is known to last for
	// valid after it, because the server started counting later.
	sent  time.Time
	valid atomic.Int64

	ctx    context.Context //nolint:containedctx // It is what Context returns.
	cancel context.CancelCauseFunc

	mu       sync.Mutex
	renewal  *time.Timer
	released bool
}

// Fence returns a number that is higher than that of every earlier hold on the
// subject. It comes from the server's clock, so it also rises after a restart or
// a failover, unless the new server's clock is behind by more than that took.
func (l *Lock) Fence() int64 { return l.fence }

// Context returns a context that is cancelled when the lock is released or lost.
// After a loss, its [context.Cause] matches ErrLost. It has the values of the
// context that acquired the lock.
func (l *Lock) Context() context.Context { return leaseContext{l.ctx, l.cancel, l} }

// Release cancels the lock's context, stops its renewal and frees it, also if ctx has
// ended. If ctx ends during the call, Release returns its error and the lock is freed in
// the background. If the server cannot be told, the lock ends with its lease. Release
// returns ErrLost if the lock had ended already, and never frees a later holder's lock.
// After it has returned nil, further calls do nothing.
func (l *Lock) Release(ctx context.Context) (err error) {
	ctx, call := l.locker.h.Begin(ctx, "Release")
	defer call.End(&err)
	l.checkLease()
	l.cancel(nil)
	deadline, limited := ctx.Deadline()
	if ctx.Err() != nil {
		// It may come from the lock's context and have ended just now, so its deadline still counts.
		ctx = context.WithoutCancel(ctx)
		if limited && time.Until(deadline) > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithDeadline(ctx, deadline)
			defer cancel()
		}
	}
	if ctx.Done() == nil {
		return l.release(ctx)
	}
	result := make(chan error, 1)
	go func() { result <- l.release(ctx) }()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return errors.Join(l.loss(), l.locker.h.Wrap(ctx.Err()))
	}
}

// loss returns why the lock was lost, or nil if Release is what ended its context.
func (l *Lock) loss() error {
	cause := context.Cause(l.ctx)
	if errors.Is(cause, ErrLost) {
		return cause
	}
	return nil
}

// release frees the lock, however soon ctx ends.
func (l *Lock) release(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.released {
		return nil
	}
	l.renewal.Stop()
	freed, err := l.free(ctx)
	if loss := l.loss(); loss != nil {
		return loss
	}
	if err != nil {
		return err
	}
	if !freed {
		return l.lost("its key is gone or another's")
	}
	l.released = true
	return nil
}

func (l *Lock) hold(ctx context.Context, fence int64) {
	l.fence = fence
	l.ctx, l.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	l.extend(0)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.renewal = time.AfterFunc(l.locker.lease/3-time.Since(l.sent), l.keep)
}

// extend records a lease that was asked for at the given time after l.sent. It
// leaves room for clocks that run at different rates, and for the server's
// rounding to milliseconds.
func (l *Lock) extend(askedAt time.Duration) {
	lease := l.locker.lease
	l.valid.Store(int64(askedAt + lease - lease/50 - 2*time.Millisecond))
}

func (l *Lock) remaining() time.Duration {
	return time.Duration(l.valid.Load()) - time.Since(l.sent)
}

func (l *Lock) checkLease() {
	if l.remaining() <= 0 {
		l.cancel(l.lost("it was not renewed in time"))
	}
}

// keep renews the lease until the lock ends. The expiry has a timer of its own,
// because a renewal can hang.
func (l *Lock) keep() {
	expiry := time.AfterFunc(l.remaining(), l.checkLease)
	defer expiry.Stop()
	for ctx := l.Context(); ctx.Err() == nil; {
		askedAt, pause := time.Since(l.sent), l.locker.lease/3
		keys := []string{l.key, l.leases}
		reply, err := l.locker.h.RunInt(ctx, l.locker.renew, keys, l.owner, base.Millis(l.locker.lease))
		switch {
		case err != nil:
			pause /= 5
		case reply == 0:
			l.cancel(l.lost("its key is gone or another's"))
		default:
			l.extend(askedAt)
			expiry.Reset(l.remaining())
		}
		_ = wait.Sleep(ctx, pause) // The loop's condition reads the error.
	}
}

// free outlasts ctx, but not the lease, after which nothing is left to free.
func (l *Lock) free(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(base.Outside(context.WithoutCancel(ctx)), max(l.locker.lease, leastPatience))
	defer cancel()
	reply, err := l.locker.h.RunBatched(ctx, l.locker.release, []string{l.key, l.leases}, l.owner, l.subject)
	return reply[0] == 1, err
}

// abandon frees a lock that the server may have granted to a caller who never
// learnt of it.
func (l *Lock) abandon(ctx context.Context, cause error) {
	if late, ok := errors.AsType[*conn.LateError](cause); ok {
		late.Wait() // Or the release could arrive first.
	}
	_, _ = l.free(ctx) // If this fails, the lease ends it.
}

func (l *Lock) lost(reason string) error {
	return l.locker.h.Errorf(ErrLost, "%q was lost: %s", l.subject, reason)
}

// leaseContext reads the clock in Err. A process that wakes from a pause may run
// before its timers do, and must not take an expired lease for a valid one.
type leaseContext struct {
	context.Context //nolint:containedctx // It wraps a context.

	cancel context.CancelCauseFunc
	lock   *Lock
}

func (c leaseContext) Err() error {
	if c.lock.checkLease(); c.lock.ctx.Err() != nil {
		c.cancel(context.Cause(c.lock.ctx))
	}
	return c.Context.Err()
}
