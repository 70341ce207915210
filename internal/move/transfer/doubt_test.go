package transfer_test

import (
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/simplifiedchinese"

	"github.com/relkey/relkey/internal/move/rowtext"
	"github.com/relkey/relkey/internal/move/transfer"
	"github.com/relkey/relkey/internal/move/transfer/csvfile"
	"github.com/relkey/relkey/internal/move/transfer/sheet"
)

func TestRowsInDoubt(t *testing.T) {
	const inches = "id\tname\n1\t\"Al\n2\tBo\n3\t12\"\n"
	for _, c := range []struct {
		content, refusal string
		opts             csvfile.Options
		note, rows       string
	}{
		{inches, "line 2: a quote joins 3 lines", csvfile.Options{NoQuotes: true}, "", `1,'"Al' 2,'Bo' 3,'12"'`},
		{strings.ReplaceAll(inches, "\t", "|"), "--trust-quotes", csvfile.Options{TrustQuotes: true}, "", `1,'Al\n2|Bo\n3|12'`},
		{strings.ReplaceAll(inches, "\t", ","), "", csvfile.Options{}, "a quote on line 2 joins", `1,'Al\n2,Bo\n3,12'`},
		{"id\tname\n1\t\"a\nb\"\n", "", csvfile.Options{}, "", `1,'a\nb'`},
		{"a,b\n1,x\nA, b\n2,y\n", "", csvfile.Options{}, "repeated, first on line 3", "1,'x' 2,'y'"},
		{"\uFEFF\"a\",\"b\"\n1,x\n\uFEFF\"a\",\"b\"\n2,y\n", "", csvfile.Options{}, "repeated", "1,'x' 2,'y'"},
		{"Report,\na,b\n1,x\nReport,\na,b\n2,y\n", "", csvfile.Options{}, "titles that are repeated", "1,'x' 2,'y'"},
		{"a,b\nx,y\nb,a\ny,x\n", "line 3 is the header in another order", csvfile.Options{Verbatim: true}, "", "'x','y' 'b','a' 'y','x'"},
		{"word\na\nword\n", "", csvfile.Options{}, "line 3 is the same as the header", "'a' 'word'"},
		{"name,mass\n,(kg)\nx,1\ny,2\n", "", csvfile.Options{}, "line 2 holds units", "'x',1 'y',2"},
		{"name,mass\n----,-\nx,1\n", "", csvfile.Options{}, "line 2 holds units or dashes", "'x',1"},
		{"name,mass,price\n,kg,$\nx,1,2\n", "", csvfile.Options{}, "line 2 holds units", "'x',1,2"},
		{"name,mass\n,heavy\nx,1\n", "", csvfile.Options{}, "--skip-first-rows 1", "NULL,'heavy' 'x','1'"},
		{"name,price\nx,１２．５\ny,－３\n", "", csvfile.Options{}, "", "'x',12.5 'y',-3.0"},
		{"name,price\nx,1.5%\n", "", csvfile.Options{}, "a number with a unit", "'x','1.5%'"},
		{"name,mass\ntext,kg\nx,1\n", "", csvfile.Options{SkipFirst: 1}, "", "'x',1"},
	} {
		t.Run(c.content, func(t *testing.T) {
			f := newFixture(t)
			if c.refusal != "" {
				f.refuses(transfer.Options{SkipBad: filepath.Join(f.dir, "bad")}, f.file("t.csv", c.content), c.refusal)
			}
			said := remarks(f.load(transfer.Options{Sheet: sheet.Options{CSV: c.opts, Verbatim: c.opts.Verbatim}}, f.file("t.csv", c.content)))
			if contains(t, said, c.note); c.note == "" {
				equal(t, said, "[] []")
			}
			equal(t, f.rows("t"), c.rows)
		})
	}
}

func TestRowsThatLookLikeNoneSurviveCSV(t *testing.T) {
	for _, dump := range []string{
		"CREATE TABLE t (a TEXT); INSERT INTO t VALUES (NULL), (''), ('a'), (NULL);",
		"CREATE TABLE t (a TEXT, b TEXT); INSERT INTO t VALUES (NULL, NULL), ('', ''), (NULL, ''), ('a', 'B'), ('b', 'a'), (NULL, NULL);",
	} {
		f := newFixture(t)
		f.load(transfer.Options{}, f.file("t.sql", dump))
		want := f.rows("t")
		f.load(transfer.Options{Existing: transfer.Replace}, f.file("t.csv", f.exportAs(rowtext.CSV, "t")))
		equal(t, f.rows("t"), want)
	}
}

func TestDuplicateThatIsSetAsideIsNamed(t *testing.T) {
	const rows = "mail,id\nb,1\na,2\nc,3\n"
	f := newFixture(t)
	table := f.file("t.sql", "CREATE TABLE t (id INT PRIMARY KEY, mail CHAR(9) UNIQUE); INSERT INTO t VALUES (1, 'a');")
	opts := transfer.Options{SkipBad: filepath.Join(f.dir, "bad"), Existing: transfer.Append}
	for _, sources := range [][]string{{table, f.file("t.csv", rows)}, {f.file("t.csv", rows)}} {
		contains(t, remarks(f.load(opts, sources...)),
			"line 2, column 2: table t, index PRIMARY: duplicate entry 1", "line 3, column 1: table t, index mail: duplicate entry 'a'")
	}
}

// The second byte of 昞 is a backslash, and 学 is also valid UTF-8.
func TestDumpInGBK(t *testing.T) {
	const (
		definition = "/*!40101 SET @saved_cs_client = @@character_set_client */;" +
			"/*!40101 SET character_set_client = utf8mb4 */;\nCREATE TABLE t (`名` TEXT);\n/*!40101 SET character_set_client = @saved_cs_client */;\n"
		rows  = "INSERT INTO t (`名`) VALUES ('昞'),('中\\'');\nINSERT INTO t VALUES ('学');\n"
		names = "/*!40101 SET NAMES gbk */;\n"
	)
	gbk := func(text string) string { return must(simplifiedchinese.GBK.NewEncoder().String(text)) }
	for _, c := range []struct{ content, encoding string }{
		{names + definition + gbk(rows), ""}, {names + definition + gbk(rows), "gbk"}, {gbk(definition + rows), "gbk"},
		{names + definition + rows, "utf-8"}, {"\uFEFF" + names + definition + rows, ""},
	} {
		f := newFixture(t)
		f.load(transfer.Options{Encoding: c.encoding}, f.file("t.sql", c.content))
		equal(t, f.columns("t")+" "+f.rows("t"), "名 TEXT '昞' '中''' '学'")
	}
	newFixture(t).refuses(transfer.Options{}, newFixture(t).file("t.sql", names+"CREATE TABLE t (b BLOB);\nINSERT INTO t VALUES ('\xff');\n"), "line 3", "--hex-blob")
}

func TestDumpIsReadAsItDeclares(t *testing.T) {
	const table = "CREATE TABLE t (a TEXT);\n"
	for _, c := range []struct{ names, text, encoding, want string }{
		{"latin1", "caf\xe9", "", "café"},
		{"latin1", "café", "utf-8", "café"},
		{"latin1", "café", "latin1", "cafÃ©"},
		{"utf8mb4", "caf\xe9", "latin1", "café"},
		{"cp850", "caf\x82", "", "café"},
		{"koi8r", "\xc4\xc1", "", "да"},
		{"big5", "\xb3\x5c", "", "許"},
		{"sjis", "\xb1\\\\\x95\x5c", "", `ｱ\表`},
	} {
		f := newFixture(t)
		dump := "SET NAMES " + c.names + ";\n" + table + "INSERT INTO t VALUES ('" + c.text + "');\n"
		f.load(transfer.Options{Encoding: c.encoding}, f.file("t.sql", dump))
		contains(t, f.rows("t"), strings.ReplaceAll(c.want, `\`, `\\`))
	}
	f := newFixture(t)
	for _, names := range []string{"latin1", "gbk"} {
		dump := "SET NAMES " + names + ";\n" + table + "INSERT INTO t VALUES ('中文');\n"
		f.refuses(transfer.Options{}, f.file("t.sql", dump), "line 3 reads as UTF-8", "--encoding utf-8")
	}
}

func TestDumpThatIsNotUTF8NamesTheFlag(t *testing.T) {
	const table, postgres = "CREATE TABLE t (a TEXT);\n", "SET client_encoding = 'UTF8';\n"
	for _, dump := range []string{
		table + "INSERT INTO t VALUES ('caf\xe9');",
		"CREATE TABLE `caf\xe9` (a INT);",
		"CREATE TABLE t (caf\xe9 INT);",
		"CREATE TABLE t (a CHAR(4) DEFAULT 'caf\xe9');",
		"CREATE TABLE t (a ENUM('caf\xe9'));",
		postgres + table + "COPY t FROM stdin;\ncaf\xe9\n\\.\n",
		postgres + "CREATE TABLE t (caf\xe9 int);",
	} {
		t.Run(dump, func(t *testing.T) {
			f := newFixture(t)
			f.refuses(transfer.Options{}, f.file("t.sql", dump), "line ", "not valid UTF-8", "--encoding")
		})
	}
}
