package exec_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/relkey/relkey/internal/admin/verify"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

// rowStorage has the table options under which rows are read in different ways.
var rowStorage = map[string]string{
	"hash":        "",
	"json":        "COMMENT 'relkey: layout=json'",
	"columns":     "COMMENT 'relkey: layout=columns'",
	"expiring":    "COMMENT 'relkey: ttl=1h'",
	"partitioned": "PARTITION BY KEY (id) PARTITIONS 3",
}

// createIndexed makes the table t, with an index of each kind.
func (c *client) createIndexed(options string, rows int) {
	c.Helper()
	unique := "UNIQUE (name)"
	if strings.Contains(options, "PARTITION") {
		unique = "KEY (name)"
	}
	c.run(`CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(9) NOT NULL, note LONGTEXT NOT NULL,
		sorted INT, tag INT, flag INT, points INT NOT NULL, place POINT NOT NULL, ` + unique + `,
		KEY by_sorted (sorted), KEY (tag) USING HASH, KEY (flag) COMMENT 'relkey: kind=bitmap',
		KEY by_points (points) COMMENT 'relkey: kind=score', SPATIAL KEY by_place (place)) ` + options)
	// One statement cannot write to several partitions.
	for id := 1; id <= rows; id++ {
		c.run("INSERT INTO t VALUES (" + indexedRow(id) + ")")
	}
}

func indexedRow(id int) string {
	return fmt.Sprintf("%d, 'n%d', 'text', %d, %d, %d, %d, POINT(%d / 1000, 1)", id, id, id, id%2, id%2, id, id)
}

// indexedQueries reach row 7 of that table by every route.
var indexedQueries = []string{
	"SELECT note FROM t",
	"SELECT note FROM t WHERE id = 7",
	"SELECT note FROM t WHERE id IN (6, 7, 999)",
	"SELECT note FROM t WHERE name = 'n7'",
	"SELECT note FROM t WHERE name IN ('n6', 'n7')",
	"SELECT note FROM t WHERE name = 'n7' OR id = 3",
	"SELECT note FROM t WHERE sorted BETWEEN 5 AND 9",
	"SELECT note FROM t WHERE tag = 1",
	"SELECT note FROM t WHERE flag = 1",
	"SELECT note FROM t WHERE tag = 1 AND flag = 1",
	"SELECT note FROM t ORDER BY points LIMIT 10",
	"SELECT note FROM t WHERE ST_Distance_Sphere(place, POINT(0, 1)) <= 100000",
	"SELECT b.note FROM t a LEFT JOIN t b ON b.id = a.id + 1 WHERE a.id = 6",
}

func (c *client) table(name string) (*store.View, *schema.Table) {
	c.Helper()
	view, err := c.db.Catalog().Refresh(c.Context())
	if err != nil {
		c.Fatal(err)
	}
	table, err := view.Table(name)
	if err != nil {
		c.Fatal(err)
	}
	return view, table
}

// evict deletes those keys of row 7 of t whose description matches.
func (c *client) evict(matches func(what, key string) bool) {
	c.Helper()
	view, table := c.table("t")
	row, err := view.Reader().Lookup(c.Context(), table, table.Primary, schema.Row{value.Int(7)})
	if err != nil {
		c.Fatal(err)
	}
	for _, entry := range view.Keys(table).Entries(row) {
		if matches(entry.What, entry.Key) {
			tabletest.Do(c, c.db, "DEL", entry.Key)
		}
	}
}

func (c *client) walk() (batches [][]schema.Row, err error) {
	view, table := c.table("t")
	for rows, err := range view.Reader().Walk(c.Context(), table) {
		if err != nil {
			return nil, err
		}
		batches = append(batches, rows)
	}
	return batches, nil
}

func (c *client) wantDamage(what string, err error) {
	c.Helper()
	if !errors.Is(err, fault.ErrDamaged) || !strings.Contains(err.Error(), "verify --repair") {
		c.Errorf("%s: got %v, want damage and its remedy", what, err)
	}
}

func (c *client) wantDamageFrom(queries ...string) {
	c.Helper()
	for _, sql := range queries {
		_, err := c.try(c.Context(), sql)
		c.wantDamage(sql, err)
	}
}

// repair runs verify --repair, after which the table t must have so many rows, and every query work.
func (c *client) repair(rows int) {
	c.Helper()
	options := verify.Options{Repair: true, Report: func(verify.Problem) error { return nil }}
	if _, err := verify.Tables(c.Context(), c.db.Catalog(), nil, options); err != nil {
		c.Fatal(err)
	}
	for _, sql := range indexedQueries {
		c.run(sql)
	}
	if got := c.run("SELECT note FROM t"); len(got) != rows {
		c.Errorf("%d rows are left, want %d", len(got), rows)
	}
}

func TestListedRowWhoseKeyHasGone(t *testing.T) {
	servertest.Each(t, testListedRowWhoseKeyHasGone)
	t.Run("cluster", func(t *testing.T) { testListedRowWhoseKeyHasGone(t, servertest.Cluster(t)) })
}

func testListedRowWhoseKeyHasGone(t *testing.T, url string) {
	for name, options := range rowStorage {
		t.Run(name, func(t *testing.T) {
			c := openLarge(t, url)
			c.createIndexed(options, 20)
			c.evict(func(what, _ string) bool { return what == "row" })
			c.wantDamageFrom(indexedQueries...)
			c.run("BEGIN")
			c.wantDamageFrom(indexedQueries...)
			c.run("ROLLBACK")
			_, err := c.walk()
			c.wantDamage("Walk", err)
			if rows := c.run("SELECT id FROM t WHERE id IN (8, 999)"); len(rows) != 1 {
				t.Errorf("the other rows gave %v", rows)
			}
			c.repair(19)
			c.run("DROP TABLE t")
		})
	}
}

func TestLostKeyOnAReplica(t *testing.T) {
	watched := servertest.StartSentinel(t)
	c := openLarge(t, watched.URL+"&read_replicas&wait_replicas=1&wait_timeout=30s")
	c.createIndexed("", 10)
	c.evict(func(what, _ string) bool { return what == "row" })
	c.wantDamageFrom(indexedQueries...)
}

func TestValueWhoseKeyHasGone(t *testing.T) {
	c := openLarge(t, servertest.Redis(t))
	c.createIndexed(rowStorage["columns"], 50)
	c.evict(func(what, key string) bool { return what == "row" && strings.HasSuffix(key, ":note") })
	c.wantDamageFrom(indexedQueries...)
}

func TestPairThatHasGoneFromTheListOfRows(t *testing.T) {
	c := openLarge(t, servertest.Redis(t))
	c.run("CREATE TABLE t (tag VARCHAR(9) NOT NULL, book INT NOT NULL, KEY (tag) USING HASH, KEY (book) USING HASH)")
	c.run("INSERT INTO t VALUES ('Go', 1), ('Go', 2)")
	view, table := c.table("t")
	tabletest.Do(c, c.db, "DEL", view.Keys(table).Index(table.Primary, nil))
	c.wantDamageFrom("SELECT tag FROM t WHERE book = 1")
}

func TestEntryThatOutlivesItsRowAndTheListOfRows(t *testing.T) {
	c := openLarge(t, servertest.Redis(t))
	c.createIndexed("", 50)
	c.evict(func(what, _ string) bool { return what == "row" || what == "all rows" })
	c.wantDamageFrom("SELECT note FROM t WHERE tag = 1", "SELECT note FROM t WHERE name = 'n7'")
}

func TestOrderedIndexThatHasGone(t *testing.T) {
	for index, queries := range map[string][]string{
		"all rows":               {"SELECT note FROM t", "SELECT COUNT(*) FROM t"},
		"sorted index by_sorted": {"SELECT note FROM t WHERE sorted = 7", "SELECT COUNT(*) FROM t WHERE sorted > 7"},
		"score index by_points":  {"SELECT note FROM t ORDER BY points LIMIT 1"},
		"geo index by_place":     {"SELECT note FROM t WHERE ST_Distance_Sphere(place, POINT(0, 1)) <= 100000"},
	} {
		for _, storage := range []string{"hash", "partitioned"} {
			t.Run(index+"/"+storage, func(t *testing.T) {
				c := openLarge(t, servertest.Redis(t))
				c.createIndexed(rowStorage[storage], 50)
				c.evict(func(what, _ string) bool { return what == index })
				c.wantDamageFrom(queries...)
				// Later writes make the key again, with their entries alone.
				for id := 51; id < 60; id++ {
					c.run("INSERT INTO t VALUES (" + indexedRow(id) + ")")
				}
				c.wantDamageFrom(queries...)
				if index == "all rows" {
					_, err := c.walk()
					c.wantDamage("Walk", err)
				}
				c.repair(59)
			})
		}
	}
}

func TestRowsThatComeAndGoAreNoDamage(t *testing.T) {
	for name, options := range rowStorage {
		t.Run(name, func(t *testing.T) {
			c := open(t, servertest.Redis(t))
			c.createIndexed(options, 50)
			done := make(chan struct{})
			var writing sync.WaitGroup
			defer writing.Wait()
			defer close(done)
			writer := c.twin()
			writing.Go(func() {
				for {
					_, deleted := writer.try(t.Context(), "DELETE FROM t WHERE id = 7")
					_, inserted := writer.try(t.Context(), "INSERT INTO t VALUES ("+indexedRow(7)+")")
					if err := errors.Join(deleted, inserted); err != nil {
						t.Error(err)
						return
					}
					select {
					case <-done:
						return
					default:
					}
				}
			})
			for range 15 {
				for _, sql := range indexedQueries {
					c.run(sql)
				}
				if _, err := c.walk(); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}
