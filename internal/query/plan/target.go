package plan

import (
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query"
)

// Target is a table whose rows a statement writes.
type Target struct {
	Table *schema.Table
	// Slots are those of its columns. Without a join they are the first of a frame.
	Slots []int
	// Set is the work of an Update, or of ON DUPLICATE KEY UPDATE.
	Set []Assignment
	// Check is nil unless it is written through a view WITH CHECK OPTION.
	Check *ViewCheck

	relation *relation
	// through is the merged view that names it, or nil.
	through *relation
}

// enterTable starts a write to one table, which it binds to the first slots. inserted
// are the columns that an INSERT lists.
func (p *planner) enterTable(w *Write, table query.Table, with []query.With, inserted []string) (*scope, error) {
	s, err := p.enter(with, &scope{})
	if err != nil {
		return nil, err
	}
	// A WITH of the same name does not hide the table that is written.
	s.block.from, s.names, err = p.bindSource(&table, &scope{block: s.block}, false)
	if err != nil {
		return nil, err
	}
	if s.relations[0].view != nil {
		return p.enterView(w, s, table, inserted)
	}
	w.Target, err = p.targetOf(w, s.relations[0])
	return s, err
}

// enterTarget starts an UPDATE or a DELETE. The targets in a join are found later, by their names.
func (p *planner) enterTarget(w *Write, target *query.Target) (*scope, error) {
	if target.Join == nil {
		return p.enterTable(w, target.Table, target.With, nil)
	}
	s, err := p.enter(target.With, &scope{})
	if err != nil {
		return nil, err
	}
	w.Joined = true
	s.block.from, s.names, err = p.bindSource(target.Join, s, false)
	return s, err
}

// targetOf returns the target that a relation is, which it adds if it is new.
func (p *planner) targetOf(w *Write, r *relation) (*Target, error) {
	if i := slices.IndexFunc(w.Targets, func(t *Target) bool { return t.relation == r }); i >= 0 {
		return w.Targets[i], nil
	}
	switch leaves := r.leaves(); {
	case len(leaves) > 1:
		return nil, viewError(r, 1395, "rows cannot be deleted through a view of a join")
	case r.view != nil:
		return p.targetThrough(w, r, leaves[0])
	case r.table == nil:
		err := fault.New(fault.ErrInvalid, "%q is a query, whose rows cannot be changed", r.alias).Numbered(fault.NotUpdatable)
		if w.Verb == Insert || w.Verb == Replace {
			err = err.Numbered(1471)
		}
		return nil, err
	}
	r.written = true
	target := &Target{Table: r.table, relation: r}
	for i := range r.columns {
		target.Slots = append(target.Slots, p.slotOf(r, i).Index)
	}
	w.Targets = append(w.Targets, target)
	return target, nil
}

// bindDeleted finds the tables that a DELETE names in front of its join.
func (p *planner) bindDeleted(w *Write, aliases []string, s *scope) error {
	for i, alias := range aliases {
		fields := s.of(alias)
		if len(fields) == 0 {
			return fault.New(fault.ErrSchema, "unknown table %q in DELETE", alias).Numbered(fault.UnknownAlias)
		}
		if slices.Contains(aliases[:i], alias) {
			return fault.New(fault.ErrInvalid, "not unique table or alias %q", alias).Numbered(fault.DuplicateAlias)
		}
		if _, err := p.targetOf(w, fields[0].relation); err != nil {
			return err
		}
	}
	w.Targets = childrenFirst(w.Targets)
	return nil
}

// childrenFirst puts each target before those that its foreign keys refer to, as far as they form no cycle.
func childrenFirst(targets []*Target) (ordered []*Target) {
	unreferenced := func(parent *Target) bool {
		return !slices.ContainsFunc(targets, func(child *Target) bool { return child.refersTo(parent) })
	}
	for len(targets) > 0 {
		next := max(0, slices.IndexFunc(targets, unreferenced))
		ordered = append(ordered, targets[next])
		targets = slices.Delete(targets, next, next+1)
	}
	return ordered
}

func (t *Target) refersTo(parent *Target) bool {
	return t.Table != parent.Table &&
		slices.ContainsFunc(t.Table.Def.ForeignKeys, func(fk schema.ForeignKey) bool { return fk.Parent == parent.Table.Name() })
}

// checkAliases refuses to change the primary key of a table that is updated under two names,
// since the second would no longer find its rows.
func checkAliases(targets []*Target) error {
	const keyOfTwoAliases = 1706
	for _, t := range targets {
		twice := slices.ContainsFunc(targets, func(other *Target) bool { return other != t && other.Table == t.Table })
		if twice && t.assignsAny(t.Table.Key) {
			return fault.New(fault.ErrInvalid, "the primary key cannot change while the table is updated under two names").
				InTable(t.Table.Name()).Numbered(keyOfTwoAliases)
		}
	}
	return nil
}

func (t *Target) assignsAny(columns []int) bool {
	return slices.ContainsFunc(t.Set, func(a Assignment) bool { return slices.Contains(columns, a.Column) })
}

// movesKeys reports whether Set may change a primary or unique key.
func (t *Target) movesKeys() bool {
	generated := func(column int) bool { return len(t.Set) > 0 && t.Table.Columns[column].Generated != nil }
	return slices.ContainsFunc(append([]*schema.Index{t.Table.Primary}, t.Table.Indexes...), func(ix *schema.Index) bool {
		return ix.Traits().Unique && (t.assignsAny(ix.Columns) || slices.ContainsFunc(ix.Columns, generated))
	})
}
