package relkey

import (
	"context"
	"sync"
	"time"

	"github.com/relkey/relkey/internal/base/schema"
)

// arenas hold a row between its read and its copy into the caller's struct.
var arenas = sync.Pool{New: func() any { return new(schema.Arena) }}

// Get returns the row with a key, or ErrNotFound.
func (t *Table[T]) Get(ctx context.Context, key any) (T, error) {
	var row *T
	err := t.origin().do(ctx, "Get", func(c call) (err error) {
		if t.cached && c.tx == nil {
			row, err = getCached[T](c, t.by, key)
			return err
		}
		l, tuple, err := c.locate(t.by, key)
		if err != nil {
			return err
		}
		arena, _ := arenas.Get().(*schema.Arena)
		defer arenas.Put(arena)
		defer arena.Reset()
		stored, err := c.allowReplica().lookup(arena, l, tuple)
		if err != nil {
			return err
		}
		row = new(T)
		return c.Decode(structOf(row), stored)
	})
	if err != nil {
		var zero T
		return zero, err
	}
	return *row, nil
}

// GetMany returns one entry for each key, in their order: its row, or nil if there
// is none. It takes one round trip for up to 1,000 keys. The rows are of one moment.
func (t *Table[T]) GetMany(ctx context.Context, keys ...any) ([]*T, error) {
	keys = spread(keys)
	var rows []*T
	err := t.origin().do(ctx, "GetMany", func(c call) error {
		stored, err := c.allowReplica().getMany(t.by, keys)
		rows = make([]*T, len(keys))
		for i := 0; err == nil && i < len(stored); i++ {
			if stored[i] != nil {
				rows[i] = new(T)
				err = c.Decode(structOf(rows[i]), stored[i])
			}
		}
		return err
	})
	return orZero(rows, err)
}

func (c call) getMany(by []string, keys []any) ([]schema.Row, error) {
	l, err := c.locator(by)
	tuples := make([]schema.Row, len(keys))
	for i := 0; err == nil && i < len(keys); i++ {
		tuples[i], err = l.tuple(keys[i])
	}
	if err != nil {
		return nil, err
	}
	return c.get(l.index, tuples)
}

// TTL returns how long the row with a key has left, or 0 if it does not expire.
func (t *Table[T]) TTL(ctx context.Context, key any) (time.Duration, error) {
	var ttl time.Duration
	err := t.origin().do(ctx, "TTL", func(c call) error {
		if c.tx != nil && c.tx.Dirty(c.Table) {
			return c.errorf(ErrUnsupported,
				"a time to live cannot be read in a transaction that has written to the table")
		}
		primary, err := c.primaryKey(t.by, key)
		if err == nil {
			ttl, err = c.view.Reader().TTL(c.ctx, c.Table, primary)
		}
		return err
	})
	return orZero(max(ttl, 0), err)
}
