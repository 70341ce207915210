package transfer_test

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/move/transfer"
	"github.com/relkey/relkey/internal/move/transfer/csvfile"
	"github.com/relkey/relkey/internal/move/transfer/infer"
	"github.com/relkey/relkey/internal/move/transfer/input"
	"github.com/relkey/relkey/internal/move/transfer/jsonfile"
	"github.com/relkey/relkey/internal/move/transfer/sheet"
	"github.com/relkey/relkey/internal/move/transfer/stage"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

// fuzzImport runs everything but the writing, with and without going on after bad rows.
func fuzzImport(f *testing.F, format input.Format, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed, false)
	}
	db := tabletest.Connect(f, "mem:", "")
	f.Fuzz(func(t *testing.T, text string, skip bool) {
		opts := transfer.Options{Format: format, Stdin: strings.NewReader(text), DryRun: true}
		if format == "" {
			opts.Sheet = sheet.Options{Table: "t"}
		}
		if skip {
			opts.SkipBad = filepath.Join(os.TempDir(), "never written")
		}
		if summary, err := transfer.Import(t.Context(), db, []string{"-"}, opts); err == nil && len(summary.Tables) == 0 {
			t.Fatal("neither an error nor a table")
		}
	})
}

func FuzzSheet(f *testing.F) {
	fuzzImport(f, "", cleanCSV, "Title;;\n\na;b;\n1,5;03/04/2025;\nTotal;1,5;", "sep=|\r\"a\"|b\r\"x\"\"\"|(1.50)", `{"n":1,"data":[{"a":1e3,"b":{"c":[]}},{"a":"\ud83d\ude00"}]}`, "{\"a\":1}\n{\"a\":\n")
}

func FuzzPostgres(f *testing.F) {
	fuzzImport(f, input.Postgres, append(strings.Split(string(must(os.ReadFile("testdata/postgres.sql"))), "\n\n"),
		"CREATE TABLE t (a int[], b bytea, c timestamptz, d serial);\nCOPY t (a, b, c) FROM stdin;\n{1,NULL}\t\\\\x00\t2025-01-01 00:00:00+01\n\\.\n",
		"CREATE TABLE t (a numeric DEFAULT (1)::int, b text); ALTER TABLE t ADD UNIQUE (a), ALTER b SET NOT NULL; INSERT INTO t VALUES (-1.5, E'\\u00e9' || chr(9));")...)
}

func FuzzMySQL(f *testing.F) {
	var seeds []string
	for _, name := range []string{"phpmyadmin", "navicat", "heidisql", "mysql8"} {
		seeds = append(seeds, string(must(os.ReadFile("testdata/"+name+".sql"))))
	}
	fuzzImport(f, input.MySQL, seeds...)
}

// Whatever encoding/csv writes comes back field for field.
func FuzzCSVFields(f *testing.F) {
	f.Add("a", "b\"c", "d,\r\ne")
	f.Fuzz(func(t *testing.T, a, b, c string) {
		var text strings.Builder
		want := []string{"x", a, b, c}
		check(t, csv.NewWriter(&text).WriteAll([][]string{want}))
		r := must(csvfile.NewReader(bufio.NewReader(strings.NewReader(text.String())), csvfile.Options{Separator: ',', NoHeader: true}))
		var got []string
		for _, field := range must(r.Next()).Fields {
			got = append(got, field.Text)
		}
		equal(t, got, want)
	})
}

// The reader takes an object exactly if encoding/json does, and finds the same members.
func FuzzJSONMembers(f *testing.F) {
	f.Add(`"a": 1.10 , "b\n":{"c":["}",null]},"d":"\u00e9\\"`)
	f.Fuzz(func(t *testing.T, members string) {
		var want map[string]json.RawMessage
		if json.Unmarshal([]byte("{"+members+"}"), &want) != nil || !utf8.ValidString(members) || strings.Contains(strings.ToLower(members), `\ud`) {
			return
		}
		record := must(jsonfile.NewReader(bufio.NewReaderSize(strings.NewReader("[{"+members+"}]"), 16), false).Next())
		got := map[string]json.RawMessage{}
		for _, member := range record.Members {
			got[member.Name] = json.RawMessage(member.Raw)
		}
		equal(t, record.Problem, "")
		equal(t, got, want)
	})
}

// Every value fits the type that was inferred from it, unless it is ambiguous.
func FuzzInference(f *testing.F) {
	f.Add("1,234.50", "(2.5e3)", true)
	f.Add("03/14/2025 1:05 PM", "2025-01-31T10:00:00.5Z", false)
	f.Add("1.234,5", "9223372036854775808", false)
	f.Fuzz(func(t *testing.T, a, b string, commas bool) {
		if !utf8.ValidString(a) || !utf8.ValidString(b) {
			return
		}
		var context infer.Context
		if commas {
			context.Likely = infer.Point
		}
		var profile infer.Profile
		cells := []stage.Cell{{Kind: stage.Text, Text: a}, {Kind: stage.Text, Text: b}}
		for i, cell := range cells {
			profile.Observe("f", i+1, cell)
		}
		typ, _ := profile.Type("c", context)
		check(t, typ.Validate())
		style, ambiguous := profile.Style("c", typ, context)
		for i := 0; ambiguous == nil && i < len(cells); i++ {
			if _, err := style.Decode(cells[i], &schema.Column{Type: typ}); err != nil {
				t.Fatalf("%s: %v", typ, err)
			}
		}
	})
}
