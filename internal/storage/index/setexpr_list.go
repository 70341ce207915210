package index

import (
	"slices"
	"strconv"

	"github.com/relkey/relkey/internal/base/value"
)

// list hands the members of a measured set to visit, each once, until that returns false.
func (r *Session) list(s *Set, visit func([]string) (bool, error)) error {
	cover, size := s.cover()
	cmd, rest := s.native()
	if size == 0 {
		return nil
	}
	if cmd.name == "" || s.work(cmd) > algebraLimit {
		return r.walkSets(s, cover, visit)
	}
	replies, err := r.Source.Send([]Request{cmd})
	if err != nil {
		return err
	}
	members, _ := replies[0].AsStrSlice()
	// The command's answer does not count for a member that has changed since the snapshot.
	edited := s.edited()
	members = slices.DeleteFunc(members, func(member string) bool {
		_, found := slices.BinarySearch(edited, member)
		return found
	})
	sortMembers(members)
	more, err := r.sift(rest, members, nil, visit)
	if more {
		_, err = r.sift(s, edited, nil, visit)
	}
	return err
}

// sift hands those members to visit that a set has, and reports whether more are wanted.
func (r *Session) sift(
	s *Set, members []string, given *Set, visit func([]string) (bool, error),
) (more bool, err error) {
	for batch := range slices.Chunk(members, PageSize) {
		found, err := r.contains(s, batch, given)
		if err != nil {
			return false, err
		}
		more, err := visit(Selected(batch, found))
		if !more || err != nil {
			return false, err
		}
	}
	return true, nil
}

// Selected keeps, in place, the elements that Contains has marked.
func Selected[T any](list []T, keep []bool) []T {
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
func (s *Set) unproven(cover []*Set) (rest, given *Set) {
	if s.op == setOr && !slices.ContainsFunc(s.args, func(arg *Set) bool { return arg.op != setLeaf }) {
		return &Set{op: setAnd}, nil
	}
	if len(cover) == 1 {
		return s, cover[0]
	}
	return s, nil
}

func scansOf(leaves []*Set) []Request {
	cmds := make([]Request, len(leaves))
	for i, leaf := range leaves {
		cmds[i] = newRequest(leaf.table, "SSCAN", leaf.key, "0", "COUNT", strconv.Itoa(PageSize))
	}
	return cmds
}

// walkSets scans the leaves that cover a set, several at a time.
func (r *Session) walkSets(s *Set, cover []*Set, visit func([]string) (bool, error)) error {
	const together = 16
	seen, held := Seen{}, r.Memory.Hold("combine sets")
	defer held.Release()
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
	b, size := newBitReader(&Set{op: setOr, args: bitmaps}, false, false), func() int { return PageSize }
	more, err := r.readBits(b, size, func(ids []value.Value) (bool, error) { return hand(formatIDs(ids)) })
	if !more {
		return err
	}
	for queue := scansOf(sets); len(queue) > 0; {
		replies, err := r.Source.Send(queue[:min(len(queue), together)])
		if err != nil {
			return err
		}
		var members []string
		for i := range replies {
			scanned, _ := replies[i].AsScanEntry()
			changes := r.Source.History(queue[i].Table).of(queue[i].keys[0])
			members = append(members, changes.rewindScan(scanned)...)
			if scanned.Cursor != 0 {
				queue[i].args[0] = strconv.FormatUint(scanned.Cursor, 10)
				queue = append(queue, queue[i])
			}
		}
		more, err := hand(members)
		if !more {
			return err
		}
		queue = queue[len(replies):]
	}
	return nil
}
