package web

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/keys"
)

// About how many members of a key are on a page, and how many bits of a bitmap.
const (
	listedMembers = 100
	listedBits    = 1000
)

type keyRequest struct {
	// Name is as escape writes it.
	Name   string `json:"name"`
	Cursor string `json:"cursor"`
}

type keyDetail struct {
	pageInfo
	Type string `json:"type"`
	// ExpiresIn is in milliseconds, and negative for a key with no TTL.
	ExpiresIn int64 `json:"expiresIn"`
	// Length counts members, or a string's bytes.
	Length int64 `json:"length"`
	// Table owns the key, if any does.
	Table   string    `json:"table"`
	Columns []string  `json:"columns"`
	Rows    [][]*cell `json:"rows"`
	// Bits are those that are set, if the key is a bitmap.
	Bits []int64 `json:"bits"`
}

// keyPage is a page of a key that is being read.
type keyPage struct {
	*keyDetail
	conn         *conn.Conn
	values       *valueCache
	name, cursor string
}

// keyKind says how one kind of key is read.
type keyKind struct {
	length  string
	columns []string
	read    func(keyPage, context.Context) error
}

var keyKinds = map[string]keyKind{
	"string": {"STRLEN", []string{"value"}, keyPage.readString},
	"bitmap": {"STRLEN", []string{"bit"}, keyPage.readBits},
	"hash":   {"HLEN", []string{"field", "value"}, keyPage.readScan},
	"set":    {"SCARD", []string{"member"}, keyPage.readScan},
	"list":   {"LLEN", []string{"element"}, keyPage.readRange},
	"zset":   {"ZCARD", []string{"member", "score"}, keyPage.readRange},
	"stream": {"XLEN", []string{"id", "field", "value"}, keyPage.readStream},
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
	kind, known := keyKinds[out.Type]
	if !known {
		return out, nil
	} else if bitmap && out.Type == "string" {
		kind = keyKinds["bitmap"]
	}
	page := keyPage{&out, c, s.values, name, in.Cursor}
	length, err := page.ask(ctx, kind.length)
	if err != nil {
		return out, err
	}
	out.Columns = kind.columns
	out.Length, _ = length.AsInt64()
	err = kind.read(page, ctx)
	return out, err
}

func (p keyPage) ask(ctx context.Context, command string, args ...string) (rueidis.RedisMessage, error) {
	return p.conn.Read(ctx, p.conn.B().Arbitrary(command).Keys(p.name).Args(args...).ReadOnly())
}

// askRange asks for so many items from an offset.
func (p keyPage) askRange(ctx context.Context, command string, offset, size int64, more ...string) ([]string, error) {
	bounds := []string{strconv.FormatInt(offset, 10), strconv.FormatInt(offset+size-1, 10)}
	reply, err := p.ask(ctx, command, append(bounds, more...)...)
	if err != nil {
		return nil, err
	}
	return flatten(nil, reply), nil
}

func (p keyPage) add(texts []string) {
	for row := range slices.Chunk(texts, len(p.Columns)) {
		cells := make([]*cell, len(row))
		for i, text := range row {
			cells[i] = p.values.text(text, inGrid)
		}
		p.Rows = append(p.Rows, cells)
	}
}

func (p keyPage) readString(ctx context.Context) error {
	offset, err := offsetOf(p.cursor)
	if err != nil {
		return err
	}
	texts, err := p.askRange(ctx, "GETRANGE", offset, inDetail+utf8.UTFMax)
	if err == nil {
		p.Rows, p.pageInfo = [][]*cell{{pieceOf(texts[0], offset, false)}}, pageInfoAt(offset, inDetail, p.Length)
	}
	return err
}

func (p keyPage) readBits(ctx context.Context) error {
	at, err := cursorStackOf[uint32](p.cursor)
	if err != nil {
		return err
	}
	from := int64(at.here().Place)
	texts, err := p.askRange(ctx, "GETRANGE", from/8, inDetail)
	if err != nil {
		return err
	}
	var next *uint32
	p.Bits = appendBits([]int64{}, texts[0], from/8*8, from)
	if end := from/8 + int64(len(texts[0])); len(p.Bits) > listedBits {
		p.Bits, next = p.Bits[:listedBits], new(uint32(p.Bits[listedBits]))
	} else if end < p.Length {
		next = new(uint32(8 * end))
	}
	p.pageInfo = at.pageInfo(len(p.Bits), next, 0)
	return nil
}

// appendBits adds the numbers of the set bits from one on, up to one more than a page. The first bit of data has the number base.
func appendBits(bits []int64, data string, base, from int64) []int64 {
	for i := max(0, from-base); i < 8*int64(len(data)) && len(bits) <= listedBits; i++ {
		if keys.HasBit(data, int(i)) {
			bits = append(bits, base+i)
		}
	}
	return bits
}

func (p keyPage) readRange(ctx context.Context) error {
	offset, err := offsetOf(p.cursor)
	if err != nil {
		return err
	}
	var texts []string
	if p.Type == "list" {
		texts, err = p.askRange(ctx, "LRANGE", offset, listedMembers)
	} else {
		texts, err = p.askRange(ctx, "ZRANGE", offset, listedMembers, "WITHSCORES")
	}
	p.add(texts)
	p.pageInfo = pageInfoAt(offset, listedMembers, p.Length)
	return err
}

// scanPlace is a cursor of the server's, and how many members of its reply are on earlier pages.
type scanPlace struct {
	Cursor string
	Skip   uint32
}

func (p keyPage) readScan(ctx context.Context) error {
	at, err := cursorStackOf[scanPlace](p.cursor)
	if err != nil {
		return err
	}
	from, command := at.here().Place, map[string]string{"hash": "HSCAN", "set": "SSCAN"}[p.Type]
	reply, err := p.ask(ctx, command, cmp.Or(from.Cursor, "0"), "COUNT", strconv.Itoa(listedMembers))
	if err != nil {
		return err
	}
	texts := flatten(nil, reply)
	cursor, members := texts[0], texts[min(len(texts), 1+int(from.Skip)*len(p.Columns)):]
	var next *scanPlace
	// COUNT is a hint, and a key in a compact encoding comes whole.
	if page := listedMembers * len(p.Columns); len(members) > 2*page {
		members, next = members[:page], &scanPlace{from.Cursor, from.Skip + listedMembers}
	} else if cursor != "0" {
		next = &scanPlace{Cursor: cursor}
	}
	p.add(members)
	p.pageInfo = at.pageInfo(len(p.Rows), next, p.Length)
	return nil
}

func (p keyPage) readStream(ctx context.Context) error {
	at, err := cursorStackOf[string](p.cursor)
	if err != nil {
		return err
	}
	reply, err := p.ask(ctx, "XRANGE", cmp.Or(at.here().Place, "-"), "+", "COUNT", strconv.Itoa(listedMembers+1))
	if err != nil {
		return err
	}
	entries, err := reply.AsXRangeSlices()
	var next *string
	if len(entries) > listedMembers {
		entries, next = entries[:listedMembers], &entries[listedMembers].ID
	}
	for _, entry := range entries {
		for _, field := range entry.FieldValues {
			p.add([]string{entry.ID, field.Field, field.Value})
		}
	}
	p.pageInfo = at.pageInfo(len(entries), next, p.Length)
	return err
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
