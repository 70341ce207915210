package read

// Which version of a resident table a statement reads, and which of its reads that serves.

import (
	"context"
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/changelog"
	"github.com/relkey/relkey/internal/storage/index"
	"github.com/relkey/relkey/internal/storage/resident"
	"github.com/relkey/relkey/internal/storage/store"
)

// copies is what a Reader knows of resident tables.
type copies struct {
	all  *resident.Tables
	uses []use
	// found is set once each use has its rows, or is known to have none.
	found bool
	// stretches is a stack, since a scan's caller starts other scans.
	stretches []index.Stretch
}

// use is a table that the statement may read.
type use struct {
	table *schema.Table
	// known is nil if nothing is kept of the table. rows is nil if it is read from Redis.
	known   *resident.Table
	rows    *resident.Rows
	visited bool
}

// emptied returns the buffers for the next statement.
func (c *copies) emptied() copies {
	clear(c.uses)
	return copies{uses: c.uses[:0], stretches: c.stretches[:0]}
}

// Consult tells the reader of the namespace's resident tables, which may be nil.
func (r *Reader) Consult(all *resident.Tables) { r.copies.all = all }

// Expect lists all the tables of a query that may be served from resident rows. No other statement is.
func (r *Reader) Expect(tables []*schema.Table) {
	if r.Locks() || r.copies.all == nil {
		return
	}
	for _, t := range tables {
		known := r.copies.all.Of(r.rows.view, t)
		if known != nil {
			known.Expect(r.Ctx)
		}
		r.copies.uses = append(r.copies.uses, use{table: t, known: known})
	}
}

// useOf returns nil for a table that Expect has not named, or of which nothing is kept.
func (r *Reader) useOf(t *schema.Table) *use {
	for i := range r.copies.uses {
		if u := &r.copies.uses[i]; u.table == t && u.known != nil {
			return u
		}
	}
	return nil
}

// noteRows counts rows that have been read towards their table's being resident.
func (r *Reader) noteRows(t *schema.Table, n int) {
	if u := r.useOf(t); u != nil {
		u.known.Note(n)
	}
}

// Obstacle says why a table that is read enough is not resident, or is empty.
func (r *Reader) Obstacle(t *schema.Table) string {
	if u := r.useOf(t); u != nil {
		return u.known.Obstacle()
	}
	return ""
}

// AllResident reports whether every table of the statement is, once a scan has begun.
func (r *Reader) AllResident() bool {
	return !slices.ContainsFunc(r.copies.uses, func(u use) bool { return u.rows == nil })
}

// residentRows returns a table at the statement's moment, or nil if some of its indexes must be read from Redis.
func (r *Reader) residentRows(t *schema.Table, indexes ...*schema.Index) (*resident.Rows, error) {
	if !r.copies.found {
		r.copies.found = true
		if err := r.findVersions(); err != nil {
			return nil, err
		}
	}
	u := r.useOf(t)
	if u == nil || u.rows == nil {
		return nil, nil
	}
	for _, ix := range indexes {
		if !resident.Keeps(ix) || !index.Notable(ix) && r.checksReads() {
			return nil, nil
		}
	}
	return u.rows, nil
}

// checksReads reports whether a commit depends on what the statement reads.
func (r *Reader) checksReads() bool { return r.rows.tx != nil && r.rows.tx.Checks() }

// findVersions gives each resident table of the statement its rows, in one round trip at most.
func (r *Reader) findVersions() error {
	var few [4]*resident.Table
	tables := few[:0]
	// A reading is the start of a statement's own snapshot, on the primary, and does not have the server's time.
	fresh := r.rows.tx == nil && r.snapshot.Moments() == 0 && !r.Conn.MayLag(r.Ctx)
	for i := range r.copies.uses {
		u := &r.copies.uses[i]
		u.rows = u.known.Latest()
		if u.rows != nil {
			tables = append(tables, u.known)
		}
		fresh = fresh && !u.table.Def.Options.Expires && (u.rows == nil || u.known.Together(tables[0]))
	}
	if len(tables) == 0 {
		return nil
	}
	if fresh {
		reading, err := resident.Read(r.Ctx, tables)
		if err != nil {
			return r.withoutVersions(err)
		}
		if reading.Whole {
			r.startAt(reading)
			return nil
		}
	}
	return r.joinSnapshot()
}

// withoutVersions takes back the rows that have not been checked, and returns the reason.
func (r *Reader) withoutVersions(err error) error {
	for i := range r.copies.uses {
		r.copies.uses[i].rows = nil
	}
	return err
}

// startAt makes a reading the statement's moment.
func (r *Reader) startAt(reading *resident.Reading) {
	r.snapshot.StartAt(&reading.Origin)
	next := 0
	for i := range r.copies.uses {
		u := &r.copies.uses[i]
		if u.rows != nil {
			u.rows = reading.Rows(r.Ctx, next)
			next++
		}
	}
	for _, u := range r.copies.uses {
		if u.rows == nil || slices.ContainsFunc(u.table.Indexes, mayNeedRedis) {
			// The snapshot must be kept from now on, however late Redis is read.
			r.snapshot.Of(reading.Heads[0].Log)
			return
		}
	}
}

// mayNeedRedis reports whether a query may read an index in Redis although its table is resident.
func mayNeedRedis(ix *schema.Index) bool { return ix.Groups() || !resident.Keeps(ix) }

// joinSnapshot finds the versions of the snapshot that the statement has, or starts it.
func (r *Reader) joinSnapshot() error {
	var behind []*schema.Table
	for _, u := range r.copies.uses {
		if u.rows != nil && (r.stored.Behind(u.table) || !u.known.Reaches(u.rows, r.stored.Past(u.table))) {
			behind = append(behind, u.table)
		}
	}
	if len(behind) > 0 {
		if err := r.stored.Sync(r.Ctx, behind...); err != nil {
			return r.withoutVersions(err)
		}
	}
	for i := range r.copies.uses {
		if u := &r.copies.uses[i]; u.rows != nil {
			u.rows = u.known.At(r.Ctx, u.rows, r.stored.Past(u.table))
		}
	}
	return nil
}

// CountsResident reports whether Count reads no Redis for an index.
func (r *Reader) CountsResident(t *schema.Table, ix *schema.Index) (bool, error) {
	rows, err := r.residentRows(t, ix)
	return rows != nil, err
}

// Count returns the number of entries in each of n ranges of an index, which it asks for one at a time.
func (r *Reader) Count(
	t *schema.Table, ix *schema.Index, n int, rangeAt func(i int) (index.Range, error),
) ([]int64, error) {
	rows, err := r.residentRows(t, ix)
	if err != nil {
		return nil, err
	} else if rows == nil {
		return r.Session.Count(t, n, rangeAt)
	}
	r.useOf(t).visit()
	x, totals := r.Handle(t, ix), make([]int64, n)
	for i := range totals {
		in, err := rangeAt(i)
		if err != nil {
			return nil, err
		}
		ranges := []index.Range{in}
		if r.checksReads() {
			x.NoteValues(ranges)
		}
		for _, s := range x.AppendStretches(nil, ranges, index.Order{}) {
			totals[i] += int64(rows.Index(t, ix).Count(s))
			if r.checksReads() {
				x.NoteStretch(s, nil)
			}
		}
	}
	return totals, r.Ctx.Err()
}

func (u *use) visit() {
	if u != nil && !u.visited {
		u.visited = true
		u.known.Visit()
	}
}

// Estimate returns about how many entries a range has, if resident rows can tell. It sends nothing.
func (r *Reader) Estimate(t *schema.Table, in index.Range) (n float64, ok bool) {
	rows := r.copies.all.Of(r.rows.view, t).Latest()
	if rows == nil || !resident.Keeps(in.Index) {
		return 0, false
	}
	for _, s := range r.Handle(t, in.Index).AppendStretches(nil, []index.Range{in}, index.Order{}) {
		n += float64(rows.Index(t, in.Index).Count(s))
	}
	return n, true
}

// OpenForLoad is the resident.Opener.
func OpenForLoad(ctx context.Context, v *store.View, t *schema.Table) (resident.Snapshot, error) {
	return OpenTables(ctx, v, []*schema.Table{t})
}

// Past returns how a table has changed from the moment until now.
func (a *Tables) Past(ctx context.Context, t *schema.Table) (*changelog.Past, error) {
	err := a.reader.stored.Sync(ctx, t)
	return a.reader.stored.Past(t), err
}
