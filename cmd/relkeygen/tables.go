package main

import (
	"context"
	"errors"
	"fmt"
	"go/token"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/query/mapping"
)

// fromTables returns a struct, with its columns, for each of the named tables, or for all.
func fromTables(ctx context.Context, pkg, url string, chosen []string) (*file, error) {
	db, err := core.Open(ctx, url, core.Options{})
	if err != nil {
		return nil, err
	}
	defer db.Close()
	view, err := db.Catalog().Refresh(ctx)
	if err != nil {
		return nil, err
	}
	tables, err := view.Choose(chosen)
	if err != nil {
		return nil, err
	}
	tables = slices.DeleteFunc(slices.Clone(tables), func(t *schema.Table) bool { return t.Def.Owner != "" })
	if len(tables) == 0 {
		return nil, errors.New("there are no tables; for those of a namespace, add ?namespace=NAME to the URL")
	}
	f, taken := newFile(pkg), names{}
	for _, t := range tables {
		row := schema.FreeName(identifier(t.Name()), func(name string) bool { return taken[name] || taken[name+"Columns"] })
		taken[row], taken[row+"Columns"] = true, true
		f.addStruct(row, t)
	}
	return f, nil
}

func (f *file) addStruct(row string, t *schema.Table) {
	f.printf("\n// %[1]s is a row of the table that relkey.Bind[%[1]s](ctx, db, %[2]q) returns.\n", row, t.Name())
	f.printf("type %s struct {\n", row)
	var columns []column
	taken := names{}
	for i, c := range t.Def.Columns {
		field := taken.claim(identifier(c.Name))
		tag, ok := tagOf(t, i, field)
		if !ok {
			f.printf("// No tag can name the column %q.\n", c.Name)
			continue
		}
		typ, nilable := f.goType(c.Type)
		described := column{field: field, name: c.Name, typ: typ, list: c.Type.Base == value.TypeList}
		if described.list {
			described.typ = "string"
		}
		if !c.NotNull && !nilable {
			typ = "*" + typ
		}
		f.printf("%s %s %s", field, typ, tag)
		if c.Comment != "" {
			f.printf(" // %s", strings.Join(strings.FieldsFunc(c.Comment, isBlank), " "))
		}
		f.printf("\n")
		columns = append(columns, described)
	}
	f.printf("}\n")
	f.addColumns(row, columns)
}

func isBlank(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) }

// tagOf returns the tag for a column's field, as a literal. It reports false for a name that a tag cannot hold.
func tagOf(t *schema.Table, position int, field string) (string, bool) {
	c, text := &t.Columns[position], t.Columns[position].Name
	option := func(name string, applies bool) {
		if applies {
			text += "," + name
		}
	}
	// The tags give the key in the order of the fields.
	option("pk", slices.Contains(t.Key, position) && slices.IsSorted(t.Key))
	option("auto", c.Auto)
	option("created", c.DefaultNow && !c.OnUpdateNow)
	option("updated", c.DefaultNow && c.OnUpdateNow)
	if _, err := mapping.ReadTag(field, text); err != nil || text == "-" {
		text += "," // The name is also that of an option.
	}
	read, err := mapping.ReadTag(field, text)
	tag := fmt.Sprintf("relkey:%q", text)
	if strconv.CanBackquote(tag) {
		return "`" + tag + "`", err == nil && read.Column == c.Name
	}
	return strconv.Quote(tag), err == nil && read.Column == c.Name
}

var integerTypes = map[value.Base]string{
	value.TypeTinyInt: "int8", value.TypeSmallInt: "int16", value.TypeMediumInt: "int32", value.TypeInt: "int32",
	value.TypeBigInt: "int64", value.TypeBit: "int64", value.TypeYear: "int16",
}

// goType returns a type that holds a column's values, and whether it has a nil for NULL.
// A decimal is a string, which is exact and needs no other module.
func (f *file) goType(t value.Type) (name string, nilable bool) {
	switch kind := t.Kind(); {
	case (t.Base == value.TypeTinyInt || t.Base == value.TypeBit) && t.Length == 1:
		return "bool", false
	case kind == value.KindInt:
		return integerTypes[t.Base], false
	case kind == value.KindUint:
		return "u" + integerTypes[t.Base], false
	case t.Base == value.TypeFloat:
		return "float32", false
	case t.Base == value.TypeDouble:
		return "float64", false
	case kind == value.KindTime:
		return f.use("time", "time") + ".Duration", false
	case kind.IsTemporal():
		return f.use("time", "time") + ".Time", false
	case kind == value.KindBytes:
		return "[]byte", true
	case t.Base == value.TypeJSON:
		return f.use("encoding/json", "json") + ".RawMessage", true
	case t.Base == value.TypeList:
		return "[]string", true
	case t.Base == value.TypePoint:
		return "relkey.Point", false
	}
	return "string", false
}

var initialisms = strings.Fields("API HTML HTTP ID IP ISBN JSON SKU SQL TTL UID URI URL UTC UUID XML")

// identifier turns user_id into UserID. A name that would not be exported gets an X in front.
func identifier(name string) string {
	id := ""
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		upper := strings.ToUpper(word)
		if slices.Contains(initialisms, upper) {
			id += upper
			continue
		}
		if word == upper {
			word = strings.ToLower(word)
		}
		letters := []rune(word)
		id += string(unicode.ToUpper(letters[0])) + string(letters[1:])
	}
	if !token.IsExported(id) {
		return "X" + id
	}
	return id
}
