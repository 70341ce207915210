package value

import (
	"encoding/hex"
	"math"
	"strconv"
	"strings"
)

// Format returns the stored text of a value that Coerce gave and that is not
// NULL. It is what MySQL prints, except that FLOAT and DOUBLE have the fewest
// digits that give the value back.
func (t Type) Format(v Value) string {
	if v.kind == KindFloat {
		return string(t.AppendFormat(nil, v))
	}
	return v.String()
}

// AppendFormat appends what Format returns.
func (t Type) AppendFormat(b []byte, v Value) []byte {
	switch {
	case v.kind != KindFloat:
		return v.AppendText(b)
	case t.Base == TypeFloat:
		return appendShortest(b, v.Float64(), 32)
	}
	return appendShortest(b, v.Float64(), 64)
}

// Parse is the inverse of Format. It also reads text that was stored at a
// smaller scale, and does not check lengths, ranges or members.
func (t Type) Parse(stored string) (Value, error) {
	if v, ok := t.parse(stored); ok {
		return v, nil
	}
	return Value{}, t.malformed(Text(stored))
}

func (t Type) parse(s string) (Value, bool) {
	switch kind := t.Kind(); kind {
	case KindInt:
		n, err := strconv.ParseInt(s, 10, 64)
		return Int(n), err == nil
	case KindUint:
		n, err := strconv.ParseUint(s, 10, 64)
		return Uint(n), err == nil
	case KindDecimal:
		v, err := ParseDecimal(s)
		return v.Round(t.Scale), err == nil
	case KindFloat:
		bits := 64
		if t.Base == TypeFloat {
			bits = 32
		}
		f, err := strconv.ParseFloat(s, bits)
		return t.Float(f), err == nil && !math.IsNaN(f) && !math.IsInf(f, 0)
	case KindDateTime:
		if c, ok := canonicalDateTime(s); ok {
			return c.DateTime(t.Scale), true
		}
		return t.Temporal(Text(s))
	case KindDate, KindTime:
		return t.Temporal(Text(s))
	default:
		return Value{kind: kind, s: s}, true
	}
}

// canonicalDateTime reads a valid DATETIME that is in the form of Format, several
// times faster than the parser that takes every form.
func canonicalDateTime(s string) (c Civil, ok bool) {
	const whole = len("2006-01-02 15:04:05")
	if len(s) < whole || len(s) > whole+1+MaxDigits || s[4] != '-' || s[7] != '-' || s[10] != ' ' || s[13] != ':' || s[16] != ':' {
		return c, false
	}
	c = Civil{
		Year: digitsOf(s[:4]), Month: digitsOf(s[5:7]), Day: digitsOf(s[8:10]),
		Hour: digitsOf(s[11:13]), Minute: digitsOf(s[14:16]), Second: digitsOf(s[17:whole]),
	}
	if len(s) > whole {
		c.Micro = digitsOf(s[whole+1:]) * int(powersOfTen[whole+1+MaxDigits-len(s)])
	}
	return c, (len(s) == whole || s[whole] == '.') && c.Valid()
}

// digitsOf returns the number in a few digits, or -1 for any other text.
func digitsOf(s string) (n int) {
	for i := range len(s) {
		if !isDigit(s[i]) {
			return -1
		}
		n = n*10 + int(s[i]-'0')
	}
	return n
}

var literalEscaper = strings.NewReplacer(`\`, `\\`, `'`, `''`, "\x00", `\0`, "\n", `\n`, "\r", `\r`, "\x1a", `\Z`)

// SQL returns v as a MySQL literal.
func (v Value) SQL() string {
	switch v.kind {
	case KindNull, KindInt, KindUint, KindDecimal:
		return v.String()
	case KindFloat:
		s := Float(v.Float64()).String()
		if !strings.Contains(s, "e") {
			s += "e0"
		}
		return s
	case KindBytes:
		return "x'" + hex.EncodeToString([]byte(v.s)) + "'"
	}
	return "'" + literalEscaper.Replace(v.String()) + "'"
}
