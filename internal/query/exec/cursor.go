package exec

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/keys"
)

// entry is a member of an index.
type entry struct {
	// row has the columns that the member spells.
	row    schema.Row
	member string
	score  float64
}

// cursor is the unread part of some range of an index. It says what to send, and
// the scan sends that for many cursors at once.
type cursor interface {
	// request returns the commands that read about n entries.
	request(n int) []command
	receive(replies []rueidis.RedisMessage, n int) (page, error)
}

// page is what a cursor read.
type page struct {
	entries []entry
	// skipped counts the entries before them that were passed over.
	skipped int
	// rest reads on, one cursor after the other.
	rest []cursor
}

// index is one index of a table.
type index struct {
	table *schema.Table
	keys  *keys.Table
	*schema.Index
	// scratch is that of the run that reads it.
	scratch *scratch
}

func (r *run) index(t *schema.Table, ix *schema.Index) index {
	return index{t, r.view.Keys(t), ix, &r.scratch}
}

// other returns another index of the same table.
func (x index) other(ix *schema.Index) index { return index{x.table, x.keys, ix, x.scratch} }

func (x index) primary() index { return x.other(x.table.Primary) }

// keyFor returns the key that holds the entries for a tuple.
func (x index) keyFor(tuple schema.Row) string {
	return x.keys.IndexIn(&x.scratch.arena, x.Index, tuple)
}

// nameOf is equal for tuples that find the same entries. In the primary index it
// sorts as they do.
func (x index) nameOf(tuple schema.Row) string {
	if x.Kind == schema.Primary {
		return x.keys.Prefix(x.Index, tuple)
	}
	return x.keyFor(tuple)
}

func (x index) command(name string, tuple schema.Row, args ...string) command {
	cmd := newCommand(x.table, name, x.keyFor(tuple), args...)
	cmd.index = x.Index
	return cmd
}

func (x index) locate(tuple schema.Row, members []string) ([]entry, error) {
	entries := x.scratch.entries.Take(len(members))
	for i, member := range members {
		row, err := x.keys.LocateIn(&x.scratch.arena, x.Index, tuple, member)
		if err != nil {
			return nil, err
		}
		entries[i] = entry{row: row, member: member}
	}
	return entries, nil
}

// span is the members from lo up to, and without, hi. An empty end is open.
type span struct{ lo, hi string }

func (s span) empty() bool { return s.hi != "" && s.lo >= s.hi }

func (s span) holds(member string) bool { return member >= s.lo && (s.hi == "" || member < s.hi) }

func (s span) within(other span) span {
	if s.lo = max(s.lo, other.lo); s.hi == "" || other.hi != "" && other.hi < s.hi {
		s.hi = other.hi
	}
	return s
}

// prefixSpan holds the members that start with whole fields.
func prefixSpan(prefix string) span {
	if prefix == "" {
		return span{}
	}
	return span{prefix, keys.After(prefix)}
}

// beyond returns what comes after s when reading in the given direction.
func (s span) beyond(desc bool) span {
	if desc {
		return span{hi: s.lo}
	}
	return span{lo: s.hi}
}

// ends returns the span as ZRANGE BYLEX takes it.
func (s span) ends() (lo, hi string) {
	lo, hi = "-", "+"
	if s.lo != "" {
		lo = "[" + s.lo
	}
	if s.hi != "" {
		hi = "(" + s.hi
	}
	return lo, hi
}

// rangeCommand reads the first n members between two ends, by rank if some are skipped.
func (x index) rangeCommand(by, lo, hi string, desc bool, skip, n int, after ...string) command {
	count := strconv.Itoa(n)
	if skip > 0 || len(after) > 0 {
		return x.command("page", nil, append([]string{by, lo, hi, flag(desc), strconv.Itoa(skip), count}, after...)...)
	}
	args := append(make([]string, 0, 8), lo, hi, by)
	if desc {
		args = append(args[:0], hi, lo, by, "REV")
	}
	if args = append(args, "LIMIT", "0", count); by == "BYSCORE" {
		args = append(args, "WITHSCORES")
	}
	return x.command("ZRANGE", nil, args...)
}

// scoredPage reads the reply of a ZRANGE WITHSCORES, or of the page script.
func (x index) scoredPage(reply *rueidis.RedisMessage, scripted bool) (p page, err error) {
	if parts, _ := reply.ToArray(); scripted && len(parts) == 2 {
		p.skipped, reply = integer(&parts[0]), &parts[1]
	}
	pairs, err := reply.ToArray()
	// Each member and its score are an array in RESP3, and neighbours in RESP2 and from a script.
	nested := len(pairs) > 0 && pairs[0].IsArray()
	n := len(pairs)
	if !nested {
		n /= 2
	}
	p.entries = x.scratch.entries.Take(n)
	for i := 0; err == nil && i < n; i++ {
		var pair []rueidis.RedisMessage
		if nested {
			pair, _ = pairs[i].ToArray()
		} else {
			pair = pairs[2*i:]
		}
		p.entries[i], err = x.scoredEntry(pair)
	}
	return p, err
}

func (x index) scoredEntry(pair []rueidis.RedisMessage) (e entry, err error) {
	if len(pair) < 2 {
		return e, fault.New(fault.ErrDamaged, "a member came without its score").InIndex(x.table.Name(), x.Name)
	}
	e.member, _ = pair[0].ToString()
	if e.score, err = pair[1].AsFloat64(); err == nil {
		e.row, err = x.keys.LocateIn(&x.scratch.arena, x.Index, nil, e.member)
	}
	return e, err
}

// lookahead is read beyond a page whose last run of ties must be put aside.
const lookahead = 16

// lexCursor reads a span of a primary or sorted index.
type lexCursor struct {
	index
	span
	desc bool
	skip int
	// split, unless it is 0, is the number of leading fields. Members that agree in
	// them are read the other way round.
	split int
}

func (c lexCursor) size(n int) int {
	if c.split > 0 {
		return n + lookahead
	}
	return n
}

func (c lexCursor) request(n int) []command {
	lo, hi := c.ends()
	return []command{c.rangeCommand("BYLEX", lo, hi, c.desc, c.skip, c.size(n))}
}

func (c lexCursor) receive(replies []rueidis.RedisMessage, n int) (p page, err error) {
	if c.skip > 0 {
		p, err = c.scoredPage(&replies[0], true)
	} else {
		members, _ := replies[0].AsStrSlice()
		p.entries, err = c.locate(nil, members)
	}
	if err != nil {
		return p, err
	}
	if c.skip = 0; len(p.entries) == c.size(n) {
		last := p.entries[len(p.entries)-1].member
		if c.split == 0 {
			p.rest = c.over(span{last, last + "\x00"}.beyond(c.desc))
			return p, nil
		}
		// The last run may go on, so it is read by itself from its other end.
		run := prefixSpan(leading(last, c.split))
		p.entries = slices.DeleteFunc(p.entries, func(e entry) bool { return run.holds(e.member) })
		p.rest = append(c.ties().over(run), c.over(run.beyond(c.desc))...)
	}
	if c.split > 0 {
		slices.SortFunc(p.entries, c.compare)
	}
	return p, nil
}

// compare orders entries as the cursor gives them.
func (c lexCursor) compare(a, b entry) int {
	if c.split == 0 {
		return directed(strings.Compare(a.member, b.member), c.desc)
	}
	return directed(cmp.Or(strings.Compare(leading(a.member, c.split), leading(b.member, c.split)), strings.Compare(b.member, a.member)), c.desc)
}

// over returns a cursor for the part of c within a span, or none if that is empty.
func (c lexCursor) over(s span) []cursor {
	if c.span = c.within(s); c.empty() {
		return nil
	}
	return []cursor{c}
}

// ties returns c for reading within one run.
func (c lexCursor) ties() lexCursor {
	c.desc, c.split = !c.desc, 0
	return c
}

// leading returns the first n fields of a member.
func leading(member string, n int) string {
	end := 0
	for range n {
		end += strings.IndexByte(member[end:], '\t') + 1
	}
	return member[:end]
}

// setCursor reads one set of a set index. A member may come twice.
type setCursor struct {
	index
	tuple schema.Row
	at    string
}

func (c setCursor) request(n int) []command {
	return []command{c.command("SSCAN", c.tuple, cmp.Or(c.at, "0"), "COUNT", strconv.Itoa(max(n, lookahead)))}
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
	sortMembers(scanned.Elements)
	p.entries, err = c.locate(c.tuple, scanned.Elements)
	return p, err
}

// sortMembers puts ids in their natural order, so that a small unordered result
// does not vary with the server's hash function.
func sortMembers(members []string) { slices.SortFunc(members, compareMembers) }

func compareMembers(a, b string) int {
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

// keyCursor finds the row of one primary or unique key, as a part of an OR.
type keyCursor struct {
	index
	tuple schema.Row
}

func (c keyCursor) request(int) []command {
	if c.Kind == schema.Primary {
		return nil
	}
	return []command{c.command("GET", c.tuple)}
}

func (c keyCursor) receive(replies []rueidis.RedisMessage, _ int) (p page, err error) {
	if c.Kind == schema.Primary {
		p.entries = []entry{{row: c.keys.Spread(c.Columns, c.tuple)}}
	} else if id, absent := replies[0].ToString(); absent == nil {
		p.entries, err = c.locate(c.tuple, []string{id})
	}
	return p, err
}
