package exactjson

import (
	"encoding/json"
	"iter"
	"strings"
)

// Filler is what may stand between the names and values of valid JSON.
const Filler = " \t\r\n,:"

// Scanner finds where a JSON value ends, by its brackets and quotes alone. The value
// may come in pieces, and need not be valid. encoding/json's tokens would not do: they
// lose how a string was escaped, and cannot go on after a broken value.
type Scanner struct {
	// Values is about how many values the arrays and objects hold, and Depth how deep they nest.
	Values, Depth int

	level             int
	inString, escaped bool
}

// Scan gives s the next piece of a value. It returns how much of the text belongs
// to the value, and whether the value ends there.
func Scan[T string | []byte](s *Scanner, text T) (n int, done bool) {
	for i := range len(text) {
		switch c := text[i]; {
		case s.escaped:
			s.escaped = false
		case s.inString:
			s.escaped, s.inString = c == '\\', c != '"'
			if !s.inString && s.level == 0 {
				return i + 1, true
			}
		case c == '"':
			s.inString = true
		case c == '{' || c == '[':
			s.level++
			s.Values++
			s.Depth = max(s.Depth, s.level)
		case s.level == 0 && (c == '}' || c == ']' || c == ',' || c == '\n'):
			return i, true
		case c == ',':
			s.Values++
		case c == '}' || c == ']':
			s.level--
			if s.level == 0 {
				return i + 1, true
			}
		}
	}
	return len(text), false
}

// Cut takes the next name or value, as written, from a part of valid JSON.
// At a closing bracket it is "".
func Cut(text string) (raw, rest string) {
	text = strings.TrimLeft(text, Filler)
	n, _ := Scan(new(Scanner), text)
	return strings.TrimSpace(text[:n]), text[n:]
}

// Member is a member of an object, as written.
type Member struct {
	// Name has its quotes.
	Name, Value string
	// Offset is where Value starts in the object's text.
	Offset int
}

// Members yields the members of a valid object, in their order.
func Members(object string) iter.Seq[Member] {
	return func(yield func(Member) bool) {
		_, rest, _ := strings.Cut(object, "{")
		for {
			var m Member
			m.Name, rest = Cut(rest)
			rest = strings.TrimLeft(rest, Filler)
			m.Offset = len(object) - len(rest)
			m.Value, rest = Cut(rest)
			if m.Name == "" || !yield(m) {
				return
			}
		}
	}
}

// Unquote returns the content of a valid JSON string.
func Unquote(quoted string) string {
	if !strings.Contains(quoted, `\`) {
		return quoted[1 : len(quoted)-1]
	}
	var text string
	_ = json.Unmarshal([]byte(quoted), &text) // It is valid.
	return text
}
