package plan

import (
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
)

// ViewCheck is the CHECK OPTION of a view that a target is written through.
type ViewCheck struct {
	View string
	// Cond must hold for a frame with the new row, once Prepare has run its subqueries.
	Cond    *Expr
	Prepare Node
}

func viewError(r *relation, number uint16, format string, args ...any) error {
	return fault.New(fault.ErrInvalid, format, args...).InTable(r.view.Name).Numbered(number)
}

// enterView starts a write through the merged view that s has bound. It binds the view
// again if a table must have the first slots, which only the first binding could tell.
func (p *planner) enterView(w *Write, s *scope, table query.Table, inserted []string) (*scope, error) {
	view := s.relations[0]
	stored := view.leaves()[0]
	if len(view.leaves()) > 1 {
		switch {
		case w.Verb == Update:
			w.Joined = true
			return s, nil
		case w.Verb != Insert:
			return nil, viewError(view, 1395, "rows cannot be deleted or replaced through a view of a join")
		case inserted == nil:
			return nil, viewError(view, 1394, "an INSERT into a view of a join must list its columns")
		}
		fields, err := p.insertedFields(view, inserted)
		if err != nil {
			return nil, err
		}
		stored = fields[0].relation
	}
	p.slots, s.block = make([]origin, len(stored.columns)), &block{front: stored.bit}
	var err error
	s.block.from, s.names, err = p.bindSource(&table, &scope{block: s.block}, false)
	if err != nil {
		return nil, err
	}
	front := slices.IndexFunc(s.block.relations, func(r *relation) bool { return r.bit == stored.bit })
	w.Target, err = p.targetThrough(w, s.relations[0], s.block.relations[front])
	return s, err
}

// placeInFront gives a relation's columns the first slots, which enterView has kept free.
func (p *planner) placeInFront(r *relation) {
	for i := range r.columns {
		slot := p.slotOf(r, i)
		p.slots[i], p.slots = p.slots[slot.Index], p.slots[:slot.Index]
		slot.Index = i
	}
}

// targetThrough is targetOf for one of the tables of a merged view.
func (p *planner) targetThrough(w *Write, view, stored *relation) (*Target, error) {
	if slices.ContainsFunc(w.Targets, func(t *Target) bool { return t.through == view && t.relation != stored }) {
		return nil, viewError(view, 1393, "a write through a view can change only one of its tables")
	}
	t, err := p.targetOf(w, stored)
	if err != nil || t.through != nil {
		return t, err
	}
	t.through = view
	m := view.view
	cond := m.where
	if m.Cascaded {
		cond = expr.AllOf(m.conds...)
	}
	if !m.Check || cond == nil || w.Verb == Delete {
		return t, nil
	}
	if w.Verb == Insert && p.needs(stored.block, cond)&^stored.bit != 0 {
		return nil, fault.New(fault.ErrUnsupported, "an INSERT cannot check a condition on the view's other tables").InTable(m.Name)
	}
	t.Check = &ViewCheck{View: m.Name, Cond: p.compile(cond), Prepare: p.prepare(stored.block, []expr.Expr{cond})}
	return t, nil
}

// assignedThrough finds the target and the column that a view's column stands for.
func (p *planner) assignedThrough(w *Write, f field) (*Target, int, error) {
	stored := p.storedField(f)
	if stored.relation == nil {
		return nil, 0, viewError(f.relation, 1348, "column %s is computed, and cannot be set", f.name())
	}
	t, err := p.targetThrough(w, f.relation, stored.relation)
	return t, stored.column, err
}

// insertedFields returns the columns, all of one table, that some of a view's stand for. Nil names all.
func (p *planner) insertedFields(view *relation, names []string) ([]field, error) {
	fields := namesOf(view).fields
	if names != nil {
		fields = make([]field, len(names))
	}
	for i, name := range names {
		fields[i], _ = namesOf(view).find(&expr.Column{Name: name}, inSet) // A view has no name twice.
		if fields[i].relation == nil {
			return nil, unknownColumn(name, "INSERT").InTable(view.view.Name)
		}
	}
	for i, f := range fields {
		switch fields[i] = p.storedField(f); {
		case fields[i].relation == nil:
			return nil, viewError(view, 1471, "column %s is computed, and takes no value", f.name())
		case fields[i].relation != fields[0].relation:
			return nil, viewError(view, 1393, "a write through a view can change only one of its tables")
		}
	}
	return fields, nil
}

// storedNames returns the names that the columns of an INSERT have in its target.
func (p *planner) storedNames(w *Write, q *query.Insert) ([]string, error) {
	if w.through == nil {
		return q.Columns, nil
	}
	if q.Alias != "" || q.Returning != nil && len(w.through.leaves()) > 1 {
		return nil, fault.New(fault.ErrUnsupported, "a row alias, and RETURNING with a join, are not supported through a view").
			InTable(q.Table)
	}
	fields, err := p.insertedFields(w.through, q.Columns)
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.name()
	}
	return names, err
}
