package script

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/index"
	"github.com/relkey/relkey/internal/storage/keys"
)

// description is what table.lua knows of a table. Its strings are Lua, and empty
// where they do not apply. A method's arguments name Lua variables.
type description struct {
	linker *linker
	table  *Table

	Slot, Width, Span, RowID            int
	Layout                              schema.Layout
	Revision, Rows, Seq, RowIDs, Expiry string
	KeyColumns, Auto                    string
	FieldNames, Shapes, CellColumns     string
	Repeats                             bool
	// Listed and Body say whether sync keeps ##rows, and the row's own keys.
	Listed, Body bool
}

func (l *linker) describe(i int) *description {
	t := l.Tables[i]
	def, k := t.Def, t.Keys
	d := &description{
		linker: l, table: t, Slot: i + 1, Width: len(def.Columns), Layout: def.Layout,
		Revision: quote(t.RevisionField), Rows: quote(k.Index(def.Primary, nil)), KeyColumns: luaColumns(def.Key),
		Repeats: def.RepeatsPairs(), Listed: l.Only == nil, Body: l.Only == nil,
	}
	if def.Auto() >= 0 && def.Part == 0 {
		d.Auto, d.Seq = strconv.Itoa(def.Auto()+1), quote(k.Seq())
	}
	if def.Keyless() && !d.Repeats {
		d.RowID, d.RowIDs = def.Visible()+1, quote(k.RowIDs())
	}
	if def.Def.Options.Expires {
		d.Expiry = quote(k.Expiry())
	}
	stored := slices.Concat(def.Columns, def.Pending)
	switch d.Span = len(stored); def.Layout {
	case schema.JSON:
		d.Shapes = quote(strings.Join(each(stored, func(c schema.Column) string { return string(Shape(def, c.Type)) }), ""))
		fallthrough
	case schema.Hash:
		d.FieldNames = luaList(each(stored, storedName))
	case schema.Columns:
		d.CellColumns = luaList(each(k.StoredCells(), func(cell keys.Cell) string { return strconv.Itoa(cell.Column + 1) }))
	case schema.Link:
	}
	return d
}

// RowKey renders a row's key, or the list of them.
func (d *description) RowKey(row string) string {
	get, k := d.table.in(row), d.table.Keys
	switch d.Layout {
	case schema.Link:
		return ""
	case schema.Columns:
		return luaList(each(k.StoredCells(), func(cell keys.Cell) string { return get.key(cell.Pattern) }))
	default:
		return get.key(k.Row())
	}
}

// FillPending renders the statements that give a row its pending columns' values.
func (d *description) FillPending(row string) string {
	var code strings.Builder
	for i, column := range d.table.Def.Pending {
		cell, text := fmt.Sprintf("%s[%d]", row, d.Width+i+1), "false"
		if column.Default != nil {
			text = quote(d.Layout.Encode(&column.Type, *column.Default))
		} else if slices.Contains(d.table.Def.KeptPending, column.Stored) {
			text = cell + " or false"
		}
		fmt.Fprintf(&code, "%s = %s ", cell, text)
	}
	return code.String()
}

// ID renders the primary key as sets hold it.
func (d *description) ID(row string) string { return d.table.in(row).segments(d.table.Def.Key) }

// ParseID reverses ID.
func (d *description) ParseID(id string) string {
	return d.table.probe(&schema.Index{Kind: schema.Score}, id, nil)
}

// Place renders a row's member of ##rows.
func (d *description) Place(row string) string {
	get := d.table.in(row)
	place := get.fields(d.table.Def.Key)
	for _, column := range d.table.Keys.ExactTextColumns() {
		place += fmt.Sprintf(` .. order_text(%s) .. '\t'`, get(column).text)
	}
	return place
}

// ParsePlace reverses Place.
func (d *description) ParsePlace(member string) string {
	return d.table.probe(d.table.Def.Primary, member, nil)
}

// Locate is ParsePlace for a member of the index that the script works on.
func (d *description) Locate(member string) string { return d.table.probe(d.linker.Only, member, nil) }

// Pair renders the start of the members of a link table's pair, if they hold more than that.
func (d *description) Pair(row string) string {
	if !d.Repeats && len(d.table.Keys.ExactTextColumns()) == 0 {
		return ""
	}
	return d.table.in(row).fields(d.table.Def.Key[:2])
}

// Uniques lists the unique indexes that hold values.
func (d *description) Uniques() []indexDescription {
	out := make([]indexDescription, len(d.table.Uniques))
	for i, ix := range d.table.Uniques {
		out[i] = d.index(ix)
	}
	return out
}

// Indexes lists the indexes that sync keeps. A purge unlinks those of one key whole.
func (d *description) Indexes() []indexDescription {
	var out []indexDescription
	for _, ix := range d.table.physical().Def.Indexes {
		only, purged := d.linker.Only, d.linker.Uses&OpPurge != 0 && ix.NamedColumns() == nil
		if (only == nil || only == ix) && !purged {
			out = append(out, d.index(ix))
		}
	}
	return out
}

func (d *description) index(ix *schema.Index) indexDescription {
	def := d.table.physical().Def
	return indexDescription{
		table: d.table.physical(), index: ix, Number: slices.Index(def.Indexes, ix) + 1,
		Kind: ix.Kind, Changed: changed(ix.Columns),
		Dropping: ix.State == schema.Dropping, List: def.Columns[ix.Columns[0]].Type.Base == value.TypeList,
	}
}

func changed(columns []int) string {
	return strings.Join(each(columns, func(column int) string {
		return fmt.Sprintf("old[%[1]d] ~= new[%[1]d]", column+1)
	}), " or ")
}

type indexDescription struct {
	table *Table
	index *schema.Index

	Number         int
	Kind           schema.Kind
	Changed        string
	Dropping, List bool
}

// Key renders the name of an index that has one key.
func (d indexDescription) Key() string { return quote(d.table.Keys.Index(d.index, nil)) }

// Entry renders what tells a row's entry from others, or false if it has none: the
// key for unique, set and bitmap, the member for sorted, and else the value.
func (d indexDescription) Entry(row string) string {
	get, k := d.table.in(row), d.table.Keys
	switch traits := d.index.Traits(); {
	case d.index.IsMirror():
		return d.mirrorEntry(row)
	case traits.PerValue && !traits.HoldsNull:
		return get.given(d.index.Columns) + " and " + get.known().key(k.Pattern(d.index))
	case traits.PerValue && !d.List:
		return get.key(k.Pattern(d.index))
	case traits.Order == schema.ByMember:
		return get.fields(k.Order(d.index))
	default:
		return get(d.index.Columns[0]).stored
	}
}

// Move returns the statement that moves a row's entry in one of the table's indexes.
func (d *description) Move(ix indexDescription) (string, error) {
	change := index.Change{Slot: d.Slot, Number: ix.Number, Member: ix.Member(), Class: ix.class(), Dropping: ix.Dropping}
	change.Value = ix.table.in("new")(ix.index.Columns[0]).stored
	if !ix.index.Traits().PerValue {
		change.Key = ix.Key()
	}
	if ix.List {
		element := func(int) operand { return operand{text: "element", encoding: encodings[change.Class], present: true} }
		change.ElementKey = operands(element).key(ix.table.Keys.Pattern(ix.index))
	}
	if d.Repeats {
		change.CopyLeft = "last_with(" + d.Rows + ", " + d.Pair("old") + ")"
	}
	return index.Move(ix.Kind, change)
}

func (d indexDescription) class() keys.Class {
	return keys.ClassOf(d.table.Def.Columns[d.index.Columns[0]].Type)
}

// Member renders what sync adds to a set, a bitmap or a score index.
func (d indexDescription) Member() string {
	if label, ok := d.table.Keys.Label(d.index); ok {
		return d.table.in("r").key(label)
	}
	if columns := d.table.Keys.Order(d.index); !slices.Equal(columns, d.table.Def.Key) {
		return d.table.in("r").segments(columns)
	}
	return "id"
}

// Score renders the score of a text, or false if the index cannot take it.
func (d indexDescription) Score(text string) string {
	return index.Change{Class: d.class()}.Score(text)
}
