package script

import (
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
)

// Sorted lists the indexes that the lane keeps.
func (d *description) Sorted() []indexDescription { return d.kept(schema.Sorted) }

// Key lists the numbers of the primary key's columns.
func (d *description) Key() []string { return each(d.table.Def.Key, d.Ordinal) }

// Keyed renders whether a row has those columns, as one that is missing has not.
func (d *description) Keyed(row string) string { return d.table.in(row).given(d.table.Def.Key) }

// Constrained renders whether the change of a column, given by its number, is beyond the lane.
func (d *description) Constrained(number string) string {
	var tests []string
	for i := range d.table.Def.Columns {
		if !d.table.Unconstrained(i, schema.Sorted) || i == d.table.Def.Auto() {
			tests = append(tests, number+" == "+d.Ordinal(i))
		}
	}
	return strings.Join(tests, " or ")
}

// kept lists the indexes of a kind that are not being dropped.
func (d *description) kept(kind schema.Kind) []indexDescription {
	return slices.DeleteFunc(d.Indexes(), func(ix indexDescription) bool { return ix.Kind != kind || ix.Dropping })
}
