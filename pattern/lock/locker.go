// Package lock gives one process at a time the use of a named resource.
//
// A lock is a lease that renews itself. If its holder dies, it is free again
// after Options.Lease. If it cannot be renewed in time, its context is cancelled
// before the server gives it to anyone else.
//
// Two things can still make two processes act as holders: a process that is paused
// between checking the context and acting, and a restart or failover that loses
// the lock's keys, which the holder notices at its next renewal. Where that would
// do harm, pass [Lock.Fence] to the resource, and have it refuse any number below
// the highest that it has seen.
//
// [Locker.AcquireAll] takes several subjects. [NewRW] and [NewSemaphore] give locks that
// several may hold at once.
//
// Locks are not re-entrant, and waiters in different processes have no order.
package lock

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/pattern/internal/base"
	"github.com/relkey/relkey/pattern/internal/check"
)

var (
	// ErrHeld means that someone else holds the lock.
	ErrHeld = errors.New("lock is held")
	// ErrLost means that a lock ended before it was released. Acquiring returns it
	// if the server's reply took longer than the lease.
	ErrLost = errors.New("lock was lost")
)

//go:embed lua/*.lua
var lua embed.FS

var (
	acquireScript = base.Script(lua, "acquire")
	renewScript   = base.Script(lua, "renew")
	releaseScript = base.Script(lua, "release")
)

// Options configures a Locker.
type Options struct {
	// Lease is how long a lock outlives a holder that died. A lock is renewed
	// after each third of it. The default is 10 seconds, and the least is 10 ms.
	Lease time.Duration
}

// Locker is a family of locks, one for each subject.
type Locker struct {
	h     *base.Handle
	kind  string
	lease time.Duration
	// role starts the owners of locks that may have several holders; see shared.go.
	role  string
	renew *conn.Script
	// try and await acquire, for callers who will not and who will wait.
	try, await, release *conn.KeyBatcher
}

// New returns the family of locks with the given name.
func New(db *relkey.DB, name string, opts Options) (*Locker, error) {
	l, err := newLocker(db, "lock", name, opts)
	if err != nil {
		return nil, err
	}
	c, lease := l.h.Conn, base.Millis(l.lease)
	l.try = c.KeyBatcher(acquireScript, lease, base.Flag(false))
	l.await = c.KeyBatcher(acquireScript, lease, base.Flag(true))
	l.renew, l.release = renewScript, c.KeyBatcher(releaseScript, l.h.Channel())
	return l, nil
}

// newLocker returns a locker that lacks its scripts.
func newLocker(db *relkey.DB, kind, name string, opts Options, checks ...error) (*Locker, error) {
	lease := cmp.Or(opts.Lease, 10*time.Second)
	h, err := base.New(db, kind, name, append(checks, check.Lease(lease))...)
	return &Locker{h: h, kind: kind, lease: lease}, err
}

// TryAcquire takes the subject's lock, or returns ErrHeld at once. The lock
// outlives ctx: it is renewed until it is released.
func (l *Locker) TryAcquire(ctx context.Context, subject string) (_ *Lock, err error) {
	ctx, call := l.h.Begin(ctx, "TryAcquire")
	defer call.End(&err)
	if err := l.h.Check(check.NotEmpty("subject", subject)); err != nil {
		return nil, err
	}
	lock, _, err := l.attempt(ctx, subject, l.try)
	if lock == nil && err == nil {
		return nil, l.h.Errorf(ErrHeld, "%q is held", subject)
	}
	return lock, err
}

// Acquire takes the subject's lock, and waits for it as long as ctx lasts. If that
// ends the wait, the error matches both ErrHeld and ctx's error. The lock outlives
// ctx: it is renewed until it is released.
func (l *Locker) Acquire(ctx context.Context, subject string) (_ *Lock, err error) {
	ctx, call := l.h.Begin(ctx, "Acquire")
	defer call.End(&err)
	if err := l.h.Check(check.NotEmpty("subject", subject), ctx.Err(), l.h.CheckWrite(ctx)); err != nil {
		return nil, err
	}
	var lock *Lock
	var refused, failed bool
	script := l.await
	if l.role == writer {
		// It keeps readers out only from the head of this process's line. Otherwise
		// a reader could get ahead of it there, and each would wait for the other.
		script = l.try
	}
	err = l.h.AwaitTurn(ctx, subject, func() (done bool, left time.Duration, err error) {
		lock, left, err = l.attempt(ctx, subject, script)
		if script != l.await {
			script, left = l.await, 0
		}
		failed = err != nil
		refused = refused || lock == nil && !failed
		return lock != nil, left, err
	})
	if err != nil && l.role == writer {
		go l.stopWaiting(ctx, subject)
	}
	// A caller that made no try has waited behind others of this process.
	waited := refused || !failed
	if waited && ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return nil, l.h.Wrap(fmt.Errorf("waiting for %q: %w: %w", subject, ErrHeld, ctx.Err()))
	}
	return lock, err
}

// Do acquires the subject's lock, calls fn and releases the lock, also if fn
// panics. fn's context ends with ctx or when the lock is lost. Do returns fn's
// error joined with that of Release, so ErrLost tells that fn did not have the
// lock throughout.
func (l *Locker) Do(ctx context.Context, subject string, fn func(ctx context.Context, fence int64) error) (err error) {
	ctx, call := l.h.Begin(ctx, "Do")
	defer call.End(&err)
	if fn == nil {
		return l.h.Errorf(fault.ErrInvalid, "fn must not be nil")
	}
	lock, err := l.Acquire(ctx, subject)
	if err != nil {
		return err
	}
	defer func() {
		if releaseErr := lock.Release(ctx); releaseErr != nil {
			err = errors.Join(err, releaseErr)
		}
	}()
	work, cancel := context.WithCancelCause(base.ForCaller(ctx))
	defer cancel(nil)
	defer context.AfterFunc(lock.ctx, func() { cancel(context.Cause(lock.ctx)) })()
	return fn(leaseContext{work, cancel, lock}, lock.fence)
}

func (l *Locker) newLock(subject string, tag keys.Tag) *Lock {
	return &Lock{
		locker: l, subject: subject, owner: l.role + base.NewID(), sent: time.Now(),
		key: tag.Key(), leases: l.h.Shared(l.kind, tag).Key("leases"),
	}
}

// attempt returns the lock, or else how much of the holder's lease is left.
func (l *Locker) attempt(ctx context.Context, subject string, script *conn.KeyBatcher) (*Lock, time.Duration, error) {
	if err := l.h.CheckStore(ctx, ctx.Err()); err != nil {
		return nil, 0, err
	}
	tag := l.h.Tag(subject)
	lock := l.newLock(subject, tag)
	numbers, err := l.h.RunBatched(ctx, script, []string{lock.key, tag.Key("fence"), lock.leases}, lock.owner)
	reply := numbers[0]
	switch {
	case err != nil:
		if ctx.Err() != nil || errors.Is(err, fault.ErrOutcomeUnknown) {
			go lock.abandon(ctx, err)
		}
		return nil, 0, err
	case reply <= 0:
		return nil, time.Duration(1-reply) * time.Millisecond, nil
	}
	lock.hold(ctx, reply)
	if lock.remaining() <= 0 {
		return nil, 0, lock.Release(ctx)
	}
	return lock, 0, nil
}
