package exec_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/exec"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

var orderedKinds = []string{"", "COMMENT 'relkey: kind=score'"}

func TestRowsThatMoveDuringAScanComeOnce(t *testing.T) {
	for _, kind := range orderedKinds {
		c := open(t, servertest.Redis(t))
		c.run("CREATE TABLE t (id INT PRIMARY KEY, n INT NOT NULL, s TEXT, KEY (n) " + kind + ")")
		c.fill("t", 1500, func(id int) string { return fmt.Sprintf("%d, %d, ''", id, id/300) })
		res, err := c.session.Run(t.Context(), script.Text("SELECT id, s FROM t ORDER BY n"))
		if err != nil {
			t.Fatal(err)
		}
		// The first page has been read. Its rows go to the far end, and some later ones away.
		c.twin().run("UPDATE t SET n = 99 WHERE id < 200")
		c.twin().run("DELETE FROM t WHERE id > 1400")
		rows, err := drain(res)
		slices.Sort(rows)
		if distinct := len(slices.Compact(slices.Clone(rows))); err != nil || len(rows) != 1500 || distinct != 1500 {
			t.Errorf("got %d rows, %d distinct, and %v", len(rows), distinct, err)
		}
	}
}

func TestReadsHoldWhileRowsAreUpdated(t *testing.T) {
	for _, kind := range orderedKinds {
		c := open(t, servertest.Redis(t))
		c.run("CREATE TABLE t (id INT PRIMARY KEY, n INT NOT NULL, twice INT, KEY (n) " + kind + ", KEY (twice) USING HASH) COMMENT='relkey: layout=columns'")
		c.fill("t", 60, func(id int) string { return fmt.Sprintf("%d, %d, %d", id, id%9, 2*(id%9)) })
		ctx, stop := context.WithCancel(t.Context())
		var writers sync.WaitGroup
		for range 4 {
			writers.Go(func() {
				for w := c.twin(); ctx.Err() == nil; {
					n := rand.Int64N(9)
					if _, err := w.try(t.Context(), "UPDATE t SET n = ?, twice = ? WHERE id = ?", value.Int(n), value.Int(2*n), value.Int(1+rand.Int64N(60))); err != nil {
						t.Error(err)
					}
				}
			})
		}
		for range 100 {
			checkMoving(c, "SELECT n, twice, id FROM t WHERE n BETWEEN 3 AND 6 ORDER BY n", 3, 6)
			checkMoving(c, "SELECT n, twice, id FROM t WHERE n IN (3, 4) ORDER BY n, id LIMIT 9", 3, 4)
			checkMoving(c, "SELECT n, twice, id FROM t WHERE twice = 8", 4, 4)
			if rows := checkMoving(c, "SELECT n, twice, id FROM t WHERE id = 7", 0, 8); rows != 1 {
				t.Error("a row was not found while it was updated")
			}
		}
		stop()
		writers.Wait()
	}
}

// checkMoving expects whole rows, each once, with n rising from least to most.
func checkMoving(c *client, sql string, least, most int) int {
	rows, seen := c.run(sql), map[string]bool{}
	for _, row := range rows {
		cells := strings.Split(row, " | ")
		n, _ := strconv.Atoi(cells[0])
		if n < least || n > most || cells[1] != strconv.Itoa(2*n) || seen[cells[2]] {
			c.Errorf("%s gives %q", sql, rows)
			break
		}
		least, seen[cells[2]] = n, true
	}
	return len(rows)
}

func TestRacingWritesLoseNothing(t *testing.T) {
	c := open(t, servertest.Redis(t))
	c.run("CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(9) UNIQUE, n INT NOT NULL, at DATETIME)")
	c.run("INSERT INTO t VALUES (1, 'blind', 0, NULL), (2, 'read', 0, NULL)")
	// The other statements may take locks on their table, which costs a write more round trips.
	c.run("CREATE TABLE apart LIKE t")
	c.run("INSERT INTO apart SELECT * FROM t")
	const blind = "UPDATE apart SET n = n + 1, at = NOW() WHERE name = 'blind'"
	c.run(blind)
	var writers sync.WaitGroup
	for range 8 {
		writers.Go(func() {
			w := c.twin()
			for range 10 {
				trace := w.traced(func(ctx context.Context) error { _, err := w.try(ctx, blind); return err })
				_, update := w.try(t.Context(), "UPDATE t SET n = n * 1 + 1 WHERE id BETWEEN 2 AND 2")
				_, merge := w.try(t.Context(), "INSERT INTO t VALUES (3, 'merged', 1, NULL) ON DUPLICATE KEY UPDATE n = n * 1 + 1")
				if err := errors.Join(update, merge); err != nil || trace.RoundTrips() != 1 {
					t.Errorf("%d round trips for a blind write; %v", trace.RoundTrips(), err)
				}
			}
		})
	}
	writers.Wait()
	if got := c.run("SELECT t.n + COALESCE(a.n, 0) FROM t LEFT JOIN apart a USING (id) ORDER BY id"); !slices.Equal(got, []string{"81", "80", "80"}) {
		t.Error(got)
	}
}

func TestExpiredRowsAreNeverCounted(t *testing.T) {
	servertest.Each(t, func(t *testing.T, url string) {
		c := open(t, url)
		c.run(`CREATE TABLE t (id INT PRIMARY KEY, u INT UNIQUE, a INT, b INT, c INT, KEY (a), KEY (b) USING HASH,
			KEY (c) COMMENT 'relkey: kind=score') COMMENT='relkey: ttl=rows'`)
		c.run("INSERT INTO t VALUES (2, 2, 1, 1, 2), (3, 3, 1, 1, 3)")
		one := &expr.Literal{Value: value.Int(1)}
		insert, env := exec.Prepare(&query.Insert{Table: "t", Rows: [][]expr.Expr{slices.Repeat([]expr.Expr{one}, 5)}}), c.env()
		env.TTL = time.Millisecond
		expire := func() {
			if _, err := insert.Run(t.Context(), env); err != nil {
				t.Fatal(err)
			}
			time.Sleep(5 * time.Millisecond)
		}
		for sql, want := range map[string]string{
			"SELECT COUNT(*) FROM t": "2", "SELECT COUNT(*) FROM t WHERE b = 1": "2", "SELECT MIN(c) FROM t": "2",
			"SELECT id FROM t": "2,3", "SELECT id FROM t WHERE a = 1": "2,3", "SELECT id FROM t WHERE u = 1": "",
			"SELECT id FROM t ORDER BY c LIMIT 1, 5": "3", "SELECT id FROM t ORDER BY id LIMIT 1": "2",
			"SELECT 1 IN (SELECT id FROM t WHERE b = 1)": "0", "SELECT id FROM t WHERE b IN (1, 2) ORDER BY id": "2,3",
		} {
			if expire(); strings.Join(c.run(sql), ",") != want {
				t.Errorf("%s gives %q, want %q", sql, c.run(sql), want)
			}
		}
		expire()
		if rank, err := exec.Rank(t.Context(), c.env(), "t", "c", schema.Row{value.Int(2)}, false); rank != 1 || err != nil {
			t.Errorf("rank %d, %v", rank, err)
		}
	})
}

func TestPlansFollowTheSchema(t *testing.T) {
	url, namespace := servertest.Redis(t), servertest.Namespace(t)
	c, other := connect(t, url, namespace), connect(t, url, namespace)
	c.run("CREATE TABLE t (id INT PRIMARY KEY, n INT, KEY by_n (n))")
	c.fill("t", 900, func(id int) string { return fmt.Sprint(id, ", ", id%3) })
	const count = "SELECT COUNT(*) FROM t WHERE n = 1"
	c.run(count)
	res, err := c.session.Run(t.Context(), script.Text("SELECT id FROM t ORDER BY n"))
	if err != nil {
		t.Fatal(err)
	}
	other.run("DROP INDEX by_n ON t")
	if rows, err := drain(res); !errors.Is(err, fault.ErrConflict) {
		t.Errorf("a scan of a dropped index gives %d rows and %v", len(rows), err)
	}
	if got := c.run(count); got[0] != "300" {
		t.Error(got)
	}
	other.run("CREATE INDEX again ON t (n)")
	if got := c.run("DELETE FROM t WHERE n = 2"); got[0] != "affected 300, id 0" {
		t.Error(got)
	}
}
