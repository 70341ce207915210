package exec_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

// largeRows make a write of several steps.
const largeRows = 1500

func (c *client) expect(sql string, want ...string) {
	c.Helper()
	if got := c.run(sql); !slices.Equal(got, want) {
		c.Errorf("%s: got %q, want %q", sql, got, want)
	}
}

func (c *client) fillLarge(options string) {
	c.run("CREATE TABLE t (id INT PRIMARY KEY, u INT UNIQUE, n INT NOT NULL, note TEXT, KEY (n)) " + options)
	c.fill("t", largeRows, func(id int) string { return fmt.Sprintf("%d, %d, 1, 'note %d'", id, id, id) })
}

func TestALargeWriteThatFailsLeavesEveryKeyAsItWas(t *testing.T) {
	for _, options := range []string{"layout=hash", "layout=json ttl=1h", "layout=columns"} {
		c := open(t, servertest.Redis(t))
		c.fillLarge("COMMENT='relkey: " + options + "'")
		c.run("CREATE TABLE other (id INT PRIMARY KEY)")
		if options == "layout=hash" {
			tabletest.Do(t, c.db, "HSET", c.db.Space().Prefix()+"t:7", "undescribed", "kept")
		}
		before := tabletest.Dump(t, c.db)
		for _, sql := range []string{
			"UPDATE t SET n = n + 1, note = NULL, u = IF(id = 1500, -1, -id) ORDER BY id",
			"UPDATE t SET id = IF(id = 1500, -1, -id) ORDER BY id",
			"INSERT INTO t SELECT -id, IF(id = 1500, 1, -id), n, note FROM t ORDER BY id",
		} {
			if _, err := c.try(t.Context(), sql); !errors.Is(err, fault.ErrDuplicate) {
				t.Errorf("%s: got %v", sql, err)
			}
			if diff := before.Diff(tabletest.Dump(t, c.db)); diff != "" {
				t.Fatalf("%s, %s:\n%s", options, sql, diff)
			}
		}
	}
}

func TestLargeWritesCascadeAndCommitWhole(t *testing.T) {
	servertest.Each(t, func(t *testing.T, url string) {
		c := open(t, url)
		c.run("CREATE TABLE p (id INT PRIMARY KEY)")
		c.run("CREATE TABLE c (id INT PRIMARY KEY, p INT, FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE ON UPDATE CASCADE)")
		c.run("INSERT INTO p VALUES (1), (2)")
		c.fill("c", 1102, func(id int) string { return fmt.Sprintf("%d, %d", id, 1+id/1101) })
		c.expect("UPDATE p SET id = 5 WHERE id = 1", "affected 1, id 0")
		c.expect("SELECT p, COUNT(*) FROM c GROUP BY p", "2 | 2", "5 | 1100")
		c.run("BEGIN")
		c.run("DELETE FROM p WHERE id = 5")
		c.expect("SELECT COUNT(*) FROM c", "2")
		c.twin().expect("SELECT COUNT(*) FROM c", "1102")
		c.run("COMMIT")
		c.twin().expect("SELECT COUNT(*) FROM c", "2")
	})
}

// A snapshot that begins between two steps, on another table, must not show the later ones either.
func TestNoSnapshotShowsPartOfALargeWrite(t *testing.T) {
	url := proxiable(t)
	c, proxy := open(t, url), servertest.StartProxy(t, url)
	c.fillLarge("")
	c.run("CREATE TABLE other (id INT PRIMARY KEY)")
	var mu sync.Mutex
	var readers []*client
	writer := connect(t, proxy.URL, c.db.Space().Namespace())
	proxy.Watch(func() {
		mu.Lock()
		defer mu.Unlock()
		r := c.twin()
		r.run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
		r.run("BEGIN")
		r.run("SELECT COUNT(*) FROM other")
		readers = append(readers, r)
	})
	writer.run("UPDATE t SET n = 2")
	proxy.Watch(func() {})
	mu.Lock()
	defer mu.Unlock()
	sums := map[string]int{}
	for _, r := range readers {
		sums[r.run("SELECT SUM(n), COUNT(*) FROM t WHERE n IN (1, 2)")[0]]++
		r.run("COMMIT")
	}
	if len(sums) != 2 || sums["1500 | 1500"] < 5 || sums["3000 | 1500"] == 0 {
		t.Errorf("the snapshots gave %v", sums)
	}
}

func TestWhoeverFindsALargeWriteDeadUndoesIt(t *testing.T) {
	url := proxiable(t)
	c := open(t, url)
	c.fillLarge("")
	prefix := c.db.Space().Prefix()
	tabletest.Do(t, c.db, "HSET", prefix+"t:7", "undescribed", "kept")
	before := tabletest.Dump(t, c.db)
	for i, next := range []string{"SELECT n FROM t WHERE id = 1", "UPDATE t SET n = 1 WHERE id = 1", "TRUNCATE t"} {
		proxy := servertest.StartProxy(t, url)
		doomed := connect(t, proxy.URL, c.db.Space().Namespace())
		var dying atomic.Bool
		proxy.Watch(func() {
			steps := tabletest.Do(t, c.db, "HGET", prefix+"t:##undo", "steps")
			if slices.Equal(steps, []string{fmt.Sprint(1 + 2*i)}) && !dying.Swap(true) {
				go doomed.db.Close()
			}
		})
		if _, err := doomed.try(t.Context(), "DELETE FROM t"); err == nil {
			t.Fatal("the write has outlived its connection")
		}
		// The lease would run out in five seconds.
		for _, field := range tabletest.Do(t, c.db, "HKEYS", prefix+"t:##locks") {
			if strings.HasPrefix(field, "until ") {
				tabletest.Do(t, c.db, "HSET", prefix+"t:##locks", field, "1")
			}
		}
		c.run(next)
		tabletest.Do(t, c.db, "DEL", prefix+"t:##locks")
		if diff := before.Diff(tabletest.Dump(t, c.db)); diff != "" && next != "TRUNCATE t" {
			t.Fatalf("after %s:\n%s", next, diff)
		}
	}
	c.expect("SELECT COUNT(*) FROM t", "0")
}
