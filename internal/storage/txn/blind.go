package txn

// An addition whose outcome nobody looks at need not depend on the value that it adds to. It is
// sent as an addition, and its row is not pinned. So many transactions can add to one row.

import (
	"context"
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/store"
)

// isBlind reports whether an operation only adds, and changes its row whatever that holds.
func (tx *Tx) isBlind(op *store.Op) bool {
	t := op.Table
	if op.Kind != store.Update || op.By != nil && op.By != t.Primary || op.Return || len(op.If) > 0 ||
		len(op.Set) == 0 || t.Def.Options.Expires || tx.statement.locks || op.NeedsRules() {
		return false
	}
	return !slices.ContainsFunc(op.Set, func(a store.Assignment) bool {
		column := &t.Columns[a.Column]
		inKey := func(ix *schema.Index) bool { return slices.Contains(ix.Columns, a.Column) }
		refers := func(r *schema.Reference) bool { return slices.Contains(r.From, a.Column) }
		exact := column.Type.Kind() != value.KindFloat && a.CheckSum(t) == nil
		return !a.Add || a.NullZero || !column.NotNull || !exact || a.Value.Sign() == 0 ||
			slices.ContainsFunc(identifying(t), inKey) || slices.ContainsFunc(tx.view.Parents(t), refers)
	})
}

// addBlindly applies such an operation, unless the transaction has read its row.
func (tx *Tx) addBlindly(ctx context.Context, op *store.Op, probe schema.Row) (done bool, _ error) {
	if probe == nil || !tx.isBlind(op) {
		return false, nil
	}
	t := op.Table
	s := tx.primary(t, probe)
	old, own := tx.own[s]
	_, pinned := tx.pins[s]
	if pinned || own && tx.unread[s] == nil {
		return false, nil
	}
	if !own {
		var err error
		old, _, err = tx.peek(ctx, t, t.Primary, probe)
		if old == nil {
			return false, err
		}
	}
	row, _, err := foresee(op, old)
	if err != nil {
		// The error depends on the row, so the usual way must find it.
		return false, nil //nolint:nilerr // See above.
	}
	if !own {
		if tx.unread == nil {
			tx.unread = map[slot]schema.Row{}
		}
		tx.unread[s] = old
		tx.undo = append(tx.undo, func() { delete(tx.unread, s) })
	}
	sent := *op
	sent.Required = true
	tx.log = append(tx.log, sent)
	tx.changed++
	tx.occupy(t, row, row)
	return true, nil
}

// reveal comes before the transaction looks at its own row in a slot. If that was added to
// blindly, the commit now depends on the stored row after all.
func (tx *Tx) reveal(t *schema.Table, s slot) {
	if stored := tx.unread[s]; stored != nil {
		delete(tx.unread, s)
		tx.pin(t, s, stored, stored)
	}
}
