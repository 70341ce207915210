package index

import (
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/keys"
)

// Range is the entries of an index that start with one of some tuples and pass some bounds.
type Range struct {
	Index *schema.Index
	// Tuples are values of the leading columns. One empty tuple stands for the whole index.
	Tuples []schema.Row
	// Bounds limit the columns that follow. All apply.
	Bounds []Bound
	// Lookup is set if each tuple names at most one row.
	Lookup bool
	// Nulls is set if the rows that a score index leaves out are wanted too.
	Nulls bool
	// Route, if set, lists the columns of the tuples, which then choose one partition each.
	Route []int
	// Otherwise, if Confined is set, Within has the values that the partition columns may have.
	Confined bool
	Within   []schema.Row
}

// Position is a place in an index's order: at the entries that start with Values.
type Position struct {
	Values schema.Row
	// Strict leaves those entries out.
	Strict bool
	// None is set if no entry can pass the bound.
	None bool
}

// Bound is one end of a range.
type Bound struct {
	Position
	Upper bool
	// NotNull leaves out the entries whose first bounded column is NULL.
	NotNull bool
	// prefix, if set, takes the place of the position.
	prefix *span
}

// StartWith makes the bound keep the texts that have a prefix.
func (b *Bound) StartWith(column value.Type, prefix string) {
	lo, hi := keys.TextPrefix(column, prefix)
	b.prefix = &span{lo, hi}
}

// Order is the order in which entries are wanted. Its zero value accepts any.
type Order struct {
	Sorted, Desc bool
	// Split, unless it is 0, is a number of leading columns. Entries that agree in
	// them are ordered by the rest in the direction of TiesDesc.
	Split    int
	TiesDesc bool
	// Start is where to begin. Its values follow the first After columns.
	Start Position
	After int
}

// distinctTuples returns one tuple for each key that a range names. It overwrites the range's list.
func (x Handle) distinctTuples(r Range) []schema.Row {
	if len(r.Tuples) < 2 {
		return r.Tuples
	}
	seen := make(map[string]bool, len(r.Tuples))
	return slices.DeleteFunc(r.Tuples, func(tuple schema.Row) bool {
		key := x.NameOf(tuple)
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
}

// span is the members from lo up to, and without, hi. An empty end is open.
type span struct{ lo, hi string }

func (s span) empty() bool { return s.hi != "" && s.lo >= s.hi }

func (s span) holds(member string) bool { return member >= s.lo && (s.hi == "" || member < s.hi) }

func (s span) within(other span) span {
	s.lo = max(s.lo, other.lo)
	if s.hi == "" || other.hi != "" && other.hi < s.hi {
		s.hi = other.hi
	}
	return s
}

// prefixSpan holds the members that start with whole fields.
func prefixSpan(prefix string) span {
	if prefix == "" {
		return span{}
	}
	return span{prefix, keys.After(prefix)}
}

// beyond returns what comes after s when reading in the given direction.
func (s span) beyond(desc bool) span {
	if desc {
		return span{hi: s.lo}
	}
	return span{lo: s.hi}
}

// ends returns the span as ZRANGE BYLEX takes it.
func (s span) ends() (lo, hi string) {
	lo, hi = "-", "+"
	if s.lo != "" {
		lo = "[" + s.lo
	}
	if s.hi != "" {
		hi = "(" + s.hi
	}
	return lo, hi
}

// emptySpan is a span without members.
var emptySpan = span{"\xff", "\x00"}

// onwards returns the members that are read from a position on, which follows the
// values of prefix.
func (x Handle) onwards(prefix schema.Row, p Position, desc bool) span {
	if len(p.Values) == 0 {
		return span{}
	}
	at := prefixSpan(x.keys.Prefix(x.Index, slices.Concat(prefix, p.Values)))
	switch {
	case p.Strict:
		return at.beyond(desc)
	case desc:
		return span{hi: at.hi}
	}
	return span{lo: at.lo}
}

// spanOf returns the members that start with a tuple and pass the bounds.
func (x Handle) spanOf(tuple schema.Row, bounds []Bound) span {
	prefix := x.keys.Prefix(x.Index, tuple)
	s := prefixSpan(prefix)
	for _, b := range bounds {
		if b.NotNull {
			s = s.within(x.onwards(tuple, Position{Values: schema.Row{{}}, Strict: true}, false))
		}
		switch {
		case b.None:
			return emptySpan
		case b.prefix == nil:
			s = s.within(x.onwards(tuple, b.Position, b.Upper))
		case b.prefix.hi == "":
			s = s.within(span{lo: prefix + b.prefix.lo})
		default:
			s = s.within(span{prefix + b.prefix.lo, prefix + b.prefix.hi})
		}
	}
	return s
}
