package exec

import (
	"strconv"

	"github.com/relkey/relkey/internal/base/schema"
)

// seenRows remembers the keys that have been yielded for each seed. Integers are
// kept as bits, so a million close ones take under a megabyte. Its add methods
// report whether the key is new.
type seenRows map[seenKey]uint64

type seenKey struct {
	seed  int
	block uint64
	text  string
}

func (s seenRows) addRow(held *hold, x index, seed int, row schema.Row) (bool, error) {
	if id := row[x.table.Key[0]]; len(x.table.Key) == 1 && id.Kind().IsInteger() {
		return s.add(held, seed, id.Uint64(), "")
	}
	return s.add(held, seed, 0, x.keys.ID(row))
}

func (s seenRows) addMember(held *hold, member string) (bool, error) {
	if n, err := strconv.ParseUint(member, 10, 64); err == nil && member[0] != '0' {
		return s.add(held, 0, n, "")
	}
	return s.add(held, 0, 0, member)
}

func (s seenRows) add(held *hold, seed int, n uint64, text string) (first bool, err error) {
	key, bit := seenKey{seed: seed, block: n / 64, text: text}, uint64(1)<<(n%64)
	bits := s[key]
	if s[key] = bits | bit; bits == 0 {
		err = held.add(entrySize + len(text))
	}
	return bits&bit == 0, err
}
