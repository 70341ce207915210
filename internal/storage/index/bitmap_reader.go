package index

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/keys"
)

const (
	// roundChunks bounds the chunks that one reader fetches in a round trip: 320 KB.
	roundChunks = 256
	// guessedLeaves is the most bitmaps whose first chunk is fetched before it is known to exist.
	guessedLeaves = 8
	// noChunk comes after every step.
	noChunk = math.MaxInt64
)

// chunk is the bits of keys.ChunkBits ids. The first id is the highest bit of the first word.
type chunk [(keys.ChunkBits + 63) / 64]uint64

// bitReader combines bitmaps a few chunks at a time, in order. It fetches only the
// chunks that the bitmaps' lists leave a chance. Like a cursor it says what to send.
//
// It counts in steps, which are chunk numbers, negated if it reads backwards.
type bitReader struct {
	set    *Set
	inputs []bitInput
	desc   bool
	// unsigned is set if the ids go to a column that is.
	unsigned bool
	// from is the first id, if bound is set. The steps from at through to are still to be read.
	from   keys.Bit
	bound  bool
	at, to int64
	// round is the number of chunks of each bitmap that the next request takes, and page the
	// number that it takes from a list.
	round, page int
	// asked are the steps whose chunks await their replies.
	asked []int64
	ready []combined
}

// bitInput is what is known of one leaf's list of chunks.
type bitInput struct {
	leaf *Set
	// steps are all that it has from the reader's position up to, and without, known.
	steps []int64
	known int64
	// listing is set if a page of the list awaits its reply, and fetched says the same of each asked step.
	listing bool
	fetched []bool
	bits    string
}

// combined is the unread part of the result for one chunk.
type combined struct {
	number int64
	bits   *chunk
}

// newBitReader reads a set of bitmaps whose members can be listed. If few of them
// will do, it starts with one chunk.
func newBitReader(s *Set, desc, few bool) *bitReader {
	b := &bitReader{set: s, desc: desc, at: -noChunk, to: noChunk - 1, round: roundChunks, page: PageSize}
	if few {
		b.round, b.page = 1, lookahead/2
	}
	leaves := s.leaves()
	b.inputs = make([]bitInput, len(leaves))
	for i, leaf := range leaves {
		leaf.input, b.inputs[i] = i, bitInput{leaf: leaf, known: -noChunk}
	}
	return b
}

func (b *bitReader) step(chunk int64) int64 {
	if b.desc {
		return -chunk
	}
	return chunk
}

// startAt passes over the ids before one, and stopAt over the chunks after it.
func (b *bitReader) startAt(id value.Value) {
	bit := keys.BitOf(id)
	step := b.step(bit.Chunk)
	if step > b.at || step == b.at && (bit.Offset > b.from.Offset) != b.desc {
		b.at, b.from, b.bound = step, bit, true
	}
}

func (b *bitReader) stopAt(id value.Value) { b.to = min(b.to, b.step(keys.BitOf(id).Chunk)) }

// over reports whether there is nothing more to request.
func (b *bitReader) over() bool { return b.at > b.to }

// next returns the first step from at on that a set may have members in, as far as the lists are known.
func (b *bitReader) next(s *Set, at int64) int64 {
	switch s.op {
	case setLeaf:
		f := &b.inputs[s.input]
		for _, step := range f.steps {
			if step >= at {
				return step
			}
		}
		return max(at, f.known)
	case setOr:
		first := int64(noChunk)
		for _, arg := range s.args {
			first = min(first, b.next(arg, at))
		}
		return first
	case setAnd:
		for _, arg := range s.args {
			at = max(at, b.next(arg, at))
		}
	default:
	}
	return at
}

// advance moves to the next step that may have members, and reports whether every
// list is known there.
func (b *bitReader) advance() (known bool) {
	for moved := true; moved && !b.over(); {
		at := b.next(b.set, b.at)
		moved, b.at = at != b.at, at
	}
	known = !b.over()
	for i := range b.inputs {
		f := &b.inputs[i]
		for len(f.steps) > 0 && f.steps[0] < b.at {
			f.steps = f.steps[1:]
		}
		known = known && b.at < f.known
	}
	return known
}

// request returns the commands of the next round trip: chunks, or else more of the lists.
func (b *bitReader) request() (cmds []Request) {
	b.asked, cmds = b.asked[:0], make([]Request, 0, min(2*len(b.inputs), roundChunks))
	for len(b.asked) < b.round && len(cmds) < roundChunks && b.advance() {
		cmds = b.fetch(cmds, b.at, false)
		b.at++
	}
	if len(b.asked) > 0 {
		b.round = min(4*b.round, roundChunks)
	}
	if len(b.asked) > 0 || b.over() {
		return cmds
	}
	// Ids mostly start near zero, and a page mostly goes on in the chunk of its cursor.
	first := len(b.inputs) > 0 && b.inputs[0].known == -noChunk
	if first && len(b.inputs) <= guessedLeaves &&
		(b.bound || !b.desc) {
		if b.bound {
			cmds = b.fetch(cmds, b.at, true)
		} else {
			cmds = b.fetch(cmds, 0, true)
		}
	}
	for i := range b.inputs {
		f := &b.inputs[i]
		f.listing = f.known <= b.at
		if f.listing {
			cmds = append(cmds, b.listCommand(f.leaf))
		}
	}
	return cmds
}

// fetch appends the reads of one step's chunks: of those that are listed, or of all as a guess.
func (b *bitReader) fetch(cmds []Request, step int64, guess bool) []Request {
	for i := range b.inputs {
		f := &b.inputs[i]
		has := guess || len(f.steps) > 0 && f.steps[0] == step
		f.fetched = append(f.fetched[:len(b.asked)], has)
		if has {
			cmds = append(cmds, chunkCommand(f.leaf, b.step(step), 0, keys.ChunkBytes-1))
		}
	}
	b.asked = append(b.asked, step)
	return cmds
}

func chunkCommand(leaf *Set, number int64, first, last int) Request {
	return newRequest(leaf.table, "GETRANGE", keys.ChunkKey(leaf.key, number), strconv.Itoa(first), strconv.Itoa(last))
}

// listed is the number of chunks that one command takes from a list.
func (b *bitReader) listed() int { return max(min(b.page, RoundEntries/len(b.inputs)), 1) }

func (b *bitReader) listCommand(leaf *Set) Request {
	from, to, count := "-inf", "+inf", strconv.Itoa(b.listed())
	if b.desc {
		from, to = to, from
	}
	if b.at != -noChunk {
		from = strconv.FormatInt(b.step(b.at), 10)
	}
	if b.desc {
		return newRequest(leaf.table, "ZRANGE", leaf.key, from, to, "BYSCORE", "REV", "LIMIT", "0", count)
	}
	return newRequest(leaf.table, "ZRANGE", leaf.key, from, to, "BYSCORE", "LIMIT", "0", count)
}

// receive takes the replies to request.
func (b *bitReader) receive(replies []rueidis.RedisMessage) error {
	chunks, guessed := len(replies), false
	for i := len(b.inputs) - 1; i >= 0; i-- {
		f := &b.inputs[i]
		if f.listing {
			chunks, guessed, f.listing = chunks-1, true, false
			if err := b.list(f, &replies[chunks]); err != nil {
				return err
			}
		}
	}
	if guessed {
		b.page = min(8*b.page, PageSize)
		// A guess counts only if it is the chunk that comes next.
		b.advance()
		if len(b.asked) == 0 || b.over() || b.asked[0] != b.at {
			return nil
		}
		b.at++
	}
	for n, step := range b.asked {
		for i := range b.inputs {
			f := &b.inputs[i]
			f.bits = ""
			if f.fetched[n] {
				f.bits, _ = replies[0].ToString()
				replies = replies[1:]
			}
		}
		members := b.combine(b.set, b.step(step))
		result := combined{b.step(step), &members}
		if b.bound && result.number == b.from.Chunk {
			result.bits.keep(b.from.Offset, b.desc)
		}
		b.ready = append(b.ready, result)
	}
	return nil
}

func (b *bitReader) list(f *bitInput, reply *rueidis.RedisMessage) error {
	members, _ := reply.ToArray()
	f.steps, f.known = make([]int64, len(members)), noChunk
	for i := range members {
		text, _ := members[i].ToString()
		number, ok := keys.ParseChunk(text)
		f.steps[i] = b.step(number)
		if !ok || f.steps[i] < b.at || i > 0 && f.steps[i] < f.steps[i-1] {
			return fault.New(fault.ErrDamaged, "%.60q is out of place in the list of chunks %q", text,
				f.leaf.key).InIndex(f.leaf.table.Name(), f.leaf.Name)
		}
	}
	if len(members) == b.listed() {
		f.known = f.steps[len(members)-1] + 1
	}
	// A chunk may have gone since the snapshot, with its last bit.
	for p := range f.leaf.edits().former(everywhere) {
		step := b.step(int64(p.score))
		at, listed := slices.BinarySearch(f.steps, step)
		if !listed && b.at <= step && step < f.known {
			f.steps = slices.Insert(f.steps, at, step)
		}
	}
	return nil
}

// combine returns a set's members in the chunks that the inputs hold, which have a number.
func (b *bitReader) combine(s *Set, number int64) (into chunk) {
	if s.op == setLeaf {
		into.add(b.inputs[s.input].bits)
		into.rewind(s.edits(), number)
		return into
	}
	if s.op != setOr {
		into.fill()
	}
	for _, arg := range s.args {
		other := b.combine(arg, number)
		for i, word := range &other {
			switch s.op {
			case setOr:
				into[i] |= word
			case setAnd:
				into[i] &= word
			default:
				into[i] &^= word
			}
		}
	}
	return into
}

// add sets the bits that a stored chunk has.
func (c *chunk) add(stored string) {
	var padded [8 * len(c)]byte
	for i := range (copy(padded[:], stored) + 7) / 8 {
		c[i] |= binary.BigEndian.Uint64(padded[8*i:])
	}
}

// rewind puts the bits that have changed back to what they were at the snapshot.
func (c *chunk) rewind(changes *edits, number int64) {
	for e := range changes.within(scores{float64(number), float64(number)}.interval()) {
		bit, _ := bitOf(e.member)
		mask := uint64(1) << (63 - bit.Offset%64)
		c[bit.Offset/64] &^= mask
		if e.was {
			c[bit.Offset/64] |= mask
		}
	}
}

// fill sets the bit of every id.
func (c *chunk) fill() {
	for i := range c {
		c[i] = math.MaxUint64
	}
	c.keep(keys.ChunkBits-1, true)
}

// keep clears the bits that come before an offset in the given direction.
func (c *chunk) keep(offset int, desc bool) {
	word := offset / 64
	if desc {
		clear(c[word+1:])
		c[word] &= math.MaxUint64 << (63 - offset%64)
	} else {
		clear(c[:word])
		c[word] &= math.MaxUint64 >> (offset % 64)
	}
}

// take returns up to n of the ids that have been read.
func (b *bitReader) take(arena *schema.Arena, n int) (ids []value.Value) {
	for ; len(b.ready) > 0; b.ready = b.ready[1:] {
		c := b.ready[0]
		for i := range c.bits {
			if b.desc {
				i = len(c.bits) - 1 - i
			}
			for c.bits[i] != 0 {
				if len(ids) == n {
					return ids
				}
				bit := bits.LeadingZeros64(c.bits[i])
				if b.desc {
					bit = 63 - bits.TrailingZeros64(c.bits[i])
				}
				c.bits[i] &^= 1 << (63 - bit)
				if ids == nil {
					ids = arena.Row(min(n, 2*lookahead))[:0]
				}
				id, ok := (keys.Bit{Chunk: c.number, Offset: 64*i + bit}).ID()
				if ok && b.unsigned && c.number >= 0 {
					ids = append(ids, value.Uint(id.Uint64()))
				} else if ok {
					ids = append(ids, id)
				}
			}
		}
	}
	return ids
}

// count drops the ids that have been read, and returns their number.
func (b *bitReader) count() (n int) {
	for _, c := range b.ready {
		for _, word := range c.bits {
			n += bits.OnesCount64(word)
		}
	}
	b.ready = nil
	return n
}
