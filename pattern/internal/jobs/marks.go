package jobs

// Marks (see post.go) have no Redis TTL, since a volatile-* policy could then evict one, and its
// message would count twice. Each shard lists when its marks end. Deliveries and workers remove those that have.

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/pattern/internal/base"
)

const (
	keepOpenMark = 7 * 24 * time.Hour
	keepMark     = time.Minute
	// marksPerCall bounds the work of one script.
	marksPerCall = 1000
)

var forgetScript = base.Script(lua, "forget")

// markKeys are a shard's hash of marks, and the sorted set of their ends.
type markKeys [2]string

// mark names one.
type mark struct {
	keys markKeys
	name string
}

func (s *Store[T]) markKeys(shard int) markKeys {
	tag := s.Tag()
	if !s.isQueue() {
		tag = s.Tag(base.Int(shard))
	}
	return markKeys{tag.Key("sent"), tag.Key("sent", "until")}
}

// forget returns the call that shortens some marks, and removes others that have ended.
func (k markKeys) forget(names []string) conn.Call {
	args := append([]string{base.Int(marksPerCall), base.Millis(keepMark)}, names...)
	return conn.Call{Script: forgetScript, Keys: k[:], Args: args}
}

// shorten has some marks end in keepMark.
func shorten(ctx context.Context, c *conn.Conn, marks []mark) (err error) {
	byShard := map[markKeys][]string{}
	for _, m := range marks {
		byShard[m.keys] = append(byShard[m.keys], m.name)
	}
	var calls []conn.Call
	for keys, names := range byShard {
		slices.Sort(names)
		for some := range slices.Chunk(slices.Compact(names), marksPerCall) {
			calls = append(calls, keys.forget(some))
		}
	}
	if len(calls) == 0 {
		return nil
	}
	for _, result := range c.RunMany(ctx, calls...) {
		err = cmp.Or(err, result.Err)
	}
	return err
}

// dropMarks removes the store's marks that have ended.
func (s *Store[T]) dropMarks(ctx context.Context) error {
	var calls []conn.Call
	for shard := range max(int(s.shards.Load()), 1) {
		calls = append(calls, s.markKeys(shard).forget(nil))
	}
	for len(calls) > 0 {
		replies, err := s.RunMany(ctx, calls)
		if err != nil {
			return err
		}
		var again []conn.Call
		for i, reply := range replies {
			if removed, _ := reply.AsInt64(); removed == marksPerCall {
				again = append(again, calls[i])
			}
		}
		calls = again
	}
	return nil
}
