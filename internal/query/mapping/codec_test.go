package mapping

import (
	"database/sql"
	"math"
	"net/netip"
	"reflect"
	"testing"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
)

// fieldColumn is the position of V in a rowType, and of its column.
const fieldColumn = 1

// bindField returns a struct whose field V holds v, and its binding to the table that it declares.
func bindField(t *testing.T, v any, tag string) (*Binding, reflect.Value) {
	t.Helper()
	row := reflect.New(rowType(fieldOf(v, tag))).Elem()
	row.Field(fieldColumn).Set(reflect.ValueOf(v))
	d, def := mustDeclare(t, row.Type())
	table, err := schema.Resolve(def)
	if err != nil {
		t.Fatal(err)
	}
	b, err := d.Struct.Bind(table)
	if err != nil {
		t.Fatal(err)
	}
	return b, row
}

func TestFieldsComeBackFromTheirStoredText(t *testing.T) {
	for _, each := range []struct {
		field       any
		tag, stored string
	}{
		{true, "", "1"},
		{int64(math.MinInt64), "", "-9223372036854775808"},
		{uint64(math.MaxUint64), "", "18446744073709551615"},
		{float32(0.1), "", "0.1"},
		{0.1, ",type=decimal(6,2)", "0.10"},
		{1 + 2i, "", "(1+2i)"},
		{"", "", ""},
		{[]byte{0, 0xff}, "", "\x00\xff"},
		{[]byte(nil), "", ""},
		{[2]byte{'a', 'b'}, "", "ab"},
		{time.Date(2024, 2, 29, 1, 2, 3, 4000, time.UTC), "", "2024-02-29 01:02:03.000004"},
		{time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC), ",type=date", "2024-02-29"},
		{time.Time{}, ",type=timestamp", "0000-00-00 00:00:00"},
		{-90 * time.Minute, ",type=time", "-01:30:00"},
		{time.Microsecond, "", "1000"},
		{[]string{"a", "b"}, "", `["a","b"]`},
		{[]int{1, 2}, ",set", `["1","2"]`},
		{[]int{1, 2}, "", `[1,2]`},
		{map[string]int64{"n": math.MaxInt64}, "", `{"n":9223372036854775807}`},
		{cents{250}, "", "250"},
		{netip.MustParseAddr("192.0.2.1"), "", "192.0.2.1"},

		// NULL is apart from zero, except under nullzero.
		{new(0), "", "0"},
		{(*int)(nil), "", "NULL"},
		{sql.NullString{Valid: true}, "", ""},
		{sql.NullString{}, "", "NULL"},
		{0, ",nullzero", "NULL"},
		{7, ",nullzero", "7"},
	} {
		b, row := bindField(t, each.field, each.tag)
		typ := b.Table.Columns[fieldColumn].Type
		v, err := b.Field(row, fieldColumn)
		if err == nil {
			v, err = typ.Coerce(v)
		}
		stored := "NULL"
		if !v.IsNull() {
			stored = typ.Format(v)
		}
		if err != nil || stored != each.stored {
			t.Errorf("%#v %q is stored as %q, %v; want %q", each.field, each.tag, stored, err, each.stored)
		}
		back := reflect.New(row.Type()).Elem()
		err = b.Fill(back, fieldColumn, v)
		if got := back.Field(fieldColumn).Interface(); err != nil || !reflect.DeepEqual(got, each.field) {
			t.Errorf("%#v %q comes back as %#v, %v", each.field, each.tag, got, err)
		}
	}
}

func TestFieldsThatCannotBeStored(t *testing.T) {
	for _, each := range []struct {
		field     any
		tag, want string
	}{
		{math.NaN(), "", "field V: NaN cannot be stored"},
		{math.Inf(1), "", "field V: +Inf cannot be stored"},
		{1000 * time.Hour, ",type=time", "out of range for TIME"},
	} {
		b, row := bindField(t, each.field, each.tag)
		_, err := b.Field(row, fieldColumn)
		wantError(t, err, fault.ErrInvalid, each.want)
	}
}

func TestValuesThatAFieldCannotHold(t *testing.T) {
	for _, each := range []struct {
		zero   any
		stored value.Value
		want   string
	}{
		{int8(0), value.Int(128), "int8 cannot hold 128"},
		{int64(0), value.Uint(math.MaxUint64), "int64 cannot hold"},
		{uint(0), value.Int(-1), "uint cannot hold -1"},
		{float32(0), value.Float(1e300), "float32 cannot hold"},
		{[2]byte{}, value.Bytes("abc"), "[2]uint8 cannot hold"},
		{"", value.Value{}, "cannot hold NULL"},
	} {
		b, row := bindField(t, each.zero, "")
		wantError(t, b.Fill(row, fieldColumn, each.stored), fault.ErrSchema, each.want)
	}
}
