package plan

import (
	"slices"

	"github.com/relkey/relkey/internal/query/expr"
)

// tighten turns outer joins into inner ones where the region's conditions drop the
// rows that they would add.
func (p *planner) tighten(b *block, r *region) {
	for i := 0; i < len(r.units); i++ {
		u := r.units[i]
		if u.optional != nil && slices.ContainsFunc(r.conds, func(e expr.Expr) bool { return p.rejectsNull(b, e)&u.bits != 0 }) {
			r.units = slices.Concat(r.units[:i], u.optional.units, r.units[i+1:])
			r.conds = append(r.conds, u.optional.conds...)
			i = -1
		}
	}
	for _, u := range r.units {
		if u.optional != nil {
			p.tighten(b, u.optional)
		}
	}
}

// rejectsNull returns relations for whose all-NULL row a condition is never true.
func (p *planner) rejectsNull(b *block, e expr.Expr) (all tables) {
	var operands []expr.Expr
	switch n := e.(type) {
	case *expr.Binary:
		if n.Op.IsComparison() && n.Op != expr.NullSafeEq {
			operands = []expr.Expr{n.Left, n.Right}
		}
	case *expr.In:
		if len(n.List) > 0 {
			operands = []expr.Expr{n.X}
		}
	case *expr.Between:
		operands = []expr.Expr{n.X}
	case *expr.Like:
		operands = []expr.Expr{n.X}
	case *expr.Is:
		if n.Test == expr.IsNull && n.Not {
			operands = []expr.Expr{n.X}
		}
	}
	for _, operand := range operands {
		if r, _ := p.columnOf(operand); r != nil && r.block == b {
			all |= r.bit
		}
	}
	return all
}

// pushDown copies conditions on the bare columns of a derived table into its query,
// where an index may serve them.
func (p *planner) pushDown(b *block, r *region, conds []expr.Expr) {
	for _, u := range r.units {
		if u.optional != nil {
			p.pushDown(b, u.optional, u.optional.conds)
			continue
		}
		inner := u.relation.derived
		if inner == nil || inner.limit != nil || inner.offset != nil || inner.after != nil ||
			inner.windows != nil || inner.rollup != nil || inner.stateful {
			continue
		}
		if inner.list != nil {
			p.narrowList(u.relation, conds)
			continue
		}
		var pushed []expr.Expr
		for _, e := range conds {
			if moved := p.within(u.relation, e); moved != nil && p.needs(b, e) == u.bits {
				pushed = append(pushed, moved)
			}
		}
		inner.from.conds = append(inner.from.conds, pushed...)
		p.tighten(inner, &inner.from)
		if len(pushed) > 0 {
			p.pushDown(inner, &inner.from, pushed)
		}
	}
}

// within returns a condition on a derived table in terms of its query's tables, or
// nil if that could change which rows pass.
func (p *planner) within(r *relation, e expr.Expr) expr.Expr {
	inner, safe := r.derived, !expr.Volatile(e)
	x, _ := alternatives(e)
	moved, _ := expr.Rewrite(e, func(node expr.Expr) (expr.Expr, error) {
		if _, ok := node.(*expr.Slot); !ok {
			return nil, nil
		}
		owner, column := p.columnOf(node)
		if safe = safe && owner == r; !safe {
			return node, nil
		}
		out := inner.outputs[column].value
		source, _ := p.columnOf(out.Source)
		// One text stands for all that compare as equal, and only equality treats them all alike.
		merges := inner.distinct || inner.grouped()
		safe = source != nil && source.compound == nil && (!inner.grouped() || slices.Contains(inner.groupBy, out.Source)) &&
			(!merges || exactInIndex(out.Type) || x == node && p.comparesAsItself(out, e))
		return out.Source, nil
	})
	if !safe {
		return nil
	}
	return moved
}

func (p *planner) comparesAsItself(column *Expr, equality expr.Expr) bool {
	_, values := alternatives(equality)
	return !slices.ContainsFunc(values, func(e expr.Expr) bool {
		value, err := p.tryCompile(e)
		return err != nil || !value.Type.IsText() || value.Derivation >= column.Derivation
	})
}
