package index

import (
	"slices"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/schema"
)

// Item is an entry that has been read from an index.
type Item struct {
	// Row has the columns that the member encodes.
	Row    schema.Row
	member string
	score  float64
}

// cursor is the unread part of some range of an index. It only says what to send and parses
// the replies, so that many cursors can share a round trip.
type cursor interface {
	// request returns the commands that read about n entries.
	request(n int) []Request
	receive(replies []rueidis.RedisMessage, n int) (page, error)
}

// skipper is a cursor that may be able to pass over entries without reading them.
type skipper interface {
	canSkip() bool
	skipping(n int) cursor
}

// offset is how a skipper passes over entries.
type offset struct {
	// skip is the number that the server is to pass over, by rank.
	skip int
	// byReading is set once the server's ranks have proved not to be the snapshot's.
	byReading bool
}

// miscounted reports whether the server has passed over entries of an interval that has changed since
// the snapshot. Its reply is then of no use, and the entries must be read.
func (o *offset) miscounted(x Handle, in interval) bool {
	if o.skip == 0 || !x.editsOf(x.keyFor(nil)).touches(in) {
		return false
	}
	*o = offset{byReading: true}
	return true
}

// stream is cursors that are read one after the other.
type stream = []cursor

// page is what a cursor read.
type page struct {
	entries []Item
	// skipped counts the entries before them that were passed over.
	skipped int
	// rest reads on, one cursor after the other.
	rest []cursor
}

// Query says how the ranges of one table are to be read.
type Query struct {
	Table *schema.Table
	Order Order
	// Want is the number of entries that will probably do, or 0 for all.
	Want int
	// Columns, unless it is nil, are all that is needed of the rows.
	Columns []int
	// Budget counts the entries that must be gathered and sorted.
	Budget Budget
	// Events and Filter say which changes among the entries that are read would alter the outcome.
	Events Events
	Filter *Filter
}

// Cursor reads one stream of entries, merged over the partitions that may hold them.
type Cursor struct {
	// Size is the number of entries that the next page should have.
	Size int

	rest  stream
	items []Item
	// shared is set if other cursors were opened with it.
	shared bool
}

// Open returns the cursors for some ranges, in the order of their entries. It sends nothing,
// and may overwrite the ranges' lists.
func (r *Session) Open(q *Query, ranges []Range) []Cursor {
	var streams []stream
	for len(ranges) > 0 {
		x := r.Handle(q.Table, ranges[0].Index)
		x.query = q
		more, used := x.access().open(q, x, ranges)
		streams, ranges = append(streams, more...), ranges[used:]
	}
	streams = slices.DeleteFunc(streams, func(s stream) bool { return len(s) == 0 })
	if q.Order.Desc {
		slices.Reverse(streams)
	}
	cursors := make([]Cursor, len(streams))
	for i, s := range streams {
		cursors[i] = Cursor{rest: s, shared: len(streams) > 1}
	}
	return cursors
}

// MayRepeat reports whether a row that the cursor has found in an index may be found again, by
// it or by another cursor of the same range.
func (c *Cursor) MayRepeat(ix *schema.Index) bool {
	// SSCAN may give a member twice, and a list has a row under each of its elements.
	return ix.Groups() && (c.shared || !ix.Traits().Chunked)
}

// Exhausted reports whether every entry has been taken.
func (c *Cursor) Exhausted() bool { return len(c.rest)+len(c.items) == 0 }

// Page returns the entries that have been read and are due next.
func (c *Cursor) Page() []Item { return c.items[:min(c.Size, len(c.items))] }

// Ahead is the number of entries that the cursor may hold once it has read its next page.
func (c *Cursor) Ahead() int {
	n := max(c.Size, len(c.items))
	if len(c.rest) == 0 {
		return n
	}
	if merge, ok := c.rest[0].(*mergeCursor); ok {
		n = max(n, merge.partCount(merge.among)*merge.share(c.Size))
	}
	return n
}

// pageGrowth is how much larger each page of a cursor is than the one before.
const pageGrowth = 4

// Take removes the first n entries of the page. The next page is larger, up to limit.
func (c *Cursor) Take(n, limit int) []Item {
	taken := c.items[:n]
	c.items = c.items[n:]
	c.Size = min(max(pageGrowth*c.Size, lookahead), PageSize, limit)
	return taken
}

// Fill reads the next page of each cursor that lacks one, in shared round trips. It passes over
// the first skip entries, and returns how many are still to be passed.
func (r *Session) Fill(cursors []*Cursor, skip int) (_ int, err error) {
	// A cursor may need a few steps to fill a page: around ties, or to pass an offset.
	const mostSteps = 4
	for step := 0; err == nil && step < mostSteps && slices.ContainsFunc(cursors, (*Cursor).short); step++ {
		skip, err = r.step(cursors, skip)
	}
	return skip, err
}

func (c *Cursor) short() bool { return len(c.items) < c.Size && len(c.rest) > 0 }

// step is one round trip of Fill.
func (r *Session) step(cursors []*Cursor, skip int) (int, error) {
	var requests []Request
	var waiting []*Cursor
	var counts []int
	for _, c := range cursors {
		if c.short() {
			c.rest[0] = skipping(c.rest[0], skip)
			own := c.rest[0].request(c.asking(skip))
			requests = append(requests, own...)
			waiting, counts = append(waiting, c), append(counts, len(own))
		}
	}
	replies, err := r.Source.Send(requests)
	if err != nil {
		return skip, err
	}
	for i, c := range waiting {
		got, err := c.rest[0].receive(replies[:counts[i]], c.asking(skip))
		if err != nil {
			return skip, err
		}
		replies = replies[counts[i]:]
		skip -= got.skipped
		passed := min(skip, len(got.entries))
		skip -= passed
		if len(c.items) == 0 {
			c.items = got.entries[passed:]
		} else {
			c.items = append(c.items, got.entries[passed:]...)
		}
		c.rest = append(got.rest, c.rest[1:]...)
	}
	return skip, nil
}

// asking is the number of entries to ask for.
func (c *Cursor) asking(skip int) int {
	if s, ok := c.rest[0].(skipper); ok && s.canSkip() {
		return c.Size
	}
	return min(c.Size+skip, PageSize)
}

func skipping(c cursor, skip int) cursor {
	if s, ok := c.(skipper); ok && skip > 0 && s.canSkip() {
		return s.skipping(skip)
	}
	return c
}
