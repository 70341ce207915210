package keys

import (
	"slices"
	"strconv"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
)

// A bitmap index cuts each value's ids into chunks. The size is a power of ten so
// that Lua, whose numbers are doubles, can split any 64-bit id exactly as text.
const (
	ChunkBits  = 10_000
	ChunkBytes = ChunkBits / 8
)

// Bit is the place of an id in a bitmap: the id is Chunk*ChunkBits + Offset, and
// Offset is never negative.
type Bit struct {
	Chunk  int64
	Offset int
}

// BitOf returns the place of an integer. It is the twin of split_id in the bitmap's Lua.
func BitOf(id value.Value) Bit {
	if id.Sign() >= 0 {
		return Bit{int64(id.Uint64() / ChunkBits), int(id.Uint64() % ChunkBits)}
	}
	b := Bit{id.Int64() / ChunkBits, int(id.Int64() % ChunkBits)}
	if b.Offset < 0 {
		b.Chunk, b.Offset = b.Chunk-1, b.Offset+ChunkBits
	}
	return b
}

// ID reverses BitOf. It reports false for a place beyond the 64-bit integers.
func (b Bit) ID() (value.Value, bool) {
	id := value.Int(b.Chunk*ChunkBits + int64(b.Offset))
	if b.Chunk > 0 && id.Sign() < 0 {
		id = value.Uint(uint64(id.Int64()))
	}
	return id, BitOf(id) == b
}

// HasBit reports whether a string has a bit set, as GETBIT counts them.
func HasBit(bits string, offset int) bool {
	return offset/8 < len(bits) && bits[offset/8]&(0x80>>(offset%8)) != 0
}

// ChunkKey names a chunk of the bitmap whose chunks are listed in the given key.
func ChunkKey(list string, chunk int64) string { return list + ":" + strconv.FormatInt(chunk, 10) }

// ParseChunk reads a chunk's number as keys and their lists write it.
func ParseChunk(text string) (int64, bool) {
	const most = 1 << 53
	chunk, err := strconv.ParseInt(text, 10, 64)
	return chunk, err == nil && -most < chunk && chunk < most && strconv.FormatInt(chunk, 10) == text
}

// Chunks returns the pattern of a bitmap index's chunks. Pattern gives that of their lists.
func (k *Table) Chunks(ix *schema.Index) Pattern {
	return k.Pattern(ix).literal(":").with(schema.Part{Column: k.Order(ix)[0], Chunk: true})
}

// IsChunk reports whether the template is that of a bitmap's chunks.
func (c Claim) IsChunk() bool {
	return slices.ContainsFunc(c.Pattern.parts, func(part schema.Part) bool { return part.Chunk })
}

// IsBit reports whether the entry is one bit of its key, whose offset is its Member.
func (e Entry) IsBit() bool {
	return e.Index != nil && e.Type == "string" && e.Index.Traits().Chunked
}

// BitEntries returns the entries that put a place into the bitmap with the given
// list of chunks: its bit, and its chunk's member of the list, which others share.
func BitEntries(ix *schema.Index, list string, b Bit) (bit, listed Entry) {
	chunk := strconv.FormatInt(b.Chunk, 10)
	bit, listed = indexEntry(ix, ChunkKey(list, b.Chunk), strconv.Itoa(b.Offset)), indexEntry(ix, list, chunk)
	bit.Type, listed.Score = "string", chunk
	return bit, listed
}

// bitmapTemplates describes the keys of a bitmap index.
func (k *Table) bitmapTemplates(ix *schema.Index) []Entry {
	id := k.table.Columns[k.Order(ix)[0]].Stored
	bits := indexEntry(ix, k.Chunks(ix).String(), "bit n for "+id+" <chunk> * "+strconv.Itoa(ChunkBits)+" + n")
	bits.Type = "string"
	return []Entry{bits, indexEntry(ix, k.Pattern(ix).String(), "chunk numbers in order")}
}
