package index

import (
	"math"
	"slices"
	"strconv"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/keys"
)

// Events are the kinds of change that a read of some entries depends on.
type Events uint8

// The events.
const (
	// Enters is an entry that appears, and Leaves one that goes.
	Enters Events = 1 << iota
	Leaves
	// Changes is a row that changes while its entry stays.
	Changes

	AnyChange = Enters | Leaves | Changes
)

// Filter tells the rows that a scan has kept from those that it has passed over.
type Filter struct{ Passes func(schema.Row) bool }

// extent is a part of one key of an index that has been read.
type extent struct {
	interval
	events Events
	// filter is nil if every row counts.
	filter *Filter
}

// Footprint is the parts of a table's indexes that a transaction has read. A change of a row that
// lies in none of them cannot have changed any answer. The zero Footprint is empty.
type Footprint struct {
	indexes map[*schema.Index]*tracks
}

// tracks is the footprint in one index.
type tracks struct {
	byKey map[string][]extent
	// anywhere has the events that count in all of the index's keys.
	anywhere Events
}

const (
	// Past these bounds a footprint gets coarser, and so stays small.
	mostExtents = 1000
	mostKeys    = 30_000
	// A script tests no more than scriptExtents for each index.
	scriptExtents = 16
)

// Empty reports whether nothing has been read. A nil Footprint is empty too.
func (f *Footprint) Empty() bool { return f == nil || len(f.indexes) == 0 }

func (f *Footprint) tracksOf(ix *schema.Index) *tracks {
	if f.indexes[ix] == nil {
		if f.indexes == nil {
			f.indexes = map[*schema.Index]*tracks{}
		}
		f.indexes[ix] = &tracks{byKey: map[string][]extent{}}
	}
	return f.indexes[ix]
}

// AddPrefix adds the entries that start with some values.
func (f *Footprint) AddPrefix(k *keys.Table, ix *schema.Index, tuple schema.Row, events Events) {
	if ix.Traits().PerValue {
		f.add(ix, k.Index(ix, tuple), extent{interval: everywhere, events: events})
		return
	}
	f.add(ix, k.Index(ix, nil), extent{interval: prefixSpan(k.Prefix(ix, tuple)).interval(), events: events})
}

// Merge adds another footprint of the same table.
func (f *Footprint) Merge(other *Footprint) {
	if other == nil {
		return
	}
	for ix, theirs := range other.indexes {
		f.tracksOf(ix).anywhere |= theirs.anywhere
		for key, extents := range theirs.byKey {
			for _, e := range extents {
				f.add(ix, key, e)
			}
		}
	}
}

func (f *Footprint) add(ix *schema.Index, key string, e extent) {
	own := f.tracksOf(ix)
	list := own.byKey[key]
	switch last := len(list) - 1; {
	case last < 0 && len(own.byKey) == mostKeys:
		own.anywhere |= e.events
	case last >= 0 && list[last].continues(e):
		list[last] = hull(list[last], e)
	case len(list) == mostExtents:
		own.byKey[key] = coarsen(append(list, e), mostExtents/2)
	default:
		own.byKey[key] = append(list, e)
	}
}

// continues reports whether two extents can be one without any loss.
func (e extent) continues(next extent) bool {
	return e.events == next.events && e.filter == next.filter && e.lo.compare(next.hi) <= 0 && next.lo.compare(e.hi) <= 0
}

// hull returns an extent that includes both.
func hull(a, b extent) extent {
	if b.lo.compare(a.lo) < 0 {
		a.lo = b.lo
	}
	if b.hi.compare(a.hi) > 0 {
		a.hi = b.hi
	}
	if a.filter != b.filter {
		a.filter = nil
	}
	a.events |= b.events
	return a
}

// coarsen returns at most n extents that include all of a list.
func coarsen(list []extent, n int) (out []extent) {
	if len(list) <= n {
		return list
	}
	sorted := slices.SortedFunc(slices.Values(list), func(a, b extent) int { return a.lo.compare(b.lo) })
	for neighbours := range slices.Chunk(sorted, (len(sorted)+n-1)/n) {
		all := neighbours[0]
		for _, e := range neighbours[1:] {
			all = hull(all, e)
		}
		out = append(out, all)
	}
	return out
}

// Disturbed reports whether the change of a row may have changed what was read. Either version may be nil.
func (f *Footprint) Disturbed(k *keys.Table, before, after schema.Row) bool {
	if f == nil || slices.Equal(before, after) {
		return false
	}
	for ix, own := range f.indexes {
		leaves, enters := Leaves, Enters
		if keepsPlace(ix, before, after) {
			leaves, enters = Changes, Changes
		}
		if own.covers(k, ix, before, leaves) || own.covers(k, ix, after, enters) {
			return true
		}
	}
	return false
}

// covers reports whether an event counts where a row is.
func (own *tracks) covers(k *keys.Table, ix *schema.Index, row schema.Row, event Events) bool {
	if row != nil && own.anywhere&event != 0 {
		return true
	}
	for _, a := range addressesOf(k, ix, row) {
		for _, e := range own.byKey[a.key] {
			if e.events&event != 0 && e.holds(a.place) && (e.filter == nil || e.filter.Passes(row)) {
				return true
			}
		}
	}
	return false
}

// Outline returns a few extents that include the footprint, as extent.lua takes them: for
// each the index's number, the events, and then its kind and its ends.
func (f *Footprint) Outline(t *schema.Table) (out [][]string) {
	for ix, own := range f.indexes {
		number := strconv.Itoa(slices.Index(t.Indexes, ix) + 1)
		add := func(events Events, kind, lo, hi string) {
			out = append(out, []string{number, strconv.Itoa(int(events)), kind, lo, hi})
		}
		traits, anywhere := ix.Traits(), own.anywhere
		// A script sees neither the elements of a list nor the score of a point.
		base := t.Columns[ix.Columns[0]].Type.Base
		opaque := base == value.TypeList || base == value.TypePoint || len(own.byKey) > scriptExtents
		for key, extents := range own.byKey {
			for _, e := range coarsen(extents, scriptExtents) {
				switch {
				case opaque:
					anywhere |= e.events
				case traits.PerValue:
					add(e.events, "key", key, "")
				case traits.Order == schema.ByMember:
					add(e.events, "members", e.lo.member, e.hi.member)
				default:
					add(e.events, "scores", finite(e.lo.score), finite(e.hi.score))
				}
			}
		}
		if anywhere != 0 {
			add(anywhere, "all", "", "")
		}
	}
	slices.SortFunc(out, slices.Compare)
	return out
}

// finite returns the text of a score, or "" for an open end.
func finite(score float64) string {
	if math.IsInf(score, 0) {
		return ""
	}
	return strconv.FormatFloat(score, 'e', 16, 64)
}

// noteRead adds an interval of one of the index's keys to the transaction's footprint, if there is one.
func (x Handle) noteRead(key string, in interval) {
	f := x.session.Source.Footprint(x.table)
	if f == nil {
		return
	}
	e := extent{interval: in, events: Enters | Leaves}
	if x.query != nil {
		e.events, e.filter = x.query.Events, x.query.Filter
	}
	f.add(x.Index, key, e)
}
