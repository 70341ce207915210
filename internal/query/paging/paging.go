// Package paging writes a place in an ordered result as text that is safe in a URL.
// A cursor is opaque, but neither secret nor signed: it holds the values of a row.
package paging

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// Place lies just after a row, or just before it when reading backwards.
type Place struct {
	Backward bool
	// Values has the row's value for each term of the order. Nil is the start of
	// the result, or its end when reading backwards.
	Values []value.Value
}

// Order is what a cursor is valid for.
type Order struct {
	// Name tells this order from all others.
	Name  string
	Types []value.Type
}

// The first byte of a cursor. Another format takes other letters.
const (
	forward  = 'f'
	backward = 'b'
)

// Encode returns the cursor for a place: its direction, each value's length plus
// one (0 for NULL) and text, and a checksum of those and the order's name.
func (o *Order) Encode(p Place) string {
	data := []byte{forward}
	if p.Backward {
		data[0] = backward
	}
	for i, v := range p.Values {
		if v.IsNull() {
			data = append(data, 0)
			continue
		}
		text := o.Types[i].Format(v)
		data = append(binary.AppendUvarint(data, uint64(len(text))+1), text...)
	}
	return base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32(data, o.checksum(data)))
}

func (o *Order) checksum(data []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE([]byte(o.Name)), crc32.IEEETable, data)
}

// Decode reverses Encode. The empty cursor is the start.
func (o *Order) Decode(cursor string) (Place, *fault.Error) {
	if cursor == "" {
		return Place{}, nil
	}
	data, err := base64.RawURLEncoding.DecodeString(cursor)
	end := len(data) - crc32.Size
	if err == nil && end > 0 && binary.BigEndian.Uint32(data[end:]) == o.checksum(data[:end]) {
		if values, ok := o.values(data[1:end]); ok && (data[0] == forward || data[0] == backward) {
			return Place{data[0] == backward, values}, nil
		}
	}
	return Place{}, fault.New(fault.ErrInvalid,
		"the cursor is damaged, or comes from a query with another table or order")
}

func (o *Order) values(data []byte) (values []value.Value, ok bool) {
	for len(data) > 0 {
		size, n := binary.Uvarint(data)
		if n <= 0 || size > uint64(len(data)-n)+1 || len(values) == len(o.Types) {
			return nil, false
		}
		var v value.Value
		data = data[n:]
		if size > 0 {
			var err error
			v, err = o.Types[len(values)].Parse(string(data[:size-1]))
			if err != nil {
				return nil, false
			}
			data = data[size-1:]
		}
		values = append(values, v)
	}
	return values, len(values) == 0 || len(values) == len(o.Types)
}

// Turn makes a page of the rows that lie beyond a place, nearest first, each ending
// with its values for the order. One row more than size shows that another page
// follows. A cursor is empty at either end of the result.
func (o *Order) Turn(from Place, rows [][]value.Value, size int) (page [][]value.Value, next, prev string) {
	beyond := func(row []value.Value, backward bool) string {
		return o.Encode(Place{Backward: backward, Values: row[len(row)-len(o.Types):]})
	}
	var onward, back string
	if len(rows) > size {
		rows, onward = rows[:size], beyond(rows[size-1], from.Backward)
	}
	if from.Values != nil && len(rows) > 0 {
		back = beyond(rows[0], !from.Backward)
	} else if from.Values != nil {
		back = o.Encode(Place{Backward: !from.Backward})
	}
	if from.Backward {
		slices.Reverse(rows)
		return rows, back, onward
	}
	return rows, onward, back
}
