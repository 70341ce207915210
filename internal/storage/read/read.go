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
//   - Partitions and index kinds, in package index. A cursor only says what to send and parses the
//     replies, so many share a round trip. The cursors of several partitions are merged by their
//     entries, before any row is fetched.
//   - The server, through store.Reader. Index commands pass through source.Send, and rows through Rows
//     and Scan.Load. A new layer, such as a snapshot or a cache of rows, belongs in those calls.
//
// These invariants hold:
//
//   - A row is read whole at one moment, but an entry and its row are not. So an entry is only a hint:
//     the caller checks its filter on the row, and drops repeats where Cursor.MayRepeat says so.
//   - Each pipeline ends with a check of its tables' revisions, and fails with store.ErrStale rather than
//     decode data by an old definition.
//   - A lost key is fault.ErrDamaged, not a shorter answer. An index that lists every row is compared in size
//     with the table once in a statement, and a row that is not found is looked up in its indexes.
//   - No command does unbounded work, and whatever is gathered counts against the statement's memory.
package read

import (
	"context"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/index"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/storage/txn"
)

// Reader reads for one statement. It is not safe for concurrent use, and must not be
// copied once it has begun.
type Reader struct {
	index.Session
	rows Rows
	// checked lists the indexes that have been found whole.
	checked []store.SizeCheck
}

// Begin starts a statement, in a transaction unless tx is nil. Rows are taken from the arena.
func (r *Reader) Begin(ctx context.Context, v *store.View, tx *txn.Tx, arena *schema.Arena, memory index.Memory) {
	r.rows, r.checked = In(v, tx), nil
	r.Ctx, r.Conn, r.Source = ctx, v.Conn(), (*source)(r)
	r.Arena, r.Memory = arena, memory
}

// Reset ends a statement, and keeps its buffers for the next.
func (r *Reader) Reset() {
	r.Session.Reset()
	*r = Reader{Session: r.Session}
}

// AllowReplica lets a statement that writes nothing read from a replica. A transaction never does.
func (r *Reader) AllowReplica() {
	if r.rows.tx == nil {
		r.Ctx = r.Conn.AllowReplica(r.Ctx)
	}
}

// GetLeading is Rows.Get for as many leading tuples as have a few megabytes of rows, and at least one.
func (r *Reader) GetLeading(t *schema.Table, ix *schema.Index, tuples []schema.Row) ([]schema.Row, error) {
	return r.rows.getLeading(r.Ctx, r.Arena, t, ix, tuples)
}

// Lookup is Rows.Lookup within the statement.
func (r *Reader) Lookup(t *schema.Table, ix *schema.Index, tuple schema.Row) (schema.Row, error) {
	return r.rows.Lookup(r.Ctx, r.Arena, t, ix, tuple)
}

// Use notes that the statement's outcome depends on a row, so that a commit fails if it has changed.
func (r *Reader) Use(t *schema.Table, row schema.Row) error {
	if r.rows.tx == nil {
		return nil
	}
	return r.rows.tx.Pin(t, row)
}

// Dirty reports whether a table has writes that its indexes on the server do not show.
func (r *Reader) Dirty(t *schema.Table) bool { return r.rows.tx != nil && r.rows.tx.Dirty(t) }

// Sweep removes expired rows. It must come before any read that trusts index entries without
// fetching their rows: a count, an offset or a set expression.
func (r *Reader) Sweep(tables ...*schema.Table) error {
	for _, t := range tables {
		if err := r.rows.stored.Writer().Sweep(r.Ctx, t); err != nil {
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
}

// Scan begins to read a table through its indexes.
func (r *Reader) Scan(q index.Query) Scan { return Scan{Query: q, reader: r, dirty: r.Dirty(q.Table)} }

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
	if covered || t.Layout == schema.Link && len(via) == 1 && via[0] == t.Primary {
		groups = make([][]schema.Row, len(located))
		for i := range located {
			groups[i] = located[i : i+1]
		}
	} else {
		groups, err = r.rows.stored.LoadLeading(r.Ctx, r.Arena, t, located, via)
	}
	if err != nil || !s.dirty {
		return groups, err
	}
	for i, rows := range groups {
		groups[i] = slices.DeleteFunc(rows, func(row schema.Row) bool { return r.rows.tx.Touched(t, row) })
	}
	return groups, nil
}
