package lock_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/relkey/relkey"
	pt "github.com/relkey/relkey/pattern/internal/patterntest"
	"github.com/relkey/relkey/pattern/lock"
)

func TestASemaphoreAdmitsUpToItsLimit(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, slots := t.Context(), pt.Must(lock.NewSemaphore(db, "uploads", 2, lock.Options{Lease: time.Minute}))
		first, second := pt.Must(slots.TryAcquire(ctx, "a")), pt.Must(slots.TryAcquire(ctx, "a"))
		pt.Equal(t, second.Fence() > first.Fence(), true)
		pt.Is(t, pt.Err(slots.TryAcquire(ctx, "a")), lock.ErrHeld)
		pt.OK(t, pt.Must(slots.TryAcquire(ctx, "b")).Release(ctx))
		pt.OK(t, first.Release(ctx))
		pt.OK(t, second.Release(ctx))

		var inside atomic.Int64
		pt.Race(12, func(int) {
			pt.Equal(t, slots.Do(ctx, "a", func(ctx context.Context, _ int64) error {
				defer inside.Add(-1)
				pt.Equal(t, inside.Add(1) <= 2, true)
				return slots.Do(ctx, "b", func(context.Context, int64) error { return nil })
			}), nil)
		})
		pt.Invalid(t, pt.Err(lock.NewSemaphore(db, "uploads", 0, lock.Options{})), "limit")
	})
}

func TestSharedLeasesAreRenewedAndEnd(t *testing.T) {
	db, ctx := pt.Redis(t), t.Context()
	slots := pt.Must(lock.NewSemaphore(db, "uploads", 1, lock.Options{Lease: 900 * time.Millisecond}))
	prefix := "#semaphore:{" + pt.Namespace(db) + ":"
	// These are the entries of holders that have died.
	for _, subject := range []string{"a", "b"} {
		pt.Do(t, db, "ZADD", prefix+"uploads:"+subject+"}", "1", "sDEAD")
		pt.Do(t, db, "ZADD", prefix+"}:leases", "1", prefix+"uploads:"+subject+"}")
	}
	held := pt.Must(slots.TryAcquire(ctx, "a"))
	ends := func() float64 {
		reply := pt.Do(t, db, "ZSCORE", prefix+"}:leases", prefix+"uploads:a}")
		return pt.Must(reply.AsFloat64())
	}
	first := ends()
	pt.Eventually(t, "the lease is renewed", func() bool { return ends() > first })
	pt.Do(t, db, "UNLINK", prefix+"uploads:a}", prefix+"}:leases")
	pt.Receive(t, held.Context().Done())
	pt.Is(t, held.Release(ctx), lock.ErrLost)
}

func TestReadersShareAndAWriterWaitsItsTurn(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, rw := t.Context(), pt.Must(lock.NewRW(db, "prices", lock.Options{Lease: time.Minute}))
		readersAreAdmitted := func() bool {
			held, err := rw.Read.TryAcquire(ctx, "a")
			return err == nil && held.Release(ctx) == nil
		}
		reading := pt.Must(rw.Read.Acquire(ctx, "a"))
		pt.Is(t, pt.Err(rw.Write.TryAcquire(ctx, "a")), lock.ErrHeld)
		pt.Equal(t, readersAreAdmitted(), true)

		giveUp := pt.Background(t, func(ctx context.Context) error {
			pt.Is(t, pt.Err(rw.Write.Acquire(ctx, "a")), context.Canceled)
			return nil
		})
		pt.Eventually(t, "a waiting writer keeps readers out", func() bool { return !readersAreAdmitted() })
		giveUp()
		pt.Eventually(t, "readers are admitted again", readersAreAdmitted)

		acquired := make(chan *lock.Lock, 1)
		go func() { acquired <- pt.Must(rw.Write.Acquire(ctx, "a")) }()
		pt.Eventually(t, "a waiting writer keeps readers out", func() bool { return !readersAreAdmitted() })
		pt.Equal(t, len(acquired), 0)
		pt.OK(t, reading.Release(ctx))
		writing := pt.Receive(t, acquired)
		pt.Equal(t, writing.Fence() > reading.Fence(), true)
		pt.Equal(t, readersAreAdmitted(), false)
		pt.Is(t, pt.Err(rw.Write.TryAcquire(ctx, "a")), lock.ErrHeld)
		pt.OK(t, writing.Release(ctx))
		pt.Equal(t, readersAreAdmitted(), true)
	})
}

func TestSeveralSubjectsWithoutDeadlock(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, locks := t.Context(), locker(db, time.Minute)
		orders := [][]string{{"a", "b"}, {"b", "c", "b"}, {"c", "a"}, {"b", "a"}}
		holders := map[string]*atomic.Int64{"a": {}, "b": {}, "c": {}}
		pt.Race(12, func(i int) {
			pt.Equal(t, locks.DoAll(ctx, orders[i%len(orders)], func(ctx context.Context, fences map[string]int64) error {
				pt.Equal(t, len(fences), 2)
				for subject := range fences {
					pt.Equal(t, holders[subject].Add(1), 1)
					pt.Is(t, pt.Err(locks.TryAcquire(ctx, subject)), lock.ErrHeld)
				}
				for subject := range fences {
					holders[subject].Add(-1)
				}
				return ctx.Err()
			}), nil)
		})

		held := pt.Must(locks.Acquire(ctx, "c"))
		pt.Is(t, pt.Err(locks.TryAcquireAll(ctx, []string{"a", "c"})), lock.ErrHeld)
		set := pt.Must(locks.TryAcquireAll(ctx, []string{"a", "b"}))
		pt.OK(t, set.Release(ctx))
		pt.Is(t, set.Context().Err(), context.Canceled)
		pt.OK(t, held.Release(ctx))
		pt.Invalid(t, pt.Err(locks.AcquireAll(ctx, nil)), "subjects")
	})
}

func TestASetEndsWithAnyOfItsLocks(t *testing.T) {
	db, ctx := pt.Redis(t), t.Context()
	set := pt.Must(locker(db, 900*time.Millisecond).AcquireAll(ctx, []string{"a", "b"}))
	pt.Do(t, db, "SET", key(db), "another", "PX", "60000")
	pt.Receive(t, set.Context().Done())
	pt.Is(t, context.Cause(set.Context()), lock.ErrLost)
	pt.Is(t, set.Release(ctx), lock.ErrLost)
	pt.Purge(t, db)
}

func TestAReaderAndAWriterOfOneProcessDoNotWaitForEachOther(t *testing.T) {
	db, ctx := pt.Redis(t), t.Context()
	rw := pt.Must(lock.NewRW(db, "prices", lock.Options{Lease: time.Minute}))
	holders := "#rwlock:{" + pt.Namespace(db) + ":prices:a}"
	for range 20 {
		reading, done := pt.Must(rw.Read.Acquire(ctx, "a")), make(chan error)
		// Those that try in one round trip then join the line in any order.
		lockers := []*lock.Locker{rw.Read, rw.Write, rw.Read, rw.Read}
		for _, locker := range lockers {
			go func() { done <- locker.Do(ctx, "a", func(context.Context, int64) error { return nil }) }()
		}
		pt.Eventually(t, "the writer waits, and its mark will not run out", func() bool {
			changed := pt.Do(t, db, "ZADD", holders, "XX", "CH", "4000000000000", "q")
			return pt.Must(changed.AsInt64()) == 1
		})
		pt.OK(t, reading.Release(ctx))
		for range lockers {
			pt.OK(t, pt.Receive(t, done))
		}
	}
}
