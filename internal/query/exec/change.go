package exec

import (
	"cmp"
	"errors"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/storage/index"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/storage/txn"
)

// changes are the operations of an UPDATE or DELETE on one of its targets.
type changes struct {
	*plan.Target
	ops []store.Op
	// seen has the keys of the rows in ops, since a join may yield a row many times.
	seen map[string]bool
}

// change runs an UPDATE or a DELETE. It reads all rows before it writes any.
func (w *writer) change() error {
	if done, err := w.changeBlindly(); done {
		return err
	}
	return w.atomically(func(tx *txn.Tx) error {
		results, err := w.applyChanges(tx)
		w.tally(results)
		w.returnOnlyDeleted(results)
		return err
	})
}

// applyChanges finds the rows and changes them.
func (w *writer) applyChanges(tx *txn.Tx) ([]store.Result, error) {
	if w.Ignore {
		return w.applyIgnoring(tx)
	}
	ops, err := w.collectChanges(tx, everything, w.hold(changing))
	if isWorthOrdering(err, len(ops)) {
		// MariaDB changes row by row, so a key or a check that an earlier row breaks is its error.
		_, earlier := tx.Apply(w.ctx, ops...)
		err = cmp.Or(earlier, err)
	}
	if err != nil {
		return nil, err
	}
	return w.sendLast(ops...)
}

// applyIgnoring is applyChanges under IGNORE. If it has skipped so many rows that its quota
// is not met, it starts again with twice as many.
func (w *writer) applyIgnoring(tx *txn.Tx) ([]store.Result, error) {
	quota, err := w.amount(w.Quota, everything)
	if err != nil || quota == 0 {
		return nil, err
	}
	mark, rewind, held := tx.Mark(), w.markWarnings(), w.hold(changing)
	for most := quota; ; most *= 2 {
		ops, err := w.collectChanges(tx, most, held)
		if err != nil {
			return nil, err
		}
		results, deleted, err := w.applyEach(tx, ops, quota)
		if err != nil || deleted == quota || len(ops) < most {
			return results, err
		}
		tx.Rewind(mark)
		rewind()
		held.Release()
		w.result.rows = nil
	}
}

func (w *writer) changeKind() store.Kind {
	if w.Verb == plan.Delete {
		return store.Delete
	}
	return store.Update
}

// collectChanges reads at most so many rows, and returns an operation for each, target by target.
func (w *writer) collectChanges(tx *txn.Tx, most int, held *hold) ([]store.Op, error) {
	targets := make([]changes, len(w.Targets))
	for i, target := range w.Targets {
		targets[i].Target = target
		if w.Joined {
			targets[i].seen = map[string]bool{}
		}
	}
	w.row = 0
	s := w.oneSeed()
	err := w.each(w.root, s, func(f frame) error {
		if w.row >= most {
			s.close(0)
			return nil
		}
		for i := range targets {
			if err := w.addChange(tx, &targets[i], f.row, held); err != nil {
				return err
			}
		}
		return w.returnFrame(f.row)
	})
	ops := targets[0].ops
	for _, target := range targets[1:] {
		ops = append(ops, target.ops...)
	}
	return ops, err
}

// addChange adds the operation for a target's row in a frame, if the frame has one and it is new.
func (w *writer) addChange(tx *txn.Tx, c *changes, frame schema.Row, held *hold) (err error) {
	row := schema.Pick(frame, c.Slots)
	op := w.op(w.changeKind())
	op.Table, op.Key = c.Table, c.Table.KeyOf(row)
	if w.Joined {
		identity := string(appendIdentity(nil, row, c.Table.Key))
		// The key is NULL where an outer join has found no row.
		if op.Key[0].IsNull() || c.seen[identity] {
			return nil
		}
		c.seen[identity] = true
	}
	if w.row == store.MaxChanges {
		return store.ChangeLimitError(c.Table)
	}
	w.row++
	if err := errors.Join(tx.Pin(c.Table, row), holdRow(held, index.RowSize(row))); err != nil {
		return err
	}
	op.Set, err = w.assign(c.Target, frame, held)
	if err == nil {
		c.ops = append(c.ops, op)
	}
	return err
}

// applyEach applies operations one by one until a quota of rows is deleted, and passes over those that IGNORE excuses.
func (w *writer) applyEach(tx *txn.Tx, ops []store.Op, quota int) (results []store.Result, deleted int, err error) {
	results = make([]store.Result, len(ops))
	for i := 0; i < len(ops) && deleted < quota; i++ {
		op := ops[i]
		applied, err := tx.Apply(w.ctx, op)
		switch {
		case err == nil:
			results[i] = applied[0]
			if applied[0].Outcome == store.Deleted {
				deleted++
			}
		case !w.ignores(err):
			return nil, 0, err
		case op.Kind == store.Update && numberOf(err) != fault.CheckFailed:
			// MariaDB counts such a row as matched, and says nothing of it.
			results[i].Outcome = store.Unchanged
		default:
			results[i].Outcome = store.Unmatched
			w.env.Report(fault.LevelWarning, err)
		}
	}
	return results, deleted, nil
}

// changeBlindly sends a change of one row as one operation, if it can be that.
func (w *writer) changeBlindly() (done bool, err error) {
	if w.Point == nil || slices.ContainsFunc(w.Point.Equal, w.misreadsKey) {
		return false, nil
	}
	held := w.hold(changing)
	defer held.Release()
	rewind := w.markWarnings()
	defer func() {
		// What the values have raised counts only if they met a row.
		if w.result.Matched == 0 {
			rewind()
		}
	}()
	set, blind := w.blindSet(nil, held)
	guard, checked := w.fill(w.Guard, nil)
	if !blind || !checked {
		return false, nil
	}
	op := w.op(w.changeKind())
	op.Set, op.When = set, guard
	op.Key, err = w.keyOf(w.Point, make(schema.Row, len(w.Point.Equal)))
	if op.Key == nil {
		return true, err
	}
	if w.Point.Index != w.Table.Primary {
		op.By = w.Point.Index
	}
	results, err := w.send(op)
	w.tally(results)
	return !w.needsRows(err), err
}

// misreadsKey reports whether comparing a row with a key raises a warning, as in id = '1x'.
func (w *writer) misreadsKey(alternatives []*plan.Key) bool {
	key := alternatives[0]
	defer w.markWarnings()()
	v, err := key.Eval(&w.env, nil)
	return err != nil || !key.Comparer.Reads(key.Info, v)
}
