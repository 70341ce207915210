package index

import (
	"cmp"
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
)

// Entries and their rows are read in separate round trips, so a row may change in between.

// MayRepeat reports whether a row of the page that has just been taken may also be found
// by another page or cursor of the same range. The range's tuples have the given length.
func (c *Cursor) MayRepeat(q *Query, ix *schema.Index, fixed int, nulls bool) bool {
	// Only a row that keeps its place in the one range being read cannot come twice.
	if ix == q.Table.Primary || ix.Traits().Order == schema.ByMember && fixed >= len(ix.Columns) && !c.shared {
		return false
	}
	// SSCAN may give a member twice.
	scanned := ix.Groups() && !ix.Traits().Chunked
	return c.shared || c.pages > 1 || !c.Exhausted() || q.Order.Split > 0 || nulls || scanned
}

// KeepOrder deals with rows that changed between the reading of their entries and
// their own. Such a row is sorted into the page if its new place is there. Otherwise
// it is left for the scan to meet later, or the scan has passed it.
func (c *Cursor) KeepOrder(x Handle, o Order, entries []Item, groups [][]schema.Row) [][]schema.Row {
	end := entries[len(entries)-1]
	defer func() { c.last = &end }()
	current := func(row schema.Row) Item {
		if x.Traits().Order == schema.ByScore {
			return Item{Row: row, score: x.scoreOf(row)}
		}
		return Item{Row: row}
	}
	moved := false
	for i, rows := range groups {
		if len(rows) != 1 || x.compareIn(o, current(rows[0]), entries[i]) == 0 {
			continue
		}
		now := current(rows[0])
		early := c.last != nil && x.compareIn(o, now, *c.last) < 0 ||
			c.last == nil && c.shared && x.compareIn(o, now, entries[0]) < 0
		late := x.compareIn(o, now, end) > 0 && (!c.Exhausted() || !c.final)
		moved = true
		if early || late {
			groups[i] = nil
		}
	}
	if moved {
		groups = slices.DeleteFunc(groups, func(rows []schema.Row) bool { return len(rows) == 0 })
		slices.SortStableFunc(groups, func(a,
			b []schema.Row) int {
			return x.compareIn(o, current(a[0]), current(b[0]))
		})
	}
	return groups
}

// compareIn orders two entries as the scan reads them.
func (x Handle) compareIn(o Order, a, b Item) int {
	columns := x.keys.Order(x.Index)
	split := cmp.Or(o.Split, len(columns))
	if x.Traits().Order == schema.ByScore {
		if a.score != b.score || o.Split == 0 {
			return Directed(cmp.Compare(a.score, b.score), o.Desc)
		}
		split = 0
	}
	for i, column := range columns {
		order := value.Compare(a.Row[column], b.Row[column], x.table.Columns[column].Type.Collation)
		if order != 0 {
			return Directed(order, i < split && o.Desc || i >= split && o.TiesDesc)
		}
	}
	return 0
}
