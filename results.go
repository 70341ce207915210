package relkey

import (
	"context"
	"errors"
	"iter"
	"strings"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/exec"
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
	return rows, b.decodeFields(structOf(&rows[len(rows)-1]), values)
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
			return c.errorf(ErrNotFound, "no row matches")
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
		table = c.binding
		if c.tx != nil {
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
		if err := table.decodeFields(structOf(&row), values); err != nil {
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
	count = max(count-int64(s.offset), 0)
	if s.limited {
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
