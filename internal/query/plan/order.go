package plan

import (
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
)

// goal is what is wanted of a region's rows.
type goal struct {
	order []query.Order
	after []expr.Expr
	// limit is the number of rows that will be taken in that order, or 0 for all.
	limit float64
	// sortCost is what a row costs that arrives out of order.
	sortCost float64
}

// ordering is how far a step gives its rows in the order of the goal.
type ordering struct {
	// terms is the number of leading terms that hold.
	terms int
	// order is nil if they hold however the index is read.
	order *Order
}

// fixed reports whether e has one value in all rows, given one row of each known table.
func (j *joiner) fixed(e expr.Expr, known tables) bool {
	if !j.volatile(e) && known.has(j.needs(j.block, e)) && !j.readsAny(e, func(from origin) bool { return from.block == nil }) {
		return true
	}
	for _, c := range j.conds {
		for _, t := range c.terms {
			if t.op == expr.Eq && len(t.keys) == 1 && !t.keys[0].Element && known.has(t.needs) &&
				j.classes.same(t.relation.columns[t.columns[0]].slot, e) {
				return true
			}
		}
	}
	return false
}

// fixedTerms returns how many terms hold once the first n do, given one row of each known table.
func (j *joiner) fixedTerms(g *goal, n int, known tables) int {
	for n < len(g.order) && j.fixed(g.order[n].Expr, known) {
		n++
	}
	return n
}

// orderOf finds the order that an access can give when it is the first to yield
// several rows.
func (j *joiner) orderOf(r *relation, a *access, g *goal, known tables) ordering {
	path := a.paths[0]
	none := ordering{terms: j.fixedTerms(g, 0, known)}
	if path.Near != nil && len(g.order) > 0 && !g.order[0].Desc && expr.Equal(g.order[0].Expr, path.Near.Distance.Source) {
		return ordering{terms: 1, order: &Order{}}
	}
	traits := path.Index.Traits()
	byScore := traits.Order == schema.ByScore
	if j.dirty(r.table) || none.terms == len(g.order) || !traits.Ordered() {
		return none
	}
	if len(a.paths) > 1 {
		if byScore || slices.ContainsFunc(a.paths, func(other *Path) bool { return other.Index != path.Index }) {
			return none
		}
		path = &Path{Index: path.Index}
	}
	found := j.follow(r, path, g, known)
	if found.order != nil && g.after != nil {
		found.order.Cursor = j.cursor(r, path, g, found)
	}
	return found
}

// follow matches the terms of the goal with the columns of an ordered index.
func (j *joiner) follow(r *relation, path *Path, g *goal, known tables) (found ordering) {
	found.terms = j.fixedTerms(g, 0, known)
	columns := IndexColumns(r.table, path.Index)
	for at, column := range columns {
		if at < len(path.Equal) && len(path.Equal[at]) == 1 {
			continue
		}
		c := &r.columns[column]
		if found.terms == len(g.order) || !sortable(c.info.Type) || !j.classes.same(c.slot, g.order[found.terms].Expr) {
			return found
		}
		desc := g.order[found.terms].Desc
		if found.order == nil {
			found.order = &Order{Desc: desc}
		}
		switch o := found.order; {
		case o.Split > 0 && desc != o.TiesDesc:
			return found
		case o.Split == 0 && (desc != o.Desc || path.Index.Traits().Order == schema.ByScore && at > 0):
			if at < len(path.Equal) {
				return found
			}
			o.Split, o.TiesDesc = at, desc
		}
		found.terms = j.fixedTerms(g, found.terms+1, known)
	}
	// The order has reached the end of the key, so a row decides its other columns too.
	found.terms = j.fixedTerms(g, found.terms, known|r.bit)
	return found
}

// cursor returns the bound that skips the entries before the goal's cursor, or nil.
func (j *joiner) cursor(r *relation, path *Path, g *goal, found ordering) *Bound {
	columns := IndexColumns(r.table, path.Index)
	matches := func(at, term int) bool { return j.classes.same(r.columns[columns[at]].slot, g.order[term].Expr) }
	bound := &Bound{}
	for !matches(bound.After, 0) {
		if bound.After++; bound.After > len(path.Equal) || bound.After == len(columns) || len(path.Equal[bound.After-1]) != 1 {
			return nil
		}
	}
	for i := 0; i < found.terms && bound.After+i < len(columns) && matches(bound.After+i, i); i++ {
		desc := found.order.Desc
		if split := found.order.Split; split > 0 && bound.After+i >= split {
			desc = found.order.TiesDesc
		}
		k := j.newKey(r.columns[columns[bound.After+i]].slot, g.after[i])
		if k == nil || desc != g.order[i].Desc || !sortable(k.Column) {
			break
		}
		k.Null = true
		bound.Keys = append(bound.Keys, k)
	}
	return finishCursor(bound, g)
}

// finishCursor sets the operator of a cursor's bound: Gt if it has every term and so
// excludes its own row, else Ge. "Greater" means later in the order of reading.
func finishCursor(bound *Bound, g *goal) *Bound {
	if bound.Op = expr.Ge; len(bound.Keys) == len(g.order) {
		bound.Op = expr.Gt
	}
	if len(bound.Keys) == 0 {
		return nil
	}
	return bound
}
