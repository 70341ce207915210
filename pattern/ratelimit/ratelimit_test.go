package ratelimit_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
	pt "github.com/relkey/relkey/pattern/internal/patterntest"
	"github.com/relkey/relkey/pattern/ratelimit"
)

func TestMain(m *testing.M) { servertest.Main(m) }

var algorithms = map[string]ratelimit.Algorithm{
	"sliding": ratelimit.SlidingWindow, "fixed": ratelimit.FixedWindow, "bucket": ratelimit.LeakyBucket,
}

func limiter(db *relkey.DB, algorithm ratelimit.Algorithm, limit int64, window time.Duration) *ratelimit.Limiter {
	return pt.Must(ratelimit.New(db, "api", ratelimit.Options{Algorithm: algorithm, Limit: limit, Window: window}))
}

func key(db *relkey.DB, suffix string) string {
	return "#ratelimit:{" + pt.Namespace(db) + ":api:a}:" + suffix
}

func eachAlgorithm(t *testing.T, test func(t *testing.T, db *relkey.DB, algorithm ratelimit.Algorithm)) {
	t.Helper()
	for name, algorithm := range algorithms {
		t.Run(name, func(t *testing.T) {
			pt.Each(t, func(t *testing.T, db *relkey.DB) { test(t, db, algorithm) })
		})
	}
}

// inHours describes a result, with its durations rounded to hours.
func inHours(r ratelimit.Result, err error) string {
	return fmt.Sprintf("%v %d %.0f %.0f %v", r.Allowed, r.Remaining, r.RetryAfter.Hours(), r.ResetAfter.Hours(), err)
}

func TestResults(t *testing.T) {
	eachAlgorithm(t, func(t *testing.T, db *relkey.DB, algorithm ratelimit.Algorithm) {
		ctx, l := t.Context(), limiter(db, algorithm, 5, 50*time.Hour)
		got := []string{
			inHours(l.Peek(ctx, "a")), inHours(l.Allow(ctx, "a")), inHours(l.AllowN(ctx, "a", 2)), inHours(l.Peek(ctx, "a")),
			inHours(l.AllowN(ctx, "a", 4)), inHours(l.AllowN(ctx, "a", 2)), inHours(l.Allow(ctx, "a")), inHours(l.Peek(ctx, "a")),
		}
		want := []string{"true 5 0 0", "true 4 0 50", "true 2 0 50", "true 2 0 50", "false 2 50 50", "true 0 0 50", "false 0 50 50", "false 0 50 50"}
		if algorithm == ratelimit.LeakyBucket {
			want = []string{"true 5 0 0", "true 4 0 10", "true 2 0 30", "true 2 0 30", "false 2 20 30", "true 0 0 50", "false 0 10 50", "false 0 10 50"}
		}
		for i := range want {
			pt.Equal(t, got[i], want[i]+" <nil>")
		}
		pt.Equal(t, pt.Must(l.Allow(ctx, "b")).Remaining, 4)
		pt.OneTrip(t, func(ctx context.Context) { pt.Equal(t, pt.Must(l.Allow(ctx, "b")).Remaining, 3) })
		pt.Equal(t, pt.Must(limiter(db, algorithm, 2, 50*time.Hour).Allow(ctx, "a")).Remaining, 0)
		pt.OK(t, l.Reset(ctx, "a"))
		pt.Equal(t, pt.Must(l.AllowN(ctx, "a", 5)).Allowed, true)
	})
}

func TestCallersThatShareACallAreDecidedApart(t *testing.T) {
	db := pt.Open(t, servertest.StartRedis(t).URL)
	defer pt.Purge(t, db)
	for name, algorithm := range algorithms {
		l := limiter(db, algorithm, 100, 1000*time.Hour)
		pt.Do(t, db, "SADD", key(db, name+":3600000000"), "foreign")
		pt.Together(t, db, 60, func(i int) {
			switch subject := strconv.Itoa(i); i % 3 {
			case 0:
				pt.Is(t, pt.Err(l.Allow(t.Context(), "a")), relkey.ErrDamaged)
			case 1:
				pt.Equal(t, pt.Must(l.AllowN(t.Context(), subject, int64(i))).Remaining, int64(100-i))
			default:
				pt.Equal(t, pt.Must(l.Peek(t.Context(), subject)).Remaining, 100)
			}
		})
	}
}

func TestEveryRacingHitCountsAndNoRefusalDoes(t *testing.T) {
	eachAlgorithm(t, func(t *testing.T, db *relkey.DB, algorithm ratelimit.Algorithm) {
		l := limiter(db, algorithm, 100, 1000*time.Hour)
		var admitted atomic.Int64
		pt.Race(64, func(int) {
			for range 3 {
				if pt.Must(l.Allow(t.Context(), "a")).Allowed {
					admitted.Add(1)
				}
			}
		})
		pt.Equal(t, admitted.Load(), 100)
		pt.Equal(t, pt.Must(limiter(db, algorithm, 101, 1000*time.Hour).Peek(t.Context(), "a")).Remaining, 1)
	})
}

func TestRetryAfterIsLongEnough(t *testing.T) {
	eachAlgorithm(t, func(t *testing.T, db *relkey.DB, algorithm ratelimit.Algorithm) {
		l := limiter(db, algorithm, 3, 30*time.Millisecond)
		for refusals := 0; refusals < 3; {
			if result := pt.Must(l.AllowN(t.Context(), "a", 2)); !result.Allowed {
				refusals++
				time.Sleep(result.RetryAfter)
				pt.Equal(t, pt.Must(l.AllowN(t.Context(), "a", 2)).Allowed, true)
			}
		}
		pt.Eventually(t, "the key expires", func() bool { return len(pt.Keys(t, db)) == 0 })
	})
}

// A hit is admitted between its call and its return, so N+1 calls that all lie
// within one window would prove a violation, however slow the machine is.
func TestSlidingWindowHoldsInEveryInterval(t *testing.T) {
	const limit, window = 20, 100 * time.Millisecond
	type hit struct{ called, returned time.Time }
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		l := limiter(db, ratelimit.SlidingWindow, limit, window)
		var mu sync.Mutex
		var hits []hit
		pt.Race(64, func(int) {
			for admitted := 0; admitted < 3; {
				called := time.Now()
				if !pt.Must(l.Allow(t.Context(), "a")).Allowed {
					time.Sleep(window / 10)
					continue
				}
				admitted++
				mu.Lock()
				hits = append(hits, hit{called, time.Now()})
				mu.Unlock()
			}
		})
		for _, first := range hits {
			inside := slices.DeleteFunc(slices.Clone(hits), func(h hit) bool {
				return h.called.Before(first.called) || h.returned.Sub(first.called) > window
			})
			if len(inside) > limit {
				t.Fatalf("%d hits were admitted within %v", len(inside), window)
			}
		}
	})
}

func TestSlidingWindowForgetsExactlyTheExpiredHits(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		l := limiter(db, ratelimit.SlidingWindow, 12, 100*time.Hour)
		for expired := range 12 {
			// The live hits have 1, 2, 3 ... hours left.
			for i := range 12 {
				age := 99*time.Hour - time.Duration(i-expired)*time.Hour
				hit := strconv.FormatInt(time.Now().Add(-age).UnixMicro(), 10)
				pt.Do(t, db, "RPUSH", key(db, "sliding:360000000"), hit)
			}
			pt.Equal(t, inHours(l.AllowN(t.Context(), "a", int64(expired+1))), fmt.Sprintf("false %d 1 %d <nil>", expired, 12-expired))
			pt.Equal(t, inHours(l.AllowN(t.Context(), "a", 12)), fmt.Sprintf("false %d %d %[2]d <nil>", expired, 12-expired))
			if expired > 0 {
				pt.Equal(t, pt.Must(l.Allow(t.Context(), "a")).Remaining, int64(expired-1))
				length := pt.Do(t, db, "LLEN", key(db, "sliding:360000000"))
				pt.Equal(t, pt.Must(length.AsInt64()), int64(13-expired))
			}
			pt.OK(t, l.Reset(t.Context(), "a"))
		}
	})
}

func TestAClockThatWasSetBackAdmitsNoMore(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ahead := strconv.FormatInt(time.Now().Add(10*time.Hour).UnixMicro(), 10)
		pt.Do(t, db, "RPUSH", key(db, "sliding:3600000"), ahead)
		pt.Do(t, db, "SET", key(db, "bucket:3600000"), ahead+" 1")
		for _, algorithm := range []ratelimit.Algorithm{ratelimit.SlidingWindow, ratelimit.LeakyBucket} {
			l := limiter(db, algorithm, 2, time.Hour)
			pt.Equal(t, pt.Must(l.Allow(t.Context(), "a")).Allowed, true)
			pt.Equal(t, pt.Must(l.Allow(t.Context(), "a")).Allowed, false)
		}
	})
}

func TestBucketLeaksAtItsRate(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		l := pt.Must(ratelimit.New(db, "api", ratelimit.Options{Algorithm: ratelimit.LeakyBucket, Limit: 3, Window: 30 * time.Hour, Burst: 7}))
		pt.Do(t, db, "SET", key(db, "bucket:108000000"), fmt.Sprint(time.Now().Add(-25*time.Hour).UnixMicro(), " 7"))
		pt.Equal(t, inHours(l.AllowN(t.Context(), "a", 3)), "false 2 5 45 <nil>")
		pt.Equal(t, inHours(l.AllowN(t.Context(), "a", 2)), "true 0 0 65 <nil>")
	})
}

func TestLargeLimitsAreExact(t *testing.T) {
	eachAlgorithm(t, func(t *testing.T, db *relkey.DB, algorithm ratelimit.Algorithm) {
		opts := ratelimit.Options{Algorithm: algorithm, Limit: 1e15, Window: time.Hour}
		if algorithm == ratelimit.SlidingWindow {
			opts.Limit = 8_502
		}
		l := pt.Must(ratelimit.New(db, "api", opts))
		pt.Equal(t, pt.Must(l.AllowN(t.Context(), "a", opts.Limit-1)).Remaining, 1)
		pt.Equal(t, pt.Must(l.AllowN(t.Context(), "a", opts.Limit)).Allowed, false)
		pt.Equal(t, pt.Must(l.Allow(t.Context(), "a")).Allowed, true)
	})
}

func TestWait(t *testing.T) {
	db := pt.Redis(t)
	l, start := limiter(db, ratelimit.SlidingWindow, 2, 40*time.Millisecond), time.Now()
	pt.Race(6, func(int) { pt.Equal(t, l.Wait(t.Context(), "a"), nil) })
	pt.Equal(t, time.Since(start) >= 80*time.Millisecond, true)

	l = limiter(db, ratelimit.FixedWindow, 1, time.Hour)
	pt.OK(t, l.Wait(t.Context(), "a"))
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	pt.Is(t, l.Wait(ctx, "a"), context.DeadlineExceeded)
}

func TestAFullServerOrDamageAdmitsNothing(t *testing.T) {
	db, fill := pt.Full(t)
	for suffix, algorithm := range algorithms {
		pt.AnyKeyDamaged(t, db, []string{key(db, suffix), key(db, suffix+":3600000")}, func() func() error {
			return func() error { return pt.Err(limiter(db, algorithm, 5, time.Hour).Allow(t.Context(), "a")) }
		})
	}
	fill()
	for _, algorithm := range algorithms {
		result, err := limiter(db, algorithm, 5, time.Hour).Allow(t.Context(), "a")
		pt.Refused(t, err)
		pt.Equal(t, result.Allowed, false)
	}
	pt.Equal(t, len(pt.Keys(t, db)), 0)
}

func TestNonsenseIsRefused(t *testing.T) {
	db := pt.Redis(t)
	for arg, opts := range map[string]ratelimit.Options{
		"Limit must be from 1 to 100000, got 0":      {Window: time.Second},
		"Limit must be from 1 to 100000, got 100001": {Limit: 100_001, Window: time.Second},
		"Window":       {Limit: 1, Window: 60},
		"Algorithm":    {Limit: 1, Window: time.Second, Algorithm: 3},
		"Burst needs":  {Limit: 1, Window: time.Second, Burst: 2},
		"Burst must":   {Limit: 1, Window: time.Second, Burst: -2, Algorithm: ratelimit.LeakyBucket},
		"Burst of 100": {Limit: 1, Window: time.Hour, Burst: 1e9, Algorithm: ratelimit.LeakyBucket},
	} {
		pt.Invalid(t, pt.Err(ratelimit.New(db, "api", opts)), arg)
	}
	l := limiter(db, ratelimit.SlidingWindow, 5, time.Second)
	pt.Invalid(t, pt.Err(l.Allow(t.Context(), "")), "subject")
	pt.Invalid(t, l.Reset(t.Context(), ""), "subject")
	pt.Invalid(t, pt.Err(l.AllowN(t.Context(), "a", 0)), "n must")
	pt.Invalid(t, pt.Err(l.AllowN(t.Context(), "a", 6)), "n must")
}
