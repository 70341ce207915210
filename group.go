package relkey

import (
	"context"
	"reflect"
	"slices"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/query/mapping"
	"github.com/relkey/relkey/internal/storage/store"
)

// Select returns the query with rows of the struct type R, whose fields name the columns, or
// members of JSON columns, to read. Conditions and orders may still name any column.
//
//	type Title struct{ Title string }
//	titles, err := relkey.Select[Title](books.OrderBy("price")).All(ctx)
func Select[R, T any](q Query[T]) Query[R] {
	s := q.selection
	s.source = s.source.derived(reflect.TypeFor[R](), func(from *binding, shape *mapping.Struct) (*binding, error) {
		output, err := shape.Select(from.Binding)
		if err != nil {
			return nil, err
		}
		b := *from
		b.output, b.signature = output, from.signature+signatureOf(output)
		return &b, nil
	})
	return Query[R]{s}
}

// GroupBy returns a query with one row of the struct type R for each group of q's rows that
// have equal values in the columns. With no columns there is always one row, for them all.
// Each field of R is one of those columns, or has one of these options in its tag:
//
//	count          the number of rows; count=COLUMN leaves out those in which it is NULL
//	sum=COLUMN     the sum, which is 0 if there are no values
//	min=COLUMN     the least value; also max, and avg for the average. They may be NULL
//
// The new query's conditions and orders name R's columns, so its Where is SQL's HAVING. The
// groups come in the order of their columns, after any other. They cannot be changed.
func GroupBy[R, T any](q Query[T], columns ...string) Query[R] {
	columns = slices.Clone(columns)
	return grouped[R](q.selection, func(from *mapping.Binding, shape *mapping.Struct) (*mapping.Binding, error) {
		return shape.Group(from, columns)
	})
}

func grouped[R any](rows selection, bind func(*mapping.Binding, *mapping.Struct) (*mapping.Binding, error)) Query[R] {
	src := rows.source.derived(reflect.TypeFor[R](), func(from *binding, shape *mapping.Struct) (*binding, error) {
		fields, err := bind(from.Binding, shape)
		if err != nil {
			return nil, err
		}
		return &binding{
			Binding: fields, view: from.view, statements: from.statements,
			groups: &grouping{from, rows}, signature: from.signature + signatureOf(fields),
		}, nil
	})
	return Query[R]{selection{source: src, fullScan: rows.fullScan}}
}

// Sum returns the sum of a column over the rows, which is 0 if there are no values. It fails
// with ErrSchema if V cannot hold that. A column that is given as a string needs its type:
//
//	total, err := relkey.Sum[int64](ctx, orders.Query(), "cents")
func Sum[V, T any](ctx context.Context, q Query[T], column Column[V]) (V, error) {
	return aggregate[V](ctx, q.selection, "Sum", mapping.Aggregate{Function: "sum", Column: column.Name()})
}

// Min returns the least value of a column among the rows, or ErrNotFound if there is none.
func Min[V, T any](ctx context.Context, q Query[T], column Column[V]) (V, error) {
	return aggregate[V](ctx, q.selection, "Min", mapping.Aggregate{Function: "min", Column: column.Name()})
}

// Max is Min for the greatest value.
func Max[V, T any](ctx context.Context, q Query[T], column Column[V]) (V, error) {
	return aggregate[V](ctx, q.selection, "Max", mapping.Aggregate{Function: "max", Column: column.Name()})
}

// Avg returns the average of a column over the rows, or ErrNotFound if there are no values.
func Avg[V, T any](ctx context.Context, q Query[T], column Column[V]) (float64, error) {
	return aggregate[float64](ctx, q.selection, "Avg", mapping.Aggregate{Function: "avg", Column: column.Name()})
}

func aggregate[V any](ctx context.Context, rows selection, operation string, a mapping.Aggregate) (V, error) {
	type answer struct{ Value *V }
	q := grouped[answer](rows, func(from *mapping.Binding, shape *mapping.Struct) (*mapping.Binding, error) {
		return shape.Computing(a).Group(from, nil)
	})
	var result V
	err := q.selection.source.do(ctx, operation, func(c call) error {
		answers, err := q.collect(c)
		if err != nil {
			return err
		} else if answers[0].Value == nil {
			return c.columnErrorf(0, ErrNotFound, "no row has a value")
		}
		result = *answers[0].Value
		return nil
	})
	return result, err
}

// derived returns a source whose rows are computed from those of s, as structs of type t.
func (s *source) derived(t reflect.Type, derive func(*binding, *mapping.Struct) (*binding, error)) *source {
	if s == nil {
		return nil
	}
	return &source{db: s.db, name: s.name, derive: func(v *store.View) (*binding, error) {
		shape, err := mapping.ExamineResult(s.name, t)
		if err != nil {
			return nil, err
		}
		from, err := s.bind(v)
		if err != nil {
			return nil, err
		}
		return derive(from, shape)
	}}
}

// signatureOf tells the statements of a result from the others of its table.
func signatureOf(result *mapping.Binding) string {
	signature := "("
	for _, item := range computedItems(result) {
		signature += item.Expr.String() + "\x00" + item.Alias + "\x00"
	}
	for _, column := range result.Columns {
		signature += result.Table.Columns[column].Name + "\x00"
	}
	return signature + ")"
}

func computedItems(result *mapping.Binding) []query.Item {
	items := make([]query.Item, len(result.Sources))
	for i, source := range result.Sources {
		items[i] = query.Item{Expr: source, Alias: result.Table.Columns[i].Name}
	}
	return items
}

// grouping is the rows that a binding's groups are made of.
type grouping struct {
	table *binding
	rows  selection
}

// groups returns the query that makes the rows of the builder's table, which has a grouping.
func (b *builder) groups() *query.Select {
	result, g := b.table, b.table.groups
	b.table = g.table
	defer func() { b.table = result }()
	b.note("group", len(result.Table.Key))
	rows, c := g.rows, b.call
	c.binding = g.table
	var statement query.Select
	if rows.limited || rows.offset != 0 {
		rows, err := rows.placeZeros(c, nil)
		b.fail(err)
		statement.From = &query.Derived{Query: withItems(rows.build(b), query.Item{}), Alias: g.table.Table.Name()}
	} else {
		statement = rows.build(b)
		statement.OrderBy = nil
	}
	b.note(")", 0)
	for i := range result.Table.Key {
		statement.GroupBy = append(statement.GroupBy, &expr.Literal{Value: value.Int(int64(i + 1))})
	}
	return withItems(statement, computedItems(result.Binding)...)
}
