package index

import (
	"slices"
	"strconv"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/keys"
)

// bitmapAccess reads a bitmap index, which has a list of chunks for each tuple. One reader
// combines all partitions, so their entries are never merged.
type bitmapAccess struct{ sortedAccess }

func (bitmapAccess) open(_ *Query, x Handle, ranges []Range) (streams []stream, used int) {
	route := x.router(ranges[0])
	for _, tuple := range x.distinctTuples(ranges[0]) {
		b := newBitReader(&Set{op: setOr, args: x.leavesOf(route.reach(tuple), tuple)}, false, true)
		b.set.NoteLeaves()
		b.unsigned = x.table.Columns[x.keys.Order(x.Index)[0]].Type.Unsigned
		streams = append(streams, stream{&bitCursor{Handle: x, tuple: tuple, reader: b}})
	}
	return streams, 1
}

func (bitmapAccess) counter(x Handle, r Range) counter {
	return counter{bitmaps: &Set{op: setOr, args: x.leavesIn(r)}}
}

func (bitmapAccess) readTemplate(x Handle, _, _ bool) []Request {
	list := newRequest(x.table, "ZRANGE", x.keyTemplate(), "-inf", "+inf", "BYSCORE", "LIMIT", "0", "<n>")
	return []Request{list, chunkTemplate(x.table, x.keyTemplate())}
}

func (a bitmapAccess) countTemplate(x Handle) []Request { return a.readTemplate(x, false, false) }

func chunkTemplate(t *schema.Table, list string) Request {
	return newRequest(t, "GETRANGE", list+":<chunk>", "0", strconv.Itoa(keys.ChunkBytes-1))
}

// readBits hands the ids of a reader to visit, as many at a time as size says, until that returns false.
func (r *Session) readBits(
	b *bitReader, size func() int, visit func([]value.Value) (bool, error),
) (more bool, err error) {
	for {
		ids := b.take(r.Arena, size())
		if len(ids) > 0 {
			more, err := visit(ids)
			if !more || err != nil {
				return false, err
			}
		} else if b.over() {
			return true, nil
		} else if err := r.readAll([]*bitReader{b}); err != nil {
			return false, err
		}
	}
}

// formatIDs returns ids as the members of sets.
func formatIDs(ids []value.Value) []string {
	members := make([]string, len(ids))
	for i, id := range ids {
		members[i] = id.String()
	}
	return members
}

// readAll takes one step with each reader, in one round trip.
func (r *Session) readAll(readers []*bitReader) error {
	var cmds []Request
	ends := make([]int, len(readers)+1)
	for i, b := range readers {
		own := b.request()
		if i == 0 {
			cmds = own
		} else {
			cmds = append(cmds, own...)
		}
		ends[i+1] = len(cmds)
	}
	replies, err := r.Source.Send(cmds)
	for i := 0; err == nil && i < len(readers); i++ {
		err = readers[i].receive(replies[ends[i]:ends[i+1]])
	}
	return err
}

// countBits returns the number of members of each set of bitmaps.
func (r *Session) countBits(sets []*Set) ([]int64, error) {
	const together = 64
	totals := make([]int64, len(sets))
	for first := 0; first < len(sets); first += together {
		var readers []*bitReader
		for _, s := range sets[first:min(first+together, len(sets))] {
			s.NoteLeaves()
			readers = append(readers, newBitReader(s, false, false))
		}
		for slices.ContainsFunc(readers, func(b *bitReader) bool { return !b.over() }) {
			for _, b := range readers {
				b.round = max(roundChunks/len(readers), 1)
			}
			if err := r.readAll(readers); err != nil {
				return nil, err
			}
			for i, b := range readers {
				totals[first+i] += int64(b.count())
			}
		}
	}
	return totals, nil
}

// measureBitmaps estimates the size of each leaf from its first chunks.
func (r *Session) measureBitmaps(leaves []*Set) error {
	const sampled = 8
	if len(leaves) == 0 {
		return nil
	}
	var cmds []Request
	for _, leaf := range leaves {
		cmds = append(cmds, newRequest(leaf.table, "ZCARD", leaf.key),
			newRequest(leaf.table, "ZRANGE", leaf.key, "0", strconv.Itoa(sampled-1)))
	}
	lists, err := r.Source.Send(cmds)
	cmds = cmds[:0]
	for i := 0; err == nil && i < len(leaves); i++ {
		numbers, _ := lists[2*i+1].AsStrSlice()
		for _, number := range numbers {
			cmds = append(cmds, newRequest(leaves[i].table, "BITCOUNT", leaves[i].key+":"+number))
		}
	}
	if err != nil {
		return err
	}
	counts, err := r.Source.Send(cmds)
	for i := 0; err == nil && i < len(leaves); i++ {
		numbers, _ := lists[2*i+1].ToArray()
		found := 0
		for j := range numbers {
			found += integer(&counts[j])
		}
		// A size of zero must mean that there is nothing to list.
		chunks := integer(&lists[2*i])
		leaves[i].size, counts = max(found*chunks/max(len(numbers), 1), chunks), counts[len(numbers):]
		leaves[i].size += leaves[i].edits().count()
	}
	return err
}

// bitTest finds out which of some members a bitmap has.
type bitTest struct {
	// spans are the bytes to read, and places says where each member is among them.
	spans  []byteSpan
	places []bitPlace
}

type byteSpan struct {
	chunk       int64
	first, last int
}

// bitPlace has the span -1 for a member that is no integer.
type bitPlace struct{ span, offset int }

// bitOf reports false for a member that is no integer.
func bitOf(member string) (keys.Bit, bool) {
	id, err := keys.ParseSegment(value.Type{Base: value.TypeBigInt, Unsigned: member != "" && member[0] != '-'}, member)
	if err != nil || id.IsNull() {
		return keys.Bit{}, false
	}
	return keys.BitOf(id), true
}

func newBitTest(members []string) *bitTest {
	t, spans := &bitTest{places: make([]bitPlace, len(members))}, map[int64]int{}
	for i, member := range members {
		bit, ok := bitOf(member)
		t.places[i].span = -1
		if !ok {
			continue
		}
		at, known := spans[bit.Chunk]
		if !known {
			at, spans[bit.Chunk], t.spans = len(t.spans), len(t.spans), append(t.spans,
				byteSpan{bit.Chunk, keys.ChunkBytes, 0})
		}
		s := &t.spans[at]
		s.first, s.last, t.places[i] = min(s.first, bit.Offset/8), max(s.last, bit.Offset/8), bitPlace{at, bit.Offset}
	}
	return t
}

func (t *bitTest) request(cmds []Request, leaf *Set) []Request {
	for _, s := range t.spans {
		cmds = append(cmds, chunkCommand(leaf, s.chunk, s.first, s.last))
	}
	return cmds
}

// has looks up member number i in the replies to request.
func (t *bitTest) has(replies []rueidis.RedisMessage, i int) bool {
	p := t.places[i]
	if p.span < 0 {
		return false
	}
	bytes, _ := replies[p.span].ToString()
	return keys.HasBit(bytes, p.offset-8*t.spans[p.span].first)
}

// bitCursor reads the bitmap of one value, in all its partitions.
type bitCursor struct {
	Handle
	tuple  schema.Row
	reader *bitReader
	// asked is set while the reader awaits replies.
	asked bool
}

func (c *bitCursor) request(n int) []Request {
	c.asked = len(c.reader.ready) == 0
	if !c.asked {
		return nil
	}
	// Many cursors are read at once, so each fetches no more chunks than it may need.
	c.reader.round = min(c.reader.round, n, 2*lookahead)
	return c.reader.request()
}

func (c *bitCursor) receive(replies []rueidis.RedisMessage, n int) (p page, err error) {
	if c.asked {
		err = c.reader.receive(replies)
	}
	for _, id := range c.reader.take(c.session.Arena, n) {
		row := c.keys.SpreadIn(c.session.Arena, c.Columns, c.tuple)
		row[c.keys.Order(c.Index)[0]] = id
		p.entries = append(p.entries, Item{Row: row})
	}
	c.reader.advance()
	if len(c.reader.ready) > 0 || !c.reader.over() {
		p.rest = []cursor{c}
	}
	return p, err
}
