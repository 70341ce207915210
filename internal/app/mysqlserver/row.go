package mysqlserver

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/relkey/relkey/internal/base/charset"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/frontend"
)

// nullCell is NULL in a row of text.
const nullCell = 0xfb

// rowFormat is what the rows of one result share.
type rowFormat struct {
	columns []frontend.Column
	charset *charset.Client
	scratch []byte
}

func appendTextRow(b []byte, f *rowFormat, row []value.Value) []byte {
	for i, v := range row {
		if v.IsNull() {
			b = append(b, nullCell)
		} else {
			b = f.appendString(b, &f.columns[i].Type, v)
		}
	}
	return b
}

// appendString appends a value as the string that MariaDB sends, behind its length.
func (f *rowFormat) appendString(b []byte, t *value.Type, v value.Value) []byte {
	s := f.scratch[:0]
	switch {
	case t.Base == value.TypeBit && v.Kind().IsInteger():
		size := (max(t.Length, 1) + 7) / 8
		return appendCounted(b, binary.BigEndian.AppendUint64(s, v.Uint64())[8-size:])
	case t.Base == value.TypePoint:
		if point, err := v.Point(); err == nil {
			return appendCounted(b, point.Bytes())
		}
		return appendCounted(b, v.String())
	case t.Base == value.TypeYear:
		s = fmt.Appendf(s, "%04d", v.Int64())
	case t.Kind() == value.KindText:
		s = f.charset.Append(s, v.String())
	default:
		s = v.AppendText(s)
	}
	f.scratch = s
	return appendCounted(b, s)
}

// appendBinaryRow appends a row of a prepared statement: a bitmap of its NULLs, then the other values.
func appendBinaryRow(b []byte, f *rowFormat, row []value.Value) []byte {
	// The bitmap follows a zero byte, and its first two bits are unused.
	const firstBit = 8 + 2
	start := len(b)
	b = append(b, make([]byte, (firstBit+len(row)+7)/8)...)
	for i, v := range row {
		if v.IsNull() {
			b[start+(firstBit+i)/8] |= 1 << ((firstBit + i) % 8)
		} else {
			b = f.appendBinary(b, &f.columns[i].Type, v)
		}
	}
	return b
}

func (f *rowFormat) appendBinary(b []byte, t *value.Type, v value.Value) []byte {
	switch t.Base {
	case value.TypeTinyInt:
		return append(b, byte(v.Int64()))
	case value.TypeSmallInt, value.TypeYear:
		return binary.LittleEndian.AppendUint16(b, uint16(v.Int64()))
	case value.TypeMediumInt, value.TypeInt:
		return binary.LittleEndian.AppendUint32(b, uint32(v.Int64()))
	case value.TypeBigInt:
		return binary.LittleEndian.AppendUint64(b, uint64(v.Int64()))
	case value.TypeFloat:
		return binary.LittleEndian.AppendUint32(b, math.Float32bits(float32(v.Float64())))
	case value.TypeDouble:
		return binary.LittleEndian.AppendUint64(b, math.Float64bits(v.Float64()))
	case value.TypeDate, value.TypeDateTime, value.TypeTimestamp:
		return appendDateTime(b, v.Civil())
	case value.TypeTime:
		return appendTime(b, v.Civil())
	default:
		return f.appendString(b, t, v)
	}
}

// appendDateTime leaves out the trailing parts that are zero, as does appendTime.
func appendDateTime(b []byte, c value.Civil) []byte {
	if c == (value.Civil{}) {
		return append(b, 0)
	}
	parts := binary.LittleEndian.AppendUint16(make([]byte, 0, 11), uint16(c.Year))
	parts = append(parts, byte(c.Month), byte(c.Day))
	if c.ClockMicros() != 0 {
		parts = appendClock(parts, c)
	}
	return appendCounted(b, parts)
}

func appendTime(b []byte, c value.Civil) []byte {
	if c.ClockMicros() == 0 {
		return append(b, 0)
	}
	parts := append(make([]byte, 0, 12), byte(flagIf(c.Negative, 1)))
	parts = binary.LittleEndian.AppendUint32(parts, uint32(c.Hour/24))
	return appendCounted(b, appendClock(parts, c))
}

func appendClock(b []byte, c value.Civil) []byte {
	b = append(b, byte(c.Hour%24), byte(c.Minute), byte(c.Second))
	if c.Micro == 0 {
		return b
	}
	return binary.LittleEndian.AppendUint32(b, uint32(c.Micro))
}
