package txn

import (
	"context"
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/index"
	"github.com/relkey/relkey/internal/storage/lock"
	"github.com/relkey/relkey/internal/storage/store"
)

// cause is how a write came about.
type cause struct {
	unchecked bool
	// depth counts the foreign keys that led here.
	depth int
}

// write foresees what the script does to go from old to row, either of which may
// be nil, and returns the row as it will be stored.
func (tx *Tx) write(ctx context.Context, t *schema.Table, old, row schema.Row, why cause) (schema.Row, error) {
	tx.changed++
	if tx.changed > store.MaxChanges {
		return nil, store.ChangeLimitError(t)
	}
	if old != nil {
		tx.occupy(t, old, nil)
	}
	var err error
	if row != nil {
		row, err = tx.admit(ctx, t, old, row)
		if err != nil {
			return nil, err
		}
		tx.occupy(t, row, row)
		tx.noteWords(t, old, row)
		tx.noteArrival(t, old, row)
	}
	if !why.unchecked && row != nil {
		err = tx.refer(ctx, t, old, row)
	}
	if !why.unchecked && old != nil && err == nil {
		err = tx.release(ctx, t, old, row, why)
	}
	return row, err
}

// occupy puts holder, or nil, into each slot of a row.
func (tx *Tx) occupy(t *schema.Table, row, holder schema.Row) {
	if holder != nil && (len(tx.view.Parents(t)) > 0 || t.RepeatsPairs()) {
		if tx.versions == nil {
			tx.versions = map[*schema.Table]*versions{}
		}
		if tx.versions[t] == nil {
			tx.versions[t] = &versions{lookups: map[string]*lookup{}}
		}
		tx.versions[t].rows = append(tx.versions[t].rows, holder)
	}
	for _, ix := range identifying(t) {
		s, ok := tx.slotOf(t, ix, row)
		if !ok {
			continue
		}
		before, had := tx.own[s]
		// Whoever wants a unique value that a stored row has, waits for that row.
		if ix.Kind == schema.Primary || holder != nil && !had {
			tx.wantIn(lock.Exclusive, t, s, row)
		}
		listed := len(tx.written[t])
		tx.own[s] = holder
		if !had && ix.Kind == schema.Primary {
			tx.written[t] = append(tx.written[t], s)
		}
		tx.undo = append(tx.undo, func() {
			tx.own[s], tx.written[t] = before, tx.written[t][:listed]
			if !had {
				delete(tx.own, s)
			}
		})
	}
}

// admit refuses a row whose keys are taken, and numbers a new copy of a pair.
func (tx *Tx) admit(ctx context.Context, t *schema.Table, old, row schema.Row) (schema.Row, error) {
	if t.Layout == schema.Link && t.Keyless() {
		if old != nil && same(t, t.Key, old, row) {
			return row, nil
		}
		last, err := tx.lastCopy(ctx, t, row)
		row = schema.Row{row[0], row[1], value.Int(1)}
		if last != nil {
			row[2] = value.Int(last[2].Int64() + 1)
		}
		return row, err
	}
	for _, ix := range identifying(t) {
		// Only a refusal is pinned: if the key is taken later, the commit fails by itself.
		holder, _, err := tx.peek(ctx, t, ix, row)
		if holder != nil {
			err = tx.Pin(t, holder)
			if err == nil {
				err = store.DuplicateError(t, ix, row)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return row, index.CheckRow(t, row)
}

func (tx *Tx) refer(ctx context.Context, t *schema.Table, old, row schema.Row) error {
	for _, r := range tx.view.Parents(t) {
		tuple := r.Lookup(row)
		if tuple == nil || old != nil && slices.Equal(tuple, r.Lookup(old)) {
			continue
		}
		var parent schema.Row
		if r.Owner != nil {
			probe, err := tx.probe(r.Owner, r.Target, tuple)
			if err == nil {
				// The parent's other columns may change; the commit checks that it is still there.
				parent, _, err = tx.peek(ctx, r.Owner, r.Target, probe)
				// But a large write does not check a row that has cascades, and a lock is only for what is pinned.
				if err == nil && (parent == nil || tx.statement.locks || old != nil && len(tx.view.Children(t)) > 0) {
					_, err = tx.read(ctx, r.Owner, r.Target, probe)
				}
			}
			if err != nil {
				return err
			}
		}
		if parent == nil {
			return store.OrphanError(r, row)
		}
	}
	return nil
}

func (tx *Tx) release(ctx context.Context, t *schema.Table, old, row schema.Row, why cause) error {
	for _, r := range tx.view.Children(t) {
		key := schema.Pick(old, r.To)
		if slices.ContainsFunc(key, value.Value.IsNull) || row != nil && same(t, r.To, old, row) {
			continue
		}
		like := tx.view.Keys(r.Child).Spread(r.From, key)
		children, err := tx.find(ctx, r.Child, r.From, like)
		for i := 0; err == nil && i < len(children); i++ {
			// Dealing with one child may have changed the next.
			child := children[i]
			if current, touched := tx.own[tx.primary(r.Child, child)]; touched {
				child = current
			}
			if child != nil && same(r.Child, r.From, child, like) {
				err = tx.follow(ctx, r, child, old, row, cause{depth: why.depth + 1})
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (tx *Tx) follow(ctx context.Context, r *schema.Reference, child, old, parent schema.Row, why cause) (err error) {
	action := r.OnUpdate
	if parent == nil {
		action = r.OnDelete
	}
	var next schema.Row
	switch {
	case why.depth > store.MaxDepth:
		return store.DepthError(r)
	case action == schema.Restrict:
		return store.RestrictError(r, old)
	case action == schema.SetNull || parent != nil:
		next = slices.Clone(child)
		for i, column := range r.From {
			var v value.Value
			if action == schema.Cascade {
				v = parent[r.To[i]]
			}
			next[column], err = store.Admit(r.Child, column, v)
			if err != nil {
				return err
			}
		}
	}
	tx.noteCascade(r, child, next)
	_, err = tx.write(ctx, r.Child, child, next, why)
	return err
}

// noteCascade keeps the operation that does to a child what its foreign key would, for a large write.
func (tx *Tx) noteCascade(r *schema.Reference, child, next schema.Row) {
	op := store.Op{Kind: store.Delete, Table: r.Child, Key: r.Child.KeyOf(child), Unchecked: true}
	for column := range next {
		// A cascade leaves ON UPDATE CURRENT_TIMESTAMP alone.
		if slices.Contains(r.From, column) || r.Child.Columns[column].OnUpdateNow {
			op.Kind, op.Set = store.Update, append(op.Set, store.Assignment{Column: column, Value: next[column]})
		}
	}
	if tx.cascades == nil {
		tx.cascades = map[int][]store.Op{}
	}
	at := len(tx.log) - 1
	before := tx.cascades[at]
	tx.cascades[at] = append(before, op)
	tx.undo = append(tx.undo, func() { tx.cascades[at] = before })
}
