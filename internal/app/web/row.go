package web

import (
	"context"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/exec"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/sql/sqltext"
	"github.com/relkey/relkey/internal/storage/store"
)

// relatedRows is how many rows of each relation are listed.
const relatedRows = 5

type rowRequest struct {
	Table string `json:"table"`
	ID    string `json:"id"`
}

type rowDetail struct {
	Columns []column `json:"columns"`
	Cells   []*cell  `json:"cells"`
	// Version is what an edit must name.
	Version string  `json:"version"`
	Places  []place `json:"places"`
	// ExpiresIn is in milliseconds, and not positive for a row with no deadline.
	ExpiresIn int64      `json:"expiresIn"`
	Related   []relation `json:"related"`
}

// relation is the rows at the other end of a foreign key.
type relation struct {
	Table  string `json:"table"`
	Parent bool   `json:"parent"`
	// Via are the columns of the foreign key.
	Via []string `json:"via"`
	// Where is the filter that lists all the rows.
	Where   string      `json:"where"`
	Count   *int64      `json:"count"`
	Columns []column    `json:"columns"`
	Rows    []listedRow `json:"rows"`
}

func (s *server) row(ctx context.Context, in rowRequest) (rowDetail, error) {
	return withTable(ctx, s, in.Table, func(v *store.View, t *schema.Table) (out rowDetail, err error) {
		row, err := findRow(ctx, v.Reader(), t, in.ID)
		if err != nil {
			return out, err
		}
		out = rowDetail{
			Columns: columnsOf(t), Cells: s.values.row(t, row, inDetail), Version: versionOf(t, row),
			Places: placesOf(t, v.Keys(t).Entries(row)), Related: []relation{},
		}
		if t.Def.Options.Expires {
			left, err := v.Reader().TTL(ctx, t, t.KeyOf(row))
			if out.ExpiresIn = left.Milliseconds(); err != nil {
				return out, err
			}
		}
		for i, r := range slices.Concat(v.Parents(t), v.Children(t)) {
			related := relation{Parent: i < len(v.Parents(t)), Via: columnNames(r.Child, r.From)}
			other, theirs, ours := r.Child, r.From, r.To
			if related.Parent {
				other, theirs, ours = r.Owner, r.To, r.From
			}
			if values := schema.Pick(row, ours); other != nil && !slices.ContainsFunc(values, value.Value.IsNull) {
				if err := s.relate(ctx, v, &related, other, theirs, values); err != nil {
					return out, err
				}
				out.Related = append(out.Related, related)
			}
		}
		return out, nil
	})
}

// rowGetter is a store.Reader or a transaction.
type rowGetter interface {
	Get(ctx context.Context, t *schema.Table, ix *schema.Index, tuples []schema.Row) ([]schema.Row, error)
}

func findRow(ctx context.Context, from rowGetter, t *schema.Table, id string) (schema.Row, error) {
	byKey := cursorOrder(t, t.Key)
	at, invalid := byKey.Decode(id)
	if invalid != nil || at.Values == nil || slices.ContainsFunc(at.Values, value.Value.IsNull) {
		return nil, fault.New(fault.ErrInvalid, "the address names no row of this table").InTable(t.Name())
	}
	rows, err := from.Get(ctx, t, t.Primary, []schema.Row{at.Values})
	if err != nil {
		return nil, err
	} else if rows[0] == nil {
		return nil, fault.New(fault.ErrNotFound, "the row no longer exists").InTable(t.Name())
	}
	return rows[0], nil
}

// relate finds the rows of t that have the given values. A foreign key always has an
// index at both ends.
func (s *server) relate(ctx context.Context, v *store.View, out *relation, t *schema.Table, columns []int, values schema.Row) error {
	var texts []string
	for i, position := range columns {
		c := t.Columns[position]
		texts = append(texts, string(sqltext.AppendLiteral([]byte(sqltext.Name(c.Name)+" = "), c.Type, values[i])))
	}
	out.Table, out.Columns, out.Where = t.Name(), columnsOf(t), strings.Join(texts, " AND ")
	p, err := newPager(t, equalTo(t, columns, values), rowsRequest{Size: relatedRows})
	if err != nil {
		return err
	}
	// Any few rows will do, and to sort them all could take long.
	p.query.OrderBy = nil
	rows, err := s.read(ctx, p.query, exec.Env{})
	if err != nil {
		return err
	}
	if out.Rows, out.Count = s.listRows(t, rows[:min(len(rows), relatedRows)]), new(int64(len(rows))); len(rows) > relatedRows {
		out.Count, err = s.countWhere(ctx, v, t, p.query.Where)
	}
	return err
}

// equalTo returns the condition that some columns have the given values.
func equalTo(t *schema.Table, columns []int, values schema.Row) expr.Expr {
	terms := make([]expr.Expr, len(columns))
	for i, position := range columns {
		terms[i] = &expr.Binary{Op: expr.Eq, Left: &expr.Column{Name: t.Columns[position].Name}, Right: &expr.Literal{Value: values[i]}}
	}
	return expr.AllOf(terms...)
}
