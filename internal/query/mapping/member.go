package mapping

import (
	"encoding/json"
	"reflect"
	"regexp"
	"strings"

	"github.com/relkey/relkey/internal/base/exactjson"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
)

// A member of a JSON column, such as address.city, is the one column of a table that is not
// stored. So all that holds for columns holds for it: how values are converted and compared,
// and that NULL may count as zero. Its source is the expression that reads it from the document.
//
// An index on a member stores that expression, and serves only queries that repeat it. So
// the expressions in this file must not change.

// Anything is the type that Find takes to learn only whether a member is NULL.
var Anything = reflect.TypeFor[any]()

// Find finds a column, or a member of a JSON column, and returns the binding that has it. A
// member whose type the struct does not give is taken to be like the given one, which may be nil.
func (b *Binding) Find(name string, like reflect.Type) (*Binding, int, error) {
	if column, found := b.Position(name); found {
		return b, column, nil
	}
	for i, c := range name {
		if c != '.' {
			continue
		}
		if column, found := b.Position(name[:i]); found {
			member, err := b.member(column, name, strings.Split(name[i+1:], "."), like)
			return member, 0, inTable(err, b.Table.Name())
		}
	}
	_, err := b.Column(name)
	return nil, 0, err
}

var plainKey = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func (b *Binding) member(column int, name string, keys []string, like reflect.Type) (*Binding, error) {
	c, owner := &b.Table.Columns[column], b.fields[column].field
	var declared exactjson.Declared
	if owner != nil && owner.form() == formJSON {
		declared.Type, _ = unwrap(owner.typ)
	} else if c.Type.Base != value.TypeJSON {
		return nil, fault.New(fault.ErrSchema, "no such column, and %s is not JSON", c.Name).InColumn("", name)
	}
	path := "$"
	for _, key := range keys {
		next, found := exactjson.MemberOf(declared.Type, key)
		if !found {
			return nil, fault.New(fault.ErrSchema, "the JSON of %v has no member %q", declared.Type, key).InColumn("", name)
		}
		declared = next
		path += "." + pathKey(declared.Name)
	}
	document := []expr.Expr{&expr.Column{Name: c.Name}, text(path)}
	if declared.Quoted {
		document = []expr.Expr{call("JSON_VALUE", document...), text("$")}
	}
	f := field{tag: tag{column: name, nullZero: declared.Optional}, name: name, typ: declared.Type}
	source, typ := readMember(document, f.typ)
	if source == nil {
		f.typ, f.nullZero = like, false
		source, typ = readUndeclared(document, like)
	}
	if source == nil {
		return nil, fault.New(fault.ErrSchema, "the struct must give this member a type: a number, bool, string or time").
			InColumn("", name)
	}
	if f.typ == Anything {
		f.typ = reflect.TypeFor[*string]()
	}
	typ.Collation = collationOf(typ, c.Type)
	return (&Struct{fields: []field{f}}).bindComputed(b.Table, []schema.Column{{Name: name, Type: typ}}, source)
}

func pathKey(key string) string {
	if plainKey.MatchString(key) {
		return key
	}
	quoted, _ := json.Marshal(key) // A string never fails.
	return string(quoted)
}

// collationOf returns the collation of a member: for text, that of its document.
func collationOf(member, document value.Type) value.Collation {
	if member.IsText() {
		return document.Collation
	}
	return member.Collation
}

func text(s string) expr.Expr { return &expr.Literal{Value: value.Text(s)} }

func integerLiteral(n int64) expr.Expr { return &expr.Literal{Value: value.Int(n)} }

func call(name string, args ...expr.Expr) expr.Expr { return &expr.Call{Name: name, Args: args} }

var (
	dateTimeType = value.Type{Base: value.TypeDateTime, Scale: value.MaxDigits}
	doubleType   = value.Type{Base: value.TypeDouble}
	exactType    = value.Type{Base: value.TypeDecimal, Length: value.MaxPrecision, Scale: 30}
)

// readMember returns the expression that reads a member of Go type t, given the document and the
// path, and its SQL type. The expression is nil unless t tells what its JSON is.
func readMember(document []expr.Expr, t reflect.Type) (expr.Expr, value.Type) {
	if t == nil {
		return nil, value.Type{}
	}
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	scalar := call("JSON_VALUE", document...)
	cast := func(typ value.Type) (expr.Expr, value.Type) { return &expr.Cast{X: scalar, Type: typ}, typ }
	switch form := formOf(t); {
	case t == timeType:
		return inUTC(scalar), dateTimeType
	case form == formValuer && strings.Contains(t.Name(), "Decimal"):
		return cast(exactType)
	case implements(t, jsonMarshalerType):
	case form == formString, implements(t, textMarshalerType):
		return scalar, textType
	case form == formBool, form == formInt, form == formUint:
		return cast(value.Type{Base: value.TypeBigInt, Unsigned: form == formUint})
	case form == formFloat:
		return cast(form.columnType(t))
	case form == formList, form == formJSON:
		return call("JSON_QUERY", document...), form.columnType(t)
	}
	return nil, value.Type{}
}

// readUndeclared is readMember for a member that may hold anything. It is NULL where it is not like t.
func readUndeclared(document []expr.Expr, t reflect.Type) (expr.Expr, value.Type) {
	jsonType := call("JSON_TYPE", call("JSON_EXTRACT", document...))
	if t == Anything {
		return call("NULLIF", jsonType, text("NULL")), textType
	}
	source, typ := readMember(document, t)
	if source == nil {
		return nil, typ
	}
	var wanted []expr.Expr
	switch base, _ := unwrap(t); {
	case base.Kind() == reflect.Bool:
		wanted = []expr.Expr{text("BOOLEAN")}
	case typ.IsInteger():
		// 1.5 must not pass for a whole number.
		source, typ = &expr.Cast{X: call("JSON_VALUE", document...), Type: exactType}, value.Type{Base: value.TypeBigInt}
		fallthrough
	case typ.Kind() == value.KindFloat:
		wanted = []expr.Expr{text("INTEGER"), text("DOUBLE")}
	case typ.Base == value.TypeJSON, typ.Base == value.TypeList, typ.Base == value.TypeDecimal:
		return source, typ
	default:
		wanted = []expr.Expr{text("STRING")}
	}
	return call("IF", &expr.In{X: jsonType, List: wanted}, source, &expr.Literal{}), typ
}

// inUTC reads a time as Go writes it in JSON: the local time, and then Z or an offset such as +02:00.
func inUTC(written expr.Expr) expr.Expr {
	const utc = "+00:00"
	stamp, width := call("REPLACE", written, text("Z"), text(utc)), integerLiteral(int64(len(utc)))
	local := call("LEFT", stamp, &expr.Binary{Op: expr.Sub, Left: call("CHAR_LENGTH", stamp), Right: width})
	offset := call("REPLACE", call("RIGHT", stamp, width), text("+"), text(""))
	return call("SUBTIME", &expr.Cast{X: local, Type: dateTimeType}, offset)
}
