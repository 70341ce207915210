package mapping

import (
	"database/sql/driver"
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"time"

	"github.com/relkey/relkey/internal/base/value"
)

// form is the way in which a Go type becomes a SQL value.
type form uint8

const (
	formNone form = iota
	formBool
	formInt
	formUint
	formFloat
	formComplex
	formString
	formBytes
	formTime
	formPoint
	formValuer
	formText
	formList
	formJSON
)

// scanner is sql.Scanner, without linking database/sql.
type scanner interface{ Scan(src any) error }

type point struct{ Lon, Lat float64 }

var (
	timeType            = reflect.TypeFor[time.Time]()
	durationType        = reflect.TypeFor[time.Duration]()
	pointType           = reflect.TypeFor[point]()
	valuerType          = reflect.TypeFor[driver.Valuer]()
	scannerType         = reflect.TypeFor[scanner]()
	textMarshalerType   = reflect.TypeFor[encoding.TextMarshaler]()
	textUnmarshalerType = reflect.TypeFor[encoding.TextUnmarshaler]()
	jsonMarshalerType   = reflect.TypeFor[json.Marshaler]()
)

func implements(t, iface reflect.Type) bool { return reflect.PointerTo(t).Implements(iface) }

func goesBothWays(t reflect.Type) bool {
	return implements(t, valuerType) && implements(t, scannerType)
}

// hasValid reports whether t is shaped like sql.NullString.
func hasValid(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.NumField() == 2 &&
		t.Field(1).Name == "Valid" && t.Field(1).Type.Kind() == reflect.Bool
}

// unwrap returns the type inside a pointer or one of database/sql's Null types.
func unwrap(t reflect.Type) (base reflect.Type, nullable bool) {
	switch {
	case t.Kind() == reflect.Pointer:
		return t.Elem(), true
	case t.PkgPath() == "database/sql" && hasValid(t):
		return t.Field(0).Type, true
	}
	return t, false
}

// formOf classifies a type that unwrap has returned.
func formOf(t reflect.Type) form {
	switch {
	case implements(t, valuerType) || implements(t, scannerType):
		return formValuer
	case t.Kind() == reflect.Struct && t.ConvertibleTo(timeType):
		return formTime
	case implements(t, textMarshalerType) && implements(t, textUnmarshalerType):
		return formText
	}
	if plain := plainForm(t); plain != formNone {
		return plain
	}
	switch kind := t.Kind(); {
	case kind == reflect.Pointer || kind == reflect.Interface:
		return formNone
	case implements(t, jsonMarshalerType):
		return formJSON
	case (kind == reflect.Slice || kind == reflect.Array) && t.Elem().Kind() == reflect.Uint8:
		return formBytes
	case kind == reflect.Slice && t.Elem().Kind() == reflect.String:
		return formList
	case kind == reflect.Struct && t.ConvertibleTo(pointType):
		return formPoint
	case kind == reflect.Slice, kind == reflect.Array, kind == reflect.Map, kind == reflect.Struct && hasExported(t):
		return formJSON
	}
	return formNone
}

// plainForm classifies a number, a bool or a string by its kind alone.
func plainForm(t reflect.Type) form {
	switch kind := t.Kind(); {
	case kind == reflect.Bool:
		return formBool
	case kind >= reflect.Int && kind <= reflect.Int64:
		return formInt
	case kind >= reflect.Uint && kind <= reflect.Uintptr:
		return formUint
	case kind == reflect.Float32 || kind == reflect.Float64:
		return formFloat
	case kind == reflect.Complex64 || kind == reflect.Complex128:
		return formComplex
	case kind == reflect.String:
		return formString
	}
	return formNone
}

// hasExported is false for a struct that JSON would store as {}, whatever it holds.
func hasExported(t reflect.Type) bool {
	return slices.ContainsFunc(reflect.VisibleFields(t), reflect.StructField.IsExported)
}

// canList reports whether t is a slice whose elements can be tags.
func canList(t reflect.Type) bool {
	if t.Kind() != reflect.Slice || formOf(t) != formList && formOf(t) != formJSON {
		return false
	}
	switch formOf(t.Elem()) {
	case formInt, formUint, formString, formText:
		return true
	case formValuer:
		return goesBothWays(t.Elem())
	}
	return false
}

// within returns the form that a type of form f has in a column that may have been made for another.
func (f form) within(t reflect.Type, column value.Type) form {
	switch {
	case column.Base == value.TypeList && canList(t):
		return formList
	case f == formList:
		return formJSON
	case f == formText && column.Kind().IsNumber() && plainForm(t) != formNone:
		return plainForm(t)
	}
	return f
}

// fits reports whether a field of form f and type t can hold a column's values.
func (f form) fits(t reflect.Type, column value.Type) bool {
	kind := column.Kind()
	switch f {
	case formBool:
		return kind.IsInteger()
	case formInt, formUint:
		return kind.IsInteger() || kind == value.KindDecimal && column.Scale == 0 ||
			kind == value.KindTime && t == durationType
	case formFloat:
		return kind == value.KindFloat || kind == value.KindDecimal
	case formTime:
		return kind == value.KindDate || kind == value.KindDateTime
	case formPoint:
		return column.Base == value.TypePoint
	case formComplex, formBytes:
		return kind.IsString()
	case formJSON:
		return column.Base == value.TypeJSON || column.Base == value.TypeList ||
			column.IsText() || kind == value.KindBytes
	}
	return true
}
