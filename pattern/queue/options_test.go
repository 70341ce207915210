package queue_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/relkey/relkey"
	pt "github.com/relkey/relkey/pattern/internal/patterntest"
	"github.com/relkey/relkey/pattern/queue"
)

// drain takes and acknowledges all that is ready.
func drain(t *testing.T, q *queue.Queue[int]) (values []int) {
	t.Helper()
	for {
		item, err := q.TryTake(t.Context())
		if errors.Is(err, relkey.ErrNotFound) {
			return values
		}
		pt.OK(t, errors.Join(err, q.Ack(t.Context(), item)))
		values = append(values, item.Value)
	}
}

func TestPrioritiesAndDelays(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, q := t.Context(), numbers(db, queue.Options{Backoff: time.Millisecond})
		for value, priority := range []int{0, 1, 1000, 1, 0, 1000, 1} {
			pt.Must(q.PushWith(ctx, value, queue.PushOptions{Priority: priority}))
		}
		pt.Equal(t, drain(t, q), []int{2, 5, 1, 3, 6, 0, 4})

		// A priority outlasts a back-off, a delay and a death.
		pt.Must(q.PushWith(ctx, 0, queue.PushOptions{Priority: 7}))
		revived := pt.Must(q.PushWith(ctx, 1, queue.PushOptions{Priority: 6}))
		retried, buried := pt.Must(q.Take(ctx)), pt.Must(q.Take(ctx))
		pt.OK(t, errors.Join(q.Fail(ctx, retried, errFailure), q.Fail(ctx, buried, queue.ErrNoRetry)))
		pt.Must(q.Revive(ctx, revived))
		for value, o := range map[int]queue.PushOptions{
			2: {}, 3: {Delay: time.Millisecond}, 4: {Priority: 2}, 5: {Priority: 9, Delay: time.Millisecond},
			6: {Priority: 1, At: time.Unix(1, 0)}, 7: {Priority: 9, Delay: time.Hour}, 8: {At: time.Now().Add(time.Hour)},
		} {
			pt.Must(q.PushWith(ctx, value, o))
		}
		awaitStats(t, q, queue.Stats{Ready: 7, Waiting: 2})
		pt.Equal(t, drain(t, q), []int{5, 0, 1, 4, 6, 3, 2})
		pt.OK(t, q.Clear(ctx))

		for arg, o := range map[string]queue.PushOptions{
			"Priority": {Priority: -1}, "Delay must": {Delay: -1}, "At must be": {At: time.Unix(-1, 0)}, "both": {Delay: 1, At: time.Now()},
		} {
			pt.Invalid(t, pt.Err(q.PushWith(ctx, 0, o)), arg)
		}
	})
}

func TestAUniqueKeyIsHeldUntilItsItemIsDoneOrDead(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, q := t.Context(), numbers(db, queue.Options{})
		push := func(value int) string { return pt.Must(q.PushWith(ctx, value, queue.PushOptions{Unique: "a, b"})) }
		ids := make([]string, 8)
		pt.Race(len(ids), func(i int) { ids[i] = push(1) })
		item := pt.Must(q.TryTake(ctx))
		for _, id := range slices.Concat(ids, []string{push(2)}) {
			pt.Equal(t, id, item.ID)
		}
		pt.OK(t, q.Ack(ctx, item))

		buried := push(3)
		pt.Equal(t, buried == item.ID, false)
		pt.OK(t, q.Fail(ctx, pt.Must(q.TryTake(ctx)), queue.ErrNoRetry))
		holder := pt.Must(q.PushWith(ctx, 4, queue.PushOptions{Unique: "a, b"}))
		pt.Must(q.Revive(ctx, buried))
		pt.OK(t, q.Ack(ctx, pt.Must(q.TryTake(ctx))))
		pt.Equal(t, push(5), holder)
		pt.Equal(t, drain(t, q), []int{4})
	})
}

func TestMaxDeadFreesThePayloads(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, q := t.Context(), numbers(db, queue.Options{MaxDead: 2, MaxAttempts: 1})
		sizes := func() (all []int64) {
			for _, key := range []string{":data", ":state"} {
				reply := pt.Do(t, db, "HLEN", tag(db)+key)
				all = append(all, pt.Must(reply.AsInt64()))
			}
			return append(all, pt.Must(q.Stats(ctx)).Dead)
		}
		pt.Must(q.PushMany(ctx, upTo(5)))
		for range 4 {
			pt.OK(t, q.Fail(ctx, pt.Must(q.TryTake(ctx)), errFailure))
		}
		// The last one's worker dies.
		pt.Must(numbers(db, queue.Options{Lease: 10 * time.Millisecond}).TryTake(ctx))
		awaitStats(t, q, queue.Stats{Ready: 1, Dead: 2})
		pt.Is(t, pt.Err(q.TryTake(ctx)), relkey.ErrNotFound)
		pt.Equal(t, sizes(), []int64{2, 2, 2})
		pt.OK(t, q.Clear(ctx))
		pt.Invalid(t, pt.Err(queue.New[int](db, "mail", queue.Options{MaxDead: -1})), "MaxDead")
	})
}
