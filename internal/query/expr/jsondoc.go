package expr

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/exactjson"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

const (
	// maxJSONDepth is MariaDB's limit on the nesting of arrays and objects.
	maxJSONDepth = 31
	// maxJSONValues bounds the documents of one call. Each value takes about 100 bytes once it is parsed.
	maxJSONValues = 2_000_000
	maxPathSteps  = 1000
)

// document is a JSON value that keeps the order of keys and the text of scalars.
type document struct {
	// raw is a scalar as written, or the opening bracket of an array or object.
	raw string
	// source is the whole value as written.
	source string
	// keys are an object's keys as written, with their quotes.
	keys  []string
	items []*document
}

func (d *document) isArray() bool  { return d.raw == "[" }
func (d *document) isObject() bool { return d.raw == "{" }
func (d *document) isString() bool { return d.raw[0] == '"' }
func (d *document) isNumber() bool { return d.raw[0] == '-' || isDigit(rune(d.raw[0])) }

// measureJSON returns about how many values a text has, and how deep they are nested.
func measureJSON(text string) (values, depth int) {
	var scanner exactjson.Scanner
	exactjson.Scan(&scanner, strings.TrimSpace(text))
	return scanner.Values, scanner.Depth
}

func validJSON(text string) bool {
	_, depth := measureJSON(text)
	return depth <= maxJSONDepth && json.Valid([]byte(text))
}

// parseJSON returns nil if text is not valid.
func parseJSON(text string) *document {
	if !json.Valid([]byte(text)) {
		return nil
	}
	d, _ := readJSON(text, 0)
	return d
}

// readJSON takes the first value from text that is known to be valid.
func readJSON(text string, depth int) (d *document, rest string) {
	text = strings.TrimLeft(text, exactjson.Filler)
	if text[0] != '[' && text[0] != '{' {
		scalar, rest := exactjson.Cut(text)
		return &document{raw: scalar, source: scalar}, rest
	}
	if depth == maxJSONDepth {
		return nil, ""
	}
	d, rest = &document{raw: text[:1]}, text[1:]
	for {
		rest = strings.TrimLeft(rest, exactjson.Filler)
		if rest[0] == ']' || rest[0] == '}' {
			d.source = text[:len(text)-len(rest)+1]
			return d, rest[1:]
		}
		if d.isObject() {
			var key string
			key, rest = exactjson.Cut(rest)
			d.keys = append(d.keys, key)
		}
		var item *document
		item, rest = readJSON(rest, depth+1)
		if item == nil {
			return nil, ""
		}
		d.items = append(d.items, item)
	}
}

func quoteJSON(s string) string { return string(value.AppendJSONString(nil, s)) }

// append adds d as MariaDB prints results, with a space after each comma and colon.
func (d *document) append(b []byte) []byte {
	b = append(b, d.raw...)
	for i, item := range d.items {
		if i > 0 {
			b = append(b, ", "...)
		}
		if d.isObject() {
			b = append(append(b, d.keys[i]...), ": "...)
		}
		b = item.append(b)
	}
	return append(b, d.closing()...)
}

func (d *document) value() value.Value { return value.Text(string(d.append(nil))) }

// step is one leg of a JSON path.
type step struct {
	key           string
	index         int
	inArray, each bool
}

var stepSyntax = regexp.MustCompile(`^\s*(?:\.(\*|"(?:[^"\\]|\\.)*"|[^.\[*"\s]+)|\[\s*(\*|last|-?\d{1,9})\s*\])`)

func parsePath(path value.Value) ([]step, error) {
	rest, ok := strings.CutPrefix(strings.TrimSpace(path.String()), "$")
	var steps []step
	for ok && rest != "" {
		match := stepSyntax.FindStringSubmatch(rest)
		ok = match != nil
		if !ok {
			break
		}
		if len(steps) == maxPathSteps {
			return nil, fault.New(fault.ErrLimit, "a JSON path has more than %d steps", maxPathSteps)
		}
		s := step{key: match[1], inArray: match[2] != "", each: match[1] == "*" || match[2] == "*"}
		s.index, _ = strconv.Atoi(strings.Replace(match[2], "last", "-1", 1))
		if strings.HasPrefix(s.key, `"`) {
			s.key = exactjson.Unquote(s.key)
		}
		steps, rest = append(steps, s), rest[len(match[0]):]
	}
	if !ok {
		return nil, fault.New(fault.ErrUnsupported, "the JSON path %s is not supported: write $ and then .key, .*, [n] or [*]", path.Brief())
	}
	return steps, nil
}

// position returns the first item of d that s selects, or -1.
func (s step) position(d *document) int {
	for i := range d.items {
		if s.selects(d, i) {
			return i
		}
	}
	return -1
}

func (s step) selects(d *document, i int) bool {
	if s.inArray {
		return d.isArray() && (s.each || i == s.index || i == len(d.items)+s.index)
	}
	return d.isObject() && (s.each || exactjson.Unquote(d.keys[i]) == s.key)
}

// wraps reports whether s is [0] on what is no array, which selects the value itself.
func (s step) wraps(d *document) bool { return s.inArray && !s.each && s.index == 0 && !d.isArray() }

// find returns the values at a path.
func (d *document) find(path []step) []*document {
	switch {
	case len(path) == 0:
		return []*document{d}
	case path[0].wraps(d):
		return d.find(path[1:])
	}
	var found []*document
	for i, item := range d.items {
		if path[0].selects(d, i) {
			found = append(found, item.find(path[1:])...)
		}
	}
	return found
}

// sortParts puts some values that lie within d into the order in which d has them.
func (d *document) sortParts(parts []*document) {
	places := map[*document]int{}
	for _, part := range parts {
		places[part] = 0
	}
	place := 0
	var visit func(*document)
	visit = func(node *document) {
		if _, wanted := places[node]; wanted {
			place++
			places[node] = place
		}
		for _, item := range node.items {
			visit(item)
		}
	}
	visit(d)
	slices.SortFunc(parts, func(a, b *document) int { return places[a] - places[b] })
}
