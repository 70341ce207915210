package mapping

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"time"

	"github.com/relkey/relkey/internal/base/value"
)

// codec converts between one Go type and one column type. The store still checks
// what encode gives against the column.
type codec struct {
	encode func(reflect.Value) (value.Value, error)
	// decode needs a settable destination.
	decode func(reflect.Value, value.Value) error
}

var errNull = errors.New("cannot hold NULL; make it a pointer or a sql.Null, or add the option nullzero")

// newCodec returns the codec of type t, whose unwrapped type has form f.
func newCodec(t reflect.Type, f form, column value.Type, nullable bool) codec {
	base, wrapped := unwrap(t)
	c := f.codec(base, column)
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return c.behindPointer()
	case wrapped:
		return c.besideValid()
	case f == formValuer:
		return c
	case nullable && (kind == reflect.Slice || kind == reflect.Map || kind == reflect.Interface):
		return c.zeroAsNull()
	}
	return codec{c.encode, func(dst reflect.Value, v value.Value) error {
		if v.IsNull() {
			return errNull
		}
		return c.decode(dst, v)
	}}
}

func (c codec) zeroAsNull() codec {
	return codec{
		func(src reflect.Value) (value.Value, error) {
			if isZero(src) {
				return value.Value{}, nil
			}
			return c.encode(src)
		},
		func(dst reflect.Value, v value.Value) error {
			if v.IsNull() {
				dst.SetZero()
				return nil
			}
			return c.decode(dst, v)
		},
	}
}

// isZero also knows the zero time when it has a location.
func isZero(v reflect.Value) bool {
	return v.IsZero() || v.Type() == timeType && timeOf(v).IsZero()
}

func (c codec) behindPointer() codec {
	return codec{
		func(src reflect.Value) (value.Value, error) { return c.encode(src.Elem()) },
		func(dst reflect.Value, v value.Value) error {
			dst.Set(reflect.New(dst.Type().Elem()))
			return c.decode(dst.Elem(), v)
		},
	}.zeroAsNull()
}

func (c codec) besideValid() codec {
	return codec{
		func(src reflect.Value) (value.Value, error) {
			if !src.Field(1).Bool() {
				return value.Value{}, nil
			}
			return c.encode(src.Field(0))
		},
		func(dst reflect.Value, v value.Value) error {
			dst.Field(1).SetBool(true)
			return c.decode(dst.Field(0), v)
		},
	}.zeroAsNull()
}

func (f form) codec(t reflect.Type, column value.Type) codec {
	switch f {
	case formBool:
		return codec{encodeBool, decodeBool}
	case formInt:
		if t == durationType && column.Base == value.TypeTime {
			return codec{encodeDuration, decodeDuration}
		}
		return codec{encodeInt, decodeInt}
	case formUint:
		return codec{encodeUint, decodeUint}
	case formFloat:
		return floatCodec(t.Bits(), column)
	case formComplex:
		return codec{encodeComplex, decodeComplex}
	case formString:
		return stringCodec(column)
	case formBytes:
		return codec{encodeBytes, decodeBytes}
	case formTime:
		encode := func(src reflect.Value) (value.Value, error) { return encodeTime(timeOf(src), column), nil }
		return codec{encode, decodeTime}
	case formPoint:
		return codec{encodePoint, decodePoint}
	case formValuer:
		return valuerCodec(t, column)
	case formText:
		return textCodec(column)
	case formList:
		return listCodec(t.Elem())
	}
	return codec{encodeJSON, decodeJSON}
}

func misfit(dst reflect.Value, v value.Value) error {
	return fmt.Errorf("%v cannot hold %s", dst.Type(), v.Brief())
}

func encodeBool(src reflect.Value) (value.Value, error) { return value.Bool(src.Bool()), nil }

func decodeBool(dst reflect.Value, v value.Value) error {
	dst.SetBool(v.Sign() != 0)
	return nil
}

func encodeInt(src reflect.Value) (value.Value, error) { return value.Int(src.Int()), nil }

// integer returns v as KindInt or KindUint, if it is a whole number.
func integer(v value.Value) (value.Value, bool) {
	if v.Kind().IsInteger() {
		return v, true
	}
	n, whole := v.Integer()
	return n, whole && v.IsNumeric()
}

func decodeInt(dst reflect.Value, v value.Value) error {
	n, ok := integer(v)
	if !ok || n.Kind() == value.KindUint && n.Int64() < 0 || dst.OverflowInt(n.Int64()) {
		return misfit(dst, v)
	}
	dst.SetInt(n.Int64())
	return nil
}

func encodeUint(src reflect.Value) (value.Value, error) { return value.Uint(src.Uint()), nil }

func decodeUint(dst reflect.Value, v value.Value) error {
	n, ok := integer(v)
	if !ok || n.Sign() < 0 || dst.OverflowUint(n.Uint64()) {
		return misfit(dst, v)
	}
	dst.SetUint(n.Uint64())
	return nil
}

func encodeDuration(src reflect.Value) (value.Value, error) {
	d := time.Duration(src.Int())
	v := value.TimeOf(d.Microseconds(), value.MaxDigits)
	if v.Micros() != d.Microseconds() {
		return v, fmt.Errorf("%v is out of range for TIME", d)
	}
	return v, nil
}

func decodeDuration(dst reflect.Value, v value.Value) error {
	dst.SetInt(v.Micros() * int64(time.Microsecond))
	return nil
}

func floatCodec(bits int, column value.Type) codec {
	return codec{
		func(src reflect.Value) (value.Value, error) { return encodeFloat(src.Float(), bits, column) },
		func(dst reflect.Value, v value.Value) error {
			if dst.OverflowFloat(v.Float64()) {
				return misfit(dst, v)
			}
			dst.SetFloat(v.Float64())
			return nil
		},
	}
}

// encodeFloat gives an exact column the digits that the programmer wrote.
func encodeFloat(f float64, bits int, column value.Type) (value.Value, error) {
	switch kind := column.Kind(); {
	case f-f != 0:
		return value.Value{}, fmt.Errorf("%v cannot be stored or compared", f)
	case kind == value.KindDecimal || kind.IsInteger():
		return value.ParseDecimal(strconv.FormatFloat(f, 'f', -1, bits))
	case column.Base == value.TypeFloat && float32(f)-float32(f) == 0:
		return column.Float(f), nil
	}
	return value.Float(f), nil
}

func encodeComplex(src reflect.Value) (value.Value, error) {
	return value.Text(strconv.FormatComplex(src.Complex(), 'g', -1, src.Type().Bits())), nil
}

func decodeComplex(dst reflect.Value, v value.Value) error {
	c, err := strconv.ParseComplex(v.String(), dst.Type().Bits())
	dst.SetComplex(c)
	return err
}

func stringCodec(column value.Type) codec {
	return codec{
		func(src reflect.Value) (value.Value, error) { return value.Text(src.String()), nil },
		func(dst reflect.Value, v value.Value) error {
			dst.SetString(column.Format(v))
			return nil
		},
	}
}

func encodeBytes(src reflect.Value) (value.Value, error) {
	return value.Bytes(string(addressable(src).Bytes())), nil
}

func decodeBytes(dst reflect.Value, v value.Value) error {
	switch text := v.String(); {
	case dst.Kind() == reflect.Slice:
		dst.SetBytes([]byte(text))
	case len(text) == dst.Len():
		copy(dst.Bytes(), text)
	default:
		return misfit(dst, v)
	}
	return nil
}

// addressable returns v, or a copy of it whose pointer methods can be called.
func addressable(v reflect.Value) reflect.Value {
	if v.CanAddr() {
		return v
	}
	duplicate := reflect.New(v.Type()).Elem()
	duplicate.Set(v)
	return duplicate
}

func timeOf(src reflect.Value) time.Time {
	if src.Type() != timeType {
		src = src.Convert(timeType)
	}
	t, _ := reflect.TypeAssert[time.Time](src)
	return t
}

func encodeTime(t time.Time, column value.Type) value.Value {
	switch {
	case column.Base == value.TypeTimestamp && t.IsZero():
		return column.Zero() // The year 1 is outside a TIMESTAMP's range.
	case column.Base == value.TypeDate:
		// Local midnight may be the day before in UTC.
		year, month, day := t.Date()
		t = time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	}
	return value.DateTime(t, value.MaxDigits)
}

// timeIn returns a date or time, and the zero time for 0000-00-00.
func timeIn(v value.Value) (time.Time, bool) {
	t, ok := v.Time()
	if !ok || t.IsZero() {
		return time.Time{}, ok || v.Kind().IsTemporal() && v.Civil() == value.Civil{}
	}
	return t, true
}

func decodeTime(dst reflect.Value, v value.Value) error {
	t, ok := timeIn(v)
	if !ok {
		return misfit(dst, v)
	}
	if p, plain := reflect.TypeAssert[*time.Time](dst.Addr()); plain {
		*p = t
	} else {
		dst.Set(reflect.ValueOf(t).Convert(dst.Type()))
	}
	return nil
}

func encodePoint(src reflect.Value) (value.Value, error) {
	return value.Point{X: src.Field(0).Float(), Y: src.Field(1).Float()}.Value(), nil
}

func decodePoint(dst reflect.Value, v value.Value) error {
	p, err := v.Point()
	dst.Field(0).SetFloat(p.X)
	dst.Field(1).SetFloat(p.Y)
	return err
}
