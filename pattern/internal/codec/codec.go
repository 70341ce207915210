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
	switch t := reflect.TypeFor[T](); {
	case t.Kind() == reflect.String:
		return reflect.ValueOf(v).String(), nil
	case isBytes(t):
		return string(reflect.ValueOf(v).Bytes()), nil
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	// Through a pointer, so that a MarshalJSON with a pointer receiver is found.
	if err := encoder.Encode(&v); err != nil {
		return "", fault.New(fault.ErrInvalid, "value cannot be stored: %v", err)
	}
	return strings.TrimSuffix(text.String(), "\n"), nil
}

// Decode returns the value that Encode stored as text, or fault.ErrDamaged if
// text is not a T.
func Decode[T any](text string) (T, error) {
	var v, zero T
	t := reflect.TypeFor[T]()
	switch {
	case t.Kind() == reflect.String:
		reflect.ValueOf(&v).Elem().SetString(text)
		return v, nil
	case isBytes(t):
		reflect.ValueOf(&v).Elem().SetBytes([]byte(text))
		return v, nil
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	// A float64 would round the integers above 2^53 that an interface holds.
	decoder.UseNumber()
	if err := decoder.Decode(&v); err != nil {
		return zero, fault.New(fault.ErrDamaged, "stored value is not a %v: %v", t, err)
	}
	if strings.TrimSpace(text[decoder.InputOffset():]) != "" {
		return zero, fault.New(fault.ErrDamaged, "stored value is not a %v: text follows the JSON value", t)
	}
	return v, nil
}

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}
