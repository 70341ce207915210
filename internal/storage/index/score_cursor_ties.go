package index

import (
	"github.com/redis/rueidis"
)

// tieCursor reads the rows that share a score, in the order of their keys. The index
// has them in the order of their text, with 10 before 9. So either all are read and
// sorted, or, if they are a large part of the table, the table is walked.
type tieCursor struct {
	run      scoreCursor
	keys     span
	gathered []Item
}

func (c tieCursor) request(int) []Request {
	x := c.run.Handle
	if c.run.lo == noScore {
		return []Request{{Table: x.table, name: "unscored",
			keys: []string{x.keys.Index(x.table.Primary, nil), x.keys.Index(x.Index, nil)}}}
	}
	lo, hi := c.run.ends()
	return []Request{
		x.rangeCommand("BYSCORE", lo, hi, false, 0, PageSize, c.run.after()...),
		x.command("ZCOUNT", nil, lo, hi),
		x.primary().command("ZCARD", nil),
	}
}

func (c tieCursor) receive(replies []rueidis.RedisMessage, n int) (page, error) {
	key, run := c.run.keyFor(nil), c.run.interval()
	c.run.noteRead(key, run)
	if c.run.lo == noScore {
		counts, err := replies[0].AsIntSlice()
		if err != nil {
			return page{}, err
		}
		unscored := int(counts[0])
		if unscored <= 0 && !c.run.editsOf(key).touches(run) {
			return page{}, nil
		}
		return c.walk(int(counts[1]) / max(unscored, 1)), nil
	}
	p, err := c.run.scoredPage(&replies[0], c.run.last != nil)
	if err != nil {
		return p, err
	}
	c.gathered = append(c.gathered, p.entries...)
	if len(p.entries) < PageSize {
		entries, err := c.run.rewind(nil, run, false, c.gathered)
		return page{entries: c.run.arrange(entries, c.keys)}, err
	}
	tied, rows := max(integer(&replies[1]), 1), integer(&replies[2])
	if c.run.last == nil && c.run.want > 0 && 4*max(n, c.run.want)*(rows/tied) < tied {
		return c.walk(rows / tied), nil
	}
	last := p.entries[PageSize-1]
	c.run.last = new(last.place())
	return page{rest: []cursor{c}}, c.run.held.Add(PageSize * (EntryOverhead + RowSize(last.Row)))
}

func (c tieCursor) walk(spacing int) page {
	rows := lexCursor{Handle: c.run.primary(), span: c.keys, desc: c.run.order.TiesDesc}
	return page{rest: []cursor{walkCursor{scored: c.run.Handle, score: c.run.lo, rows: rows, spacing: max(spacing, 1)}}}
}

// walkCursor walks a table in key order for the rows with one score. It reads a page
// of keys, and then asks for their scores.
type walkCursor struct {
	scored Handle
	score  float64
	// rows is nil at the end of the table.
	rows cursor
	// spacing is the number of keys that it takes to find one.
	spacing    int
	candidates []Item
}

func (c walkCursor) size(n int) int { return min(2*n*c.spacing, PageSize) }

func (c walkCursor) request(n int) []Request {
	if len(c.candidates) == 0 {
		return c.rows.request(c.size(n))
	}
	members := make([]string, len(c.candidates))
	for i, e := range c.candidates {
		members[i] = c.scored.keys.Member(c.scored.Index, e.Row)
	}
	return []Request{c.scored.command("ZMSCORE", nil, members...)}
}

func (c walkCursor) receive(replies []rueidis.RedisMessage, n int) (p page, err error) {
	if len(c.candidates) == 0 {
		keys, err := c.rows.receive(replies, c.size(n))
		c.candidates, c.rows = keys.entries, nil
		if len(keys.rest) > 0 {
			c.rows = keys.rest[0]
		}
		if len(c.candidates) > 0 || c.rows != nil {
			p.rest = []cursor{c}
		}
		return p, err
	}
	found, err := replies[0].ToArray()
	changes := c.scored.editsOf(c.scored.keyFor(nil))
	listing := c.scored.editsOf(c.scored.primary().keyFor(nil))
	for i := range found {
		e, tied := c.candidates[i], scoreIn(&found[i]) == c.score
		if changes != nil {
			// A row that has been deleted since has no score either.
			_, deleted := listing.find(e.place())
			tied = changes.had(place{c.score, c.scored.keys.Member(c.scored.Index, e.Row)}, tied && !deleted)
		}
		if tied {
			e.score = c.score
			p.entries = append(p.entries, e)
		}
	}
	c.candidates = nil
	if c.rows != nil {
		p.rest = []cursor{c}
	}
	return p, err
}

// scoreIn reads the reply of ZSCORE.
func scoreIn(reply *rueidis.RedisMessage) float64 {
	if reply.IsNil() {
		return noScore
	}
	score, _ := reply.AsFloat64()
	return score
}
