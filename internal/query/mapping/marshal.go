package mapping

import (
	"database/sql/driver"
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/relkey/relkey/internal/base/exactjson"
	"github.com/relkey/relkey/internal/base/value"
)

// as returns a value as an interface that its pointer type implements.
func as[I any](v reflect.Value) (I, bool) { return reflect.TypeAssert[I](addressable(v).Addr()) }

// sample returns what the zero value of a Valuer gives, or nil if it gives nothing.
func sample(t reflect.Type) (v driver.Value) {
	// A type that wraps a pointer need not have a usable zero value.
	defer func() { _ = recover() }()
	if valuer, ok := as[driver.Valuer](reflect.New(t).Elem()); ok {
		v, _ = valuer.Value()
	}
	return v
}

func valuerCodec(t reflect.Type, column value.Type) codec {
	like := sample(t)
	return codec{
		func(src reflect.Value) (value.Value, error) {
			valuer, ok := as[driver.Valuer](src)
			if !ok {
				return value.Value{}, fmt.Errorf("%v has no Value method", t)
			}
			v, err := valuer.Value()
			if err != nil {
				return value.Value{}, err
			}
			return fromDriver(v, column)
		},
		func(dst reflect.Value, v value.Value) error {
			dst.SetZero()
			s, _ := as[scanner](dst)
			return s.Scan(toDriver(v, column, like))
		},
	}
}

func fromDriver(v driver.Value, column value.Type) (value.Value, error) {
	switch v := v.(type) {
	case nil:
		return value.Value{}, nil
	case bool:
		return value.Bool(v), nil
	case int64:
		return value.Int(v), nil
	case uint64:
		return value.Uint(v), nil
	case float64:
		return encodeFloat(v, 64, column)
	case string:
		return value.Text(v), nil
	case []byte:
		return value.Bytes(string(v)), nil
	case time.Time:
		return encodeTime(v, column), nil
	}
	return value.Value{}, fmt.Errorf("its Value method returned a %T, which is no driver.Value", v)
}

// toDriver returns v for a Scan method, if possible in the type that Value gives.
func toDriver(v value.Value, column value.Type, like driver.Value) driver.Value {
	_, wantsBool := like.(bool)
	_, wantsString := like.(string)
	t, isTime := timeIn(v)
	switch kind := v.Kind(); {
	case v.IsNull():
		return nil
	case kind.IsInteger() && wantsBool:
		return v.Sign() != 0
	case kind == value.KindInt || kind == value.KindUint && v.Int64() >= 0:
		return v.Int64()
	case kind == value.KindFloat:
		return v.Float64()
	case isTime && kind != value.KindTime:
		return t
	case wantsString:
		return column.Format(v)
	}
	return []byte(column.Format(v))
}

func textCodec(column value.Type) codec {
	return codec{
		func(src reflect.Value) (value.Value, error) {
			m, _ := as[encoding.TextMarshaler](src)
			text, err := m.MarshalText()
			return value.Text(string(text)), err
		},
		func(dst reflect.Value, v value.Value) error {
			dst.SetZero()
			u, _ := as[encoding.TextUnmarshaler](dst)
			return u.UnmarshalText(column.AppendFormat(nil, v))
		},
	}
}

var textType = value.Type{Base: value.TypeText}

func listCodec(element reflect.Type) codec {
	c := formOf(element).codec(element, textType)
	return codec{
		func(src reflect.Value) (value.Value, error) {
			texts := make([]string, src.Len())
			for i := range texts {
				v, err := c.encode(src.Index(i))
				if err != nil {
					return v, err
				} else if v.IsNull() {
					return v, errors.New("a list cannot hold NULL")
				}
				texts[i] = v.String()
			}
			return value.List(texts)
		},
		func(dst reflect.Value, v value.Value) error {
			texts, err := v.Elements()
			if p, plain := reflect.TypeAssert[*[]string](dst.Addr()); plain {
				*p = texts
				return err
			}
			dst.Set(reflect.MakeSlice(dst.Type(), len(texts), len(texts)))
			for i := 0; err == nil && i < len(texts); i++ {
				err = c.decode(dst.Index(i), value.Text(texts[i]))
			}
			return err
		},
	}
}

// emptyAsNil makes a nil slice come back as one from a column that cannot be NULL.
func (c codec) emptyAsNil() codec {
	return codec{c.encode, func(dst reflect.Value, v value.Value) error {
		err := c.decode(dst, v)
		if dst.Len() == 0 {
			dst.SetZero()
		}
		return err
	}}
}

func encodeJSON(src reflect.Value) (value.Value, error) {
	text, err := exactjson.Marshal(addressable(src))
	return value.Text(text), err
}

func decodeJSON(dst reflect.Value, v value.Value) error {
	dst.SetZero()
	return exactjson.Unmarshal(v.String(), dst)
}
