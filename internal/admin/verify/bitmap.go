package verify

import (
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/internal/storage/store"
)

// bitsPerRound bounds the questions that one look at a chunk leads to.
const bitsPerRound = 1000

// bitmapKey checks a key of a bitmap index: a chunk, or a list of them.
func (c *checker) bitmapKey(key string, s keys.Match) *question {
	var tuple schema.Row
	if s.Values != nil {
		tuple = s.Index.Tuple(s.Values)
	}
	if !s.IsChunk() {
		return c.sortedSet(s.Index, key, func(member string) *question { return c.listing(s.Index, key, member) })
	}
	number := s.Texts[len(s.Texts)-1]
	return c.chunk(s.Index, key[:len(key)-len(number)-1], number, tuple, 0)
}

// listing checks that a member of a list of chunks names a key. The rows of that
// chunk see to its score.
func (c *checker) listing(ix *schema.Index, list, member string) *question {
	e := store.Entry{Index: ix, Type: "zset", Key: list, Member: member}
	_, proper := keys.ParseChunk(member)
	return ask(func(seen []store.Reading) verdict {
		if !e.Found(seen[0]) || proper && seen[1].First().Text == "1" {
			return verdict{}
		}
		p := newProblem(Dangling, c.table, ix, list, "it lists chunk %.200q, which does not exist", member)
		return found(p, e.Remove())
	}, e.Read(), store.Command{"EXISTS", list + ":" + member})
}

// chunk checks a chunk's size, and its bits from an offset on. The tuple is nil if
// the key's name encodes no value.
func (c *checker) chunk(ix *schema.Index, list, number string, tuple schema.Row, from int) *question {
	key := list + ":" + number
	return ask(func(seen []store.Reading) (v verdict) {
		bits := seen[0].First().Text
		chunk, proper := keys.ParseChunk(number)
		switch size, _ := strconv.Atoi(seen[1].First().Text); {
		case seen[0].WrongType:
			v = c.wrongType(ix, key, "string")
			v.mended = []*question{c.listing(ix, list, number)}
			return v
		case size > 0 && !proper:
			p := newProblem(Dangling, c.table, ix, key, "no id lies in this chunk")
			return found(p, store.Command{"UNLINK", key})
		case size > keys.ChunkBytes:
			p := newProblem(Wrong, c.table, ix, key, "it has %d bytes, and a chunk at most %d", size, keys.ChunkBytes)
			v = found(p, store.Command{"SET", key, bits})
		}
		var each []*question
		offset := from
		for ; offset < 8*len(bits) && len(each) < bitsPerRound; offset++ {
			if keys.HasBit(bits, offset) {
				each = append(each, c.bit(ix, list, tuple, keys.Bit{Chunk: chunk, Offset: offset}))
			}
		}
		v.next = each
		if offset < 8*len(bits) {
			v.next = append([]*question{c.chunk(ix, list, number, tuple, offset)}, each...)
		} else if from == 0 && len(each) == 0 {
			v.next = []*question{c.emptied(ix, list, number, false)}
		}
		return v
	}, store.Command{"GETRANGE", key, "0", strconv.Itoa(keys.ChunkBytes - 1)}, store.Command{"STRLEN", key})
}

// bit checks a bit that was seen set.
func (c *checker) bit(ix *schema.Index, list string, tuple schema.Row, b keys.Bit) *question {
	var probe schema.Row
	if id, ok := b.ID(); ok && tuple != nil {
		probe = c.locate(ix, tuple, id.String())
	}
	entry, _ := keys.BitEntries(ix, list, b)
	return c.entry(store.Entry(entry), probe)
}

// strayBit is the verdict on a bit that no row calls for.
func (c *checker) strayBit(e store.Entry, row schema.Row, seen store.Reading) verdict {
	v, cut := c.stray(e, row, seen), strings.LastIndexByte(e.Key, ':')
	v.mended = []*question{c.emptied(e.Index, e.Key[:cut], e.Key[cut+1:], true)}
	return v
}

// missingBit is the verdict on a bit that a row lacks. The chunk may have been taken
// off its list while it was missing.
func (c *checker) missingBit(e store.Entry, row schema.Row) verdict {
	v, cut := c.missing(e, row), strings.LastIndexByte(e.Key, ':')
	listing := store.Entry{Index: e.Index, Type: "zset", Key: e.Key[:cut], Member: e.Key[cut+1:]}
	v.mended = []*question{c.entry(listing, row)}
	return v
}

// emptied removes a chunk that has no bit set, and its listing. That goes unreported
// if a repair has just cleared its last bit.
func (c *checker) emptied(ix *schema.Index, list, number string, repaired bool) *question {
	key, e := list+":"+number, store.Entry{Type: "zset", Key: list, Member: number}
	return ask(func(seen []store.Reading) verdict {
		if seen[0].First().Text != "1" || seen[1].First().Text != "0" {
			return verdict{}
		}
		v := found(newProblem(Dangling, c.table, ix, key, "the chunk holds no row"), store.Command{"UNLINK", key})
		if e.Found(seen[2]) {
			v.fix = append(v.fix, e.Remove())
		}
		if repaired {
			v.problems = nil
		}
		return v
	}, store.Command{"EXISTS", key}, store.Command{"BITCOUNT", key}, e.Read())
}
