package txn

// A row that is read under its lock stays as it is until the transaction ends. While that is so of all
// that a transaction has read, it needs no snapshot: it reads the present, in the call that takes the locks.

import (
	"context"
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/lock"
	"github.com/relkey/relkey/internal/storage/store"
)

// need is the slot of a probe in an index, which the statement is about to look at.
type need struct {
	table *schema.Table
	index *schema.Index
	probe schema.Row
}

// unknown returns the slot of a need, unless there is none or the statement knows what it holds.
func (tx *Tx) unknown(n need) (slot, bool) {
	if n.probe == nil || anyCopy(n.table, n.probe) {
		return slot{}, false
	}
	s, ok := tx.slotOf(n.table, n.index, n.probe)
	_, own := tx.own[s]
	_, seen := tx.seen(s)
	return s, ok && !own && !seen
}

// readsPresent reports whether the statement may read without the snapshot.
func (tx *Tx) readsPresent(ctx context.Context) bool {
	st := tx.statement
	return st.locks && !st.SkipLocked && !st.hasRead && len(st.wanted) == 0 && !tx.current.Started() &&
		!tx.options.wholeTables && !tx.pinsFull() && lock.Patience(ctx) > 0
}

// fetchPresent locks and loads the slots that are not known yet, reserves ids and announces an arrival, in one
// round trip. If it cannot, it does nothing and reports false. It requires readsPresent.
func (tx *Tx) fetchPresent(
	ctx context.Context, needs []need, reserve []store.Op, arrival *store.Arrivals,
) (_ []store.Result, done bool, _ error) {
	var reads []store.LockedRead
	var slots []slot
	for _, n := range needs {
		s, unknown := tx.unknown(n)
		if !unknown {
			continue
		}
		// A key that awaits its id is read once it has one.
		if key := n.index.Tuple(n.probe); !slices.ContainsFunc(key, value.Value.IsNull) {
			reads = append(reads, store.LockedRead{Table: n.table, Index: n.index, Key: key, Request: s.request(tx.modeFor(n.table))})
			slots = append(slots, s)
		}
	}
	if len(reads)+len(reserve) == 0 || len(tx.present) >= maxRowLocks || !tx.view.CanReadLocked(reads, reserve) {
		return nil, false, nil
	}
	locked, err := tx.view.Writer().As(tx.lockOwner()).ReadLocked(ctx, reads, reserve, arrival)
	if err != nil {
		return nil, true, err
	}
	tx.presentReads++
	if locked.Announced > 0 {
		tx.noteAnnounced(tx.arrivals[arrival.Part], locked.Announced)
		tx.statement.announced = true
	}
	for key, requests := range locked.Taken {
		tx.statement.noteTaken(key, requests)
	}
	for i, row := range locked.Rows {
		tx.notePresent(slots[i], row)
		if row != nil && reads[i].Index.Kind != schema.Primary {
			tx.notePresent(tx.primary(reads[i].Table, row), row)
		}
	}
	for i, vacant := range locked.Vacant {
		if vacant {
			tx.notePresent(tx.primary(reserve[i].Table, locked.IDs[i].Row), nil)
		}
	}
	return locked.IDs, true, nil
}

func (tx *Tx) notePresent(s slot, row schema.Row) {
	st := tx.statement
	if st.fetched == nil {
		st.fetched = map[slot]schema.Row{}
	}
	if tx.present == nil {
		tx.present = map[slot]bool{}
	}
	st.fetched[s], tx.present[s] = row, true
}

// checkPresent is for a commit that writes nothing. Its reads are of one moment only if no lock was lost between them.
func (tx *Tx) checkPresent(ctx context.Context) error {
	if tx.presentReads == 0 || tx.presentReads == 1 && !tx.current.Started() {
		return nil
	}
	var checks []store.Op
	for s := range tx.present {
		pin, pinned := tx.pins[s]
		if pinned && tx.lockOwner().Holds(tx.view.Keys(pin.Table).Locks(), s.request(lock.Shared)) {
			checks = append(checks, pin)
		}
	}
	slices.SortFunc(checks, byTable)
	_, err := tx.view.Writer().As(tx.owner).Scatter(ctx, checks...)
	return store.Shift(err, -len(checks))
}

// left is the lock.Legacy of a transaction that has committed. Other goroutines call it, and nothing changes own any more.
func (tx *Tx) left(t *schema.Table, id string) (schema.Row, bool) {
	row, written := tx.own[slot{t.Primary, id}]
	return row, written
}
