package lottery_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
	pt "github.com/relkey/relkey/pattern/internal/patterntest"
	"github.com/relkey/relkey/pattern/lottery"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func open(t *testing.T, db *relkey.DB, entrants int, opts lottery.Options) *lottery.Lottery {
	t.Helper()
	l := pt.Must(lottery.New(db, "raffle", opts))
	for i := range entrants {
		pt.Equal(t, pt.Must(l.Enter(t.Context(), "\xff"+strconv.Itoa(i))), true)
	}
	return l
}

func TestARepeatedDrawReturnsTheRecord(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, l := t.Context(), open(t, db, 20, lottery.Options{TTL: time.Hour})
		results := make([]lottery.Result, 64)
		pt.Race(64, func(i int) { results[i] = pt.Must(l.Draw(ctx, "first", 3)) })
		record := pt.Must(l.Result(ctx, "first"))
		for _, result := range results {
			pt.Equal(t, result, record)
		}
		pt.Equal(t, []int64{record.Entrants, pt.Must(l.Count(ctx))}, []int64{20, 17})
		pt.Equal(t, time.Since(record.At).Abs() < time.Hour, true)
		pt.OneTrip(t, func(ctx context.Context) { pt.Is(t, pt.Err(l.Draw(ctx, "first", 4)), relkey.ErrConflict) })

		winner := record.Winners[0]
		pt.Equal(t, pt.Must(l.Leave(ctx, winner)), false)
		pt.Equal(t, pt.Must(l.Enter(ctx, winner)), false)
		pt.Equal(t, pt.Must(l.Entered(ctx, winner)), true)
		pool := pt.Must(l.Page(ctx, 15, 10))
		pt.Equal(t, len(pool), 2)
		pt.Equal(t, pt.Must(l.Leave(ctx, pool[0])), true)
		pt.Equal(t, pt.Must(l.Entered(ctx, pool[0])), false)
	})
}

func TestRacingDrawsShareOutThePool(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, l := t.Context(), open(t, db, 65, lottery.Options{})
		winners := make([][]string, 32)
		pt.Race(32, func(i int) { winners[i] = pt.Must(l.Draw(ctx, strconv.Itoa(i), 2)).Winners })
		pt.Equal(t, len(slices.Compact(slices.Sorted(slices.Values(slices.Concat(winners...))))), 64)
		pt.Is(t, pt.Err(l.Draw(ctx, "last", 2)), lottery.ErrTooFew)
		pt.Is(t, pt.Err(l.Result(ctx, "last")), relkey.ErrNotFound)
		pt.Equal(t, pt.Must(l.Count(ctx)), 1)
		pt.OK(t, l.Clear(ctx))
	})
}

func TestEveryOrderIsAsLikely(t *testing.T) {
	ctx, l := t.Context(), open(t, pt.Redis(t), 3, lottery.Options{KeepWinners: true, TTL: time.Hour})
	orders := map[string]int{}
	for i := range 3000 {
		orders[fmt.Sprint(pt.Must(l.Draw(ctx, strconv.Itoa(i), 3)).Winners)]++
	}
	pt.Equal(t, len(orders), 6)
	for order, n := range orders {
		// Seven standard deviations: a fair draw fails once in 10^10 runs.
		if n < 357 || n > 643 {
			t.Errorf("%q came %d times in 3000", order, n)
		}
	}
}

func TestTheLargestDraw(t *testing.T) {
	l := open(t, pt.Redis(t), 1000, lottery.Options{TTL: time.Hour})
	pool := pt.Must(l.Page(t.Context(), 0, 1000))
	pt.Equal(t, slices.Sorted(slices.Values(pt.Must(l.Draw(t.Context(), "all", 1000)).Winners)), pool)
}

func TestRefusals(t *testing.T) {
	ctx := t.Context()
	db, fill := pt.Full(t)
	pt.Invalid(t, pt.Err(lottery.New(db, "l", lottery.Options{TTL: -1})), "TTL")
	l := open(t, db, 3, lottery.Options{})
	pt.Invalid(t, pt.Err(l.Enter(ctx, "")), "entrant")
	pt.Invalid(t, pt.Err(l.Draw(ctx, "", 1)), "draw")
	pt.Invalid(t, pt.Err(l.Draw(ctx, "d", 0)), "n must")
	pt.Is(t, pt.Err(l.Draw(ctx, "d", 1001)), relkey.ErrLimit)
	first := pt.Must(l.Draw(ctx, "first", 1))
	draw := func() error { return pt.Err(l.Draw(ctx, "second", 1)) }
	pt.EachKeyDamaged(t, db, draw)
	fill()
	pt.RefusedWhole(t, db, draw)
	pt.Equal(t, pt.Must(l.Draw(ctx, "first", 1)), first)
	pt.OK(t, l.Clear(ctx))
}
