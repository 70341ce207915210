package lock_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/pattern/internal/base"
	pt "github.com/relkey/relkey/pattern/internal/patterntest"
	"github.com/relkey/relkey/pattern/lock"
)

const shortLease = time.Second

// The child takes a lock, prints its fence, and prints again once it is lost.
func TestMain(m *testing.M) {
	pt.Main(m, func(ctx context.Context, db *relkey.DB) error {
		held, err := locker(db, shortLease).Acquire(ctx, "a")
		if err != nil {
			return err
		}
		fmt.Println(held.Fence())
		<-held.Context().Done()
		fmt.Println(errors.Is(held.Release(ctx), lock.ErrLost))
		return nil
	})
}

func locker(db *relkey.DB, lease time.Duration) *lock.Locker {
	return pt.Must(lock.New(db, "jobs", lock.Options{Lease: lease}))
}

func key(db *relkey.DB) string { return "#lock:{" + pt.Namespace(db) + ":jobs:a}" }

func leases(db *relkey.DB) string { return "#lock:{" + pt.Namespace(db) + ":}:leases" }

func TestTryAndRelease(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, locks := t.Context(), locker(db, time.Minute)
		first := pt.Must(locks.TryAcquire(ctx, "a"))
		pt.Is(t, pt.Err(locks.TryAcquire(ctx, "a")), lock.ErrHeld)
		own := slices.DeleteFunc(pt.Keys(t, db), func(key string) bool { return strings.HasSuffix(key, ":leases") })
		pt.Equal(t, own, []string{key(db), key(db) + ":fence"})
		pt.OK(t, pt.Must(locks.TryAcquire(ctx, "b")).Release(ctx))
		pt.OK(t, first.Context().Err())
		pt.OK(t, first.Release(ctx))
		pt.Is(t, context.Cause(first.Context()), context.Canceled)

		var second *lock.Lock
		pt.OneTrip(t, func(ctx context.Context) { second = pt.Must(locks.Acquire(ctx, "a")) })
		pt.OK(t, first.Release(ctx))
		pt.Equal(t, second.Fence() > first.Fence(), true)
		pt.OneTrip(t, func(ctx context.Context) { pt.OK(t, second.Release(ctx)) })
	})
}

// exclude has 64 callers share the lockers, and checks each hold.
func exclude(t *testing.T, lockers []*lock.Locker) {
	t.Helper()
	var holders, last, holds atomic.Int64
	pt.Race(64, func(i int) {
		for range 5 {
			err := lockers[i%len(lockers)].Do(t.Context(), "a", func(_ context.Context, fence int64) error {
				if n := holders.Add(1); n != 1 {
					t.Errorf("%d holders", n)
				}
				if before := last.Swap(fence); fence <= before {
					t.Errorf("fence %d follows %d", fence, before)
				}
				time.Sleep(100 * time.Microsecond)
				holds.Add(1)
				holders.Add(-1)
				return nil
			})
			if err != nil {
				t.Error(err)
			}
		}
	})
	pt.Equal(t, holds.Load(), 64*5)
}

func TestOneHolderAndRisingFences(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) { exclude(t, []*lock.Locker{locker(db, time.Minute)}) })
	t.Run("separate clients", func(t *testing.T) {
		namespace := servertest.Namespace(t)
		var lockers []*lock.Locker
		for range 16 {
			lockers = append(lockers, locker(pt.Connect(t, servertest.Redis(t), namespace), time.Minute))
		}
		exclude(t, lockers)
	})
}

func TestOneOfManyTriesWins(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		locks, won := locker(db, time.Minute), make(chan *lock.Lock, 64)
		pt.Race(64, func(int) {
			if held, err := locks.TryAcquire(t.Context(), "a"); err == nil {
				won <- held
			} else {
				pt.Is(t, err, lock.ErrHeld)
			}
		})
		pt.Equal(t, len(won), 1)
		pt.OK(t, pt.Receive(t, won).Release(t.Context()))
	})
}

func TestReleaseSparesASuccessor(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, locks := t.Context(), locker(db, time.Minute)
		first := pt.Must(locks.TryAcquire(ctx, "a"))
		pt.Purge(t, db)
		second := pt.Must(locks.TryAcquire(ctx, "a"))
		pt.Is(t, first.Release(ctx), lock.ErrLost)
		pt.Is(t, pt.Err(locks.TryAcquire(ctx, "a")), lock.ErrHeld)
		pt.OK(t, second.Release(ctx))
	})
}

func TestWaitingAndHoldingOutlastTheLease(t *testing.T) {
	t.Parallel()
	const lease = 2 * time.Second
	locks := locker(pt.Redis(t), lease)
	brief, cancel := context.WithCancel(t.Context())
	first := pt.Must(locks.Acquire(brief, "a"))
	cancel()
	got := make(chan *lock.Lock, 1)
	go func() { got <- pt.Must(locks.Acquire(t.Context(), "a")) }()
	time.Sleep(2 * lease)
	pt.Equal(t, len(got), 0)
	pt.OK(t, first.Release(t.Context()))
	pt.OK(t, pt.Receive(t, got).Release(t.Context()))
}

func TestWaitingEndsWithTheContext(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		locks := locker(db, time.Hour)
		held := pt.Must(locks.Acquire(t.Context(), "a"))
		pt.Race(4, func(int) {
			ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
			defer cancel()
			pt.Is(t, pt.Err(locks.Acquire(ctx, "a")), context.DeadlineExceeded)
		})
		pt.OK(t, held.Release(t.Context()))
	})
}

func TestReleaseWakesAWaiter(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, locks := t.Context(), locker(db, time.Hour)
		messages := pt.Listen(t, db, pt.Must(base.New(db, "lock", "jobs")).Channel())
		pt.OK(t, pt.Must(locks.Acquire(ctx, "nobody waits")).Release(ctx))
		held, got := pt.Must(locks.Acquire(ctx, "a")), make(chan *lock.Lock)
		go func() { got <- pt.Must(locks.Acquire(ctx, "a")) }()
		pt.Eventually(t, "the waiter has left its mark", func() bool {
			reply := pt.Do(t, db, "GETRANGE", key(db), "-1", "-1")
			return pt.Must(reply.ToString()) == "+"
		})
		pt.OK(t, held.Release(ctx))
		pt.Equal(t, pt.Receive(t, messages), "a")
		pt.OK(t, pt.Receive(t, got).Release(ctx))
	})
}

func TestLossCancelsTheContext(t *testing.T) {
	t.Parallel()
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		err := locker(db, shortLease).Do(t.Context(), "a", func(ctx context.Context, _ int64) error {
			pt.Purge(t, db)
			pt.Receive(t, ctx.Done())
			pt.Is(t, context.Cause(ctx), lock.ErrLost)
			return nil
		})
		pt.Is(t, err, lock.ErrLost)
	})
}

func TestRenewalRestoresAnEvictedKey(t *testing.T) {
	t.Parallel()
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		held := pt.Must(locker(db, 3*shortLease).Acquire(t.Context(), "a"))
		pt.Do(t, db, "DEL", key(db))
		pt.Eventually(t, "the key is back", func() bool { return slices.Contains(pt.Keys(t, db), key(db)) })
		pt.OK(t, held.Release(t.Context()))
	})
}

func TestTheLeaseOfADeadHolderIsSweptByAnyLock(t *testing.T) {
	db := pt.Redis(t)
	pt.Do(t, db, "ZADD", leases(db), "1000", "#lock:{other:name:subject}", "1000", "OWNER")
	pt.OK(t, pt.Must(locker(db, 0).Acquire(t.Context(), "a")).Release(t.Context()))
	pt.Equal(t, pt.Keys(t, db), []string{key(db) + ":fence"})
}

func TestALostServerEndsTheLockAndFencesStillRise(t *testing.T) {
	t.Parallel()
	server := servertest.StartRedis(t)
	locks := locker(pt.Open(t, server.URL), shortLease)
	first := pt.Must(locks.Acquire(t.Context(), "a"))
	server.Kill()
	pt.Receive(t, first.Context().Done())
	pt.Is(t, context.Cause(first.Context()), lock.ErrLost)
	server.Restart()
	second := pt.Must(locks.Acquire(t.Context(), "a"))
	pt.Equal(t, second.Fence() > first.Fence(), true)
	_ = second.Release(t.Context())
}

func TestFencesRiseWhenTheClockIsSetBack(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ahead := time.Now().Add(time.Hour).UnixMicro()
		pt.Do(t, db, "SET", key(db)+":fence", strconv.FormatInt(ahead, 10))
		for i := range int64(2) {
			held := pt.Must(locker(db, time.Minute).Acquire(t.Context(), "a"))
			pt.Equal(t, held.Fence(), ahead+i+1)
			pt.OK(t, held.Release(t.Context()))
		}
	})
}

func TestRenewalStopsAfterAFailedRelease(t *testing.T) {
	t.Parallel()
	db := pt.Open(t, servertest.StartRedis(t).URL)
	locks := locker(db, shortLease)
	held := pt.Must(locks.Acquire(t.Context(), "a"))
	time.Sleep(shortLease / 2)
	pt.Do(t, db, "ACL", "SETUSER", "default", "-mget")
	pt.Equal(t, held.Release(t.Context()) != nil, true)
	pt.Do(t, db, "ACL", "SETUSER", "default", "+mget")
	pt.Eventually(t, "the lease has ended", func() bool {
		next, err := locks.TryAcquire(t.Context(), "a")
		return err == nil && next.Release(t.Context()) == nil
	})
}

func TestALockWhoseReplyWasLostIsFreed(t *testing.T) {
	proxy := servertest.StartProxy(t, servertest.Redis(t))
	db := pt.Open(t, proxy.URL)
	locks := locker(db, time.Hour)
	pt.OK(t, pt.Must(locks.TryAcquire(t.Context(), "b")).Release(t.Context()))
	proxy.CutAfter(key(db) + ":fence")
	pt.Is(t, pt.Err(locks.TryAcquire(t.Context(), "a")), relkey.ErrOutcomeUnknown)
	pt.Eventually(t, "the lock is free", func() bool {
		next, err := locks.TryAcquire(t.Context(), "a")
		return err == nil && next.Release(t.Context()) == nil
	})
}

func TestAKilledHolderIsSucceeded(t *testing.T) {
	t.Parallel()
	db, lines := pt.Redis(t), make(chan string)
	child := pt.StartChild(t, db, lines)
	fence := pt.Must(strconv.ParseInt(pt.Receive(t, lines), 10, 64))
	pt.OK(t, child.Kill())
	held := pt.Must(locker(db, time.Minute).Acquire(t.Context(), "a"))
	pt.Equal(t, held.Fence() > fence, true)
	pt.OK(t, held.Release(t.Context()))
}

func TestDoReleasesAfterAnErrorAPanicAndACancellation(t *testing.T) {
	locks, failure := locker(pt.Redis(t), time.Hour), errors.New("failure")
	pt.Is(t, locks.Do(t.Context(), "a", func(context.Context, int64) error { return failure }), failure)
	func() {
		defer func() { pt.Equal[any](t, recover(), failure) }()
		_ = locks.Do(t.Context(), "a", func(context.Context, int64) error { panic(failure) })
	}()
	ctx, cancel := context.WithCancel(t.Context())
	pt.Is(t, locks.Do(ctx, "a", func(ctx context.Context, _ int64) error {
		cancel()
		pt.Receive(t, ctx.Done())
		return ctx.Err()
	}), context.Canceled)
	pt.OK(t, pt.Must(locks.TryAcquire(t.Context(), "a")).Release(t.Context()))
}

func TestDoPassesOnTheDeadline(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	want, _ := ctx.Deadline()
	pt.OK(t, locker(pt.Redis(t), time.Hour).Do(ctx, "a", func(ctx context.Context, _ int64) error {
		got, _ := ctx.Deadline()
		pt.Equal(t, got, want)
		return nil
	}))
}

func TestALockThatArrivesAfterItsLeaseIsNotHandedOut(t *testing.T) {
	db := pt.Open(t, servertest.StartRedis(t).URL)
	pt.Do(t, db, "CLIENT", "PAUSE", "1500")
	pt.Is(t, pt.Err(locker(db, 10*time.Millisecond).TryAcquire(t.Context(), "a")), lock.ErrLost)
}

func TestAFullServerStillReleases(t *testing.T) {
	db, fill := pt.Full(t)
	locks := locker(db, time.Hour)
	held := pt.Must(locks.TryAcquire(t.Context(), "a"))
	fill()
	pt.Refused(t, pt.Err(locks.TryAcquire(t.Context(), "b")))
	pt.OK(t, held.Release(t.Context()))
	pt.Equal(t, pt.Keys(t, db), []string{key(db) + ":fence"})
}

func TestDamageChangesNothing(t *testing.T) {
	db := pt.Redis(t)
	pt.AnyKeyDamaged(t, db, []string{key(db), key(db) + ":fence", leases(db)}, func() func() error {
		return func() error { return pt.Err(locker(db, 0).TryAcquire(t.Context(), "a")) }
	})
}

func TestNonsenseIsRefused(t *testing.T) {
	db := pt.Redis(t)
	pt.Invalid(t, pt.Err(lock.New(nil, "x", lock.Options{})), "db")
	pt.Invalid(t, pt.Err(lock.New(db, "", lock.Options{})), "name")
	pt.Invalid(t, pt.Err(lock.New(db, "x", lock.Options{Lease: 30})), "Lease")
	pt.Invalid(t, pt.Err(locker(db, 0).Acquire(t.Context(), "")), "subject")
	pt.Invalid(t, pt.Err(locker(db, 0).TryAcquire(t.Context(), "")), "subject")
	pt.Invalid(t, locker(db, 0).Do(t.Context(), "a", nil), "fn")
}
