package value

import (
	"bytes"
	"math"
	"strconv"
)

// A float that does not print as a plain double has one of these as its scale.
const (
	// styleFixed is added to the number of digits after the point.
	styleFixed = 0x80
	// styleSingle is beyond any such sum.
	styleSingle = 0xFF
)

// Float returns a double.
func Float(f float64) Value { return Value{kind: KindFloat, n: math.Float64bits(f)} }

// SingleFloat returns f rounded to single precision. It prints with six
// significant digits, as a FLOAT column does.
func SingleFloat(f float64) Value {
	return Value{kind: KindFloat, n: math.Float64bits(float64(float32(f))), scale: styleSingle}
}

// FixedFloat returns a double that prints with scale digits after the point.
func FixedFloat(f float64, scale int) Value {
	return Value{kind: KindFloat, n: math.Float64bits(f), scale: styleFixed + uint8(scale)}
}

func (v Value) appendFloat(b []byte) []byte {
	f := v.Float64()
	switch scale := int(v.scale) - styleFixed; {
	case v.scale == styleSingle:
		f, _ = strconv.ParseFloat(strconv.FormatFloat(f, 'e', 5, 64), 64)
	case scale >= 0:
		if d := v.Decimal(); d.Scale() <= scale && math.Abs(f) < 1e80 {
			return d.Round(scale).appendDecimal(b)
		}
		return strconv.AppendFloat(b, f, 'f', scale, 64)
	}
	return appendShortest(b, f, 64)
}

// appendShortest appends the fewest digits that identify f, choosing between
// plain and exponent form as MariaDB does.
func appendShortest(b []byte, f float64, bits int) []byte {
	if f == 0 {
		return append(b, '0')
	}
	var buf [32]byte
	mantissa, rest, _ := bytes.Cut(strconv.AppendFloat(buf[:0], f, 'e', -1, bits), []byte("e"))
	exponent, _ := strconv.Atoi(string(rest))
	if exponent >= -15 && (exponent < 15 || f != math.Trunc(f)) {
		return strconv.AppendFloat(b, f, 'f', -1, bits)
	}
	return strconv.AppendInt(append(append(b, mantissa...), 'e'), int64(exponent), 10)
}
