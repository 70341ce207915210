package plan

import (
	"errors"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
)

// A view that only joins, filters and computes is merged: its tables and conditions join
// those of the query that reads it, and its columns stand for expressions over them. So it
// is planned as if it had been written out, and a write can reach its tables. Any other
// view is a derived table.

// mostMergedNodes bounds the expression of a column, which can double with each view that it passes through.
const mostMergedNodes = 10_000

// merger is what the relation of a merged view stands for. That relation has names, and no slots.
type merger struct {
	*query.View
	// values has an expression for each column.
	values []expr.Expr
	// sources are the relations in the view's own FROM.
	sources []*relation
	// where is its own WHERE, and conds are the conditions of its joins and views too.
	where expr.Expr
	conds []expr.Expr
	order []query.Order
}

// bindNamed binds the temporary table, view or stored table that a name stands for.
func (p *planner) bindNamed(name, alias string, s *scope, nullable bool) (r *relation, from region, err error) {
	var v *query.View
	stored, temporary := p.Temporary[name]
	if !temporary || p.view != nil {
		stored = name
		v, err = p.findView(name)
	}
	switch {
	case err != nil:
	case v == nil:
		r, err = p.storedRelation(stored, alias)
	default:
		r, from, err = p.bindView(v, alias, s, nullable)
	}
	if err == nil {
		r.source = name
		p.noteRead(name, r)
	}
	return r, from, err
}

func (p *planner) findView(name string) (*query.View, error) {
	if p.View == nil {
		return nil, nil
	}
	return p.View(name)
}

func (p *planner) storedRelation(name, alias string) (*relation, error) {
	t, err := p.Table(name)
	if err != nil {
		return nil, err
	}
	return tableRelation(t, alias), nil
}

// noteRead hides from a view the columns that a table has gained since the view was made.
func (p *planner) noteRead(name string, r *relation) {
	if p.view == nil {
		p.outline.addRead(name, r)
		return
	}
	known, listed := p.view.Reads[name]
	for i := range r.columns {
		c := &r.columns[i]
		c.unseen = listed && !slices.ContainsFunc(known, func(name string) bool { return strings.EqualFold(name, c.name) })
	}
}

// bindView returns the view's relation, and what a merged one adds to the FROM of s.
func (p *planner) bindView(v *query.View, alias string, s *scope, nullable bool) (r *relation, from region, err error) {
	outer := p.view
	p.view, p.plan.Narrow = v, p.plan.Narrow || v.Private
	if mergeable(v, nullable) && !s.block.totals {
		r, from, err = p.mergeView(v, alias, s, nullable)
	} else {
		r, err = p.bindDerived(query.With{Name: alias, Columns: v.Columns, Query: v.Query}, nil, s)
	}
	p.view = outer
	if outer == nil && errors.Is(err, fault.ErrSchema) {
		err = fault.New(fault.ErrSchema, "the view refers to something that is gone: %v", err).InTable(v.Name).Numbered(1356)
	}
	return r, from, err
}

// LockingOf returns how reading a view locks. As in MariaDB, one that can be merged loses its locking clause.
func LockingOf(v *query.View) query.Locking {
	if mergeable(v, false) {
		return query.Locking{}
	}
	return v.Query.Locking
}

// mergeable reports whether each row of a view is one row of its FROM. On the optional
// side of an outer join, its columns must also become NULL with those of its tables.
func mergeable(v *query.View, nullable bool) bool {
	q := v.Query
	if v.Materialized || !rowForRow(q) || len(q.With) > 0 || expr.Volatile(q.Where) {
		return false
	}
	return !slices.ContainsFunc(q.Items, func(item query.Item) bool {
		_, column := item.Expr.(*expr.Column)
		return item.Expr != nil && !column && (nullable || expr.Volatile(item.Expr) || expr.Contains(item.Expr, needsOwnBlock))
	}) && !slices.ContainsFunc(q.OrderBy, func(term query.Order) bool { return expr.Contains(term.Expr, needsOwnBlock) })
}

// rowForRow reports whether a query has a FROM, and no clause that combines or counts its rows.
func rowForRow(q *query.Select) bool {
	return q.From != nil && q.Compound == nil && !q.Distinct && len(q.GroupBy) == 0 &&
		q.Having == nil && q.Limit == nil && q.Offset == nil
}

// needsOwnBlock reports whether a node's value depends on the query that it stands in.
// A test by a subquery does: as a whole condition, it may give false for NULL.
func needsOwnBlock(e expr.Expr) bool {
	switch n := e.(type) {
	case *expr.Aggregate, *expr.Window, *expr.Match:
		return true
	case *expr.Subquery:
		return n.Kind != expr.SubqueryScalar
	}
	return false
}

func (p *planner) mergeView(v *query.View, alias string, outer *scope, nullable bool) (*relation, region, error) {
	s, err := p.enter(nil, &scope{depth: outer.depth})
	if err != nil {
		return nil, region{}, err
	}
	s.block = outer.block
	r := &relation{alias: alias, view: &merger{View: v}}
	around := p.merging
	p.merging = r
	from, err := p.bindMerged(r.view, s, nullable)
	p.merging = around
	outputs := s.block.outputs
	// The block's own select list is bound after its FROM.
	s.block.outputs = nil
	if err != nil {
		return nil, region{}, err
	}
	if s.block.grouped() {
		return nil, region{}, fault.New(fault.ErrUnsupported,
			"a subquery of the view aggregates the view's own rows; make it with ALGORITHM=TEMPTABLE").InTable(v.Name)
	}
	for _, out := range outputs {
		if nodesOf(out.value.Source) > mostMergedNodes {
			return nil, region{}, fault.New(fault.ErrLimit,
				"column %s has more than %d terms once its views are merged; make one of them with ALGORITHM=TEMPTABLE",
				out.name, mostMergedNodes).InTable(v.Name)
		}
		r.view.values = append(r.view.values, out.value.Source)
	}
	return r, from, r.nameColumns(outputs, v.Columns)
}

func nodesOf(e expr.Expr) (count int) {
	expr.Walk(e, func(expr.Expr) bool {
		count++
		return true
	})
	return count
}

func (p *planner) bindMerged(m *merger, s *scope, nullable bool) (from region, err error) {
	from, s.names, err = p.bindSource(m.Query.From, s, nullable)
	if err != nil {
		return from, err
	}
	m.sources = s.relations
	for _, item := range m.Query.Items {
		if err := p.bindItem(item, s.in(inFields)); err != nil {
			return from, err
		}
	}
	m.order = s.viewOrder()
	if len(m.Query.OrderBy) > 0 {
		m.order = slices.Clone(m.Query.OrderBy)
	}
	for i, term := range m.Query.OrderBy {
		m.order[i].Expr, err = p.bindTerm(term.Expr, s.in(inOrder))
		if err != nil {
			return from, err
		}
	}
	m.where, err = p.bind(m.Query.Where, s.in(inWhere))
	if !nullable {
		m.where = p.findingZeroDates(m.where)
	}
	from.conds = append(from.conds, conjuncts(m.where)...)
	m.conds = slices.Clone(from.conds)
	return from, err
}

// viewOrder returns the ORDER BY of a merged view, if that view is all that is read.
func (n names) viewOrder() []query.Order {
	if len(n.relations) != 1 || n.relations[0].view == nil {
		return nil
	}
	return slices.Clone(n.relations[0].view.order)
}

// valueOf returns what reads a field.
func (p *planner) valueOf(f field) expr.Expr {
	if m := f.relation.view; m != nil {
		return m.values[f.column]
	}
	if p.followsZone(f) {
		return p.inSessionZone(f)
	}
	return p.slotOf(f.relation, f.column)
}

// viewValue returns what a name stands for if it is a column of a merged view or follows the zone, and else nil.
func (p *planner) viewValue(c *expr.Column, s *scope) expr.Expr {
	if f, err := s.find(c, s.clause); err == nil && f.relation != nil && (f.relation.view != nil || p.followsZone(f)) {
		return p.valueOf(f)
	}
	return nil
}

// storedField returns the column of a stored table that a field is, also through views.
// Its relation is nil if there is none.
func (p *planner) storedField(f field) field {
	if f.relation != nil && f.relation.view != nil {
		f.relation, f.column = p.columnOf(asStored(p.valueOf(f)))
	}
	if f.relation == nil || f.relation.table == nil {
		return field{}
	}
	return f
}

// leaves returns the relation itself, or those that a merged view has brought into its block.
func (r *relation) leaves() (leaves []*relation) {
	if r.view == nil {
		return []*relation{r}
	}
	for _, source := range r.view.sources {
		leaves = append(leaves, source.leaves()...)
	}
	return leaves
}
