package schema

import (
	"fmt"
	"slices"
	"sync"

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

// bindZone notes whether the time zone matters to a formula whose value goes into a type.
// The name is that of the zone of its definition.
func (t *Table) bindZone(r *Rules, f *Formula, name string, result value.Type) error {
	for _, d := range r.Generated {
		if d.pinned && (d.readsZone || len(d.virtuals) > 0) && slices.Contains(f.Inputs, d.Column) {
			f.virtuals = append(f.virtuals, d)
		}
	}
	f.readsZone = t.readsZone(f.tree)
	if result.Base == value.TypeTimestamp {
		f.readsZone = f.tree.Op != OpColumn || !t.isTimestamp(f.tree)
	}
	f.Zoned = !f.pinned && (f.readsZone || len(f.virtuals) > 0)
	if name == "" || !f.readsZone {
		return nil
	}
	var known bool
	f.zone, known = value.ParseZone(name)
	if !known {
		return fault.New(fault.ErrUnsupported,
			"an expression needs the time zone %s, which this program does not know; import time/tzdata", name)
	}
	return nil
}

func (t *Table) isTimestamp(n Node) bool {
	column, found := t.Column(n.Text)
	return n.Op == OpColumn && found && t.Columns[column].Type.Base == value.TypeTimestamp
}

// readsZone reports whether a tree's value may depend on the zone.
func (t *Table) readsZone(n Node) bool {
	onlyTimestamps := len(n.Args) > 0 && !slices.ContainsFunc(n.Args, func(arg Node) bool { return !t.isTimestamp(arg) })
	switch {
	case n.Op == OpCall && n.Text == "UNIX_TIMESTAMP":
		return !onlyTimestamps
	case n.Op == OpCall && n.Text == "FROM_UNIXTIME", t.isTimestamp(n):
		return true
	case onlyTimestamps && slices.Contains([]string{OpIs, "=", "<>", "<=>", "<", "<=", ">", ">="}, n.Op):
		return false
	}
	return slices.ContainsFunc(n.Args, t.readsZone)
}

// valueFor computes a formula as a column of a type is to be given it.
func (t *Table) valueFor(f *Formula, to value.Type, row Row, w Writing) (value.Value, error) {
	switch {
	case w.Session && f.Zoned:
		var err error
		row, err = t.inWritersZone(f, row, w)
		if err != nil {
			return value.Value{}, err
		}
	case !w.Session || !f.Volatile:
		w.Now = w.Now.In(f.zone.Location())
	}
	v, err := f.Eval(row, w)
	return value.ZoneOf(w.Now).Convert(v, f.Type, to), err
}

// inWritersZone returns a row with the VIRTUAL columns that f reads as the writer would see them.
func (t *Table) inWritersZone(f *Formula, row Row, w Writing) (Row, error) {
	if len(f.virtuals) > 0 {
		row = slices.Clone(row)
	}
	for _, d := range f.virtuals {
		d.Formula = new(*d.Formula)
		d.Zoned = true
		if err := t.Derive(d, row, w); err != nil {
			return nil, err
		}
	}
	return row, nil
}

// usualOffsets returns the zones that MariaDB takes and that clocks have, the likeliest first.
var usualOffsets = sync.OnceValue(func() (zones []value.Zone) {
	for _, minutes := range []int{0, 30, 45, 15} {
		for hours := range 13 {
			east, _ := value.ParseZone(fmt.Sprintf("+%d:%d", hours, minutes))
			west, _ := value.ParseZone(fmt.Sprintf("-%d:%d", hours, minutes))
			zones = append(zones, east, west)
		}
	}
	farthest, _ := value.ParseZone("+13:00")
	return append(zones, farthest)
})
