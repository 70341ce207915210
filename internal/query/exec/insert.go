package exec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/storage/index"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/storage/txn"
)

func (w *writer) insertReturning() error {
	if err := w.insert(); err != nil || w.Returning == nil {
		return err
	}
	return w.returnInserted()
}

func (w *writer) insert() error {
	frames, err := w.newRows()
	defer func() { w.result.Records = int64(len(frames)) }()
	switch {
	case err != nil:
		return w.firstFailure(frames, err)
	case w.Verb == plan.Replace:
		return w.replace(frames)
	}
	takesIDs := w.Table.Auto() >= 0 || w.Table.Keyless()
	if w.Ignore && w.tx != nil && takesIDs && len(w.view.Parents(w.Table)) > 0 {
		// In a transaction, a batch that fails on a missing parent would use up ids.
		return w.merge(w.tx, frames)
	}
	ops, held := make([]store.Op, len(frames)), w.hold(changing)
	rewind := w.markWarnings()
	for i, frame := range frames {
		ops[i] = w.insertOp(i, frame)
		if w.Ignore {
			ops[i].OnDuplicate = store.Skip
			// The row that is in the way tells which of several keys the warning is about.
			ops[i].Return = ops[i].Return || w.env.Warnings != nil && len(uniqueKeys(w.Table)) > 1
		}
		if len(w.Set) == 0 {
			continue
		}
		ok := w.Blind && !ranksKeysApart(w.Table)
		ops[i].Return = w.Table.Auto() >= 0 || w.Returning != nil
		ops[i].OnDuplicate = store.Merge
		if ok {
			ops[i].Set, ok = w.blindSet(frame, held)
			rewind()
		}
		if !ok {
			held.Release()
			return w.atomically(func(tx *txn.Tx) error { return w.merge(tx, frames) })
		}
	}
	send := w.send
	if w.env.Strict && w.Returning == nil {
		send = w.sendLast
	}
	results, err := send(ops...)
	w.tallyInserts(ops, results)
	if w.needsRows(err) {
		return w.atomically(func(tx *txn.Tx) error { return w.merge(tx, frames) })
	}
	if failed, ok := errors.AsType[*store.OpError](err); ok {
		return atRow(err, failed.Op, len(frames) > 1)
	}
	return err
}

// firstFailure is given the rows before one that does not fit. MariaDB inserts row by row,
// so a key or a check that one of them breaks is its error. The statement fails either way.
func (w *writer) firstFailure(frames []schema.Row, misfit error) error {
	if !isWorthOrdering(misfit, len(frames)) || w.Verb == plan.Replace {
		return misfit
	}
	return w.atomically(func(tx *txn.Tx) error {
		defer w.markWarnings()()
		return cmp.Or(w.merge(tx, frames), misfit)
	})
}

// isWorthOrdering reports whether a row has failed by its values, after so few others that those can be tried first.
func isWorthOrdering(err error, before int) bool {
	// Trying more rows than these would make a large statement slow to fail.
	const mostTried = 1000
	return before > 0 && before <= mostTried && (errors.Is(err, fault.ErrInvalid) || errors.Is(err, fault.ErrConstraint))
}

func (w *writer) insertOp(place int, frame schema.Row) store.Op {
	op := w.op(store.Insert)
	if place < len(w.options.Deadlines) {
		op.ExpireAt(w.options.Deadlines[place])
	}
	op.Row, op.Return = frame[:len(w.Table.Columns)], w.Returning != nil
	return op
}

func (w *writer) tallyInserts(ops []store.Op, results []store.Result) {
	w.tally(results)
	for i, op := range ops[:len(results)] {
		result, row := results[i], op.Row
		if result.Row != nil {
			row = result.Row
		}
		if op.OnDuplicate == store.Skip && result.Outcome == store.Unchanged {
			if len(ops) > 1 {
				w.row = i + 1
			}
			w.warnOfDuplicate(op.Row, row)
		} else if w.Returning != nil && op.Kind != store.Delete {
			w.result.rows = append(w.result.rows, row)
		}
		if auto := w.Table.Auto(); auto >= 0 && (result.Outcome == store.Inserted || result.Outcome == store.Updated) {
			w.result.InsertID = row[auto].Uint64()
		}
		if result.Outcome == store.Unchanged && len(w.Set) > 0 {
			w.result.Unchanged++
		}
		if result.Outcome == store.Updated {
			w.result.Affected++
		}
		if result.Outcome == store.Inserted && w.result.LastInsertID == 0 && !result.ID.IsNull() {
			w.result.LastInsertID = result.ID.Uint64()
		}
	}
}

// warnOfDuplicate says that a row was skipped because of another.
func (w *writer) warnOfDuplicate(row, rival schema.Row) {
	if w.env.Warnings == nil {
		return
	}
	for _, ix := range uniqueKeys(w.Table) {
		differs := slices.ContainsFunc(ix.Columns, func(column int) bool {
			return row[column].IsNull() || value.Compare(row[column], rival[column], w.Table.Columns[column].Type.Collation) != 0
		})
		if !differs {
			w.warnOfSkipped(store.DuplicateError(w.Table, ix, row))
			return
		}
	}
}

// warnOfSkipped says why the current row was skipped, before what later rows raised when they were made.
func (w *writer) warnOfSkipped(why error) {
	w.env.Report(fault.LevelWarning, why)
	if w.row <= len(w.warned) {
		w.env.Warnings.MoveLast(w.warned[w.row-1] + w.skipped)
		w.skipped++
	}
}

func atRow(err error, row int, several bool) error {
	if err == nil || !several {
		return err
	}
	return fmt.Errorf("row %d: %w", row+1, err)
}

// newRows returns a frame for each row to insert, which starts with that row.
func (w *writer) newRows() (frames []schema.Row, err error) {
	held := w.hold("collect the rows to insert")
	err = w.each(w.root, w.oneSeed(), func(f frame) error {
		for _, cells := range w.Rows {
			if len(frames) == store.MaxChanges {
				return store.ChangeLimitError(w.Table)
			}
			frame := slices.Clone(f.row)
			w.row = len(frames) + 1
			if err := w.fillRow(frame, cells); w.ignores(err) {
				// Text that is no JSON breaks a check, so the row is skipped.
				w.env.Report(fault.LevelWarning, err)
				continue
			} else if err != nil {
				return atRow(err, len(frames), len(w.Rows) > 1 || len(frames) > 0)
			}
			if passes, err := w.passesView(w.Target, frame, nil); err != nil {
				return err
			} else if !passes {
				continue
			}
			if err := w.checkLaterRow(frame, len(frames)); err != nil {
				return err
			}
			if len(w.Set) > 0 {
				copy(frame[w.Values:], frame[:len(w.Table.Columns)])
			} else {
				frame = frame[:len(w.Table.Columns)]
			}
			frames = append(frames, frame)
			if w.Ignore && w.env.Warnings != nil {
				w.warned = append(w.warned, w.env.Warnings.Count)
			}
			if err := holdRow(held, index.RowSize(frame)); err != nil {
				return err
			}
		}
		return nil
	})
	return frames, err
}

// fillDefaults gives each column its default.
func (w *writer) fillDefaults(frame schema.Row, cells []plan.Cell) (err error) {
	t := w.Table
	for column := range t.Columns {
		var found bool
		frame[column], found = plan.Default(&t.Columns[column], w.env.Now)
		if found {
			continue
		}
		// A column that is left out is warned of once, and DEFAULT each time.
		at := slices.Index(w.Columns, column)
		omitted := at < 0 || at >= len(cells)
		if omitted || cells[at].Default {
			_, lack := plan.DefaultOf(t, column, w.env.Now)
			frame[column], err = w.implicitDefault(column, lack, !omitted || w.row == 1)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *writer) fillRow(frame schema.Row, cells []plan.Cell) (err error) {
	if err := w.fillDefaults(frame, cells); err != nil {
		return err
	}
	t, size := w.Table, 0
	for i, cell := range cells {
		column, v := w.Columns[i], cell.Value
		if cell.Default {
			continue
		}
		if cell.Expr != nil {
			v, err = cell.Expr.Eval(&w.env, frame)
			if err != nil {
				return schema.PlaceError(err, t.Name(), t.Columns[column].Name)
			}
			if err := w.charge(&size, cell.Expr, v); err != nil {
				return err
			}
		}
		auto := column == t.Auto()
		if !auto || !v.IsNull() {
			v, err = w.admit(t, column, w.asSent(&t.Columns[column], cell.Expr, v))
			if err != nil {
				return err
			}
		}
		frame[column] = v
		if auto && v.Sign() == 0 && !w.options.KeepZeroID {
			frame[column] = value.Value{}
		}
	}
	return w.derive(frame, w.Columns[:len(cells)])
}

// derive computes the default expressions of the columns that are not given, and then the generated columns.
func (w *writer) derive(frame schema.Row, given []int) error {
	for _, a := range w.Defaults {
		if slices.Contains(given, a.Column) {
			continue
		}
		v, err := a.Value.Eval(&w.env, frame)
		if err == nil {
			frame[a.Column], err = w.admit(w.Table, a.Column, v)
		}
		if err != nil {
			return err
		}
	}
	if w.warnsOfRules(w.Table) {
		w.obeyAloud(w.Table, frame)
	}
	return w.Table.Generate(frame, w.writing())
}

// uniqueKeys returns the indexes in which a new row can meet an old one, in the order in which it does.
func uniqueKeys(t *schema.Table) (list []*schema.Index) {
	if !t.Keyless() {
		list = append(list, t.Primary)
	}
	for _, ix := range t.Indexes {
		if ix.Kind == schema.Unique && ix.Ready() {
			list = append(list, ix)
		}
	}
	slices.SortStableFunc(list, func(a, b *schema.Index) int { return t.Precedence(a) - t.Precedence(b) })
	return list
}

// ranksKeysApart reports whether the script may try a table's unique keys in another order than
// uniqueKeys, and so meet another row. It knows nothing of prefixes.
func ranksKeysApart(t *schema.Table) bool {
	unique, onPrefix := 0, false
	for _, ix := range t.Def.Indexes {
		if ix.Kind == schema.Unique {
			unique++
			onPrefix = onPrefix || ix.HasUniquePrefix()
		}
	}
	return unique > 1 && onPrefix
}

// tupleOf returns a row's values in an index, or nil if one is NULL.
func tupleOf(ix *schema.Index, row schema.Row) schema.Row {
	if tuple := ix.Tuple(row); !slices.ContainsFunc(tuple, value.Value.IsNull) {
		return tuple
	}
	return nil
}

// replace deletes by each key and then inserts, all in one batch and with no reading.
func (w *writer) replace(rows []schema.Row) error {
	indexes := uniqueKeys(w.Table)
	var ops []store.Op
	var rowOf []int
	for i, row := range rows {
		for _, ix := range indexes {
			op := w.op(store.Delete)
			// Where MariaDB can overwrite in place, it does not count an identical row twice.
			op.Return = ix == indexes[len(indexes)-1] && len(w.view.Children(w.Table)) == 0
			op.Key = tupleOf(ix, row)
			if ix != w.Table.Primary {
				op.By = ix
			}
			if op.Key != nil {
				ops, rowOf = append(ops, op), append(rowOf, i)
			}
		}
		ops, rowOf = append(ops, w.insertOp(i, row)), append(rowOf, i)
	}
	results, err := w.send(ops...)
	w.tallyInserts(ops, results)
	for i, result := range results {
		if n := w.Table.Visible(); result.Outcome == store.Deleted && result.Row != nil && slices.Equal(result.Row[:n], rows[rowOf[i]][:n]) {
			w.result.Affected--
		}
	}
	if failed, ok := errors.AsType[*store.OpError](err); ok {
		return atRow(err, rowOf[failed.Op], len(rows) > 1)
	}
	return err
}

// merge inserts row by row, for what one batch cannot do: ON DUPLICATE KEY UPDATE
// with expressions that need the old row, and IGNORE of more than duplicates.
func (w *writer) merge(tx *txn.Tx, frames []schema.Row) error {
	indexes := uniqueKeys(w.Table)
	// The transaction remembers what it has read, so this spares a round trip for each row.
	for _, ix := range indexes {
		var tuples []schema.Row
		for _, frame := range frames {
			if tuple := tupleOf(ix, frame); tuple != nil {
				tuples = append(tuples, tuple)
			}
		}
		if _, err := tx.Get(w.ctx, w.Table, ix, tuples); err != nil {
			return err
		}
	}
	held := w.hold(changing)
	for i, frame := range frames {
		w.row = i + 1
		op, err := w.mergeOp(tx, indexes, slices.Clone(frame), held)
		var results []store.Result
		if err == nil {
			results, err = tx.Apply(w.ctx, op)
			if w.ignores(err) {
				w.warnOfSkipped(err)
				continue
			}
		}
		if err != nil {
			return atRow(err, i, len(frames) > 1)
		}
		w.tallyInserts([]store.Op{op}, results)
	}
	return nil
}

func (w *writer) mergeOp(tx *txn.Tx, indexes []*schema.Index, row schema.Row, held *hold) (op store.Op, err error) {
	var old schema.Row
	for _, ix := range indexes {
		if tuple := tupleOf(ix, row); tuple != nil && old == nil && len(w.Set) > 0 {
			found, err := tx.Get(w.ctx, w.Table, ix, []schema.Row{tuple})
			if err != nil {
				return op, err
			}
			old = found[0]
		}
	}
	// A new row that breaks a check fails as an insert, also where it meets an old one.
	if old == nil || w.Table.CheckRow(row, w.writing()) != nil {
		return w.insertOp(w.row-1, row), nil //nolint:nilerr // The insert reports it.
	}
	op = w.op(store.Update)
	op.Key, op.Return = w.Table.KeyOf(old), true
	copy(row, old)
	err = w.each(w.Prepare, &seeds{rows: []schema.Row{row}}, func(f frame) (err error) {
		op.Set, err = w.assign(w.Target, f.row, held)
		return err
	})
	return op, err
}
