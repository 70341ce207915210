package plan

import (
	"slices"

	"github.com/relkey/relkey/internal/query/expr"
)

// apply builds a subquery for an input of about so many rows.
func (p *planner) apply(z *lazy, input Node, rows float64) Node {
	b := z.query
	node := &Apply{Input: input, Name: z.name, Kind: z.kind, Op: z.op, Excess: z.excess}
	for _, slot := range z.slots {
		node.Slots = append(node.Slots, slot.Index)
	}
	req := request{seeds: 1, exists: z.kind == expr.SubqueryExists}
	reads := slices.Clone(z.reads[len(z.left):])
	if len(b.outer) > 0 {
		req.seeds = rows
	}
	for i, left := range z.left {
		compiled := p.compile(left)
		comparer, err := expr.NewComparer(compiled.Info, b.outputs[i].value.Info)
		p.fail(err)
		node.Left, node.Comparers = append(node.Left, compiled), append(node.Comparers, comparer)
	}
	if probe, ok := p.probing(z, node.Left, rows); ok {
		req, reads = probe, z.reads
		node.Kind, node.Left, node.Comparers = expr.SubqueryExists, nil, nil
	}
	for i := 0; !req.exists && i < len(b.outputs); i++ {
		node.Outputs = append(node.Outputs, b.outputs[i].value)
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
	if z.kind != expr.SubqueryIn || !b.plain() || len(b.relations) == 0 || b.relations[0].compound != nil {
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
	_, listing := p.estimateBlock(b)
	return req, p.route(b, req, &goal{}).total(&goal{}) < listing
}
