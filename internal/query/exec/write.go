package exec

import (
	"cmp"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/storage/read"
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
	// row counts from 1 to the row that is being made.
	row int
	// warned has the number of warnings after each new row was made, and skipped counts those put between them.
	warned  []int
	skipped int
}

func (r *run) write(p *prepared, env Env) (*Result, error) {
	w := &writer{run: r, Write: p.Write, root: p.Root, options: &env, row: 1}
	for _, condition := range p.Settled {
		_, _ = condition.Eval(&r.env, nil) // The planner has seen that it only warns.
	}
	// What a DELETE warns of never fails it.
	r.env.Strict, r.env.Ignore = !env.Mode.Lax && !w.Ignore && w.Verb != plan.Delete, w.Ignore
	r.reader.BeginWrite(w.Table)
	for _, target := range w.Targets {
		r.reader.BeginWrite(target.Table)
	}
	var mark txn.Mark
	if r.tx != nil {
		mark = r.tx.Mark()
	}
	var err error
	switch {
	case w.Verb == plan.Update || w.Verb == plan.Delete:
		err = w.change()
	case w.Returning != nil && w.Returning.Picks == nil:
		err = w.atomically(func(*txn.Tx) error { return w.insertReturning() })
	default:
		err = w.insertReturning()
	}
	w.result.Columns = p.columns
	if err != nil && r.tx != nil && !env.ownTx {
		r.tx.Rewind(mark)
	}
	if w.result.LastInsertID == 0 && r.env.SetsInsertID {
		w.result.LastInsertID, w.result.InsertID = r.env.LastInsertID, 0
	}
	w.result.InsertID = cmp.Or(w.result.LastInsertID, w.result.InsertID)
	w.result.outcome, w.result.ended = Outcome{Effects: r.env.Effects}, true
	return &w.result, err
}

func (w *writer) op(kind store.Kind) store.Op {
	op := store.Op{Kind: kind, Table: w.Table, Now: w.env.Now, Unchecked: w.options.NoForeignKeys}
	op.Author = w.writing().Author
	if kind != store.Delete {
		op.TTL = w.options.TTL
	}
	return op
}

// send applies operations.
func (w *writer) send(ops ...store.Op) ([]store.Result, error) {
	if len(ops) == 0 {
		return nil, nil
	}
	return txn.Write(w.ctx, w.view, w.tx, ops...)
}

// sendLast is send for operations after which the statement does nothing, whether or not they
// fail. They can go with the commit of its own transaction, which then need not foresee them.
func (w *writer) sendLast(ops ...store.Op) ([]store.Result, error) {
	if w.options.ownTx {
		return w.tx.Commit(w.ctx, ops...)
	}
	return w.send(ops...)
}

// atomically calls fn in the statement's transaction. Without one, the statement starts again with one.
func (w *writer) atomically(fn func(*txn.Tx) error) error {
	if w.tx == nil {
		return read.ErrNeedsTransaction
	}
	return fn(w.tx)
}

// holdRow counts a row that is to be changed. Ordinary rows count for little, so that a million fit.
func holdRow(held *hold, size int) error {
	const ordinary, discount = 1 << 10, 8
	return held.Add(min(size, ordinary)/discount + max(size-ordinary, 0))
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

// assign computes a target's Set from a frame, and counts the new values in held. Unless
// the frame comes from a join, each assignment changes it for the next.
func (w *writer) assign(t *plan.Target, frame schema.Row, held *hold) (set []store.Assignment, err error) {
	for _, a := range t.Set {
		v, err := w.newValue(t.Table, a, frame, held)
		if w.ignores(err) {
			w.env.Report(fault.LevelWarning, err)
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		if !w.Joined && t.Table.Columns[a.Column].Generated == nil {
			frame[a.Column] = v
		}
		set = append(set, store.Assignment{Column: a.Column, Value: v})
	}
	if passes, err := w.passesView(t, frame, set); !passes {
		return nil, err
	}
	w.warnOfRules(t, frame, set)
	return set, nil
}

func (w *writer) newValue(t *schema.Table, a plan.Assignment, frame schema.Row, held *hold) (value.Value, error) {
	v, err := a.Value.Eval(&w.env, frame)
	if err == nil {
		v, err = w.admit(t, a.Column, w.asSent(&t.Columns[a.Column], a.Value, v))
	}
	if err == nil {
		err = countNew(held, a.Value, v)
	}
	return v, err
}

// countNew adds a new value to held, unless all rows share it.
func countNew(held *hold, e *plan.Expr, v value.Value) error {
	switch e.Source.(type) {
	case *expr.Literal, *expr.Param, *expr.Slot:
		return nil
	}
	return holdRow(held, v.Size())
}

// blindSet returns Set for the server to apply. It reports false if the row must be
// read after all, which includes a bad value: that is an error only if there is a row.
func (w *writer) blindSet(row schema.Row, held *hold) ([]store.Assignment, bool) {
	if len(w.Set) > 0 && w.warnsOfRules(w.Table) && slices.ContainsFunc(w.Table.Def.Columns, isStored) {
		return nil, false
	}
	// A warning, too, is raised only if there is a row.
	defer w.setStrict(w.setStrict(true))
	set := make([]store.Assignment, len(w.Set))
	for i, a := range w.Set {
		var ok bool
		switch {
		case a.Formula != nil:
			set[i], ok = w.computed(a, held)
		case a.Delta != nil:
			set[i], ok = w.added(a, row)
		default:
			v, err := w.newValue(w.Table, a, row, held)
			set[i], ok = store.Assignment{Column: a.Column, Value: v}, err == nil
		}
		if !ok {
			return nil, false
		}
	}
	return set, true
}

// added returns the assignment of a sum, and whether the server can do it.
func (w *writer) added(a plan.Assignment, row schema.Row) (store.Assignment, bool) {
	delta, err := a.Delta.Eval(&w.env, row)
	if a.Negate && delta.Kind() == value.KindFloat {
		delta = value.Float(-delta.Float64())
	} else if a.Negate && delta.Kind().IsNumber() {
		delta = delta.Neg()
	}
	// With an unsigned delta the sum is unsigned, and fails where the column would not.
	column := w.Table.Columns[a.Column].Type
	ok := err == nil && store.CanAdd(column, delta) && (!a.Delta.Type.Unsigned || column.Unsigned) &&
		!slices.Contains(w.Table.Key, a.Column)
	return store.Assignment{Column: a.Column, Value: delta, Add: true}, ok
}
