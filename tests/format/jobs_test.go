package format_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/pattern/queue"
	"github.com/relkey/relkey/pattern/timer"
)

func TestFormat1JobsMixWithLaterOnes(t *testing.T) {
	servertest.Each(t, func(t *testing.T, url string) {
		ctx, db := t.Context(), (*relkey.DB)(open(t, url, plainFixture, ""))
		jobs, timers := must(queue.New[string](db, "a", queue.Options{})), must(timer.New[string](db, "a", timer.Options{}))
		must(0, db.Transact(ctx, func(ctx context.Context) error {
			return errors.Join(errOf(jobs.Push(ctx, "last")), errOf(jobs.PushWith(ctx, "first", queue.PushOptions{Priority: 1})),
				timers.Cron(ctx, "t", "@yearly", nil, "chime"))
		}))
		var got []string
		for range 3 {
			got = append(got, must(jobs.TryTake(ctx)).Value)
		}
		got = append(got, must(timers.Get(ctx, "t")).Value)
		if want := []string{"first", "mail", "last", "chime"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		if stats := must(timers.Stats(ctx)); stats != (timer.Stats{Waiting: 1}) {
			t.Errorf("the timers are %+v", stats)
		}
	})
}
