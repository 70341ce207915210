package queue_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
	pt "github.com/relkey/relkey/pattern/internal/patterntest"
	"github.com/relkey/relkey/pattern/queue"
)

// The child prints each item that it has finished, before it acknowledges it.
func TestMain(m *testing.M) {
	pt.Main(m, func(ctx context.Context, db *relkey.DB) error {
		q := numbers(db, queue.Options{Lease: 500 * time.Millisecond, MaxAttempts: 1000})
		return q.Work(ctx, 16, func(_ context.Context, item queue.Item[int]) error {
			time.Sleep(2 * time.Millisecond)
			_, err := fmt.Println(item.Value)
			return err
		})
	})
}

func awaitStats(t testing.TB, q *queue.Queue[int], want queue.Stats) {
	t.Helper()
	pt.Eventually(t, fmt.Sprintf("the queue is at %+v", want), func() bool { return pt.Must(q.Stats(t.Context())) == want })
}

func work(t testing.TB, q *queue.Queue[int], workers int, handle func(context.Context, queue.Item[int]) error) (stop func()) {
	t.Helper()
	return pt.Background(t, func(ctx context.Context) error { return q.Work(ctx, workers, handle) })
}

func TestKilledWorkersLoseNothing(t *testing.T) {
	const n = 10_000
	db := pt.Redis(t)
	q := numbers(db, queue.Options{})
	for values := range slices.Chunk(upTo(n), 1000) {
		pt.Must(q.PushMany(t.Context(), values))
	}
	done := pt.WorkUnderKills(t, db, n)
	for i := range n {
		pt.Equal(t, done[strconv.Itoa(i)] > 0, true)
	}
	awaitStats(t, q, queue.Stats{})
}

func TestWorkersShareItemsWithinTheirLimit(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		q := numbers(db, queue.Options{})
		var runs [200]atomic.Int64
		for range 3 {
			var running atomic.Int64
			work(t, q, 4, func(_ context.Context, item queue.Item[int]) error {
				pt.Equal(t, running.Add(1) <= 4, true)
				time.Sleep(time.Millisecond)
				runs[item.Value].Add(1)
				running.Add(-1)
				return nil
			})
		}
		pt.Race(len(runs), func(i int) { pt.Must(q.Push(t.Context(), i)) })
		awaitStats(t, q, queue.Stats{})
		for i := range runs {
			pt.Equal(t, runs[i].Load(), 1)
		}
	})
}

func TestErrorsAndPanicsAreReportedAndRetried(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		reports := make(chan error, 10)
		q := numbers(db, queue.Options{Backoff: time.Millisecond, OnError: func(err error) { reports <- err }})
		id := pt.Must(q.Push(t.Context(), 1))
		work(t, q, 1, func(_ context.Context, item queue.Item[int]) error {
			if item.Attempt == 2 {
				panic("boom")
			}
			return map[int]error{1: errFailure}[item.Attempt]
		})
		pt.Equal(t, pt.Receive(t, reports).Error(), `queue "mail": "`+id+`", attempt 1: failure`)
		pt.Equal(t, strings.Contains(pt.Receive(t, reports).Error(), "attempt 2: panic: boom"), true)
		awaitStats(t, q, queue.Stats{})
	})
}

func TestALongHandlerKeepsItsItemEvenWhileStopping(t *testing.T) {
	t.Parallel()
	const lease = 2 * time.Second
	q, started := numbers(pt.Redis(t), queue.Options{Lease: lease}), make(chan struct{})
	pt.Must(q.Push(t.Context(), 1))
	stop := work(t, q, 1, func(context.Context, queue.Item[int]) error {
		close(started)
		time.Sleep(2 * lease)
		return nil
	})
	pt.Receive(t, started)
	work(t, q, 1, func(context.Context, queue.Item[int]) error {
		t.Error("the item was delivered twice")
		return nil
	})
	stop()
	pt.Equal(t, pt.Must(q.Stats(t.Context())), queue.Stats{})
}

func TestStoppingGivesItemsBackWithoutUsingAnAttempt(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		q := numbers(db, queue.Options{MaxAttempts: 1})
		pt.Must(q.PushMany(t.Context(), upTo(3)))
		started := make(chan int, 3)
		stop := work(t, q, 2, func(ctx context.Context, item queue.Item[int]) error {
			started <- item.Value
			<-ctx.Done()
			return ctx.Err()
		})
		pt.Equal(t, pt.Receive(t, started)+pt.Receive(t, started), 1)
		stop()
		pt.Equal(t, pt.Must(q.Stats(t.Context())), queue.Stats{Ready: 3})
		pt.Equal(t, pt.Must(q.TryTake(t.Context())).Attempt, 1)
		pt.OK(t, q.Clear(t.Context()))
	})
}

func TestWorkOutlivesARestartAndEndsWithTheDatabase(t *testing.T) {
	t.Parallel()
	server := servertest.StartRedis(t)
	db := pt.Connect(t, server.URL, "")
	q, got, ended := numbers(db, queue.Options{}), make(chan int), make(chan error)
	go func() {
		ended <- q.Work(t.Context(), 2, func(_ context.Context, item queue.Item[int]) error {
			got <- item.Value
			return nil
		})
	}()
	for i := range 2 {
		pt.Eventually(t, "a push succeeds", func() bool { return pt.Err(q.Push(t.Context(), i)) == nil })
		pt.Equal(t, pt.Receive(t, got), i)
		awaitStats(t, q, queue.Stats{})
		server.Restart()
	}
	pt.OK(t, db.Close())
	pt.Equal(t, pt.Receive(t, ended).Error(), `queue "mail": the database is closed`)
}

func TestAUserWithoutChannelsIsServedByPolling(t *testing.T) {
	t.Parallel()
	server := servertest.StartRedis(t, "--user", "default", "on", "nopass", "~*", "resetchannels", "+@all")
	q := numbers(pt.Open(t, server.URL), queue.Options{})
	time.AfterFunc(50*time.Millisecond, func() { pt.Must(q.Push(t.Context(), 1)) })
	pt.OK(t, q.Ack(t.Context(), pt.Must(q.Take(t.Context()))))
}
