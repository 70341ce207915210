// Package exactjson reads and writes JSON without the losses that encoding/json
// allows: bytes that are not UTF-8, digits of large integers, the order of members,
// and members that a struct has no field for.
package exactjson

import (
	"encoding/json"
	"reflect"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
)

// Marshal returns an addressable value as JSON, or fault.ErrInvalid if it has no such form.
func Marshal(v reflect.Value) (string, error) {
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
	if Unmarshal(text, back) != nil {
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

// Unmarshal reads JSON into an addressable zero value, or fails with fault.ErrDamaged.
func Unmarshal(text string, v reflect.Value) error {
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
