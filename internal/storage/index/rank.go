package index

import "github.com/relkey/relkey/internal/base/schema"

// Rank returns 1 plus the number of entries of a score index that come strictly before the
// row with a primary key, or 0 if that row has no entry.
func (x Handle) Rank(key schema.Row, desc bool) (int64, error) {
	row := x.keys.Spread(x.table.Key, key)
	member := x.keys.Member(x.Index, row)
	if !x.table.Partitioned() && x.session.Source.Footprint(x.table) == nil {
		// One script does it all, unless the index has changed since the snapshot.
		replies, err := x.session.Source.Send([]Request{x.command("rank", nil, member, luaBool(desc))})
		if err != nil {
			return 0, err
		}
		if x.editsOf(x.keyFor(nil)) == nil {
			return int64(integer(&replies[0])), nil
		}
	}
	score, err := x.holder(row).scoreOf(member)
	if err != nil || score == noScore {
		return 0, err
	}
	var better counter
	ahead := from(score, !desc, true)
	lo, hi := ahead.ends()
	better.add(x, nil, ahead.interval(), "ZCOUNT", nil, lo, hi)
	counts, err := x.session.counts(better)
	rank := int64(1)
	for _, n := range counts {
		rank += int64(n)
	}
	return rank, err
}

// scoreOf returns the score that a member had at the snapshot, or noScore.
func (x Handle) scoreOf(member string) (float64, error) {
	replies, err := x.session.Source.Send([]Request{x.command("ZSCORE", nil, member)})
	if err != nil {
		return 0, err
	}
	key := x.keyFor(nil)
	e, at := x.editsOf(key), place{scoreIn(&replies[0]), member}
	if !e.had(at, true) {
		at.score = noScore
	}
	for p := range e.former(everywhere) {
		if p.member == member {
			at = p
		}
	}
	if at.score == noScore {
		x.noteRead(key, everywhere)
	} else {
		x.noteRead(key, interval{at, at.next()})
	}
	return at.score, nil
}
