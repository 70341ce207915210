package plan

import (
	"cmp"
	"slices"

	"github.com/relkey/relkey/internal/query/expr"
)

// maxHashed is the most rows that are put in a hash table when an index would do.
const maxHashed = 100_000

// joiner chooses how to read one region.
type joiner struct {
	*planner
	block   *block
	units   []*unit
	conds   []*cond
	classes classes
	// inner holds the joiners of the optional units.
	inner map[*unit]*joiner
	// ways remembers the accesses of a relation, by the known tables that matter to it.
	ways map[way][]*access
	// hashable lists equalities by the tables that one of their sides reads.
	hashable map[tables][]hashCond
}

type way struct {
	relation *relation
	known    tables
}

// route is an order of steps, with its estimates.
type route struct {
	*joiner
	// driver, if set, runs before the steps.
	driver *driver
	steps  []*step
	known  tables
	// rows and cost are for all seeds. The work of once is done even if few rows are taken.
	rows, cost, once float64
	// single is set while there is one row for each seed, and many if there are several seeds.
	single, many bool
	// sorted is the number of terms of the goal that the rows are in order by.
	sorted int
	// stops is set if a limit ends the first step before any filter can drop a row.
	stops bool
}

// step reads one unit.
type step struct {
	unit   *unit
	access *access
	order  *Order
	// hashed is set if the unit is read once, with its local conditions, and kept.
	hashed bool
	inner  *route
	// scan is the node, once it has been built.
	scan *Scan
	// rows and cost are for one seed.
	rows, cost, once float64
}

func (p *planner) newJoiner(b *block, units []*unit, conds []expr.Expr) *joiner {
	j := &joiner{planner: p, block: b, units: units}
	j.inner, j.ways, j.hashable = map[*unit]*joiner{}, map[way][]*access{}, map[tables][]hashCond{}
	// Weighing conditions for an index takes time by the square of their number.
	const mostWeighed = 1000
	for i, e := range conds {
		if l := p.lazyOf(e); l != nil {
			l.condition = true
		}
		c := p.analyse(b, e)
		if i >= mostWeighed {
			c = &cond{Expr: e, needs: c.needs}
		}
		j.conds = append(j.conds, c)
	}
	j.classes = p.classesOf(b, j.conds)
	j.conds = append(j.conds, p.imply(b, j.conds, j.classes)...)
	for _, c := range j.conds {
		c.member = j.membershipOf(c.Expr)
		j.noteHashable(c.Expr)
	}
	for _, u := range units {
		if u.optional != nil {
			j.inner[u] = p.newJoiner(b, u.optional.units, u.optional.conds)
		}
	}
	if len(units) > 1 {
		p.plan.Sized = true
	}
	return j
}

// start returns the route that has read nothing yet.
func (j *joiner) start(known tables, seeds float64, many bool) *route {
	return &route{joiner: j, known: known, rows: seeds, single: true, many: many}
}

// total is the cost of the rows that the goal takes.
func (r *route) total(g *goal) float64 { return r.totalOf(r.rows, g) }

// versus returns the totals of two routes. They yield the same rows, however their
// estimates differ, and taking the smaller one guards against a long walk for a few.
func (r *route) versus(other *route, g *goal) (own, others float64) {
	rows := min(r.rows, other.rows)
	return r.totalOf(rows, g), other.totalOf(rows, g)
}

func (r *route) beats(other *route, g *goal) bool {
	own, others := r.versus(other, g)
	return own < others
}

func (r *route) totalOf(rows float64, g *goal) float64 {
	share, sorting := 1.0, 0.0
	switch {
	case r.sorted < len(g.order) && r.sorted == 0:
		sorting = rows * g.sortCost
	case g.limit > 0 && r.sorted < len(g.order):
		share = min(1, 2*g.limit/rows)
	case g.limit > 0:
		share = min(1, g.limit/rows)
	}
	total := r.once + share*r.cost + sorting
	for i, s := range r.steps {
		switch {
		case s.access == nil || !s.access.full || r.stops && !slices.ContainsFunc(r.steps[:i], (*step).spreads):
		case r.NoFullScan:
			total += forbidden
		case share < 1 && !s.hashed:
			total += share * r.cost // The rows that pass may all lie at the far end.
		}
	}
	return total
}

// search completes a route. Every choice is tried for the first step that yields
// several rows, which decides the order; the others are chosen greedily.
func (j *joiner) search(r *route, g *goal) *route {
	for r.single {
		options := j.options(r, g)
		if len(options) == 0 {
			r.sorted = len(g.order)
			break
		}
		if at := slices.IndexFunc(options, func(s *step) bool { return !s.spreads() }); at >= 0 {
			r = r.then(options[at])
			continue
		}
		return j.branch(r, options, g)
	}
	return j.finish(r)
}

func (j *joiner) branch(r *route, options []*step, g *goal) (best *route) {
	// Trying each start takes the cube of the number of tables, so a long join tries the cheapest.
	const mostStarts = 8
	slices.SortStableFunc(options, func(a, b *step) int { return cmp.Compare(a.cost+a.rows, b.cost+b.rows) })
	serious, tried := 0, 0
	for _, s := range options {
		found := ordering{terms: j.fixedTerms(g, 0, r.known)}
		if s.access != nil && !s.hashed {
			found = j.orderOf(s.unit.relation, s.access, g, r.known)
		}
		s.order = found.order
		if s.access == nil || !s.access.full || s.order != nil {
			serious++
		} else if s.access.paths[0].Index != s.unit.relation.table.Primary {
			continue
		}
		if tried++; tried > mostStarts && len(j.units) > mostStarts && (s.order == nil || tried > 2*mostStarts) {
			continue
		}
		next := r.then(s)
		next.sorted = found.terms
		next = j.finish(next)
		next.stops = g.limit > 0 && found.terms >= min(1, len(g.order)) && j.unfiltered(s)
		if best == nil || next.beats(best, g) {
			best = next
		}
	}
	j.plan.Sized = j.plan.Sized || serious > 1
	return best
}

// unfiltered reports whether nothing but joins stands between a step and the result.
func (j *joiner) unfiltered(s *step) bool {
	return s.access != nil && !slices.ContainsFunc(j.conds, func(c *cond) bool {
		left, _ := j.equated(j.block, c.Expr)
		return left == nil && !c.implied && !s.access.narrows(c) && (s.access.paths[0].Near == nil || notNullOperand(c.Expr) == nil)
	})
}

// finish adds the remaining units, the cheapest next.
func (j *joiner) finish(r *route) *route {
	weight := func(s *step) float64 {
		w := s.once + r.rows*(s.cost+s.rows)
		if j.NoFullScan && s.access != nil && s.access.full {
			w += forbidden
		}
		return w
	}
	for {
		var best *step
		for _, s := range j.options(r, &goal{}) {
			if best == nil || weight(s) < weight(best) {
				best = s
			}
		}
		if best == nil {
			return r
		}
		r = r.then(best)
	}
}

func (r *route) then(s *step) *route {
	next := *r
	next.steps = append(slices.Clip(r.steps), s)
	next.known |= s.unit.bits
	next.cost += r.rows * s.cost
	next.once += s.once
	next.rows = min(max(r.rows*s.rows, 0.5), forbidden)
	next.single = r.single && !s.spreads()
	return &next
}
