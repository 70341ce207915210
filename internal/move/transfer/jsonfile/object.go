package jsonfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Member is one name and value of a row.
type Member struct {
	Name string
	// Raw is the value's JSON text. Text is the same, or a string's content.
	Raw, Text string
	offset    int
}

// extent finds where a value ends, across several pieces of text.
type extent struct {
	depth             int
	inString, escaped bool
	byLine            bool
}

// scan returns how much of text belongs to the value, and whether it ends there.
func (e *extent) scan(text []byte) (n int, done bool) {
	for i, c := range text {
		switch {
		case e.byLine:
			if c == '\n' || c == '\r' {
				return i, true
			}
		case e.escaped:
			e.escaped = false
		case e.inString:
			e.escaped, e.inString = c == '\\', c != '"'
			if !e.inString && e.depth == 0 {
				return i + 1, true
			}
		case c == '"':
			e.inString = true
		case c == '{' || c == '[':
			e.depth++
		case e.depth == 0 && (c == '}' || c == ']' || c == ',' || c == '\n'):
			return i, true
		case c == '}' || c == ']':
			if e.depth--; e.depth == 0 {
				return i + 1, true
			}
		}
	}
	return len(text), false
}

// parse fills the record from the text of one value at the given place.
func (r *Record) parse(raw string, line, column int) {
	raw = strings.TrimRight(raw, " \t")
	if strings.HasSuffix(raw, "},") {
		raw = raw[:len(raw)-1]
	}
	*r = Record{Line: line, Column: column, Raw: raw, Members: r.Members[:0]}
	text := []byte(raw)
	switch {
	case !json.Valid(text):
		r.describeSyntax(text)
	case raw[0] != '{':
		r.Problem = fmt.Sprintf("a row must be a JSON object, not %.30s", strings.Join(strings.Fields(raw), " "))
	default:
		r.split(text)
	}
}

const incomplete = "the row is not complete; is the file truncated?"

func (r *Record) describeSyntax(text []byte) {
	err := json.Unmarshal(text, new(json.RawMessage))
	r.Problem = "not valid JSON: " + err.Error()
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		r.Line, r.Column = placeAfter(text[:max(syntax.Offset-1, 0)], r.Line, r.Column)
	}
	switch {
	case strings.Contains(r.Problem, "unexpected end"):
		r.Problem = incomplete
	case strings.Contains(r.Problem, "character 'N'"), strings.Contains(r.Problem, "character 'I'"):
		r.Problem = "not valid JSON: it has no NaN, Infinity or None; write null"
	case strings.Contains(r.Problem, "character '}' looking for beginning of object key"):
		r.Problem = "not valid JSON: there is a comma before the closing brace"
	}
}

// split finds the members of a valid object.
func (r *Record) split(text []byte) {
	at := 1
	take := func() (start int, raw string) {
		for strings.IndexByte(" \t\r\n:,", text[at]) >= 0 {
			at++
		}
		start = at
		n, _ := new(extent).scan(text[at:])
		at += n
		return start, strings.TrimSpace(r.Raw[start:at])
	}
	for {
		_, name := take()
		if name == "" {
			return
		}
		member := Member{Name: r.unquote(name)}
		member.offset, member.Raw = take()
		if member.Text = member.Raw; member.Raw[0] == '"' {
			member.Text = r.unquote(member.Raw)
		}
		r.Members = append(r.Members, member)
	}
}

// unquote decodes a valid JSON string. What has no UTF-8 form is a problem of
// the row, where encoding/json would put U+FFFD in its place.
func (r *Record) unquote(quoted string) string {
	if !strings.Contains(quoted, `\`) || !utf8.ValidString(quoted) {
		return quoted[1 : len(quoted)-1]
	}
	var text string
	if err := json.Unmarshal([]byte(quoted), &text); err != nil || strings.ContainsRune(text, utf8.RuneError) && hasLoneSurrogate(quoted) {
		r.Problem = fmt.Sprintf("the string %.40s holds half of a surrogate pair", quoted)
	}
	return text
}

func hasLoneSurrogate(quoted string) bool {
	code := func(at int) rune {
		if !strings.HasPrefix(quoted[at:], `\u`) {
			return 0
		}
		number, _ := strconv.ParseInt(quoted[at+2:at+6], 16, 32)
		return rune(number)
	}
	for i := 0; i < len(quoted); i++ {
		if quoted[i] != '\\' {
			continue
		}
		if first := code(i); utf16.IsSurrogate(first) {
			if utf16.DecodeRune(first, code(i+6)) == utf8.RuneError {
				return true
			}
			i += 6
		}
		i++
	}
	return false
}
