package web

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

// walk reads every page, forwards or from the end, and returns the rows in order.
func walk(t *testing.T, s site, in rowsRequest, backward bool) (rows []listedRow) {
	t.Helper()
	if backward {
		in.Cursor = ask[rowsPage](t, s, "rows", in).Last
	}
	for len(rows) < 100 {
		page := ask[rowsPage](t, s, "rows", in)
		if backward {
			rows, in.Cursor = slices.Concat(page.Rows, rows), page.Prev
		} else {
			rows, in.Cursor = slices.Concat(rows, page.Rows), page.Next
		}
		if in.Cursor == "" {
			break
		}
	}
	return rows
}

func TestPagesFollowTheOrderOfSQL(t *testing.T) {
	db := openShop(t, servertest.Redis(t))
	s := newSite(db, false, generous)
	for sort, order := range map[string]string{
		"": "id", "title": "title, price, id", "author_id": "author_id, id", "price": "price, id", "binding": "binding, id", "weight": "weight, id",
	} {
		want := strings.Fields(sqlrun.Must(t, db, "SELECT id FROM book WHERE id <> 6 ORDER BY "+order))
		for _, desc := range []bool{false, true} {
			for _, last := range []bool{false, true} {
				in := rowsRequest{Table: "book", Where: "id <> 6 -- a comment", Sort: sort, Desc: desc, Size: 3}
				if got := firstCells(walk(t, s, in, last)); got != strings.Join(want, " ") {
					t.Errorf("%+v: got %s, want %s", in, got, want)
				}
			}
			slices.Reverse(want)
		}
	}
}

func TestEveryRowOfEveryLayoutCanBeChosen(t *testing.T) {
	everywhere(t, func(t *testing.T, url string) {
		db := openShop(t, url)
		sqlrun.Must(t, db, `CREATE TABLE doc (id DOUBLE PRIMARY KEY, body JSON) COMMENT='relkey: layout=json ttl=1h';
			CREATE TABLE cells (a CHAR(3), b DATETIME(3), c BIT(3), PRIMARY KEY (a, b)) COMMENT='relkey: layout=columns';
			CREATE TABLE log (line TEXT); CREATE TABLE spread (id INT PRIMARY KEY) PARTITION BY KEY () PARTITIONS 2;
			INSERT INTO doc VALUES (0.1, '[1]'); INSERT INTO cells VALUES ('A:,', '2020-01-02 03:04:05.678', 5);
			INSERT INTO log VALUES ('x'), ('x'), (NULL); INSERT INTO spread VALUES (1); INSERT INTO spread VALUES (4)`)
		s := newSite(db, false, generous)
		tables := ask[database](t, s, "schema", struct{}{}).Tables
		same(t, each(tables, func(t table) string { return fmt.Sprint(t.Layout, t.Rows) }), "hash1 hash3 hash9 columns1 json1 hash3 hash2 link4")
		for _, table := range tables {
			rows := walk(t, s, rowsRequest{Table: table.Name, Size: 2}, false)
			same(t, len(rows), fmt.Sprint(table.Rows))
			for _, row := range rows[:min(len(rows), 3)] {
				detail := ask[rowDetail](t, s, "row", rowRequest{table.Name, row.ID})
				same(t, cellsText(detail.Cells), cellsText(row.Cells))
				same(t, detail.ExpiresIn > 0, fmt.Sprint(table.Name == "doc"))
				for _, p := range detail.Places {
					key := ask[keyDetail](t, s, "key", keyRequest{Name: p.Key})
					same(t, key.Type+key.Table, p.Type+table.Name)
				}
			}
		}
	})
}

func TestARowHasItsKeysAndRelatedRows(t *testing.T) {
	db := tabletest.Connect(t, "mem:", "")
	sqlrun.Must(t, db, shopSQL)
	s := newSite(db, false, generous)
	first := func(table string) rowRequest {
		return rowRequest{table, ask[rowsPage](t, s, "rows", rowsRequest{Table: table}).Rows[0].ID}
	}
	describe := func(r relation) string {
		return fmt.Sprintf("%s(%t, %s, %d, %d)", r.Table, r.Parent, r.Where, *r.Count, len(r.Rows))
	}
	author := ask[rowDetail](t, s, "row", first("author"))
	same(t, each(author.Places, func(p place) string { return p.Key + "=" + p.Member }), `author:1= author:name:jane austen:id=1 author:##rows=a1\t`)
	same(t, each(author.Related, describe), "book(false, `author_id` = 1, 6, 5)")
	same(t, firstCells(walk(t, s, rowsRequest{Table: "book", Where: author.Related[0].Where}, false)), "1 2 6 10 11 12")
	same(t, each(ask[rowDetail](t, s, "row", first("book")).Related, describe),
		"author(true, `id` = 1, 1, 1) book(false, `sequel_of` = 1, 1, 1) tag(false, `book_id` = 1, 2, 2)")

	gone := first("tag")
	sqlrun.Must(t, db, "DELETE FROM tag")
	refuses(t, s, "row", gone, "no longer exists")
	refuses(t, s, "row", rowRequest{"book", gone.ID}, "names no row")
	refuses(t, s, "row", rowRequest{"book", ""}, "names no row")
}

func TestALargeTableIsScannedOnlyOnRequest(t *testing.T) {
	tight := generous
	tight.rows = 5
	s := newSite(openShop(t, "mem:"), false, tight)
	state := func(in rowsRequest) string {
		page := ask[rowsPage](t, s, "rows", in)
		return fmt.Sprintf("%q %v %d %v %s", page.Scans, page.Refused, len(page.Rows), ask[*int64](t, s, "count", in) != nil, page.Advice)
	}
	const advice = "CREATE INDEX `by_weight` ON `book` (`weight`)"
	same(t, state(rowsRequest{Table: "book"}), `"" false 9 true `)
	same(t, state(rowsRequest{Table: "book", Sort: "title", Desc: true}), `"" false 9 true `)
	same(t, state(rowsRequest{Table: "book", Where: "author_id = 1"}), `"" false 6 true `)
	same(t, state(rowsRequest{Table: "book", Where: "weight = 1"}), `"book" true 0 false `+advice)
	same(t, state(rowsRequest{Table: "book", Sort: "weight"}), `"book" true 0 true `+advice)
	same(t, state(rowsRequest{Table: "book", Where: "weight = 1", Scan: true}), `"book" false 2 false `+advice)
	same(t, state(rowsRequest{Table: "author", Where: "LENGTH(name) > 11"}), `"author" false 1 true `)
	// What counts is the size of the table that is scanned.
	same(t, state(rowsRequest{Table: "author", Where: "id = 1 AND EXISTS (SELECT 1 FROM book WHERE weight = 1)"}), `"book" true 0 true `+advice)
	same(t, state(rowsRequest{Table: "book", Where: "id = 3 AND EXISTS (SELECT 1 FROM author WHERE LENGTH(name) > 11)"}), `"author" false 1 false `)
	same(t, *ask[*int64](t, s, "count", rowsRequest{Table: "book", Where: "price < 8"}), "3")

	// A range is listed in the order of its index.
	ranged := rowsRequest{Table: "book", Where: "id <> 3 AND price > 7", Size: 2}
	same(t, ask[rowsPage](t, s, "rows", ranged).Sort+" "+firstCells(walk(t, s, ranged, false)), "price 2 1 6 4")

	tight.brief = 0
	s = newSite(s.db, false, tight)
	same(t, state(ranged), `"" false 0 false `)
	same(t, ask[rowsPage](t, s, "rows", ranged).Stopped, "true")
	same(t, ask[rowsPage](t, s, "rows", rowsRequest{Table: "author", Where: "id = 1 AND EXISTS (SELECT 1 FROM book)"}).Stopped, "true")
	ranged.Scan = true
	same(t, state(ranged), `"" false 2 false `)
	tight.long = 1
	refuses(t, newSite(s.db, false, tight), "rows", rowsRequest{Table: "book"}, "stopped after 1ns")
}

func TestBadFiltersAreNamed(t *testing.T) {
	s := newSite(openShop(t, "mem:"), true, generous)
	for where, want := range map[string]string{
		"id = = 1": "line 1, column 6", "nope = 1": "nope", "1 LIMIT 1": "one condition", "1 UNION SELECT 2": "one condition",
		"id = ?": "one condition", "1; DROP TABLE tag": "line 1", "COUNT(*) > 1": "COUNT",
	} {
		refuses(t, s, "rows", rowsRequest{Table: "book", Where: where}, want)
	}
	refuses(t, s, "rows", rowsRequest{Table: "nope"}, "nope")
	refuses(t, s, "rows", rowsRequest{Table: "book", Sort: "nope"}, "nope")
	refuses(t, s, "rows", rowsRequest{Table: "book", Size: -1}, "1 to 1000")
	refuses(t, s, "rows", rowsRequest{Table: "book", Cursor: "x"}, "cursor")
}

func TestLongValuesAreCutBetweenCharacters(t *testing.T) {
	same(t, *textCell("aé曹", 4), "{aé false 6 }")
	same(t, *textCell("\xff\x00\x01", 4), "{0xff00 true 3 }")
	across := strings.Repeat("a", inDetail-1) + "曹b"
	same(t, pieceOf(across, 0, false).Text[inDetail-2:]+"|"+pieceOf(across[inDetail:], inDetail, false).Text, "a曹|b")
}

func TestADamagedTableDoesNotHideTheOthers(t *testing.T) {
	db := tabletest.Connect(t, "mem:", "")
	sqlrun.Must(t, db, "CREATE TABLE a (id INT PRIMARY KEY); CREATE TABLE b (id INT PRIMARY KEY); INSERT INTO b VALUES (1)")
	tabletest.Do(t, db, "SET", "a:##rows", "x")
	tables := ask[database](t, newSite(db, false, generous), "schema", struct{}{}).Tables
	same(t, each(tables, func(t table) string { return fmt.Sprint(t.Name, t.Rows, t.Problem != "") }), "a0 true b1 false")
}

func TestLargeRowsMakeShorterPages(t *testing.T) {
	l := generous
	l.bytes = 1
	s := newSite(openShop(t, "mem:"), false, l)
	same(t, firstCells(ask[rowsPage](t, s, "rows", rowsRequest{Table: "book"}).Rows), "1")
	for _, backward := range []bool{false, true} {
		same(t, firstCells(walk(t, s, rowsRequest{Table: "book", Scan: backward}, backward)), "1 2 3 4 5 6 10 11 12")
	}
}
