package geosearch

import (
	"cmp"
	"container/heap"
)

// step is a member found and not yet reported, or a cell not yet read.
type step struct {
	// Hit is the member. For a cell it sorts no later than anything unread in
	// it: a lower bound of the distance, and the last member listed.
	Hit
	isCell bool
	cell   cell
	// askAt is the level down to which the cell is split before it is read.
	askAt int
	// listed counts the members read so far from a cell of the last level.
	listed int
}

// frontier is a heap of steps, nearest first.
type frontier []*step

func (f *frontier) add(s *step) { heap.Push(f, s) }

func (f *frontier) take() *step { return heap.Pop(f).(*step) } //nolint:forcetypeassert // it has only steps

func (f *frontier) Len() int { return len(*f) }

func (f *frontier) Less(i, j int) bool {
	a, b := (*f)[i], (*f)[j]
	if order := cmp.Or(cmp.Compare(a.Distance, b.Distance), cmp.Compare(a.Member, b.Member)); order != 0 {
		return order < 0
	}
	return !a.isCell && b.isCell
}

func (f *frontier) Swap(i, j int) { (*f)[i], (*f)[j] = (*f)[j], (*f)[i] }

func (f *frontier) Push(s any) { *f = append(*f, s.(*step)) } //nolint:forcetypeassert // only add calls it

func (f *frontier) Pop() any {
	last := (*f)[len(*f)-1]
	*f = (*f)[:len(*f)-1]
	return last
}
