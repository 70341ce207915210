package counter_test

import (
	"context"
	"math"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/pattern"
	"github.com/relkey/relkey/pattern/counter"
	pt "github.com/relkey/relkey/pattern/internal/patterntest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func views(db *relkey.DB, opts counter.Options) *counter.Counter {
	return pt.Must(counter.New(db, "views", opts))
}

func key(db *relkey.DB) string { return "#counter:{" + pt.Namespace(db) + ":views:a}" }

func TestAddAndReadMany(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, c := t.Context(), views(db, counter.Options{})
		pt.Race(64, func(i int) { pt.Must(c.Add(ctx, strconv.Itoa(i%4), int64(i%4-1))) })
		subjects := []string{"3", "absent", "0", "1", "2", "3"}
		pt.Equal(t, pt.Must(c.GetMany(ctx, subjects...)), []int64{32, 0, -16, 0, 16, 32})
		pt.OneTrip(t, func(ctx context.Context) { pt.Must(c.GetMany(ctx, subjects...)) })
		pt.OneTrip(t, func(ctx context.Context) { pt.Equal(t, pt.Must(c.Add(ctx, "3", 1)), 33) })
		for _, subject := range subjects {
			pt.OK(t, c.Clear(ctx, subject))
		}
	})
}

func TestLargeValuesAreExact(t *testing.T) {
	const top, bottom, odd = math.MaxInt64, math.MinInt64, 1<<53 + 1
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		for _, c := range []struct {
			bounds             counter.Bounds
			start, delta, want int64
		}{
			{counter.Bounds{}, odd - 1, 1, odd},
			{counter.Bounds{}, top - 1, 1, top},
			{counter.Bounds{}, top, 1, top},
			{counter.Bounds{}, bottom, -1, bottom},
			{counter.Bounds{}, bottom, top, -1},
			{counter.Bounds{}, 0, bottom, bottom},
			{counter.Bounds{Max: odd}, odd - 1, 1, odd},
			{counter.Bounds{Max: odd}, odd, 1, odd},
			{counter.Bounds{Min: -odd}, -odd + 1, -1, -odd},
			{counter.Bounds{Min: -odd}, -odd, -1, -odd},
			{counter.Bounds{Max: top}, top, bottom, top},
			{counter.Bounds{Min: -100, Max: 100}, -9, 110, -9},
			{counter.Bounds{Min: -100, Max: 100}, -10, 110, 100},
		} {
			ctx, n := t.Context(), views(db, counter.Options{Bounds: c.bounds})
			pt.OK(t, n.Set(ctx, "a", c.start))
			got, err := n.Add(ctx, "a", c.delta)
			if got != c.want || pt.Must(n.Get(ctx, "a")) != c.want || (err == nil) != (c.want != c.start) {
				t.Errorf("%+v: got %d, %v", c, got, err)
			}
			if err != nil {
				pt.Is(t, err, counter.ErrOutOfBounds)
			}
			pt.OK(t, n.Clear(ctx, "a"))
		}
	})
}

func TestRacersNeverPassABound(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, stock := t.Context(), views(db, counter.Options{Bounds: counter.Bounds{Max: 100}})
		pt.Is(t, pt.Err(stock.Add(ctx, "a", -1)), counter.ErrOutOfBounds)
		pt.Is(t, stock.Set(ctx, "a", 101), counter.ErrOutOfBounds)
		pt.Equal(t, len(pt.Keys(t, db)), 0)
		pt.OK(t, stock.Set(ctx, "a", 31))
		var sold atomic.Int64
		pt.Race(64, func(int) {
			if _, err := stock.Add(ctx, "a", -3); err == nil {
				sold.Add(3)
			}
		})
		pt.Equal(t, sold.Load(), 30)
		pt.Equal(t, pt.Must(stock.Get(ctx, "a")), 1)
		pt.OK(t, stock.Clear(ctx, "a"))
	})
}

func TestPeriodsFollowTheirZone(t *testing.T) {
	zone := time.FixedZone("", 8*60*60)
	day := func(n int) time.Time { return time.Date(2024, 12, n, 0, 0, 0, 0, zone) }
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, c := t.Context(), views(db, counter.Options{Period: pattern.Day, Location: zone})
		pt.Must(c.At(day(31).Add(-1).UTC()).Add(ctx, "a", 1))
		pt.Must(c.At(day(31).UTC()).Add(ctx, "a", 2))
		pt.Equal(t, pt.Keys(t, db)[:2], []string{key(db) + ":2024-12-30", key(db) + ":2024-12-31"})
		pt.Equal(t, len(pt.Keys(t, db)), 3) // The third holds the options.
		pt.OneTrip(t, func(ctx context.Context) {
			pt.Equal(t, pt.Must(c.Series(ctx, "a", day(29).Add(time.Hour), day(31))), []counter.Point{{day(29), 0}, {day(30), 1}, {day(31), 2}})
		})
		pt.Equal(t, pt.Must(c.Get(ctx, "a")), 0)
		pt.OK(t, c.At(day(30)).Clear(ctx, "a"))
		pt.OK(t, c.At(day(31)).Clear(ctx, "a"))
	})
}

func TestTheCurrentPeriodExpiresAfterKeep(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		// It is noon in this zone, so the day cannot end during the test.
		now := time.Now().UTC()
		zone := time.FixedZone("", (12-now.Hour())*60*60-now.Minute()*60)
		ctx, c := t.Context(), views(db, counter.Options{Period: pattern.Day, Location: zone, Keep: 48 * time.Hour})
		pt.Must(c.Add(ctx, "a", 5))
		pt.OneTrip(t, func(ctx context.Context) { pt.Must(c.Add(ctx, "a", 1)) })
		pt.Equal(t, pt.Must(c.At(now).Get(ctx, "a")), 6)
		ttl := pt.Do(t, db, "TTL", pt.Keys(t, db)[0])
		pt.Equal(t, (time.Duration(pt.Must(ttl.AsInt64())) * time.Second).Round(time.Hour), 60*time.Hour)
		pt.Invalid(t, pt.Err(c.At(now.AddDate(0, 0, -3)).Add(ctx, "a", 1)), "Keep")
	})
}

func TestDamageIsReported(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		c := views(db, counter.Options{})
		for _, write := range [][2]string{{"SET", "1.5"}, {"SET", ""}, {"SADD", "1"}} {
			pt.Do(t, db, write[0], key(db), write[1])
			pt.Is(t, pt.Err(c.Add(t.Context(), "a", 1)), relkey.ErrDamaged)
			pt.Is(t, pt.Err(c.Get(t.Context(), "a")), relkey.ErrDamaged)
			pt.OK(t, c.Clear(t.Context(), "a"))
		}
	})
}

func TestAFullServerKeepsItsValues(t *testing.T) {
	db, fill := pt.Full(t)
	c := views(db, counter.Options{})
	pt.Must(c.Add(t.Context(), "a", 1))
	fill()
	pt.Refused(t, pt.Err(c.Add(t.Context(), "a", 1)))
	pt.Equal(t, pt.Must(c.Get(t.Context(), "a")), 1)
}

func TestNonsenseIsRefused(t *testing.T) {
	db, ctx, now := pt.Redis(t), t.Context(), time.Now()
	for arg, opts := range map[string]counter.Options{
		"Bounds": {Bounds: counter.Bounds{Min: 1, Max: 5}}, "Period must": {Period: -1},
		"Keep must": {Period: pattern.Day, Keep: -1}, "Keep needs": {Keep: time.Hour},
	} {
		pt.Invalid(t, pt.Err(counter.New(db, "views", opts)), arg)
	}
	c := views(db, counter.Options{Period: pattern.Minute})
	pt.Invalid(t, pt.Err(c.GetMany(ctx, "a", "")), "subject")
	pt.Invalid(t, pt.Err(c.At(time.Time{}).Add(ctx, "a", 1)), "At")
	pt.Invalid(t, pt.Err(c.Series(ctx, "a", now, now.Add(-1))), "to must")
	pt.Invalid(t, pt.Err(views(db, counter.Options{}).Series(ctx, "a", now, now)), "Period")
	pt.Is(t, pt.Err(c.Series(ctx, "a", now, now.Add(1000*time.Minute))), relkey.ErrLimit)
}
