package txn

import (
	"context"
	"slices"

	"github.com/relkey/relkey/internal/storage/outbox"
	"github.com/relkey/relkey/internal/storage/store"
)

// CommitPosting is Commit that also puts messages into an outbox, and returns their batch.
// Messages count as a write, so what the transaction has read must still hold.
func (tx *Tx) CommitPosting(ctx context.Context, messages outbox.Draft, all *outbox.Registry) (outbox.Batch, error) {
	parts, err := tx.view.PartsOf(tx.log)
	if err != nil {
		return outbox.Batch{}, store.Shift(err, -len(tx.log))
	}
	if len(parts) == 0 {
		parts = tx.view.InLockOrder(slices.Values(tx.partsRead()))
	}
	if len(parts) > 0 {
		batch := messages.Seal(tx.view.Outbox(parts[0]))
		if err := all.Add(ctx, batch.Outbox); err != nil {
			return batch, err
		}
		_, err = tx.Commit(ctx, store.Post(parts[0], batch))
		return batch, err
	}
	// There is no table whose script could take them.
	batch := messages.Seal(tx.view.Outbox(nil))
	if _, err := tx.Commit(ctx); err != nil {
		return batch, err
	}
	return batch, batch.Post(ctx, tx.view.Conn())
}
