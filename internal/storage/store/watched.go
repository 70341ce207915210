package store

import (
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/changelog"
)

// Logs returns the change log of each of a table's partitions, or its only one.
func (v *View) Logs(t *schema.Table) ([]*changelog.Log, error) {
	if v.oldFormat {
		return nil, fault.New(fault.ErrSchema, "it cannot be watched while clients of storage format 1 may write it, "+
			"since they log nothing; any write by this release upgrades the namespace").InTable(t.Name())
	}
	return mapped(v.Parts(t), func(part *schema.Table) *changelog.Log { return v.tables[part].log }), nil
}
