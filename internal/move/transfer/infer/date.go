package infer

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/relkey/relkey/internal/base/value"
)

// Order says which of day and month comes first in a date such as 03/04/2025.
type Order string

// The orders.
const (
	DayFirst   Order = "dmy"
	MonthFirst Order = "mdy"
)

var orders = [2]Order{DayFirst, MonthFirst}

// moment is a date, perhaps with a time of day.
type moment struct {
	year, month, day     int
	hour, minute, second int
	fraction             string
	timed                bool
	// offset is the zone's distance from UTC, in seconds.
	offset int
	// shortYear marks a year of two digits, whose century is a guess.
	shortYear bool
}

// text returns the moment in SQL's format, in UTC.
func (m moment) text() string {
	if m.offset != 0 {
		utc := time.Date(m.year, time.Month(m.month), m.day, m.hour, m.minute, m.second-m.offset, 0, time.UTC)
		m.year, m.month, m.day, m.hour, m.minute, m.second = utc.Year(), int(utc.Month()), utc.Day(), utc.Hour(), utc.Minute(), utc.Second()
	}
	s := fmt.Sprintf("%04d-%02d-%02d %02d:%02d:%02d", m.year, m.month, m.day, m.hour, m.minute, m.second)
	if m.fraction != "" {
		s += "." + m.fraction
	}
	return s
}

func (m moment) valid() bool {
	zero := m.year == 0 && m.month == 0 && m.day == 0
	return (zero || m.year > 0 && m.month >= 1 && m.month <= 12 && m.day >= 1 && m.day <= value.DaysIn(m.year, m.month)) &&
		m.hour < 24 && m.minute < 60 && m.second < 60 && len(m.fraction) <= value.MaxDigits
}

func atoi(s string) int {
	n, _ := strconv.Atoi(s)
	return n
}

// fits reports whether s has the layout's form, where 0 stands for any digit.
func fits(s, layout string) bool {
	if len(s) != len(layout) {
		return false
	}
	for i := range len(s) {
		if layout[i] == '0' && s[i]-'0' > 9 || layout[i] != '0' && s[i] != layout[i] {
			return false
		}
	}
	return true
}

// sqlMoment reads the two formats that SQL prints, which most files use.
func sqlMoment(s string) (m moment, ok bool) {
	if m.timed = fits(s, "0000-00-00 00:00:00"); !m.timed && !fits(s, "0000-00-00") {
		return m, false
	}
	m.year, m.month, m.day = atoi(s[:4]), atoi(s[5:7]), atoi(s[8:10])
	if m.timed {
		m.hour, m.minute, m.second = atoi(s[11:13]), atoi(s[14:16]), atoi(s[17:])
	}
	return m, m.valid()
}

var (
	yearFirst = regexp.MustCompile(`^(\d{4})(?:[-/.年]|년 ?)(\d\d?)(?:[-/.月]|월 ?)(\d\d?)[日일]?`)
	yearLast  = regexp.MustCompile(`^(\d\d?)([-/.]) ?(\d\d?)([-/.]) ?(\d{4}|\d\d)`)
	dayName   = regexp.MustCompile(`^(?:[A-Z][a-z]{2}, )?(\d\d?)(?:st|nd|rd|th|\.)?[- ]([A-Za-z]{3,9})\.?,?[- ](\d{4}|\d\d)`)
	nameDay   = regexp.MustCompile(`^([A-Za-z]{3,9})\.? (\d\d?)(?:st|nd|rd|th)?,? (\d{4})`)
	clock     = regexp.MustCompile(`^(?:T|,? +)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?(?:[ \x{202f}]?([AaPp])[Mm])? ?(?:Z|UTC|GMT|([-+])(\d\d):?(\d\d)?)?$`)
)

// parseMoment reads a date in any common format. ordered says that the result
// depends on the order.
func parseMoment(s string, order Order) (m moment, ordered, ok bool) {
	if m, ok = sqlMoment(s); ok || len(s) < 6 || len(s) > 50 {
		return m, false, ok
	}
	m = moment{}
	var year string
	var parts []string
	if len(s) >= 10 && fits(s[:10], "0000-00-00") {
		parts, year, m.month, m.day = []string{s[:10]}, s[:4], atoi(s[5:7]), atoi(s[8:10])
	} else if parts = yearFirst.FindStringSubmatch(s); parts != nil {
		year, m.month, m.day = parts[1], atoi(parts[2]), atoi(parts[3])
	} else if parts = yearLast.FindStringSubmatch(s); parts != nil && parts[2] == parts[4] {
		year, m.day, m.month = parts[5], atoi(parts[1]), atoi(parts[3])
		// Where dates have dots, the day comes first.
		if ordered = parts[2] != "."; ordered && order == MonthFirst {
			m.day, m.month = m.month, m.day
		}
	} else if parts = dayName.FindStringSubmatch(s); parts != nil {
		year, m.month, m.day = parts[3], monthNumber(parts[2]), atoi(parts[1])
	} else if parts = nameDay.FindStringSubmatch(s); parts != nil {
		year, m.month, m.day = parts[3], monthNumber(parts[1]), atoi(parts[2])
	} else {
		return m, false, false
	}
	if m.year, m.shortYear = atoi(year), len(year) == 2; m.shortYear {
		m.year = value.FullYear(m.year)
	}
	return m, ordered, m.readClock(s[len(parts[0]):]) && m.valid()
}

func monthNumber(name string) int {
	for month := time.January; month <= time.December; month++ {
		if full := month.String(); len(name) <= len(full) && strings.EqualFold(name, full[:len(name)]) {
			return int(month)
		}
	}
	return 0
}

// readClock reads what follows the date.
func (m *moment) readClock(s string) bool {
	if s == "" {
		return true
	}
	m.timed = true
	if fits(s, "T00:00:00Z") || fits(s, "T00:00:00") {
		m.hour, m.minute, m.second = atoi(s[1:3]), atoi(s[4:6]), atoi(s[7:9])
		return true
	}
	parts := clock.FindStringSubmatch(s)
	if parts == nil {
		return false
	}
	m.hour, m.minute, m.second, m.fraction = atoi(parts[1]), atoi(parts[2]), atoi(parts[3]), parts[4]
	for len(m.fraction) > value.MaxDigits && strings.HasSuffix(m.fraction, "0") {
		m.fraction = m.fraction[:len(m.fraction)-1]
	}
	if m.offset = atoi(parts[7])*3600 + atoi(parts[8])*60; parts[6] == "-" {
		m.offset = -m.offset
	}
	if parts[5] == "" {
		return true
	}
	hour := m.hour
	if m.hour %= 12; parts[5] == "P" || parts[5] == "p" {
		m.hour += 12
	}
	return hour >= 1 && hour <= 12
}
