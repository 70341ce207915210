package index

// A copy of a table in the process keeps every kind of index in one way: ordered by the fields
// of keys.Table.SortOrder. This file says which parts of that order a query reads.

import (
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/keys"
)

// Stretch is the entries from Lo up to, and without, Hi. An empty end is open.
type Stretch struct {
	Lo, Hi string
	Desc   bool
	// Split, unless it is 0, is a number of leading fields. Entries that agree in them are read the other way round.
	Split int
}

// AppendStretches appends what some ranges of the index cover, each entry once and in the order in which to read them.
func (x Handle) AppendStretches(dst []Stretch, ranges []Range, o Order) []Stretch {
	if x.Traits().Order == schema.ByScore {
		ranges = withoutNulls(ranges)
	}
	spans := x.keyRanges(ranges)
	if o.TiesDesc == o.Desc {
		o.Split = 0
	}
	// Spans that divide a run of ties cannot be read one after the other.
	if o.Split > 0 && len(ranges) > 1 && len(spans) > 1 {
		spans = []keyRange{{span: span{spans[0].lo, spans[len(spans)-1].hi}}}
	}
	if o.Desc {
		slices.Reverse(spans)
	}
	for _, s := range spans {
		if len(o.Start.Values) == 0 {
			dst = append(dst, Stretch{s.lo, s.hi, o.Desc, o.Split})
			continue
		}
		for _, each := range x.openSpan(s, o) {
			c, _ := each.(lexCursor)
			dst = append(dst, Stretch{c.lo, c.hi, c.desc, c.split})
		}
	}
	return dst
}

// withoutNulls bounds the ranges of a score index that want no NULLs, which its sorted set does not have.
func withoutNulls(ranges []Range) []Range {
	ranges = slices.Clone(ranges)
	for i, r := range ranges {
		if !r.Nulls && len(r.Tuples) == 1 && len(r.Tuples[0]) == 0 {
			ranges[i].Bounds = append(slices.Clip(r.Bounds), Bound{NotNull: true})
		}
	}
	return ranges
}

// Run returns the entries of the stretch that tie with one, in the order in which to read them, and what follows those.
func (s Stretch) Run(entry string) (run, rest Stretch, more bool) {
	all, ties := span{s.Lo, s.Hi}, prefixSpan(leading(entry, s.Split))
	within, beyond := all.within(ties), all.within(ties.beyond(s.Desc))
	return Stretch{within.lo, within.hi, !s.Desc, 0}, Stretch{beyond.lo, beyond.hi, s.Desc, s.Split}, !beyond.empty()
}

// Notable reports whether a footprint can say just which stretches of an index have been read.
func Notable(ix *schema.Index) bool { return !ix.Traits().Scored() }

// Bind returns an index as a query reads it.
func (r *Session) Bind(q *Query, ix *schema.Index) Handle {
	x := r.Handle(q.Table, ix)
	x.query = q
	return x
}

// NoteValues adds some ranges to the footprint, if the index has a key for each value.
func (x Handle) NoteValues(ranges []Range) {
	for i := 0; x.Traits().PerValue && i < len(ranges); i++ {
		for _, tuple := range ranges[i].Tuples {
			x.noteRead(x.keyFor(tuple), everywhere)
		}
	}
}

// NoteStretch adds a stretch of any other index to the footprint: as far as a row, or all of it if that is nil.
func (x Handle) NoteStretch(s Stretch, last schema.Row) {
	if x.Traits().PerValue {
		return
	}
	covered := span{s.Lo, s.Hi}
	if last != nil {
		columns := x.keys.SortOrder(x.Index)
		if s.Split > 0 {
			columns = columns[:s.Split]
		}
		at := x.keys.Prefix(x.Index, schema.Pick(last, columns))
		covered = covered.within(span{at, keys.After(at)}.beyond(s.Desc).beyond(!s.Desc))
	}
	x.noteRead(x.keyFor(nil), covered.interval())
}
