package catalog

import (
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/changelog"
)

// traceLineages notes, for those who watch the tables, what the change does to their logs.
func (d *draft) traceLineages() {
	for stored, e := range d.entries {
		was := d.base.entries[stored]
		adopted := d.adopted && was.Adoption != nil && e.Adoption == nil
		switch {
		case e.Table == nil:
			e.Lineage = changelog.Lineage{}
		case was.Table == nil || adopted || e.busy() && !was.busy() || !keepsLog(was.Table, e.Table):
			e.Lineage = changelog.Lineage{Origin: newToken()}
		default:
			e.Lineage = was.Lineage.Altered(was.Table, e.Table, func(c schema.Column) *string { return filling(was.Table, c) })
		}
		d.entries[stored] = e
	}
}

// keepsLog reports whether the rows that were logged under old can be read under next. An
// empty table takes any change in place.
func keepsLog(old, next *schema.Table) bool {
	if old == next {
		return true
	}
	narrows := func(c schema.Column) bool {
		i := next.Position(c.Stored)
		return i >= 0 && !widens(old, next, c, i)
	}
	return old.Layout == next.Layout && old.Def.Options.Group == next.Def.Options.Group &&
		slices.Equal(old.Tags, next.Tags) && !slices.ContainsFunc(old.Columns, narrows)
}

// filling returns the text that a new column has in the rows of old, or nil for NULL.
func filling(old *schema.Table, c schema.Column) *string {
	for _, pending := range old.Pending {
		if pending.Stored == c.Stored {
			return pending.Default
		}
	}
	v := initial(c, value.Zone{})
	if v.IsNull() {
		return nil
	}
	return new(c.Type.Format(v))
}
