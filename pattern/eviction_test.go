package pattern_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
	pt "github.com/relkey/relkey/pattern/internal/patterntest"
	"github.com/relkey/relkey/pattern/lock"
	"github.com/relkey/relkey/pattern/ratelimit"
)

func evicting(t *testing.T, policy string) (*servertest.Server, *relkey.DB) {
	t.Helper()
	server := servertest.StartRedis(t, "--maxmemory", "100mb", "--maxmemory-policy", policy)
	return server, pt.Connect(t, server.URL, servertest.Namespace(t))
}

// evict has the server evict every key that its policy allows.
func evict(t *testing.T, server *servertest.Server) {
	t.Helper()
	server.Do(t, "CONFIG", "SET", "maxmemory", "1")
	server.Await(t, "expires=0", "INFO", "keyspace")
	server.Do(t, "CONFIG", "SET", "maxmemory", "100mb")
}

func TestDataThatCanBeEvictedIsRefused(t *testing.T) {
	expiring := []string{"activity", "cart", "counter", "feed", "leaderboard", "lottery", "settings"}
	lasting := []string{"flags", "geo", "lock", "queue", "ratelimit", "relation", "timer"}
	for _, c := range []struct {
		policy  string
		ttl     time.Duration
		refused []string
	}{
		{"allkeys-lru", 0, slices.Concat(expiring, lasting)},
		{"volatile-lru", 0, nil},
		{"volatile-lru", time.Hour, nil},
	} {
		_, db := evicting(t, c.policy)
		h := open(db, c.ttl)
		for name, err := range h.store(t.Context()) {
			if slices.Contains(c.refused, name) {
				refused(t, name, err, "maxmemory-policy "+c.policy)
			} else if err != nil {
				t.Errorf("%s under %s: %v", name, c.policy, err)
			}
		}
		allOK(t, h.remove(t.Context()))
	}
}

func TestEvictionGivesALockNoSecondHolder(t *testing.T) {
	// The policy is set only after the lock was taken.
	server, db := evicting(t, "noeviction")
	locks := pt.Must(lock.New(db, "a", lock.Options{Lease: time.Hour}))
	first := pt.Must(locks.TryAcquire(t.Context(), "s"))
	server.Do(t, "CONFIG", "SET", "maxmemory-policy", "volatile-lru")
	server.Do(t, "SET", "lasting", "1")
	evict(t, server)
	pt.Is(t, pt.Err(locks.TryAcquire(t.Context(), "s")), lock.ErrHeld)
	pt.OK(t, first.Release(t.Context()))
	second := pt.Must(locks.TryAcquire(t.Context(), "s"))
	pt.Equal(t, second.Fence() > first.Fence(), true)
	pt.OK(t, second.Release(t.Context()))
}

func TestEvictionForgetsNoHitAndNoJob(t *testing.T) {
	server, db := evicting(t, "volatile-lru")
	ctx, h := t.Context(), open(db, 0)
	var limiters []*ratelimit.Limiter
	for algorithm := range ratelimit.LeakyBucket + 1 {
		l := pt.Must(ratelimit.New(db, "b", ratelimit.Options{Algorithm: algorithm, Limit: 2, Window: time.Hour}))
		pt.Must(l.AllowN(ctx, "s", 2))
		limiters = append(limiters, l)
	}
	allOK(t, h.store(ctx))
	item := pt.Must(h.jobs.TryTake(ctx))
	evict(t, server)
	for _, l := range limiters {
		pt.Equal(t, pt.Must(l.Allow(ctx, "s")).Allowed, false)
	}
	pt.Is(t, pt.Err(h.jobs.TryTake(ctx)), relkey.ErrNotFound)
	pt.OK(t, h.jobs.Ack(ctx, item))
	pt.Equal(t, pt.Must(h.timers.Get(ctx, "s")).Value, "v")
}

func TestEvictionMakesNoCallOfATransactionTwice(t *testing.T) {
	server, db := evicting(t, "volatile-lru")
	s := newTill(t, db)
	s.commitAndDie(func(ctx context.Context) error {
		return errors.Join(s.push(ctx, "a"), s.timers.After(ctx, "1", time.Hour, "v"))
	})
	stranded := s.batches()[0]
	pt.Equal(t, s.taken(), []string{"a"})
	pt.Equal(t, pt.Must(s.timers.Cancel(t.Context(), "1")), true)
	evict(t, server)

	// As if that worker had died before it removed the batch.
	pt.Do(t, db, "ZADD", stranded.Outbox, strconv.FormatInt(stranded.Stamp, 10), stranded.Text)
	pt.Equal(t, s.taken(), nil)
	pt.Equal(t, pt.Must(s.timers.Stats(t.Context())).Waiting, 0)
}

func TestHitsWithoutATTLStillWearOffAndGo(t *testing.T) {
	_, db := evicting(t, "volatile-lru")
	for algorithm := range ratelimit.LeakyBucket + 1 {
		opts := ratelimit.Options{Algorithm: algorithm, Limit: 1, Window: 20 * time.Millisecond}
		l := pt.Must(ratelimit.New(db, "b", opts))
		pt.Must(l.Allow(t.Context(), "once"))
		for range 3 {
			pt.OK(t, l.Wait(t.Context(), "often"))
		}
		pt.Equal(t, strings.Contains(strings.Join(pt.Keys(t, db), " "), "once"), false)
	}
}

func TestHitsOutliveAChangeOfThePolicy(t *testing.T) {
	for _, policies := range [][2]string{{"volatile-lru", "noeviction"}, {"noeviction", "volatile-lru"}} {
		server, before := evicting(t, policies[0])
		allow := func(db *relkey.DB, algorithm ratelimit.Algorithm, window time.Duration) bool {
			l := pt.Must(ratelimit.New(db, "b", ratelimit.Options{Algorithm: algorithm, Limit: 1, Window: window}))
			return pt.Must(l.Allow(t.Context(), "s")).Allowed
		}
		for algorithm := range ratelimit.LeakyBucket + 1 {
			pt.Equal(t, allow(before, algorithm, time.Hour), true)
		}
		pt.Equal(t, allow(before, ratelimit.FixedWindow, 20*time.Millisecond), true)

		server.Do(t, "CONFIG", "SET", "maxmemory-policy", policies[1])
		after := pt.Connect(t, server.URL, pt.Namespace(before))
		pt.Eventually(t, "the short window's key is gone", func() bool {
			for algorithm := range ratelimit.LeakyBucket + 1 {
				if allow(after, algorithm, time.Hour) {
					t.Fatalf("algorithm %d forgot a hit between the policies %s", algorithm, policies)
				}
			}
			return !strings.Contains(strings.Join(pt.Keys(t, after), " "), ":fixed:20")
		})
	}
}

func TestTheDeadlinesOfHitsGoAfterAChangeOfThePolicy(t *testing.T) {
	server, before := evicting(t, "volatile-lru")
	opts := ratelimit.Options{Limit: 1, Window: 20 * time.Millisecond}
	pt.Must(pt.Must(ratelimit.New(before, "b", opts)).Allow(t.Context(), "s"))
	server.Do(t, "CONFIG", "SET", "maxmemory-policy", "noeviction")
	after := pt.Connect(t, server.URL, pt.Namespace(before))
	limiter := pt.Must(ratelimit.New(after, "b", opts))
	pt.Eventually(t, "no key is left", func() bool {
		pt.Must(limiter.Peek(t.Context(), "another"))
		return len(pt.Keys(t, after)) == 0
	})
}
