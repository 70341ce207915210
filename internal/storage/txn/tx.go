// Package txn gives optimistic transactions. Writes are kept in the client and
// sent as one batch, behind checks that each row that was read is still the same.
// The server's script decides every constraint; this package only foresees its
// decisions, so that a transaction reads its own writes and fails early.
package txn

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/storage/store"
)

// MaxPins is the most rows and absent keys that a commit can depend on.
const MaxPins = 3 * store.MaxRows

// maxPinnedBytes bounds those rows, which the transaction keeps until it ends.
const maxPinnedBytes = store.MaxBatchBytes

// Run's retries: the first waits up to firstWait, and each later one up to twice as long.
const (
	maxAttempts = 100
	firstWait   = 500 * time.Microsecond
	longestWait = 100 * time.Millisecond
)

// ErrDone is returned by a transaction that has been committed.
var ErrDone = fault.New(fault.ErrInvalid, "the transaction has ended")

// slot names the place of one row: by its primary key, or by a unique value.
type slot struct {
	index *schema.Index
	id    string
}

// Tx is a transaction. It belongs to one goroutine, and holds nothing on the
// server, so dropping it rolls it back.
type Tx struct {
	view *store.View
	// seen is what the server has shown in each slot; nil is no row.
	seen map[slot]schema.Row
	// pins are the checks that the commit starts with.
	pins        map[slot]store.Op
	pinnedBytes int
	overflow    bool
	// own is what the transaction has put in each slot; nil is no row.
	own map[slot]schema.Row
	// written lists, for each table, the primary slots in own.
	written map[*schema.Table][]slot
	log     []store.Op
	changed int
	undo    []func()
	// savepoints are in the order in which they were set.
	savepoints []*Savepoint
	// done says that Commit was called, and committed that it succeeded.
	done, committed bool
}

// Begin starts a transaction on the tables of a view.
func Begin(v *store.View) *Tx {
	return &Tx{
		view: v, seen: map[slot]schema.Row{}, pins: map[slot]store.Op{},
		own: map[slot]schema.Row{}, written: map[*schema.Table][]slot{},
	}
}

// Run calls fn in a transaction and commits it, unless fn has. After a conflict it
// starts again, so fn must be repeatable.
func Run(ctx context.Context, c *catalog.Catalog, fn func(*Tx) error) error {
	wait := firstWait
	for attempt := 1; ; attempt++ {
		err := c.Do(ctx, func(v *store.View) error {
			tx := Begin(v)
			defer tx.rollbackUnlessCommitted()
			err := fn(tx)
			switch {
			case tx.done || errors.Is(err, fault.ErrConflict) || store.Retryable(err):
			case err == nil:
				_, err = tx.Commit(ctx)
			default:
				// The failure may stem from rows that never stood together.
				if conflict := tx.validate(ctx); errors.Is(conflict, fault.ErrConflict) {
					return conflict
				}
			}
			return err
		})
		if !errors.Is(err, fault.ErrConflict) || attempt == maxAttempts {
			return err
		}
		select {
		case <-time.After(rand.N(wait)):
			wait = min(2*wait, longestWait)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (tx *Tx) rollbackUnlessCommitted() {
	if !tx.committed {
		tx.Rewind(Mark{})
	}
}

// View returns the view that the transaction reads.
func (tx *Tx) View() *store.View { return tx.view }

// slotOf returns a row's slot in the primary or a unique index, if it has one.
func (tx *Tx) slotOf(t *schema.Table, ix *schema.Index, row schema.Row) (slot, bool) {
	if ix.Kind == schema.Primary {
		return slot{ix, tx.view.Keys(t).ID(row)}, true
	}
	for _, column := range ix.Columns {
		if row[column].IsNull() {
			return slot{}, false
		}
	}
	return slot{ix, tx.view.Keys(t).Pattern(ix).Key(row)}, true
}

func (tx *Tx) primary(t *schema.Table, row schema.Row) slot {
	s, _ := tx.slotOf(t, t.Primary, row)
	return s
}

// Dirty reports whether the transaction has written to a table.
func (tx *Tx) Dirty(t *schema.Table) bool { return len(tx.written[t]) > 0 }

// Touched reports whether the transaction has changed or deleted a stored row.
func (tx *Tx) Touched(t *schema.Table, row schema.Row) bool {
	_, touched := tx.own[tx.primary(t, row)]
	return touched
}

// Pending returns the rows of a table that the transaction has inserted or changed.
func (tx *Tx) Pending(t *schema.Table) []schema.Row {
	var rows []schema.Row
	for _, s := range tx.written[t] {
		if row := tx.own[s]; row != nil {
			rows = append(rows, slices.Clone(row))
		}
	}
	return rows
}

// Pin makes the commit depend on a stored row being as it was read. It fails with
// fault.ErrConflict if the transaction has already seen the row otherwise.
func (tx *Tx) Pin(t *schema.Table, row schema.Row) error {
	s := tx.primary(t, row)
	if _, touched := tx.own[s]; touched {
		return nil
	}
	if pin, pinned := tx.pins[s]; pinned {
		if !slices.Equal(pin.Row, row) {
			return store.ConflictError(t)
		}
	} else if row = slices.Clone(row); tx.pin(s, store.Op{Table: t, Key: t.KeyOf(row), Row: row}) {
		tx.seen[s] = row
	}
	return nil
}

func (tx *Tx) pin(s slot, check store.Op) bool {
	if _, pinned := tx.pins[s]; !pinned {
		if len(tx.pins) >= MaxPins || tx.pinnedBytes >= maxPinnedBytes {
			tx.overflow = true
			return false
		}
		for _, v := range check.Row {
			if v.Kind().IsString() {
				tx.pinnedBytes += len(v.String())
			}
		}
	}
	check.Kind = store.Check
	tx.pins[s] = check
	return true
}

func (tx *Tx) validate(ctx context.Context) error {
	if tx.overflow || len(tx.pins) < 2 {
		return nil
	}
	_, err := tx.view.Writer().Scatter(ctx, slices.Collect(maps.Values(tx.pins))...)
	return err
}

// Commit applies the transaction's writes and then last, all or nothing, and
// returns the results of last. It fails with fault.ErrConflict if a pinned row has
// changed. A transaction with no writes that has read more than MaxPins rows is not checked.
func (tx *Tx) Commit(ctx context.Context, last ...store.Op) ([]store.Result, error) {
	if tx.done {
		return nil, ErrDone
	}
	tx.done = true
	if tx.hasNested() {
		return nil, fault.New(fault.ErrInvalid,
			"a transaction that was begun inside this one is still open, or its context has ended; nothing was changed")
	}
	results, err := tx.send(ctx, last)
	tx.committed = err == nil
	return results, err
}

func (tx *Tx) send(ctx context.Context, last []store.Op) ([]store.Result, error) {
	if len(tx.log)+len(last) == 0 {
		return nil, tx.validate(ctx)
	}
	if tx.overflow {
		return nil, fault.New(fault.ErrLimit,
			"a transaction that writes can read at most %d rows and %d MiB; nothing was changed",
			MaxPins, maxPinnedBytes>>20)
	}
	ops := slices.Concat(slices.Collect(maps.Values(tx.pins)), tx.log, last)
	results, err := tx.view.Writer().Apply(ctx, ops...)
	if failed, ok := errors.AsType[*store.OpError](err); ok {
		err = failed.Err
		if failed.Op >= len(ops)-len(last) {
			err = &store.OpError{Op: failed.Op - (len(ops) - len(last)), Err: failed.Err}
		}
	}
	if err != nil {
		return nil, err
	}
	return results[len(ops)-len(last):], nil
}
