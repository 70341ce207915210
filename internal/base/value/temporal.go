package value

import (
	"strconv"
	"time"
)

// MaxDigits is the most digits that a time has after the seconds.
const MaxDigits = 6

const (
	microsPerSecond = 1e6
	microsPerDay    = 24 * 3600 * microsPerSecond
	maxYear         = 9999
	// maxMicros is 838:59:59.999999, the largest TIME.
	maxMicros = 839*3600*microsPerSecond - 1
)

// Civil is a date and time in parts. Year, Month and Day may be zero. For a
// TIME they all are, Hour may pass 23, and Negative gives the sign.
type Civil struct {
	Year, Month, Day     int
	Hour, Minute, Second int
	Micro                int
	Negative             bool
}

// Valid reports whether a DATETIME column accepts c.
func (c Civil) Valid() bool { return c.inRange() && c.Day <= DaysIn(c.Year, c.Month) }

func (c Civil) inRange() bool {
	return !c.Negative && min(c.Year, c.Month, c.Day, c.Hour, c.Minute, c.Second, c.Micro) >= 0 &&
		c.Year <= maxYear && c.Month <= 12 && c.Day <= 31 &&
		c.Hour < 24 && c.Minute < 60 && c.Second < 60 && c.Micro < microsPerSecond
}

// DaysIn returns the length of a month; month 0 has 31 days.
func DaysIn(year, month int) int {
	switch month {
	case 4, 6, 9, 11:
		return 30
	case 2:
		if year%4 == 0 && year != 0 && (year%100 != 0 || year%400 == 0) {
			return 29
		}
		return 28
	}
	return 31
}

// ClockMicros returns the signed microseconds of c without its date.
func (c Civil) ClockMicros() int64 {
	n := ((int64(c.Hour)*60+int64(c.Minute))*60+int64(c.Second))*microsPerSecond + int64(c.Micro)
	if c.Negative {
		return -n
	}
	return n
}

// DateTime returns a valid c as a DATETIME cut to the given digits.
func (c Civil) DateTime(digits int) Value {
	days := (int64(c.Year)*13+int64(c.Month))*32 + int64(c.Day)
	return Value{kind: KindDateTime, n: uint64(days*microsPerDay + c.ClockMicros())}.WithDigits(digits)
}

// Date returns the date of a valid c.
func (c Civil) Date() Value { return c.DateTime(0).Date() }

// DateTime returns t in UTC, cut to the given digits after the seconds. Beyond
// the years 0 to 9999 it returns text, which no date column accepts.
func DateTime(t time.Time, digits int) Value {
	t = t.UTC()
	year, month, day := t.Date()
	hour, minute, second := t.Clock()
	c := Civil{Year: year, Month: int(month), Day: day, Hour: hour, Minute: minute, Second: second, Micro: t.Nanosecond() / 1000}
	if !c.Valid() {
		return Text(t.Format("year 2006-01-02"))
	}
	return c.DateTime(digits)
}

// TimeOf returns a TIME, clamped to its range and cut to the given digits.
func TimeOf(micros int64, digits int) Value {
	return Value{kind: KindTime, n: uint64(max(-maxMicros, min(micros, maxMicros)))}.WithDigits(digits)
}

// Micros returns the signed length of a TIME. For a DATE or DATETIME it returns
// a number that is not negative and has the order of the values.
func (v Value) Micros() int64 { return int64(v.n) }

// WithDigits cuts or pads the fraction of a TIME or DATETIME. It returns any
// other value unchanged.
func (v Value) WithDigits(digits int) Value {
	if v.kind != KindTime && v.kind != KindDateTime {
		return v
	}
	digits = max(0, min(digits, MaxDigits))
	n := int64(v.n)
	return Value{kind: v.kind, n: uint64(n - n%powersOfTen[MaxDigits-digits]), scale: uint8(digits)}
}

// Date returns the date of a DATE or DATETIME, and NULL for any other value.
func (v Value) Date() Value {
	if !v.hasDate() {
		return Value{}
	}
	return Value{kind: KindDate, n: v.n - v.n%microsPerDay}
}

func (v Value) hasDate() bool { return v.kind == KindDate || v.kind == KindDateTime }

// Civil returns the parts of a DATE, TIME or DATETIME.
func (v Value) Civil() Civil {
	c := Civil{Negative: int64(v.n) < 0}
	n := magnitude(int64(v.n))
	if v.hasDate() {
		days := int(n / microsPerDay)
		c.Year, c.Month, c.Day = days/32/13, days/32%13, days%32
		n %= microsPerDay
	}
	seconds := int(n / microsPerSecond)
	c.Hour, c.Minute, c.Second, c.Micro = seconds/3600, seconds/60%60, seconds%60, int(n%microsPerSecond)
	return c
}

// Time returns a DATE or DATETIME in UTC. It returns false for other kinds and
// for a date whose month or day is zero.
func (v Value) Time() (time.Time, bool) {
	c := v.Civil()
	if !v.hasDate() || c.Month == 0 || c.Day == 0 {
		return time.Time{}, false
	}
	return time.Date(c.Year, time.Month(c.Month), c.Day, c.Hour, c.Minute, c.Second, c.Micro*1000, time.UTC), true
}

func (v Value) temporalNumber() Value {
	c := v.Civil()
	n := int64(c.Year*10000 + c.Month*100 + c.Day)
	if v.kind == KindDate {
		return NewDecimal(n, 0)
	}
	number := NewDecimal(n*1e6+int64(c.Hour*10000+c.Minute*100+c.Second), 0)
	if v.scale > 0 {
		number = number.Add(NewDecimal(int64(c.Micro), MaxDigits).Truncate(v.Scale()))
	}
	if c.Negative {
		return number.Neg()
	}
	return number
}

func (v Value) appendTemporal(b []byte) []byte {
	c := v.Civil()
	if v.hasDate() {
		b = append(appendPadded(b, c.Year, 4), '-')
		b = append(appendPadded(b, c.Month, 2), '-')
		b = appendPadded(b, c.Day, 2)
		if v.kind == KindDate {
			return b
		}
		b = append(b, ' ')
	}
	if c.Negative {
		b = append(b, '-')
	}
	b = append(appendPadded(b, c.Hour, 2), ':')
	b = append(appendPadded(b, c.Minute, 2), ':')
	b = appendPadded(b, c.Second, 2)
	if v.scale == 0 {
		return b
	}
	return appendPadded(append(b, '.'), c.Micro/int(powersOfTen[MaxDigits-v.scale]), v.Scale())
}

func appendPadded(b []byte, n, width int) []byte {
	for ; width > 1 && int64(n) < powersOfTen[width-1]; width-- {
		b = append(b, '0')
	}
	return strconv.AppendInt(b, int64(n), 10)
}
