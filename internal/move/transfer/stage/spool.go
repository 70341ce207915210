package stage

import (
	"encoding/binary"
	"fmt"
	"iter"
	"slices"

	"github.com/relkey/relkey/internal/move/transfer/scratch"
)

const (
	blockSize = 128 << 10
	// bufferBudget bounds the unwritten rows of all tables together.
	bufferBudget = 8 << 20
)

// spool is one temporary file that holds blocks of rows of all tables.
type spool struct {
	file     *scratch.File
	size     int64
	buffered int
	// spare is the memory of a written block, for the next.
	spare []byte
}

type extent struct{ offset, length int64 }

func (s *spool) write(block []byte) (extent, error) {
	if s.file == nil {
		file, err := scratch.New()
		if err != nil {
			return extent{}, err
		}
		s.file = file
	}
	if _, err := s.file.Write(block); err != nil {
		return extent{}, err
	}
	written := extent{s.size, int64(len(block))}
	s.size += written.length
	return written, nil
}

func (s *spool) read(at extent, buffer []byte) ([]byte, error) {
	buffer = slices.Grow(buffer[:0], int(at.length))[:at.length]
	if _, err := s.file.ReadAt(buffer, at.offset); err != nil {
		return nil, fmt.Errorf("reading the temporary file: %w", err)
	}
	return buffer, nil
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close()
	}
}

// Add appends a row. The shape must come from this table's NewShape.
func (t *Table) Add(shape *Shape, line int, cells []Cell) error {
	t.Withhold(shape, cells)
	block := t.buffer
	if block == nil {
		block, t.set.spool.spare = t.set.spool.spare, nil
	}
	block = binary.AppendUvarint(block, shape.number)
	block = binary.AppendVarint(block, int64(line))
	block = binary.AppendUvarint(block, uint64(len(cells)))
	for _, cell := range cells {
		block = binary.AppendUvarint(block, uint64(len(cell.Text))<<3|uint64(cell.Kind))
		block = append(block, cell.Text...)
	}
	t.set.spool.buffered += len(block) - len(t.buffer)
	t.buffer = block
	t.count++
	if len(block) >= blockSize {
		err := t.flush()
		if cap(block) <= 2*blockSize && t.set.spool.spare == nil {
			t.set.spool.spare = block[:0]
		}
		return err
	}
	if t.set.spool.buffered > bufferBudget {
		return t.set.flush()
	}
	return nil
}

// Prepend calls add on the table without its records, which then follow those that it has added.
func (t *Table) Prepend(add func() error) error {
	if err := t.flush(); err != nil {
		return err
	}
	blocks, count := t.blocks, t.count
	t.Clear()
	if err := add(); err != nil || count == 0 {
		return err
	}
	err := t.flush()
	t.blocks, t.count = append(t.blocks, blocks...), t.count+count
	return err
}

func (t *Table) flush() error {
	if len(t.buffer) == 0 {
		return nil
	}
	block, err := t.set.spool.write(t.buffer)
	if err != nil {
		return err
	}
	t.blocks = append(t.blocks, block)
	t.set.spool.buffered -= len(t.buffer)
	t.buffer = nil
	return nil
}

func (s *Set) flush() error {
	for _, t := range s.tables {
		if err := t.flush(); err != nil {
			return err
		}
	}
	return nil
}

// Records yields the rows in the order they were added. It may be called again.
// A record's slice of cells is reused for the next.
func (t *Table) Records() iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		var buffer []byte
		for _, at := range t.blocks {
			var err error
			if buffer, err = t.set.spool.read(at, buffer); err != nil {
				yield(Record{}, err)
				return
			}
			if !t.yieldBlock(buffer, yield) {
				return
			}
		}
		t.yieldBlock(t.buffer, yield)
	}
}

func (t *Table) yieldBlock(block []byte, yield func(Record, error) bool) bool {
	// One copy serves every cell of the block as a substring.
	text := string(block)
	at := 0
	next := func() uint64 {
		number, size := binary.Uvarint(block[at:])
		at += size
		return number
	}
	var record Record
	for at < len(block) {
		record.Shape = t.shapes[next()]
		line, size := binary.Varint(block[at:])
		at += size
		record.Line, record.Cells = int(line), record.Cells[:0]
		for range next() {
			head := next()
			length := int(head >> 3)
			record.Cells = append(record.Cells, Cell{Kind(head & 7), text[at : at+length]})
			at += length
		}
		if !yield(record, nil) {
			return false
		}
	}
	return true
}

// Mark is a place among a table's records. It holds until they are cleared.
type Mark struct{ count, size int64 }

// Mark returns the place after the last record.
func (t *Table) Mark() Mark { return Mark{t.count, t.Size()} }

// Since returns a table for reading the records that follow a mark.
func (t *Table) Since(m Mark) *Table {
	rest := &Table{Def: t.Def, set: t.set, shapes: t.shapes, count: t.count - m.count}
	skip := m.size
	for _, block := range t.blocks {
		if skip < block.length {
			rest.blocks = append(rest.blocks, extent{block.offset + skip, block.length - skip})
		}
		skip = max(skip-block.length, 0)
	}
	rest.buffer = t.buffer[skip:]
	return rest
}

// Size returns about how many bytes the records hold.
func (t *Table) Size() int64 {
	size := int64(len(t.buffer))
	for _, block := range t.blocks {
		size += block.length
	}
	return size
}
