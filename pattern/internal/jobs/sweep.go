package jobs

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/relkey/relkey/pattern/internal/base"
)

// relook is how long busy shards are served before the others are looked at again.
const relook = 20 * time.Millisecond

// sweep serves the shards of a store in turn. It belongs to one goroutine.
type sweep[T any] struct {
	store *Store[T]
	// busy has the shards that are believed to have work, the next one first.
	busy   []int
	looked time.Time
}

// take leases up to n jobs from one shard. If it finds none, it tells how soon
// there may be some.
func (w *sweep[T]) take(ctx context.Context, n int) ([]Job[T], time.Duration, error) {
	s := w.store
	if len(s.shards) == 1 {
		return s.take(ctx, s.shards[0], n)
	}
	if len(w.busy) == 0 || time.Since(w.looked) > relook {
		if idle, err := w.look(ctx); err != nil || len(w.busy) == 0 {
			return nil, idle, err
		}
	}
	shard := w.busy[0]
	w.busy = w.busy[1:]
	taken, _, err := s.take(ctx, s.shards[shard], n)
	if len(taken) == min(n, batchSize) {
		w.busy = append(w.busy, shard)
	}
	return taken, 0, err
}

// look asks every shard in one round trip, and puts the most overdue first.
func (w *sweep[T]) look(ctx context.Context) (idle time.Duration, err error) {
	replies, err := w.store.askShards(ctx, peekScript)
	if err != nil {
		return 0, err
	}
	w.busy, w.looked, idle = nil, time.Now(), base.PollInterval
	millis := make([]int64, len(replies))
	for shard, reply := range replies {
		if millis[shard], err = w.store.Integer(reply, nil); err != nil {
			return 0, err
		}
		if millis[shard] <= 0 {
			w.busy = append(w.busy, shard)
		}
		idle = min(idle, time.Duration(millis[shard])*time.Millisecond)
	}
	slices.SortFunc(w.busy, func(a, b int) int { return cmp.Compare(millis[a], millis[b]) })
	return idle, nil
}
