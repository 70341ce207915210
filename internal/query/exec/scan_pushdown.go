package exec

import "cmp"

// filteredRound is a round in which the server tests the rows. It reports false if it has done nothing.
func (z *scanner) filteredRound() (done bool, _ error) {
	if !z.node.Pushdown.Pays() || len(z.window) > 1 || z.skip > 0 || !z.source.CanFilter() {
		return false, nil
	}
	condition, ok := z.node.Pushdown.Fill(&z.env, nil)
	if !ok {
		return false, nil
	}
	// entriesPerRow is a guess at how many must be tested for one that passes.
	const entriesPerRow = 8
	p, want := z.window[0], min(cmp.Or(z.seeds.want, batchSize)<<min(2*z.rounds, 12), z.budget)
	rows, tested, done, err := z.source.Filtered(&p.Cursor, condition, want, entriesPerRow*want)
	if !done {
		return false, err
	}
	z.rounds++
	z.node.Pushdown.Note(tested, len(rows))
	if t := z.tallyOf(z.node); t != nil {
		t.fetched += tested
	}
	z.sizeRounds(rows)
	for _, row := range rows {
		if err := z.offer(&p.frames, p.seed, row, false); err != nil {
			return true, err
		}
	}
	return true, nil
}
