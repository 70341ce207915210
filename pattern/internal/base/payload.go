package base

import (
	"reflect"

	"github.com/relkey/relkey/internal/base/exactjson"
)

// Encode returns the stored form of v, or fault.ErrInvalid if it has none.
// Strings and byte slices are stored as they are, and all else as JSON.
func Encode[T any](v T) (string, error) {
	return EncodeValue(reflect.ValueOf(&v).Elem())
}

// EncodeValue is Encode for an addressable value, such as a field of a struct.
func EncodeValue(v reflect.Value) (string, error) {
	switch {
	case v.Kind() == reflect.String:
		return v.String(), nil
	case isBytes(v.Type()):
		return string(v.Bytes()), nil
	}
	return exactjson.Marshal(v)
}

// Decode returns the value that Encode stored as text, or fault.ErrDamaged if
// text is not a T.
func Decode[T any](text string) (T, error) {
	var v, zero T
	if err := DecodeValue(text, reflect.ValueOf(&v).Elem()); err != nil {
		return zero, err
	}
	return v, nil
}

// DecodeValue is Decode into an addressable zero value.
func DecodeValue(text string, v reflect.Value) error {
	switch {
	case v.Kind() == reflect.String:
		v.SetString(text)
		return nil
	case isBytes(v.Type()):
		v.SetBytes([]byte(text))
		return nil
	}
	return exactjson.Unmarshal(text, v)
}

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}
