package ratelimit_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/relkey/relkey"
	pt "github.com/relkey/relkey/pattern/internal/patterntest"
	"github.com/relkey/relkey/pattern/ratelimit"
)

func TestEachWindowCountsApart(t *testing.T) {
	eachAlgorithm(t, func(t *testing.T, db *relkey.DB, algorithm ratelimit.Algorithm) {
		ctx := t.Context()
		hourly, brief := limiter(db, algorithm, 2, time.Hour), limiter(db, algorithm, 2, 5*time.Millisecond)
		pt.Must(hourly.AllowN(ctx, "a", 2))
		pt.Equal(t, pt.Must(brief.Allow(ctx, "a")).Allowed, true)
		pt.Eventually(t, "only the hour's key is left", func() bool { return len(pt.Keys(t, db)) <= 1 })
		pt.Equal(t, pt.Must(hourly.Allow(ctx, "a")).Allowed, false)
	})
}

func TestHitsWithoutAWindowGoToALimiterThatTheyFit(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, now := t.Context(), strconv.FormatInt(time.Now().UnixMicro(), 10)
		pt.Do(t, db, "RPUSH", key(db, "sliding"), now, now)
		pt.Do(t, db, "SET", key(db, "fixed"), "2")
		pt.Do(t, db, "SET", key(db, "bucket"), now+" 2")
		for suffix, algorithm := range algorithms {
			pt.Do(t, db, "EXPIRE", key(db, suffix), "3000")
			pt.Equal(t, pt.Must(limiter(db, algorithm, 2, time.Second).Allow(ctx, "a")).Allowed, true)
			hourly := limiter(db, algorithm, 3, time.Hour)
			pt.Equal(t, pt.Must(hourly.Peek(ctx, "a")).Remaining, 1)
			pt.Equal(t, pt.Must(hourly.Allow(ctx, "a")).Allowed, true)
			pt.Equal(t, pt.Must(hourly.Allow(ctx, "a")).Allowed, false)
		}
	})
}
