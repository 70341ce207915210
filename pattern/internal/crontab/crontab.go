// Package crontab finds the times that cron text names in a time zone.
//
// The library that parses the text drops a time that the clocks skip, and gives one that they
// repeat twice. So it is asked only about the clock's face, as if in UTC, and this package
// says when a face shows. As in cron(8), text that names certain hours has each of its
// times once, and text for every hour goes by the time that passes.
package crontab

import (
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/relkey/relkey/internal/base/fault"
)

var parser = cron.NewParser(
	cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor)

// Schedule is cron text in a zone.
type Schedule struct {
	faces *cron.SpecSchedule
	zone  *time.Location
}

// Parse reads cron text. Other processes must be able to load the zone by its name. Nil is UTC.
func Parse(text string, zone *time.Location) (Schedule, error) {
	if strings.Contains(text, "=") {
		return Schedule{}, fault.New(fault.ErrInvalid, "cron text %q must not name a zone: that is an argument", text)
	}
	parsed, err := parser.Parse(text)
	if err != nil {
		return Schedule{}, fault.New(fault.ErrInvalid, "cron text %q: %v", text, err)
	}
	faces, isSpec := parsed.(*cron.SpecSchedule)
	if !isSpec {
		return Schedule{}, fault.New(fault.ErrInvalid, "cron text %q is an interval: use Every", text)
	}
	faces.Location = time.UTC
	named, err := time.LoadLocation(zone.String())
	now := time.Now()
	if err != nil || named == time.Local || zone != nil && offsetAt(now, named) != offsetAt(now, zone) {
		return Schedule{}, fault.New(fault.ErrInvalid,
			"zone %q must be UTC or come from time.LoadLocation with a name such as Europe/Oslo", zone)
	}
	return Schedule{faces, named}, nil
}

func offsetAt(t time.Time, zone *time.Location) time.Duration {
	_, seconds := t.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}

// face returns what the zone's clocks show at a time.
func (s Schedule) face(t time.Time) time.Time { return t.UTC().Add(offsetAt(t, s.zone)) }

// Next returns the first tick after a time, or the zero time if there is none in five years.
func (s Schedule) Next(after time.Time) time.Time {
	const everyHour = 1<<24 - 1
	hourly := s.faces.Hour&everyHour == everyHour
	shown := s.face(after)
	if start, _ := after.In(s.zone).ZoneBounds(); !hourly && !start.IsZero() {
		// If the clocks have gone back, they have shown more already.
		if before := s.face(start.Add(-time.Second)); before.After(shown) {
			shown = before
		}
	}
	wanted := s.faces.Next(shown)
	// Each turn looks at a stretch of time in which the zone has one offset.
	for start := after; !wanted.IsZero(); {
		tick := wanted.Add(-offsetAt(start, s.zone))
		end := s.stretchEnd(start)
		switch {
		case tick.Before(start):
			return start // The clocks have skipped it.
		case end.IsZero() || tick.Before(end):
			return tick
		case hourly:
			wanted = s.faces.Next(s.face(end).Add(-time.Second))
		}
		start = end
	}
	return time.Time{}
}

// stretchEnd returns a later time up to which the offset stays, or the zero time for ever.
func (s Schedule) stretchEnd(t time.Time) time.Time {
	_, end := t.In(s.zone).ZoneBounds()
	if !end.IsZero() && !end.After(t) {
		// ZoneBounds takes a leap year to end a day early.
		return t.Add(time.Hour)
	}
	return end
}
