package index

import (
	"slices"
	"strings"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/keys"
)

// walkFactor is how many members of a SINTER cost as much as one candidate of a walk.
const walkFactor = 4

// driver is an ordered index that holds the members of a leaf, and maybe others.
type driver struct {
	cursor lexCursor
	prefix schema.Row
	// exact is set if it holds no others.
	exact bool
	// fields are the values that have been read, as the index encodes and sorts them.
	fields []string
	over   bool
}

// driverOf finds the index that has a leaf's members in order: in a link table the
// pairs that start with the leaf's value, and otherwise all rows.
func driverOf(leaf *Set) *driver {
	t := leaf.table
	column := leaf.keys.Order(leaf.Index)[0]
	for i := -1; i < len(t.Indexes); i++ {
		ix := t.Primary
		if i >= 0 {
			ix = t.Indexes[i]
		}
		if ix.Ready() && ix.Traits().Order == schema.ByMember {
			columns := leaf.keys.Order(ix)
			if len(columns) > 1 && columns[0] == leaf.Columns[0] &&
				columns[1] == column {
				return &driver{cursor: lexCursor{Handle: leaf.other(ix)}, prefix: leaf.tuple, exact: true}
			}
		}
	}
	if t.Key[0] != column {
		return nil
	}
	return &driver{cursor: lexCursor{Handle: leaf.primary()}}
}

// receive takes the reply to the cursor's request for n members.
func (l *driver) receive(reply *rueidis.RedisMessage, n int) {
	c := &l.cursor
	members, _ := reply.ToArray()
	l.fields = c.session.texts.Take(len(members))
	var through string
	for i := range members {
		member, _ := members[i].ToString()
		through, l.fields[i] = l.split(member)
	}
	covered := c.span
	l.over = len(members) < n || through == ""
	if !l.over {
		// Going on after the value, not the member, passes the other copies of a pair.
		rest := prefixSpan(through).beyond(c.desc)
		covered, c.span = c.within(rest.beyond(!c.desc)), c.within(rest)
		l.over = c.empty()
	}
	l.addFormer(covered)
}

// split returns a member up to and with its value's field, and that field.
func (l *driver) split(member string) (through, field string) {
	through = leading(member, len(l.prefix)+1)
	return through, through[len(leading(member, len(l.prefix))):]
}

// addFormer adds the values that a span has lost since the snapshot. Those that it
// has gained can stay, since each candidate is tested.
func (l *driver) addFormer(covered span) {
	c, shown := l.cursor, len(l.fields)
	l.fields = slices.Clip(l.fields)
	for p := range c.editsOf(c.keyFor(nil)).former(covered.interval()) {
		_, field := l.split(p.member)
		l.fields = append(l.fields, field)
	}
	if len(l.fields) > shown {
		slices.SortFunc(l.fields, func(a, b string) int { return Directed(strings.Compare(a, b), c.desc) })
	}
}

// worthWalking reports whether a set is too large to be listed and sorted at once.
func (z *setScanner) worthWalking(size int) bool {
	return z.Order.Sorted && size > max(walkFactor*z.Want, smallSet) && (z.Want > 0 || size > algebraLimit)
}

// drivers returns what to walk for the leaves that cover a set, or nil if one has no driver.
func (z *setScanner) drivers(cover []*Set, start Position) (drivers []*driver) {
	const mostDrivers = 64
	if len(cover) > mostDrivers {
		return nil
	}
	for _, leaf := range cover {
		l := driverOf(leaf)
		if l == nil {
			return nil
		}
		if !l.exact && slices.ContainsFunc(drivers,
			func(other *driver) bool { return !other.exact && other.cursor.table == leaf.table }) {
			continue
		}
		c := &l.cursor
		c.desc = z.Order.Desc
		c.span = c.spanOf(l.prefix, z.Bounds).within(c.onwards(l.prefix, start, c.desc))
		l.over, drivers = c.empty(), append(drivers, l)
	}
	return drivers
}

// firstStride is the number of candidates that a walk starts with: what it has lately
// taken for each member, and a little more.
func (z *setScanner) firstStride() int {
	each, want := int(z.Sparseness.Load()), z.Want
	if each > 0 && want > 0 {
		return min(min(want, PageSize)*each/sparsenessUnit*9/8+1, PageSize)
	}
	return stride(want, 0, 0)
}

// sparsenessUnit is the Sparseness of a walk in which every candidate passes.
const sparsenessUnit = 16

// learn notes how many candidates a walk has taken for its members.
func (z *setScanner) learn(seen, found int) {
	now, before := int64(sparsenessUnit*seen/found), z.Sparseness.Load()
	if before > 0 {
		now = (now + 7*before) / 8
	}
	z.Sparseness.Store(now)
}

// stride is the number of candidates that should give the members still wanted, going
// by how many it has taken so far.
func stride(want, found, seen int) int {
	missing := want - found
	switch {
	case missing <= 0 || seen > 0 && found == 0:
		return PageSize
	case seen == 0:
		return min(8*missing, PageSize)
	}
	return min(3*missing*seen/(2*found)+lookahead, PageSize)
}

// choose measures the set, and returns the drivers to walk, if any, and the leaves that
// they stand for. The first page of a likely driver shares the round trip of the sizes.
func (z *setScanner) choose(start Position) (drivers []*driver, cover []*Set, err error) {
	guess, _ := z.Set.cover()
	var ahead []Request
	n := z.firstStride()
	if z.Want > 0 && len(guess) == 1 {
		drivers = z.drivers(guess, start)
		if len(drivers) == 1 && drivers[0].exact && !drivers[0].over {
			ahead = drivers[0].cursor.request(n)
		}
	}
	replies, err := z.measureWith(z.Set, ahead)
	cover, size := z.Set.cover()
	switch {
	case err != nil:
		return nil, nil, err
	case ahead != nil && guess[0].size <= 2*size && size > 0:
		drivers[0].receive(&replies[0], n)
		return drivers, guess, nil
	case !z.worthWalking(size):
		return nil, nil, nil
	}
	return z.drivers(cover, start), cover, nil
}

// walkBudget is the number of candidates that cost about as much as listing the set would.
func walkBudget(drivers []*driver, size int) int {
	switch {
	case size <= algebraLimit:
		return size / walkFactor
	case slices.ContainsFunc(drivers, func(l *driver) bool { return !l.exact }):
		return size
	}
	return unbounded
}

// walk reads candidates in order and tests them, which is cheapest when a limit is
// met early. Once what has passed so far shows that listing the set would cost less,
// it gives up and moves start past what it has seen.
func (z *setScanner) walk(start *Position) (over bool, err error) {
	drivers, cover, err := z.choose(*start)
	if drivers == nil {
		return false, err
	}
	_, size := z.Set.cover()
	want, budget, given := z.Want, walkBudget(drivers, size), givenBy(drivers, cover)
	var found []value.Value
	for seen, n, goOn := 0, z.firstStride(), true; goOn; {
		fields, err := z.advance(drivers, n)
		if err == nil && len(fields) > 0 {
			found, err = z.passing(found, fields, given, seen, start)
		}
		if err != nil {
			return true, err
		}
		have := z.yielded + len(found)
		seen += len(fields)
		over = !slices.ContainsFunc(drivers, func(l *driver) bool { return !l.over || len(l.fields) > 0 })
		expected := max(min(want, size)-have, 0) * seen / (have + 1)
		n, goOn = stride(want, have, seen), !over && seen < budget && expected < budget
		// Members are gathered until they may do, since each batch costs round trips above.
		if !goOn || len(found) >= min(z.size, smallSet) {
			more, err := z.yield(found)
			if !more {
				return true, err
			}
			found = nil
		}
	}
	return over, nil
}

// passing appends the values of the fields that the set has, and moves start past them all.
func (z *setScanner) passing(
	found []value.Value, fields []string, given *Set, seen int, start *Position,
) ([]value.Value, error) {
	members := z.texts.Take(len(fields))
	for i, field := range fields {
		var err error
		members[i], err = keys.FieldSegment(z.Type, field)
		if err != nil {
			return nil, err
		}
	}
	if found == nil {
		found = z.Arena.Row(min(z.size+lookahead, len(members)))[:0]
	}
	last, err := keys.ParseSegment(z.Type, members[len(members)-1])
	*start = Position{Values: schema.Row{last}, Strict: true}
	for at := 0; err == nil && at < len(members); at += PageSize {
		batch := members[at:min(at+PageSize, len(members))]
		var has []bool
		has, err = z.contains(z.Set, batch, given)
		for i := 0; err == nil && i < len(batch); i++ {
			if !has[i] {
				continue
			}
			var v value.Value
			v, err = keys.ParseSegment(z.Type, batch[i])
			found = append(found, v)
			if z.yielded+len(found) == z.Want {
				z.learn(seen+at+i+1, z.Want)
			}
		}
	}
	return found, err
}

// givenBy returns the leaf that holds every value of the drivers, if there is one.
func givenBy(drivers []*driver, cover []*Set) *Set {
	if len(cover) == 1 && drivers[0].exact {
		return cover[0]
	}
	return nil
}

// advance returns the next distinct fields of all drivers in order.
func (z *setScanner) advance(drivers []*driver, n int) ([]string, error) {
	if err := z.refill(drivers, n); err != nil {
		return nil, err
	}
	l := drivers[0]
	if len(drivers) == 1 {
		fields := l.fields
		l.fields = nil
		return slices.Compact(fields), nil
	}
	compare := func(a, b string) int { return Directed(strings.Compare(a, b), z.Order.Desc) }
	// A driver may still have anything beyond the last value read from it.
	var horizon *string
	for _, l := range drivers {
		if !l.over && (horizon == nil || compare(l.fields[len(l.fields)-1], *horizon) < 0) {
			horizon = &l.fields[len(l.fields)-1]
		}
	}
	var fields []string
	for _, l := range drivers {
		end := len(l.fields)
		for horizon != nil && end > 0 && compare(l.fields[end-1], *horizon) > 0 {
			end--
		}
		fields, l.fields = append(fields, l.fields[:end]...), l.fields[end:]
	}
	slices.SortFunc(fields, compare)
	return slices.Compact(fields), nil
}

func (z *setScanner) refill(drivers []*driver, n int) error {
	var cmds []Request
	var waiting []*driver
	for _, l := range drivers {
		if !l.over && len(l.fields) == 0 {
			cmds, waiting = append(cmds, l.cursor.request(n)...), append(waiting, l)
		}
	}
	replies, err := z.Source.Send(cmds)
	for i := range replies {
		waiting[i].receive(&replies[i], n)
	}
	return err
}
