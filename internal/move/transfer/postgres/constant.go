package postgres

import (
	"strconv"
	"strings"
	"time"

	"github.com/relkey/relkey/internal/move/transfer/stage"
)

// constant is the value of an expression in a default or a row.
type constant struct {
	stage.Cell
	// now says that it is the current time, and utc that it is as the clocks of UTC show it.
	now, utc bool
	// typ names the type that it was last cast to, if any.
	typ string
	// sequence names the sequence that gives the value.
	sequence string
}

// cell returns the constant as a column of the type takes it in a time zone.
func (k constant) cell(to Type, zone *time.Location) stage.Cell {
	switch {
	case k.utc:
		k.Cell = stage.Cell{Kind: stage.Text, Text: time.Now().UTC().Format(clockLayout)}
	case k.now && (k.typ == "timestamp" || k.typ == "date"):
		k.Cell = stage.Cell{Kind: stage.Text, Text: time.Now().In(zone).Format(clockLayout)}
	case k.now:
		k.Cell = stage.Cell{Kind: stage.Text, Text: time.Now().In(zone).Format(momentLayout)}
	}
	if k.Kind == stage.Text && !to.Array {
		k.Text = convertTime(k.Text, k.typ, to.Name, zone)
	}
	return k.Cell
}

// nowFunctions gives the type of each function that tells the time.
var nowFunctions = map[string]string{
	"now": "timestamptz", "current_timestamp": "timestamptz", "transaction_timestamp": "timestamptz",
	"statement_timestamp": "timestamptz", "clock_timestamp": "timestamptz",
	"localtimestamp": "timestamp", "current_date": "date",
}

// inUTC is the current time AT TIME ZONE 'UTC'.
var inUTC = constant{now: true, utc: true, typ: "timestamp"}

// maxDepth bounds the brackets of a constant.
const maxDepth = 100

// evaluate reads a whole expression. It knows literals, casts, ARRAY, ||, the
// time and nextval, and reports false for anything else.
func evaluate(tokens []token, depth int) (constant, bool) {
	c := &cursor{tokens}
	result, ok := c.operand(depth)
	for ok && c.accept("||") {
		var right constant
		right, ok = c.operand(depth)
		ok = ok && result.Kind == stage.Text && right.Kind == stage.Text
		result.Text += right.Text
	}
	if result.now && c.accept("at time zone") {
		zone, _ := c.operand(depth)
		result, ok = inUTC, strings.EqualFold(zone.Text, "utc")
	}
	return result, ok && c.done()
}

func literal(s string) (constant, bool) {
	return constant{Cell: stage.Cell{Kind: stage.Text, Text: s}}, true
}

func (c *cursor) operand(depth int) (constant, bool) {
	if depth > maxDepth {
		return constant{}, false
	}
	result, ok := c.primary(depth + 1)
	for c.accept("::") {
		result = result.cast(c.typeName())
	}
	return result, ok
}

func (k constant) cast(to Type) constant {
	if k.Text == "now" && baseTypes[to.Name].Kind().IsTemporal() {
		k = constant{now: true}
	}
	// What has been cut to a date stays one.
	if k.typ != "date" && !to.Array {
		k.typ = to.Name
	}
	return k
}

func (c *cursor) primary(depth int) (constant, bool) {
	if c.peek().is("(") {
		if inner := c.group(); len(inner) == 1 {
			return evaluate(inner[0].rest, depth)
		}
		return constant{}, false
	}
	if c.accept("array") || c.peek().is("[") {
		return array(c.group(), depth)
	}
	if len(c.rest) > 2 && c.peek().text == "pg_catalog" && c.rest[1].is(".") {
		c.rest = c.rest[2:]
	}
	switch t := c.take(); {
	case t.kind == text, t.kind == number, t.is("true"), t.is("false"):
		return literal(t.text)
	case t.is("-") && c.peek().kind == number:
		return literal("-" + c.take().text)
	case t.is("+") && c.peek().kind == number:
		return literal(c.take().text)
	case t.is("null"):
		return constant{Cell: stage.Cell{Kind: stage.Null}}, true
	case t.is("default"):
		return constant{}, true
	case t.kind == word && c.peek().kind == text && t.text != "x":
		typed, _ := literal(c.take().text) // DATE '2025-01-31'
		return typed.cast(Type{Name: t.text}), true
	case t.kind == word, t.kind == quoted:
		return call(t.text, c.group(), depth)
	}
	return constant{}, false
}

func call(function string, arguments []*cursor, depth int) (constant, bool) {
	if typ := nowFunctions[function]; typ != "" {
		return constant{now: true, typ: typ}, true
	}
	if len(arguments) == 0 {
		return constant{}, false
	}
	first, ok := evaluate(arguments[0].until("as").rest, depth)
	switch {
	case !ok:
	case function == "cast" && arguments[0].accept("as"):
		return first.cast(arguments[0].typeName()), true
	case function == "nextval":
		return constant{sequence: sequenceKey(first.Text)}, true
	case function == "chr":
		if code, err := strconv.ParseInt(first.Text, 10, 32); err == nil {
			return literal(string(rune(code)))
		}
	case function == "timezone" && len(arguments) == 2 && strings.EqualFold(first.Text, "utc"):
		second, ok := evaluate(arguments[1].rest, depth)
		return inUTC, ok && second.now
	}
	return constant{}, false
}

// sequenceKey returns the same text for each way to write a sequence's name.
func sequenceKey(name string) string {
	return strings.TrimPrefix(strings.ToLower(strings.ReplaceAll(name, `"`, "")), "public.")
}

var arrayEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// array formats ARRAY[...] as PostgreSQL prints it.
func array(items []*cursor, depth int) (constant, bool) {
	parts := make([]string, len(items))
	for i, item := range items {
		element, ok := evaluate(item.rest, depth)
		switch {
		case !ok || element.Kind == stage.Absent:
			return constant{}, false
		case element.Kind == stage.Null:
			parts[i] = "NULL"
		case item.peek().is("array") || item.peek().is("["):
			parts[i] = element.Text
		default:
			parts[i] = `"` + arrayEscaper.Replace(element.Text) + `"`
		}
	}
	return literal("{" + strings.Join(parts, ",") + "}")
}

// typeAliases gives pg_type's name for the other names of a type.
var typeAliases = map[string]string{
	"smallint": "int2", "integer": "int4", "int": "int4", "bigint": "int8", "boolean": "bool", "real": "float4", "float": "float8",
	"double precision": "float8", "decimal": "numeric", "dec": "numeric", "character": "bpchar", "char": "bpchar", "nchar": "bpchar",
	"character varying": "varchar", "char varying": "varchar", "bit varying": "varbit",
}

// typeName takes a type as SQL writes it. A user's type is not resolved.
func (c *cursor) typeName() Type {
	bare := c.peek().kind == word
	name := c.acceptAny("double precision", "character varying", "char varying", "bit varying")
	if name == "" {
		name = c.name().String()
	}
	t := Type{Name: name, Modifiers: c.modifiers()}
	if alias, ok := typeAliases[name]; ok && bare {
		t.Name = alias
	}
	switch {
	case name == "float" && len(t.Modifiers) > 0 && t.Modifiers[0] <= 24:
		t = Type{Name: "float4"}
	case name == "float":
		t.Modifiers = nil
	case name == "bpchar" && len(t.Modifiers) == 0:
		t.Name = "text"
	case c.accept("with time zone"):
		t.Name += "tz"
	}
	c.accept("without time zone")
	for name == "interval" && c.acceptAny("year", "month", "day", "hour", "minute", "second", "to") != "" {
		c.modifiers()
	}
	for c.accept("array") || c.peek().is("[") {
		t.Array = true
		c.group()
	}
	return t
}

// modifiers takes the numbers in brackets after a type's name.
func (c *cursor) modifiers() []int {
	if !c.peek().is("(") {
		return nil
	}
	var numbers []int
	for _, item := range c.group() {
		if n, ok := item.integer(); ok {
			numbers = append(numbers, n)
		}
	}
	return numbers
}
