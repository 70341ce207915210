package txn

import (
	"context"
	"slices"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/store"
)

// Apply is store.Writer.Apply within the transaction: the operations take effect all
// together or not at all, and others see them after Commit. Ids are generated at
// once, so a transaction that does not commit leaves a gap in them.
func (tx *Tx) Apply(ctx context.Context, ops ...store.Op) ([]store.Result, error) {
	if tx.done {
		return nil, ErrDone
	}
	if hasFormulas(ops) {
		return nil, store.ErrUndecided
	}
	if err := checkTableLocks(tx.view, tx.options.Owner, ops); err != nil {
		return nil, err
	}
	mark, results := tx.Mark(), make([]store.Result, len(ops))
	for first := 0; first < len(ops); first += store.CallRows {
		end := min(first+store.CallRows, len(ops))
		if err := tx.applySome(ctx, slices.Clone(ops[first:end]), results[first:end]); err != nil {
			tx.Rewind(mark)
			return nil, store.Shift(err, first)
		}
		tx.trimFetched()
	}
	return results, nil
}

func hasFormulas(ops []store.Op) bool {
	return slices.ContainsFunc(ops, func(op store.Op) bool { return op.HasFormula() })
}

// applySome applies as many operations as one round trip can prepare for.
func (tx *Tx) applySome(ctx context.Context, ops []store.Op, results []store.Result) error {
	if err := tx.number(ctx, ops, results); err != nil {
		return err
	}
	if err := tx.prefetch(ctx, ops); err != nil {
		return err
	}
	for i := range ops {
		var err error
		switch op, id := &ops[i], results[i].ID; op.Kind {
		case store.Insert:
			results[i], err = tx.insert(ctx, op)
			if results[i].Outcome == store.Inserted {
				results[i].ID = id
			}
		case store.Update, store.Delete:
			results[i], err = tx.change(ctx, op)
		default:
			err = fault.New(fault.ErrInvalid, "a transaction takes inserts, updates and deletes")
		}
		if err != nil {
			return &store.OpError{Op: i, Err: err}
		}
		if ops[i].Return {
			results[i].Row = slices.Clone(results[i].Row)
		} else {
			results[i].Row = nil
		}
	}
	return nil
}

// number checks the new rows and gets their ids from the server.
func (tx *Tx) number(ctx context.Context, ops []store.Op, results []store.Result) error {
	var reserve []store.Op
	var places []int
	for i := range ops {
		op := &ops[i]
		err := op.CheckTTL()
		if err == nil && op.Kind == store.Insert {
			op.Row, err = tx.view.Writer().AdmitInsert(op)
		}
		if err != nil {
			return &store.OpError{Op: i, Err: err}
		}
		if op.Kind == store.Insert && tx.counts(op.Table, op.Row) {
			reserve, places = append(reserve, store.Op{Kind: store.Reserve, Table: op.Table, Row: op.Row}), append(places, i)
		}
	}
	ids, err := tx.reserve(ctx, ops, reserve)
	for i := 0; err == nil && i < len(ids); i++ {
		results[places[i]].ID = ids[i].ID
		for column, id := range ids[i].Row {
			if !id.IsNull() {
				ops[places[i]].Row[column] = id
			}
		}
	}
	return err
}

// counts reports whether a new row needs an id from a counter, or may raise one.
func (tx *Tx) counts(t *schema.Table, row schema.Row) bool {
	if auto := t.Auto(); auto >= 0 && slices.Contains(t.Key, auto) && !row[auto].IsNull() {
		// The counter has passed the id of a row that the transaction has deleted.
		return !tx.Touched(t, row)
	}
	return t.Auto() >= 0 || t.Keyless() && t.Layout != schema.Link
}

// reserve applies some Reserve operations. If it can, it does the work of prefetch for ops in the same call.
func (tx *Tx) reserve(ctx context.Context, ops, reserve []store.Op) ([]store.Result, error) {
	if tx.readsPresent(ctx) {
		if ids, done, err := tx.fetchPresent(ctx, tx.needsOf(ops), reserve, tx.loneArrival(ops)); done {
			return ids, err
		}
	}
	return tx.view.Writer().Scatter(ctx, reserve...)
}

// prefetch reads what the operations will most likely look at, a round trip per index.
func (tx *Tx) prefetch(ctx context.Context, ops []store.Op) error {
	var firsts []need
	probes := map[*schema.Index][]schema.Row{}
	for _, n := range tx.needsOf(ops) {
		if probes[n.index] == nil {
			firsts = append(firsts, n)
		}
		probes[n.index] = append(probes[n.index], n.probe)
	}
	for _, n := range firsts {
		if err := tx.fetch(ctx, n.table, n.index, probes[n.index]); err != nil {
			return err
		}
	}
	return nil
}

// needsOf returns the rows that operations name, the keys that new rows take, and their parents.
func (tx *Tx) needsOf(ops []store.Op) (needs []need) {
	want := func(t *schema.Table, ix *schema.Index, probe schema.Row) { needs = append(needs, need{t, ix, probe}) }
	for i := range ops {
		op, t := &ops[i], ops[i].Table
		tx.Target(t)
		if op.Kind != store.Insert {
			probe, _ := tx.probe(t, op.Index(), op.Key)
			want(t, op.Index(), probe)
			continue
		}
		for _, ix := range identifying(t) {
			want(t, ix, op.Row)
		}
		for _, r := range tx.view.Parents(t) {
			if tuple := r.Lookup(op.Row); tuple != nil && r.Owner != nil && !op.Unchecked {
				probe, _ := tx.probe(r.Owner, r.Target, tuple)
				want(r.Owner, r.Target, probe)
			}
		}
	}
	return needs
}

// identifying returns the indexes in which a value belongs to one row, the primary first.
func identifying(t *schema.Table) []*schema.Index {
	out := []*schema.Index{t.Primary}
	for _, ix := range t.Indexes {
		if ix.Traits().Unique && ix.State != schema.Dropping {
			out = append(out, ix)
		}
	}
	return out
}

func (tx *Tx) insert(ctx context.Context, op *store.Op) (store.Result, error) {
	t := op.Table
	repeats := anyCopy(t, op.Row)
	if op.OnDuplicate == store.Once || op.OnDuplicate != store.Refuse && !repeats {
		for _, ix := range identifying(t) {
			rival, err := tx.read(ctx, t, ix, op.Row)
			if err != nil || rival != nil && op.OnDuplicate != store.Merge {
				return store.Result{Outcome: store.Unchanged, Row: rival}, err
			} else if rival != nil {
				return tx.update(ctx, op, rival)
			}
		}
	}
	row, err := tx.write(ctx, t, nil, op.Row, cause{unchecked: op.Unchecked})
	tx.log = append(tx.log, store.Op{
		Kind: store.Insert, Table: t, Row: row, TTL: op.TTL, Deadline: op.Deadline, Unchecked: op.Unchecked,
		Author: schema.Copier,
	})
	return store.Result{Outcome: store.Inserted, Row: row}, err
}

func (tx *Tx) change(ctx context.Context, op *store.Op) (store.Result, error) {
	t := op.Table
	probe, err := tx.probe(t, op.Index(), op.Key)
	if err != nil {
		return store.Result{}, err
	}
	if done, err := tx.addBlindly(ctx, op, probe); done || err != nil {
		return store.Result{Outcome: store.Updated}, err
	}
	row, err := tx.read(ctx, t, op.Index(), probe)
	if row == nil || err != nil {
		return store.Result{Outcome: store.Missing}, err
	}
	if !Meets(t, row, op.If) {
		return store.Result{Outcome: store.Unmatched, Row: row}, nil
	}
	if op.Kind == store.Update {
		return tx.update(ctx, op, row)
	}
	for next := row; next != nil && err == nil; {
		tx.log = append(tx.log, store.Op{Kind: store.Delete, Table: t, Key: t.KeyOf(next), Unchecked: op.Unchecked})
		_, err = tx.write(ctx, t, next, nil, cause{unchecked: op.Unchecked})
		if err == nil {
			next, err = tx.read(ctx, t, op.Index(), probe)
		}
	}
	return store.Result{Outcome: store.Deleted, Row: row}, err
}

// Meets foresees whether the script finds that a row meets the conditions of an operation.
func Meets(t *schema.Table, row schema.Row, conditions []store.Condition) bool {
	return !slices.ContainsFunc(conditions, func(c store.Condition) bool {
		exact, ok := c.Exact(t)
		return !ok || exact != row[c.Column]
	})
}

// update works out the new values here and logs them as constants: the row is
// pinned, so the server would get the same.
func (tx *Tx) update(ctx context.Context, op *store.Op, old schema.Row) (store.Result, error) {
	t := op.Table
	row, set, err := foresee(op, old)
	if err != nil {
		return store.Result{}, err
	}
	logged := store.Op{Kind: store.Update, Table: t, Key: t.KeyOf(old), Set: set, TTL: op.TTL, Now: op.Now,
		Deadline: op.Deadline, Unchecked: op.Unchecked, Required: true, Author: op.Author}
	if err := logged.Obey(old, row); err != nil {
		return store.Result{}, err
	}
	if slices.Equal(row, old) {
		if op.TTL != 0 {
			tx.log = append(tx.log, logged)
		}
		return store.Result{Outcome: store.Unchanged, Row: old}, nil
	}
	tx.log = append(tx.log, logged)
	row, err = tx.write(ctx, t, old, row, cause{unchecked: op.Unchecked})
	return store.Result{Outcome: store.Updated, Row: row}, err
}

// foresee returns the row that an update makes of another, and its assignments as constants.
func foresee(op *store.Op, old schema.Row) (row schema.Row, set []store.Assignment, _ error) {
	if op.Now.IsZero() {
		op.Now = time.Now()
	}
	row = slices.Clone(old)
	for _, a := range op.Set {
		v, err := assigned(op.Table, row, a)
		if err != nil {
			return nil, nil, err
		}
		set = append(set, store.Assignment{Column: a.Column, Value: v})
		if op.Table.Columns[a.Column].Generated == nil {
			row[a.Column] = v
		}
	}
	if !slices.Equal(row, old) {
		for _, a := range op.Touched() {
			row[a.Column], _ = store.Admit(op.Table, a.Column, a.Value)
		}
	}
	return row, set, nil
}

func assigned(t *schema.Table, row schema.Row, a store.Assignment) (value.Value, error) {
	v, old := a.Value, row[a.Column]
	if a.Add {
		if a.NullZero && old.IsNull() {
			old = t.Columns[a.Column].Type.Zero()
		}
		if err := a.CheckSum(t); err != nil || old.IsNull() {
			return old, err
		}
		v = old.Add(v)
		if old.Kind() == value.KindFloat {
			v = value.Float(old.Float64() + a.Value.Float64())
		}
	}
	v, err := store.Admit(t, a.Column, v)
	if a.NullZero && err == nil && v.Sign() == 0 {
		return value.Value{}, nil
	}
	return v, err
}
