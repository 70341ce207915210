package transfer_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/move/rowtext"
	"github.com/relkey/relkey/internal/move/transfer"
	"github.com/relkey/relkey/internal/move/transfer/csvfile"
	"github.com/relkey/relkey/internal/move/transfer/infer"
	"github.com/relkey/relkey/internal/move/transfer/sheet"
)

const (
	cleanCSV  = "id,full_name,born,balance,note\n1,Zoé,1990-03-04,1234.50,\"a, b\"\n2,Bob,1985-12-25,-20.25,\n"
	cleanRows = "1,'Zoé','1990-03-04',1234.50,'a, b' 2,'Bob','1985-12-25',-20.25,NULL"
)

func edited(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanCSV) }

func encoded(e encoding.Encoding) string { return must(e.NewEncoder().String(cleanCSV)) }

func zipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	must(w.Write([]byte(text)))
	must(0, w.Close())
	return out.String()
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	semicolons := strings.Replace(edited(",", ";"), "a; b", "a, b", 1)
	one, two := `{"id":1,"full_name":"Zo\u00e9","born":"1990-03-04","balance":1234.50,"note":"a, b"}`, `{"id": 2, "born": "1985-12-25", "full_name": "Bob", "balance": -20.25}`
	for name, content := range map[string]string{
		"clean": cleanCSV, "gzip": zipped(cleanCSV), "mark": "\uFEFF" + cleanCSV, "no last line end": strings.TrimSpace(cleanCSV),
		"crlf": edited("\n", "\r\n"), "cr": edited("\n", "\r"),
		"utf-16":             encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		"unmarked utf-16":    encoded(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)),
		"windows-1252":       encoded(charmap.Windows1252),
		"gbk":                encoded(simplifiedchinese.GBK),
		"tabs":               strings.ReplaceAll(semicolons, ";", "\t"),
		"decimal commas":     strings.NewReplacer("1234.50", "1.234,50", "20.25", "20,25").Replace(semicolons),
		"thousands":          edited("1234.50", `"1,234.50"`, "-20.25", "(20.25)"),
		"dollars":            edited("1234.50", `"$1,234.50"`, "-20.25", "($20.25)") + `Total,,,"$1,214.25",`,
		"euros":              strings.NewReplacer("1234.50", "1.234,50 €", "20.25", "20,25\u00a0€").Replace(semicolons),
		"exponents":          edited("1234.50", "1.2345E+03"),
		"separator line":     "sep=;\n" + semicolons,
		"title":              "Report,,,,\n,,,,\n" + cleanCSV,
		"title with a comma": "Who, when, how much, why\n" + cleanCSV,
		"ctrl-z":             cleanCSV + "\x1a",
		"export details":     "Exported:,2025-01-31\n# Source: shop\n\n" + cleanCSV,
		"groups":             "Who,,,What,\n" + cleanCSV,
		"empty rows":         edited("\n2,", "\n\n  \n,,,,\n2,") + "\n,,,,\n",
		"totals":             cleanCSV + "Total,,,1214.25,\n",
		"last separator":     edited("\n", ",\n"),
		"spaces":             edited(",B", ", B", "Zoé,", "Zoé ,", `,"`, `, "`),
		"header":             edited("id,full_name,born", " ID ,Full Name,BORN"),
		"all quoted":         `"id","full_name","born","balance","note"` + "\n" + `"1","Zoé","1990-03-04","1234.50","a, b"` + "\n" + `"2","Bob","1985-12-25","-20.25",""`,
		"fence":              "```csv\n" + cleanCSV + "```\n",
		"day first":          edited("1990-03-04", "04/03/1990", "1985-12-25", "25/12/1985"),
		"month first":        edited("1990-03-04", "3/4/1990", "1985-12-25", "12/25/1985"),
		"dots and names":     edited("1990-03-04", "04.03.1990", "1985-12-25", `"December 25, 1985"`),
		"year first":         edited("1990-03-04", "1990年3月4日", "1985-12-25", "1985/12/25"),
		"json":               "[\n" + one + ",\n" + two + ",\n]\n",
		"json lines":         one + "\r\n\r\n" + two,
		"json in a member":   "// rows\n" + `{"count": 2, "data": [` + one + "," + two + "]}",
	} {
		t.Run(name, func(t *testing.T) {
			f, opts := newFixture(t), transfer.Options{}
			if name == "gbk" || name == "windows-1252" {
				f.refuses(opts, f.file("t", content), "line 2, column 2", "--encoding")
				opts.Encoding = name
			}
			if name == "unmarked utf-16" {
				f.refuses(opts, f.file("t", content), "--encoding utf-16le or utf-16be")
				opts.Encoding = "utf-16be"
			}
			f.load(opts, f.file("t", content))
			equal(t, f.rows("t"), cleanRows)
			f.load(transfer.Options{Existing: transfer.Replace}, f.file("t.sql",
				"CREATE TABLE t (id INT PRIMARY KEY, full_name CHAR(9) NOT NULL, born DATE, balance DECIMAL(6,2), note TEXT);"))
			opts.Existing = transfer.Append
			f.load(opts, f.file("t", content))
			equal(t, f.rows("t"), cleanRows)
		})
	}
}

func TestInferenceLosesNothing(t *testing.T) {
	const text = "VARCHAR(255)"
	for _, c := range []struct{ values, typ, rows string }{
		{"1|-2|9223372036854775807", "BIGINT", "1 -2 9223372036854775807"},
		{"1|007", text, "'1' '007'"},
		{"+14155550123|4155550123", text, "'+14155550123' '4155550123'"},
		{"555 123 456|192.168.100.200", text, "'555 123 456' '192.168.100.200'"},
		{"12345678901234567890|1", text, "'12345678901234567890' '1'"},
		{"12e3|1E5", text, "'12e3' '1E5'"},
		{"1.1|1.10", text, "'1.1' '1.10'"},
		{"1|0.25|NULL|\\N", "DECIMAL(38,2)", "1.00 0.25 NULL NULL"},
		{"0.1234567890123456789012345|1", "DECIMAL(38,25)", "0.1234567890123456789012345 1.0000000000000000000000000"},
		{"1.5e-300|2", "DOUBLE", "1.5e-300 2e0"},
		{"1.234|2.500", "DECIMAL(38,3)", "1.234 2.500"},
		{`"1,234"|"1,234,567"`, "BIGINT", "1234 1234567"},
		{`"101,102,103"|104`, text, "'101,102,103' '104'"},
		{`"1,2"|"3,4"`, text, "'1,2' '3,4'"},
		{"$1.50|-$2|$-3", "DECIMAL(38,2)", "1.50 -2.00 -3.00"},
		{"$1|€1", text, "'$1' '€1'"},
		{"$1|2", text, "'$1' '2'"},
		{"€1.234|€2.500", text, "'€1.234' '€2.500'"},
		{`"$1,234"|$5`, text, "'$1,234' '$5'"},
		{"€1.234|€2.5", "DECIMAL(38,3)", "1.234 2.500"},
		{"50¢|5%", text, "'50¢' '5%'"},
		{"TRUE|false", "TINYINT(1)", "1 0"},
		{"NULL|x", text, "'NULL' 'x'"},
		{"2025-01-31|2025-02-01T10:00:00.25Z|2/13/2025 1:05 PM", "DATETIME(2)", "'2025-01-31 00:00:00.00' '2025-02-01 10:00:00.25' '2025-02-13 13:05:00.00'"},
		{"2025-01-31T10:00:00+02:00", text, "'2025-01-31T10:00:00+02:00'"},
		{"2025-01-31 10:00:00.123456789", text, "'2025-01-31 10:00:00.123456789'"},
		{"2025-02-30|2025-01-01", text, "'2025-02-30' '2025-01-01'"},
		{"13/01/2025|01/13/2025", text, "'13/01/2025' '01/13/2025'"},
		{"1.2.24|3-4-25", text, "'1.2.24' '3-4-25'"},
		{"10:30:00", "TIME", "'10:30:00'"},
	} {
		t.Run(c.values, func(t *testing.T) {
			f := newFixture(t)
			f.load(transfer.Options{}, f.file("t.csv", "v\n"+strings.ReplaceAll(c.values, "|", "\n")))
			equal(t, f.columns("t")+": "+f.rows("t"), "v "+c.typ+": "+c.rows)
		})
	}
}

func TestValuesThatMayMeanSomethingElseAreNoted(t *testing.T) {
	for content, remark := range map[string]string{
		"id,born\n1,32957\n2,37239.5":          "t.born has numbers that may be a spreadsheet's dates: line 2 has '32957', which would be 1990-03-25",
		"id,paidAt\n1,45688":                   "2025-01-31",
		"id,salary\n1,32957":                   "",
		"id,day\n1,32957\n2,3":                 "",
		"id,price\n1,£5":                       "t.price has amounts in £",
		"id,price\n1,£5\n2,$5":                 "line 3 has '$5', in another currency",
		"id,price\n1,7\n2,\"1,5\"":             "line 3 has '1,5' (--decimal-mark comma",
		`{"id": "1"}` + "\n" + `{"id": "2"}`:   "t.id is text, as the file marks it, though it looks like numbers",
		`{"id": "1"}` + "\n" + `{"id": "007"}`: "",
	} {
		f := newFixture(t)
		notes := strings.Join(f.load(transfer.Options{}, f.file("t", content)).Notes, "\n")
		if !strings.Contains(notes, remark) || remark == "" && notes != "" {
			t.Errorf("%q: got %q, want %q", content, notes, remark)
		}
	}
}

func TestLateRowWidensColumn(t *testing.T) {
	f := unaudited(t)
	early := strings.Repeat(`{"a":1,"b":1,"c":"x","d":"2025-01-31","e":"s"}`+"\n", 3000)
	summary := f.load(transfer.Options{}, f.file("t.jsonl", early+fmt.Sprintf(`{"a":0.5,"b":"n/a","c":%q,"d":"2025-01-31 10:00:00","e":[1, 2],"f":true}`, strings.Repeat("x", 300))))
	equal(t, f.columns("t"), "a DECIMAL(38,1), b VARCHAR(255), c LONGTEXT, d DATETIME, e JSON, f TINYINT(1)")
	contains(t, remarks(summary), "t.b is text, because line 3001 has 'n/a'")
	contains(t, f.rows("t"), `1.0,'1','x','2025-01-31 00:00:00','"s"',NULL 0.5,'n/a','xxx`, `'[1,2]',1`)
}

func TestFlagsSettleWhatIsUnclear(t *testing.T) {
	for _, c := range []struct {
		content, message string
		opts             sheet.Options
		rows             string
	}{
		{"a\n03/04/2025", "line 2: column a: '03/04/2025' could have the day or the month first; give --date-order", sheet.Options{Style: infer.Style{Order: infer.MonthFirst}}, "'2025-03-04'"},
		{"a;b\n1.234;x", "'1.234' could have a decimal mark or a thousands separator; give --decimal-mark", sheet.Options{Style: infer.Style{Mark: infer.Comma}}, "1234,'x'"},
		{"a,b\n\"1,234\",x", "--decimal-mark", sheet.Options{Style: infer.Style{Mark: infer.Point}}, "1234,'x'"},
		{"1,x\n2,y", "--no-header", sheet.Options{CSV: csvfile.Options{NoHeader: true}}, "1,'x' 2,'y'"},
		{"a,b\n1,2\nend", "line 3, column 2: the row has 1 fields", sheet.Options{CSV: csvfile.Options{SkipLast: 1}}, "1,2"},
		{"a,b\n\"x\" y,2", "--no-quotes", sheet.Options{CSV: csvfile.Options{NoQuotes: true}}, `'"x" y',2`},
		{"a,b\n03/04/2025,25/04/2025", "", sheet.Options{}, "'2025-04-03','2025-04-25'"},
		{"a;b\n1.234;0,5", "", sheet.Options{}, "1234,0.5"},
		{"a,b\n x ,'=1", "", sheet.Options{Verbatim: true}, `' x ','''=1'`},
		{"a\nn/a\n2", "", sheet.Options{Nulls: []string{"n/a"}}, "NULL 2"},
		{"a,b\n1,2\nTotal,3", "", sheet.Options{}, "'1',2 'Total',3"},
		{"a,b\n2025-01-31T01:00:00+02:00,1.5", "", sheet.Options{Types: map[string]value.Type{"A": {Base: value.TypeDateTime}, "*": {Base: value.TypeText}}}, "'2025-01-30 23:00:00','1.5'"},
	} {
		t.Run(c.content, func(t *testing.T) {
			f := newFixture(t)
			if c.message != "" {
				f.refuses(transfer.Options{}, f.file("t.csv", c.content), c.message)
			}
			f.load(transfer.Options{Sheet: c.opts}, f.file("t.csv", c.content))
			equal(t, f.rows("t"), c.rows)
		})
	}
}

func TestBadFiles(t *testing.T) {
	f := newFixture(t)
	f.load(transfer.Options{}, f.file("t.sql", "CREATE TABLE t (id INT PRIMARY KEY, price DECIMAL(4,2), day DATE); INSERT INTO t VALUES (1, 1, NULL);"))
	whole := zipped("id\n" + strings.Repeat("1\n", 9000))
	for content, message := range map[string]string{
		"":                                   "the file is empty",
		"PK\x03\x04....xl/workbook.xml":      "xlsx",
		"\xd0\xcf\x11\xe0\xa1\xb1":           "save it as xlsx",
		"\x28\xb5\x2f\xfd\x00":               "truncated",
		"<?xml version=\"1.0\"?>":            "XML",
		whole[:len(whole)-9]:                 "truncated",
		"id,price\n2,\"1":                    "line 2, column 2: the quote that opens this field is not closed",
		"id,price\n2,1,1":                    "line 2, column 3",
		"id,price\n2,1\n3,1.234":             "line 3, column 2: table t, column price: 1.234 would be stored as 1.23",
		"id,price\n2.5,1":                    "line 2, column 1: table t, column id: 2.5 would be stored as 3",
		"id,day\n2,2025-01-31 10:00":         "would be stored as '2025-01-31'",
		"id,price\n2,$1\n3,€1":               "line 3, column 2: table t, column price: '€1' is in another currency",
		"id,day\n2,45000":                    "format the column as a date",
		"price,id\n1,2\n1,1":                 "line 3, column 2: table t, index PRIMARY: duplicate entry 1",
		"id,price\n,1":                       "column id: cannot be NULL",
		"id,prize,day\n2,1,":                 `no column is named "prize"; the file lacks ["price"]`,
		`[{"id": 2},`:                        "the array is not closed",
		`[{"id": 2}, {"id"`:                  "truncated",
		"[{\"id\": 2},\n {\"id\": x}]":       "line 2, column 9: not valid JSON",
		`[{"id": 2}, 3]`:                     "must be a JSON object",
		`{"id": 2, "id": 3}`:                 `"id" twice`,
		`{"id": "\ud800"}`:                   "surrogate",
		`{"a": [{"id": 2}], "b": [{"x":1}]}`: "several lists",
	} {
		f.refuses(transfer.Options{Existing: transfer.Append}, f.file("t", content), message)
	}
	f.refuses(transfer.Options{}, f.dir, "folder")
	f.refuses(transfer.Options{}, f.dir+"/absent.csv", "absent.csv: no such file")
	f.refuses(transfer.Options{Stdin: strings.NewReader(cleanCSV)}, "-", "--table")
	f.refuses(transfer.Options{Sheet: sheet.Options{PrimaryKey: []string{"nope"}}}, f.file("u.csv", cleanCSV), `--pk names the column "nope"`)
}

func TestRowsSurviveCSVAndJSONLines(t *testing.T) {
	const table = `CREATE TABLE t (id INT PRIMARY KEY, s TEXT, b BLOB, j JSON, f FLOAT, d DECIMAL(30,10), at DATETIME(6), bits BIT(9), p POINT, e ENUM('1','x'), y YEAR);`
	f := newFixture(t)
	f.load(transfer.Options{}, f.file("t.sql", table+`INSERT INTO t VALUES
		(1, '=SUM(A1)', x'00ff', '"s"', 1.2345678, -1.234, '2025-01-31 10:00:00.000001', 300, POINT(1, 2), 'x', 0),
		(2, '', '', '{"a":[1.10]}', 0, 0, '0000-00-00', 0, NULL, '1', 2025);
		INSERT INTO t (id, s) VALUES (3, NULL), (4, 'NULL'), (5, ' a\r\n"b" '), (6, '\\N'), (7, '''-1'), (8, '@x'), (9, '007');`))
	want := f.rows("t")
	contains(t, f.exportAs(rowtext.CSV, "t"), "\n1,'=SUM(A1),", ",-1.2340000000,", "\n8,'@x,")
	for _, format := range []rowtext.Format{rowtext.CSV, rowtext.JSONL} {
		exported := f.exportAs(format, "t")
		f.load(transfer.Options{Existing: transfer.Replace}, f.file("t."+string(format), exported))
		equal(t, f.rows("t"), want)
	}
}

func TestWideSheetLoadsIntoMariaDB(t *testing.T) {
	f := newFixture(t)
	f.load(transfer.Options{}, f.file("t.csv", strings.Repeat("c,", 99)+"c\n"+strings.Repeat("x,", 99)+"x\n"))
	equal(t, len(newMariaDB(t, strings.NewReader(f.export())).values()["t"]), 1)
}

func TestEmptyLineInOneColumnIsNoted(t *testing.T) {
	f := newFixture(t)
	contains(t, remarks(f.load(transfer.Options{}, f.file("t.csv", "a\nx\n\n\"\"\n\\N\n\n"))), "empty lines, such as line 3")
	equal(t, f.rows("t"), "'x' '' NULL")
}
