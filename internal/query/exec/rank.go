package exec

import (
	"context"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/store"
)

// Rank returns 1 plus the number of rows that come strictly before a row in the
// score index on a column, so tied rows share a rank. It fails with
// fault.ErrNotFound if there is no row with that primary key, or its column is NULL.
func Rank(ctx context.Context, env Env, table, column string, key schema.Row, desc bool) (rank int64, err error) {
	err = env.do(ctx, func(v *store.View) error {
		t, err := v.Table(table)
		if err != nil {
			return err
		}
		position, ok := t.Column(column)
		at := slices.IndexFunc(t.Indexes, func(ix *schema.Index) bool {
			return ix.Traits().Order == schema.ByScore && ix.Ready() && ix.Columns[0] == position
		})
		if !ok || at < 0 {
			return fault.New(fault.ErrSchema, "a rank needs a score index on the column").InColumn(table, column)
		}
		r := env.newRun(ctx, v, nil)
		defer r.reader.End()
		rank, err = r.reader.Rank(t, t.Indexes[at], key, desc)
		return err
	})
	return rank, err
}
