package read

import (
	"context"
	"errors"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/changelog"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/storage/txn"
)

// Rows gets rows by key, as a transaction sees them or else as they are stored. It keeps no
// state, so a typed Get uses it without setting up a Reader.
type Rows struct {
	view *store.View
	tx   *txn.Tx
}

// In returns the rows of a view's tables. The transaction may be nil.
func In(v *store.View, tx *txn.Tx) Rows { return Rows{v, tx} }

// Get returns the row, or nil, that each tuple identifies in a primary or unique key, all at one moment.
func (r Rows) Get(ctx context.Context, t *schema.Table, ix *schema.Index, tuples []schema.Row) (rows []schema.Row, err error) {
	switch {
	case r.tx != nil:
		return r.tx.Get(ctx, t, ix, tuples)
	case len(tuples) <= 1:
		return r.view.Reader().Get(ctx, t, ix, tuples)
	}
	err = UntilNotOutrun(func() error {
		stored := r.view.At(&changelog.Snapshot{})
		rows, err = store.InFull(tuples, func(rest []schema.Row) ([]schema.Row, error) {
			return stored.GetLeading(ctx, nil, t, ix, rest)
		})
		return err
	})
	return rows, err
}

// UntilNotOutrun calls fn, which reads at a snapshot of its own, again if that snapshot is lost.
func UntilNotOutrun(fn func() error) error {
	const attempts = 5
	for attempt := 1; ; attempt++ {
		if err := fn(); !errors.Is(err, changelog.ErrOutrun) || attempt == attempts {
			return err
		}
	}
}

// Lookup is Get for one row, which may be taken from an arena. One row needs no snapshot.
func (r Rows) Lookup(
	ctx context.Context, arena *schema.Arena, t *schema.Table, ix *schema.Index, tuple schema.Row,
) (schema.Row, error) {
	if r.tx == nil {
		return r.view.Reader().LookupIn(ctx, arena, t, ix, tuple)
	}
	rows, err := r.tx.GetLeading(ctx, t, ix, []schema.Row{tuple})
	if err != nil {
		return nil, err
	}
	return rows[0], nil
}
