package rowtext_test

import (
	"encoding/csv"
	"encoding/json"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/move/rowtext"
)

func render(t rapid.TB, format rowtext.Format, o rowtext.Options, columns []rowtext.Column, rows ...[]value.Value) string {
	var out strings.Builder
	w, err := rowtext.New(&out, format, columns, o)
	for i := 0; err == nil && i < len(rows); i++ {
		err = w.Write(rows[i])
	}
	if err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestFormats(t *testing.T) {
	columns := []rowtext.Column{{Name: "n"}, {Name: "书名"}, {Name: "n", Type: value.Type{Base: value.TypeJSON}}}
	rows := [][]value.Value{
		{value.Uint(math.MaxUint64), value.Text("红楼梦"), value.Text("[1.10,\n 2]")},
		{value.NewDecimal(-150, 2), value.Text("=1\t\x1b\\"), {}},
		{value.Bytes("\x00a"), value.Text(""), value.Text("null")},
	}
	for format, want := range map[rowtext.Format]string{
		rowtext.Table: `+----------------------+-----------+-------------+
| n                    | 书名      | n           |
+----------------------+-----------+-------------+
| 18446744073709551615 | 红楼梦    | [1.10,\n 2] |
|                -1.50 | =1\t\x1b\ | NULL        |
| 0x0061               |           | null        |
+----------------------+-----------+-------------+
`,
		rowtext.TSV: "n\t书名\tn\n18446744073709551615\t红楼梦\t[1.10,\\n 2]\n-1.50\t=1\\t\x1b\\\\\tNULL\n\\0a\t\tnull\n",
		rowtext.CSV: "n,书名,n\n18446744073709551615,红楼梦,\"[1.10,\n 2]\"\n-1.50,\"'=1\t\x1b\\\",\n0x0061,\"\",\"null\"\n",
		rowtext.JSON: `[
{"n":18446744073709551615,"书名":"红楼梦","n_2":[1.10,2]},
{"n":-1.50,"书名":"=1\t\u001B\\","n_2":null},
{"n":"AGE=","书名":"","n_2":null}
]
`,
	} {
		if got := render(t, format, rowtext.Options{}, columns, rows...); got != want {
			t.Errorf("%s: got\n%s\nwant\n%s", format, got, want)
		}
	}
}

func TestNoRows(t *testing.T) {
	for format, want := range map[rowtext.Format]string{
		rowtext.Table: "+---+\n| a |\n+---+\n", rowtext.TSV: "a\n", rowtext.CSV: "a\n", rowtext.JSON: "[]\n", rowtext.JSONL: "",
	} {
		if got := render(t, format, rowtext.Options{}, []rowtext.Column{{Name: "a"}}); got != want {
			t.Errorf("%s: got %q, want %q", format, got, want)
		}
	}
}

func TestOptions(t *testing.T) {
	columns := []rowtext.Column{{Name: "@a"}, {Name: "f", Type: value.Type{Base: value.TypeFloat}}}
	row := []value.Value{value.Text("-x"), value.SingleFloat(1.2345678)}
	for o, want := range map[rowtext.Options]string{{}: "'@a,f\n'-x,1.23457\n", {Formulas: true, Stored: true}: "@a,f\n-x,1.2345678\n"} {
		if got := render(t, rowtext.CSV, o, columns, row); got != want {
			t.Errorf("%+v: got %q, want %q", o, got, want)
		}
	}
}

func TestTextSurvivesOtherReaders(t *testing.T) {
	columns := []rowtext.Column{{Name: "a"}}
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("'= -@\"\\,;\t\n\x00a汉"))).Draw(t, "text")
		row := []value.Value{value.Text(text)}
		records, err := csv.NewReader(strings.NewReader(render(t, rowtext.CSV, rowtext.Options{}, columns, row))).ReadAll()
		if err != nil || rowtext.Undefuse(records[1][0]) != text || strings.IndexAny(records[1][0], "=-@\t") == 0 {
			t.Fatalf("CSV gave %q, %v", records, err)
		}
		var object map[string]string
		if err := json.Unmarshal([]byte(render(t, rowtext.JSONL, rowtext.Options{}, columns, row)), &object); err != nil || object["a"] != text {
			t.Fatalf("JSON gave %q, %v", object, err)
		}
	})
}

func TestLongTableHasOneHeadingAndEveryRow(t *testing.T) {
	rows := make([][]value.Value, 100)
	for i := range rows {
		rows[i] = []value.Value{value.Text(strings.Repeat("x", 50<<10))}
	}
	got := render(t, rowtext.Table, rowtext.Options{}, []rowtext.Column{{Name: "a"}}, rows...)
	if lines, rules := strings.Count(got, "\n"), strings.Count(got, "-+\n"); lines != len(rows)+4 || rules != 3 {
		t.Errorf("%d lines, %d rules", lines, rules)
	}
}

func TestHarmless(t *testing.T) {
	if got, want := rowtext.Harmless("a\x1b[2J\r\u009b\u202e\xff\ufffd汉"), `a\x1b[2J\r\u009b\u202e\xff`+"\ufffd汉"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
