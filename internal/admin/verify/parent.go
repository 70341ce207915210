package verify

import (
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/store"
)

// search is the search for the parent of one row.
type search struct {
	*schema.Reference
	child schema.Row
	// assumed is set for a child that is not stored as a row yet.
	assumed bool
	// holder is what the parent's unique key was last seen to hold.
	holder store.Cell
	// final is set for the second try, which waits for the end, since the way to
	// a parent may be an entry that is yet to be repaired.
	final bool
}

// parents looks for the parent of each foreign key of a row.
func (c *checker) parents(s *store.Specimen, assumed bool) (questions []*question) {
	for _, r := range c.view.Parents(c.table) {
		if r.Lookup(s.Row) != nil && s.Knows(r.From) {
			questions = append(questions, c.seek(search{Reference: r, child: s.Row, assumed: assumed}))
		}
	}
	return questions
}

func (c *checker) seek(s search) *question {
	if s.Owner == nil {
		s.final = true
		return c.withChild(s, nil, func([]store.Reading) (verdict, bool) { return verdict{}, false })
	}
	k := c.view.Keys(c.owner(s))
	probe := k.Spread(s.Target.Columns, s.Lookup(s.child))
	if s.Target.Traits().PerValue {
		return c.seekUnique(s, k.Pattern(s.Target).Key(probe))
	}
	return c.withChild(s, c.view.Upkeep().RowReads(c.owner(s), probe), func(seen []store.Reading) (verdict, bool) {
		parent := c.view.Upkeep().Examine(c.owner(s), probe, seen)
		return verdict{}, parent.Row != nil || parent.Opaque
	})
}

// seekUnique does not trust the parent's unique key: it reads the row that it leads to.
func (c *checker) seekUnique(s search, key string) *question {
	k, reads := c.view.Keys(c.owner(s)), []store.Command{{"GET", key}}
	probe, err := k.ParseID(s.holder.Text)
	if err == nil && s.holder.Present {
		reads = append(reads, c.view.Upkeep().RowReads(c.owner(s), probe)...)
	}
	return c.withChild(s, reads, func(seen []store.Reading) (verdict, bool) {
		if _, wanted := c.wanted[key]; wanted {
			return verdict{}, true
		} else if seen[0].WrongType {
			return verdict{}, s.final
		} else if holder := seen[0].First(); holder != s.holder {
			next := s
			next.holder = holder
			return then(c.seekUnique(next, key)), true
		} else if len(seen) == 1 {
			return verdict{}, false
		}
		parent := c.view.Upkeep().Examine(c.owner(s), probe, seen[1:])
		if !parent.Knows(s.Target.Columns) {
			return verdict{}, true
		}
		return verdict{}, parent.Row != nil && k.Pattern(s.Target).Key(parent.Row) == key
	})
}

// withChild asks whether the parent's reads settle the search. The final try reads
// the child at the same moment.
func (c *checker) withChild(s search, reads []store.Command, settled func([]store.Reading) (verdict, bool)) *question {
	n := len(reads)
	if s.final {
		reads = append(reads, c.reads(s.child)...)
	}
	return ask(func(seen []store.Reading) verdict {
		if v, done := settled(seen[:n]); done {
			return v
		} else if !s.final {
			s.final = true
			c.last = append(c.last, c.seek(s))
			return verdict{}
		}
		now := c.examine(s.child, seen[n:]).Row
		if !s.assumed && (now == nil || !slices.Equal(s.Lookup(now), s.Lookup(s.child))) {
			return verdict{}
		}
		p := newProblem(Orphan, c.table, nil, c.view.Upkeep().RowKey(c.table, s.child),
			"row %s refers to %s, and table %s has no such row",
			c.name(s.child), formatValues(s.child, s.From), s.Parent)
		p.Index = s.Name
		return found(p)
	}, reads...)
}
