package txn

// Others cannot see a transaction's writes, yet as in InnoDB a locking read of a range must wait for the rows that are
// on their way into it, and those for a range that is locked. So each statement announces its arrivals: the indexed
// values of the rows that it inserts or moves. Whoever comes second gives up its statement's row locks, waits, and
// runs the statement again.

import (
	"context"
	"maps"
	"strings"
	"time"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/index"
	"github.com/relkey/relkey/internal/storage/lock"
	"github.com/relkey/relkey/internal/storage/script"
	"github.com/relkey/relkey/internal/storage/store"
)

// maxArrivalBytes bounds what a transaction announces in one table. Only its commit waits for the ranges of further rows.
const maxArrivalBytes = 128 << 10

// arrivals are those of a transaction in one table or partition.
type arrivals struct {
	// stored is the bytes that the server has, and valid those of them that have not been taken back.
	stored, valid int
	// unsent are the statement's own, and size is their bytes.
	unsent []string
	size   int
}

func (tx *Tx) arrivalsIn(part *schema.Table) *arrivals {
	if tx.arrivals[part] == nil {
		if tx.arrivals == nil {
			tx.arrivals = map[*schema.Table]*arrivals{}
		}
		tx.arrivals[part] = &arrivals{}
	}
	return tx.arrivals[part]
}

// noteArrival takes in a change of a locking statement. old is nil for an insert.
func (tx *Tx) noteArrival(t *schema.Table, old, row schema.Row) {
	st := tx.statement
	if !st.locks || st.announced {
		st.announced = false
		return
	}
	change := tx.view.PackArrival(t, old, row)
	if change == "" {
		return
	}
	a := tx.arrivalsIn(tx.view.PartOf(t, row))
	if a.valid+a.size+len(change) > maxArrivalBytes {
		return
	}
	count, size := len(a.unsent), a.size
	a.unsent, a.size = append(a.unsent, change), size+len(change)
	tx.OnRollback(func() {
		if count < len(a.unsent) {
			a.unsent, a.size = a.unsent[:count], size
		}
	})
}

// noteAnnounced records that the server has so many bytes of some arrivals.
func (tx *Tx) noteAnnounced(a *arrivals, size int) {
	before := a.valid
	*a = arrivals{stored: size, valid: size}
	tx.OnRollback(func() { a.valid = before })
}

// loneArrival returns that of an insert which can be announced in the call that takes its locks, or nil.
func (tx *Tx) loneArrival(ops []store.Op) *store.Arrivals {
	if len(ops) != 1 || ops[0].Kind != store.Insert || ops[0].OnDuplicate != store.Refuse {
		return nil
	}
	t := ops[0].Table
	a, change := tx.arrivalsIn(t), tx.view.PackArrival(t, nil, ops[0].Row)
	if a.size > 0 || a.valid+len(change) > maxArrivalBytes {
		return nil
	}
	return &store.Arrivals{Part: t, Keep: a.valid, Changes: change, Yield: true}
}

// Announce brings the server's arrivals up to date. Statements do that themselves, so it is for after RollbackTo.
func (tx *Tx) Announce(ctx context.Context) error {
	if len(tx.arrivals) == 0 {
		return nil
	}
	for _, part := range tx.view.InLockOrder(maps.Keys(tx.arrivals)) {
		a := tx.arrivals[part]
		if a.size == 0 && a.stored == a.valid || tx.holdsTable(part, lock.Exclusive) {
			continue
		}
		next := store.Arrivals{Part: part, Keep: a.valid, Changes: strings.Join(a.unsent, "")}
		// Giving way keeps a reader from starving. It ends soon, since no search for deadlocks sees it.
		yieldUntil := time.Now().Add(min(script.WishLife, lock.Patience(ctx)/2))
		err := tx.takeTurn(ctx, func(bool) ([]string, error) {
			next.Yield = time.Now().Before(yieldUntil)
			size, blockers, err := tx.view.Writer().As(tx.owner).Announce(ctx, next)
			if err == nil && blockers == nil {
				tx.noteAnnounced(a, size)
			}
			return blockers, err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (tx *Tx) holdsTable(part *schema.Table, mode lock.Mode) bool {
	return tx.lockOwner().Holds(tx.view.Keys(part).Locks(), lock.Request{Name: lock.Whole, Mode: mode})
}

// takeTurn calls try until nobody is in its way. If anybody was, the statement must run again.
func (tx *Tx) takeTurn(ctx context.Context, try func(waited bool) (blockers []string, _ error)) error {
	waited := false
	err := tx.owner.Await(ctx, func() ([]string, error) {
		blockers, err := try(waited)
		if err == nil && blockers != nil && !waited {
			// The other may still need them, and InnoDB would have stopped before it had all.
			waited, err = true, tx.releaseTaken(ctx)
		}
		return blockers, err
	})
	if err == nil && waited {
		return errRaced
	}
	return err
}

// releaseTaken gives up the row locks that the statement has taken.
func (tx *Tx) releaseTaken(ctx context.Context) error {
	for key, requests := range tx.statement.taken {
		if err := tx.owner.Release(ctx, key, requests...); err != nil {
			return err
		}
		delete(tx.statement.taken, key)
	}
	return nil
}

// rangeLocker gives the owner a note of all its ranges in a table or partition, of which some are added.
type rangeLocker func(ctx context.Context, part *schema.Table, added *index.Footprint, note string) error

// atOnce is the rangeLocker of a commit, which comes before all that have not committed.
func (tx *Tx) atOnce(ctx context.Context, part *schema.Table, _ *index.Footprint, note string) error {
	return tx.owner.AcquireWithNote(ctx, tx.view.Keys(part).Locks(), note)
}

// afterArrivals is the rangeLocker of a statement. With an empty note it only waits.
func (tx *Tx) afterArrivals(ctx context.Context, part *schema.Table, added *index.Footprint, note string) error {
	intention := lock.Request{Name: lock.Whole, Mode: lock.IntendShared}
	if err := tx.lockOwner().Acquire(ctx, tx.view.Keys(part).Locks(), intention); err != nil {
		return err
	}
	return tx.takeTurn(ctx, func(waited bool) ([]string, error) {
		if waited {
			// The rows have to be locked first again.
			note = ""
		}
		return tx.view.Writer().As(tx.owner).LockRanges(ctx, part, added, note)
	})
}

// lockRanges keeps others from disturbing some footprints, beside those that are locked already. It comes
// after the rows' locks: a range that was locked during that wait would keep their holder from committing.
func (tx *Tx) lockRanges(ctx context.Context, more footprints, lockWith rangeLocker) error {
	for part, footprint := range more {
		if footprint.Empty() || tx.holdsTable(part, lock.Shared) {
			continue
		}
		var all index.Footprint
		all.Merge(tx.ranges[part])
		all.Merge(footprint)
		note := tx.view.RangeNote(part, &all)
		if note == tx.notes[part] {
			continue
		}
		if err := lockWith(ctx, part, footprint, note); err != nil {
			return err
		}
		if tx.notes == nil {
			tx.notes = map[*schema.Table]string{}
		}
		tx.notes[part], tx.statement.raced = note, true
	}
	return nil
}

// settleRanges follows a statement's row locks. It deals with the ranges that it has read, and with its arrivals.
func (tx *Tx) settleRanges(ctx context.Context) error {
	st := tx.statement
	for part, footprint := range st.unlocked {
		if footprint.Empty() {
			continue
		}
		if err := tx.afterArrivals(ctx, part, footprint, ""); err != nil {
			return err
		}
	}
	if err := tx.lockRanges(ctx, st.reads, tx.afterArrivals); err != nil {
		return err
	}
	return tx.Announce(ctx)
}
