package exactjson

import "reflect"

// Declared is a member of a JSON object as a Go type declares it.
type Declared struct {
	Name string
	// Type is nil if the object's type does not tell.
	Type reflect.Type
	// Optional says that the member is left out when it is zero.
	Optional bool
}

// MemberOf finds a member in the JSON of a type, which may be nil for any. It reports false
// if that JSON cannot have it.
func MemberOf(t reflect.Type, name string) (Declared, bool) {
	if t == nil || indirect(t).Kind() == reflect.Interface || convertsItself(indirect(t)) {
		return Declared{Name: name}, true
	}
	t = indirect(t)
	f, found := findField(t, fieldsOf(t), name)
	return Declared{f.name, f.typ, f.optional}, found
}
