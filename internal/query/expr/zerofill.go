package expr

import "github.com/relkey/relkey/internal/base/value"

// Filled returns a ZEROFILL column as text with its leading zeros, and anything else as it is.
func (x *Compiled) Filled() *Compiled {
	if !x.Type.Zerofill || !x.plain {
		return x
	}
	info := x.stringInfo()
	info.NotNull = x.NotNull
	return apply(info, func(a args) value.Value { return x.Type.Filled(a.v[0]) }, x)
}

func allFilled(operands []*Compiled) []*Compiled {
	filled := make([]*Compiled, len(operands))
	for i, x := range operands {
		filled[i] = x.Filled()
	}
	return filled
}
