// Package codec turns typed payloads into the text that is stored, and back.
// Strings and byte slices are stored as they are, and all else as JSON.
package codec

import (
	"encoding/json"
	"reflect"
	"strings"

	"github.com/relkey/relkey/internal/fault"
)

// Encode returns the stored form of v, or fault.ErrInvalid if it has none.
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
	text, err := marshal(v)
	if err == nil && losesBytes(text, v.Type()) {
		return "", fault.New(fault.ErrInvalid, "value cannot be stored: one of its strings is not UTF-8; use []byte")
	}
	return text, err
}

// losesBytes reports whether JSON has replaced bytes that are not UTF-8. It writes
// an escape for those, but the character itself once the value has been read back.
func losesBytes(text string, t reflect.Type) bool {
	const replacement = `\ufffd`
	n := strings.Count(text, replacement)
	if n == 0 {
		return false
	}
	back := reflect.New(t).Elem()
	if DecodeValue(text, back) != nil {
		return false
	}
	again, err := marshal(back)
	return err == nil && strings.Count(again, replacement) < n
}

func marshal(v reflect.Value) (string, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	// Through a pointer, so that a MarshalJSON with a pointer receiver is found.
	if err := encoder.Encode(v.Addr().Interface()); err != nil {
		return "", fault.New(fault.ErrInvalid, "value cannot be stored: %v", err)
	}
	return strings.TrimSuffix(text.String(), "\n"), nil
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
	decoder := json.NewDecoder(strings.NewReader(text))
	// A float64 would round the integers above 2^53 that an interface holds.
	decoder.UseNumber()
	if err := decoder.Decode(v.Addr().Interface()); err != nil {
		return fault.New(fault.ErrDamaged, "stored value is not a %v: %v", v.Type(), err)
	}
	if strings.TrimSpace(text[decoder.InputOffset():]) != "" {
		return fault.New(fault.ErrDamaged, "stored value is not a %v: text follows the JSON value", v.Type())
	}
	return nil
}

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}
