package store

import (
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
)

// expressUpdates reports whether express_update.lua can take the script's batches.
func (l *linker) expressUpdates() bool {
	t := l.tables[0]
	def := t.Table
	return l.uses == opUpdate|opAdvance && len(l.tables) == 1 && def.Layout == schema.Hash && t.plain() &&
		len(def.Pending) == 0 && len(def.Columns) <= expressColumns
}

// Sorted lists the indexes that the lane keeps.
func (d *description) Sorted() []indexDescription { return d.kept(schema.Sorted) }

// Key lists the numbers of the primary key's columns.
func (d *description) Key() []string { return each(d.table.Table.Key, d.Ordinal) }

// Keyed spells whether a row has those columns, as one that is missing has not.
func (d *description) Keyed(row string) string { return d.table.in(row).given(d.table.Table.Key) }

// Bound spells whether the change of a column, given by its number, is beyond the lane.
func (d *description) Bound(number string) string {
	var tests []string
	for i := range d.table.Table.Columns {
		if !d.table.unbound(i, schema.Sorted) || i == d.table.Table.Auto() {
			tests = append(tests, number+" == "+d.Ordinal(i))
		}
	}
	return strings.Join(tests, " or ")
}

// kept lists the indexes of a kind that are not being dropped.
func (d *description) kept(kind schema.Kind) []indexDescription {
	return slices.DeleteFunc(d.Indexes(), func(ix indexDescription) bool { return ix.Kind != kind || ix.Dropping })
}
