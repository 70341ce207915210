package activity

import (
	"context"
	"iter"
	"time"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/pattern"
	"github.com/relkey/relkey/pattern/internal/base"
	"github.com/relkey/relkey/pattern/internal/check"
	"github.com/relkey/relkey/pattern/internal/period"
)

// Count returns how many ids have been active in the Day, ISO Week, Month or
// Year that holds today.
func (t *Tracker) Count(ctx context.Context, p pattern.Period) (_ int64, err error) {
	ctx, call := t.bitmaps.h.Begin(ctx, "Count")
	defer call.End(&err)
	h := t.bitmaps.h
	calendar, err := period.New(p, t.opts.Location)
	err = h.Check(check.That(p >= pattern.Day, "the period must be Day, Week, Month or Year"), err)
	var at time.Time
	if t.at != nil {
		at, err = *t.at, h.Check(err, check.Time("At", *t.at))
	} else if err == nil {
		at, err = h.Now(ctx)
	}
	if err != nil {
		return 0, err
	}
	span := calendar.Span(at)
	return t.CountOnAny(ctx, span.Start, span.End.Add(-1))
}

// CountOnAny returns how many ids were active on any day of a range.
func (t *Tracker) CountOnAny(ctx context.Context, from, to time.Time) (_ int64, err error) {
	ctx, call := t.bitmaps.h.Begin(ctx, "CountOnAny")
	defer call.End(&err)
	return t.count(ctx, "OR", from, to)
}

// CountOnAll returns how many ids were active on every day of a range.
func (t *Tracker) CountOnAll(ctx context.Context, from, to time.Time) (_ int64, err error) {
	ctx, call := t.bitmaps.h.Begin(ctx, "CountOnAll")
	defer call.End(&err)
	return t.count(ctx, "AND", from, to)
}

// OnAny yields the ids that CountOnAny counts, in rising order. An error ends
// the sequence.
func (t *Tracker) OnAny(ctx context.Context, from, to time.Time) iter.Seq2[int64, error] {
	return base.Observe(ctx, t.bitmaps.h, "OnAny", func(ctx context.Context) iter.Seq2[int64, error] {
		return t.list(ctx, "OR", from, to)
	})
}

// OnAll yields the ids that CountOnAll counts, in rising order. An error ends
// the sequence.
func (t *Tracker) OnAll(ctx context.Context, from, to time.Time) iter.Seq2[int64, error] {
	return base.Observe(ctx, t.bitmaps.h, "OnAll", func(ctx context.Context) iter.Seq2[int64, error] {
		return t.list(ctx, "AND", from, to)
	})
}

// Retention returns, for each day of a range, how many of the ids that were
// active on its first day were active on that day. So the first number is the
// size of the cohort, and the eighth is its seven-day retention.
func (t *Tracker) Retention(ctx context.Context, from, to time.Time) (_ []int64, err error) {
	ctx, call := t.bitmaps.h.Begin(ctx, "Retention")
	defer call.End(&err)
	days, err := t.between(from, to)
	if err != nil {
		return nil, err
	}
	totals := make([]int64, len(days))
	err = t.bitmaps.each(ctx, retentionScript, labelsOf(days), nil, func(_ int64, reply rueidis.RedisMessage) (bool, error) {
		counts, err := reply.AsIntSlice()
		for i, n := range counts {
			totals[i] += n
		}
		return true, err
	})
	if err != nil {
		return nil, err
	}
	return totals, nil
}

func (t *Tracker) count(ctx context.Context, operator string, from, to time.Time) (int64, error) {
	days, err := t.between(from, to)
	if err != nil {
		return 0, err
	}
	return t.bitmaps.count(ctx, operator, labelsOf(days))
}

func (t *Tracker) list(ctx context.Context, operator string, from, to time.Time) iter.Seq2[int64, error] {
	return base.Walk(func(yield func([]int64) bool) error {
		days, err := t.between(from, to)
		if err != nil {
			return err
		}
		return t.bitmaps.list(ctx, operator, labelsOf(days), yield)
	})
}
