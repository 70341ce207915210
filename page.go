package relkey

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/paging"
)

// Page is a stretch of a query's rows.
type Page[T any] struct {
	Rows []T
	// Next and Prev are the cursors of the pages after and before this one, or
	// empty at either end. They are safe in a URL, and hold a row's values for the
	// order and the primary key, unencrypted.
	Next, Prev string
}

// Page returns up to size rows from a cursor on; the empty cursor gives the first
// page. The primary key settles ties, and is the order of a query that has none.
// Rows that come or go meanwhile make no other row repeat or go missing.
//
// It fails with ErrInvalid if the query has a limit or an offset, or if the cursor
// was not made for this table and order.
func (q Query[T]) Page(ctx context.Context, size int, cursor string) (Page[T], error) {
	var page Page[T]
	err := q.selection.source.do(ctx, "Page", func(c call) error {
		found, err := q.selection.page(c, size, cursor)
		page = Page[T]{make([]T, 0, len(found.Rows)), found.Next, found.Prev}
		for i := 0; err == nil && i < len(found.Rows); i++ {
			page.Rows, err = appendRow(page.Rows, c.binding, found.Rows[i])
		}
		return err
	})
	return orZero(page, err)
}

func (s selection) page(c call, size int, from string) (page Page[[]value.Value], err error) {
	if s.limited || s.paged {
		return page, c.errorf(ErrInvalid, "Page takes no limit or offset")
	} else if size < 1 || size == math.MaxInt {
		return page, c.errorf(ErrInvalid, "%d is not a size for a page", size)
	}
	s.paged = true
	s.order = s.terms(c.binding)
	order, err := s.cursorOrder(c.binding)
	if err != nil {
		return page, err
	}
	place, invalid := order.Decode(from)
	if invalid != nil {
		return page, invalid.InTable(s.source.name)
	}
	s, err = s.placeZeros(c, place.Values)
	if err != nil {
		return page, err
	}
	// One more row shows whether another page lies beyond this one.
	rows, err := s.atMost(size+1).readFrom(c, place)
	if err != nil {
		return page, err
	}
	page.Rows, page.Next, page.Prev = order.Turn(place, rows, size)
	return page, nil
}

func (s *selection) cursorOrder(b *binding) (paging.Order, error) {
	order := paging.Order{Name: b.Table.Stored}
	for _, t := range s.order {
		owner, position, err := t.find(b)
		if err != nil {
			return order, err
		}
		column := &owner.Table.Columns[position]
		typ := column.Type
		order.Name += fmt.Sprintf(" %q %t", column.Stored, t.desc)
		if t.from != nil {
			order.Name, typ = order.Name+fmt.Sprint(*t.from), value.Type{Base: value.TypeDouble}
		}
		order.Types = append(order.Types, typ)
	}
	return order, nil
}

// readFrom returns the rows beyond a place, nearest first. Each has the struct's
// values, then those of the order.
func (s selection) readFrom(c call, place paging.Place) (rows [][]value.Value, err error) {
	for i := range s.order {
		s.order[i].desc = s.order[i].desc != place.Backward
	}
	b := c.newBuilder("page")
	statement, items := s.build(b), c.fields()
	for _, order := range statement.OrderBy {
		items = append(items, query.Item{Expr: order.Expr})
	}
	for _, v := range place.Values {
		statement.After = append(statement.After, b.argument(v, nil))
	}
	err = s.read(b, withItems(statement, items...), func(values []value.Value) {
		rows = append(rows, slices.Clone(values))
	})
	return rows, err
}
