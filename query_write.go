package relkey

import (
	"context"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/storage/store"
)

// Patch changes the rows, all or none, and returns how many there are. It takes
// every clause but If and Only. It fails with ErrLimit beyond 2,000,000
// rows. It fails with ErrInvalid if the query has no limit and no condition, or only
// empty ones such as And() or HasPrefix of "", unless it says [Query.EveryRow].
func (q Query[T]) Patch(ctx context.Context, clauses ...Clause) (int64, error) {
	return q.selection.change(ctx, store.Update, "Query.Patch", clauses)
}

// Delete removes the rows as Patch changes them. Rows that their foreign keys take
// along count towards the limit, but not towards the result.
func (q Query[T]) Delete(ctx context.Context) (int64, error) {
	return q.selection.change(ctx, store.Delete, "Query.Delete", nil)
}

func (s *selection) change(ctx context.Context, kind store.Kind, operation string, clauses []Clause) (int64, error) {
	var matched int64
	err := s.source.do(ctx, operation, func(c call) error {
		if c.groups != nil {
			return c.errorf(ErrInvalid, "%s cannot change groups", operation)
		} else if s.offset != 0 {
			return c.errorf(ErrInvalid, "%s takes no offset", operation)
		}
		w, err := c.newWrite(kind, operation, assignClauses|expiryClauses, clauses)
		if err != nil {
			return err
		}
		if !s.everyRow && s.unrestricted(c) {
			return c.errorf(ErrInvalid, "%s has no condition, or only empty ones; add EveryRow if that is meant",
				operation)
		}
		placed, err := s.placeZeros(c, nil)
		if err != nil {
			return err
		}
		if len(w.edits) > 0 {
			matched, err = placed.editRows(c, &w)
			return err
		}
		b, env := c.newBuilder(operation), s.env(c)
		statement := w.statement(b, placed.build(b))
		env.TTL = w.TTL
		result, err := b.run(env, func() query.Statement { return statement })
		if err == nil {
			matched = result.Matched
			result.Close()
		}
		return err
	})
	return orZero(matched, err)
}

// statement returns the write for all the rows of a query.
func (w *writeOp) statement(b *builder, rows query.Select) query.Statement {
	target := query.Target{Where: rows.Where, OrderBy: rows.OrderBy, Limit: rows.Limit}
	target.Table.Name = w.Table.Name()
	if w.Kind == store.Delete {
		return &query.Delete{Target: target}
	}
	statement := &query.Update{Target: target}
	for _, a := range w.Set {
		b.note("set", 0)
		column, v := b.column(a.Column), b.argument(a.Value, nil)
		if a.NullZero {
			v = b.sumOrNull(a.Column, v)
		} else if a.Add {
			b.note("add", 0)
			v = &expr.Binary{Op: expr.Add, Left: column, Right: v}
		}
		statement.Set = append(statement.Set, query.Assignment{Column: w.Table.Columns[a.Column].Name, Value: v})
	}
	return statement
}

// sumOrNull adds to a nullzero column.
func (b *builder) sumOrNull(column int, delta expr.Expr) expr.Expr {
	sum := &expr.Binary{Op: expr.Add, Left: b.coalesce(column, value.Int(0)), Right: delta}
	return &expr.Call{Name: "NULLIF", Args: []expr.Expr{sum, b.number(0)}}
}
