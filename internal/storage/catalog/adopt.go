package catalog

import (
	"context"
	"maps"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/store"
)

// Adoption takes over keys that exist already. It is no Load, whose rows are purged
// when it is abandoned: until Publish the catalog has no definition of the new
// tables, so nothing can find their rows to remove them.
type Adoption struct {
	catalog *Catalog
	token   string
	view    *store.View
	// job counts the writes through view.
	job    *store.Job
	tables []*schema.Table
	// fresh are the tables that the catalog lacks.
	fresh []*schema.Table
	// lists has adopting.Lists for each of those, by its stored name.
	lists map[string][]string
}

// adopting is all that the catalog knows of an unfinished adoption.
type adopting struct {
	Token string `json:"token"`
	// Lists are the keys that it adds to lead to the rows. They go when another
	// table takes the name, or dropping that one would remove the rows.
	Lists []string `json:"lists"`
}

// Adopt prepares an adoption, and writes nothing. A table that exists already must
// have the same definition.
func (c *Catalog) Adopt(ctx context.Context, defs []schema.Definition) (a *Adoption, err error) {
	err = c.again(ctx, func(s *snapshot) error {
		a = &Adoption{catalog: c, token: newToken(), job: store.NewJob(), lists: map[string][]string{}}
		es := maps.Clone(s.entries)
		for _, def := range defs {
			if err := a.add(s, es, def); err != nil {
				return err
			}
		}
		for _, t := range a.fresh {
			if err := es.checkParents(t.Def.ForeignKeys, t, Options{}); err != nil {
				return err
			}
		}
		if a.view, err = c.preview(s, es); err == nil {
			a.view.WriteAs(a.job)
		}
		return err
	})
	return a, err
}

func (a *Adoption) add(s *snapshot, es entries, def schema.Definition) error {
	const moves = "; that moves the rows to new keys, where old readers do not look"
	if def.Partitioning != nil {
		return fault.New(fault.ErrUnsupported, "hand-made keys are in no partition: adopt the table without PARTITION BY, then run ALTER TABLE ... PARTITION BY KEY"+moves).InTable(def.Name)
	} else if group := def.Options.Group; group != "" {
		return fault.New(fault.ErrUnsupported, "hand-made keys are in no group: adopt the table without one, then run ALTER TABLE ... COMMENT='relkey: group=%s' with its other options"+moves,
			group).InTable(def.Name)
	}
	old := es.find(def.Name)
	if old == nil && def.HasGenerated() {
		return fault.New(fault.ErrUnsupported, "hand-made rows lack generated values: adopt the table without generated "+
			"columns and without FULLTEXT, partial, prefix and expression keys, then add them with ALTER TABLE").InTable(def.Name)
	}
	def.Adopted = old == nil || old.Def.Adopted
	if old != nil {
		def.Retired, def.Spellings, def.Options.RedisExpiry = old.Def.Retired, old.Def.Spellings, old.Def.Options.RedisExpiry
	}
	t, err := a.catalog.resolve(es, def)
	if err != nil {
		return err
	}
	switch e := s.entries[t.Stored]; {
	case e.Frozen || e.Source != nil || len(e.Remains) > 0:
		return &store.BusyError{Stored: t.Stored}
	case e.Table == nil && e.Load != nil:
		return fault.New(fault.ErrConflict, "its keys are those of an unfinished import").InTable(def.Name)
	case e.Table == nil:
		a.fresh, es[t.Stored] = append(a.fresh, t), entry{Table: t}
	case text(e.Table.Def) != text(t.Def):
		return fault.New(fault.ErrDuplicate, "already exists with another definition; use ALTER TABLE, or adopt it as it is").InTable(def.Name)
	default:
		t = e.Table
	}
	a.tables = append(a.tables, t)
	return nil
}

// View returns the catalog as it will be. It turns stale if one of the names is taken meanwhile.
func (a *Adoption) View() *store.View { return a.view }

// Tables returns the tables of the definitions, in their order.
func (a *Adoption) Tables() []*schema.Table { return a.tables }

// Begin must come before any index entry is written. It takes over from an
// earlier adoption of the same name.
func (a *Adoption) Begin(ctx context.Context) error {
	return a.edit(ctx, func(*draft) {}, func(d *draft, t *schema.Table) error {
		if e := d.entries[t.Stored]; len(e.all()) > 0 {
			return errRaced
		}
		mark := &adopting{Token: a.token, Lists: []string{a.view.Keys(t).Steps()}}
		if earlier := d.entries[t.Stored].Adoption; earlier != nil {
			mark.Lists = append(mark.Lists, earlier.Lists...)
		}
		for _, ix := range slices.Concat(t.Indexes, []*schema.Index{t.Primary}) {
			if ix.NamedColumns() != nil {
				continue
			}
			key := a.view.Keys(t).Index(ix, nil)
			if exists, err := a.catalog.exists(ctx, key); err != nil {
				return err
			} else if !exists && ix.Template == "" {
				mark.Lists = append(mark.Lists, key)
			}
		}
		if t.Def.Options.RedisExpiry {
			mark.Lists = append(mark.Lists, a.view.Keys(t).Expiry(), a.view.Keys(t).Copies())
		}
		slices.Sort(mark.Lists)
		mark.Lists = slices.Compact(mark.Lists)
		a.lists[t.Stored] = mark.Lists
		d.entries[t.Stored] = entry{Adoption: mark}
		return nil
	})
}

func (a *Adoption) owns(e entry) bool { return e.Adoption != nil && e.Adoption.Token == a.token }

// Publish makes the tables visible, all at once, provided that the server still has all that was built.
func (a *Adoption) Publish(ctx context.Context) error {
	finish := func(d *draft) {
		d.finish(a.job)
		for _, t := range a.tables {
			if e := d.entries[t.Stored]; e.Table != nil && !e.Table.Def.Adopted {
				marked := *e.Table
				marked.Def.Adopted = true
				e.Table = &marked
				d.entries[t.Stored] = e
			}
		}
	}
	return a.edit(ctx, finish, func(d *draft, t *schema.Table) error {
		if !a.owns(d.entries[t.Stored]) || d.entries.find(t.Name()) != nil {
			return errRaced
		}
		d.unlink = append(d.unlink, a.view.Keys(t).Steps())
		d.entries[t.Stored], d.adopted = entry{Table: t}, true
		return nil
	})
}

// Abandon removes the lists that were built, and no row. After Publish it does nothing.
func (a *Adoption) Abandon(ctx context.Context) error {
	forget := func(d *draft) { d.unlink = append(d.unlink, a.job.Progress().Keys()...) }
	return a.edit(ctx, forget, func(d *draft, t *schema.Table) error {
		// The entry is empty if the server has lost Begin, and has kept what came after.
		if e := d.entries[t.Stored]; a.owns(e) || e.empty() {
			d.unlink = append(d.unlink, a.lists[t.Stored]...)
			delete(d.entries, t.Stored)
		}
		return nil
	})
}

// edit changes the catalog by first, and then by each for every fresh table.
func (a *Adoption) edit(ctx context.Context, first func(*draft), each func(*draft, *schema.Table) error) error {
	_, err := a.catalog.change(ctx, func(d *draft) error {
		first(d)
		for _, t := range a.fresh {
			if err := each(d, t); err != nil {
				return err
			}
		}
		return nil
	})
	return err
}

// endOvertakenAdoptions abandons each adoption whose name the draft gives to another table.
func (d *draft) endOvertakenAdoptions() {
	for stored, was := range d.base.entries {
		if now := d.entries[stored]; was.Adoption != nil && len(now.all()) > 0 && !d.adopted {
			d.unlink, now.Adoption = append(d.unlink, was.Adoption.Lists...), nil
			d.entries[stored] = now
		}
	}
}
