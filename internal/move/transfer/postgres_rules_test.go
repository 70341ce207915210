package transfer_test

import (
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/move/transfer"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

// eachWayFrom imports a PostgreSQL database from its server and from its dump.
func eachWayFrom(t *testing.T, script string, test func(f *fixture, remarks string)) {
	source := newPostgres(t, script)
	live, dumped := newFixture(t), newFixture(t)
	test(live, remarks(live.load(transfer.Options{}, source.URL)))
	dump := dumped.file("dump.sql", run(t, tool(t, "pg_dump", source.URL)))
	test(dumped, remarks(dumped.load(transfer.Options{}, dump)))
	dumped.survivesExport()
	newMariaDB(t, strings.NewReader(dumped.export()))
}

func TestPostgresNumbersKeepTheirPlaces(t *testing.T) {
	eachWayFrom(t, `CREATE TABLE line (qty int, price numeric(8,2), free numeric, total numeric GENERATED ALWAYS AS (qty * price) STORED,
			share numeric(14,12) GENERATED ALWAYS AS (price / qty) STORED);
		INSERT INTO line VALUES (6, 1.25, 0.5)`, func(f *fixture, remarks string) {
		contains(t, remarks, "round new values to the most places seen: line.free (1)]")
		f.obeys("INSERT line (qty, price) VALUES (3, 0.01)", "")
		equal(t, sqlrun.Must(t, f.db, "SELECT total, share FROM line"), "7.50,0.208333333333 0.03,0.003333333333")
	})
}

func TestPostgresTextComparesAsItDid(t *testing.T) {
	eachWayFrom(t, `CREATE EXTENSION citext;
		CREATE COLLATION nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
		CREATE COLLATION numbers (provider = icu, locale = 'und-u-kn', deterministic = false);
		CREATE TABLE person (
			email varchar(40) COLLATE nocase UNIQUE, code text COLLATE numbers UNIQUE, nick text,
			slug citext CHECK (slug ~ '^[a-z]+$' AND slug <> 'root'), tag citext CHECK (tag::text = lower(tag::text)),
			story text CHECK (story ~ '^.+$'));
		CREATE UNIQUE INDEX by_nick ON person (nick COLLATE nocase);
		INSERT INTO person (email, slug, story) VALUES ('Al@x.org', 'Al', E'two\nlines')`, func(f *fixture, remarks string) {
		contains(t, remarks, "person.code (so texts that it finds equal are different)", "person.by_nick (so texts")
		f.obeys("INSERT person (email) VALUES ('aL@x.org')", "duplicate", "UPDATE person SET slug = 'ROOT'", "slug_check",
			"UPDATE person SET slug = 'a1'", "slug_check", "UPDATE person SET tag = 'Go'", "tag_check", "UPDATE person SET tag = 'go'", "")
	})
}

func TestWeakenedConstraintsAreListedWithTheirConsequence(t *testing.T) {
	eachWayFrom(t, `CREATE TABLE p (id int PRIMARY KEY, n int, CONSTRAINT pair UNIQUE (id, n));
		CREATE TABLE c (a int CONSTRAINT late REFERENCES p DEFERRABLE INITIALLY DEFERRED, b int CONSTRAINT reset REFERENCES p ON DELETE SET DEFAULT,
			place int CONSTRAINT ordered UNIQUE DEFERRABLE, during int4range, CONSTRAINT apart EXCLUDE USING gist (during WITH &&),
			CONSTRAINT whole FOREIGN KEY (a, b) REFERENCES p (id, n) MATCH FULL)`, func(_ *fixture, remarks string) {
		contains(t, remarks, "c.reset (it sets defaults or some columns, so rows may lack their parents)", "c.apart (so new rows may conflict)",
			"c.whole (so some of its columns may be NULL", "now checked at each row", "c.late", "c.ordered")
	})
}

func TestPostgresNumbersAreNotRoundedByTheirImport(t *testing.T) {
	const table = "CREATE TABLE public.t (a numeric, b numeric DEFAULT 0.5, twice numeric GENERATED ALWAYS AS (a * 2) STORED);\n"
	f, o := newFixture(t), transfer.Options{Format: "postgres"}
	f.load(o, f.file("schema.sql", table))
	f.load(o, f.file("data.sql", "INSERT INTO public.t (a) VALUES (19.99);"))
	equal(t, f.rows("t"), "19.99,0.5,39.98")
	o.Existing = transfer.Append
	f.load(o, f.file("more.sql", "INSERT INTO public.t (a) VALUES (0.125);"))
	equal(t, f.rows("t"), "19.990,0.5,39.980 0.125,0.5,0.250")
	// A table that the dump defines keeps the definition that it has here.
	f.refuses(o, f.file("whole.sql", table+"INSERT INTO public.t (a) VALUES (0.0625);"), "would be stored as 0.063")
}
