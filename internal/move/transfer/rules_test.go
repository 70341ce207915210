package transfer_test

import (
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/move/transfer"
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
