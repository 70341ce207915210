package frontend

import (
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

var timeZone = systemVariable("time_zone")

// Zone returns the session's time zone.
func (s *Session) Zone() value.Zone { return s.settings.mode.Zone }

// initialSettings are those of a new session.
func (e *Engine) initialSettings() settings {
	s := newSettings()
	s.mode.Zone, s.values[timeZone] = e.db.Zone(), value.Text(e.db.Zone().String())
	global := timeZone
	global.Global = true
	s.values[global] = s.values[timeZone]
	return s
}

// deriveZone reads time_zone, and respells it as MariaDB shows it.
func (s *settings) deriveZone() error {
	name := s.text("time_zone")
	zone, known := value.ParseZone(name)
	if !known {
		const unknownTimeZone = 1298
		return fault.New(fault.ErrInvalid, "unknown time zone %s", value.Text(name).Brief()).
			Numbered(unknownTimeZone).Worded("Unknown or incorrect time zone: '%s'", name)
	}
	if !zone.IsUTC() || strings.Contains(name, ":") {
		name = zone.String()
	} else {
		name = strings.ToUpper(name)
	}
	s.mode.Zone, s.values[timeZone] = zone, value.Text(name)
	return nil
}
