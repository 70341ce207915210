// Package period cuts time into the minutes, hours, days, weeks, months or years
// of one time zone.
package period

import (
	"fmt"
	"sort"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/pattern"
)

// Calendar is a period in a time zone. Its zero value is all time.
type Calendar struct {
	period pattern.Period
	zone   *time.Location
}

// Span is one period: the instants from Start up to, but without, End. All time
// is the zero Span.
type Span struct {
	// Label names the span in keys, such as 2026-12-25 or 2026-W52.
	Label      string
	Start, End time.Time
}

// New returns the calendar of p in zone, or in UTC if zone is nil.
func New(p pattern.Period, zone *time.Location) (Calendar, error) {
	if p < pattern.AllTime || p > pattern.Year {
		return Calendar{}, fault.New(fault.ErrInvalid, "Period must be one of the constants in package pattern, got %d", p)
	}
	if zone == nil {
		zone = time.UTC
	}
	return Calendar{period: p, zone: zone}, nil
}

// Name returns the period's name in lower case. It is empty for all time.
func (c Calendar) Name() string {
	return [...]string{"", "minute", "hour", "day", "week", "month", "year"}[c.period]
}

// Location describes the time zone by its offsets in one year, as in "Location
// UTC+01:00, +02:00 from Mar 31, +01:00 from Oct 27". Its name would not do: one zone
// has several, and "Local" stands for any. It is empty for all time. It is stored, so
// it must never change.
func (c Calendar) Location() string {
	if c.period == pattern.AllTime {
		return ""
	}
	const year = 2024
	t := date(year, time.January, 1).In(c.zone)
	text := "Location UTC" + t.Format("-07:00")
	for {
		_, t = t.ZoneBounds()
		if t.IsZero() || t.Year() > year {
			return text
		}
		text += t.Format(", -07:00 from Jan 2")
	}
}

// Span returns the period that holds t.
func (c Calendar) Span(t time.Time) Span {
	if c.period == pattern.AllTime {
		return Span{}
	}
	t = t.In(c.zone)
	year, month, day := t.Date()
	switch c.period {
	case pattern.Minute:
		return clockSpan(t, time.Minute, "2006-01-02T1504Z0700")
	case pattern.Hour:
		return clockSpan(t, time.Hour, "2006-01-02T15Z0700")
	case pattern.Day:
		return c.dateSpan(t.Format(time.DateOnly), date(year, month, day), date(year, month, day+1))
	case pattern.Week:
		monday := day - (int(t.Weekday())+6)%7
		weekYear, week := t.ISOWeek()
		return c.dateSpan(fmt.Sprintf("%04d-W%02d", weekYear, week), date(year, month, monday), date(year, month, monday+7))
	case pattern.Month:
		return c.dateSpan(t.Format("2006-01"), date(year, month, 1), date(year, month+1, 1))
	default:
		return c.dateSpan(t.Format("2006"), date(year, 1, 1), date(year+1, 1, 1))
	}
}

// clockSpan has the offset in its label, because the local clock repeats an hour
// when summer time ends. A change of offset also ends a span.
func clockSpan(t time.Time, length time.Duration, layout string) Span {
	_, seconds := t.Zone()
	offset := time.Duration(seconds) * time.Second
	start := t.Add(offset).Truncate(length).Add(-offset)
	end := start.Add(length)
	zoneStart, zoneEnd := t.ZoneBounds()
	if _, other := start.Zone(); other != seconds {
		start = zoneStart
	}
	if _, other := end.Zone(); other != seconds {
		end = zoneEnd
	}
	return Span{Label: t.Format(layout), Start: start, End: end}
}

func (c Calendar) dateSpan(label string, first, next time.Time) Span {
	return Span{Label: label, Start: c.firstInstant(first), End: c.firstInstant(next)}
}

// firstInstant returns when the local calendar reaches day.
func (c Calendar) firstInstant(day time.Time) time.Time {
	reached := func(t time.Time) bool { return !date(t.In(c.zone).Date()).Before(day) }
	midnight := time.Date(day.Year(), day.Month(), day.Day(), 0, 0, 0, 0, c.zone)
	if reached(midnight) && !reached(midnight.Add(-time.Second)) {
		return midnight
	}
	// The clocks changed at midnight, so it came twice or not at all.
	const secondsPerDay = 24 * 60 * 60
	from := day.Unix() - secondsPerDay
	n := sort.Search(2*secondsPerDay, func(i int) bool { return reached(time.Unix(from+int64(i), 0)) })
	return time.Unix(from+int64(n), 0).In(c.zone)
}

func date(year int, month time.Month, day int) time.Time {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}
