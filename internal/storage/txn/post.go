package txn

import (
	"context"
	"slices"

	"github.com/relkey/relkey/internal/storage/outbox"
	"github.com/relkey/relkey/internal/storage/store"
)

// CommitPosting is Commit that also puts letters into an outbox, and returns their parcel.
// Letters count as a write, so what the transaction has read must still hold.
func (tx *Tx) CommitPosting(ctx context.Context, letters outbox.Draft) (outbox.Parcel, error) {
	parts, err := tx.view.PartsOf(tx.log)
	if err != nil {
		return outbox.Parcel{}, store.Shift(err, -len(tx.log))
	}
	if len(parts) == 0 {
		parts = tx.view.InLockOrder(slices.Values(tx.partsRead()))
	}
	if len(parts) > 0 {
		parcel := letters.Seal(tx.view.Outbox(parts[0]))
		_, err = tx.Commit(ctx, store.Post(parts[0], parcel))
		return parcel, err
	}
	// There is no table whose script could take them.
	parcel := letters.Seal(tx.view.Outbox(nil))
	if _, err := tx.Commit(ctx); err != nil {
		return parcel, err
	}
	return parcel, parcel.Post(ctx, tx.view.Conn())
}
