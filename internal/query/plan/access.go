package plan

import (
	"math"
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query/expr"
)

// Costs are in rows fetched.
const (
	// leastTable is the size that a smaller table is planned for. It may grow, and
	// a plan should not change while its cost does not matter.
	leastTable = 1000
	// probeCost is one more command in a pipeline.
	probeCost = 1
	// walkCost is a row found through a secondary index, which must be remembered
	// so that it is not returned twice.
	walkCost = 1.2
	sortCost = 0.5
	hashCost = 0.05
	// memberCost is a member of a set that set algebra looks at. Traits.MemberCost scales it.
	memberCost = 0.05
	// fanOut is the guess for the rows that share a value.
	fanOut = 10
	// maxProbes bounds the combinations that several IN lists are spread into.
	maxProbes = 10_000
	// forbidden is added to the cost of what would be refused.
	forbidden = 1e30
)

// access is a way to read one stored table.
type access struct {
	paths []*Path
	used  []*term
	// entries is the number of rows that the paths find for one seed.
	entries, cost float64
	// full is set if nothing bounds the paths.
	full bool
}

// size returns the number of rows that a table is planned for.
func (p *planner) size(t *schema.Table) float64 {
	n, _ := p.Size(t, &Path{Index: t.Primary})
	return max(n, leastTable)
}

// termsOn returns the terms on r whose values are known once the given tables are.
func termsOn(r *relation, conds []*cond, known tables) (terms []*term) {
	for _, c := range conds {
		for _, t := range c.terms {
			if t.relation == r && known.has(t.needs) {
				terms = append(terms, t)
			}
		}
	}
	return terms
}

// accesses lists the ways to read r. A look-up of one row leaves no other.
func (p *planner) accesses(r *relation, conds []*cond, known tables) (list []*access) {
	terms := termsOn(r, conds, known)
	for _, ix := range append([]*schema.Index{r.table.Primary}, r.table.Indexes...) {
		if a := p.accessBy(r.table, ix, terms); a != nil && ix.Ready() {
			confine(a.paths[0], r.table, terms)
			if a.single() {
				a.entries, a.cost = 1, probeCost
				return []*access{a}
			}
			list = append(list, a)
		}
	}
	for _, a := range list {
		p.estimate(r, a)
	}
	for _, c := range conds {
		if a := p.unionAccess(r, c, conds, known); a != nil {
			list = append(list, a)
		}
	}
	return list
}

func (a *access) single() bool { return len(a.paths) == 1 && a.paths[0].Single() }

// serves reports whether every row that the access finds passes c.
func (a *access) serves(r *relation, c *cond) bool {
	own := 0
	for _, t := range c.terms {
		if t.relation == r {
			own++
			if !slices.Contains(a.used, t) {
				return false
			}
		}
	}
	return own > 0 && c.whole && len(a.paths) == 1
}

// narrows reports whether the access takes c into account at all.
func (a *access) narrows(c *cond) bool {
	return slices.ContainsFunc(a.used, func(t *term) bool { return t.cond == c })
}

// IndexColumns returns the columns that order the entries of a primary, sorted or
// score index.
func IndexColumns(t *schema.Table, ix *schema.Index) []int {
	return slices.Concat(ix.Columns, t.Rest(ix))
}

// accessBy returns the access through one index, or nil if the terms do not allow any.
func (p *planner) accessBy(t *schema.Table, ix *schema.Index, terms []*term) *access {
	path := &Path{Index: ix}
	a := &access{paths: []*Path{path}}
	traits := ix.Traits()
	switch {
	case traits.Order == schema.ByLocation, traits.Order == schema.Unsearched:
		return nil
	case traits.Chunked && t.Layout == schema.Link:
		// A link table has a set beside each bitmap, which serves a scan in fewer steps.
		return nil
	case traits.Order == schema.Unordered:
		a.takeEqual(t, ix.Columns, terms)
		if len(path.Equal) < len(ix.Columns) {
			return nil
		}
		path.Lookup = traits.Unique
		return a
	}
	columns := IndexColumns(t, ix)
	if traits.Order == schema.ByScore {
		columns = ix.Columns
	}
	a.takeEqual(t, columns, terms)
	path.Lookup = traits.Unique && len(path.Equal) == len(columns)
	a.full = len(path.Equal) == 0
	for _, term := range terms {
		if bound, ok := p.boundOf(term, ix, columns, len(path.Equal)); ok {
			path.Bounds, a.used = append(path.Bounds, bound), append(a.used, term)
			a.full = a.full && term.keys[0].Null
		}
	}
	path.Nulls = !traits.HoldsNull && len(a.used) == 0 && !t.Columns[columns[0]].NotNull
	return a
}

// takeEqual fixes as many leading columns as the terms give values for.
func (a *access) takeEqual(t *schema.Table, columns []int, terms []*term) {
	path := a.paths[0]
	holdsNull := path.Index.Traits().HoldsNull
	for _, column := range columns {
		var best *term
		for _, term := range terms {
			if term.op != expr.Eq || term.columns[0] != column {
				continue
			}
			wantsNull := len(term.keys) > 0 && term.keys[0].Null && !t.Columns[column].NotNull
			if wantsNull && !holdsNull {
				continue
			}
			// Of two equalities, one with a joined table narrows more than a list does.
			if best == nil || len(term.keys) < len(best.keys) || len(term.keys) == len(best.keys) && best.cond.implied && !term.cond.implied {
				best = term
			}
		}
		if best == nil || len(best.keys) > 1 && path.probes() > 1 && path.probes()*float64(len(best.keys)) > maxProbes {
			return
		}
		path.Equal, a.used = append(path.Equal, best.keys), append(a.used, best)
	}
}

// boundOf returns a term as a bound on the columns that follow the fixed ones.
func (p *planner) boundOf(t *term, ix *schema.Index, columns []int, fixed int) (Bound, bool) {
	n := 0
	for t.op != expr.Eq && n < len(t.columns) && fixed+n < len(columns) && t.columns[n] == columns[fixed+n] {
		n++
	}
	if n == 0 {
		return Bound{}, false
	}
	bound := Bound{Op: t.op, After: fixed, Keys: t.keys[:n], Escape: t.escape}
	if n < len(t.columns) {
		bound.Op = inclusive(t.op)
	}
	if ix.Traits().Order == schema.ByScore {
		scored := *t.keys[0]
		scored.Scored, bound.Keys = true, []*Key{&scored}
		if !expr.Constant(scored.Source) {
			return Bound{}, false
		}
		if _, ok, _ := scored.Place(p.Env, nil); !ok {
			p.plan.Narrow = true
			return Bound{}, false
		}
	}
	return bound, true
}

// estimate fills in the entries and cost of an access with one path.
func (p *planner) estimate(r *relation, a *access) {
	path, size := a.paths[0], p.size(r.table)
	known := false
	switch {
	case a.full:
		a.entries, known = size, true
	case path.Lookup:
		a.entries, known = path.probes(), true
	case path.Constant():
		a.entries, known = p.Size(r.table, path)
	}
	if !known {
		a.entries = p.guess(r, a, size)
	}
	a.entries = max(a.entries, 1)
	a.cost = path.probes()*breadth(r.table, path)*probeCost + a.entries
	if path.Index != r.table.Primary {
		a.cost += a.entries * (walkCost - 1)
	}
}

// guess estimates a path whose values are not known yet.
func (p *planner) guess(r *relation, a *access, size float64) float64 {
	path := a.paths[0]
	if len(path.Equal) == 0 {
		return size * math.Pow(0.35, float64(min(len(path.Bounds), 2)))
	}
	each := float64(fanOut)
	if first := a.used[0]; len(first.keys) == 1 {
		// Rows that refer to another table's key are taken to be spread evenly over it.
		if other, column := p.columnOf(first.keys[0].Source); other != nil && other.table != nil && slices.Equal(other.table.Key, []int{column}) {
			each = size / p.size(other.table)
		} else if head := (&Path{Index: path.Index, Equal: path.Equal[:1]}); head.Constant() && !path.Index.Groups() {
			if n, ok := p.Size(r.table, head); ok {
				each = n
			}
		}
	}
	if r.table.Layout == schema.Link && len(path.Equal) >= 2 {
		each = 1
	}
	each *= math.Pow(0.1, float64(len(path.Equal)-1)) * math.Pow(0.5, float64(len(path.Bounds)))
	return min(size, path.probes()*max(each, 1))
}

// unionAccess serves an OR with a path for each of its alternatives.
func (p *planner) unionAccess(r *relation, or *cond, conds []*cond, known tables) *access {
	if len(or.branches) == 0 || or.needs&r.bit == 0 {
		return nil
	}
	others := slices.DeleteFunc(slices.Clone(conds), func(c *cond) bool { return len(c.branches) > 0 })
	union := &access{used: []*term{{cond: or}}}
	for _, branch := range or.branches {
		var best *access
		for _, a := range p.accesses(r, slices.Concat(branch, others), known) {
			if !a.full && slices.ContainsFunc(branch, a.narrows) && (best == nil || a.cost < best.cost) {
				best = a
			}
		}
		if best == nil {
			return nil
		}
		union.paths = append(union.paths, best.paths...)
		union.entries += best.entries
		union.cost += best.cost
	}
	return union
}

// seeded reports whether the paths differ from seed to seed.
func (p *planner) seeded(b *block, a *access) bool {
	return slices.ContainsFunc(keysOf(a.paths), func(e expr.Expr) bool { return p.needs(b, e) != 0 || !p.closed(b, e) })
}

// keysOf returns the expressions that paths evaluate for a seed.
func keysOf(paths []*Path) (list []expr.Expr) {
	for _, path := range paths {
		for _, k := range slices.Concat(slices.Concat(path.Equal, path.Within)...) {
			list = append(list, k.Source)
		}
		for _, bound := range path.Bounds {
			for _, k := range bound.Keys {
				list = append(list, k.Source)
			}
		}
	}
	return list
}
