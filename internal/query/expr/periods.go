package expr

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// periodFunctions count in months, name formats, and wait.
var periodFunctions = map[string]function{
	"period_add": {2, 2, returning(bigintType, periodAdd, asNumber)},
	"period_diff": {2, 2, returning(bigintType, func(a args) value.Value {
		return integer(monthOfPeriod(a.int(0)) - monthOfPeriod(a.int(1)))
	}, asNumber)},
	"add_months": {2, 2, func(c *call) (*Compiled, error) {
		c.unit = "MONTH"
		return dateAdd(1)(c)
	}},
	"get_format": {2, 2, returning(textType, getFormat, asIs)},
	"to_char":    {1, 2, returning(textType, toChar, asDateTimeUnlessTime, asIs)},
	"sleep":      {1, 1, volatile(sleep)},
}

// monthOfPeriod counts the months up to YYYYMM or YYMM.
func monthOfPeriod(period int) int {
	year := period / 100
	switch {
	case period == 0:
		return 0
	case year < 100:
		year = value.FullYear(year)
	}
	return year*12 + period%100 - 1
}

func periodAdd(a args) value.Value {
	month := monthOfPeriod(a.int(0)) + a.int(1)
	year := month / 12
	switch {
	case a.int(0) == 0 || month == 0:
		return integer(0)
	case year < 100:
		year = value.FullYear(year)
	}
	return integer(year*100 + month%12 + 1)
}

// standardFormats has, for each standard, the formats of a date, of a time, and of both.
var standardFormats = map[string][3]string{
	"USA":      {"%m.%d.%Y", "%h:%i:%s %p", "%Y-%m-%d %H.%i.%s"},
	"JIS":      {"%Y-%m-%d", "%H:%i:%s", "%Y-%m-%d %H:%i:%s"},
	"ISO":      {"%Y-%m-%d", "%H:%i:%s", "%Y-%m-%d %H:%i:%s"},
	"EUR":      {"%d.%m.%Y", "%H.%i.%s", "%Y-%m-%d %H.%i.%s"},
	"INTERNAL": {"%Y%m%d", "%H%i%s", "%Y%m%d%H%i%s"},
}

func getFormat(a args) value.Value {
	formats, known := standardFormats[strings.ToUpper(a.text(1))]
	if !known {
		return null
	}
	return value.Text(formats[map[string]int{"DATE": 0, "TIME": 1, "DATETIME": 2, "TIMESTAMP": 2}[a.text(0)]])
}

// oracleField finds a field of TO_CHAR's format, a quoted text, or a letter that is neither.
var oracleField = regexp.MustCompile(`(?i)"[^"]*"|Y{1,4}|RRRR|RR|MONTH|MON|MM|MI|DAY|DD|DY|HH24|HH12|HH|SS|[AP]M|[AP]\.M\.|[a-z|]`)

// oracleSpecifiers are the fields that DATE_FORMAT has too.
var oracleSpecifiers = map[string]byte{
	"MON": 'b', "MM": 'm', "MI": 'i', "DD": 'd', "DY": 'a', "HH24": 'H', "HH12": 'h', "HH": 'h', "SS": 's', "AM": 'p', "PM": 'p',
}

func toChar(a args) value.Value {
	c, layout := a.v[0].Civil(), "YYYY-MM-DD HH24:MI:SS"
	if a.has(1) {
		layout = a.text(1)
	} else if a.v[0].Kind() == value.KindTime {
		layout = "HH24:MI:SS"
	}
	return value.Text(oracleField.ReplaceAllStringFunc(layout, func(field string) string {
		switch name := strings.ToUpper(field); {
		case name[0] == '"', name == "|":
			return strings.Trim(field, `"|`)
		case name[0] == 'Y', strings.HasPrefix(name, "RR"):
			return formatField(c, 'Y')[4-len(name):]
		case name == "MONTH", name == "DAY":
			return fmt.Sprintf("%-9s", formatField(c, map[string]byte{"MONTH": 'M', "DAY": 'W'}[name]))
		case strings.HasSuffix(name, ".M."):
			return formatField(c, 'p')[:1] + ".M."
		case oracleSpecifiers[name] != 0:
			return formatField(c, oracleSpecifiers[name])
		}
		a.fail(fault.New(fault.ErrInvalid, "%s is not a format of TO_CHAR", a.v[1].Brief()))
		return ""
	}))
}

// sleep ends with the statement's context.
func sleep(c *call) (*Compiled, error) {
	const longest = 365 * secondsPerDay
	return applyTo(Info{Type: intType, NotNull: true}, func(a args) value.Value {
		var cancelled <-chan struct{}
		if a.env.Context != nil {
			cancelled = a.env.Context.Done()
		}
		select {
		case <-time.After(time.Duration(max(0, min(a.float(0), longest)) * float64(time.Second))):
			return integer(0)
		case <-cancelled:
			return a.fail(a.env.Context.Err())
		}
	}, c.prepared(asNumber), true), nil
}
