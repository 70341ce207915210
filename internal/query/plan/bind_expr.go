package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
)

var truthType = value.Type{Base: value.TypeInt}

// nodeWork is about what it takes to bind a node, as expr.Env.Spend counts.
const nodeWork = 256

// bind replaces the names, aggregates and subqueries of e with slots.
func (p *planner) bind(e expr.Expr, s *scope) (expr.Expr, error) {
	return expr.Rewrite(e, func(node expr.Expr) (expr.Expr, error) {
		if err := p.Env.Spend(nodeWork); err != nil {
			return nil, err
		}
		switch n := node.(type) {
		case *expr.Column:
			return p.bindColumn(n, s)
		case *expr.Aggregate:
			return p.bindAggregate(n, s)
		case *expr.Call:
			if strings.EqualFold(n.Name, "GROUPING") {
				return p.bindGrouping(n, s)
			}
		case *expr.Window:
			return p.bindWindow(n, s)
		case *expr.Variable, *expr.Assign:
			s.block.stateful, p.plan.Exhaustive = true, true
		case *expr.Subquery:
			return p.bindSubquery(n, s)
		case *expr.Match:
			return p.bindMatch(n, s)
		case *expr.Values:
			return p.bindValues(n, s)
		case *expr.Default:
			return p.bindDefault(n, s)
		}
		return nil, nil
	})
}

func (p *planner) bindAll(list []expr.Expr, s *scope) (bound []expr.Expr, err error) {
	bound = make([]expr.Expr, len(list))
	for i, e := range list {
		if bound[i], err = p.bind(e, s); err != nil {
			return nil, err
		}
	}
	return bound, nil
}

func (p *planner) bindAggregate(call *expr.Aggregate, s *scope) (expr.Expr, error) {
	inner := *s
	inner.inAggregate = true
	bound := &expr.Aggregate{Name: call.Name, Distinct: call.Distinct, Separator: call.Separator}
	bound.Limit, bound.Offset = call.Limit, call.Offset
	var err error
	if bound.Args, err = p.bindAll(call.Args, &inner); err != nil {
		return nil, err
	}
	for _, term := range call.OrderBy {
		if term.Expr, err = p.bind(term.Expr, &inner); err != nil {
			return nil, err
		}
		bound.OrderBy = append(bound.OrderBy, term)
	}
	owner := p.ownerOf(bound, s)
	nested := p.readsAny(bound, func(from origin) bool { return from.aggregate && from.block == owner.block })
	if nested || owner.inAggregate || !owner.takesAggregates() {
		return nil, fault.New(fault.ErrInvalid, "invalid use of group function %s in %s", call, s.clause).
			Numbered(fault.MisplacedAggregate)
	}
	slot, err := p.aggregateSlot(bound, owner.block)
	if err == nil {
		correlate(slot, s, owner)
	}
	return slot, err
}

func (s *scope) takesAggregates() bool {
	return s.clause == inFields || s.clause == inHaving || s.clause == inOrder
}

// ownerOf finds the query whose rows an aggregate runs over: the innermost one that
// it reads a column of, if that one can take it.
func (p *planner) ownerOf(call *expr.Aggregate, s *scope) *scope {
	for at := s; at != nil && at.block != nil; at = at.parent {
		if p.needs(at.block, call) != 0 {
			if at.takesAggregates() {
				return at
			}
			break
		}
	}
	return s
}

func (p *planner) aggregateSlot(call *expr.Aggregate, b *block) (expr.Expr, error) {
	for _, a := range b.aggregates {
		if expr.Equal(a.call, call) && !expr.Volatile(call) {
			slot := a.Info.Slot(a.Slot, a.Name)
			slot.Bool = a.IsBool() && !b.hasGroups
			return slot, nil
		}
	}
	aggregator, err := p.compiler.CompileAggregate(call)
	if err != nil {
		return nil, err
	}
	slot := p.newSlot(origin{block: b, aggregate: true}, aggregator.Info, call.String())
	// MariaDB keeps groups in a table, where a truth value becomes a number.
	slot.Bool = aggregator.IsBool() && !b.hasGroups
	b.aggregates = append(b.aggregates, &aggregate{call, Function{Aggregator: aggregator, Name: slot.Name, Slot: slot.Index}})
	return slot, nil
}

func (p *planner) bindSubquery(sub *expr.Subquery, s *scope) (expr.Expr, error) {
	inner, ok := sub.Query.(*query.Select)
	if !ok {
		return nil, fault.New(fault.ErrInvalid, "a subquery is not a SELECT")
	}
	if sub.Kind == expr.SubqueryAll && sub.Op == expr.Ne {
		in, err := p.bindSubquery(&expr.Subquery{Kind: expr.SubqueryIn, Query: inner, Left: sub.Left}, s)
		return &expr.Unary{Op: expr.Not, X: in}, err
	}
	if sub.Kind == expr.SubqueryExists {
		inner = withoutStar(inner)
	}
	l := &lazy{kind: sub.Kind, op: sub.Op, name: fmt.Sprintf("subquery %d", p.queries)}
	if l.kind == expr.SubqueryIn || l.kind == expr.SubqueryAny && l.op == expr.Eq {
		l.kind, l.op = expr.SubqueryIn, expr.Eq
	}
	left, err := p.bind(sub.Left, s)
	if err != nil {
		return nil, err
	}
	if l.query, err = p.bindSelect(inner, s); err != nil {
		return nil, err
	}
	s.block.stateful = s.block.stateful || l.query.stateful
	l.left = itemsOf(left)
	if left != nil && len(l.left) != len(l.query.outputs) {
		return nil, fault.New(fault.ErrInvalid, "operand should contain %d column(s)", len(l.left)).
			Numbered(fault.WrongOperandCount)
	}
	l.reads = slices.Clone(l.left)
	for _, slot := range l.query.outer {
		l.reads = append(l.reads, slot)
	}
	return p.subquerySlots(l, origin{block: s.block, lazy: l}), nil
}

// withoutStar spares EXISTS (SELECT * ...) the columns, so that an index may answer it.
func withoutStar(q *query.Select) *query.Select {
	if len(q.Items) != 1 || q.Items[0] != (query.Item{}) || q.From == nil || !bare(q) || len(q.GroupBy) > 0 || q.Having != nil {
		return q
	}
	plain := *q
	plain.Items = []query.Item{{Expr: &expr.Literal{Value: value.Int(1)}}}
	return &plain
}

// subquerySlots makes the slots for a subquery's result, and returns what reads them.
func (p *planner) subquerySlots(l *lazy, from origin) expr.Expr {
	name := "(" + l.name + ")"
	if l.kind != expr.SubqueryScalar {
		info := expr.Info{Type: truthType, NotNull: l.kind == expr.SubqueryExists}
		l.slots = []*expr.Slot{p.newSlot(from, info, name)}
		l.slots[0].Bool = true
		return l.slots[0]
	}
	row := &expr.Row{}
	for _, out := range l.query.outputs {
		info := out.value.Info
		info.NotNull = false
		slot := p.newSlot(from, info, name)
		slot.Bool = info.IsBool()
		l.slots, row.Items = append(l.slots, slot), append(row.Items, slot)
	}
	l.excess = p.newSlot(origin{block: from.block}, expr.Info{}, "").Index
	if len(row.Items) == 1 {
		return row.Items[0]
	}
	return row
}

// itemsOf returns the items of a row, or e alone.
func itemsOf(e expr.Expr) []expr.Expr {
	if row, ok := e.(*expr.Row); ok {
		return row.Items
	}
	if e == nil {
		return nil
	}
	return []expr.Expr{e}
}

func (p *planner) bindValues(v *expr.Values, s *scope) (expr.Expr, error) {
	if s.values == nil {
		return nil, fault.New(fault.ErrInvalid, "%s is valid only in ON DUPLICATE KEY UPDATE", v)
	}
	i, ok := s.values.table.Column(v.Column)
	if view := s.relations[0]; view.view != nil {
		fields, err := p.insertedFields(view, []string{v.Column})
		if err != nil {
			return nil, err
		}
		i, ok = fields[0].column, fields[0].relation.table == s.values.table
	}
	if !ok {
		return nil, unknownColumn(v.Column, "VALUES()").InTable(s.values.table.Name())
	}
	return p.slotOf(s.values, i), nil
}

func (p *planner) bindDefault(d *expr.Default, s *scope) (expr.Expr, error) {
	if d.Column == "" {
		return nil, fault.New(fault.ErrInvalid, "DEFAULT stands only alone, as the value of a column")
	}
	c := &expr.Column{Table: d.Table, Name: d.Column}
	f, err := s.find(c, s.clause)
	if err != nil {
		return nil, err
	}
	if f = p.storedField(f); f.relation == nil {
		return nil, unknownColumn(c.String(), "DEFAULT()")
	}
	return p.defaultOf(f.relation, f.column)
}

// once gives a volatile expression a slot, so that each use sees the same value.
func (p *planner) once(e expr.Expr, b *block) (expr.Expr, error) {
	if !expr.Volatile(e) {
		return e, nil
	}
	compiled, err := p.tryCompile(e)
	if err != nil {
		return nil, err
	}
	l := &lazy{volatile: e, reads: []expr.Expr{e}}
	l.slots = []*expr.Slot{p.newSlot(origin{block: b, lazy: l}, compiled.Info, e.String())}
	return l.slots[0], nil
}

// volatile reports whether e may differ between rows that agree in all columns.
func (p *planner) volatile(e expr.Expr) bool {
	return expr.Volatile(e) || p.readsAny(e, func(from origin) bool {
		z := from.lazy
		return z != nil && (z.volatile != nil || z.query.stateful)
	})
}
