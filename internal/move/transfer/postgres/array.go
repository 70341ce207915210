package postgres

import (
	"encoding/json"
	"strings"

	"github.com/relkey/relkey/internal/base/value"
)

// maxDimensions is PostgreSQL's own limit.
const maxDimensions = 6

// arrayReader turns an array such as {1,NULL,"a b"} into JSON.
type arrayReader struct {
	element Type
	rest    string
	out     []byte
}

func (t Type) arrayJSON(s string) (value.Value, error) {
	a := arrayReader{element: t, rest: strings.TrimSpace(s)}
	if bounds, rest, ok := strings.Cut(a.rest, "="); ok && strings.HasPrefix(bounds, "[") {
		a.rest = rest
	}
	if !a.list(1) || a.rest != "" {
		return value.Value{}, malformed(s, "array")
	}
	return value.Text(string(a.out)), nil
}

func (a *arrayReader) accept(prefix string) bool {
	rest, ok := strings.CutPrefix(strings.TrimLeft(a.rest, " \t\r\n"), prefix)
	a.rest = rest
	return ok
}

func (a *arrayReader) delimiter() string {
	if a.element.Name == "box" {
		return ";"
	}
	return ","
}

func (a *arrayReader) list(depth int) bool {
	if depth > maxDimensions || !a.accept("{") {
		return false
	}
	a.out = append(a.out, '[')
	for first := true; !a.accept("}"); first = false {
		if !first {
			if !a.accept(a.delimiter()) {
				return false
			}
			a.out = append(a.out, ',')
		}
		if a.accept(""); strings.HasPrefix(a.rest, "{") {
			if !a.list(depth + 1) {
				return false
			}
		} else if !a.item() {
			return false
		}
	}
	a.out = append(a.out, ']')
	return true
}

func (a *arrayReader) item() bool {
	stop, isQuoted := a.delimiter()+"}", a.accept(`"`)
	if isQuoted {
		stop = `"`
	}
	var content []byte
	for a.rest != "" && !strings.Contains(stop, a.rest[:1]) {
		if a.rest[0] == '\\' && len(a.rest) > 1 {
			a.rest = a.rest[1:]
		}
		content, a.rest = append(content, a.rest[0]), a.rest[1:]
	}
	if isQuoted {
		a.appendItem(string(content))
		return a.accept(`"`)
	}
	bare := strings.TrimSpace(string(content))
	if strings.EqualFold(bare, "null") {
		a.out = append(a.out, "null"...)
	} else {
		a.appendItem(bare)
	}
	return bare != ""
}

func (a *arrayReader) appendItem(s string) {
	base := baseTypes[a.element.Name]
	truth, isTruth := truths[strings.ToLower(s)]
	switch {
	case a.element.Name == "bool" && isTruth && truth:
		a.out = append(a.out, "true"...)
	case a.element.Name == "bool" && isTruth:
		a.out = append(a.out, "false"...)
	case (base.Kind().IsNumber() && base.Base != value.TypeBit || base.Base == value.TypeJSON) && json.Valid([]byte(s)):
		a.out = append(a.out, s...)
	default:
		a.out = value.AppendJSONString(a.out, s)
	}
}
