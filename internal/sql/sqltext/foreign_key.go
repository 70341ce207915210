package sqltext

import (
	"regexp"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
)

// madeUpName matches the name of a foreign key that was declared without one.
var madeUpName = regexp.MustCompile(`_ibfk_\d+$`)

// AddedIndexes returns the indexes that foreign keys have to themselves, since no declared
// key serves them. As in MariaDB, each has its foreign key's name, or else its first column's.
func AddedIndexes(def *schema.Definition) (added []schema.IndexDef) {
	for _, fk := range def.ForeignKeys {
		keys := slices.Concat([]schema.IndexDef{{Name: "PRIMARY", Columns: def.PrimaryKey}}, def.Indexes, added)
		if slices.ContainsFunc(keys, func(ix schema.IndexDef) bool { return serves(ix, fk) }) {
			continue
		}
		wanted := fk.Name
		if wanted == "" || madeUpName.MatchString(wanted) {
			wanted = fk.Columns[0]
		}
		name := schema.FreeName(wanted, func(name string) bool {
			return slices.ContainsFunc(keys, func(ix schema.IndexDef) bool { return strings.EqualFold(ix.Name, name) })
		})
		added = append(added, schema.IndexDef{Name: name, Kind: schema.Sorted, Columns: slices.Clone(fk.Columns)})
	}
	return added
}

func serves(ix schema.IndexDef, fk schema.ForeignKey) bool {
	leading := ix.Columns[:min(len(ix.Columns), len(fk.Columns))]
	return slices.EqualFunc(leading, fk.Columns, strings.EqualFold) && !ix.IsComputed()
}
