package transfer_test

import (
	"compress/gzip"
	"context"
	"database/sql"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/move/transfer"
	"github.com/relkey/relkey/internal/move/transfer/stage"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

type mariaDB struct {
	servertest.Database
	t *testing.T
}

func newMariaDB(t *testing.T, script io.Reader) mariaDB {
	m := mariaDB{servertest.MariaDB(t), t}
	client := tool(t, "mariadb", append(m.options(), m.Name)...)
	client.Stdin = script
	run(t, client)
	return m
}

func (m mariaDB) options() []string {
	return []string{"--no-defaults", "-h127.0.0.1", "-P" + must(url.Parse(m.URL)).Port(), "-uroot", "--default-character-set=utf8mb4"}
}

func (m mariaDB) dump(args ...string) string {
	return run(m.t, tool(m.t, "mariadb-dump", slices.Concat(m.options(), args, []string{m.Name})...))
}

// values returns each table's rows, byte for byte, in sorted order.
func (m mariaDB) values() map[string][]string {
	ctx := context.Background()
	conn := must(m.Open(m.t).Conn(ctx))
	defer conn.Close()
	tables := map[string][]string{}
	for _, table := range must(stage.QueryText(ctx, conn, `
		SELECT c.table_name, GROUP_CONCAT(CONCAT('`+"`"+`', c.column_name, '`+"`"+`', IF(c.column_type LIKE '%zerofill' OR c.data_type = 'float', '+0e0', '')) ORDER BY c.ordinal_position), COUNT(*)
		FROM information_schema.columns c JOIN information_schema.tables t USING (table_schema, table_name)
		WHERE c.table_schema = DATABASE() AND t.table_type = 'BASE TABLE' GROUP BY 1`)) {
		fields := make([]sql.NullString, strings.Count(table[1], ",")+1)
		tables[table[0]] = []string{}
		check(m.t, stage.Query(ctx, conn, "SELECT "+table[1]+" FROM `"+strings.ReplaceAll(table[0], "`", "``")+"`", fields, func() error {
			tables[table[0]] = append(tables[table[0]], fmt.Sprintf("%#v", fields))
			return nil
		}))
		slices.Sort(tables[table[0]])
	}
	return tables
}

func TestMariaDBInEveryForm(t *testing.T) {
	source := newMariaDB(t, must(os.Open("testdata/mariadb.sql")))
	live := newFixture(t)
	contains(t, remarks(live.load(transfer.Options{}, source.URL)),
		"watch", "tidy", "one", "nightly", "street.name compares as binary", "street.kind", "MyISAM")
	want := live.export()
	contains(t, want, "AUTO_INCREMENT=500", "ON DELETE CASCADE", "ON DELETE SET NULL", "FULLTEXT", "CHECK")
	equal(t, newMariaDB(t, strings.NewReader(want)).values(), source.values())

	for _, flags := range []string{
		"", "-R -E", "--hex-blob", "--skip-extended-insert --complete-insert", "--compact", "--skip-comments", "--databases --add-drop-database",
		"--single-transaction --no-autocommit", "--insert-ignore", "--replace", "--skip-tz-utc", "--compatible=ansi --create-options",
	} {
		t.Run(flags, func(t *testing.T) {
			f := newFixture(t)
			f.load(transfer.Options{}, f.file("dump", source.dump(strings.Fields(flags)...)))
			// These two leave out what keeps an id of 0, and the tables' options.
			if strings.HasPrefix(flags, "--compa") {
				equal(t, f.counts(), live.counts())
			} else {
				equal(t, f.export(), want)
			}
		})
	}
	t.Run("schema and rows apart", func(t *testing.T) {
		together, apart := newFixture(t), newFixture(t)
		schema, rows := apart.file("s.sql", source.dump("--no-data")), apart.file("d.sql", source.dump("--no-create-info"))
		together.load(transfer.Options{}, schema, rows)
		equal(t, together.export(), want)
		opts := transfer.Options{Filter: stage.Filter{Exclude: []string{"street"}}}
		apart.load(opts, schema)
		apart.load(opts, rows)
		equal(t, apart.export("kinds", "parent", "child", "pairs"), live.export("kinds", "parent", "child", "pairs"))
		apart.refuses(opts, rows, "already exists", "--append")
	})
	t.Run("own export", func(t *testing.T) {
		f := fixtureAt(t, "mem:")
		f.load(transfer.Options{Stdin: strings.NewReader(want)}, "-")
		equal(t, f.export(), want)
	})
	t.Run("filter", func(t *testing.T) {
		f := newFixture(t)
		summary := f.load(transfer.Options{Filter: stage.Filter{Include: []string{"ch*", "PAIRS"}}}, source.URL)
		equal(t, f.counts(), map[string]int{"child": 2, "pairs": 3})
		contains(t, remarks(summary), "child.child_ibfk_1 (there is no table parent, so rows may lack their parents)")
		f.refuses(transfer.Options{Filter: stage.Filter{Include: []string{"typo"}}}, source.URL, `"typo"`)
	})
	t.Run("cut anywhere", func(t *testing.T) {
		live.cutAnywhere(t, source.dump(), "-- Dump completed")
	})
	t.Run("password", func(t *testing.T) {
		_, err := transfer.Import(t.Context(), live.db, []string{strings.Replace(source.URL, "root@", "root:s3cr@t@", 1)}, transfer.Options{})
		if err == nil || !strings.Contains(err.Error(), "Access denied") || strings.Contains(err.Error(), "s3cr") {
			t.Fatalf("got %v", err)
		}
	})
}

// cutAnywhere checks that no start of a dump is taken for the whole. The short form
// tries one place in five.
func (f *fixture) cutAnywhere(t *testing.T, dump, ending string) {
	before := f.export()
	for n, end := 0, 100; end < strings.Index(dump, ending); n, end = n+1, end+1+strings.IndexAny(dump[end:]+";", ";)") {
		if n%5 != 0 && !servertest.Long() {
			continue
		}
		opts := transfer.Options{Existing: transfer.Replace, Stdin: strings.NewReader(dump[:end])}
		if _, err := transfer.Import(t.Context(), f.db, []string{"-"}, opts); err == nil {
			t.Fatalf("took a dump that ends in %q", dump[end-60:end])
		}
	}
	equal(t, f.export(), before)
}

func TestSamplesReturnToMariaDBUnchanged(t *testing.T) {
	// The short form keeps every table, and only some rows of the largest.
	for name, largest := range map[string][]string{
		"chinook dump": {"PlaylistTrack WHERE TrackId > 20", "InvoiceLine WHERE TrackId > 200", "Track WHERE TrackId > 200"},
		"sakila": {
			"payment WHERE customer_id > 2", "rental WHERE customer_id > 2", "film_actor WHERE actor_id > 2",
			"inventory WHERE inventory_id NOT IN (SELECT inventory_id FROM rental)",
		},
	} {
		t.Run(name, func(t *testing.T) {
			var script strings.Builder
			for _, path := range sample(t, name) {
				must(io.Copy(&script, must(gzip.NewReader(must(os.Open(path))))))
			}
			// The script names its own database, and the test has another.
			own := strings.NewReplacer("DROP SCHEMA IF EXISTS sakila;", "", "CREATE SCHEMA sakila;", "", "USE sakila;", "", "sakila.", "")
			source := newMariaDB(t, strings.NewReader(own.Replace(script.String())))
			if !servertest.Long() {
				for _, table := range largest {
					must(source.Open(t).Exec("DELETE FROM " + table))
				}
			}
			f, want := unaudited(t), source.values()
			f.load(transfer.Options{}, source.URL)
			if name == "sakila" {
				f.sameSakilaViews(source)
			}
			exported := f.export()
			equal(t, newMariaDB(t, strings.NewReader(exported)).values(), want)
			f.load(transfer.Options{}, f.file("dump.sql", source.dump()))
			equal(t, f.export(), exported)
		})
	}
}

func TestMariaDBSnapshot(t *testing.T) {
	source := newMariaDB(t, strings.NewReader("CREATE TABLE a (id INT PRIMARY KEY) SELECT seq AS id FROM seq_1_to_2000; CREATE TABLE b (id INT); INSERT INTO b VALUES (1)"))
	testSnapshot(t, source.Database)
}

// testSnapshot adds a row to table b while table a is being read.
func testSnapshot(t *testing.T, source servertest.Database) {
	f, pool, added := unaudited(t), source.Open(t), 0
	f.load(transfer.Options{Progress: func(p transfer.Progress) {
		if strings.HasPrefix(p.Step, "reading") {
			must(pool.Exec("INSERT INTO b VALUES (2)"))
			added++
		}
	}}, source.URL)
	equal(t, added, 1)
	equal(t, f.counts(), map[string]int{"a": 2000, "b": 1})
}

func TestDumpsOfOtherTools(t *testing.T) {
	for name, want := range map[string]string{
		"phpmyadmin": "1,'Zoë','2024-05-01 10:00:00' 2,'O''Neil',NULL",
		"navicat":    "1,'张三',1 2,'李四',0",
		"heidisql":   "1,x'00ff'",
		"mysql8":     "1,'a ','{\"k\": 1}',x'005c27',2 2,'a',NULL,NULL,4",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			for range 2 {
				f.load(transfer.Options{Existing: transfer.Replace}, "testdata/"+name+".sql")
				equal(t, f.rows("item"), want)
			}
			equal(t, f.table("item").Def.PrimaryKey, []string{"id"})
			dump := string(must(os.ReadFile("testdata/" + name + ".sql")))
			cut := strings.LastIndex(dump, "INSERT INTO")
			f.refuses(transfer.Options{Existing: transfer.Replace}, f.file("cut.sql", dump[:cut]), "truncated", "--allow-incomplete")
			f.load(transfer.Options{Existing: transfer.Replace, AllowIncomplete: true}, f.file("cut.sql", dump[:cut]))
		})
	}
}

func TestDumpStatements(t *testing.T) {
	f := newFixture(t)
	f.load(transfer.Options{}, f.file("a.sql", "CREATE TABLE mine (id INT); INSERT INTO mine VALUES (1); CREATE TABLE t (old INT);"))
	summary := f.load(transfer.Options{}, f.file("b.sql", `
		DROP DATABASE shop; CREATE DATABASE shop; USE shop; DROP TABLE mine;
		CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, a INT, gone INT);
		INSERT INTO t (a) VALUES (1), (2); INSERT INTO t VALUES (10, 3, 0), (NULL, 4, 0);
		INSERT IGNORE INTO t VALUES (1, 5, 0); REPLACE INTO t VALUES (2, 6, 0);
		ALTER TABLE t CHANGE a b DECIMAL(4,1), DROP gone, ADD a INT DEFAULT 9;
		USE mysql; CREATE TABLE user (x INT);
		USE other; CREATE TABLE t (id INT PRIMARY KEY); CREATE TABLE u (id INT, FOREIGN KEY (id) REFERENCES t (id));
		INSERT INTO t VALUES (77); INSERT INTO u VALUES (77);`))
	equal(t, f.counts(), map[string]int{"mine": 1, "t": 4, "other_t": 1, "u": 1})
	equal(t, f.rows("t"), "1,1.0,9 2,6.0,9 10,3.0,9 11,4.0,9")
	equal(t, f.table("u").Def.ForeignKeys[0].Parent, "other_t")
	contains(t, remarks(summary), "other.t is imported as other_t", "system database")

	f.refuses(transfer.Options{}, f.file("c.sql", "CREATE TABLE t (id INT);"), "table t", "already exists")
	f.refuses(transfer.Options{}, f.file("c.sql", "CREATE TABLE n (id INT);\nCALL tidy();"), "c.sql: line 2", "CALL", "--skip-bad")
	f.refuses(transfer.Options{}, f.file("c.sql", "\nINSERT INTO absent VALUES (1);"), "c.sql: line 2", "table absent")
	f.refuses(transfer.Options{}, f.file("c.sql", "CREATE TABLE n (id INT);\nINSERT INTO n VALUES\n(1),\n('x');"), "c.sql: line 4", "column id")
	f.refuses(transfer.Options{}, f.file("c.sql", "CREATE TABLE n (s CHAR(1) UNIQUE);\nINSERT INTO n VALUES\n('a'),\n('A');"), "c.sql: line 4", "duplicate")
	f.refuses(transfer.Options{}, f.file("c.sql", "CREATE TABLE n (id INT);\nINSERT INTO n VALUES (1),(2)"), "truncated")
	orphans := f.file("c.sql", "CREATE TABLE n (id INT, FOREIGN KEY (id) REFERENCES t (id)); INSERT INTO n VALUES (1), (404);")
	f.refuses(transfer.Options{}, orphans, "404", "--allow-orphans")
	f.load(transfer.Options{AllowOrphans: true}, orphans)
	equal(t, f.rows("n"), "1 404")
}
