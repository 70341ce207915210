package activity_test

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/pattern"
	"github.com/relkey/relkey/pattern/activity"
	pt "github.com/relkey/relkey/pattern/internal/patterntest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

// day returns noon of the nth day from 1 December 2024, which is day 1.
func day(n int) time.Time { return time.Date(2024, 12, n, 12, 0, 0, 0, time.UTC) }

func TestCountsAgainstAModel(t *testing.T) {
	ids := []int64{0, 7, 8, 523_999, 524_000, 524_001, 1_600_000}
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, r := t.Context(), rand.New(rand.NewPCG(1, 2))
		logins := pt.Must(activity.New(db, "logins", activity.Options{MaxID: 1_600_000}))
		active := map[int64][]int{}
		for i, id := range ids {
			for n := 1; n <= 20; n++ {
				if r.IntN(len(ids)) <= i {
					active[id] = append(active[id], n)
					pt.Equal(t, pt.Must(logins.At(day(n)).Mark(ctx, id)), true)
				}
			}
		}
		for _, span := range [][2]int{{1, 20}, {3, 3}, {2, 5}, {4, 20}, {19, 22}, {30, 31}} {
			checkRange(t, logins, active, span)
		}
		// The clean-up finds any derived key.
		pt.OK(t, logins.Clear(ctx, day(1), day(20)))
	})
}

// checkRange compares every answer about a range with one worked out from active.
func checkRange(t *testing.T, logins *activity.Tracker, active map[int64][]int, span [2]int) {
	ctx := t.Context()
	from, to := day(span[0]), day(span[1])
	var onAny, onAll []int64
	retention := make([]int64, span[1]-span[0]+1)
	for _, id := range slices.Sorted(maps.Keys(active)) {
		var days []time.Time
		for _, n := range active[id] {
			if span[0] <= n && n <= span[1] {
				days = append(days, day(n).Add(-12*time.Hour))
				if slices.Contains(active[id], span[0]) {
					retention[n-span[0]]++
				}
			}
		}
		pt.Equal(t, pt.Must(logins.Calendar(ctx, id, from, to)), days)
		if len(days) > 0 {
			onAny = append(onAny, id)
		}
		if len(days) == len(retention) {
			onAll = append(onAll, id)
		}
	}
	pt.Equal(t, pt.Must(pt.Collect(logins.OnAny(ctx, from, to))), onAny)
	pt.Equal(t, pt.Must(pt.Collect(logins.OnAll(ctx, from, to))), onAll)
	pt.Equal(t, pt.Must(logins.CountOnAny(ctx, from, to)), int64(len(onAny)))
	pt.Equal(t, pt.Must(logins.CountOnAll(ctx, from, to)), int64(len(onAll)))
	pt.Equal(t, pt.Must(logins.Retention(ctx, from, to)), retention)
}

func TestWeeksAreISOAndDaysAreLocal(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx := t.Context()
		logins := pt.Must(activity.New(db, "logins", activity.Options{MaxID: 9, Location: time.FixedZone("", 8*3600)}))
		// Monday 30 December 2024 starts week 1 of 2025, at 16:00 UTC on the 29th.
		monday := day(29).Add(4 * time.Hour)
		for id, at := range []time.Time{monday.Add(-time.Second), monday, day(33), day(-333)} {
			pt.Must(logins.At(at).Mark(ctx, int64(id)))
		}
		for p, want := range map[pattern.Period]int64{pattern.Day: 1, pattern.Week: 2, pattern.Month: 2, pattern.Year: 3} {
			pt.Equal(t, pt.Must(logins.At(monday).Count(ctx, p)), want)
		}
		pt.Equal(t, pt.Must(logins.At(day(29)).Count(ctx, pattern.Week)), 1)
		pt.Purge(t, db)
	})
}

func TestStreaksCrossClockChangesAndYears(t *testing.T) {
	zone, err := time.LoadLocation("America/Santiago") // Its clocks change at midnight.
	pt.OK(t, err)
	ctx, db := t.Context(), pt.Redis(t)
	logins := pt.Must(activity.New(db, "logins", activity.Options{MaxID: 9, Location: zone}))
	for n := 1; n <= 440; n++ {
		pt.Must(logins.At(day(n)).Mark(ctx, 5))
	}
	for today, want := range map[int]int{0: 0, 1: 1, 63: 63, 64: 64, 65: 65, 430: 430, 440: 440, 441: 440, 442: 0} {
		pt.Equal(t, pt.Must(logins.At(day(today)).Streak(ctx, 5)), want)
	}
	pt.Equal(t, len(pt.Must(logins.Calendar(ctx, 5, day(1), day(366)))), 366)
	pt.Equal(t, pt.Must(logins.At(day(400)).Unmark(ctx, 5)), true)
	pt.Equal(t, pt.Must(logins.At(day(440)).Streak(ctx, 5)), 40)
	pt.Purge(t, db)
}

func TestTodayAndAHugeID(t *testing.T) {
	const huge = 1<<32 - 1
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		// It is about noon there, so today does not end during the test.
		zone := time.FixedZone("", (12-time.Now().UTC().Hour())*3600)
		ctx := t.Context()
		logins := pt.Must(activity.New(db, "logins", activity.Options{MaxID: huge, Location: zone, Keep: time.Hour}))
		pt.Equal(t, pt.Must(logins.Unmark(ctx, 1)), false)
		pt.Equal(t, pt.Must(logins.Mark(ctx, huge)), true)
		pt.OneTrip(t, func(ctx context.Context) { pt.Equal(t, pt.Must(logins.Mark(ctx, huge)), false) })
		pt.Equal(t, []bool{pt.Must(logins.Active(ctx, huge)), pt.Must(logins.Active(ctx, huge-1))}, []bool{true, false})
		pt.Equal(t, pt.Must(logins.Streak(ctx, huge)), 1)
		pt.Invalid(t, pt.Err(logins.At(time.Unix(1e9, 0)).Mark(ctx, 1)), "ended more than Keep ago")
		keys := pt.Keys(t, db)
		size := pt.Do(t, db, "STRLEN", keys[0])
		// The other two keys hold the options and the highest chunk.
		pt.Equal(t, []int64{int64(len(keys)), pt.Must(size.AsInt64())}, []int64{3, 65_500})

		small := pt.Must(activity.New(db, "small", activity.Options{MaxID: 9, Location: zone, Keep: time.Hour}))
		pt.Must(small.Mark(ctx, 9))
		pt.Equal(t, pt.Must(small.Count(ctx, pattern.Day)), 1)
	})
}

func TestAFlagIsClaimedOnce(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, coupons := t.Context(), pt.Must(activity.NewFlags(db, "coupons", activity.FlagOptions{MaxID: 2_000_000}))
		var granted atomic.Int64
		pt.Race(64, func(i int) {
			if pt.Must(coupons.Claim(ctx, "xmas", int64(i%3)*1_000_000)) {
				granted.Add(1)
			}
		})
		pt.Equal(t, []int64{granted.Load(), pt.Must(coupons.Count(ctx, "xmas"))}, []int64{3, 3})
		pt.Equal(t, []bool{pt.Must(coupons.Has(ctx, "xmas", 0)), pt.Must(coupons.Has(ctx, "easter", 0))}, []bool{true, false})
		pt.Equal(t, pt.Must(coupons.Release(ctx, "xmas", 1_000_000)), true)
		pt.Equal(t, pt.Must(pt.Collect(coupons.All(ctx, "xmas"))), []int64{0, 2_000_000})
		pt.OK(t, coupons.Clear(ctx, "xmas"))
	})
}

func TestRefusals(t *testing.T) {
	ctx := t.Context()
	db, fill := pt.Full(t)
	pt.Invalid(t, pt.Err(activity.New(db, "a", activity.Options{MaxID: 1 << 32})), "MaxID")
	pt.Invalid(t, pt.Err(activity.New(db, "a", activity.Options{Keep: -1})), "Keep")
	a := pt.Must(activity.New(db, "a", activity.Options{}))
	pt.Invalid(t, pt.Err(a.Mark(ctx, 100_000_001)), "id")
	pt.Invalid(t, pt.Err(a.Streak(ctx, -1)), "id")
	pt.Invalid(t, pt.Err(a.Count(ctx, pattern.Hour)), "period")
	pt.Invalid(t, pt.Err(a.At(time.Time{}).Mark(ctx, 1)), "At")
	pt.Invalid(t, pt.Err(a.CountOnAll(ctx, day(2), day(1))), "to")
	pt.Is(t, pt.Err(a.Retention(ctx, day(1), day(367))), relkey.ErrLimit)
	pt.Invalid(t, pt.Err(pt.Must(activity.NewFlags(db, "f", activity.FlagOptions{})).Claim(ctx, "", 1)), "subject")
	for n := range 18 {
		pt.Must(a.At(day(n)).Mark(ctx, int64(n)))
	}
	pt.EachKeyDamaged(t, db, func() error { return pt.Err(a.CountOnAny(ctx, day(0), day(17))) })
	fill()
	pt.RefusedWhole(t, db, func() error { return pt.Err(a.Mark(ctx, 1)) })
	pt.Equal(t, pt.Must(a.CountOnAny(ctx, day(0), day(17))), 18)
	pt.OK(t, a.Clear(ctx, day(0), day(17)))
}
