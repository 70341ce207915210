package relkey

import "slices"

// Query describes some rows of a table. It is a value: each method that refines it
// returns a new one, so a query can be kept, shared and built upon. A mistake in it
// is reported by the call that runs it.
//
// The rows that a query returns are of one moment. Without an order, their order is not defined.
type Query[T any] struct{ selection selection }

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
