package catalog

import (
	"context"
	"maps"
	"slices"

	"github.com/relkey/relkey/internal/schema"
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
		add(e.Adoption != nil, "an adoption is unfinished", "run relkey adopt again")
		add(e.Load != nil && !e.Frozen, "an import is unfinished", "run relkey import again")
		add(e.Frozen, "a rebuild is unfinished, and writers wait", alterAgain)
		add(e.Table != nil && (e.Source != nil || len(e.Remains) > 0), "its rows are being replaced or removed", "query the table, which finishes the work")
		add(e.Table == nil && len(e.Remains) > 0, "the keys of the dropped table are not all removed", "create a table of that name and drop it")
		if e.Table == nil {
			continue
		}
		add(len(e.Table.Riders) > 0, "a column is being added or dropped", alterAgain)
		for _, ix := range e.Table.Indexes {
			add(ix.State == schema.Building, "the build of index "+ix.Name+" is unfinished, so queries do not use it", alterAgain)
			add(ix.State == schema.Dropping, "the entries of dropped index "+ix.Name+" are not all removed", "run any ALTER TABLE on it")
		}
	}
	return jobs, nil
}
