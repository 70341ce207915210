package plan

import (
	"maps"
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
)

// line is a chain of nodes under construction.
type line struct {
	p     *planner
	block *block
	node  Node
	// have holds the lazy slots that its frames have filled.
	have map[*lazy]bool
	// rows estimates how many frames it yields.
	rows float64
	// ordered is set once its frames are in an order that matters.
	ordered bool
}

func (p *planner) newLine(b *block) *line {
	return &line{p: p, block: b, have: map[*lazy]bool{}, rows: 1}
}

// fork starts a line that will be seeded with the frames of l.
func (l *line) fork() *line {
	return &line{p: l.p, block: l.block, have: maps.Clone(l.have), rows: l.rows}
}

func (l *line) join(n Node) {
	if l.node == nil {
		l.node = n
	} else if n != nil {
		l.node = &Join{Left: l.node, Right: n, Ordered: l.ordered}
	}
}

// ensure fills the lazy slots that expressions read.
func (l *line) ensure(list ...expr.Expr) {
	for _, e := range list {
		if l.sequential(e) {
			l.oneByOne()
		}
		for _, z := range l.missing(e) {
			if l.ensure(z.reads...); l.have[z] {
				continue
			}
			l.have[z] = true
			if z.volatile != nil {
				l.node = &Compute{Input: l.node, Values: []*Expr{l.p.compile(z.volatile)}, Slots: []int{z.slots[0].Index}}
			} else {
				l.node = l.p.apply(z, l.node, l.rows)
			}
		}
	}
}

func (l *line) missing(e expr.Expr) (list []*lazy) {
	expr.Walk(e, func(node expr.Expr) bool {
		if slot, ok := node.(*expr.Slot); ok {
			if from := l.p.slots[slot.Index]; from.lazy != nil && from.block == l.block && !l.have[from.lazy] {
				list = append(list, from.lazy)
			}
		}
		return true
	})
	return list
}

// split separates the conditions that can be checked at once from those that first
// need a subquery.
func (l *line) split(conds []*cond) (ready expr.Expr, later []*cond) {
	var list []expr.Expr
	for _, c := range conds {
		if len(l.missing(c.Expr)) == 0 && !l.sequential(c.Expr) {
			list = append(list, c.Expr)
		} else {
			later = append(later, c)
		}
	}
	return expr.AllOf(list...), later
}

// check keeps the frames that pass conditions, the cheap ones first.
func (l *line) check(conds []*cond) {
	ready, later := l.split(conds)
	l.filter(ready)
	for _, c := range later {
		if m := c.member; m != nil && m.exact {
			l.node = &SetFilter{Input: l.node, Set: l.p.buildSet(m.set), Member: l.p.compile(m.slot)}
		} else {
			l.filter(c.Expr)
		}
	}
}

func (l *line) filter(e expr.Expr) {
	if e != nil {
		l.ensure(e)
		l.node = &Filter{Input: l.node, Cond: l.p.compile(e)}
	}
}

// follow builds the steps of a route, checking each condition as early as it can.
func (l *line) follow(r *route) {
	var all tables
	for _, s := range r.steps {
		all |= s.unit.bits
	}
	known := r.known &^ all
	l.ordered = r.sorted > 0
	pending := slices.DeleteFunc(slices.Clone(r.conds), func(c *cond) bool { return c.implied })
	take := func() (due []*cond) {
		pending = slices.DeleteFunc(pending, func(c *cond) bool {
			if !known.has(c.needs & r.known) {
				return false
			}
			due = append(due, c)
			return true
		})
		return due
	}
	if r.driver != nil {
		l.drive(r.driver)
		l.rows = r.driver.rows
	}
	l.check(take())
	for i, s := range r.steps {
		before := known
		known |= s.unit.bits
		rest := l.step(r, s, before, take())
		if s.access != nil && s.access.full && (!r.stops || slices.ContainsFunc(r.steps[:i], (*step).spreads)) {
			l.p.fullScan(r, s, before)
		}
		l.rows *= s.rows
		l.check(rest)
	}
}

// spreads reports whether a step may yield several rows for a seed.
func (s *step) spreads() bool {
	if r := s.unit.relation; r != nil && r.derived != nil {
		return len(r.derived.relations) > 0 || r.derived.list != nil || r.derived.rollup != nil
	}
	return s.access == nil || !s.access.single()
}

// step joins one unit, and returns the conditions that it has left unchecked.
func (l *line) step(r *route, s *step, known tables, conds []*cond) []*cond {
	if s.inner != nil {
		inner := l.fork()
		inner.follow(s.inner)
		l.join(&Optional{Input: inner.node})
		return conds
	}
	if !s.hashed {
		return l.read(s, conds)
	}
	rel, local := s.unit.relation, r.local(s.unit.relation)
	build := l.p.newLine(l.block)
	build.check(build.read(s, local))
	hash := &Hash{}
	for _, m := range movesOf(rel) {
		hash.Slots = append(hash.Slots, m.Slot)
	}
	for _, eq := range r.hashConds(rel, known) {
		build.ensure(eq.own)
		l.ensure(eq.other)
		own, other := l.p.compile(eq.own), l.p.compile(eq.other)
		key := HashKey{Build: l.p.comparedWith(own, other.Type), Probe: l.p.comparedWith(other, own.Type)}
		var err error
		if key.Comparer, err = expr.NewComparer(key.Build.Info, key.Probe.Info); err == nil &&
			(!l.p.inexact(key.Build) || rounds(eq.cond, key.Probe.Type)) && (!l.p.inexact(key.Probe) || rounds(eq.cond, key.Build.Type)) {
			key.Build, key.Probe = key.Build.operandOf(key.Comparer), key.Probe.operandOf(key.Comparer)
			hash.Keys = append(hash.Keys, key)
		}
	}
	hash.Build = build.node
	l.join(hash)
	return slices.DeleteFunc(conds, func(c *cond) bool { return slices.Contains(local, c) })
}

func movesOf(r *relation) (moves []Move) {
	for i, c := range r.columns {
		if c.slot != nil {
			moves = append(moves, Move{Column: i, Slot: c.slot.Index})
		}
	}
	return moves
}

// read joins the rows of a relation, and returns the conditions that it has left unchecked.
func (l *line) read(s *step, conds []*cond) []*cond {
	r := s.unit.relation
	switch {
	case r.derived != nil && r.derived.list != nil:
		r.derived.list.Columns = movesOf(r)
		l.join(r.derived.list)
		return conds
	case r.derived != nil:
		l.join(l.p.project(r.derived, r, false))
		return conds
	case r.compound != nil:
		l.join(l.p.combine(r))
		return conds
	case r.generator != nil:
		l.ensure(r.generator.operand())
		l.join(r.generator.build(l, r))
		return conds
	}
	l.ensure(keysOf(s.access.paths)...)
	ready, later := l.split(conds)
	s.scan = &Scan{Table: r.table, Alias: r.alias, Paths: s.access.paths, Filter: l.p.compile(ready), Order: s.order}
	s.scan.Columns = movesOf(r)
	if !r.written && !l.p.Locks {
		s.scan.Needed = columnsOf(s.scan.Columns)
		s.scan.Covered = !l.p.dirty(r.table) && covered(s.scan)
	}
	if s.scan.Needed != nil && !s.scan.Covered && len(later) == 0 {
		s.scan.Pushdown = l.p.pushdown(r, s.access, conds)
	}
	for _, path := range s.access.paths {
		l.p.guard(path.Equal, path.Bounds)
	}
	l.join(s.scan)
	return later
}

func columnsOf(moves []Move) []int {
	columns := make([]int, len(moves))
	for i, m := range moves {
		columns[i] = m.Column
	}
	return columns
}

// covered reports whether a scan's index entries hold all that it must yield.
func covered(s *Scan) bool {
	t := s.Table
	return !t.Def.Options.Expires && !slices.ContainsFunc(s.Paths, func(path *Path) bool {
		ix := path.Index
		if t.Layout == schema.Link && ix == t.Primary {
			return false
		}
		if path.Lookup || ix.Traits().Scored() || t.Layout == schema.Link && t.Keyless() && ix.Groups() {
			return true
		}
		return slices.ContainsFunc(s.Columns, func(m Move) bool {
			return !slices.Contains(IndexColumns(t, ix), m.Column) || !exactInIndex(t.Columns[m.Column].Type)
		})
	})
}

// project builds a query whose outputs go to the columns of r.
func (p *planner) project(b *block, r *relation, convert bool) *Compute {
	compute := &Compute{Name: r.alias, Unrounded: b.merged() || convert && !b.sifted()}
	var wanted []expr.Expr
	if b.stateful {
		wanted = b.outputExprs()
	}
	for _, m := range movesOf(r) {
		out := p.comparedWith(b.outputs[m.Column].value, r.columns[m.Column].info.Type)
		wanted = append(wanted, out.Source)
		compute.Values, compute.Slots = append(compute.Values, out), append(compute.Slots, m.Slot)
		if convert {
			compute.As = append(compute.As, r.columns[m.Column].info)
		}
	}
	compute.Input = p.build(b, wanted).node
	return compute
}

func (p *planner) combine(r *relation) Node {
	c, first := r.compound, r.columns[0].slot
	if !c.all && exactInIndex(first.Type) {
		if f := p.compoundFormula(c, first); f != nil && len(r.block.outer) == 0 {
			return &SetScan{Set: p.buildSet(f), Type: first.Type, Slots: []int{first.Index}}
		}
	}
	node := &Combine{Op: c.op, All: c.all}
	for _, b := range c.inputs {
		node.Inputs = append(node.Inputs, p.project(b, r, true))
	}
	for _, column := range r.columns {
		node.Keys = append(node.Keys, p.compile(column.slot))
	}
	if len(node.Inputs) == 1 && c.op == query.Union {
		return node.Inputs[0] // The operands were joined into one DISTINCT query.
	}
	return node
}
