package resident

import (
	"encoding/binary"
	"slices"
	"sort"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/index"
	"github.com/relkey/relkey/internal/storage/keys"
)

// Set reads a set expression. The members of each leaf are in order, so the parts of an intersection
// leap over each other, and the work grows with the smallest. It serves one goroutine.
type Set struct {
	*index.Formula
	args []*Set
	desc bool

	// In a leaf, ahead has the next entries, and rest is what follows them. The first lie in buffer.
	entries       Index
	ahead, buffer []entry
	rest          index.Stretch
	ended         bool
	// read counts the entries that the leaf has gone through.
	read int
}

// member is an entry of a leaf, with the key of its last field alone.
type member struct {
	key
	row    schema.Row
	column int
}

// target is a place among members: at one, or just after it. The zero target is the start.
type target struct {
	key
	started, after bool
}

// readAhead is how many entries a leaf takes from its tree at a time.
const readAhead = 64

// NewSet returns nil if rowsOf does for the table of some leaf.
func NewSet(f *index.Formula, desc bool, rowsOf func(*schema.Table, *schema.Index) *Rows) *Set {
	s := &Set{Formula: f, desc: desc, rest: f.Stretch}
	if f.Table != nil {
		rows := rowsOf(f.Table, f.Index)
		if rows == nil {
			return nil
		}
		s.entries = rows.Index(f.Table, f.Index)
	}
	for _, arg := range f.Args {
		s.args = append(s.args, NewSet(arg, desc, rowsOf))
	}
	if slices.Contains(s.args, nil) {
		return nil
	}
	return s
}

// Members returns a function that gives the members in order, and then false. The set must be Listable.
func (s *Set) Members() func() (value.Value, bool) {
	var at target
	return func() (value.Value, bool) {
		m, ok := s.seek(at)
		if !ok {
			return value.Value{}, false
		}
		at = target{m.key, true, true}
		return m.row[m.column], true
	}
}

// Contains reports whether a value of some type is a member. The values may come in any order.
func (s *Set) Contains(typ value.Type, v value.Value) bool {
	return s.holds(func(leaf *Set) bool {
		var buffer [64]byte
		_, found := leaf.entries.tree.Get(entry{key: keyOf(keys.AppendField(append(buffer[:0], leaf.Prefix...), typ, v))})
		leaf.read++
		return found
	})
}

// Work calls visit with the table of each leaf, and the number of entries that have been read of it.
func (s *Set) Work(visit func(t *schema.Table, entries int)) {
	if s.Table != nil {
		visit(s.Table, s.read)
	}
	for _, arg := range s.args {
		arg.Work(visit)
	}
}

// holds works out the formula, given which leaves have a member.
func (s *Set) holds(has func(leaf *Set) bool) bool {
	if s.Table != nil {
		return has(s)
	}
	for _, arg := range s.args {
		if arg.holds(has) != s.All {
			return !s.All && !s.Not
		}
	}
	return s.All || s.Not
}

// reached reports whether a member lies at or beyond a target.
func (s *Set) reached(m key, t target) bool {
	if !t.started || m == t.key {
		return !t.after
	}
	return m.less(t.key) == s.desc
}

// seek returns the first member from a target on. No target may lie before an earlier one.
func (s *Set) seek(t target) (first member, found bool) {
	switch {
	case s.Table != nil:
		return s.seekLeaf(t)
	case s.All:
		return s.seekAll(t)
	}
	for _, arg := range s.args {
		m, ok := arg.seek(t)
		if ok && (!found || m.less(first.key) != s.desc) {
			first, found = m, true
		}
	}
	return first, found
}

func (s *Set) seekAll(t target) (m member, found bool) {
	for {
		agreed := true
		for _, arg := range s.args {
			if !arg.Listable {
				continue
			}
			m, found = arg.seek(t)
			if !found {
				return m, false
			}
			at := target{key: m.key, started: true}
			agreed, t = agreed && at == t, at
		}
		if !agreed {
			continue
		}
		if s.passesTests(t) {
			return m, true
		}
		t.after = true
	}
}

// passesTests reports whether the parts of an intersection that cannot be listed have a member.
func (s *Set) passesTests(t target) bool {
	has := func(leaf *Set) bool {
		m, ok := leaf.seekLeaf(t)
		return ok && m.key == t.key
	}
	return !slices.ContainsFunc(s.args, func(arg *Set) bool { return !arg.Listable && !arg.holds(has) })
}

func (s *Set) seekLeaf(t target) (member, bool) {
	reached := func(i int) bool { return s.reached(s.ahead[i].from(len(s.Prefix)), t) }
	for len(s.ahead) == 0 || !reached(0) {
		switch last := len(s.ahead) - 1; {
		case last > 0 && reached(1):
			s.ahead = s.ahead[1:]
		case last > 0 && reached(last):
			s.ahead = s.ahead[sort.Search(last, reached):]
		case s.ended:
			s.ahead = nil
			return member{}, false
		default:
			s.fill(t)
		}
	}
	return member{s.ahead[0].from(len(s.Prefix)), s.ahead[0].row, s.Column}, true
}

// fill reads the next entries from a target on. The first may be the one that the target is just after.
func (s *Set) fill(t target) {
	if t.started && s.desc {
		s.rest.Hi = min(s.rest.Hi, keys.After(s.Prefix+t.String()))
	} else if t.started {
		s.rest.Lo = max(s.rest.Lo, s.Prefix+t.String())
	}
	s.buffer = s.buffer[:0]
	s.ended = s.entries.each(s.rest, func(e entry) bool {
		s.buffer = append(s.buffer, e)
		return len(s.buffer) < readAhead
	})
	s.ahead, s.read = s.buffer, s.read+len(s.buffer)
}

// from returns the key of what follows the first n bytes.
func (k key) from(n int) key {
	if n >= headBytes {
		return keyOf(k.tail[n-headBytes:])
	}
	var next [headBytes]byte
	taken := copy(next[:n], k.tail)
	return key{k.head<<(8*n) | binary.BigEndian.Uint64(next[:])>>(8*(headBytes-n)), k.tail[taken:]}
}
