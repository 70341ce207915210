// Package read is the one way by which a statement reads tables. A Reader offers three things:
//
//   - rows by key: GetLeading and Lookup, which Rows also offers without a statement;
//   - cursors: Open and Fill for ranges of an index, with a Scan to load their rows; ScanSet and
//     Contains for set expressions; Nearest for a geo index;
//   - counts: Count, CountSet and Rank.
//
// Each call passes through the same layers, from the top:
//
//   - The transaction, here. It hides the stored rows that it has changed, adds its own, and remembers
//     what was used so that the commit can check it. Counts and set expressions see only the server,
//     so the planner does not use them on a table that is Dirty.
//   - Resident rows, in package resident. Where the process has a table at the statement's moment, a
//     Scan walks that copy and Count counts in it, and the layers below are not asked (resident.go).
//   - Partitions and index kinds, in package index. A cursor only says what to send and parses the
//     replies, so many share a round trip. The cursors of several partitions are merged by their
//     entries, before any row is fetched.
//   - The snapshot. Rows come through store.SnapshotReader, which puts in the old version of any that
//     has changed. Index commands pass through source.Send, and the cursors rewind their replies.
//
// These invariants hold:
//
//   - All that a Reader gives is of one moment, in each hash slot. A scan's caller still checks its
//     filter on each row, and drops repeats where Cursor.MayRepeat says so.
//   - Each pipeline ends with a check of its tables' revisions, and fails with store.ErrStale rather than
//     decode data by an old definition.
//   - A lost key is fault.ErrDamaged, not a shorter answer. An index that lists every row is compared in size
//     with the table once in a statement, and a row that is not found is looked up in its indexes.
//   - No command does unbounded work, and whatever is gathered counts against the statement's memory.
package read

import (
	"context"
	"errors"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/changelog"
	"github.com/relkey/relkey/internal/storage/index"
	"github.com/relkey/relkey/internal/storage/resident"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/storage/txn"
)

// Reader reads for one statement. It is not safe for concurrent use, and must not be
// copied once it has begun.
type Reader struct {
	index.Session
	rows Rows
	// stored reads at the transaction's snapshot, or else at the statement's own.
	stored   store.SnapshotReader
	snapshot changelog.Snapshot
	// reads counts the calls to the server.
	reads int
	// refusal, if set, is the answer to any read.
	refusal error
	// checked lists the indexes that have been found whole.
	checked []store.SizeCheck
	copies  copies
}

// Begin starts a statement, in a transaction unless tx is nil. Rows are taken from the arena.
func (r *Reader) Begin(ctx context.Context, v *store.View, tx *txn.Tx, arena *schema.Arena, memory index.Memory) {
	r.rows, r.checked, r.stored = In(v, tx), nil, v.At(&r.snapshot)
	if tx != nil {
		r.stored = tx.Reader()
	}
	r.Ctx, r.Conn, r.Source = ctx, v.Conn(), (*source)(r)
	r.Arena, r.Memory = arena, memory
}

// ErrNeedsTransaction is the answer to the first read of a write that runs outside a transaction.
var ErrNeedsTransaction = errors.New("a write that reads must run in a transaction")

// BeginWrite says that the statement writes, and to which tables.
func (r *Reader) BeginWrite(targets ...*schema.Table) {
	if r.rows.tx == nil {
		r.refusal = ErrNeedsTransaction
		return
	}
	for _, t := range targets {
		r.rows.tx.Target(t)
	}
}

func (r *Reader) beforeRead() error {
	// Most statements are over before their snapshot could grow old.
	const few = 4
	r.reads++
	if r.reads == few && r.rows.tx == nil {
		r.stored.Keep()
	}
	return r.refusal
}

// Stream says that the statement may pause between its reads, until done is called.
// A transaction calls finish if it needs the rest to be read first.
func (r *Reader) Stream(finish func()) (done func()) {
	if r.rows.tx != nil {
		return r.rows.tx.Stream(finish)
	}
	r.stored.Keep()
	return r.End
}

// End says that the statement reads no more.
func (r *Reader) End() { r.snapshot.Close() }

// Reset ends a statement, and keeps its buffers for the next.
func (r *Reader) Reset() {
	r.Session.Reset()
	*r = Reader{Session: r.Session, copies: r.copies.emptied()}
}

// AllowReplica lets a statement that writes nothing read from a replica. A transaction must have asked for that.
func (r *Reader) AllowReplica() {
	if r.rows.tx == nil || r.rows.tx.Options().Replicas {
		r.Ctx = r.Conn.AllowReplica(r.Ctx)
	}
}

// GetLeading is Rows.Get for as many leading tuples as have a few megabytes of rows, and at least one.
func (r *Reader) GetLeading(t *schema.Table, ix *schema.Index, tuples []schema.Row) ([]schema.Row, error) {
	r.noteRows(t, len(tuples))
	if r.rows.tx != nil {
		return r.rows.tx.GetLeading(r.Ctx, t, ix, tuples)
	}
	if err := r.beforeRead(); err != nil {
		return nil, err
	}
	return r.stored.GetLeading(r.Ctx, r.Arena, t, ix, tuples)
}

// Lookup is Rows.Lookup, for a statement that reads nothing else.
func (r *Reader) Lookup(t *schema.Table, ix *schema.Index, tuple schema.Row) (schema.Row, error) {
	return r.rows.Lookup(r.Ctx, r.Arena, t, ix, tuple)
}

// Locks reports whether the statement locks the rows that it meets.
func (r *Reader) Locks() bool { return r.rows.tx != nil && r.rows.tx.Locks() }

// Meet tells the transaction of a row that a scan has found, and whether it passes the scan's
// filter. It reports whether the scan yields the row.
func (r *Reader) Meet(t *schema.Table, row schema.Row, passes bool) (bool, error) {
	switch {
	case r.rows.tx == nil:
		return passes, nil
	case passes:
		return r.rows.tx.Use(r.Ctx, t, row)
	}
	return false, r.rows.tx.PassOver(t, row)
}

// Dirty reports whether a table has writes that its indexes on the server do not show.
func (r *Reader) Dirty(t *schema.Table) bool { return r.rows.tx != nil && r.rows.tx.Dirty(t) }

// Sweep removes expired rows. It must come before any read that trusts index entries without
// fetching their rows: a count, an offset or a set expression.
func (r *Reader) Sweep(tables ...*schema.Table) error {
	for _, t := range tables {
		if !t.Def.Options.Expires {
			continue
		}
		// The rows that have expired by the snapshot's time must all be gone.
		err := r.beforeRead()
		if err == nil {
			err = r.stored.Start(r.Ctx, r.rows.view.Parts(t)...)
		}
		if err == nil {
			err = r.rows.view.Writer().Sweep(r.Ctx, t)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Rank returns 1 plus the number of rows that come strictly before a row in a score index.
func (r *Reader) Rank(t *schema.Table, ix *schema.Index, key schema.Row, desc bool) (rank int64, err error) {
	if r.Dirty(t) {
		return 0, fault.New(fault.ErrUnsupported,
			"a rank cannot be read in a transaction that has written to the table").InTable(t.Name())
	}
	key, err = store.ExactKey(t, t.Primary, key)
	if err == nil {
		err = r.Sweep(t)
	}
	if err == nil && key != nil {
		rank, err = r.Handle(t, ix).Rank(key, desc)
	}
	if err == nil && rank == 0 {
		err = fault.New(fault.ErrNotFound, "no such row, or its value is NULL").InIndex(t.Name(), ix.Name)
	}
	return rank, err
}

// Scan turns the entries that cursors have read into rows. It shows the transaction's
// writes to tables that it had written to when the scan began.
type Scan struct {
	index.Query
	reader *Reader
	dirty  bool
	// resident is set by Resident.
	resident *resident.Rows
}

// Scan begins to read a table through its indexes.
func (r *Reader) Scan(q index.Query) Scan {
	q.Events = index.AnyChange
	if r.Locks() {
		// The rows that are there get locks of their own.
		q.Events, q.Filter = index.Enters, nil
	}
	return Scan{Query: q, reader: r, dirty: r.Dirty(q.Table)}
}

// Pending returns the rows that no cursor will find, because the transaction has not sent them
// yet. They are not confined to any range.
func (s *Scan) Pending() []schema.Row {
	if !s.dirty {
		return nil
	}
	return s.reader.rows.tx.Pending(s.Table)
}

// Load returns the rows of the leading entries, and at least one, that were read from the indexes via.
// An entry has none if its row has gone or the transaction has changed it, and several for a repeated
// pair of a link table. If the entries cover all columns that are needed, nothing is fetched.
func (s *Scan) Load(located []schema.Row, via []*schema.Index, covered bool) (groups [][]schema.Row, err error) {
	r, t := s.reader, s.Table
	r.noteRows(t, len(located))
	if covered || t.Layout == schema.Link && len(via) == 1 && via[0] == t.Primary {
		groups = make([][]schema.Row, len(located))
		for i := range located {
			groups[i] = located[i : i+1]
		}
	} else {
		groups, err = r.stored.LoadLeading(r.Ctx, r.Arena, t, located, via, s.Columns)
	}
	if err != nil || !s.dirty {
		return groups, err
	}
	for i, rows := range groups {
		groups[i] = slices.DeleteFunc(rows, func(row schema.Row) bool { return r.rows.tx.Touched(t, row) })
	}
	return groups, nil
}
