package index

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
)

// sortedAccess reads the primary index and sorted indexes, whose members sort as their values do.
type sortedAccess struct{}

func (sortedAccess) open(q *Query, x Handle, ranges []Range) (streams []stream, used int) {
	if ranges[0].Lookup && !q.Order.Sorted && x.table.Layout != schema.Link {
		return uniqueAccess{}.open(q, x, ranges)
	}
	for used < len(ranges) && ranges[used].Index == x.Index {
		used++
	}
	spans := x.keyRanges(ranges[:used])
	// Spans that divide a run of ties cannot be read one after the other.
	if q.Order.Split > 0 && used > 1 && len(spans) > 1 {
		spans = []keyRange{{span: span{spans[0].lo, spans[len(spans)-1].hi}}}
	}
	for _, s := range spans {
		streams = append(streams, q.across(x, s.among, func(x Handle) stream { return x.openSpan(s, q.Order) }))
	}
	return streams, used
}

func (x Handle) openSpan(s keyRange, o Order) stream {
	c := lexCursor{Handle: x, span: s.span, desc: o.Desc, split: o.Split}
	start := o.Start
	if len(start.Values) > 0 {
		start.Values = slices.Concat(s.tuple[:o.After], start.Values)
	}
	if c.split == 0 || len(start.Values) <= c.split {
		return c.over(x.onwards(nil, start, c.desc))
	}
	run := prefixSpan(x.keys.Prefix(x.Index, start.Values[:c.split]))
	return append(c.ties().over(run.within(x.onwards(nil, start, !c.desc))), c.over(run.beyond(c.desc))...)
}

func (sortedAccess) comparer(o Order) func(a, b Item) int {
	return lexCursor{desc: o.Desc, split: o.Split}.compare
}

func (sortedAccess) counter(x Handle, r Range) (c counter) {
	for _, s := range x.keyRanges([]Range{r}) {
		if s.span == (span{}) {
			c.add(x, s.among, everywhere, "ZCARD", nil)
			continue
		}
		lo, hi := s.ends()
		c.add(x, s.among, s.interval(), "ZLEXCOUNT", nil, lo, hi)
	}
	return c
}

func (sortedAccess) readTemplate(x Handle, lookup, desc bool) []Request {
	if lookup && x.table.Layout != schema.Link {
		return x.ExplainRow(nil)
	}
	return x.rangeTemplate("BYLEX", desc)
}

func (sortedAccess) countTemplate(x Handle) []Request {
	return []Request{newRequest(x.table, "ZLEXCOUNT", x.keyTemplate(), "<min>", "<max>")}
}

// keyRange is a span, the leading values that all its members have, and where they lie.
type keyRange struct {
	span
	tuple schema.Row
	among partitions
}

// keyRanges returns what some ranges cover: in order, and each member once.
func (x Handle) keyRanges(ranges []Range) []keyRange {
	var all []keyRange
	for _, r := range ranges {
		route := x.router(r)
		for _, tuple := range r.Tuples {
			s := x.spanOf(tuple, r.Bounds)
			if !s.empty() {
				all = append(all, keyRange{s, tuple, route.reach(tuple)})
			}
		}
	}
	slices.SortFunc(all, func(a, b keyRange) int { return strings.Compare(a.lo, b.lo) })
	merged := all[:0]
	for _, s := range all {
		if len(merged) == 0 || !merged[len(merged)-1].holds(s.lo) {
			merged = append(merged, s)
			continue
		}
		last := &merged[len(merged)-1]
		last.among = last.among.union(s.among)
		if last.hi != "" && (s.hi == "" || s.hi > last.hi) {
			last.hi = s.hi
		}
	}
	return merged
}

// rangeCommand reads the first n members between two ends, by rank if some are skipped.
func (x Handle) rangeCommand(by, lo, hi string, desc bool, skip, n int, after ...string) Request {
	count := strconv.Itoa(n)
	if skip > 0 || len(after) > 0 {
		return x.command("page", nil, append([]string{by, lo, hi, luaBool(desc), strconv.Itoa(skip), count},
			after...)...)
	}
	args := append(make([]string, 0, 8), lo, hi, by)
	if desc {
		args = append(args[:0], hi, lo, by, "REV")
	}
	args = append(args, "LIMIT", "0", count)
	if by == "BYSCORE" {
		args = append(args, "WITHSCORES")
	}
	return x.command("ZRANGE", nil, args...)
}

// scoredPage reads the reply of a ZRANGE WITHSCORES, or of the page script.
func (x Handle) scoredPage(reply *rueidis.RedisMessage, scripted bool) (p page, err error) {
	parts, _ := reply.ToArray()
	if scripted && len(parts) == 2 {
		p.skipped, reply = integer(&parts[0]), &parts[1]
	}
	pairs, err := reply.ToArray()
	// Each member and its score are an array in RESP3, and neighbours in RESP2 and from a script.
	nested := len(pairs) > 0 && pairs[0].IsArray()
	n := len(pairs)
	if !nested {
		n /= 2
	}
	p.entries = x.session.entries.Take(n)
	for i := 0; err == nil && i < n; i++ {
		var pair []rueidis.RedisMessage
		if nested {
			pair, _ = pairs[i].ToArray()
		} else {
			pair = pairs[2*i:]
		}
		p.entries[i], err = x.scoredEntry(pair)
	}
	return p, err
}

func (x Handle) scoredEntry(pair []rueidis.RedisMessage) (e Item, err error) {
	if len(pair) < 2 {
		return e, fault.New(fault.ErrDamaged, "a member came without its score").InIndex(x.table.Name(), x.Name)
	}
	e.member, _ = pair[0].ToString()
	e.score, err = pair[1].AsFloat64()
	if err == nil {
		e.Row, err = x.keys.LocateIn(x.session.Arena, x.Index, nil, e.member)
	}
	return e, err
}

// lookahead is read beyond a page whose last run of ties must be put aside.
const lookahead = 16

// lexCursor reads a span of a primary or sorted index.
type lexCursor struct {
	Handle
	span
	desc bool
	offset
	// split, unless it is 0, is the number of leading fields. Members that agree in
	// them are read the other way round.
	split int
}

func (c lexCursor) size(n int) int {
	if c.split > 0 {
		return n + lookahead
	}
	return n
}

func (c lexCursor) request(n int) []Request {
	lo, hi := c.ends()
	return []Request{c.rangeCommand("BYLEX", lo, hi, c.desc, c.skip, c.size(n))}
}

func (c lexCursor) receive(replies []rueidis.RedisMessage, n int) (p page, err error) {
	if c.miscounted(c.Handle, c.interval()) {
		return page{rest: []cursor{c}}, nil
	}
	if c.skip > 0 {
		p, err = c.scoredPage(&replies[0], true)
	} else {
		members, _ := replies[0].AsStrSlice()
		p.entries, err = c.locate(nil, members)
	}
	if err != nil {
		return p, err
	}
	c.skip = 0
	covered := c.span
	if len(p.entries) == c.size(n) {
		covered = c.continueAfter(&p)
	}
	p.entries, err = c.rewind(nil, covered.interval(), c.desc, p.entries)
	if c.split > 0 {
		slices.SortFunc(p.entries, c.compare)
	}
	return p, err
}

// continueAfter gives a full page its rest, and returns the span that it covers.
func (c lexCursor) continueAfter(p *page) span {
	last := p.entries[len(p.entries)-1].member
	if c.split == 0 {
		rest := span{last, last + "\x00"}.beyond(c.desc)
		p.rest = c.over(rest)
		return c.within(rest.beyond(!c.desc))
	}
	// The last run may go on, so it is read by itself from its other end.
	run := prefixSpan(leading(last, c.split))
	p.entries = slices.DeleteFunc(p.entries, func(e Item) bool { return run.holds(e.member) })
	p.rest = append(c.ties().over(run), c.over(run.beyond(c.desc))...)
	return c.within(run.beyond(!c.desc))
}

// compare orders entries as the cursor gives them.
func (c lexCursor) compare(a, b Item) int {
	if c.split == 0 {
		return Directed(strings.Compare(a.member, b.member), c.desc)
	}
	return Directed(cmp.Or(strings.Compare(leading(a.member, c.split), leading(b.member, c.split)),
		strings.Compare(b.member, a.member)), c.desc)
}

// over returns a cursor for the part of c within a span, or none if that is empty.
func (c lexCursor) over(s span) []cursor {
	c.span = c.within(s)
	if c.empty() {
		return nil
	}
	return []cursor{c}
}

// ties returns c for reading within one run.
func (c lexCursor) ties() lexCursor {
	c.desc, c.split = !c.desc, 0
	return c
}

// leading returns the first n fields of a member.
func leading(member string, n int) string {
	end := 0
	for range n {
		end += strings.IndexByte(member[end:], '\t') + 1
	}
	return member[:end]
}

func (c lexCursor) canSkip() bool { return c.split == 0 && !c.byReading }

func (c lexCursor) skipping(n int) cursor {
	c.skip = n
	return c
}
