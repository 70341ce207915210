package exec

import (
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query/plan"
)

const (
	// roundRows and roundBytes bound what one round trip of a scan fetches.
	roundRows  = 4 * batchSize
	roundBytes = 8 << 20
	// roundEntries bounds the index entries that are read ahead of their rows.
	roundEntries = 32 * batchSize
	// firstRound is how many rows are fetched before their size is known.
	firstRound = 256
)

// scanner is the state of a Scan. Each round it reads a page from many cursors in
// one round trip, and their rows in another.
type scanner struct {
	opener
	seeds *seeds
	// window holds the parts that are being read, and next is the first seed with none yet.
	window []*part
	next   int
	skip   int
	// budget is the most rows that the next round fetches.
	budget int
	rounds int
	seen   seenRows
	dirty  bool
	// spare is a frame whose row failed the filter.
	spare schema.Row
}

// part is a run of one seed's rows.
type part struct {
	seed    int
	cursors []cursor
	entries []entry
	frames  []frame
	// size is the number of entries that its next round takes.
	size int
	// shared is set if the seed has other parts, and final if none comes after it.
	shared, final, started bool
	// last is the latest row that it has yielded in order.
	last *entry
}

func (p *part) exhausted() bool { return len(p.cursors)+len(p.entries) == 0 }

func (r *run) scan(n *plan.Scan, s *seeds, emit sink) error {
	o, err := r.opener(n, s.want)
	if err != nil {
		return err
	}
	z := &scanner{opener: o, seeds: s, budget: min(firstRound, r.batchRows()), dirty: r.tx != nil && r.tx.Dirty(n.Table)}
	defer z.held.release()
	switch {
	case lookupsOnly(n):
		return z.lookUp(emit)
	case n.Paths[0].Near != nil:
		return z.near(emit)
	}
	if z.skip, err = r.amount(n.Skip, 0); z.skip > 0 {
		err = r.view.Writer().Sweep(r.ctx, n.Table)
	}
	for err == nil {
		if err = z.fill(); err != nil || len(z.window) == 0 {
			break
		}
		if err = z.round(); err == nil {
			err = z.deliver(emit)
		}
	}
	return err
}

// fill drops the parts that are over, and opens those of further seeds.
func (z *scanner) fill() error {
	z.window = slices.DeleteFunc(z.window, func(p *part) bool { return z.seeds.closed(p.seed) || p.exhausted() && len(p.frames) == 0 })
	fresh := len(z.window)
	for ; z.next < len(z.seeds.rows) && len(z.window) < batchSize; z.next++ {
		if z.seeds.closed(z.next) {
			continue
		}
		parts, err := z.open(z.seeds.rows[z.next])
		if err != nil {
			return err
		}
		for i, cursors := range parts {
			z.window = append(z.window, &part{seed: z.next, cursors: cursors, shared: len(parts) > 1, final: i == len(parts)-1})
		}
		if z.dirty {
			own := &part{seed: z.next}
			for _, row := range z.tx.Pending(z.node.Table) {
				if err := z.offer(&own.frames, z.next, row, false); err != nil {
					return err
				}
			}
			z.window = append(z.window, own)
		}
	}
	for _, p := range z.window[fresh:] {
		p.size = firstSize(z.seeds.want, len(z.window))
	}
	return nil
}

// firstSize is the first page of each of several parts.
func firstSize(want, parts int) int {
	size := max(2*firstRound/(parts+1), 32)
	switch {
	case want == 0:
		return size
	case parts > 1:
		return min(want, size)
	}
	return min(want, batchSize)
}

// round moves the first parts forward by a page each.
func (z *scanner) round() error {
	reading := z.first(roundEntries, (*part).ahead)
	// A cursor may need a few steps to fill a page: around ties, or to pass an offset.
	for range 4 {
		if sent, err := z.readEntries(reading); err != nil {
			return err
		} else if !sent {
			break
		}
	}
	room := z.budget
	if len(z.window) > 1 && z.rounds == 0 {
		room = z.batchRows()
	}
	// In order, the first parts may give all that is wanted.
	if want := z.seeds.want; want > 0 && z.seeds.inOrder {
		room = min(room, want<<min(2*z.rounds, 12))
	}
	z.rounds++
	return z.fetch(z.first(room, (*part).due))
}

// due is the number of entries that the part's next round takes.
func (p *part) due() int { return min(p.size, len(p.entries)) }

// first returns the leading parts that have more to give, as many as there is room for.
func (z *scanner) first(room int, size func(*part) int) (chosen []*part) {
	for i := 0; i < len(z.window) && (len(chosen) == 0 || room > 0); i++ {
		p := z.window[i]
		if room -= len(p.frames); !p.exhausted() {
			chosen, room = append(chosen, p), room-size(p)
		}
	}
	return chosen
}

// readEntries takes one step with the cursor of each part that lacks entries.
func (z *scanner) readEntries(parts []*part) (sent bool, err error) {
	var cmds []command
	var waiting []*part
	var ends []int
	for _, p := range parts {
		if len(p.entries) < p.size && len(p.cursors) > 0 {
			p.cursors[0] = skipping(p.cursors[0], z.skip)
			cmds = append(cmds, p.cursors[0].request(z.pageOf(p))...)
			waiting, ends = append(waiting, p), append(ends, len(cmds))
		}
	}
	replies, err := z.read(cmds)
	for i, start := 0, 0; err == nil && i < len(waiting); i++ {
		p := waiting[i]
		var got page
		got, err = p.cursors[0].receive(replies[start:ends[i]], z.pageOf(p))
		z.skip -= got.skipped
		passed := min(z.skip, len(got.entries))
		z.skip -= passed
		if got.entries = got.entries[passed:]; len(p.entries) > 0 {
			got.entries = append(p.entries, got.entries...)
		}
		p.entries, p.cursors, start = got.entries, append(got.rest, p.cursors[1:]...), ends[i]
	}
	return len(waiting) > 0, err
}

// pageOf is the number of entries to ask a part's cursor for.
func (z *scanner) pageOf(p *part) int {
	if ranked(p.cursors[0]) {
		return p.size
	}
	return min(p.size+z.skip, batchSize)
}

// ranked reports whether a cursor can pass over entries without reading them.
func ranked(c cursor) bool {
	lex, isLex := c.(lexCursor)
	score, isScore := c.(scoreCursor)
	return isLex && lex.split == 0 || isScore && score.order.Split == 0
}

func skipping(c cursor, skip int) cursor {
	if skip == 0 || !ranked(c) {
		return c
	}
	if lex, ok := c.(lexCursor); ok {
		lex.skip = skip
		return lex
	}
	score, _ := c.(scoreCursor)
	score.skip = skip
	return score
}

// fetch turns a page of each part's entries into frames.
func (z *scanner) fetch(parts []*part) error {
	due := 0
	for _, p := range parts {
		due += p.due()
	}
	located := z.arena.Rows(due)[:0]
	for _, p := range parts {
		for _, e := range p.entries[:p.due()] {
			located = append(located, e.row)
		}
	}
	groups, err := z.load(located)
	for i := 0; err == nil && i < len(parts); i++ {
		p := parts[i]
		// Large rows end a fetch early, and the entries after them wait for the next round.
		n := min(p.due(), len(groups))
		if n == 0 {
			continue
		}
		entries := p.entries[:n]
		p.entries = p.entries[n:]
		err = z.accept(p, entries, groups[:n])
		groups, p.started, p.size = groups[n:], true, min(max(4*p.size, lookahead), batchSize, z.budget)
	}
	return err
}

// load returns the rows of the leading entries, at least one, and sizes the next round by them.
func (z *scanner) load(located []schema.Row) (groups [][]schema.Row, err error) {
	if len(located) == 0 {
		return nil, nil
	}
	if z.node.Covered || z.node.Table.Layout == schema.Link && !slices.ContainsFunc(z.node.Paths, z.secondary) {
		groups = make([][]schema.Row, len(located))
		for i := range located {
			groups[i] = located[i : i+1]
		}
	} else if groups, err = z.view.Reader().LoadLeading(z.ctx, &z.arena, z.node.Table, located, z.indexes()); err != nil {
		return nil, err
	}
	if t := z.tallyOf(z.node); t != nil {
		t.fetched += len(groups)
	}
	z.sizeRounds(groups...)
	return groups, nil
}

// sizeRounds sets the budget by the rows of a fetch, and by the frames that they become.
func (z *scanner) sizeRounds(groups ...[]schema.Row) {
	size, count := 0, 0
	for _, rows := range groups {
		count += max(len(rows), 1)
		for _, row := range rows {
			size += sizeOf(row)
		}
	}
	z.budget = min(max(roundBytes/max(size/count, z.frameSize()), 1), roundRows)
	if z.budget < batchSize {
		z.retire()
	}
}

// indexes returns those that the scan reads, each once.
func (z *scanner) indexes() (list []*schema.Index) {
	for _, path := range z.node.Paths {
		if !slices.Contains(list, path.Index) {
			list = append(list, path.Index)
		}
	}
	return list
}

func (z *scanner) secondary(path *plan.Path) bool { return path.Index != z.node.Table.Primary }

// accept makes frames of the rows that a part's entries led to.
func (z *scanner) accept(p *part, entries []entry, groups [][]schema.Row) error {
	path := z.node.Paths[0]
	// Only a row that keeps its place in the one range being read cannot come twice.
	settled := !z.secondary(path) || path.Index.Kind == schema.Sorted && len(path.Equal) >= len(path.Index.Columns) && !p.shared
	repeats := len(z.node.Paths) > 1 || !settled && (p.shared || p.started || !p.exhausted() || z.order.Split > 0 || path.Nulls || path.Index.Kind == schema.Set)
	if z.node.Order != nil && z.secondary(path) && !z.node.Covered && len(entries) > 0 {
		groups = z.keepOrder(p, entries, groups)
	}
	if p.frames == nil {
		p.frames = z.frames.Take(len(groups))[:0]
	}
	for _, rows := range groups {
		for _, row := range rows {
			if z.dirty && z.tx.Touched(z.node.Table, row) {
				continue
			}
			if err := z.offer(&p.frames, p.seed, row, repeats); err != nil {
				return err
			}
		}
	}
	return nil
}

// offer appends the frame for a row, if the row passes the filter.
func (z *scanner) offer(frames *[]frame, seed int, row schema.Row, repeats bool) error {
	if z.spare == nil {
		z.spare = z.arena.Row(z.width)
	}
	f := frame{row: append(z.spare[:0], z.seeds.rows[seed]...), seed: seed}
	if ok, err := z.admit(z.node, f.row, row); !ok {
		return err
	}
	if repeats {
		if z.seen == nil {
			z.seen = z.newSeen()
		}
		if first, err := z.seen.addRow(z.held, z.index(z.node.Table, nil), seed, row); !first || err != nil {
			return err
		}
	}
	*frames, z.spare = append(*frames, f), nil
	if z.tx != nil {
		return z.tx.Pin(z.node.Table, row)
	}
	return nil
}

// admit copies a table's row into a frame, and reports whether that passes the scan's filter.
func (r *run) admit(n *plan.Scan, into, row schema.Row) (bool, error) {
	for _, m := range n.Columns {
		into[m.Slot] = row[m.Column]
	}
	if n.Filter == nil {
		return true, nil
	}
	return n.Filter.Holds(&r.env, into)
}

// deliver hands on the frames that no unread part must come before.
func (z *scanner) deliver(emit sink) error {
	var out []frame
	waiting := -1
	for _, p := range z.window {
		if p.seed == waiting {
			continue
		}
		if len(out) == 0 {
			out = p.frames
		} else {
			out = append(out, p.frames...)
		}
		if p.frames = nil; p.exhausted() {
			continue
		}
		if z.seeds.inOrder {
			break
		}
		if z.node.Order != nil {
			waiting = p.seed
		}
	}
	return z.emitAll(out, z.seeds, emit)
}
