package exec_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/exec"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/sqltest"
)

// variants are the indexes of tables that hold the same rows. The first has none.
var variants = []string{
	")",
	", KEY (a), KEY (b), KEY (s), KEY (d))",
	", KEY (a, b), KEY (s, a), KEY (d, s)) COMMENT='relkey: layout=json'",
	", KEY (a) COMMENT 'relkey: kind=score', KEY (b) COMMENT 'relkey: kind=score', KEY (d) COMMENT 'relkey: kind=score')",
	", KEY (a) USING HASH, KEY (s) USING HASH, KEY (b) USING HASH) COMMENT='relkey: layout=columns'",
	", KEY (a) COMMENT 'relkey: kind=bitmap', KEY (s) COMMENT 'relkey: kind=bitmap', KEY (b) COMMENT 'relkey: kind=bitmap', KEY (d) USING HASH)",
}

// fillVariants makes the tables t0, t1 and so on. More than a page of rows share a
// value of a, and ids of several lengths share the others.
func fillVariants(c *client, rows int) {
	for i, keys := range variants {
		r := rand.New(rand.NewPCG(1, 2))
		pick := func(list ...string) string { return list[r.IntN(len(list))] }
		c.run(fmt.Sprintf("CREATE TABLE t%d (id INT PRIMARY KEY, a INT, b INT NOT NULL, s VARCHAR(8), d DECIMAL(5,1)%s", i, keys))
		c.fill(fmt.Sprint("t", i), rows, func(id int) string {
			return fmt.Sprintf("%d, %s, %d, %s, %s", id-20, pick("0", "0", "0", "0", "0", "0", "1", "-2", "10", "NULL"), r.IntN(rows/30+12),
				pick("'a'", "'ab'", "'a_'", "'b'", "''", "'é'", "NULL"), pick("NULL", fmt.Sprint(float64(r.IntN(400)-100)/10), fmt.Sprint(r.IntN(9))))
		})
		if i > 0 {
			c.spread(fmt.Sprint("t", i))
		}
	}
}

var shapes = sqltest.Grammar{
	"query": {
		"SELECT * FROM $ WHERE @where ORDER BY @order @limit", "SELECT * FROM $ WHERE @where ORDER BY @order @limit",
		"SELECT id, a FROM $ ORDER BY @order @limit", "SELECT id, b FROM $ WHERE @test ORDER BY @order @limit",
		"SELECT COUNT(*) FROM $ WHERE @where", "SELECT COUNT(*) FROM $ WHERE @equal AND @not (@equal OR @equal)",
		"SELECT id FROM $ WHERE @equal AND @not (@equal) AND id @op @b ORDER BY id@way @limit",
		"SELECT COUNT(@column), MIN(@column), MAX(@column) FROM $ WHERE @test",
		"SELECT a, COUNT(*), SUM(d) FROM $ WHERE @where GROUP BY a @limit", "SELECT DISTINCT b FROM $ WHERE @test ORDER BY b DESC @limit",
		"SELECT x.id, y.id FROM (SELECT * FROM $ WHERE @where ORDER BY @order LIMIT 40) x LEFT JOIN $ y ON y.b = x.b AND y.d > x.d ORDER BY 1, 2",
		"SELECT x.id, y.id FROM $ x JOIN $ y ON y.b = x.id WHERE x.b < 20 ORDER BY x.id@way, y.id @limit",
		"SELECT id, (SELECT id FROM $ WHERE b = x.id AND @test ORDER BY @order LIMIT 1) FROM $ x WHERE id < 60 ORDER BY id",
		"SELECT id, (SELECT COUNT(*) FROM $ WHERE b = x.id), (SELECT MAX(b) FROM $ WHERE a = x.a) FROM $ x WHERE id < 9 ORDER BY id",
		"SELECT id FROM $ x WHERE id < 90 AND @not EXISTS (SELECT * FROM $ WHERE b = x.id AND @test) ORDER BY id",
		"SELECT id FROM $ x WHERE @not EXISTS (SELECT 1 FROM $ WHERE x.b = id AND @test) AND @test ORDER BY @order LIMIT 30",
		"SELECT * FROM (SELECT DISTINCT id, a, b, d, s FROM $ WHERE @test) x WHERE @where ORDER BY @order @limit",
		"SELECT id FROM $ WHERE @test UNION SELECT id FROM $ WHERE @test ORDER BY id @limit",
		"SELECT id FROM $ WHERE @test AND id @not IN (SELECT b FROM $ WHERE @test) ORDER BY @order @limit",
	},
	"where": {"@test", "@test AND @test", "@test OR @test", "@test AND (@test OR @test)", "@test AND NOT (@test)"},
	"test": {
		"a = @a", "a <> @a", "b NOT IN (@b, @a)", "a @op @a", "a IN (@a, @a)", "a IS @not NULL", "a <=> @a", "b = @b", "b @op @b", "b BETWEEN @b AND @b", "b IN (@b, @b, @b)",
		"s = @s", "s @op @s", "s LIKE 'a%'", "s IN (@s, @s)", "s IS NULL", "d @op @b", "d = @b", "id @op @b", "id IN (@b, @b)", "(a, b) @op (@a, @b)",
		"(a, b) IN ((@a, @b), (@a, @b))", "id = @b",
	},
	"equal": {"a = @a", "a IS NULL", "a <> @a", "b IN (@b, @b, @a)", "b <> @b", "s = @s", "d = @b"},
	"order": {"@term, id@way", "@term, id@way", "@term, @term, id@way", "id@way", "a@way, b@way, id@way"},
	"term":  {"@column@way"}, "column": {"a", "b", "s", "d"}, "way": {"", " DESC"}, "not": {"", "NOT"},
	"limit": {"", "LIMIT 1", "LIMIT 10", "LIMIT 25", "LIMIT 7, 20", "LIMIT 1100, 30", "LIMIT 1200"},
	"op":    {"<", "<=", ">", ">="}, "a": {"0", "0", "1", "-2", "10", "0.5", "NULL"},
	"b": {"0", "3", "7", "9.5", "10", "'12'", "40", "-1", "1e1", "99999999999"}, "s": {"'a'", "'A '", "'ab'", "''", "'e'", "'b'"},
}

// sized runs a test with many rows on Redis, and with fewer on the slow embedded engine
// and in partitions on a Cluster.
func sized(t *testing.T, many, few int, test func(c *client, rows int)) {
	t.Helper()
	servertest.Each(t, func(t *testing.T, url string) {
		t.Parallel()
		if url == "mem:" {
			test(openLarge(t, url), few)
		} else {
			test(openLarge(t, url), many)
		}
	})
	t.Run("partitioned", func(t *testing.T) {
		t.Parallel()
		rows := max(few, 400)
		if servertest.Long() {
			rows = many
		}
		test(openPartitioned(t, 3), rows)
	})
}

// Many queries on few rows try the planner, and few on many try the paging.
func TestAnswersDoNotDependOnIndexes(t *testing.T) {
	queries := sqltest.Setting(t, "RELKEY_TEST_SHAPES", 300)
	sized(t, 1800, 60, func(c *client, rows int) { compareVariants(c, rows, queries/10) })
	t.Run("few rows", func(t *testing.T) {
		t.Parallel()
		compareVariants(open(t, servertest.Redis(t)), 90, queries)
	})
	t.Run("in a transaction", func(t *testing.T) {
		t.Parallel()
		compareVariants(open(t, servertest.Redis(t)), 90, queries/4,
			"UPDATE $ SET a = 1, b = b + 1, s = 'ab' WHERE b % 3 = 0", "DELETE FROM $ WHERE b = 5", "INSERT INTO $ SELECT id + 100, a, 3, s, d FROM $ WHERE id < 0")
	})
}

// compareVariants first makes the given changes, in a transaction that stays open.
func compareVariants(c *client, rows, queries int, changes ...string) {
	if fillVariants(c, rows); len(changes) > 0 {
		c.run("BEGIN")
		defer c.run("ROLLBACK")
	}
	for _, sql := range changes {
		for i := range variants {
			c.run(strings.ReplaceAll(sql, "$", fmt.Sprint("t", i)))
		}
	}
	r := rand.New(rand.NewPCG(uint64(sqltest.Setting(c, "RELKEY_TEST_SEED", 1)), uint64(rows)))
	for range queries {
		sql := shapes.Expand(r, "@query", 9)
		want := c.run(strings.ReplaceAll(sql, "$", "t0"))
		for i := 1; i < len(variants); i++ {
			sql := strings.ReplaceAll(sql, "$", fmt.Sprint("t", i))
			if got := c.run(sql); !slices.Equal(got, want) {
				c.Fatalf("%s\n%s\n%s", sql, c.explain(sql), firstDifference(strings.Join(got, "\n"), strings.Join(want, "\n")))
			}
		}
	}
}

// pages follows cursors through a table, and returns its first rows.
func pages(c *client, table, order string, where expr.Expr, size, most int) (all []string) {
	p, later := exec.Prepare(pageQuery(table, order, where, false)), exec.Prepare(pageQuery(table, order, where, true))
	args := []value.Value{value.Int(int64(size))}
	for len(all) < most {
		res, err := p.Run(c.Context(), c.env(), args...)
		if err != nil {
			c.Fatal(err)
		}
		last := &lastRow{rowSource: res}
		rows, err := drain(last)
		if all = append(all, rows...); err != nil {
			c.Fatal(err)
		}
		if len(rows) < size {
			break
		}
		p, args = later, append(args[:1], last.row...)
	}
	return all
}

type lastRow struct {
	rowSource
	row []value.Value
}

func (l *lastRow) Next() ([]value.Value, error) {
	row, err := l.rowSource.Next()
	if err == nil {
		l.row = row
	}
	return row, err
}

func TestCursorsFollowTheOrder(t *testing.T) {
	is := func(name string, n int64) expr.Expr {
		return &expr.Binary{Op: expr.Eq, Left: column(name), Right: &expr.Literal{Value: value.Int(n)}}
	}
	cases := []struct {
		order string
		where expr.Expr
	}{
		{order: "id DESC"}, {order: "a, id"}, {order: "a DESC, id"}, {order: "a DESC, id DESC"}, {order: "a, id DESC"},
		{order: "b DESC, id"}, {order: "d DESC, id DESC"}, {order: "s, a DESC, id"}, {order: "a, b DESC, id DESC"},
		{"id", is("a", 0)}, {"id DESC", is("a", 1)}, {"a, id", is("a", 0)}, {"b DESC, id DESC", is("a", 0)},
		{"a DESC, id", expr.AnyOf(is("a", 0), is("a", 10))}, {"id", expr.AnyOf(is("a", 0), is("b", 1))},
	}
	sized(t, 1800, 60, func(c *client, rows int) {
		fillVariants(c, rows)
		for _, each := range cases {
			want := pages(c, "t0", each.order, each.where, 2*rows, rows)
			for i := 1; i < len(variants); i++ {
				if got := pages(c, fmt.Sprint("t", i), each.order, each.where, rows/4, rows); !slices.Equal(got, want) {
					c.Fatalf("t%d where %v by %s\n%s", i, each.where, each.order, firstDifference(strings.Join(got, "\n"), strings.Join(want, "\n")))
				}
			}
			// Small pages walk the table instead of sorting a long run of equal scores.
			if got := pages(c, "t3", each.order, each.where, 30, 120); !slices.Equal(got, want[:min(len(want), 120)]) {
				c.Fatalf("small pages where %v by %s differ", each.where, each.order)
			}
		}
	})
}
