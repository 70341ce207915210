package index

import "slices"

// edits returns those of a leaf.
func (s *Set) edits() *edits { return s.editsOf(s.key) }

// NoteLeaves adds the set's keys to the transaction's footprint.
func (s *Set) NoteLeaves() {
	for _, leaf := range s.leaves() {
		leaf.noteRead(leaf.key, everywhere)
	}
}

// rewindTests turns whether a leaf has each member into whether it had at the snapshot.
func (s *Set) rewindTests(members []string, found []bool) {
	changes := s.edits()
	for i := 0; changes != nil && i < len(members); i++ {
		p := place{member: members[i]}
		if s.isBitmap() {
			bit, _ := bitOf(p.member)
			p.score = float64(bit.Chunk)
		}
		found[i] = changes.had(p, found[i])
	}
}

// edited returns, in order, the members that have entered or left any leaf since the snapshot.
func (s *Set) edited() (members []string) {
	for _, leaf := range s.leaves() {
		for e := range leaf.edits().within(everywhere) {
			members = append(members, e.member)
		}
	}
	slices.Sort(members)
	return slices.Compact(members)
}
