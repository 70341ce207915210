package resident

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/changelog"
	"github.com/relkey/relkey/internal/storage/store"
)

// keptVersions is how many earlier versions a table keeps, for statements whose moment is not the latest.
const keptVersions = 32

// Table is one definition of a table: its copy, if it is resident, and what decides whether it should be.
type Table struct {
	all *Tables
	// bound follows the catalog, so that no old view stays in memory for the table's sake.
	bound  atomic.Pointer[binding]
	sharer *conn.Sharer[Reading]

	// current is the latest version, or nil if the table is not resident.
	current atomic.Pointer[Rows]
	// turn is held by the one caller that makes a version.
	turn chan struct{}
	// fetched is how far readings have brought the log, and quiet counts those since one has found it grown.
	fetched, quiet atomic.Int64

	mu     sync.Mutex
	recent []*Rows

	account
}

// binding is a table in one of the views that have its definition.
type binding struct {
	view *store.View
	def  *schema.Table
	store.Trail
}

func nameOf(trail store.Trail) name { return name{trail.Field, trail.Revision} }

func (t *Table) name() name { return nameOf(t.bound.Load().Trail) }

// Latest returns the latest version that the process has, or nil. It may be stale, so it serves only for estimates,
// and as the argument of At.
func (t *Table) Latest() *Rows {
	if t == nil {
		return nil
	}
	return t.current.Load()
}

// Reaches reports whether At can do without a newer past.
func (t *Table) Reaches(latest *Rows, past *changelog.Past) bool {
	return latest.head <= past.Head() || t.nearest(nil, past.Base()).isAt(past.Base())
}

// At returns the version of a snapshot, or nil if the table must be read from Redis. The past
// should have been brought up to date after the call of Latest.
func (t *Table) At(ctx context.Context, latest *Rows, past *changelog.Past) *Rows {
	base := past.Base()
	if past.Err() != nil {
		return nil
	}
	if latest.head <= base || t.nearest(nil, base).isAt(base) {
		return t.advance(ctx, latest, base)
	}
	// Putting back more rows than this takes longer than most reads from Redis.
	const most = 2000
	if latest.head > past.Head() || past.Changed() > most {
		return nil
	}
	later := t.advance(ctx, latest, past.Head())
	if later == nil || !t.takeTurn(ctx) {
		return nil
	}
	defer t.endTurn()
	rows := later.next(base)
	for was, is := range past.Rows() {
		rows.change(is, was)
	}
	t.keep(rows)
	return rows
}

func (r *Rows) isAt(head changelog.Position) bool { return r != nil && r.head == head }

// advance returns the version at a head, or nil. It starts from a given one, unless it has one that is nearer.
func (t *Table) advance(ctx context.Context, from *Rows, head changelog.Position) *Rows {
	if from.isAt(head) {
		return from
	}
	if from = t.nearest(from, head); from.isAt(head) {
		return from
	}
	if !t.takeTurn(ctx) {
		return nil
	}
	defer t.endTurn()
	if from = t.nearest(from, head); from == nil || from.isAt(head) {
		return from
	}
	rows, changes := from.next(head), int64(0)
	err := t.bound.Load().Log.Replay(ctx, from.head, head, func(before, after schema.Row) {
		rows.change(before, after)
		changes++
	})
	t.changes.Add(changes)
	switch {
	case err == nil:
		t.publish(rows)
		return rows
	case ctx.Err() != nil:
	case errors.Is(err, changelog.ErrOutrun) && from != t.current.Load():
		// The log no longer goes back to an earlier version, which says nothing against the latest.
	default:
		t.drop(outrun)
	}
	return nil
}

// nearest returns the latest version that is not after a head, among those kept and another, or nil.
func (t *Table) nearest(other *Rows, head changelog.Position) (best *Rows) {
	consider := func(r *Rows) {
		if r != nil && r.head <= head && (best == nil || r.head > best.head) {
			best = r
		}
	}
	consider(t.current.Load())
	if best.isAt(head) {
		return best
	}
	consider(other)
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, r := range t.recent {
		consider(r)
	}
	return best
}

func (t *Table) takeTurn(ctx context.Context) bool {
	select {
	case t.turn <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (t *Table) endTurn() { <-t.turn }

// publish makes a version the latest, unless there is a later one or the table has been dropped.
func (t *Table) publish(rows *Rows) {
	old := t.current.Load()
	if old == nil || old.head > rows.head || !t.current.CompareAndSwap(old, rows) {
		t.keep(rows)
		return
	}
	t.keep(old)
	growth := rows.size() - old.size()
	if !t.all.budget.reserve(growth) {
		t.all.budget.used.Add(growth)
		t.drop(tooLarge)
	}
}

func (t *Table) keep(rows *Rows) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.recent) == keptVersions {
		t.recent = slices.Delete(t.recent, 0, 1)
	}
	if t.current.Load() != nil {
		t.recent = append(t.recent, rows)
	}
}

// forgetVersions frees the rows that only earlier versions have, which the budget does not count.
func (t *Table) forgetVersions() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.recent = nil
}

// admit makes the table resident. The budget must count the rows already.
func (t *Table) admit(rows *Rows) {
	t.settle(notRead)
	t.fetched.Store(0)
	t.all.budget.enlist(t, true)
	t.current.Store(rows)
}

// drop lets go of the copy. The statements that have a version keep it.
func (t *Table) drop(why obstacle) {
	rows := t.current.Swap(nil)
	if rows == nil {
		return
	}
	t.all.budget.used.Add(-rows.size())
	t.all.budget.enlist(t, false)
	t.forgetVersions()
	t.settle(why)
}
