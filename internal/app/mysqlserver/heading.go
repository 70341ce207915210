package mysqlserver

import (
	"github.com/relkey/relkey/internal/base/charset"
	"github.com/relkey/relkey/internal/sql/frontend"
)

// mostHeadingBytes bounds what a connection keeps of its results' headings.
const mostHeadingBytes = 64 << 10

// headings keeps the definitions of columns as they are sent. The results of one plan
// share their columns, and to define those costs more than to send a row.
type headings struct {
	known map[headingKey][][]byte
	bytes int
}

type headingKey struct {
	first    *frontend.Column
	count    int
	database string
	charset  *charset.Client
}

// of returns a packet for each of some columns, which are not none.
func (h *headings) of(columns []frontend.Column, database string, to *charset.Client) [][]byte {
	key := headingKey{&columns[0], len(columns), database, to}
	if packets, ok := h.known[key]; ok {
		return packets
	}
	packets, size := make([][]byte, len(columns)), 0
	for i, column := range columns {
		definition := describe(column, database, to)
		packets[i] = definition.Dump()
		size += len(packets[i])
	}
	if h.known == nil || h.bytes+size > mostHeadingBytes {
		*h = headings{known: map[headingKey][][]byte{}}
	}
	if size <= mostHeadingBytes {
		h.known[key], h.bytes = packets, h.bytes+size
	}
	return packets
}
