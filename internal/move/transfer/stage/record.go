package stage

import (
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
)

// Kind says how a source wrote a cell.
type Kind uint8

// The kinds of cell.
const (
	// Absent is a value that the source left out: the column's default applies.
	Absent Kind = iota
	Null
	// Blank is an empty field, which a CSV file does not tell from NULL.
	Blank
	// Text is a value in the source's format, and Quoted one that the source
	// marked as text.
	Text
	Quoted
	// Number is a number in JSON's format.
	Number
	// Nested is a JSON object or array.
	Nested
	// Binary is bytes that are not text.
	Binary
)

// Cell is one value as the source wrote it.
type Cell struct {
	Kind Kind
	Text string
}

// Record is one row as the source wrote it.
type Record struct {
	Shape *Shape
	// Line is where the row starts in a file, or its number in a database.
	Line int
	// Cells follow Shape.Columns. Those missing at the end are absent.
	Cells []Cell
}

// Given returns the position of a column's cell, or false if it has no value.
func (r Record) Given(column string) (int, bool) {
	at := slices.IndexFunc(r.Shape.Columns, func(name string) bool { return strings.EqualFold(name, column) })
	return at, at >= 0 && at < len(r.Cells) && r.Cells[at].Kind > Blank
}

// Stored decodes cells that hold a value's stored text, as StoredCell makes them.
func Stored(_ int, cell Cell, column *schema.Column) (value.Value, error) {
	v, err := column.Type.Parse(cell.Text)
	if err != nil {
		// The column's type has changed since the row was read.
		v = value.Text(cell.Text)
	}
	return column.Type.Coerce(v)
}

// StoredCell returns the cell for a value of the type.
func StoredCell(typ value.Type, v value.Value) Cell {
	if v.IsNull() {
		return Cell{Kind: Null}
	}
	return Cell{Text, typ.Format(v)}
}

// Lossless is Coerce, except that it refuses to round a number or cut a time.
func Lossless(typ value.Type, v value.Value) (value.Value, error) {
	out, err := typ.Coerce(v)
	kind := typ.Kind()
	rounds := kind.IsTemporal() || kind.IsNumber() && (kind != value.KindFloat || typ.Length > 0)
	if err != nil || !rounds || out == v {
		return out, err
	}
	if value.Compare(out, v, value.Binary) != 0 {
		return out, fault.New(fault.ErrInvalid, "%s would be stored as %s in %s", v.Brief(), out.Brief(), typ)
	}
	return out, nil
}
