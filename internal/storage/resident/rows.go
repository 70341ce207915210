package resident

import (
	"slices"
	"sort"

	"github.com/tidwall/btree"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/changelog"
	"github.com/relkey/relkey/internal/storage/index"
	"github.com/relkey/relkey/internal/storage/keys"
)

// Rows is a table at one head of its log. It is safe for concurrent use, and the rows that it gives must not be changed.
type Rows struct {
	head changelog.Position
	// indexes are the primary one, and then the table's own, in their order.
	indexes []Index
	// bytes is what rows and packed entries take, and added counts the entries that have come since the load.
	bytes, added int64
	// packed is what the texts of the load take. They stay while any of their neighbours does,
	// and replaced is the bytes of all texts that have gone since.
	packed, replaced int64
}

// Index is one index of Rows.
type Index struct {
	*layout
	// tree is nil for an index that is not kept.
	tree *btree.BTreeG[entry]
}

// Keeps reports whether a copy of a table has one of its indexes.
func Keeps(ix *schema.Index) bool {
	return ix.Ready() && ix.Traits().Order != schema.ByLocation && !ix.IsMirror()
}

// Index returns one that is kept. The table may be of any view that has the same revision.
func (r *Rows) Index(t *schema.Table, ix *schema.Index) Index {
	return r.indexes[1+slices.Index(t.Indexes, ix)]
}

// Len returns the number of rows.
func (r *Rows) Len() int { return r.indexes[0].tree.Len() }

// size returns the bytes that the version takes of the heap.
func (r *Rows) size() int64 {
	if r == nil {
		return 0
	}
	entries := 0
	for _, x := range r.indexes {
		if x.tree != nil {
			entries += x.tree.Len()
		}
	}
	return r.bytes + slackBytes*min(r.added, int64(entries)) + min(r.replaced, r.packed)
}

// Row returns the one, or nil, that a tuple identifies in a primary or unique index.
func (x Index) Row(tuple schema.Row) (row schema.Row) {
	var buffer [64]byte
	text := buffer[:0]
	for i, v := range tuple {
		text = keys.AppendField(text, x.types[i], v)
	}
	first := entry{key: keyOf(text)}
	if len(tuple) == len(x.columns) {
		found, _ := x.tree.Get(first)
		return found.row
	}
	// This is keys.After.
	text[len(text)-1]++
	end := keyOf(text)
	x.tree.Ascend(first, func(e entry) bool {
		if e.less(end) {
			row = e.row
		}
		return false
	})
	return row
}

// Walk hands the rows of a stretch to visit, until that returns false. It reports whether it has come to the end.
func (x Index) Walk(s index.Stretch, visit func(schema.Row) bool) bool {
	for more := s.Split > 0; more; {
		var first key
		empty := x.each(s, func(e entry) bool {
			first = e.key
			return false
		})
		if empty {
			return true
		}
		var run index.Stretch
		run, s, more = s.Run(first.String())
		if !x.Walk(run, visit) {
			return false
		}
	}
	return s.Split > 0 || x.each(s, func(e entry) bool { return visit(e.row) })
}

// each is Walk in the order of the tree, either way round.
func (x Index) each(s index.Stretch, visit func(entry) bool) bool {
	lo, hi, open, more := keyOf(s.Lo), keyOf(s.Hi), s.Hi == "", true
	step := func(e entry) bool {
		switch {
		case s.Desc && e.less(lo):
			return false
		case open || e.less(hi):
			more = visit(e)
			return more
		}
		// Going down starts at hi, which is left out.
		return s.Desc
	}
	switch {
	case !s.Desc:
		x.tree.Ascend(entry{key: lo}, step)
	case open:
		x.tree.Reverse(step)
	default:
		x.tree.Descend(entry{key: hi}, step)
	}
	return more
}

// Count returns the number of entries in a stretch.
func (x Index) Count(s index.Stretch) int {
	// Finding two ranks takes as long as passing this many entries.
	const few = 200
	n := 0
	if x.each(s, func(entry) bool { n++; return n < few }) {
		return n
	}
	lo, hi := x.ranks(s)
	return hi - lo
}

// Skip returns what is left of a stretch after its first n entries. It must have more, and no Split.
func (x Index) Skip(s index.Stretch, n int) index.Stretch {
	lo, hi := x.ranks(s)
	if s.Desc {
		e, _ := x.tree.GetAt(hi - n)
		s.Hi = e.String()
	} else {
		e, _ := x.tree.GetAt(lo + n)
		s.Lo = e.String()
	}
	return s
}

// ranks returns how many entries come before each end of a stretch.
func (x Index) ranks(s index.Stretch) (lo, hi int) {
	rank := func(k key) int {
		return sort.Search(x.tree.Len(), func(i int) bool {
			e, _ := x.tree.GetAt(i)
			return !e.less(k)
		})
	}
	if s.Hi == "" {
		return rank(keyOf(s.Lo)), x.tree.Len()
	}
	return rank(keyOf(s.Lo)), rank(keyOf(s.Hi))
}
