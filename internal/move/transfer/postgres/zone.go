package postgres

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// zones are the time zones of a script. A timestamptz gets its offset as it is read,
// so nothing later depends on them.
type zones struct {
	// initial is that of a new session, and local what SET LOCAL has chosen, or nil.
	initial, session, local *time.Location
}

func (z *zones) current() *time.Location {
	if z.local != nil {
		return z.local
	}
	return z.session
}

func (z *zones) reset() { z.session, z.local = z.initial, nil }

// set reads what follows SET TIME ZONE.
func (z *zones) set(c *cursor, local bool) error {
	zone, name := z.initial, c.String()
	if c.acceptAny("default", "local") == "" {
		interval := c.accept("interval")
		zone = findZone(c.acceptAny("-", "+")+c.take().text, interval)
	}
	switch {
	case zone == nil:
		return fault.New(fault.ErrInvalid, "unknown time zone %.60s", name)
	case local:
		z.local = zone
	default:
		z.session, z.local = zone, nil
	}
	return nil
}

// posixZone has the sign (1), hours (2) and minutes (3) of an offset to the west.
var posixZone = regexp.MustCompile(`^(?:[A-Za-z]*|<[^>]*>)([-+]?)(\d\d?)(?::(\d\d))?$`)

// findZone returns nil for an unknown zone. A number of hours and an interval count to
// the east, but any other offset, such as +08:00 or UTC+8, to the west.
func findZone(name string, interval bool) *time.Location {
	const longest = 24
	if hours, err := strconv.ParseFloat(name, 64); err == nil && hours > -longest && hours < longest {
		return time.FixedZone(name, int(hours*time.Hour.Seconds()))
	}
	if parts := posixZone.FindStringSubmatch(name); parts != nil {
		offset := offsetOf(parts[1], parts[2:]...)
		if !interval {
			offset = -offset
		}
		return time.FixedZone(name, int(offset.Seconds()))
	}
	if zone, known := value.ParseZone(name); known {
		return zone.Location()
	}
	return nil
}

// offsetOf adds up hours, minutes and seconds, which may be empty.
func offsetOf(sign string, fields ...string) (offset time.Duration) {
	unit := time.Hour
	for _, field := range fields {
		count, _ := strconv.Atoi(field)
		offset += time.Duration(count) * unit
		unit /= 60
	}
	if sign == "-" {
		return -offset
	}
	return offset
}

// zoneSuffix has the zone after a time (1), with its sign (2), hours, minutes and seconds.
var zoneSuffix = regexp.MustCompile(`:\d\d(?:\.\d+)?( ?(?:Z|UTC|([-+])(\d\d?):?(\d\d)?:?(\d\d)?))$`)

// cutOffset splits a time into what the clock shows and its offset from UTC, if it has one.
func cutOffset(s string) (clock string, offset time.Duration, found bool) {
	if len(s) < 16 || !strings.ContainsAny(s[len(s)-9:], "+-ZU") {
		return s, 0, false
	}
	zone := zoneSuffix.FindStringSubmatch(s)
	if zone == nil {
		return s, 0, false
	}
	return strings.TrimSuffix(s, zone[1]), offsetOf(zone[2], zone[3:]...), true
}

const (
	clockLayout  = "2006-01-02 15:04:05.999999"
	momentLayout = clockLayout + "-07:00:00"
)

// moment reads a timestamptz. It reports false for text such as infinity.
func moment(s string, zone *time.Location) (time.Time, bool) {
	text, offset, found := cutOffset(s)
	v, clean := value.Text(text).ToDateTime()
	clock, valid := v.Time()
	if !clean || !valid {
		return clock, false
	}
	if found {
		return clock.Add(-offset), true
	}
	offsetAt := func(t time.Time) time.Duration {
		_, seconds := t.In(zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	// A time that the clocks show twice has the later offset, and one that they skip the earlier.
	const day = 24 * time.Hour
	offset = offsetAt(clock.Add(day))
	if offsetAt(clock.Add(-offset)) != offset {
		offset = offsetAt(clock.Add(-day))
	}
	return clock.Add(-offset), true
}

// convertTime casts a value between date, timestamp and timestamptz. An empty from is a
// bare literal. Any other value stays as it is.
func convertTime(s, from, to string, zone *time.Location) string {
	switch from {
	case "timestamp":
		s, _, _ = cutOffset(s)
	case "date":
		if v, clean := value.Text(s).ToDateTime(); clean {
			s = v.Date().String()
		}
	}
	if from != "timestamptz" && to != "timestamptz" {
		return s
	}
	at, ok := moment(s, zone)
	switch {
	case !ok:
		return s
	case to == "timestamptz":
		return at.UTC().Format(momentLayout)
	case to == "timestamp", to == "date", to == "time":
		return at.In(zone).Format(clockLayout)
	}
	return s
}
