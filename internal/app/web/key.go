package web

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/redis/conn"
)

// About how many members of a key are shown, and how many bits of a bitmap.
const (
	listedMembers = 100
	listedBits    = 1000
)

type keyRequest struct {
	// Name is as escape writes it.
	Name string `json:"name"`
}

type keyDetail struct {
	Type string `json:"type"`
	// ExpiresIn is in milliseconds, and negative for a key with no TTL.
	ExpiresIn int64 `json:"expiresIn"`
	// Length counts members, or a string's bytes.
	Length int64 `json:"length"`
	// Table owns the key, if any does.
	Table   string    `json:"table"`
	Columns []string  `json:"columns"`
	Rows    [][]*cell `json:"rows"`
	// Bits are the first ones that are set, if the key is a bitmap. MoreBits says that there may be others.
	Bits     []int `json:"bits"`
	MoreBits bool  `json:"moreBits"`
}

// keyReader has the commands that give the length and the start of one type of key.
type keyReader struct {
	length, start string
	args, columns []string
}

var keyReaders = map[string]keyReader{
	"string": {"STRLEN", "GETRANGE", []string{"0", strconv.Itoa(inDetail - 1)}, []string{"value"}},
	"hash":   {"HLEN", "HSCAN", []string{"0", "COUNT", strconv.Itoa(listedMembers)}, []string{"field", "value"}},
	"set":    {"SCARD", "SSCAN", []string{"0", "COUNT", strconv.Itoa(listedMembers)}, []string{"member"}},
	"list":   {"LLEN", "LRANGE", []string{"0", strconv.Itoa(listedMembers - 1)}, []string{"element"}},
	"zset":   {"ZCARD", "ZRANGE", []string{"0", strconv.Itoa(listedMembers - 1), "WITHSCORES"}, []string{"member", "score"}},
	"stream": {"XLEN", "XRANGE", []string{"-", "+", "COUNT", strconv.Itoa(listedMembers)}, []string{"id", "field", "value"}},
}

func (s *server) key(ctx context.Context, in keyRequest) (keyDetail, error) {
	out, c := keyDetail{Columns: []string{}, Rows: [][]*cell{}}, s.db.Conn()
	name, err := unescape(in.Name)
	if err != nil {
		return out, err
	}
	replies, err := c.ReadMany(ctx, c.B().Type().Key(name).Build(), c.B().Pttl().Key(name).Build())
	if err != nil {
		return out, err
	}
	out.Type, _ = replies[0].ToString()
	if out.ExpiresIn, _ = replies[1].AsInt64(); out.Type == "none" {
		return out, fault.New(fault.ErrNotFound, "there is no key %q", name)
	}
	bitmap := strings.HasPrefix(name, "#activity:{") || strings.HasPrefix(name, "#flags:{")
	// Keys can be looked at even when the catalog cannot be read.
	if v, err := s.db.Catalog().Refresh(ctx); err == nil {
		if match, found := v.Parser().Find(name); found {
			out.Table, bitmap = match.Table.Name(), match.Index != nil && match.Index.Traits().Chunked
		}
	}
	if reader, known := keyReaders[out.Type]; known {
		err = reader.read(ctx, c, name, bitmap, &out)
	}
	return out, err
}

func (r keyReader) read(ctx context.Context, c *conn.Conn, name string, bitmap bool, out *keyDetail) error {
	replies, err := c.ReadMany(ctx, c.B().Arbitrary(r.length).Keys(name).ReadOnly(), c.B().Arbitrary(r.start).Keys(name).Args(r.args...).ReadOnly())
	if err != nil {
		return err
	}
	out.Length, _ = replies[0].AsInt64()
	out.Columns = r.columns
	texts := flatten(nil, replies[1])
	switch out.Type {
	case "string":
		if bitmap {
			out.listBits(texts[0])
		} else {
			out.Rows = [][]*cell{{stringCell(texts[0], int(out.Length))}}
		}
		return nil
	case "hash", "set":
		texts = texts[1:] // The scan's cursor.
	case "stream":
		texts = streamFields(replies[1])
	}
	for row := range slices.Chunk(texts, len(r.columns)) {
		cells := make([]*cell, len(row))
		for i, text := range row {
			cells[i] = textCell(text, inGrid)
		}
		out.Rows = append(out.Rows, cells)
	}
	return nil
}

func (d *keyDetail) listBits(start string) {
	d.Bits = []int{}
	bit := 0
	for ; bit < 8*len(start) && len(d.Bits) < listedBits; bit++ {
		if start[bit/8]&(0x80>>(bit%8)) != 0 {
			d.Bits = append(d.Bits, bit)
		}
	}
	d.MoreBits = int64(bit) < 8*d.Length
}

// stringCell shows the start of a string of the given size, which may end inside a character.
func stringCell(start string, size int) *cell {
	c := textCell(start, inDetail)
	for cut := 1; c.Hex && len(start) < size && cut < min(4, len(start)); cut++ {
		c = textCell(start[:len(start)-cut], inDetail)
	}
	if c.Size > 0 || len(start) < size {
		c.Size = size
	}
	return c
}

// flatten appends the texts in a reply, whichever way the protocol nests them.
func flatten(texts []string, reply rueidis.RedisMessage) []string {
	if reply.IsArray() {
		elements, _ := reply.ToArray()
		for _, element := range elements {
			texts = flatten(texts, element)
		}
		return texts
	}
	if reply.IsFloat64() {
		score, _ := reply.ToFloat64()
		return append(texts, strconv.FormatFloat(score, 'f', -1, 64))
	}
	text, _ := reply.ToString()
	return append(texts, text)
}

func streamFields(reply rueidis.RedisMessage) (texts []string) {
	entries, _ := reply.AsXRangeSlices()
	for _, entry := range entries {
		for _, field := range entry.FieldValues {
			texts = append(texts, entry.ID, field.Field, field.Value)
		}
	}
	return texts
}
