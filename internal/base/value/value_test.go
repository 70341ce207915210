package value_test

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"

	"pgregory.net/rapid"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

func TestValuesAreSmallAndFree(t *testing.T) {
	if size := unsafe.Sizeof(value.Value{}); size > 32 {
		t.Errorf("a Value has %d bytes", size)
	}
	number, text := value.Type{Base: value.TypeDecimal, Length: 9, Scale: 2}, value.Type{Base: value.TypeText}
	allocations := testing.AllocsPerRun(10, func() {
		price := must(number.Parse("12.50")).Mul(value.Int(3)).Add(value.Uint(1))
		_ = value.Compare(price, value.Int(2), value.Binary)
		_ = value.Compare(must(text.Parse("abc")), value.Text("ABD"), value.GeneralCI)
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestStoredTextRoundTrips(t *testing.T) {
	for _, column := range columnTypes {
		if err := column.Validate(); err != nil {
			t.Fatal(err)
		}
		for _, v := range append(samples(), column.Zero(), value.Float(math.MaxFloat32), value.Float(math.SmallestNonzeroFloat64)) {
			stored, err := column.Coerce(v)
			if err != nil || stored.IsNull() {
				continue
			}
			text := column.Format(stored)
			if back, err := column.Parse(text); back != stored || stored.Kind() != column.Kind() {
				t.Errorf("%s: %#v is stored as %q and read as %#v, %v", column, stored, text, back, err)
			}
			if again, err := column.Coerce(stored); again != stored {
				t.Errorf("%s: coercing %s again gives %s, %v", column, stored, again, err)
			}
		}
	}
}

func TestParse(t *testing.T) {
	if v := must(value.Type{Base: value.TypeDecimal, Length: 9, Scale: 3}.Parse("1.5")); v.String() != "1.500" {
		t.Errorf("a smaller scale gives %s", v)
	}
	if v := must(value.Type{Base: value.TypeDateTime, Scale: 2}.Parse("2020-01-02 03:04:05")); v.String() != "2020-01-02 03:04:05.00" {
		t.Errorf("a smaller scale gives %s", v)
	}
	for _, column := range columnTypes {
		for _, text := range []string{"", "NaN", "Inf", "1x"} {
			if _, err := column.Parse(text); !column.Kind().IsString() && !errors.Is(err, fault.ErrInvalid) {
				t.Errorf("%s reads %q with the error %v", column, text, err)
			}
		}
	}
}

func TestCoerceRefusals(t *testing.T) {
	for _, c := range []struct {
		base value.Base
		v    value.Value
		want string
	}{
		{value.TypeDouble, value.Float(math.NaN()), "NaN is not a valid DOUBLE"},
		{value.TypeText, value.Float(math.Inf(1)), "+Inf is not a valid TEXT"},
		{value.TypeInt, value.Text("a\nb"), `'a\nb' is not a valid INT`},
		{value.TypeInt, value.Text("1e999999999"), "'1e999999999' is out of range for INT"},
		{value.TypeText, value.Bytes("\xff"), `'\xff' is not valid UTF-8`},
		{value.TypeJSON, value.Text("{"), "'{' is not valid JSON"},
		{value.TypeList, value.Text("[null]"), "'[null]' is not a JSON array of strings"},
		{value.TypeList, value.Text("null"), "'null' is not a JSON array of strings"},
		{value.TypePoint, value.Text("POINT(1 1e999)"), "'POINT(1 1e999)' is not a valid POINT"},
		{value.TypeGeometry, value.Text("x"), "'x' is not a valid GEOMETRY"},
		{value.TypeTimestamp, value.Text("2106-02-07 06:28:16"), "'2106-02-07 06:28:16' is out of range for TIMESTAMP"},
		{value.TypeDateTime, value.DateTime(time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC), 0), "'year 10000-01-01' is not a valid DATETIME"},
		{value.TypeBlob, value.Text(strings.Repeat("中", value.MaxSize/3+1)), "'" + strings.Repeat("中", 13) + "...' has 16777218 bytes, and the limit for a value is 16777216"},
	} {
		if _, err := (value.Type{Base: c.base}).Coerce(c.v); !errors.Is(err, fault.ErrInvalid) || err.Error() != c.want {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestCanonicalForms(t *testing.T) {
	point := value.Point{X: 116.4, Y: -1e-20, SRID: 4326}
	for _, c := range []struct {
		base value.Base
		v    value.Value
		want string
	}{
		{value.TypeDouble, value.Float(math.Copysign(0, -1)), "0"},
		{value.TypeFloat, value.Float(16777217), "16777216"},
		{value.TypeFloat, value.Text("0.1"), "0.1"},
		{value.TypeJSON, value.Text(`{ "a" : 1.10 }`), `{ "a" : 1.10 }`},
		{value.TypeList, value.Text(`[ "a\u003c", "\n\u0001" ]`), `["a<","\n\u0001"]`},
		{value.TypePoint, value.Text(" point ( 1.0  2 ) "), "POINT(1 2)"},
		{value.TypePoint, value.Bytes(point.Bytes()), "SRID=4326;POINT(116.4 -1e-20)"},
		{value.TypeGeometry, point.Value(), point.Bytes()},
		{value.TypeDateTime, value.DateTime(time.Date(2020, 1, 1, 8, 0, 0, 999999999, time.FixedZone("", 8*3600)), 6), "2020-01-01 00:00:00"},
	} {
		column := value.Type{Base: c.base}
		if got := column.Format(must(column.Coerce(c.v))); got != c.want {
			t.Errorf("%s into %s is %q, want %q", c.v, column, got, c.want)
		}
	}
}

func TestListRoundTrips(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		elements := rapid.SliceOf(rapid.String()).Draw(t, "elements")
		if back := must(must(value.List(elements)).Elements()); !slices.Equal(back, elements) {
			t.Fatalf("got %q", back)
		}
	})
}

func TestExact(t *testing.T) {
	bigint, text := value.Type{Base: value.TypeBigInt}, value.Type{Base: value.TypeChar, Length: 3, Collation: value.GeneralCI}
	for _, c := range []struct {
		column value.Type
		v      value.Value
		want   string
	}{
		{bigint, decimal("2.00"), "2"},
		{bigint, decimal("2.5"), ""},
		{bigint, value.Text("232787661235170481"), "232787661235170481"},
		{bigint, value.Float(232787661235170481), ""},
		{bigint, value.Uint(1 << 63), ""},
		{bigint, value.Value{}, ""},
		{text, value.Text("ABC   "), "ABC"},
		{text, value.Text("abcd"), ""},
		{text, value.Int(1), ""},
		{value.Type{Base: value.TypeVarChar, Length: 1}, value.Text("a "), ""},
		{value.Type{Base: value.TypeFloat}, decimal("0.1"), ""},
		{value.Type{Base: value.TypeDate}, value.Text("2020-1-2 00:00:00"), "2020-01-02"},
		{value.Type{Base: value.TypeDate}, value.Text("2020-1-2 00:00:01"), ""},
		{value.Type{Base: value.TypeEnum, Members: []string{"a", "b"}}, value.Int(2), "b"},
	} {
		if got, ok := c.column.Exact(c.v); ok != (c.want != "") || ok && got.String() != c.want {
			t.Errorf("%s = %s gives %s, %t; want %q", c.column, c.v, got, ok, c.want)
		}
	}
}

func TestDecimalArithmeticIsExact(t *testing.T) {
	numbers := rapid.OneOf(rapid.StringMatching(`-?\d{1,20}(\.\d{1,20})?`), rapid.StringMatching(`-?922337203685477580\.?[6-9]`))
	rational := func(s string) *big.Rat {
		r, _ := new(big.Rat).SetString(s)
		return r
	}
	rapid.Check(t, func(t *rapid.T) {
		s, u := numbers.Draw(t, "a"), numbers.Draw(t, "b")
		a, b, x, y := decimal(s), decimal(u), rational(s), rational(u)
		check := func(what string, got value.Value, want *big.Rat) {
			if rational(got.String()).Cmp(want) != 0 || got != decimal(got.String()) {
				t.Fatalf("the %s is %#v, want %s", what, got, want.FloatString(45))
			}
		}
		check("sum", a.Add(b), new(big.Rat).Add(x, y))
		check("product", a.Mul(b), new(big.Rat).Mul(x, y))
		check("rounded value", a.Round(3), rational(x.FloatString(3)))
		if y.Sign() != 0 {
			check("dividend", a.Quo(b, 0).Mul(b).Add(a.Rem(b)), x)
		}
		if got := value.Compare(a, b, value.Binary); got != x.Cmp(y) {
			t.Fatalf("the order is %d", got)
		}
	})
}

func TestAnyTextIsHandled(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := value.Text(rapid.StringMatching(`[0-9]{0,15}([-:. Te+][0-9]{0,12}){0,7}`).Draw(t, "text"))
		for _, column := range columnTypes {
			if stored, err := column.Coerce(v); err == nil && must(column.Parse(column.Format(stored))) != stored {
				t.Fatalf("%s does not come back from %s", stored, column)
			}
		}
	})
}

// Catalogs hold this text, so it must stay readable.
func TestTypeJSON(t *testing.T) {
	const stored = `{"base":"enum","unsigned":true,"length":1,"scale":2,"collation":"general_ci","members":["a"]}`
	var read value.Type
	if err := json.Unmarshal([]byte(stored), &read); err != nil || read.Base != value.TypeEnum || string(must(json.Marshal(read))) != stored {
		t.Errorf("got %+v, %v", read, err)
	}
	for _, unknown := range []string{`{"base":"vector"}`, `{"collation":"uca"}`} {
		if err := json.Unmarshal([]byte(unknown), &read); !errors.Is(err, fault.ErrInvalid) {
			t.Errorf("%s gives %v", unknown, err)
		}
	}
}

func TestValidateRefusals(t *testing.T) {
	for _, column := range []value.Type{
		{}, {Base: 200}, {Base: value.TypeDecimal}, {Base: value.TypeDecimal, Length: 66}, {Base: value.TypeDecimal, Length: 2, Scale: 3},
		{Base: value.TypeBit, Length: 65}, {Base: value.TypeTime, Scale: 7}, {Base: value.TypeChar, Length: 256}, {Base: value.TypeEnum},
		{Base: value.TypeSet, Members: []string{"a,b"}}, {Base: value.TypeEnum, Members: []string{"a", "A"}, Collation: value.GeneralCI},
	} {
		if err := column.Validate(); !errors.Is(err, fault.ErrInvalid) {
			t.Errorf("%#v gives %v", column, err)
		}
	}
}

func TestCollationByName(t *testing.T) {
	for name, want := range map[string]value.Collation{
		"utf8mb4_0900_ai_ci": value.UCA0900CI, "utf8_unicode_ci": value.UnicodeCI, "uca1400_ai_ci": value.UCA1400CI,
		"LATIN1_SWEDISH_CI": value.GeneralCI, "utf8mb4_bin": value.PadBinary,
		"binary": value.Binary, "utf8mb4_nopad_bin": value.Binary, "utf8mb4_0900_bin": value.Binary,
	} {
		if got := value.CollationByName(name); got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
}

// A change to the table would move the keys of stored rows.
func TestWeightsArePinned(t *testing.T) {
	const want = "356913e9ac89b6e170a07b358fa776a4e95f8237dc278dcd48a9d49f8a2d4d5f"
	if got := fmt.Sprintf("%x", sha256.Sum256(must(os.ReadFile("weights.txt")))); got != want {
		t.Errorf("the checksum is %s", got)
	}
	c := value.GeneralCI
	for f := range value.Folds() {
		s := string(f.Rune)
		if c.Weights(s) != string(f.Weight) || c.Fold(s) != string(f.Lower) || c.Fold(c.Weights(s)) != c.Fold(s) || c.Compare(s, c.Fold(s)) != 0 {
			t.Errorf("%+v is not consistent", f)
		}
	}
	if c.Compare("😀", "😁") == 0 || c.Fold("PHP É😀  ") != "php e😀" {
		t.Error("characters beyond U+FFFF must stay as they are")
	}
}
