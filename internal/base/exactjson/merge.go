package exactjson

import (
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
)

// Merge returns written, the JSON of a value of type t, with those members of stored
// that t's structs have no field for, at any depth. So a program does not erase what a
// newer one has added. All that t does know is as in written: a map loses its removed
// keys, and an omitted field stays out. It fails if it cannot tell which element of an
// array such members belong to.
func Merge(t reflect.Type, stored, written string) (string, error) {
	t = indirect(t)
	if stored == written || convertsItself(t) {
		return written, nil
	}
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		return mergeObject(t, stored, written)
	case reflect.Slice, reflect.Array:
		return mergeArray(t.Elem(), stored, written)
	}
	return written, nil
}

// HasStruct reports whether Merge can keep anything for a type.
func HasStruct(t reflect.Type) bool {
	// A type such as "type tree []tree" leads back to itself.
	seen := map[reflect.Type]bool{}
	for ; !seen[t] && !convertsItself(t); t = t.Elem() {
		seen[t] = true
		switch t.Kind() {
		case reflect.Pointer, reflect.Map, reflect.Slice, reflect.Array:
		default:
			return t.Kind() == reflect.Struct
		}
	}
	return false
}

func indirect(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

// convertsItself reports whether a type's members need not be its fields.
func convertsItself(t reflect.Type) bool {
	p := reflect.PointerTo(t)
	return p.Implements(reflect.TypeFor[json.Marshaler]()) || p.Implements(reflect.TypeFor[json.Unmarshaler]()) ||
		p.Implements(reflect.TypeFor[encoding.TextMarshaler]())
}

// member is a member of a JSON object, with its value as JSON.
type member struct{ name, text string }

// membersOf returns an object's members in their order, or false for other JSON.
func membersOf(text string) (members []member, isObject bool) {
	if !strings.HasPrefix(strings.TrimSpace(text), "{") || !json.Valid([]byte(text)) {
		return nil, false
	}
	for m := range Members(text) {
		members = append(members, member{Unquote(m.Name), m.Value})
	}
	return members, true
}

func objectOf(members []member) string {
	parts := make([]string, len(members))
	for i, m := range members {
		name, _ := marshal(reflect.ValueOf(&m.name).Elem()) // Any string has a JSON form.
		parts[i] = name + ":" + m.text
	}
	return "{" + strings.Join(parts, ",") + "}"
}

func mergeObject(t reflect.Type, stored, written string) (string, error) {
	old, _ := membersOf(stored)
	members, isObject := membersOf(written)
	if !isObject {
		return written, nil
	}
	places := make(map[string]int, len(members))
	for i, m := range members {
		places[m.name] = i
	}
	fields := fieldsOf(t)
	for _, m := range old {
		f, known := findField(t, fields, m.name)
		place, present := places[f.name]
		var err error
		switch {
		case !known:
			members = append(members, m)
		case present:
			members[place].text, err = Merge(f.typ, m.text, members[place].text)
		case t.Kind() == reflect.Struct && f.typ.Kind() == reflect.Struct:
			// omitzero has left out a struct, in which all that t knows is zero.
			var rest string
			rest, err = Merge(f.typ, m.text, "{}")
			if rest != "{}" {
				members = append(members, member{f.name, rest})
			}
		}
		if err != nil {
			return "", err
		}
	}
	return objectOf(members), nil
}

// field is a member that a type knows.
type field struct {
	name string
	typ  reflect.Type
	// optional says that it is left out when it is zero.
	optional bool
	// quoted says that its tag has the option string.
	quoted bool
}

// findField finds a member's field as encoding/json does. A map knows every member.
func findField(t reflect.Type, fields []field, name string) (field, bool) {
	if t.Kind() == reflect.Map {
		return field{name: name, typ: t.Elem()}, true
	}
	i := slices.IndexFunc(fields, func(f field) bool { return f.name == name })
	if i < 0 {
		i = slices.IndexFunc(fields, func(f field) bool { return strings.EqualFold(f.name, name) })
	}
	if i < 0 {
		return field{}, false
	}
	return fields[i], true
}

// fieldsOf lists the members of a struct, and behind them those of the structs that it embeds.
func fieldsOf(t reflect.Type) (fields []field) {
	structs := []reflect.Type{t}
	for i := 0; i < len(structs) && t.Kind() == reflect.Struct; i++ {
		for f := range structs[i].Fields() {
			tag := f.Tag.Get("json")
			name, options, _ := strings.Cut(tag, ",")
			optional := strings.Contains(options, "omitempty") || strings.Contains(options, "omitzero")
			embedsStruct := f.Anonymous && indirect(f.Type).Kind() == reflect.Struct
			switch {
			case tag == "-" || !f.IsExported() && !embedsStruct:
			case name != "" || !embedsStruct:
				quoted := slices.Contains(strings.Split(options, ","), "string")
				fields = append(fields, field{cmp.Or(name, f.Name), f.Type, optional, quoted})
			case !slices.Contains(structs, indirect(f.Type)):
				structs = append(structs, indirect(f.Type))
			}
		}
	}
	return fields
}
