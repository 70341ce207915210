package mapping

import (
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
)

// A field with was=OLD has several names, and its column is the first of them that the table
// has. So a program works on both sides of an ALTER TABLE ... RENAME COLUMN.

// names lists the field's names for its column, the present one first.
func (f *field) names() []string { return append([]string{f.column}, f.former...) }

// nameIn returns the name that the field's column has in a table, or else would get.
func (f *field) nameIn(t *schema.Table) string {
	for _, name := range f.names() {
		if _, found := t.Column(name); found {
			return name
		}
	}
	return f.column
}

// NameIn returns the name that a table has for one of the struct's columns.
func (s *Struct) NameIn(t *schema.Table, column string) string {
	if _, found := t.Column(column); found {
		return column
	}
	for i := range s.fields {
		if f := &s.fields[i]; f.answersTo(column) {
			return f.nameIn(t)
		}
	}
	return column
}

func (f *field) answersTo(name string) bool {
	return f.isFor(name) || slices.ContainsFunc(f.former, func(old string) bool { return strings.EqualFold(old, name) })
}

// Position finds a column by its name in the table, or by another that its field has.
func (b *Binding) Position(name string) (int, bool) {
	if column, found := b.Table.Column(name); found {
		return column, true
	}
	i := slices.IndexFunc(b.Columns, func(column int) bool { return b.fields[column].answersTo(name) })
	if i < 0 {
		return 0, false
	}
	return b.Columns[i], true
}

// in returns a copy of the declaration that calls the columns as a table does.
func (d *Declaration) in(t *schema.Table) *Declaration {
	translate := func(names []string) (translated []string) {
		for _, name := range names {
			translated = append(translated, d.Struct.NameIn(t, name))
		}
		return translated
	}
	out := *d
	out.NewColumns = translate(d.NewColumns)
	if p := d.Partitioning; p != nil {
		out.Partitioning = &schema.Partitioning{Columns: translate(p.Columns), Count: p.Count}
	}
	out.Indexes = slices.Clone(d.Indexes)
	for i := range out.Indexes {
		out.Indexes[i].Columns = translate(out.Indexes[i].Columns)
	}
	out.Struct = &Struct{fields: slices.Clone(d.Struct.fields)}
	for i := range out.Struct.fields {
		f := &out.Struct.fields[i]
		f.column, f.former = f.nameIn(t), f.names()
	}
	return &out
}
