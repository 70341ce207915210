package expr

import (
	"slices"

	"github.com/relkey/relkey/internal/base/value"
)

// entryOverhead is about what a map or slice spends on an entry besides its content.
const entryOverhead = 48

// Set is the right side of an IN: rows of equal length.
type Set struct {
	comparers []Comparer
	keys      map[string]struct{}
	// partial holds the rows that have a NULL. Whole holds the others, if there
	// are several columns: a left side with a NULL is compared with each.
	partial, whole [][]value.Value
}

// NewSet returns an empty set, with one comparer for each column.
func NewSet(comparers []Comparer) *Set {
	return &Set{comparers: comparers, keys: map[string]struct{}{}}
}

func (s *Set) appendKey(b []byte, row []value.Value) (key []byte, hasNull bool) {
	for i := range s.comparers {
		start := len(b)
		b = s.comparers[i].AppendKey(b, row[i])
		hasNull = hasNull || len(b) == start+1
	}
	return b, hasNull
}

// Add adds a row, which it does not keep, and returns about how many bytes the set grew.
func (s *Set) Add(row []value.Value) int {
	var buf [64]byte
	key, hasNull := s.appendKey(buf[:0], row)
	if _, ok := s.keys[string(key)]; ok {
		return 0
	}
	s.keys[string(key)] = struct{}{}
	switch {
	case hasNull:
		s.partial = append(s.partial, slices.Clone(row))
	case len(s.comparers) > 1:
		s.whole = append(s.whole, slices.Clone(row))
	default:
		return entryOverhead + len(key)
	}
	return entryOverhead + len(key) + sizeOf(row)
}

// Contains returns row IN s: 1, 0 or NULL.
func (s *Set) Contains(row []value.Value) value.Value {
	var buf [64]byte
	key, hasNull := s.appendKey(buf[:0], row)
	if _, ok := s.keys[string(key)]; ok && !hasNull {
		return value.Bool(true)
	}
	mayEqual := func(other []value.Value) bool { return CompareRows(Eq, s.comparers, row, other).IsNull() }
	if slices.ContainsFunc(s.partial, mayEqual) ||
		hasNull && (len(s.comparers) == 1 && len(s.keys) > 0 || slices.ContainsFunc(s.whole, mayEqual)) {
		return null
	}
	return value.Bool(false)
}

func sizeOf(row []value.Value) int {
	size := entryOverhead
	for _, v := range row {
		size += v.Size()
	}
	return size
}
