package exec

import (
	"slices"
	"strings"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/storage/keys"
)

// algebraLimit is the most members that one SINTER, SUNION or SDIFF may have to
// list. Larger sets are walked a page at a time.
const algebraLimit = 10_000

// set is a plan.Set with its leaves evaluated: each is one set, or one bitmap.
type set struct {
	op   plan.SetOp
	args []*set

	index
	tuple schema.Row
	key   string
	size  int
	// feed is a bitmap's place among those of its bitReader.
	feed int
}

// leavesOf returns the leaf of a tuple in each partition in reach.
func (x index) leavesOf(among reach, tuple schema.Row) []*set {
	leaves := make([]*set, x.width(among))
	for i := range leaves {
		part := x.part(among, i)
		leaves[i] = &set{index: part, tuple: tuple, key: part.keyFor(tuple)}
	}
	return leaves
}

// resolve evaluates a set's leaves, and flattens it.
func (r *run) resolve(s *plan.Set) (*set, error) {
	if s.Op == plan.SetLeaf {
		return r.resolveLeaf(s)
	}
	out := &set{op: s.Op, args: make([]*set, 0, len(s.Args))}
	for _, arg := range s.Args {
		resolved, err := r.resolve(arg)
		if err != nil {
			return nil, err
		}
		out.args = append(out.args, resolved)
	}
	return out.flat(), nil
}

// unionOf returns the union of the sets or bitmaps that a path names.
func (r *run) unionOf(t *schema.Table, path *plan.Path, seed schema.Row) (*set, error) {
	leaves, err := r.appendLeaves(nil, t, path, seed)
	return &set{op: plan.SetOr, args: leaves}, err
}

func (r *run) appendLeaves(leaves []*set, t *schema.Table, path *plan.Path, seed schema.Row) ([]*set, error) {
	x := r.index(t, path.Index)
	tuples, err := r.setTuples(x, path, seed)
	route := r.router(x, path, seed)
	for _, tuple := range tuples {
		leaves = append(leaves, x.leavesOf(route.reach(tuple), tuple)...)
	}
	return leaves, err
}

func (r *run) resolveLeaf(s *plan.Set) (*set, error) {
	if s.Source != nil || s.Table.Partitioned() {
		return r.gatherLeaves(s)
	}
	leaves, err := r.appendLeaves(nil, s.Table, s.Path, r.arena.Row(r.width))
	if len(leaves) == 1 {
		return leaves[0], err
	}
	return &set{op: plan.SetOr, args: leaves}, err
}

// gatherLeaves resolves a leaf that may stand for many more sets than the statement has values.
func (r *run) gatherLeaves(s *plan.Set) (*set, error) {
	x, union, held := r.index(s.Table, s.Path.Index), &set{op: plan.SetOr}, r.hold("combine sets")
	seen, route := map[string]bool{}, r.router(x, s.Path, nil)
	err := r.each(s.Source, r.oneSeed(), func(f frame) error {
		tuples, err := r.tuples(s.Path, f.row)
		for i := 0; err == nil && i < len(tuples); i++ {
			leaves := x.leavesOf(route.reach(tuples[i]), tuples[i])
			if key := leaves[0].key; !seen[key] {
				seen[key], union.args = true, append(union.args, leaves...)
				err = held.add(len(leaves) * (len(key) + 4*entrySize))
			}
		}
		return err
	})
	return union.flat(), err
}

// flat joins nested intersections and unions, and spreads NOT over a union.
func (s *set) flat() *set {
	if s.op == plan.SetNot && s.args[0].op == plan.SetOr {
		none := &set{op: plan.SetAnd}
		for _, arg := range s.args[0].args {
			none.args = append(none.args, &set{op: plan.SetNot, args: []*set{arg}})
		}
		s = none
	}
	if s.op != plan.SetAnd && s.op != plan.SetOr {
		return s
	}
	args := make([]*set, 0, len(s.args))
	for _, arg := range s.args {
		if arg.op == s.op {
			args = append(args, arg.args...)
		} else {
			args = append(args, arg)
		}
	}
	if s.args = args; len(args) == 1 {
		return args[0]
	}
	return s
}

func (s *set) leaves() []*set { return s.appendTo(make([]*set, 0, 4)) }

func (s *set) appendTo(all []*set) []*set {
	if s.op == plan.SetLeaf {
		return append(all, s)
	}
	for _, arg := range s.args {
		all = arg.appendTo(all)
	}
	return all
}

// cover returns the smallest leaves that together hold every member, and their size.
// That is everything for a set whose members cannot be listed.
func (s *set) cover() (leaves []*set, size int) {
	switch s.op {
	case plan.SetLeaf:
		return []*set{s}, s.size
	case plan.SetOr:
		for _, arg := range s.args {
			more, n := arg.cover()
			leaves, size = append(leaves, more...), min(size+n, everything)
		}
		return leaves, size
	case plan.SetAnd:
		size = everything
		for _, arg := range s.args {
			if other, n := arg.cover(); n < size {
				leaves, size = other, n
			}
		}
		return leaves, size
	default:
		return nil, everything
	}
}

// native returns the Redis command that comes closest to the set, and what it leaves
// to be checked for each member that it returns. Its name is empty if there is none.
func (s *set) native() (command, *set) {
	var in, out, rest []*set
	for _, arg := range s.args {
		switch {
		case arg.isSet():
			in = append(in, arg)
		case arg.op == plan.SetNot && arg.args[0].isSet():
			out = append(out, arg)
		default:
			rest = append(rest, arg)
		}
	}
	name, all := "SINTER", &set{op: plan.SetAnd}
	switch {
	case s.isSet():
		name, in = "SMEMBERS", []*set{s}
	case s.op == plan.SetOr && len(out)+len(rest) == 0:
		name = "SUNION"
	case s.op != plan.SetAnd:
		return command{}, nil
	case len(in) == 1 && len(out) > 0:
		name, in, all.args = "SDIFF", append(in, (&set{op: plan.SetAnd, args: out}).leaves()...), rest
	default:
		all.args = slices.Concat(out, rest)
	}
	if len(in) == 0 || len(in) > batchSize/10 || slices.ContainsFunc(in, func(leaf *set) bool { return slotOf(leaf.key) != slotOf(in[0].key) }) {
		return command{}, nil
	}
	cmd := command{table: in[0].table, name: name}
	for _, leaf := range in {
		cmd.keys = append(cmd.keys, leaf.key)
	}
	return cmd, all
}

// slotOf returns the hash tag that a key starts with.
func slotOf(key string) string {
	if tag, _, ok := strings.Cut(key, "}"); ok && key[0] == '{' {
		return tag
	}
	return ""
}

// work is the number of members that the native command goes through.
func (s *set) work(cmd command) int {
	_, size := s.cover()
	if cmd.name == "SINTER" || cmd.name == "SDIFF" {
		size = everything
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
func (r *run) measure(s *set) error {
	_, err := r.measureWith(s, nil)
	return err
}

// measureWith is measure that sends other commands along, and returns their replies.
func (r *run) measureWith(s *set, others []command) ([]rueidis.RedisMessage, error) {
	sets, bitmaps := byKind(s.leaves())
	if err := r.measureBitmaps(bitmaps); err != nil {
		return nil, err
	}
	cmds := make([]command, len(sets), len(sets)+len(others))
	for i, leaf := range sets {
		cmds[i] = newCommand(leaf.table, "SCARD", leaf.key)
	}
	replies, err := r.read(append(cmds, others...))
	if err != nil {
		return nil, err
	}
	for i, leaf := range sets {
		leaf.size = integer(&replies[i])
	}
	return replies[len(sets):], nil
}

// prepare resolves a set, and clears expired rows out of its keys.
func (r *run) prepare(s *plan.Set) (*set, error) {
	resolved, err := r.resolve(s)
	if err != nil {
		return nil, err
	}
	var swept []*schema.Table
	for _, leaf := range resolved.leaves() {
		if t := leaf.table; err == nil && t.Def.Options.Expires && !slices.Contains(swept, t) {
			swept, err = append(swept, t), r.view.Writer().Sweep(r.ctx, t)
		}
	}
	return resolved, err
}

// contains reports for each member whether the set has it, in one round trip. All
// members are known to be in the leaf given, which may be nil.
func (r *run) contains(s *set, members []string, given *set) ([]bool, error) {
	var cmds []command
	var bits *bitTest
	for _, leaf := range s.leaves() {
		switch {
		case leaf == given || len(members) == 0:
		case leaf.isSet():
			cmds = append(cmds, newCommand(leaf.table, "SMISMEMBER", leaf.key, members...))
		default:
			if bits == nil {
				bits = newBitTest(members)
			}
			cmds = bits.request(cmds, leaf)
		}
	}
	replies, err := r.read(cmds)
	if err != nil || len(members) == 0 {
		return nil, err
	}
	return s.holds(len(members), func(leaf *set, found []bool) {
		switch {
		case leaf == given:
			fill(found)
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
	}), nil
}

func fill(found []bool) {
	for i := range found {
		found[i] = true
	}
}

// holds says which of n members the set has. It calls test for each leaf in turn, to mark those that it has.
func (s *set) holds(n int, test func(leaf *set, found []bool)) []bool {
	found := make([]bool, n)
	if s.op == plan.SetLeaf {
		test(s, found)
		return found
	} else if s.op != plan.SetOr {
		fill(found)
	}
	for _, arg := range s.args {
		for i, in := range arg.holds(n, test) {
			if s.op == plan.SetOr {
				found[i] = found[i] || in
			} else {
				found[i] = found[i] && in == (s.op == plan.SetAnd)
			}
		}
	}
	return found
}

func (r *run) setFilter(n *plan.SetFilter, s *seeds, emit sink) error {
	return r.exec(n.Input, s, func(frames []frame) error {
		resolved, err := once(r, n, func() (*set, error) { return r.prepare(n.Set) })
		members := make([]string, len(frames))
		for i := 0; err == nil && i < len(frames); i++ {
			v, failed := n.Member.Eval(&r.env, frames[i].row)
			members[i], err = keys.Segment(n.Member.Type, v), failed
		}
		if err != nil {
			return err
		}
		found, err := r.contains(resolved, members, nil)
		if err != nil {
			return err
		}
		return emit(chosen(frames, found))
	})
}
