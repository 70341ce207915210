package store

import (
	"slices"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/schema"
	"github.com/relkey/relkey/internal/value"
)

// Bounds of a table that express.lua takes. It has locals for each index, of which
// Lua allows 200 in a function, and one expression for a JSON row.
const (
	expressIndexes = 32
	expressColumns = 48
)

// express reports whether the script starts with the express lane.
func (l *linker) express() bool {
	t := l.tables[0]
	def := t.Table
	special := func(ix *schema.Index) bool {
		return ix.Kind == schema.Geo || ix.State == schema.Dropping || def.Columns[ix.Columns[0]].Type.Base == value.TypeList
	}
	simple := t.plain() || def.Layout == schema.Link && !t.repeats() && len(t.keys.Spelled()) == 0
	return l.uses == opInsert && len(l.tables) == 1 && simple && len(def.Riders) == 0 && len(def.Indexes) <= expressIndexes &&
		(def.Layout != schema.JSON || len(def.Columns) <= expressColumns) && !slices.ContainsFunc(def.Indexes, special)
}

// Ordered lists the indexes that are one sorted set each.
func (d *description) Ordered() []indexDescription {
	return slices.DeleteFunc(d.Indexes(), func(ix indexDescription) bool { return ix.index.NamedColumns() != nil })
}

// Unordered lists the indexes that have a key per value.
func (d *description) Unordered() []indexDescription {
	return slices.DeleteFunc(d.Indexes(), func(ix indexDescription) bool { return ix.index.NamedColumns() == nil })
}

type counterDescription struct {
	Column   int
	Key      string
	Auto     bool
	Greatest uint64
}

// Counters lists the columns that count up, with the last value that a double counts exactly.
func (d *description) Counters() []counterDescription {
	const exact = 1<<53 - 1
	var out []counterDescription
	if auto := d.table.Table.Auto(); d.Auto != "" {
		_, greatest := d.table.Table.Columns[auto].Type.Range()
		out = append(out, counterDescription{auto + 1, d.Seq, true, min(greatest, exact)})
	}
	if d.RowIDs != "" {
		out = append(out, counterDescription{d.Width, d.RowIDs, false, exact})
	}
	return out
}

type bodyDescription struct{ Key, Text string }

// Bodies spells a new row's own keys, each with its text if it is a string.
func (d *description) Bodies(row string) []bodyDescription {
	get := d.table.in(row)
	var out []bodyDescription
	switch d.Layout {
	case schema.Hash:
		out = append(out, bodyDescription{d.RowKey(row), "nil"})
	case schema.JSON:
		var members []string
		for i, c := range d.table.Table.Columns {
			token := get(i).stored
			if shape(c.Type) == 's' {
				token = "json_string(" + token + ")"
			}
			label := quote("," + string(value.AppendJSONString(nil, c.Stored)) + ":")
			members = append(members, "("+row+"["+strconv.Itoa(i+1)+"] and "+label+" .. "+token+" or '')")
		}
		out = append(out, bodyDescription{d.RowKey(row), "'{' .. sub(" + strings.Join(members, " .. ") + " .. '}', 2)"})
	case schema.Columns:
		for _, cell := range d.table.keys.Cells() {
			out = append(out, bodyDescription{get.key(cell.Pattern), get(cell.Column).stored})
		}
	case schema.Link:
	}
	return out
}
