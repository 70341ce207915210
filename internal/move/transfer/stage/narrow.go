package stage

import (
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
)

// A column that the filter omits stays in its definition while the source is read, since
// rows and later statements count on it. Its values are withheld from the start.

// Omits reports whether the filter leaves a column out.
func (t *Table) Omits(column string) (omits bool) {
	for _, pattern := range t.set.Filter.ExcludeColumns {
		if t.Name.matchesColumn(pattern, column) {
			t.set.omitting[pattern], omits = true, true
		}
	}
	return omits
}

// Withhold removes the values of omitted columns from a row, and of those that go to no column.
func (t *Table) Withhold(shape *Shape, cells []Cell) {
	if len(t.set.Filter.ExcludeColumns) == 0 {
		return
	}
	for _, name := range shape.Columns[len(shape.withheld):] {
		shape.withheld = append(shape.withheld, name == "" || t.Omits(name))
	}
	for i := range cells {
		if shape.withheld[i] {
			cells[i] = Cell{}
		}
	}
}

// Omitted returns the columns that are left out, under their present name or an earlier one.
func (t *Table) Omitted() []string {
	return slices.DeleteFunc(t.ColumnNames(), func(name string) bool {
		return !t.Omits(name) && !slices.ContainsFunc(t.shapes, func(shape *Shape) bool {
			at := slices.Index(shape.Columns[:len(shape.withheld)], name)
			return at >= 0 && shape.withheld[at]
		})
	})
}

// Narrow takes the omitted columns out of the definitions, with all that needs them.
func (s *Set) Narrow() error {
	for _, t := range s.tables {
		omitted := t.Omitted()
		for _, name := range omitted {
			isKey := slices.ContainsFunc(t.Def.PrimaryKey, func(key string) bool { return strings.EqualFold(key, name) })
			switch {
			case isKey:
				return fault.New(fault.ErrSchema, "--exclude-columns cannot leave out a column of the primary key").InColumn(t.Def.Name, name)
			case t.Borrowed:
				t.RenameCells(name, "")
			default:
				t.dropColumn("excluded column", name)
			}
		}
		if len(omitted) > 0 && !t.Borrowed {
			t.SettleRules()
		}
	}
	return nil
}

// Keep forgets the records that are not wanted.
func (t *Table) Keep(wanted func(Record) (bool, error)) error {
	before := *t
	t.Clear()
	for record, err := range before.Records() {
		if err != nil {
			return err
		}
		keep, err := wanted(record)
		if keep {
			err = t.Add(record.Shape, record.Line, record.Cells)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
