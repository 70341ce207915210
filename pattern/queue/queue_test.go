package queue_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/testkit/servertest"
	pt "github.com/relkey/relkey/pattern/internal/patterntest"
	"github.com/relkey/relkey/pattern/queue"
)

var errFailure = errors.New("failure")

func numbers(db *relkey.DB, opts queue.Options) *queue.Queue[int] {
	if opts.OnError == nil {
		opts.OnError = func(error) {}
	}
	if opts.Lease == 0 {
		opts.Lease = time.Hour
	}
	return pt.Must(queue.New[int](db, "mail", opts))
}

func tag(db *relkey.DB) string { return "#queue:{" + pt.Namespace(db) + ":mail}" }

func upTo(n int) []int {
	values := make([]int, n)
	for i := range values {
		values[i] = i
	}
	return values
}

func dead(t *testing.T, q *queue.Queue[int]) (items []queue.Item[int]) {
	t.Helper()
	for item, err := range q.Dead(t.Context()) {
		items = append(items, pt.Must(item, err))
	}
	return items
}

func TestOrder(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		for stack, want := range map[bool][]int{false: {0, 1, 2, 3}, true: {3, 2, 1, 0}} {
			ctx, q := t.Context(), numbers(db, queue.Options{Stack: stack})
			ids := append(pt.Must(q.PushMany(ctx, upTo(3))), pt.Must(q.Push(ctx, 3)))
			for _, value := range want {
				item := pt.Must(q.TryTake(ctx))
				pt.Equal(t, fmt.Sprint(item.Value, item.ID, item.Attempt), fmt.Sprint(value, ids[value], 1))
				pt.OK(t, q.Ack(ctx, item))
				pt.Is(t, q.Ack(ctx, item), relkey.ErrConflict)
			}
			pt.Is(t, pt.Err(q.TryTake(ctx)), relkey.ErrNotFound)
			pt.OneTrip(t, func(ctx context.Context) { pt.Must(q.Push(ctx, math.MaxInt)) })
			var item queue.Item[int]
			pt.OneTrip(t, func(ctx context.Context) { item = pt.Must(q.Take(ctx)) })
			pt.OneTrip(t, func(ctx context.Context) { pt.OK(t, q.Ack(ctx, item)) })
			pt.Equal(t, item.Value, math.MaxInt)
		}
	})
}

func TestBlockedTakersEachGetOneItem(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		q, got := numbers(db, queue.Options{}), make([]int, 64)
		messages := pt.Listen(t, db, tag(db))
		time.AfterFunc(20*time.Millisecond, func() { pt.Must(q.PushMany(t.Context(), upTo(64))) })
		pt.Race(64, func(i int) { got[i] = pt.Must(q.Take(t.Context())).Value })
		pt.Receive(t, messages)
		slices.Sort(got)
		pt.Equal(t, got, upTo(64))
		pt.Equal(t, pt.Must(q.Stats(t.Context())), queue.Stats{Taken: 64})
		pt.OK(t, q.Clear(t.Context()))
	})
}

func TestABlockedTakeEndsWithItsContextAndTakesNothingLater(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		q := numbers(db, queue.Options{})
		pt.Race(4, func(int) {
			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
			defer cancel()
			pt.Is(t, pt.Err(q.Take(ctx)), context.DeadlineExceeded)
		})
		pt.Must(q.Push(t.Context(), 1))
		pt.OK(t, q.Ack(t.Context(), pt.Must(q.TryTake(t.Context()))))
	})
}

func TestASilentTakersItemComesBack(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, q := t.Context(), numbers(db, queue.Options{Lease: 20 * time.Millisecond, MaxAttempts: 2})
		pt.Must(q.Push(ctx, 7))
		first, second := pt.Must(q.Take(ctx)), pt.Must(q.Take(ctx))
		pt.Equal(t, fmt.Sprint(second.ID, second.Value, second.Attempt), fmt.Sprint(first.ID, 7, 2))
		for _, err := range []error{q.Ack(ctx, first), q.Extend(ctx, first), q.Fail(ctx, first, errFailure)} {
			pt.Is(t, err, relkey.ErrConflict)
		}
		time.Sleep(30 * time.Millisecond)
		pt.Must(q.Push(ctx, 8))
		next := pt.Must(q.TryTake(ctx))
		pt.Equal(t, next.Value, 8)
		pt.OK(t, q.Ack(ctx, next))
		pt.Equal(t, dead(t, q), []queue.Item[int]{{ID: first.ID, Value: 7, Attempt: 2, Failure: "the lease ended without a word from the worker"}})
		pt.Equal(t, pt.Must(q.Discard(ctx, first.ID)), true)
	})
}

func TestTryTakeDoesNotWaitBehindABlockedTake(t *testing.T) {
	db := pt.Redis(t)
	q := numbers(db, queue.Options{})
	traces := make(chan *conn.Trace, 1)
	stop := pt.Background(t, func(ctx context.Context) error {
		ctx, trace := conn.WithTrace(ctx)
		traces <- trace
		pt.Is(t, pt.Err(q.Take(ctx)), context.Canceled)
		return nil
	})
	taker := pt.Receive(t, traces)
	pt.Eventually(t, "Take has found nothing, and waits", func() bool { return taker.RoundTrips() > 1 })
	// A last attempt whose lease has ended makes the first look come back empty-handed.
	defer pt.Purge(t, db)
	pt.Do(t, db, "HSET", tag(db)+":state", "spent", "10 R 0 0 ")
	pt.Do(t, db, "ZADD", tag(db)+":taken", "1", "spent")
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	pt.Is(t, pt.Err(q.TryTake(ctx)), relkey.ErrNotFound)
	stop()
}

func TestAnItemWhosePayloadIsGoneIsReported(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, q := t.Context(), numbers(db, queue.Options{})
		id := pt.Must(q.Push(ctx, 7))
		pt.Do(t, db, "DEL", tag(db)+":data")
		pt.Is(t, pt.Err(q.TryTake(ctx)), relkey.ErrDamaged)
		pt.Equal(t, pt.Must(q.Stats(ctx)), queue.Stats{Dead: 1})
		pt.Equal(t, pt.Must(q.Discard(ctx, id)), true)
	})
}

func TestAHandlerIsCancelledWhenItsLeaseCannotBeRenewed(t *testing.T) {
	db := pt.Connect(t, servertest.StartRedis(t).URL, "")
	q, causes := numbers(db, queue.Options{Lease: 100 * time.Millisecond}), make(chan error, 1)
	pt.Must(q.Push(t.Context(), 7))
	pt.Background(t, func(ctx context.Context) error {
		return q.Work(ctx, 1, func(ctx context.Context, _ queue.Item[int]) error {
			pt.Do(t, db, "ACL", "SETUSER", "default", "-eval", "-evalsha")
			<-ctx.Done()
			causes <- context.Cause(ctx)
			return nil
		})
	})
	pt.Is(t, pt.Receive(t, causes), relkey.ErrConflict)
}

func TestExtendKeepsAnItem(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, q := t.Context(), numbers(db, queue.Options{})
		pt.Must(q.Push(ctx, 7))
		item := pt.Must(numbers(db, queue.Options{Lease: 10 * time.Millisecond}).Take(ctx))
		pt.OK(t, q.Extend(ctx, item))
		time.Sleep(20 * time.Millisecond)
		pt.Is(t, pt.Err(q.TryTake(ctx)), relkey.ErrNotFound)
		pt.OK(t, q.Ack(ctx, item))
	})
}

func TestRetriesBackOffAndEndAsADeadLetter(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, q := t.Context(), numbers(db, queue.Options{MaxAttempts: 3, Backoff: 40 * time.Millisecond})
		id, failed := pt.Must(q.Push(ctx, 7)), time.Now()
		for i, least := range []time.Duration{0, 30 * time.Millisecond, 60 * time.Millisecond} {
			item := pt.Must(q.Take(ctx))
			pt.Equal(t, item.Attempt, i+1)
			pt.Equal(t, time.Since(failed) >= least, true)
			pt.Equal(t, pt.Must(q.Revive(ctx, id)) || pt.Must(q.Discard(ctx, id)), false)
			failed = time.Now()
			pt.OK(t, q.Fail(ctx, item, fmt.Errorf("try %d:\n100%% 坏", i+1)))
		}
		pt.Equal(t, dead(t, q), []queue.Item[int]{{ID: id, Value: 7, Attempt: 3, Failure: "try 3:\n100% 坏"}})
		pt.Equal(t, pt.Must(q.Stats(ctx)), queue.Stats{Dead: 1})
		pt.Equal(t, pt.Must(q.Revive(ctx, id)), true)
		pt.Equal(t, pt.Must(q.Stats(ctx)), queue.Stats{Ready: 1})
		item := pt.Must(q.TryTake(ctx))
		pt.Equal(t, item.Attempt, 1)
		pt.OK(t, numbers(db, queue.Options{Backoff: time.Hour}).Fail(ctx, item, errFailure))
		pt.Equal(t, pt.Must(q.Stats(ctx)), queue.Stats{Waiting: 1})
		pt.OK(t, q.Clear(ctx))
	})
}

func TestDeadLettersCanBeDiscardedWhileListed(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, q := t.Context(), numbers(db, queue.Options{})
		pt.Must(q.PushMany(ctx, upTo(130)))
		stop := pt.Background(t, func(ctx context.Context) error {
			return q.Work(ctx, 16, func(context.Context, queue.Item[int]) error { return fmt.Errorf("bad: %w", queue.ErrNoRetry) })
		})
		awaitStats(t, q, queue.Stats{Dead: 130})
		stop()
		var values []int
		for item, err := range q.Dead(ctx) {
			values = append(values, pt.Must(item, err).Value)
			pt.Equal(t, pt.Must(q.Discard(ctx, item.ID)), true)
		}
		slices.Sort(values)
		pt.Equal(t, values, upTo(130))
	})
}

func TestAnItemOfAnotherTypeBlocksNothing(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, q := t.Context(), numbers(db, queue.Options{MaxAttempts: 1})
		pt.Must(pt.Must(queue.New[string](db, "mail", queue.Options{})).PushMany(ctx, []string{"text", "7"}))
		pt.Is(t, pt.Err(q.Take(ctx)), relkey.ErrDamaged)
		pt.Equal(t, pt.Must(q.Take(ctx)).Value, 7)
		pt.Equal(t, dead(t, q)[0].Value, 0)
		pt.OK(t, q.Clear(ctx))
	})
}

func TestAFullServerCanBeDrained(t *testing.T) {
	db, fill := pt.Full(t)
	ctx, q := t.Context(), numbers(db, queue.Options{Backoff: time.Millisecond})
	pt.Must(q.Push(ctx, 1))
	fill()
	pt.Refused(t, pt.Err(q.Push(ctx, 2)))
	item := pt.Must(q.Take(ctx))
	pt.OK(t, q.Extend(ctx, item))
	pt.OK(t, q.Fail(ctx, item, errFailure))
	pt.OK(t, q.Ack(ctx, pt.Must(q.Take(ctx))))
	pt.Equal(t, len(pt.Keys(t, db)), 0)
}

func TestDamageChangesNothing(t *testing.T) {
	db, ctx := pt.Redis(t), t.Context()
	q := numbers(db, queue.Options{})
	var keys []string
	for _, suffix := range []string{"ready", "due", "taken", "dead", "data", "state"} {
		keys = append(keys, tag(db)+":"+suffix)
	}
	for _, op := range []func(taken queue.Item[int], deadID string) error{
		func(queue.Item[int], string) error { return pt.Err(q.Push(ctx, 1)) },
		func(queue.Item[int], string) error { return pt.Err(q.TryTake(ctx)) },
		func(taken queue.Item[int], _ string) error { return q.Ack(ctx, taken) },
		func(taken queue.Item[int], _ string) error { return q.Extend(ctx, taken) },
		func(taken queue.Item[int], _ string) error { return q.Fail(ctx, taken, errFailure) },
		func(taken queue.Item[int], _ string) error { return q.Fail(ctx, taken, queue.ErrNoRetry) },
		func(_ queue.Item[int], id string) error { return pt.Err(q.Revive(ctx, id)) },
		func(_ queue.Item[int], id string) error { return pt.Err(q.Discard(ctx, id)) },
	} {
		pt.AnyKeyDamaged(t, db, keys, func() func() error {
			ids := pt.Must(q.PushMany(ctx, upTo(3)))
			pt.OK(t, q.Fail(ctx, pt.Must(q.Take(ctx)), queue.ErrNoRetry))
			taken := pt.Must(q.Take(ctx))
			return func() error { return op(taken, ids[0]) }
		})
	}
}

func TestNonsenseIsRefused(t *testing.T) {
	db, ctx := pt.Redis(t), t.Context()
	for arg, opts := range map[string]queue.Options{
		"Lease": {Lease: -1}, "MaxAttempts": {MaxAttempts: -1}, ": Backoff": {Backoff: -1}, "MaxBackoff": {Backoff: 2, MaxBackoff: 1},
	} {
		pt.Invalid(t, pt.Err(queue.New[int](db, "mail", opts)), arg)
	}
	q := numbers(db, queue.Options{})
	pt.Is(t, pt.Err(q.PushMany(ctx, upTo(1001))), relkey.ErrLimit)
	pt.Invalid(t, q.Ack(ctx, queue.Item[int]{ID: "x"}), "item")
	pt.Invalid(t, q.Fail(ctx, queue.Item[int]{}, nil), "cause")
	pt.Invalid(t, q.Work(ctx, 0, nil), "workers")
	pt.Invalid(t, q.Work(ctx, 1, nil), "handle")
	floats := pt.Must(queue.New[float64](db, "mail", queue.Options{}))
	pt.Invalid(t, pt.Err(floats.PushMany(ctx, []float64{1, math.NaN()})), "value")
}
