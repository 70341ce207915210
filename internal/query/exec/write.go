package exec

import (
	"cmp"
	"errors"
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/storage/index"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/storage/txn"
)

// changing is the purpose of the memory for changed rows.
const changing = "collect the rows to change"

// writer is the state of an INSERT, UPDATE or DELETE.
type writer struct {
	*run
	*plan.Write
	root    plan.Node
	options *Env
	result  Result
}

func (r *run) write(p *plan.Plan, env Env) (*Result, error) {
	w := &writer{run: r, Write: p.Write, root: p.Root, options: &env}
	var mark txn.Mark
	if r.tx != nil {
		mark = r.tx.Mark()
	}
	var err error
	if w.Verb == plan.Insert || w.Verb == plan.Replace {
		err = w.insert()
	} else {
		err = w.change()
	}
	if err != nil && r.tx != nil {
		r.tx.Rewind(mark)
	}
	if w.result.LastInsertID == 0 && r.env.LastInsertID != env.LastInsertID {
		w.result.LastInsertID = r.env.LastInsertID
	}
	w.result.InsertID = cmp.Or(w.result.LastInsertID, w.result.InsertID)
	return &w.result, err
}

func (w *writer) op(kind store.Kind) store.Op {
	op := store.Op{Kind: kind, Table: w.Table, Now: w.env.Now, Unchecked: w.options.NoForeignKeys}
	if kind != store.Delete {
		op.TTL = w.options.TTL
	}
	return op
}

// send applies operations that depend on nothing that the statement has read.
func (w *writer) send(ops ...store.Op) ([]store.Result, error) {
	switch {
	case len(ops) == 0:
		return nil, nil
	case w.tx != nil:
		return w.tx.Apply(w.ctx, ops...)
	}
	return w.view.Writer().Apply(w.ctx, ops...)
}

// atomically is txn.Atomically that starts each attempt of its own afresh.
func (w *writer) atomically(fn func(*txn.Tx) error) error {
	return txn.Atomically(w.ctx, w.options.Catalog, w.view, w.tx, func(tx *txn.Tx) error {
		if w.tx == nil {
			w.result, w.kept, w.memory.used, w.env.LastInsertID = Result{}, nil, 0, w.options.LastInsertID
		}
		return fn(tx)
	})
}

func (w *writer) change() error {
	kind := store.Update
	if w.Verb == plan.Delete {
		kind = store.Delete
	}
	if done, err := w.changeBlindly(kind); done {
		return err
	}
	return w.atomically(func(tx *txn.Tx) error {
		var ops []store.Op
		held := w.hold(changing)
		err := w.each(w.root, w.oneSeed(), func(f frame) (err error) {
			if len(ops) == store.MaxRows {
				return store.RowLimitError(w.Table)
			}
			op, row := w.op(kind), f.row[:len(w.Table.Columns)]
			op.Key = w.Table.KeyOf(row)
			if err := errors.Join(tx.Pin(w.Table, row), held.Add(index.RowSize(row))); err != nil {
				return err
			}
			op.Set, err = w.assign(f.row, held)
			ops = append(ops, op)
			return err
		})
		var results []store.Result
		switch {
		case err != nil:
		case w.tx == nil:
			results, err = tx.Commit(w.ctx, ops...)
		default:
			results, err = w.send(ops...)
		}
		w.tally(results)
		return err
	})
}

// changeBlindly sends a change of one row as one operation, if it can be that.
func (w *writer) changeBlindly(kind store.Kind) (done bool, err error) {
	if w.Point == nil {
		return false, nil
	}
	held := w.hold(changing)
	defer held.Release()
	set, ok := w.blindSet(nil, held)
	if !ok {
		return false, nil
	}
	op := w.op(kind)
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
	return true, err
}

func (w *writer) tally(results []store.Result) {
	for _, result := range results {
		if result.Outcome >= store.Unchanged {
			w.result.Matched++
		}
		if result.Outcome > store.Unchanged {
			w.result.Affected++
		}
	}
}

// strictly evaluates a value that is going to be stored.
func (w *writer) strictly(e *plan.Expr, row schema.Row) (value.Value, error) {
	w.env.Strict = true
	v, err := e.Eval(&w.env, row)
	w.env.Strict = false
	return v, err
}

// assign applies Set to a frame, each assignment after the one before. It counts the new values in held.
func (w *writer) assign(row schema.Row, held *hold) (set []store.Assignment, err error) {
	for _, a := range w.Set {
		v, err := w.strictly(a.Value, row)
		if err == nil {
			v, err = store.Admit(w.Table, a.Column, v)
		}
		if err == nil {
			err = countNew(held, a.Value, v)
		}
		if err != nil {
			return nil, err
		}
		row[a.Column], set = v, append(set, store.Assignment{Column: a.Column, Value: v})
	}
	return set, nil
}

// countNew adds a new value to held, unless all rows share it.
func countNew(held *hold, e *plan.Expr, v value.Value) error {
	switch e.Source.(type) {
	case *expr.Literal, *expr.Param, *expr.Slot:
		return nil
	}
	return held.Add(v.Size())
}

// blindSet returns Set for the server to apply. It reports false if the row must be
// read after all, which includes a bad value: that is an error only if there is a row.
func (w *writer) blindSet(row schema.Row, held *hold) ([]store.Assignment, bool) {
	set := make([]store.Assignment, len(w.Set))
	for i, a := range w.Set {
		if a.Delta == nil {
			v, err := w.strictly(a.Value, row)
			if err == nil {
				v, err = store.Admit(w.Table, a.Column, v)
			}
			if err == nil {
				err = countNew(held, a.Value, v)
			}
			set[i] = (store.Assignment{Column: a.Column, Value: v})
			if err != nil {
				return nil, false
			}
			continue
		}
		delta, err := w.strictly(a.Delta, row)
		if a.Negate && delta.Kind() == value.KindFloat {
			delta = value.Float(-delta.Float64())
		} else if a.Negate && delta.Kind().IsNumber() {
			delta = delta.Neg()
		}
		// With an unsigned delta the sum is unsigned, and fails where the column would not.
		column := w.Table.Columns[a.Column].Type
		if err != nil || !store.CanAdd(column, delta) || a.Delta.Type.Unsigned && !column.Unsigned ||
			slices.Contains(w.Table.Key, a.Column) {
			return nil, false
		}
		set[i] = store.Assignment{Column: a.Column, Value: delta, Add: true}
	}
	return set, true
}
