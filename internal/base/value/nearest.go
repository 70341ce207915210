package value

import (
	"math"
	"strings"
	"unicode/utf8"
)

// Nearest returns what MariaDB stores, outside strict mode, in place of a value that Coerce
// refuses: the number, text or date that comes closest. It reports false if t has none.
func (t Type) Nearest(v Value) (Value, bool) {
	switch kind := t.Kind(); {
	case t.Base == TypeSet:
		v = t.knownMembers(v)
	case t.Blank:
		v = Text("")
	case t.Base == TypeBit:
		_, greatest := t.Range()
		v = Uint(greatest)
	case kind.IsNumber() && v.kind.IsString() && !v.startsWithNumber():
		v = t.Zero()
	case kind.IsNumber():
		return t.Clamp(v.numberPart()), true
	case kind.IsTemporal():
		v = t.nearestTemporal(v)
	case t.Base == TypeUUID:
		return Value{}, true
	case t.Base < TypeEnum && t.Base != TypeJSON:
		v = t.leadingPart(v.String())
	}
	v, err := t.Coerce(v)
	return v, err == nil
}

// Clamp rounds a number to the numeric type t, and brings it within its range. A YEAR beyond that is 0.
func (t Type) Clamp(v Value) Value {
	if fits, err := t.Coerce(v); err == nil {
		return fits
	}
	if t.Base == TypeYear || t.Unsigned && v.Sign() < 0 {
		return t.Zero()
	}
	largest := Float(math.MaxFloat64)
	switch {
	case t.Kind().IsInteger():
		least, greatest := t.Range()
		if v.Sign() < 0 {
			return Value{kind: t.Kind(), n: uint64(least)}
		}
		return Value{kind: t.Kind(), n: greatest}
	case t.Length > 0:
		largest = Text(strings.Repeat("9", t.Length-t.Scale) + "." + strings.Repeat("9", t.Scale))
	case t.Base == TypeFloat:
		largest = Float(math.MaxFloat32)
	}
	if t.Kind() == KindFloat {
		return t.Float(math.Copysign(largest.Float64(), v.Float64()))
	}
	return largest.Mul(Int(int64(v.Sign()))).Round(t.Scale)
}

func (t Type) nearestTemporal(v Value) Value {
	v, _ = t.Temporal(v)
	if _, err := t.Coerce(v); err != nil || v.IsNull() {
		return t.Zero()
	}
	if t.Base == TypeTime && maxMicros-magnitude(v.Micros()) < 1e6 {
		// It was clamped, but only to as many digits as it was written with.
		return TimeOf(int64(v.Sign())*maxMicros, t.Scale)
	}
	return v
}

// leadingPart returns as much of s as t holds, with a question mark for each byte that is no text.
func (t Type) leadingPart(s string) Value {
	if t.Kind() == KindBytes {
		return Bytes(s[:len(s)-max(0, t.excess(s))])
	}
	var out strings.Builder
	for characters := 0; s != ""; characters++ {
		r, size := utf8.DecodeRuneInString(s)
		used := out.Len() + size
		if t.Base == TypeChar || t.Base == TypeVarChar {
			used = characters + 1
		}
		if t.Length > 0 && used > t.Length {
			break
		}
		if r == utf8.RuneError && size == 1 {
			r = '?'
		}
		out.WriteRune(r)
		s = s[size:]
	}
	return Text(out.String())
}

// knownMembers returns the members of a SET that v names, without those that t lacks.
func (t Type) knownMembers(v Value) Value {
	n := t.Ordinal(v)
	if v.IsNumeric() {
		n = v.Truncate(0).Uint64()
	}
	known, _ := t.FromOrdinal(n)
	return known
}

// Drops reports whether Coerce, in turning v into stored, has dropped something that MariaDB
// makes a note of: digits of a decimal, spaces at the end, the time of a date or the date of a time.
func (t Type) Drops(v, stored Value) bool {
	switch {
	case v == stored:
		return false
	case t.Kind().IsNumber() && t.Base != TypeBit && v.kind.IsString() && strings.TrimRight(v.s, spaces) != v.s:
		return true
	case t.Base == TypeDecimal:
		return Compare(v.Decimal(), stored, Binary) != 0
	case t.Base == TypeVarChar || t.Base == TypeText:
		return v.kind.IsString() && len(stored.s) < len(v.s)
	case t.Base == TypeDate:
		whole, _ := v.ToDateTime()
		return whole.hasDate() && whole.n%microsPerDay != 0
	case t.Base == TypeTime:
		whole, _ := v.ToDateTime()
		return whole.kind == KindDateTime && (v.hasDate() || strings.Contains(v.s, "-"))
	}
	return false
}
