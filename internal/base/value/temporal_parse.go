package value

import "strings"

// ToDateTime converts v to a DATE, or to a DATETIME if it has a time of day.
// The result is NULL if v is no date. Clean is false then, and also when
// trailing text was ignored.
func (v Value) ToDateTime() (result Value, clean bool) {
	if result, clean = v.ToDateBound(); !v.hasDate() && !result.Civil().Valid() {
		return Value{}, false
	}
	return result, clean
}

// ToDateBound is like ToDateTime, but lets any month have 31 days, as MariaDB
// does in day <= '2020-02-31'. Its result serves only for comparing.
func (v Value) ToDateBound() (result Value, clean bool) {
	switch {
	case v.hasDate():
		return v, true
	case v.kind.IsString():
		return parseDateTime(v.s)
	case v.kind.IsNumber():
		result = numberToDateTime(v.Decimal())
	}
	return result, !result.IsNull()
}

// ToTime converts v to a TIME. The result is NULL if v is no time. Clean is
// false then, and also when trailing text was ignored or the range clamped.
func (v Value) ToTime() (result Value, clean bool) {
	switch {
	case v.kind == KindTime:
		return v, true
	case v.hasDate():
		return TimeOf(int64(v.n%microsPerDay), v.Scale()), true
	case v.kind.IsString():
		return parseTime(v.s)
	case v.kind.IsNumber():
		return numberToTime(v.Decimal())
	}
	return Value{}, false
}

// scanner reads the fields of a date or time from the front of a string.
type scanner struct{ rest string }

// number reads up to width digits and returns how many there were. The value
// saturates far above any valid field.
func (s *scanner) number(width int) (n, digits int) {
	for digits < width && digits < len(s.rest) && isDigit(s.rest[digits]) {
		n = min(n*10+int(s.rest[digits]-'0'), 1e12)
		digits++
	}
	s.rest = s.rest[digits:]
	return n, digits
}

func (s *scanner) field() int {
	n, _ := s.number(len(s.rest))
	return n
}

func (s *scanner) skip(prefix string) (found bool) {
	s.rest, found = strings.CutPrefix(s.rest, prefix)
	return found
}

// separator skips one byte out of set, if a digit follows it.
func (s *scanner) separator(set string) bool {
	if len(s.rest) < 2 || !isDigit(s.rest[1]) || strings.IndexByte(set, s.rest[0]) < 0 {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

// fraction reads a point and digits, and drops those beyond microseconds.
func (s *scanner) fraction() (micro, digits int) {
	if !s.skip(".") {
		return 0, 0
	}
	micro, digits = s.number(MaxDigits)
	s.field()
	return micro * int(powersOfTen[MaxDigits-digits]), digits
}

const punctuation = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"

func parseDateTime(text string) (Value, bool) {
	s := scanner{strings.Trim(text, spaces)}
	s.skip("+")
	var fields [6]int
	count, yearDigits := s.dateFields(&fields)
	if count < 3 {
		return Value{}, false
	}
	c := Civil{Year: fields[0], Month: fields[1], Day: fields[2], Hour: fields[3], Minute: fields[4], Second: fields[5]}
	digits := 0
	if count == len(fields) {
		c.Micro, digits = s.fraction()
	}
	if yearDigits == 2 && c != (Civil{}) {
		c.Year = FullYear(c.Year)
	}
	switch {
	case !c.inRange():
		return Value{}, false
	case count == 3:
		return c.Date(), s.rest == ""
	}
	return c.DateTime(digits), s.rest == ""
}

// dateFields reads year to second, either delimited or run together.
func (s *scanner) dateFields(fields *[6]int) (count, yearDigits int) {
	run := skipDigits(s.rest, 0)
	end := run
	if strings.HasPrefix(s.rest[end:], "T") {
		end = skipDigits(s.rest, end+1)
		run = end - 1
	}
	if end == len(s.rest) || s.rest[end] == '.' && run >= 12 && skipDigits(s.rest, end+1) == len(s.rest) {
		return s.packedFields(fields, run)
	}
	if fields[0], yearDigits = s.number(len(s.rest)); yearDigits == 0 {
		return 0, 0
	}
	for count = 1; count < len(fields); count++ {
		separators := punctuation
		if count == 3 {
			separators += "T" + spaces
			for len(s.rest) > 1 && s.rest[0] == ' ' && s.rest[1] == ' ' {
				s.skip(" ")
			}
		}
		if !s.separator(separators) {
			break
		}
		fields[count] = s.field()
	}
	return count, yearDigits
}

func (s *scanner) packedFields(fields *[6]int, run int) (count, yearDigits int) {
	yearDigits = 2
	if run == 4 || run == 8 || run >= 14 {
		yearDigits = 4
	}
	for width := yearDigits; count < len(fields); count, width = count+1, 2 {
		if count == 3 {
			s.skip("T")
		}
		n, digits := s.number(width)
		if digits == 0 {
			break
		}
		fields[count] = n
	}
	return count, yearDigits
}

// FullYear maps a two-digit year to 1970 through 2069.
func FullYear(year int) int {
	if year < 70 {
		return year + 2000
	}
	return year + 1900
}

// splitNumber returns the magnitude of a decimal as whole and millionths.
func splitNumber(d Value) (whole int64, micro int) {
	if d.Sign() < 0 {
		d = d.Neg()
	}
	return d.Truncate(0).Int64(), int(d.Rem(Int(1)).Truncate(MaxDigits).n)
}

func numberToDateTime(d Value) Value {
	n, micro := splitNumber(d)
	dateOnly := n > 0 && n <= 99991231
	if dateOnly {
		n, micro = n*1e6, 0
	}
	if d.Sign() < 0 || n > 99991231235959 || n > 0 && n < 101e6 {
		return Value{}
	}
	date, clock := int(n/1e6), int(n%1e6)
	c := Civil{Year: date / 10000, Month: date / 100 % 100, Day: date % 100, Hour: clock / 10000, Minute: clock / 100 % 100, Second: clock % 100, Micro: micro}
	if n > 0 && c.Year < 100 {
		c.Year = FullYear(c.Year)
	}
	switch {
	case !c.inRange() || dateOnly && c.Year < 1000:
		return Value{}
	case dateOnly:
		return c.Date()
	}
	return c.DateTime(d.Scale())
}

func numberToTime(d Value) (Value, bool) {
	n, micro := splitNumber(d)
	if n > 9999999 && n <= 99991231235959 && d.Sign() > 0 {
		return numberToDateTime(d).ToTime()
	}
	if n > 8385959 {
		return TimeOf(int64(d.Sign())*maxMicros, d.Scale()), false
	}
	c := Civil{Hour: int(n / 10000), Minute: int(n / 100 % 100), Second: int(n % 100), Micro: micro, Negative: d.Sign() < 0}
	return c.duration(d.Scale())
}

func (c Civil) duration(digits int) (Value, bool) {
	if c.Minute > 59 || c.Second > 59 {
		return Value{}, false
	}
	c.Hour = min(c.Hour, 1000)
	return TimeOf(c.ClockMicros(), digits), magnitude(c.ClockMicros()) <= maxMicros
}

func parseTime(text string) (Value, bool) {
	s := scanner{strings.Trim(text, spaces)}
	c := Civil{Negative: s.skip("-")}
	if len(s.rest) >= 12 && (skipDigits(s.rest, 0) >= 12 || strings.ContainsAny(s.rest, " T")) {
		if v, clean := parseDateTime(s.rest); v.kind == KindDateTime {
			v, _ = v.ToTime()
			return v, clean
		}
	}
	s.skip("+")
	first, digits := s.number(len(s.rest))
	switch {
	case digits == 0:
		return Value{}, false
	case s.separator(" "):
		c.Hour = first*24 + s.field()
		s.minutesAndSeconds(&c)
	case len(s.rest) > 1 && s.rest[0] == ':' && isDigit(s.rest[1]):
		c.Hour = first
		s.minutesAndSeconds(&c)
	default:
		c.Hour, c.Minute, c.Second = first/10000, first/100%100, first%100
	}
	c.Micro, digits = s.fraction()
	v, clean := c.duration(digits)
	return v, clean && s.rest == ""
}

func (s *scanner) minutesAndSeconds(c *Civil) {
	if s.separator(":") {
		c.Minute = s.field()
	}
	if s.separator(":") {
		c.Second = s.field()
	}
}
