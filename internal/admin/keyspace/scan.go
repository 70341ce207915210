// Package keyspace looks at a server's keys as they are, whoever wrote them: it
// lists them, measures them, folds them into patterns and adds them up by table.
package keyspace

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/redis/conn"
)

// pageSize is the COUNT of one SCAN.
const pageSize = 500

// MeasuredMembers is how many members of one key are measured. That takes the server about a millisecond.
const MeasuredMembers = 10_000

// Types are the Redis types that a Filter takes.
var Types = []string{"string", "hash", "list", "set", "zset", "stream"}

// Filter chooses keys. The zero value takes all.
type Filter struct {
	// Pattern is a glob, as for SCAN's MATCH.
	Pattern string
	// Type is one of Types.
	Type string
}

// Scan yields the keys of every primary, a page at a time. A key that exists
// throughout comes once, or more often if the server shrinks its table or restarts meanwhile.
func Scan(ctx context.Context, c *conn.Conn, f Filter) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		nodes, err := c.Primaries(ctx)
		if f.Type != "" && !slices.Contains(Types, f.Type) {
			err = fault.New(fault.ErrInvalid, "unknown type %q; use %s", f.Type, strings.Join(Types, ", "))
		}
		for i := 0; err == nil && i < len(nodes); i++ {
			err = nodes[i].WholeScan(ctx, func() error { return f.scan(ctx, c, nodes[i], yield) })
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
}

// errStopped means that the caller wants no more keys.
var errStopped = errors.New("stopped")

func (f Filter) scan(ctx context.Context, c *conn.Conn, node conn.Node, yield func([]string, error) bool) error {
	count := int64(pageSize)
	if c.Embedded() {
		// It sorts all keys for each page.
		count = math.MaxInt32
	}
	for names, err := range node.Scan(ctx, cmp.Or(f.Pattern, "*"), f.Type, count) {
		if err != nil {
			return err
		} else if len(names) > 0 && !yield(names, nil) {
			return errStopped
		}
	}
	return nil
}

// Key is a key's measurements.
type Key struct {
	Name, Type string
	// Encoding is empty, and Bytes zero, where the server does not tell.
	Encoding string
	Bytes    int64
	// Estimated says that Bytes comes from only MeasuredMembers of the key's members.
	Estimated bool
	Expires   bool
}

// Measure is Scan with each key's measurements. It skips the keys that keep rejects, unless that is nil.
func Measure(ctx context.Context, c *conn.Conn, f Filter, keep func(name string) bool) iter.Seq2[Key, error] {
	return func(yield func(Key, error) bool) {
		for names, err := range Scan(ctx, c, f) {
			if keep != nil {
				names = slices.DeleteFunc(names, func(name string) bool { return !keep(name) })
			}
			var keys []Key
			if err == nil && len(names) > 0 {
				keys, err = measure(ctx, c, names)
			}
			if err != nil {
				yield(Key{}, err)
				return
			}
			for _, key := range keys {
				if !yield(key, nil) {
					return
				}
			}
		}
	}
}

func measure(ctx context.Context, c *conn.Conn, names []string) ([]Key, error) {
	var cmds []rueidis.Completed
	for _, name := range names {
		cmds = append(cmds, c.B().Type().Key(name).Build(), c.B().Pttl().Key(name).Build())
		if !c.Embedded() {
			cmds = append(cmds, c.B().MemoryUsage().Key(name).Samples(MeasuredMembers).Build(), c.B().ObjectEncoding().Key(name).Build())
		}
	}
	replies, failure := c.ReadMany(ctx, cmds...)
	if _, refused := conn.Reply(failure); failure != nil && !refused {
		return nil, failure
	}
	var keys []Key
	for i, name := range names {
		own := replies[i*len(cmds)/len(names):]
		key := Key{Name: name}
		ttl, err := own[1].AsInt64()
		key.Type, _ = own[0].ToString()
		if err != nil || key.Type == "" {
			return nil, cmp.Or(failure, err)
		}
		key.Expires = ttl >= 0
		if !c.Embedded() {
			// Hosted servers often deny these two.
			key.Bytes, _ = own[2].AsInt64()
			if own[3].Error() == nil {
				key.Encoding, _ = own[3].ToString()
			}
		}
		if key.Type != "none" {
			keys = append(keys, key)
		}
	}
	return keys, markEstimates(ctx, c, keys)
}

// lengthCommands count the members of each type of key.
var lengthCommands = map[string]string{"hash": "HLEN", "list": "LLEN", "set": "SCARD", "zset": "ZCARD", "stream": "XLEN"}

func markEstimates(ctx context.Context, c *conn.Conn, keys []Key) error {
	var cmds []rueidis.Completed
	var large []*Key
	for i, key := range keys {
		// No member takes less than a byte.
		if command := lengthCommands[key.Type]; command != "" && key.Bytes > MeasuredMembers {
			cmds, large = append(cmds, c.B().Arbitrary(command).Keys(key.Name).ReadOnly()), append(large, &keys[i])
		}
	}
	if len(large) == 0 {
		return nil
	}
	replies, err := c.ReadMany(ctx, cmds...)
	if _, refused := conn.Reply(err); err != nil && !refused {
		return err
	}
	for i, key := range large {
		members, err := replies[i].AsInt64()
		key.Estimated = err != nil || members > MeasuredMembers
	}
	return nil
}
