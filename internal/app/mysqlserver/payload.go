package mysqlserver

import (
	"bytes"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// payload reads the fields of a client's packet. Past the end it gives zeros and sets
// short, so a caller checks once, after its last field.
type payload struct {
	rest  []byte
	short bool
}

func (p *payload) bytes(n uint64) []byte {
	if n > uint64(len(p.rest)) {
		p.rest, p.short = nil, true
		return nil
	}
	field := p.rest[:n]
	p.rest = p.rest[n:]
	return field
}

// integer reads a little-endian number of the given size in bytes.
func (p *payload) integer(size uint64) uint64 { return mysql.FixedLengthInt(p.bytes(size)) }

// counted reads bytes behind their length, which itself takes 1, 3, 4 or 9 bytes.
func (p *payload) counted() []byte {
	n := p.integer(1)
	switch n {
	case 0xfc:
		n = p.integer(2)
	case 0xfd:
		n = p.integer(3)
	case 0xfe:
		n = p.integer(8)
	}
	return p.bytes(n)
}

// terminated reads text up to a zero byte, or to the end.
func (p *payload) terminated() string {
	text, rest, _ := bytes.Cut(p.rest, []byte{0})
	p.rest = rest
	return string(text)
}

// appendCounted appends text behind its length.
func appendCounted[Text string | []byte](b []byte, text Text) []byte {
	return append(mysql.AppendLengthEncodedInteger(b, uint64(len(text))), text...)
}
