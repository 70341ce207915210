package frontend_test

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

// dumpModel follows a dump with definitions alone, and writes down what it sees.
type dumpModel struct {
	dump   *frontend.Dump
	defs   map[string]*schema.Definition
	counts map[string]int
	log    []string
}

var dumpEngine = sync.OnceValue(func() *frontend.Engine {
	return frontend.NewEngine(must(core.Open(context.Background(), "mem:", core.Options{})))
})

func newDumpModel() *dumpModel {
	return &dumpModel{dump: dumpEngine().Dump(), defs: map[string]*schema.Definition{}, counts: map[string]int{}}
}

func (m *dumpModel) read(r io.Reader) error {
	for in := script.NewReader(r); ; {
		st, err := in.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		var step frontend.Step
		if err == nil {
			step, err = m.dump.Translate(st)
		}
		if err == nil {
			err = m.apply(step)
		}
		if err != nil {
			return err
		}
	}
}

func (m *dumpModel) apply(step frontend.Step) error {
	switch s := step.(type) {
	case *frontend.CreateTable:
		m.defs[s.Def.Name], m.log = &s.Def, append(m.log, s.Notices...)
	case *frontend.AlterTable:
		if def := m.defs[s.Table]; def != nil {
			return s.Apply(def)
		}
	case *frontend.Insert:
		return m.insert(s)
	case *frontend.Skipped:
		if s.Matters {
			m.log = append(m.log, "skipped "+s.Kind+" "+s.Name)
		}
	case *frontend.Other:
		if s.Verb == "SET" {
			return m.dump.Run(context.Background(), s)
		}
		m.log = append(m.log, "other "+s.Verb)
	}
	return nil
}

func (m *dumpModel) insert(s *frontend.Insert) error {
	if m.defs[s.Table] == nil {
		return errors.New("no table " + s.Table)
	}
	table, err := schema.Resolve(*m.defs[s.Table])
	if err != nil {
		return err
	}
	for row, err := range s.Rows(context.Background(), table) {
		if bad, ok := errors.AsType[*frontend.RowError](err); ok {
			m.log = append(m.log, bad.Text+" "+bad.Error())
			continue
		} else if err != nil {
			return err
		}
		m.counts[s.Table]++
		var values []string
		for _, v := range row[:table.Visible()] {
			values = append(values, v.SQL())
		}
		m.log = append(m.log, "row "+strings.Join(values, " "))
	}
	return nil
}

var dumpCases = []struct{ name, text, want string }{
	{
		"literals",
		`CREATE TABLE t (a BIGINT, b DECIMAL(6,2), c DOUBLE, d TEXT, e BLOB, f BIT(8));
		INSERT INTO t VALUES (-9223372036854775808, -1.5, 1e-3, 'it''s\n\\', _binary 'a\0', 0x05),
		(0x10, '2', .5, N'名', X'ff', b'11'), (TRUE, NULL, - 2, "a" 'b', '', 7), ()`,
		`row -9223372036854775808 -1.50 0.001e0 'it''s\n\\' x'6100' 5
		row 16 2.00 0.5e0 '名' x'ff' 3
		row 1 NULL -2e0 'ab' x'' 7
		row NULL NULL NULL NULL NULL NULL`,
	},
	{
		"defaults, expressions and variables",
		`CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, a INT NOT NULL DEFAULT (2*3), e ENUM('x','y') NOT NULL);
		SET @n = 40; INSERT t (a, id) VALUE (@n + 2, 0), (DEFAULT, 5); INSERT INTO db.t SET e = 'y';
		/*!40101 SET @old = @@sql_mode, sql_mode = 'NO_AUTO_VALUE_ON_ZERO' */; INSERT t (id) VALUES (0);
		SET sql_mode = @old; INSERT t (id) VALUES (0)`,
		`row NULL 42 'x'
		row 5 6 'x'
		row NULL 6 'y'
		row 0 6 'x'
		row NULL 6 'x'`,
	},
	{
		"bad rows",
		"CREATE TABLE t (a TINYINT NOT NULL);\nINSERT t VALUES (1),\n(300),(2, 3),\n(NULL), (4),\n(5 +)",
		`row 1
		(300) line 3, row 2: table t, column a: 300 is out of range for TINYINT
		(2, 3) line 3, row 3: table t: 2 values for 1 columns
		(NULL) line 4, row 4: table t, column a: cannot be NULL
		row 4
		line 5, column 5: syntax error near ')'`,
	},
	{"cut off", "CREATE TABLE t (a INT); INSERT t VALUES (1),(2", "row 1\nline 1, column 47: syntax error: the statement ends too early"},
	{"cut off between rows", "CREATE TABLE t (a INT); INSERT t VALUES (1),", "row 1\nline 1, column 45: syntax error: the statement ends too early"},
	{"no comma", "CREATE TABLE t (a INT); INSERT t VALUES (1)(2)", "row 1\nline 1, column 44: syntax error near '(2)'"},
	{
		"time zone",
		`CREATE TABLE t (a TIMESTAMP NULL, b DATETIME); SET time_zone = '+8:00';
		INSERT t VALUES ('2020-01-01 03:00:00', '2020-01-01 03:00:00'), ('0000-00-00 00:00:00', NULL)`,
		`row '2019-12-31 19:00:00' '2020-01-01 03:00:00'
		row '0000-00-00 00:00:00' NULL`,
	},
	{"unknown time zone", "SET time_zone = 'UTC'; SET time_zone = 'Mars/Olympus'", "line 1: unknown time zone 'Mars/Olympus'"},
	{
		"storage attributes",
		"CREATE TABLE t (a TEXT /*M!100301 COMPRESSED*/, b BLOB COMPRESSED=zlib VISIBLE, p POINT REF_SYSTEM_ID=4326); INSERT t (a) VALUES (1)",
		"row '1' NULL NULL",
	},
	{
		"character sets",
		"SET NAMES gb2312; CREATE TABLE t (a TEXT CHARSET gb2312, b BLOB) CHARSET=gb2312 COLLATE=gb2312_chinese_ci;" +
			"INSERT t VALUES ('\xd6\xd0', 0xd6d0); SET NAMES 'latin1' COLLATE latin1_bin; INSERT t VALUES ('\xe9', ''), ('', '\xe9')",
		`table t: utf8mb4_general_ci stands in for the collation gb2312_chinese_ci, so some text may sort otherwise or be equal to other text
		row '中' x'd6d0'
		row 'é' x''
		('', 'é') line 1, row 2: table t, column b: binary data cannot be read from latin1 text; make the dump with --hex-blob`,
	},
	{"ANSI quotes", `SET sql_mode = 'ANSI'; CREATE TABLE "t" ("a" TEXT); INSERT INTO "t" ("a") VALUES ('x'), ('y' || 'z')`, "row 'x'\nrow 'yz'"},
	{
		"no escapes", `CREATE TABLE t (a TEXT); SET sql_mode = 'NO_BACKSLASH_ESCAPES'; INSERT t VALUES ('\n')`,
		"line 1: sql_mode NO_BACKSLASH_ESCAPES is not supported",
	},
	{
		"left out",
		"CREATE TABLE t (a INT ZEROFILL CHECK (a > @a), b INT AS (@b) PERSISTENT, c TEXT DEFAULT (@c), g GEOMETRY /*!80003 SRID 4326 */," +
			"h INT INVISIBLE, FULLTEXT f (c), SPATIAL KEY s (g), UNIQUE x ((a + @x))) `PAGE_COMPRESSED`='ON' PARTITION BY HASH (a + 1)",
		`table t: INVISIBLE on column h is left out
		table t: PARTITION BY HASH of an expression is left out
		table t: the CHECK constraint on column a is left out, so rows may break it
		table t: the expression of generated column b is left out, so writes must give its value
		table t: the default expression of column c is left out, so inserts must give a value
		table t: the SPATIAL key s is left out, since only POINT columns have a geo index
		table t: the key x is left out, so its values are no longer unique`,
	},
	{
		"other statements",
		"DROP DATABASE d; CREATE DATABASE d; USE d; LOCK TABLES t WRITE; SET @@GLOBAL.gtid_purged = '+' 'x'; SET unheard_of = 1;\nDELIMITER ;;\n" +
			"/*!50003 CREATE*/ /*!50017 DEFINER=user@localhost*/ /*!50003 TRIGGER `tr` AFTER INSERT ON t FOR EACH ROW BEGIN x; END */;;\n" +
			"CREATE VIEW d.v AS SELECT @a;; UPDATE t SET a = 1;; CALL p();; ROLLBACK;;" +
			"INSERT t VALUES (1) ON DUPLICATE KEY UPDATE a = 2;; INSERT t SELECT 1;; CREATE TABLE u AS SELECT 1;;",
		`skipped trigger tr
		skipped view v (line 4: a view cannot hold a variable or a placeholder)
		other UPDATE
		other CALL
		other ROLLBACK
		other INSERT
		other INSERT
		other CREATE TABLE`,
	},
}

func TestDump(t *testing.T) {
	for _, c := range dumpCases {
		m := newDumpModel()
		if err := m.read(strings.NewReader(c.text)); err != nil {
			m.log = append(m.log, err.Error())
		}
		if got, want := strings.Join(m.log, "\n"), strings.ReplaceAll(c.want, "\t", ""); got != want {
			t.Errorf("%s: got\n%s\nwant\n%s", c.name, got, want)
		}
	}
}

func FuzzDump(f *testing.F) {
	for _, c := range dumpCases {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if err := newDumpModel().read(strings.NewReader(text)); err != nil && strings.Contains(err.Error(), "cannot be read: ") {
			t.Fatal(err)
		}
	})
}

func TestRealDumps(t *testing.T) {
	for _, files := range [][]string{
		{"chinook/mariadb-dump.sql.gz"},
		{"chinook/Chinook_MySql_AutoIncrementPKs.sql.gz"},
		{"sakila/sakila-mv-schema.sql.gz", "sakila/sakila-mv-data.sql.gz"},
	} {
		m := newDumpModel()
		for _, name := range files {
			file := must(os.Open(servertest.Shared(t, "data/"+name)))
			if err := errors.Join(m.read(must(gzip.NewReader(file))), file.Close()); err != nil {
				t.Fatalf("%s: %v", name, err)
			}
		}
		var want map[string]int
		if err := json.Unmarshal(must(os.ReadFile(servertest.Shared(t, "data/"+filepath.Dir(files[0])+"/counts.json"))), &want); err != nil {
			t.Fatal(err)
		}
		delete(want, "film_text") // A trigger fills it.
		if fmt.Sprint(m.counts) != fmt.Sprint(want) {
			t.Errorf("%s: got %v, want %v", files[0], m.counts, want)
		}
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func BenchmarkDumpRows(b *testing.B) {
	m := newDumpModel()
	if err := m.read(strings.NewReader("CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(40), price DECIMAL(8,2), at DATETIME)")); err != nil {
		b.Fatal(err)
	}
	table := must(schema.Resolve(*m.defs["t"]))
	for name, id := range map[string]string{"literals": "123456", "grammar": "+123456"} {
		st := script.Text("INSERT INTO t VALUES " + strings.Repeat(",("+id+",'some name','19.99','2020-01-02 03:04:05')", 1000)[1:])
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(st.Text)))
			for b.Loop() {
				insert, _ := must(m.dump.Translate(st)).(*frontend.Insert)
				for _, err := range insert.Rows(b.Context(), table) {
					if err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}
