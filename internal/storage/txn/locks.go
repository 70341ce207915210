package txn

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/lock"
	"github.com/relkey/relkey/internal/storage/store"
)

// maxRowLocks is the most rows and values that a transaction locks in one table. Beyond that it locks the table.
const maxRowLocks = 2 * store.CallRows

// wanted are the locks that a statement has still to take in one table or partition.
type wanted struct {
	// requests are in the order in which the rows were met.
	requests []lock.Request
	listed   map[lock.Request]bool
	// whole is set in their place once they are too many.
	whole lock.Mode
}

func (tx *Tx) lockOwner() *lock.Owner {
	if tx.owner == nil {
		tx.owner = tx.view.NewOwner()
	}
	return tx.owner
}

// modeFor returns how the statement locks what it reads of a table.
func (tx *Tx) modeFor(t *schema.Table) lock.Mode {
	if slices.Contains(tx.statement.targets, t) {
		return lock.Exclusive
	}
	return tx.statement.Lock
}

func (s slot) request(mode lock.Mode) lock.Request {
	if s.index.Kind == schema.Primary {
		return lock.Row(s.id, mode)
	}
	return lock.Value(s.id, mode)
}

// want notes that a locking statement has read the slot of a row or a probe.
func (tx *Tx) want(t *schema.Table, s slot, row schema.Row) { tx.wantIn(tx.modeFor(t), t, s, row) }

func (tx *Tx) wantIn(mode lock.Mode, t *schema.Table, s slot, row schema.Row) {
	st := tx.statement
	if !st.locks {
		return
	}
	part, request := tx.view.PartOf(t, row), s.request(mode)
	key := tx.view.Keys(part).Locks()
	if tx.lockOwner().Holds(key, request) {
		return
	}
	if st.wanted[part] == nil {
		if st.wanted == nil {
			st.wanted = map[*schema.Table]*wanted{}
		}
		st.wanted[part] = &wanted{listed: map[lock.Request]bool{}}
	}
	room := maxRowLocks - tx.owner.Count(key)
	if tx.options.wholeTables {
		room = 0
	}
	st.wanted[part].add(request, room)
}

func (w *wanted) add(r lock.Request, room int) {
	if w.listed[r] {
		return
	}
	if w.whole == "" && len(w.requests) < room {
		w.requests, w.listed[r] = append(w.requests, r), true
		return
	}
	for _, each := range append(w.requests, r) {
		if w.whole != lock.Exclusive {
			w.whole = each.Mode
		}
	}
	w.requests = nil
}

// lockRows takes the locks that the statement wants.
func (tx *Tx) lockRows(ctx context.Context) error {
	st := tx.statement
	for _, part := range tx.view.InLockOrder(maps.Keys(st.wanted)) {
		if err := tx.take(ctx, part, st.wanted[part]); err != nil {
			return err
		}
		delete(st.wanted, part)
		// A row that an earlier statement has pinned may have changed, too.
		st.raced = true
	}
	return nil
}

func (tx *Tx) take(ctx context.Context, part *schema.Table, w *wanted) error {
	if w.whole != "" {
		return tx.lockWhole(ctx, map[*schema.Table]lock.Mode{part: w.whole})
	}
	st, key := tx.statement, tx.view.Keys(part).Locks()
	if err := tx.owner.Acquire(ctx, key, w.requests...); err != nil {
		return err
	}
	st.noteTaken(key, w.requests)
	return nil
}

func (st *statement) noteTaken(key string, requests []lock.Request) {
	if st.taken == nil {
		st.taken = map[string][]lock.Request{}
	}
	st.taken[key] = append(st.taken[key], requests...)
}

// lockWhole locks tables or partitions in place of their rows. Two transactions that do so wait for
// each other even if their rows differ. So the one that finds that deadlock gives up its locks, and
// queues again. Its commit notices if anything that it has read changes meanwhile.
func (tx *Tx) lockWhole(ctx context.Context, modes map[*schema.Table]lock.Mode) error {
	err := tx.view.LockTables(ctx, tx.lockOwner(), modes)
	if !errors.Is(err, lock.ErrDeadlock) || tx.options.Owner != nil {
		return err
	}
	tx.owner.Close(ctx)
	tx.owner, tx.notes, tx.arrivals = nil, nil, nil
	return tx.view.LockTables(ctx, tx.lockOwner(), modes)
}

// unlockRows gives up the locks of a statement that has met a duplicate. Its rivals for the
// same key, who are queued behind it, then get their own error at once.
func (tx *Tx) unlockRows(ctx context.Context) error {
	if tx.options.Isolation != Serializable {
		tx.forgetPins()
	} else if err := tx.Reader().Start(ctx, tx.partsRead()...); err != nil {
		// The pins outlast their locks, so from here on only the snapshot can vouch for them.
		return err
	}
	return tx.releaseTaken(ctx)
}

// lockFirst takes the wanted locks before a statement's first read, which then need not be repeated.
func (tx *Tx) lockFirst(ctx context.Context) error {
	st := tx.statement
	if st.hasRead || len(st.wanted) == 0 {
		return nil
	}
	err := tx.lockRows(ctx)
	// The read that follows looks at all changes up to then.
	st.raced = false
	tx.renew()
	return err
}

// tryLock locks a row unless another transaction has.
func (tx *Tx) tryLock(ctx context.Context, t *schema.Table, row schema.Row) (bool, error) {
	key, request := tx.view.Keys(tx.view.PartOf(t, row)).Locks(), tx.primary(t, row).request(tx.modeFor(t))
	if tx.lockOwner().Holds(key, request) {
		return true, nil
	}
	err := tx.owner.Acquire(lock.WithPatience(ctx, 0), key, request)
	if errors.Is(err, lock.ErrTimeout) {
		return false, nil
	}
	tx.statement.raced = true
	return err == nil, err
}

// checkTableLocks refuses, as MySQL does, a write under LOCK TABLES to a table that is not locked for that.
func checkTableLocks(v *store.View, owner *lock.Owner, ops []store.Op) error {
	for i := 0; owner != nil && i < len(ops); i++ {
		t := ops[i].Table
		if i > 0 && t == ops[i-1].Table || t.Def.Owner != "" {
			continue
		}
		key := v.Keys(v.Parts(t)[0]).Locks()
		switch {
		case owner.Holds(key, lock.Request{Name: lock.Whole, Mode: lock.Exclusive}):
		case owner.Holds(key, lock.Request{Name: lock.Whole, Mode: lock.Shared}) && !slices.Contains(owner.Incidental, key):
			return fault.New(fault.ErrInvalid, "LOCK TABLES has locked it only for reading").InTable(t.Name()).
				Numbered(fault.TableLockedForRead)
		default:
			return fault.New(fault.ErrInvalid, "LOCK TABLES has not locked it").InTable(t.Name()).Numbered(fault.TableNotLocked)
		}
	}
	return nil
}
