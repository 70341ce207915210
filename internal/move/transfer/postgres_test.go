package transfer_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/move/rowtext"
	"github.com/relkey/relkey/internal/move/transfer"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

func newPostgres(t *testing.T, script string) servertest.Database {
	source := servertest.Postgres(t)
	must(source.Open(t).Exec(script))
	return source
}

// sortedLines hides the order of indexes, which differs between a dump and the catalog.
func sortedLines(text string) []string {
	lines := strings.Split(strings.ReplaceAll(text, ",\n", "\n"), "\n")
	slices.Sort(lines)
	return lines
}

const postgresKinds = `{"id":1,"big":-9223372036854775808,"price":12.50,"free":12345678901234567890.123456,"odd":"NaN","single":1.1,` +
	`"twice":1.7976931348623157e308,"cash":-1234.50,"yes":0,"word":"a'b\"c\\d\n\r\t;-- $$ \\.","letters":"ab","story":"\\.\n\\N","bytes":"AP8nXAo=",` +
	`"day":"0001-01-01","forever":"infinity","clock":"23:59:59.999","moment":"2025-01-31 10:00:00","stamp":"2025-07-01 05:00:00.000001",` +
	`"span":"1 day 02:00:00","feeling":"it's ok","doc":{"a":[1,1.10]},"token":"123e4567-e89b-12d3-a456-426614174000","host":"::1","bits":22,` +
	`"spot":"POINT(116.4 39.9)","duo":"(1,\"x y\")","numbers":[[1,2],[3,null]],"words":["a,b","NULL",null,"","q\"\\"],"feelings":["sad","happy"],"truths":[true,false]}`

func TestPostgresInEveryForm(t *testing.T) {
	source := newPostgres(t, string(must(os.ReadFile("testdata/postgres.sql"))))
	dump := func(args ...string) string {
		cmd := tool(t, "pg_dump", append(args, source.URL)...)
		cmd.Env = append(os.Environ(), "PGTZ=Asia/Kolkata")
		return run(t, cmd)
	}
	live := newFixture(t)
	listed := []string{"parents", "cached", "sign_of", "twice", "by_doc", "kinds.span", "kinds.odd", "capital", "sale_old"}
	contains(t, remarks(live.load(transfer.Options{}, source.URL)), listed...)
	equal(t, live.counts(), map[string]int{"kinds": 2, "Parent": 3, "child": 2, "archive_child": 1, "toy": 1, "sale": 2, "city": 1, "capital": 1})
	first, _, _ := strings.Cut(live.exportAs(rowtext.JSONL, "kinds"), "\n")
	equal(t, strings.ReplaceAll(strings.ReplaceAll(first, `": `, `":`), ", 1", ",1"), postgresKinds)
	want := live.export()
	contains(t, want, "AUTO_INCREMENT=500", "AUTO_INCREMENT=13", "REFERENCES `archive_child`", "DEFAULT 1.50", "USING HASH", "(2,2025,'new')",
		"by_lower", "by_some", "cents_check", "DEFAULT uuid()")
	equal(t, len(newMariaDB(t, strings.NewReader(want)).values()["kinds"]), 2)

	for _, flags := range []string{
		"", "--inserts", "--column-inserts", "--rows-per-insert=2 --on-conflict-do-nothing", "--clean --if-exists --create", "--quote-all-identifiers",
		"--disable-dollar-quoting --no-owner", "--load-via-partition-root", "--encoding=GBK", "--verbose",
	} {
		t.Run(flags, func(t *testing.T) {
			f := newFixture(t)
			contains(t, remarks(f.load(transfer.Options{}, f.file("dump", dump(strings.Fields(flags)...)))), listed...)
			equal(t, sortedLines(f.export()), sortedLines(want))
		})
	}
	t.Run("old quoting", func(t *testing.T) {
		f := newFixture(t)
		t.Setenv("PGOPTIONS", "-c standard_conforming_strings=off -c bytea_output=escape")
		f.load(transfer.Options{}, f.file("dump", dump("--inserts")))
		equal(t, sortedLines(f.export()), sortedLines(want))
	})
	t.Run("a second time", func(t *testing.T) {
		live := &fixture{t, live.db, live.dir}
		live.refuses(transfer.Options{}, live.file("dump", dump()), "already exists")
		live.load(transfer.Options{}, live.file("dump", dump("--clean")))
		equal(t, sortedLines(live.export()), sortedLines(want))
		live.refuses(transfer.Options{}, live.file("dump", dump("-Fc")), "custom format", "pg_restore")
		live.refuses(transfer.Options{}, live.file("dump", dump("-Ft")), "tar format", "pg_restore")
	})
	t.Run("sections", func(t *testing.T) {
		together, apart := newFixture(t), newFixture(t)
		var all []string
		for _, section := range []string{"pre-data", "data", "post-data"} {
			all = append(all, together.file(section, dump("--section", section)))
			apart.load(transfer.Options{}, apart.file(section, dump("--section", section, "-t", `"Parent"`, "-t", "public.child")))
		}
		together.load(transfer.Options{}, all...)
		equal(t, sortedLines(together.export()), sortedLines(want))
		equal(t, sortedLines(apart.export()), sortedLines(live.export("Parent", "child")))
	})
	t.Run("cut anywhere", func(t *testing.T) {
		live.cutAnywhere(t, regexp.MustCompile(`(?m)^(-- Name|ALTER .* OWNER).*\n`).ReplaceAllString(dump(), ""), "-- PostgreSQL database dump complete")
	})
}

func TestPostgresSnapshot(t *testing.T) {
	testSnapshot(t, newPostgres(t, "CREATE TABLE a AS SELECT generate_series(1, 2000) AS id; CREATE TABLE b AS SELECT 1 AS id"))
}

func TestPostgresScript(t *testing.T) {
	f := newFixture(t)
	summary := f.load(transfer.Options{}, f.file("a.sql", `\restrict key
SET transaction_timeout = 0;
CREATE TABLE t (
    id bigserial PRIMARY KEY,
    a text CONSTRAINT a_given NOT NULL DEFAULT 'x',
    b int GENERATED ALWAYS AS (id * 2) STORED UNIQUE,
    c date, d int[]
);
INSERT INTO t (a, c, d) VALUES (E'\u00e9\n' || chr(65), DATE '2025-01-31', ARRAY[[1,2],[3,4]]), (DEFAULT, CAST('2025-02-01' AS date), NULL);
INSERT INTO t DEFAULT VALUES;
COPY t (id, a) FROM stdin;
9	\101\x42\ttab
\.
SELECT * FROM pg_catalog.pg_restore_relation_stats('version', '180000'::integer);
\unrestrict key
`))
	equal(t, f.rows("t"), `1,'é\nA','2025-01-31','[[1,2],[3,4]]' 2,'x','2025-02-01',NULL 3,'x',NULL,NULL 9,'AB	tab',NULL,NULL`)
	contains(t, remarks(summary), "generated column [t.b]")
	head := "SET client_encoding = 'UTF8';\nCREATE TABLE n (id int);\n"
	f.refuses(transfer.Options{}, f.file("b.sql", head+"COPY n FROM stdin;\n1\nx\n\\.\n"), "b.sql: line 5", "column id")
	f.refuses(transfer.Options{}, f.file("b.sql", head+"COPY n FROM stdin;\n1\t2\n\\.\n"), "b.sql: line 4", "2 values")
	f.refuses(transfer.Options{}, f.file("b.sql", head+"COPY n FROM stdin;\n1\n"), "truncated")
	f.refuses(transfer.Options{}, f.file("b.sql", head+"INSERT INTO n VALUES (1 + 1);"), "line 3", "not a constant")
	f.refuses(transfer.Options{}, f.file("b.sql", head+"DELETE FROM n WHERE id = 1;"), "line 3", "does not run")
}
