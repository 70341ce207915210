package leaderboard_test

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/pattern"
	pt "github.com/relkey/relkey/pattern/internal/patterntest"
	"github.com/relkey/relkey/pattern/leaderboard"
)

func TestMain(m *testing.M) { servertest.Main(m) }

var policies = []leaderboard.Ties{leaderboard.Shared, leaderboard.Dense, leaderboard.Earliest}

func TestTiePolicies(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx := t.Context()
		for ties, want := range map[leaderboard.Ties]string{
			leaderboard.Shared:   "[{top 101 1} {z 100 2} {a 100 2} {low 99 4}]",
			leaderboard.Dense:    "[{top 101 1} {z 100 2} {a 100 2} {low 99 3}]",
			leaderboard.Earliest: "[{top 101 1} {a 100 2} {z 100 3} {low 99 4}]",
		} {
			b := pt.Must(leaderboard.New(db, "game", leaderboard.Options{Ties: ties}))
			pt.Must(b.Set(ctx, "a", 100))
			pt.Must(b.Set(ctx, "z", 100))
			pt.Must(b.Set(ctx, "top", 101))
			pt.OneTrip(t, func(ctx context.Context) { pt.Must(b.Set(ctx, "low", 99)) })
			pt.Equal(t, fmt.Sprint(pt.Must(b.Top(ctx, 9))), want)
			other := pt.Must(leaderboard.New(db, "game", leaderboard.Options{Ties: (ties + 1) % 3}))
			pt.Is(t, pt.Err(other.Add(ctx, "a", 1)), relkey.ErrSchema)
			pt.OK(t, other.Clear(ctx))
		}
	})
}

// model is a board kept the slow way: its entries in order of arrival.
type model struct {
	opts    leaderboard.Options
	entries []leaderboard.Entry
}

func (m *model) compare(a, b float64) int {
	if m.opts.LowestFirst {
		return cmp.Compare(a, b)
	}
	return cmp.Compare(b, a)
}

func (m *model) ranked() []leaderboard.Entry {
	all := slices.Clone(m.entries)
	slices.SortStableFunc(all, func(a, b leaderboard.Entry) int {
		if a.Score != b.Score || m.opts.Ties == leaderboard.Earliest {
			return m.compare(a.Score, b.Score)
		}
		return m.compare(0, 1) * cmp.Compare(b.Member, a.Member)
	})
	for i := range all {
		switch {
		case i == 0 || m.opts.Ties == leaderboard.Earliest:
			all[i].Rank = int64(i + 1)
		case all[i].Score == all[i-1].Score:
			all[i].Rank = all[i-1].Rank
		case m.opts.Ties == leaderboard.Dense:
			all[i].Rank = all[i-1].Rank + 1
		default:
			all[i].Rank = int64(i + 1)
		}
	}
	return all
}

func find(entries []leaderboard.Entry, member string) int {
	return slices.IndexFunc(entries, func(e leaderboard.Entry) bool { return e.Member == member })
}

// step makes one random change to both boards.
func (m *model) step(t *testing.T, b *leaderboard.Board, r *rand.Rand, member string) {
	ctx, at := t.Context(), find(m.entries, member)
	n := []float64{-1, 0, 1, 2, 0.1, 1e-7}[r.IntN(6)]
	score := n
	var got leaderboard.Entry
	switch r.IntN(4) {
	case 0:
		pt.Equal(t, pt.Must(b.Remove(ctx, member)), at >= 0)
		m.entries = slices.DeleteFunc(m.entries, func(e leaderboard.Entry) bool { return e.Member == member })
		return
	case 1:
		got = pt.Must(b.Set(ctx, member, n))
	case 2:
		if got = pt.Must(b.Add(ctx, member, n)); at >= 0 {
			score += m.entries[at].Score
		}
	default:
		if got = pt.Must(b.KeepBest(ctx, member, n)); at >= 0 && m.compare(m.entries[at].Score, n) < 0 {
			score = m.entries[at].Score
		}
	}
	if at < 0 || m.entries[at].Score != score {
		m.entries = slices.DeleteFunc(m.entries, func(e leaderboard.Entry) bool { return e.Member == member })
		m.entries = append(m.entries, leaderboard.Entry{Member: member, Score: score})
	}
	pt.Equal(t, got, m.ranked()[find(m.ranked(), member)])
}

func TestAgainstAModel(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, r := t.Context(), rand.New(rand.NewPCG(1, 2))
		for i := range 6 {
			m := &model{opts: leaderboard.Options{Ties: policies[i%3], LowestFirst: i < 3}}
			b := pt.Must(leaderboard.New(db, "game", m.opts))
			for range 60 {
				member := strconv.Itoa(r.IntN(9))
				m.step(t, b, r, member)
				all := m.ranked()
				if around, err := b.Around(ctx, member, 2); find(all, member) < 0 {
					pt.Is(t, err, relkey.ErrNotFound)
				} else {
					pt.Equal(t, around, all[max(0, find(all, member)-2):min(len(all), find(all, member)+3)])
				}
				all = slices.DeleteFunc(all, func(e leaderboard.Entry) bool { return e.Score < 0 || e.Score > 1 })
				offset := min(r.IntN(3), len(all))
				pt.Equal(t, fmt.Sprint(pt.Must(b.Between(ctx, 0, 1, offset, 3))), fmt.Sprint(all[offset:min(len(all), offset+3)]))
			}
			pt.Equal(t, pt.Must(b.Count(ctx)), int64(len(m.entries)))
			for _, e := range m.entries {
				pt.Must(b.Remove(ctx, e.Member))
			}
			pt.Equal(t, len(pt.Keys(t, db)), 0)
		}
	})
}

func TestRacingAdditionsAreExact(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx := t.Context()
		for _, ties := range policies {
			b := pt.Must(leaderboard.New(db, "game", leaderboard.Options{Ties: ties}))
			pt.Must(b.Set(ctx, "ann", 1<<53-65))
			pt.Race(64, func(int) { pt.Must(b.Add(ctx, "ann", 1)) })
			pt.Is(t, pt.Err(b.Add(ctx, "ann", 1)), relkey.ErrLimit)
			pt.Equal(t, pt.Must(b.Page(ctx, 0, 9)), []leaderboard.Entry{{"ann", 1<<53 - 1, 1}})
			pt.OK(t, b.Clear(ctx))
		}
	})
}

func TestPeriods(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, zone := t.Context(), time.FixedZone("", 8*3600)
		opts := leaderboard.Options{Ties: leaderboard.Earliest, Period: pattern.Week, Location: zone, Keep: time.Hour}
		b := pt.Must(leaderboard.New(db, "game", opts))
		monday := time.Date(2098, 12, 29, 0, 0, 0, 0, zone)
		pt.Must(b.At(monday.UTC()).Add(ctx, "ann", 1))
		pt.Must(b.At(monday.Add(-time.Second)).Add(ctx, "ann", 10))
		pt.Equal(t, pt.Must(b.Add(ctx, "ann", 100)).Score, 100)
		pt.Equal(t, pt.Must(b.At(monday.AddDate(0, 0, 6)).Get(ctx, "ann")).Score, 1)
		long := b.At(time.Unix(1e9, 0))
		pt.Invalid(t, pt.Err(long.Add(ctx, "ann", 1)), "2001-W36 ended more than Keep ago")
		pt.Equal(t, pt.Must(long.Count(ctx)), 0)
	})
}

func TestRefusals(t *testing.T) {
	ctx := t.Context()
	for _, ties := range policies {
		db, fill := pt.Full(t)
		pt.Invalid(t, pt.Err(leaderboard.New(db, "b", leaderboard.Options{Ties: 3})), "Ties")
		pt.Invalid(t, pt.Err(leaderboard.New(db, "b", leaderboard.Options{Keep: 1})), "Keep")
		b := pt.Must(leaderboard.New(db, "b", leaderboard.Options{Ties: ties}))
		pt.Invalid(t, pt.Err(b.Set(ctx, "ann", math.NaN())), "score")
		pt.Invalid(t, pt.Err(b.Add(ctx, "", 1)), "member")
		pt.Invalid(t, pt.Err(b.CountBetween(ctx, math.NaN(), 1)), "least")
		pt.Invalid(t, pt.Err(b.At(time.Time{}).Top(ctx, 1)), "At")
		pt.Is(t, pt.Err(b.Set(ctx, "ann", 1<<53)), relkey.ErrLimit)
		pt.Is(t, pt.Err(b.Around(ctx, "ann", 501)), relkey.ErrLimit)
		pt.Must(b.Set(ctx, "ann", 1))
		add := func() error { return pt.Err(b.Add(ctx, "ann", 1)) }
		pt.EachKeyDamaged(t, db, add)
		fill()
		pt.RefusedWhole(t, db, add)
		pt.Equal(t, pt.Must(b.Get(ctx, "ann")).Score, 1)
		pt.OK(t, b.Clear(ctx))
	}
}
