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
	case KindDate, KindTime, KindDateTime:
		return t.Temporal(Text(s))
	default:
		return Value{kind: kind, s: s}, true
	}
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
