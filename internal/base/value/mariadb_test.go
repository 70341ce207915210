package value_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/sqltest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func decimal(s string) value.Value { return must(value.ParseDecimal(s)) }

func temporal(base value.Base, scale int, s string) value.Value {
	return must(value.Type{Base: base, Scale: scale}.Coerce(value.Text(s)))
}

var columnTypes = []value.Type{
	{Base: value.TypeTinyInt}, {Base: value.TypeTinyInt, Unsigned: true}, {Base: value.TypeSmallInt},
	{Base: value.TypeMediumInt}, {Base: value.TypeInt}, {Base: value.TypeBigInt}, {Base: value.TypeBigInt, Unsigned: true},
	{Base: value.TypeBit, Length: 9}, {Base: value.TypeYear},
	{Base: value.TypeDecimal, Length: 5, Scale: 2}, {Base: value.TypeDecimal, Length: 5, Unsigned: true}, {Base: value.TypeDecimal, Length: 65, Scale: 30},
	{Base: value.TypeFloat}, {Base: value.TypeDouble}, {Base: value.TypeFloat, Length: 7, Scale: 2}, {Base: value.TypeDouble, Length: 9, Scale: 3},
	{Base: value.TypeChar, Length: 40}, {Base: value.TypeVarChar, Length: 40}, {Base: value.TypeText, Length: 255},
	{Base: value.TypeBinary, Length: 40}, {Base: value.TypeVarBinary, Length: 40}, {Base: value.TypeBlob},
	{Base: value.TypeDate}, {Base: value.TypeTime}, {Base: value.TypeTime, Scale: 3},
	{Base: value.TypeDateTime}, {Base: value.TypeDateTime, Scale: 6}, {Base: value.TypeTimestamp, Scale: 2},
	{Base: value.TypeEnum, Members: []string{"abc", "É", "1", "it's"}, Collation: value.GeneralCI},
	{Base: value.TypeSet, Members: []string{"b", "a", "abc"}, Collation: value.GeneralCI},
	{Base: value.TypeUUID},
}

func samples() []value.Value {
	values := []value.Value{
		{}, value.Uint(1 << 63), value.Uint(1<<64 - 1), value.Bytes("\xff\x00"), value.Bytes("abc"), value.Bytes("0123456789abcdef"),
		temporal(value.TypeDate, 0, "2020-02-29"), temporal(value.TypeDateTime, 3, "2020-02-29 23:59:59.999"),
	}
	for _, n := range []int64{
		0, 1, -1, 2, 4, 7, 8, 69, 70, 100, 127, 128, -128, -129, 255, 256, 511, 512, 1900, 1901, 2155, 2156, 32768, 8388607, 8388608,
		1<<31 - 1, 1 << 31, 1<<63 - 1, -1 << 63, 123456, 8385959, 8390000, 200229, 20200229, 20210229, 200229131415, 20200229131415,
	} {
		values = append(values, value.Int(n))
	}
	for s := range strings.FieldsSeq("0.5 -0.5 -0.004 1.005 2.5 127.5 999.994 999.995 99999.995 123456.789 20200229131415.5 9223372036854775807.5 0.1234567890123456789012345678905") {
		values = append(values, decimal(s))
	}
	for _, f := range []float64{0, 0.5, 1.5, 2.5, -0.4, 0.1, 1.005, 1234567.8, 1e15, 1e-15, 1e-16, 1e19, 1e20, 3.4e38, 3.5e38, 1e-50, 1e300} {
		values = append(values, value.Float(f))
	}
	for s := range strings.SplitSeq("| |0|00|0000|1|+1|-1| 12 |1.5|.5|5.|1e2|1E-2|1e400|12abc|abc|ABC  |e|a,b|b,A,a|a,c|it's|中文|0x10|--1|"+
		"2020-02-29|2021-02-29|2020-2-9|20-02-29|70-01-02|2020/02/29|20200229|200229|2020-00-00|0000-00-00|0000-00-00 00:00:00|2020-13-01|0001-01-01|"+
		"2020-02-29 13:14:15|2020-02-29T13:14:15.1234567|2020-02-29 13:14|2020-02-29 13|2020-02-29 24:00:00|20200229131415.5|2020-02-29 13:14:15Z|"+
		"2020-02-29 13:14:15+01:00|1970-01-01 00:00:00|1970-01-01 00:00:01|1969-12-31|13:14:15|13:14|-13:14:15.5678|838:59:59|839:00:00|1 02:03:04|1:2:3|13:60:00|"+
		"123E4567-E89B-12D3-A456-426614174000|123e4567e89b12d3a456426614174000|123e4567-e89b", "|") {
		values = append(values, value.Text(s))
	}
	return append(values, value.Text(strings.Repeat("é", 40)+"  "), value.Text(strings.Repeat("é", 41)), value.Text(strings.Repeat("é", 128)))
}

func literal(v value.Value) string {
	switch v.Kind() {
	case value.KindDate:
		return "DATE" + v.SQL()
	case value.KindDateTime:
		return "TIMESTAMP" + v.SQL()
	}
	return v.SQL()
}

var knownDifferences = map[string]bool{
	// MariaDB cuts the binary fraction, to 00:00:01.004.
	"1.005e0 into TIME(3)": true,
	// MariaDB ignores trailing spaces in every other value of a SET.
	"' ' into SET('b','a','abc')": true,
}

func TestCoerceMatchesMariaDB(t *testing.T) {
	db := servertest.MariaDB(t).Open(t)
	db.SetMaxOpenConns(1)
	for _, column := range columnTypes {
		must(db.ExecContext(t.Context(), "CREATE OR REPLACE TEMPORARY TABLE t (id INT PRIMARY KEY, c "+column.String()+" NULL) ENGINE=MyISAM"))
		read := "SELECT CONCAT(c) FROM t"
		if column.Base == value.TypeBit || column.Base == value.TypeYear {
			read = "SELECT c + 0 FROM t"
		}
		for _, v := range samples() {
			got, want := "an error", "an error"
			if _, err := db.ExecContext(t.Context(), "REPLACE INTO t VALUES (1, "+literal(v)+")"); err == nil {
				want = must(sqltest.Ask(t.Context(), db, read))[0][0]
			}
			if stored, err := column.Coerce(v); stored.IsNull() && err == nil {
				got = "NULL"
			} else if err == nil {
				got = sqltest.Cell(value.Text(stored.String()))
			}
			if got != want && !knownDifferences[literal(v)+" into "+column.String()] {
				t.Errorf("%s into %s gives %s, want %s", literal(v), column, got, want)
			}
		}
	}
}

func TestWeightsMatchMariaDB(t *testing.T) {
	rows := must(sqltest.Ask(t.Context(), servertest.MariaDB(t).Open(t), `
		SELECT HEX(WEIGHT_STRING(CONVERT(CHAR(seq USING utf32) USING utf8mb4) COLLATE utf8mb4_general_ci))
		FROM seq_0_to_65535 WHERE seq NOT BETWEEN 0xD800 AND 0xDFFF ORDER BY seq`))
	for r := range rune(0x10000) {
		if !utf8.ValidRune(r) {
			continue
		}
		if got := fmt.Sprintf(`"%04X"`, value.GeneralCI.Weight(r)); got != rows[0][0] {
			t.Errorf("the weight of %U is %s, want %s", r, got, rows[0][0])
		}
		rows = rows[1:]
	}
}

func TestCollationsOrderAsMariaDB(t *testing.T) {
	db := servertest.MariaDB(t).Open(t)
	texts := []string{"", " ", "a", "A", "a ", "a\t", "a b", "a\x00", "á", "_", "z", "ß", "s", "ss", "中", "Ω", "ω"}
	for _, c := range []value.Collation{value.Binary, value.PadBinary, value.GeneralCI} {
		for _, a := range texts {
			for _, b := range texts {
				query := fmt.Sprintf("SELECT STRCMP(%s COLLATE %s, %s)", value.Text(a).SQL(), c, value.Text(b).SQL())
				order := c.Compare(a, b)
				if want := must(sqltest.Ask(t.Context(), db, query))[0][0]; sqltest.Cell(value.Int(int64(order))) != want {
					t.Errorf("%s is %d, want %s", query, order, want)
				}
				if (c.Fold(a) == c.Fold(b)) != (order == 0) || (c.Weights(a) == c.Weights(b)) != (order == 0) {
					t.Errorf("under %s, the folded forms of %q and %q disagree with their order %d", c, a, b, order)
				}
			}
		}
	}
}
