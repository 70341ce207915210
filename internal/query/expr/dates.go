package expr

import (
	"math"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

var dateFunctions = map[string]function{
	"now":               {0, 1, current(value.TypeDateTime, localClock)},
	"current_timestamp": {0, 1, current(value.TypeDateTime, localClock)},
	"localtime":         {0, 1, current(value.TypeDateTime, localClock)},
	"localtimestamp":    {0, 1, current(value.TypeDateTime, localClock)},
	"sysdate":           {0, 1, volatile(current(value.TypeDateTime, runningClock))},
	"utc_timestamp":     {0, 1, current(value.TypeDateTime, utcClock)},
	"curdate":           {0, 0, current(value.TypeDate, localClock)},
	"current_date":      {0, 0, current(value.TypeDate, localClock)},
	"utc_date":          {0, 0, current(value.TypeDate, utcClock)},
	"curtime":           {0, 1, current(value.TypeTime, localClock)},
	"current_time":      {0, 1, current(value.TypeTime, localClock)},
	"utc_time":          {0, 1, current(value.TypeTime, utcClock)},

	"date":       {1, 1, returning(dateType, first, asAllowedDate)},
	"year":       datePart(asDateTime, func(c value.Civil) int { return c.Year }),
	"quarter":    datePart(asDateTime, func(c value.Civil) int { return (c.Month + 2) / 3 }),
	"month":      datePart(asDateTime, func(c value.Civil) int { return c.Month }),
	"day":        datePart(asDateTime, func(c value.Civil) int { return c.Day }),
	"dayofmonth": datePart(asDateTime, func(c value.Civil) int { return c.Day }),
	"dayofyear":  datePart(asFullDate, dayOfYear),
	"dayofweek":  datePart(asFullDate, func(c value.Civil) int { return (weekday(dayNumber(c))+1)%7 + 1 }),
	"weekday":    datePart(asFullDate, func(c value.Civil) int { return weekday(dayNumber(c)) }),
	"to_days":    datePart(asFullDate, dayNumber),
	"week":       {1, 2, returning(intType, week(0), asFullDate, asNumber)},
	"weekofyear": {1, 1, returning(intType, week(weekFromMonday|weekFromOne), asFullDate)},
	"yearweek":   {1, 2, returning(intType, yearWeek, asFullDate, asNumber)},
	"dayname":    {1, 1, returning(textType, func(a args) value.Value { return value.Text(dayName(a.v[0].Civil())) }, asFullDate)},
	"monthname":  {1, 1, returning(textType, monthName, asDateTime)},
	"last_day":   {1, 1, returning(dateType, lastDayOfMonth, asDateTime)},
	"to_seconds": {1, 1, returning(bigintType, func(a args) value.Value { return value.Int(instant(a.v[0].Civil()) / microsPerSecond) }, asFullDate)},
	"from_days":  {1, 1, returning(dateType, fromDays, asNumber)},
	"makedate":   {2, 2, returning(dateType, makeDate, asNumber)},
	"datediff":   {2, 2, returning(intType, dateDiff, asFullDate)},

	"unix_timestamp": {0, 1, unixTimestamp},
	"from_unixtime":  {1, 2, fromUnixTime},
	"convert_tz":     {3, 3, convertZone},
	"date_add":       {2, 2, dateAdd(1)},
	"adddate":        {2, 2, dateAdd(1)},
	"date_sub":       {2, 2, dateAdd(-1)},
	"subdate":        {2, 2, dateAdd(-1)},
	"timestampadd":   {3, 3, timestampAdd},
	"timestampdiff":  {3, 3, timestampDiff},
	"extract":        {2, 2, extract},
	"date_format":    {2, 2, returning(textType, formatDate, asDateTimeUnlessTime, asIs)},
	"str_to_date":    {2, 2, strToDate},
}

// clock gives a time in the zone in which it is to be shown.
type clock func(*Env) time.Time

func localClock(env *Env) time.Time   { return env.Now }
func utcClock(env *Env) time.Time     { return env.Now.UTC() }
func runningClock(env *Env) time.Time { return env.Zone().Now() }

func current(base value.Base, read clock) builder {
	return func(c *call) (*Compiled, error) {
		info := Info{Type: value.Type{Base: base}, NotNull: true}
		if len(c.args) == 1 {
			digits, ok := c.known(c.args[0])
			if info.Type.Scale = int(digits.Int64()); !ok || info.Type.Validate() != nil {
				return nil, fault.New(fault.ErrInvalid, "%s takes a constant from 0 to %d", c.name, value.MaxDigits)
			}
		}
		x := apply(info, func(a args) value.Value { return dateTimeType(value.MaxDigits).Now(read(a.env)) })
		if base == value.TypeDateTime && c.name != "UTC_TIMESTAMP" {
			x.utc = apply(info, func(a args) value.Value { return value.DateTime(read(a.env), value.MaxDigits) })
		}
		return x, nil
	}
}

// asFullDate is like asDateTime, but gives NULL for a zero month or day.
func asFullDate(x *Compiled) *Compiled {
	return asTemporal(asDateTime(x), "date", func(_ *Env, v value.Value) (value.Value, bool) {
		if !complete(v.Civil()) {
			return null, false
		}
		return v, true
	})
}

func asDateTimeUnlessTime(x *Compiled) *Compiled {
	if x.kind() == value.KindTime {
		return x
	}
	return asDateTime(x)
}

func datePart(convert param, part func(value.Civil) int) function {
	return function{1, 1, returning(intType, func(a args) value.Value { return integer(part(a.v[0].Civil())) }, convert)}
}

func week(defaultMode int) operation {
	return func(a args) value.Value {
		_, week := weekOf(a.v[0].Civil(), a.intOr(1, defaultMode))
		return integer(week)
	}
}

func yearWeek(a args) value.Value {
	year, week := weekOf(a.v[0].Civil(), a.intOr(1, 0)|weekFromOne)
	return integer(year*100 + week)
}

func monthName(a args) value.Value {
	if month := a.v[0].Civil().Month; month != 0 {
		return value.Text(time.Month(month).String())
	}
	return null
}

func lastDayOfMonth(a args) value.Value {
	c := a.v[0].Civil()
	if c.Day = value.DaysIn(c.Year, c.Month); c.Month == 0 {
		return null
	}
	return c.Date()
}

func fromDays(a args) value.Value {
	if day := a.int(0); day >= firstDay && day <= lastDay {
		return fromInstant(int64(day)*microsPerDay, 0)
	}
	return dateType.Zero()
}

func makeDate(a args) value.Value {
	year, day := a.int(0), a.int(1)
	if year < 0 || year > 9999 || day < 1 || day > lastDay {
		return null
	}
	if year < 100 {
		year = value.FullYear(year)
	}
	return fromInstant(int64(firstDayOf(year)+day-1)*microsPerDay, 0)
}

func dateDiff(a args) value.Value {
	return integer(dayNumber(a.v[0].Civil()) - dayNumber(a.v[1].Civil()))
}

// secondsType returns the type of a number of seconds with a fraction of the given digits.
func secondsType(digits int) value.Type {
	if digits == 0 {
		return bigintType
	}
	return decimalType(wholeDigits(intType), digits)
}

// inSeconds returns microseconds as seconds, cut to the scale of t.
func inSeconds(micros int64, t value.Type) value.Value {
	return value.NewDecimal(micros, value.MaxDigits).Truncate(t.Scale)
}

// inMicros returns a number of seconds as microseconds, clamped.
func inMicros(seconds value.Value) int64 {
	return seconds.Mul(value.Int(microsPerSecond)).Truncate(0).Int64()
}

// isTimestamp reports whether a TIMESTAMP reaches so many microseconds after 1970.
func isTimestamp(micros int64) bool { return micros >= 0 && micros/microsPerSecond <= math.MaxUint32 }

func fromUnixTime(c *call) (*Compiled, error) {
	at := apply(Info{Type: dateTimeType(c.args[0].scale())}, func(a args) value.Value {
		micros := inMicros(a.v[0])
		if !isTimestamp(micros) || a.v[0].Sign() < 0 {
			return null
		}
		return a.env.Zone().Clock(time.UnixMicro(micros), value.MaxDigits)
	}, asNumber(c.args[0]))
	if len(c.args) == 1 {
		return at, nil
	}
	return apply(Info{Type: textType, Derivation: DerivationLiteral}, formatDate, at, c.args[1]), nil
}
