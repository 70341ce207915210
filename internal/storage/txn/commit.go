package txn

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/lock"
	"github.com/relkey/relkey/internal/storage/store"
)

// Commit applies the transaction's writes and then last, all or nothing, and returns the results
// of last. It fails with fault.ErrConflict if what the transaction has read has changed.
func (tx *Tx) Commit(ctx context.Context, last ...store.Op) ([]store.Result, error) {
	if tx.done {
		return nil, ErrDone
	}
	if needRules(last) {
		return tx.applyAndCommit(ctx, last)
	}
	if st := tx.statement; st.running && st.locks {
		if err := tx.secure(ctx); err != nil {
			return nil, err
		}
	}
	results, err := tx.send(ctx, last)
	tx.done, tx.committed = true, err == nil
	tx.letGo(ctx)
	return results, err
}

func (tx *Tx) send(ctx context.Context, last []store.Op) ([]store.Result, error) {
	if err := checkTableLocks(tx.view, tx.options.Owner, last); err != nil {
		return nil, err
	}
	switch {
	case tx.hasNested():
		return nil, fault.New(fault.ErrInvalid,
			"a transaction that was begun inside this one is still open, or its context has ended; nothing was changed")
	case len(tx.log)+len(last) == 0:
		return nil, tx.checkReads(ctx)
	case max(tx.changed, len(tx.log))+len(last) > store.CallRows:
		return tx.sendLarge(ctx, last)
	}
	results, err := tx.sendSmall(ctx, last)
	if isTooLarge(err) {
		return tx.sendLarge(ctx, last)
	}
	return results, err
}

// checkReads is all that a commit without writes has to do.
func (tx *Tx) checkReads(ctx context.Context) error {
	if err := tx.checkPresent(ctx); err != nil || tx.current.Moments() <= 1 {
		return err
	}
	// Each hash slot has had a moment of its own.
	return tx.validate(ctx)
}

func isTooLarge(err error) bool {
	_, tooLarge := errors.AsType[*store.TooLargeError](err)
	return tooLarge
}

// validate fails with a conflict if what was read has changed by now.
func (tx *Tx) validate(ctx context.Context) error {
	parts := tx.partsRead()
	if len(parts) == 0 {
		return nil
	}
	tx.current.Renew(nil)
	if err := tx.view.At(tx.current).Sync(ctx, parts...); err != nil {
		return err
	}
	return tx.outdated()
}

// sendSmall commits in one call.
func (tx *Tx) sendSmall(ctx context.Context, last []store.Op) ([]store.Result, error) {
	ops := slices.Concat(tx.log, last)
	written, err := tx.view.PartsOf(ops)
	if err != nil {
		return nil, store.Shift(err, -len(tx.log))
	}
	if err := tx.guardFarReads(ctx, written); err != nil {
		return nil, err
	}
	const attempts = 5
	for attempt := 1; ; attempt++ {
		if err := tx.outdated(); err != nil {
			return nil, err
		}
		checks := tx.checks(written)
		results, err := tx.applyLast(ctx, slices.Concat(checks, ops), last)
		before := len(checks) + len(tx.log)
		switch {
		case err == nil:
			return results[before:], nil
		case !errors.Is(err, store.ErrMoved) || attempt == attempts:
			return nil, store.Shift(err, -before)
		case attempt > 1:
			// The script sees only outlines, and changes keep coming near them. So they must wait a moment.
			err = tx.lockRanges(ctx, tx.reads, tx.atOnce)
		default:
			err = nil
		}
		if err == nil {
			err = tx.validate(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
}

// applyLast sends the commit's batch, which also frees the locks that end with the transaction.
// The batch ends with last, whose writes the transaction has not foreseen.
func (tx *Tx) applyLast(ctx context.Context, ops, last []store.Op) ([]store.Result, error) {
	writer := tx.view.Writer().As(tx.owner)
	if tx.owner == tx.options.Owner {
		return writer.Apply(ctx, ops...)
	}
	results, err := writer.ApplyLast(ctx, ops...)
	if err == nil && len(last) == 0 {
		tx.owner.HandOn(tx.left)
	}
	return results, err
}

// byTable gives alike transactions the same script, so that they can share a call.
func byTable(a, b store.Op) int { return cmp.Compare(a.Table.Stored, b.Table.Stored) }

// near reports whether a script that writes some tables or partitions can also check another.
func (tx *Tx) near(written []*schema.Table, part *schema.Table) bool {
	return len(written) == 0 || tx.view.Keys(part).Space() == tx.view.Keys(written[0]).Space()
}

// checks returns the operations that fail unless what was read still holds.
func (tx *Tx) checks(written []*schema.Table) []store.Op {
	checks := slices.SortedFunc(maps.Values(tx.pins), byTable)
	for _, part := range tx.view.InLockOrder(maps.Keys(tx.reads)) {
		if footprint := tx.reads[part]; !footprint.Empty() && tx.near(written, part) {
			checks = append(checks, store.Verify(part, tx.view.At(tx.current).Past(part).Head(), footprint))
		}
	}
	return checks
}

// guardFarReads sees to the ranges in other hash slots, which the script cannot check. They are
// locked and then checked here, and so stay as they are until the commit is over.
func (tx *Tx) guardFarReads(ctx context.Context, written []*schema.Table) error {
	far := footprints{}
	for part, footprint := range tx.reads {
		if !footprint.Empty() && !tx.near(written, part) {
			far[part] = footprint
		}
	}
	if len(far) == 0 {
		return nil
	}
	if err := tx.lockRanges(ctx, far, tx.atOnce); err != nil {
		return err
	}
	return tx.validate(ctx)
}

// sendLarge commits in many calls, with all the tables locked.
func (tx *Tx) sendLarge(ctx context.Context, last []store.Op) (results []store.Result, err error) {
	if slices.ContainsFunc(last, tx.mayCascade) || needRules(last) {
		// One operation could change more rows than a call may, so its cascades are worked out here, as rules are.
		results, err = tx.Apply(ctx, last...)
		if err != nil {
			return nil, err
		}
		last = nil
	}
	ops := last
	if len(tx.log) > 0 {
		ops = append(tx.rowByRow(), last...)
	}
	before := len(ops) - len(last)
	written, err := tx.view.PartsOf(ops)
	if err != nil {
		return nil, store.Shift(err, -before)
	}
	if err := tx.lockTables(ctx, written); err != nil {
		return nil, err
	}
	if err := tx.validate(ctx); err != nil {
		return nil, err
	}
	applied, err := tx.view.Writer().As(tx.owner).ApplyLarge(ctx, tx.checks(written), ops)
	if err != nil {
		return nil, store.Shift(err, -before)
	}
	return append(results, applied[before:]...), nil
}

func (tx *Tx) mayCascade(op store.Op) bool {
	acts := func(r *schema.Reference) bool {
		if op.Kind == store.Delete {
			return r.OnDelete != schema.Restrict
		}
		changesKey := func(a store.Assignment) bool { return slices.Contains(r.To, a.Column) }
		return r.OnUpdate != schema.Restrict && slices.ContainsFunc(op.Set, changesKey)
	}
	everyCopy := op.Kind == store.Delete && op.Table.RepeatsPairs() &&
		(len(op.Key) < len(op.Table.Key) || op.Key[len(op.Key)-1].IsNull())
	return everyCopy || !op.Unchecked && slices.ContainsFunc(tx.view.Children(op.Table), acts)
}

// rowByRow returns the log with an operation of its own for each row that a cascade changes.
func (tx *Tx) rowByRow() []store.Op {
	if len(tx.cascades) == 0 {
		return slices.Clip(tx.log)
	}
	ops := make([]store.Op, 0, tx.changed)
	for i, op := range tx.log {
		op.Unchecked = op.Unchecked || len(tx.cascades[i]) > 0
		ops = append(append(ops, op), tx.cascades[i]...)
	}
	return ops
}

// lockTables locks the written tables or partitions, and shares those that were only read.
func (tx *Tx) lockTables(ctx context.Context, written []*schema.Table) error {
	modes := map[*schema.Table]lock.Mode{}
	for part := range tx.reads {
		modes[part] = lock.Shared
	}
	for _, part := range written {
		modes[part] = lock.Exclusive
	}
	return tx.lockWhole(ctx, modes)
}
