package resident

import (
	"cmp"
	"encoding/binary"
	"math"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
)

// key is a run of fields, as keys.AppendField encodes them. Its first bytes are kept as a number, so
// most comparisons follow no pointer, and the key of a small integer takes no memory of its own.
type key struct {
	head uint64
	tail string
}

const headBytes = 8

func keyOf[Text string | []byte](text Text) key {
	var head [headBytes]byte
	n := copy(head[:], text)
	return key{binary.BigEndian.Uint64(head[:]), string(text[n:])}
}

func (k key) String() string {
	head := binary.BigEndian.AppendUint64(nil, k.head)
	// No key ends with a zero, so those are padding.
	return strings.TrimRight(string(head)+k.tail, "\x00")
}

func (k key) less(other key) bool {
	return k.head < other.head || k.head == other.head && k.tail < other.tail
}

// entry is a row's place in one index.
type entry struct {
	key
	row schema.Row
}

func lessEntry(a, b entry) bool { return a.less(b.key) }

func compareEntries(a, b entry) int {
	if a.head != b.head {
		return cmp.Compare(a.head, b.head)
	}
	return strings.Compare(a.tail, b.tail)
}

// What things take of the heap, in bytes.
const (
	valueBytes = 32
	// entryBytes is an entry with its share of a packed tree. One that is added later takes
	// slackBytes more, since a node that has grown is not full.
	entryBytes = 56
	slackBytes = 36
)

// allocated returns about what the allocator takes for an object, which it rounds up to a size class.
func allocated(size int) int64 {
	const finest, small = 16, 256
	switch {
	case size < finest:
		return int64(size + size/4)
	case size <= small:
		return int64((size + finest/2 + 3) &^ (finest/2 - 1))
	}
	return int64(size + size/16)
}

func (e entry) bytes() int64 { return entryBytes + allocated(len(e.tail)) }

func rowBytes(row schema.Row) int64 {
	size := int64(len(row) * valueBytes)
	if len(row) > 8 {
		size = allocated(len(row) * valueBytes)
	}
	return size + textBytes(row)
}

func textBytes(row schema.Row) (size int64) {
	for _, v := range row {
		size += allocated(v.Size() - valueBytes)
	}
	return size
}

// detach returns a copy of a row that keeps no reply or log entry alive.
func detach(row schema.Row) schema.Row {
	own := make(schema.Row, len(row))
	for i, v := range row {
		own[i] = detachValue(v)
	}
	return own
}

func detachValue(v value.Value) value.Value { return v.Detached(math.MaxInt32) }
