package ansi

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
)

// functions gives relkey's name for those that mean the same, by name and number of arguments.
var functions = map[string]string{
	"lower/1": "LOWER", "upper/1": "UPPER", "trim/1": "TRIM", "btrim/1": "TRIM", "ltrim/1": "LTRIM", "rtrim/1": "RTRIM",
	"length/1": "CHAR_LENGTH", "char_length/1": "CHAR_LENGTH", "character_length/1": "CHAR_LENGTH",
	"octet_length/1": "LENGTH", "replace/3": "REPLACE", "md5/1": "MD5", "json_valid/1": "JSON_VALID",
	"abs/1": "ABS", "round/1": "ROUND", "round/2": "ROUND", "floor/1": "FLOOR", "ceil/1": "CEILING", "ceiling/1": "CEILING",
	"nullif/2": "NULLIF", "ifnull/2": "IFNULL", "current_date/0": "CURDATE",
	"gen_random_uuid/0": "UUID", "uuid_generate_v4/0": "UUID", "uuidv4/0": "UUID", "random/0": "RAND",
}

// sqliteClocks gives relkey's name for the functions that tell the time when they are given 'now'.
var sqliteClocks = map[string]string{"date": "CURDATE", "datetime": "NOW", "unixepoch": "UNIX_TIMESTAMP"}

// call reads the arguments after the opening parenthesis.
func (p *parser) call(name string) expr.Expr {
	if name == "cast" {
		e := p.expression(0)
		p.expect("as")
		e = p.cast(e)
		p.expect(")")
		return e
	}
	if p.tokens.Accept(")") {
		return p.function(name, nil)
	}
	if name == "trim" {
		p.tokens.Accept("both", "from")
	}
	return p.function(name, p.list(")"))
}

func (p *parser) function(name string, args []expr.Expr) expr.Expr {
	switch own := functions[name+"/"+strconv.Itoa(len(args))]; {
	case name == "random" && p.dialect == SQLite:
	case own != "":
		return &expr.Call{Name: own, Args: args}
	case sqliteClocks[name] != "" && len(args) == 1 && strings.EqualFold(args[0].String(), "'now'"):
		return &expr.Call{Name: sqliteClocks[name]}
	case name == "json_extract" && len(args) == 2 && p.dialect == SQLite:
		return p.sqliteExtract(args[0], args[1])
	case name == "coalesce":
		return &expr.Call{Name: "COALESCE", Args: args}
	case name == "current_timestamp" && p.dialect == SQLite:
		return &expr.Call{Name: "NOW"}
	case name == "now", name == "current_timestamp":
		return &expr.Call{Name: "NOW", Args: []expr.Expr{&expr.Literal{Value: value.Int(value.MaxDigits)}}}
	case (name == "num_nonnulls" || name == "num_nulls") && len(args) > 0:
		var sum expr.Expr = &expr.Is{X: args[0], Test: expr.IsNull, Not: name == "num_nonnulls"}
		for _, arg := range args[1:] {
			sum = &expr.Binary{Op: expr.Add, Left: sum, Right: &expr.Is{X: arg, Test: expr.IsNull, Not: name == "num_nonnulls"}}
		}
		return sum
	}
	return p.refuse(name + "()")
}

// typeName takes a type, and returns its first word without a schema. Arrays count as their elements.
func (p *parser) typeName() string {
	name := strings.ToLower(Unquote(p.tokens.Take()))
	for p.tokens.Accept(".") {
		name = strings.ToLower(Unquote(p.tokens.Take()))
	}
	for _, rest := range []string{"varying", "precision", "with time zone", "without time zone", "[ ]"} {
		p.tokens.Accept(strings.Fields(rest)...)
	}
	return name
}

var castKinds = map[string]value.Kind{
	"text": value.KindText, "varchar": value.KindText, "character": value.KindText, "bpchar": value.KindText,
	"smallint": value.KindInt, "integer": value.KindInt, "int": value.KindInt, "bigint": value.KindInt,
	"numeric": value.KindDecimal, "double": value.KindFloat, "real": value.KindFloat,
	"date": value.KindDate, "timestamp": value.KindDateTime, "time": value.KindTime,
}

var castTypes = map[value.Kind]value.Type{
	value.KindText:     {Base: value.TypeVarChar, Collation: value.GeneralCI},
	value.KindDecimal:  {Base: value.TypeDecimal, Length: value.MaxPrecision},
	value.KindFloat:    {Base: value.TypeDouble},
	value.KindDate:     {Base: value.TypeDate},
	value.KindDateTime: {Base: value.TypeDateTime, Scale: value.MaxDigits},
	value.KindTime:     {Base: value.TypeTime, Scale: value.MaxDigits},
}

// cast reads a type. PostgreSQL prints a cast wherever it has converted by itself, and most change nothing here.
func (p *parser) cast(e expr.Expr) expr.Expr {
	name := p.typeName()
	if literal, ok := e.(*expr.Literal); ok {
		return p.castLiteral(literal, name)
	}
	_, array := e.(*expr.Row)
	typ, to := p.typeOf(e), castKinds[name]
	switch from := typ.Kind(); {
	case to == value.KindNull || typ.Base == value.TypeJSON:
	case from == value.KindText && to == from && typ.Collation.IgnoresCase():
		// A citext becomes text, which tells the cases apart.
		return &expr.Collate{X: e, Collation: value.Binary}
	case array, from == to:
		return e
	case p.extracted[e] && to.IsNumber() && p.dialect == PostgreSQL:
		return castExtracted(e, to)
	case from.IsInteger() && to != value.KindInt && !to.IsTemporal(),
		from == value.KindDecimal && to == value.KindFloat,
		from.IsTemporal() && to.IsTemporal() && p.dialect == PostgreSQL:
		return &expr.Cast{X: e, Type: castTypes[to]}
	}
	return p.refuse("a cast to " + name)
}

func (p *parser) castLiteral(e *expr.Literal, name string) expr.Expr {
	written, to := e.Value.String(), castKinds[name]
	isMember := func(c schema.Column) bool { return slices.Contains(c.Type.Members, written) }
	switch {
	case e.Value.IsNull():
		return e
	case name == "interval":
		return p.interval(written)
	case to == value.KindText, name == "citext", name == "uuid":
		return text(written)
	case to == value.KindNull && slices.ContainsFunc(p.table.Columns, isMember):
		return e
	case to == value.KindInt && !strings.Contains(written, "."):
		return p.number(written)
	case to == value.KindDecimal:
		if v, err := value.ParseDecimal(written); err == nil {
			return &expr.Literal{Value: v}
		}
	case to == value.KindFloat, to.IsTemporal():
		if v, err := castTypes[to].Coerce(value.Text(strings.TrimSuffix(written, "+00"))); err == nil {
			return &expr.Literal{Value: v}
		}
	}
	return p.refuse("a cast to " + name)
}

var (
	countedInterval = regexp.MustCompile(`^(\d+) (year|mon|month|week|day|hour|minute|second)s?$`)
	clockInterval   = regexp.MustCompile(`^\d+:\d\d:\d\d$`)
)

func (p *parser) interval(written string) expr.Expr {
	if clockInterval.MatchString(written) {
		return &expr.Interval{X: text(written), Unit: "HOUR_SECOND"}
	}
	found := countedInterval.FindStringSubmatch(written)
	if found == nil {
		return p.refuse("the interval " + written)
	}
	if found[2] == "mon" {
		found[2] = "month"
	}
	return &expr.Interval{X: p.number(found[1]), Unit: strings.ToUpper(found[2])}
}
