package plan

import (
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
)

// membership says that a slot's value is in a set.
type membership struct {
	slot *expr.Slot
	set  *formula
	// exact is set if the condition says nothing more. Otherwise it only implies it.
	exact bool
}

// formula is a Set whose sources are not built yet.
type formula struct {
	op    SetOp
	args  []*formula
	table *schema.Table
	path  *Path
	// source, if set, is the region whose rows give the values of path.
	source *joiner
	// shared is set if a member stands for several rows, so that a row which fails
	// the condition may still have its member in the set.
	shared bool
	// whole is set if the set has just the rows that pass the condition, and twoValued if
	// that is false for all others, and never NULL.
	whole, twoValued bool
}

func (f *formula) each(visit func(*formula)) {
	visit(f)
	for _, arg := range f.args {
		arg.each(visit)
	}
}

func (f *formula) any(match func(*formula) bool) (found bool) {
	f.each(func(part *formula) { found = found || match(part) })
	return found
}

// countable reports whether the formula is made of bitmaps that give just the rows
// that pass its condition.
func (f *formula) countable(negated bool) bool {
	if f.op == SetLeaf {
		return f.path.Index.Traits().Chunked && f.whole && (f.twoValued || !negated)
	}
	return !slices.ContainsFunc(f.args, func(arg *formula) bool { return !arg.countable(negated || f.op == SetNot) })
}

// finite reports whether the members can be listed, which those of a bare NOT cannot.
func (f *formula) finite() bool {
	infinite := func(arg *formula) bool { return !arg.finite() }
	switch f.op {
	case SetAnd:
		return slices.ContainsFunc(f.args, (*formula).finite)
	case SetOr:
		return !slices.ContainsFunc(f.args, infinite)
	}
	return f.op == SetLeaf
}

// membershipOf reads a condition as set algebra, or returns nil.
func (j *joiner) membershipOf(e expr.Expr) *membership {
	if l := j.lazyOf(e); l != nil {
		return j.subqueryMembership(l)
	}
	switch n := e.(type) {
	case *expr.Unary:
		if n.Op == expr.Not {
			return negate(j.membershipOf(n.X))
		}
	case *expr.Binary:
		if n.Op == expr.Ne {
			return negate(j.termMembership(&expr.Binary{Op: expr.Eq, Left: n.Left, Right: n.Right}))
		}
	case *expr.In:
		if n.Not && len(n.List) <= mostAlternatives {
			return negate(j.termMembership(&expr.In{X: n.X, List: n.List}))
		}
	case *expr.Logic:
		if m := j.termMembership(e); m != nil {
			return m
		}
		return j.combine(n)
	}
	return j.termMembership(e)
}

func negate(m *membership) *membership {
	if m == nil || !m.slot.NotNull || m.set.any(func(f *formula) bool { return f.shared }) {
		return nil
	}
	return &membership{slot: m.slot, set: &formula{op: SetNot, args: []*formula{m.set}}, exact: m.exact}
}

func (j *joiner) combine(logic *expr.Logic) *membership {
	all := &membership{set: &formula{op: SetAnd}, exact: true}
	if logic.Op == expr.Or {
		all.set.op = SetOr
	}
	for _, arg := range logic.Args {
		m := j.membershipOf(arg)
		if m == nil || all.slot != nil && !j.classes.same(all.slot, m.slot) {
			return nil
		}
		// Slots of one class are equal only once the whole region has been joined.
		all.exact = all.exact && m.exact && (all.slot == nil || all.slot == m.slot)
		all.slot, all.set.args = m.slot, append(all.set.args, m.set)
	}
	if all.slot == nil {
		return nil
	}
	return all
}

// setIndex returns the bitmap, or else the set index, on a column whose members are one other column.
func (p *planner) setIndex(r *relation, column int) (ix *schema.Index, member int) {
	if r == nil || r.table == nil || p.Locks || p.dirty(r.table) {
		return nil, 0
	}
	for _, own := range r.table.Indexes {
		usable := own.Traits().Chunked || own.Groups() && ix == nil && wholeSets(r.table, column)
		if rest := r.table.Rest(own); usable && own.Ready() && slices.Equal(own.Columns, []int{column}) && len(rest) == 1 {
			if kind := r.columns[rest[0]].info.Type; alike(kind, kind) {
				ix, member = own, rest[0]
			}
		}
	}
	return ix, member
}

// leafOf returns the sets that an equality names, and the column that their members are.
func (p *planner) leafOf(t *term) (*formula, int) {
	ix, member := p.setIndex(t.relation, t.columns[0])
	if ix == nil || t.op != expr.Eq {
		return nil, 0
	}
	return &formula{table: t.relation.table, path: &Path{Index: ix, Equal: [][]*Key{t.keys}}}, member
}

// termMembership reads tag = 'x' as: the row's key is in the set of 'x'.
func (j *joiner) termMembership(e expr.Expr) *membership {
	if !j.hasSets() {
		return nil
	}
	c := j.analyse(j.block, e)
	for _, t := range c.terms {
		leaf, member := j.leafOf(t)
		if leaf == nil || !leaf.path.Constant() && !j.addSource(leaf, t) {
			continue
		}
		leaf.shared = len(t.relation.table.Key) > 1 || leaf.source != nil
		leaf.whole = c.whole && !leaf.shared
		leaf.twoValued = t.relation.table.Columns[t.columns[0]].NotNull && !slices.ContainsFunc(t.keys, func(k *Key) bool { return !k.NotNull })
		return &membership{slot: j.slotOf(t.relation, member), set: leaf}
	}
	return nil
}

func (j *joiner) hasSets() bool {
	return slices.ContainsFunc(j.units, func(u *unit) bool {
		return u.relation != nil && u.relation.table != nil &&
			slices.ContainsFunc(u.relation.table.Indexes, (*schema.Index).Groups)
	})
}

// addSource lets a leaf take its values from the rows of a table that conditions of
// its own narrow down, as a link table takes tag ids from a table of tags.
func (j *joiner) addSource(leaf *formula, t *term) bool {
	if len(t.keys) != 1 || t.relation.table.Layout != schema.Link {
		return false
	}
	r, _ := j.columnOf(t.keys[0].Source)
	at := slices.IndexFunc(j.units, func(u *unit) bool { return u.relation == r })
	if r == nil || r.table == nil || r.table.Layout == schema.Link || at < 0 {
		return false
	}
	var conds []expr.Expr
	for _, c := range j.local(r) {
		if len(c.terms) > 0 && c.terms[0].op == expr.Eq && !c.implied {
			conds = append(conds, c.Expr)
		}
	}
	if len(conds) > 0 {
		leaf.source = j.newJoiner(j.block, j.units[at:at+1], conds)
	}
	return leaf.source != nil
}

// subqueryMembership reads x IN (SELECT b FROM link WHERE a = ...), and the EXISTS
// that says the same.
func (j *joiner) subqueryMembership(l *lazy) *membership {
	if q := j.listingOf(l); q != nil {
		if set := j.formulaOf(q.block, q.value, q.conds, q.slot); set != nil {
			return &membership{slot: q.slot, set: set, exact: true}
		}
	}
	return nil
}

// formulaOf returns the set of the values that a column of b has under some
// conditions, or nil if set indexes do not give it. Its members must be like slot.
func (p *planner) formulaOf(b *block, column expr.Expr, conds []expr.Expr, like *expr.Slot) *formula {
	r, member := p.columnOf(column)
	if r == nil || r.block != b || !b.plain() || b.from.operands() != nil || !alike(r.columns[member].info.Type, like.Type) {
		return nil
	}
	if r.compound != nil && len(conds) == 0 {
		return p.compoundFormula(r.compound, like)
	}
	others := slices.DeleteFunc(slices.Clone(b.from.units), func(u *unit) bool { return u.relation == r })
	if len(others) == len(b.from.units) || slices.ContainsFunc(others, func(u *unit) bool { return u.optional != nil }) {
		return nil
	}
	var own, rest []expr.Expr
	for _, e := range conds {
		if !p.closed(b, e) || p.volatile(e) {
			return nil
		}
		if p.needs(b, e)&r.bit != 0 {
			own = append(own, e)
		} else {
			rest = append(rest, e)
		}
	}
	if len(own) != 1 {
		return nil
	}
	c := p.analyse(b, own[0])
	for _, t := range termsOn(r, []*cond{c}, ^r.bit) {
		if leaf, rests := p.leafOf(t); leaf != nil && rests == member && c.whole {
			if len(others)+len(rest) > 0 || !leaf.path.Constant() {
				leaf.source = p.newJoiner(b, others, rest)
			}
			return leaf
		}
	}
	return nil
}

func (p *planner) compoundFormula(c *compound, like *expr.Slot) *formula {
	f := &formula{op: SetAnd}
	if c.op == query.Union {
		f.op = SetOr
	}
	for i, b := range c.inputs {
		if len(b.outputs) != 1 || c.op == query.Except && c.all {
			return nil
		}
		arg := p.formulaOf(b, b.outputs[0].value.Source, b.from.conds, like)
		if arg == nil {
			return nil
		}
		if c.op == query.Except && i > 0 {
			arg = &formula{op: SetNot, args: []*formula{arg}}
		}
		f.args = append(f.args, arg)
	}
	return f
}

// measure estimates how many members a finite set has, and how many must be looked
// at to list them.
func (p *planner) measure(f *formula) (rows, work float64) {
	switch f.op {
	case SetLeaf:
		n, ok := 0.0, false
		if f.source == nil {
			n, ok = p.Size(f.table, f.path)
		}
		if !ok {
			n = fanOut * f.path.probes()
		}
		return max(n, 1), max(n*f.path.Index.Traits().MemberCost, 1)
	case SetOr:
		for _, arg := range f.args {
			n, w := p.measure(arg)
			rows, work = rows+n, work+w
		}
		return rows, work
	}
	rows, work = forbidden, forbidden
	for _, arg := range f.args {
		if arg.finite() {
			n, w := p.measure(arg)
			rows, work = min(rows, n), min(work, w)
		}
	}
	if len(f.args) > 1 {
		rows /= 2
	}
	return max(rows, 1), work * float64(len(f.args))
}

func (p *planner) buildSet(f *formula) *Set {
	s := &Set{Op: f.op, Table: f.table, Path: f.path}
	for _, arg := range f.args {
		s.Args = append(s.Args, p.buildSet(arg))
	}
	if f.path != nil {
		p.guard(f.path.Equal, nil)
	}
	if j := f.source; j != nil {
		l := p.newLine(j.block)
		l.follow(j.search(j.start(0, 1, false), &goal{}))
		l.ensure(keysOf([]*Path{f.path})...)
		s.Source = l.node
	}
	return s
}
