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

// residentPair returns two clients of the same tables: one keeps them resident, and the other reads Redis.
func residentPair(t *testing.T) (resident, plain *client) {
	url, namespace := servertest.Redis(t), servertest.Namespace(t)
	return connect(t, servertest.Resident(url), namespace), connect(t, servertest.With(url, "resident=off"), namespace)
}

var changes = sqltest.Grammar{
	"change": {
		"UPDATE $ SET a = @a, s = @s WHERE id % 7 = @n", "UPDATE $ SET b = b + 1, d = @n WHERE b = @n",
		"UPDATE $ SET d = NULL WHERE id = @n", "UPDATE IGNORE $ SET id = id + 200 WHERE id = @n@n",
		"DELETE FROM $ WHERE id = @n@n", "REPLACE INTO $ VALUES (@n@n, @a, @n, @s, @n.5), (-@n, @a, @n, @s, NULL)",
	},
	"a": {"0", "1", "-2", "10", "NULL"}, "s": {"'a'", "'A '", "'ab'", "''", "NULL"}, "n": {"0", "1", "2", "3", "5", "6", "9"},
}

// Each round, the same query must give the same rows from both clients, whoever has written. In some
// rounds both are in a transaction, whose snapshot falls behind, and which may have writes of its own.
func TestResidentRowsAgreeWithRedis(t *testing.T) {
	t.Parallel()
	resident, plain := residentPair(t)
	writers := []*client{resident.twin(), plain.twin()}
	fillVariants(plain, 90)
	r := rand.New(rand.NewPCG(uint64(sqltest.Setting(t, "RELKEY_TEST_SEED", 1)), 7))
	for round := range sqltest.Setting(t, "RELKEY_TEST_SHAPES", 300) / 6 {
		expand := func(g sqltest.Grammar, symbol string) string {
			return strings.ReplaceAll(g.Expand(r, symbol, 9), "$", fmt.Sprint("t", round%len(variants)))
		}
		both := func(sql string) {
			if got, want := resident.run(sql), plain.run(sql); !slices.Equal(got, want) {
				t.Fatalf("%s\n%s\n%s", sql, resident.explain(sql), firstDifference(strings.Join(got, "\n"), strings.Join(want, "\n")))
			}
		}
		switch round % 5 {
		case 1, 2:
			both("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
			both("START TRANSACTION WITH CONSISTENT SNAPSHOT")
		case 3:
			own := expand(changes, "@change")
			compareAfter(resident, plain, own, []string{expand(shapes, "@query"), expand(shapes, "@query"), expand(shapes, "@query")})
		}
		for range 5 {
			for range r.IntN(3) {
				writers[r.IntN(2)].run(expand(changes, "@change"))
			}
			// This moves the process's copy on, whatever the transaction reads.
			writers[0].run(expand(sqltest.Grammar{"all": {"SELECT SUM(b) FROM $"}}, "@all"))
			both(expand(shapes, "@query"))
		}
		both("ROLLBACK")
	}
	for i := range variants {
		if plan := resident.explain(fmt.Sprint("SELECT SUM(b) FROM t", i)); !strings.Contains(plan, "from resident rows") {
			t.Errorf("the table is not resident:\n%s", plan)
		}
	}
}

// compareAfter has each client in turn make a change, ask some queries, and take the change back.
func compareAfter(resident, plain *client, change string, queries []string) {
	answers := func(c *client) (all []string) {
		c.run("BEGIN")
		defer c.run("ROLLBACK")
		c.run(change)
		for _, sql := range queries {
			all = append(append(all, sql), c.run(sql)...)
		}
		return all
	}
	if got, want := answers(resident), answers(plain); !slices.Equal(got, want) {
		resident.Fatalf("after %s\n%s", change, firstDifference(strings.Join(got, "\n"), strings.Join(want, "\n")))
	}
}

func TestCursorsAndOffsetsOfResidentRows(t *testing.T) {
	t.Parallel()
	resident, plain := residentPair(t)
	fillVariants(plain, 300)
	orders := []string{"id DESC", "a, id", "a DESC, id", "a, id DESC", "d DESC, id DESC", "d, id", "s, a DESC, id", "a, b DESC, id DESC"}
	for _, order := range orders {
		want := plain.run("SELECT id FROM t0 ORDER BY " + order)
		paged := pages(plain, "t0", order, nil, 600, 300)
		for i := range variants {
			table := fmt.Sprint("t", i)
			if got := pages(resident, table, order, nil, 70, 300); !slices.Equal(got, paged) {
				t.Errorf("the pages of %s by %s: %s", table, order, firstDifference(strings.Join(got, "\n"), strings.Join(paged, "\n")))
			}
			if got := resident.run("SELECT id FROM " + table + " ORDER BY " + order + " LIMIT 250, 9"); !slices.Equal(got, want[250:259]) {
				t.Errorf("an offset in %s by %s gives %v, want %v", table, order, got, want[250:259])
			}
		}
	}
}

// A commit fails just if a change falls in what a query has read of resident rows.
func TestResidentReadsAreCheckedAtCommit(t *testing.T) {
	t.Parallel()
	resident, plain := residentPair(t)
	plain.run("CREATE TABLE log (id INT PRIMARY KEY AUTO_INCREMENT)")
	plain.run("CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT, n INT, KEY (a), KEY (b) USING HASH)")
	for _, c := range []struct {
		query, change string
		conflict      bool
	}{
		{"SELECT n FROM t WHERE id BETWEEN 20 AND 40", "INSERT t VALUES (25, 0, 0, 0)", true},
		{"SELECT n FROM t WHERE id BETWEEN 20 AND 40", "UPDATE t SET n = 1 WHERE id = 40", true},
		{"SELECT n FROM t WHERE id BETWEEN 20 AND 40", "INSERT t VALUES (45, 0, 0, 0)", false},
		{"SELECT n FROM t ORDER BY a DESC LIMIT 2", "UPDATE t SET n = 1 WHERE id = 80", true},
		{"SELECT n FROM t ORDER BY a DESC LIMIT 2", "UPDATE t SET n = 1 WHERE id = 10", false},
		{"SELECT n FROM t ORDER BY a LIMIT 2", "DELETE FROM t WHERE id = 20", true},
		{"SELECT n FROM t ORDER BY a LIMIT 2", "DELETE FROM t WHERE id = 90", false},
		{"SELECT n FROM t WHERE b = 1", "INSERT t VALUES (5, 0, 1, 0)", true},
		{"SELECT n FROM t WHERE b = 1", "INSERT t VALUES (5, 0, 2, 0)", false},
		{"SELECT COUNT(*) FROM t WHERE a > 5", "DELETE FROM t WHERE id = 70", true},
		{"SELECT COUNT(*) FROM t WHERE a > 5", "DELETE FROM t WHERE id = 30", false},
	} {
		plain.run("DELETE FROM t")
		plain.fill("t", 9, func(i int) string { return fmt.Sprintf("%d, %d, %d, 0", 10*i, i, i%3) })
		resident.run("BEGIN")
		if plan := resident.explain(c.query); !strings.Contains(plan, "from resident rows") {
			t.Errorf("the rows are not resident:\n%s", plan)
		}
		// EXPLAIN has counted whole ranges.
		resident.run("ROLLBACK")
		resident.run("BEGIN")
		resident.run(c.query)
		resident.run("INSERT log VALUES ()")
		plain.run(c.change)
		if _, err := resident.try(t.Context(), "COMMIT"); (err != nil) != c.conflict {
			t.Errorf("%s, and meanwhile %s: the commit gives %v", c.query, c.change, err)
		}
	}
}

// The sets are longer than a leaf reads ahead, and their keys and members have many lengths.
func TestSetAlgebraOnResidentRows(t *testing.T) {
	t.Parallel()
	resident, plain := residentPair(t)
	plain.run("CREATE TABLE book (id BIGINT PRIMARY KEY, x INT, y VARCHAR(20), KEY (x) USING HASH, KEY (y) USING HASH)")
	plain.run("CREATE TABLE tag (tag INT, book BIGINT, PRIMARY KEY (tag, book))")
	plain.fill("book", 600, func(i int) string {
		return fmt.Sprintf("%d, %d, REPEAT('y', %d)", (i-40)*(i-40)*(i-40)*97, min(i%150, 1), i%2*12)
	})
	plain.run("INSERT tag SELECT 1, id FROM book WHERE id % 3 = 0 UNION SELECT 2, id FROM book WHERE id % 5 = 0")
	const in = "id IN (SELECT book FROM tag WHERE tag = %d)"
	one, two := fmt.Sprintf(in, 1), fmt.Sprintf(in, 2)
	for _, where := range []string{
		"x = 1 AND y = ''", "x = 0 AND y = ''", "x = 1 AND y = 'YYYYYYYYYYYY' AND id > 9000 AND id <= 900000000",
		one + " AND " + two, one + " AND NOT " + two, "(" + one + " OR " + two + ") AND x = 1",
		"(" + one + " AND y = '') OR (" + two + " AND x = 0)",
	} {
		sql := "SELECT id FROM book WHERE " + where
		checkSetQuery(resident, sql, plain.run(sql+" ORDER BY id"))
		if plan := resident.explain(sql); strings.Contains(plan, " > S") || !strings.Contains(plan, "from resident rows") {
			t.Errorf("Redis is read:\n%s", plan)
		}
	}
}
