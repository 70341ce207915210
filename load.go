package relkey

import (
	"context"
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/storage/keys"
)

// Load returns, for each of the rows, its related rows in the order of their keys.
// It reads them all together: a page of some hundred related rows takes two to four
// round trips, however many rows they belong to.
func (r *Relation[A, B]) Load(ctx context.Context, rows []A) ([][]B, error) {
	var related [][]B
	err := r.route().near.source.do(ctx, "Load", func(c call) error {
		if err := r.path.near.checkKey(); err != nil {
			return err
		}
		column, err := c.Column(r.path.near.key)
		owners := make([]value.Value, len(rows))
		for i := 0; err == nil && i < len(rows); i++ {
			owners[i], err = c.Field(structOf(&rows[i]), column)
		}
		if err != nil {
			return err
		}
		far, err := c.on(r.path.far.source)
		if err != nil {
			return err
		}
		var found []owned
		err = far.atOneMoment(func(far call) (err error) {
			found, err = r.path.load(far, owners)
			return err
		})
		related = make([][]B, len(rows))
		for i, group := range groupByOwner(found, c.Table.Columns[column].Type, owners, far.Table) {
			related[i] = slices.Grow(related[i], len(group))[:len(group)]
			for j := 0; err == nil && j < len(group); j++ {
				err = far.Decode(structOf(&related[i][j]), group[j])
			}
		}
		return err
	})
	return orZero(related, err)
}

// owned is a far row, and the key of a near row that it is related to.
type owned struct {
	owner value.Value
	row   schema.Row
}

// load does not leave a join to the planner, which may start from the far side, where
// the cost follows how popular those rows are.
func (p path) load(far call, owners []value.Value) ([]owned, error) {
	via, err := far.on(p.via)
	if err != nil {
		return nil, err
	}
	owner, err := via.Column(p.near.column)
	if err != nil {
		return nil, err
	}
	pairs, err := via.rowsWith(owner, owners)
	if err != nil {
		return nil, err
	}
	rows := pairs
	if !p.far.isVia {
		rows, err = p.follow(via, far, pairs)
		if err != nil {
			return nil, err
		}
	}
	var found []owned
	for i, row := range rows {
		if row != nil {
			found = append(found, owned{pairs[i][owner], row})
		}
	}
	return found, nil
}

// rowsWith returns the whole rows in which a column has one of the values.
func (c call) rowsWith(column int, values []value.Value) (rows []schema.Row, err error) {
	if len(values) == 0 {
		return nil, nil
	}
	b := c.newBuilder("load")
	list, items := make([]expr.Expr, len(values)), make([]query.Item, len(c.Table.Columns))
	for i, v := range values {
		list[i] = b.argument(v, nil)
	}
	for i := range items {
		items[i].Expr = b.column(i)
	}
	statement := withItems(b.from(among(b.column(column), list)), items...)
	err = new(selection).read(b, statement, func(row []value.Value) { rows = append(rows, slices.Clone(row)) })
	return rows, err
}

// follow returns the far row of each pair, or nil. It reads each row once.
func (p path) follow(via, far call, pairs []schema.Row) ([]schema.Row, error) {
	column, err := via.Column(p.far.column)
	if err != nil {
		return nil, err
	}
	var tuples []schema.Row
	places := map[value.Value]int{}
	for _, pair := range pairs {
		if _, seen := places[pair[column]]; !seen {
			places[pair[column]], tuples = len(tuples), append(tuples, schema.Row{pair[column]})
		}
	}
	distinct, err := far.get(far.Table.Primary, tuples)
	rows := make([]schema.Row, len(pairs))
	for i := 0; err == nil && i < len(pairs); i++ {
		rows[i] = distinct[places[pairs[i][column]]]
	}
	return rows, err
}

// groupByOwner returns each owner's rows of the table t, in key order.
func groupByOwner(found []owned, key value.Type, owners []value.Value, t *schema.Table) [][]schema.Row {
	byOwner := map[string][]schema.Row{}
	for _, f := range found {
		owner := keys.Segment(key, f.owner)
		byOwner[owner] = append(byOwner[owner], f.row)
	}
	byKey := func(x, y schema.Row) (order int) {
		for i := 0; order == 0 && i < len(t.Key); i++ {
			order = value.Compare(x[t.Key[i]], y[t.Key[i]], t.Columns[t.Key[i]].Type.Collation)
		}
		return order
	}
	groups := make([][]schema.Row, len(owners))
	for i, owner := range owners {
		if exact, ok := key.Exact(owner); ok {
			group := slices.SortedFunc(slices.Values(byOwner[keys.Segment(key, exact)]), byKey)
			// A link table without a key may repeat a pair.
			groups[i] = slices.CompactFunc(group, func(x, y schema.Row) bool { return byKey(x, y) == 0 })
		}
	}
	return groups
}
