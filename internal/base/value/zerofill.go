package value

import "strings"

// usualWidths are the display widths of types that declare none: signed, then unsigned.
var usualWidths = map[Base][2]int{
	TypeTinyInt: {4, 3}, TypeSmallInt: {6, 5}, TypeMediumInt: {9, 8}, TypeInt: {11, 10}, TypeBigInt: {20, 20},
	TypeYear: {4, 4}, TypeFloat: {12, 12}, TypeDouble: {22, 22},
}

// DisplayWidth returns the width of a number as MariaDB counts it, and 0 for other types.
func (t Type) DisplayWidth() int {
	switch {
	case t.Width > 0:
		return int(t.Width)
	case t.Base == TypeDecimal:
		return t.Length + min(t.Scale, 1)
	case t.Length > 0 && t.Kind().IsNumber():
		return t.Length
	case t.Unsigned:
		return usualWidths[t.Base][1]
	}
	return usualWidths[t.Base][0]
}

// Filled returns a value of a ZEROFILL column as it is shown: as text, with leading zeros.
// It returns any other as it is.
func (t Type) Filled(v Value) Value {
	if !t.Zerofill || v.IsNull() {
		return v
	}
	text := v.String()
	return Text(strings.Repeat("0", max(0, t.DisplayWidth()-len(text))) + text)
}
