package index

import (
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
)

// FilteredPage is a page of a primary or sorted index whose rows the server has tested, at the snapshot.
type FilteredPage struct {
	// Tested counts the entries, and Last is the member of the last one, or empty if the range has ended.
	Tested int
	Last   string
	passed []Item
}

// Add appends a row that has passed.
func (p *FilteredPage) Add(member string, row schema.Row) {
	p.passed = append(p.passed, Item{Row: row, member: member})
}

// FilterRequest returns the request for the cursor's next n members, if their page can be a FilteredPage.
func (c *Cursor) FilterRequest(n int) (_ Request, ok bool) {
	if len(c.items) > 0 || len(c.rest) == 0 {
		return Request{}, false
	}
	next, ok := c.rest[0].(lexCursor)
	if !ok || next.skip > 0 {
		return Request{}, false
	}
	lo, hi := next.ends()
	return next.rangeCommand("BYLEX", lo, hi, next.desc, 0, n), true
}

// TakeFiltered moves past the page that has answered FilterRequest, and returns its rows in order.
func (c *Cursor) TakeFiltered(filtered *FilteredPage) (rows []schema.Row) {
	next, _ := c.rest[0].(lexCursor)
	p := page{entries: filtered.passed}
	if filtered.Last != "" {
		// This entry has no row. It only marks the page's end.
		p.entries = append(p.entries, Item{member: filtered.Last})
		next.continueAfter(&p)
	}
	c.rest = append(p.rest, c.rest[1:]...)
	slices.SortFunc(p.entries, next.compare)
	for _, e := range p.entries {
		if e.Row != nil {
			rows = append(rows, e.Row)
		}
	}
	return rows
}
