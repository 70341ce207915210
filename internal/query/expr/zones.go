package expr

// A value of type TIMESTAMP is in UTC wherever it is: in a row, in a slot, or as the result
// of Compile. So sorting, grouping and joining tell apart the two times that a zone's clocks
// show alike. As an operand it becomes the DATETIME of the session's zone, and the few
// operations that want it back take it from Compiled.utc.

import (
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// Zone returns the session's time zone.
func (env *Env) Zone() value.Zone { return value.ZoneOf(env.Now) }

func (i Info) isTimestamp() bool { return i.Type.Base == value.TypeTimestamp }

// Local returns a TIMESTAMP as the DATETIME of the session's zone, and anything else as it is.
func (x *Compiled) Local() *Compiled {
	if !x.isTimestamp() {
		return x
	}
	local := &Compiled{Info: x.Info, plain: x.plain, utc: x}
	local.Type.Base = value.TypeDateTime
	local.Eval = func(env *Env, row []value.Value) (value.Value, error) {
		v, err := x.Eval(env, row)
		return env.Zone().Local(v), err
	}
	return local
}

// timestamp undoes Local.
func (x *Compiled) timestamp() *Compiled {
	if x.utc != nil && x.utc.isTimestamp() {
		return x.utc
	}
	return x
}

// asTimestamps undoes Local for operands that meet, if all but NULL are TIMESTAMPs.
func asTimestamps(operands ...*Compiled) []*Compiled {
	timestamps := make([]*Compiled, len(operands))
	for i, x := range operands {
		timestamps[i] = x.timestamp()
	}
	if slices.ContainsFunc(timestamps, func(x *Compiled) bool { return !x.isTimestamp() && x.kind() != value.KindNull }) {
		return operands
	}
	return timestamps
}

// StoredAs returns x as a column of type t is to be given it: in UTC for a TIMESTAMP, and
// in the session's zone for any other. What is no date is left for the column to refuse.
func (x *Compiled) StoredAs(t value.Type) *Compiled {
	switch {
	case t.Base != value.TypeTimestamp:
		return x.Local()
	case x.isTimestamp():
		return x
	case x.utc != nil:
		return x.utc
	}
	return &Compiled{Info: x.Info, Eval: func(env *Env, row []value.Value) (value.Value, error) {
		v, err := x.Eval(env, row)
		local, clean := t.Temporal(v)
		if err != nil || !clean {
			return v, err
		}
		moment := env.Zone().UTC(local)
		if moment.Skipped {
			err = env.Warn(skippedError(env, v))
		}
		return moment.UTC, err
	}}
}

// skippedError has one number as an error and another as a warning, as in MariaDB.
func skippedError(env *Env, v value.Value) *fault.Error {
	const invalidTimestamp = 1299
	err := fault.New(fault.ErrInvalid, "%s is not a valid TIMESTAMP: the clocks of %s skip it", v.Brief(), env.Zone())
	if env.Strict {
		return err.Numbered(fault.TruncatedValue)
	}
	return err.Numbered(invalidTimestamp)
}

func unixTimestamp(c *call) (*Compiled, error) {
	if len(c.args) == 0 {
		return apply(Info{Type: bigintType, NotNull: true}, func(a args) value.Value { return value.Int(a.env.Now.Unix()) }), nil
	}
	x := c.args[0]
	t := secondsType(c.digits(x, value.KindDateTime))
	if x.utc != nil {
		return apply(Info{Type: t}, func(a args) value.Value {
			if at, ok := a.v[0].Time(); ok {
				return inSeconds(at.UnixMicro(), t)
			}
			return integer(0)
		}, x.utc), nil
	}
	return c.apply(Info{Type: t}, func(a args) value.Value {
		if at, ok := a.env.Zone().UTC(a.v[0]).UTC.Time(); ok && isTimestamp(at.UnixMicro()) {
			return inSeconds(at.UnixMicro(), t)
		}
		return null
	}, asDateTime), nil
}

// namedZone is the outcome of value.ParseZone, which is slow for a name that is unknown.
type namedZone struct {
	name  string
	zone  value.Zone
	known bool
}

func (z *namedZone) find(name string) bool {
	if name != z.name {
		z.name = name
		z.zone, z.known = value.ParseZone(name)
	}
	return z.known
}

func convertZone(c *call) (*Compiled, error) {
	type zones struct{ from, to namedZone }
	latest := remembered(true, func(*Env, []value.Value) (*zones, error) { return &zones{}, nil })
	return c.apply(Info{Type: dateTimeType(c.digits(c.args[0], value.KindDateTime))}, func(a args) value.Value {
		z, _ := latest(a.env, nil)
		if !z.from.find(a.text(1)) || !z.to.find(a.text(2)) {
			return null
		}
		at, _ := z.from.zone.UTC(a.v[0]).UTC.Time()
		if micros := at.UnixMicro(); micros == 0 || !isTimestamp(micros) {
			return a.v[0]
		}
		return z.to.zone.Clock(at, value.MaxDigits)
	}, asFullDate, asIs), nil
}
