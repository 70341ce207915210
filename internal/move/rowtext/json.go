package rowtext

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
)

// objects writes a JSON object for each row.
type objects struct {
	cells
	names   []string
	array   bool
	started bool
}

// newObjects numbers repeated column names, since readers keep only one member
// of each name.
func newObjects(c cells, array bool) *objects {
	o := &objects{cells: c, array: array}
	original, used := map[string]bool{}, map[string]bool{}
	for _, column := range c.columns {
		original[column.Name] = true
	}
	for _, column := range c.columns {
		taken := func(name string) bool { return used[name] || name != column.Name && original[name] }
		name := schema.FreeName(column.Name, taken)
		used[name] = true
		o.names = append(o.names, name)
	}
	return o
}

func (o *objects) begin(b []byte) []byte {
	if o.array {
		return append(b, '[')
	}
	return b
}

func (o *objects) row(b []byte, row []value.Value) []byte {
	if o.array {
		if o.started {
			b = append(b, ',')
		}
		b, o.started = append(b, '\n'), true
	}
	b = append(b, '{')
	for i, v := range row {
		if i > 0 {
			b = append(b, ',')
		}
		b = o.appendValue(append(appendString(b, o.names[i]), ':'), i, v)
	}
	if o.array {
		return append(b, '}')
	}
	return append(b, "}\n"...)
}

func (o *objects) end(b []byte) []byte {
	switch {
	case o.started:
		return append(b, "\n]\n"...)
	case o.array:
		return append(b, "]\n"...)
	default:
		return b
	}
}

func (o *objects) appendValue(b []byte, column int, v value.Value) []byte {
	switch base := o.columns[column].Type.Base; {
	case v.IsNull():
		return append(b, "null"...)
	case v.Kind().IsInteger():
		return v.AppendText(b)
	case v.Kind().IsNumber():
		return append(b, o.text(column, v)...)
	case v.Kind() == value.KindBytes:
		return append(base64.StdEncoding.AppendEncode(append(b, '"'), []byte(v.String())), '"')
	case base == value.TypeJSON || base == value.TypeList:
		var compact bytes.Buffer
		if json.Compact(&compact, []byte(v.String())) == nil {
			return append(b, o.document(compact.String())...)
		}
	}
	return appendString(b, o.text(column, v))
}

func appendString(b []byte, s string) []byte {
	return value.AppendJSONString(b, strings.ToValidUTF8(s, "\ufffd"))
}

// In a row, null is SQL's NULL. So an export puts the document null into a wrapper, and
// likewise each document that looks like such a wrapper.
const wrapperStart, wrapperEnd = `{"$json":`, "}"

var wrappedNull = regexp.MustCompile(`^(\{"\$json":)*null\}*$`)

func (o *objects) document(compact string) string {
	if o.options.Stored {
		return WrapNull(compact)
	}
	return compact
}

// WrapNull returns a compact JSON document as an export has it.
func WrapNull(document string) string {
	if wrappedNull.MatchString(document) {
		return wrapperStart + document + wrapperEnd
	}
	return document
}

// UnwrapNull reverses WrapNull.
func UnwrapNull(document string) string {
	if inner, found := strings.CutPrefix(document, wrapperStart); found && wrappedNull.MatchString(document) {
		return strings.TrimSuffix(inner, wrapperEnd)
	}
	return document
}
