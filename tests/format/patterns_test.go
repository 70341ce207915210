package format_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/pattern/activity"
	"github.com/relkey/relkey/pattern/cache"
	"github.com/relkey/relkey/pattern/cart"
	"github.com/relkey/relkey/pattern/counter"
	"github.com/relkey/relkey/pattern/feed"
	"github.com/relkey/relkey/pattern/geo"
	"github.com/relkey/relkey/pattern/leaderboard"
	"github.com/relkey/relkey/pattern/lock"
	"github.com/relkey/relkey/pattern/lottery"
	"github.com/relkey/relkey/pattern/queue"
	"github.com/relkey/relkey/pattern/ratelimit"
	"github.com/relkey/relkey/pattern/relation"
	"github.com/relkey/relkey/pattern/settings"
	"github.com/relkey/relkey/pattern/timer"
	"github.com/relkey/relkey/pattern/token"
)

// year is the longest time that patterns take. The fixture's TTLs start anew when it is loaded.
const year = 365 * 24 * time.Hour

var day = time.Date(2020, 2, 29, 12, 0, 0, 0, time.UTC)

// sample is what one pattern has in the fixture, and how it reads back.
type sample struct {
	name  string
	write func() error
	read  func() any
	want  string
}

type sampler func(context.Context, *relkey.DB) []sample

func errOf[T any](_ T, err error) error { return err }

func patterns(ctx context.Context, db *relkey.DB) []sample {
	type prefs struct{ Theme string }
	active := must(activity.New(db, "a", activity.Options{})).At(day)
	cached := must(cache.New[string](db, "a", cache.Options{TTL: year}))
	carts := must(cart.New(db, "a", cart.Options{}))
	views := must(counter.New(db, "a", counter.Options{}))
	posts := must(feed.New[string](db, "a", feed.Options{MaxItems: 5}))
	places := must(geo.New(db, "a", geo.Options{}))
	board := must(leaderboard.New(db, "a", leaderboard.Options{}))
	locks := must(lock.New(db, "a", lock.Options{Lease: year}))
	prize := must(lottery.New(db, "a", lottery.Options{}))
	jobs := must(queue.New[string](db, "a", queue.Options{}))
	limit := must(ratelimit.New(db, "a", ratelimit.Options{Limit: 3, Window: year}))
	follows := must(relation.New(db, "a", relation.Options{Kind: relation.Follows}))
	chosen := must(settings.New(db, "a", settings.Options[prefs]{}))
	timers := must(timer.New[string](db, "a", timer.Options{}))
	tokens := must(token.New[string](db, "a", token.Options{TTL: year}))
	// Only its hash is in the keys, so the token is kept in the cache.
	issue := func() error { return cached.Set(ctx, "token", must(tokens.Issue(ctx, "login", "ann"))) }
	return []sample{
		{"activity", func() error { return errOf(active.Mark(ctx, 9)) }, func() any { return must(active.Active(ctx, 9)) }, "true"},
		{"cache", func() error { return cached.Set(ctx, "k", "v") }, func() any { return must(cached.Get(ctx, "k")) }, "v"},
		{"cart", func() error { return carts.Set(ctx, "ann", "tea", 2) }, func() any { return must(carts.Items(ctx, "ann")) }, "[{tea 2}]"},
		{"counter", func() error { return views.Set(ctx, "p", 1<<53+1) }, func() any { return must(views.Get(ctx, "p")) }, "9007199254740993"},
		{"feed", func() error { return posts.Add(ctx, "ann", "x", "y") }, func() any { return must(posts.Latest(ctx, "ann", 5)) }, "[y x]"},
		{"geo", func() error { return places.Add(ctx, "shop", geo.Point{Lon: 116.4, Lat: 39.9}) },
			func() any { return fmt.Sprintf("%.3f", must(places.Position(ctx, "shop")).Lon) }, "116.400"},
		{"leaderboard", func() error { return errOf(board.Set(ctx, "ann", 1.5)) }, func() any { return must(board.Top(ctx, 5)) }, "[{ann 1.5 1}]"},
		{"lock", func() error { return errOf(locks.TryAcquire(ctx, "x")) }, func() any { return errors.Is(errOf(locks.TryAcquire(ctx, "x")), lock.ErrHeld) }, "true"},
		{"lottery", func() error { return errors.Join(errOf(prize.Enter(ctx, "ann")), errOf(prize.Draw(ctx, "first", 1))) },
			func() any { return must(prize.Result(ctx, "first")).Winners }, "[ann]"},
		{"queue", func() error { return errOf(jobs.Push(ctx, "mail")) }, func() any { return must(jobs.TryTake(ctx)).Value }, "mail"},
		{"ratelimit", func() error { return errOf(limit.Allow(ctx, "ann")) }, hitAgain(ctx, db, limit, "#ratelimit*"), "true 1"},
		{"relation", func() error { return errOf(follows.Add(ctx, "ann", "bo")) }, func() any { return must(follows.To("bo").Contains(ctx, "ann")) }, "[true]"},
		{"settings", func() error { return chosen.Set(ctx, "ann", prefs{"dark"}) }, func() any { return must(chosen.Get(ctx, "ann")) }, "{dark}"},
		{"timer", func() error { return timers.At(ctx, "t", day.AddDate(80, 0, 0), "ring") }, func() any { return must(timers.Get(ctx, "t")).Value }, "ring"},
		{"token", issue, func() any { return must(tokens.Redeem(ctx, "login", must(cached.Get(ctx, "token")))) }, "ann"},
	}
}

func TestPatterns(t *testing.T) {
	eachFixture(t, plainFixtures(t), "", func(t *testing.T, db *core.DB) {
		covered := checkSamples(t, db, patterns)
		for _, entry := range must(os.ReadDir("../../pattern")) {
			if name := entry.Name(); entry.IsDir() && !covered[name] && name != "internal" && !strings.HasPrefix(name, ".") {
				t.Errorf("pattern %s is not in the fixture", name)
			}
		}
	})
}

func writeSamples(t *testing.T, db *core.DB, samples sampler) {
	for _, p := range samples(t.Context(), (*relkey.DB)(db)) {
		must(0, p.write())
	}
}

// checkSamples reads the samples back, and returns their names.
func checkSamples(t *testing.T, db *core.DB, samples sampler) map[string]bool {
	names := map[string]bool{}
	for _, p := range samples(t.Context(), (*relkey.DB)(db)) {
		names[p.name] = true
		if got := fmt.Sprint(p.read()); got != p.want {
			t.Errorf("%s: got %s, want %s", p.name, got, p.want)
		}
	}
	return names
}

// hitAgain serves a limiter whose stored hit wears off in time. It only asks that the stored key is the one in use.
func hitAgain(ctx context.Context, db *relkey.DB, limit *ratelimit.Limiter, glob string) func() any {
	return func() any {
		allowed, keys := must(limit.Allow(ctx, "ann")).Allowed, 0
		for _, err := range db.Scan(ctx, glob, "") {
			keys += must(1, err)
		}
		return fmt.Sprint(allowed, keys)
	}
}
