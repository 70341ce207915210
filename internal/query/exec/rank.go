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
		err = r.view.Writer().Sweep(r.ctx, x.table)
	}
	if err != nil {
		return 0, err
	}
	if key != nil {
		row := x.keys.Spread(x.table.Key, key)
		member := x.keys.Member(x.Index, row)
		cmd := x.command("rank", nil, member, flag(desc))
		if x.table.Partitioned() {
			cmd = x.holder(row).command("ZSCORE", nil, member)
		}
		switch replies, err := r.read([]command{cmd}); {
		case err != nil:
			return 0, err
		case replies[0].IsNil():
		case x.table.Partitioned():
			score, _ := replies[0].AsFloat64()
			return r.rankAcross(x, score, desc)
		default:
			return replies[0].AsInt64()
		}
	}
	return 0, fault.New(fault.ErrNotFound, "no such row, or its value is NULL").InIndex(x.table.Name(), x.Name)
}

// rankAcross returns 1 plus the entries of all partitions that come before a score.
func (r *run) rankAcross(x index, score float64, desc bool) (int64, error) {
	lo, hi := from(score, !desc, true).ends()
	replies, err := r.read(x.toEach(nil, nil, "ZCOUNT", nil, lo, hi))
	rank := int64(1)
	for i := range replies {
		rank += int64(integer(&replies[i]))
	}
	return rank, err
}

// flag spells a truth value for a script.
func flag(set bool) string {
	if set {
		return "1"
	}
	return "0"
}
