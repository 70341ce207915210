package exec

import (
	"slices"
	"strconv"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/storage/keys"
)

func (s *set) isBitmap() bool { return s.op == plan.SetLeaf && s.Kind == schema.Bitmap }

func (s *set) isSet() bool { return s.op == plan.SetLeaf && s.Kind == schema.Set }

func byKind(leaves []*set) (sets, bitmaps []*set) {
	for _, leaf := range leaves {
		if leaf.isSet() {
			sets = append(sets, leaf)
		} else {
			bitmaps = append(bitmaps, leaf)
		}
	}
	return sets, bitmaps
}

// allBitmaps reports whether every leaf is a bitmap.
func (s *set) allBitmaps() bool {
	return s.isBitmap() || s.op != plan.SetLeaf && !slices.ContainsFunc(s.args, func(arg *set) bool { return !arg.allBitmaps() })
}

// splitBitmaps divides a set into an intersection of bitmaps, which is nil unless its
// members can be listed, and one of all else.
func (s *set) splitBitmaps() (bitmaps, rest *set) {
	if s.allBitmaps() && s.listable() {
		return s, &set{op: plan.SetAnd}
	}
	bitmaps, rest = &set{op: plan.SetAnd}, &set{op: plan.SetAnd}
	args := s.args
	if s.op != plan.SetAnd {
		args = []*set{s}
	}
	for _, arg := range args {
		if arg.allBitmaps() {
			bitmaps.args = append(bitmaps.args, arg)
		} else {
			rest.args = append(rest.args, arg)
		}
	}
	if !bitmaps.listable() {
		return nil, s
	}
	return bitmaps, rest
}

func (s *set) listable() bool {
	switch s.op {
	case plan.SetOr:
		return !slices.ContainsFunc(s.args, func(arg *set) bool { return !arg.listable() })
	case plan.SetAnd:
		return slices.ContainsFunc(s.args, (*set).listable)
	default:
		return s.op == plan.SetLeaf
	}
}

// byBitmaps is splitBitmaps where the bitmaps are the better part to list. Unless
// they are all there is, it measures the set to decide.
func (r *run) byBitmaps(s *set) (bitmaps, rest *set, err error) {
	// A bitmap's member costs about this much less to pass over than a set's.
	const advantage = 4
	if bitmaps, rest = s.splitBitmaps(); bitmaps == nil || len(rest.args) == 0 {
		return bitmaps, rest, nil
	}
	err = r.measure(s)
	_, own := bitmaps.cover()
	if _, other := rest.cover(); own/advantage > other {
		return nil, s, err
	}
	return bitmaps, rest, err
}

// readBits hands the ids of a reader to visit, as many at a time as size says, until that returns false.
func (r *run) readBits(b *bitReader, size func() int, visit func([]value.Value) (bool, error)) (more bool, err error) {
	for {
		if ids := b.take(&r.arena, size()); len(ids) > 0 {
			if more, err := visit(ids); !more || err != nil {
				return false, err
			}
		} else if b.over() {
			return true, nil
		} else if err := r.readAll([]*bitReader{b}); err != nil {
			return false, err
		}
	}
}

// spell returns ids as the members of sets.
func spell(ids []value.Value) []string {
	members := make([]string, len(ids))
	for i, id := range ids {
		members[i] = id.String()
	}
	return members
}

// readAll takes one step with each reader, in one round trip.
func (r *run) readAll(readers []*bitReader) error {
	var cmds []command
	ends := make([]int, len(readers)+1)
	for i, b := range readers {
		if own := b.request(); i == 0 {
			cmds = own
		} else {
			cmds = append(cmds, own...)
		}
		ends[i+1] = len(cmds)
	}
	replies, err := r.read(cmds)
	for i := 0; err == nil && i < len(readers); i++ {
		err = readers[i].receive(replies[ends[i]:ends[i+1]])
	}
	return err
}

// countBits returns the number of members of each set of bitmaps.
func (r *run) countBits(sets []*set) ([]int64, error) {
	const together = 64
	totals := make([]int64, len(sets))
	for first := 0; first < len(sets); first += together {
		var readers []*bitReader
		for _, s := range sets[first:min(first+together, len(sets))] {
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
func (r *run) measureBitmaps(leaves []*set) error {
	const sampled = 8
	if len(leaves) == 0 {
		return nil
	}
	var cmds []command
	for _, leaf := range leaves {
		cmds = append(cmds, newCommand(leaf.table, "ZCARD", leaf.key), newCommand(leaf.table, "ZRANGE", leaf.key, "0", strconv.Itoa(sampled-1)))
	}
	lists, err := r.read(cmds)
	cmds = cmds[:0]
	for i := 0; err == nil && i < len(leaves); i++ {
		numbers, _ := lists[2*i+1].AsStrSlice()
		for _, number := range numbers {
			cmds = append(cmds, newCommand(leaves[i].table, "BITCOUNT", leaves[i].key+":"+number))
		}
	}
	if err != nil {
		return err
	}
	counts, err := r.read(cmds)
	for i := 0; err == nil && i < len(leaves); i++ {
		numbers, _ := lists[2*i+1].ToArray()
		found := 0
		for j := range numbers {
			found += integer(&counts[j])
		}
		// A size of zero must mean that there is nothing to list.
		chunks := integer(&lists[2*i])
		leaves[i].size, counts = max(found*chunks/max(len(numbers), 1), chunks), counts[len(numbers):]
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

func newBitTest(members []string) *bitTest {
	t, spans := &bitTest{places: make([]bitPlace, len(members))}, map[int64]int{}
	for i, member := range members {
		id, err := keys.ParseSegment(value.Type{Base: value.TypeBigInt, Unsigned: member != "" && member[0] != '-'}, member)
		if t.places[i].span = -1; err != nil || id.IsNull() {
			continue
		}
		bit := keys.BitOf(id)
		at, known := spans[bit.Chunk]
		if !known {
			at, spans[bit.Chunk], t.spans = len(t.spans), len(t.spans), append(t.spans, byteSpan{bit.Chunk, keys.ChunkBytes, 0})
		}
		s := &t.spans[at]
		s.first, s.last, t.places[i] = min(s.first, bit.Offset/8), max(s.last, bit.Offset/8), bitPlace{at, bit.Offset}
	}
	return t
}

func (t *bitTest) request(cmds []command, leaf *set) []command {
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
	index
	tuple  schema.Row
	reader *bitReader
	// asked is set while the reader awaits replies.
	asked bool
}

func (o *opener) openBitmap(x index, among reach, tuple schema.Row) []cursor {
	union := &set{op: plan.SetOr, args: x.leavesOf(among, tuple)}
	b := newBitReader(union, false, true)
	b.unsigned = x.table.Columns[x.keys.Order(x.Index)[0]].Type.Unsigned
	return []cursor{&bitCursor{index: x, tuple: tuple, reader: b}}
}

func (c *bitCursor) request(n int) []command {
	if c.asked = len(c.reader.ready) == 0; !c.asked {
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
	for _, id := range c.reader.take(&c.scratch.arena, n) {
		row := c.keys.SpreadIn(&c.scratch.arena, c.Columns, c.tuple)
		row[c.keys.Order(c.Index)[0]] = id
		p.entries = append(p.entries, entry{row: row})
	}
	if c.reader.advance(); len(c.reader.ready) > 0 || !c.reader.over() {
		p.rest = []cursor{c}
	}
	return p, err
}

// readerFor returns the reader of a scan's bitmaps, within its bounds.
func (r *run) readerFor(n *plan.SetScan, bitmaps *set, want int, start position) (*bitReader, error) {
	desc := n.Order != nil && n.Order.Desc
	b := newBitReader(bitmaps, desc, want > 0)
	if b.unsigned = n.Type.Unsigned; len(start.values) > 0 && !start.values[0].IsNull() {
		b.startAt(start.values[0])
	}
	for i := range n.Bounds {
		place, ok, err := n.Bounds[i].Keys[0].Place(&r.env, nil)
		switch {
		case err != nil:
			return nil, err
		case !ok || place.Value.IsNull():
		case n.Bounds[i].Upper() == desc:
			b.startAt(place.Value)
		default:
			b.stopAt(place.Value)
		}
	}
	return b, nil
}

// scanBitmaps yields the ids of bitmaps that the rest of the set has too.
func (z *setScanner) scanBitmaps(bitmaps, rest *set, start position) error {
	b, err := z.readerFor(z.node, bitmaps, z.seeds.want, start)
	if err != nil {
		return err
	}
	seen, tested := 0, len(rest.args) > 0
	size := func() int {
		if tested {
			return stride(z.seeds.want, z.yielded, seen)
		}
		return z.size
	}
	_, err = z.readBits(b, size, func(ids []value.Value) (more bool, err error) {
		if seen++; len(start.values) > 0 && start.strict && seen == 1 && z.compare(ids[0], start.values[0]) == 0 {
			ids = ids[1:]
		}
		if seen += max(len(ids)-1, 0); tested {
			var has []bool
			if has, err = z.contains(rest, spell(ids), nil); err == nil {
				ids = chosen(ids, has)
			}
		}
		if err != nil {
			return false, err
		}
		return z.yield(ids)
	})
	return err
}
