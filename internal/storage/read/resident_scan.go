package read

import (
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/index"
	"github.com/relkey/relkey/internal/storage/resident"
)

// Resident reports whether the scan is served by resident rows, given the indexes that it reads and
// whether it only gets rows by key. If so, Walk and Row take the place of cursors, Load, Pending and Meet.
func (s *Scan) Resident(indexes []*schema.Index, lookups bool) (_ bool, err error) {
	r := s.reader
	// A transaction gets rows by key itself, to find its own or to pin them one by one.
	if lookups && (s.dirty || r.checksReads()) {
		return false, nil
	}
	s.resident, err = r.residentRows(s.Table, indexes...)
	r.useOf(s.Table).visit()
	return s.resident != nil, err
}

// Lookups returns the index in which to get rows by key, for a scan that does only that.
// The scan is taken to get n rows.
func (s *Scan) Lookups(ix *schema.Index, n int) resident.Index {
	s.reader.noteRows(s.Table, n)
	return s.resident.Index(s.Table, ix)
}

// Walk hands visit each row of some ranges once, in the query's order and after the first skip, until that
// returns false. The rows are shared, and good for ever. With them come all that the transaction has
// written to the table, whatever their ranges.
func (s *Scan) Walk(ranges []index.Range, skip int, visit func(schema.Row) bool) error {
	w := walk{Scan: s, visit: visit, skip: skip, notes: s.reader.checksReads()}
	if repeats(s.Table, ranges) {
		w.seen = map[*value.Value]bool{}
	}
	more := true
	for more && len(ranges) > 0 {
		n := 1
		for n < len(ranges) && ranges[n].Index == ranges[0].Index {
			n++
		}
		more, ranges = w.index(ranges[:n]), ranges[n:]
	}
	s.reader.noteRows(s.Table, w.rows)
	for _, row := range s.Pending() {
		more = more && visit(row)
	}
	return w.err
}

// repeats reports whether some ranges may lead to a row twice.
func repeats(t *schema.Table, ranges []index.Range) bool {
	return slices.ContainsFunc(ranges, func(r index.Range) bool {
		list := t.Columns[r.Index.Columns[0]].Type.Base == value.TypeList
		return r.Index != ranges[0].Index || list && len(ranges)+len(r.Tuples) > 2
	})
}

// walk is the state of one Walk.
type walk struct {
	*Scan
	visit func(schema.Row) bool
	skip  int
	// notes is set if what is read goes into the transaction's footprint.
	notes bool
	// seen is nil if no row can come twice.
	seen map[*value.Value]bool
	rows int
	err  error
}

// index walks some ranges of one index, and reports whether to go on.
func (w *walk) index(ranges []index.Range) bool {
	r, ix := w.reader, ranges[0].Index
	x, entries := r.Bind(&w.Query, ix), w.resident.Index(w.Table, ix)
	if w.notes {
		x.NoteValues(ranges)
	}
	below := len(r.copies.stretches)
	r.copies.stretches = x.AppendStretches(r.copies.stretches, ranges, w.Order)
	defer func() { r.copies.stretches = r.copies.stretches[:below] }()
	for _, whole := range r.copies.stretches[below:] {
		if rest, some := w.pass(entries, whole); some && !entries.Walk(rest, func(row schema.Row) bool {
			// A result may be left open at any row, so the footprint keeps up.
			if w.notes {
				x.NoteStretch(whole, row)
			}
			return w.offer(row)
		}) {
			return false
		}
		if w.notes {
			x.NoteStretch(whole, nil)
		}
	}
	return true
}

// pass skips entries by their ranks where it can. It returns what is left of a stretch, if anything.
func (w *walk) pass(entries resident.Index, s index.Stretch) (rest index.Stretch, some bool) {
	if w.skip == 0 || s.Split > 0 || w.seen != nil || w.dirty {
		return s, true
	}
	if n := entries.Count(s); n <= w.skip {
		w.skip -= n
		return s, false
	}
	rest, w.skip = entries.Skip(s, w.skip), 0
	return rest, true
}

// offer hands on a row, unless it is to be left out. It reports whether to go on.
func (w *walk) offer(row schema.Row) bool {
	w.rows++
	if w.rows%index.PageSize == 0 {
		w.err = w.reader.Ctx.Err()
	}
	switch {
	case w.err != nil:
		return false
	case w.dirty && w.reader.rows.tx.Touched(w.Table, row), w.seen != nil && w.seen[&row[0]]:
		return true
	case w.seen != nil:
		w.seen[&row[0]] = true
		w.err = w.Budget.Add(index.EntryOverhead)
	}
	if w.skip > 0 {
		w.skip--
		return true
	}
	return w.err == nil && w.visit(row)
}
