package expr

import (
	"time"

	"github.com/relkey/relkey/internal/base/value"
)

const (
	microsPerSecond = int64(time.Second / time.Microsecond)
	secondsPerDay   = 24 * 3600
	microsPerDay    = secondsPerDay * microsPerSecond
	// The day numbers of 0001-01-01, 1970-01-01 and 9999-12-31.
	firstDay = 366
	epochDay = 719528
	lastDay  = 3652424
)

// dayNumber returns TO_DAYS of a date, by which year 0 is no leap year.
func dayNumber(c value.Civil) int {
	if c.Year == 0 && c.Month == 0 {
		return 0
	}
	days, year := 365*c.Year+31*(c.Month-1)+c.Day, c.Year
	if c.Month <= 2 {
		year--
	} else {
		days -= (c.Month*4 + 23) / 10
	}
	return days + year/4 - (year/100+1)*3/4
}

// instant returns the microseconds from day 0 to c.
func instant(c value.Civil) int64 { return int64(dayNumber(c))*microsPerDay + c.ClockMicros() }

// fromInstant is the inverse of instant. It returns NULL outside the years 1 to 9999.
func fromInstant(micros int64, digits int) value.Value {
	if day := micros / microsPerDay; day < firstDay || day > lastDay {
		return null
	}
	return value.DateTime(time.UnixMicro(micros-epochDay*microsPerDay), digits)
}

// complete reports whether c has a month and a day.
func complete(c value.Civil) bool { return c.Month != 0 && c.Day != 0 }

// weekday counts from Monday as 0.
func weekday(day int) int { return (day + 5) % 7 }

func firstDayOf(year int) int { return dayNumber(value.Civil{Year: year, Month: 1, Day: 1}) }

// The bits of the mode of WEEK.
const (
	weekFromMonday = 1 << iota
	// weekFromOne gives the days before the first week to the year before.
	weekFromOne
	weekOtherRule
)

// firstWeekStart returns the day number on which week 1 of a year begins.
func firstWeekStart(year, mode int) int {
	first := firstDayOf(year)
	intoWeek := (weekday(first) + 1 - mode&weekFromMonday) % 7
	needsFourDays := (mode&weekFromMonday != 0) != (mode&weekOtherRule != 0)
	if intoWeek == 0 || needsFourDays && intoWeek < 4 {
		return first - intoWeek
	}
	return first - intoWeek + 7
}

// weekOf returns the week of c and the year that the week belongs to.
func weekOf(c value.Civil, mode int) (year, week int) {
	year, day := c.Year, dayNumber(c)
	switch early := day < firstWeekStart(year, mode); {
	case early && mode&weekFromOne == 0:
		return year, 0
	case early:
		year--
	case mode&weekFromOne != 0 && day >= firstWeekStart(year+1, mode):
		year++
	}
	return year, (day-firstWeekStart(year, mode))/7 + 1
}

func dayOfYear(c value.Civil) int { return dayNumber(c) - firstDayOf(c.Year) + 1 }

func dayName(c value.Civil) string { return time.Weekday((weekday(dayNumber(c)) + 1) % 7).String() }

// addMonths keeps the day, or takes the last of a shorter month.
func addMonths(c value.Civil, months int64) (value.Civil, bool) {
	total := int64(c.Year*12+c.Month-1) + months
	c.Year, c.Month = int(total/12), int(total%12)+1
	c.Day = min(c.Day, value.DaysIn(c.Year, c.Month))
	return c, total >= 0 && total < 10000*12
}

// monthsBetween counts the whole months from one date to another.
func monthsBetween(from, to value.Civil) int {
	if instant(to) < instant(from) {
		return -monthsBetween(to, from)
	}
	months := (to.Year-from.Year)*12 + to.Month - from.Month
	if to.Day < from.Day || to.Day == from.Day && to.ClockMicros() < from.ClockMicros() {
		months--
	}
	return months
}
