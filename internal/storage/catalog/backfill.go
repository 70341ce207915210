package catalog

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/store"
)

// backfill gives a table's older rows the columns and index entries that writers now keep.
type backfill struct {
	catalog *Catalog
	job     *store.Job
	view    *store.View
	// physical is table with its pending columns as columns.
	table, physical *schema.Table
	// built is how far each index has come, as in entry.Built.
	built map[string]store.Bookmarks
}

// newBackfill takes up an earlier attempt, if the server still has what that wrote.
func (c *Catalog) newBackfill(ctx context.Context, s *snapshot, t *schema.Table) (b *backfill, err error) {
	b = &backfill{catalog: c, job: store.NewJob(), table: t, physical: t.Physical(), built: map[string]store.Bookmarks{}}
	if e := s.entries[t.Stored]; e.Steps != nil {
		switch job, err := store.ResumeJob(ctx, c.conn, *e.Steps); {
		case err == nil:
			b.job = job
			maps.Copy(b.built, e.Built)
		case !errors.Is(err, store.ErrLost):
			return nil, err
		}
	}
	b.view, err = c.jobView(s, b.job, b.table, b.physical)
	return b, err
}

func (b *backfill) run(ctx context.Context, wanted indexFilter) error {
	if err := b.view.Upkeep().FillPending(ctx, b.table); err != nil {
		return err
	}
	indexes := slices.DeleteFunc(slices.Clone(b.physical.Indexes), func(ix *schema.Index) bool { return !wanted(b.physical, ix) })
	if len(indexes) == 0 {
		return nil
	}
	if err := b.view.Upkeep().Reformat(ctx, b.physical); err != nil {
		return err
	}
	for _, ix := range indexes {
		name := buildName(b.physical, ix)
		save := func(done store.Bookmarks) error { return b.save(ctx, name, done) }
		if err := b.view.Upkeep().Build(ctx, b.physical, ix, b.built[name], save); err != nil {
			return err
		}
	}
	return nil
}

// save records how far an index has come. No client has to reload.
func (b *backfill) save(ctx context.Context, name string, done store.Bookmarks) error {
	b.built[name] = done
	return b.catalog.editEntry(ctx, b.table, func(_ *draft, e *entry) {
		e.Built, e.Steps = maps.Clone(b.built), new(b.job.Progress())
	})
}

// buildName tells an index's structure from any other, whatever SQL calls it.
func buildName(t *schema.Table, ix *schema.Index) string {
	return text(append([]string{string(ix.Kind), ix.Stored, ix.Template, ix.Member}, t.StoredNames(ix.Columns)...))
}

// forgetFinishedWork drops the notes that no longer apply. A build's place is good
// only as long as writers have kept its index without a break.
func (es entries) forgetFinishedWork() {
	for stored, e := range es {
		if e.Table == nil {
			e.Built, e.Unpadded = nil, nil
		}
		e.Built = maps.Clone(e.Built)
		maps.DeleteFunc(e.Built, func(name string, _ store.Bookmarks) bool {
			return !slices.ContainsFunc(e.Table.Indexes, func(ix *schema.Index) bool {
				return ix.State == schema.Building && buildName(e.Table, ix) == name
			})
		})
		if len(e.Built) == 0 && (e.Source == nil || len(e.Remains) == 0) {
			e.Steps = nil
		}
		es[stored] = e
	}
}
