package txn

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/changelog"
	"github.com/relkey/relkey/internal/storage/index"
	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/internal/storage/lock"
	"github.com/relkey/relkey/internal/storage/store"
)

// Access says how a statement reads. The zero value is a plain read.
type Access struct {
	// Lock is set for a write or a locking read. The tables that it writes are locked exclusively in any case.
	Lock lock.Mode
	// SkipLocked passes over the rows that others have locked.
	SkipLocked bool
	writes     bool
}

// Writing is the access of a statement that writes.
var Writing = Access{Lock: lock.Shared, writes: true}

// statement is the state of one attempt at a statement. It lasts until the next, since rows may be read later.
type statement struct {
	Access
	snapshot *changelog.Snapshot
	// running is set until its function returns.
	running bool
	// checked says that the commit depends on its reads, and locks that it also locks them.
	checked, locks bool
	// fetched is what the server has shown in each slot; nil is no row.
	fetched map[slot]schema.Row

	// reads is the transaction's own, unless the statement locks. Then it and pinned can be taken back.
	reads  footprints
	pinned []slot
	// unlocked are the ranges of a locking read under ReadCommitted, which only waits for their arrivals.
	unlocked footprints
	// announced is set while the server knows of an insert that is about to be foreseen.
	announced bool
	// wanted are the locks that it has still to take, and taken the row locks that its attempts have got.
	wanted  map[*schema.Table]*wanted
	taken   map[string][]lock.Request
	targets []*schema.Table
	// hasRead is set once it depends on the snapshot, and raced if it has taken a lock after that.
	hasRead, raced bool
}

// errRaced means that a statement must run again, since what it has read changed before it got its locks.
var errRaced = errors.New("the rows changed before they were locked")

// Do runs a statement. If the statement locks, fn is called again for as long as what it has read
// changes before it is locked, and must leave no result open. A Do within fn is part of the same statement.
func (tx *Tx) Do(ctx context.Context, a Access, fn func() error) error {
	if tx.done {
		return ErrDone
	}
	if tx.statement.running {
		return fn()
	}
	if tx.finishStream != nil {
		tx.finishStream()
	}
	var taken map[string][]lock.Request
	for {
		st, mark := tx.start(a), tx.Mark()
		st.taken = taken
		err := st.run(fn)
		if !st.locks || tx.done {
			return err
		}
		// An error, such as a duplicate, also stands only once its cause is locked.
		if !errors.Is(err, errRaced) && !errors.Is(err, fault.ErrConflict) && ctx.Err() == nil {
			switch failure := tx.secure(ctx); {
			case failure != nil:
				err = failure
			case errors.Is(err, fault.ErrDuplicate):
				tx.Rewind(mark)
				return cmp.Or(tx.unlockRows(ctx), err)
			default:
				return err
			}
		}
		tx.Rewind(mark)
		tx.forgetPins()
		clear(st.reads)
		taken = st.taken
		if !errors.Is(err, errRaced) {
			return cmp.Or(err, ctx.Err())
		}
		if err := tx.outdated(); err != nil {
			return err
		}
	}
}

func (st *statement) run(fn func() error) error {
	st.running = true
	defer func() { st.running = false }()
	return fn()
}

// start chooses the snapshot of a statement, and how its reads are remembered.
func (tx *Tx) start(a Access) *statement {
	st := &statement{Access: a, snapshot: tx.current, checked: true, reads: tx.reads}
	tx.statement = st
	switch level := tx.options.Isolation; {
	case a.Lock != "" || level == Serializable:
		st.locks = a.Lock != "" && tx.options.Locks && tx.options.Owner == nil
		if st.locks {
			st.reads = footprints{}
		}
		tx.renew()
		return st
	case tx.plain == nil:
		tx.plain = newSnapshot(tx.view)
	case level == ReadCommitted:
		tx.plain.Close()
		tx.plain = newSnapshot(tx.view)
	}
	st.snapshot, st.checked = tx.plain, false
	return st
}

// renew lets the snapshot move up at its next read. A row that was added to unread needs it to stay.
func (tx *Tx) renew() {
	if len(tx.unread) > 0 {
		tx.current.Renew(nil)
		return
	}
	tx.current.Renew(func(past *changelog.Past) bool { return !tx.affects(past) })
}

// forgetPins takes back the pins that a locking statement has added to the commit's checks.
func (tx *Tx) forgetPins() {
	st := tx.statement
	for _, s := range st.pinned {
		tx.pinnedBytes -= index.RowSize(tx.pins[s].Row)
		delete(tx.pins, s)
	}
	st.pinned = nil
}

// StartSnapshot gives the transaction's plain reads their moment now.
func (tx *Tx) StartSnapshot(ctx context.Context) error {
	var parts []*schema.Table
	spaces := map[keys.Space]bool{}
	for _, t := range tx.view.Tables() {
		for _, part := range tx.view.Parts(t) {
			if space := tx.view.Keys(part).Space(); !spaces[space] {
				spaces[space], parts = true, append(parts, part)
			}
		}
	}
	return tx.Do(ctx, Access{}, func() error { return tx.Reader().Start(ctx, parts...) })
}

// Reader reads stored rows at the statement's snapshot. It shows none of the transaction's writes.
func (tx *Tx) Reader() store.SnapshotReader { return tx.view.At(tx.statement.snapshot) }

// Stream says that the statement's result is read a little at a time, until done is called.
// If another statement comes first, finish must read the rest.
func (tx *Tx) Stream(finish func()) (done func()) {
	tx.finishStream = finish
	return func() { tx.finishStream = nil }
}

// Locks reports whether the statement locks what it reads.
func (tx *Tx) Locks() bool { return tx.statement.locks }

// Checks reports whether the commit depends on what the statement reads.
func (tx *Tx) Checks() bool { return tx.statement.checked }

// Target says that the statement writes to a table, before it reads any.
func (tx *Tx) Target(t *schema.Table) {
	if st := tx.statement; !slices.Contains(st.targets, t) {
		st.targets = append(st.targets, t)
	}
}

// locksRanges reports whether the statement locks all the rows that it meets, and the gaps between them.
func (tx *Tx) locksRanges() bool {
	return tx.statement.locks && !tx.statement.SkipLocked && tx.options.Isolation != ReadCommitted
}

// Footprint returns where to note the ranges that are read of a table or partition, or nil if they do not count.
func (tx *Tx) Footprint(part *schema.Table) *index.Footprint {
	st := tx.statement
	st.hasRead = true
	switch {
	case !st.checked:
		return nil
	case !st.locks || tx.locksRanges():
		return st.reads.of(part)
	case st.SkipLocked || st.writes:
		return nil
	case st.unlocked == nil:
		st.unlocked = footprints{}
	}
	return st.unlocked.of(part)
}

// Use notes that a scan has found a row that passes its filter. It reports false if the row must be skipped.
func (tx *Tx) Use(ctx context.Context, t *schema.Table, row schema.Row) (bool, error) {
	if tx.statement.SkipLocked && tx.statement.locks && !tx.Touched(t, row) {
		if free, err := tx.tryLock(ctx, t, row); !free {
			return false, err
		}
	}
	// The footprint covers any other row. But one can expire with no entry in the log.
	if tx.statement.locks || tx.statement.checked && t.Def.Options.Expires {
		return true, tx.Pin(t, row)
	}
	return true, nil
}

// PassOver notes that a scan has found a row that its filter rejects.
func (tx *Tx) PassOver(t *schema.Table, row schema.Row) error {
	if !tx.locksRanges() {
		return nil
	}
	return tx.Pin(t, row)
}

// secure takes the statement's locks. It fails with errRaced if what the statement has read
// no longer holds. Otherwise those reads become the transaction's.
func (tx *Tx) secure(ctx context.Context) error {
	st := tx.statement
	locked := slices.Collect(maps.Keys(st.wanted))
	if err := tx.lockRows(ctx); err != nil {
		return err
	}
	if err := tx.settleRanges(ctx); err != nil {
		return err
	}
	if st.raced && (tx.current.Started() || len(st.reads) > 0) {
		if err := tx.Reader().Sync(ctx, append(tx.partsRead(), locked...)...); err != nil {
			return err
		}
	}
	if tx.outdated() != nil || slices.ContainsFunc(locked, tx.vacancyTaken) {
		return errRaced
	}
	if tx.ranges == nil {
		tx.ranges = footprints{}
	}
	tx.ranges.merge(st.reads)
	tx.reads.merge(st.reads)
	st.reads, st.locks = tx.reads, false
	return nil
}

// vacancyTaken reports whether a row has got a key that the statement has found free. An insert
// pins no such key, since its commit would fail anyway, but the duplicate is the statement's error.
func (tx *Tx) vacancyTaken(part *schema.Table) bool {
	return tx.Reader().Past(part).Any(func(_, is schema.Row) bool {
		return is != nil && slices.ContainsFunc(identifying(part), func(ix *schema.Index) bool {
			s, ok := tx.slotOf(part, ix, is)
			row, fetched := tx.statement.fetched[s]
			return ok && fetched && row == nil
		})
	})
}
