package exec

import (
	"slices"

	"github.com/relkey/relkey/internal/keys"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/schema"
	"github.com/relkey/relkey/internal/value"
)

// setScanner is the state of a SetScan.
type setScanner struct {
	*run
	node  *plan.SetScan
	seeds *seeds
	emit  sink
	set   *set
	// size is the number of members that are handed on at once. Each costs a
	// look-up above, so it starts at what is wanted.
	size    int
	yielded int
}

func (r *run) setScan(n *plan.SetScan, s *seeds, emit sink) (err error) {
	z := &setScanner{run: r, node: n, seeds: s, emit: emit, size: batchSize}
	if s.want > 0 {
		z.size = min(s.want, batchSize)
	}
	if z.set, err = z.prepare(z.node.Set); err != nil {
		return err
	}
	if err := z.measure(z.set); err != nil {
		return err
	}
	if z.node.Order == nil {
		return z.list(z.set, func(members []string) (bool, error) {
			values, err := z.parse(members)
			if err != nil {
				return false, err
			}
			return z.yield(values)
		})
	}
	start, err := z.cursorPosition(z.node.Order)
	if err != nil {
		return err
	}
	if over, err := z.walk(&start); over || err != nil {
		return err
	}
	return z.sortAll(start)
}

func (z *setScanner) parse(members []string) (values []value.Value, err error) {
	values = make([]value.Value, len(members))
	for i := 0; err == nil && i < len(members); i++ {
		values[i], err = keys.ParseSegment(z.node.Type, members[i])
	}
	return values, err
}

// yield hands on members, and reports whether more are wanted.
func (z *setScanner) yield(values []value.Value) (bool, error) {
	for len(values) > 0 && !z.seeds.closed(0) {
		frames := make([]frame, min(z.size, len(values)))
		for i := range frames {
			frames[i] = z.seeds.copyOf(0)
			for _, slot := range z.node.Slots {
				frames[i].row[slot] = values[i]
			}
		}
		values, z.yielded = values[len(frames):], z.yielded+len(frames)
		if missing := z.seeds.want - z.yielded; missing > 0 {
			z.size = min(missing, batchSize)
		} else if z.seeds.want > 0 {
			z.size = min(max(z.yielded, lookahead), batchSize)
		}
		if err := z.emit(frames); err != nil {
			return false, err
		}
	}
	return !z.seeds.closed(0), nil
}

func (z *setScanner) compare(a, b value.Value) int {
	return directed(value.Compare(a, b, z.node.Type.Collation), z.node.Order.Desc)
}

// sortAll lists the whole set and yields it in order from a position on.
func (z *setScanner) sortAll(start position) error {
	var all []value.Value
	held := z.hold("sort a set")
	defer held.release()
	err := z.list(z.set, func(members []string) (bool, error) {
		values, err := z.parse(members)
		if len(start.values) > 0 {
			values = slices.DeleteFunc(values, func(v value.Value) bool {
				order := z.compare(v, start.values[0])
				return order < 0 || order == 0 && start.strict
			})
		}
		if all = append(all, values...); err != nil {
			return false, err
		}
		return true, held.add(sizeOf(values))
	})
	if err != nil {
		return err
	}
	slices.SortFunc(all, z.compare)
	_, err = z.yield(all)
	return err
}

// lane is an ordered index that holds the members of a leaf, and maybe others.
type lane struct {
	cursor lexCursor
	prefix schema.Row
	column int
	// exact is set if it holds no others.
	exact  bool
	values []value.Value
	over   bool
}

// laneOf finds the index that has a leaf's members in order: in a link table the
// pairs that start with the leaf's value, and otherwise all rows.
func laneOf(leaf *set) *lane {
	t := leaf.table
	column := t.Rest(leaf.Index)[0]
	for _, ix := range append([]*schema.Index{t.Primary}, t.Indexes...) {
		if ix.Ready() && (ix.Kind == schema.Primary || ix.Kind == schema.Sorted) {
			if columns := leaf.keys.Order(ix); len(columns) > 1 && columns[0] == leaf.Columns[0] && columns[1] == column {
				return &lane{cursor: lexCursor{index: index{t, leaf.keys, ix}}, prefix: leaf.tuple, column: column, exact: true}
			}
		}
	}
	if t.Key[0] != column {
		return nil
	}
	return &lane{cursor: lexCursor{index: leaf.primary()}, column: column}
}

// lanes returns what to walk for the leaves that cover a measured set. It returns nil
// if one has no lane, or if the set is small enough to be listed and sorted.
func (r *run) lanes(n *plan.SetScan, s *set, want int, start position) (lanes []*lane, err error) {
	const mostLanes = 64
	cover, size := s.cover()
	if n.Order == nil || len(cover) > mostLanes || size <= max(4*want, firstRound) || want == 0 && size <= algebraLimit {
		return nil, nil
	}
	for _, leaf := range cover {
		l := laneOf(leaf)
		if l == nil {
			return nil, nil
		}
		if !l.exact && slices.ContainsFunc(lanes, func(other *lane) bool { return !other.exact && other.cursor.table == leaf.table }) {
			continue
		}
		c := &l.cursor
		if c.span, err = r.spanOf(c.index, l.prefix, n.Bounds, nil); err != nil {
			return nil, err
		}
		c.desc, c.span = n.Order.Desc, c.within(c.onwards(l.prefix, start, n.Order.Desc))
		l.over, lanes = c.empty(), append(lanes, l)
	}
	return lanes, nil
}

// walk reads candidates in order and tests them, which is cheapest when a limit is
// met early. Once it has cost about as much as listing the set would, it gives up
// and moves start past what it has seen.
func (z *setScanner) walk(start *position) (over bool, err error) {
	lanes, err := z.lanes(z.node, z.set, z.seeds.want, *start)
	if lanes == nil {
		return false, err
	}
	cover, size := z.set.cover()
	budget, given := size/4, givenBy(lanes, cover)
	if size > algebraLimit && !slices.ContainsFunc(lanes, func(l *lane) bool { return !l.exact }) {
		budget = everything
	}
	var found []value.Value
	for seen := 0; seen < budget && !over; {
		n := stride(z.seeds.want, z.yielded+len(found), seen)
		values, err := z.advance(lanes, n)
		if over = len(values) == 0; !over {
			seen, *start = seen+n, position{values: schema.Row{values[len(values)-1]}, strict: true}
			found, err = z.test(found, values, given)
		}
		if err != nil {
			return true, err
		}
		// Members are gathered until they may do, since each batch costs round trips above.
		if over || seen >= budget || len(found) >= min(z.size, firstRound) {
			if more, err := z.yield(found); !more {
				return true, err
			}
			found = nil
		}
	}
	return over, nil
}

// givenBy returns the leaf that holds every value of the lanes, if there is one.
func givenBy(lanes []*lane, cover []*set) *set {
	if len(cover) == 1 && lanes[0].exact {
		return cover[0]
	}
	return nil
}

// stride is the number of candidates that should give the members still wanted, going
// by how many it has taken so far.
func stride(want, found, seen int) int {
	missing := want - found
	switch {
	case missing <= 0 || seen > 0 && found == 0:
		return batchSize
	case seen == 0:
		return min(8*missing, batchSize)
	}
	return min(3*missing*(seen/found)/2+lookahead, batchSize)
}

// test appends the values that the set has.
func (z *setScanner) test(found, values []value.Value, given *set) ([]value.Value, error) {
	for batch := range slices.Chunk(values, batchSize) {
		members := make([]string, len(batch))
		for i, v := range batch {
			members[i] = keys.Segment(z.node.Type, v)
		}
		has, err := z.contains(z.set, members, given)
		if err != nil {
			return nil, err
		}
		found = append(found, chosen(batch, has)...)
	}
	return found, nil
}

// advance returns the next distinct values of all lanes in order, or none at the end.
func (z *setScanner) advance(lanes []*lane, n int) ([]value.Value, error) {
	if err := z.refill(lanes, n); err != nil {
		return nil, err
	}
	// A lane may still have anything beyond the last value read from it.
	var horizon *value.Value
	for _, l := range lanes {
		if !l.over && (horizon == nil || z.compare(l.values[len(l.values)-1], *horizon) < 0) {
			horizon = &l.values[len(l.values)-1]
		}
	}
	var values []value.Value
	for _, l := range lanes {
		end := len(l.values)
		for horizon != nil && end > 0 && z.compare(l.values[end-1], *horizon) > 0 {
			end--
		}
		values, l.values = append(values, l.values[:end]...), l.values[end:]
	}
	if len(lanes) > 1 {
		slices.SortFunc(values, z.compare)
	}
	return slices.CompactFunc(values, func(a, b value.Value) bool { return z.compare(a, b) == 0 }), nil
}

func (z *setScanner) refill(lanes []*lane, n int) error {
	var cmds []command
	var waiting []*lane
	for _, l := range lanes {
		if !l.over && len(l.values) == 0 {
			cmds, waiting = append(cmds, l.cursor.request(n)...), append(waiting, l)
		}
	}
	replies, err := z.read(cmds)
	for i := 0; err == nil && i < len(waiting); i++ {
		l := waiting[i]
		var p page
		p, err = l.cursor.receive(replies[i:i+1], n)
		for _, e := range p.entries {
			l.values = append(l.values, e.row[l.column])
		}
		if l.over = len(p.rest) == 0; !l.over {
			// Going on after the value, not the member, passes the other copies of a pair.
			last := p.entries[len(p.entries)-1].member
			c := &l.cursor
			c.span = c.within(prefixSpan(leading(last, len(l.prefix)+1)).beyond(c.desc))
			l.over = c.empty()
		}
	}
	return err
}
