package value

import (
	"cmp"
	"strings"
)

// Compare orders two values, NULL first. Text follows c, and bytes their own
// order. Values of different kinds are converted as SQL converts them.
func Compare(a, b Value, c Collation) int {
	switch {
	case a.kind == KindInt && b.kind == KindInt:
		return cmp.Compare(int64(a.n), int64(b.n))
	case a.kind == KindNull || b.kind == KindNull:
		return cmp.Compare(min(a.kind, 1), min(b.kind, 1))
	case a.kind == KindText && b.kind == KindText:
		return c.Compare(a.s, b.s)
	case a.kind.IsString() && b.kind.IsString():
		return strings.Compare(a.s, b.s)
	case a.kind == KindTime && b.kind == KindTime:
		return cmp.Compare(int64(a.n), int64(b.n))
	case a.kind == KindUint && b.kind == KindUint:
		return cmp.Compare(a.n, b.n)
	case a.kind.IsTemporal() || b.kind.IsTemporal():
		return compareTemporal(a, b)
	case a.kind == KindFloat || b.kind == KindFloat:
		return cmp.Compare(a.Float64(), b.Float64())
	}
	a, b = a.Decimal(), b.Decimal()
	if x, y, _, ok := aligned(a, b); ok {
		return cmp.Compare(x, y)
	}
	return a.big().Cmp(b.big())
}

// compareTemporal treats what is no date or time as the zero one.
func compareTemporal(a, b Value) int {
	convert := Value.ToTime
	if a.hasDate() || b.hasDate() {
		convert = Value.ToDateBound
	}
	a, _ = convert(a)
	b, _ = convert(b)
	return cmp.Compare(int64(a.n), int64(b.n))
}
