package value

import (
	"slices"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
)

// Ordinal returns the number of an ENUM or SET value: the position from 1, or
// one bit for each member. What is no member counts as 0.
func (t Type) Ordinal(v Value) uint64 {
	n, _ := t.ordinal(v.s)
	return n
}

func (t Type) ordinal(s string) (n uint64, known bool) {
	if t.Base == TypeEnum && (s != "" || !t.Blank) {
		i := t.memberIndex(s)
		return uint64(i + 1), i >= 0
	}
	if s == "" {
		return 0, true
	}
	known = true
	for member := range strings.SplitSeq(s, ",") {
		if i := t.memberIndex(member); i >= 0 {
			n |= 1 << i
		} else {
			known = false
		}
	}
	return n, known
}

func (t Type) memberIndex(s string) int {
	if i := slices.Index(t.Members, s); i >= 0 {
		return i
	}
	return slices.IndexFunc(t.Members, func(member string) bool { return t.Collation.Compare(member, s) == 0 })
}

// FromOrdinal is the inverse of Ordinal. It returns false if t has no such value.
func (t Type) FromOrdinal(n uint64) (Value, bool) {
	if t.Base == TypeEnum {
		if n == 0 || n > uint64(len(t.Members)) {
			return Text(""), n == 0 && t.Blank
		}
		return Text(t.Members[n-1]), t.Members[n-1] != "" || !t.Blank
	}
	var members []string
	for i, member := range t.Members {
		if n>>i&1 == 1 {
			members = append(members, member)
		}
	}
	return Text(strings.Join(members, ",")), n>>len(t.Members) == 0
}

func (t Type) coerceMembers(v Value) (Value, error) {
	var n uint64
	var known bool
	if v.kind.IsNumber() {
		n, known = v.Truncate(0).Uint64(), v.Truncate(0).Sign() >= 0
	} else if n, known = t.ordinal(strings.TrimRight(v.String(), " ")); !known {
		var err error
		n, err = strconv.ParseUint(strings.TrimPrefix(strings.Trim(v.String(), " "), "+"), 10, 64)
		known = err == nil
	}
	if result, ok := t.FromOrdinal(n); ok && known {
		return result, nil
	}
	return Value{}, invalid("%s is not among the members of the %s", v.Brief(), t.Base).Numbered(fault.DataTruncated)
}
