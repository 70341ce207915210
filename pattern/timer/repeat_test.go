package timer_test

import (
	"context"
	"testing"
	"time"

	"github.com/relkey/relkey"
	pt "github.com/relkey/relkey/pattern/internal/patterntest"
	"github.com/relkey/relkey/pattern/timer"
)

func TestManySchedulersFireEachTickOnce(t *testing.T) {
	const interval = 15 * time.Millisecond
	start := time.UnixMilli(7)
	for name, set := range map[string]func(context.Context, *timer.Timers[int]) error{
		"Every": func(ctx context.Context, t *timer.Timers[int]) error { return t.Every(ctx, "a", interval, 1) },
		"EveryFrom": func(ctx context.Context, t *timer.Timers[int]) error {
			return t.EveryFrom(ctx, "a", start, interval, 1)
		},
	} {
		t.Run(name, func(t *testing.T) {
			pt.Each(t, func(t *testing.T, db *relkey.DB) {
				timers := orders(db, timer.Options{})
				pt.OK(t, set(t.Context(), timers))
				fired := fire(t, timers, 3, nil)
				last := pt.Receive(t, fired)
				for range 10 {
					pt.Race(4, func(int) { pt.Equal(t, set(t.Context(), timers), nil) })
					next := pt.Receive(t, fired)
					if gap := next.Due.Sub(last.Due); gap <= 0 || gap%interval != 0 || next.Attempt != 1 || next.Interval != interval {
						t.Errorf("%+v follows %+v", next, last)
					}
					last = next
				}
				pt.Equal(t, pt.Must(timers.Cancel(t.Context(), "a")), true)
			})
		})
	}
}

func TestSettingAgainKeepsOnlyTheSameTicks(t *testing.T) {
	const day = 24 * time.Hour
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, timers := t.Context(), orders(db, timer.Options{})
		soon := time.UnixMilli(time.Now().Add(time.Hour).UnixMilli())
		for i, c := range []struct{ start, interval, due time.Duration }{
			{-100 * day, day, 0}, {3 * day, day, 3 * day}, {2 * day, day, 2 * day}, {-day, day, 0},
			{time.Minute - day, day, time.Minute}, {time.Minute - day, 2 * day, time.Minute + day},
		} {
			pt.OK(t, timers.EveryFrom(ctx, "a", soon.Add(c.start), c.interval, i))
			pt.OK(t, timers.Every(ctx, "a", c.interval, -i))
			pt.Equal(t, pt.Must(timers.Get(ctx, "a")), task{ID: "a", Value: -i, Due: soon.Add(c.due), Interval: c.interval})
		}
		pt.OK(t, timers.Clear(ctx))
	})
}

func TestMissedTicksBecomeOneRunAndFailuresEndNoTimer(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		for name, c := range map[string]struct {
			opts   timer.Options
			result error
			runs   int
		}{
			"success":           {timer.Options{}, nil, 1},
			"no attempts left":  {timer.Options{MaxAttempts: 2, Backoff: time.Millisecond}, errFailure, 2},
			"retry is too late": {timer.Options{Backoff: 10 * time.Hour}, errFailure, 1},
		} {
			t.Run(name, func(t *testing.T) {
				ctx, timers := t.Context(), orders(db, c.opts)
				missed := time.UnixMilli(time.Now().Add(-10*time.Hour - time.Minute).UnixMilli())
				pt.OK(t, timers.Every(ctx, "a", time.Hour, 1))
				pt.Must(timers.Reschedule(ctx, "a", missed))
				pt.OK(t, timers.EveryFrom(ctx, "a", missed.Add(-time.Hour), time.Hour, 1))
				fired := fire(t, timers, 1, c.result)
				for range c.runs {
					pt.Equal(t, pt.Receive(t, fired).Due, missed)
				}
				awaitStats(t, timers, timer.Stats{Waiting: 1})
				pt.Equal(t, pt.Must(timers.Get(ctx, "a")), task{ID: "a", Value: 1, Due: missed.Add(11 * time.Hour), Interval: time.Hour})
				pt.OK(t, timers.Clear(ctx))
			})
		}
	})
}
