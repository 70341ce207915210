package txn

// An update whose row a CHECK or a generated column needs is foreseen here, where the row is
// known. Its commit is then a compare-and-set.

import (
	"context"
	"errors"
	"slices"

	"github.com/relkey/relkey/internal/storage/store"
)

func needRules(ops []store.Op) bool {
	return slices.ContainsFunc(ops, func(op store.Op) bool { return op.NeedsRules() })
}

func isRowNeeded(err error) bool {
	_, needed := errors.AsType[*store.RowNeededError](err)
	return needed
}

// applyAndCommit is Commit for such operations.
func (tx *Tx) applyAndCommit(ctx context.Context, last []store.Op) ([]store.Result, error) {
	results, err := tx.Apply(ctx, last...)
	if err == nil {
		_, err = tx.Commit(ctx)
	}
	if err != nil {
		return nil, err
	}
	return results, nil
}

// readAndWrite is Write for them.
func readAndWrite(ctx context.Context, v *store.View, ops []store.Op) (results []store.Result, err error) {
	err = Atomically(ctx, v, nil, Writing, func(tx *Tx) (err error) {
		results, err = tx.Apply(ctx, ops...)
		return err
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}
