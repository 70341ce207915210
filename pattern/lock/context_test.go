package lock_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
	pt "github.com/relkey/relkey/pattern/internal/patterntest"
	"github.com/relkey/relkey/pattern/lock"
)

func TestReleaseWorksWithAnEndedContext(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		locks := locker(db, time.Hour)
		ended, cancel := context.WithCancel(t.Context())
		held := pt.Must(locks.Acquire(ended, "a"))
		cancel()
		pt.OK(t, held.Release(ended))
		// Release itself ends the lock's context.
		held = pt.Must(locks.TryAcquire(t.Context(), "a"))
		pt.OK(t, held.Release(held.Context()))
		pt.Equal(t, errors.Is(pt.Err(locks.Acquire(ended, "a")), lock.ErrHeld), false)
	})
}

func TestAWaitThatTimesOutSaysThatTheLockIsHeld(t *testing.T) {
	locks := locker(pt.Redis(t), time.Hour)
	held := pt.Must(locks.Acquire(t.Context(), "a"))
	pt.Race(4, func(int) {
		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		defer cancel()
		err := pt.Err(locks.Acquire(ctx, "a"))
		pt.Is(t, err, context.DeadlineExceeded)
		pt.Is(t, err, lock.ErrHeld)
	})
	pt.OK(t, held.Release(t.Context()))
}

func TestReleaseReturnsAtItsDeadlineAndStillFrees(t *testing.T) {
	server := servertest.StartRedis(t)
	locks := locker(pt.Connect(t, server.URL, servertest.Namespace(t)), time.Hour)
	for _, fromLock := range []bool{false, true} {
		parent := t.Context()
		held := pt.Must(locks.Acquire(parent, "a"))
		if fromLock {
			parent = held.Context()
		}
		server.Do(t, "CLIENT", "PAUSE", "5000", "WRITE")
		ctx, cancel := context.WithTimeout(parent, 200*time.Millisecond)
		pt.Is(t, held.Release(ctx), context.DeadlineExceeded)
		cancel()
		server.Do(t, "CLIENT", "UNPAUSE")
		pt.OK(t, pt.Must(locks.Acquire(t.Context(), "a")).Release(t.Context()))
		pt.OK(t, held.Release(t.Context()))
	}
}
