package relkey

import (
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
)

// Of returns the query for the rows that are related to the row of A with a key.
func (r *Relation[A, B]) Of(key any) Query[B] {
	back := r.route().reverse()
	return Query[B]{selection{source: back.near.source, where: []Condition{back.hasAny([]any{key})}}}
}

// HasAll is the condition, for a query of A, that a row is related to every one
// of the rows of B with these keys.
func (r *Relation[A, B]) HasAll(keys ...any) Condition {
	keys = spread(keys)
	conditions := make([]Condition, len(keys))
	for i := range keys {
		conditions[i] = r.route().hasAny(keys[i : i+1])
	}
	return And(conditions...)
}

// HasAny is HasAll for at least one of them.
func (r *Relation[A, B]) HasAny(keys ...any) Condition { return r.route().hasAny(spread(keys)) }

// HasNone is HasAll for none of them.
func (r *Relation[A, B]) HasNone(keys ...any) Condition { return Not(r.HasAny(keys...)) }

// HasWhere is the condition, for a query of A, that a row is related to a row of B
// that meets all of these conditions:
//
//	books.Where(tagged.HasWhere(relkey.Eq("name", "go")))
func (r *Relation[A, B]) HasWhere(conditions ...Condition) Condition {
	p, where := *r.route(), And(conditions...)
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
		switch {
		case p.via == nil:
			b.fail(errZero)
		case b.call.db == nil:
			b.fail(b.table.errorf(ErrInvalid, "a check or a key takes no condition on another table"))
		case b.table.Table.Name() != p.near.source.name || b.call.db != p.via.db:
			b.fail(b.table.errorf(ErrInvalid,
				"the relation leads from %s, so its conditions are for that table", p.near.source.name))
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
		negated := b.negated
		b.table, b.negated = inner, false
		defer func() { b.table, b.negated = outer, negated }()
		filter := b.condition(And(notNull(selected), where))
		if filter == never {
			return never
		}
		subquery := withItems(b.from(filter), query.Item{Expr: b.column(position)})
		return &expr.Subquery{Kind: expr.SubqueryIn, Left: left, Query: subquery}
	})
}
