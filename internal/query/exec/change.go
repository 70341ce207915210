package exec

import (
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
	alone := w.open == nil
	return w.atomically(func(tx *txn.Tx) error {
		ops, err := w.collectChanges(tx)
		var results []store.Result
		switch {
		case err != nil:
		case w.Ignore:
			results, err = w.applyEach(tx, ops)
		case alone:
			results, err = tx.Commit(w.ctx, ops...)
		default:
			results, err = w.send(ops...)
		}
		w.tally(results)
		w.returnOnlyDeleted(results)
		return err
	})
}

func (w *writer) changeKind() store.Kind {
	if w.Verb == plan.Delete {
		return store.Delete
	}
	return store.Update
}

// collectChanges reads the rows, and returns an operation for each, target by target.
func (w *writer) collectChanges(tx *txn.Tx) ([]store.Op, error) {
	targets := make([]changes, len(w.Targets))
	for i, target := range w.Targets {
		targets[i].Target = target
		if w.Joined {
			targets[i].seen = map[string]bool{}
		}
	}
	held := w.hold(changing)
	w.row = 0
	err := w.each(w.root, w.oneSeed(), func(f frame) error {
		for i := range targets {
			if err := w.addChange(tx, &targets[i], f.row, held); err != nil {
				return err
			}
		}
		return w.returnFrame(f.row)
	})
	var ops []store.Op
	for _, target := range targets {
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
	if w.row == store.MaxRows {
		return store.RowLimitError(c.Table)
	}
	w.row++
	if err := errors.Join(tx.Pin(c.Table, row), held.Add(index.RowSize(row))); err != nil {
		return err
	}
	op.Set, err = w.assign(c.Target, frame, held)
	c.ops = append(c.ops, op)
	return err
}

// applyEach applies operations one by one, and passes over those that IGNORE excuses.
func (w *writer) applyEach(tx *txn.Tx, ops []store.Op) ([]store.Result, error) {
	results := make([]store.Result, len(ops))
	for i, op := range ops {
		applied, err := tx.Apply(w.ctx, op)
		switch {
		case err == nil:
			results[i] = applied[0]
		case !w.ignores(err):
			return nil, err
		case op.Kind == store.Update && numberOf(err) != fault.CheckFailed:
			// MariaDB counts such a row as matched, and says nothing of it.
			results[i].Outcome = store.Unchanged
		default:
			results[i].Outcome = store.Unmatched
			w.env.Report(fault.LevelWarning, err)
		}
	}
	return results, nil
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
	set, ok := w.blindSet(nil, held)
	if !ok {
		return false, nil
	}
	op := w.op(w.changeKind())
	op.Set = set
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
