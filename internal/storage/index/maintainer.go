package index

import (
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/keys"
)

// maintainer is the behavior of one kind of index. A kind leaves out what it does not need.
type maintainer struct {
	kind schema.Kind
	// access opens the kind's cursors and counts its entries. A mirror, which is never read, has none.
	access access
	// score returns the score of a value's entry, where keys.Entry has none.
	score func(v value.Value) string
	// checkPoint refuses a point before it is sent.
	checkPoint func(p value.Value) error
	// checkValue refuses a value as the kind's Lua would.
	checkValue func(t *schema.Table, ix *schema.Index, v value.Value) error
	// commands are those that upkeep needs for this kind alone, as conn.Denied takes them.
	commands []string
}

// maintainers has one maintainer for each kind.
var maintainers = []*maintainer{&primaryKind, &uniqueKind, &setKind, &sortedKind, &scoreKind, &geoKind, &bitmapKind}

func maintainerOf(ix *schema.Index) *maintainer {
	for _, m := range maintainers {
		if m.kind == ix.Kind {
			return m
		}
	}
	for _, m := range mirrorKinds {
		if m.kind == ix.Kind {
			return m
		}
	}
	// A table with an unknown kind is refused when it is declared or loaded.
	panic("index: no maintainer for kind " + ix.Kind)
}

// Entries returns the entries that a row should have in an index, with a score for every
// member of a sorted set.
func Entries(k *keys.Table, ix *schema.Index, row schema.Row) []keys.Entry {
	entries := k.IndexEntries(ix, row)
	if score := maintainerOf(ix).score; score != nil {
		for i := range entries {
			entries[i].Score = score(row[ix.Columns[0]])
		}
	}
	return entries
}

// CheckPoint refuses a point that one of its column's indexes cannot hold.
func CheckPoint(t *schema.Table, column int, p value.Value) error {
	for _, ix := range t.Indexes {
		check := maintainerOf(ix).checkPoint
		if check != nil && ix.Columns[0] == column && ix.State != schema.Dropping {
			return check(p)
		}
	}
	return nil
}

// Check refuses a row that the write script would refuse to enter in an index.
func Check(t *schema.Table, ix *schema.Index, row schema.Row) error {
	check, v := maintainerOf(ix).checkValue, row[ix.Columns[0]]
	if check == nil || slices.ContainsFunc(ix.Tuple(row), value.Value.IsNull) || ix.State == schema.Dropping {
		return nil
	}
	return check(t, ix, v)
}

// CheckRow is Check for all the table's indexes.
func CheckRow(t *schema.Table, row schema.Row) error {
	for _, ix := range t.Indexes {
		if err := Check(t, ix, row); err != nil {
			return err
		}
	}
	return nil
}

// UpkeepCommands returns the commands that writes to the tables need because of the kinds of
// their indexes, as conn.Denied takes them.
func UpkeepCommands(tables ...*schema.Table) []string {
	var out []string
	for _, m := range maintainers {
		ofKind := func(ix *schema.Index) bool { return ix.Kind == m.kind }
		hasKind := func(t *schema.Table) bool { return slices.ContainsFunc(t.Indexes, ofKind) }
		if slices.ContainsFunc(tables, hasKind) {
			out = append(out, m.commands...)
		}
	}
	return out
}

// AllUpkeepCommands is UpkeepCommands for a table with every kind of index.
func AllUpkeepCommands() []string {
	var out []string
	for _, m := range maintainers {
		out = append(out, m.commands...)
	}
	return out
}
