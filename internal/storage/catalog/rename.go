package catalog

import (
	"context"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/store"
)

// Renaming gives a table or a view another name.
type Renaming struct{ From, To string }

// Rename makes the renamings one after the other, and all or none take effect. So two
// tables can swap their names by way of a third. No key changes.
func (c *Catalog) Rename(ctx context.Context, renamings ...Renaming) error {
	return c.again(ctx, func(*snapshot) error {
		_, err := c.change(ctx, func(d *draft) error {
			for _, r := range renamings {
				if err := d.rename(r); err != nil {
					return err
				}
			}
			return nil
		})
		return err
	})
}

func (d *draft) rename(r Renaming) error {
	es := d.entries
	old, view := es.find(r.From), es[viewMark+r.From].View
	switch err := schema.CheckName(r.To); {
	case err != nil:
		return err
	case old == nil && view == nil:
		return d.base.view.NoSuchTable(r.From)
	case es.find(r.To) != nil || !es[viewMark+r.To].empty():
		return ExistsError(r.To)
	case view != nil:
		renamed := *view
		renamed.Name = r.To
		delete(es, viewMark+r.From)
		es[viewMark+r.To] = entry{View: &renamed}
		return nil
	}
	e := es[old.Stored]
	if e.Frozen || e.busy() {
		return &store.BusyError{Stored: old.Stored}
	}
	renamed := old.Renamed(r.To)
	// An import that is filling its replacement would bring the old name back.
	e = e.cancelLoad()
	e.Table = renamed
	es[old.Stored] = e
	es.followRename(old, renamed)
	return guardFollowed(old, nil, Options{})
}
