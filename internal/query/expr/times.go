package expr

import (
	"strings"

	"github.com/relkey/relkey/internal/base/value"
)

var timeFunctions = map[string]function{
	"hour":        datePart(asTime, func(c value.Civil) int { return c.Hour }),
	"minute":      datePart(asTime, func(c value.Civil) int { return c.Minute }),
	"second":      datePart(asTime, func(c value.Civil) int { return c.Second }),
	"microsecond": datePart(asTime, func(c value.Civil) int { return c.Micro }),
	"time": {1, 1, func(c *call) (*Compiled, error) {
		return cast(c.args[0], timeType(c.digits(c.args[0], value.KindTime)))
	}},
	"timestamp":   {1, 2, timestamp},
	"time_to_sec": {1, 1, timeToSeconds},
	"sec_to_time": {1, 1, func(c *call) (*Compiled, error) {
		return c.apply(Info{Type: timeType(c.args[0].scale())}, func(a args) value.Value {
			return value.TimeOf(inMicros(a.v[0]), value.MaxDigits)
		}, asNumber), nil
	}},
	"maketime":    {3, 3, makeTime},
	"timediff":    {2, 2, timeDiff},
	"addtime":     {2, 2, addTime(1)},
	"subtime":     {2, 2, addTime(-1)},
	"time_format": {2, 2, returning(textType, formatDate, asTime, asIs)},
}

func timestamp(c *call) (*Compiled, error) {
	at, err := cast(c.args[0], dateTimeType(c.digits(c.args[0], value.KindDateTime)))
	if err != nil || len(c.args) == 1 {
		return at, err
	}
	c.args[0] = at
	return addTime(1)(c)
}

func timeToSeconds(c *call) (*Compiled, error) {
	t := secondsType(c.digits(c.args[0], value.KindTime))
	return c.apply(Info{Type: t}, func(a args) value.Value { return inSeconds(a.v[0].Micros(), t) }, asTime), nil
}

func makeTime(c *call) (*Compiled, error) {
	return c.apply(Info{Type: timeType(c.args[2].scale())}, func(a args) value.Value {
		hour, minute, micros := a.int(0), a.int(1), inMicros(a.v[2])
		if minute < 0 || minute > 59 || a.v[2].Sign() < 0 || micros >= 60*microsPerSecond {
			return null
		}
		clock := value.Civil{Hour: max(hour, -hour), Minute: minute, Micro: int(micros), Negative: hour < 0}
		return value.TimeOf(clock.ClockMicros(), value.MaxDigits)
	}, asNumber), nil
}

// asTimeOrDateTime converts x to whichever of the two it is.
func asTimeOrDateTime(x *Compiled) *Compiled {
	return asTemporal(x, "time", func(_ *Env, v value.Value) (value.Value, bool) {
		const shortestDateTime = len("060102150405")
		if v.Kind().IsTemporal() {
			return v, true
		}
		whole, _, _ := strings.Cut(v.String(), ".")
		if at, clean := v.ToDateTime(); at.Kind() == value.KindDateTime && len(whole) >= shortestDateTime {
			return at, clean
		}
		return v.ToTime()
	})
}

func (c *call) timeDigits() int {
	return max(c.digits(c.args[0], value.KindTime), c.digits(c.args[1], value.KindTime))
}

func timeDiff(c *call) (*Compiled, error) {
	return c.apply(Info{Type: timeType(c.timeDigits())}, func(a args) value.Value {
		if a.v[0].Kind() != a.v[1].Kind() {
			return null
		}
		return value.TimeOf(instant(a.v[0].Civil())-instant(a.v[1].Civil()), value.MaxDigits)
	}, asTimeOrDateTime), nil
}

func addTime(sign int64) builder {
	return func(c *call) (*Compiled, error) {
		info := Info{Type: textType, Derivation: DerivationLiteral}
		switch kind := c.args[0].kind(); {
		case kind == value.KindTime:
			info.Type = timeType(c.timeDigits())
		case kind.IsTemporal():
			info.Type = dateTimeType(c.timeDigits())
		}
		return c.apply(info, func(a args) value.Value {
			if a.v[1].Kind() != value.KindTime {
				return null
			}
			sum := instant(a.v[0].Civil()) + sign*a.v[1].Micros()
			if a.v[0].Kind() == value.KindTime {
				return value.TimeOf(sum, digitsOf(sum))
			}
			return fromInstant(sum, digitsOf(sum))
		}, asTimeOrDateTime), nil
	}
}

// digitsOf returns the digits with which a result that is text shows its fraction.
func digitsOf(micros int64) int {
	if micros%microsPerSecond == 0 {
		return 0
	}
	return value.MaxDigits
}
