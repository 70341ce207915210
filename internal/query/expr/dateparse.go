package expr

import (
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// specifiersOf returns the letters that follow a % in a layout.
func specifiersOf(layout string) string {
	var letters []byte
	for i := 0; i < len(layout)-1; i++ {
		if layout[i] == '%' {
			i++
			letters = append(letters, layout[i])
		}
	}
	return string(letters)
}

func parsedType(layout string) value.Type {
	letters := specifiersOf(layout)
	digits := 0
	if strings.Contains(letters, "f") {
		digits = value.MaxDigits
	}
	switch {
	case !strings.ContainsAny(letters, "fHhIiklrSsT"):
		return dateType
	case strings.ContainsAny(letters, "abcjMmUuVvWwXxYy"):
		return dateTimeType(digits)
	}
	return timeType(digits)
}

func strToDate(c *call) (*Compiled, error) {
	t := dateTimeType(value.MaxDigits)
	if layout, ok := c.known(c.args[1]); ok && !layout.IsNull() {
		t = parsedType(layout.String())
	}
	return c.apply(Info{Type: t}, func(a args) value.Value {
		layout := clockShorthands.Replace(a.text(1))
		p := dateParser{rest: a.text(0)}
		ok := p.parse(layout)
		if !ok || t.Base != value.TypeTime && a.env.Mode.Forbids(p.DateTime(t.Scale)) {
			return a.warnAs(fault.BadFunctionValue, "%s does not match the format %s", a.v[0].Brief(), a.v[1].Brief())
		}
		if strings.TrimSpace(p.rest) != "" {
			a.warn("%s goes on after the format %s", a.v[0].Brief(), a.v[1].Brief())
		}
		if t.Base == value.TypeTime {
			return value.TimeOf(int64(p.Day)*microsPerDay+p.ClockMicros(), t.Scale)
		}
		return p.DateTime(t.Scale)
	}, asIs), nil
}

// dateParser reads a text by a layout of STR_TO_DATE.
type dateParser struct {
	value.Civil
	rest                  string
	yearDay               int
	twelveHour, afternoon bool
	week                  weekDate
}

func (p *dateParser) parse(layout string) bool {
	for i := 0; i < len(layout); i++ {
		if p.rest = strings.TrimLeft(p.rest, " \t\n\r"); p.rest == "" {
			break
		}
		ok := true
		if layout[i] == '%' && i+1 < len(layout) {
			i++
			ok = p.field(layout[i])
		} else if layout[i] != ' ' {
			p.rest, ok = strings.CutPrefix(p.rest, layout[i:i+1])
		}
		if !ok {
			return false
		}
	}
	if p.twelveHour {
		if p.Hour < 1 || p.Hour > 12 {
			return false
		}
		if p.Hour %= 12; p.afternoon {
			p.Hour += 12
		}
	}
	if p.yearDay > 0 {
		day := fromInstant(int64(firstDayOf(p.Year)+p.yearDay-1)*microsPerDay, 0).Civil()
		p.Year, p.Month, p.Day = day.Year, day.Month, day.Day
	}
	return p.week.apply(&p.Civil) && p.Valid()
}

func (p *dateParser) field(specifier byte) (ok bool) {
	switch specifier {
	case 'M', 'b':
		p.Month = 1 + p.name(12, specifier == 'b', func(i int) string { return time.Month(i + 1).String() })
		return p.Month > 0
	case 'W', 'a':
		p.week.day = 1 + p.name(7, specifier == 'a', func(i int) string { return time.Weekday(i).String() })
		return p.week.day > 0
	case 'p':
		half := strings.ToUpper(p.take(2, unicode.IsLetter))
		p.afternoon = half == "PM"
		return p.twelveHour && (p.afternoon || half == "AM")
	case 'j':
		p.yearDay, _ = strconv.Atoi(p.take(3, isDigit))
		return p.yearDay > 0
	case 'w':
		day, err := strconv.Atoi(p.take(1, isDigit))
		p.week.day = 1 + day
		return err == nil && day < 7
	case 'U', 'u', 'V', 'v':
		number, err := strconv.Atoi(p.take(2, isDigit))
		p.week.number, p.week.specifier = number, specifier
		return err == nil && number <= 53 && (number > 0 || specifier == 'U' || specifier == 'u')
	case 'X', 'x':
		year, err := strconv.Atoi(p.take(4, isDigit))
		p.week.year, p.week.yearSpecifier = year, specifier
		return err == nil
	case '.', '@', '#':
		p.take(len(p.rest), map[byte]func(rune) bool{'.': unicode.IsPunct, '@': unicode.IsLetter, '#': isDigit}[specifier])
		return true
	}
	return p.number(specifier)
}

func (p *dateParser) number(specifier byte) bool {
	field, width := plainField(&p.Civil, specifier)
	digits := p.take(width, isDigit)
	if digits == "" {
		return false
	}
	*field, _ = strconv.Atoi(digits)
	switch {
	case field == &p.Year && len(digits) <= 2:
		p.Year = value.FullYear(p.Year)
	case specifier == 'f':
		p.Micro, _ = strconv.Atoi((digits + "00000")[:width])
	case specifier == 'D':
		p.rest = p.rest[min(2, len(p.rest)):]
	case specifier == 'h' || specifier == 'I' || specifier == 'l':
		p.twelveHour = true
	}
	return true
}

// weekDate is a date as a week and a day of it, with the specifiers that gave them.
type weekDate struct {
	// day counts from Sunday as 1.
	year, number, day        int
	yearSpecifier, specifier byte
}

// apply sets the date of c, if the week and the day are given. It reports false unless %V has its
// %X, %v its %x, and the others neither.
func (w weekDate) apply(c *value.Civil) bool {
	if w.specifier == 0 || w.day == 0 {
		return true
	}
	mode := strings.IndexByte("UuVv", w.specifier)
	if w.yearSpecifier != "\x00\x00Xx"[mode] {
		return false
	}
	if w.yearSpecifier == 0 {
		w.year = c.Year
	}
	day := firstWeekStart(w.year, mode) + 7*(w.number-1) + (w.day+6-mode&weekFromMonday)%7
	date := fromInstant(int64(day)*microsPerDay, 0)
	c.Year, c.Month, c.Day = date.Civil().Year, date.Civil().Month, date.Civil().Day
	return !date.IsNull()
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

// take removes and returns up to limit leading bytes that accept allows.
func (p *dateParser) take(limit int, accept func(rune) bool) string {
	head := p.rest[:min(limit, len(p.rest))]
	head = head[:len(head)-len(strings.TrimLeftFunc(head, accept))]
	p.rest = p.rest[len(head):]
	return head
}

// name reads a word and returns the one of n names that starts with it, or -1.
func (p *dateParser) name(n int, short bool, nameOf func(int) string) int {
	word, found := strings.ToLower(p.take(len(p.rest), unicode.IsLetter)), -1
	for i := range n {
		if strings.HasPrefix(strings.ToLower(nameOf(i)), word) && (!short || len(word) <= 3) {
			if found >= 0 {
				return -1
			}
			found = i
		}
	}
	return found
}
