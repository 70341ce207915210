package relkey

import (
	"context"
	"errors"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/exec"
	"github.com/relkey/relkey/internal/query/expr"
)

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

func (t *Table[T]) rank(ctx context.Context, operation string, key any, column string, desc bool) (int64, error) {
	var rank int64
	err := t.origin().do(ctx, operation, func(c call) error {
		primary, err := c.primaryKey(t.by, key)
		if err != nil {
			return err
		}
		position, err := c.Column(column)
		if err != nil {
			return err
		}
		rank, err = exec.Rank(c.ctx, c.env(), c.Table.Name(), c.Table.Columns[position].Name, primary, desc)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
		if zero, sortable := c.SortableZero(position); sortable {
			rank, err = c.rankAmongZeros(primary, position, zero, desc)
		}
		return err
	})
	return orZero(rank, err)
}

// rankAmongZeros is the rank of a row in a nullzero column, whose score index lacks the
// NULLs. It counts the side of the row's value that they are not on.
func (c call) rankAmongZeros(key schema.Row, column int, zero value.Value, desc bool) (int64, error) {
	row, err := c.lookup(nil, locator{c.Binding, c.Table.Primary, c.Table.Key}, key)
	if err != nil {
		return 0, err
	}
	own := row[column]
	if own.IsNull() {
		own = zero
	}
	count := func(op expr.Op) (int64, error) {
		b := c.newBuilder("rank " + string(op))
		return b.count(&expr.Binary{Op: op, Left: b.column(column), Right: b.argument(own, nil)})
	}
	ahead, notAhead, zeroIsAhead := expr.Lt, expr.Ge, value.Compare(zero, own, value.Binary) < 0
	if desc {
		ahead, notAhead, zeroIsAhead = expr.Gt, expr.Le, value.Compare(zero, own, value.Binary) > 0
	}
	if !zeroIsAhead {
		n, err := count(ahead)
		return n + 1, err
	}
	others, err := count(notAhead)
	if err != nil {
		return 0, err
	}
	total, err := c.newBuilder("rank all").count(nil)
	// Rows may have gone between the two counts.
	return max(total-others, 0) + 1, err
}

// count returns how many rows meet a condition that has been built.
func (b *builder) count(where expr.Expr) (n int64, err error) {
	statement := withItems(b.from(where), countItem)
	err = new(selection).read(b, statement, func(values []value.Value) { n = values[0].Int64() })
	return n, err
}
