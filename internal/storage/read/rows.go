package read

import (
	"context"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/storage/txn"
)

// Rows gets rows by key, as a transaction sees them or else as they are stored. It keeps no
// state, so a typed Get uses it without setting up a Reader.
type Rows struct {
	stored store.Reader
	tx     *txn.Tx
}

// In returns the rows of a view's tables. The transaction may be nil.
func In(v *store.View, tx *txn.Tx) Rows { return Rows{v.Reader(), tx} }

// Get returns the row, or nil, that each tuple identifies in a primary or unique key.
func (r Rows) Get(ctx context.Context, t *schema.Table, ix *schema.Index, tuples []schema.Row) ([]schema.Row, error) {
	return store.InFull(tuples, func(rest []schema.Row) ([]schema.Row, error) {
		return r.getLeading(ctx, nil, t, ix, rest)
	})
}

func (r Rows) getLeading(
	ctx context.Context, arena *schema.Arena, t *schema.Table, ix *schema.Index, tuples []schema.Row,
) ([]schema.Row, error) {
	if r.tx != nil {
		return r.tx.GetLeading(ctx, t, ix, tuples)
	}
	return r.stored.GetLeading(ctx, arena, t, ix, tuples)
}

// Lookup is Get for one row, which may be taken from an arena. Outside a transaction it may be
// a single command; see store.Lease.
func (r Rows) Lookup(
	ctx context.Context, arena *schema.Arena, t *schema.Table, ix *schema.Index, tuple schema.Row,
) (schema.Row, error) {
	if r.tx == nil {
		return r.stored.LookupIn(ctx, arena, t, ix, tuple)
	}
	rows, err := r.getLeading(ctx, arena, t, ix, []schema.Row{tuple})
	if err != nil {
		return nil, err
	}
	return rows[0], nil
}
