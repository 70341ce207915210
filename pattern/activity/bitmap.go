package activity

import (
	"cmp"
	"context"
	"embed"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/redis/conn"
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
	raiseScript     = base.Script(lua, "raise")
	unsetScript     = base.Script(lua, "unset")
	clearScript     = base.Script(lua, "clear")
	combineScript   = base.Script(lua, "combine")
	retentionScript = base.Script(lua, "retention")
	bitsScript      = base.ReadScript(lua, "bits")
)

// bitmaps is a family of labelled bitmaps, each cut into chunks. The chunks of
// one number share a Cluster slot, so the server can combine them.
type bitmaps struct {
	h     *base.Handle
	maxID int64
	// location is the time zone of a Tracker as it is stored.
	location string
}

func newBitmaps(db *relkey.DB, kind, name string, maxID int64, checks ...error) (bitmaps, error) {
	maxID = cmp.Or(maxID, defaultMaxID)
	h, err := base.New(db, kind, name, check.Between("MaxID", maxID, 1, highestMaxID), cmp.Or(checks...))
	return bitmaps{h: h, maxID: maxID}, err
}

func (b bitmaps) checkID(id int64, checks ...error) error {
	return b.h.Check(check.Between("id", id, 0, b.maxID), cmp.Or(checks...))
}

func (b bitmaps) keys(chunk int64, labels ...string) []string {
	tag := b.h.Tag(base.Int(chunk))
	keys := make([]string, len(labels))
	for i, label := range labels {
		keys[i] = tag.Key(label)
	}
	return keys
}

func (b bitmaps) options(chunk int64) base.StoredOptions {
	return b.h.SharedOptions(b.location, b.h.Tag(base.Int(chunk)))
}

// locate returns the keys and arguments of a script on an id's bit. Its offset comes
// before args.
func (b bitmaps) locate(id int64, labels, args []string) ([]string, []string) {
	chunk, offset := id/chunkIDs, base.Int(id%chunkIDs)
	return b.options(chunk).AddTo(b.keys(chunk, labels...), append([]string{offset}, args...))
}

// each runs a script on every chunk, with a scratch key and then the keys of labels. It
// calls visit with each reply that is not nil, until that returns false or an error.
func (b bitmaps) each(ctx context.Context, script *conn.Script, labels, args []string,
	visit func(chunk int64, reply rueidis.RedisMessage) (bool, error),
) error {
	chunks, err := b.countChunks(ctx)
	if err != nil {
		return err
	}
	perTrip := int64(max(1, keysPerTrip/(len(labels)+1)))
	for first := int64(0); first < chunks; first += perTrip {
		var calls []conn.Call
		for chunk := first; chunk < min(first+perTrip, chunks); chunk++ {
			scratch := b.h.Tag(base.Int(chunk)).Key()
			keys, args := b.options(chunk).AddTo(append([]string{scratch}, b.keys(chunk, labels...)...), args)
			calls = append(calls, conn.Call{Script: script, Keys: keys, Args: args})
		}
		// A read writes only to the scratch key, so it is at home in a transaction.
		replies, err := b.h.RunMany(base.Outside(ctx), calls)
		if err != nil {
			return err
		}
		for i, reply := range replies {
			if reply.IsNil() {
				continue
			}
			if more, err := visit(first+int64(i), reply); err != nil || !more {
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
	if err := b.h.CheckWrite(ctx); err != nil {
		return err
	}
	return b.each(ctx, clearScript, labels, nil, nil)
}

// bit reads the reply of a script that answers for one bit.
func (b bitmaps) bit(reply rueidis.RedisMessage, err error) (bool, error) {
	n, err := b.h.Integer(reply, err)
	return n == 1, err
}

// run runs a script that includes period.lua on id's bit, whatever the time.
func (b bitmaps) run(ctx context.Context, script *conn.Script, id int64, labels []string, args ...string) (rueidis.RedisMessage, error) {
	return b.h.RunAt(ctx, script, period.Calendar{}, nil, func(period.Span) ([]string, []string) {
		return b.locate(id, labels, args)
	})
}

// read returns id's bit in each of the bitmaps.
func (b bitmaps) read(ctx context.Context, id int64, labels []string) ([]int64, error) {
	return b.h.Integers(b.run(ctx, bitsScript, id, labels))
}
