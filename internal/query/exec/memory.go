package exec

import (
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/index"
)

// What a statement keeps until a step ends, such as the rows of a sort, is counted
// against its limit. What only passes through is not: it goes from step to step in
// batches, and each step that makes or fetches values bounds its batches in bytes.

// memory is what a statement may hold in sorts, groups and hash tables.
type memory struct{ used, peak, limit int64 }

const (
	// entrySize is the bookkeeping for one entry of a slice or a map.
	entrySize = index.EntryOverhead
	// largeRow is a size of which a whole batch of rows may stay alive unnoticed.
	largeRow = 4 << 10
)

func (m *memory) exceeded(purpose string) error {
	return fault.New(fault.ErrLimit,
		"the statement needs more than its %s of memory to %s; narrow it, add an index, or raise the limit",
		byteSize(m.limit), purpose)
}

// fitRow fails if the values that have been computed for one row do not fit beside what is held.
// It lets the largest value pass under any limit, as a scan does.
func (m *memory) fitRow(size int) error {
	if size > value.MaxSize+largeRow && m.used+int64(size) > m.limit {
		return m.exceeded("compute a row")
	}
	return nil
}

// batchBytes is the size at which a step hands on what it has.
func (m *memory) batchBytes() int { return int(min(roundBytes, m.limit/4)) }

// frameSize is that of a frame of NULLs.
func (r *run) frameSize() int { return entrySize + r.width*value.Value{}.Size() }

// batchRows is batchSize, or less if frames are very wide.
func (r *run) batchRows() int { return min(max(roundBytes/r.frameSize(), 1), batchSize) }

// hold is the share of the memory that one node has taken.
type hold struct {
	memory *memory
	// purpose completes "memory to ...".
	purpose string
	size    int64
}

func (r *run) hold(purpose string) *hold { return &hold{memory: &r.memory, purpose: purpose} }

// Hold lets storage count what it gathers.
func (m *memory) Hold(purpose string) index.Budget { return &hold{memory: m, purpose: purpose} }

func (h *hold) Add(size int) error {
	m := h.memory
	h.size += int64(size)
	m.used += int64(size)
	m.peak = max(m.peak, m.used)
	if m.used > m.limit {
		return m.exceeded(h.purpose)
	}
	return nil
}

func (h *hold) giveBack(size int) {
	h.size -= int64(size)
	h.memory.used -= int64(size)
}

func (h *hold) Release() {
	h.memory.used -= h.size
	h.size = 0
}

// emitHeld hands on frames whose rows are counted in held, and counts each until its batch goes.
func (r *run) emitHeld(frames []frame, held *hold, s *seeds, emit sink) error {
	for len(frames) > 0 {
		n, size := 0, 0
		for ; n < min(len(frames), batchSize) && size < roundBytes; n++ {
			size += index.RowSize(frames[n].row)
		}
		held.giveBack(size)
		if err := r.emitAll(frames[:n], s, emit); err != nil {
			return err
		}
		frames = frames[n:]
	}
	return nil
}

// extend has fill compute some slots of each frame, and hands the frames on whenever
// those values make a batch. The frames that it is given are not left holding large values.
func (r *run) extend(frames []frame, slots []int, s *seeds, emit sink, fill func(i int, row schema.Row) error) error {
	kept, size := frames[:0], 0
	for i, f := range frames {
		if s.closed(f.seed) {
			continue
		}
		if err := fill(i, f.row); err != nil {
			return err
		}
		added := 0
		for _, slot := range slots {
			added += f.row[slot].Size()
		}
		if added > largeRow {
			f.row = r.moveOut(f.row, slots)
		}
		kept = append(kept, f)
		size += added
		if size >= roundBytes {
			if err := r.emitAll(kept, s, emit); err != nil {
				return err
			}
			kept, size = kept[:0], 0
		}
	}
	return r.emitAll(kept, s, emit)
}

// moveOut returns a copy of a row, and empties some slots of the original, which the
// steps below and the scratch may keep for long.
func (r *run) moveOut(row schema.Row, slots []int) schema.Row {
	r.retire()
	moved := slices.Clone(row)
	for _, slot := range slots {
		row[slot] = value.Value{}
	}
	return moved
}
