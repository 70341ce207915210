package plan

import (
	"cmp"
	"slices"

	"github.com/relkey/relkey/internal/query/expr"
)

// options lists the steps that can come next.
func (j *joiner) options(r *route, g *goal) (options []*step) {
	for _, u := range j.units {
		if u.isLastRound() && !r.known.has(u.bits) {
			return []*step{u.relation.generator.step(j, u, r)}
		}
	}
	for _, u := range j.units {
		switch {
		case r.known.has(u.bits):
		case u.optional != nil:
			if s := j.optionalStep(u, r); s != nil {
				options = append(options, s)
			}
		case u.relation.table != nil:
			options = append(options, j.tableSteps(u, r, g)...)
		case u.relation.generator != nil:
			if s := u.relation.generator.step(j, u, r); s != nil {
				options = append(options, s)
			}
		case u.relation.compound != nil:
			options = append(options, j.derivedStep(u, r, u.relation.compound.inputs))
		default:
			options = append(options, j.derivedStep(u, r, []*block{u.relation.derived}))
		}
	}
	return options
}

// optionalStep returns nil until all that the ON conditions read is known.
func (j *joiner) optionalStep(u *unit, r *route) *step {
	inner := j.inner[u]
	if !(r.known | u.bits).has(inner.reads()) {
		return nil
	}
	route := inner.search(inner.start(r.known, r.rows, r.many || !r.single), &goal{})
	return &step{unit: u, inner: route, rows: max(1, route.rows/r.rows), cost: route.cost / r.rows, once: route.once}
}

// reads returns the tables that the region's conditions read.
func (j *joiner) reads() (all tables) {
	for _, c := range j.conds {
		all |= j.needs(j.block, c.Expr)
	}
	for _, e := range (&region{units: j.units}).operands() {
		all |= j.needs(j.block, e)
	}
	for _, inner := range j.inner {
		all |= inner.reads()
	}
	return all
}

// kept returns the share of a unit's rows that pass the conditions which become
// checkable with it, apart from those that skip accepts.
func (j *joiner) kept(u *unit, known tables, skip func(*cond) bool) float64 {
	share := 1.0
	// Equalities within one class say the same thing, so they count once.
	var counted []*expr.Slot
	for _, served := range []bool{true, false} {
		for _, c := range j.conds {
			if c.needs&u.bits == 0 || !(known | u.bits).has(c.needs) || skip(c) != served {
				continue
			}
			var class *expr.Slot
			if len(c.terms) > 0 && c.terms[0].op == expr.Eq {
				class = j.classes.of(c.terms[0].relation.columns[c.terms[0].columns[0]].slot)[0]
			}
			if !served && (class == nil || !slices.Contains(counted, class)) {
				share *= c.selectivity()
			}
			if served || !c.implied {
				counted = append(counted, class)
			}
		}
	}
	return share
}

func (j *joiner) accessesOf(r *relation, known tables, local bool) []*access {
	key := way{relation: r}
	for _, c := range j.conds {
		if c.needs&r.bit != 0 {
			key.known |= c.needs & known &^ r.bit
		}
	}
	if local {
		key.known = r.bit
	}
	if j.ways[key] == nil && local {
		j.ways[key] = j.accesses(r, j.local(r), 0)
	} else if j.ways[key] == nil {
		j.ways[key] = j.accesses(r, j.conds, key.known)
	}
	return j.ways[key]
}

// local returns the conditions that read r and nothing else.
func (j *joiner) local(r *relation) []*cond {
	return slices.DeleteFunc(slices.Clone(j.conds), func(c *cond) bool {
		return c.needs != r.bit || !j.closed(j.block, c.Expr) || j.volatile(c.Expr)
	})
}

func (j *joiner) tableSteps(u *unit, r *route, g *goal) (steps []*step) {
	once := r.single && !r.many
	list := j.accessesOf(u.relation, r.known, false)
	if near := j.nearAccess(u.relation, g); near != nil && once && !list[0].single() && !j.dirty(u.relation.table) {
		list = append(slices.Clip(list), near)
	}
	rows := forbidden
	for _, a := range list {
		rows = min(rows, a.entries*j.kept(u, r.known, a.narrows))
	}
	for _, a := range list {
		// What is the same for every seed is read once, below.
		if once || j.seeded(j.block, a) {
			steps = append(steps, &step{unit: u, access: a, rows: rows, cost: a.cost})
		}
	}
	if once {
		return steps
	}
	local := slices.MinFunc(j.accessesOf(u.relation, 0, true), func(a, b *access) int { return cmp.Compare(a.cost, b.cost) })
	if len(steps) > 0 && (local.entries > maxHashed || j.Dirty != nil) {
		return steps
	}
	cost := hashCost * local.entries
	if len(j.hashConds(u.relation, r.known)) > 0 {
		rows = min(rows, max(1, local.entries/leastTable)*fanOut)
		cost = hashCost * (1 + rows)
	}
	build := local.cost + local.entries*sortCost
	if len(steps) > 0 {
		build *= 2 // An index is left aside only for a clear gain.
	}
	return append(steps, &step{unit: u, access: local, hashed: true, rows: rows, cost: cost, once: build})
}

// derivedStep reads a unit that has the rows of some blocks.
func (j *joiner) derivedStep(u *unit, r *route, inputs []*block) *step {
	var rows, cost float64
	for _, b := range inputs {
		n, work := j.estimateBlock(b, request{seeds: 1})
		rows, cost = rows+n, cost+work
	}
	s := &step{unit: u, rows: rows * j.kept(u, r.known, func(*cond) bool { return false }), cost: cost}
	// A set operation is alone in its block, and may read the queries around it.
	// A stateful query has made all its assignments before its first row is used.
	if u.relation.compound == nil && (r.many || !r.single || inputs[0].stateful) {
		s.hashed, s.once, s.cost = true, cost+rows*sortCost, hashCost*rows
		if len(j.hashConds(u.relation, r.known)) > 0 {
			s.rows = min(s.rows, 1)
			s.cost = hashCost * 2
		}
	}
	return s
}

// hashCond is an equality that a hash table on one relation could serve.
type hashCond struct {
	cond, own, other expr.Expr
	// needs are the tables that other reads.
	needs tables
}

// hashConds returns the equalities between r and what is known.
func (j *joiner) hashConds(r *relation, known tables) (list []hashCond) {
	for _, h := range j.hashable[r.bit] {
		if known.has(h.needs) {
			list = append(list, h)
		}
	}
	return list
}

func (j *joiner) noteHashable(e expr.Expr) {
	eq, ok := e.(*expr.Binary)
	if !ok || eq.Op != expr.Eq || j.volatile(eq) || len(itemsOf(eq.Left))+len(itemsOf(eq.Right)) != 2 {
		return
	}
	for _, h := range []hashCond{{own: eq.Left, other: eq.Right}, {own: eq.Right, other: eq.Left}} {
		h.cond, h.needs = e, j.needs(j.block, h.other)
		if own := j.needs(j.block, h.own); j.closed(j.block, h.own) && (h.needs != 0 || !j.closed(j.block, h.other)) {
			j.hashable[own] = append(j.hashable[own], h)
		}
	}
}
