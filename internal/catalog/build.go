package catalog

import (
	"context"
	"maps"
	"slices"

	"github.com/relkey/relkey/internal/schema"
	"github.com/relkey/relkey/internal/store"
)

// build adds the older rows to t's new indexes, from where an earlier attempt had come.
func (a *alteration) build(ctx context.Context, s *snapshot, t *schema.Table) error {
	indexes := slices.DeleteFunc(slices.Clone(t.Indexes), func(ix *schema.Index) bool { return !a.wanted(t, ix) })
	if len(indexes) == 0 {
		return nil
	}
	err := s.view.Respell(ctx, t)
	for i := 0; err == nil && i < len(indexes); i++ {
		ix := indexes[i]
		err = s.view.Build(ctx, t, ix, s.entries[t.Stored].Built[buildName(t, ix)], func(done store.Bookmarks) error {
			return a.catalog.note(ctx, t, func(e *entry) {
				built := map[string]store.Bookmarks{}
				maps.Copy(built, e.Built)
				built[buildName(t, ix)], e.Built = done, built
			})
		})
	}
	return err
}

// buildName tells an index's structure from any other, whatever SQL calls it.
func buildName(t *schema.Table, ix *schema.Index) string {
	return text(append([]string{string(ix.Kind), ix.Stored, ix.Template, ix.Member}, t.StoredNames(ix.Columns)...))
}

// note records a job's progress, provided that its table is still t. No client has to reload.
func (c *Catalog) note(ctx context.Context, t *schema.Table, edit func(*entry)) error {
	_, err := c.change(ctx, func(d *draft) error {
		e := d.entries[t.Stored]
		if text(e.Table) != text(t) {
			return errRaced
		}
		edit(&e)
		d.entries[t.Stored] = e
		return nil
	})
	return err
}

// forgetFinishedWork drops the notes that no longer apply. A build's place is good
// only as long as writers have kept its index without a break.
func (es entries) forgetFinishedWork() {
	for stored, e := range es {
		if e.Table == nil {
			e.Built, e.Unpadded = nil, nil
		}
		e.Built = maps.Clone(e.Built)
		maps.DeleteFunc(e.Built, func(name string, _ store.Bookmarks) bool {
			return !slices.ContainsFunc(e.Table.Indexes, func(ix *schema.Index) bool { return ix.State == schema.Building && buildName(e.Table, ix) == name })
		})
		es[stored] = e
	}
}
