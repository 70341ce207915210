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
		if strings.ContainsAny(specifiersOf(layout), "UuVvXx") {
			return a.fail(fault.New(fault.ErrUnsupported, "week numbers in STR_TO_DATE are not supported"))
		}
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
	return p.Valid()
}

func (p *dateParser) field(specifier byte) (ok bool) {
	switch specifier {
	case 'M', 'b':
		p.Month = 1 + p.name(12, specifier == 'b', func(i int) string { return time.Month(i + 1).String() })
		return p.Month > 0
	case 'W', 'a':
		return p.name(7, specifier == 'a', func(i int) string { return time.Weekday(i).String() }) >= 0
	case 'p':
		half := strings.ToUpper(p.take(2, unicode.IsLetter))
		p.afternoon = half == "PM"
		return p.twelveHour && (p.afternoon || half == "AM")
	case 'j':
		p.yearDay, _ = strconv.Atoi(p.take(3, isDigit))
		return p.yearDay > 0
	case 'w':
		return p.take(1, isDigit) != ""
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
