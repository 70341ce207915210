package stage

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
)

// Table is a definition with its rows.
type Table struct {
	Name Name
	Def  schema.Definition
	// NextID is the least value that AUTO_INCREMENT may give after the import.
	NextID uint64
	// Dropped says that the source drops or empties the table before it fills it.
	Dropped bool
	// Borrowed says that Def is the live table's, and Altered that the source changed it.
	Borrowed, Altered bool
	// OnlyRead says that it is borrowed only for a statement to run on.
	OnlyRead bool

	set    *Set
	shapes []*Shape
	blocks []extent
	buffer []byte
	count  int64
	// ungenerated names the columns whose expressions have been left out.
	ungenerated []string
	// derived and excluded hold what Derive and Exclude are given.
	derived  map[string][]string
	excluded []string
}

// Duplicates says what becomes of a row whose key is taken.
type Duplicates uint8

// The choices, in the order of INSERT, INSERT IGNORE and REPLACE.
const (
	Refuse Duplicates = iota
	Ignore
	Overwrite
)

// Decoder turns the cell at a position of its record into a value of the type.
// It gets no Absent or Null cell.
type Decoder func(position int, cell Cell, column *schema.Column) (value.Value, error)

// Shape is what a run of records has in common.
type Shape struct {
	// Source names the file or database in messages.
	Source string
	// Numbered says that a record's Line is its number, since the source has no lines.
	Numbered bool
	// Columns names the column of each cell. An empty name drops the cell.
	Columns    []string
	Decode     Decoder
	Duplicates Duplicates
	// Author writes the rows, and Zone is its zone if it is a session.
	Author schema.Author
	Zone   value.Zone
	// Expiring says that the last cell, which has no column, is the row's deadline in Unix
	// milliseconds, 0 if it has none, or Absent.
	Expiring bool
	// Format writes a record as its source would, for the file of bad rows, and
	// Heading is what must stand above such records.
	Format  func(cells []Cell) string
	Heading string
	// Inferred says that Decode works only once all sources are read.
	Inferred bool
	// Positional says that messages give a bad cell's position, as in a CSV file.
	Positional bool

	number uint64
	// withheld marks the cells that Withhold removes.
	withheld []bool
}

// NewShape registers a shape for Add.
func (t *Table) NewShape(shape Shape) *Shape {
	shape.number = uint64(len(t.shapes))
	t.shapes = append(t.shapes, &shape)
	return &shape
}

// Shapes returns the shapes of the table's records.
func (t *Table) Shapes() []*Shape { return t.shapes }

// RenameCells sends the cells of one column to another, or with "" to none.
func (t *Table) RenameCells(from, to string) {
	for _, shape := range t.shapes {
		if i := slices.Index(shape.Columns, from); i >= 0 {
			shape.Columns[i] = to
		}
	}
}

// Alter changes the definition. The cells that were added stay with their
// columns through renames, and go with those that are dropped.
func (t *Table) Alter(apply func(*schema.Definition) error) error {
	before, def := t.Def, t.Def.Clone()
	// A rename keeps a column's stored name, which so identifies it.
	identity := func(c schema.Column) string { return cmp.Or(c.Stored, c.Name) }
	for i := range def.Columns {
		def.Columns[i].Stored = identity(def.Columns[i])
	}
	if err := apply(&def); err != nil {
		return err
	}
	renamed := map[string]string{}
	for i, c := range def.Columns {
		if at := slices.IndexFunc(before.Columns, func(old schema.Column) bool { return identity(old) == c.Stored }); at >= 0 {
			renamed[before.Columns[at].Name], def.Columns[i].Stored = c.Name, before.Columns[at].Stored
		}
	}
	for _, shape := range t.shapes {
		for i, name := range shape.Columns {
			shape.Columns[i] = renamed[name]
		}
	}
	t.Def, t.Altered = def, t.Altered || !reflect.DeepEqual(def, before)
	return nil
}

// DropGenerated removes a generated column whose values the source lacks, with
// the keys that need it, and lists them as skipped.
func (t *Table) DropGenerated(name string) { t.dropColumn("generated column", name) }

func (t *Table) dropColumn(title, name string) {
	def := &t.Def
	needs := func(kind, key string, columns ...string) bool {
		found := slices.ContainsFunc(columns, func(column string) bool { return strings.EqualFold(column, name) })
		if found {
			t.set.Skip(kind, def.Name+"."+cmp.Or(key, name))
		}
		return found
	}
	t.RenameCells(name, "")
	def.Columns = slices.DeleteFunc(def.Columns, func(c schema.Column) bool { return needs(title, name, c.Name) })
	if needs("index", "PRIMARY", def.PrimaryKey...) {
		def.PrimaryKey = nil
	}
	def.Indexes = slices.DeleteFunc(def.Indexes, func(ix schema.IndexDef) bool { return needs("index", ix.Name, ix.Columns...) })
	def.ForeignKeys = slices.DeleteFunc(def.ForeignKeys, func(fk schema.ForeignKey) bool { return needs("foreign key", fk.Name, fk.Columns...) })
}

// Count returns the number of records.
func (t *Table) Count() int64 { return t.count }

// Clear forgets the records.
func (t *Table) Clear() {
	t.set.spool.buffered -= len(t.buffer)
	t.blocks, t.buffer, t.count = nil, nil, 0
}

// Reset forgets the records and their shapes.
func (t *Table) Reset() {
	t.Clear()
	t.shapes = nil
}

// Column returns the column of that name, in any case, or nil.
func (t *Table) Column(name string) *schema.Column {
	i := slices.IndexFunc(t.Def.Columns, func(c schema.Column) bool { return strings.EqualFold(c.Name, name) })
	if i < 0 {
		return nil
	}
	return &t.Def.Columns[i]
}

// ColumnNames returns the names of the columns, in order.
func (t *Table) ColumnNames() []string {
	names := make([]string, len(t.Def.Columns))
	for i, column := range t.Def.Columns {
		names[i] = column.Name
	}
	return names
}

// Generate returns the next automatic id.
func (t *Table) Generate() uint64 {
	id := max(t.NextID, 1)
	t.NextID = id + 1
	return id
}

// Observe moves NextID past an id that a row brings along.
func (t *Table) Observe(id value.Value) {
	if id.Sign() > 0 {
		t.NextID = max(t.NextID, id.Uint64()+1)
	}
}
