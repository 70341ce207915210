package settings

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/exactjson"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/pattern/internal/base"
	"github.com/relkey/relkey/pattern/internal/check"
)

// slot is a field of the struct and its place in the hash.
type slot struct {
	name  string
	index int
	// nested is the field's type if that holds a struct, to which a newer program may
	// have added members.
	nested reflect.Type
	// fallback is the default, encoded, so that no two readers share its maps
	// or slices.
	fallback string
}

// layout is the stored fields of a struct.
type layout []slot

func newLayout(defaults reflect.Value) (layout, error) {
	t := defaults.Type()
	if t.Kind() != reflect.Struct {
		return nil, fault.New(fault.ErrInvalid, "the type of settings must be a struct, got %v", t)
	}
	var l layout
	for i := range t.NumField() {
		field := t.Field(i)
		tag := field.Tag.Get("json")
		if tag == "-" || !field.IsExported() && !field.Anonymous {
			continue
		}
		name, _, _ := strings.Cut(tag, ",")
		f := slot{name: cmp.Or(name, field.Name), index: i}
		if exactjson.HasStruct(field.Type) {
			f.nested = field.Type
		}
		err := cmp.Or(
			check.That(field.IsExported(), "the embedded field %s of %v must be exported", field.Name, t),
			check.That(!slices.Contains(l.names(), f.name), "%v has two fields named %q", t, f.name))
		if err == nil {
			f.fallback, err = f.encode(defaults.Field(i))
		}
		if err != nil {
			return nil, err
		}
		l = append(l, f)
	}
	return l, cmp.Or(check.That(len(l) > 0, "%v has no exported field", t), check.Batch("fields", len(l)))
}

func (l layout) names() []string {
	names := make([]string, len(l))
	for i, f := range l {
		names[i] = f.name
	}
	return names
}

// encode returns the text of each field of an addressable struct.
func (l layout) encode(value reflect.Value) ([]string, error) {
	texts := make([]string, len(l))
	for i, f := range l {
		var err error
		if texts[i], err = f.encode(value.Field(f.index)); err != nil {
			return nil, err
		}
	}
	return texts, nil
}

// expectations describes stored in the form that write.lua compares.
func (l layout) expectations(stored map[string]string) []string {
	args := make([]string, 0, 2*len(l))
	for _, f := range l {
		text, ok := stored[f.name]
		if ok {
			text = "=" + text
		}
		args = append(args, f.name, text)
	}
	return args
}

func (f slot) encode(value reflect.Value) (string, error) {
	text, err := base.EncodeValue(value)
	return text, f.place(err)
}

// pairs returns the name and the text to store of each field, or with before of each that has
// changed. A text keeps the stored members that the field's type lacks.
func (l layout) pairs(stored map[string]string, before, after []string) (pairs []string, err error) {
	for i, f := range l {
		text := after[i]
		if before != nil && before[i] == text {
			continue
		}
		if old, found := stored[f.name]; found && f.nested != nil {
			text, err = exactjson.Merge(f.nested, old, text)
			if err != nil {
				return nil, f.place(fault.New(fault.ErrSchema, "%v; add them to the struct, or Reset the field before Set", err))
			}
		}
		pairs = append(pairs, f.name, text)
	}
	return pairs, nil
}

// decode sets into to the stored value, or else to the default.
func (f slot) decode(stored map[string]string, into reflect.Value) error {
	text, ok := stored[f.name]
	if !ok {
		text = f.fallback
	}
	return f.place(base.DecodeValue(text, into))
}

func (f slot) place(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("field %s: %w", f.name, err)
}
