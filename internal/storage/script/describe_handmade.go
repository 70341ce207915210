package script

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/relkey/relkey/internal/base/schema"
)

// What a table's script does to keep up the conventions of other programs: see spelling.lua and lifetime.lua.

// Reader renders the function that reads a row.
func (d *description) Reader() string {
	read := "read_" + string(d.Layout)
	if d.Spellings() != "" {
		read = "read_spelled(" + read + ")"
	}
	if d.Copies() != "" {
		read = "read_or_copy(" + read + ")"
	}
	return read
}

// Writer renders the function that replaces a row's own keys.
func (d *description) Writer() string {
	write := "write_" + string(d.Layout)
	switch {
	case d.Spellings() == "":
	case d.Layout == schema.JSON:
		write = "write_spelled_json(" + write + ")"
	default:
		write = "write_spelled(" + write + ")"
	}
	if d.Copies() != "" {
		write = "write_with_copy(" + write + ")"
	}
	return write
}

// Spellings renders those of the table's columns.
func (d *description) Spellings() string {
	var items []string
	for column := range d.table.Def.Columns {
		s, ok := d.table.Def.Spelling(column)
		if !ok {
			continue
		}
		null := "false"
		if s.Empty {
			null = quote("")
		}
		items = append(items, luaList([]string{
			strconv.Itoa(column + 1), quote(cmp.Or(s.True, "1")), quote(cmp.Or(s.False, "0")), null, strconv.FormatBool(s.Quoted),
		}))
	}
	if items == nil {
		return ""
	}
	return luaList(items)
}

// Copies renders the key with the copies of rows that have a Redis TTL.
func (d *description) Copies() string {
	if !d.table.Def.Def.Options.RedisExpiry {
		return ""
	}
	return quote(d.table.Keys.Copies())
}

// StoredNames renders the names that the columns have in such a copy.
func (d *description) StoredNames() string {
	return luaList(each(slices.Concat(d.table.Def.Columns, d.table.Def.Pending), storedName))
}

// mirrorEntry renders a row's field in a hash, or else its key.
func (d indexDescription) mirrorEntry(row string) string {
	get, pattern := d.table.in(row), d.table.Keys.Pattern(d.index)
	if d.index.Kind == schema.MirrorHash {
		pattern = d.table.Keys.Verbatim(d.index.Columns[0])
	}
	return get.given(d.index.Columns) + " and " + get.known().key(pattern)
}
