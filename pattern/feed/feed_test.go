package feed_test

import (
	"context"
	"math"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/pattern/feed"
	pt "github.com/relkey/relkey/pattern/internal/patterntest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func TestTheOldestAreDropped(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, posts := t.Context(), pt.Must(feed.New[int](db, "posts", feed.Options{MaxItems: 100}))
		for i := 1; i <= 105; i++ {
			pt.OK(t, posts.Add(ctx, "ann", i))
		}
		pt.Equal(t, pt.Must(posts.Count(ctx, "ann")), 100)
		pt.Equal(t, pt.Must(posts.Latest(ctx, "ann", 3)), []int{105, 104, 103})
		pt.Equal(t, pt.Must(posts.Page(ctx, "ann", 98, 20)), []int{7, 6})
		pt.Equal(t, pt.Must(pt.Collect(posts.All(ctx, "ann")))[:2], []int{6, 7})
		pt.Equal(t, len(pt.Must(posts.Latest(ctx, "ann:", 3))), 0)
		pt.OneTrip(t, func(ctx context.Context) { pt.OK(t, posts.Add(ctx, "ann", 1, 1)) })
		pt.Equal(t, pt.Must(posts.Remove(ctx, "ann", 1)), true)
		pt.Equal(t, pt.Must(posts.Remove(ctx, "ann", 1)), false)
		pt.OK(t, posts.Clear(ctx, "ann"))
	})
}

func TestUniqueMovesARepeatToTheFront(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx := t.Context()
		logins := pt.Must(feed.New[string](db, "logins", feed.Options{MaxItems: 3, Unique: true, TTL: time.Hour}))
		pt.OK(t, logins.Add(ctx, "site", "a", "b", "c"))
		pt.OK(t, logins.Add(ctx, "site", "b", "", "b"))
		pt.Equal(t, pt.Must(logins.Latest(ctx, "site", 9)), []string{"b", "", "c"})
		pt.Race(64, func(i int) {
			pt.OK(t, logins.Add(ctx, "site", strconv.Itoa(i%4)))
			got := pt.Must(logins.Latest(ctx, "site", 9))
			slices.Sort(got)
			pt.Equal(t, len(slices.Compact(got)), 3)
		})
	})
}

func TestAHistoryIsWalkedWhileItGrows(t *testing.T) {
	type visit struct{ ID int64 }
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, history := t.Context(), pt.Must(feed.New[visit](db, "visits", feed.Options{MaxItems: feed.Unlimited}))
		var want, got []visit
		for i := range int64(2000) {
			want = append(want, visit{math.MaxInt64 - i})
		}
		pt.OK(t, history.Add(ctx, "ann", want[:1000]...))
		pt.OK(t, history.Add(ctx, "ann", want[1000:]...))
		pt.Equal(t, pt.Must(pt.Collect(history.All(ctx, "ann"))), want)
		for v, err := range history.All(ctx, "ann") {
			pt.OK(t, err)
			if got = append(got, v); len(got) == 500 {
				pt.OK(t, history.Add(ctx, "ann", visit{7}))
			}
		}
		pt.Equal(t, got, append(want, visit{7}))
		pt.Is(t, pt.Err(history.Remove(ctx, "ann", visit{7})), relkey.ErrUnsupported)
		pt.OK(t, history.Clear(ctx, "ann"))
	})
}

func TestRefusals(t *testing.T) {
	ctx := t.Context()
	db, fill := pt.Full(t)
	pt.Invalid(t, pt.Err(feed.New[int](db, "f", feed.Options{})), "MaxItems")
	pt.Invalid(t, pt.Err(feed.New[int](db, "f", feed.Options{MaxItems: feed.Unlimited, Unique: true})), "Unique")
	pt.Invalid(t, pt.Err(feed.New[int](db, "f", feed.Options{MaxItems: 1, TTL: -1})), "TTL")
	f := pt.Must(feed.New[float64](db, "f", feed.Options{MaxItems: 2, Unique: true}))
	pt.OK(t, f.Add(ctx, "s", 1, 2))
	pt.Invalid(t, f.Add(ctx, "", 1), "subject")
	pt.Invalid(t, f.Add(ctx, "s", 3, math.NaN()), "value")
	pt.Invalid(t, pt.Err(f.Page(ctx, "s", -1, 1)), "offset")
	pt.Is(t, f.Add(ctx, "s", make([]float64, 101)...), relkey.ErrLimit)
	pt.Is(t, pt.Err(pt.Must(feed.New[bool](db, "f", feed.Options{MaxItems: 2})).Latest(ctx, "s", 1)), relkey.ErrDamaged)
	pt.EachKeyDamaged(t, db, func() error { return f.Add(ctx, "s", 3) })
	fill()
	pt.RefusedWhole(t, db, func() error { return f.Add(ctx, "s", 1) })
	pt.Equal(t, pt.Must(f.Latest(ctx, "s", 9)), []float64{2, 1})
	pt.OK(t, f.Clear(ctx, "s"))
}
