package mapping

import (
	"reflect"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/stored"
)

// declare returns the column that is made for the field.
func (f *field) declare() (schema.Column, error) {
	base, nullable := unwrap(f.typ)
	form := f.form()
	c := schema.Column{Name: f.column, Type: f.sqlType, Auto: f.auto}
	c.DefaultNow, c.OnUpdateNow = f.created || f.updated, f.updated
	c.NotNull = !nullable && !f.nullZero && (form != formValuer || sample(base) != nil)
	if c.Type.Base == value.TypeNull {
		c.Type = form.columnType(base)
	}
	if c.Type.Base == value.TypeNull {
		return c, f.errorf(fault.ErrInvalid, "give its precision and scale, as in type=decimal(12,2)")
	}
	if f.generatesUUID() {
		c.Type, c.Auto, c.NotNull, c.DefaultExpression = f.uuidType(), false, true, newUUID
	}
	if f.nocase {
		c.Type.Collation = value.GeneralCI
	}
	codec, err := f.bind(&c)
	switch {
	case err != nil:
		return c, err
	case f.fallback != nil:
		c.Default = f.defaultText()
	case c.NotNull && !c.DefaultNow && !f.identifies():
		// With a default, a struct that lacks the field can still insert rows.
		c.Default = zeroText(codec, f.typ, c.Type)
	}
	return c, nil
}

// newUUID is the default of a UUID that has the option auto.
var newUUID, _ = stored.New(call("UUID_V7"))

// generatesUUID reports whether the field has the option auto, and is a UUID or a string.
func (f *field) generatesUUID() bool {
	if !f.auto || f.sqlType.IsInteger() {
		return false
	}
	base, _ := unwrap(f.typ)
	return f.form() == formString || f.form().columnType(base).Base == value.TypeUUID
}

func (f *field) uuidType() value.Type {
	if f.sqlType.Base != value.TypeNull {
		return f.sqlType
	}
	return value.Type{Base: value.TypeUUID}
}

// defaultText returns what default= gives as stored text, or nil.
func (f *field) defaultText() *string {
	if f.fallback != nil && f.form() == formBool {
		return new(strings.NewReplacer("true", "1", "false", "0").Replace(*f.fallback))
	}
	return f.fallback
}

// identifies reports whether one value for many rows would be a mistake in this field.
func (f *field) identifies() bool {
	return f.primary || f.auto || f.parent != "" || slices.Contains(f.indexes, schema.Unique)
}

// zeroText returns the stored text of a type's zero value, or nil if the column refuses that.
func zeroText(c codec, t reflect.Type, column value.Type) *string {
	v, err := column.Coerce(encodeZero(c, t))
	if err != nil || v.IsNull() {
		return nil
	}
	return new(column.Format(v))
}

// integerTypes are the column types by their bits.
var integerTypes = map[int]value.Base{
	8: value.TypeTinyInt, 16: value.TypeSmallInt, 32: value.TypeInt, 64: value.TypeBigInt,
}

// columnType returns the type that holds every value of t. A decimal has none.
func (f form) columnType(t reflect.Type) value.Type {
	switch f {
	case formBool:
		return value.Type{Base: value.TypeTinyInt, Length: 1}
	case formInt, formUint:
		bits := t.Bits()
		if t.Kind() == reflect.Int || t.Kind() == reflect.Uint {
			bits = 64 // The table is the same on every platform.
		}
		return value.Type{Base: integerTypes[bits], Unsigned: f == formUint}
	case formFloat:
		if t.Bits() == 32 {
			return value.Type{Base: value.TypeFloat}
		}
		return value.Type{Base: value.TypeDouble}
	case formBytes:
		if t.Kind() == reflect.Array {
			return value.Type{Base: value.TypeVarBinary, Length: t.Len()}
		}
		return value.Type{Base: value.TypeBlob}
	case formTime:
		return value.Type{Base: value.TypeDateTime, Scale: value.MaxDigits}
	case formPoint:
		return value.Type{Base: value.TypePoint}
	case formValuer, formText:
		return f.customType(t)
	case formList:
		return value.Type{Base: value.TypeList}
	case formJSON:
		return value.Type{Base: value.TypeJSON}
	}
	return textType
}

// customType works out the column of a type that converts itself, from its zero value.
func (f form) customType(t reflect.Type) value.Type {
	const nilUUID = "00000000-0000-0000-0000-000000000000"
	zero, like := zeroText(f.codec(t, textType), t, textType), sample(t)
	switch {
	case strings.Contains(t.Name(), "Decimal"):
		// As text, 10 would sort before 9.
		return value.Type{}
	case zero != nil && *zero == nilUUID:
		return value.Type{Base: value.TypeUUID}
	case like != nil:
		return formOf(reflect.TypeOf(like)).columnType(reflect.TypeOf(like))
	case hasValid(t):
		return formOf(t.Field(0).Type).columnType(t.Field(0).Type)
	}
	return textType
}

// bind returns the field's codec for a column, or says why they do not fit.
func (f *field) bind(c *schema.Column) (codec, error) {
	base, wrapped := unwrap(f.typ)
	form := f.form().within(base, c.Type)
	if !form.fits(base, c.Type) {
		return codec{}, f.errorf(fault.ErrSchema, "%v does not fit the column type %s", f.typ, c.Type)
	}
	out := newCodec(f.typ, form, c.Type, !c.NotNull)
	switch {
	case f.nullZero:
		out = out.zeroAsNull()
	case c.NotNull && !wrapped && base.Kind() == reflect.Slice && (form == formBytes || form == formList):
		out = out.emptyAsNil()
	}
	return out, nil
}
