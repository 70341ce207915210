package index

import (
	"iter"
	"slices"

	"github.com/redis/rueidis"
	"github.com/tidwall/btree"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/keys"
)

// History says how a table's indexes differ from what they were at a snapshot. With it a cursor
// rewinds each reply: it drops the entries that have come since, and puts back those that have gone.
// An entry that it does not mention has not been touched. A nil History mentions none.
type History struct {
	keys  *keys.Table
	byKey map[string]*edits
}

// edit is an entry that has been added or removed, maybe many times.
type edit struct {
	place
	// was says whether it was there at the snapshot, and is whether it is after the latest change.
	was, is bool
}

// edits are those of one key, in order. A nil *edits has none.
type edits struct{ tree *btree.BTreeG[edit] }

// NewHistory returns the empty history of a table or partition.
func NewHistory(k *keys.Table) *History { return &History{keys: k, byKey: map[string]*edits{}} }

// Record takes in the next change of a row. It returns about the bytes that the history has grown by.
func (h *History) Record(before, after schema.Row) (grown int) {
	t := h.keys.Table()
	for _, ix := range slices.Concat([]*schema.Index{t.Primary}, t.Indexes) {
		if !ix.Ready() || ix.IsMirror() || keepsPlace(ix, before, after) {
			continue
		}
		for _, a := range addressesOf(h.keys, ix, before) {
			grown += h.mark(a, true, false)
		}
		// The copies of a link table's pair share its entry in a set, which the first has made.
		shared := t.RepeatsPairs() && ix.Groups() && after != nil && after[t.Visible()].Int64() > 1
		for _, a := range addressesOf(h.keys, ix, after) {
			grown += h.mark(a, shared, true)
		}
	}
	return grown
}

// mark notes a change of an entry. Only the first says how it was.
func (h *History) mark(a address, was, is bool) (grown int) {
	e := h.byKey[a.key]
	if e == nil {
		less := func(a, b edit) bool { return a.compare(b.place) < 0 }
		e = &edits{btree.NewBTreeGOptions(less, btree.Options{NoLocks: true})}
		h.byKey[a.key] = e
		grown = 4*EntryOverhead + len(a.key)
	}
	first, found := e.find(a.place)
	if found {
		was = first.was
	} else {
		grown += EntryOverhead + len(a.member)
	}
	e.tree.Set(edit{a.place, was, is})
	return grown
}

func (h *History) of(key string) *edits {
	if h == nil {
		return nil
	}
	return h.byKey[key]
}

// Displaced yields the members that have been in a key at the snapshot, and have been removed since,
// even if only for a while. In a sorted index it yields those with a prefix.
func (h *History) Displaced(key, prefix string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for p := range h.of(key).former(prefixSpan(prefix).interval()) {
			if !yield(p.member) {
				return
			}
		}
	}
}

func (e *edits) find(p place) (edit, bool) {
	if e == nil {
		return edit{}, false
	}
	return e.tree.Get(edit{place: p})
}

// had says whether a place had an entry at the snapshot, given whether the server has shown one.
func (e *edits) had(p place, shown bool) bool {
	if first, found := e.find(p); found {
		return first.was
	}
	return shown
}

func (e *edits) count() int {
	if e == nil {
		return 0
	}
	return e.tree.Len()
}

// within yields the edits in an interval, in order.
func (e *edits) within(in interval) iter.Seq[edit] {
	return func(yield func(edit) bool) {
		if e != nil {
			e.tree.Ascend(edit{place: in.lo}, func(next edit) bool { return in.holds(next.place) && yield(next) })
		}
	}
}

// touches reports whether there is an edit in an interval.
func (e *edits) touches(in interval) bool {
	for range e.within(in) {
		return true
	}
	return false
}

// former yields the edited places in an interval that had an entry at the snapshot.
func (e *edits) former(in interval) iter.Seq[place] {
	return func(yield func(place) bool) {
		for each := range e.within(in) {
			if each.was && !yield(each.place) {
				return
			}
		}
	}
}

// gain is how many more entries an interval has after the latest change than it had at the snapshot.
func (e *edits) gain(in interval) (n int) {
	for each := range e.within(in) {
		if each.is {
			n++
		}
		if each.was {
			n--
		}
	}
	return n
}

// editsOf returns the edits of one of the index's keys, as of the latest reply.
func (x Handle) editsOf(key string) *edits { return x.session.Source.History(x.table).of(key) }

// rewindScan rewinds a page of an SSCAN. The members that have gone come with the last
// page, so some may come twice, as SSCAN's own may.
func (e *edits) rewindScan(shown rueidis.ScanEntry) []string {
	if e == nil {
		return shown.Elements
	}
	members := slices.DeleteFunc(shown.Elements, func(member string) bool { return !e.had(place{member: member}, true) })
	if shown.Cursor == 0 {
		for p := range e.former(everywhere) {
			members = append(members, p.member)
		}
	}
	return members
}

// rewind turns the entries that the server has shown of an interval into those that it had at the
// snapshot, and notes that they were read. It keeps them in the order of a sorted set, either way round.
func (x Handle) rewind(tuple schema.Row, in interval, desc bool, shown []Item) ([]Item, error) {
	key := x.keyFor(tuple)
	x.noteRead(key, in)
	e := x.editsOf(key)
	if !e.touches(in) {
		return shown, nil
	}
	entries := slices.DeleteFunc(shown, func(item Item) bool {
		_, edited := e.find(item.place())
		return edited
	})
	// The list may be part of a slab, whose next entries are another cursor's.
	entries = slices.Clip(entries)
	for p := range e.former(in) {
		row, err := x.keys.LocateIn(x.session.Arena, x.Index, tuple, p.member)
		if err != nil {
			return nil, err
		}
		entries = append(entries, Item{Row: row, member: p.member, score: p.score})
	}
	slices.SortFunc(entries, func(a, b Item) int { return Directed(a.place().compare(b.place()), desc) })
	return entries, nil
}
