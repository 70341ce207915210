package txn

import (
	"context"

	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/storage/store"
)

// Atomically calls fn in outer or, if that is nil, as Run does. It is for work that was
// prepared for the tables of one view: once they have changed, it fails with
// store.ErrStale, so that the caller prepares it again.
func Atomically(ctx context.Context, c *catalog.Catalog, v *store.View, outer *Tx, fn func(*Tx) error) error {
	if outer != nil {
		return fn(outer)
	}
	stale := false
	err := Run(ctx, c, func(tx *Tx) error {
		stale = tx.View() != v
		if stale {
			return nil
		}
		return fn(tx)
	})
	if stale {
		return store.ErrStale
	}
	return err
}
