package plan

// What a generated column stores is for the zone of its definition. A session in another
// zone computes a VIRTUAL one as it reads, if the zone matters to it.

import (
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/query/stored"
)

// followsZone reports whether a field is a virtual column that may not have its stored value for the session.
func (p *planner) followsZone(f field) bool {
	t := f.relation.table
	if t == nil || f.column >= t.Visible() || !t.Columns[f.column].Virtual {
		return false
	}
	zoned := make([]bool, len(t.Columns))
	for _, d := range t.Rules().Generated {
		c := &t.Columns[d.Column]
		own := !p.isSessionZone(c.Generated.Zone) && readsZone(t, c)
		zoned[d.Column] = c.Virtual && (own || slices.ContainsFunc(d.Inputs, func(i int) bool { return zoned[i] }))
	}
	return zoned[f.column]
}

func (p *planner) isSessionZone(name string) bool {
	zone := p.Env.Zone()
	return name == zone.String() || name == "" && zone.IsUTC()
}

// readsZone reports whether a generated column's own expression or type involves the zone.
func readsZone(t *schema.Table, c *schema.Column) bool {
	e, err := stored.Expr(c.Generated.Tree, func(name string) expr.Expr {
		column, _ := t.Column(name)
		return &expr.Slot{Type: t.Columns[column].Type}
	})
	return err == nil && (dependsOnZone(e) || dependsOnZone(&expr.Slot{Type: c.Type}))
}

// inSessionZone returns what computes a virtual column.
func (p *planner) inSessionZone(f field) expr.Expr {
	r := f.relation
	c, slot := &r.columns[f.column], p.slotOf(r, f.column)
	if c.local != nil {
		return c.local
	}
	e, err := stored.Expr(r.table.Columns[f.column].Generated.Tree, func(name string) expr.Expr {
		column, _ := r.table.Column(name)
		return p.valueOf(field{relation: r, column: column})
	})
	if err == nil && nodesOf(e) > mostMergedNodes {
		err = fault.New(fault.ErrLimit, "it has more than %d terms with the virtual columns that it reads", mostMergedNodes).
			InColumn(r.table.Name(), c.name)
	}
	if err != nil {
		p.fail(err)
		c.local = slot
		return slot
	}
	if r.optional {
		// The key is NULL where an outer join has found no row.
		found := &expr.Is{X: p.slotOf(r, r.table.Key[0]), Test: expr.IsNull, Not: true}
		e = &expr.Case{Whens: []expr.When{{Cond: found, Then: e}}}
	}
	c.local = &expr.Cast{X: e, Type: slot.Type, Column: slot}
	return c.local
}

// asStored undoes inSessionZone.
func asStored(e expr.Expr) expr.Expr {
	if cast, ok := e.(*expr.Cast); ok && cast.Column != nil {
		return cast.Column
	}
	return e
}
