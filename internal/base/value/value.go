// Package value defines SQL values, column types and collations, with the
// conversions between them. MariaDB 10.11 in strict mode is the reference for
// every rule, and all times are UTC.
package value

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/relkey/relkey/internal/base/fault"
)

// MaxSize is the largest value, in bytes.
const MaxSize = 16 << 20

// Kind is the representation of a Value.
type Kind uint8

// The kinds of value.
const (
	KindNull Kind = iota
	KindInt
	KindUint
	KindDecimal
	KindFloat
	KindText
	KindBytes
	KindDate
	KindTime
	KindDateTime
)

// IsInteger reports whether k is KindInt or KindUint.
func (k Kind) IsInteger() bool { return k == KindInt || k == KindUint }

// IsNumber reports whether k is an integer, decimal or floating-point kind.
func (k Kind) IsNumber() bool { return k >= KindInt && k <= KindFloat }

// IsString reports whether k is KindText or KindBytes.
func (k Kind) IsString() bool { return k == KindText || k == KindBytes }

// IsTemporal reports whether k is KindDate, KindTime or KindDateTime.
func (k Kind) IsTemporal() bool { return k >= KindDate }

// Value is an immutable SQL value; the zero Value is NULL. Two values are ==
// when they have the same kind, content and scale. SQL equality is Compare.
type Value struct {
	// s holds text, bytes, or the digits of a decimal that does not fit in n.
	s string
	// n holds an integer, a decimal's coefficient, a float's bits, a time's
	// microseconds, or a packed date.
	n    uint64
	kind Kind
	// scale also says how a float prints. With a fifth field, the compiler would
	// no longer keep a Value in registers.
	scale uint8
}

// Int returns a signed integer.
func Int(n int64) Value { return Value{kind: KindInt, n: uint64(n)} }

// Uint returns an unsigned integer.
func Uint(n uint64) Value { return Value{kind: KindUint, n: n} }

// Text returns a character string.
func Text(s string) Value { return Value{kind: KindText, s: s} }

// Bytes returns a byte string.
func Bytes(s string) Value { return Value{kind: KindBytes, s: s} }

// Bool returns the integer 1 or 0.
func Bool(b bool) Value {
	if b {
		return Int(1)
	}
	return Int(0)
}

// Kind returns the representation of v.
func (v Value) Kind() Kind { return v.kind }

// IsNull reports whether v is NULL.
func (v Value) IsNull() bool { return v.kind == KindNull }

// Scale returns the number of digits after the point of a decimal or a time.
// It means nothing for a float.
func (v Value) Scale() int { return int(v.scale) }

// Size returns about how many bytes of memory v occupies.
func (v Value) Size() int { return 32 + len(v.s) }

// Detach returns a string that may be part of one of the given length. It is a copy if it
// would keep much more memory alive than its own length, which is all that Size counts.
func Detach(part string, whole int) string {
	const negligible = 256
	if whole > 2*len(part)+negligible {
		return strings.Clone(part)
	}
	return part
}

// Detached is Detach for a value.
func (v Value) Detached(whole int) Value {
	v.s = Detach(v.s, whole)
	return v
}

// Int64 returns v as CAST(v AS SIGNED) does: an unsigned integer keeps its
// bits, other numbers are rounded and clamped, and text gives its leading digits.
func (v Value) Int64() int64 {
	switch v.kind {
	case KindNull, KindInt, KindUint:
		return int64(v.n)
	case KindText, KindBytes:
		return int64(leadingInteger(v.s))
	case KindFloat:
		f := math.RoundToEven(v.Float64())
		if f >= 1<<63 {
			return math.MaxInt64
		}
		return int64(max(f, math.MinInt64))
	case KindDecimal:
		v = v.Round(0)
	default:
		v = v.Decimal().Truncate(0)
	}
	switch {
	case v.s == "":
		return int64(v.n)
	case v.Sign() < 0:
		return math.MinInt64
	}
	return math.MaxInt64
}

// Uint64 returns v as CAST(v AS UNSIGNED) does: a negative integer keeps its
// bits, and other numbers are rounded and clamped.
func (v Value) Uint64() uint64 {
	switch {
	case v.kind != KindFloat && v.kind != KindDecimal:
		return uint64(v.Int64())
	case v.Sign() < 0:
		return 0
	case v.kind == KindDecimal:
		n, _ := strconv.ParseUint(v.Round(0).String(), 10, 64) // clamps when out of range
		return n
	case v.Float64() >= 1<<64:
		return math.MaxUint64
	}
	return uint64(math.RoundToEven(v.Float64()))
}

// Float64 returns the nearest double. Text gives its leading number, a date or
// time its digits, and NULL zero.
func (v Value) Float64() float64 {
	switch v.kind {
	case KindFloat:
		return math.Float64frombits(v.n)
	case KindNull, KindInt:
		return float64(int64(v.n))
	case KindUint:
		return float64(v.n)
	case KindText, KindBytes:
		number, _ := leadingNumber(v.s)
		f, _ := strconv.ParseFloat(number, 64) // gives an infinity when out of range
		return max(-math.MaxFloat64, min(f, math.MaxFloat64))
	}
	d := v.Decimal()
	if n := int64(d.n); d.s == "" && d.scale <= maxSmallScale && -1<<53 < n && n < 1<<53 {
		return float64(n) / float64(powersOfTen[d.scale])
	}
	return Text(d.String()).Float64()
}

// String returns the text that MariaDB prints, which is "NULL" for NULL.
func (v Value) String() string {
	if v.s != "" || v.kind.IsString() {
		return v.s
	}
	// A buffer that is passed to AppendText would escape to the heap.
	var buf [32]byte
	switch v.kind {
	case KindInt:
		return strconv.FormatInt(int64(v.n), 10)
	case KindDecimal:
		return string(v.appendDecimal(buf[:0]))
	default:
		return string(v.AppendText(make([]byte, 0, len(buf))))
	}
}

// AppendText appends what String returns.
func (v Value) AppendText(b []byte) []byte {
	switch v.kind {
	case KindNull:
		return append(b, "NULL"...)
	case KindInt:
		return strconv.AppendInt(b, int64(v.n), 10)
	case KindUint:
		return strconv.AppendUint(b, v.n, 10)
	case KindDecimal:
		return v.appendDecimal(b)
	case KindFloat:
		return v.appendFloat(b)
	case KindText, KindBytes:
		return append(b, v.s...)
	}
	return v.appendTemporal(b)
}

// Brief returns v quoted, escaped and shortened, for a one-line message.
func (v Value) Brief() string {
	const limit = 40
	s := v.String()
	if len(s) > limit {
		end := limit
		for end > limit-utf8.UTFMax && !utf8.RuneStart(s[end]) {
			end--
		}
		s = s[:end] + "..."
	}
	if v.kind == KindNull || v.kind.IsNumber() {
		return s
	}
	quoted := strconv.Quote(s)
	return "'" + strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`) + "'"
}

func invalid(format string, args ...any) *fault.Error {
	return fault.New(fault.ErrInvalid, format, args...)
}
