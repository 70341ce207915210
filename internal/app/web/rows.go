package web

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/exec"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/query/paging"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/storage/store"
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
	Size   int    `json:"size"`
	// Scan allows reading the whole of a large table, and taking long.
	Scan bool `json:"scan"`
}

type rowsPage struct {
	pageInfo
	// Columns are those of the rows, which a tab's own description may no longer be.
	Columns  []column    `json:"columns"`
	Rows     []listedRow `json:"rows"`
	Warnings []string    `json:"warnings"`
	// Sort is the column that leads the order, or empty for the primary key.
	Sort string `json:"sort"`
	// Scans names a table, maybe of a subquery, on which no index serves the request.
	Scans string `json:"scans"`
	// Refused says that the request was not run for that reason, and Stopped that it took long.
	Refused bool `json:"refused"`
	Stopped bool `json:"stopped"`
	// Advice is the CREATE INDEX that avoids the scan, if there is one.
	Advice string   `json:"advice"`
	Plan   []string `json:"plan"`
	Millis float64  `json:"millis"`

	// cut says that the rows were too large for a whole page to be read.
	cut bool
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
		out, began := rowsPage{Columns: columnsOf(t), Sort: p.sort}, time.Now()
		rows, err := s.readPage(ctx, v, p.query, in.Scan, &out)
		if err != nil {
			return out, err
		}
		size := in.Size
		if out.cut {
			size = len(rows) - 1
		}
		if out.Millis = millisSince(began); !out.Refused && !out.Stopped {
			rows, out.Next, out.Prev = p.order.Turn(p.place, rows, size)
		}
		if out.Next != "" {
			out.Last = p.order.Encode(paging.Place{Backward: true})
		}
		if mismatches := s.mismatches(ctx, t, where); mismatches != nil {
			out.Warnings = mismatches
		}
		out.Rows = s.listRows(t, rows)
		lines, err := s.run(ctx, &query.Explain{Statement: p.query}, exec.Env{})
		if err == nil {
			out.Plan, err = planOf(lines)
		}
		return out, err
	})
}

// readPage runs q, or notes in out why it has not. Unless asked to, it neither scans
// a large table nor takes long.
func (s *server) readPage(ctx context.Context, v *store.View, q *query.Select, asked bool, out *rowsPage) ([][]value.Value, error) {
	// With no rows to give, the query is only planned. It is then run with scans allowed,
	// since to walk the table until a page is full may cost less than a wide index range.
	probe := *q
	probe.Limit = &expr.Literal{Value: value.Int(0)}
	_, err := s.read(ctx, &probe, exec.Env{NoFullScan: true})
	if scan, scans := errors.AsType[*plan.RefusedScanError](err); scans {
		var count int64
		count, err = v.Reader().Count(ctx, scan.Table)
		out.Scans, out.Advice, out.Refused = scan.Table.Name(), scan.Advice, !asked && count > s.limits.rows
	}
	if err != nil || out.Refused {
		return nil, err
	}
	env := exec.Env{Warnings: &fault.Warnings{}}
	defer func() { out.Warnings = warningTexts(env.Warnings) }()
	var rows [][]value.Value
	if asked {
		rows, out.cut, err = s.readLeading(ctx, q, env)
		return rows, err
	}
	brief, cancel := s.limits.budget(ctx, false)
	defer cancel()
	rows, out.cut, err = s.readLeading(brief, q, env)
	if out.Stopped = outOfTime(brief, err); out.Stopped {
		return nil, nil
	}
	return rows, err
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
	total, err := v.Reader().Count(ctx, t)
	if err != nil || where == nil {
		return &total, err
	}
	ctx, cancel := s.limits.budget(ctx, false)
	defer cancel()
	all := query.Item{Expr: &expr.Aggregate{Name: "COUNT"}, Text: "COUNT(*)"}
	q := &query.Select{Items: []query.Item{all}, From: &query.Table{Name: t.Name()}, Where: where}
	rows, err := s.read(ctx, q, exec.Env{NoFullScan: total > s.limits.rows})
	if _, refused := errors.AsType[*plan.RefusedScanError](err); refused || outOfTime(ctx, err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return new(rows[0][0].Int64()), nil
}

func (s *server) run(ctx context.Context, statement query.Statement, env exec.Env) (*exec.Result, error) {
	env.Catalog = s.db.Catalog()
	return exec.Prepare(statement).Run(ctx, env)
}

func (s *server) read(ctx context.Context, q *query.Select, env exec.Env) ([][]value.Value, error) {
	result, err := s.run(ctx, q, env)
	if err != nil {
		return nil, err
	}
	return take(result, largestPage+1, wholeRow)
}

// readLeading is read for as many rows as fit the limit on bytes. It also reports whether there were more.
func (s *server) readLeading(ctx context.Context, q *query.Select, env exec.Env) ([][]value.Value, bool, error) {
	result, err := s.run(ctx, q, env)
	if err != nil {
		return nil, false, err
	}
	source := &budgetedRows{rowSource: result, budget: &rowBudget{s.limits.bytes}, most: math.MaxInt}
	rows, err := take(source, largestPage+1, wholeRow)
	return rows, source.cut, err
}

func wholeRow(row []value.Value) []value.Value { return row }

func (s *server) listRows(t *schema.Table, rows [][]value.Value) []listedRow {
	out := make([]listedRow, len(rows))
	for i, row := range rows {
		out[i] = listedRow{ID: rowID(t, row), Cells: s.values.row(t, row, inGrid)}
	}
	return out
}

func rowID(t *schema.Table, row schema.Row) string {
	byKey := cursorOrder(t, t.Key)
	return byKey.Encode(paging.Place{Values: t.KeyOf(row)})
}

func millisSince(t time.Time) float64 { return float64(time.Since(t).Microseconds()) / 1000 }
