package plan

import (
	"slices"

	"github.com/relkey/relkey/internal/query/expr"
)

// apply builds a subquery for an input of about so many rows.
func (p *planner) apply(z *lazy, input Node, rows float64) Node {
	b := z.query
	node := &Apply{Input: input, Name: z.name, Kind: z.kind, Op: z.op, Excess: z.excess, Stateful: b.stateful}
	node.Unrounded = z.kind == expr.SubqueryScalar && !b.distinct
	for _, slot := range z.slots {
		node.Slots = append(node.Slots, slot.Index)
	}
	req := request{seeds: 1, exists: z.kind == expr.SubqueryExists}
	reads := slices.Clone(z.reads[len(z.left):])
	if len(b.outer) > 0 {
		req.seeds = rows
	}
	for i, left := range z.left {
		compiled := p.comparedWith(p.compile(left), b.outputs[i].value.Type)
		comparer, err := expr.NewComparer(compiled.Info, b.outputs[i].value.Info)
		p.fail(err)
		node.Left, node.Comparers = append(node.Left, compiled.operandOf(comparer)), append(node.Comparers, comparer)
	}
	if probe, ok := p.probing(z, node.Left, rows); ok {
		req, reads = probe, z.reads
		node.Kind, node.Left, node.Comparers = expr.SubqueryExists, nil, nil
	}
	for i := 0; !req.exists && i < len(b.outputs); i++ {
		out := b.outputs[i].value
		if i < len(node.Left) {
			out = p.comparedWith(out, node.Left[i].Type).operandOf(node.Comparers[i])
		}
		node.Outputs = append(node.Outputs, out)
		req.wanted = append(req.wanted, b.outputs[i].value.Source)
	}
	for _, e := range reads {
		expr.Walk(e, func(part expr.Expr) bool {
			if slot, ok := part.(*expr.Slot); ok {
				node.Outer = append(node.Outer, slot.Index)
			}
			return true
		})
	}
	node.Query = p.buildFor(b, req).node
	return node
}

// probing turns x IN (SELECT y ...) into EXISTS (SELECT ... AND y = x), if that is
// cheaper than listing every y, and if NULL does not tell the two apart.
func (p *planner) probing(z *lazy, left []*Expr, rows float64) (request, bool) {
	b := z.query
	req := request{seeds: rows, exists: true}
	if z.kind != expr.SubqueryIn || !b.plain() || b.stateful || len(b.relations) == 0 || b.relations[0].compound != nil {
		return req, false
	}
	for i, x := range left {
		y := b.outputs[i].value
		if p.volatile(x.Source) || p.volatile(y.Source) || p.inexact(x) || p.inexact(y) || !z.condition && (!x.NotNull || !y.NotNull) {
			return req, false
		}
		req.extra = append(req.extra, &expr.Binary{Op: expr.Eq, Left: x.Source, Right: y.Source})
	}
	if len(b.outer) > 0 {
		return req, true
	}
	p.plan.Sized = true
	_, whole := p.estimateBlock(b, request{seeds: 1})
	return req, p.route(b, req, &goal{}).total(&goal{}) < whole
}

// listing is a subquery that says: a column's value is among those that a query
// lists, which reads nothing from outside.
type listing struct {
	slot  *expr.Slot
	block *block
	value expr.Expr
	// conds stand in for the block's own.
	conds []expr.Expr
	// unlinked is set if they lack the one that read the column.
	unlinked bool
}

func (q *listing) request() request {
	req := request{wanted: []expr.Expr{q.value}, seeds: 1}
	if q.unlinked {
		req.only = &q.conds
	}
	return req
}

// listingOf reads x IN (SELECT y ...), and EXISTS (SELECT ... AND y = x), or returns nil.
func (j *joiner) listingOf(l *lazy) *listing {
	if l == nil || l.query == nil || l.query.stateful {
		return nil
	}
	b := l.query
	q := &listing{block: b}
	switch {
	case l.kind == expr.SubqueryIn && len(l.left) == 1 && len(b.outer) == 0:
		q.slot, _ = l.left[0].(*expr.Slot)
		q.value, q.conds = b.outputs[0].value.Source, b.from.conds
	case l.kind == expr.SubqueryExists && len(b.outer) == 1 && b.plain() && !b.distinct && len(b.order) == 0:
		q.slot, q.unlinked = b.outer[0], true
		q.value, q.conds = correlation(b.from.conds, q.slot)
		rest := slices.Concat((&region{b.from.units, q.conds}).allConds(), b.from.operands(), []expr.Expr{q.value})
		if q.value == nil || slices.ContainsFunc(rest, func(e expr.Expr) bool { return !j.closed(b, e) }) {
			return nil
		}
	default:
		return nil
	}
	if q.slot == nil {
		return nil
	}
	if r, _ := j.columnOf(q.slot); r == nil || r.block != j.block {
		return nil
	}
	return q
}

// correlation takes the equality with an outer slot out of conditions, and returns its other side.
func correlation(conds []expr.Expr, outer expr.Expr) (inner expr.Expr, rest []expr.Expr) {
	for _, e := range conds {
		eq, ok := e.(*expr.Binary)
		switch ok = ok && eq.Op == expr.Eq && inner == nil; {
		case ok && eq.Left == outer:
			inner = eq.Right
		case ok && eq.Right == outer:
			inner = eq.Left
		default:
			rest = append(rest, e)
		}
	}
	return inner, rest
}
