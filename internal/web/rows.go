package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/relkey/relkey/internal/cursor"
	"github.com/relkey/relkey/internal/fault"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/exec"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/schema"
	"github.com/relkey/relkey/internal/store"
	"github.com/relkey/relkey/internal/value"
)

const (
	usualPage   = 50
	largestPage = 1000
)

type rowsRequest struct {
	Table string `json:"table"`
	// Where is an SQL condition.
	Where  string `json:"where"`
	Sort   string `json:"sort"`
	Desc   bool   `json:"desc"`
	Cursor string `json:"cursor"`
	// Last asks for the last page, in place of the cursor's.
	Last bool `json:"last"`
	Size int  `json:"size"`
	// Scan allows reading the whole of a large table.
	Scan bool `json:"scan"`
}

type rowsPage struct {
	Rows []listedRow `json:"rows"`
	Next string      `json:"next"`
	Prev string      `json:"prev"`
	// Scans says that no index serves the request, and Refused that it was therefore not run.
	Scans   bool `json:"scans"`
	Refused bool `json:"refused"`
	// Advice is the CREATE INDEX that avoids the scan, if there is one.
	Advice string   `json:"advice"`
	Plan   []string `json:"plan"`
	Millis float64  `json:"millis"`
}

type listedRow struct {
	// ID names the row to the route for one row.
	ID    string  `json:"id"`
	Cells []*cell `json:"cells"`
}

func (s *server) rows(ctx context.Context, in rowsRequest) (rowsPage, error) {
	if in.Size = cmp.Or(in.Size, usualPage); in.Size < 1 || in.Size > largestPage {
		return rowsPage{}, fault.New(fault.ErrInvalid, "a page has 1 to %d rows", largestPage)
	}
	where, err := s.condition(in.Where)
	if err != nil {
		return rowsPage{}, err
	}
	return withTable(ctx, s, in.Table, func(v *store.View, t *schema.Table) (rowsPage, error) {
		p, err := newPager(t, where, in)
		if err != nil {
			return rowsPage{}, err
		}
		out, began := rowsPage{Rows: []listedRow{}}, time.Now()
		rows, err := s.read(ctx, p.query, false)
		if out.Advice, out.Scans = refusedScan(err); out.Scans {
			var count int64
			count, err = v.Count(ctx, t)
			if out.Refused = count > s.limits.rows && !in.Scan; err == nil && !out.Refused {
				rows, err = s.read(ctx, p.query, true)
			}
		}
		if err != nil {
			return out, err
		}
		out.Millis = millisSince(began)
		rows, out.Next, out.Prev = p.order.Turn(p.place, rows, in.Size)
		if out.Refused {
			out.Prev = ""
		}
		out.Rows = listRows(t, rows)
		lines, err := s.run(ctx, &query.Explain{Statement: p.query}, out.Scans)
		if err == nil {
			out.Plan, err = planOf(lines)
		}
		return out, err
	})
}

// count returns the number of rows that a filter matches, or nil if that takes a
// large scan or a long time.
func (s *server) count(ctx context.Context, in rowsRequest) (*int64, error) {
	where, err := s.condition(in.Where)
	if err != nil {
		return nil, err
	}
	return withTable(ctx, s, in.Table, func(v *store.View, t *schema.Table) (*int64, error) { return s.countWhere(ctx, v, t, where) })
}

func (s *server) countWhere(ctx context.Context, v *store.View, t *schema.Table, where expr.Expr) (*int64, error) {
	total, err := v.Count(ctx, t)
	if err != nil || where == nil {
		return &total, err
	}
	ctx, cancel := s.limits.budget(ctx, false)
	defer cancel()
	all := query.Item{Expr: &expr.Aggregate{Name: "COUNT"}, Text: "COUNT(*)"}
	rows, err := s.read(ctx, &query.Select{Items: []query.Item{all}, From: &query.Table{Name: t.Name()}, Where: where}, total <= s.limits.rows)
	if _, refused := refusedScan(err); refused || outOfTime(ctx, err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return new(rows[0][0].Int64()), nil
}

// condition returns nil for an empty filter.
func (s *server) condition(text string) (expr.Expr, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	session := s.engine.Session()
	defer session.Close()
	return session.Condition(text)
}

func (s *server) run(ctx context.Context, statement query.Statement, mayScan bool) (*exec.Result, error) {
	return exec.Prepare(statement).Run(ctx, exec.Env{Catalog: s.db.Catalog(), NoFullScan: !mayScan})
}

func (s *server) read(ctx context.Context, q *query.Select, mayScan bool) ([][]value.Value, error) {
	result, err := s.run(ctx, q, mayScan)
	if err != nil {
		return nil, err
	}
	return take(result, largestPage+1)
}

// refusedScan recognises the planner's refusal of a full scan.
func refusedScan(err error) (advice string, refused bool) {
	if !errors.Is(err, fault.ErrLimit) || !strings.Contains(err.Error(), "full scans are refused") {
		return "", false
	}
	_, advice, _ = strings.Cut(err.Error(), "this avoids it: ")
	return advice, true
}

// pager is the query for one page. Each of its rows has all the table's columns, and
// then those of the order.
type pager struct {
	query *query.Select
	order cursor.Order
	place cursor.Place
}

func newPager(t *schema.Table, where expr.Expr, in rowsRequest) (*pager, error) {
	if last := t.Columns[len(t.Columns)-1]; last.Hidden {
		if _, shadowed := t.Column(last.Name); shadowed {
			return nil, fault.New(fault.ErrUnsupported, "a column hides the row id, so there is no order to page by; use the console").InTable(t.Name())
		}
	}
	terms := t.Key
	if in.Sort != "" {
		sort, err := t.Positions([]string{in.Sort})
		if err != nil {
			return nil, err
		}
		terms = orderBy(t, sort[0])
	}
	p := &pager{order: cursorOrder(t, terms), place: cursor.Place{Backward: true}}
	if p.order.Name += fmt.Sprint(in.Desc); !in.Last {
		var invalid *fault.Error
		if p.place, invalid = p.order.Decode(in.Cursor); invalid != nil {
			return nil, invalid
		}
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

// orderBy returns an order that starts with a column and has no ties. It settles
// them as the narrowest index on that column does, so that the index can serve it.
func orderBy(t *schema.Table, first int) []int {
	var lead []int
	for _, ix := range t.Indexes {
		ordered := ix.Kind == schema.Sorted || ix.Kind == schema.Score
		if ix.Ready() && ordered && ix.Columns[0] == first && first != t.Key[0] && (lead == nil || len(ix.Columns) < len(lead)) {
			lead = ix.Columns
		}
	}
	terms := []int{first}
	for _, position := range slices.Concat(lead, t.Key) {
		if !slices.Contains(terms, position) {
			terms = append(terms, position)
		}
	}
	return terms
}

func cursorOrder(t *schema.Table, terms []int) cursor.Order {
	order := cursor.Order{Name: fmt.Sprintf("%q %q", t.Stored, t.StoredNames(terms))}
	for _, position := range terms {
		order.Types = append(order.Types, t.Columns[position].Type)
	}
	return order
}

func listRows(t *schema.Table, rows [][]value.Value) []listedRow {
	out, byKey := make([]listedRow, len(rows)), cursorOrder(t, t.Key)
	for i, row := range rows {
		out[i] = listedRow{ID: byKey.Encode(cursor.Place{Values: t.KeyOf(row)}), Cells: cellsOf(t, row, inGrid)}
	}
	return out
}

func cellsOf(t *schema.Table, row schema.Row, most int) []*cell {
	cells := make([]*cell, t.Visible())
	for i := range cells {
		cells[i] = cellOf(t.Columns[i].Type, row[i], most)
	}
	return cells
}

func millisSince(t time.Time) float64 { return float64(time.Since(t).Microseconds()) / 1000 }
