package mapping

import (
	"reflect"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
)

// Zero reports whether a column's NULL is read as the zero of a nullzero field, and
// returns that zero. It is NULL if the column has no such value, as a number has no "".
func (b *Binding) Zero(column int) (zero value.Value, nullZero bool) {
	f := &b.fields[column]
	return f.zero, f.field != nil && f.readsNullAsZero(&b.Table.Columns[column])
}

// SortableZero is Zero for the columns in which NULL and zero may sort apart.
func (b *Binding) SortableZero(column int) (zero value.Value, sortable bool) {
	zero, nullZero := b.Zero(column)
	typ := b.Table.Columns[column].Type
	kind := typ.Kind()
	byValue := kind.IsNumber() || kind.IsTemporal() || kind == value.KindBytes || typ.IsText()
	return zero, nullZero && byValue && !zero.IsNull()
}

// readsNullAsZero is false for a pointer or a sql.Null, whose zero is NULL itself.
func (f *field) readsNullAsZero(c *schema.Column) bool {
	_, nullable := unwrap(f.typ)
	return f.nullZero && !nullable && !c.NotNull
}

// zeroIn returns the field's zero as a value of a column, or NULL.
func (f *field) zeroIn(column value.Type) value.Value {
	zero := encodeZero(newCodec(f.typ, f.form().within(f.typ, column), column, false), f.typ)
	if stored, err := column.Coerce(zero); err == nil {
		return stored
	}
	if column.Base == value.TypeEnum {
		return zero // It is no member, and still compares as text.
	}
	return value.Value{}
}

// encodeZero returns what a codec makes of a type's zero value, or NULL if it fails.
func encodeZero(c codec, t reflect.Type) value.Value {
	defer func() { _ = recover() }() // As in sample.
	v, err := c.encode(reflect.New(t).Elem())
	if err != nil {
		return value.Value{}
	}
	return v
}
