package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
)

// bindSelect resolves a query that stands at outer.
func (p *planner) bindSelect(q *query.Select, outer *scope) (*block, error) {
	if max(len(q.Items), len(q.GroupBy), len(q.OrderBy)) > MaxItems {
		return nil, fault.New(fault.ErrLimit, "a select list, GROUP BY or ORDER BY has at most %d expressions", MaxItems)
	}
	s, err := p.enter(q.With, outer)
	if err != nil {
		return nil, err
	}
	if q.Compound != nil {
		err = p.bindCompound(q.Compound, s)
	} else {
		err = p.bindCore(q, s)
	}
	if err == nil {
		err = p.bindTail(q, s)
	}
	if err == nil {
		p.noteUngrouped(s.block)
	}
	return s.block, err
}

// enter starts a new block.
func (p *planner) enter(with []query.With, outer *scope) (*scope, error) {
	if p.queries++; p.queries > MaxQueries {
		return nil, fault.New(fault.ErrLimit, "a statement has at most %d SELECTs", MaxQueries)
	}
	if outer.depth > MaxNesting {
		return nil, fault.New(fault.ErrLimit, "queries nest at most %d deep", MaxNesting)
	}
	s := &scope{parent: outer, block: &block{}, with: outer.with, depth: outer.depth + 1}
	for i, w := range with {
		if slices.ContainsFunc(with[:i], func(other query.With) bool { return strings.EqualFold(other.Name, w.Name) }) {
			return nil, fault.New(fault.ErrInvalid, "duplicate query name %q in WITH", w.Name)
		}
		s.with = &named{With: w, earlier: s.with}
	}
	for w := s.with; w != outer.with; w = w.earlier {
		w.siblings = s.with
	}
	return s, nil
}

func (p *planner) bindCore(q *query.Select, s *scope) (err error) {
	b := s.block
	b.distinct, b.groupDesc, b.totals = q.Distinct, q.GroupDesc, q.Rollup
	b.hasGroups = len(q.GroupBy) > 0
	if b.from, s.names, err = p.bindSource(q.From, s, false); err != nil {
		return err
	}
	for _, item := range q.Items {
		if err := p.bindItem(item, s.in(inFields)); err != nil {
			return err
		}
	}
	if err := p.bindWhere(q.Where, s); err != nil {
		return err
	}
	for _, e := range q.GroupBy {
		bound, err := p.bindTerm(e, s.in(inGroup))
		if err != nil {
			return err
		}
		if p.readsWindow(b, bound) {
			return misplacedWindow(inGroup)
		}
		if p.readsAny(bound, func(from origin) bool { return from.aggregate && from.block == b }) {
			return fault.New(fault.ErrInvalid, "cannot group on %s, which is an aggregate", e).
				Numbered(fault.CannotGroup)
		}
		b.groupBy = append(b.groupBy, bound)
	}
	b.having, err = p.bind(q.Having, s.in(inHaving))
	if !q.Rollup {
		b.having = p.findingZeroDates(b.having)
	}
	return err
}

func (p *planner) bindWhere(where expr.Expr, s *scope) error {
	bound, err := p.bind(where, s.in(inWhere))
	if err != nil {
		return err
	}
	p.restrict(s.block, bound)
	return nil
}

// restrict gives a block its WHERE, which has been bound.
func (p *planner) restrict(b *block, where expr.Expr) {
	b.from.conds = append(b.from.conds, conjuncts(p.throughGenerated(b, p.findingZeroDates(where)))...)
	p.tighten(b, &b.from)
	p.pushDown(b, &b.from, b.from.conds)
}

func (p *planner) bindItem(item query.Item, s *scope) error {
	if item.Expr == nil {
		if p.view == nil {
			p.outline.addStar(item.Offset, s.of(item.Table))
		}
		return p.bindStar(item.Table, s)
	}
	e, err := p.bind(item.Expr, s)
	if err == nil {
		e, err = p.once(e, s.block)
	}
	if err != nil {
		return err
	}
	name := cmp.Or(item.Alias, item.Text, item.Expr.String())
	c, bare := item.Expr.(*expr.Column)
	if bare && item.Alias == "" {
		name = c.Name
	}
	err = p.addOutput(s.block, name, e)
	s.block.outputs[len(s.block.outputs)-1].unnamed = !bare && item.Alias == ""
	return err
}

func (p *planner) bindStar(table string, s *scope) error {
	fields := s.of(table)
	if len(fields) == 0 && table != "" {
		return fault.New(fault.ErrSchema, "unknown table %q in the field list", table).Numbered(fault.UnknownTable)
	}
	if len(fields) == 0 {
		return fault.New(fault.ErrInvalid, "SELECT * has no tables").Numbered(fault.NoTablesUsed)
	}
	for _, f := range fields {
		if err := p.addOutput(s.block, f.name(), p.valueOf(f)); err != nil {
			return err
		}
	}
	return nil
}

func (p *planner) addOutput(b *block, name string, e expr.Expr) error {
	compiled, err := p.tryCompile(e)
	b.outputs = append(b.outputs, output{name: name, value: compiled})
	return err
}

// bindTerm resolves a term of GROUP BY or ORDER BY, which may be a position.
func (p *planner) bindTerm(e expr.Expr, s *scope) (expr.Expr, error) {
	switch n := e.(type) {
	case *expr.Literal:
		if !n.Value.Kind().IsInteger() {
			break
		}
		if at := n.Value.Int64(); at >= 1 && at <= int64(len(s.block.outputs)) {
			return s.block.outputs[at-1].value.Source, nil
		}
		return nil, unknownColumn(n.String(), s.clause)
	case *expr.Column:
		// A bare name means the select list first in ORDER BY, and in GROUP BY only
		// where the tables do not settle it.
		if f, err := s.find(n, s.clause); s.clause == inOrder || f.relation == nil || err != nil {
			if found, err := p.lookUpOutput(n, s); found != nil || err != nil {
				return found, err
			}
		}
	}
	return p.bind(e, s)
}

// bindTail resolves ORDER BY, the cursor and LIMIT.
func (p *planner) bindTail(q *query.Select, s *scope) (err error) {
	b := s.block
	grouped := b.grouped()
	if len(q.OrderBy) == 0 && !grouped {
		b.order = s.viewOrder()
	}
	for _, term := range q.OrderBy {
		if term.Expr, err = p.bindTerm(term.Expr, s.in(inOrder)); err != nil {
			return err
		}
		if !grouped && !b.distinct {
			term.Expr = p.columnFor(b, term.Expr)
		}
		b.order = append(b.order, term)
	}
	if q.Compound != nil && b.grouped() != grouped {
		return fault.New(fault.ErrInvalid, "ORDER BY of a set operation cannot hold an aggregate function")
	}
	if len(q.After) > 0 && len(q.After) != len(q.OrderBy) {
		return fault.New(fault.ErrInvalid, "a cursor has %d values for %d terms of ORDER BY", len(q.After), len(q.OrderBy))
	}
	for _, e := range slices.Concat(q.After, []expr.Expr{q.Limit, q.Offset}) {
		if e != nil && !expr.Constant(e) {
			return fault.New(fault.ErrInvalid, "LIMIT, OFFSET and cursors take constants, not %s", e)
		}
	}
	if len(q.After) > 0 {
		b.after = q.After
	}
	b.limit, b.offset, b.withTies = q.Limit, q.Offset, q.WithTies
	if err := p.bindWindows(s); err != nil {
		return err
	}
	if q.Rollup {
		return p.bindRollup(b)
	}
	p.loosenOutputs(b)
	return nil
}

// loosenOutputs allows for the row that an aggregate of no rows yields, in which
// every column is NULL.
func (p *planner) loosenOutputs(b *block) {
	for i, out := range b.outputs {
		if len(b.aggregates) > 0 && len(b.groupBy) == 0 && p.needs(b, out.value.Source) != 0 {
			compiled := *out.value.Compiled
			compiled.NotNull = false
			b.outputs[i].value = &Expr{Compiled: &compiled, Source: out.value.Source}
		}
	}
}

// bindCompound makes a set operation the only relation of a block.
func (p *planner) bindCompound(c *query.Compound, s *scope) error {
	r := &relation{compound: &compound{op: c.Op, all: c.All}}
	// The operands see the queries around the set operation, and not its result.
	around := &scope{parent: s.parent, block: s.block, with: s.with, depth: s.depth}
	for _, q := range operandsOf(c) {
		b, err := p.bindSelect(q, around)
		if err != nil {
			return err
		}
		r.compound.inputs = append(r.compound.inputs, b)
		s.block.stateful = s.block.stateful || b.stateful
	}
	r.compound.repeatFor(s.block.outer)
	if err := mergeColumns(r); err != nil {
		return err
	}
	p.retypeChain(r)
	u, err := s.block.addRelation(r)
	if err != nil {
		return err
	}
	s.block.from.units, s.names = []*unit{u}, namesOf(r)
	return p.bindStar("", s)
}

// repeatFor marks every operand as run for each outer row, if any one is.
func (c *compound) repeatFor(outer []*expr.Slot) {
	for _, b := range c.inputs {
		if b.outer = outer; len(b.relations) == 1 && b.relations[0].compound != nil {
			b.relations[0].compound.repeatFor(outer)
		}
	}
}

// retypeChain gives the earlier operations of a chain the types of the whole, under
// which MariaDB compares their rows too.
func (p *planner) retypeChain(r *relation) {
	b := r.compound.inputs[0]
	if len(b.relations) != 1 || b.relations[0].compound == nil || !b.plain() || len(b.order) > 0 {
		return
	}
	for i := range r.columns {
		c := &b.relations[0].columns[i]
		c.info = r.columns[i].info
		c.slot.Type, c.slot.NotNull, c.slot.Derivation = c.info.Type, c.info.NotNull, c.info.Derivation
		b.outputs[i].value = p.compile(c.slot)
	}
	p.retypeChain(b.relations[0])
}

func mergeColumns(r *relation) error {
	first := r.compound.inputs[0]
	for i, out := range first.outputs {
		var infos []expr.Info
		for _, b := range r.compound.inputs {
			if len(b.outputs) != len(first.outputs) {
				return unequalColumns()
			}
			infos = append(infos, b.outputs[i].value.Info)
		}
		if len(infos) == 1 {
			infos = append(infos, infos[0])
		}
		info, err := expr.Merge(infos...)
		if err != nil {
			return err
		}
		if info.Comparable() != nil && !r.compound.all {
			const mixedInUnion = 1271
			return fault.New(fault.ErrInvalid, "illegal mix of collations in column %s of a set operation", out.name).Numbered(mixedInUnion)
		}
		r.columns = append(r.columns, column{name: out.name, info: info})
	}
	return nil
}

func unequalColumns() error {
	return fault.New(fault.ErrInvalid, "the SELECTs of a set operation have different numbers of columns").
		Numbered(fault.WrongColumnCount)
}
