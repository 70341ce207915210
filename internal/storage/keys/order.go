package keys

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// A member of a sorted index is a run of fields, each ended by a tab. Comparing
// two members as bytes gives the SQL order of their values. The store's order.lua
// encodes the same fields; one test holds the two together.
const (
	fieldEnd  = '\t'
	nullField = "\x00"

	// A control byte c is encoded as a mark and c+64. With PAD SPACE a shorter
	// text counts as filled up with spaces, so it sorts after one that goes on with
	// a control byte, even behind more spaces. Hence two marks, on either side of the tab.
	controlMark       = '\x1f'
	paddedControlMark = '\x01'
	paddedLowSpace    = '\x02'

	// A number starts with a letter that tells how many digits precede its point.
	shortNumber = 25
)

// AppendField appends a value's field, with its closing tab.
func AppendField(dst []byte, t value.Type, v value.Value) []byte {
	if v.IsNull() {
		return append(dst, nullField[0], fieldEnd)
	}
	text := t.Format(v)
	switch ClassOf(t) {
	case ClassInteger, ClassDecimal:
		dst = appendNumber(dst, TrimFraction(text))
	case ClassFloat:
		dst = append(append(appendFloat(dst, text), ' '), floatText(text)...)
	case ClassDate:
		dst = append(dst, TrimFraction(text)...)
	case ClassTime:
		text = TrimFraction(text)
		dst = append(append(appendNumber(dst, timeNumber(text)), ' '), text...)
	case ClassBinary:
		dst = appendText(dst, text)
	case ClassPadded, ClassFolded:
		dst = appendWeights(dst, t.Collation, text)
	}
	return append(dst, fieldEnd)
}

// After returns the lowest member bound above every member that starts with
// prefix, which must end with a whole field.
func After(prefix string) string {
	return prefix[:len(prefix)-1] + string(fieldEnd+1)
}

// TextPrefix returns bounds, lo inclusive and hi exclusive, on the field of every
// text that starts with prefix. They may take in other texts too. An empty hi
// means that there is no upper bound.
func TextPrefix(t value.Type, prefix string) (lo, hi string) {
	var start []byte
	if ClassOf(t) == ClassBinary {
		start = appendText(nil, prefix)
	} else {
		// Weights drops trailing spaces, whose encoding depends on what follows them.
		start = appendWeights(nil, t.Collation, prefix)
	}
	end := []byte(string(start))
	for len(end) > 0 && end[len(end)-1] == 0xff {
		end = end[:len(end)-1]
	}
	if len(end) > 0 {
		end[len(end)-1]++
	}
	return string(start), string(end)
}

func appendNumber(dst []byte, text string) []byte {
	digits, negative := strings.CutPrefix(text, "-")
	whole := len(digits)
	if point := strings.IndexByte(digits, '.'); point >= 0 {
		whole = point
	}
	switch {
	case !negative && whole <= shortNumber:
		return append(append(dst, byte('a'-1+whole)), digits...)
	case !negative:
		return append(fmt.Appendf(dst, "z%02d", whole), digits...)
	case whole <= shortNumber:
		dst = append(dst, byte('Z'+1-whole))
	default:
		dst = fmt.Appendf(dst, "A%02d", 99-whole)
	}
	// The tilde puts -12 after -12.5.
	return append(appendComplement(dst, digits), '~')
}

func appendComplement(dst []byte, digits string) []byte {
	for _, b := range []byte(digits) {
		if b != '.' {
			b = '9' - b + '0'
		}
		dst = append(dst, b)
	}
	return dst
}

// timeNumber turns -12:30:05.5 into -123005.5.
func timeNumber(text string) string {
	digits, negative := strings.CutPrefix(text, "-")
	digits = strings.TrimLeft(strings.ReplaceAll(digits, ":", ""), "0")
	if digits == "" || digits[0] == '.' {
		digits = "0" + digits
	}
	if negative {
		return "-" + digits
	}
	return digits
}

func appendFloat(dst []byte, text string) []byte {
	f, _ := strconv.ParseFloat(text, 64)
	if f == 0 {
		return append(dst, 'N')
	}
	mantissa, power, _ := strings.Cut(strconv.FormatFloat(max(f, -f), 'e', 16, 64), "e")
	exponent, _ := strconv.Atoi(power)
	if f > 0 {
		return append(fmt.Appendf(dst, "P%d", 500+exponent), mantissa...)
	}
	return appendComplement(fmt.Appendf(dst, "M%d", 500-exponent), mantissa)
}

func appendWeights(dst []byte, c value.Collation, text string) []byte {
	if c.Pads() {
		return appendPadded(dst, c.Weights(text))
	}
	return appendText(dst, c.Weights(text))
}

func appendText(dst []byte, text string) []byte {
	for _, b := range []byte(text) {
		if b < ' ' {
			dst, b = append(dst, controlMark), b+64
		}
		dst = append(dst, b)
	}
	return dst
}

func appendPadded(dst []byte, text string) []byte {
	for _, b := range []byte(text) {
		if b < ' ' {
			for i := len(dst) - 1; i >= 0 && dst[i] == ' '; i-- {
				dst[i] = paddedLowSpace
			}
			dst, b = append(dst, paddedControlMark), b+64
		}
		dst = append(dst, b)
	}
	return dst
}

// cutField splits the first field off a member, and returns a value that compares
// as equal to the one that it encodes.
func cutField(t value.Type, member string) (value.Value, string, error) {
	field, rest, ok := strings.Cut(member, string(fieldEnd))
	if ok && field == nullField {
		return value.Value{}, rest, nil
	}
	text := field
	switch ClassOf(t) {
	case ClassInteger, ClassDecimal:
		text = numberText(field)
	case ClassFloat, ClassTime:
		_, text, _ = strings.Cut(field, " ")
	case ClassDate:
	case ClassBinary, ClassPadded, ClassFolded:
		text = t.Collation.FromWeights(fieldText(field))
	}
	v, err := t.Parse(text)
	if !ok || err != nil {
		return v, "", fault.New(fault.ErrDamaged, "%.60q in an index is not a %s", field, t)
	}
	return v, rest, nil
}

// FieldSegment turns a field of a member, with its end, into the Segment of its value.
func FieldSegment(t value.Type, field string) (string, error) {
	// The field of an integer from zero up is a letter and the digits.
	if n := len(field); n > 2 && int(field[0]) == 'a'+n-3 && t.IsInteger() {
		return field[1 : n-1], nil
	}
	v, _, err := cutField(t, field)
	return Segment(t, v), err
}

func numberText(field string) string {
	head := 1
	if strings.HasPrefix(field, "z") || strings.HasPrefix(field, "A") {
		head = 3
	}
	if len(field) <= head {
		return ""
	}
	if digits, negative := strings.CutSuffix(field[head:], "~"); negative {
		return string(appendComplement([]byte{'-'}, digits))
	}
	return field[head:]
}

func fieldText(field string) string {
	if !strings.ContainsAny(field, string([]byte{controlMark, paddedControlMark})) {
		return field
	}
	out := make([]byte, 0, len(field))
	for i := 0; i < len(field); i++ {
		b := field[i]
		if b == paddedLowSpace {
			b = ' '
		} else if b < ' ' && i+1 < len(field) {
			i++
			b = field[i] - 64
		}
		out = append(out, b)
	}
	return string(out)
}
