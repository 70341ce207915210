package schema

import "github.com/relkey/relkey/internal/base/value"

// InZone returns the column as a session in a zone is shown it. A TIMESTAMP's default is held in UTC.
func (c *Column) InZone(zone value.Zone) Column {
	shown := *c
	if c.Type.Base == value.TypeTimestamp && c.Default != nil {
		at, _ := c.Type.Parse(*c.Default) // Resolve has checked it.
		shown.Default = new(c.Type.Format(zone.Local(at)))
	}
	return shown
}
