package exec

import (
	"context"
	"slices"

	"github.com/relkey/relkey/internal/fault"
	"github.com/relkey/relkey/internal/schema"
	"github.com/relkey/relkey/internal/store"
)

// Rank returns 1 plus the number of rows that come strictly before a row in the
// score index on a column, so tied rows share a rank. It fails with
// fault.ErrNotFound if there is no row with that primary key, or its column is NULL.
func Rank(ctx context.Context, env Env, table, column string, key schema.Row, desc bool) (rank int64, err error) {
	err = env.do(ctx, func(v *store.View) error {
		r := env.newRun(ctx, v, nil)
		x, err := r.scoreIndex(table, column)
		if err == nil {
			rank, err = r.rank(x, key, desc)
		}
		return err
	})
	return rank, err
}

func (r *run) scoreIndex(table, name string) (index, error) {
	t, err := r.view.Table(table)
	if err != nil {
		return index{}, err
	}
	column, ok := t.Column(name)
	at := slices.IndexFunc(t.Indexes, func(ix *schema.Index) bool { return ix.Kind == schema.Score && ix.Ready() && ix.Columns[0] == column })
	switch {
	case !ok || at < 0:
		return index{}, fault.New(fault.ErrSchema, "a rank needs a score index on the column").InColumn(table, name)
	case r.tx != nil && r.tx.Dirty(t):
		return index{}, fault.New(fault.ErrUnsupported, "a rank cannot be read in a transaction that has written to the table").InTable(table)
	}
	return r.index(t, t.Indexes[at]), nil
}

func (r *run) rank(x index, key schema.Row, desc bool) (int64, error) {
	key, err := store.ExactKey(x.table, x.table.Primary, key)
	if err == nil {
		err = r.view.Sweep(r.ctx, x.table)
	}
	if err != nil {
		return 0, err
	}
	if key != nil {
		member := x.keys.Member(x.Index, x.keys.Spread(x.table.Key, key))
		replies, err := r.read([]command{x.command("rank", nil, member, flag(desc))})
		if err != nil {
			return 0, err
		}
		if !replies[0].IsNil() {
			return replies[0].AsInt64()
		}
	}
	return 0, fault.New(fault.ErrNotFound, "no such row, or its value is NULL").InIndex(x.table.Name(), x.Name)
}

// flag spells a truth value for a script.
func flag(set bool) string {
	if set {
		return "1"
	}
	return "0"
}
