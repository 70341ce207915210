package plan

import (
	"slices"

	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
)

// request is how a block is going to be used.
type request struct {
	// wanted are the expressions that will be read from its frames.
	wanted []expr.Expr
	// extra are conditions on top of its own, which may read the enclosing blocks.
	extra []expr.Expr
	// only, if set, replaces its conditions with some that do not read those blocks.
	only *[]expr.Expr
	// seeds estimates how often it runs.
	seeds float64
	// exists is set if only its first row matters, and no order.
	exists bool
}

// build plans a block that is read in full.
func (p *planner) build(b *block, wanted []expr.Expr) *line {
	return p.buildFor(b, request{wanted: wanted, seeds: 1})
}

// resultOrder is the order of a block's rows. Like MariaDB, GROUP BY sorts.
func resultOrder(b *block) []query.Order {
	// A rollup and a window leave the rows in an order of their own.
	if len(b.order) > 0 || b.rollup != nil || b.windows != nil {
		return b.order
	}
	return b.groupOrder()
}

// goalOf says what a block wants of its joined rows.
func (p *planner) goalOf(b *block, exists bool) *goal {
	if b.rollup != nil || b.windows != nil {
		return &goal{}
	}
	g := &goal{order: resultOrder(b), after: b.after, sortCost: sortCost}
	for _, e := range []expr.Expr{b.limit, b.offset} {
		if b.limit != nil && e != nil && !b.countsAll {
			g.limit += p.sample(e)
		}
	}
	if exists && b.plain() {
		return &goal{limit: 1}
	}
	if b.distinct || b.grouped() || b.having != nil {
		g.limit *= fanOut
	}
	if !b.grouped() {
		return g
	}
	if len(b.groupBy) == 0 || !slices.EqualFunc(g.order, b.groupBy, func(term query.Order, e expr.Expr) bool { return expr.Equal(term.Expr, e) }) {
		return &goal{}
	}
	g.sortCost = 0
	return g
}

func (p *planner) route(b *block, req request, g *goal) *route {
	conds, many, kept := slices.Concat(b.from.conds, req.extra), len(b.outer)+len(req.extra) > 0, new(*route)
	if req.only != nil {
		conds, many, kept = *req.only, false, &b.unlinked
	} else if req.extra == nil && !req.exists && req.seeds == 1 {
		kept = &b.usual
	}
	if *kept == nil {
		*kept = p.newJoiner(b, b.from.units, conds).best(req.seeds, many, g)
	}
	return *kept
}

// estimateBlock returns how many rows a block yields, and at what cost.
func (p *planner) estimateBlock(b *block, req request) (rows, cost float64) {
	if b.list != nil {
		return listedRows, 0
	}
	g := p.goalOf(b, false)
	r := p.route(b, req, g)
	rows = r.rows
	if b.grouped() {
		rows = min(rows/fanOut, rows*float64(len(b.groupBy)))
	}
	if b.limit != nil {
		rows = min(rows, p.sample(b.limit))
	}
	return max(rows, 1), min(r.total(g), forbidden/1e10)
}

func (p *planner) buildFor(b *block, req request) *line {
	l := p.newLine(b)
	l.rows = req.seeds
	order, sorted := resultOrder(b), 0
	var r *route
	if !l.summarize(req) {
		g := p.goalOf(b, req.exists)
		r = p.route(b, req, g)
		l.follow(r)
		sorted = r.sorted
		if b.rollup != nil {
			l.rollUp()
		} else if b.grouped() {
			l.aggregate(b.groupBy, len(g.order) > 0 && sorted == len(g.order))
			sorted = min(sorted, len(g.order))
		}
	}
	l.settle([]expr.Expr{b.having}, false)
	l.filter(b.having)
	l.windows(b.windows)
	l.settle(termsOf(order), true)
	if b.distinct && (!req.exists || b.offset != nil) {
		l.ensure(b.outputExprs()...)
		l.node = &Distinct{Input: l.node, Keys: p.compileAll(b.outputExprs())}
	}
	if b.grouped() && len(b.groupBy) == 0 || req.exists && b.plain() {
		sorted = len(order)
	}
	if b.countsAll {
		l.node = &Tally{Input: l.node}
	}
	l.orderAndLimit(order, sorted, r)
	l.ensure(req.wanted...)
	return l
}

func (l *line) aggregate(keys []expr.Expr, sorted bool) {
	node := &Aggregate{Keys: l.p.compileAll(keys), Sorted: sorted}
	l.ensure(keys...)
	for _, a := range l.block.aggregates {
		l.ensure(a.call)
		node.Functions = append(node.Functions, a.Function)
	}
	node.Input, l.node = l.node, node
	l.rows = max(1, l.rows/fanOut)
}

func (l *line) orderAndLimit(order []query.Order, sorted int, r *route) {
	b, p := l.block, l.p
	keys := make([]SortKey, len(order))
	for i, term := range order {
		if sorted < len(order) || b.after != nil || b.withTies {
			l.ensure(term.Expr)
		}
		keys[i] = SortKey{Expr: p.compile(term.Expr), Desc: term.Desc}
	}
	if b.after != nil {
		l.seek(keys)
	}
	var limit *Limit
	if b.limit != nil || b.offset != nil {
		limit = &Limit{Count: p.compile(b.limit), Offset: p.compile(b.offset), Exhausts: b.countsAll}
	}
	top := limit
	if b.withTies {
		limit.Ties, top = keys, nil
	}
	if sorted < len(order) {
		l.node = &Sort{Input: l.node, Keys: keys, Presorted: sorted, Top: top}
	}
	if limit == nil {
		return
	}
	if scan, ok := l.node.(*Scan); ok && r.skippable() {
		scan.Skip, limit.Offset = limit.Offset, nil
	}
	limit.Input, l.node = l.node, limit
	if b.limit != nil {
		l.rows = min(l.rows, p.sample(b.limit))
	}
}

func (l *line) seek(keys []SortKey) {
	node := &Seek{Input: l.node, Keys: keys}
	for i, e := range l.block.after {
		k := &Key{Expr: l.p.compile(e), Comparison: &Comparison{Column: keys[i].Type}, Null: true}
		var err error
		k.Comparer, err = expr.NewComparer(keys[i].Info, k.Info)
		l.p.fail(err)
		node.After = append(node.After, k)
	}
	l.node = node
}

// exact returns the only path of a route over one table, if the rows that it covers
// are just those that pass the conditions.
func (r *route) exact() *Path {
	if r == nil || r.driver != nil || len(r.steps) != 1 {
		return nil
	}
	s := r.steps[0]
	if s.access == nil || s.hashed || len(s.access.paths) != 1 || r.Locks || r.dirty(s.unit.relation.table) ||
		slices.ContainsFunc(r.conds, func(c *cond) bool { return !c.implied && !s.access.serves(s.unit.relation, c) }) {
		return nil
	}
	if path := s.access.paths[0]; !path.Lookup && path.Near == nil {
		return path
	}
	return nil
}

// skippable reports whether an OFFSET can be taken by rank in the scan's index.
func (r *route) skippable() bool {
	path := r.exact()
	return path != nil && !r.many && path.probes() == 1 && !path.Index.Groups()
}
