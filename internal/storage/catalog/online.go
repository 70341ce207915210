package catalog

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/store"
)

// online changes a table in place, while others write. Writers first keep the new
// columns and indexes, which users do not see. Then the older rows get them too. Then
// the definition switches, once, however many clauses the change has. So after a crash
// users see the table as it was, or as it was to be. Last, what was dropped is removed.
func (a *alteration) online(ctx context.Context, token string) error {
	c := a.catalog
	if err := a.checkExistingValues(ctx); err != nil {
		return err
	}
	switched, err := a.prepareAndSwitch(ctx, token)
	if ctx.Err() != nil || errors.Is(err, errRaced) || errors.Is(err, store.ErrLost) || store.Retryable(err) {
		// The next attempt takes up what this one has built.
		return cmp.Or(err, ctx.Err())
	}
	cleanup := c.tidy(ctx, a.old.Stored, func(*schema.Table, *schema.Index) bool { return false })
	if err != nil || cleanup != nil {
		return cmp.Or(err, cleanup)
	}
	a.recheck = len(a.added) > 0
	return c.confirm(switched)
}

func (a *alteration) prepareAndSwitch(ctx context.Context, token string) (*snapshot, error) {
	s, err := a.start(ctx, token)
	if err != nil {
		return nil, err
	}
	started := s.entries[a.old.Stored].Table
	if started == nil || text(started.Def) != text(a.old.Def) {
		return nil, errRaced
	}
	b, err := a.catalog.newBackfill(ctx, s, started)
	if err != nil {
		return nil, err
	}
	if err := b.run(ctx, a.wanted); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(started.Columns, func(c schema.Column) bool { return a.next.Position(c.Stored) < 0 }) {
		if err := b.view.Upkeep().AddKeyFields(ctx, started); err != nil {
			return nil, err
		}
	}
	if err := a.checkAddedReferences(ctx, s); err != nil {
		return nil, err
	}
	if err := b.view.Writer().RaiseNextID(ctx, started, a.options.NextID); err != nil {
		return nil, err
	}
	return a.catalog.change(ctx, func(d *draft) error {
		if text(d.entries[a.old.Stored].Table) != text(started) {
			return errRaced
		}
		d.finish(b.job)
		return a.finish(d, started, token)
	})
}

// moved returns a copy of an index of one revision of a table for another.
func moved(from *schema.Table, ix *schema.Index, to *schema.Table) *schema.Index {
	out := *ix
	out.Columns = make([]int, len(ix.Columns))
	for i, stored := range from.StoredNames(ix.Columns) {
		out.Columns[i] = to.Position(stored)
	}
	return &out
}

// start has writers keep what next adds.
func (a *alteration) start(ctx context.Context, token string) (*snapshot, error) {
	started := a.old.WithPending(a.newPending())
	indexes := slices.Clone(a.old.Indexes)
	for _, ix := range a.next.Indexes {
		existing := a.old.Counterpart(a.next, ix)
		if existing != nil && existing.Ready() {
			continue
		}
		building := moved(a.next, ix, started.Physical())
		building.State, building.Build = schema.Building, token
		indexes = slices.DeleteFunc(indexes, func(other *schema.Index) bool { return other == existing })
		indexes = append(indexes, building)
	}
	started = started.WithIndexes(indexes)
	if text(started) == text(a.old) {
		return a.base, nil
	}
	return a.catalog.change(ctx, func(d *draft) error {
		if text(d.entries[a.old.Stored].Table) != text(a.old) {
			return errRaced
		}
		return a.switchTo(d.entries, started)
	})
}

// newPending returns the new columns that writers must know of before the switch, and
// the stored names of those among them that need no value.
func (a *alteration) newPending() (pending []schema.Column, kept []string) {
	for i, c := range a.next.Columns {
		if a.old.Position(c.Stored) >= 0 {
			continue
		}
		column := schema.Column{Name: c.Name, Stored: c.Stored, Type: c.Type}
		indexed := slices.ContainsFunc(a.next.Indexes, func(ix *schema.Index) bool { return slices.Contains(ix.Columns, i) })
		switch value := initial(c, a.options.Zone); {
		case !value.IsNull():
			column.Default = new(c.Type.Format(value))
			pending = append(pending, column)
		case indexed:
			// A column that old rows lack reads as NULL by itself.
			pending, kept = append(pending, column), append(kept, c.Stored)
		}
	}
	return pending, kept
}

// checkAddedReferences looks for a row that breaks a new foreign key. By now the
// table's keys hold all that next needs.
func (a *alteration) checkAddedReferences(ctx context.Context, s *snapshot) error {
	added := slices.DeleteFunc(slices.Clone(a.future.Parents(a.next)), func(r *schema.Reference) bool { return !a.isAdded(r) })
	own, err := a.catalog.private(s, a.next)
	if err != nil {
		return err
	}
	return checkReferences(ctx, added, func(t *schema.Table) place {
		if t.Stored == a.next.Stored {
			return place{own, a.next}
		}
		return place{s.view, s.entries[t.Stored].Table}
	})
}

// finish switches to the new definition, and marks for removal what it lacks.
func (a *alteration) finish(d *draft, started *schema.Table, token string) error {
	e := d.entries[a.old.Stored]
	var dropped []schema.Column
	for _, c := range started.Columns {
		switch i := a.next.Position(c.Stored); {
		case i < 0:
			dropped = append(dropped, schema.Column{Name: c.Name, Stored: c.Stored, Type: c.Type})
		case a.next.Columns[i].Type.Scale > c.Type.Scale:
			e.Unpadded = append(slices.Clip(e.Unpadded), c.Stored)
		}
	}
	d.entries[a.old.Stored] = e

	next := a.next.WithPending(dropped, nil)
	indexes := slices.Clone(next.Indexes)
	for _, ix := range started.Indexes {
		if next.Counterpart(started, ix) == nil {
			dropping := moved(started, ix, next.Physical())
			dropping.State, dropping.Build = schema.Dropping, token
			indexes = append(indexes, dropping)
		}
	}
	return a.switchTo(d.entries, next.WithIndexes(indexes))
}

// wanted reports whether an unfinished index is one that this change would build too.
func (a *alteration) wanted(t *schema.Table, ix *schema.Index) bool {
	return ix.State == schema.Building && a.next.Counterpart(t, ix) != nil
}

// hasLeftovers reports whether an earlier change was cut short.
func (a *alteration) hasLeftovers() bool {
	unwanted := func(ix *schema.Index) bool { return !ix.Ready() && !a.wanted(a.old, ix) }
	return len(a.old.Pending) > 0 || slices.ContainsFunc(a.old.Indexes, unwanted)
}
