package read

import (
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/index"
	"github.com/relkey/relkey/internal/storage/store"
)

// CanFilter reports whether the server can test the rows of the scan. A transaction must meet
// all rows itself, to lock them or to put its own in their place.
func (s *Scan) CanFilter() bool {
	rows := s.reader.rows
	return rows.tx == nil && s.Columns != nil && rows.view.CanFilter(s.Table)
}

// Filtered has the server test the rows of a cursor's next entries, at most size, and fetch those that may
// meet a condition. It may stop once it has found want rows. It also returns how many it has tested. If it
// reports false the cursor has not moved, and its page must be read by Fill and Load.
func (s *Scan) Filtered(c *index.Cursor, condition store.Formula, want, size int) (_ []schema.Row, tested int, ok bool, _ error) {
	r, filter := s.reader, store.Filter{Condition: condition, Needed: s.Columns, Want: want}
	size = min(size, filter.MostEntries())
	request, ok := c.FilterRequest(size)
	if !ok {
		return nil, 0, false, nil
	}
	if err := r.beforeRead(); err != nil {
		return nil, 0, false, err
	}
	page, err := r.stored.ReadFiltered(r.Ctx, r.Arena, request, size, filter)
	if page == nil {
		return nil, 0, false, err
	}
	r.noteRows(s.Table, page.Tested)
	return c.TakeFiltered(page), page.Tested, true, nil
}
