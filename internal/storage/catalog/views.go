package catalog

import (
	"context"
	"maps"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/store"
)

// A SQL view is an entry with nothing but its View. It has no keys and no revision.

const (
	viewPrefix = "view:"
	// viewMark starts a view's place among the entries. No table's name holds it.
	viewMark = "\x00"
)

// fieldOf returns the field of ##catalog that holds the entry at a place.
func fieldOf(place string) string {
	if name, isView := strings.CutPrefix(place, viewMark); isView {
		return viewPrefix + name
	}
	return tablePrefix + place
}

// placeOf reverses fieldOf. It reports false for a field that holds no entry.
func placeOf(field string) (string, bool) {
	if name, isView := strings.CutPrefix(field, viewPrefix); isView {
		return viewMark + name, true
	}
	return strings.CutPrefix(field, tablePrefix)
}

func (es entries) views() map[string]*schema.View {
	views := map[string]*schema.View{}
	for _, e := range es {
		if e.View != nil {
			views[e.View.Name] = e.View
		}
	}
	return views
}

// checkViewNames fails if a table and a view have one name.
func (es entries) checkViewNames() error {
	for _, e := range es {
		if e.Table != nil && es[viewMark+e.Table.Name()].View != nil {
			return ExistsError(e.Table.Name())
		}
	}
	return nil
}

// ViewEdit changes a map of all views by name, given the tables that they can read. It
// may be called more than once.
type ViewEdit func(tables *store.View, views map[string]*schema.View) error

// EditViews adds, replaces and removes views, all at once.
func (c *Catalog) EditViews(ctx context.Context, edit ViewEdit) error {
	return c.again(ctx, func(*snapshot) error {
		_, err := c.change(ctx, func(d *draft) error { return d.editViews(edit) })
		return err
	})
}

func (d *draft) editViews(edit ViewEdit) error {
	views := d.entries.views()
	if err := edit(d.base.view, views); err != nil {
		return err
	}
	maps.DeleteFunc(d.entries, func(_ string, e entry) bool { return e.View != nil })
	for name, v := range views {
		if err := d.base.entries.refusals()[name]; err != nil {
			return err
		}
		d.entries[viewMark+name] = entry{View: v}
	}
	return nil
}
