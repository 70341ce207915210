package store_test

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
)

// domain is a column type with values that are awkward for it. They are few, so
// that random rows collide.
type domain struct {
	typ    value.Type
	values []value.Value
	deltas []value.Value
}

func texts(list ...string) []value.Value {
	out := make([]value.Value, len(list))
	for i, s := range list {
		out[i] = value.Text(s)
	}
	return out
}

func numbers(list ...string) []value.Value {
	out := make([]value.Value, len(list))
	for i, s := range list {
		out[i] = must(value.ParseDecimal(s))
	}
	return out
}

func floats(list ...float64) []value.Value {
	out := make([]value.Value, len(list))
	for i, f := range list {
		out[i] = value.Float(f)
	}
	return out
}

var awkwardText = texts("", " ", "a", "A", "a ", "á", "a\t", "a \x00", "a b", "_", "1", "a:b", "a,b", "%N", "#x", "{a}", "*|", "ß", "s", "商家", "😀",
	"Ǆ", "ж", "Ж", "\"\\/\n", "\x7f", "ＡＢ")

var (
	smallInts  = domain{value.Type{Base: value.TypeTinyInt}, numbers("-128", "-1", "0", "1", "2", "9", "10", "127"), numbers("1", "-1", "120")}
	foldedText = domain{typ: value.Type{Base: value.TypeVarChar, Length: 8, Collation: value.GeneralCI}, values: awkwardText}
	binaryText = domain{typ: value.Type{Base: value.TypeVarChar, Length: 8}, values: awkwardText}
	bigInts    = domain{
		value.Type{Base: value.TypeBigInt},
		numbers("-9223372036854775808", "-10000", "-10", "10008", "0", "7", "9007199254740992", "9007199254740993", "232787661235170481", "232787661235170482", "9223372036854775807"),
		numbers("1", "-1", "-9007199254740993", "9223372036854775807"),
	}

	keyDomains = []domain{
		smallInts, bigInts, foldedText, binaryText,
		{value.Type{Base: value.TypeBigInt, Unsigned: true}, numbers("0", "1", "18446744073709551615", "18446744073709551614"), numbers("1", "-1")},
		{typ: value.Type{Base: value.TypeVarChar, Length: 8, Collation: value.PadBinary}, values: awkwardText},
		{typ: value.Type{Base: value.TypeVarChar, Length: 8, Collation: value.UnicodeCI}, values: awkwardText},
		{typ: value.Type{Base: value.TypeVarChar, Length: 8, Collation: value.UCA0900CI}, values: awkwardText},
		{typ: value.Type{Base: value.TypeVarBinary, Length: 8}, values: append(texts("", "a", "ab", "abc", "\x00", "a "), value.Bytes("\xff\xfe\t:"))},
		{
			value.Type{Base: value.TypeDecimal, Length: 40, Scale: 3},
			numbers("0", "0.5", "-0.5", "-12", "-12.5", "10", "9.9", "100", "9999999999999999999999999999999999999.999", "-1234567890123456789012345678.9"),
			numbers("0.001", "-0.5", "90", "-9999999999999999999999999999999999999.999"),
		},
		{value.Type{Base: value.TypeDouble}, floats(0, 0.1, -0.1, 1, 1e20, -1e-7, 1.0/3, math.MaxFloat64, 5e-324, 123456789), floats(0.2, -1, 1e308)},
		{value.Type{Base: value.TypeFloat}, floats(0, 0.1, -2.5, 16777216, 3e38), floats(0.1, 1, 3e38)},
		{typ: value.Type{Base: value.TypeDateTime, Scale: 6}, values: texts("2013-09-26 00:00:00", "2013-09-26 00:00:00.5", "1969-12-31 23:59:59.000001", "0000-00-00 00:00:00", "9999-12-31 23:59:59.999999", "2024-02-29 08:09:07")},
		{typ: value.Type{Base: value.TypeDate}, values: texts("2013-09-01", "1000-01-01", "0000-00-00", "2000-02-29", "0100-03-01")},
		{typ: value.Type{Base: value.TypeTime, Scale: 2}, values: texts("00:00:00", "-00:00:00.5", "08:09:10", "-838:59:59", "100:00:00.25", "00:00:01")},
		{typ: value.Type{Base: value.TypeYear}, values: numbers("0", "1901", "2155")},
		{typ: value.Type{Base: value.TypeEnum, Members: []string{"b", "A", "c:"}, Collation: value.GeneralCI}, values: texts("b", "A", "c:")},
	}
	allDomains = append(slices.Clone(keyDomains),
		domain{typ: value.Type{Base: value.TypeJSON}, values: texts(`[]`, ` {"a": 1.10, "b": [{"c": "}\","}]} `, `null`, `"x"`, `12345678901234567890`)},
		domain{typ: value.Type{Base: value.TypeList, Collation: value.GeneralCI}, values: texts(`[]`, `["a"]`, `["A","b"]`, `["b","a:\u0000","a","a"]`)},
		domain{typ: value.Type{Base: value.TypePoint}, values: texts("POINT(116.4 39.9)", "POINT(0 0)", "POINT(180 85.05112878)", "POINT(-180 -85)", "POINT(1e-7 1)")},
	)
)

// design is a generated table, with the domain of each column.
type design struct {
	def     schema.Definition
	domains []domain
}

func (d *design) add(dom domain, notNull bool) string {
	// The names need escaping in keys, in Lua and in JSON.
	name := fmt.Sprintf([]string{"c%d", "é'\"%d", "a:%d"}[len(d.domains)%3], len(d.domains))
	d.def.Columns = append(d.def.Columns, schema.Column{Name: name, Type: dom.typ, NotNull: notNull})
	d.domains = append(d.domains, dom)
	return name
}

func drawTable(t *rapid.T, name string) *design {
	d := &design{def: schema.Definition{Name: name}}
	o := &d.def.Options
	o.Layout = rapid.SampledFrom([]schema.Layout{schema.Hash, schema.JSON, schema.Columns, schema.Link}).Draw(t, "layout")
	if o.Layout == schema.Link {
		sides := rapid.SampledFrom([]domain{smallInts, bigInts, foldedText, binaryText})
		a, b := d.add(sides.Draw(t, "a"), true), d.add(sides.Draw(t, "b"), true)
		d.def.PrimaryKey = rapid.SampledFrom([][]string{nil, {a, b}, {b, a}}).Draw(t, "key")
		if rapid.Bool().Draw(t, "reverse index") {
			d.def.Indexes = []schema.IndexDef{{Kind: schema.Sorted, Columns: []string{b, a}}}
		}
		d.drawBitmaps(t)
		return d
	}
	o.Named = rapid.Bool().Draw(t, "named")
	if rapid.IntRange(0, 2).Draw(t, "auto") == 0 {
		d.def.PrimaryKey = []string{d.add(domain{typ: smallInts.typ, values: numbers("1", "2", "3", "4", "-1", "126")}, true)}
		d.def.Columns[0].Auto = true
	} else {
		for range rapid.IntRange(0, 2).Draw(t, "key columns") {
			d.def.PrimaryKey = append(d.def.PrimaryKey, d.add(rapid.SampledFrom(keyDomains).Draw(t, "key"), true))
		}
	}
	for range rapid.IntRange(1, 4).Draw(t, "columns") {
		d.add(rapid.SampledFrom(allDomains).Draw(t, "column"), rapid.IntRange(0, 3).Draw(t, "not null") == 0)
	}
	for range rapid.IntRange(0, 5).Draw(t, "indexes") {
		d.drawIndex(t)
	}
	d.drawBitmaps(t)
	return d
}

// drawBitmaps gives bitmap indexes to some of the columns that can have one.
func (d *design) drawBitmaps(t *rapid.T) {
	for _, c := range d.def.Columns {
		with := d.def.Clone()
		with.Indexes = append(with.Indexes, schema.IndexDef{Kind: schema.Bitmap, Columns: []string{c.Name}})
		if _, err := schema.Resolve(with); err == nil && rapid.Bool().Draw(t, "bitmap") {
			d.def.Indexes = with.Indexes
		}
	}
}

func (d *design) drawIndex(t *rapid.T) {
	columns := rapid.SliceOfNDistinct(rapid.IntRange(0, len(d.domains)-1), 1, 2, rapid.ID).Draw(t, "index columns")
	ix := schema.IndexDef{Kind: rapid.SampledFrom([]schema.Kind{schema.Sorted, schema.Set, schema.Unique, schema.Score}).Draw(t, "kind")}
	for _, column := range columns {
		ix.Columns = append(ix.Columns, d.def.Columns[column].Name)
		switch typ := d.domains[column].typ; {
		case typ.Base == value.TypeList:
			d.def.Indexes = append(d.def.Indexes, schema.IndexDef{Kind: schema.Set, Columns: ix.Columns[len(ix.Columns)-1:]})
			return
		case typ.Base == value.TypePoint:
			d.def.Indexes = append(d.def.Indexes, schema.IndexDef{Kind: schema.Geo, Columns: ix.Columns[len(ix.Columns)-1:]})
			return
		case ix.Kind == schema.Score && (typ.Kind().IsString() || len(columns) > 1):
			ix.Kind = schema.Sorted
		}
	}
	d.def.Indexes = append(d.def.Indexes, ix)
	d.drawMirror(t)
}

// drawMirror may give the last index a mirror.
func (d *design) drawMirror(t *rapid.T) {
	with := d.def.Clone()
	ix := &with.Indexes[len(with.Indexes)-1]
	ix.Mirror = rapid.SampledFrom([]schema.Kind{schema.MirrorZSet, schema.MirrorHash, schema.MirrorSet, ""}).Draw(t, "mirror")
	ix.MirrorKey = fmt.Sprintf("mirror-%c%d", d.def.Name[0], len(with.Indexes))
	var named []string
	switch {
	case ix.Mirror == schema.MirrorZSet:
		named = ix.Columns[:len(ix.Columns)-1]
	case ix.Mirror == schema.MirrorSet && rapid.Bool().Draw(t, "a set for each value"):
		named = ix.Columns
	}
	for _, column := range named {
		ix.MirrorKey += ":<" + column + ">"
	}
	resolved, err := schema.Resolve(with)
	if ix.Mirror == "" || err != nil {
		return
	}
	// A mirror makes some columns binary, and those that refer to them must be alike.
	d.def = with
	for column := range d.domains {
		d.domains[column].typ = resolved.Columns[column].Type
	}
}

// drawChild generates a table that refers to parent's primary key, if it has one.
func drawChild(t *rapid.T, name string, parent *design) *design {
	if len(parent.def.PrimaryKey) == 0 {
		return drawTable(t, name)
	}
	d := &design{def: schema.Definition{Name: name}}
	actions := []schema.Action{schema.Restrict, schema.Cascade}
	first := parent.domains[slices.IndexFunc(parent.def.Columns, func(c schema.Column) bool { return c.Name == parent.def.PrimaryKey[0] })]
	link := len(parent.def.PrimaryKey) == 1 && (first.typ.IsInteger() || first.typ.IsText()) && rapid.Bool().Draw(t, "link")
	if link {
		d.def.Options.Layout = schema.Link
		d.add(smallInts, true)
	} else {
		for d = drawTable(t, name); d.def.Options.Layout == schema.Link; {
			d = drawTable(t, name)
		}
		actions = append(actions, schema.SetNull)
	}
	fk := schema.ForeignKey{
		Parent: parent.def.Name, OnDelete: rapid.SampledFrom(actions).Draw(t, "on delete"), OnUpdate: rapid.SampledFrom(actions).Draw(t, "on update"),
	}
	for _, key := range parent.def.PrimaryKey {
		column := slices.IndexFunc(parent.def.Columns, func(c schema.Column) bool { return strings.EqualFold(c.Name, key) })
		fk.Columns = append(fk.Columns, d.add(parent.domains[column], link))
	}
	if kind := rapid.SampledFrom([]schema.Kind{"", schema.Set, schema.Unique}).Draw(t, "foreign key index"); kind != "" && !link {
		d.def.Indexes = append(d.def.Indexes, schema.IndexDef{Kind: kind, Columns: fk.Columns})
	}
	d.def.ForeignKeys = []schema.ForeignKey{fk}
	return d
}
