package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/internal/storage/store"
)

// Alter changes a table's definition; edit may be called more than once. Indexes
// and columns are added and dropped, and types widened, while others write. Any
// other change copies the table, and writers wait meanwhile. A change takes effect
// whole or not at all. One that is cut short can be run again, and any later one
// finishes or removes what it left.
func (c *Catalog) Alter(ctx context.Context, name string, o Options, edit func(*schema.Definition) error) error {
	a, err := c.alter(ctx, name, o, edit)
	if err != nil {
		return err
	}
	if a.recheck {
		if err := a.confirmReferences(ctx); err != nil {
			return err
		}
	}
	return c.raiseNextID(ctx, a.next.Name(), o.NextID)
}

// alter makes the change under the table's lease, and returns the attempt that succeeded.
func (c *Catalog) alter(ctx context.Context, name string, o Options, edit func(*schema.Definition) error) (*alteration, error) {
	var a *alteration
	var held *lease
	defer func() {
		if held != nil {
			held.release()
		}
	}()
	err := c.again(ctx, func(s *snapshot) (err error) {
		if a, err = c.planAlter(s, name, o, edit); err != nil {
			return err
		}
		if err := a.checkCounter(ctx); err != nil {
			return err
		}
		if done, err := a.replaceEmpty(ctx); done || err != nil {
			return err
		}
		if held == nil {
			// Two changes at once would each keep making the other start again.
			held, err = c.acquire(ctx, s.view.Keys(a.old).Lease())
			return cmp.Or(err, error(errRaced))
		}
		return a.run(ctx, held.token)
	})
	return a, err
}

// alteration is one attempt to get from old to next.
type alteration struct {
	catalog   *Catalog
	base      *snapshot
	options   Options
	old, next *schema.Table
	// future has next in old's place.
	future *store.View
	// added are the new foreign keys that the rows must meet.
	added []schema.ForeignKey
	// lowers is set if the id counter must go back. Only a copy can do that safely, as writers wait for it.
	lowers bool
	// recheck is set when rows could be written between their check and the switch.
	recheck bool
}

func (c *Catalog) planAlter(s *snapshot, name string, o Options, edit func(*schema.Definition) error) (*alteration, error) {
	old, err := s.view.Table(name)
	if err != nil {
		return nil, err
	} else if s.entries[old.Stored].Frozen {
		return nil, &store.BusyError{Stored: old.Stored}
	}
	def := old.Def.Clone()
	if err := edit(&def); err != nil {
		return nil, err
	}
	def.Stored = old.Stored
	if err := guardFollowed(old, &def, o); err != nil {
		return nil, err
	}
	a := &alteration{catalog: c, base: s, options: o, old: old}
	if a.next, err = c.revise(old, def); err != nil {
		return nil, err
	}
	for _, fk := range a.next.Def.ForeignKeys {
		if !o.Unchecked && !slices.ContainsFunc(old.Def.ForeignKeys, func(was schema.ForeignKey) bool { return text(was) == text(fk) }) {
			a.added = append(a.added, fk)
		}
	}
	es := maps.Clone(s.entries)
	if err := a.switchTo(es, a.next); err != nil {
		return nil, err
	}
	a.next = es[old.Stored].Table
	if err := es.checkParents(slices.DeleteFunc(slices.Clone(a.added), func(fk schema.ForeignKey) bool { return fk.Parent == name }), a.next, o); err != nil {
		return nil, err
	}
	a.future, err = c.preview(s, es)
	return a, err
}

// checkCounter sets lowers.
func (a *alteration) checkCounter(ctx context.Context) error {
	if !a.options.ExactID || a.options.NextID == 0 {
		return nil
	}
	next, err := a.base.view.Reader().NextID(ctx, a.old)
	a.lowers = a.options.NextID < next
	return err
}

// switchTo puts a revision of the table in place, provided that its definition is still the old one.
func (a *alteration) switchTo(es entries, t *schema.Table) error {
	e := es[a.old.Stored]
	if e.Table == nil || e.Frozen || e.busy() || text(e.Table.Def) != text(a.old.Def) {
		return errRaced
	}
	if other := es.find(t.Name()); other != nil && other != e.Table {
		return ExistsError(t.Name())
	}
	e.Table = t
	es[a.old.Stored] = e
	es.followRename(a.old, t)
	return nil
}

func (a *alteration) run(ctx context.Context, token string) error {
	if a.hasLeftovers() {
		return cmp.Or(a.catalog.tidy(ctx, a.old.Stored, a.wanted), error(errRaced))
	}
	if fitsInPlace(a.old, a.next) && !a.movesTimes() && !a.lowers {
		return a.online(ctx, token)
	}
	return a.rebuild(ctx, token)
}

// replaceEmpty switches definitions if the table has no rows to convert.
func (a *alteration) replaceEmpty(ctx context.Context) (bool, error) {
	// The catalog's script can see that a table is empty only in its own slot.
	old, home := a.base.view.Keys(a.old), a.catalog.space
	if a.lowers || old.Space() != home || a.old.Partitioned() || old.Seq() != a.future.Keys(a.next).Seq() {
		return false, nil
	}
	if rows, err := a.base.view.Reader().Count(ctx, a.old); err != nil || rows > 0 {
		return false, err
	}
	_, err := a.catalog.change(ctx, func(d *draft) error {
		d.require(errRaced, a.base.view.Upkeep().NoRows(a.old)...)
		for _, was := range old.Bookkeeping() {
			if !slices.ContainsFunc(a.future.Keys(a.next).Bookkeeping(), func(is keys.Entry) bool { return is.Key == was.Key }) {
				d.unlink = append(d.unlink, was.Key)
			}
		}
		e := d.entries[a.old.Stored]
		e.Unpadded = nil
		d.entries[a.old.Stored] = e
		return a.switchTo(d.entries, a.next)
	})
	return true, err
}

func (a *alteration) isAdded(r *schema.Reference) bool {
	return r.Child.Stored == a.old.Stored && slices.ContainsFunc(a.added, func(fk schema.ForeignKey) bool { return fk.Name == r.Name })
}

// confirmReferences checks the new foreign keys again, now that writers keep
// them, and takes them away if a row slipped in before that.
func (a *alteration) confirmReferences(ctx context.Context) error {
	c := a.catalog
	err := c.WithTable(ctx, a.next.Name(), func(v *store.View, t *schema.Table) error {
		added := slices.DeleteFunc(slices.Clone(v.Parents(t)), func(r *schema.Reference) bool { return !a.isAdded(r) })
		return checkReferences(ctx, added, func(t *schema.Table) place { return place{v, t} })
	})
	if !errors.Is(err, fault.ErrConstraint) {
		return err
	}
	undo := c.Alter(context.WithoutCancel(ctx), a.next.Name(), Options{Follower: a.options.Follower}, func(def *schema.Definition) error {
		def.ForeignKeys = slices.DeleteFunc(def.ForeignKeys, func(fk schema.ForeignKey) bool {
			return a.isAdded(&schema.Reference{ForeignKey: fk, Child: a.next})
		})
		return nil
	})
	return cmp.Or(undo, fmt.Errorf("%w; that row was written during the change, which stands but for its new foreign keys", err))
}
