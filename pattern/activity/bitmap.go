package activity

import (
	"cmp"
	"context"
	"embed"
	"iter"
	"slices"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/conn"
	"github.com/relkey/relkey/pattern/internal/base"
	"github.com/relkey/relkey/pattern/internal/check"
	"github.com/relkey/relkey/pattern/internal/period"
)

const (
	// chunkIDs is the number of ids in one key. Its 65,500 bytes and the header
	// of a Redis string just fit an allocation of 64 KiB.
	chunkIDs = 524_000

	defaultMaxID int64 = 100_000_000
	highestMaxID int64 = 1<<32 - 1

	// keysPerTrip bounds how long one pipeline keeps the server from others.
	keysPerTrip = 512
)

//go:embed lua/*.lua
var lua embed.FS

var (
	setScript       = base.Script(lua, "set")
	unsetScript     = base.Script(lua, "unset")
	combineScript   = base.Script(lua, "combine")
	retentionScript = base.Script(lua, "retention")
	bitsScript      = base.ReadScript(lua, "bits")
)

// bitmaps is a family of labelled bitmaps, each cut into chunks. The chunks of
// one number share a Cluster slot, so the server can combine them.
type bitmaps struct {
	h     *base.Handle
	maxID int64
}

func newBitmaps(db *relkey.DB, kind, name string, maxID int64, checks ...error) (bitmaps, error) {
	maxID = cmp.Or(maxID, defaultMaxID)
	h, err := base.New(db, kind, name, check.Between("MaxID", maxID, 1, highestMaxID), check.First(checks...))
	return bitmaps{h: h, maxID: maxID}, err
}

func (b bitmaps) checkID(id int64, checks ...error) error {
	return b.h.Check(check.Between("id", id, 0, b.maxID), check.First(checks...))
}

func (b bitmaps) keys(chunk int64, labels ...string) []string {
	tag := b.h.Tag(base.Int(chunk))
	keys := make([]string, len(labels))
	for i, label := range labels {
		keys[i] = tag.Key(label)
	}
	return keys
}

// locate returns the keys that hold an id's bit, and its offset in them.
func (b bitmaps) locate(id int64, labels ...string) (keys []string, offset string) {
	return b.keys(id/chunkIDs, labels...), base.Int(id % chunkIDs)
}

// setArgs returns the arguments of set.lua after the offset. A growing string
// doubles its allocation, so a chunk gets its full size at once; but not the
// first, which is all that a small site ever uses.
func setArgs(id int64, deadline string) []string {
	last := chunkIDs - 1
	if id < chunkIDs {
		last = 0
	}
	return []string{base.Int(last), deadline}
}

// batches yields the chunk numbers in groups that make about keysPerTrip keys.
func (b bitmaps) batches(keysPerChunk int) iter.Seq[[]int64] {
	chunks := make([]int64, b.maxID/chunkIDs+1)
	for i := range chunks {
		chunks[i] = int64(i)
	}
	return slices.Chunk(chunks, max(1, keysPerTrip/keysPerChunk))
}

// each runs a script on every chunk, with a scratch key and then the keys of
// labels. It stops when visit returns false or an error.
func (b bitmaps) each(ctx context.Context, script *conn.Script, labels, args []string,
	visit func(chunk int64, reply rueidis.RedisMessage) (bool, error),
) error {
	for chunks := range b.batches(len(labels) + 1) {
		calls := make([]conn.Call, len(chunks))
		for i, chunk := range chunks {
			scratch := b.h.Tag(base.Int(chunk)).Key()
			calls[i] = conn.Call{Script: script, Keys: append([]string{scratch}, b.keys(chunk, labels...)...), Args: args}
		}
		replies, err := b.h.RunMany(ctx, calls)
		if err != nil {
			return err
		}
		for i, reply := range replies {
			if more, err := visit(chunks[i], reply); err != nil || !more {
				return b.h.Wrap(err)
			}
		}
	}
	return nil
}

// count returns how many ids are in any ("OR") or all ("AND") of the bitmaps.
func (b bitmaps) count(ctx context.Context, operator string, labels []string) (int64, error) {
	var total int64
	err := b.each(ctx, combineScript, labels, []string{operator, "BITCOUNT"}, func(_ int64, reply rueidis.RedisMessage) (bool, error) {
		if reply.IsNil() {
			return true, nil
		}
		n, err := reply.AsInt64()
		total += n
		return true, err
	})
	if err != nil {
		return 0, err
	}
	return total, nil
}

// list yields, in rising order, the ids that count counts.
func (b bitmaps) list(ctx context.Context, operator string, labels []string, yield func([]int64) bool) error {
	var ids []int64
	return b.each(ctx, combineScript, labels, []string{operator, "GET"}, func(chunk int64, reply rueidis.RedisMessage) (bool, error) {
		if reply.IsNil() {
			return true, nil
		}
		bits, err := reply.ToString()
		ids = ids[:0]
		for i := range 8 * len(bits) {
			if bits[i/8]&(0x80>>(i%8)) != 0 {
				ids = append(ids, chunk*chunkIDs+int64(i))
			}
		}
		return err == nil && yield(ids), err
	})
}

func (b bitmaps) clear(ctx context.Context, labels []string) error {
	for chunks := range b.batches(len(labels)) {
		commands := make([]rueidis.Completed, len(chunks))
		for i, chunk := range chunks {
			commands[i] = b.h.Conn.B().Unlink().Key(b.keys(chunk, labels...)...).Build()
		}
		if _, err := b.h.Conn.WriteMany(ctx, commands...); err != nil {
			return b.h.Wrap(err)
		}
	}
	return nil
}

// bit reads the reply of a script that answers for one bit.
func (b bitmaps) bit(reply rueidis.RedisMessage, err error) (bool, error) {
	n, err := b.h.Integer(reply, err)
	return n == 1, err
}

// run runs a script that includes period.lua on id's bit, whatever the time.
func (b bitmaps) run(ctx context.Context, script *conn.Script, id int64, labels []string, args ...string) (rueidis.RedisMessage, error) {
	keys, offset := b.locate(id, labels...)
	return b.h.RunNow(ctx, script, period.Calendar{}, func(period.Span) ([]string, []string) {
		return keys, append([]string{offset}, args...)
	})
}

// read returns id's bit in each of the bitmaps.
func (b bitmaps) read(ctx context.Context, id int64, labels []string) ([]int64, error) {
	return b.h.Integers(b.run(ctx, bitsScript, id, labels))
}
