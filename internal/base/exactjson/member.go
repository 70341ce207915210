package exactjson

import "reflect"

// Declared is a member of a JSON object as a Go type declares it.
type Declared struct {
	Name string
	// Type is nil if the object's type does not tell.
	Type reflect.Type
	// Optional says that the member is left out when it is zero.
	Optional bool
	// Quoted says that the member is a string which holds the JSON of its value.
	Quoted bool
}

// MemberOf finds a member in the JSON of a type, which may be nil for any. It reports false
// if that JSON cannot have it.
func MemberOf(t reflect.Type, name string) (Declared, bool) {
	if t == nil || indirect(t).Kind() == reflect.Interface || convertsItself(indirect(t)) {
		return Declared{Name: name}, true
	}
	t = indirect(t)
	f, found := findField(t, fieldsOf(t), name)
	return Declared{f.name, f.typ, f.optional, f.quoted && isQuotable(f.typ)}, found
}

// isQuotable reports whether encoding/json heeds the option string for a type.
func isQuotable(t reflect.Type) bool {
	t = indirect(t)
	scalar := t.Kind() >= reflect.Bool && t.Kind() <= reflect.Float64 || t.Kind() == reflect.String
	return scalar && !convertsItself(t)
}
