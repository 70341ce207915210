package index

import (
	"math"
	"slices"
	"strings"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/keys"
)

// unbounded is the size of a set whose members cannot be listed. Sums of a few of it do not overflow.
const unbounded = math.MaxInt / 8

type setOp uint8

const (
	setLeaf setOp = iota
	setAnd
	setOr
	setNot
)

// And returns the intersection of sets.
func And(args []*Set) *Set { return (&Set{op: setAnd, args: args}).flat() }

// Or returns the union of sets.
func Or(args []*Set) *Set { return (&Set{op: setOr, args: args}).flat() }

// Not returns the complement of a set, which can only be listed as a part of an intersection.
func Not(arg *Set) *Set { return (&Set{op: setNot, args: []*Set{arg}}).flat() }

// algebraLimit is the most members that one SINTER, SUNION or SDIFF may have to
// list. Larger sets are walked a page at a time.
const algebraLimit = 10_000

// Set is a set expression. Each of its leaves is one key of a set index, or one bitmap.
type Set struct {
	op   setOp
	args []*Set

	Handle
	tuple schema.Row
	key   string
	size  int
	// input is a bitmap's place among those of its bitReader.
	input int
}

// leavesOf returns the leaf of a tuple in each partition in reach.
func (x Handle) leavesOf(among partitions, tuple schema.Row) []*Set {
	leaves := make([]*Set, x.partCount(among))
	for i := range leaves {
		part := x.part(among, i)
		leaves[i] = &Set{Handle: part, tuple: tuple, key: part.keyFor(tuple)}
	}
	return leaves
}

func (x Handle) leavesIn(r Range) (leaves []*Set) {
	route := x.router(r)
	for _, tuple := range x.distinctTuples(r) {
		leaves = append(leaves, x.leavesOf(route.reach(tuple), tuple)...)
	}
	return leaves
}

// SetOf returns the union of the sets or bitmaps that a range names.
func (r *Session) SetOf(t *schema.Table, in Range) *Set {
	leaves := r.Handle(t, in.Index).leavesIn(in)
	if len(leaves) == 1 {
		return leaves[0]
	}
	return &Set{op: setOr, args: leaves}
}

// GatherSet is SetOf for all the ranges that produce adds. They may be many, so they count as held memory.
func (r *Session) GatherSet(t *schema.Table, produce func(add func(Range) error) error) (*Set, error) {
	const leafOverhead = 4 * EntryOverhead
	var leaves []*Set
	seen, held := map[string]bool{}, r.Memory.Hold("combine sets")
	err := produce(func(in Range) error {
		size := 0
		for _, leaf := range r.Handle(t, in.Index).leavesIn(in) {
			if !seen[leaf.key] {
				seen[leaf.key] = true
				leaves = append(leaves, leaf)
				size += len(leaf.key) + leafOverhead
			}
		}
		return held.Add(size)
	})
	return Or(leaves), err
}

// ExpiringTables returns the tables and partitions of the set's leaves whose rows expire.
func (s *Set) ExpiringTables() (tables []*schema.Table) {
	for _, leaf := range s.leaves() {
		if leaf.table.Def.Options.Expires && !slices.Contains(tables, leaf.table) {
			tables = append(tables, leaf.table)
		}
	}
	return tables
}

// Contains reports for each value, of the given type, whether the set has it.
func (r *Session) Contains(s *Set, typ value.Type, values []value.Value) ([]bool, error) {
	members := make([]string, len(values))
	for i, v := range values {
		members[i] = keys.Segment(typ, v)
	}
	s.NoteLeaves()
	return r.contains(s, members, nil)
}

// flat joins nested intersections and unions, and spreads NOT over a union.
func (s *Set) flat() *Set {
	if s.op == setNot && s.args[0].op == setOr {
		none := &Set{op: setAnd}
		for _, arg := range s.args[0].args {
			none.args = append(none.args, &Set{op: setNot, args: []*Set{arg}})
		}
		s = none
	}
	if s.op != setAnd && s.op != setOr {
		return s
	}
	args := make([]*Set, 0, len(s.args))
	for _, arg := range s.args {
		if arg.op == s.op {
			args = append(args, arg.args...)
		} else {
			args = append(args, arg)
		}
	}
	s.args = args
	if len(args) == 1 {
		return args[0]
	}
	return s
}

func (s *Set) leaves() []*Set { return s.appendTo(make([]*Set, 0, 4)) }

func (s *Set) appendTo(all []*Set) []*Set {
	if s.op == setLeaf {
		return append(all, s)
	}
	for _, arg := range s.args {
		all = arg.appendTo(all)
	}
	return all
}

// cover returns the smallest leaves that together hold every member, and their size.
// That is unbounded for a set whose members cannot be listed.
func (s *Set) cover() (leaves []*Set, size int) {
	switch s.op {
	case setLeaf:
		return []*Set{s}, s.size
	case setOr:
		for _, arg := range s.args {
			more, n := arg.cover()
			leaves, size = append(leaves, more...), min(size+n, unbounded)
		}
		return leaves, size
	case setAnd:
		size = unbounded
		for _, arg := range s.args {
			other, n := arg.cover()
			if n < size {
				leaves, size = other, n
			}
		}
		return leaves, size
	default:
		return nil, unbounded
	}
}

// native returns the Redis command that comes closest to the set, and what it leaves
// to be checked for each member that it returns. Its name is empty if there is none.
func (s *Set) native() (Request, *Set) {
	var in, out, rest []*Set
	for _, arg := range s.args {
		switch {
		case arg.isSet():
			in = append(in, arg)
		case arg.op == setNot && arg.args[0].isSet():
			out = append(out, arg)
		default:
			rest = append(rest, arg)
		}
	}
	name, all := "SINTER", &Set{op: setAnd}
	switch {
	case s.isSet():
		name, in = "SMEMBERS", []*Set{s}
	case s.op == setOr && len(out)+len(rest) == 0:
		name = "SUNION"
	case s.op != setAnd:
		return Request{}, nil
	case len(in) == 1 && len(out) > 0:
		name, in, all.args = "SDIFF", append(in, (&Set{op: setAnd, args: out}).leaves()...), rest
	default:
		all.args = slices.Concat(out, rest)
	}
	if len(in) == 0 || len(in) > PageSize/10 ||
		slices.ContainsFunc(in, func(leaf *Set) bool { return slotOf(leaf.key) != slotOf(in[0].key) }) {
		return Request{}, nil
	}
	cmd := Request{Table: in[0].table, name: name}
	for _, leaf := range in {
		cmd.keys = append(cmd.keys, leaf.key)
	}
	return cmd, all
}

// slotOf returns the hash tag that a key starts with.
func slotOf(key string) string {
	tag, _, ok := strings.Cut(key, "}")
	if ok && key[0] == '{' {
		return tag
	}
	return ""
}

// work is the number of members that the native command goes through.
func (s *Set) work(cmd Request) int {
	_, size := s.cover()
	if cmd.name == "SINTER" || cmd.name == "SDIFF" {
		size = unbounded
		for _, arg := range s.args {
			if arg.isSet() {
				size = min(size, arg.size)
			}
		}
		// Each member is looked up in every other set.
		size *= max(1, min(len(cmd.keys)/4, 4))
	}
	return size
}

// measure fills in the size of each leaf.
func (r *Session) measure(s *Set) error {
	_, err := r.measureWith(s, nil)
	return err
}

// measureWith is measure that sends other commands along, and returns their replies.
func (r *Session) measureWith(s *Set, others []Request) ([]rueidis.RedisMessage, error) {
	sets, bitmaps := byKind(s.leaves())
	if err := r.measureBitmaps(bitmaps); err != nil {
		return nil, err
	}
	cmds := make([]Request, len(sets), len(sets)+len(others))
	for i, leaf := range sets {
		cmds[i] = newRequest(leaf.table, "SCARD", leaf.key)
	}
	replies, err := r.Source.Send(append(cmds, others...))
	if err != nil {
		return nil, err
	}
	for i, leaf := range sets {
		leaf.size = integer(&replies[i]) + leaf.edits().count()
	}
	return replies[len(sets):], nil
}

// contains reports for each member whether the set has it, in one round trip. All
// members are known to be in the leaf given, which may be nil.
func (r *Session) contains(s *Set, members []string, given *Set) ([]bool, error) {
	var cmds []Request
	var bits *bitTest
	for _, leaf := range s.leaves() {
		switch {
		case leaf == given || len(members) == 0:
		case leaf.isSet():
			cmds = append(cmds, newRequest(leaf.table, "SMISMEMBER", leaf.key, members...))
		default:
			if bits == nil {
				bits = newBitTest(members)
			}
			cmds = bits.request(cmds, leaf)
		}
	}
	replies, err := r.Source.Send(cmds)
	if err != nil || len(members) == 0 {
		return nil, err
	}
	return s.holds(len(members), func(leaf *Set, found []bool) {
		switch {
		case leaf == given:
			setAll(found)
		case leaf.isSet():
			answers, _ := replies[0].ToArray()
			for i := range min(len(answers), len(found)) {
				found[i] = integer(&answers[i]) == 1
			}
			replies = replies[1:]
		default:
			for i := range found {
				found[i] = bits.has(replies, i)
			}
			replies = replies[len(bits.spans):]
		}
		leaf.rewindTests(members, found)
	}), nil
}

func setAll(found []bool) {
	for i := range found {
		found[i] = true
	}
}

// holds says which of n members the set has. It calls test for each leaf in turn, to mark those that it has.
func (s *Set) holds(n int, test func(leaf *Set, found []bool)) []bool {
	found := make([]bool, n)
	if s.op == setLeaf {
		test(s, found)
		return found
	} else if s.op != setOr {
		setAll(found)
	}
	for _, arg := range s.args {
		for i, in := range arg.holds(n, test) {
			if s.op == setOr {
				found[i] = found[i] || in
			} else {
				found[i] = found[i] && in == (s.op == setAnd)
			}
		}
	}
	return found
}
