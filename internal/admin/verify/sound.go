package verify

import (
	"hash/maphash"
	"slices"

	"github.com/relkey/relkey/internal/storage/store"
)

// maxSound bounds the entries that one run remembers, at 8 bytes each. Others are just checked again.
const maxSound = 8 << 20

// soundEntries remembers the index entries that were found where their rows call for them.
// When the index itself is walked, these need no second look at their rows.
type soundEntries struct {
	hashes []uint64
	// sealed is set once the hashes are in order. From then on they are searched, and none is added.
	sealed bool
}

func hashOf(e store.Entry) uint64 {
	return maphash.Comparable(seed, [3]string{e.Key, e.Field, e.Member})
}

// noteSound counts an entry that agrees with its row.
func (c *checker) noteSound(e store.Entry) {
	c.summary.Sound[e.Index.Name]++
	if !c.sound.sealed && c.remembered < maxSound {
		c.sound.hashes = append(c.sound.hashes, hashOf(e))
		c.remembered++
	}
}

func (s *soundEntries) seal() {
	slices.Sort(s.hashes)
	s.sealed = true
}

func (s *soundEntries) has(e store.Entry) bool {
	if !s.sealed {
		return false
	}
	_, found := slices.BinarySearch(s.hashes, hashOf(e))
	return found
}
