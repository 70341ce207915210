package catalog

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/relkey/relkey/internal/fault"
	"github.com/relkey/relkey/internal/schema"
	"github.com/relkey/relkey/internal/store"
)

// errSuperseded ends a change whose lease ran out while it was between two steps.
var errSuperseded = fault.New(fault.ErrConflict, "another process has changed the table's definition meanwhile")

// online takes the steps in turn. Only one that builds indexes or checks foreign
// keys can be refused, and before that one the table has only gained columns.
func (a *alteration) online(ctx context.Context, token string, steps []schema.Definition) error {
	taken, err := a.existingValues(ctx)
	if err != nil {
		return err
	}
	from := a.old.Def
	for _, to := range steps {
		if err := a.catalog.step(ctx, token, from, to, a.options); err != nil {
			if text(from) != text(a.old.Def) && ctx.Err() == nil {
				_ = a.catalog.step(ctx, token, from, a.old.Def, Options{Unchecked: true, leave: taken}) // The refusal matters more.
			}
			return err
		}
		from = to
	}
	a.recheck = len(a.added) > 0
	return nil
}

// step goes from one definition to another that fits in place. Writers first keep
// the new indexes and columns, then those are filled, and only then does the
// definition switch. So after a crash users see the table as it was.
func (c *Catalog) step(ctx context.Context, token string, from, to schema.Definition, o Options) error {
	err := c.again(ctx, func(s *snapshot) error {
		a, err := c.planAlter(s, from.Name, o, func(def *schema.Definition) error {
			if text(*def) != text(from) {
				return errSuperseded
			}
			*def = to.Clone()
			return nil
		})
		if err == nil && !fitsInPlace(a.old, a.next) {
			// A step back must not narrow a type that writers have used.
			err = errSuperseded
		}
		if err == nil {
			s, err = a.start(ctx, token)
		}
		if err == nil {
			err = a.fill(ctx, s)
		}
		if err == nil {
			_, err = c.change(ctx, func(d *draft) error { return a.finish(d, token) })
		}
		return err
	})
	if ctx.Err() != nil || errors.Is(err, errSuperseded) {
		return cmp.Or(err, ctx.Err())
	}
	return cmp.Or(err, c.abandon(ctx, from.Stored, func(*schema.Table, *schema.Index) bool { return false }))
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
	indexes := slices.Clone(a.old.Indexes)
	for _, ix := range a.next.Indexes {
		if existing := a.old.Counterpart(a.next, ix); existing == nil || !existing.Ready() {
			ix = moved(a.next, ix, a.old)
			ix.State, ix.Build = schema.Building, token
			indexes = append(slices.DeleteFunc(indexes, func(other *schema.Index) bool { return other == existing }), ix)
		}
	}
	var riders []schema.Column
	for _, c := range a.next.Columns {
		// A column that old rows lack reads as NULL by itself.
		if v := initial(c); a.old.Position(c.Stored) < 0 && !v.IsNull() {
			riders = append(riders, schema.Column{Name: c.Name, Stored: c.Stored, Type: c.Type, Default: new(c.Type.Format(v))})
		}
	}
	started := a.old.WithIndexes(indexes).WithRiders(riders)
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

// fill brings the older rows up to date, and checks the new foreign keys.
func (a *alteration) fill(ctx context.Context, s *snapshot) error {
	t := s.entries[a.old.Stored].Table
	if t == nil || text(t.Def) != text(a.old.Def) {
		return errRaced
	}
	a.filled = t
	err := s.view.Ride(ctx, t)
	if err == nil {
		err = a.build(ctx, s, t)
	}
	if err != nil {
		return err
	}
	var references []*schema.Reference
	for _, r := range a.future.Parents(a.next) {
		// A key to the table itself may refer to an index that is not ready yet; it is checked after the switch.
		if bound := *r; a.isAdded(r) && r.Owner != a.next {
			bound.Child, bound.From = t, moved(a.next, &schema.Index{Columns: r.From}, t).Columns
			references = append(references, &bound)
		}
	}
	return checkReferences(ctx, references, func(of *schema.Table) place { return place{s.view, s.entries[of.Stored].Table} })
}

// finish switches to the new definition, and marks for removal what it lacks.
func (a *alteration) finish(d *draft, token string) error {
	current := d.entries[a.old.Stored].Table
	if text(current) != text(a.filled) {
		return errRaced
	}
	indexes := slices.Clone(a.next.Indexes)
	for _, ix := range current.Indexes {
		if a.next.Counterpart(current, ix) == nil {
			ix = moved(current, ix, a.next)
			ix.State, ix.Build = schema.Dropping, token
			indexes = append(indexes, ix)
		}
	}
	var riders []schema.Column
	for _, c := range current.Columns {
		if i := a.next.Position(c.Stored); i >= 0 && a.next.Columns[i].Type.Scale > c.Type.Scale {
			e := d.entries[a.old.Stored]
			e.Unpadded = append(slices.Clip(e.Unpadded), c.Stored)
			d.entries[a.old.Stored] = e
		} else if i < 0 && !slices.Contains(a.options.leave, c.Stored) {
			riders = append(riders, schema.Column{Name: c.Name, Stored: c.Stored, Type: c.Type})
		}
	}
	return a.switchTo(d.entries, a.next.WithIndexes(indexes).WithRiders(riders))
}

// wanted reports whether an unfinished index is one that this change would build too.
func (a *alteration) wanted(t *schema.Table, ix *schema.Index) bool {
	return ix.State == schema.Building && a.next.Counterpart(t, ix) != nil
}

// hasLeftovers reports whether an earlier change was cut short.
func (a *alteration) hasLeftovers() bool {
	return len(a.old.Riders) > 0 || slices.ContainsFunc(a.old.Indexes, func(ix *schema.Index) bool { return !ix.Ready() && !a.wanted(a.old, ix) })
}

// abandon removes a table's riders and unfinished indexes, with all that they have stored.
func (c *Catalog) abandon(ctx context.Context, stored string, spare func(*schema.Table, *schema.Index) bool) error {
	return c.again(ctx, func(s *snapshot) error {
		t := s.entries[stored].Table
		if t == nil {
			return nil
		}
		marked, clean := abandoned(t, spare)
		if text(t) == text(clean) {
			return nil
		}
		// Writers must have stopped adding entries before the entries are removed.
		next, err := marked, error(errRaced)
		if text(t) == text(marked) {
			if next, err = clean, removeMarked(ctx, s.view, t); err != nil {
				return err
			}
		}
		_, failure := c.change(ctx, func(d *draft) error {
			e := d.entries[stored]
			if text(e.Table) != text(t) {
				return errRaced
			}
			e.Table = next
			d.entries[stored] = e
			return nil
		})
		return cmp.Or(failure, err)
	})
}

// abandoned returns t with its unfinished parts marked for removal, and without them.
func abandoned(t *schema.Table, spare func(*schema.Table, *schema.Index) bool) (marked, clean *schema.Table) {
	var all, kept []*schema.Index
	for _, ix := range t.Indexes {
		if ix.Ready() || spare(t, ix) {
			kept = append(kept, ix)
		} else {
			ix = moved(t, ix, t)
			ix.State = schema.Dropping
		}
		all = append(all, ix)
	}
	riders := slices.Clone(t.Riders)
	for i := range riders {
		riders[i].Default = nil
	}
	return t.WithIndexes(all).WithRiders(riders), t.WithIndexes(kept).WithRiders(nil)
}

func removeMarked(ctx context.Context, v *store.View, t *schema.Table) error {
	for _, ix := range t.Indexes {
		if ix.State == schema.Dropping {
			if err := v.Unbuild(ctx, t, ix); err != nil {
				return err
			}
		}
	}
	return v.Ride(ctx, t)
}
