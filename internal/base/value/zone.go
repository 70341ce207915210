package value

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Zone is a session's time zone. The zero Zone is UTC, and two of one name are ==.
//
// A TIMESTAMP is always held in UTC. Local and UTC convert at the edges: where one is
// shown, is used as a DATETIME, or is given a value.
type Zone struct{ location *time.Location }

var (
	offsetSyntax   = regexp.MustCompile(`^([+-])(\d{1,4}):(\d{1,4})$`)
	zoneNameSyntax = regexp.MustCompile(`^[A-Za-z][\w+-]{0,30}(/[\w+-]{1,30}){0,3}$`)
	zoneNameWord   = regexp.MustCompile(`[a-z]+`)

	// zones has each Zone that was asked for, by its name in lower case.
	zones sync.Map
)

// ParseZone reads an offset such as +08:00, or a name from the IANA database in any case.
// SYSTEM is UTC, whatever the zone of the process.
func ParseZone(name string) (Zone, bool) {
	if zone, ok := zones.Load(strings.ToLower(name)); ok {
		return zone.(Zone), true
	}
	location, ok := findLocation(name)
	if !ok || location == time.UTC {
		return Zone{}, ok
	}
	zone, _ := zones.LoadOrStore(strings.ToLower(location.String()), Zone{location})
	return zone.(Zone), true
}

func findLocation(name string) (*time.Location, bool) {
	if parts := offsetSyntax.FindStringSubmatch(name); parts != nil {
		hours, _ := strconv.Atoi(parts[2])
		minutes, _ := strconv.Atoi(parts[3])
		return fixedLocation(parts[1], hours, minutes)
	}
	lower := strings.ToLower(name)
	switch {
	case lower == "system", lower == "utc":
		return time.UTC, true
	case lower == "local", lower == "localtime", !zoneNameSyntax.MatchString(name):
		return nil, false
	}
	titled := zoneNameWord.ReplaceAllStringFunc(lower, func(word string) string { return strings.ToUpper(word[:1]) + word[1:] })
	for _, spelling := range []string{name, titled, strings.ToUpper(name)} {
		if location, err := time.LoadLocation(spelling); err == nil {
			return location, true
		}
	}
	return nil, false
}

// fixedLocation takes MySQL's range of offsets, which is an hour wider than MariaDB's at each end.
func fixedLocation(sign string, hours, minutes int) (*time.Location, bool) {
	const limit = 14 * time.Hour
	offset := time.Duration(hours)*time.Hour + time.Duration(minutes)*time.Minute
	if sign == "-" {
		offset = -offset
	}
	switch {
	case minutes > 59 || offset > limit || offset <= -limit:
		return nil, false
	case offset == 0:
		return time.UTC, true
	}
	return time.FixedZone(fmt.Sprintf("%s%02d:%02d", sign, hours, minutes), int(offset.Seconds())), true
}

// ZoneOf returns the zone in which a statement's time is given. That of the process never
// counts, so a plain time.Now() is in UTC.
func ZoneOf(now time.Time) Zone {
	if location := now.Location(); location != time.Local && location != time.UTC {
		return Zone{location}
	}
	return Zone{}
}

// IsUTC reports whether z changes no time.
func (z Zone) IsUTC() bool { return z.location == nil }

// IsFixed reports whether z is an offset, whose clocks are never put forward or back.
func (z Zone) IsFixed() bool { return strings.ContainsRune(z.String(), ':') }

// Location returns z for package time.
func (z Zone) Location() *time.Location { return cmp.Or(z.location, time.UTC) }

// String returns the name that ParseZone reads.
func (z Zone) String() string {
	if z.IsUTC() {
		return "+00:00"
	}
	return z.location.String()
}

// Now returns the present in z.
func (z Zone) Now() time.Time { return time.Now().In(z.Location()) }

// Clock returns the DATETIME that the zone's clocks show at t, cut to the given digits.
func (z Zone) Clock(t time.Time, digits int) Value {
	_, offset := t.In(z.Location()).Zone()
	return DateTime(t.Add(time.Duration(offset)*time.Second), digits)
}

// Now returns a statement's time as a column of type t holds it: in UTC for a TIMESTAMP,
// and else as the clocks of its zone show it.
func (t Type) Now(now time.Time) Value {
	if t.Base == TypeTimestamp {
		return DateTime(now, t.Scale)
	}
	return ZoneOf(now).Clock(now, t.Scale)
}

// shifts returns v as a time if z has to convert it. That excludes NULL, the zero date
// and the years far from any TIMESTAMP.
func (z Zone) shifts(v Value) (time.Time, bool) {
	if z.IsUTC() {
		return time.Time{}, false
	}
	t, ok := v.Time()
	return t, ok && t.Year() >= 1969 && t.Year() <= 2106
}

// Local returns what the zone's clocks show at a TIMESTAMP.
func (z Zone) Local(v Value) Value {
	if t, ok := z.shifts(v); ok {
		return z.Clock(t, v.Scale())
	}
	return v
}

// Moment is what a time on a zone's clocks is in UTC.
type Moment struct {
	// UTC is the first time that the clocks show it, or the time at which they skip it.
	UTC Value
	// Skipped is set if the clocks are put forward over it.
	Skipped bool
	// Repeat, if the clocks are put back over it, is the time until they show it again.
	Repeat time.Duration
}

// UTC is the inverse of Local.
func (z Zone) UTC(v Value) Moment {
	clock, ok := z.shifts(v)
	if !ok {
		return Moment{UTC: v}
	}
	// No zone is a day off UTC, and none changes its offset twice in two days.
	const day = 24 * time.Hour
	first, early := z.reading(clock, clock.Add(-day))
	second, late := z.reading(clock, clock.Add(day))
	switch {
	case early && late:
		return Moment{UTC: DateTime(first, v.Scale()), Repeat: second.Sub(first)}
	case early:
		return Moment{UTC: DateTime(first, v.Scale())}
	case late:
		return Moment{UTC: DateTime(second, v.Scale())}
	}
	change, _ := first.In(z.location).ZoneBounds()
	return Moment{UTC: DateTime(change.Add(time.Duration(clock.Nanosecond())), v.Scale()), Skipped: true}
}

// reading converts a clock's time by the offset that holds at another time, and reports
// whether that offset holds at the result too.
func (z Zone) reading(clock, other time.Time) (time.Time, bool) {
	_, assumed := other.In(z.location).Zone()
	t := clock.Add(-time.Duration(assumed) * time.Second)
	_, actual := t.In(z.location).Zone()
	return t, actual == assumed
}

// Stored returns a time of the zone as a column of type t is to be given it. What is no
// date is left for the column to refuse.
func (z Zone) Stored(t Type, v Value) Value {
	if z.IsUTC() || t.Base != TypeTimestamp {
		return v
	}
	if local, clean := t.Temporal(v); clean {
		return z.UTC(local).UTC
	}
	return v
}

// Convert returns a value of one type as a column of another is to be given it.
func (z Zone) Convert(v Value, from, to Type) Value {
	switch from.Base {
	case to.Base:
		return v
	case TypeTimestamp:
		return z.Local(v)
	}
	return z.Stored(to, v)
}
