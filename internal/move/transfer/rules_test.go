package transfer_test

import (
	"io"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/move/transfer"
	"github.com/relkey/relkey/internal/move/transfer/export"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

// obeys runs statements, each of which fails with the words after it, or passes if there are none.
func (f *fixture) obeys(pairs ...string) {
	f.Helper()
	for i := 0; i < len(pairs); i += 2 {
		_, err := sqlrun.Try(f.Context(), frontend.NewEngine(f.db), pairs[i])
		if (err == nil) != (pairs[i+1] == "") || err != nil && !strings.Contains(err.Error(), pairs[i+1]) {
			f.Errorf("%s: %v, want %q", pairs[i], err, pairs[i+1])
		}
	}
}

// survivesExport checks that an export gives the same tables again.
func (f *fixture) survivesExport() {
	f.Helper()
	again := newFixture(f.T)
	equal(f, remarks(again.load(transfer.Options{}, f.file("export.sql", f.export()))), "[] []")
	equal(f, again.export(), f.export())
}

func TestRulesOfMariaDB(t *testing.T) {
	source := newMariaDB(t, strings.NewReader(`
		CREATE TABLE item (
			id INT PRIMARY KEY, stock INT CHECK (stock >= 0), name VARCHAR(20), doc JSON, token CHAR(36) DEFAULT UUID(),
			city VARCHAR(9) AS (JSON_VALUE(doc, '$.city')) STORED, twin INT DEFAULT stock, today DATE AS (CURDATE()) VIRTUAL,
			UNIQUE (name(3)), KEY (city), FULLTEXT (name), CONSTRAINT odd CHECK (name <> ENCODE('a', 'b')));
		INSERT item (id, stock, name, doc) VALUES (1, 2, 'green lamp', '{"city": "Oslo"}')`))
	for _, from := range []func(*fixture) string{
		func(*fixture) string { return source.URL },
		func(f *fixture) string { return f.file("dump.sql", source.dump()) },
	} {
		f := newFixture(t)
		summary := f.load(transfer.Options{}, from(f))
		contains(t, remarks(summary), "item.odd (the function ENCODE is not supported, so new rows may break it)",
			"item.today (", "no longer computed")
		f.obeys("UPDATE item SET stock = stock - 3", "CHECK", "INSERT item (id, name) VALUES (2, 'grey')", "duplicate",
			`INSERT item (id, stock, name, doc) VALUES (2, 7, 'red lamp', '{"city": "Lima"}')`, "")
		equal(t, sqlrun.Must(t, f.db, "SELECT city, twin, LENGTH(token) FROM item WHERE MATCH (name) AGAINST ('lamp') ORDER BY id"),
			"Oslo,2,36 Lima,7,36")
		f.survivesExport()
		newMariaDB(t, strings.NewReader(f.export()))
	}
}

func TestStoredValuesOfOtherZonesAndModesAreKept(t *testing.T) {
	const rows = `
		CREATE TABLE sale (id INT PRIMARY KEY, at TIMESTAMP NULL CHECK (HOUR(at) < 12), n INT, day DATE AS (DATE(at)) STORED,
			tiny TINYINT AS (n) STORED, first DATE DEFAULT (DATE(at)), KEY (day));
		SET time_zone = '+08:00';
		INSERT sale (id, at, n) VALUES (1, '2026-01-01 07:00:00', 1), (2, '2026-01-01 09:00:00', 2);
		SET time_zone = '-05:00', sql_mode = '';
		INSERT sale (id, at, n) VALUES (3, '2026-01-01 11:00:00', 300);`
	const days = "SELECT id, day, tiny, first FROM sale WHERE day = '2026-01-01' ORDER BY id"
	const want = "1,2026-01-01,1,2026-01-01 2,2026-01-01,2,2026-01-01 3,2026-01-01,127,2026-01-01"
	source := newMariaDB(t, strings.NewReader(rows))
	for _, from := range []func(*fixture) string{
		func(*fixture) string { return source.URL },
		func(f *fixture) string { return f.file("dump.sql", source.dump()) },
		func(f *fixture) string { return f.file("script.sql", rows) },
	} {
		f := newFixture(t)
		f.load(transfer.Options{}, from(f))
		equal(t, sqlrun.Must(t, f.db, days), want)
		f.obeys("UPDATE sale SET n = 5 WHERE id = 1", "CHECK")
		f.load(transfer.Options{Existing: transfer.Upsert}, f.file("again.sql", source.dump("--no-create-info")))
		equal(t, sqlrun.Must(t, f.db, days), want)
		f.survivesExport()

		back := newFixture(t)
		back.load(transfer.Options{}, newMariaDB(t, strings.NewReader(f.export())).URL)
		equal(t, sqlrun.Must(t, back.db, days), want)
	}
}

// MySQL's mysqldump leaves generated values out, and writes all times in UTC.
func TestADumpWithoutGeneratedValuesTakesTheZoneOfTheImport(t *testing.T) {
	f := newFixture(t)
	zone, _ := value.ParseZone("+08:00")
	f.load(transfer.Options{Zone: &zone}, f.file("dump.sql", `/*!40103 SET @OLD_TIME_ZONE=@@TIME_ZONE */;
		/*!40103 SET TIME_ZONE='+00:00' */;
		CREATE TABLE sale (id INT PRIMARY KEY, at TIMESTAMP NULL, day DATE AS (DATE(at)) STORED);
		INSERT INTO sale (id, at) VALUES (1, '2025-12-31 23:00:00');
		/*!40103 SET TIME_ZONE=@OLD_TIME_ZONE */;`))
	// Like a Go program, a CSV file has no session.
	f.load(transfer.Options{Existing: transfer.Append}, f.file("sale.csv", "id,at\n2,2025-12-31 22:00:00\n"))
	equal(t, sqlrun.Must(t, f.db, "SELECT day FROM sale"), "2026-01-01 2026-01-01")
}

func TestExportNamesTheKeysThatMariaDBLoses(t *testing.T) {
	f := newFixture(t)
	sqlrun.Must(t, f.db, "CREATE TABLE t (a VARCHAR(9), b INT, UNIQUE one ((LOWER(a))), UNIQUE two (a) WHERE b > 0, KEY ((b + 1)))")
	source := must(export.Open(t.Context(), f.db.Catalog(), nil))
	defer source.Close()
	check(t, source.SQL(t.Context(), io.Discard))
	equal(t, len(source.Notices), 2)
	contains(t, strings.Join(source.Notices, "\n"), "t.one, so there its values are no longer unique", "t.two")
}

func TestRulesOfPostgres(t *testing.T) {
	source := newPostgres(t, `
		CREATE TYPE mood AS ENUM ('glad', 'sad');
		CREATE DOMAIN percent AS integer CHECK (VALUE BETWEEN 0 AND 100);
		CREATE TABLE account (
			id uuid PRIMARY KEY DEFAULT gen_random_uuid(), email varchar(40) NOT NULL CHECK (email ~* '^[a-z]+@' AND email LIKE '%.%'),
			nick text CHECK (length(trim(nick)) > 1), deleted_at timestamptz, score percent, balance numeric(8,2) CHECK (balance >= -5),
			role varchar(9) CHECK (role IN ('user', 'admin')), mood mood CHECK (mood <> 'sad' OR score < 50), tags text[],
			half integer GENERATED ALWAYS AS (score / 2) STORED, due timestamp DEFAULT now() + interval '7 days',
			CONSTRAINT tagged CHECK (cardinality(tags) > 0));
		CREATE UNIQUE INDEX by_email ON account (lower(email));
		CREATE UNIQUE INDEX by_nick ON account (nick) WHERE deleted_at IS NULL;
		CREATE UNIQUE INDEX by_initials ON account (initcap(nick));
		INSERT INTO account (email, nick, score) VALUES ('Al@x.org', 'al', 7)`)
	for _, from := range []func(*fixture) string{
		func(*fixture) string { return source.URL },
		func(f *fixture) string { return f.file("dump.sql", run(t, tool(t, "pg_dump", source.URL))) },
	} {
		f := newFixture(t)
		summary := f.load(transfer.Options{}, from(f))
		equal(t, remarks(summary), "[{CHECK constraint [account.tagged (cardinality() is not translated, so new rows may break it)]} "+
			"{index [account.by_initials (initcap() is not translated, so initcap(nick) is no longer unique)]}] []")
		f.obeys(
			"INSERT account (email) VALUES ('aL@x.org')", "by_email", "INSERT account (email) VALUES ('1@x.org')", "email_check",
			"INSERT account (email, nick) VALUES ('b@x.org', 'al')", "by_nick", "UPDATE account SET nick = ' x '", "nick_check",
			"INSERT account (email, nick, deleted_at) VALUES ('b@x.org', 'al', NOW())", "",
			"UPDATE account SET score = 101", "percent_check", "UPDATE account SET balance = -5.01", "balance_check",
			"UPDATE account SET role = 'Admin'", "role_check", "UPDATE account SET role = 'admin', balance = -5", "",
			"UPDATE account SET mood = 'sad', score = 50", "CHECK")
		equal(t, sqlrun.Must(t, f.db, "SELECT COUNT(DISTINCT id), MAX(half), MIN(due) > NOW() + INTERVAL 6 DAY FROM account"), "2,3,1")
		f.survivesExport()
		newMariaDB(t, strings.NewReader(f.export()))
	}
}

func TestRulesOfSQLite(t *testing.T) {
	f := newFixture(t)
	summary := f.load(transfer.Options{}, newSQLite(t, `
		CREATE TABLE [order] (
			id INTEGER PRIMARY KEY, n INT CHECK (n > 0), -- CHECK (never)
			code TEXT CONSTRAINT shaped CHECK ("code" LIKE 'a%'), gone INT DEFAULT (abs(-2)), label TEXT AS (code || '-' || (n / 2)),
			CHECK (typeof(n) = 'integer'));
		CREATE UNIQUE INDEX one ON [order] (upper(code) DESC) WHERE gone IS NOT 1;
		INSERT INTO [order] (n, code) VALUES (5, 'Ab')`))
	equal(t, remarks(summary), "[{CHECK constraint [order.unnamed (typeof() is not translated, so new rows may break it)]}] []")
	f.obeys("UPDATE `order` SET n = 0", "CHECK", "UPDATE `order` SET code = 'b'", "shaped",
		"INSERT `order` (code) VALUES ('aB')", "duplicate", "INSERT `order` (n, code, gone) VALUES (9, 'aB', 1)", "")
	equal(t, f.rows("order"), "1,5,'Ab',2,'Ab-2' 2,9,'aB',1,'aB-4'")
	f.survivesExport()
}

func TestMembersOfJSONInRules(t *testing.T) {
	const rows = `INSERT INTO doc (id, j) VALUES (1, '{"code": "a", "size": {"n": 3}, "kind": "x"}'),
		(2, '{"code": null}'), (3, '{"code": null}')`
	postgres := newPostgres(t, `
		CREATE TABLE doc (id int PRIMARY KEY, j jsonb CHECK ((j -> 'size' ->> 'n')::int > 0),
			n text GENERATED ALWAYS AS (j #>> '{size,n}') STORED, CONSTRAINT sized CHECK (j -> 'size' <> '1'));
		CREATE UNIQUE INDEX by_code ON doc ((j ->> 'code'));
		CREATE INDEX by_kind ON doc ((j ->> 'kind'));`+rows)
	for _, from := range []func(*fixture) string{
		func(*fixture) string { return postgres.URL },
		func(f *fixture) string { return f.file("dump.sql", run(t, tool(t, "pg_dump", postgres.URL))) },
		func(*fixture) string {
			return newSQLite(t, `
				CREATE TABLE doc (id INTEGER PRIMARY KEY, j TEXT CHECK (json_extract(j, '$.size.n') > 0),
					n TEXT AS (j -> 'size' ->> '$.n'), CONSTRAINT sized CHECK (j -> 'size' <> '1'));
				CREATE UNIQUE INDEX by_code ON doc (json_extract(j, '$.code'));
				CREATE INDEX by_kind ON doc (j ->> 'kind');`+rows)
		},
	} {
		f := newFixture(t)
		summary := f.load(transfer.Options{}, from(f))
		equal(t, len(summary.Skipped), 1)
		contains(t, remarks(summary), "[doc.sized (", "so new rows may break it)]")
		f.obeys(`INSERT doc (id, j) VALUES (4, '{"code": "a"}')`, "by_code", `INSERT doc (id, j) VALUES (4, '{"size": {"n": 0}}')`, "CHECK",
			`INSERT doc (id, j) VALUES (4, '{"code": "A", "size": {"n": 12}}'), (5, '{"code": null}')`, "")
		equal(t, sqlrun.Must(t, f.db, "SELECT id, n FROM doc WHERE n IS NOT NULL ORDER BY id"), "1,3 4,12")
		contains(t, sqlrun.Must(t, f.db, "EXPLAIN SELECT id FROM doc WHERE j ->> '$.kind' = 'x'"), "by_kind")
		f.survivesExport()
	}
}

func TestAViewThatNamesItsOwnDatabaseIsImported(t *testing.T) {
	source := newMariaDB(t, strings.NewReader(`CREATE TABLE t (doc JSON); INSERT t VALUES ('[3, 4]');
		CREATE VIEW v AS SELECT x FROM t, JSON_TABLE(doc, '$[*]' COLUMNS (x INT PATH '$')) j`))
	f := newFixture(t)
	f.load(transfer.Options{}, f.file("dump.sql", source.dump()))
	equal(t, sqlrun.Must(t, f.db, "SELECT * FROM v"), "3 4")
}

func TestImportedRowsObeyALiveTable(t *testing.T) {
	f := newFixture(t)
	sqlrun.Must(t, f.db, "CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT DEFAULT (a + 1), sum INT AS (a + b), CHECK (a < b))")
	f.load(transfer.Options{Existing: transfer.Append}, f.file("t.csv", "id,a\n1,1\n2,5\n"))
	f.refuses(transfer.Options{Existing: transfer.Append}, f.file("t.csv", "id,a,b\n3,2,1\n"), "CHECK")
	f.refuses(transfer.Options{Existing: transfer.Upsert}, f.file("t.csv", "id,a\n1,7\n"), "CHECK")
	f.load(transfer.Options{Existing: transfer.Upsert}, f.file("t.csv", "id,a,sum\n1,0,99\n"))
	// With a second table, the rows go into a copy.
	f.load(transfer.Options{Existing: transfer.Upsert}, f.file("t.csv", "id,a\n2,3\n3,3\n"), f.file("u.csv", "id\n1\n"))
	equal(t, f.rows("t"), "1,0,2,2 2,3,6,9 3,3,4,7")
}
