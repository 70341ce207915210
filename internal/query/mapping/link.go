package mapping

import (
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
)

// LinkTable returns the definition of a table that pairs the primary keys of two
// others, and follows their deletions. The primary key lists the partners of a first
// row in order, and an index those of a second.
func LinkTable(name string, parents [2]*schema.Table, columns [2]string, indexes []schema.IndexDef) schema.Definition {
	def := schema.Definition{Name: name, PrimaryKey: columns[:], Options: schema.Options{Layout: schema.Link}}
	for i, parent := range parents {
		typ := parent.Columns[parent.Key[0]].Type
		def.Columns = append(def.Columns, schema.Column{Name: columns[i], Type: typ, NotNull: true})
		def.ForeignKeys = append(def.ForeignKeys, schema.ForeignKey{
			Columns: []string{columns[i]}, Parent: parent.Name(), OnDelete: schema.Cascade, OnUpdate: schema.Cascade,
		})
	}
	if _, err := schema.Resolve(def); err != nil {
		def.Options.Layout = "" // Keys such as dates need rows of their own.
	}
	def.Indexes = slices.Clone(indexes)
	if !slices.ContainsFunc(indexes, func(ix schema.IndexDef) bool {
		return ix.Kind == schema.Bitmap && strings.EqualFold(ix.Columns[0], columns[1])
	}) {
		reversed := []string{columns[1], columns[0]}
		def.Indexes = append(def.Indexes, schema.IndexDef{Kind: schema.Sorted, Columns: reversed})
	}
	return def
}
