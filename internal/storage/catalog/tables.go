package catalog

import (
	"context"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/store"
)

// Create adds an empty table. A name that is taken gives fault.ErrDuplicate.
func (c *Catalog) Create(ctx context.Context, def schema.Definition, o Options) error {
	var t *schema.Table
	_, err := c.change(ctx, func(d *draft) (err error) {
		if d.entries.find(def.Name) != nil {
			return ExistsError(def.Name)
		}
		if t, err = c.resolve(d.entries, def); err != nil {
			return err
		}
		e := d.entries[t.Stored].cancelLoad()
		e.Table = t
		d.entries[t.Stored] = e
		return d.entries.checkParents(t.Def.ForeignKeys, t, o)
	})
	if err != nil {
		return err
	}
	if err := c.settle(ctx, t.Stored); err != nil {
		return err
	}
	return c.raiseNextID(ctx, def.Name, o.NextID)
}

// ExistsError is the refusal of a name that a table or a view has.
func ExistsError(name string) error {
	return fault.New(fault.ErrDuplicate, "already exists").InTable(name).
		Numbered(fault.TableExists).Worded("Table '%s' already exists", name)
}

// resolve resolves the definition of a new table, or of one that replaces
// another. Its stored name is its own name, unless a renamed table has kept that.
func (c *Catalog) resolve(es entries, def schema.Definition) (*schema.Table, error) {
	def.Stored = schema.FreeName(storedAs(&def), func(stored string) bool {
		e := es[stored]
		return e.Table != nil || e.refused != nil && e.refused.name != def.Name || e.Load != nil && e.Load.Name() != def.Name
	})
	if old := es.find(def.Name); old != nil {
		def.Stored = old.Stored
	}
	return c.revise(&schema.Table{}, def)
}

// revise is schema.Revise that also gives partitions their tags, or leaves them theirs.
func (c *Catalog) revise(old *schema.Table, def schema.Definition) (*schema.Table, error) {
	t, err := schema.Revise(old, def)
	if err != nil {
		return nil, err
	}
	if p := def.Partitioning; p != nil && p.Count == len(old.Tags) && def.Options.Group == old.Def.Options.Group {
		return t.Tagged(old.Tags), nil
	}
	return c.space.Place(t), nil
}

func (es entries) checkParents(fks []schema.ForeignKey, child *schema.Table, o Options) error {
	for _, fk := range fks {
		if !o.Unchecked && fk.Parent != child.Name() && es.find(fk.Parent) == nil {
			return fault.New(fault.ErrSchema, "the foreign key refers to %s, and there is no such table", fk.Parent).InIndex(child.Name(), fk.Name).
				Numbered(fault.CannotCreateTable)
		}
	}
	return nil
}

func (c *Catalog) raiseNextID(ctx context.Context, name string, next uint64) error {
	if next <= 1 {
		return nil
	}
	return c.WithTable(ctx, name, func(v *store.View, t *schema.Table) error {
		return v.Writer().RaiseNextID(ctx, t, next)
	})
}

// Drop removes tables, all at once, and then their keys.
func (c *Catalog) Drop(ctx context.Context, names []string, o Options) error {
	if err := c.FinishDrops(ctx, names); err != nil {
		return err
	}
	return c.clear(ctx, names, o, false)
}

// FinishDrops removes the keys that are left of dropped tables with these names, as
// after a Drop that was cut short.
func (c *Catalog) FinishDrops(ctx context.Context, names []string) error {
	s, err := c.fresh(ctx)
	if err != nil {
		return err
	}
	named := func(t *schema.Table) bool { return slices.Contains(names, t.Name()) }
	for stored, e := range s.entries {
		if e.Table != nil || !slices.ContainsFunc(e.Remains, named) {
			continue
		}
		if err := c.settle(ctx, stored); err != nil {
			return err
		}
	}
	return nil
}

// Truncate removes a table's rows, all at once, and starts its ids again.
func (c *Catalog) Truncate(ctx context.Context, name string, o Options) error {
	return c.clear(ctx, []string{name}, o, true)
}

// referencedError refuses to drop or truncate the parent of a foreign key.
func referencedError(r *schema.Reference, truncate bool) error {
	err := fault.New(fault.ErrConstraint, "foreign key %s of table %s refers to it", r.Name, r.Child.Name()).InTable(r.Parent)
	if truncate {
		return err.Numbered(fault.CannotTruncate)
	}
	return err.Numbered(fault.RowIsReferenced)
}

func (c *Catalog) clear(ctx context.Context, names []string, o Options, keep bool) error {
	var cleared []string
	switched, err := c.change(ctx, func(d *draft) error {
		cleared = nil
		for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
			t := d.entries.find(name)
			if t == nil {
				_, err := d.base.view.Table(name)
				return err
			} else if err := guardFollowed(t, nil, o); err != nil {
				return err
			}
			if err := d.base.view.Upkeep().CheckListed(ctx, t); err != nil && !store.Retryable(err) {
				return err
			}
			for _, r := range d.base.view.Children(t) {
				if !o.Unchecked && !slices.Contains(names, r.Child.Name()) {
					return referencedError(r, keep)
				}
			}
			e := d.entries[t.Stored]
			e = e.cancelLoad().discard(t, e.Source)
			if e.Source = nil; !keep {
				e.Table = nil
			}
			d.entries[t.Stored], cleared = e, append(cleared, t.Stored)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return c.settleAll(ctx, switched, cleared)
}
