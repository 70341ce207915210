package value

import (
	"encoding/json"
	"fmt"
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

var jsonEscapes = [...]byte{'\b': 'b', '\t': 't', '\n': 'n', '\f': 'f', '\r': 'r', '"': '"', '\\': '\\'}

// AppendJSONString appends s in quotes, escaping only what JSON requires.
// Unlike encoding/json's, this spelling is fixed, and it is MariaDB's.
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
