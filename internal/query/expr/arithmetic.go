package expr

import (
	"math"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// divisionDigits is how many digits a division adds after the point.
const divisionDigits = 4

func (c *compilation) unary(op Op, x *Compiled) (*Compiled, error) {
	switch op {
	case Not:
		return not(x), nil
	case BitNot:
		info := Info{Type: unsignedType, NotNull: x.NotNull}
		return apply(info, func(a args) value.Value { return value.Uint(^bitsOf(a.v[0])) }, asNumber(x)), nil
	case Neg:
		return c.negation(x), nil
	}
	return nil, unknownOperator(op)
}

func unknownOperator(op Op) error {
	return fault.New(fault.ErrUnsupported, "the operator %s is not supported", op)
}

// numberType returns the type in which x takes part in arithmetic.
func numberType(x Info) value.Type {
	switch x.numberKind() {
	case value.KindInt:
		return bigintType
	case value.KindUint:
		return unsignedType
	case value.KindDecimal:
		return decimalType(wholeDigits(x.Type), x.scale())
	}
	return doubleOf(x.scale())
}

func (c *compilation) negation(x *Compiled) *Compiled {
	info := Info{Type: numberType(x.Info), NotNull: x.NotNull}
	if info.kind().IsInteger() {
		info.Type = bigintType
		if x.Type.IsInteger() && x.Type.Base < value.TypeInt || x.constant && x.Type.Base == value.TypeInt {
			info.Type = intType
		}
		if x.numberKind() == value.KindUint {
			if v, ok := c.known(asNumber(x)); ok && v.Uint64() > 1<<63 && v.Sign() > 0 {
				info.Type = decimalType(wholeDigits(unsignedType), 0)
			}
		}
	}
	return apply(info, func(a args) value.Value {
		if info.kind() == value.KindFloat {
			return value.Float(-a.float(0))
		}
		return a.inRange(info.kind(), a.v[0].Neg())
	}, asNumber(x))
}

// inRange checks that an exact result fits the integer kind, if it is one.
func (a args) inRange(kind value.Kind, result value.Value) value.Value {
	if !kind.IsInteger() || result.IsNull() {
		return result
	}
	n, ok := result.Integer()
	switch {
	case kind == value.KindUint && (!ok || n.Sign() < 0):
		return a.fail(outOfRange("BIGINT UNSIGNED"))
	case kind == value.KindInt && (!ok || n.Kind() != kind):
		return a.fail(outOfRange("BIGINT"))
	}
	return n
}

func (c *compilation) binary(e *Binary) (*Compiled, error) {
	if e.Op.IsComparison() {
		return c.comparison(e.Op, e.Left, e.Right)
	}
	_, intervalLeft := e.Left.(*Interval)
	_, intervalRight := e.Right.(*Interval)
	switch {
	case e.Op == Add && intervalLeft:
		return c.call(&Call{Name: "date_add", Args: []Expr{e.Right, e.Left}})
	case e.Op == Add && intervalRight:
		return c.call(&Call{Name: "date_add", Args: []Expr{e.Left, e.Right}})
	case e.Op == Sub && intervalRight:
		return c.call(&Call{Name: "date_sub", Args: []Expr{e.Left, e.Right}})
	}
	return c.with(func(x []*Compiled) (*Compiled, error) {
		switch e.Op {
		case Add, Sub, Mul, Div, Mod, IntDiv:
			return arithmetic(e.Op, x[0].beside(x[1]), x[1].beside(x[0])), nil
		case Xor:
			return apply(boolInfo(noneNull(x...)), func(a args) value.Value {
				return value.Bool((a.v[0].Sign() != 0) != (a.v[1].Sign() != 0))
			}, asNumber(x[0]), asNumber(x[1])), nil
		}
		return bitwise(e.Op, x[0], x[1])
	}, e.Left, e.Right)
}

var bitOperations = map[Op]func(a, b uint64) uint64{
	BitAnd:     func(a, b uint64) uint64 { return a & b },
	BitOr:      func(a, b uint64) uint64 { return a | b },
	BitXor:     func(a, b uint64) uint64 { return a ^ b },
	ShiftLeft:  func(a, b uint64) uint64 { return a << b },
	ShiftRight: func(a, b uint64) uint64 { return a >> b },
}

// bitsOf returns a number as 64 bits, in two's complement if it is negative.
func bitsOf(v value.Value) uint64 {
	if v.Kind().IsString() || v.Kind().IsTemporal() {
		v = v.Decimal()
	}
	if v.Sign() < 0 {
		return uint64(v.Int64())
	}
	return v.Uint64()
}

func bitwise(op Op, left, right *Compiled) (*Compiled, error) {
	combine, ok := bitOperations[op]
	if !ok {
		return nil, unknownOperator(op)
	}
	applying := applyEagerly
	if op == BitAnd || op == BitOr {
		applying = apply
	}
	return applying(Info{Type: unsignedType, NotNull: noneNull(left, right)}, func(a args) value.Value {
		return value.Uint(combine(bitsOf(a.v[0]), bitsOf(a.v[1])))
	}, asNumber(left), asNumber(right)), nil
}

func arithmeticType(op Op, left, right Info) value.Type {
	x, y := left.numberKind(), right.numberKind()
	scale := max(left.scale(), right.scale())
	wholeLeft, wholeRight := wholeDigits(left.Type), wholeDigits(right.Type)
	unsigned := x == value.KindUint || y == value.KindUint && op != Mod
	switch {
	case op == IntDiv, op != Div && x.IsInteger() && y.IsInteger():
		return value.Type{Base: value.TypeBigInt, Unsigned: unsigned}
	case (x == value.KindFloat || y == value.KindFloat) && op == Div:
		return doubleOf(scale + divisionDigits)
	case x == value.KindFloat || y == value.KindFloat:
		return doubleOf(scale)
	case op == Div:
		return decimalType(wholeLeft+right.scale()+1, left.scale()+divisionDigits)
	case op == Mul:
		return decimalType(wholeLeft+wholeRight, left.scale()+right.scale())
	}
	return decimalType(max(wholeLeft, wholeRight)+1, scale)
}

func arithmetic(op Op, left, right *Compiled) *Compiled {
	divides := op == Div || op == IntDiv || op == Mod
	info := Info{Type: arithmeticType(op, left.Info, right.Info), NotNull: !divides && noneNull(left, right)}
	kind := info.kind()
	whole := left.numberKind().IsInteger() && right.numberKind().IsInteger()
	// MariaDB stops at a NULL only where it calculates in decimals.
	applying := applyEagerly
	if kind == value.KindDecimal || op == IntDiv && !whole {
		applying = apply
	}
	return applying(info, func(a args) value.Value {
		x, y := a.v[0], a.v[1]
		switch {
		case divides && y.Sign() == 0:
			return a.divisionByZero()
		case kind == value.KindFloat:
			return value.Float(floatResult(op, x.Float64(), y.Float64()))
		case kind == value.KindInt && isSmall(x) && isSmall(y):
			return value.Int(smallResult(op, x.Int64(), y.Int64()))
		}
		return a.inRange(kind, exactResult(op, x, y))
	}, asNumber(left), asNumber(right))
}

// isSmall reports whether v is an integer that no one operation can overflow.
func isSmall(v value.Value) bool {
	return v.Kind() == value.KindInt && v.Int64() == int64(int32(v.Int64()))
}

func smallResult(op Op, x, y int64) int64 {
	switch op {
	case Add:
		return x + y
	case Sub:
		return x - y
	case Mul:
		return x * y
	case Mod:
		return x % y
	}
	return x / y
}

func floatResult(op Op, x, y float64) float64 {
	switch op {
	case Add:
		return x + y
	case Sub:
		return x - y
	case Mul:
		return x * y
	case Mod:
		return math.Mod(x, y)
	}
	return x / y
}

func exactResult(op Op, x, y value.Value) value.Value {
	switch op {
	case Add:
		return x.Add(y)
	case Sub:
		return x.Add(y.Neg())
	case Mul:
		return x.Mul(y)
	case Mod:
		return x.Rem(y)
	case IntDiv:
		return x.Quo(y, 0)
	}
	return divide(x.Decimal(), y.Decimal())
}

// divide keeps the digits that MariaDB keeps, which works in groups of nine.
func divide(x, y value.Value) value.Value {
	if x.Sign() == 0 {
		return value.NewDecimal(0, 0)
	}
	groups := func(digits int) int { return (digits + 8) / 9 * 9 }
	return x.Quo(y, groups(max(groups(x.Scale())+groups(y.Scale()), x.Scale()+y.Scale()+divisionDigits)))
}
