package index

import (
	"container/heap"
	"slices"

	"github.com/redis/rueidis"
)

// across returns a stream that reads in one order what open gives for each of some partitions.
func (q *Query) across(x Handle, among partitions, open func(Handle) stream) stream {
	switch x.partCount(among) {
	case 0:
		return nil
	case 1:
		return open(x.part(among, 0))
	}
	return stream{&mergeCursor{Handle: x, among: among, open: open, compare: x.access().comparer(q.Order)}}
}

// mergeCursor reads the same range of an index in several partitions. It merges
// their entries, so a row is fetched only once its turn has come.
type mergeCursor struct {
	Handle
	among   partitions
	open    func(Handle) []cursor
	compare func(a, b Item) int
	// inputs is nil until the first request, since a scan opens more cursors than it reads at once.
	inputs []*input
}

// input is one partition's share of a merge.
type input struct {
	cursors []cursor
	entries []Item
	// asked is the number of commands that await their replies, or -1 if no step does.
	asked int
}

// share is the page of each partition. A small one may come from one partition alone;
// a large one comes about evenly from all.
func (c *mergeCursor) share(n int) int { return min(n, 2*n/c.partCount(c.among)+2*lookahead) }

func (c *mergeCursor) request(n int) (cmds []Request) {
	if c.inputs == nil {
		for i := range c.partCount(c.among) {
			c.inputs = append(c.inputs, &input{cursors: c.open(c.part(c.among, i))})
		}
	}
	for _, f := range c.inputs {
		f.asked = -1
		if len(f.cursors) > 0 && 2*len(f.entries) < c.share(n) {
			own := f.cursors[0].request(c.share(n))
			cmds, f.asked = append(cmds, own...), len(own)
		}
	}
	return cmds
}

func (c *mergeCursor) receive(replies []rueidis.RedisMessage, n int) (p page, err error) {
	for _, f := range c.inputs {
		if f.asked < 0 {
			continue
		}
		got, err := f.cursors[0].receive(replies[:f.asked], c.share(n))
		if err != nil {
			return p, err
		}
		f.entries, f.cursors, replies = append(f.entries, got.entries...), append(got.rest,
			f.cursors[1:]...), replies[f.asked:]
	}
	c.inputs = slices.DeleteFunc(c.inputs, func(f *input) bool { return len(f.entries)+len(f.cursors) == 0 })
	p.entries = c.take()
	if len(c.inputs) > 0 {
		p.rest = []cursor{c}
	}
	return p, nil
}

// take returns entries in order until a partition that may have more runs dry.
func (c *mergeCursor) take() (entries []Item) {
	if slices.ContainsFunc(c.inputs, func(f *input) bool { return len(f.entries) == 0 }) {
		return nil
	}
	for heap.Init(c); len(c.inputs) > 0; {
		f := c.inputs[0]
		entries, f.entries = append(entries, f.entries[0]), f.entries[1:]
		switch {
		case len(f.entries) > 0:
			heap.Fix(c, 0)
		case len(f.cursors) > 0:
			return entries
		default:
			heap.Pop(c)
		}
	}
	return entries
}

// The inputs are a heap by their first entries. None is added once it is built.

func (c *mergeCursor) Len() int { return len(c.inputs) }

func (c *mergeCursor) Swap(i, j int) { c.inputs[i], c.inputs[j] = c.inputs[j], c.inputs[i] }

func (c *mergeCursor) Push(any) {}

func (c *mergeCursor) Less(i, j int) bool {
	return c.compare(c.inputs[i].entries[0], c.inputs[j].entries[0]) < 0
}

func (c *mergeCursor) Pop() any {
	c.inputs = c.inputs[:len(c.inputs)-1]
	return nil
}
