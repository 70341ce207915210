package exec

import (
	"slices"
	"strconv"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/plan"
)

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
	hand := func(found []string) (bool, error) {
		members := found[:0]
		for _, member := range found {
			if first, err := seen.addMember(held, member); err != nil {
				return false, err
			} else if first {
				members = append(members, member)
			}
		}
		return r.sift(rest, members, given, visit)
	}
	sets, bitmaps := byKind(cover)
	b, size := newBitReader(&set{op: plan.SetOr, args: bitmaps}, false, false), func() int { return batchSize }
	if more, err := r.readBits(b, size, func(ids []value.Value) (bool, error) { return hand(spell(ids)) }); !more {
		return err
	}
	for queue := scansOf(sets); len(queue) > 0; {
		replies, err := r.read(queue[:min(len(queue), together)])
		if err != nil {
			return err
		}
		var members []string
		for i := range replies {
			scanned, _ := replies[i].AsScanEntry()
			if members = append(members, scanned.Elements...); scanned.Cursor != 0 {
				queue[i].args[0] = strconv.FormatUint(scanned.Cursor, 10)
				queue = append(queue, queue[i])
			}
		}
		if more, err := hand(members); !more {
			return err
		}
		queue = queue[len(replies):]
	}
	return nil
}
