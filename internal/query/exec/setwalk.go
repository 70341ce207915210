package exec

import (
	"slices"
	"strings"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/storage/keys"
)

// walkFactor is how many members of a SINTER cost as much as one candidate of a walk.
const walkFactor = 4

// lane is an ordered index that holds the members of a leaf, and maybe others.
type lane struct {
	cursor lexCursor
	prefix schema.Row
	// exact is set if it holds no others.
	exact bool
	// fields are the values that have been read, as the index spells and sorts them.
	fields []string
	over   bool
}

// laneOf finds the index that has a leaf's members in order: in a link table the
// pairs that start with the leaf's value, and otherwise all rows.
func laneOf(leaf *set) *lane {
	t := leaf.table
	column := leaf.keys.Order(leaf.Index)[0]
	for i := -1; i < len(t.Indexes); i++ {
		ix := t.Primary
		if i >= 0 {
			ix = t.Indexes[i]
		}
		if ix.Ready() && (ix.Kind == schema.Primary || ix.Kind == schema.Sorted) {
			if columns := leaf.keys.Order(ix); len(columns) > 1 && columns[0] == leaf.Columns[0] && columns[1] == column {
				return &lane{cursor: lexCursor{index: leaf.other(ix)}, prefix: leaf.tuple, exact: true}
			}
		}
	}
	if t.Key[0] != column {
		return nil
	}
	return &lane{cursor: lexCursor{index: leaf.primary()}}
}

// receive takes the reply to the cursor's request for n members.
func (l *lane) receive(reply *rueidis.RedisMessage, n int) {
	members, _ := reply.ToArray()
	l.fields = l.cursor.scratch.texts.Take(len(members))
	var through string
	for i := range members {
		member, _ := members[i].ToString()
		start := len(leading(member, len(l.prefix)))
		l.fields[i] = leading(member[start:], 1)
		through = member[:start+len(l.fields[i])]
	}
	if l.over = len(members) < n; !l.over {
		// Going on after the value, not the member, passes the other copies of a pair.
		c := &l.cursor
		c.span = c.within(prefixSpan(through).beyond(c.desc))
		l.over = c.empty() || through == ""
	}
}

// worthWalking reports whether a set is too large to be listed and sorted at once.
func worthWalking(n *plan.SetScan, size, want int) bool {
	return n.Order != nil && size > max(4*want, firstRound) && (want > 0 || size > algebraLimit)
}

// lanes returns what to walk for the leaves that cover a set, or nil if one has no lane.
func (r *run) lanes(n *plan.SetScan, cover []*set, start position) (lanes []*lane, err error) {
	const mostLanes = 64
	if len(cover) > mostLanes {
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

// firstStride is the number of candidates that a walk starts with: what it has lately
// taken for each member, and a little more.
func firstStride(n *plan.SetScan, want int) int {
	if each := int(n.Sparseness.Load()); each > 0 && want > 0 {
		return min(min(want, batchSize)*each/sparsenessUnit*9/8+1, batchSize)
	}
	return stride(want, 0, 0)
}

// sparsenessUnit is the Sparseness of a walk in which every candidate passes.
const sparsenessUnit = 16

// learn notes how many candidates a walk has taken for its members.
func (z *setScanner) learn(seen, found int) {
	now, before := int64(sparsenessUnit*seen/found), z.node.Sparseness.Load()
	if before > 0 {
		now = (now + 7*before) / 8
	}
	z.node.Sparseness.Store(now)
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
	return min(3*missing*seen/(2*found)+lookahead, batchSize)
}

// choose measures the set, and returns the lanes to walk, if any, and the leaves that
// they stand for. The first page of a likely lane shares the round trip of the sizes.
func (z *setScanner) choose(start position) (lanes []*lane, cover []*set, err error) {
	guess, _ := z.set.cover()
	var ahead []command
	n := firstStride(z.node, z.seeds.want)
	if z.seeds.want > 0 && len(guess) == 1 {
		if lanes, err = z.lanes(z.node, guess, start); len(lanes) == 1 && lanes[0].exact && !lanes[0].over {
			ahead = lanes[0].cursor.request(n)
		}
	}
	if err != nil {
		return nil, nil, err
	}
	replies, err := z.measureWith(z.set, ahead)
	cover, size := z.set.cover()
	switch {
	case err != nil:
		return nil, nil, err
	case ahead != nil && guess[0].size <= 2*size && size > 0:
		lanes[0].receive(&replies[0], n)
		return lanes, guess, nil
	case !worthWalking(z.node, size, z.seeds.want):
		return nil, nil, nil
	}
	lanes, err = z.lanes(z.node, cover, start)
	return lanes, cover, err
}

// walkBudget is the number of candidates that cost about as much as listing the set would.
func walkBudget(lanes []*lane, size int) int {
	switch {
	case size <= algebraLimit:
		return size / walkFactor
	case slices.ContainsFunc(lanes, func(l *lane) bool { return !l.exact }):
		return size
	}
	return everything
}

// walk reads candidates in order and tests them, which is cheapest when a limit is
// met early. Once what has passed so far shows that listing the set would cost less,
// it gives up and moves start past what it has seen.
func (z *setScanner) walk(start *position) (over bool, err error) {
	lanes, cover, err := z.choose(*start)
	if lanes == nil {
		return false, err
	}
	_, size := z.set.cover()
	want, budget, given := z.seeds.want, walkBudget(lanes, size), givenBy(lanes, cover)
	var found []value.Value
	for seen, n, goOn := 0, firstStride(z.node, want), true; goOn; {
		fields, err := z.advance(lanes, n)
		if err == nil && len(fields) > 0 {
			found, err = z.passing(found, fields, given, seen, start)
		}
		if err != nil {
			return true, err
		}
		have := z.yielded + len(found)
		seen += len(fields)
		over = !slices.ContainsFunc(lanes, func(l *lane) bool { return !l.over || len(l.fields) > 0 })
		expected := max(min(want, size)-have, 0) * seen / (have + 1)
		n, goOn = stride(want, have, seen), !over && seen < budget && expected < budget
		// Members are gathered until they may do, since each batch costs round trips above.
		if !goOn || len(found) >= min(z.size, firstRound) {
			if more, err := z.yield(found); !more {
				return true, err
			}
			found = nil
		}
	}
	return over, nil
}

// passing appends the values of the fields that the set has, and moves start past them all.
func (z *setScanner) passing(found []value.Value, fields []string, given *set, seen int, start *position) ([]value.Value, error) {
	members := z.texts.Take(len(fields))
	for i, field := range fields {
		var err error
		if members[i], err = keys.FieldSegment(z.node.Type, field); err != nil {
			return nil, err
		}
	}
	if found == nil {
		found = z.arena.Row(min(z.size+lookahead, len(members)))[:0]
	}
	last, err := keys.ParseSegment(z.node.Type, members[len(members)-1])
	*start = position{values: schema.Row{last}, strict: true}
	for at := 0; err == nil && at < len(members); at += batchSize {
		batch := members[at:min(at+batchSize, len(members))]
		var has []bool
		has, err = z.contains(z.set, batch, given)
		for i := 0; err == nil && i < len(batch); i++ {
			if !has[i] {
				continue
			}
			var v value.Value
			v, err = keys.ParseSegment(z.node.Type, batch[i])
			if found = append(found, v); z.yielded+len(found) == z.seeds.want {
				z.learn(seen+at+i+1, z.seeds.want)
			}
		}
	}
	return found, err
}

// givenBy returns the leaf that holds every value of the lanes, if there is one.
func givenBy(lanes []*lane, cover []*set) *set {
	if len(cover) == 1 && lanes[0].exact {
		return cover[0]
	}
	return nil
}

// advance returns the next distinct fields of all lanes in order.
func (z *setScanner) advance(lanes []*lane, n int) ([]string, error) {
	if err := z.refill(lanes, n); err != nil {
		return nil, err
	}
	if l := lanes[0]; len(lanes) == 1 {
		fields := l.fields
		l.fields = nil
		return slices.Compact(fields), nil
	}
	compare := func(a, b string) int { return directed(strings.Compare(a, b), z.node.Order.Desc) }
	// A lane may still have anything beyond the last value read from it.
	var horizon *string
	for _, l := range lanes {
		if !l.over && (horizon == nil || compare(l.fields[len(l.fields)-1], *horizon) < 0) {
			horizon = &l.fields[len(l.fields)-1]
		}
	}
	var fields []string
	for _, l := range lanes {
		end := len(l.fields)
		for horizon != nil && end > 0 && compare(l.fields[end-1], *horizon) > 0 {
			end--
		}
		fields, l.fields = append(fields, l.fields[:end]...), l.fields[end:]
	}
	slices.SortFunc(fields, compare)
	return slices.Compact(fields), nil
}

func (z *setScanner) refill(lanes []*lane, n int) error {
	var cmds []command
	var waiting []*lane
	for _, l := range lanes {
		if !l.over && len(l.fields) == 0 {
			cmds, waiting = append(cmds, l.cursor.request(n)...), append(waiting, l)
		}
	}
	replies, err := z.read(cmds)
	for i := range replies {
		waiting[i].receive(&replies[i], n)
	}
	return err
}
