package index

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/schema"
)

// setAccess reads a set index, which has one set for each tuple.
type setAccess struct{}

func (setAccess) open(q *Query, x Handle, ranges []Range) (streams []stream, used int) {
	route := x.router(ranges[0])
	for _, tuple := range x.distinctTuples(ranges[0]) {
		open := func(x Handle) stream { return stream{setCursor{Handle: x, tuple: tuple}} }
		streams = append(streams, q.across(x, route.reach(tuple), open))
	}
	return streams, 1
}

func (setAccess) comparer(Order) func(a, b Item) int {
	return func(a, b Item) int { return compareMembers(a.member, b.member) }
}

func (setAccess) counter(x Handle, r Range) (c counter) {
	route := x.router(r)
	for _, tuple := range x.distinctTuples(r) {
		c.add(x, route.reach(tuple), everywhere, "SCARD", tuple)
	}
	return c
}

func (setAccess) readTemplate(x Handle, _, _ bool) []Request {
	return []Request{newRequest(x.table, "SSCAN", x.keyTemplate(), "0", "COUNT", "<n>")}
}

func (setAccess) countTemplate(x Handle) []Request {
	return []Request{newRequest(x.table, "SCARD", x.keyTemplate())}
}

// setCursor reads one set of a set index. A member may come twice.
type setCursor struct {
	Handle
	tuple schema.Row
	at    string
}

func (c setCursor) request(n int) []Request {
	return []Request{c.command("SSCAN", c.tuple, cmp.Or(c.at, "0"), "COUNT", strconv.Itoa(max(n, lookahead)))}
}

func (c setCursor) receive(replies []rueidis.RedisMessage, _ int) (p page, err error) {
	scanned, err := replies[0].AsScanEntry()
	if err != nil {
		return p, err
	}
	if scanned.Cursor != 0 {
		c.at = strconv.FormatUint(scanned.Cursor, 10)
		p.rest = []cursor{c}
	}
	key := c.keyFor(c.tuple)
	c.noteRead(key, everywhere)
	members := c.editsOf(key).rewindScan(scanned)
	sortMembers(members)
	p.entries, err = c.locate(c.tuple, members)
	return p, err
}

// sortMembers puts ids in their natural order, so that a small unordered result
// does not vary with the server's hash function.
func sortMembers(members []string) { slices.SortFunc(members, compareMembers) }

func compareMembers(a, b string) int {
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}
