package jsonfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/relkey/relkey/internal/base/exactjson"
)

// Member is one name and value of a row.
type Member struct {
	Name string
	// Raw is the value's JSON text. Text is the same, or a string's content.
	Raw, Text string
	offset    int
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
		r.split()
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
func (r *Record) split() {
	for m := range exactjson.Members(r.Raw) {
		member := Member{Name: r.unquote(m.Name), Raw: m.Value, Text: m.Value, offset: m.Offset}
		if m.Value[0] == '"' {
			member.Text = r.unquote(m.Value)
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
	text := exactjson.Unquote(quoted)
	if strings.ContainsRune(text, utf8.RuneError) && hasLoneSurrogate(quoted) {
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
