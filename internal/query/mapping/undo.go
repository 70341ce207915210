package mapping

import (
	"reflect"
	"slices"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/store"
)

// Undo holds what fields were before a write changed them. A shallow copy is enough,
// because decoding replaces a pointer, slice or map and never writes through one.
type Undo struct{ saved []savedField }

type savedField struct{ field, old reflect.Value }

// Restore puts the fields back. A second call does nothing.
func (u *Undo) Restore() {
	for _, s := range slices.Backward(u.saved) {
		s.field.Set(s.old)
	}
	u.saved = nil
}

// Overwrite is Fill for a struct of the caller's, which undo can put back.
func (b *Binding) Overwrite(undo *Undo, dst reflect.Value, column int, v value.Value) error {
	if !b.Has(column) {
		return nil
	}
	field := b.fields[column].of(dst)
	old := reflect.New(field.Type()).Elem()
	old.Set(field)
	undo.saved = append(undo.saved, savedField{field, old})
	return b.Fill(dst, column, v)
}

// Normalize gives a field, which was written as sent, the value that its column made
// of that: rounded, cut or reformatted. A field that was stored as it is stays untouched,
// with whatever it holds that is not stored.
func (b *Binding) Normalize(undo *Undo, dst reflect.Value, column int, sent value.Value) error {
	if sent.IsNull() || b.fields[column].verbatim {
		return nil
	}
	stored, err := store.Admit(b.Table, column, sent)
	if err != nil {
		return err
	}
	if b.holdsAlready(column, sent, stored) {
		return nil
	}
	return b.Overwrite(undo, dst, column, stored)
}

// holdsAlready reports whether a field that gave the value sent has the stored one.
func (b *Binding) holdsAlready(column int, sent, stored value.Value) bool {
	switch kind := stored.Kind(); {
	case kind.IsTemporal() || kind == value.KindFloat:
		// Encoding has already cut or rounded what was sent.
		return false
	case kind == value.KindDecimal && b.fields[column].form() != formString:
		// Trailing zeros matter only to a string.
		return value.Compare(stored, sent.Decimal(), value.Binary) == 0
	}
	return b.Table.Columns[column].Type.Format(stored) == sent.String()
}

// HasOneForm reports whether a field that equals its column's value holds just that value.
func (b *Binding) HasOneForm(column int) bool {
	return b.fields[column].verbatim && b.Table.Columns[column].Type.Collation == value.Binary
}

// storesVerbatim reports whether a column changes no value of a field that it accepts.
func (f *field) storesVerbatim(column value.Type) bool {
	base, _ := unwrap(f.typ)
	switch f.form().within(base, column) {
	case formBool, formList, formJSON, formPoint:
		return true
	case formInt, formUint:
		return column.IsInteger()
	}
	return unbounded(column)
}

// unbounded reports whether a type takes any text as it is.
func unbounded(t value.Type) bool {
	return t.Length == 0 && (t.Base == value.TypeText || t.Base == value.TypeBlob)
}
