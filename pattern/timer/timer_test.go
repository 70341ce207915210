package timer_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/relkey/relkey"
	pt "github.com/relkey/relkey/pattern/internal/patterntest"
	"github.com/relkey/relkey/pattern/timer"
)

type task = timer.Task[int]

var errFailure = errors.New("failure")

// The child prints each task that it has finished, and says so if it was early.
func TestMain(m *testing.M) {
	pt.Main(m, func(ctx context.Context, db *relkey.DB) error {
		timers := orders(db, timer.Options{Lease: 500 * time.Millisecond, MaxAttempts: 1000})
		return timers.Work(ctx, 16, func(_ context.Context, task task) error {
			if time.Now().Before(task.Due) {
				fmt.Println("early")
			}
			time.Sleep(2 * time.Millisecond)
			_, err := fmt.Println(task.ID)
			return err
		})
	})
}

func orders(db *relkey.DB, opts timer.Options) *timer.Timers[int] {
	opts.OnError = func(error) {}
	if opts.Lease == 0 {
		opts.Lease = time.Hour
	}
	return pt.Must(timer.New[int](db, "orders", opts))
}

func work(t testing.TB, timers *timer.Timers[int], handle func(context.Context, task) error) (stop func()) {
	t.Helper()
	return pt.Background(t, func(ctx context.Context) error { return timers.Work(ctx, 16, handle) })
}

// fire starts workers that send each task, and then answer with result.
func fire(t testing.TB, timers *timer.Timers[int], workers int, result error) <-chan task {
	t.Helper()
	fired := make(chan task)
	for range workers {
		work(t, timers, func(ctx context.Context, task task) error {
			if time.Now().Before(task.Due) {
				t.Errorf("%+v is early", task)
			}
			select {
			case fired <- task:
			case <-ctx.Done():
			}
			return result
		})
	}
	return fired
}

func awaitStats(t testing.TB, timers *timer.Timers[int], want timer.Stats) {
	t.Helper()
	pt.Eventually(t, fmt.Sprintf("the timers are at %+v", want), func() bool { return pt.Must(timers.Stats(t.Context())) == want })
}

// setMany sets the timers 0 to n-1.
func setMany(t *testing.T, timers *timer.Timers[int], n int, due func(i int) time.Time) {
	t.Helper()
	pt.Race(50, func(first int) {
		for i := first; i < n; i += 50 {
			pt.Equal(t, timers.At(t.Context(), strconv.Itoa(i), due(i), i), nil)
		}
	})
}

func TestNoTaskIsEarly(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, timers := t.Context(), orders(db, timer.Options{})
		fired := fire(t, timers, 2, nil)
		for i := range 10 {
			delay := time.Duration(i) * 1700 * time.Microsecond
			due := time.Now().Add(delay)
			if i%2 == 1 {
				pt.OK(t, timers.After(ctx, "a", delay, i))
			} else {
				pt.OK(t, timers.At(ctx, "a", due, i))
			}
			got := pt.Receive(t, fired)
			pt.Equal(t, fmt.Sprint(got.ID, got.Value, got.Attempt, got.Due.Before(due)), fmt.Sprint("a", i, 1, false))
		}
		awaitStats(t, timers, timer.Stats{})
	})
}

// A dispatcher that is awake for one task must leave the next millisecond's alone.
func TestNoNeighbourIsEarly(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		timers, start := orders(db, timer.Options{Shards: 1}), time.Now().Add(100*time.Millisecond)
		fired := fire(t, timers, 2, nil)
		setMany(t, timers, 200, func(i int) time.Time { return start.Add(time.Duration(i) * time.Millisecond) })
		for range 200 {
			pt.Receive(t, fired)
		}
		awaitStats(t, timers, timer.Stats{})
	})
}

func TestReplaceRescheduleAndCancel(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, timers := t.Context(), orders(db, timer.Options{})
		far := time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC).Local()
		pt.OK(t, timers.After(ctx, "a", 0, 1))
		pt.OneTrip(t, func(ctx context.Context) { pt.OK(t, timers.At(ctx, "a", far, 2)) })
		pt.OK(t, timers.After(ctx, "b", 0, 3))
		pt.Equal(t, pt.Must(timers.Stats(ctx)), timer.Stats{Ready: 1, Waiting: 1})
		pt.Equal(t, pt.Must(timers.Get(ctx, "a")), task{ID: "a", Value: 2, Due: far})
		pt.Equal(t, pt.Must(timers.Cancel(ctx, "b")), true)
		pt.Equal(t, pt.Must(timers.Cancel(ctx, "b")) || pt.Must(timers.Reschedule(ctx, "b", far)), false)
		pt.Is(t, pt.Err(timers.Get(ctx, "b")), relkey.ErrNotFound)

		fired, past := fire(t, timers, 1, nil), time.Unix(1, 0)
		pt.Equal(t, pt.Must(timers.Reschedule(ctx, "a", past)), true)
		pt.Equal(t, pt.Receive(t, fired), task{ID: "a", Value: 2, Due: past, Attempt: 1})
		awaitStats(t, timers, timer.Stats{})
	})
}

func TestOnlyANearTimerWakesTheWorkers(t *testing.T) {
	db := pt.Redis(t)
	ctx, timers, channel := t.Context(), orders(db, timer.Options{}), "#timer:{"+pt.Namespace(db)+":orders}"
	messages := pt.Listen(t, db, channel)
	pt.OK(t, timers.After(ctx, "far", time.Hour, 1))
	pt.Do(t, db, "PUBLISH", channel, "between")
	pt.OK(t, timers.After(ctx, "near", time.Second, 1))
	pt.Equal(t, []string{pt.Receive(t, messages), pt.Receive(t, messages)}, []string{"between", ""})
	pt.OK(t, timers.Clear(ctx))
}

func TestManyThatFellDueWhileNobodyWorkedRunOnceEach(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		n, opts := 10_000, timer.Options{Shards: 1}
		if !strings.HasSuffix(t.Name(), "/redis") {
			n, opts = 300, timer.Options{}
		}
		timers, due := orders(db, opts), time.Now()
		setMany(t, timers, n, func(int) time.Time { return due })
		runs := make([]atomic.Int64, n)
		for range 3 {
			pt.Background(t, func(ctx context.Context) error {
				return timers.Work(ctx, 500, func(_ context.Context, task task) error {
					runs[task.Value].Add(1)
					return nil
				})
			})
		}
		awaitStats(t, timers, timer.Stats{})
		for i := range runs {
			pt.Equal(t, runs[i].Load(), 1)
		}
	})
}

func TestKilledDispatchersLoseNothing(t *testing.T) {
	const n = 10_000
	db, start := pt.Redis(t), time.Now()
	timers := orders(db, timer.Options{})
	setMany(t, timers, n, func(i int) time.Time { return start.Add(time.Duration(i) * 300 * time.Microsecond) })
	pt.Equal(t, len(pt.Keys(t, db)), 4*8)
	done := pt.WorkUnderKills(t, db, n)
	pt.Equal(t, done["early"], 0)
	for i := range n {
		pt.Equal(t, done[strconv.Itoa(i)] > 0, true)
	}
	awaitStats(t, timers, timer.Stats{})
}

func TestAHandlerMaySetItsOwnTimer(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		timers := orders(db, timer.Options{})
		pt.OK(t, timers.After(t.Context(), "a", 0, 1))
		stop := work(t, timers, func(ctx context.Context, task task) error { return timers.After(ctx, task.ID, time.Hour, 2) })
		awaitStats(t, timers, timer.Stats{Waiting: 1})
		stop()
		pt.Equal(t, pt.Must(timers.Get(t.Context(), "a")).Value, 2)
		pt.OK(t, timers.Clear(t.Context()))
	})
}

func TestCancelReachesARunningHandler(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		timers, causes := orders(db, timer.Options{Lease: 300 * time.Millisecond}), make(chan error, 10)
		pt.OK(t, timers.Every(t.Context(), "a", time.Millisecond, 1))
		work(t, timers, func(ctx context.Context, task task) error {
			_, _ = timers.Cancel(ctx, task.ID)
			<-ctx.Done()
			causes <- context.Cause(ctx)
			return errFailure
		})
		pt.Is(t, pt.Receive(t, causes), relkey.ErrConflict)
	})
}

func TestAFailingTaskEndsAsADeadLetter(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, due := t.Context(), time.Unix(5, 0)
		timers := orders(db, timer.Options{MaxAttempts: 2, Backoff: time.Millisecond})
		fired := fire(t, timers, 1, errFailure)
		pt.OK(t, timers.At(ctx, "a", due, 7))
		for range 2 {
			for attempt := range 2 {
				pt.Equal(t, pt.Receive(t, fired), task{ID: "a", Value: 7, Due: due, Attempt: attempt + 1})
			}
			awaitStats(t, timers, timer.Stats{Dead: 1})
			for letter, err := range timers.Dead(ctx) {
				pt.Equal(t, pt.Must(letter, err), task{ID: "a", Value: 7, Due: due, Attempt: 2, Failure: "failure"})
				pt.Must(timers.Reschedule(ctx, letter.ID, due))
			}
		}
		pt.Must(timers.Cancel(ctx, "a"))
	})
}

func TestAFullServerStillFires(t *testing.T) {
	db, fill := pt.Full(t)
	ctx, timers := t.Context(), orders(db, timer.Options{})
	pt.OK(t, timers.Every(ctx, "a", 10*time.Millisecond, 1))
	fill()
	pt.Refused(t, timers.After(ctx, "a", time.Hour, 2))
	fired := fire(t, timers, 1, nil)
	pt.Equal(t, pt.Receive(t, fired).Value+pt.Receive(t, fired).Value, 2)
	pt.Equal(t, pt.Must(timers.Cancel(ctx, "a")), true)
	pt.Eventually(t, "only the number of shards is left", func() bool {
		return !slices.ContainsFunc(pt.Keys(t, db), func(key string) bool { return !strings.HasSuffix(key, ":shards") })
	})
}

func TestDamageChangesNothing(t *testing.T) {
	db, ctx := pt.Redis(t), t.Context()
	timers := orders(db, timer.Options{Shards: 1})
	var keys []string
	for _, suffix := range []string{"due", "taken", "dead", "data", "state"} {
		keys = append(keys, "#timer:{"+pt.Namespace(db)+":orders:0}:"+suffix)
	}
	for _, op := range []func() error{
		func() error { return timers.After(ctx, "a", time.Minute, 2) },
		func() error { return timers.Every(ctx, "b", time.Minute, 2) },
		func() error { return pt.Err(timers.Reschedule(ctx, "a", time.Now())) },
		func() error { return pt.Err(timers.Cancel(ctx, "a")) },
	} {
		pt.AnyKeyDamaged(t, db, keys, func() func() error {
			pt.OK(t, timers.After(ctx, "a", time.Hour, 1))
			return op
		})
	}
	pt.Do(t, db, "SET", keys[0], "foreign", "EX", "600")
	pt.Is(t, timers.Work(ctx, 1, func(context.Context, task) error { return nil }), relkey.ErrDamaged)
}

func TestNonsenseIsRefused(t *testing.T) {
	db, ctx := pt.Redis(t), t.Context()
	pt.Invalid(t, pt.Err(timer.New[int](db, "orders", timer.Options{Shards: -1})), "Shards")
	timers := orders(db, timer.Options{})
	pt.Invalid(t, timers.After(ctx, "", 0, 1), "id")
	pt.Invalid(t, pt.Err(timers.Get(ctx, "")), "id")
	pt.Invalid(t, timers.After(ctx, "a", -1, 1), "delay")
	pt.Invalid(t, timers.At(ctx, "a", time.Time{}, 1), "at must")
	pt.Invalid(t, pt.Err(timers.Reschedule(ctx, "a", time.Time{})), "at must")
	pt.Invalid(t, timers.Every(ctx, "a", 0, 1), "interval")
	pt.Invalid(t, timers.EveryFrom(ctx, "a", time.Time{}, 1, 1), "start")
}
