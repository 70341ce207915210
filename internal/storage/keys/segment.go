package keys

import (
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// Class is a family of types whose values are encoded alike in keys. No encoding
// depends on a declared width, so widening a column moves no key.
type Class int

// The classes.
const (
	ClassInteger Class = iota
	ClassDecimal
	ClassFloat
	ClassDate // DATE, DATETIME and TIMESTAMP
	ClassTime
	ClassBinary // bytes, and text compared as bytes
	ClassPadded // text whose trailing spaces do not count
	ClassFolded // text whose case and accents do not count
)

// ClassOf returns the class of a type.
func ClassOf(t value.Type) Class {
	switch t.Kind() {
	case value.KindInt, value.KindUint:
		return ClassInteger
	case value.KindDecimal:
		return ClassDecimal
	case value.KindFloat:
		return ClassFloat
	case value.KindDate, value.KindDateTime:
		return ClassDate
	case value.KindTime:
		return ClassTime
	case value.KindText:
		return [...]Class{ClassBinary, ClassPadded, ClassFolded}[min(t.Collation, value.GeneralCI)]
	default:
		return ClassBinary
	}
}

// Segment encodes a value for a key name or a set member. Values that compare as
// equal, and only those, get the same segment.
func Segment(t value.Type, v value.Value) string {
	if v.IsNull() {
		return Null
	}
	return Escape(plain(t, v))
}

// plain is a value's segment before escaping.
func plain(t value.Type, v value.Value) string {
	text := t.Format(v)
	switch ClassOf(t) {
	case ClassDecimal, ClassDate, ClassTime:
		return TrimFraction(text)
	case ClassFloat:
		return floatText(text)
	case ClassPadded, ClassFolded:
		return t.Collation.Fold(text)
	default:
		return text
	}
}

// ParseSegment returns a value that compares as equal to the one that a segment encodes.
func ParseSegment(t value.Type, segment string) (value.Value, error) {
	if segment == Null {
		return value.Value{}, nil
	}
	if text, ok := Unescape(segment); ok {
		if v, err := t.Parse(text); err == nil {
			return v, nil
		}
	}
	return value.Value{}, fault.New(fault.ErrDamaged, "%.60q in an index is not a %s", segment, t)
}

// TrimFraction drops the trailing zeros of a fraction, and then a bare point.
func TrimFraction(text string) string {
	if !strings.Contains(text, ".") {
		return text
	}
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}

// floatText reformats a stored float in a way that Lua can repeat: with the first
// of 15, 16 and 17 digits that reads back as the same number.
func floatText(text string) string {
	f, _ := strconv.ParseFloat(text, 64)
	for digits := 15; ; digits++ {
		text = strconv.FormatFloat(f, 'g', digits, 64)
		if back, _ := strconv.ParseFloat(text, 64); back == f || digits == 17 {
			return text
		}
	}
}
