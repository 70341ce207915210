package tabletest

import (
	"errors"
	"testing"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/storage/catalog"
)

// Partition spreads the named tables, or all, over count partitions, each by the first
// column of its key. A table that cannot be partitioned gets a group of its own, and
// foreign keys are dropped. It returns the number of tables that it has partitioned.
func Partition(t testing.TB, db *core.DB, count int, names ...string) (partitioned int) {
	t.Helper()
	tables := must(must(db.Catalog().Refresh(t.Context()))(t).Choose(names))(t)
	alter := func(table *schema.Table, change func(*schema.Definition)) error {
		return db.Catalog().Alter(t.Context(), table.Name(), catalog.Options{}, func(def *schema.Definition) error {
			change(def)
			return nil
		})
	}
	for _, table := range tables {
		if len(table.Def.ForeignKeys) > 0 {
			must(0, alter(table, func(def *schema.Definition) { def.ForeignKeys = nil }))(t)
		}
	}
	for _, table := range tables {
		err := alter(table, func(def *schema.Definition) {
			def.Partitioning = &schema.Partitioning{Columns: table.StoredNames(table.Key[:1]), Count: count}
		})
		if errors.Is(err, fault.ErrUnsupported) {
			err = alter(table, func(def *schema.Definition) { def.Options.Group = table.Stored })
		} else {
			partitioned++
		}
		must(0, err)(t)
	}
	return partitioned
}
