package schema

import (
	"slices"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// InZone returns the column as a session in a zone is shown it. A TIMESTAMP's default is held in UTC.
func (c *Column) InZone(zone value.Zone) Column {
	shown := *c
	if c.Type.Base == value.TypeTimestamp && c.Default != nil {
		at, _ := c.Type.Parse(*c.Default) // Resolve has checked it.
		shown.Default = new(c.Type.Format(zone.Local(at)))
	}
	return shown
}

// pinZone makes a CHECK or a generated column work in the zone in which it was defined. It
// must hold as long as the row is stored, so all writers have to agree, whatever their own zones.
func (t *Table) pinZone(f *Formula, name string, result value.Type) error {
	isTimestamp := func(column int) bool { return t.Columns[column].Type.Base == value.TypeTimestamp }
	if name == "" || result.Base != value.TypeTimestamp && !slices.ContainsFunc(f.Inputs, isTimestamp) && !callsUnixTime(f.tree) {
		return nil
	}
	var known bool
	if f.zone, known = value.ParseZone(name); !known {
		return fault.New(fault.ErrUnsupported, "an expression needs the time zone %s, which this program does not know; import time/tzdata", name)
	}
	return nil
}

func callsUnixTime(n Node) bool {
	return n.Op == OpCall && (n.Text == "UNIX_TIMESTAMP" || n.Text == "FROM_UNIXTIME") || slices.ContainsFunc(n.Args, callsUnixTime)
}

// valueFor computes a formula as a column of a type is to be given it.
func (f *Formula) valueFor(to value.Type, row Row, now time.Time) (value.Value, error) {
	if !f.zone.IsUTC() {
		now = now.In(f.zone.Location())
	}
	v, err := f.Eval(row, now)
	return value.ZoneOf(now).Convert(v, f.Type, to), err
}
