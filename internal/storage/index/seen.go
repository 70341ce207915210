package index

import (
	"strconv"

	"github.com/relkey/relkey/internal/base/schema"
)

// Seen remembers the keys that have been yielded for each group. Integers are
// kept as bits, so a million close ones take under a megabyte. Its add methods
// report whether the key is new.
type Seen map[seenKey]uint64

type seenKey struct {
	group int
	block uint64
	text  string
}

// AddRow notes the primary key of a row of the table of x.
func (s Seen) AddRow(held Budget, x Handle, group int, row schema.Row) (bool, error) {
	id := row[x.table.Key[0]]
	if len(x.table.Key) == 1 && id.Kind().IsInteger() {
		return s.add(held, group, id.Uint64(), "")
	}
	return s.add(held, group, 0, x.keys.ID(row))
}

func (s Seen) addMember(held Budget, member string) (bool, error) {
	n, err := strconv.ParseUint(member, 10, 64)
	if err == nil && member[0] != '0' {
		return s.add(held, 0, n, "")
	}
	return s.add(held, 0, 0, member)
}

func (s Seen) add(held Budget, group int, n uint64, text string) (first bool, err error) {
	key, bit := seenKey{group: group, block: n / 64, text: text}, uint64(1)<<(n%64)
	bits := s[key]
	s[key] = bits | bit
	if bits == 0 {
		err = held.Add(EntryOverhead + len(text))
	}
	return bits&bit == 0, err
}
