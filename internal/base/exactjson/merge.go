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
// keys, and an omitted field stays out.
func Merge(t reflect.Type, stored, written string) string {
	t = indirect(t)
	if stored == written || convertsItself(t) {
		return written
	}
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		return mergeObject(t, stored, written)
	case reflect.Slice, reflect.Array:
		return mergeArray(t.Elem(), stored, written)
	}
	return written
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

func mergeObject(t reflect.Type, stored, written string) string {
	old, _ := membersOf(stored)
	members, isObject := membersOf(written)
	if !isObject {
		return written
	}
	places := make(map[string]int, len(members))
	for i, m := range members {
		places[m.name] = i
	}
	fields := fieldsOf(t)
	for _, m := range old {
		f, known := findField(t, fields, m.name)
		place, present := places[f.name]
		switch {
		case !known:
			members = append(members, m)
		case present:
			members[place].text = Merge(f.typ, m.text, members[place].text)
		case t.Kind() == reflect.Struct && f.typ.Kind() == reflect.Struct:
			// omitzero has left out a struct, in which all that t knows is zero.
			if rest := Merge(f.typ, m.text, "{}"); rest != "{}" {
				members = append(members, member{f.name, rest})
			}
		}
	}
	return objectOf(members)
}

// field is a member that a type knows.
type field struct {
	name string
	typ  reflect.Type
}

// findField finds a member's field as encoding/json does. A map knows every member.
func findField(t reflect.Type, fields []field, name string) (field, bool) {
	if t.Kind() == reflect.Map {
		return field{name, t.Elem()}, true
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
			name, _, _ := strings.Cut(tag, ",")
			embedsStruct := f.Anonymous && indirect(f.Type).Kind() == reflect.Struct
			switch {
			case tag == "-" || !f.IsExported() && !embedsStruct:
			case name != "" || !embedsStruct:
				fields = append(fields, field{cmp.Or(name, f.Name), f.Type})
			case !slices.Contains(structs, indirect(f.Type)):
				structs = append(structs, indirect(f.Type))
			}
		}
	}
	return fields
}

// mergeArray must first find which stored element each written one was, since elements
// may have been added, removed, moved or edited. Two are taken for the same if all their
// known members are equal; failing that, if their first members are, which is mostly an
// id; failing that, if they have the same place and the array has kept its length.
func mergeArray(element reflect.Type, stored, written string) string {
	var old, elements []json.RawMessage
	if !HasStruct(element) || json.Unmarshal([]byte(stored), &old) != nil ||
		json.Unmarshal([]byte(written), &elements) != nil || len(elements) == 0 {
		return written
	}
	known, texts := make([]string, len(old)), make([]string, len(elements))
	for i := range old {
		known[i] = knownPart(element, string(old[i]))
	}
	for i := range elements {
		texts[i] = string(elements[i])
	}
	p := pairing{known: known, written: texts, origin: map[int]int{}, taken: map[int]bool{}}
	sameLength := len(old) == len(elements)
	if sameLength {
		p.inPlace(func(i int) bool { return known[i] == texts[i] })
	}
	p.by(func(text string) string { return text })
	p.by(firstMember)
	if sameLength {
		p.inPlace(func(int) bool { return true })
	}
	for i, from := range p.origin {
		texts[i] = Merge(element, string(old[from]), texts[i])
	}
	return "[" + strings.Join(texts, ",") + "]"
}

// knownPart returns JSON as a program that has type t would write it back.
func knownPart(t reflect.Type, text string) string {
	v := reflect.New(t).Elem()
	if Unmarshal(text, v) != nil {
		return text
	}
	known, _ := marshal(v) // An empty text is equal to no element.
	return known
}

func firstMember(text string) string {
	members, _ := membersOf(text)
	return objectOf(members[:min(1, len(members))])
}

// pairing gives written elements the stored ones that they come from.
type pairing struct {
	known, written []string
	origin         map[int]int
	taken          map[int]bool
}

func (p *pairing) pair(written, stored int) bool {
	if _, paired := p.origin[written]; paired || p.taken[stored] {
		return false
	}
	p.origin[written], p.taken[stored] = stored, true
	return true
}

func (p *pairing) inPlace(same func(i int) bool) {
	for i := range p.written {
		if same(i) {
			p.pair(i, i)
		}
	}
}

// by pairs, in their order, the elements that are left and have the same key.
func (p *pairing) by(key func(text string) string) {
	free := map[string][]int{}
	for i, text := range p.known {
		if !p.taken[i] {
			k := key(text)
			free[k] = append(free[k], i)
		}
	}
	for i, text := range p.written {
		k := key(text)
		if len(free[k]) > 0 && p.pair(i, free[k][0]) {
			free[k] = free[k][1:]
		}
	}
}
