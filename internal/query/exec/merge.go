package exec

import (
	"cmp"
	"container/heap"
	"slices"
	"strings"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/schema"
)

// across returns cursors that read in one order what open gives for each partition in reach.
func (o *opener) across(x index, among reach, open func(index) []cursor) []cursor {
	switch x.width(among) {
	case 0:
		return nil
	case 1:
		return open(x.part(among, 0))
	}
	return []cursor{&mergeCursor{index: x, among: among, open: open, compare: o.entryOrder(x)}}
}

// entryOrder returns the order in which the cursors on an index give their entries.
func (o *opener) entryOrder(x index) func(a, b entry) int {
	switch x.Kind {
	case schema.Set:
		return func(a, b entry) int { return compareMembers(a.member, b.member) }
	case schema.Score:
		if o.order.Split > 0 {
			return scoreCursor{order: o.order}.compare
		}
		return func(a, b entry) int {
			return directed(cmp.Or(cmp.Compare(a.score, b.score), strings.Compare(a.member, b.member)), o.order.Desc)
		}
	default:
		return lexCursor{desc: o.order.Desc, split: o.order.Split}.compare
	}
}

// mergeCursor reads the same range of an index in several partitions. It merges
// their entries, so a row is fetched only once its turn has come.
type mergeCursor struct {
	index
	among   reach
	open    func(index) []cursor
	compare func(a, b entry) int
	// feeds is nil until the first request, since a scan opens more cursors than it reads at once.
	feeds []*feed
}

// feed is one partition's share of a merge.
type feed struct {
	cursors []cursor
	entries []entry
	// asked is the number of commands that await their replies, or -1 if no step does.
	asked int
}

// share is the page of each partition. A small one may come from one partition alone;
// a large one comes about evenly from all.
func (c *mergeCursor) share(n int) int { return min(n, 2*n/c.width(c.among)+2*lookahead) }

func (c *mergeCursor) request(n int) (cmds []command) {
	if c.feeds == nil {
		for i := range c.width(c.among) {
			c.feeds = append(c.feeds, &feed{cursors: c.open(c.part(c.among, i))})
		}
	}
	for _, f := range c.feeds {
		if f.asked = -1; len(f.cursors) > 0 && 2*len(f.entries) < c.share(n) {
			own := f.cursors[0].request(c.share(n))
			cmds, f.asked = append(cmds, own...), len(own)
		}
	}
	return cmds
}

func (c *mergeCursor) receive(replies []rueidis.RedisMessage, n int) (p page, err error) {
	for _, f := range c.feeds {
		if f.asked < 0 {
			continue
		}
		got, err := f.cursors[0].receive(replies[:f.asked], c.share(n))
		if err != nil {
			return p, err
		}
		f.entries, f.cursors, replies = append(f.entries, got.entries...), append(got.rest, f.cursors[1:]...), replies[f.asked:]
	}
	c.feeds = slices.DeleteFunc(c.feeds, func(f *feed) bool { return len(f.entries)+len(f.cursors) == 0 })
	if p.entries = c.take(); len(c.feeds) > 0 {
		p.rest = []cursor{c}
	}
	return p, nil
}

// take returns entries in order until a partition that may have more runs dry.
func (c *mergeCursor) take() (entries []entry) {
	if slices.ContainsFunc(c.feeds, func(f *feed) bool { return len(f.entries) == 0 }) {
		return nil
	}
	for heap.Init(c); len(c.feeds) > 0; {
		f := c.feeds[0]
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

// The feeds are a heap by their first entries. None is added once it is built.

func (c *mergeCursor) Len() int      { return len(c.feeds) }
func (c *mergeCursor) Swap(i, j int) { c.feeds[i], c.feeds[j] = c.feeds[j], c.feeds[i] }
func (c *mergeCursor) Push(any)      {}

func (c *mergeCursor) Less(i, j int) bool {
	return c.compare(c.feeds[i].entries[0], c.feeds[j].entries[0]) < 0
}

func (c *mergeCursor) Pop() any {
	c.feeds = c.feeds[:len(c.feeds)-1]
	return nil
}

// ahead is the number of entries that a part may hold once it has read its next page.
func (p *part) ahead() int {
	n := max(p.size, len(p.entries))
	if len(p.cursors) > 0 {
		if c, ok := p.cursors[0].(*mergeCursor); ok {
			n = max(n, c.width(c.among)*c.share(p.size))
		}
	}
	return n
}
