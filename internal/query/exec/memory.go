package exec

import (
	"github.com/relkey/relkey/internal/fault"
	"github.com/relkey/relkey/internal/value"
)

// memory is what a statement may hold in sorts, groups and hash tables.
type memory struct{ used, peak, limit int64 }

// entrySize is the bookkeeping for one entry of a slice or a map.
const entrySize = 48

// hold is the share of the memory that one node has taken.
type hold struct {
	memory *memory
	// purpose completes "memory to ...".
	purpose string
	size    int64
}

func (r *run) hold(purpose string) *hold { return &hold{memory: &r.memory, purpose: purpose} }

func (h *hold) add(size int) error {
	m := h.memory
	h.size += int64(size)
	m.used += int64(size)
	if m.peak = max(m.peak, m.used); m.used > m.limit {
		return fault.New(fault.ErrLimit, "the statement needs more than its %s of memory to %s; narrow it, add an index, or raise the limit",
			byteSize(m.limit), h.purpose)
	}
	return nil
}

func (h *hold) release() {
	h.memory.used -= h.size
	h.size = 0
}

func sizeOf(row []value.Value) int {
	size := entrySize
	for _, v := range row {
		size += v.Size()
	}
	return size
}
