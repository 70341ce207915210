package stage

import (
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
)

// A column that the filter omits stays in its definition while the source is read, since
// rows and later statements count on it. Its values are withheld from the start.

// Omits reports whether the filter leaves a column out: by its name, or
// because it is made of such a column, whose values it would give away.
func (t *Table) Omits(column string) bool {
	if len(t.set.Filter.ExcludeColumns) == 0 {
		return false
	}
	for names, next := []string{column}, 0; next < len(names); next++ {
		if t.excludes(names[next]) {
			return true
		}
		for _, input := range t.inputsOf(names[next]) {
			if !slices.Contains(names, input) {
				names = append(names, input)
			}
		}
	}
	return false
}

func (t *Table) excludes(column string) (excludes bool) {
	for _, pattern := range t.set.Filter.ExcludeColumns {
		if t.Name.matchesColumn(pattern, column) {
			t.set.omitting[pattern], excludes = true, true
		}
	}
	return excludes || slices.Contains(t.excluded, column)
}

// Exclude leaves out a column that the source knows by another name, which the filter has matched.
func (t *Table) Exclude(column string) { t.excluded = append(t.excluded, column) }

// Derive records the names in a generated column's expression, where Def does not hold
// that. They may include some that are no column's.
func (t *Table) Derive(column string, names []string) {
	if t.derived == nil {
		t.derived = map[string][]string{}
	}
	t.derived[strings.ToLower(column)] = names
}

// inputsOf returns the columns of which a generated column is made.
func (t *Table) inputsOf(column string) (inputs []string) {
	names := t.derived[strings.ToLower(column)]
	if c := t.Column(column); c != nil && c.Generated != nil {
		names = c.Generated.Tree.ColumnNames()
	}
	for _, name := range names {
		if c := t.Column(name); c != nil {
			inputs = append(inputs, c.Name)
		}
	}
	return inputs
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
		if keep && err == nil {
			err = t.Add(record.Shape, record.Line, record.Cells)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
