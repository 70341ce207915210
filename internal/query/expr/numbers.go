package expr

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

var numberFunctions = map[string]function{
	"abs":       {1, 1, abs},
	"sign":      {1, 1, returning(intType, func(a args) value.Value { return integer(a.v[0].Sign()) }, asNumber)},
	"mod":       {2, 2, func(c *call) (*Compiled, error) { return arithmetic(Mod, c.args[0], c.args[1]), nil }},
	"ceil":      {1, 1, toWhole(1, math.Ceil)},
	"ceiling":   {1, 1, toWhole(1, math.Ceil)},
	"floor":     {1, 1, toWhole(-1, math.Floor)},
	"round":     {1, 2, rounding(value.Value.Round, math.RoundToEven)},
	"truncate":  {2, 2, rounding(value.Value.Truncate, math.Trunc)},
	"format":    {2, 2, returning(textType, formatNumber, asNumber)},
	"bit_count": {1, 1, returning(intType, func(a args) value.Value { return integer(bits.OnesCount64(bitsOf(a.v[0]))) }, asNumber)},
	"pi":        {0, 0, returning(doubleOf(6), func(args) value.Value { return value.Float(math.Pi) })},
	"rand":      {0, 1, volatile(random)},
	"sqrt":      ofDouble(math.Sqrt),
	"exp":       ofDouble(math.Exp),
	"sin":       ofDouble(math.Sin),
	"cos":       ofDouble(math.Cos),
	"tan":       ofDouble(math.Tan),
	"cot":       ofDouble(func(x float64) float64 { return 1 / math.Tan(x) }),
	"asin":      ofDouble(math.Asin),
	"acos":      ofDouble(math.Acos),
	"degrees":   ofDouble(func(x float64) float64 { return x * (180 / math.Pi) }),
	"radians":   ofDouble(func(x float64) float64 { return x * (math.Pi / 180) }),
	"atan":      {1, 2, returning(doubleType, arctangent, asNumber)},
	"atan2":     {1, 2, returning(doubleType, arctangent, asNumber)},
	"pow":       {2, 2, returning(doubleType, power, asNumber)},
	"power":     {2, 2, returning(doubleType, power, asNumber)},
	"ln":        {1, 1, logarithm(math.Log)},
	"log":       {1, 2, logarithm(math.Log)},
	"log2":      {1, 1, logarithm(math.Log2)},
	"log10":     {1, 1, logarithm(log10)},
}

func ofDouble(f func(float64) float64) function {
	return function{1, 1, returning(doubleType, func(a args) value.Value { return value.Float(f(a.float(0))) }, asNumber)}
}

func arctangent(a args) value.Value {
	if a.has(1) {
		return value.Float(math.Atan2(a.float(0), a.float(1)))
	}
	return value.Float(math.Atan(a.float(0)))
}

func power(a args) value.Value {
	result := math.Pow(a.float(0), a.float(1))
	if math.IsNaN(result) {
		return a.fail(outOfRange("DOUBLE"))
	}
	return value.Float(result)
}

// log10 is exact for powers of ten, which math.Log10 is not.
func log10(x float64) float64 {
	result := math.Log10(x)
	if whole := math.Round(result); math.Pow10(int(whole)) == x {
		return whole
	}
	return result
}

// logarithm takes the base first, if there is one.
func logarithm(log func(float64) float64) builder {
	return returning(doubleType, func(a args) value.Value {
		switch x := a.float(len(a.v) - 1); {
		case x <= 0 || a.has(1) && (a.float(0) <= 0 || a.float(0) == 1):
			return a.divisionByZero() // That is what MariaDB calls it.
		case a.has(1):
			return value.Float(log(x) / log(a.float(0)))
		default:
			return value.Float(log(x))
		}
	}, asNumber)
}

func abs(c *call) (*Compiled, error) {
	info := Info{Type: numberType(c.args[0].Info), NotNull: c.args[0].NotNull}
	return c.apply(info, func(a args) value.Value {
		switch {
		case info.kind() == value.KindFloat:
			return value.Float(math.Abs(a.float(0)))
		case a.v[0].Sign() < 0:
			return a.inRange(info.kind(), a.v[0].Neg())
		}
		return a.v[0]
	}, asNumber), nil
}

// notOfTimes refuses a time, which MariaDB would round as a time and not as a number.
func notOfTimes(build builder) builder {
	return func(c *call) (*Compiled, error) {
		if kind := c.args[0].kind(); kind == value.KindTime || kind == value.KindDateTime {
			return nil, fault.New(fault.ErrUnsupported, "%s of a %s is not supported", c.name, c.args[0].Type.Base)
		}
		return build(c)
	}
}

// toWhole builds CEIL for direction 1 and FLOOR for -1.
func toWhole(direction int, ofFloat func(float64) float64) builder {
	return notOfTimes(func(c *call) (*Compiled, error) {
		x := c.args[0]
		info := Info{Type: numberType(x.Info), NotNull: x.NotNull}
		switch {
		case info.kind() == value.KindFloat:
			info.Type = doubleOf(0)
		case x.kind() == value.KindDecimal && wholeDigits(x.Type) < wholeDigits(bigintType)-1:
			info.Type = bigintType
		case info.kind() == value.KindDecimal:
			info.Type = decimalType(wholeDigits(x.Type)+1, 0)
		}
		return c.apply(info, func(a args) value.Value {
			if info.kind() == value.KindFloat {
				return value.Float(ofFloat(a.float(0)))
			}
			whole := a.v[0].Truncate(0)
			if value.Compare(a.v[0].Decimal(), whole, value.Binary) == direction {
				whole = whole.Add(integer(direction))
			}
			return a.inRange(info.kind(), whole)
		}, asNumber), nil
	})
}

// rounding builds ROUND or TRUNCATE from its rules for decimals and for doubles.
func rounding(ofDecimal func(value.Value, int) value.Value, ofFloat func(float64) float64) builder {
	return notOfTimes(func(c *call) (*Compiled, error) {
		x := c.args[0]
		scale := 0
		if len(c.args) == 2 {
			scale = x.scale()
			if v, ok := c.known(asNumber(c.args[1])); ok {
				scale = args{v: []value.Value{v}}.int(0)
			}
		}
		info := Info{Type: numberType(x.Info), NotNull: noneNull(c.args...)}
		switch {
		case info.kind() == value.KindFloat:
			info.Type = doubleOf(scale)
		case info.kind() == value.KindDecimal, scale < 0 && x.Type.Base == value.TypeBigInt:
			info.Type = decimalType(wholeDigits(x.Type)+1, scale)
		}
		return c.apply(info, func(a args) value.Value {
			if info.kind() == value.KindFloat {
				return value.Float(roundFloat(a.float(0), a.intOr(1, 0), ofFloat))
			}
			return a.inRange(info.kind(), ofDecimal(a.v[0], min(a.intOr(1, 0), info.Type.Scale)))
		}, asNumber), nil
	})
}

func roundFloat(x float64, digits int, round func(float64) float64) float64 {
	unit := math.Pow10(max(digits, -digits))
	switch {
	case digits < 0 && math.IsInf(unit, 0):
		return 0
	case digits < 0:
		return round(x/unit) * unit
	case math.IsInf(unit, 0) || math.IsInf(x*unit, 0):
		return x
	}
	return round(x*unit) / unit
}

func formatNumber(a args) value.Value {
	digits := max(0, min(a.int(1), value.MaxScale))
	v := a.v[0].Round(digits)
	if kind := a.v[0].Kind(); kind == value.KindFloat || kind.IsString() {
		v = value.FixedFloat(roundFloat(a.float(0), digits, math.RoundToEven), digits)
	}
	text, negative := strings.CutPrefix(v.String(), "-")
	whole, _, _ := strings.Cut(text, ".")
	for i := len(whole) - 3; i > 0; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return value.Text(keyword(negative, "-") + text)
}

// generator is the sequence that MariaDB's RAND(seed) gives.
type generator struct{ a, b uint64 }

const generatorModulus = 1<<30 - 1

func (g *generator) next() float64 {
	g.a = (g.a*3 + g.b) % generatorModulus
	g.b = (g.a + g.b + 33) % generatorModulus
	return float64(g.a) / generatorModulus
}

func random(c *call) (*Compiled, error) {
	info := Info{Type: doubleType, NotNull: true}
	if len(c.args) == 0 {
		return apply(info, func(args) value.Value { return value.Float(rand.Float64()) }), nil
	}
	seeded := remembered(c.args[0].constant, func(env *Env, row []value.Value) (*generator, error) {
		v, err := c.args[0].Eval(env, row)
		seed := uint32(v.Int64())
		return &generator{uint64(seed*0x10001+55555555) % generatorModulus, uint64(seed*0x10000001) % generatorModulus}, err
	})
	return Computed(info, func(env *Env, row []value.Value) (value.Value, error) {
		g, err := seeded(env, row)
		return value.Float(g.next()), err
	}), nil
}
