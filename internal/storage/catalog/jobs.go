package catalog

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
)

// Job is work that the catalog shows as begun and not finished. Its process may
// still be running.
type Job struct {
	Table string
	// What says what is going on, and Remedy how to finish it if its process has died.
	What, Remedy string
}

// Jobs lists the unfinished work, in order of table.
func (c *Catalog) Jobs(ctx context.Context) ([]Job, error) {
	s, err := c.fresh(ctx)
	if err != nil {
		return nil, err
	}
	var jobs []Job
	for _, stored := range slices.Sorted(maps.Keys(s.entries)) {
		e, name := s.entries[stored], stored
		if all := e.all(); len(all) > 0 {
			name = all[0].Name()
		}
		add := func(unfinished bool, what, remedy string) {
			if unfinished {
				jobs = append(jobs, Job{name, what, remedy})
			}
		}
		const alterAgain = "run the same ALTER TABLE again"
		quoted := "`" + strings.ReplaceAll(name, "`", "``") + "`"
		force := "run ALTER TABLE " + quoted + " FORCE"
		if e.refused != nil {
			jobs = append(jobs, Job{e.refused.name, "it cannot be used", e.refused.err.Error()})
		}
		add(e.Adoption != nil, "an adoption is unfinished", "run relkey adopt again")
		add(e.Load != nil && !e.Frozen, "an import is unfinished", "run relkey import again")
		add(e.Frozen, "a rebuild is unfinished, and writers wait", alterAgain)
		add(e.Table != nil && (e.Source != nil || len(e.Remains) > 0), "its rows are being replaced or removed", "query the table, which finishes the work")
		add(e.Table == nil && len(e.Remains) > 0, "the keys of the dropped table are not all removed", "run DROP TABLE IF EXISTS "+quoted)
		if e.Table == nil {
			continue
		}
		adding := len(e.Table.KeptPending) > 0 || slices.ContainsFunc(e.Table.Pending, func(c schema.Column) bool { return c.Default != nil })
		add(adding, "a column is being added", alterAgain)
		add(!adding && len(e.Table.Pending) > 0, "the values of a dropped column are not all removed", force)
		add(len(e.Unpadded) > 0, "some stored values of a widened column lack their trailing zeros", force)
		for _, ix := range e.Table.Indexes {
			add(ix.State == schema.Building, "the build of index "+ix.Name+" is unfinished, so queries do not use it",
				"add the index again to resume, or "+force+" to give it up")
			add(ix.State == schema.Dropping, "the entries of dropped index "+ix.Name+" are not all removed", force)
		}
	}
	return jobs, nil
}
