package expr

import (
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// period is a length of time: either months or microseconds.
type period struct{ months, micros int64 }

// unitField is one number within an interval.
type unitField struct {
	name string
	size period
	// shift is the power of ten that makes room for the field in EXTRACT's result.
	shift int64
	of    func(value.Civil) int
}

// unitFields are in the order in which units such as DAY_SECOND span them.
var unitFields = []unitField{
	{"QUARTER", period{months: 3}, 1, func(c value.Civil) int { return (c.Month + 2) / 3 }},
	{"YEAR", period{months: 12}, 1, func(c value.Civil) int { return c.Year }},
	{"MONTH", period{months: 1}, 100, func(c value.Civil) int { return c.Month }},
	{"WEEK", period{micros: 7 * microsPerDay}, 1, func(c value.Civil) int { _, week := weekOf(c, 0); return week }},
	{"DAY", period{micros: microsPerDay}, 1, func(c value.Civil) int { return c.Day }},
	{"HOUR", period{micros: 3600 * microsPerSecond}, 100, func(c value.Civil) int { return c.Hour }},
	{"MINUTE", period{micros: 60 * microsPerSecond}, 100, func(c value.Civil) int { return c.Minute }},
	{"SECOND", period{micros: microsPerSecond}, 100, func(c value.Civil) int { return c.Second }},
	{"MICROSECOND", period{micros: 1}, 1e6, func(c value.Civil) int { return c.Micro }},
}

// unit is the fields of an interval, largest first.
type unit []unitField

func parseUnit(name string) (unit, error) {
	find := func(name string) int {
		return slices.IndexFunc(unitFields, func(f unitField) bool { return f.name == name })
	}
	high, low, compound := strings.Cut(strings.TrimPrefix(strings.ToUpper(name), "SQL_TSI_"), "_")
	from, to := find(high), find(low)
	switch {
	case !compound && from >= 0:
		return unitFields[from : from+1], nil
	case high == "YEAR" && low == "MONTH", from >= find("DAY") && to > from:
		return unitFields[from : to+1], nil
	}
	return nil, fault.New(fault.ErrInvalid, "%s is not a unit of time", value.Text(name).Brief())
}

func (u unit) smallest() period { return u[len(u)-1].size }

// hasClock reports whether u has a field below days.
func (u unit) hasClock() bool { return u.smallest().micros%microsPerDay != 0 }

// period reads an amount of u. It returns false if that is malformed or longer than the calendar.
func (u unit) period(amount value.Value) (period, bool) {
	numbers, negative := []value.Value{value.Int(amount.Int64())}, false
	switch {
	case len(u) > 1:
		numbers, negative = u.numbers(amount.String())
	case u[0].name == "SECOND", amount.Kind() == value.KindUint:
		numbers[0] = amount
	}
	if len(numbers) > len(u) {
		return period{}, false
	}
	var months, micros value.Value
	for i, f := range u[len(u)-len(numbers):] {
		months = months.Add(numbers[i].Mul(value.Int(f.size.months)))
		micros = micros.Add(numbers[i].Mul(value.Int(f.size.micros)))
	}
	if negative {
		months, micros = months.Neg(), micros.Neg()
	}
	return period{months.Int64(), micros.Truncate(0).Int64()}, months.IntegerDigits() <= 6 && micros.IntegerDigits() <= 18
}

// numbers splits a text such as '-1 12:30' into its runs of digits.
func (u unit) numbers(text string) (numbers []value.Value, negative bool) {
	runs := strings.FieldsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
	if last := len(runs) - 1; last >= 0 && u.smallest().micros == 1 {
		runs[last] = (runs[last] + "00000")[:value.MaxDigits]
	}
	for _, run := range runs[:min(len(runs), len(u)+1)] {
		numbers = append(numbers, value.Text(run))
	}
	return numbers, strings.HasPrefix(strings.TrimSpace(text), "-")
}

// unitArgument removes the first argument, the name of a unit, and returns that unit.
func (c *call) unitArgument(compound bool) (unit, error) {
	name, _ := c.known(c.args[0])
	c.args = c.args[1:]
	u, err := parseUnit(name.String())
	if len(u) > 1 && !compound {
		return nil, fault.New(fault.ErrInvalid, "%s takes a single unit, not %s", c.name, name.Brief())
	}
	return u, err
}

func dateAdd(sign int64) builder {
	return func(c *call) (*Compiled, error) {
		if c.unit == "" && strings.HasPrefix(c.name, "DATE_") {
			return nil, fault.New(fault.ErrInvalid, "the second argument of %s must be an INTERVAL", c.name)
		}
		u, err := parseUnit(c.unit + keyword(c.unit == "", "DAY"))
		if err != nil {
			return nil, err
		}
		return c.shift(c.args[0], c.args[1], u, sign), nil
	}
}

func timestampAdd(c *call) (*Compiled, error) {
	u, err := c.unitArgument(false)
	if err != nil {
		return nil, err
	}
	return c.shift(c.args[1], c.args[0], u, 1), nil
}

// digits returns how many digits an amount of u has after the seconds.
func (u unit) digits(amount *Compiled) int {
	switch {
	case u.smallest().micros == 1:
		return value.MaxDigits
	case len(u) == 1 && u[0].name == "SECOND":
		return amount.scale()
	}
	return 0
}

func shiftedType(x *Compiled, u unit, digits int) value.Type {
	switch kind := x.kind(); {
	case kind == value.KindTime:
		return timeType(digits)
	case kind == value.KindDate && !u.hasClock():
		return dateType
	case kind.IsTemporal():
		return dateTimeType(digits)
	}
	text := textType
	text.Scale = min(digits, value.MaxDigits)
	return text
}

// shift returns x plus or minus an interval.
func (c *call) shift(x, amount *Compiled, u unit, sign int64) *Compiled {
	digits := max(c.digits(x, value.KindDateTime), u.digits(amount))
	info := Info{Type: shiftedType(x, u, digits), Derivation: DerivationLiteral, dated: true}
	if x.kind() != value.KindTime {
		x = asFullDate(x)
	}
	if len(u) == 1 {
		amount = asNumber(amount)
	}
	return apply(info, func(a args) value.Value {
		p, ok := u.period(a.v[1])
		result := null
		if ok {
			result = shifted(a.v[0], period{sign * p.months, sign * p.micros})
		}
		switch {
		case result.IsNull() && (Mode{NoZeroDate: true, NoZeroInDate: true}).Forbids(a.v[0]):
			return a.warn("%s is not a whole date", a.v[0].Brief())
		case result.IsNull(), result.Kind() == value.KindTime && u.smallest().months != 0:
			return a.warnAs(fault.DateOverflow, "date arithmetic on %s is out of range", a.v[0].Brief())
		case a.v[0].Kind() == value.KindDate && !u.hasClock():
			return result.Date()
		}
		return result.WithDigits(digits)
	}, x, amount)
}

func shifted(v value.Value, p period) value.Value {
	c := v.Civil()
	if v.Kind() == value.KindTime {
		sum := v.Micros() + p.micros
		if result := value.TimeOf(sum, value.MaxDigits); result.Micros() == sum {
			return result
		}
		return null
	}
	c, ok := addMonths(c, p.months)
	switch {
	case !ok:
		return null
	case p.micros == 0:
		return c.DateTime(value.MaxDigits)
	}
	return fromInstant(instant(c)+p.micros, value.MaxDigits)
}

func timestampDiff(c *call) (*Compiled, error) {
	u, err := c.unitArgument(false)
	return c.apply(Info{Type: bigintType}, func(a args) value.Value {
		from, to, size := a.v[0].Civil(), a.v[1].Civil(), u.smallest()
		if size.months != 0 {
			return value.Int(int64(monthsBetween(from, to)) / size.months)
		}
		return value.Int((instant(to) - instant(from)) / size.micros)
	}, asFullDate), err
}

func extract(c *call) (*Compiled, error) {
	u, err := c.unitArgument(true)
	if err != nil {
		return nil, err
	}
	convert := asDateTime
	switch {
	case u[0].name == "WEEK":
		convert = asFullDate
	case u.hasClock(), u[0].name == "DAY" && c.args[0].kind() == value.KindTime:
		convert = asTimeOrDateTime
	}
	return c.apply(Info{Type: bigintType}, func(a args) value.Value {
		parts := a.v[0].Civil()
		parts.Day, parts.Hour = parts.Day+parts.Hour/24, parts.Hour%24
		var n int64
		for _, f := range u {
			n = n*f.shift + int64(f.of(parts))
		}
		if parts.Negative {
			n = -n
		}
		return value.Int(n)
	}, convert), nil
}
