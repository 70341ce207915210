package keys_test

import (
	"cmp"
	"flag"
	"fmt"
	"math/big"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/keys"
)

func init() {
	for name, setting := range map[string]string{"rapid.seed": "1", "rapid.checks": "3000", "rapid.nofailfile": "true"} {
		if err := flag.Lookup(name).Value.Set(setting); err != nil {
			panic(err)
		}
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

var (
	bigInt   = value.Type{Base: value.TypeBigInt}
	decimal  = value.Type{Base: value.TypeDecimal, Length: 65, Scale: 4}
	double   = value.Type{Base: value.TypeDouble}
	dateTime = value.Type{Base: value.TypeDateTime, Scale: 6}
	clock    = value.Type{Base: value.TypeTime, Scale: 6}
	blob     = value.Type{Base: value.TypeBlob}
	padded   = value.Type{Base: value.TypeText, Collation: value.PadBinary}
	folded   = value.Type{Base: value.TypeText, Collation: value.GeneralCI}
	weighed  = value.Type{Base: value.TypeText, Collation: value.UnicodeCI}
	unpadded = value.Type{Base: value.TypeText, Collation: value.UCA0900CI}
	pinyin   = value.Type{Base: value.TypeText, Collation: value.GBKChineseCI}
)

// These spellings are stored. A change here moves users' keys.
func TestSpellings(t *testing.T) {
	for _, c := range []struct {
		typ                  value.Type
		text, segment, field string
	}{
		{bigInt, "0", "0", "a0"},
		{bigInt, "1234", "1234", "d1234"},
		{bigInt, "-12", "-12", "Y87~"},
		{decimal, "12.50", "12.5", "b12.5"},
		{decimal, "100", "100", "c100"},
		{decimal, "-0.25", "-0.25", "Z9.74~"},
		{decimal, "1" + strings.Repeat("0", 29), "1" + strings.Repeat("0", 29), "z301" + strings.Repeat("0", 29)},
		{double, "0", "0", "N 0"},
		{double, "1.5e20", "1.5e+20", "P5201.5000000000000000 1.5e+20"},
		{double, "-0.5", "-0.5", "M5014.9999999999999999 -0.5"},
		{dateTime, "2013-09-26 10:00:00.250", "2013-09-26 10%3A00%3A00.25", "2013-09-26 10:00:00.25"},
		{clock, "-01:30:00", "-01%3A30%3A00", "V86999~ -01:30:00"},
		{blob, "", "", ""},
		{blob, "a:,%#{}\x00\x7f *é", "a%3A%2C%25%23%7B%7D%00%7F *é", "a:,%#{}\x1f@\x7f *é"},
		{padded, "A \t ", "A %09", "A\x02\x01I"},
		{folded, "PHP_É商 ", "php_e商", "PHP_E商"},
		{weighed, "Straße_É ", "strasse_e", "STRASSE!7_E"},
		{unpadded, "A ", "a ", "A "},
	} {
		v := must(c.typ.Coerce(value.Text(c.text)))
		if got := keys.Segment(c.typ, v); got != c.segment {
			t.Errorf("the segment of %s %q is %q, want %q", c.typ, c.text, got, c.segment)
		}
		if got := string(keys.AppendField(nil, c.typ, v)); got != c.field+"\t" {
			t.Errorf("the field of %s %q is %q, want %q", c.typ, c.text, got, c.field+"\t")
		}
	}
	if null := (value.Value{}); keys.Segment(blob, null) != "%N" || string(keys.AppendField(nil, blob, null)) != "\x00\t" {
		t.Error("NULL is misspelled")
	}
}

var awkward = rapid.StringOfN(rapid.RuneFrom([]rune(" \t\x00\x01\x1faAá_z:%Nß😀ɐ~李")), 0, 4, -1)

func drawValue(t *rapid.T, typ value.Type) value.Value {
	var v value.Value
	switch {
	case rapid.IntRange(0, 19).Draw(t, "null") == 19:
	case typ.Base == value.TypeBigInt:
		v = value.Int(rapid.Int64().Draw(t, "int"))
	case typ.Base == value.TypeDecimal:
		scale := new(big.Int).Exp(big.NewInt(10), big.NewInt(rapid.Int64Range(0, 44).Draw(t, "zeros")), nil)
		v = value.Text(scale.Mul(scale, big.NewInt(rapid.Int64().Draw(t, "digits"))).String() + "e-4")
	case typ.Base == value.TypeDouble:
		v = value.Float(rapid.Float64().Draw(t, "float"))
	case typ.Base == value.TypeDateTime:
		v = value.DateTime(time.UnixMicro(rapid.Int64Range(-3e16, 2e17).Draw(t, "time")), 6)
	case typ.Base == value.TypeTime:
		v = value.TimeOf(rapid.Int64Range(-3e12, 3e12).Draw(t, "clock"), 6)
	default:
		v = value.Text(awkward.Draw(t, "text"))
	}
	return must(typ.Coerce(v))
}

func TestMembersKeepOrderAndReadBack(t *testing.T) {
	types := rapid.SampledFrom([]value.Type{bigInt, decimal, double, dateTime, clock, blob, padded, folded, weighed, unpadded, pinyin})
	rapid.Check(t, func(t *rapid.T) {
		a, b := types.Draw(t, "first"), types.Draw(t, "second")
		table := must(schema.Resolve(schema.Definition{
			Name: "t", Columns: []schema.Column{{Name: "a", Type: a}, {Name: "b", Type: b}},
			Indexes: []schema.IndexDef{{Kind: schema.Sorted, Columns: []string{"a", "b"}}, {Kind: schema.Set, Columns: []string{"a", "b"}}},
		}))
		k, sorted, set := must(keys.Space{}.Table(table)), table.Indexes[0], table.Indexes[1]
		x := schema.Row{drawValue(t, a), drawValue(t, b), value.Int(1)}
		y := schema.Row{drawValue(t, a), drawValue(t, b), value.Int(1)}
		compare := func(x, y schema.Row) int {
			return cmp.Or(value.Compare(x[0], y[0], a.Collation), value.Compare(x[1], y[1], b.Collation))
		}
		member := k.Member(sorted, x)
		if got := strings.Compare(member, k.Member(sorted, y)); got != compare(x, y) {
			t.Fatalf("%q and %q compare as %d, their members as %d", x, y, compare(x, y), got)
		}
		if same := k.Index(set, x[:2]) == k.Index(set, y[:2]); same != (compare(x, y) == 0) {
			t.Fatalf("%q and %q share a key: %v", x, y, same)
		}
		if back := must(k.Locate(sorted, nil, member)); compare(back, x) != 0 {
			t.Fatalf("%q reads back as %q", x, back)
		}
		if back := must(keys.ParseSegment(a, keys.Segment(a, x[0]))); value.Compare(back, x[0], a.Collation) != 0 {
			t.Fatalf("the segment of %q reads back as %q", x[0], back)
		}
		prefix := k.Prefix(sorted, y[:1])
		if within := prefix <= member && member < keys.After(prefix); within != (value.Compare(x[0], y[0], a.Collation) == 0) {
			t.Fatalf("%q lies within the range of %q: %v", x, y[0], within)
		}
	})
}

func TestTextPrefixTakesInEveryContinuation(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		typ := rapid.SampledFrom([]value.Type{blob, padded, folded, weighed, unpadded, pinyin}).Draw(t, "type")
		start := awkward.Draw(t, "start")
		field := string(keys.AppendField(nil, typ, value.Text(start+awkward.Draw(t, "rest"))))
		if lo, hi := keys.TextPrefix(typ, start); field < lo || hi != "" && field >= hi {
			t.Fatalf("%q is outside %q to %q", field, lo, hi)
		}
	})
}

func TestScores(t *testing.T) {
	for _, c := range []struct {
		typ        value.Type
		text, want string
	}{
		{bigInt, "9007199254740992", "9.007199254740992e+15 true"},
		{bigInt, "9007199254740993", "9.007199254740992e+15 false"},
		{decimal, "0.1", "0.1 true"},
		{decimal, "12345678901234.5678", "1.2345678901234568e+13 false"},
		{dateTime, "1969-12-31 23:59:59.5", "-0.5 true"},
		{dateTime, "9999-12-31 23:59:59.000001", "2.53402300799e+11 false"},
		{dateTime, "0000-00-00", "0 false"},
		{clock, "-01:00:01.5", "-3601.5 true"},
	} {
		if got := fmt.Sprint(keys.Score(c.typ, must(c.typ.Coerce(value.Text(c.text))))); got != c.want {
			t.Errorf("the score of %s is %s, want %s", c.text, got, c.want)
		}
	}
}

func TestKeyNames(t *testing.T) {
	book := schema.Definition{
		Name: "a:b", PrimaryKey: []string{"id", "part"},
		Columns: []schema.Column{{Name: "id", Type: bigInt, Auto: true}, {Name: "part", Type: folded}, {Name: "#n", Type: bigInt}},
		Indexes: []schema.IndexDef{
			{Kind: schema.Unique, Columns: []string{"#n", "part"}}, {Kind: schema.Set, Columns: []string{"part"}},
			{Kind: schema.Score, Columns: []string{"#n"}}, {Name: "x y", Kind: schema.Sorted, Columns: []string{"#n"}},
		},
		Options: schema.Options{Layout: schema.Columns, Named: true},
	}
	k := must(must(keys.NewSpace("my}shop")).Table(must(schema.Resolve(book))))
	var got []string
	for _, entry := range k.Entries(schema.Row{value.Int(5), value.Text("A,B"), value.Int(7)}) {
		got = append(got, strings.TrimPrefix(entry.Key, "{my%7Dshop}:a%3Ab:")+"="+entry.Member)
	}
	want := []string{
		"id,part:5,a%2Cb:part=", "id,part:5,a%2Cb:%23n=", "%23n,part:7,a%2Cb:id,part=5,a%2Cb", "part:a%2Cb:id=5",
		"#%23n=5,a%2Cb", "#by:x y=a7\ta5\tA,B\t", "##rows=a5\tA,B\t",
	}
	if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func FuzzLocate(f *testing.F) {
	table := must(schema.Resolve(schema.Definition{
		Name: "t", PrimaryKey: []string{"a", "b", "c"},
		Columns: []schema.Column{{Name: "a", Type: decimal}, {Name: "b", Type: folded}, {Name: "c", Type: clock}, {Name: "d", Type: bigInt}},
		Indexes: []schema.IndexDef{{Kind: schema.Score, Columns: []string{"d"}}},
	}))
	k := must(keys.Space{}.Table(table))
	for _, seed := range []string{"", "\t\t\t", "z\t\x01\t \t", "a1\tA\ta1 00:00:01\t", "1,%4,", "1,a,00%3A00%3A01", "A~\t\t\t"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, member string) {
		for _, ix := range []*schema.Index{table.Primary, table.Indexes[0]} {
			if row, err := k.Locate(ix, nil, member); (row == nil) == (err == nil) {
				t.Errorf("got %v and %v", row, err)
			}
		}
	})
}
