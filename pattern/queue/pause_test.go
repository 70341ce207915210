package queue_test

import (
	"context"
	"testing"

	"github.com/relkey/relkey"
	pt "github.com/relkey/relkey/pattern/internal/patterntest"
	"github.com/relkey/relkey/pattern/queue"
)

func TestPause(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, q := t.Context(), numbers(db, queue.Options{})
		pt.Must(q.PushMany(ctx, upTo(2)))
		running := pt.Must(q.TryTake(ctx))
		pt.OK(t, q.Pause(ctx))
		pt.Must(q.Push(ctx, 2))
		pt.Is(t, pt.Err(q.TryTake(ctx)), relkey.ErrNotFound)
		pt.OK(t, q.Ack(ctx, running))
		pt.Equal(t, pt.Must(q.Stats(ctx)), queue.Stats{Ready: 2})
		pt.OK(t, q.Clear(ctx))
		pt.Equal(t, pt.Must(q.Stats(ctx)), queue.Stats{})
		pt.Equal(t, pt.Must(q.Paused(ctx)), true)

		pt.Must(q.Push(ctx, 3))
		taken := make(chan queue.Item[int], 1)
		pt.Background(t, func(ctx context.Context) error {
			item, err := q.Take(ctx)
			taken <- item
			return err
		})
		pt.OK(t, q.Resume(ctx))
		item := pt.Receive(t, taken)
		pt.Equal(t, item.Value, 3)
		pt.OK(t, q.Ack(ctx, item))
		pt.Equal(t, pt.Must(q.Paused(ctx)), false)
	})
}
