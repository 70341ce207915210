package web

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

func TestTheConsoleShowsRowsPlanAndCommands(t *testing.T) {
	everywhere(t, func(t *testing.T, url string) {
		s := newSite(openShop(t, url), false, generous)
		run := ask[transcript](t, s, "sql", sqlRequest{SQL: "SET @id = 4;\nSELECT title, price FROM book WHERE id = @id;\nSELECT nope FROM book; SELECT 1"})
		if len(run.Outcomes) != 2 || !strings.HasPrefix(run.Error, "line 3, column 8: ") {
			t.Fatalf("%+v", run)
		}
		o, key := run.Outcomes[1], s.db.Space().Prefix()+"book:4"
		same(t, each(o.Rows, cellsText), "红楼梦,21.80")
		same(t, strings.HasPrefix(o.Plan[0], "Look up book by primary key"), "true")
		same(t, slices.ContainsFunc(o.Commands, func(words []string) bool { return slices.Contains(words, key) }), "true")
		same(t, []any{o.RoundTrips, o.Sent == len(o.Commands), o.RunMillis > 0}, "[1 true true]")
	})
}

func TestAReadOnlyPageChangesNothing(t *testing.T) {
	db := openShop(t, servertest.Redis(t))
	s, before := newSite(db, false, generous), tabletest.Dump(t, db)
	for _, sql := range []string{
		"INSERT INTO author VALUES (9, 'x')", "INSERT INTO author (name) SELECT title FROM book WHERE id = 1", "REPLACE INTO tag VALUES ('x', 1)",
		"UPDATE book SET price = 1", "DELETE FROM tag", "/*!40000 DELETE FROM tag */", "EXPLAIN ANALYZE DELETE FROM tag",
		"TRUNCATE tag", "DROP TABLE tag", "CREATE TABLE t (id INT)", "ALTER TABLE tag ADD n INT", "CREATE INDEX i ON book (weight)", "RENAME TABLE tag TO label",
		"SET tx_read_only = 0; START TRANSACTION READ WRITE; DELETE FROM tag; COMMIT",
	} {
		if run := ask[transcript](t, s, "sql", sqlRequest{SQL: sql}); !strings.Contains(run.Error, "--write") {
			t.Errorf("%s: got %q", sql, run.Error)
		}
	}
	same(t, ask[transcript](t, s, "sql", sqlRequest{SQL: "EXPLAIN DELETE FROM tag; SHOW CREATE TABLE tag; EXPLAIN ANALYZE SELECT * FROM tag"}).Error, "")
	same(t, reflect.DeepEqual(tabletest.Dump(t, db), before), "true")
}

func TestAWritablePageRunsEachStatementOnce(t *testing.T) {
	db := openShop(t, "mem:")
	s := newSite(db, true, generous)
	run := ask[transcript](t, s, "sql", sqlRequest{SQL: "UPDATE book SET price = price + 1 WHERE id < 3; SELECT ROW_COUNT(); BEGIN; DELETE FROM tag"})
	same(t, []any{run.Error, run.Outcomes[0].Affected, cellsText(run.Outcomes[1].Rows[0]), run.LeftOpen}, "[ 2 2 true]")
	same(t, sqlrun.Must(t, db, "SELECT price, (SELECT COUNT(*) FROM tag) FROM book WHERE id = 1"), "9.50,4")

	refuses(t, s, "sql", sqlRequest{SQL: strings.Repeat("DELETE FROM tag;", mostStatements+1)}, "up to 100 statements")
	same(t, sqlrun.Must(t, db, "SELECT COUNT(*) FROM tag"), "4")
}

func TestTheConsoleIsBounded(t *testing.T) {
	s := newSite(openShop(t, "mem:"), false, generous)
	o := ask[transcript](t, s, "sql", sqlRequest{SQL: "SELECT a.id FROM book a, book b, book c, book d"}).Outcomes[0]
	same(t, []any{len(o.Rows), o.More}, "[1000 true]")
	for books, want := range map[string]int{"1": inDetail, "1, 2": inGrid} {
		c := ask[transcript](t, s, "sql", sqlRequest{SQL: "SELECT REPEAT('x', 70000) FROM book WHERE id IN (" + books + ")"}).Outcomes[0].Rows[0][0]
		same(t, []int{len(c.Text), c.Size}, fmt.Sprint([]int{want, 70000}))
	}
	for _, write := range []bool{false, true} {
		run := ask[transcript](t, newSite(s.db, write, limits{long: 1}), "sql", sqlRequest{SQL: "SELECT * FROM book"})
		same(t, strings.Contains(run.Error, "stopped after 1ns"), "true")
	}
}

func TestTheConnectionsOwnDeadlineIsNotCalledThePages(t *testing.T) {
	err := within(t.Context(), time.Hour, func(context.Context) error { return context.DeadlineExceeded })
	same(t, err, "context deadline exceeded")
}

func TestAnErrorNamesItsPlace(t *testing.T) {
	s := newSite(openShop(t, "mem:"), true, generous)
	for sql, want := range map[string]string{
		"SELECT id,\n  '曹', nope FROM book":                            "2 8 nope",
		"SELECT 1;\nSELECT 1 AS x FROM book\nWHERE x = 1":              "3 7 x",
		"SELECT b.id FROM book b\nJOIN author a ON a.price = b.price":  "2 18 a",
		"SELECT book.id FROM book, author\nWHERE id = 1":               "2 7 id",
		"SELECT *\nFROM `no such`":                                     "2 6 `no such`",
		"SELECT\n nofunc(1)":                                           "2 2 nofunc",
		"SELECT '曹',\n '曹' FORM book":                                  "2 11 book",
		"INSERT INTO author VALUES\n(7, 'x'),\n(8, 'Mary Shelley')":    "3 5 'Mary Shelley'",
		"INSERT INTO book (id, title, price) VALUES\n(20, 'x', 'abc')": "2 11 'abc'",
		"SELECT 1;\n DELETE FROM author":                               "2 2 DELETE",
	} {
		run := ask[transcript](t, s, "sql", sqlRequest{SQL: sql})
		if run.Position == nil || fmt.Sprint(run.Position.Line, run.Position.Column, " ", run.Position.Word) != want {
			t.Errorf("%q: got %+v for %s, want %s", sql, run.Position, run.Error, want)
		}
	}
}

func TestJustTheWritesThatAreRolledBackAreMarked(t *testing.T) {
	db := tabletest.Open(t, "mem:")
	s := newSite(db, true, generous)
	for _, sql := range []string{
		"W; BEGIN; W; W", "BEGIN; W; COMMIT; W", "BEGIN; W; ROLLBACK; W", "BEGIN; W; BEGIN; W", "BEGIN; W; SELECT nope; COMMIT",
		"BEGIN; W; SAVEPOINT a; W; ROLLBACK TO SAVEPOINT A; W; COMMIT", "SET autocommit = 0; W; COMMIT; W", "BEGIN; W; DROP TABLE nope",
		"SET autocommit = 0; W; CREATE TABLE other (id INT); W",
	} {
		sqlrun.Must(t, db, "DROP TABLE IF EXISTS t; CREATE TABLE t (id INT)")
		kept := 0
		for _, o := range ask[transcript](t, s, "sql", sqlRequest{SQL: strings.ReplaceAll(sql, "W", "INSERT INTO t VALUES (1)")}).Outcomes {
			if o.Wrote && !o.Undone {
				kept++
			}
		}
		same(t, fmt.Sprint(sql, ": ", kept), sql+": "+sqlrun.Must(t, db, "SELECT COUNT(*) FROM t"))
	}
}

func TestARunIsSentTwiceAndWritesOnce(t *testing.T) {
	db := openShop(t, "mem:")
	s := newSite(db, true, generous)
	for range 2 {
		same(t, ask[transcript](t, s, "sql", sqlRequest{SQL: "INSERT INTO tag VALUES ('once', 1)", ID: "a"}).Outcomes[0].Affected, "1")
	}
	same(t, ask[transcript](t, s, "sql", sqlRequest{SQL: "DELETE FROM tag", ReadOnly: true}).Error != "", "true")
	same(t, sqlrun.Must(t, db, "SELECT COUNT(*) FROM tag"), "5")
	refuses(t, s, "outcome", runRequest{"b"}, "no longer known")
}

func TestTheStatementsOfARunShareALimitOnBytes(t *testing.T) {
	l := generous
	l.bytes = 5 * inGrid
	s := newSite(openShop(t, "mem:"), false, l)
	const wide = "SELECT REPEAT('x', 1000) FROM book;"
	run := ask[transcript](t, s, "sql", sqlRequest{SQL: wide + wide + "SELECT 1 UNION SELECT 2"})
	same(t, each(run.Outcomes, func(o *outcome) string { return fmt.Sprint(len(o.Rows), o.More) }), "5 true 2 true 2 false")
}
