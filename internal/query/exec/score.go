package exec

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query/plan"
)

// noScore stands for the score of a NULL, which sorts first. No column has it.
var noScore = math.Inf(-1)

// scores is the scores from lo to hi, both included.
type scores struct{ lo, hi float64 }

var allScores = scores{math.Inf(-1), math.Inf(1)}

func (s scores) within(other scores) scores { return scores{max(s.lo, other.lo), min(s.hi, other.hi)} }

// from returns the scores that are read from one on, or strictly after it.
func from(score float64, desc, strictly bool) scores {
	if strictly {
		score = math.Nextafter(score, math.Inf(directed(1, desc)))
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
	if size := math.Abs(score); size == 0 || size > 1e-6 && size < 1e21 {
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
		if open := "(" + scoreText(math.Nextafter(score, outwards)); len(open) < len(text) {
			return open
		}
		return text
	}
	return end(s.lo, allScores.lo), end(s.hi, allScores.hi)
}

// scoreCursor reads a range of a score index.
type scoreCursor struct {
	index
	scores
	order plan.Order
	skip  int
	// after, if set, is the score and the member that were read last.
	after []string
	// want and held serve the reading of ties.
	want int
	held *hold
}

func (c scoreCursor) size(n int) int { return lexCursor{split: c.order.Split}.size(n) }

func (c scoreCursor) request(n int) []command {
	lo, hi := c.ends()
	return []command{c.rangeCommand("BYSCORE", lo, hi, c.order.Desc, c.skip, c.size(n), c.after...)}
}

func (c scoreCursor) receive(replies []rueidis.RedisMessage, n int) (page, error) {
	p, err := c.scoredPage(&replies[0], c.skip > 0 || c.after != nil)
	if err != nil {
		return p, err
	}
	if c.skip = 0; len(p.entries) == c.size(n) {
		last := p.entries[len(p.entries)-1]
		if c.order.Split == 0 {
			c.after = []string{scoreText(last.score), last.member}
			p.rest = []cursor{c}
			return p, nil
		}
		p.entries = slices.DeleteFunc(p.entries, func(e entry) bool { return e.score == last.score })
		p.rest = append([]cursor{c.ties(last.score, span{})}, c.over(from(last.score, c.order.Desc, true))...)
	}
	if c.order.Split > 0 {
		p.entries = c.arrange(p.entries, span{})
	}
	return p, nil
}

func (c scoreCursor) over(s scores) []cursor {
	if c.scores = c.within(s); c.lo > c.hi {
		return nil
	}
	return []cursor{c}
}

// arrange sorts entries by score and then by primary key, and drops those whose key is not in a span.
func (c scoreCursor) arrange(entries []entry, keys span) []entry {
	for i := range entries {
		entries[i].member = c.keys.Member(c.table.Primary, entries[i].row)
	}
	entries = slices.DeleteFunc(entries, func(e entry) bool { return !keys.holds(e.member) })
	slices.SortFunc(entries, c.compare)
	return slices.CompactFunc(entries, func(a, b entry) bool { return a.member == b.member })
}

// compare orders entries whose members are those of the primary index.
func (c scoreCursor) compare(a, b entry) int {
	return cmp.Or(directed(cmp.Compare(a.score, b.score), c.order.Desc), directed(strings.Compare(a.member, b.member), c.order.TiesDesc))
}

// ties returns the cursor for the rows with one score, or with none, in key order.
func (c scoreCursor) ties(score float64, keys span) cursor {
	c.scores, c.skip, c.after = scores{score, score}, 0, nil
	return tieCursor{run: c, keys: keys}
}

// tieCursor reads the rows that share a score, in the order of their keys. The index
// has them in the order of their text, with 10 before 9. So either all are read and
// sorted, or, if they are a large part of the table, the table is walked.
type tieCursor struct {
	run      scoreCursor
	keys     span
	gathered []entry
}

func (c tieCursor) request(int) []command {
	x := c.run.index
	if c.run.lo == noScore {
		return []command{{table: x.table, name: "unscored", keys: []string{x.keys.Index(x.table.Primary, nil), x.keys.Index(x.Index, nil)}}}
	}
	lo, hi := c.run.ends()
	return []command{
		x.rangeCommand("BYSCORE", lo, hi, false, 0, batchSize, c.run.after...),
		x.command("ZCOUNT", nil, lo, hi),
		x.primary().command("ZCARD", nil),
	}
}

func (c tieCursor) receive(replies []rueidis.RedisMessage, n int) (page, error) {
	if c.run.lo == noScore {
		counts, err := replies[0].AsIntSlice()
		if err != nil || counts[0] <= 0 {
			return page{}, err
		}
		return c.walk(int(counts[1] / counts[0])), nil
	}
	p, err := c.run.scoredPage(&replies[0], c.run.after != nil)
	if err != nil {
		return p, err
	}
	if c.gathered = append(c.gathered, p.entries...); len(p.entries) < batchSize {
		return page{entries: c.run.arrange(c.gathered, c.keys)}, nil
	}
	tied, rows := max(integer(&replies[1]), 1), integer(&replies[2])
	if c.run.after == nil && c.run.want > 0 && 4*max(n, c.run.want)*(rows/tied) < tied {
		return c.walk(rows / tied), nil
	}
	last := p.entries[batchSize-1]
	c.run.after = []string{scoreText(last.score), last.member}
	return page{rest: []cursor{c}}, c.run.held.add(batchSize * (entrySize + sizeOf(last.row)))
}

func (c tieCursor) walk(spacing int) page {
	rows := lexCursor{index: c.run.primary(), span: c.keys, desc: c.run.order.TiesDesc}
	return page{rest: []cursor{walkCursor{scored: c.run.index, score: c.run.lo, rows: rows, spacing: max(spacing, 1)}}}
}

// walkCursor walks a table in key order for the rows with one score. It reads a page
// of keys, and then asks for their scores.
type walkCursor struct {
	scored index
	score  float64
	// rows is nil at the end of the table.
	rows cursor
	// spacing is the number of keys that it takes to find one.
	spacing    int
	candidates []entry
}

func (c walkCursor) size(n int) int { return min(2*n*c.spacing, batchSize) }

func (c walkCursor) request(n int) []command {
	if len(c.candidates) == 0 {
		return c.rows.request(c.size(n))
	}
	members := make([]string, len(c.candidates))
	for i, e := range c.candidates {
		members[i] = c.scored.keys.Member(c.scored.Index, e.row)
	}
	return []command{c.scored.command("ZMSCORE", nil, members...)}
}

func (c walkCursor) receive(replies []rueidis.RedisMessage, n int) (p page, err error) {
	if len(c.candidates) == 0 {
		keys, err := c.rows.receive(replies, c.size(n))
		if c.candidates, c.rows = keys.entries, nil; len(keys.rest) > 0 {
			c.rows = keys.rest[0]
		}
		if len(c.candidates) > 0 {
			p.rest = []cursor{c}
		}
		return p, err
	}
	found, err := replies[0].ToArray()
	for i := range found {
		e := c.candidates[i]
		if e.score = noScore; !found[i].IsNil() {
			e.score, _ = found[i].AsFloat64()
		}
		if e.score == c.score {
			p.entries = append(p.entries, e)
		}
	}
	if c.candidates = nil; c.rows != nil {
		p.rest = []cursor{c}
	}
	return p, err
}

// scoreOf returns where a row belongs in a score index.
func (x index) scoreOf(row schema.Row) float64 {
	score, _ := x.score(row[x.Columns[0]])
	return score
}
