package pattern_test

import (
	"strings"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/pattern"
	"github.com/relkey/relkey/pattern/activity"
	"github.com/relkey/relkey/pattern/cart"
	"github.com/relkey/relkey/pattern/counter"
	"github.com/relkey/relkey/pattern/feed"
	pt "github.com/relkey/relkey/pattern/internal/patterntest"
	"github.com/relkey/relkey/pattern/leaderboard"
	"github.com/relkey/relkey/pattern/relation"
	"github.com/relkey/relkey/pattern/token"
)

var (
	east = time.FixedZone("", 8*60*60)
	noon = time.Date(2026, time.June, 15, 12, 0, 0, 0, time.UTC)
)

// mismatched fails the test unless each error is an ErrSchema that names the option.
func mismatched(t *testing.T, option string, errs ...error) {
	t.Helper()
	for _, err := range errs {
		pt.Is(t, err, relkey.ErrSchema)
		if err != nil && !strings.Contains(err.Error(), option) {
			t.Errorf("%v does not name %s", err, option)
		}
	}
}

func TestAnotherTimeZoneIsRefused(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		defer pt.Purge(t, db)
		use := func(zone *time.Location) []error {
			ctx := t.Context()
			views := pt.Must(counter.New(db, "a", counter.Options{Period: pattern.Day, Location: zone})).At(noon)
			active := pt.Must(activity.New(db, "a", activity.Options{MaxID: 9, Location: zone})).At(noon)
			board := pt.Must(leaderboard.New(db, "a", leaderboard.Options{Period: pattern.Day, Location: zone})).At(noon)
			return []error{
				pt.Err(views.Add(ctx, "s", 1)), pt.Err(views.Get(ctx, "s")), pt.Err(views.Series(ctx, "s", noon, noon)),
				pt.Err(active.Mark(ctx, 1)), pt.Err(active.Active(ctx, 1)), pt.Err(active.Count(ctx, pattern.Day)),
				pt.Err(active.Calendar(ctx, 1, noon, noon)), pt.Err(board.Add(ctx, "s", 1)), pt.Err(board.Top(ctx, 1)),
			}
		}
		// Zones count as the same if their clocks do.
		for _, zone := range []*time.Location{east, time.FixedZone("CST", 8*60*60)} {
			for _, err := range use(zone) {
				pt.OK(t, err)
			}
		}
		mismatched(t, "Location", use(nil)...)
	})
}

func TestAnotherOrderIsRefused(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx := t.Context()
		laps := pt.Must(leaderboard.New(db, "a", leaderboard.Options{LowestFirst: true}))
		other := pt.Must(leaderboard.New(db, "a", leaderboard.Options{}))
		pt.Must(laps.KeepBest(ctx, "ann", 50))
		mismatched(t, "LowestFirst", pt.Err(other.KeepBest(ctx, "ann", 60)), pt.Err(other.Top(ctx, 1)))
		pt.Equal(t, pt.Must(laps.Get(ctx, "ann")).Score, 50)
		pt.Must(laps.Remove(ctx, "ann"))
		pt.Must(other.Set(ctx, "ann", 1))
		pt.OK(t, other.Clear(ctx))
	})
}

func TestAnotherKindOfRelationIsRefused(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx := t.Context()
		follows := pt.Must(relation.New(db, "a", relation.Options{Kind: relation.Follows}))
		friends := pt.Must(relation.New(db, "a", relation.Options{Kind: relation.Friends}))
		pt.Must(follows.Add(ctx, "ann", "bo"))
		mismatched(t, "Kind", pt.Err(friends.Has(ctx, "ann", "bo")), pt.Err(friends.From("ann").Count(ctx)),
			pt.Err(friends.From("ann").Page(ctx, 0, 1)), pt.Err(friends.Add(ctx, "ann", "cy")),
			pt.Err(friends.Remove(ctx, "ann", "bo")))
		pt.OK(t, follows.From("ann").Clear(ctx))
		left := pt.Keys(t, db)
		pt.Equal(t, len(left), 1)
		mismatched(t, left[0], pt.Err(friends.Add(ctx, "ann", "cy")))
	})
}

func TestALowerMaxIDMissesNothing(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		defer pt.Purge(t, db)
		const high = 2_000_000
		ctx := t.Context()
		wide := pt.Must(activity.NewFlags(db, "a", activity.FlagOptions{MaxID: high}))
		narrow := pt.Must(activity.NewFlags(db, "a", activity.FlagOptions{MaxID: 9}))
		pt.Must(wide.Claim(ctx, "s", high))
		pt.Equal(t, pt.Must(narrow.Count(ctx, "s")), 1)
		pt.OK(t, narrow.Clear(ctx, "s"))
		pt.Equal(t, pt.Must(wide.Has(ctx, "s", high)), false)
	})
}

func TestALowerLimitDropsNothing(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		defer pt.Purge(t, db)
		ctx := t.Context()
		history := pt.Must(feed.New[int](db, "a", feed.Options{MaxItems: feed.Unlimited}))
		capped := pt.Must(feed.New[int](db, "a", feed.Options{MaxItems: 2}))
		pt.OK(t, history.Add(ctx, "s", 1, 2))
		pt.OK(t, capped.Add(ctx, "s", 3))
		pt.Equal(t, pt.Must(history.Latest(ctx, "s", 9)), []int{3, 2, 1})
		pt.OK(t, capped.Trim(ctx, "s"))
		pt.OK(t, capped.Add(ctx, "s", 4))
		pt.Equal(t, pt.Must(history.Latest(ctx, "s", 9)), []int{4, 3})
		pt.OK(t, capped.Add(ctx, "raised", 1, 2, 3))
		pt.OK(t, history.Add(ctx, "raised", 4))
		pt.Equal(t, pt.Must(history.Latest(ctx, "raised", 9)), []int{4, 3, 2})

		large := pt.Must(cart.New(db, "a", cart.Options{}))
		small := pt.Must(cart.New(db, "a", cart.Options{MaxQuantity: 5}))
		pt.OK(t, large.Set(ctx, "ann", "tea", 9))
		pt.OK(t, large.Set(ctx, "guest", "tea", 1))
		pt.OK(t, small.Merge(ctx, "ann", "guest"))
		pt.Equal(t, pt.Must(large.Quantity(ctx, "ann", "tea")), 9)
	})
}

func TestAnotherSecretSpendsNoAttempt(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		codes := func(secret string) *token.Codes {
			return pt.Must(token.NewCodes(db, "a", token.CodeOptions{Secret: []byte(secret), MaxAttempts: 1}))
		}
		code := pt.Must(codes("sixteen bytes ok").Issue(t.Context(), "p", "s"))
		mismatched(t, "Secret", codes("another sixteen.").Verify(t.Context(), "p", "s", code))
		pt.OK(t, codes("sixteen bytes ok").Verify(t.Context(), "p", "s", code))
	})
}

func TestAWriteNeverBringsADeadlineForward(t *testing.T) {
	db := pt.Redis(t)
	defer pt.Purge(t, db)
	const long = 20_000 * time.Hour
	lives := func(ttl time.Duration) map[string]time.Duration {
		open(db, ttl).store(t.Context())
		left := map[string]time.Duration{}
		for _, key := range pt.Keys(t, db) {
			if strings.HasSuffix(key, ":relation:a") {
				continue // A relation has no deadline.
			}
			reply := pt.Do(t, db, "PTTL", key)
			switch kind, _, _ := strings.Cut(key, ":"); kind {
			case "#activity", "#counter", "#feed", "#leaderboard", "#lottery", "#settings", "#options":
				left[key] = time.Duration(pt.Must(reply.AsInt64())) * time.Millisecond
			}
		}
		// The next entry is news to the lottery.
		pt.Do(t, db, "ZADD", "#lottery:{"+pt.Namespace(db)+":a}:entrants", "0", "another")
		pt.Must(open(db, ttl).raffle.Leave(t.Context(), "s"))
		return left
	}
	lives(long)
	for key, left := range lives(time.Hour) {
		if left < long-time.Hour {
			t.Errorf("%s has only %v left", key, left)
		}
	}
	for key, left := range lives(0) {
		if left > 0 {
			t.Errorf("%s still expires", key)
		}
	}
}

func TestTheRefusalNamesTheKeyThatHoldsTheOptions(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx := t.Context()
		before := pt.Must(counter.New(db, "a", counter.Options{Period: pattern.Day}))
		after := pt.Must(counter.New(db, "a", counter.Options{Period: pattern.Day, Location: east}))
		pt.Must(before.Add(ctx, "s", 1))
		pt.OK(t, before.Clear(ctx, "s"))
		key := pt.Keys(t, db)[0]
		mismatched(t, key, pt.Err(after.Add(ctx, "s", 1)), pt.Err(after.Get(ctx, "s")))
		pt.Do(t, db, "DEL", key)
		pt.Must(after.Add(ctx, "s", 1))
		pt.Purge(t, db)
	})
}

func TestTheKindStaysWithLinksFromBeforeItWasStored(t *testing.T) {
	ctx, db := t.Context(), pt.Redis(t)
	tag := "#relation:{" + pt.Namespace(db) + ":a}"
	pt.Do(t, db, "ZADD", tag+":from:ann", "1", "bo")
	pt.Do(t, db, "ZADD", tag+":to:bo", "1", "ann")
	follows := pt.Must(relation.New(db, "a", relation.Options{Kind: relation.Follows}))
	friends := pt.Must(relation.New(db, "a", relation.Options{Kind: relation.Friends}))
	pt.Must(follows.Add(ctx, "cy", "di"))
	pt.Must(follows.Remove(ctx, "cy", "di"))
	mismatched(t, "Kind", pt.Err(friends.Has(ctx, "ann", "bo")))
	pt.Purge(t, db)
}
