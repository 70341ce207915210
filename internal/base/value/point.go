package value

import (
	"encoding/binary"
	"math"
	"strconv"
	"strings"
)

// Point is a position. On the globe, X is the longitude and Y the latitude.
type Point struct {
	X, Y float64
	SRID uint32
}

const (
	// geometryHeader is the size of the SRID, the byte order and the WKB type.
	geometryHeader = 9
	wkbPoint       = 1
)

// Value returns p as a TypePoint value.
func (p Point) Value() Value {
	var b []byte
	if p.SRID != 0 {
		b = append(strconv.AppendUint(append(b, "SRID="...), uint64(p.SRID), 10), ';')
	}
	b = appendShortest(append(b, "POINT("...), p.X, 64)
	b = appendShortest(append(b, ' '), p.Y, 64)
	return Text(string(append(b, ')')))
}

// Bytes returns p as MySQL stores it: the SRID, then little-endian WKB.
func (p Point) Bytes() string {
	order := binary.LittleEndian
	b := order.AppendUint32(append(order.AppendUint32(nil, p.SRID), 1), wkbPoint)
	return string(order.AppendUint64(order.AppendUint64(b, math.Float64bits(p.X)), math.Float64bits(p.Y)))
}

// Point reads what Point.Value or Point.Bytes gives.
func (v Value) Point() (Point, error) {
	p, ok := pointFromBytes([]byte(v.s))
	if !ok {
		p, ok = pointFromText(v.s)
	}
	if sum := math.Abs(p.X/2) + math.Abs(p.Y/2); !ok || math.IsNaN(sum) || math.IsInf(sum, 0) {
		return Point{}, Type{Base: TypePoint}.malformed(v)
	}
	return p, nil
}

func pointFromBytes(b []byte) (Point, bool) {
	if len(b) != geometryHeader+16 || b[4] > 1 {
		return Point{}, false
	}
	order := [...]binary.ByteOrder{binary.BigEndian, binary.LittleEndian}[b[4]]
	return Point{
		SRID: binary.LittleEndian.Uint32(b),
		X:    math.Float64frombits(order.Uint64(b[geometryHeader:])),
		Y:    math.Float64frombits(order.Uint64(b[geometryHeader+8:])),
	}, order.Uint32(b[5:]) == wkbPoint
}

func pointFromText(s string) (p Point, ok bool) {
	s = strings.ToUpper(strings.Trim(s, spaces))
	if rest, found := strings.CutPrefix(s, "SRID="); found {
		var digits string
		digits, s, _ = strings.Cut(rest, ";")
		srid, err := strconv.ParseUint(digits, 10, 32)
		if err != nil {
			return p, false
		}
		p.SRID = uint32(srid)
	}
	name, rest, _ := strings.Cut(s, "(")
	rest, closed := strings.CutSuffix(rest, ")")
	parts := strings.Fields(rest)
	if !closed || strings.Trim(name, spaces) != "POINT" || len(parts) != 2 {
		return p, false
	}
	x, y := Text(parts[0]), Text(parts[1])
	p.X, p.Y = x.Float64(), y.Float64()
	return p, x.IsNumeric() && y.IsNumeric() && !overflowsDouble(x.s) && !overflowsDouble(y.s)
}

func (t Type) coerceGeometry(v Value) (Value, error) {
	if v.kind.IsString() && len(v.s) >= geometryHeader+4 && v.s[4] <= 1 {
		return Bytes(v.s), nil
	}
	p, err := v.Point()
	if err != nil {
		return Value{}, t.malformed(v)
	}
	return Bytes(p.Bytes()), nil
}
