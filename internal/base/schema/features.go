package schema

import (
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/value"
)

// The catalog lists, with each table, the features that a client must have to use it. A
// release that lacks one refuses that table alone, and so never writes it wrongly.
// Anything new that changes how rows are written or read needs a name here.

// features are the ones that this release has, besides one for each kind of index.
var features = []string{
	"layout hash", "layout json", "layout columns", "layout link",
	"index building", "index dropping", "index on hidden columns",
	"foreign keys", "action cascade", "action set null",
	"expiry", "groups", "partitions", "follow", "retention",
	"index mirror hash", "index mirror set", "index mirror zset", "spellings", "redis expiry", "single value",
	"temporary", "blank enum",
	"checks", "default expressions", "generated columns", "computed keys", "index fulltext",
}

// CollationFeatures has one feature for each collation with a table of weights.
var CollationFeatures = collationFeatures(value.Collations())

func collationFeatures(collations []value.Collation) (names []string) {
	for _, c := range collations {
		if c.HasTable() {
			names = append(names, "collation "+c.String())
		}
	}
	return names
}

// collations returns those that a table's definition names.
func (t *Table) collations() (all []value.Collation) {
	for _, c := range slices.Concat(t.Columns, t.Pending) {
		all = append(all, c.Type.Collation)
	}
	if t.Def.Collation != nil {
		all = append(all, *t.Def.Collation)
	}
	return all
}

// HasFeature reports whether this release can use a table that needs a feature.
func HasFeature(name string) bool {
	kind, isIndex := strings.CutPrefix(name, "index ")
	return slices.Contains(features, name) || slices.Contains(CollationFeatures, name) ||
		isIndex && slices.Contains(DeclaredKinds(), Kind(kind))
}

// Features returns the features that a table needs, in no order and with repeats.
func (t *Table) Features() []string {
	needs := []string{"layout " + string(t.Layout)}
	need := func(name string, used bool) {
		if used {
			needs = append(needs, name)
		}
	}
	for _, ix := range t.Physical().Indexes {
		needs = append(needs, "index "+string(ix.Kind))
		need("index "+string(ix.State), !ix.Ready())
	}
	for _, declared := range t.Def.Indexes {
		needs = append(needs, "index "+string(declared.Kind))
	}
	for _, fk := range t.Def.ForeignKeys {
		needs = append(needs, "foreign keys")
		need("action "+string(fk.OnDelete), fk.OnDelete != Restrict)
		need("action "+string(fk.OnUpdate), fk.OnUpdate != Restrict)
	}
	for _, c := range t.Def.Columns {
		need("checks", c.Check != nil)
		need("default expressions", c.DefaultExpression != nil)
		need("generated columns", c.Generated != nil)
	}
	need("checks", len(t.Def.Checks) > 0)
	need("computed keys", slices.ContainsFunc(t.Def.Indexes, func(ix IndexDef) bool { return ix.IsComputed() }))
	need("index on hidden columns", len(t.PendingIndexes) > 0)
	need("expiry", t.Def.Options.Expires)
	need("redis expiry", t.Def.Options.RedisExpiry)
	need("spellings", len(t.Def.Spellings) > 0)
	need("single value", t.SingleValued())
	need("groups", t.Def.Options.Group != "")
	need("partitions", t.Def.Partitioning != nil)
	need("blank enum", slices.ContainsFunc(t.Columns, func(c Column) bool { return c.Type.Blank }))
	need("temporary", t.Def.Owner != "")
	need("retention", t.Def.Options.Retention > 0 || t.Def.Options.RetentionBytes > 0)
	need("follow", t.Def.Options.Follow != "")
	return append(needs, collationFeatures(t.collations())...)
}
