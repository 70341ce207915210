package exec_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/exec"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

func TestOnePlanServesAwkwardArguments(t *testing.T) {
	servertest.Each(t, func(t *testing.T, url string) {
		c := open(t, url)
		for name, keys := range map[string]string{"plain": "", "indexed": ", UNIQUE (n), KEY (s), KEY (at) COMMENT 'relkey: kind=score'"} {
			c.run("CREATE TABLE " + name + " (id INT PRIMARY KEY, n BIGINT, s VARCHAR(9), at DATE" + keys + ")")
			c.run("INSERT INTO " + name + ` VALUES (1, 5, '5', '2020-01-01'), (2, 9007199254740992, '5x', '2021-01-01'),
				(3, 9007199254740993, 'z', NULL), (4, 0, NULL, '2019-12-31')`)
		}
		args := []value.Value{
			value.Float(5), value.Float(1 << 53), value.Text("5"), value.Text("2020-01-01"), value.Text("2020-00-00"),
			value.Text("\xff"), value.Text("x"), value.Int(5), {}, value.NewDecimal(55, 1), value.Bytes("5X"),
		}
		for _, test := range []string{"n = ?", "s = ?", "s < ?", "s LIKE ?", "at > ?", "at = ?", "id <= ?", "ROUND(id / 3, ?) > 0.67"} {
			for _, arg := range args {
				for _, form := range []string{"SELECT id FROM %s WHERE %s ORDER BY id", "SELECT COUNT(*) FROM %s WHERE %s"} {
					got := c.run(fmt.Sprintf(form, "indexed", test), arg)
					if want := c.twin().run(fmt.Sprintf(form, "plain", "("+test+") IS TRUE"), arg); !slices.Equal(got, want) {
						t.Errorf("%s with %s gives %q, want %q", test, arg.Brief(), got, want)
					}
				}
			}
		}
	})
}

func TestNearestRows(t *testing.T) {
	sized(t, 3000, 200, func(c *client, rows int) {
		for name, key := range map[string]string{"plain": "", "indexed": ", SPATIAL KEY (at)"} {
			r := rand.New(rand.NewPCG(3, 4))
			c.run("CREATE TABLE " + name + " (id INT PRIMARY KEY, open INT, at POINT NOT NULL" + key + ")")
			c.fill(name, rows, func(id int) string {
				// A third lie closer together than the index can tell apart.
				spread := []float64{1e-5, 0.1, 20}[id%3]
				return fmt.Sprintf("%d, %d, POINT(%.7f, %.7f)", id, id%5, 116.4+spread*r.Float64(), 39.9+spread*r.Float64())
			})
		}
		c.spread("indexed")
		const distance = "ST_Distance_Sphere(at, POINT(116.4, 39.9))"
		for _, tail := range []string{
			"ORDER BY @, id LIMIT 10", "WHERE open = 1 ORDER BY @, id LIMIT 3, 10", "WHERE @ <= 3000 ORDER BY id", "WHERE @ < 0.5 ORDER BY @, id DESC",
		} {
			sql := "SELECT id FROM $ " + strings.ReplaceAll(tail, "@", distance)
			indexed := strings.ReplaceAll(sql, "$", "indexed")
			got, want := c.run(indexed), c.run(strings.ReplaceAll(sql, "$", "plain"))
			if !slices.Equal(got, want) || len(want) == 0 {
				c.Errorf("%s gives %q, want %q", tail, got, want)
			}
			if plan := c.explain(indexed); !strings.Contains(plan, "geo index") {
				c.Errorf("%s does not use the index:\n%s", tail, plan)
			}
		}
	})
}

func TestListMembership(t *testing.T) {
	servertest.Each(t, func(t *testing.T, url string) {
		c := open(t, url)
		err := c.db.Catalog().Create(t.Context(), schema.Definition{
			Name: "post", PrimaryKey: []string{"id"}, Indexes: []schema.IndexDef{{Kind: schema.Set, Columns: []string{"tags"}}},
			Columns: []schema.Column{{Name: "id", Type: value.Type{Base: value.TypeInt}}, {Name: "tags", Type: value.Type{Base: value.TypeList}}},
		}, catalog.Options{})
		if err != nil {
			t.Fatal(err)
		}
		c.run(`INSERT INTO post VALUES (1, '["go"]'), (2, '["go","sql"]'), (3, '["Go","a:b"]'), (4, '[]'), (5, NULL)`)
		has := strings.NewReplacer("<", `JSON_CONTAINS(tags, '"`, ">", `"')`)
		for _, each := range [][3]string{
			{"<go> AND <sql>", "2", "SINTER"}, {"<sql> OR <a:b>", "2,3", "SUNION"}, {"<go> AND NOT <sql>", "1", "SDIFF"},
			{"<Go>", "3", "(tags has"}, {"NOT <go>", "3,4", "Full scan"},
		} {
			sql := "SELECT id FROM post WHERE " + has.Replace(each[0]) + " ORDER BY id"
			if got, plan := strings.Join(c.run(sql), ","), c.explain(sql); got != each[1] || !strings.Contains(plan, each[2]) {
				t.Errorf("%s gives %s by\n%s", each[0], got, plan)
			}
		}
	})
}

func TestRank(t *testing.T) {
	servertest.Each(t, func(t *testing.T, url string) {
		c := open(t, url)
		c.run("CREATE TABLE t (id INT PRIMARY KEY, n INT, KEY (n) COMMENT 'relkey: kind=score')")
		c.run("INSERT INTO t VALUES (1, 101), (2, 100), (3, 100), (4, 99), (5, NULL)")
		rank := func(column string, id int64, desc bool) (int64, error) {
			return exec.Rank(t.Context(), c.env(), "t", column, schema.Row{value.Int(id)}, desc)
		}
		for i, want := range [][2]int64{{1, 4}, {2, 2}, {2, 2}, {4, 1}} {
			down, err1 := rank("n", int64(i+1), true)
			up, err2 := rank("n", int64(i+1), false)
			if got := [2]int64{down, up}; got != want || errors.Join(err1, err2) != nil {
				t.Errorf("row %d has the ranks %v, want %v; %v", i+1, got, want, errors.Join(err1, err2))
			}
		}
		for _, id := range []int64{5, 6} {
			if _, err := rank("n", id, true); !errors.Is(err, fault.ErrNotFound) {
				t.Errorf("row %d: %v", id, err)
			}
		}
		if _, err := rank("id", 1, true); !errors.Is(err, fault.ErrSchema) {
			t.Errorf("a column with no score index: %v", err)
		}
	})
}

func TestFullScansCanBeRefused(t *testing.T) {
	c := open(t, servertest.Redis(t))
	c.run("CREATE TABLE t (id INT PRIMARY KEY, n INT)")
	c.run("INSERT INTO t VALUES (1, 1)")
	env, limit := c.env(), value.Int(5)
	env.NoFullScan = true
	if _, err := c.query(t.Context(), exec.Prepare(pageQuery("t", "id", nil, false)), env, limit); err != nil {
		t.Errorf("a first page: %v", err)
	}
	p := exec.Prepare(pageQuery("t", "id", &expr.Binary{Op: expr.Eq, Left: column("n"), Right: &expr.Literal{Value: value.Int(1)}}, false))
	_, err := c.query(t.Context(), p, env, limit)
	if !errors.Is(err, fault.ErrLimit) {
		t.Fatalf("got %v", err)
	}
	_, advice, _ := strings.Cut(err.Error(), "this avoids it: ")
	c.run(advice)
	if rows, err := c.query(t.Context(), p, env, limit); len(rows) != 1 || err != nil {
		t.Errorf("after %s: %q, %v", advice, rows, err)
	}
}

func TestAQueryStopsWhenClosedOrCancelled(t *testing.T) {
	c := open(t, servertest.Redis(t))
	c.run("CREATE TABLE t (id INT PRIMARY KEY)")
	c.fill("t", 1500, func(id int) string { return fmt.Sprint(id) })
	endless := script.Text("SELECT a.id FROM t a, t b, t c, t d")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for _, stop := range []func(rowSource){rowSource.Close, func(rowSource) { cancel() }} {
		res, err := c.session.Run(ctx, endless)
		if err != nil {
			t.Fatal(err)
		}
		stop(res)
		if rows, err := drain(res); len(rows) > 1000 || !errors.Is(err, ctx.Err()) {
			t.Errorf("got %d rows and %v", len(rows), err)
		}
	}
}

func TestStatementsBeyondTheLimitsAreRefused(t *testing.T) {
	c := open(t, "mem:")
	c.run("CREATE TABLE t (id INT PRIMARY KEY)")
	c.run("INSERT INTO t VALUES (1)")
	join := func(tables int) string {
		sql := "SELECT COUNT(*) FROM t"
		for i := 1; i < tables; i++ {
			sql += fmt.Sprintf(" JOIN t t%d USING (id)", i)
		}
		return sql
	}
	doubling := "WITH w0 AS (SELECT 1)"
	for i := 1; i <= 20; i++ {
		doubling += fmt.Sprintf(", w%d AS (SELECT 1 FROM w%d a, w%[2]d b)", i, i-1)
	}
	nested := &query.Select{Items: []query.Item{{Expr: &expr.Literal{}}}}
	for range 70 {
		nested = &query.Select{Items: []query.Item{{Expr: &expr.Subquery{Query: nested}}}}
	}
	_, wide := c.try(t.Context(), join(62))
	_, many := c.try(t.Context(), doubling+" SELECT * FROM w20")
	_, deep := exec.Prepare(nested).Columns(t.Context(), c.env())
	for _, err := range []error{wide, many, deep} {
		if !errors.Is(err, fault.ErrLimit) {
			t.Errorf("got %v", err)
		}
	}
	if got := c.run(join(61)); got[0] != "1" {
		t.Error(got)
	}
}
