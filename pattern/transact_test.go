package pattern_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/pattern"
	"github.com/relkey/relkey/pattern/activity"
	"github.com/relkey/relkey/pattern/cache"
	"github.com/relkey/relkey/pattern/cart"
	"github.com/relkey/relkey/pattern/counter"
	"github.com/relkey/relkey/pattern/feed"
	"github.com/relkey/relkey/pattern/geo"
	pt "github.com/relkey/relkey/pattern/internal/patterntest"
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

func TestMain(m *testing.M) { servertest.Main(m) }

type prefs struct{ Theme string }

// handles has one of each pattern.
type handles struct {
	active  *activity.Tracker
	flags   *activity.Flags
	cached  *cache.Cache[string]
	carts   *cart.Carts
	views   *counter.Counter
	posts   *feed.Feed[string]
	places  *geo.Index
	board   *leaderboard.Board
	locks   *lock.Locker
	raffle  *lottery.Lottery
	jobs    *queue.Queue[string]
	limit   *ratelimit.Limiter
	follows *relation.Relation
	chosen  *settings.Settings[prefs]
	timers  *timer.Timers[string]
	tokens  *token.Tokens[string]
	codes   *token.Codes
}

// open gives ttl to each pattern in which expiry is optional.
func open(db *relkey.DB, ttl time.Duration) handles {
	return handles{
		active:  pt.Must(activity.New(db, "a", activity.Options{MaxID: 9, Keep: ttl})),
		flags:   pt.Must(activity.NewFlags(db, "a", activity.FlagOptions{MaxID: 9})),
		cached:  pt.Must(cache.New[string](db, "a", cache.Options{TTL: time.Hour})),
		carts:   pt.Must(cart.New(db, "a", cart.Options{TTL: ttl})),
		views:   pt.Must(counter.New(db, "a", counter.Options{Period: pattern.Year, Keep: ttl})),
		posts:   pt.Must(feed.New[string](db, "a", feed.Options{MaxItems: 5, TTL: ttl})),
		places:  pt.Must(geo.New(db, "a", geo.Options{})),
		board:   pt.Must(leaderboard.New(db, "a", leaderboard.Options{Period: pattern.Year, Keep: ttl})),
		locks:   pt.Must(lock.New(db, "a", lock.Options{})),
		raffle:  pt.Must(lottery.New(db, "a", lottery.Options{TTL: ttl})),
		jobs:    pt.Must(queue.New[string](db, "a", queue.Options{})),
		limit:   pt.Must(ratelimit.New(db, "a", ratelimit.Options{Limit: 9, Window: time.Hour})),
		follows: pt.Must(relation.New(db, "a", relation.Options{Kind: relation.Follows})),
		chosen:  pt.Must(settings.New(db, "a", settings.Options[prefs]{TTL: ttl})),
		timers:  pt.Must(timer.New[string](db, "a", timer.Options{})),
		tokens:  pt.Must(token.New[string](db, "a", token.Options{TTL: time.Hour, Sliding: true})),
		codes:   pt.Must(token.NewCodes(db, "a", token.CodeOptions{Secret: []byte("sixteen bytes ok")})),
	}
}

// store stores something in each pattern, and returns the errors.
func (h handles) store(ctx context.Context) map[string]error {
	return map[string]error{
		"activity":    pt.Err(h.active.Mark(ctx, 1)),
		"flags":       pt.Err(h.flags.Claim(ctx, "s", 1)),
		"cache":       h.cached.Set(ctx, "s", "v"),
		"cart":        h.carts.Set(ctx, "s", "tea", 1),
		"counter":     pt.Err(h.views.Add(ctx, "s", 1)),
		"feed":        h.posts.Add(ctx, "s", "v"),
		"geo":         h.places.Add(ctx, "s", geo.Point{}),
		"leaderboard": pt.Err(h.board.Add(ctx, "s", 1)),
		"lock":        h.locks.Do(ctx, "s", func(context.Context, int64) error { return nil }),
		"lottery":     pt.Err(h.raffle.Enter(ctx, "s")),
		"queue":       pt.Err(h.jobs.Push(ctx, "v")),
		"ratelimit":   pt.Err(h.limit.Allow(ctx, "s")),
		"relation":    pt.Err(h.follows.Add(ctx, "s", "t")),
		"settings":    h.chosen.Set(ctx, "s", prefs{"dark"}),
		"timer":       h.timers.After(ctx, "s", time.Hour, "v"),
		"token":       pt.Err(h.tokens.Issue(ctx, "p", "v")),
		"code":        pt.Err(h.codes.Issue(ctx, "p", "s")),
	}
}

// remove undoes store, and returns the errors.
func (h handles) remove(ctx context.Context) map[string]error {
	return map[string]error{
		"activity":    h.active.Clear(ctx, time.Now(), time.Now()),
		"flags":       pt.Err(h.flags.Release(ctx, "s", 1)),
		"cache":       h.cached.Invalidate(ctx, "s"),
		"cart":        pt.Err(h.carts.Remove(ctx, "s", "tea")),
		"counter":     h.views.Clear(ctx, "s"),
		"feed":        pt.Err(h.posts.Remove(ctx, "s", "v")),
		"geo":         pt.Err(h.places.Remove(ctx, "s")),
		"leaderboard": pt.Err(h.board.Remove(ctx, "s")),
		"lottery":     pt.Err(h.raffle.Leave(ctx, "s")),
		"queue":       h.jobs.Clear(ctx),
		"ratelimit":   h.limit.Reset(ctx, "s"),
		"relation":    pt.Err(h.follows.Remove(ctx, "s", "t")),
		"settings":    h.chosen.Clear(ctx, "s"),
		"timer":       pt.Err(h.timers.Cancel(ctx, "s")),
		"token":       pt.Err(h.tokens.Revoke(ctx, "p", "v")),
		"code":        h.codes.Revoke(ctx, "p", "s"),
	}
}

// read reads what store has stored.
func (h handles) read(ctx context.Context) error {
	now := time.Now()
	return errors.Join(
		pt.Err(h.active.Active(ctx, 1)), pt.Err(h.active.Count(ctx, pattern.Week)),
		pt.Err(h.active.Retention(ctx, now, now)), pt.Err(h.flags.Count(ctx, "s")),
		pt.Err(h.cached.Get(ctx, "s")), pt.Err(h.carts.Items(ctx, "s")), pt.Err(h.views.Get(ctx, "s")),
		pt.Err(h.posts.Latest(ctx, "s", 1)), pt.Err(h.places.Position(ctx, "s")), pt.Err(h.board.Top(ctx, 1)),
		pt.Err(h.raffle.Count(ctx)), pt.Err(h.jobs.Stats(ctx)), pt.Err(h.limit.Peek(ctx, "s")),
		pt.Err(h.follows.Has(ctx, "s", "t")), pt.Err(h.chosen.Get(ctx, "s")), pt.Err(h.timers.Get(ctx, "s")),
	)
}

func allOK(t *testing.T, errs map[string]error) {
	t.Helper()
	for name, err := range errs {
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// refused fails the test unless err is an ErrUnsupported that names the cause.
func refused(t *testing.T, name string, err error, cause string) {
	t.Helper()
	if !errors.Is(err, relkey.ErrUnsupported) || !strings.Contains(err.Error(), cause) {
		t.Errorf("%s: got %v, want a refusal that names %s", name, err, cause)
	}
}

func TestWritesInATransactionAreRefused(t *testing.T) {
	db := pt.Redis(t)
	defer pt.Purge(t, db)
	h := open(db, 0)
	allOK(t, h.store(t.Context()))
	before := pt.Snapshot(t, db)
	pt.Is(t, db.Transact(t.Context(), func(ctx context.Context) error {
		pt.Equal(t, h.read(ctx), nil)
		brief, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		others := map[string]error{
			"take":        pt.Err(h.jobs.TryTake(ctx)),
			"redeem":      pt.Err(h.tokens.Redeem(ctx, "p", "v")),
			"queue.Clear": h.jobs.Clear(ctx),
			"timer.Clear": h.timers.Clear(ctx),
			"work":        h.jobs.Work(brief, 1, func(context.Context, queue.Item[string]) error { return nil }),
		}
		for _, errs := range []map[string]error{h.store(ctx), h.remove(ctx), others} {
			for name, err := range errs {
				if name == "timer" || name == "queue" {
					continue // See enqueue_test.go.
				}
				refused(t, name, err, "Transact")
			}
		}
		return errRollback
	}), errRollback)
	pt.Equal(t, pt.Snapshot(t, db), before)
}

func TestUpkeepGoesOnInATransaction(t *testing.T) {
	db, outer := pt.Redis(t), t.Context()
	defer pt.Purge(t, db)
	h := open(db, 0)
	held := pt.Must(h.locks.Acquire(outer, "s"))
	session := pt.Must(h.tokens.Issue(outer, "p", "ann"))
	pt.OK(t, db.Transact(outer, func(ctx context.Context) error {
		return errors.Join(held.Release(ctx), pt.Err(h.tokens.Check(ctx, "p", session)), pt.Err(h.jobs.Push(outer, "v")))
	}))
}

func TestACacheNeverKeepsWhatWasNotCommitted(t *testing.T) {
	type book struct {
		ID    int64 `relkey:"id,pk"`
		Title string
	}
	db := pt.Connect(t, "mem:", "")
	books, cached := pt.Must(relkey.Define[book](t.Context(), db, "book")), open(db, 0).cached
	pt.OK(t, books.Insert(t.Context(), &book{ID: 1, Title: "committed"}))
	rollback := errors.New("roll back")
	pt.Is(t, db.Transact(t.Context(), func(ctx context.Context) error {
		pt.OK(t, books.Update(ctx, &book{ID: 1, Title: "draft"}))
		pt.Must(cached.GetOrLoad(ctx, "1", func(ctx context.Context) (string, error) {
			b, err := books.Get(ctx, 1)
			return b.Title, err
		}))
		return rollback
	}), rollback)
	pt.Equal(t, pt.Must(cached.Get(t.Context(), "1")), "committed")
}
