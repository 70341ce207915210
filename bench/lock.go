package main

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/go-redsync/redsync/v4/redis/rueidis"
	"github.com/redis/rueidis/rueidiscompat"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/pattern/lock"
)

const lease = 10 * time.Second

// tryLock takes a lock if it is free, and returns the way to release it.
type tryLock func(subject string) (release func() error, err error)

// lockCall takes a free lock and releases it. When checked, it tries for the lock
// a second time in between.
func lockCall(try tryLock) call {
	return func(n int64, out *answer) error {
		subject := "order" + itoa(n)
		release, err := try(subject)
		if err != nil {
			return err
		}
		if out != nil {
			_, err := try(subject)
			if _, taken := errors.AsType[*redsync.ErrTaken](err); !taken && !errors.Is(err, lock.ErrHeld) {
				return fmt.Errorf("a second try for a lock gave %v", err) //nolint:errorlint // It may be nil.
			}
			note(out, "held")
		}
		return release()
	}
}

func addLock(t testing.TB, p *peer, db *relkey.DB) {
	locker, err := lock.New(db, "bench", lock.Options{Lease: lease})
	ok(t, err)
	p.add("lock", lockCall(func(subject string) (func() error, error) {
		held, err := locker.TryAcquire(ctx, subject)
		return func() error { return held.Release(ctx) }, err
	}))
}

func startRedsync(t testing.TB, _ workload) *peer {
	server := startRedis(t)
	p := server.peer("redsync")
	for name, client := range server.goRedisWays() {
		p.addWay("lock", name, redsyncCall(goredis.NewPool(client)))
	}
	p.addWay("lock", "rueidis", redsyncCall(rueidis.NewPool(rueidiscompat.NewAdapter(server.rueidis()))))
	return p
}

func redsyncCall(pool redis.Pool) call {
	locks := redsync.New(pool)
	return lockCall(func(subject string) (func() error, error) {
		// The default time-out, a twentieth of the lease, fails on a busy machine.
		mutex := locks.NewMutex("lock:bench:"+subject, redsync.WithExpiry(lease), redsync.WithTimeoutFactor(1))
		return func() error {
			_, err := mutex.UnlockContext(ctx)
			return err
		}, mutex.TryLockContext(ctx)
	})
}
