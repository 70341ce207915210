// Package mapping connects Go structs to tables. Examine reads a struct type's
// fields and tags once, a Struct declares the table that it needs, and a Binding
// converts between its values and the rows of one revision of that table.
package mapping

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/relkey/relkey/internal/base/fault"
)

// Struct is an examined struct type. It is immutable.
type Struct struct {
	fields []field
}

// field is one struct field that is a column.
type field struct {
	tag
	// name is goName after the name of the struct: "User.Name".
	name, goName string
	path         []int
	typ          reflect.Type
}

// Examine reads the exported fields of a struct type, and of the structs that it
// embeds. The table is for error messages.
func Examine(table string, t reflect.Type) (*Struct, error) {
	s, err := examine(table, t)
	if err != nil {
		return nil, err
	}
	return s, inTable(s.refuseAggregates(), table)
}

func examine(table string, t reflect.Type) (*Struct, error) {
	if t.Kind() != reflect.Struct {
		return nil, fault.New(fault.ErrInvalid, "the type of a row must be a struct, not %v", t).InTable(table)
	}
	s := &Struct{}
	if err := s.collect(t, t.Name(), nil); err != nil {
		return nil, inTable(err, table)
	}
	if len(s.fields) == 0 {
		return nil, fault.New(fault.ErrInvalid, "%v has no exported fields", t).InTable(table)
	}
	return s, nil
}

func (s *Struct) collect(t reflect.Type, owner string, path []int) error {
	for i := range t.NumField() {
		sf := t.Field(i)
		text, tagged := sf.Tag.Lookup("relkey")
		f := field{goName: sf.Name, path: append(slices.Clip(path), i), typ: sf.Type}
		f.name = strings.TrimPrefix(owner+"."+sf.Name, ".")
		var err error
		switch embeds := sf.Anonymous && !tagged; {
		case text == "-":
		case embeds && isGroup(f.typ):
			err = s.collect(f.typ, f.name, f.path)
		case embeds && f.typ.Kind() == reflect.Pointer && isGroup(f.typ.Elem()):
			err = f.errorf(fault.ErrInvalid, "embed the struct itself, not a pointer to it")
		case sf.IsExported():
			err = s.add(f, text)
		case tagged:
			err = f.errorf(fault.ErrInvalid, "a column's field must be exported")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isGroup reports whether t is a struct that has no form as one SQL value.
func isGroup(t reflect.Type) bool {
	_, nullable := unwrap(t)
	return t.Kind() == reflect.Struct && !nullable && (formOf(t) == formJSON || formOf(t) == formNone)
}

func (s *Struct) add(f field, text string) (err error) {
	f.tag, err = parseTag(text, snakeCase(f.goName))
	if err != nil {
		return f.errorf(fault.ErrInvalid, "%v", err)
	}
	for i := range s.fields {
		other := &s.fields[i]
		if slices.ContainsFunc(f.names(), other.answersTo) {
			return f.errorf(fault.ErrInvalid, "%s has this column already", other.name)
		}
	}
	if err := f.checkType(); err != nil {
		return err
	}
	s.fields = append(s.fields, f)
	return nil
}

// has reports whether the struct has a field for a column.
func (s *Struct) has(column string) bool {
	return slices.ContainsFunc(s.fields, func(f field) bool { return f.answersTo(column) })
}

func (f *field) isFor(column string) bool { return strings.EqualFold(f.column, column) }

func (f *field) checkType() error {
	base, nullable := unwrap(f.typ)
	form := f.form()
	switch {
	case form == formNone:
		return f.errorf(fault.ErrInvalid, "%v cannot be stored; leave it out with the tag `relkey:\"-\"`", f.typ)
	case form == formValuer && !goesBothWays(base):
		return f.errorf(fault.ErrInvalid, "%v needs both a Value and a Scan method", base)
	case (f.created || f.updated) && form != formTime:
		return f.errorf(fault.ErrInvalid, "created and updated are for time.Time, not %v", f.typ)
	case f.primary && !f.auto && (nullable || f.nullZero):
		return f.errorf(fault.ErrInvalid, "a primary key cannot be NULL")
	}
	return nil
}

// form returns how the field's values are stored in a column made for it.
func (f *field) form() form {
	base, _ := unwrap(f.typ)
	switch form := formOf(base); {
	case f.json && base.Kind() != reflect.Chan && base.Kind() != reflect.Func:
		return formJSON
	case form == formJSON && f.listed() && canList(base):
		return formList
	default:
		return form
	}
}

// errorf returns an error that names the field and its column.
func (f *field) errorf(kind error, format string, args ...any) *fault.Error {
	return fault.New(kind, "field %s: %s", f.name, fmt.Sprintf(format, args...)).InColumn("", f.column)
}

// of returns the field in a value of its struct.
func (f *field) of(row reflect.Value) reflect.Value { return row.FieldByIndex(f.path) }

// snakeCase turns UserID into user_id, HTTPCode into http_code and TagIDs into tag_ids.
func snakeCase(name string) string {
	letters := []rune(name)
	lower := func(i int) bool { return i < len(letters) && unicode.IsLower(letters[i]) }
	var b strings.Builder
	for i, r := range letters {
		if i > 0 && unicode.IsUpper(r) && letters[i-1] != '_' {
			plural := lower(i+1) && letters[i+1] == 's' && !lower(i+2)
			if !unicode.IsUpper(letters[i-1]) || lower(i+1) && !plural {
				b.WriteByte('_')
			}
		}
		b.WriteRune(unicode.ToLower(r))
	}
	return b.String()
}
