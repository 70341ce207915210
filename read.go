package relkey

import (
	"context"
	"errors"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query/exec"
)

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
		stored, err := c.allowReplica().lookup(l, tuple)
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

func (c call) lookup(l locator, tuple schema.Row) (row schema.Row, err error) {
	if c.tx == nil {
		row, err = c.view.Reader().Lookup(c.ctx, c.Table, l.index, tuple)
	} else {
		var rows []schema.Row
		if rows, err = c.get(l.index, []schema.Row{tuple}); err == nil {
			row = rows[0]
		}
	}
	if err == nil && row == nil {
		err = l.notFound(tuple)
	}
	return row, err
}

// GetMany returns one entry for each key, in their order: its row, or nil if there
// is none. It takes one round trip for up to 1,000 keys. Each row is whole, but
// only in a transaction are they all of one moment.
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
			return fault.New(ErrUnsupported, "a time to live cannot be read in a transaction that has written to the table").InTable(c.Table.Name())
		}
		primary, err := c.primaryKey(t.by, key)
		if err == nil {
			ttl, err = c.view.Reader().TTL(c.ctx, c.Table, primary)
		}
		return err
	})
	return orZero(max(ttl, 0), err)
}

// Rank returns the place of a row when the table is ordered by a column that has
// a score index. The least value has rank 1, and equal values share a rank: 1, 2,
// 2, 4. It fails with ErrNotFound if there is no such row, or its value is NULL
// in a field without nullzero.
func (t *Table[T]) Rank(ctx context.Context, key any, column string) (int64, error) {
	return t.rank(ctx, "Rank", key, column, false)
}

// RankDesc is Rank with the greatest value first.
func (t *Table[T]) RankDesc(ctx context.Context, key any, column string) (int64, error) {
	return t.rank(ctx, "RankDesc", key, column, true)
}

func (t *Table[T]) rank(ctx context.Context, operation string, key any, column string, desc bool) (rank int64, err error) {
	err = t.origin().do(ctx, operation, func(c call) error {
		primary, err := c.primaryKey(t.by, key)
		if err != nil {
			return err
		}
		rank, err = exec.Rank(c.ctx, c.env(), c.Table.Name(), column, primary, desc)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
		position, _ := c.Table.Column(column)
		if zero, sortable := c.SortableZero(position); sortable {
			rank, err = c.rankAmongZeros(primary, position, zero, desc)
		}
		return err
	})
	return orZero(rank, err)
}

// primaryKey returns the primary key of the row with any key.
func (c call) primaryKey(by []string, key any) (schema.Row, error) {
	l, tuple, err := c.locate(by, key)
	if err != nil || l.index == c.Table.Primary {
		return tuple, err
	}
	row, err := c.lookup(l, tuple)
	if err != nil {
		return nil, err
	}
	return c.Table.KeyOf(row), nil
}
