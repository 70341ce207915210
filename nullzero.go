package relkey

import (
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
)

// A nullzero field reads NULL as zero, so conditions, orders and sums must take it for
// zero too. COALESCE(column, 0) would do that everywhere, and no index could serve it.
// So this file leaves the bare column wherever it gives the same answer.

// onValue is onColumn for a test of the column's value, which in SQL is unknown for NULL.
func onValue(name, column string, build func(b *builder, column int) expr.Expr) Condition {
	return onColumn(name, column, func(b *builder, column int) expr.Expr {
		test := build(b, column)
		zero, nullZero := b.table.Zero(column)
		if !nullZero || b.err != nil || test == nil || test == never {
			return test
		}
		holds := b.evaluator(test, column)
		if holds(value.Value{}) {
			return test // It asks for NULL itself.
		}
		if holds(zero) {
			b.note("or null", 0)
			return expr.AnyOf(test, &expr.Is{X: b.column(column), Test: expr.IsNull})
		}
		if b.negated {
			// Elsewhere unknown is as good as false.
			return expr.AllOf(test, &expr.Is{X: b.column(column), Test: expr.IsNull, Not: true})
		}
		return test
	})
}

// evaluator returns a function that says whether a test of one column holds for a value.
func (b *builder) evaluator(test expr.Expr, column int) func(value.Value) bool {
	holds, err := b.compile(test)
	b.fail(err)
	row := make(schema.Row, len(b.table.Table.Columns))
	return func(v value.Value) bool {
		if b.err != nil {
			return false
		}
		row[column] = v
		met, err := holds(row)
		b.fail(err)
		return met
	}
}

// coalesce is COALESCE(column, zero).
func (b *builder) coalesce(column int, zero value.Value) expr.Expr {
	b.note("coalesce", 0)
	return &expr.Call{Name: "COALESCE", Args: []expr.Expr{b.column(column), b.argument(zero, nil)}}
}

// sumOrNull adds to a nullzero column.
func (b *builder) sumOrNull(column int, delta expr.Expr) expr.Expr {
	sum := &expr.Binary{Op: expr.Add, Left: b.coalesce(column, value.Int(0)), Right: delta}
	return &expr.Call{Name: "NULLIF", Args: []expr.Expr{sum, b.number(0)}}
}

// placeZeros returns the selection with its order ready for nullzero columns. The
// values of a cursor, if there is one, are changed to suit that order.
//
// An index has NULL first. That is the place of zero too, unless a selected row or the
// cursor holds a value that is zero or less.
func (s selection) placeZeros(c call, cursor []value.Value) (selection, error) {
	for i, t := range s.order {
		column, err := t.position(c.binding)
		if err != nil {
			return s, err
		}
		zero, sortable := c.SortableZero(column)
		if !sortable || t.from != nil {
			continue
		}
		collation := c.Table.Columns[column].Type.Collation
		misplaced := !isOrdered(c.Table, column)
		if i < len(cursor) && !cursor[i].IsNull() && value.Compare(cursor[i], zero, collation) <= 0 {
			misplaced = true
		}
		if !misplaced {
			if misplaced, err = s.hasAtMost(c, column, zero); err != nil {
				return s, err
			}
		}
		if !misplaced {
			continue
		}
		s.order = slices.Clone(s.order)
		s.order[i].nullAs = zero
		if i < len(cursor) && cursor[i].IsNull() {
			cursor[i] = zero
		}
	}
	return s, nil
}

// isOrdered reports whether an index may give the order of a column.
func isOrdered(t *schema.Table, column int) bool {
	return slices.ContainsFunc(t.Indexes, func(ix *schema.Index) bool {
		return (ix.Kind == schema.Sorted || ix.Kind == schema.Score) && slices.Contains(ix.Columns, column)
	})
}

// hasAtMost reports whether a selected row stores a value up to limit in a column.
func (s *selection) hasAtMost(c call, column int, limit value.Value) (found bool, err error) {
	b := c.newBuilder("at most")
	low := &expr.Binary{Op: expr.Le, Left: b.column(column), Right: b.argument(limit, nil)}
	statement := query.Select{From: &query.Table{Name: s.source.name}, Where: expr.AllOf(low, b.all(s.where))}
	statement.Limit = b.number(1)
	err = s.read(b, withItems(statement, oneItem), func([]value.Value) { found = true })
	return found, err
}

// rankAmongZeros is the rank of a row in a nullzero column, whose score index lacks the
// NULLs. It counts the side of the row's value that they are not on.
func (c call) rankAmongZeros(key schema.Row, column int, zero value.Value, desc bool) (int64, error) {
	row, err := c.lookup(locator{c.Binding, c.Table.Primary, c.Table.Key}, key)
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
	statement := withItems(query.Select{From: &query.Table{Name: b.table.Table.Name()}, Where: where}, countItem)
	err = new(selection).read(b, statement, func(values []value.Value) { n = values[0].Int64() })
	return n, err
}
