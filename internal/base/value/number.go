package value

import (
	"math"
	"strconv"
	"strings"
)

const spaces = " \t\n\v\f\r"

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// skipDigits returns the position of the first byte from i on that is no digit.
func skipDigits(s string, i int) int {
	for i < len(s) && isDigit(s[i]) {
		i++
	}
	return i
}

func skipSign(s string, i int) int {
	if i < len(s) && (s[i] == '+' || s[i] == '-') {
		return i + 1
	}
	return i
}

// leadingNumber returns the number that s starts with, or "0", and whether s
// holds that number and nothing but white space around it.
func leadingNumber(s string) (number string, whole bool) {
	s = strings.Trim(s, spaces)
	start := skipSign(s, 0)
	end := skipDigits(s, start)
	if end < len(s) && s[end] == '.' {
		end = skipDigits(s, end+1)
		start++
	}
	if end == start {
		return "0", false
	}
	if end < len(s) && s[end]|0x20 == 'e' {
		if first := skipSign(s, end+1); skipDigits(s, first) > first {
			end = skipDigits(s, first)
		}
	}
	return s[:end], end == len(s)
}

// leadingInteger returns the bits of the integer that s starts with, clamped.
func leadingInteger(s string) uint64 {
	s = strings.TrimLeft(s, spaces)
	start := skipSign(s, 0)
	n, _ := strconv.ParseUint(s[start:skipDigits(s, start)], 10, 64)
	if start > 0 && s[0] == '-' {
		return -min(n, 1<<63)
	}
	return n
}

// IsNumeric reports whether v converts to a number without dropping any text.
func (v Value) IsNumeric() bool {
	if !v.kind.IsString() {
		return true
	}
	_, whole := leadingNumber(v.s)
	return whole
}

// numberPart returns the text of the number that a string starts with. Any other value stays as it is.
func (v Value) numberPart() Value {
	if !v.kind.IsString() {
		return v
	}
	number, _ := leadingNumber(v.s)
	return Text(number)
}

func (v Value) startsWithNumber() bool {
	number, _ := leadingNumber(v.s)
	return strings.HasPrefix(strings.TrimLeft(v.s, spaces), number)
}

// Sign returns -1, 0 or 1 for v taken as a number.
func (v Value) Sign() int {
	switch {
	case v.kind == KindDecimal && v.s != "":
		if v.s[0] == '-' {
			return -1
		}
		return 1
	case v.kind == KindFloat || v.kind.IsString():
		if f := v.Float64(); f != 0 {
			return int(math.Copysign(1, f))
		}
		return 0
	case v.n == 0:
		return 0
	case v.kind != KindUint && int64(v.n) < 0:
		return -1
	}
	return 1
}

func overflowsDouble(s string) bool {
	number, _ := leadingNumber(s)
	_, err := strconv.ParseFloat(number, 64)
	return err != nil
}
