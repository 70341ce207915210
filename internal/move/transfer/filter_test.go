package transfer_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/move/transfer"
	"github.com/relkey/relkey/internal/move/transfer/stage"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

func TestChosenColumnsAndRows(t *testing.T) {
	const script = `CREATE TABLE person (id INT PRIMARY KEY, hash VARCHAR(20) NOT NULL UNIQUE CHECK (hash <> ''), age INT);
		INSERT INTO person VALUES (1, 'secret1', 30), (2, 'secret2', 10), (3, 'secret3', NULL), (4, 'secret4', 99);`
	filter := stage.Filter{
		ExcludeColumns: []string{"PERSON.h*"},
		Where:          []stage.Where{{Table: "pers*", Condition: "age >= 18"}, {Table: "person", Condition: "id = 1 OR id = 2"}},
	}
	files := newFixture(t)
	for name, source := range map[string]string{
		"mariadb": newMariaDB(t, strings.NewReader(script)).URL, "postgres": newPostgres(t, script).URL, "sqlite": newSQLite(t, script),
		"mysql dump": files.file("m.sql", "SET NAMES utf8mb4;"+script), "postgres dump": files.file("p.sql", "SET client_encoding = 'UTF8';"+script),
		"csv":   files.file("person.csv", "id,hash,age\n1,secret1,30\n2,secret2,10\n"),
		"jsonl": files.file("person.jsonl", `{"id":1,"age":30,"hash":"secret1"}`+"\n"+`{"id":2,"hash":"secret2"}`),
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			summary := f.load(transfer.Options{Filter: filter}, source)
			equal(t, f.rows("person"), "1,30")
			contains(t, remarks(summary), "excluded column [person.hash]")
			equal(t, strings.Contains(fmt.Sprint(tabletest.Dump(t, f.db), summary), "secret"), false)
		})
	}
	f, source := newFixture(t), files.file("m.sql", script)
	for problem, filter := range map[string]stage.Filter{
		`--exclude-columns "person.hsah"`: {ExcludeColumns: []string{"person.hsah"}},
		"primary key":                     {ExcludeColumns: []string{"id"}},
		`"people" in --where`:             {Where: []stage.Where{{Table: "people", Condition: "1"}}},
		"syntax error":                    {Where: []stage.Where{{Table: "person", Condition: "1 LIMIT 1"}}},
		`unknown column "hash"`:           {ExcludeColumns: []string{"hash"}, Where: []stage.Where{{Table: "person", Condition: "hash > ''"}}},
	} {
		f.refuses(transfer.Options{Filter: filter}, source, problem)
	}
	renamed := f.file("renamed.sql", script+"ALTER TABLE person RENAME COLUMN age TO years")
	f.load(transfer.Options{Filter: stage.Filter{ExcludeColumns: []string{"age"}}}, renamed)
	equal(t, f.columns("person"), "id INT, hash VARCHAR(20)")
	f.load(transfer.Options{Existing: transfer.Upsert, Filter: stage.Filter{ExcludeColumns: []string{"age"}}}, f.file("person.csv", "id,hash,age\n1,new,5\n"))
	contains(t, f.rows("person"), "1,'new' 2,")
}

func TestOmittedValuesAreNeverStaged(t *testing.T) {
	set := stage.NewSet()
	defer set.Close()
	set.Filter.ExcludeColumns = []string{"hash"}
	table := must(set.Define(stage.Name{Table: "t"}, schema.Definition{}))
	shape := table.NewShape(stage.Shape{Columns: []string{"id", "hash"}})
	check(t, table.Add(shape, 1, []stage.Cell{{Kind: stage.Text, Text: "1"}, {Kind: stage.Text, Text: strings.Repeat("secret", 100)}}))
	if table.Size() > 10 {
		t.Fatalf("the row takes %d bytes", table.Size())
	}
}

func TestColumnsThatAreMadeOfExcludedOnes(t *testing.T) {
	// relkey can compute the first expression. The second is the source's own.
	script := func(own string) string {
		return `CREATE TABLE person (id INT PRIMARY KEY, hash VARCHAR(20), low VARCHAR(20) GENERATED ALWAYS AS (lower(hash)) STORED,
			odd VARCHAR(99) GENERATED ALWAYS AS (` + own + `) STORED, twice INT GENERATED ALWAYS AS (id * 2) STORED);
			INSERT INTO person (id, hash) VALUES (1, 'secret');`
	}
	dump := "SET NAMES utf8mb4;" + script("own_function(low)") + "INSERT INTO person VALUES (2, 'secret', 'secret', 'secret', 4);"
	for name, c := range map[string]struct{ source, rows string }{
		"mariadb":  {newMariaDB(t, strings.NewReader(script("hex(compress(low))"))).URL, "1,2"},
		"postgres": {newPostgres(t, script("initcap(hash)")).URL, "1,2"},
		"sqlite":   {newSQLite(t, script("quote(low)")), "1,2"},
		"dump":     {newFixture(t).file("m.sql", dump), "1,2 2,4"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			summary := f.load(transfer.Options{Filter: stage.Filter{ExcludeColumns: []string{"hash"}}}, c.source)
			equal(t, f.rows("person"), c.rows)
			contains(t, remarks(summary), "excluded column [person.hash person.low")
		})
	}
}

func TestAnExcludedHeader(t *testing.T) {
	f := newFixture(t)
	options := transfer.Options{Filter: stage.Filter{ExcludeColumns: []string{"password"}}}
	options.Sheet.PrimaryKey = []string{"id"}
	f.load(options, f.file("person.csv", "id,Password,password,n\n1,secret,secret,5\n"))
	equal(t, f.rows("person"), "1,5")

	// The file has the table's columns but for those, so a replacement keeps the key.
	options.Existing, options.Sheet.PrimaryKey = transfer.Replace, nil
	f.refuses(options, f.file("person.csv", "id,password,n\n2,secret,6\n2,secret,7\n"), "uplicate")
	f.load(options, f.file("person.csv", "id,password,n\n2,secret,6\n"))
	equal(t, f.rows("person"), "2,6")
}

func TestAConditionBringsBackNoDiscardedRow(t *testing.T) {
	const start = restoring + `CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(9) UNIQUE, n INT);
		INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 0);`
	f := newFixture(t)
	options := transfer.Options{Filter: stage.Filter{Where: []stage.Where{{Table: "t", Condition: "n > 0"}}}}
	for _, statement := range []string{
		"REPLACE INTO t VALUES (1, 'c', 0)", "REPLACE INTO t VALUES (3, 'A', 0)", "INSERT IGNORE INTO t VALUES (2, 'c', 1)",
	} {
		f.refuses(options, f.file("t.sql", start+statement+";"), "two rows with this key")
	}
	f.load(options, f.file("t.sql", start+"REPLACE INTO t VALUES (2, 'b', 2); INSERT IGNORE INTO t VALUES (1, 'a', 0), (3, NULL, 3);"))
	equal(t, f.rows("t"), "1,'a',1 2,'b',2 3,NULL,3")
}
