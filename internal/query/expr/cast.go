package expr

import (
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

func first(a args) value.Value { return a.v[0] }

func (e *Cast) convert(x *Compiled) (*Compiled, error) {
	if e.Column == nil {
		return cast(x, e.Type)
	}
	return apply(Info{Type: e.Type}, func(a args) value.Value {
		v, err := a.env.Fit(e.Type, a.v[0])
		if err != nil {
			return a.fail(err)
		}
		return v
	}, x.StoredAs(e.Type)), nil
}

func cast(x *Compiled, to value.Type) (*Compiled, error) {
	if err := to.Validate(); err != nil {
		return nil, err
	}
	info := Info{Type: to, NotNull: x.NotNull}
	switch kind := to.Kind(); {
	case to.Base == value.TypeJSON:
		return castToJSON(x), nil
	case to.Base == value.TypeUUID:
		return apply(Info{Type: to}, func(a args) value.Value {
			v, err := to.Coerce(a.v[0])
			if err != nil {
				return a.warn("%s", err)
			}
			return v
		}, x), nil
	case to.Base == value.TypeYear, to.Base >= value.TypeEnum:
		return nil, fault.New(fault.ErrUnsupported, "CAST to %s is not supported", to.Base)
	case kind.IsInteger():
		info.Type = value.Type{Base: value.TypeBigInt, Unsigned: kind == value.KindUint}
		return apply(info, first, asInteger(x)), nil
	case kind.IsNumber():
		number := asNumeric(x, to.Base.String(), value.Value.IsNumeric)
		return apply(info, func(a args) value.Value { return a.clamped(to) }, number), nil
	case kind == value.KindTime:
		return apply(Info{Type: to}, first, asTime(x)), nil
	case kind.IsTemporal():
		return apply(Info{Type: to}, first, asAllowedDate(x)), nil
	}
	return apply(info, func(a args) value.Value { return a.shortened(info) }, x.Filled()), nil
}

// clamped converts the operand to a DECIMAL, FLOAT or DOUBLE.
func (a args) clamped(to value.Type) value.Value {
	v := a.v[0].Decimal()
	if to.Kind() == value.KindFloat {
		v = value.Float(a.float(0))
	}
	if result, err := to.Coerce(v); err == nil {
		return result
	}
	a.warnAs(fault.OutOfRange, "%s is out of range for %s", a.v[0].Brief(), to)
	return nearestNumber(to, v)
}

// shortened converts the operand to a string type.
func (a args) shortened(to Info) value.Value {
	s, length := a.text(0), to.Type.Length
	if to.kind() == value.KindText {
		s = replaceStrayBytes(s)
	}
	if length == 0 {
		return value.Text(s)
	}
	end := alphabetOf(to).offset(s, length)
	if end < len(s) {
		a.warn("%s is too long for %s", a.v[0].Brief(), to.Type)
	}
	if to.kind() == value.KindBytes {
		return value.Bytes(s[:end] + strings.Repeat("\x00", min(length, value.MaxSize+1)-end))
	}
	return value.Text(s[:end])
}

// replaceStrayBytes puts a question mark for each byte that is not UTF-8.
func replaceStrayBytes(s string) string {
	var b strings.Builder
	for rest := s; rest != ""; {
		r, size := alphabet{}.next(rest)
		if r >= 0x80 && size == 1 {
			b.WriteByte('?')
		} else {
			b.WriteString(rest[:size])
		}
		rest = rest[size:]
	}
	return b.String()
}

// offset returns the size of the first n characters of s.
func (a alphabet) offset(s string, n int) int {
	if a.bytes || n >= len(s) {
		return max(0, min(n, len(s)))
	}
	end := 0
	for ; n > 0 && end < len(s); n-- {
		_, size := a.next(s[end:])
		end += size
	}
	return end
}

func collate(x *Compiled, collation value.Collation) (*Compiled, error) {
	if x.kind() == value.KindBytes && collation != value.Binary {
		return nil, fault.New(fault.ErrInvalid, "the collation %s is not valid for a binary string", collation)
	}
	info := x.stringInfo()
	info.Type.Collation, info.Derivation, info.NotNull = collation, DerivationExplicit, x.NotNull
	return apply(info, first, x), nil
}
