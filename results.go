package relkey

import (
	"context"
	"errors"
	"iter"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/exec"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/storage/store"
)

// firstCapacity is the most rows that a result makes room for before it has any.
const firstCapacity = 100

// All returns the rows. For a result of unknown size, use Rows or Page.
func (q Query[T]) All(ctx context.Context) ([]T, error) {
	var rows []T
	err := q.selection.source.do(ctx, "All", func(c call) (err error) {
		rows, err = q.collect(c)
		return err
	})
	return orZero(rows, err)
}

func (q Query[T]) collect(c call) ([]T, error) {
	result, err := q.selection.start(c)
	if err != nil {
		return nil, err
	}
	rows := make([]T, 0, min(q.selection.limit, firstCapacity))
	err = drain(result, func(values []value.Value) (err error) {
		rows, err = appendRow(rows, c.binding, values)
		return err
	})
	return rows, err
}

func appendRow[T any](rows []T, b *binding, values []value.Value) ([]T, error) {
	var zero T
	rows = append(rows, zero)
	return rows, b.DecodeSelected(structOf(&rows[len(rows)-1]), values)
}

// First returns the first row, or ErrNotFound.
func (q Query[T]) First(ctx context.Context) (T, error) {
	q.selection = q.selection.atMost(1)
	var row T
	err := q.selection.source.do(ctx, "First", func(c call) error {
		rows, err := q.collect(c)
		if err != nil {
			return err
		} else if len(rows) == 0 {
			return fault.New(ErrNotFound, "no row matches").InTable(c.Table.Name())
		}
		row = rows[0]
		return nil
	})
	return row, err
}

// errBreak ends a stream whose loop was left.
var errBreak = errors.New("the loop was left")

// Rows yields the rows, and reads them a batch at a time as the loop goes on. An
// error is the last thing yielded. In a transaction it reads them all first.
func (q Query[T]) Rows(ctx context.Context) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		err := q.selection.source.observe(ctx, "Rows", func(ctx context.Context) error {
			if err := q.stream(ctx, yield); !errors.Is(err, errBreak) {
				return err
			}
			return nil
		})
		if err != nil {
			var zero T
			yield(zero, err)
		}
	}
}

func (q Query[T]) stream(ctx context.Context, yield func(T, error) bool) error {
	var (
		result *exec.Result
		table  *binding
		held   []T
	)
	err := q.selection.source.attempt(ctx, func(c call) (err error) {
		if table = c.binding; c.tx != nil {
			// The loop may write, which must not disturb the rows that are still to come.
			held, err = q.collect(c)
		} else {
			result, err = q.selection.start(c)
		}
		return err
	})
	deliver := func(row T) error {
		if err := ctx.Err(); err != nil || yield(row, nil) {
			return err
		}
		return errBreak
	}
	for i := 0; err == nil && i < len(held); i++ {
		err = deliver(held[i])
	}
	if err != nil || result == nil {
		return err
	}
	return drain(result, func(values []value.Value) error {
		var row T
		if err := table.DecodeSelected(structOf(&row), values); err != nil {
			return err
		}
		return deliver(row)
	})
}

// Count returns how many rows All would. It reads none where indexes can tell,
// except in a transaction, which protects the rows that meet a condition.
func (q Query[T]) Count(ctx context.Context) (int64, error) {
	s := q.selection
	var count int64
	err := s.source.do(ctx, "Count", func(c call) error {
		b := c.newBuilder("count")
		statement := s.build(b)
		statement.OrderBy, statement.Limit, statement.Offset = nil, nil, nil
		if c.tx != nil && statement.Where != nil {
			// An index's count would leave the rows unprotected.
			count = 0
			b.note("each", 0)
			return s.read(b, withItems(statement, oneItem), func([]value.Value) { count++ })
		}
		return s.read(b, withItems(statement, countItem), func(values []value.Value) { count = values[0].Int64() })
	})
	if count = max(count-int64(s.offset), 0); s.limited {
		count = min(count, int64(s.limit))
	}
	return orZero(count, err)
}

// Count is short for Query().Count. It takes constant time.
func (t *Table[T]) Count(ctx context.Context) (int64, error) { return t.Query().Count(ctx) }

// Exists reports whether All would return a row.
func (q Query[T]) Exists(ctx context.Context) (bool, error) {
	s, exists := q.selection.atMost(1), false
	err := s.source.do(ctx, "Exists", func(c call) error {
		b := c.newBuilder("exists")
		statement := s.build(b)
		statement.OrderBy, exists = nil, false
		return s.read(b, withItems(statement, oneItem), func([]value.Value) { exists = true })
	})
	return orZero(exists, err)
}

// Explain returns the plan that All would follow, with its Redis commands. The
// text is for people, and may change between releases.
func (q Query[T]) Explain(ctx context.Context) (string, error) {
	s := q.selection
	s.fullScan = true
	var lines []string
	err := s.source.do(ctx, "Explain", func(c call) error {
		s, err := s.placeZeros(c, nil)
		if err != nil {
			return err
		}
		b := c.newBuilder("explain")
		lines = nil
		return s.read(b, &query.Explain{Statement: withItems(s.build(b), c.fields()...)}, func(values []value.Value) {
			lines = append(lines, values[0].String())
		})
	})
	return orZero(strings.Join(lines, "\n"), err)
}

// read runs a statement. The slice that use gets is good only during that call.
func (s *selection) read(b *builder, statement query.Statement, use func([]value.Value)) error {
	result, err := b.run(s.env(b.call), func() query.Statement { return statement })
	if err != nil {
		return err
	}
	return drain(result, func(values []value.Value) error {
		use(values)
		return nil
	})
}

// Patch changes the rows, all or none, and returns how many there are. It takes
// the clauses Set, Add, ExpireIn and Persist. It fails with ErrLimit beyond 10,000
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

func (s *selection) change(ctx context.Context, kind store.Kind, operation string, clauses []Clause) (matched int64, err error) {
	err = s.source.do(ctx, operation, func(c call) error {
		if s.offset != 0 {
			return fault.New(ErrInvalid, "%s takes no offset", operation).InTable(s.source.name)
		}
		w, err := c.newWrite(kind, operation, assignClauses|expiryClauses, clauses)
		if err != nil {
			return err
		}
		if !s.everyRow && s.unrestricted(c) {
			return fault.New(ErrInvalid, "%s has no condition, or only empty ones; add EveryRow if that is meant", operation).InTable(s.source.name)
		}
		placed, err := s.placeZeros(c, nil)
		if err != nil {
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
func (w *write) statement(b *builder, rows query.Select) query.Statement {
	target := query.Target{Table: query.Table{Name: w.Table.Name()}, Where: rows.Where, OrderBy: rows.OrderBy, Limit: rows.Limit}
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
		statement.Set = append(statement.Set, query.Assignment{Column: column.Name, Value: v})
	}
	return statement
}
