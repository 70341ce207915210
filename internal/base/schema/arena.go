package schema

import "github.com/relkey/relkey/internal/base/value"

// slabMost bounds the elements that a Slab keeps.
const slabMost = 2048

// Slab cuts slices from one block of memory, which Reset makes free for use again.
// What does not fit comes from the heap, so a Slab that was never reset is just make.
type Slab[T any] struct {
	block []T
	// asked counts the elements taken since the last Reset, also those from the heap.
	asked int
}

// Take returns n zero elements, which are the caller's until Reset.
func (s *Slab[T]) Take(n int) []T {
	s.asked += n
	if s.asked >= len(s.block) {
		return make([]T, n)
	}
	return s.block[s.asked-n : s.asked : s.asked]
}

// Reset takes everything back, and grows the block if it was too small.
func (s *Slab[T]) Reset() {
	if s.asked > 0 && s.asked >= len(s.block) && len(s.block) < slabMost {
		s.block = make([]T, min(2*s.asked, slabMost))
	} else {
		clear(s.block[:min(s.asked, len(s.block))])
	}
	s.asked = 0
}

// Arena is memory for rows that are all given up at once. It serves one goroutine.
// A nil Arena takes from the heap.
type Arena struct {
	values Slab[value.Value]
	rows   Slab[Row]
}

// Row returns a row of n NULLs.
func (a *Arena) Row(n int) Row {
	if a == nil {
		return make(Row, n)
	}
	return a.values.Take(n)
}

// Rows returns n nil rows.
func (a *Arena) Rows(n int) []Row {
	if a == nil {
		return make([]Row, n)
	}
	return a.rows.Take(n)
}

// Reset ends the life of every row. Values that were copied out of them stay good.
func (a *Arena) Reset() {
	a.values.Reset()
	a.rows.Reset()
}
