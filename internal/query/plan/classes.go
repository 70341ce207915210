package plan

import (
	"slices"

	"github.com/relkey/relkey/internal/query/expr"
)

// classes are the sets of columns that a region's conditions make equal.
type classes [][]*expr.Slot

// maxClass bounds the equalities that are derived from one class.
const maxClass = 12

func (cs classes) of(e expr.Expr) []*expr.Slot {
	slot, ok := e.(*expr.Slot)
	if !ok {
		return nil
	}
	for _, class := range cs {
		if slices.Contains(class, slot) {
			return class
		}
	}
	return []*expr.Slot{slot}
}

// same reports whether a slot has the value of e in every row of the region.
func (cs classes) same(slot *expr.Slot, e expr.Expr) bool {
	return slot != nil && slices.Contains(cs.of(e), slot)
}

// equated returns the two alike columns of b that a condition makes equal.
func (p *planner) equated(b *block, e expr.Expr) (left, right *expr.Slot) {
	eq, ok := e.(*expr.Binary)
	if !ok || eq.Op != expr.Eq {
		return nil, nil
	}
	r, i := p.columnOf(eq.Left)
	s, j := p.columnOf(eq.Right)
	if r == nil || s == nil || r.block != b || s.block != b || !alike(r.columns[i].info.Type, s.columns[j].info.Type) {
		return nil, nil
	}
	return r.columns[i].slot, s.columns[j].slot
}

func (p *planner) classesOf(b *block, conds []*cond) (cs classes) {
	for _, c := range conds {
		if left, right := p.equated(b, c.Expr); left != nil && !cs.same(left, right) {
			merged := slices.Concat(cs.of(left), cs.of(right))
			cs = slices.DeleteFunc(cs, func(class []*expr.Slot) bool { return slices.Contains(merged, class[0]) })
			cs = append(cs, merged)
		}
	}
	return cs
}

// imply returns what follows from the classes: each two members are equal, and what
// a constant says of one holds for the others.
func (p *planner) imply(b *block, conds []*cond, cs classes) (implied []*cond) {
	add := func(e expr.Expr) {
		c := p.analyse(b, e)
		c.implied = true
		implied = append(implied, c)
	}
	for _, class := range cs {
		for i := 0; len(class) > 2 && len(class) <= maxClass && i < len(class); i++ {
			for _, other := range class[:i] {
				add(&expr.Binary{Op: expr.Eq, Left: class[i], Right: other})
			}
		}
	}
	for _, c := range conds {
		if len(c.terms) == 0 || !c.whole || c.terms[0].needs != 0 || slices.ContainsFunc(c.terms[0].keys, func(k *Key) bool {
			return k.Element || !alike(k.Column, k.Type)
		}) {
			continue
		}
		slot := c.terms[0].relation.columns[c.terms[0].columns[0]].slot
		for _, other := range cs.of(slot) {
			if other != slot {
				add(substitute(c.Expr, slot, other))
			}
		}
	}
	return implied
}

func substitute(e expr.Expr, old, with *expr.Slot) expr.Expr {
	out, _ := expr.Rewrite(e, func(node expr.Expr) (expr.Expr, error) {
		if node == old {
			return with, nil
		}
		return nil, nil
	})
	return out
}
