package expr

import (
	"math"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

var null value.Value

// args are the evaluated operands of an operator or function.
type args struct {
	env *Env
	v   []value.Value
}

func (a args) has(i int) bool      { return i < len(a.v) }
func (a args) text(i int) string   { return a.v[i].String() }
func (a args) float(i int) float64 { return a.v[i].Float64() }

// int returns an operand as an integer, clamped so that sums cannot overflow.
func (a args) int(i int) int {
	if a.v[i].Kind() == value.KindUint {
		return int(min(a.v[i].Uint64(), math.MaxInt32))
	}
	return int(max(-math.MaxInt32, min(a.v[i].Int64(), math.MaxInt32)))
}

// intOr is like int, for an operand that may be absent.
func (a args) intOr(i, absent int) int {
	if !a.has(i) {
		return absent
	}
	return a.int(i)
}

// fail makes err the outcome of the operation.
func (a args) fail(err error) value.Value {
	a.env.failure = err
	return null
}

// operation computes a result from operands. Its result is converted to the
// expression's type.
type operation func(a args) value.Value

// apply returns the expression that is NULL if an operand is, and else op's result.
func apply(info Info, op operation, operands ...*Compiled) *Compiled {
	return applyTo(info, op, operands, false)
}

// applyEagerly is apply that evaluates the operands after a NULL too, for their warnings and effects.
func applyEagerly(info Info, op operation, operands ...*Compiled) *Compiled {
	return applyTo(info, func(a args) value.Value {
		if slices.ContainsFunc(a.v, value.Value.IsNull) {
			return null
		}
		return op(a)
	}, operands, true)
}

func applyTo(info Info, op operation, operands []*Compiled, takesNull bool) *Compiled {
	fit := fitting(info)
	return Computed(info, func(env *Env, row []value.Value) (value.Value, error) {
		base := env.mark()
		for _, x := range operands {
			v, err := x.Eval(env, row)
			if err == nil {
				err = env.push(v)
			}
			if err != nil || v.IsNull() && !takesNull {
				env.pop(base)
				return null, err
			}
		}
		result := op(args{env, env.stack[base.operands:]})
		size, err := env.pop(base), env.failure
		env.failure = nil
		if err == nil {
			err = env.Spend(size + result.Size())
		}
		if err != nil || result.IsNull() {
			return null, err
		}
		return fit(result.Detached(size))
	})
}

// fitting returns the conversion of a result to its type, with the checks that
// all results of that type need.
func fitting(info Info) func(value.Value) (value.Value, error) {
	kind := info.kind()
	return func(v value.Value) (value.Value, error) {
		switch {
		case kind.IsInteger() && v.Kind() == kind:
			return v, nil
		case kind == value.KindDecimal:
			if v = v.Decimal(); v.IntegerDigits() > value.MaxPrecision {
				return null, outOfRange("DECIMAL")
			}
			return v, nil
		case kind == value.KindFloat && math.IsNaN(v.Float64()):
			return null, nil
		case kind == value.KindFloat && math.IsInf(v.Float64(), 0):
			return null, outOfRange("DOUBLE")
		case kind.IsString() && v.Kind().IsString() && len(v.String()) > value.MaxSize:
			return null, tooLong()
		}
		return info.Convert(v), nil
	}
}

func outOfRange(typeName string) error {
	return fault.New(fault.ErrInvalid, "%s value is out of range", typeName).Numbered(fault.ResultOutOfRange)
}

func tooLong() error {
	return fault.New(fault.ErrLimit, "a result is longer than the limit for a value, %d bytes", value.MaxSize)
}

// asNumber prepares x for use as a number. Text stays text, for the user to
// read as the kind of number that it needs.
func asNumber(x *Compiled) *Compiled { return asNumeric(x, "DOUBLE", value.Value.IsNumeric) }

// asInteger is asNumber for a use that reads no digits after a point.
func asInteger(x *Compiled) *Compiled {
	return asNumeric(x, "INTEGER", func(v value.Value) bool {
		return v.IsNumeric() && (!v.Kind().IsString() || !strings.ContainsAny(v.String(), ".eE"))
	})
}

// asNumeric warns of text that whole does not accept as a number of the named type.
func asNumeric(x *Compiled, typeName string, whole func(value.Value) bool) *Compiled {
	if !x.kind().IsString() {
		return &Compiled{Info: x.Info, Eval: x.exact()}
	}
	return &Compiled{Info: x.Info, Eval: func(env *Env, row []value.Value) (value.Value, error) {
		v, err := x.Eval(env, row)
		if err == nil {
			err = env.Spend(v.Size())
		}
		v = x.number(v)
		if err == nil && !whole(v) {
			err = env.misread(v, typeName)
		}
		return v, err
	}}
}

// asIs leaves an operand as it is.
func asIs(x *Compiled) *Compiled { return x }

// asDateTime converts x to a DATE or DATETIME, whichever it holds, or to NULL.
func asDateTime(x *Compiled) *Compiled {
	if kind := x.kind(); kind == value.KindDate || kind == value.KindDateTime {
		return x
	}
	return asTemporal(x, "date", func(env *Env, v value.Value) (value.Value, bool) {
		if v.Kind() == value.KindTime {
			return onDay(env.Now, v), true
		}
		if x.Type.Base == value.TypeYear {
			return value.Civil{Year: int(v.Int64())}.Date(), true
		}
		return v.ToDateTime()
	})
}

// asTime converts x to a TIME, or to NULL.
func asTime(x *Compiled) *Compiled {
	return asTemporal(x, "time", func(_ *Env, v value.Value) (value.Value, bool) { return v.ToTime() })
}

func asTemporal(x *Compiled, what string, convert func(*Env, value.Value) (value.Value, bool)) *Compiled {
	return &Compiled{Info: x.Info, Eval: func(env *Env, row []value.Value) (value.Value, error) {
		v, err := x.Eval(env, row)
		if v.IsNull() {
			return v, err
		}
		result, clean := convert(env, v)
		if !clean {
			err = env.misread(v, what)
		}
		return result, err
	}}
}
