package script

import (
	"slices"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
)

// Advances reports whether the inserts are a follower's.
func (d *description) Advances() bool { return d.linker.Uses&OpAdvance != 0 }

// Ordered lists the indexes that are one sorted set each.
func (d *description) Ordered() []indexDescription {
	return slices.DeleteFunc(d.Indexes(), func(ix indexDescription) bool { return ix.index.NamedColumns() != nil })
}

// Unordered lists the indexes that have a key per value.
func (d *description) Unordered() []indexDescription {
	return slices.DeleteFunc(d.Indexes(), func(ix indexDescription) bool { return ix.index.NamedColumns() == nil })
}

// EntryAt is Entry for a row whose member of ##rows is known. A sorted index's members mostly end with that.
func (d indexDescription) EntryAt(row, place string) string {
	entry, key := d.Entry(row), d.table.in(row).fields(d.table.Def.Key)
	start, found := strings.CutSuffix(entry, key)
	if !found || len(d.table.Keys.ExactTextColumns()) > 0 {
		return entry
	}
	return start + place
}

type counterDescription struct {
	Column   int
	Key      string
	Greatest uint64
}

// Counter describes the column that counts up, with the last value that a double counts exactly.
func (d *description) Counter() *counterDescription {
	const exact = 1<<53 - 1
	if auto := d.table.Def.Auto(); d.Auto != "" {
		_, greatest := d.table.Def.Columns[auto].Type.Range()
		return &counterDescription{auto + 1, d.Seq, min(greatest, exact)}
	} else if d.RowIDs != "" {
		return &counterDescription{d.RowID, d.RowIDs, exact}
	}
	return nil
}

// GeneratedKey reports whether a generated value makes a row's primary key a new one.
func (d *description) GeneratedKey() bool {
	return d.Counter() != nil && slices.Contains(d.table.Def.Key, d.Counter().Column-1)
}

func (d *description) eachCell(row, separator string, format func(cell string) string) string {
	parts := make([]string, d.Width)
	for i := range parts {
		parts[i] = format(d.table.in(row)(i).stored)
	}
	return strings.Join(parts, separator)
}

// Cells lists a row's cells.
func (d *description) Cells(row string) string {
	return d.eachCell(row, ", ", func(cell string) string { return cell })
}

type fieldDescription struct {
	Column int
	// Text is for a row whose texts follow the place `start` in ARGV, and whose generated id is in `ids`.
	Name, Text string
	// Nullable is set if the stored cell may be NULL, and Counts if the script fills it.
	Nullable, Counts bool
}

// Fields describes the cells of a new row.
func (d *description) Fields() []fieldDescription {
	fields, counter := make([]fieldDescription, d.Width), d.Counter()
	for i := range fields {
		c := &d.table.Def.Columns[i]
		f := fieldDescription{Column: i + 1, Name: quote(c.Stored), Text: "ARGV[start + " + d.Ordinal(i) + "]"}
		f.Counts = counter != nil && counter.Column == f.Column
		f.Nullable = !f.Counts && (!c.NotNull || c.Generated != nil || c.Hidden)
		if f.Counts {
			f.Text = "ids[start] or " + f.Text
		}
		fields[i] = f
	}
	return fields
}

// NoneNull renders whether a row with a mask has all its cells, once it has its id.
func (d *description) NoneNull(mask string) string {
	test := mask + " == ''"
	if counter := d.Counter(); counter != nil {
		test += " or " + mask + " == " + quote(strings.Repeat("1", counter.Column-1)+"0")
	}
	return test
}

type bodyDescription struct{ Key, Text string }

// Bodies renders a new row's own keys, each with its text if it is a string.
func (d *description) Bodies(row string) []bodyDescription {
	get := d.table.in(row)
	var out []bodyDescription
	switch d.Layout {
	case schema.Hash:
		out = append(out, bodyDescription{d.RowKey(row), "nil"})
	case schema.JSON:
		var members []string
		for i, c := range d.table.Def.Columns {
			token := get(i).stored
			switch Shape(d.table.Def, c.Type) {
			case ShapeString:
				token = "json_string(" + token + ")"
			case ShapeFlag:
				token = "json_flag(" + token + ")"
			}
			label := quote("," + string(value.AppendJSONString(nil, c.Stored)) + ":")
			members = append(members, "("+row+"["+strconv.Itoa(i+1)+"] and "+label+" .. "+token+" or '')")
		}
		out = append(out, bodyDescription{d.RowKey(row), "'{' .. sub(" + strings.Join(members, " .. ") + " .. '}', 2)"})
	case schema.Columns:
		for _, cell := range d.table.Keys.Cells() {
			out = append(out, bodyDescription{get.key(cell.Pattern), get(cell.Column).stored})
		}
	case schema.Link:
	}
	return out
}
