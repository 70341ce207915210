package exec

import (
	"slices"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/keys"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/schema"
)

// algebraLimit is the most members that one SINTER, SUNION or SDIFF may have to
// list. Larger sets are walked a page at a time.
const algebraLimit = 10_000

// set is a plan.Set with its leaves evaluated: each is one key.
type set struct {
	op   plan.SetOp
	args []*set

	index
	tuple schema.Row
	key   string
	size  int
}

// resolve evaluates a set's leaves, and flattens it.
func (r *run) resolve(s *plan.Set) (*set, error) {
	if s.Op == plan.SetLeaf {
		return r.resolveLeaf(s)
	}
	out := &set{op: s.Op}
	for _, arg := range s.Args {
		resolved, err := r.resolve(arg)
		if err != nil {
			return nil, err
		}
		out.args = append(out.args, resolved)
	}
	return out.flat(), nil
}

func (r *run) resolveLeaf(s *plan.Set) (*set, error) {
	x, union, held := r.index(s.Table, s.Path.Index), &set{op: plan.SetOr}, r.hold("combine sets")
	seen := map[string]bool{}
	err := r.each(s.Source, r.oneSeed(), func(f frame) error {
		tuples, err := r.tuples(s.Path, f.row)
		for i := 0; err == nil && i < len(tuples); i++ {
			// The planner leaves out sets that are spread over partitions.
			x := x.holder(x.keys.Spread(x.Columns, tuples[i]))
			if key := x.keys.Index(x.Index, tuples[i]); !seen[key] {
				seen[key], union.args = true, append(union.args, &set{index: x, tuple: tuples[i], key: key})
				err = held.add(len(key) + 4*entrySize)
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
	var args []*set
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

func (s *set) leaves() (all []*set) {
	if s.op == plan.SetLeaf {
		return []*set{s}
	}
	for _, arg := range s.args {
		all = append(all, arg.leaves()...)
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
		case arg.op == plan.SetLeaf:
			in = append(in, arg)
		case arg.op == plan.SetNot && arg.args[0].op == plan.SetLeaf:
			out = append(out, arg)
		default:
			rest = append(rest, arg)
		}
	}
	name, all := "SINTER", &set{op: plan.SetAnd}
	switch {
	case s.op == plan.SetLeaf:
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
			if arg.op == plan.SetLeaf {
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
	leaves := s.leaves()
	cmds := make([]command, len(leaves))
	for i, leaf := range leaves {
		cmds[i] = newCommand(leaf.table, "SCARD", leaf.key)
	}
	replies, err := r.read(cmds)
	for i := range replies {
		leaves[i].size = integer(&replies[i])
	}
	return err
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
			swept, err = append(swept, t), r.view.Sweep(r.ctx, t)
		}
	}
	return resolved, err
}

// contains reports for each member whether the set has it, in one round trip. All
// members are known to be in the leaf given, which may be nil.
func (r *run) contains(s *set, members []string, given *set) ([]bool, error) {
	var cmds []command
	places := map[*set]int{}
	for _, leaf := range s.leaves() {
		if leaf != given && len(members) > 0 {
			places[leaf], cmds = len(cmds), append(cmds, newCommand(leaf.table, "SMISMEMBER", leaf.key, members...))
		}
	}
	replies, err := r.read(cmds)
	answers := make([][]int64, len(replies))
	for i := 0; err == nil && i < len(replies); i++ {
		answers[i], err = replies[i].AsIntSlice()
	}
	found := make([]bool, len(members))
	for i := 0; err == nil && i < len(members); i++ {
		found[i] = s.holds(func(leaf *set) bool { return leaf == given || answers[places[leaf]][i] == 1 })
	}
	return found, err
}

func (s *set) holds(in func(leaf *set) bool) bool {
	switch s.op {
	case plan.SetLeaf:
		return in(s)
	case plan.SetNot:
		return !s.args[0].holds(in)
	}
	decisive := s.op == plan.SetOr
	for _, arg := range s.args {
		if arg.holds(in) == decisive {
			return decisive
		}
	}
	return !decisive
}

// list hands the members of a measured set to visit, each once, until that returns false.
func (r *run) list(s *set, visit func([]string) (bool, error)) error {
	cover, size := s.cover()
	cmd, rest := s.native()
	if size == 0 {
		return nil
	}
	if cmd.name == "" || s.work(cmd) > algebraLimit {
		return r.walkSets(s, cover, visit)
	}
	replies, err := r.read([]command{cmd})
	if err != nil {
		return err
	}
	members, _ := replies[0].AsStrSlice()
	sortMembers(members)
	_, err = r.sift(rest, members, nil, visit)
	return err
}

// sift hands those members to visit that a set has, and reports whether more are wanted.
func (r *run) sift(s *set, members []string, given *set, visit func([]string) (bool, error)) (more bool, err error) {
	for batch := range slices.Chunk(members, batchSize) {
		found, err := r.contains(s, batch, given)
		if err != nil {
			return false, err
		}
		if more, err := visit(chosen(batch, found)); !more || err != nil {
			return false, err
		}
	}
	return true, nil
}

func chosen[T any](list []T, keep []bool) []T {
	kept := list[:0]
	for i, each := range list {
		if keep[i] {
			kept = append(kept, each)
		}
	}
	return kept
}

// unproven returns what must still be checked of a member of the cover, and the leaf,
// if any, that it is known to be in.
func (s *set) unproven(cover []*set) (rest, given *set) {
	if s.op == plan.SetOr && !slices.ContainsFunc(s.args, func(arg *set) bool { return arg.op != plan.SetLeaf }) {
		return &set{op: plan.SetAnd}, nil
	}
	if len(cover) == 1 {
		return s, cover[0]
	}
	return s, nil
}

func scansOf(leaves []*set) []command {
	cmds := make([]command, len(leaves))
	for i, leaf := range leaves {
		cmds[i] = newCommand(leaf.table, "SSCAN", leaf.key, "0", "COUNT", strconv.Itoa(batchSize))
	}
	return cmds
}

// walkSets scans the leaves that cover a set, several at a time.
func (r *run) walkSets(s *set, cover []*set, visit func([]string) (bool, error)) error {
	const together = 16
	seen, held := seenRows{}, r.hold("combine sets")
	defer held.release()
	rest, given := s.unproven(cover)
	for queue := scansOf(cover); len(queue) > 0; {
		replies, err := r.read(queue[:min(len(queue), together)])
		if err != nil {
			return err
		}
		var members []string
		for i := range replies {
			scanned, _ := replies[i].AsScanEntry()
			for _, member := range scanned.Elements {
				if first, err := seen.addMember(held, member); err != nil {
					return err
				} else if first {
					members = append(members, member)
				}
			}
			if scanned.Cursor != 0 {
				queue[i].args[0] = strconv.FormatUint(scanned.Cursor, 10)
				queue = append(queue, queue[i])
			}
		}
		if more, err := r.sift(rest, members, given, visit); !more {
			return err
		}
		queue = queue[len(replies):]
	}
	return nil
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
