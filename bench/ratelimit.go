package main

import (
	"testing"
	"time"

	"github.com/go-redis/redis_rate/v10"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/pattern/ratelimit"
)

// The limit is wide enough to admit the timed calls, which is the case that writes.
const (
	limitedSubjects = 10_000
	hitsPerDay      = 10_000
)

// limitCall counts one hit. When checked, it also asks for a whole allowance,
// which the hit has made too much.
func limitCall(allow func(subject string, hits int) (bool, error)) call {
	return func(n int64, out *answer) error {
		subject := "client" + itoa(scatter(n, limitedSubjects))
		allowed, err := allow(subject, 1)
		if note(out, allowed); err == nil && out != nil {
			allowed, err = allow(subject, hitsPerDay)
			note(out, allowed)
		}
		return err
	}
}

func addRateLimit(t testing.TB, p *peer, db *relkey.DB) {
	limiter, err := ratelimit.New(db, "bench", ratelimit.Options{Algorithm: ratelimit.LeakyBucket, Limit: hitsPerDay, Window: 24 * time.Hour})
	ok(t, err)
	p.add("ratelimit", limitCall(func(subject string, hits int) (bool, error) {
		result, err := limiter.AllowN(ctx, subject, int64(hits))
		return result.Allowed, err
	}))
}

func startRedisRate(t testing.TB, _ workload) *peer {
	server := startRedis(t)
	p, limit := server.peer("redis_rate"), redis_rate.Limit{Rate: hitsPerDay, Burst: hitsPerDay, Period: 24 * time.Hour}
	for name, client := range server.goRedisWays() {
		limiter := redis_rate.NewLimiter(client)
		p.addWay("ratelimit", name, limitCall(func(subject string, hits int) (bool, error) {
			result, err := limiter.AllowN(ctx, subject, limit, hits)
			return err == nil && result.Allowed > 0, err
		}))
	}
	return p
}
