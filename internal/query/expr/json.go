package expr

import (
	"math"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/exactjson"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

var jsonType = value.Type{Base: value.TypeJSON, Collation: value.PadBinary}

var jsonFunctions = map[string]function{
	"json_valid":         {1, 1, returning(intType, func(a args) value.Value { return value.Bool(validJSON(a.text(0))) }, asIs)},
	"json_quote":         {1, 1, returning(binaryTextType, jsonQuote, asIs)},
	"json_unquote":       {1, 1, returning(binaryTextType, jsonUnquote, asIs)},
	"json_extract":       {2, many, jsonExtract},
	"json_value":         {2, 2, ofJSON(textType, 1, jsonValue)},
	"json_query":         {2, 2, ofJSON(jsonType, 1, jsonQuery)},
	"json_exists":        {2, 2, ofJSON(intType, 1, func(found []*document, _ args) value.Value { return value.Bool(len(found) > 0) })},
	"json_type":          {1, 1, returning(textType, jsonTypeName, asIs)},
	"json_length":        {1, 2, ofJSON(intType, 1, ofFirst(jsonLength))},
	"json_keys":          {1, 2, ofJSON(jsonType, 1, ofFirst(jsonKeys))},
	"json_contains":      {2, 3, ofJSON(intType, 2, jsonContains)},
	"json_contains_path": {3, many, ofJSON(intType, many, ofFirst(jsonContainsPath))},
	"json_array":         {0, many, jsonBuild("[")},
	"json_object":        {0, many, jsonBuild("{")},
	"json_set":           {3, many, jsonModify(true, true)},
	"json_insert":        {3, many, jsonModify(true, false)},
	"json_replace":       {3, many, jsonModify(false, true)},
	"json_remove":        {2, many, ofJSON(jsonType, many, ofFirst(jsonRemove))},
}

var binaryTextType = value.Type{Base: value.TypeVarChar, Collation: value.PadBinary}

// jsonOperation computes a result from the values that a path has selected.
type jsonOperation func(found []*document, a args) value.Value

// document reads an operand as JSON, and warns if it returns nil.
func (a args) document(i int) *document {
	if !a.parsable(i) {
		return nil
	}
	d := parseJSON(a.text(i))
	if d == nil {
		a.warnAs(fault.BadJSON, "%s is not valid JSON", a.v[i].Brief())
	}
	return d
}

// parsable fails if the operands at some positions have too many values to be parsed together.
func (a args) parsable(positions ...int) bool {
	bytes, values := 0, 0
	for _, i := range positions {
		bytes += a.v[i].Size()
	}
	for i := 0; bytes > maxJSONValues && i < len(positions); i++ {
		n, _ := measureJSON(a.text(positions[i]))
		values += n
	}
	if values > maxJSONValues {
		a.fail(fault.New(fault.ErrLimit, "a JSON function takes documents of at most %d values", maxJSONValues))
	}
	return values <= maxJSONValues
}

// path reads an operand as a JSON path, and fails if it cannot.
func (a args) path(i int, wildcards bool) ([]step, bool) {
	// Following the path may take a pass over the document.
	if !a.spend(a.v[0].Size()) {
		return nil, false
	}
	path, err := parsePath(a.v[i])
	if err == nil && !wildcards && hasWildcard(path) {
		err = fault.New(fault.ErrInvalid, "the JSON path %s may not have a wildcard here", a.v[i].Brief())
	}
	if err != nil {
		a.fail(err)
	}
	return path, err == nil
}

func hasWildcard(path []step) bool {
	return slices.ContainsFunc(path, func(s step) bool { return s.each })
}

// ofJSON builds a function of the document in the first argument, or of the
// values in it at the path in argument at, if there is one. A result that is
// text has the document's collation.
func ofJSON(result value.Type, at int, op jsonOperation) builder {
	return func(c *call) (*Compiled, error) {
		info := c.args[0].stringInfo()
		collation := info.Type.Collation
		if info.Type = result; result.Kind() == value.KindText {
			info.Type.Collation = collation
		}
		return c.apply(info, func(a args) value.Value {
			d, path, ok := a.document(0), []step(nil), true
			if a.has(at) {
				path, ok = a.path(at, true)
			}
			if d == nil || !ok {
				return null
			}
			return op(d.find(path), a)
		}, asIs), nil
	}
}

func ofFirst(op func(*document, args) value.Value) jsonOperation {
	return func(found []*document, a args) value.Value {
		if len(found) == 0 {
			return null
		}
		return op(found[0], a)
	}
}

func jsonQuote(a args) value.Value {
	if !a.v[0].Kind().IsString() {
		return null
	}
	return value.Text(quoteJSON(a.text(0)))
}

func jsonUnquote(a args) value.Value {
	if text := strings.Trim(a.text(0), " \t\r\n"); strings.HasPrefix(text, `"`) && validJSON(text) {
		return value.Text(exactjson.Unquote(text))
	}
	return a.v[0]
}

func jsonExtract(c *call) (*Compiled, error) {
	x, err := ofJSON(jsonType, many, ofFirst(func(d *document, a args) value.Value {
		matches, several := &document{raw: "["}, a.has(2)
		size := 0
		for i := 1; i < len(a.v); i++ {
			path, ok := a.path(i, true)
			if !ok {
				return null
			}
			found := d.find(path)
			for _, match := range found {
				size += len(match.source) + len(", ")
			}
			// The result drops the spaces of the source, so only twice the limit is surely too much work.
			if size > 2*value.MaxSize {
				return a.fail(tooLong())
			}
			matches.items, several = append(matches.items, found...), several || hasWildcard(path)
		}
		switch {
		case len(matches.items) == 0:
			return null
		case several:
			if a.has(2) {
				d.sortParts(matches.items)
			}
			return matches.value()
		}
		return matches.items[0].value()
	}))(c)
	x.extracted, x.typedJSON = true, c.arrow
	return x, err
}

// jsonScalar returns what a result of JSON_EXTRACT is as a number: a string
// without its quotes, and true as 1.
func jsonScalar(v value.Value) value.Value {
	if v.String() == "true" {
		return integer(1)
	}
	return jsonUnquote(args{v: []value.Value{v}})
}

func jsonValue(found []*document, _ args) value.Value {
	for _, d := range found {
		switch {
		case d.isArray() || d.isObject():
		case d.isString():
			return value.Text(exactjson.Unquote(d.raw))
		case d.isNumber():
			return value.Text(d.raw)
		case d.raw == "null":
			return null
		default:
			return value.Bool(d.raw == "true")
		}
	}
	return null
}

func jsonQuery(found []*document, _ args) value.Value {
	for _, d := range found {
		if d.isArray() || d.isObject() {
			return value.Text(d.source)
		}
	}
	return null
}

var jsonTypeNames = map[byte]string{'{': "OBJECT", '[': "ARRAY", '"': "STRING", 't': "BOOLEAN", 'f': "BOOLEAN", 'n': "NULL"}

func jsonTypeName(a args) value.Value {
	switch d := a.document(0); {
	case d == nil:
		return null
	case !d.isNumber():
		return value.Text(jsonTypeNames[d.raw[0]])
	case strings.Contains(d.raw, "."):
		return value.Text("DOUBLE")
	}
	return value.Text("INTEGER")
}

func jsonLength(d *document, _ args) value.Value {
	if d.isArray() || d.isObject() {
		return integer(len(d.items))
	}
	return integer(1)
}

func jsonKeys(d *document, _ args) value.Value {
	if !d.isObject() {
		return null
	}
	keys, seen := &document{raw: "["}, map[string]bool{}
	for _, key := range d.keys {
		if !seen[key] {
			keys.items, seen[key] = append(keys.items, &document{raw: key}), true
		}
	}
	return keys.value()
}

func jsonContains(found []*document, a args) value.Value {
	if part := a.document(1); part != nil {
		return value.Bool(len(found) > 0 && found[0].contains(a, part))
	}
	return null
}

func (d *document) contains(call args, part *document) bool {
	switch {
	case !call.spend(len(d.raw) + len(part.raw)):
		return false
	case d.isArray() && part.isArray():
		return !slices.ContainsFunc(part.items, func(item *document) bool { return !d.contains(call, item) })
	case d.isArray():
		return slices.ContainsFunc(d.items, func(item *document) bool { return item.contains(call, part) })
	case d.isObject() && part.isObject():
		for i, key := range part.keys {
			at := step{key: exactjson.Unquote(key)}.position(d)
			if at < 0 || !call.spend(len(d.source)) || !d.items[at].contains(call, part.items[i]) {
				return false
			}
		}
		return true
	case d.isString() && part.isString():
		return exactjson.Unquote(d.raw) == exactjson.Unquote(part.raw)
	case d.isNumber() && part.isNumber():
		return math.Abs(value.Text(d.raw).Float64()-value.Text(part.raw).Float64()) < 1e-12
	}
	return d.raw == part.raw
}

func jsonContainsPath(d *document, a args) value.Value {
	mode, found := strings.ToLower(a.text(1)), 0
	if mode != "one" && mode != "all" {
		return a.warn("JSON_CONTAINS_PATH takes 'one' or 'all', not %s", a.v[1].Brief())
	}
	for i := 2; i < len(a.v); i++ {
		if path, ok := a.path(i, true); ok && len(d.find(path)) > 0 {
			found++
		}
	}
	return value.Bool(found == len(a.v)-2 || mode == "one" && found > 0)
}

// unquoted returns x, with strings bare if it is a JSON_EXTRACT.
func unquoted(x *Compiled) *Compiled {
	if !x.extracted {
		return x
	}
	return apply(x.Info, jsonUnquote, x)
}
