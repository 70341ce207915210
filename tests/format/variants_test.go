package format_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/pattern"
	"github.com/relkey/relkey/pattern/activity"
	"github.com/relkey/relkey/pattern/cache"
	"github.com/relkey/relkey/pattern/counter"
	"github.com/relkey/relkey/pattern/geo"
	"github.com/relkey/relkey/pattern/leaderboard"
	"github.com/relkey/relkey/pattern/queue"
	"github.com/relkey/relkey/pattern/ratelimit"
	"github.com/relkey/relkey/pattern/relation"
	"github.com/relkey/relkey/pattern/timer"
	"github.com/relkey/relkey/pattern/token"
)

func TestPatternVariants(t *testing.T) {
	eachFixture(t, shopFixtures(t), "shop", func(t *testing.T, db *core.DB) { checkSamples(t, db, variants) })
}

// variants are the options and states in which a pattern has other keys, or other contents.
func variants(ctx context.Context, db *relkey.DB) []sample {
	flags := must(activity.NewFlags(db, "a", activity.FlagOptions{}))
	fixed := must(ratelimit.New(db, "fixed", ratelimit.Options{Limit: 3, Window: year, Algorithm: ratelimit.FixedWindow}))
	bucket := must(ratelimit.New(db, "bucket", ratelimit.Options{Limit: 3, Window: year, Algorithm: ratelimit.LeakyBucket}))
	friends := must(relation.New(db, "a", relation.Options{Kind: relation.Friends}))
	timers := must(timer.New[string](db, "a", timer.Options{Shards: 4}))
	places, here := must(geo.New(db, "a", geo.Options{})), geo.Point{Lon: 116.4, Lat: 39.9}
	search := func() error {
		return errors.Join(places.Add(ctx, "shop", here), errOf(places.Store(ctx, "near", geo.Circle(here, geo.Kilometer), 5, year)))
	}
	return slices.Concat(rankings(ctx, db), periods(ctx, db), failures(ctx, db), secrets(ctx, db), []sample{
		{"flags", func() error { return errOf(flags.Claim(ctx, "gift", 524001)) }, func() any { return must(flags.Has(ctx, "gift", 524001)) }, "true"},
		{"fixed window", func() error { return errOf(fixed.Allow(ctx, "ann")) }, func() any { return must(fixed.Allow(ctx, "ann")).Remaining }, "1"},
		{"bucket", func() error { return errOf(bucket.Allow(ctx, "ann")) }, hitAgain(ctx, db, bucket, "#ratelimit*bucket*"), "true 1"},
		{"friends", func() error { return errOf(friends.Add(ctx, "ann", "bo")) }, func() any { return must(friends.Has(ctx, "bo", "ann")) }, "true"},
		{"repeating timer", func() error { return timers.EveryFrom(ctx, "t", day.AddDate(80, 0, 0), time.Hour, "ring") },
			func() any { return must(timers.Get(ctx, "t")).Interval }, "1h0m0s"},
		{"stored search", search, func() any { return must(places.Stored(ctx, "near", 0, 5))[0].Member }, "shop"},
	})
}

func rankings(ctx context.Context, db *relkey.DB) []sample {
	ranking := func(name string, o leaderboard.Options, want string) sample {
		board := must(leaderboard.New(db, name, o))
		write := func() error {
			return errors.Join(errOf(board.Set(ctx, "bo", 2)), errOf(board.Set(ctx, "ann", 2)), errOf(board.Set(ctx, "cy", 1)))
		}
		return sample{name, write, func() any { return fmt.Sprint(must(board.Get(ctx, "ann")), must(board.Get(ctx, "cy"))) }, want}
	}
	return []sample{
		ranking("dense", leaderboard.Options{Ties: leaderboard.Dense}, "{ann 2 1} {cy 1 2}"),
		ranking("earliest", leaderboard.Options{Ties: leaderboard.Earliest}, "{ann 2 2} {cy 1 3}"),
		ranking("lowest", leaderboard.Options{Ties: leaderboard.Earliest, LowestFirst: true}, "{ann 2 3} {cy 1 1}"),
	}
}

func periods(ctx context.Context, db *relkey.DB) (samples []sample) {
	for p := pattern.Minute; p <= pattern.Year; p++ {
		views := must(counter.New(db, "a", counter.Options{Period: p, Location: time.FixedZone("", 8*60*60)})).At(day)
		samples = append(samples, sample{fmt.Sprint("counter of period ", int(p)), func() error { return views.Set(ctx, "p", int64(p)) },
			func() any { return must(views.Get(ctx, "p")) }, fmt.Sprint(int(p))})
	}
	weekly := must(leaderboard.New(db, "weekly", leaderboard.Options{Period: pattern.Week})).At(day)
	return append(samples, sample{"weekly", func() error { return errOf(weekly.Set(ctx, "ann", 1)) }, func() any { return must(weekly.Top(ctx, 5)) }, "[{ann 1 1}]"})
}

func failures(ctx context.Context, db *relkey.DB) []sample {
	once := must(queue.New[string](db, "once", queue.Options{MaxAttempts: 1}))
	again := must(queue.New[string](db, "again", queue.Options{Lease: year, Backoff: year, MaxBackoff: year}))
	take := func(q *queue.Queue[string]) queue.Item[string] {
		must(q.Push(ctx, "mail"))
		return must(q.TryTake(ctx))
	}
	fail := func(q *queue.Queue[string]) error { return q.Fail(ctx, take(q), errors.New("no route")) }
	dead := func() (letters any) {
		for item, err := range once.Dead(ctx) {
			letters = fmt.Sprintf("%s %d %s", must(item, err).Value, item.Attempt, item.Failure)
		}
		return letters
	}
	// Both become ready in time.
	alive := func() any {
		s := must(again.Stats(ctx))
		return s.Ready + s.Waiting + s.Taken
	}
	missing := must(cache.New[string](db, "missing", cache.Options{TTL: year, MissTTL: year}))
	missed := func(cause error) bool {
		return errors.Is(errOf(missing.GetOrLoad(ctx, "k", func(context.Context) (string, error) { return "", cause })), relkey.ErrNotFound)
	}
	return []sample{
		{"dead letter", func() error { return fail(once) }, dead, "mail 1 no route"},
		{"taken and waiting", func() error { take(again); return fail(again) }, alive, "2"},
		{"remembered miss", func() error { missed(relkey.ErrNotFound); return nil }, func() any { return missed(nil) }, "true"},
	}
}

func secrets(ctx context.Context, db *relkey.DB) []sample {
	codes := must(token.NewCodes(db, "a", token.CodeOptions{Secret: []byte("sixteen bytes ok"), TTL: year, ResendAfter: year}))
	// Only its digest is in the keys, so the code is kept in a cache.
	kept := must(cache.New[string](db, "a", cache.Options{TTL: year}))
	tooSoon := func() any {
		_, is := errors.AsType[*token.TooSoonError](errOf(codes.Issue(ctx, "reset", "ann")))
		return is
	}
	return []sample{
		{"code", func() error { return kept.Set(ctx, "code", must(codes.Issue(ctx, "login", "ann"))) },
			func() any { return codes.Verify(ctx, "login", "ann", must(kept.Get(ctx, "code"))) }, "<nil>"},
		{"resend delay", func() error { return errOf(codes.Issue(ctx, "reset", "ann")) }, tooSoon, "true"},
	}
}
