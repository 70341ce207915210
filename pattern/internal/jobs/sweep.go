package jobs

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/relkey/relkey/pattern/internal/base"
)

const (
	// relook is how long busy shards are served before the others are looked at again.
	relook = 20 * time.Millisecond
	// searchInterval is how often all possible shards are searched for timers that were set
	// without a stored number of shards.
	searchInterval = 10 * time.Second
)

// sweep serves the shards of a store in turn. It belongs to one goroutine.
type sweep[T any] struct {
	store *Store[T]
	// busy has the shards that are believed to have work, the next one first.
	busy   []int
	looked time.Time
	// watched is how many shards, from the first, are looked at.
	watched  int
	searched time.Time
}

// take leases up to n jobs from one shard. If it finds none, it tells how soon
// there may be some.
func (w *sweep[T]) take(ctx context.Context, n int) ([]Job[T], time.Duration, error) {
	s := w.store
	if s.isQueue() {
		return s.take(ctx, 0, n)
	}
	if len(w.busy) == 0 || time.Since(w.looked) > relook {
		if idle, err := w.look(ctx); err != nil || len(w.busy) == 0 {
			return nil, idle, err
		}
	}
	shard := w.busy[0]
	w.busy = w.busy[1:]
	taken, _, err := s.take(ctx, shard, n)
	if len(taken) == min(n, batchSize) {
		w.busy = append(w.busy, shard)
	}
	return taken, 0, err
}

// search watches the shards that the options name, and all that are in use.
func (w *sweep[T]) search(ctx context.Context) error {
	used, err := w.store.usedShards(ctx)
	if err != nil {
		return err
	}
	w.watched, w.searched = w.store.config.Shards, time.Now()
	if len(used) > 0 {
		w.watched = max(w.watched, slices.Max(used)+1)
	}
	return nil
}

// look asks every watched shard in one round trip, and puts the most overdue first.
func (w *sweep[T]) look(ctx context.Context) (idle time.Duration, err error) {
	if time.Since(w.searched) > searchInterval {
		if err := w.search(ctx); err != nil {
			return 0, err
		}
	}
	shards := make([]int, w.watched)
	for shard := range shards {
		shards[shard] = shard
	}
	replies, err := w.store.askShards(ctx, peekScript, shards)
	if err != nil {
		return 0, err
	}
	w.busy, w.looked, idle = nil, time.Now(), base.PollInterval
	millis := make([]int64, len(replies))
	for shard, reply := range replies {
		numbers, err := w.store.Integers(reply, nil)
		if err != nil {
			return 0, err
		}
		millis[shard] = numbers[0]
		if millis[shard] <= 0 {
			w.busy = append(w.busy, shard)
		}
		idle = min(idle, time.Duration(millis[shard])*time.Millisecond)
		if stored := int(numbers[1]); stored > w.watched {
			w.watched, idle = stored, 0
		}
	}
	slices.SortFunc(w.busy, func(a, b int) int { return cmp.Compare(millis[a], millis[b]) })
	return idle, nil
}
