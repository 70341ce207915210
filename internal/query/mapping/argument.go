package mapping

import (
	"fmt"
	"reflect"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// Operand converts a Go value that is compared with, or added to, a column. Unlike
// SQL it refuses to compare text with a number, where 'abc' would equal 0.
func (b *Binding) Operand(column int, arg any) (value.Value, error) {
	typ := b.Table.Columns[column].Type
	v, err := b.encode(column, typ, arg)
	if err == nil {
		v, err = adapt(v, typ)
	}
	if err != nil {
		return v, b.place(fault.ErrInvalid, column, "", err)
	}
	return v, nil
}

// Value is Operand for a value that a column is to have or be equal to. As in the
// struct, zero stands for NULL if the field says so.
func (b *Binding) Value(column int, arg any) (value.Value, error) {
	f := b.fields[column].field
	if f != nil && f.nullZero && arg != nil && isZero(reflect.ValueOf(arg)) {
		return value.Value{}, nil
	}
	return b.Operand(column, arg)
}

// Assigned is Value for a value that is written. It refuses a fraction for an integer, which SQL would round.
func (b *Binding) Assigned(column int, arg any) (value.Value, error) {
	v, err := b.Value(column, arg)
	typ := b.Table.Columns[column].Type
	if err == nil && v.Kind() == value.KindDecimal && typ.IsInteger() && v.Rem(value.Int(1)).Sign() != 0 {
		err = b.place(fault.ErrInvalid, column, "", fmt.Errorf("%s is not a whole number", v.Brief()))
	}
	return v, err
}

// Element converts a Go value that is looked for in a list column.
func (b *Binding) Element(column int, arg any) (value.Value, error) {
	v, err := encodeElement(b.Table.Columns[column].Type, arg)
	if err != nil {
		return value.Value{}, b.place(fault.ErrInvalid, column, "", err)
	}
	return v, nil
}

func encodeElement(list value.Type, arg any) (value.Value, error) {
	if list.Base != value.TypeList {
		return value.Value{}, fmt.Errorf("its type is %s, not a list of tags", list)
	} else if text, ok := arg.(string); ok {
		return value.Text(text), nil
	}
	src := reflect.ValueOf(arg)
	if arg == nil || !canList(reflect.SliceOf(src.Type())) {
		return value.Value{}, fmt.Errorf("%T cannot be the element of a list", arg)
	}
	v, err := formOf(src.Type()).codec(src.Type(), textType).encode(src)
	return value.Text(v.String()), err
}

func (b *Binding) encode(column int, typ value.Type, arg any) (value.Value, error) {
	f := &b.fields[column]
	tagged := f.field != nil && f.json
	switch arg := arg.(type) {
	case nil:
		return value.Value{}, nil
	case int:
		if !tagged {
			return value.Int(int64(arg)), nil
		}
	case int64:
		if !tagged {
			return value.Int(arg), nil
		}
	case string:
		if !tagged {
			return value.Text(arg), nil
		}
	}
	src := reflect.ValueOf(arg)
	known, found := f.arguments.Load(src.Type())
	if !found {
		base, _ := unwrap(src.Type())
		form := formOf(base).within(base, typ)
		if tagged {
			form = formJSON
		}
		if form == formNone || (form == formJSON || form == formPoint) && !form.fits(base, typ) ||
			form == formJSON && !tagged && typ.Base != value.TypeJSON &&
				(f.field == nil || f.form().within(f.typ, typ) != formJSON) {
			return value.Value{}, fmt.Errorf("%T does not fit the column type %s", arg, typ)
		}
		nullable := !b.Table.Columns[column].NotNull
		known, _ = f.arguments.LoadOrStore(src.Type(), newCodec(src.Type(), form, typ, nullable))
	}
	c, _ := known.(codec)
	return c.encode(src)
}

// adapt gives a value the kind that its column compares by, without losing anything.
func adapt(v value.Value, typ value.Type) (value.Value, error) {
	switch from, to := v.Kind(), typ.Kind(); {
	case v.IsNull(), from == to, from.IsNumber() && to.IsNumber(), from == value.KindDateTime && to == value.KindDate:
		return v, nil
	case from.IsString() && to == value.KindText:
		return value.Text(v.String()), nil
	case from.IsString() && to == value.KindBytes:
		return value.Bytes(v.String()), nil
	case from.IsString() && to == value.KindFloat && v.IsNumeric():
		return value.Float(v.Float64()), nil
	case from.IsString() && to.IsNumber() && v.IsNumeric():
		return value.ParseDecimal(v.String())
	case from.IsString() && to.IsTemporal():
		typ.Scale = value.MaxDigits
		if t, clean := typ.Temporal(v); clean {
			return t, nil
		}
	}
	return v, fmt.Errorf("%s does not fit the column type %s", v.Brief(), typ)
}

// Spread replaces each slice among args by its elements, unless it is one value
// itself, as a []byte and the given type are.
func Spread(args []any, whole reflect.Type) []any {
	out := make([]any, 0, len(args))
	for _, arg := range args {
		v := reflect.ValueOf(arg)
		if v.Kind() != reflect.Slice || v.Type() == whole ||
			formOf(v.Type()) != formList && formOf(v.Type()) != formJSON {
			out = append(out, arg)
			continue
		}
		for i := range v.Len() {
			out = append(out, v.Index(i).Interface())
		}
	}
	return out
}
