package index

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/keys"
)

// scoreAccess reads a score index: one sorted set, with a column's value as the score.
type scoreAccess struct{}

func (scoreAccess) open(q *Query, x Handle, ranges []Range) (streams []stream, used int) {
	among, nulls := x.confinedTo(ranges[0]), ranges[0].Nulls
	for _, s := range x.scoreRanges(ranges[0]) {
		start := q.Order.Start
		score, ok := s.lo, len(start.Values) > 0
		if ok && q.Order.After == 0 {
			score, ok = x.score(start.Values[0])
			start.Values = start.Values[1:]
		}
		streams = append(streams, q.across(x, among, func(x Handle) stream {
			c := scoreCursor{Handle: x, scores: s, order: &q.Order, want: q.Want, held: q.Budget}
			return c.resumed(nulls, score, start, ok)
		}))
	}
	return streams, 1
}

func (scoreAccess) comparer(o Order) func(a, b Item) int {
	if o.Split > 0 {
		return scoreCursor{order: &o}.compare
	}
	return func(a, b Item) int {
		return Directed(cmp.Or(cmp.Compare(a.score, b.score), strings.Compare(a.member, b.member)), o.Desc)
	}
}

func (scoreAccess) counter(x Handle, r Range) (c counter) {
	among := x.confinedTo(r)
	for _, s := range x.scoreRanges(r) {
		lo, hi := s.ends()
		c.add(x, among, s.interval(), "ZCOUNT", nil, lo, hi)
	}
	return c
}

func (scoreAccess) readTemplate(x Handle, _, desc bool) []Request {
	return x.rangeTemplate("BYSCORE", desc)
}

func (scoreAccess) countTemplate(x Handle) []Request {
	return []Request{newRequest(x.table, "ZCOUNT", x.keyTemplate(), "<min>", "<max>")}
}

// score reports false for a value that a score index cannot hold.
func (x Handle) score(v value.Value) (float64, bool) {
	if v.IsNull() {
		return noScore, true
	}
	return keys.Score(x.table.Columns[x.Columns[0]].Type, v)
}

// scoreRanges returns the scores that a range covers, in order.
func (x Handle) scoreRanges(r Range) (ranges []scores) {
	for _, tuple := range r.Tuples {
		if len(tuple) == 0 {
			ranges = append(ranges, allScores)
			continue
		}
		score, ok := x.score(tuple[0])
		if ok && score != noScore {
			ranges = append(ranges, scores{score, score})
		}
	}
	for _, b := range r.Bounds {
		if b.None || len(ranges) == 0 {
			return nil
		}
		if len(b.Values) > 0 && !b.Values[0].IsNull() {
			score, _ := x.score(b.Values[0])
			ranges[0] = ranges[0].within(from(score, b.Upper, b.Strict))
		}
	}
	slices.SortFunc(ranges, func(a, b scores) int { return cmp.Compare(a.lo, b.lo) })
	return slices.DeleteFunc(slices.Compact(ranges), func(s scores) bool { return s.lo > s.hi })
}

// noScore stands for the score of a NULL, which sorts first. No column has it.
var noScore = math.Inf(-1)

// scores is the scores from lo to hi, both included.
type scores struct{ lo, hi float64 }

var allScores = scores{math.Inf(-1), math.Inf(1)}

func (s scores) within(other scores) scores { return scores{max(s.lo, other.lo), min(s.hi, other.hi)} }

// from returns the scores that are read from one on, or strictly after it.
func from(score float64, desc, strictly bool) scores {
	if strictly {
		score = math.Nextafter(score, math.Inf(Directed(1, desc)))
	}
	if desc {
		return scores{allScores.lo, score}
	}
	return scores{score, allScores.hi}
}

func scoreText(score float64) string {
	switch {
	case math.IsInf(score, 1):
		return "+inf"
	case math.IsInf(score, -1):
		return "-inf"
	}
	size := math.Abs(score)
	if size == 0 || size > 1e-6 && size < 1e21 {
		return strconv.FormatFloat(score, 'f', -1, 64)
	}
	return strconv.FormatFloat(score, 'g', -1, 64)
}

// ends returns the range as ZRANGE BYSCORE takes it. The neighbour of a rounder
// number is written as that number, excluded: Redis refuses the neighbours of zero.
func (s scores) ends() (lo, hi string) {
	end := func(score, outwards float64) string {
		text := scoreText(score)
		if math.IsInf(score, 0) {
			return text
		}
		open := "(" + scoreText(math.Nextafter(score, outwards))
		if len(open) < len(text) {
			return open
		}
		return text
	}
	return end(s.lo, allScores.lo), end(s.hi, allScores.hi)
}

// scoreCursor reads a range of a score index.
type scoreCursor struct {
	Handle
	scores
	order *Order
	offset
	// last, if set, is the entry that was read last.
	last *place
	// want and held serve the reading of ties.
	want int
	held Budget
}

func (c scoreCursor) size(n int) int { return lexCursor{split: c.order.Split}.size(n) }

func (c scoreCursor) request(n int) []Request {
	lo, hi := c.ends()
	return []Request{c.rangeCommand("BYSCORE", lo, hi, c.order.Desc, c.skip, c.size(n), c.after()...)}
}

// after returns the arguments with which page.lua goes on after the last entry.
func (c scoreCursor) after() []string {
	if c.last == nil {
		return nil
	}
	return []string{scoreText(c.last.score), c.last.member}
}

func (c scoreCursor) receive(replies []rueidis.RedisMessage, n int) (page, error) {
	covered, desc := c.interval(), c.order.Desc
	if c.last != nil {
		covered = covered.after(*c.last, desc)
	}
	if c.miscounted(c.Handle, covered) {
		return page{rest: []cursor{c}}, nil
	}
	p, err := c.scoredPage(&replies[0], c.skip > 0 || c.last != nil)
	if err != nil {
		return p, err
	}
	c.skip = 0
	full := len(p.entries) == c.size(n)
	switch {
	case full && c.order.Split == 0:
		c.last = new(p.entries[len(p.entries)-1].place())
		p.rest = []cursor{c}
		covered = covered.upTo(*c.last, desc)
	case full:
		// The last run may go on, so it is read by itself.
		run := p.entries[len(p.entries)-1].score
		p.entries = slices.DeleteFunc(p.entries, func(e Item) bool { return e.score == run })
		p.rest = append([]cursor{c.ties(run, span{})}, c.over(from(run, desc, true))...)
		covered = c.within(from(run, !desc, true)).interval()
	}
	p.entries, err = c.rewind(nil, covered, desc, p.entries)
	if c.order.Split > 0 {
		p.entries = c.arrange(p.entries, span{})
	}
	return p, err
}

func (c scoreCursor) over(s scores) []cursor {
	c.scores = c.within(s)
	if c.lo > c.hi {
		return nil
	}
	return []cursor{c}
}

// arrange sorts entries by score and then by primary key, and drops those whose key is not in a span.
func (c scoreCursor) arrange(entries []Item, keys span) []Item {
	for i := range entries {
		entries[i].member = c.keys.Member(c.table.Primary, entries[i].Row)
	}
	entries = slices.DeleteFunc(entries, func(e Item) bool { return !keys.holds(e.member) })
	slices.SortFunc(entries, c.compare)
	return slices.CompactFunc(entries, func(a, b Item) bool { return a.member == b.member })
}

// compare orders entries whose members are those of the primary index.
func (c scoreCursor) compare(a, b Item) int {
	return cmp.Or(Directed(cmp.Compare(a.score, b.score), c.order.Desc),
		Directed(strings.Compare(a.member, b.member), c.order.TiesDesc))
}

// ties returns the cursor for the rows with one score, or with none, in key order.
func (c scoreCursor) ties(score float64, keys span) cursor {
	c.scores, c.skip, c.last = scores{score, score}, 0, nil
	return tieCursor{run: c, keys: keys}
}

// resumed returns the cursors for a range, and for the NULLs before it if they are
// wanted. If ok is set, they start at a score, and among its ties at a key.
func (c scoreCursor) resumed(nulls bool, score float64, key Position, ok bool) (part []cursor) {
	desc := c.order.Desc
	rest := allScores
	if ok {
		rest = from(score, desc, key.Strict || len(key.Values) > 0)
	}
	if ok && len(key.Values) > 0 && c.lo <= score && score <= c.hi && (score != noScore || nulls) {
		part = append(part, c.ties(score, c.primary().onwards(nil, key, c.order.TiesDesc)))
	}
	passed := ok && score == noScore && (key.Strict || len(key.Values) > 0)
	nulls = nulls && !passed && rest.lo == noScore
	if nulls && !desc {
		part = append(part, c.ties(noScore, span{}))
	}
	if rest.hi != noScore {
		part = append(part, c.over(rest)...)
	}
	if nulls && desc {
		part = append(part, c.ties(noScore, span{}))
	}
	return part
}

func (c scoreCursor) canSkip() bool { return c.order.Split == 0 && !c.byReading }

func (c scoreCursor) skipping(n int) cursor {
	c.skip = n
	return c
}
