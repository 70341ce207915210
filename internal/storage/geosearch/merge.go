package geosearch

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/relkey/relkey/internal/redis/conn"
)

// stream is a search, and what it has yielded last.
type stream struct {
	next func() (Hit, error, bool)
	hit  Hit
	err  error
	live bool
}

func (s *stream) advance() { s.hit, s.err, s.live = s.next() }

// SearchAll is Search over several keys, which may lie in different hash slots. The
// searches start at the same time, and each goes on only when its next hit is due.
func SearchAll(ctx context.Context, c *conn.Conn, keys []string, area Area, want int) iter.Seq2[Hit, error] {
	if len(keys) == 1 {
		return Search(ctx, c, keys[0], area, want)
	}
	return func(yield func(Hit, error) bool) {
		streams := make([]*stream, len(keys))
		var started sync.WaitGroup
		for i, key := range keys {
			next, stop := iter.Pull2(Search(ctx, c, key, area, want))
			defer stop()
			streams[i] = &stream{next: next}
			started.Go(streams[i].advance)
		}
		started.Wait()
		for {
			streams = slices.DeleteFunc(streams, func(s *stream) bool { return !s.live })
			if len(streams) == 0 {
				return
			}
			nearest := slices.MinFunc(streams, func(a, b *stream) int { return cmp.Compare(a.rank(), b.rank()) })
			if !yield(nearest.hit, nearest.err) || nearest.err != nil {
				return
			}
			nearest.advance()
		}
	}
}

// rank puts a failure before every hit.
func (s *stream) rank() float64 {
	if s.err != nil {
		return -1
	}
	return s.hit.Distance
}
