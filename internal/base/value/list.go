package value

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// List returns the TypeList value that holds the elements, in their order.
func List(elements []string) (Value, error) {
	b := []byte{'['}
	for i, element := range elements {
		if !utf8.ValidString(element) {
			return Value{}, invalid("the list element %s is not valid UTF-8", Text(element).Brief())
		}
		if i > 0 {
			b = append(b, ',')
		}
		b = AppendJSONString(b, element)
	}
	return Text(string(append(b, ']'))), nil
}

// Elements returns the strings of a TypeList value; NULL has none.
func (v Value) Elements() ([]string, error) {
	if v.IsNull() {
		return nil, nil
	}
	if elements, ok := appendPlain(make([]string, 0, strings.Count(v.s, `"`)/2), v.s); ok {
		return elements, nil
	}
	// Pointers tell a null element from an empty one.
	var decoded []*string
	ok := utf8.ValidString(v.s) && json.Unmarshal([]byte(v.s), &decoded) == nil && decoded != nil
	elements := make([]string, 0, len(decoded))
	for _, element := range decoded {
		if element != nil {
			elements = append(elements, *element)
		}
	}
	if !ok || len(elements) < len(decoded) {
		return nil, invalid("%s is not a JSON array of strings", v.Brief())
	}
	return elements, nil
}

// HasElement reports whether a TypeList value has an element.
func (v Value) HasElement(element string) (bool, error) {
	var few [16]string
	if elements, ok := appendPlain(few[:0], v.s); ok {
		return slices.Contains(elements, element), nil
	}
	elements, err := v.Elements()
	return slices.Contains(elements, element), err
}

// appendPlain reads a list as List encodes it, unless an element has an escape.
func appendPlain(elements []string, list string) (_ []string, ok bool) {
	if len(list) < len(`[""]`) || list[0] != '[' || !utf8.ValidString(list) {
		return elements, list == "[]"
	}
	for at := 1; at < len(list) && list[at] == '"'; at += 2 {
		start := at + 1
		for at = start; at < len(list) && list[at] >= ' ' && list[at] != '"' && list[at] != '\\'; {
			at++
		}
		if at+1 >= len(list) || list[at] != '"' {
			break
		}
		if elements = append(elements, list[start:at]); list[at+1] != ',' {
			return elements, list[at+1:] == "]"
		}
	}
	return elements, false
}

var jsonEscapes = [...]byte{'\b': 'b', '\t': 't', '\n': 'n', '\f': 'f', '\r': 'r', '"': '"', '\\': '\\'}

// AppendJSONString appends s in quotes, escaping only what JSON requires.
// Unlike encoding/json's, this encoding is fixed, and it is MariaDB's.
func AppendJSONString(b []byte, s string) []byte {
	b = append(b, '"')
	for i := range len(s) {
		switch c := s[i]; {
		case int(c) < len(jsonEscapes) && jsonEscapes[c] != 0:
			b = append(b, '\\', jsonEscapes[c])
		case c < ' ':
			b = fmt.Appendf(b, `\u%04X`, c)
		default:
			b = append(b, c)
		}
	}
	return append(b, '"')
}
