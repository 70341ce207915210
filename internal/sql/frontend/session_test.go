package frontend_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/sql/sqltext"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

func expect(t *testing.T, s *frontend.Session, text, want string) {
	t.Helper()
	if got := output(t, s, text); got != want {
		t.Errorf("%.200s: got %q, want %q", text, got, want)
	}
}

func TestHugeStatementsAreRefused(t *testing.T) {
	s := openEngine(t, "mem:", "").Session()
	for name, text := range map[string]string{
		"parentheses": "SELECT " + strings.Repeat("(", 1_000_000),
		"subqueries":  strings.Repeat("SELECT (", 300) + "SELECT 1" + strings.Repeat(")", 300),
		"sum":         "SELECT 1" + strings.Repeat("+1", 20_000),
		"negations":   "SELECT " + strings.Repeat("NOT ", 20_000) + "1",
		"cases":       "SELECT " + strings.Repeat("CASE WHEN 1 THEN ", 2000) + "1" + strings.Repeat(" END", 2000),
		"joins":       "SELECT 1 FROM t" + strings.Repeat(", t", 2000),
		"unions":      "SELECT 1" + strings.Repeat(" UNION SELECT 1", 2000),
		"tokens":      "SELECT 1" + strings.Repeat(",1", 600_000),
	} {
		if _, err := s.Prepare(script.Text(text)); !errors.Is(err, fault.ErrLimit) || len(err.Error()) > 200 {
			t.Errorf("%s: got %.300v", name, err)
		}
	}
	expect(t, s, "SELECT 0"+strings.Repeat(" OR 0", 5000)+" OR 1 AS a", "a\n1\n")
}

func TestErrorsNameTheirPlaceInTheInput(t *testing.T) {
	s := openEngine(t, "mem:", "").Session()
	for text, want := range map[string]string{
		"SELECT ,":                 "line 7, column 12: syntax error near ','",
		"SELECT\n  /* a\n*/ 1 2 3": "line 9, column 6: syntax error near '2 3'",
		"SELECT 1 2 '" + strings.Repeat("x", 5000) + "'": "line 7, column 14: syntax error near '2 '" + strings.Repeat("x", 37) + "...'",
		"SELECT @@nothing": "line 7: the variable @@nothing is not supported",
	} {
		// The first run leaves a statement of another line in the cache.
		output(t, s, text)
		if _, err := s.Run(t.Context(), script.Statement{Text: text, Line: 7, Column: 5}); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestPastedSpacesSeparateWords(t *testing.T) {
	s := openEngine(t, "mem:", "").Session()
	expect(t, s, "SELECT\u00a01\u00a0AS\u3000名,\u00a0'a\u00a0b' b --\u00a0it's", "名 | b\n1 | a\u00a0b\n")
}

func TestPlaceholdersAreNumberedAsWritten(t *testing.T) {
	s := openEngine(t, "mem:", "").Session()
	expect(t, s, "SET @v = 'v'", "")
	const text = "SELECT CONCAT_WS(',', '?', /* ? */ @v, TRIM(? FROM ?), CAST(? AS INT), INTERVAL ? DAY + ?) LIMIT ?, ?"
	r := must(s.Run(t.Context(), script.Text(text),
		value.Text("x"), value.Text("xax"), value.Int(3), value.Int(1), value.Text("2020-01-01"), value.Int(0), value.Int(1)))
	defer r.Close()
	if got := must(r.Next())[0].String(); got != "?,v,a,3,2020-01-02" {
		t.Errorf("got %s", got)
	}
}

func TestSessionsShareStatementsAndNothingElse(t *testing.T) {
	engine := openEngine(t, servertest.Redis(t), servertest.Namespace(t))
	expect(t, engine.Session(), "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, n INT)", "")
	var wg sync.WaitGroup
	for n := range 4 {
		wg.Go(func() {
			s := engine.Session()
			expect(t, s, fmt.Sprint("SET @n = ", n), "")
			// Enough different statements to turn the cache over.
			for i := range 150 {
				expect(t, s, "INSERT t (n) VALUES (@n)", "affected: 1\n")
				expect(t, s, "SELECT n FROM t WHERE id = LAST_INSERT_ID()", fmt.Sprintf("n\n%d\n", n))
				expect(t, s, fmt.Sprintf("SELECT %d + %d - %[1]d AS a", i, n), fmt.Sprintf("a\n%d\n", n))
			}
		})
	}
	wg.Wait()
}

func TestCachedStatementsFollowAnotherClientsSchema(t *testing.T) {
	url, namespace := servertest.Redis(t), servertest.Namespace(t)
	a, b := openEngine(t, url, namespace).Session(), openEngine(t, url, namespace).Session()
	expect(t, a, "CREATE TABLE t (id INT PRIMARY KEY)", "")
	expect(t, b, "INSERT t VALUES (1)", "affected: 1\n")
	expect(t, a, "SELECT * FROM t", "id\n1\n")
	expect(t, b, "ALTER TABLE t ADD a INT DEFAULT 2", "")
	expect(t, a, "SELECT * FROM t", "id | a\n1 | 2\n")
	expect(t, b, "ALTER TABLE t ADD b INT DEFAULT 3", "")
	expect(t, a, "BEGIN", "")
	expect(t, a, "SELECT * FROM t", "id | a | b\n1 | 2 | 3\n")
	if got := fmt.Sprint(must(a.Names(t.Context()))); got != "map[t:[id a b]]" {
		t.Errorf("names: %s", got)
	}
}

// Tables that come from Go structs and files have types that no DDL declares.
func TestEveryDefinitionPrintsAsDDLThatLoads(t *testing.T) {
	def := schema.Definition{Name: "odd `name`", Comment: `it's \ 名`, PrimaryKey: []string{"c0", "c1"}}
	for i, c := range []schema.Column{
		{Type: value.Type{Base: value.TypeVarChar}},
		{Type: value.Type{Base: value.TypeVarChar, Length: 900, Collation: value.PadBinary}, Default: new("a'\\\n")},
		{Type: value.Type{Base: value.TypeVarBinary}, Default: new("\xff\x00")},
		{Type: value.Type{Base: value.TypeVarChar, Length: 70000}},
		{Type: value.Type{Base: value.TypeList}, Comment: "tags"},
		{Type: value.Type{Base: value.TypeDouble}, Default: new("1e300")},
		{Type: value.Type{Base: value.TypeEnum, Members: []string{"a UNSIGNED", "A'"}}},
		{Type: value.Type{Base: value.TypeDate}, DefaultNow: true},
	} {
		c.Name = fmt.Sprint("c", i)
		def.Columns = append(def.Columns, c)
	}
	def.Indexes = []schema.IndexDef{
		{Kind: schema.Unique, Columns: []string{"c2"}},
		{Kind: schema.Sorted, Columns: []string{"c3", "c2"}},
		{Kind: schema.Set, Columns: []string{"c4"}},
		{Kind: schema.Score, Columns: []string{"c5"}},
	}
	text := sqltext.CreateTable(must(schema.Resolve(def)).Def, 0)
	s := openEngine(t, "mem:", "").Session()
	must(s.Run(t.Context(), script.Text(text))).Close()
	expect(t, s, "SHOW CREATE TABLE "+sqltext.Name(def.Name), "Table | Create Table\n"+def.Name+" | "+text+"\n")
	must(servertest.MariaDB(t).Open(t).ExecContext(t.Context(), text))
}

// FuzzPrepare checks that no text makes the translation panic.
func FuzzPrepare(f *testing.F) {
	for _, text := range transcriptStatements() {
		f.Add(text)
	}
	s := openEngine(f, "mem:", "").Session()
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := s.Prepare(script.Text(text)); err != nil && !strings.HasPrefix(err.Error(), "line ") {
			t.Fatal(err)
		}
	})
}
