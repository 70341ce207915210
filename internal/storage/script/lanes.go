package script

import (
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/keys"
)

// An express lane is a fast path in front of a script's general code. It shares commands among
// many rows, and at any obstacle leaves the work to the general code. Each lists what it can
// do, so a new feature of tables needs no change here. docs/performance.md has what each saves.

// Features names what a table needs of the code that writes it, or what such code can do.
type Features []string

// Cover reports whether all of a table's features are among f.
func (f Features) Cover(needed Features) bool {
	return !slices.ContainsFunc(needed, func(name string) bool { return !slices.Contains(f, name) })
}

// What express_insert.lua, express_row.lua and express_update.lua can do.
var (
	insertLane = append(Features{
		"layout hash", "layout json", "layout columns", "layout link",
		"index unique", "index set", "index sorted", "index score", "index building",
		"foreign keys", "action cascade", "action set null", "groups", "partitions", "follow", "retention",
		"composite key", "unescaped key", "checks", "default expressions", "generated columns", "computed keys",
	}, schema.CollationFeatures...)
	// These two leave to the general code any update of a column that is not Unconstrained.
	rowLane = append(Features{
		"layout hash",
		"index unique", "index set", "index sorted", "index score", "index geo", "index bitmap",
		"index building", "index dropping", "index on list",
		"foreign keys", "action cascade", "action set null", "groups", "partitions", "follow", "retention",
		"two counters", "checks", "default expressions",
	}, schema.CollationFeatures...)
	updateLane = slices.Concat(rowLane, Features{"composite key", "unescaped key"})
	// filter.lua is no lane, but it too gives way to the general code.
	filtering = slices.Concat(rowLane, Features{"composite key", "wide", "generated columns", "computed keys"})
)

// A lane has locals for each index and column, of which Lua allows 200 in a function.
const (
	laneIndexes = 32
	laneColumns = 48
)

// FeaturesOf returns the features that the catalog records for a table, and the finer ones
// that tell fast paths apart.
func FeaturesOf(k *keys.Table) Features {
	t := k.Table()
	features := t.Features()
	need := func(name string, used bool) {
		if used {
			features = append(features, name)
		}
	}
	for _, ix := range t.Indexes {
		need("index on list", t.Columns[ix.Columns[0]].Type.Base == value.TypeList)
	}
	need("wide", len(t.Columns) > laneColumns || len(t.Indexes) > laneIndexes)
	need("pending columns", len(t.Pending) > 0)
	need("composite key", len(t.Key) > 1)
	need("two counters", t.Auto() >= 0 && t.Keyless())
	need("repeated pairs", t.RepeatsPairs())
	need("collated pairs", len(k.ExactTextColumns()) > 0)
	need("rows without keys", t.Layout == schema.Columns && len(requiredCells(k)) == 0)
	need("unescaped key", slices.ContainsFunc(k.Row().Parts(), func(part schema.Part) bool { return part.Raw }))
	return features
}

// HasRowLane reports whether a table with these features may be linked with ExpressRow.
func (f Features) HasRowLane() bool { return rowLane.Cover(f) }

// CanFilter reports whether a table with these features may be linked with OpFilter.
func (f Features) CanFilter() bool { return filtering.Cover(f) && !slices.Contains(f, "partitions") }

// lane returns the file of the express lane that the script starts with, or "".
func (l *linker) lane() string {
	features := l.Tables[0].Features
	switch {
	case len(l.Tables) > 1:
		return ""
	case l.Uses&ExpressRow != 0:
		return "express_row.lua"
	case l.Uses&^OpAdvance == OpInsert && insertLane.Cover(features):
		return "express_insert.lua"
	case l.Uses == OpUpdate|OpAdvance && updateLane.Cover(features):
		return "express_update.lua"
	}
	return ""
}

// Unconstrained reports whether a change to a column concerns no key but the row's own and indexes of one kind.
func (t *Table) Unconstrained(column int, kind schema.Kind) bool {
	binds := func(ix *schema.Index) bool {
		return slices.Contains(ix.Columns, column) && (ix.Kind != kind || ix.State == schema.Dropping)
	}
	return !binds(t.Def.Primary) && !slices.ContainsFunc(t.Def.Indexes, binds) &&
		!slices.ContainsFunc(t.Parents, func(r *schema.Reference) bool { return slices.Contains(r.From, column) }) &&
		!slices.ContainsFunc(t.Children, func(r *schema.Reference) bool { return slices.Contains(r.To, column) })
}
