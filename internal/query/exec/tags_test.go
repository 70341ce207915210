package exec_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/sqltest"
)

// tagged says which books have a tag. The first two sets are too large for one SINTER.
var tagged = []func(book int) bool{
	func(book int) bool { return book%10 != 0 },
	func(book int) bool { return book%7 != 0 },
	func(book int) bool { return book%10 == 0 },
	func(book int) bool { return book%4 == 0 },
	func(book int) bool { return book%500 == 0 },
	func(int) bool { return false },
}

func fillTags(c *client, books int) {
	c.run("CREATE TABLE book (id INT PRIMARY KEY, x INT, y INT, KEY (x) USING HASH, KEY (y) USING HASH)")
	c.run("CREATE TABLE tag (tag INT NOT NULL, book INT NOT NULL, KEY (tag), KEY (book))")
	c.fill("book", books, func(id int) string { return fmt.Sprintf("%d, %v, %v", id, tagged[0](id), tagged[1](id)) })
	var pairs []string
	for tag, has := range tagged {
		for book := 1; book <= books; book++ {
			for i := 0; has(book) && i < copies(book); i++ {
				pairs = append(pairs, fmt.Sprint(tag, ", ", book))
			}
		}
	}
	c.fill("tag", len(pairs), func(i int) string { return pairs[i-1] })
}

func copies(book int) int {
	if book%96 == 0 {
		return 2
	}
	return 1
}

func TestSetAlgebraAtEverySize(t *testing.T) {
	one := func(is bool) int { return map[bool]int{true: 1}[is] }
	const in = "id IN (SELECT book FROM tag WHERE tag = %d)"
	forms := []struct {
		sql  string
		rows func(book int, a, b bool) int
	}{
		{"SELECT id FROM book WHERE " + in + " AND " + in, func(_ int, a, b bool) int { return one(a && b) }},
		{"SELECT id FROM book WHERE " + in + " AND NOT " + in, func(_ int, a, b bool) int { return one(a && !b) }},
		{"SELECT id FROM book WHERE (" + in + " OR " + in + ") AND id > 99", func(book int, a, b bool) int { return one((a || b) && book > 99) }},
		{"SELECT s.book AS id FROM tag s JOIN tag t USING (book) WHERE s.tag = %d AND t.tag = %d",
			func(book int, a, b bool) int { return one(a && b) * copies(book) * copies(book) }},
	}
	sized(t, 12_000, 350, func(c *client, books int) {
		fillTags(c, books)
		c.spread()
		for _, pair := range [][2]int{{0, 1}, {0, 2}, {2, 3}, {4, 1}, {3, 5}} {
			for _, form := range forms {
				var want []string
				for book := 1; book <= books; book++ {
					want = append(want, slices.Repeat([]string{fmt.Sprint(book)}, form.rows(book, tagged[pair[0]](book), tagged[pair[1]](book)))...)
				}
				checkSetQuery(c, fmt.Sprintf(form.sql, pair[0], pair[1]), want)
			}
		}
		var want []string
		for book := 1; book <= books; book++ {
			want = append(want, slices.Repeat([]string{fmt.Sprint(book)}, one(tagged[0](book) && !tagged[1](book)))...)
		}
		checkSetQuery(c, "SELECT id FROM book WHERE x = 1 AND y = 0", want)
		checkSetQuery(c, "SELECT id FROM book WHERE x = 1 AND NOT y = 1", want)
	})
}

func checkSetQuery(c *client, sql string, want []string) {
	c.Helper()
	backwards := slices.Clone(want)
	slices.Reverse(backwards)
	for tail, want := range map[string][]string{
		" ORDER BY id LIMIT 20":       want[:min(20, len(want))],
		" ORDER BY id DESC LIMIT 5,9": backwards[min(5, len(want)):min(14, len(want))],
		" ORDER BY id":                want,
	} {
		if got := c.run(sql + tail); !slices.Equal(got, want) {
			c.Fatalf("%s\n%s\n%s", sql+tail, c.explain(sql+tail), firstDifference(strings.Join(got, "\n"), strings.Join(want, "\n")))
		}
	}
	if got := c.run("SELECT COUNT(*) FROM (" + sql + ") found"); got[0] != fmt.Sprint(len(want)) {
		c.Fatalf("%s gives %s rows, want %d", sql, got[0], len(want))
	}
}

var tagShapes = sqltest.Grammar{
	"query": {
		"SELECT @distinct b.id FROM book b WHERE @where ORDER BY 1@way @limit",
		"SELECT @distinct b.id, @extra FROM book b, $ s WHERE s.book = b.id AND s.@pick AND @where ORDER BY 1@way, 2 @limit",
		"SELECT @distinct b.id, @extra FROM $ s, $ t, book b WHERE s.@pick AND t.@pick AND s.book = t.book AND b.id = t.book ORDER BY 1@way, 2 @limit",
		"SELECT @distinct s.book FROM $ s JOIN $ t USING (book) WHERE s.@pick AND t.@pick AND s.book > 3 ORDER BY 1@way @limit",
		"SELECT @distinct s.tag FROM $ s JOIN $ t USING (tag) WHERE s.book = 3 AND t.book IN (4, 5) ORDER BY 1@way @limit",
		"SELECT COUNT(*), COUNT(DISTINCT s.book) FROM $ s, $ t WHERE (s.@pick OR t.@pick) AND s.book = t.book",
		"SELECT b.id, COUNT(s.tag) FROM book b LEFT JOIN $ s ON s.book = b.id AND s.@pick WHERE @where GROUP BY b.id @limit",
		"SELECT b.id FROM book b JOIN $ s ON s.book = b.id LEFT JOIN $ t ON t.book = b.id AND t.@pick WHERE s.@pick AND t.tag IS NULL ORDER BY 1",
		"SELECT s.book FROM label l, label m, $ s, $ t WHERE l.kind = 1 AND m.kind = @n AND s.tag = l.tag AND t.tag = m.tag AND s.book = t.book ORDER BY 1",
		"@books @setop @books ORDER BY 1@way @limit", "@books @setop @books @setop @books ORDER BY 1",
	},
	"where": {"@test", "@test AND @test", "@test OR @test", "@test AND (@test OR @test)", "NOT (@test AND @test) AND @test"},
	"test": {
		"b.id @not IN (@books)", "b.id @not IN (@books)", "b.id @not IN (@books @setop @books)", "b.x @not IN (@books)", "b.x = @n", "b.x IN (@n, @n)",
		"@not EXISTS (SELECT * FROM $ e WHERE e.book = b.id AND e.@pick)", "b.id > 9", "NOT b.x = @n",
		"@not EXISTS (SELECT * FROM $ e JOIN label USING (tag) WHERE b.id = e.book AND kind = @n)",
	},
	"books": {"SELECT book FROM $ WHERE @pick", "SELECT book FROM $ WHERE @pick", "SELECT book FROM $ WHERE tag = (SELECT MIN(tag) FROM label WHERE kind = @n)"},
	"pick":  {"tag = @tag", "tag = @tag", "tag IN (@tag, @tag)"},
	"tag":   {"'a'", "'B'", "'c'", "'d '", "'none'", "NULL"}, "n": {"0", "1", "2", "9"}, "extra": {"b.x", "s.book", "LOWER(s.tag)"},
	"setop": {"UNION", "UNION ALL", "INTERSECT", "EXCEPT", "EXCEPT ALL", "INTERSECT ALL"},
	"not":   {"", "NOT"}, "distinct": {"", "DISTINCT"}, "way": {"", " DESC"}, "limit": {"", "LIMIT 4"},
}

// TestLinkTablesAnswerLikeOthers compares set algebra with joins of a table that has no index.
func TestLinkTablesAnswerLikeOthers(t *testing.T) {
	for name, keys := range map[string]string{
		"keyed": "PRIMARY KEY (tag, book)", "reversed": "PRIMARY KEY (book, tag)", "keyless": "KEY (tag), KEY (book)",
		"resident": "PRIMARY KEY (book, tag)",
		"bitmap":   "PRIMARY KEY (book, tag), KEY (tag) " + bitmap, "keyless bitmap": "KEY (tag) " + bitmap + ", KEY (book)",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := servertest.Redis(t)
			if name == "resident" {
				url = servertest.Resident(url)
			}
			c, r := open(t, url), rand.New(rand.NewPCG(uint64(sqltest.Setting(t, "RELKEY_TEST_SEED", 1)), uint64(len(name))))
			c.run("CREATE TABLE book (id INT PRIMARY KEY, x INT, KEY (x) USING HASH)")
			c.run("CREATE TABLE label (tag VARCHAR(9) PRIMARY KEY, kind INT, KEY (kind))")
			c.run("CREATE TABLE link (tag VARCHAR(9) NOT NULL, book INT NOT NULL, " + keys + ")")
			c.run("CREATE TABLE plain (tag VARCHAR(9) NOT NULL, book INT NOT NULL)")
			c.run("INSERT INTO label VALUES ('a', 0), ('b', 1), ('c', 1), ('d', 2)")
			c.fill("book", 20, func(id int) string { return fmt.Sprintf("%d, NULLIF(%d, 3)", id, id%4) })
			for range 60 {
				c.run(fmt.Sprintf("INSERT IGNORE INTO link VALUES ('%c', %d)", "aAbcd"[r.IntN(5)], r.IntN(23)))
			}
			c.run("INSERT INTO plain SELECT * FROM link")
			for range sqltest.Setting(t, "RELKEY_TEST_SHAPES", 300) / 2 {
				sql := tagShapes.Expand(r, "@query", 9)
				want, linked := c.run(strings.ReplaceAll(sql, "$", "plain")), strings.ReplaceAll(sql, "$", "link")
				if got := c.run(linked); !slices.EqualFunc(got, want, strings.EqualFold) {
					t.Fatalf("%s\n%s\ngot  %q\nwant %q", linked, c.explain(linked), got, want)
				}
			}
		})
	}
}
