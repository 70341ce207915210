package exec_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/metrics"
	"strings"
	"testing"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/exec"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/sqltest"
)

// fillUsers makes n users, and ten orders for each of the first tenth of them.
func fillUsers(c *client, n int) {
	c.run(`CREATE TABLE user (id INT PRIMARY KEY, name VARCHAR(20) NOT NULL UNIQUE, city INT NOT NULL, logins INT NOT NULL,
		KEY (city), KEY (logins) COMMENT 'relkey: kind=score')`)
	c.run("CREATE TABLE purchase (id INT PRIMARY KEY, user INT NOT NULL, total DECIMAL(8,2), KEY (user))")
	c.fill("user", n, func(id int) string { return fmt.Sprintf("%d, 'user%d', %d, %d", id, id, id%50, id*7919%n) })
	c.fill("purchase", n, func(id int) string { return fmt.Sprintf("%d, %d, %d.25", id, id%(n/10)+1, id%90) })
}

// indexedCosts returns the rows, round trips and commands of each indexed query once it is planned.
func indexedCosts(c *client) map[string][3]int {
	costs := map[string][3]int{}
	measure := func(name string, ask func(context.Context) ([]string, error)) {
		var rows []string
		send := func(ctx context.Context) (err error) {
			rows, err = ask(ctx)
			return err
		}
		// A plan that has just expired, or a look-up's periodic schema check, adds commands to a run.
		best := [3]int{0, 1 << 30, 1 << 30}
		for range 6 {
			if trace := c.traced(send); trace.Commands() < best[2] {
				best = [3]int{len(rows), trace.RoundTrips(), trace.Commands()}
			}
		}
		costs[name] = best
	}
	for _, sql := range []string{
		"SELECT * FROM user WHERE name = 'user77'",
		"SELECT * FROM user WHERE id IN (5, 500, 900)",
		"SELECT * FROM user ORDER BY logins DESC LIMIT 10",
		"SELECT * FROM user WHERE city = 7 ORDER BY id DESC LIMIT 10",
		"SELECT * FROM user ORDER BY id LIMIT 700, 20",
		"SELECT COUNT(*), MAX(logins) FROM user",
		"SELECT p.total FROM purchase p JOIN user u ON u.id = p.user WHERE u.name = 'user77'",
		"SELECT u.name FROM user u JOIN purchase p ON u.id = p.user WHERE p.id BETWEEN 10 AND 40",
		"SELECT name, (SELECT SUM(total) FROM purchase WHERE user = u.id) FROM user u WHERE id <= 30",
	} {
		measure(sql, func(ctx context.Context) ([]string, error) { return c.try(ctx, sql) })
	}
	for order, cursor := range map[string][]int64{"id": {400}, "city DESC, id DESC": {20, 470}, "city DESC, id": {20, 70}, "logins DESC, id DESC": {600, 1}} {
		p, args := exec.Prepare(pageQuery("user", order, nil, true)), []value.Value{value.Int(10)}
		for _, n := range cursor {
			args = append(args, value.Int(n))
		}
		measure("page by "+order, func(ctx context.Context) ([]string, error) { return c.query(ctx, p, c.env(), args...) })
	}
	return costs
}

// TestCostsDoNotGrowWithTheTable compares a table of RELKEY_TEST_ROWS rows with a smaller one.
func TestCostsDoNotGrowWithTheTable(t *testing.T) {
	rows := sqltest.Setting(t, "RELKEY_TEST_ROWS", 10_000)
	url := servertest.StartRedis(t).URL
	small, large := openLarge(t, url), openLarge(t, url)
	fillUsers(small, max(rows/100, 2000))
	fillUsers(large, rows)
	want := indexedCosts(small)
	for name, got := range indexedCosts(large) {
		if t.Logf("%v %s", got, name); got != want[name] || got[0] == 0 || got[1] > 6 {
			t.Errorf("%s: rows, round trips and commands are %v, and %v in the smaller table", name, got, want[name])
		}
	}

	var total []string
	peak := peakMemory(func() { total = large.run("SELECT COUNT(name), SUM(logins) FROM user GROUP BY city % 1") })
	t.Logf("the heap grew by %d MB during a full scan of %d rows", peak>>20, rows)
	if want := fmt.Sprintf("%d | %d", rows, rows*(rows-1)/2); total[0] != want {
		t.Errorf("the scan gives %q, want %q", total, want)
	}
	if peak > 100<<20 {
		t.Errorf("the scan took %d MB", peak>>20)
	}
}

// peakMemory returns how far the heap grows, garbage included, while fn runs.
func peakMemory(fn func()) (peak uint64) {
	runtime.GC()
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	before := sample[0].Value.Uint64()
	peak = before
	done := make(chan struct{})
	go func() {
		defer close(done)
		fn()
	}()
	for {
		metrics.Read(sample)
		peak = max(peak, sample[0].Value.Uint64())
		select {
		case <-done:
			return peak - before
		case <-time.After(2 * time.Millisecond):
		}
	}
}

func TestMemoryLimit(t *testing.T) {
	c := openLarge(t, servertest.Redis(t))
	c.run("CREATE TABLE t (id INT PRIMARY KEY, s VARCHAR(99))")
	c.fill("t", 3000, func(id int) string { return fmt.Sprintf("%d, '%090d'", id, id) })
	from, s := &query.Table{Name: "t"}, []query.Item{{Expr: column("s")}}
	plain := &query.Select{From: from, Items: s}
	join := &query.Join{Left: from, Right: &query.Table{Name: "t", Alias: "u"}, Using: []string{"s"}}
	env := c.env()
	env.MemoryLimit = 100 << 10
	for purpose, q := range map[string]*query.Select{
		"sort rows":                   {From: from, Items: s, OrderBy: []query.Order{{Expr: column("s")}}},
		"group rows":                  {From: from, Items: s, GroupBy: []expr.Expr{column("s")}},
		"find distinct rows":          {From: from, Items: s, Distinct: true},
		"join without an index":       {From: join, Items: s},
		"combine queries":             {Compound: &query.Compound{Op: query.Except, Left: plain, Right: plain}},
		"hold the rows of a subquery": {Items: []query.Item{{Expr: &expr.Subquery{Kind: expr.SubqueryAll, Op: expr.Gt, Left: &expr.Literal{}, Query: plain}}}},
	} {
		p := exec.Prepare(q)
		if _, err := c.query(t.Context(), p, env); !errors.Is(err, fault.ErrLimit) || !strings.Contains(err.Error(), "100 KB of memory to "+purpose) {
			t.Errorf("%s: got %v", purpose, err)
		}
		if _, err := c.query(t.Context(), p, c.env()); err != nil {
			t.Errorf("%s within the usual limit: %v", purpose, err)
		}
	}
	top := &query.Select{From: from, Items: s, OrderBy: []query.Order{{Expr: column("s"), Desc: true}}, Limit: &expr.Literal{Value: value.Int(10)}}
	for q, want := range map[*query.Select]int{plain: 3000, top: 10} {
		if rows, err := c.query(t.Context(), exec.Prepare(q), env); err != nil || len(rows) != want {
			t.Errorf("got %d rows and %v, want %d", len(rows), err, want)
		}
	}
}

func TestLongPagesAndLargeWrites(t *testing.T) {
	c := openLarge(t, servertest.Redis(t))
	c.run("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, n INT)")
	c.fill("t", 15_000, func(id int) string { return fmt.Sprint(id, ", 0") })
	for _, sql := range []string{"SELECT * FROM t ORDER BY id LIMIT 8000, 3000", "SELECT * FROM t WHERE n = 0 ORDER BY n, id LIMIT 8000, 3000"} {
		if rows := c.run(sql); len(rows) != 3000 || rows[0] != "8001 | 0" || rows[2999] != "11000 | 0" {
			t.Errorf("%s gives %d rows from %s", sql, len(rows), rows[0])
		}
	}
	c.expect("UPDATE t SET n = n + 1 WHERE id <= 10001", "affected 10001, id 0")
	c.expect("INSERT INTO t (n) SELECT 2 FROM t WHERE n = 0", "affected 4999, id 15001")
	c.expect("SELECT COUNT(*), SUM(n) FROM t", "19999 | 19999")
}
