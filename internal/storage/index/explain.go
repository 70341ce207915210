package index

import (
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/keys"
)

// What EXPLAIN shows comes from the cursors that would do the reading.

// Step is some requests of one kind, with a remark that goes before them.
type Step struct {
	Remark   string
	Requests []Request
}

// Explain returns the first requests of a cursor that has read nothing yet.
func (c *Cursor) Explain(skip, size int) []Request { return skipping(c.rest[0], skip).request(size) }

// ExplainRead returns, with placeholders, the requests for a range whose values are not known yet.
func (x Handle) ExplainRead(lookup, desc bool) []Request {
	return x.access().readTemplate(x, lookup, desc)
}

// ExplainCount returns the requests that count a range, with placeholders if that is nil.
func (x Handle) ExplainCount(in *Range) []Step {
	if in == nil {
		return []Step{{Requests: x.access().countTemplate(x)}}
	}
	c := x.access().counter(x, *in)
	if c.bitmaps != nil {
		return c.bitmaps.ExplainCount()
	}
	return []Step{{Requests: c.requests}}
}

// ExplainGet returns the requests that read the rows of some tuples of a primary or unique key.
func (x Handle) ExplainGet(tuples []schema.Row) (requests []Request) {
	for _, tuple := range tuples {
		row := x.keys.Spread(x.Columns, tuple)
		if x.Kind == schema.Unique {
			requests = append(requests, x.holder(row).command("GET", tuple))
		} else {
			requests = append(requests, x.ExplainRow(row)...)
		}
	}
	if x.Kind == schema.Unique {
		requests = append(requests, x.ExplainRow(nil)...)
	}
	return requests
}

// keyTemplate returns the index's key with placeholders.
func (x Handle) keyTemplate() string {
	return x.keys.AnyPart(x.part(nil, 0).keys.Pattern(x.Index).String())
}

func (x Handle) rangeTemplate(by string, desc bool) []Request {
	request := x.rangeCommand(by, "<min>", "<max>", desc, 0, 0)
	request.keys[0] = x.keyTemplate()
	request.args[slices.Index(request.args, "LIMIT")+2] = "<n>"
	return []Request{request}
}

// ExplainRow returns what reads the row with a key, or any row if that is nil.
func (x Handle) ExplainRow(key schema.Row) []Request {
	t := x.table
	if key == nil {
		x = x.primary().part(nil, 0)
	} else {
		x = x.primary().holder(key)
	}
	k := x.keys
	name := func(pattern keys.Pattern) string {
		if key == nil {
			return k.AnyPart(pattern.String())
		}
		return pattern.Key(key)
	}
	switch t.Layout {
	case schema.Link:
		if key == nil {
			return nil
		}
		s := prefixSpan(k.Prefix(t.Primary, t.KeyOf(key)))
		return lexCursor{Handle: x, span: s}.request(1)
	case schema.Columns:
		cmd := Request{name: "MGET"}
		for _, cell := range k.Cells() {
			cmd.keys = append(cmd.keys, name(cell.Pattern))
		}
		return []Request{cmd}
	case schema.JSON:
		return []Request{newRequest(t, "GET", name(k.Row()))}
	default:
		cmd := newRequest(t, "HMGET", name(k.Row()))
		for i := range t.Columns {
			cmd.args = append(cmd.args, t.Columns[i].Stored)
		}
		return []Request{cmd}
	}
}

// ExplainColumns returns what reads some columns of any row, or with nil all of it.
func (x Handle) ExplainColumns(columns []int) []Request {
	requests := x.ExplainRow(nil)
	if columns != nil {
		requests[0].args = x.table.StoredNames(columns)
	}
	if len(columns) == 1 {
		requests[0].name = "HGET"
	}
	return requests
}

// ExplainSet returns how a scan would read a set at its present size, and whether it would list bitmaps.
func (r *Session) ExplainSet(scan SetScan) (steps []Step, byBitmaps bool, err error) {
	z := &setScanner{Session: r, SetScan: scan}
	bitmaps, rest, err := r.byBitmaps(z.Set)
	if err == nil && bitmaps == nil {
		err = r.measure(z.Set)
	}
	if err != nil {
		return nil, false, err
	}
	var sizes Step
	sets, _ := byKind(z.Set.leaves())
	for _, leaf := range sets {
		sizes.Requests = append(sizes.Requests, newRequest(leaf.table, "SCARD", leaf.key))
	}
	if bitmaps == nil {
		return append([]Step{sizes}, z.explainListing()...), false, nil
	}
	lists, chunks := z.readerFor(bitmaps, Position{}).explain()
	return []Step{sizes, lists, chunks, rest.explainTests(nil)}, true, nil
}

func (z *setScanner) explainListing() (steps []Step) {
	s := z.Set
	cover, size := s.cover()
	var drivers []*driver
	if z.worthWalking(size) {
		drivers = z.drivers(cover, Position{})
	}
	if drivers != nil {
		var walk Step
		for _, d := range drivers {
			walk.Requests = append(walk.Requests, d.cursor.request(z.firstStride())...)
		}
		steps = []Step{walk, s.explainTests(givenBy(drivers, cover))}
		if size > algebraLimit {
			return steps
		}
		steps = append(steps, Step{Remark: "and if that finds too few:"})
	}
	request, rest := s.native()
	if request.name != "" && s.work(request) <= algebraLimit {
		return append(steps, Step{Requests: []Request{request}}, rest.explainTests(nil))
	}
	sets, bitmaps := byKind(cover)
	lists, chunks := newBitReader(&Set{op: setOr, args: bitmaps}, false, false).explain()
	rest, given := s.unproven(cover)
	return append(steps, lists, chunks, Step{Requests: scansOf(sets)}, rest.explainTests(given))
}

// explain returns how a reader lists chunks, and how it fetches them.
func (b *bitReader) explain() (lists, chunks Step) {
	for _, f := range b.inputs {
		lists.Requests = append(lists.Requests, b.listCommand(f.leaf))
		chunks.Requests = append(chunks.Requests, chunkTemplate(f.leaf.table, f.leaf.key))
	}
	return lists, chunks
}

// ExplainCount returns the requests of Session.CountSet.
func (s *Set) ExplainCount() []Step {
	lists, chunks := newBitReader(s, false, false).explain()
	return []Step{lists, chunks}
}

// ExplainContains returns the requests of Session.Contains.
func (s *Set) ExplainContains() Step { return s.explainTests(nil) }

func (s *Set) explainTests(given *Set) (step Step) {
	for _, leaf := range s.leaves() {
		if leaf == given {
			continue
		}
		request := newRequest(leaf.table, "SMISMEMBER", leaf.key, "<members>")
		if leaf.isBitmap() {
			request = newRequest(leaf.table, "GETRANGE", leaf.key+":<chunk>", "<first>", "<last>")
		}
		step.Requests = append(step.Requests, request)
	}
	return step
}
