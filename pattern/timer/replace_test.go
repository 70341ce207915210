package timer_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/relkey/relkey"
	pt "github.com/relkey/relkey/pattern/internal/patterntest"
	"github.com/relkey/relkey/pattern/timer"
)

func TestATimerThatIsSetAgainWaitsForItsHandler(t *testing.T) {
	for name, setAgain := range map[string]func(context.Context, *timer.Timers[int]) error{
		"set": func(ctx context.Context, timers *timer.Timers[int]) error { return timers.After(ctx, "a", 0, 2) },
		"move": func(ctx context.Context, timers *timer.Timers[int]) error {
			return pt.Err(timers.Reschedule(ctx, "a", time.Unix(1, 0)))
		},
		"clear and set": func(ctx context.Context, timers *timer.Timers[int]) error {
			return errors.Join(timers.Clear(ctx), timers.After(ctx, "a", 0, 2))
		},
		"cancel and set": func(ctx context.Context, timers *timer.Timers[int]) error {
			pt.Must(timers.Cancel(ctx, "a"))
			return timers.After(ctx, "a", 0, 2)
		},
	} {
		t.Run(name, func(t *testing.T) {
			pt.Each(t, func(t *testing.T, db *relkey.DB) {
				ctx, timers := t.Context(), orders(db, timer.Options{Shards: 1})
				started, finish := make(chan task, 9), make(chan struct{})
				work(t, timers, func(ctx context.Context, task task) error {
					started <- task
					select {
					case <-finish:
					case <-ctx.Done():
					}
					return nil
				})
				pt.OK(t, timers.After(ctx, "a", 0, 1))
				pt.Receive(t, started)
				pt.OK(t, setAgain(ctx, timers))
				pt.OK(t, setAgain(ctx, timers))
				// A timer that is due later shows that the worker has passed over the first.
				pt.OK(t, timers.After(ctx, "witness", 20*time.Millisecond, 0))
				if second := pt.Receive(t, started); second.ID != "witness" {
					t.Fatalf("%+v started while its handler ran", second)
				}
				close(finish)
				again := pt.Receive(t, started)
				pt.Equal(t, again.ID == "a" && again.Attempt == 1, true)
				awaitStats(t, timers, timer.Stats{})
			})
		})
	}
}

func TestAReplacedHandlerKeepsItsLeaseUntilItReturns(t *testing.T) {
	t.Parallel()
	const lease = time.Second
	timers := orders(pt.Redis(t), timer.Options{Lease: lease})
	events := make(chan string, 9)
	pt.OK(t, timers.After(t.Context(), "a", 0, 1))
	work(t, timers, func(ctx context.Context, task task) error {
		if task.Value == 2 {
			events <- "second started"
			return nil
		}
		pt.Equal(t, timers.After(ctx, "a", 0, 2), nil)
		<-ctx.Done()
		time.Sleep(lease)
		events <- "first returned"
		return errFailure
	})
	pt.Equal(t, []string{pt.Receive(t, events), pt.Receive(t, events)}, []string{"first returned", "second started"})
	awaitStats(t, timers, timer.Stats{})
}

func TestClearRemovesMoreTimersThanOnePage(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		timers := orders(db, timer.Options{Shards: 1})
		setMany(t, timers, 700, func(int) time.Time { return time.Unix(1, 0) })
		pt.OK(t, timers.Clear(t.Context()))
		pt.Equal(t, len(pt.Keys(t, db)), 0)
	})
}
