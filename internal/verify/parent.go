package verify

import (
	"slices"

	"github.com/relkey/relkey/internal/schema"
	"github.com/relkey/relkey/internal/store"
)

// parents looks for the parent of each foreign key of a row. One that is not found is
// looked for again at the end, since the way to it may be an entry that is yet to
// be repaired. An assumed row is one that is not stored as such yet.
func (c *checker) parents(s *store.Specimen, assumed bool) (questions []*question) {
	for _, r := range c.view.Parents(c.table) {
		tuple := r.Lookup(s.Row)
		if tuple == nil || !s.Knows(r.From) {
			continue
		}
		reads, exists := c.parent(r, tuple)
		questions = append(questions, ask(func(seen []store.Reading) verdict {
			if !exists(seen) {
				c.last = append(c.last, c.orphan(r, s.Row, assumed))
			}
			return verdict{}
		}, reads...))
	}
	return questions
}

// parent returns the reads that look for a parent, and the function that judges them.
func (c *checker) parent(r *schema.Reference, tuple schema.Row) ([]store.Command, func([]store.Reading) bool) {
	if r.Owner == nil {
		return nil, func([]store.Reading) bool { return false }
	}
	k := c.view.Keys(r.Owner)
	probe := k.Spread(r.Target.Columns, tuple)
	if r.Target.Kind == schema.Unique {
		key := k.Pattern(r.Target).Key(probe)
		return []store.Command{{"GET", key}}, func(seen []store.Reading) bool {
			_, wanted := c.wanted[key]
			return wanted || seen[0].WrongType || seen[0].First().Present
		}
	}
	return c.view.RowReads(r.Owner, probe), func(seen []store.Reading) bool {
		s := c.view.Examine(r.Owner, probe, seen)
		return s.Row != nil || s.Opaque
	}
}

// orphan reads a row together with its parent.
func (c *checker) orphan(r *schema.Reference, child schema.Row, assumed bool) *question {
	tuple, own := r.Lookup(child), c.reads(child)
	reads, exists := c.parent(r, tuple)
	return ask(func(seen []store.Reading) verdict {
		s := c.examine(child, seen[:len(own)])
		if exists(seen[len(own):]) || !assumed && (s.Row == nil || !slices.Equal(r.Lookup(s.Row), tuple)) {
			return verdict{}
		}
		p := newProblem(Orphan, c.table, nil, c.view.RowKey(c.table, child),
			"row %s refers to %s, and table %s has no such row", c.name(child), spell(child, r.From), r.Parent)
		p.Index = r.Name
		return found(p)
	}, slices.Concat(own, reads)...)
}
