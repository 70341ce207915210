package web

import (
	"fmt"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/query/paging"
)

// pager is the query for one page. Each of its rows has all the table's columns, and
// then those of the order.
type pager struct {
	query *query.Select
	order paging.Order
	place paging.Place
	// sort is the column that leads the order, or empty for the primary key.
	sort string
}

func newPager(t *schema.Table, where expr.Expr, in rowsRequest) (*pager, error) {
	if t.Keyless() {
		if _, shadowed := t.Column(t.Columns[t.Visible()].Name); shadowed {
			return nil, fault.New(fault.ErrUnsupported, "a column hides the row id, so there is no order to page by; use the console").InTable(t.Name())
		}
	}
	terms := t.Key
	if in.Sort == "" && where != nil {
		in.Sort = rangedColumn(t, where)
	}
	if in.Sort != "" {
		sort, err := t.Positions([]string{in.Sort})
		if err != nil {
			return nil, err
		}
		terms = orderBy(t, sort[0])
	}
	p := &pager{order: cursorOrder(t, terms), sort: in.Sort}
	p.order.Name += fmt.Sprint(in.Desc)
	var invalid *fault.Error
	if p.place, invalid = p.order.Decode(in.Cursor); invalid != nil {
		return nil, invalid
	}
	p.query = &query.Select{From: &query.Table{Name: t.Name()}, Where: where, Limit: &expr.Literal{Value: value.Int(int64(in.Size) + 1)}}
	for _, c := range t.Columns {
		p.query.Items = append(p.query.Items, query.Item{Expr: &expr.Column{Name: c.Name}})
	}
	for _, position := range terms {
		item := p.query.Items[position]
		p.query.Items = append(p.query.Items, item)
		p.query.OrderBy = append(p.query.OrderBy, query.Order{Expr: item.Expr, Desc: in.Desc != p.place.Backward})
	}
	for _, v := range p.place.Values {
		p.query.After = append(p.query.After, &expr.Literal{Value: v})
	}
	return p, nil
}

// rangedColumn returns a column that the filter bounds and an index orders, or "". In
// that order a page costs the same however wide the range is.
func rangedColumn(t *schema.Table, where expr.Expr) string {
	for _, term := range expr.Split(expr.And, where) {
		var bounded expr.Expr
		switch e := term.(type) {
		case *expr.Binary:
			if slices.Contains([]expr.Op{expr.Lt, expr.Le, expr.Gt, expr.Ge}, e.Op) {
				bounded = e.Left
			}
		case *expr.Between:
			bounded = e.X
		case *expr.Like:
			bounded = e.X
		}
		if c, ok := bounded.(*expr.Column); ok {
			if position, known := t.Column(c.Name); known && orderedBy(t, position) != nil {
				return t.Columns[position].Name
			}
		}
	}
	return ""
}

// orderBy returns an order that starts with a column and has no ties. It settles
// them as the narrowest index on that column does, so that the index can serve it.
func orderBy(t *schema.Table, first int) []int {
	terms := []int{first}
	for _, position := range slices.Concat(orderedBy(t, first), t.Key) {
		if !slices.Contains(terms, position) {
			terms = append(terms, position)
		}
	}
	return terms
}

// orderedBy returns the columns of the narrowest ordered index that starts with a
// column, or nil if there is none or the primary key does.
func orderedBy(t *schema.Table, first int) (lead []int) {
	for _, ix := range t.Indexes {
		ordered := ix.Traits().Ordered()
		if ix.Ready() && ordered && ix.Columns[0] == first && first != t.Key[0] && (lead == nil || len(ix.Columns) < len(lead)) {
			lead = ix.Columns
		}
	}
	return lead
}

func cursorOrder(t *schema.Table, terms []int) paging.Order {
	order := paging.Order{Name: fmt.Sprintf("%q %q", t.Stored, t.StoredNames(terms))}
	for _, position := range terms {
		order.Types = append(order.Types, t.Columns[position].Type)
	}
	return order
}
