package transfer

import (
	"context"
	"iter"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/move/transfer/stage"
	"github.com/relkey/relkey/internal/storage/catalog"
)

// The steps of an import, for a caller that has staged a database itself.

// Fit makes definitions hold their rows. It leaves out a geo index that would refuse a point,
// and makes a key's columns binary where relkey's collation would take two rows for one.
func Fit(set *stage.Set) error {
	im := &importer{set: set}
	var jobs []*job
	for _, source := range set.Tables() {
		j := &job{source: source, def: source.Def}
		if err := im.dropUnfitGeo(j); err != nil {
			return err
		}
		source.Def = j.def
		jobs = append(jobs, j)
	}
	return im.keepDistinct(jobs)
}

// Fill puts a staged table's rows into a load. A bad row fails it.
func Fill(ctx context.Context, load *catalog.Load, source *stage.Table) error {
	return (&importer{bad: &badRows{}}).fill(ctx, &job{source: source, def: source.Def}, load, Progress{})
}

// Rows yields a staged table's records as rows of table, a batch at a time. A bad row ends them.
func Rows(source *stage.Table, table *schema.Table) iter.Seq2[[]schema.Row, error] {
	return func(yield func([]schema.Row, error) bool) {
		c, err := newConverter(source, table, func(bad *stage.RowError) error { return bad })
		if err != nil {
			yield(nil, err)
			return
		}
		for batch, err := range c.batches(source) {
			rows := make([]schema.Row, len(batch))
			for i := range batch {
				rows[i] = batch[i].row
			}
			if !yield(rows, err) {
				return
			}
		}
	}
}

// Bare returns a definition without the names that it has in keys, and without its past.
func Bare(stored *schema.Definition) schema.Definition {
	def := stored.Clone()
	def.Stored, def.Retired = "", nil
	for i := range def.Columns {
		def.Columns[i].Stored = ""
	}
	for i := range def.Indexes {
		def.Indexes[i].Stored = ""
	}
	return def
}
