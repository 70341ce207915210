package relkey

import (
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/exec"
	"github.com/relkey/relkey/internal/query/expr"
)

// Query describes some rows of a table. It is a value: each method that refines it
// returns a new one, so a query can be kept, shared and built upon. A mistake in it
// is reported by the call that runs it.
//
// Every row that a query returns is whole and meets its conditions, but the rows
// need not all be of one moment. Without an order, their order is not defined.
type Query[T any] struct{ selection selection }

// selection is a Query without its type.
type selection struct {
	source        *source
	where         []Condition
	order         []term
	limit, offset int
	// paged says that ties must fall the same way each time, and limited that limit counts.
	limited, paged, fullScan, everyRow bool
}

// term is one part of an order: a column, or its distance from a point.
type term struct {
	column string
	desc   bool
	from   *Point
	// nullAs, unless it is NULL, is the value whose place NULL takes; see placeZeros.
	nullAs value.Value
}

// Query returns the query for all rows.
func (t *Table[T]) Query() Query[T] { return Query[T]{selection{source: t.origin()}} }

// Where is short for Query().Where.
func (t *Table[T]) Where(conditions ...Condition) Query[T] { return t.Query().Where(conditions...) }

// OrderBy is short for Query().OrderBy.
func (t *Table[T]) OrderBy(column string) Query[T] { return t.Query().OrderBy(column) }

// OrderByDesc is short for Query().OrderByDesc.
func (t *Table[T]) OrderByDesc(column string) Query[T] { return t.Query().OrderByDesc(column) }

// Where keeps the rows that also meet all of these conditions.
func (q Query[T]) Where(conditions ...Condition) Query[T] {
	q.selection.where = slices.Concat(q.selection.where, conditions)
	return q
}

// OrderBy orders by a column, with NULL and then the least value first; in a nullzero
// field NULL sorts as zero. A later order settles the ties of an earlier one.
func (q Query[T]) OrderBy(column string) Query[T] { return q.orderBy(term{column: column}) }

// OrderByDesc is OrderBy in reverse.
func (q Query[T]) OrderByDesc(column string) Query[T] {
	return q.orderBy(term{column: column, desc: true})
}

// Nearest orders by the distance of a Point column from a position, and leaves out
// the rows in which it is NULL. With a geo index it reads outwards from there.
func (q Query[T]) Nearest(column string, from Point) Query[T] {
	return q.Where(located(column)).orderBy(term{column: column, from: &from})
}

func (q Query[T]) orderBy(t term) Query[T] {
	q.selection.order = append(slices.Clip(q.selection.order), t)
	return q
}

// Limit keeps the first n rows.
func (q Query[T]) Limit(n int) Query[T] {
	q.selection.limit, q.selection.limited = n, true
	return q
}

// Offset skips the first n rows, and has the primary key settle ties so that pages
// fit together. [Query.Page] is cheaper far into a result, and steady while rows
// come and go.
func (q Query[T]) Offset(n int) Query[T] {
	q.selection.offset, q.selection.paged = n, true
	return q
}

// AllowFullScan exempts the query from [WithoutFullScans].
func (q Query[T]) AllowFullScan() Query[T] {
	q.selection.fullScan = true
	return q
}

// EveryRow lets Patch and Delete go ahead when there is no condition. Without it they
// refuse, so that a list of filters that happens to be empty cannot wipe a table.
func (q Query[T]) EveryRow() Query[T] {
	q.selection.everyRow = true
	return q
}

// unrestricted reports whether the selection has no limit, and only conditions that hold
// because they are empty.
func (s *selection) unrestricted(c call) bool {
	b := c.newBuilder("")
	b.skipEmpty = true
	return !s.limited && b.all(s.where) == nil && b.err == nil
}

func (s *selection) env(c call) exec.Env {
	env := c.env()
	env.NoFullScan = env.NoFullScan && !s.fullScan
	return env
}

// terms returns the order. That of a paged selection ends with the primary key, in
// the direction of the term before, which is how a sorted index holds it.
func (s *selection) terms(b *binding) []term {
	if !s.paged {
		return s.order
	}
	terms := slices.Clone(s.order)
	desc := len(terms) > 0 && terms[len(terms)-1].desc
	for _, column := range b.Table.Key {
		if !slices.ContainsFunc(terms, func(t term) bool {
			position, err := t.position(b)
			return err == nil && position == column && t.from == nil
		}) {
			terms = append(terms, term{column: b.Table.Columns[column].Name, desc: desc})
		}
	}
	return terms
}

// position finds a term's column, which may be the hidden key of a keyless table.
func (t *term) position(b *binding) (int, error) {
	if last := len(b.Table.Columns) - 1; b.Table.Keyless() && t.column == b.Table.Columns[last].Name {
		return last, nil
	}
	return b.Column(t.column)
}

// build returns the selection as a statement that has no items yet.
func (s *selection) build(b *builder) query.Select {
	if s.limit < 0 || s.offset < 0 {
		b.fail(fault.New(ErrInvalid, "a limit or an offset is negative: %d", min(s.limit, s.offset)).InTable(s.source.name))
	}
	statement := query.Select{From: &query.Table{Name: s.source.name}, Where: b.all(s.where)}
	for _, t := range s.terms(b.table) {
		position, err := t.position(b.table)
		order := query.Order{Desc: t.desc}
		if b.note("order", int(value.Bool(t.desc).Int64())); b.fail(err) {
			break
		}
		switch {
		case t.from != nil:
			order.Expr = b.distance(position, *t.from)
		case !t.nullAs.IsNull():
			order.Expr = b.coalesce(position, t.nullAs)
		default:
			order.Expr = b.column(position)
		}
		statement.OrderBy = append(statement.OrderBy, order)
	}
	if s.limited {
		b.note("limit", 0)
		statement.Limit = b.number(s.limit)
	}
	if s.offset > 0 {
		b.note("offset", 0)
		statement.Offset = b.number(s.offset)
	}
	return statement
}

// start begins to read the selected rows, as values for DecodeSelected.
func (s *selection) start(c call) (*exec.Result, error) {
	placed, err := s.placeZeros(c, nil)
	if err != nil {
		return nil, err
	}
	b := c.newBuilder("rows")
	statement := placed.build(b)
	return b.run(s.env(c), func() query.Statement { return withItems(statement, c.fields()...) })
}

func withItems(statement query.Select, items ...query.Item) *query.Select {
	statement.Items = items
	return &statement
}

// atMost returns the selection cut to n rows.
func (s selection) atMost(n int) selection {
	if !s.limited || s.limit > n {
		s.limit, s.limited = n, true
	}
	return s
}

var (
	countItem = query.Item{Expr: &expr.Aggregate{Name: "COUNT"}}
	oneItem   = query.Item{Expr: &expr.Literal{Value: value.Int(1)}}
)
