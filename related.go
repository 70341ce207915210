package relkey

import (
	"context"
	"slices"

	"github.com/relkey/relkey/internal/fault"
	"github.com/relkey/relkey/internal/keys"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/schema"
	"github.com/relkey/relkey/internal/value"
)

// Of returns the query for the rows that are related to the row of A with a key.
func (r *Relation[A, B]) Of(key any) Query[B] {
	back := r.path.reverse()
	return Query[B]{selection{source: back.near.source, where: []Condition{back.hasAny([]any{key})}}}
}

// HasAll is the condition, for a query of A, that a row is related to every one
// of the rows of B with these keys.
func (r *Relation[A, B]) HasAll(keys ...any) Condition {
	keys = spread(keys)
	conditions := make([]Condition, len(keys))
	for i := range keys {
		conditions[i] = r.path.hasAny(keys[i : i+1])
	}
	return And(conditions...)
}

// HasAny is HasAll for at least one of them.
func (r *Relation[A, B]) HasAny(keys ...any) Condition { return r.path.hasAny(spread(keys)) }

// HasNone is HasAll for none of them.
func (r *Relation[A, B]) HasNone(keys ...any) Condition { return Not(r.HasAny(keys...)) }

// HasWhere is the condition, for a query of A, that a row is related to a row of B
// that meets all of these conditions:
//
//	books.Where(tagged.HasWhere(relkey.Eq("name", "go")))
func (r *Relation[A, B]) HasWhere(conditions ...Condition) Condition {
	p, where := r.path, And(conditions...)
	if !p.far.isVia {
		where = isAmong(p.far.column, p.far.source, p.far.key, where)
	}
	return p.has(where)
}

func (p path) hasAny(keys []any) Condition {
	return p.has(Condition{name: "keys", build: func(b *builder) expr.Expr {
		if b.fail(p.far.checkKey()) {
			return nil
		}
		return b.condition(In(p.far.column, keys...))
	}})
}

// has returns the condition that a near row has a pair in via that meets where. It
// is never NULL, so that Not gives exactly the other rows.
func (p path) has(where Condition) Condition {
	return Condition{name: "has", build: func(b *builder) expr.Expr {
		switch own := b.table.Table.Name(); {
		case p.via == nil:
			b.fail(errZero)
		case own != p.near.source.name || b.call.db != p.via.db:
			b.fail(fault.New(ErrInvalid, "the relation leads from %s, so its conditions are for that table", p.near.source.name).InTable(own))
		case p.near.isVia:
			return b.condition(And(notNull(p.far.column), where))
		default:
			return b.condition(isAmong(p.near.key, p.via, p.near.column, where))
		}
		return nil
	}}
}

// isAmong is column IN (SELECT selected FROM other WHERE where).
func isAmong(column string, other *source, selected string, where Condition) Condition {
	return onColumn("isAmong", column, func(b *builder, position int) expr.Expr {
		left, outer := b.column(position), b.table
		inner, err := other.bind(b.call.view)
		if err == nil {
			position, err = inner.Column(selected)
		}
		if b.fail(err) {
			return nil
		}
		b.note(other.name, len(other.name))
		b.table = inner
		defer func() { b.table = outer }()
		return &expr.Subquery{Kind: expr.SubqueryIn, Left: left, Query: &query.Select{
			Items: []query.Item{{Expr: b.column(position)}},
			From:  &query.Table{Name: other.name},
			Where: b.condition(And(notNull(selected), where)),
		}}
	})
}

// Load returns, for each of the rows, its related rows in the order of their keys.
// It reads them all together, so the number of round trips does not grow with the
// number of rows until there are about a thousand.
func (r *Relation[A, B]) Load(ctx context.Context, rows []A) ([][]B, error) {
	var related [][]B
	err := r.path.near.source.do(ctx, "Load", func(c call) error {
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
		far, groups, err := r.path.load(c, c.Table.Columns[column].Type, owners)
		related = make([][]B, len(rows))
		for i, group := range groups {
			for j := 0; err == nil && j < len(group); j++ {
				related[i], err = appendRow(related[i], far, group[j])
			}
		}
		return err
	})
	return orZero(related, err)
}

// load returns the far rows of each owner. Each has the struct's values, then the
// owner's key, then its own.
func (p path) load(c call, key value.Type, owners []value.Value) (*binding, [][]schema.Row, error) {
	far, err := p.far.source.bind(c.view)
	if err != nil || len(owners) == 0 {
		return nil, nil, err
	}
	b := call{far, c.ctx, c.db, c.tx}.newBuilder("load")
	byOwner, at := map[string][]schema.Row{}, len(far.Columns)
	err = new(selection).read(b, p.join(b, owners), func(row []value.Value) {
		owner := keys.Segment(key, row[at])
		byOwner[owner] = append(byOwner[owner], row)
	})
	byKey := func(x, y schema.Row) (order int) {
		for i := 0; order == 0 && i < len(far.Table.Key); i++ {
			order = value.Compare(x[at+1+i], y[at+1+i], far.Table.Columns[far.Table.Key[i]].Type.Collation)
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
	return far, groups, err
}

func (p path) join(b *builder, owners []value.Value) *query.Select {
	far, via := "far", "via"
	var from query.Source = &query.Table{Name: p.far.source.name, Alias: far}
	if p.far.isVia {
		via = far
		b.note("own", 0)
	} else {
		from = &query.Join{Left: &query.Table{Name: p.via.name, Alias: via}, Right: from, On: &expr.Binary{
			Op: expr.Eq, Left: &expr.Column{Table: far, Name: p.far.key}, Right: &expr.Column{Table: via, Name: p.far.column},
		}}
	}
	for _, name := range []string{p.via.name, p.near.column, p.far.column} {
		b.note(name, len(name))
	}
	owner := &expr.Column{Table: via, Name: p.near.column}
	items := append(b.table.fields(far), query.Item{Expr: owner})
	for _, column := range b.table.Table.Key {
		items = append(items, query.Item{Expr: &expr.Column{Table: far, Name: b.table.Table.Columns[column].Name}})
	}
	list := make([]expr.Expr, len(owners))
	for i, key := range owners {
		list[i] = b.argument(key, nil)
	}
	return &query.Select{Items: items, From: from, Where: among(owner, list)}
}
