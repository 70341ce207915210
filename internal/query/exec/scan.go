package exec

import (
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/storage/index"
	"github.com/relkey/relkey/internal/storage/read"
)

const (
	// roundRows and roundBytes bound what one round trip of a scan fetches.
	roundRows  = 4 * batchSize
	roundBytes = 8 << 20
	// firstRound is how many rows are fetched before their size is known.
	firstRound = 256
)

// scanner is the state of a Scan. Each round it reads a page from many cursors in
// one round trip, and their rows in another.
type scanner struct {
	*run
	node   *plan.Scan
	source read.Scan
	held   *hold
	// ranges is a buffer for those of one seed.
	ranges []index.Range
	seeds  *seeds
	// window holds the parts that are being read, and next is the first seed with none yet.
	window []*part
	next   int
	skip   int
	// budget is the most rows that the next round fetches.
	budget int
	rounds int
	// found counts the frames of this round.
	found int
	seen  index.Seen
	// spare is the next frame. It holds its seed already if a row has failed the filter in it.
	spare frame
	// spares are rows of frames that the sink has only borrowed.
	spares []schema.Row
}

// part is a run of one seed's rows.
type part struct {
	index.Cursor
	seed   int
	frames []frame
}

func (r *run) newScanner(n *plan.Scan, want int) (*scanner, error) {
	order, err := r.order(n.Order)
	z := &scanner{run: r, node: n, held: r.hold("scan an index"), budget: min(firstRound, r.batchRows())}
	z.source = r.reader.Scan(index.Query{Table: n.Table, Order: order, Want: want, Columns: n.Needed, Budget: z.held})
	return z, err
}

// open returns the cursors for one seed, in the order of their rows.
func (z *scanner) open(seed schema.Row) (_ []index.Cursor, err error) {
	z.ranges, err = z.appendRanges(z.ranges[:0], z.node.Table, z.node.Paths, seed)
	return z.reader.Open(&z.source.Query, z.ranges), err
}

// handle returns the index of the scan's first path.
func (z *scanner) handle() index.Handle { return z.reader.Handle(z.node.Table, z.node.Paths[0].Index) }

func (r *run) scan(n *plan.Scan, s *seeds, emit sink) error {
	z, err := r.newScanner(n, s.want)
	if err != nil {
		return err
	}
	z.seeds = s
	if r.tx != nil && !r.reader.Locks() && len(s.rows) == 1 {
		z.source.Filter = r.lastingFilter(n, s.rows[0])
	}
	defer z.held.Release()
	if s.borrows {
		emit = z.reclaiming(emit)
	}
	resident, err := z.isResident()
	switch {
	case err != nil:
		return err
	case resident:
		return z.scanResident(emit)
	case lookupsOnly(n):
		return z.lookUp(emit)
	case n.Paths[0].Near != nil:
		return z.near(emit)
	}
	z.skip, err = r.amount(n.Skip, 0)
	if z.skip > 0 {
		err = r.reader.Sweep(n.Table)
	}
	for err == nil {
		err = z.fill()
		if err != nil || len(z.window) == 0 {
			break
		}
		var done bool
		done, err = z.filteredRound()
		if err == nil && !done {
			err = z.round()
		}
		if err == nil {
			err = z.deliver(emit)
		}
	}
	return err
}

// reclaiming returns a sink after whose calls the rows of the frames are used again.
func (z *scanner) reclaiming(emit sink) sink {
	return func(frames []frame) error {
		// Most short batches are the last.
		const worthwhile = 128
		if len(frames) >= worthwhile {
			z.spares = slices.Grow(z.spares, len(frames))
			for _, f := range frames {
				z.spares = append(z.spares, f.row)
			}
		}
		return emit(frames)
	}
}

// fill drops the parts that are over, and opens those of further seeds.
func (z *scanner) fill() error {
	z.window = slices.DeleteFunc(z.window,
		func(p *part) bool { return z.seeds.closed(p.seed) || p.Exhausted() && len(p.frames) == 0 })
	fresh := len(z.window)
	for ; z.next < len(z.seeds.rows) && len(z.window) < batchSize; z.next++ {
		if z.seeds.closed(z.next) {
			continue
		}
		cursors, err := z.open(z.seeds.rows[z.next])
		if err != nil {
			return err
		}
		for _, cursor := range cursors {
			z.window = append(z.window, &part{Cursor: cursor, seed: z.next})
		}
		pending := z.source.Pending()
		if len(pending) > 0 {
			own := &part{seed: z.next}
			for _, row := range pending {
				if err := z.offer(&own.frames, z.next, row, false); err != nil {
					return err
				}
			}
			z.window = append(z.window, own)
		}
	}
	for _, p := range z.window[fresh:] {
		p.Size = firstSize(z.seeds.want, len(z.window))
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
func (z *scanner) round() (err error) {
	reading := z.first(index.RoundEntries, (*part).Ahead)
	cursors := make([]*index.Cursor, len(reading))
	for i, p := range reading {
		cursors[i] = &p.Cursor
	}
	z.skip, err = z.reader.Fill(cursors, z.skip)
	if err != nil {
		return err
	}
	room := z.budget
	if len(z.window) > 1 && z.rounds == 0 {
		room = z.batchRows()
	}
	// In order, the first parts may give all that is wanted.
	want := z.seeds.want
	if want > 0 && z.seeds.inOrder {
		room = min(room, want<<min(2*z.rounds, 12))
	}
	z.rounds++
	return z.fetch(z.first(room, (*part).due))
}

// due is the number of entries that the part's next round takes.
func (p *part) due() int { return len(p.Page()) }

// first returns the leading parts that have more to give, as many as there is room for.
func (z *scanner) first(room int, size func(*part) int) (chosen []*part) {
	for i := 0; i < len(z.window) && (len(chosen) == 0 || room > 0); i++ {
		p := z.window[i]
		room -= len(p.frames)
		if !p.Exhausted() {
			chosen, room = append(chosen, p), room-size(p)
		}
	}
	return chosen
}

// fetch turns a page of each part's entries into frames.
func (z *scanner) fetch(parts []*part) error {
	due := 0
	for _, p := range parts {
		due += p.due()
	}
	located := z.arena.Rows(due)[:0]
	for _, p := range parts {
		for _, e := range p.Page() {
			located = append(located, e.Row)
		}
	}
	groups, err := z.load(located)
	tested := len(groups)
	z.found = 0
	for i := 0; err == nil && i < len(parts); i++ {
		p := parts[i]
		// Large rows end a fetch early, and the entries after them wait for the next round.
		n := min(p.due(), len(groups))
		if n == 0 {
			continue
		}
		err = z.accept(p, groups[:n])
		groups = groups[n:]
	}
	z.node.Pushdown.Note(tested, z.found)
	return err
}

// load returns the rows of the leading entries, at least one, and sizes the next round by them.
func (z *scanner) load(located []schema.Row) (groups [][]schema.Row, err error) {
	if len(located) == 0 {
		return nil, nil
	}
	groups, err = z.source.Load(located, z.indexes(), z.node.Covered)
	if err != nil {
		return nil, err
	}
	t := z.tallyOf(z.node)
	if t != nil {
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
			size += index.RowSize(row)
		}
	}
	z.budget = min(max(roundBytes/max(size/count, z.frameSize()), 1), roundRows)
	if z.budget < batchSize {
		z.retire()
		z.spares = nil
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

// accept makes frames of the rows that a part's leading entries have led to, and takes those entries.
func (z *scanner) accept(p *part, groups [][]schema.Row) error {
	repeats := len(z.node.Paths) > 1 || p.MayRepeat(z.node.Paths[0].Index)
	if p.frames == nil {
		p.frames = z.frames.Take(len(groups))[:0]
	}
	taken := 0
	for ; taken < len(groups) && !z.hasEnough(); taken++ {
		for _, row := range groups[taken] {
			if err := z.offer(&p.frames, p.seed, row, repeats); err != nil {
				return err
			}
		}
	}
	p.Take(taken, z.budget)
	return nil
}

// hasEnough reports whether a round must stop, so as not to lock rows that a LIMIT may never need.
func (z *scanner) hasEnough() bool {
	return z.seeds.want > 0 && z.found >= z.seeds.want*len(z.seeds.rows) && z.reader.Locks()
}

// offer appends the frame for a row, if the row passes the filter.
func (z *scanner) offer(frames *[]frame, seed int, row schema.Row, repeats bool) error {
	if z.spare.row == nil || z.spare.seed != seed {
		z.seedSpare(seed)
	}
	f := z.spare
	ok, err := z.admit(z.node, f.row, row)
	if err == nil {
		ok, err = z.reader.Meet(z.node.Table, row, ok)
	}
	if !ok || err != nil {
		return err
	}
	if repeats {
		if z.seen == nil {
			z.seen = z.newSeen()
		}
		first, err := z.seen.AddRow(z.held, z.handle(), seed, row)
		if !first || err != nil {
			return err
		}
	}
	*frames, z.spare.row = append(*frames, f), nil
	z.found++
	return nil
}

func (z *scanner) seedSpare(seed int) {
	switch last := len(z.spares) - 1; {
	case z.spare.row != nil:
	case last >= 0:
		z.spare.row, z.spares = z.spares[last], z.spares[:last]
	default:
		z.spare.row = z.arena.Row(z.width)
	}
	z.spare.seed = seed
	copy(z.spare.row, z.seeds.rows[seed])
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

// lastingFilter returns a scan's filter for the commit, which asks of other writers' rows whether
// the scan would have yielded them. It is nil if that cannot be told.
func (r *run) lastingFilter(n *plan.Scan, seed schema.Row) *index.Filter {
	if n.Filter == nil || expr.Volatile(n.Filter.Source) {
		return nil
	}
	later, frame := &run{env: r.env}, slices.Clone(seed)
	later.env.Context, later.env.Warnings, later.env.Args = nil, nil, slices.Clone(r.env.Args)
	return &index.Filter{Passes: func(row schema.Row) bool {
		ok, err := later.admit(n, frame, row)
		return ok || err != nil
	}}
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
		p.frames = nil
		if p.Exhausted() {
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
