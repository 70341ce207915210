package plan

import (
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query/expr"
)

// smallWork is a cost below which set algebra is preferred to any other plan.
const smallWork = 100

// mostAlternatives is the longest list of values whose sets are worth combining. A
// longer one is better served by reading each set in turn, or by checking the rows.
const mostAlternatives = 8

// driver lists the distinct values that a column can have, so that the tables are
// then read by look-up. The values come from set algebra or from a subquery.
type driver struct {
	column *expr.Slot
	set    *formula
	query  *listing
	// settles are the conditions that hold for every value.
	settles []*cond
	// absorbs are link tables of which the query needs nothing but that value.
	absorbs []*relation
	// algebra is set if several sets are combined.
	algebra bool

	slot   *expr.Slot
	order  *Order
	bounds []Bound
	rows   float64
}

// best chooses the route for the rows of a block.
func (j *joiner) best(seeds float64, many bool, g *goal) *route {
	best := j.search(j.start(0, seeds, many), g)
	if many || best.single {
		return best
	}
	for _, d := range j.drivers(g) {
		j.plan.Sized = true
		r := j.drive(d, g)
		if own, other := r.versus(best, g); own < other || d.algebra && best.driver == nil && own < max(2*other, smallWork) {
			best = r
		}
	}
	return best
}

// direct reports whether a slot is a column of a relation that the region joins itself.
func (j *joiner) direct(slot *expr.Slot) bool {
	r, _ := j.columnOf(slot)
	return r != nil && slices.ContainsFunc(j.units, func(u *unit) bool { return u.relation == r })
}

func (j *joiner) drivers(g *goal) (list []*driver) {
	var seen []*expr.Slot
	for _, c := range j.conds {
		if m := c.member; m != nil && j.direct(m.slot) && !slices.Contains(seen, m.slot) {
			seen = append(seen, j.classes.of(m.slot)...)
			if d := j.setDriver(m.slot, g); d != nil {
				list = append(list, d)
			}
		}
		if q := j.listingOf(j.lazyOf(c.Expr)); c.member == nil && q != nil && j.direct(q.slot) && alike(q.slot.Type, j.compile(q.value).Type) {
			list = append(list, &driver{column: q.slot, query: q, settles: []*cond{c}})
		}
	}
	return list
}

// setDriver intersects all that the conditions say of one class of columns.
func (j *joiner) setDriver(column *expr.Slot, g *goal) *driver {
	d := &driver{column: column, set: &formula{op: SetAnd}}
	for _, c := range j.conds {
		m := c.member
		if m == nil || !j.classes.same(m.slot, column) {
			continue
		}
		d.set.args = append(d.set.args, m.set)
		if r := j.absorbable(c); r != nil {
			d.absorbs, d.settles = append(d.absorbs, r), append(d.settles, c)
		} else if m.exact {
			d.settles = append(d.settles, c)
		}
	}
	sets := 0.0
	d.set.each(func(f *formula) {
		if f.op == SetLeaf {
			sets += f.path.probes()
		}
	})
	lone := len(d.set.args) == 1 && d.set.args[0].op == SetLeaf
	d.algebra = sets > 1 && (!lone || sets <= mostAlternatives || len(d.settles) > 0)
	first := j.fixedTerms(g, 0, 0)
	if first < len(g.order) && j.classes.same(column, g.order[first].Expr) {
		d.order = &Order{Desc: g.order[first].Desc}
	}
	if !d.set.finite() || !d.algebra && d.order == nil && len(d.settles) == len(d.absorbs) {
		return nil
	}
	return d
}

// absorbable returns the link table that a condition picks sets of, if the query
// would get nothing more from reading it.
func (j *joiner) absorbable(c *cond) *relation {
	m := c.member
	r, member := j.columnOf(m.slot)
	if m.exact || c.implied || m.set.op != SetLeaf || m.set.source != nil || r.table.Layout != schema.Link || !j.direct(m.slot) || !exactInIndex(m.slot.Type) {
		return nil
	}
	repeats := r.table.Keyless() || m.set.path.probes() > 1
	readsMore := func(e expr.Expr) bool {
		return e != c.Expr && j.readsAny(e, func(from origin) bool { return from.relation == r && from.column != member })
	}
	if r.written || repeats && (!j.block.distinct || j.block.grouped() || j.block.windows != nil || j.block.stateful) ||
		slices.ContainsFunc(j.block.exprs(), readsMore) {
		return nil
	}
	return r
}

// drive plans the region again, with the driver's value as if it were a constant.
func (j *joiner) drive(d *driver, g *goal) *route {
	info := d.column.Info()
	work := 0.0
	if d.query != nil {
		info = j.compile(d.query.value).Info
		d.rows, _ = j.estimateBlock(d.query.block, d.query.request())
	} else {
		d.rows, work = j.measure(d.set)
	}
	d.slot = j.newSlot(origin{}, info, "member")
	var known tables
	for _, r := range d.absorbs {
		known |= r.bit
	}
	var conds []expr.Expr
	for _, c := range j.conds {
		if !c.implied && !slices.Contains(d.settles, c) {
			conds = append(conds, c.Expr)
		}
	}
	rest := j.newJoiner(j.block, j.units, append(conds, &expr.Binary{Op: expr.Eq, Left: d.column, Right: d.slot}))
	for _, c := range rest.conds {
		// The driver gives its value to the column of each absorbed table.
		left, _ := j.equated(j.block, c.Expr)
		if eq, ok := c.Expr.(*expr.Binary); ok && known.has(c.needs) && c.needs != 0 && (left != nil || eq.Right == d.slot && eq.Op == expr.Eq) {
			c.implied = true
		}
	}
	r := rest.start(known, d.rows, false)
	r.driver, r.single, r.cost = d, false, work*memberCost
	r.sorted = j.fixedTerms(g, 0, 0)
	if d.order != nil {
		j.orderDriver(d, r, g)
	}
	return rest.finish(r)
}

func (j *joiner) orderDriver(d *driver, r *route, g *goal) {
	if r.sorted == 0 && g.after != nil {
		if k := j.newKey(d.column, g.after[0]); k != nil {
			k.Null = true
			d.order.Cursor = finishCursor(&Bound{Keys: []*Key{k}}, g)
		}
	}
	var decided tables
	for _, slot := range j.classes.of(d.column) {
		rel, column := j.columnOf(slot)
		if rel.table != nil && slices.Equal(rel.table.Key, []int{column}) {
			decided |= rel.bit
		}
		for _, t := range termsOn(rel, j.conds, 0) {
			if bound, ok := j.boundOf(t, &schema.Index{}, []int{column}, 0); ok && t.op != Like && (&Path{Bounds: []Bound{bound}}).Constant() {
				d.bounds = append(d.bounds, bound)
			}
		}
	}
	r.sorted = j.fixedTerms(g, r.sorted+1, decided)
}

func (l *line) drive(d *driver) {
	if d.query != nil {
		rows := l.p.buildFor(d.query.block, d.query.request()).node
		values := &Compute{Input: rows, Values: []*Expr{l.p.compile(d.query.value)}, Slots: []int{d.slot.Index}}
		l.join(&Distinct{Input: values, Keys: []*Expr{l.p.compile(d.slot)}})
		return
	}
	scan := &SetScan{Set: l.p.buildSet(d.set), Type: d.slot.Type, Slots: []int{d.slot.Index}, Order: d.order, Bounds: d.bounds}
	l.p.guard(nil, d.bounds)
	for _, c := range d.settles {
		if r, _ := l.p.columnOf(c.member.slot); slices.Contains(d.absorbs, r) {
			scan.Slots = append(scan.Slots, c.member.slot.Index)
		}
	}
	l.join(scan)
}
