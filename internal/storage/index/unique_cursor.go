package index

import (
	"slices"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
)

// uniqueAccess reads a unique index, which has one key for each tuple.
type uniqueAccess struct{ sortedAccess }

func (uniqueAccess) open(_ *Query, x Handle, ranges []Range) (streams []stream, used int) {
	route := x.router(ranges[0])
	for _, tuple := range x.distinctTuples(ranges[0]) {
		if !slices.ContainsFunc(tuple, value.Value.IsNull) {
			streams = append(streams, stream{keyCursor{Handle: x.part(route.reach(tuple), 0), tuple: tuple}})
		}
	}
	return streams, 1
}

func (uniqueAccess) readTemplate(x Handle, _, _ bool) []Request {
	return append([]Request{newRequest(x.table, "GET", x.keyTemplate())}, x.ExplainRow(nil)...)
}

// keyCursor finds the row of one primary or unique key, as a part of an OR.
type keyCursor struct {
	Handle
	tuple schema.Row
}

func (c keyCursor) request(int) []Request {
	if c.Kind == schema.Primary {
		return nil
	}
	return []Request{c.command("GET", c.tuple)}
}

func (c keyCursor) receive(replies []rueidis.RedisMessage, _ int) (p page, err error) {
	if c.Kind == schema.Primary {
		c.noteRead(c.keyFor(nil), prefixSpan(c.keys.Prefix(c.Index, c.tuple)).interval())
		return page{entries: []Item{{Row: c.keys.Spread(c.Columns, c.tuple)}}}, nil
	}
	if id, absent := replies[0].ToString(); absent == nil {
		p.entries, err = c.locate(c.tuple, []string{id})
	}
	if err == nil {
		p.entries, err = c.rewind(c.tuple, everywhere, false, p.entries)
	}
	return p, err
}
