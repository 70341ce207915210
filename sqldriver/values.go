package sqldriver

import (
	"database/sql/driver"
	"math"
	"reflect"
	"strconv"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// CheckNamedValue lets through the whole range of uint64, which the default
// conversion refuses.
func (c *conn) CheckNamedValue(arg *driver.NamedValue) error {
	if arg.Name != "" {
		return fault.New(fault.ErrUnsupported, "named arguments are not supported; use ?")
	}
	switch arg.Value.(type) {
	case int64, string:
		return nil
	}
	for v := reflect.ValueOf(arg.Value); v.IsValid(); v = v.Elem() {
		if _, converts := reflect.TypeAssert[driver.Valuer](v); converts {
			break
		}
		if v.CanUint() {
			arg.Value = v.Uint()
			return nil
		}
		if v.Kind() != reflect.Pointer {
			break
		}
	}
	return driver.ErrSkip
}

func arguments(args []driver.NamedValue, zone value.Zone) ([]value.Value, error) {
	values := make([]value.Value, len(args))
	for i, arg := range args {
		v, ok := argument(arg.Value, zone)
		if !ok {
			return nil, fault.New(fault.ErrInvalid,
				"argument %d: SQL has no such %T value as %v", i+1, arg.Value, arg.Value)
		}
		values[i] = v
	}
	return values, nil
}

func argument(arg driver.Value, zone value.Zone) (value.Value, bool) {
	switch v := arg.(type) {
	case nil:
		return value.Value{}, true
	case bool:
		return value.Bool(v), true
	case int64:
		return value.Int(v), true
	case uint64:
		return value.Uint(v), true
	case float64:
		return value.Float(v), !math.IsNaN(v) && !math.IsInf(v, 0)
	case string:
		return value.Text(v), true
	case []byte:
		if v == nil {
			return value.Value{}, true
		}
		return value.Bytes(string(v)), true
	case time.Time:
		return timeArgument(v, zone)
	}
	return value.Value{}, false
}

func timeArgument(t time.Time, zone value.Zone) (value.Value, bool) {
	if t.IsZero() {
		return value.Civil{}.DateTime(0), true
	}
	digits := value.MaxDigits
	if t.Nanosecond() < int(time.Microsecond) {
		digits = 0
	}
	v := zone.Clock(t, digits)
	return v, v.Kind() == value.KindDateTime
}

// goValue converts a value of a column of type t for database/sql.
func goValue(t *value.Type, v value.Value, zone value.Zone) driver.Value {
	switch v.Kind() {
	case value.KindNull:
		return nil
	case value.KindInt:
		return v.Int64()
	case value.KindUint:
		if n := v.Uint64(); n > math.MaxInt64 {
			return n
		}
		return v.Int64()
	case value.KindFloat:
		if t.Base == value.TypeFloat {
			// A FLOAT that was given 1.1 is to read 1.1, not 1.100000023841858.
			f, _ := strconv.ParseFloat(t.Format(v), 64)
			return f
		}
		return v.Float64()
	case value.KindBytes:
		return []byte(v.String())
	case value.KindDate, value.KindDateTime:
		if v.Micros() == 0 {
			return time.Time{}
		}
		if clock, ok := v.Time(); ok {
			return inZone(clock, zone)
		}
	case value.KindText:
		if t.Base == value.TypeJSON || t.Base == value.TypeList {
			// Unlike a string, bytes can be scanned into a json.RawMessage.
			return []byte(v.String())
		}
	}
	return v.String()
}

// inZone returns the time at which a zone's clocks first show what a time in UTC does.
func inZone(clock time.Time, zone value.Zone) time.Time {
	if zone.IsUTC() {
		return clock
	}
	// Of the offsets around it, the earlier wins, and it also serves a time that the clocks skip.
	for _, near := range []time.Time{clock.AddDate(0, 0, -1), clock.AddDate(0, 0, 1)} {
		_, offset := near.In(zone.Location()).Zone()
		at := clock.Add(-time.Duration(offset) * time.Second).In(zone.Location())
		if _, actual := at.Zone(); actual == offset {
			return at
		}
	}
	name, offset := clock.AddDate(0, 0, -1).In(zone.Location()).Zone()
	return clock.Add(-time.Duration(offset) * time.Second).In(time.FixedZone(name, offset))
}
