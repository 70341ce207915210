package transfer_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/move/rowtext"
	"github.com/relkey/relkey/internal/move/transfer"
	"github.com/relkey/relkey/internal/move/transfer/sheet"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

func (f *fixture) sql(statements string) string {
	f.Helper()
	return sqlrun.Must(f.T, f.db, statements)
}

func TestPostgresTimeZones(t *testing.T) {
	script := "SET client_encoding = 'UTF8'; SET TIME ZONE 'Asia/Shanghai';\n" +
		"CREATE TABLE t (id serial PRIMARY KEY, zoned timestamptz DEFAULT '2020-01-01 08:00', plain timestamp);\n"
	for _, setting := range []string{
		"SELECT 1", "SET TIME ZONE -7", "SET TIME ZONE '+08:00'", "SET timezone TO 'UTC+3'", "SET TIME ZONE 5.5", "RESET timezone",
		"SET TIME ZONE INTERVAL '+08:00' HOUR TO MINUTE", "SELECT set_config('TimeZone', 'America/New_York', false)",
		"BEGIN; SET LOCAL TimeZone = 'PRC'", "COMMIT", "SET TIME ZONE DEFAULT",
	} {
		// New York skips the first of these times, and has the second twice.
		script += setting + `; INSERT INTO t (zoned, plain) VALUES ('2025-03-09 02:30:00', '2025-03-09 02:30:00'),
			('2025-11-02 01:30:00', '2025-01-01 00:00:00+02'::timestamptz), ('2025-01-01 00:00:00+02', '2025-01-01 00:00:00+02'),
			(DATE '2025-06-01', '2025-06-01 10:00:00'::date), (DEFAULT, NULL);` + "\n"
	}
	live, f := newFixture(t), newFixture(t)
	live.load(transfer.Options{}, newPostgres(t, script).URL)
	f.load(transfer.Options{}, f.file("a.sql", script))
	equal(t, f.rows("t"), live.rows("t"))

	shanghai, _ := value.ParseZone("Asia/Shanghai")
	opts := transfer.Options{Zone: &shanghai, Format: "postgres"}
	f.load(opts, f.file("b.sql", `CREATE TABLE b (zoned timestamptz, at timestamptz DEFAULT now(), clock timestamp DEFAULT now(), day timestamp);
		INSERT INTO b (zoned, day) VALUES ('2025-01-01 08:00', current_date);`))
	equal(t, f.sql("SELECT zoned, ROUND(TIMESTAMPDIFF(MINUTE, at, clock) / 60), HOUR(day) + MINUTE(day) + SECOND(day) FROM b"),
		"2025-01-01 00:00:00.000000,8,0")
	opts.Existing = transfer.Append
	f.refuses(opts, f.file("c.sql", "INSERT INTO b (zoned) VALUES ('2025-01-01 08:00');"), "CREATE TABLE", "column zoned")
	f.refuses(opts, f.file("c.sql", "SET TIME ZONE 'Mars/Olympus';"), "unknown time zone")
	f.load(transfer.Options{Zone: &shanghai}, f.file("d.sql", "CREATE TABLE `d` (at TIMESTAMP); INSERT INTO d VALUES ('2025-01-01 08:00:00');"))
	equal(t, f.rows("d"), "'2025-01-01 00:00:00'")
}

func TestPostgresTablesAreLockedFirst(t *testing.T) {
	source := newPostgres(t, `CREATE TABLE a AS SELECT generate_series(1, 2000) AS id; CREATE TABLE b AS SELECT 1 AS id;
		CREATE TABLE c (id int) PARTITION BY LIST (id); CREATE TABLE c1 PARTITION OF c DEFAULT; INSERT INTO c VALUES (1)`)
	f, pool := unaudited(t), source.Open(t)
	f.load(transfer.Options{Progress: func(p transfer.Progress) {
		if !strings.HasPrefix(p.Step, "reading") {
			return
		}
		for _, change := range []string{"TRUNCATE b", "ALTER TABLE b ALTER id TYPE bigint", "TRUNCATE c1"} {
			if _, err := pool.Exec("SET lock_timeout = 1;" + change); err == nil {
				t.Errorf("%s did not wait for the import", change)
			}
		}
	}}, source.URL)
	equal(t, f.counts(), map[string]int{"a": 2000, "b": 1, "c": 1})

	// This time the table is reloaded after the snapshot has begun, and before it has its lock.
	must(pool.Exec("ALTER DATABASE " + source.Name + " SET lock_timeout = 1"))
	reload := must(pool.Begin())
	must(reload.Exec("SET lock_timeout = 0; TRUNCATE b; INSERT INTO b VALUES (7)"))
	var importing sync.WaitGroup
	var err error
	importing.Go(func() {
		_, err = transfer.Import(t.Context(), f.db, []string{source.URL}, transfer.Options{Existing: transfer.Replace})
	})
	servertest.Eventually(t, "the import to wait", func() (waits bool) {
		check(t, pool.QueryRow("SELECT EXISTS (SELECT FROM pg_locks WHERE relation = 'b'::regclass AND NOT granted)").Scan(&waits))
		return waits
	})
	check(t, reload.Commit())
	importing.Wait()
	check(t, err)
	equal(t, f.rows("b"), "7")
}

func TestPostgresMoney(t *testing.T) {
	server := servertest.StartPostgresWithCurrencies(t)
	for locale, want := range map[string]string{"yen": "1500 -2 7", "dinar": "1500.000 -2.000 7.000", "C": "1500.00 -2.00 7.00"} {
		source, f := server.Database(t), newFixture(t)
		must(source.Open(t).Exec("ALTER DATABASE " + source.Name + ` SET lc_monetary = "` + locale + `"`))
		must(source.Open(t).Exec("CREATE TABLE t (m money DEFAULT '7'); INSERT INTO t VALUES (1500), (-2)"))
		f.load(transfer.Options{}, source.URL)
		equal(t, f.sql("INSERT INTO t VALUES (); SELECT m FROM t"), want)
	}
}

func TestPostgres18(t *testing.T) {
	const script = `SET client_encoding = 'UTF8';
		CREATE TABLE room (id int4range, p daterange, PRIMARY KEY (id, p WITHOUT OVERLAPS));
		CREATE TABLE stay (t int4range, p daterange, FOREIGN KEY (t, PERIOD p) REFERENCES room (id, PERIOD p));
		INSERT INTO room VALUES ('[1,2)', '[2025-01-01,2026-01-01)'); INSERT INTO stay VALUES ('[1,2)', '[2025-02-01,2025-03-01)');
		CREATE TABLE parent (id int PRIMARY KEY); INSERT INTO parent VALUES (1);
		CREATE TABLE child (a int REFERENCES parent ON DELETE CASCADE DEFERRABLE NOT ENFORCED, b int CONSTRAINT later REFERENCES parent,
			c int, period int, FOREIGN KEY (period) REFERENCES parent);
		ALTER TABLE child ALTER CONSTRAINT later NOT ENFORCED;
		INSERT INTO child VALUES (1, 404, NULL, NULL), (404, 1, 1, NULL);
		ALTER TABLE child ADD CONSTRAINT given NOT NULL c NOT VALID;`
	verify := func(t *testing.T, f *fixture, source string) {
		contains(t, remarks(f.load(transfer.Options{}, source)), "PERIOD", "child.later (it is NOT ENFORCED, so rows may lack their parents)", "child.c (it is NOT VALID, so")
		equal(t, f.sql("DELETE FROM parent; SELECT a, c FROM child"), "1,NULL 404,1")
		equal(t, len(f.table("child").Def.ForeignKeys), 1)
	}
	f := newFixture(t)
	verify(t, f, f.file("a.sql", script))
	t.Run("live", func(t *testing.T) {
		source := servertest.Postgres(t)
		pool := source.Open(t)
		var version int
		check(t, pool.QueryRow("SHOW server_version_num").Scan(&version))
		if version < 180000 {
			t.Skip("PostgreSQL 18 is not first in PATH")
		}
		must(pool.Exec(script + "CREATE TABLE many AS SELECT generate_series(1, 2000) AS id; CREATE TABLE last (id int)"))
		verify(t, newFixture(t), source.URL)
		const limit = time.Second
		must(pool.Exec("ALTER DATABASE " + source.Name + " SET transaction_timeout = '" + limit.String() + "'"))
		outlast := func(p transfer.Progress) {
			if strings.HasPrefix(p.Step, "reading") {
				must(pool.ExecContext(context.Background(), "SELECT pg_sleep($1)", 1.5*limit.Seconds()))
			}
		}
		unaudited(t).load(transfer.Options{Progress: outlast}, source.URL)
	})
}

func TestDatesAsDefaults(t *testing.T) {
	f := newFixture(t)
	f.load(transfer.Options{}, newSQLite(t, "CREATE TABLE s (id INT, day DATE DEFAULT current_date, at DATETIME DEFAULT current_date, called TIMESTAMP DEFAULT (date('now')))"))
	f.load(transfer.Options{Format: "postgres"}, f.file("p.sql",
		"CREATE TABLE p (id int, day date DEFAULT current_date, at timestamp DEFAULT current_date, called timestamp DEFAULT now()::date);"))
	for _, table := range []string{"s", "p"} {
		equal(t, f.sql("INSERT INTO "+table+" (id) VALUES (1); SELECT day IS NOT NULL, at <=> day, called <=> at FROM "+table), "1,1,1")
	}
}

func TestJSONNullSurvivesJSONLines(t *testing.T) {
	f := newFixture(t)
	f.sql(`CREATE TABLE t (id INT PRIMARY KEY, doc JSON); CREATE TABLE same LIKE t;
		INSERT INTO t VALUES (1, NULL), (2, 'null'), (3, '{"$json":null}'), (4, '{"$json":1}'), (5, '[null]')`)
	exported := f.exportAs(rowtext.JSONL, "t")
	contains(t, exported, `{"id":1,"doc":null}`, `{"id":2,"doc":{"$json":null}}`, `{"id":4,"doc":{"$json":1}}`)
	for _, table := range []string{"same", "inferred"} {
		f.load(transfer.Options{Existing: transfer.Append}, f.file(table+".jsonl", exported))
		equal(t, f.rows(table), f.rows("t"))
	}
}

func TestNumbersThatASpreadsheetHasRounded(t *testing.T) {
	f := newFixture(t)
	for _, text := range []string{"id\n110101199003071234\n1.10101E+17\n", "id;n\n7;1\n1,10101E+17;1\n", "id\n7\n8.98601E+19\n", "id\n7\n1E+12\n"} {
		f.refuses(transfer.Options{}, f.file("a.csv", text), "line 3", "has lost its last digits", "--type")
	}
	double := sheet.Options{Types: map[string]value.Type{"id": {Base: value.TypeDouble}}}
	f.load(transfer.Options{Sheet: double}, f.file("a.csv", "id\n1.10101E+17\n"))
	f.load(transfer.Options{}, f.file("b.csv", "short,whole,measure\n1.5E+03,1.23456789012E+11,6.022E+23\n"))
	f.load(transfer.Options{}, f.file("c.jsonl", `{"n":1.5E+17}`))
	equal(t, f.rows("a")+" "+f.rows("b")+" "+f.rows("c"), "1.10101e17 1500,123456789012,6.022e23 150000000000000000")
}

func TestBlankEnumValues(t *testing.T) {
	source := newMariaDB(t, strings.NewReader(`SET sql_mode = ''; CREATE TABLE t (e ENUM('z', 'a'), declared ENUM('z', ''));
		INSERT INTO t VALUES ('a', ''), ('no member', 'z'), ('z', 'z')`))
	f := newFixture(t)
	for _, from := range []string{source.URL, f.file("dump.sql", source.dump())} {
		f.load(transfer.Options{Existing: transfer.Replace}, from)
		equal(t, f.sql("SELECT e, e + 0, declared + 0 FROM t ORDER BY e"), ",0,1 z,1,1 a,2,2")
	}
	exported := f.export()
	imported, run := newFixture(t), newFixture(t)
	imported.load(transfer.Options{}, f.file("export.sql", exported))
	run.sql(exported)
	for _, reloaded := range []*fixture{imported, run} {
		equal(t, reloaded.sql("SELECT e, e + 0, declared + 0 FROM t ORDER BY e"), ",0,1 z,1,1 a,2,2")
	}
	newMariaDB(t, strings.NewReader(exported))
}
