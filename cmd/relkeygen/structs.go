package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/types"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/relkey/relkey/internal/query/mapping"
)

// fromStructs returns the columns of some structs of the package in the current directory.
// That need not compile, since it may use columns that have yet to be written.
func fromStructs(ctx context.Context, rows []string) (*file, error) {
	const mode = packages.NeedName | packages.NeedImports | packages.NeedTypes | packages.NeedSyntax
	loaded, err := packages.Load(&packages.Config{Context: ctx, Mode: mode}, ".")
	if err != nil {
		return nil, err
	}
	if len(loaded) != 1 || loaded[0].Name == "" {
		return nil, errors.New("the current directory has no Go package")
	}
	pkg := loaded[0].Types
	f := newFile(pkg.Name())
	for _, row := range rows {
		object, _ := pkg.Scope().Lookup(strings.TrimSpace(row)).(*types.TypeName)
		if object == nil || structOf(object.Type()) == nil {
			return nil, fmt.Errorf("package %s has no struct type %s", pkg.Name(), row)
		}
		r := reader{file: f, pkg: pkg}
		if err := r.addFields(structOf(object.Type())); err != nil {
			return nil, fmt.Errorf("%s.%w", object.Name(), err)
		}
		f.addColumns(object.Name(), r.columns)
	}
	return f, nil
}

// reader finds the columns of a struct in its source, as package mapping does by reflection.
type reader struct {
	file    *file
	pkg     *types.Package
	columns []column
}

func (r *reader) addFields(s *types.Struct) error {
	for i := range s.NumFields() {
		field := s.Field(i)
		text, tagged := reflect.StructTag(s.Tag(i)).Lookup("relkey")
		var err error
		switch {
		case text == "-":
		case field.Embedded() && !tagged && isObject(field.Type()) && !isPoint(field.Type()):
			err = r.addFields(structOf(field.Type()))
		case field.Exported():
			err = r.addField(field, text)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) addField(field *types.Var, text string) error {
	tag, err := mapping.ReadTag(field.Name(), text)
	if err != nil {
		return fmt.Errorf("%s: %w", field.Name(), err)
	}
	if strings.Contains(field.Type().String(), "invalid type") {
		return fmt.Errorf("%s: its type is unknown; see what go build says", field.Name())
	}
	t := unwrap(field.Type())
	element := elementOf(t)
	if element != nil && !tag.JSON && (tag.Listed || isString(element)) {
		r.add(field.Name(), tag.Column, element, true)
		return nil
	}
	r.add(field.Name(), tag.Column, t, false)
	if isObject(t) && (tag.JSON || !isPoint(t)) {
		r.addMembers(field.Name(), tag.Column, []types.Type{t})
	}
	return nil
}

// addMembers adds the members of the last of some structs, which lie one within the other.
func (r *reader) addMembers(owner, path string, within []types.Type) {
	s := structOf(within[len(within)-1])
	for i := range s.NumFields() {
		field, text := s.Field(i), reflect.StructTag(s.Tag(i)).Get("json")
		name, _, _ := strings.Cut(text, ",")
		t, member := unwrap(field.Type()), path+"."+cmp.Or(name, field.Name())
		_, basic := t.Underlying().(*types.Basic)
		switch element := elementOf(t); {
		case text == "-", strings.Contains(name, "."), isNull(field.Type()):
		case slices.ContainsFunc(within, func(outer types.Type) bool { return types.Identical(outer, t) }):
		case isObject(t) && field.Embedded() && name == "":
			r.addMembers(owner, path, append(within, t))
		case !field.Exported():
		case isObject(t):
			r.addMembers(owner+field.Name(), member, append(within, t))
		case element != nil && isString(element):
			r.add(owner+field.Name(), member, element, true)
		case basic, hasMethod(t, "MarshalText"):
			r.add(owner+field.Name(), member, t, false)
		}
	}
}

func (r *reader) add(field, name string, t types.Type, list bool) {
	typ := types.TypeString(t, func(other *types.Package) string {
		if other == r.pkg {
			return ""
		}
		return r.file.use(other.Path(), other.Name())
	})
	r.columns = append(r.columns, column{field, name, typ, list})
}

func structOf(t types.Type) *types.Struct {
	s, _ := t.Underlying().(*types.Struct)
	return s
}

// unwrap returns the type inside a pointer or one of database/sql's Null types.
func unwrap(t types.Type) types.Type {
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		return pointer.Elem()
	}
	if isNull(t) {
		return structOf(t).Field(0).Type()
	}
	return t
}

func isNull(t types.Type) bool {
	return strings.HasPrefix(types.Unalias(t).String(), "database/sql.Null")
}

func isPoint(t types.Type) bool { return t.Underlying().String() == "struct{Lon float64; Lat float64}" }

func isString(t types.Type) bool { return types.Identical(t.Underlying(), types.Typ[types.String]) }

// isObject reports whether t is a struct whose JSON is made of its fields.
func isObject(t types.Type) bool { return structOf(t) != nil && !convertsItself(t) }

// elementOf returns the type of the elements of a slice that may be a list, or nil.
func elementOf(t types.Type) types.Type {
	slice, ok := t.Underlying().(*types.Slice)
	if !ok || convertsItself(t) || types.Identical(slice.Elem().Underlying(), types.Typ[types.Byte]) {
		return nil
	}
	return slice.Elem()
}

func convertsItself(t types.Type) bool {
	return hasMethod(t, "Scan") || hasMethod(t, "MarshalText") || hasMethod(t, "MarshalJSON")
}

func hasMethod(t types.Type, name string) bool {
	return types.NewMethodSet(types.NewPointer(t)).Lookup(nil, name) != nil
}
