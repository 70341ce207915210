package txn

import (
	"context"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/changelog"
	"github.com/relkey/relkey/internal/storage/lock"
	"github.com/relkey/relkey/internal/storage/store"
)

// ErrDone is returned by a transaction that has ended.
var ErrDone = fault.New(fault.ErrInvalid, "the transaction has ended")

// Isolation is a level of SQL.
type Isolation uint8

// The levels.
const (
	Serializable Isolation = iota
	RepeatableRead
	ReadCommitted
)

// Options say how a transaction deals with others. The zero value is serializable, and takes no locks.
type Options struct {
	Isolation Isolation
	// Locks makes writes and locking reads wait for each other, as in InnoDB.
	Locks bool
	// Owner, if set, has locked the tables whole already, and outlives the transaction. No statement locks then.
	Owner *lock.Owner
	// Replicas lets a transaction that only reads do so from a replica.
	Replicas bool
	// wholeTables locks tables in place of their rows.
	wholeTables bool
}

// slot names the place of one row: by its primary key, or by a unique value.
type slot struct {
	index *schema.Index
	id    string
}

// Tx is a transaction. It belongs to one goroutine, and must be committed or closed.
type Tx struct {
	view    *store.View
	options Options
	// current is the snapshot that the commit's checks start from, and plain that of unchecked reads.
	current, plain *changelog.Snapshot
	statement      *statement
	// finishStream is set while the last statement's result is still being read.
	finishStream func()

	// pins are the checks that the commit starts with. reads has the rest of what was read, and
	// an entry for every table or partition that has a pin.
	pins        map[slot]store.Op
	pinnedBytes int
	reads       footprints
	// present has the slots that were read under their locks, apart from the snapshot, in presentReads calls.
	present      map[slot]bool
	presentReads int

	// owner is nil until a lock is needed. ranges is the part of reads that is locked, by the notes.
	owner  *lock.Owner
	ranges footprints
	notes  map[*schema.Table]string
	// arrivals are by table or partition; see ranges.go.
	arrivals map[*schema.Table]*arrivals

	// own is what the transaction has put in each slot; nil is no row.
	own map[slot]schema.Row
	// written lists, for each table, the primary slots in own.
	written map[*schema.Table][]slot
	// versions has every row that was put in own, for pendingLike.
	versions map[*schema.Table]*versions
	// unindexed marks the rows in own that no search finds; see words.go.
	unindexed map[slot]bool
	// unread has the stored rows that were only added to; see addBlindly.
	unread map[slot]schema.Row
	log    []store.Op
	// cascades has the changes that foreign keys will make, by their cause's place in log.
	cascades map[int][]store.Op
	changed  int
	undo     []func()
	// savepoints are in the order in which they were set.
	savepoints []*Savepoint
	// done says that it has ended, and committed that its writes took effect.
	done, committed bool
}

// Begin starts a transaction on the tables of a view. It sends nothing.
func Begin(v *store.View, o Options) *Tx {
	tx := &Tx{
		view: v, options: o, owner: o.Owner, current: newSnapshot(v),
		pins: map[slot]store.Op{}, reads: footprints{},
		own: map[slot]schema.Row{}, written: map[*schema.Table][]slot{},
	}
	tx.statement = &statement{snapshot: tx.current, checked: true, reads: tx.reads}
	return tx
}

func newSnapshot(v *store.View) *changelog.Snapshot {
	s := &changelog.Snapshot{}
	v.At(s).Keep()
	return s
}

// Close ends the transaction and frees its locks. Unless it has committed, that takes back its writes.
func (tx *Tx) Close(ctx context.Context) {
	tx.done = true
	if !tx.committed {
		tx.Rewind(Mark{})
	}
	tx.letGo(ctx)
}

// letGo frees what the transaction holds outside itself.
func (tx *Tx) letGo(ctx context.Context) {
	if tx.owner != nil && tx.owner != tx.options.Owner {
		tx.owner.Close(ctx)
	}
	tx.current.Close()
	if tx.plain != nil {
		tx.plain.Close()
	}
}

// Options returns what the transaction has begun with.
func (tx *Tx) Options() Options { return tx.options }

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
	// A partition has a key of its own for the value.
	return slot{ix, tx.view.Keys(tx.view.PartOf(t, row)).Pattern(ix).Key(row)}, true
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
		tx.reveal(t, s)
		if row := tx.own[s]; row != nil {
			rows = append(rows, slices.Clone(row))
		}
	}
	return rows
}
