package expr

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/relkey/relkey/internal/base/value"
)

// clockShorthands expands %r and %T; it also skips %% so that %%T stays.
var clockShorthands = strings.NewReplacer("%%", "%%", "%r", "%I:%i:%S %p", "%T", "%H:%i:%S")

func formatDate(a args) value.Value {
	c, layout := a.v[0].Civil(), clockShorthands.Replace(a.text(1))
	if layout == "" {
		return null
	}
	b := []byte(keyword(c.Negative, "-"))
	for i := 0; i < len(layout); i++ {
		if layout[i] != '%' || i == len(layout)-1 {
			b = append(b, layout[i])
			continue
		}
		i++
		switch specifier := layout[i : i+1]; {
		case a.v[0].Kind() == value.KindTime && strings.ContainsAny(specifier, "abDjMUuVvWwXx"),
			c.Month == 0 && strings.ContainsAny(specifier, "bM"),
			c.Month == 0 && c.Year == 0 && strings.ContainsAny(specifier, "aWwj"):
			return null
		}
		b = append(b, formatField(c, layout[i])...)
	}
	return value.Text(string(b))
}

func formatField(c value.Civil, specifier byte) string {
	if n, width, ok := numericField(c, specifier); ok {
		return fmt.Sprintf("%0*d", width, n)
	}
	switch specifier {
	case 'M':
		return time.Month(c.Month).String()
	case 'b':
		return time.Month(c.Month).String()[:3]
	case 'W':
		return dayName(c)
	case 'a':
		return dayName(c)[:3]
	case 'p':
		return [...]string{"AM", "PM"}[c.Hour%24/12]
	case 'D':
		if last := c.Day % 10; c.Day/10 != 1 && last >= 1 && last <= 3 {
			return strconv.Itoa(c.Day) + [...]string{"st", "nd", "rd"}[last-1]
		}
		return strconv.Itoa(c.Day) + "th"
	}
	return string([]byte{specifier})
}

func numericField(c value.Civil, specifier byte) (n, width int, ok bool) {
	switch specifier {
	case 'y':
		return c.Year % 100, 2, true
	case 'h', 'I':
		return (c.Hour+11)%12 + 1, 2, true
	case 'l':
		return (c.Hour+11)%12 + 1, 1, true
	case 'j':
		return dayOfYear(c), 3, true
	case 'w':
		return (weekday(dayNumber(c)) + 1) % 7, 1, true
	case 'U', 'u', 'V', 'v':
		_, week := weekOf(c, strings.IndexByte("UuVv", specifier))
		return week, 2, true
	case 'X', 'x':
		year, _ := weekOf(c, weekFromOne|strings.IndexByte("Xx", specifier))
		return year, 4, true
	case 'D':
		return 0, 0, false
	case 'c', 'e', 'k':
		field, _ := plainField(&c, specifier)
		return *field, 1, true
	}
	if field, width := plainField(&c, specifier); field != nil {
		return *field, width, true
	}
	return 0, 0, false
}

// plainField returns the part of c that a specifier stands for and its digits, or nil.
func plainField(c *value.Civil, specifier byte) (field *int, width int) {
	switch specifier {
	case 'Y':
		return &c.Year, 4
	case 'y':
		return &c.Year, 2
	case 'm', 'c':
		return &c.Month, 2
	case 'd', 'e', 'D':
		return &c.Day, 2
	case 'H', 'k', 'h', 'I', 'l':
		return &c.Hour, 2
	case 'i':
		return &c.Minute, 2
	case 's', 'S':
		return &c.Second, 2
	case 'f':
		return &c.Micro, value.MaxDigits
	}
	return nil, 0
}
