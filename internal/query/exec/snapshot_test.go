package exec_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

// The tables have every kind of index, and the queries every way to read one.
const (
	movingTable = `CREATE TABLE t (
		id INT PRIMARY KEY, u INT, a INT, b INT, s INT, c INT, d INT, p POINT NOT NULL, note TEXT,
		%s KEY (a, b), KEY (b) USING HASH, KEY (s) COMMENT 'relkey: kind=score',
		KEY (c) COMMENT 'relkey: kind=bitmap', KEY (d) USING HASH, SPATIAL KEY (p)) %s`
	movingRows = 1300
)

var movingQueries = strings.Split(`SELECT * FROM t ORDER BY id
SELECT id FROM t WHERE id BETWEEN 200 AND 900 ORDER BY id DESC
SELECT id, note FROM t WHERE id IN (1, 2, 3, 50, 700, 1301, 1302, 1350) ORDER BY id
SELECT id, u FROM t WHERE u IN (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12) ORDER BY u
SELECT id FROM t WHERE u = 5 OR id = 9 OR a = 3 ORDER BY id
SELECT a, b, id FROM t ORDER BY a, b, id
SELECT a, id, note FROM t WHERE a > 5 ORDER BY a DESC, b DESC, id DESC LIMIT 40
SELECT a, b, id FROM t ORDER BY a DESC, b, id LIMIT 300
SELECT id FROM t ORDER BY id LIMIT 5 OFFSET 1000
SELECT s FROM t WHERE s >= 0 ORDER BY s LIMIT 30 OFFSET 500
SELECT s, id FROM t ORDER BY s, id
SELECT s, id FROM t ORDER BY s DESC, id LIMIT 200
SELECT s FROM t WHERE s BETWEEN 3 AND 30 ORDER BY s DESC
SELECT id, note FROM t WHERE b = 1 ORDER BY id
SELECT id, note FROM t WHERE c = 2 ORDER BY id
SELECT COUNT(*) FROM t
SELECT COUNT(*) FROM t WHERE a BETWEEN 2 AND 7
SELECT COUNT(*) FROM t WHERE b = 0
SELECT COUNT(*) FROM t WHERE c IN (0, 1)
SELECT COUNT(*) FROM t WHERE s > 10
SELECT id FROM t WHERE b = 1 AND d = 2 ORDER BY id
SELECT id FROM t WHERE b = 1 AND c = 0 ORDER BY id DESC LIMIT 20
SELECT id FROM t ORDER BY ST_Distance_Sphere(p, POINT(10, 10)) LIMIT 25
SELECT x.id, y.id FROM t x JOIN t y ON y.id = x.u WHERE x.a = 4 ORDER BY x.id
SELECT x.id, (SELECT COUNT(*) FROM t y WHERE y.a = x.a) FROM t x WHERE x.id < 30 ORDER BY x.id
SELECT tag, item FROM l ORDER BY tag, item
SELECT tag FROM l WHERE item = 7 ORDER BY tag
SELECT COUNT(*) FROM l WHERE tag = 'a'
SELECT id FROM t WHERE id IN (SELECT item FROM l WHERE tag = 'a') AND id IN (SELECT item FROM l WHERE tag = 'b') ORDER BY id
SELECT id FROM t WHERE id IN (SELECT item FROM l WHERE tag = 'a') AND id NOT IN (SELECT item FROM l WHERE tag = 'c') ORDER BY id LIMIT 9
SELECT id FROM t WHERE id IN (SELECT item FROM l WHERE tag IN ('b', 'c')) ORDER BY id DESC LIMIT 15`, "\n")

// mover makes random changes.
type mover struct {
	*client
	*rand.Rand
}

func (m mover) orNull(n int) string {
	if m.IntN(12) == 0 {
		return "NULL"
	}
	return fmt.Sprint(m.IntN(n))
}

func (m mover) row(id int) string {
	return fmt.Sprintf("%d, %d, %s, %s, %s, %s, %d, POINT(%f, %f), 'n%d'", id, id, m.orNull(12), m.orNull(3), m.orNull(40),
		m.orNull(3), m.IntN(3), 20*m.Float64(), 20*m.Float64(), m.IntN(1000))
}

func (m mover) pair() string { return fmt.Sprintf("'%c', %d", 'a'+m.IntN(3), 1+m.IntN(500)) }

func (m mover) change() {
	id := 1 + m.IntN(movingRows+100)
	if m.IntN(3) == 0 {
		id = 1 + m.IntN(12)
	}
	statements := []string{
		"REPLACE INTO t VALUES (" + m.row(id) + ")",
		fmt.Sprintf("DELETE FROM t WHERE id = %d", id),
		fmt.Sprintf("UPDATE t SET s = s + %d, note = 'moved' WHERE id = %d", m.IntN(9)-4, id),
		fmt.Sprintf("UPDATE IGNORE t SET u = %s, a = %s, c = %s WHERE id = %d", m.orNull(14), m.orNull(12), m.orNull(3), id),
		"INSERT IGNORE INTO l VALUES (" + m.pair() + "), (" + m.pair() + ")",
		fmt.Sprintf("DELETE FROM l WHERE tag = '%c' AND item = %d LIMIT 1", 'a'+m.IntN(3), 1+m.IntN(500)),
	}
	sql := statements[m.IntN(len(statements))]
	if _, err := m.try(m.Context(), sql); err != nil {
		m.Errorf("%s: %v", sql, err)
	}
}

// Rows change before every request that the reader sends, and so between any two pages.
func TestEveryWayToReadGivesTheSnapshot(t *testing.T) {
	for name, shape := range map[string]struct{ unique, options, link string }{
		"hash":       {"UNIQUE (u),", "", "PRIMARY KEY (tag, item)"},
		"json":       {"UNIQUE (u),", "COMMENT='relkey: layout=json ttl=1h'", "KEY (tag), KEY (item)"},
		"partitions": {"KEY (u),", "PARTITION BY KEY (id) PARTITIONS 3", "PRIMARY KEY (tag, item)"},
	} {
		t.Run(name, func(t *testing.T) {
			url := proxiable(t)
			m := mover{open(t, url), rand.New(rand.NewPCG(1, 7))}
			m.run(fmt.Sprintf(movingTable, shape.unique, shape.options))
			m.run("CREATE TABLE l (tag VARCHAR(9) NOT NULL, item INT NOT NULL, " + shape.link + ")")
			for id := 1; id <= movingRows; id++ {
				// One statement cannot write to several partitions.
				m.run("INSERT INTO t VALUES (" + m.row(id) + ")")
			}
			pairs := make([]string, movingRows)
			for i := range pairs {
				pairs[i] = "(" + m.pair() + ")"
			}
			m.run("INSERT IGNORE INTO l VALUES " + strings.Join(pairs, ","))
			want := make([][]string, len(movingQueries))
			for i, sql := range movingQueries {
				want[i] = m.run(sql)
			}

			proxy := servertest.StartProxy(t, url)
			reader := connect(t, proxy.URL, m.db.Space().Namespace())
			reader.run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
			reader.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
			var moving sync.Mutex
			proxy.Watch(func() {
				moving.Lock()
				defer moving.Unlock()
				for range 3 {
					m.change()
				}
			})
			for i, sql := range movingQueries {
				if got := reader.run(sql); !slices.Equal(got, want[i]) {
					t.Errorf("%s\n got %.300q\nwant %.300q", sql, fmt.Sprint(got), fmt.Sprint(want[i]))
				}
			}
			proxy.Watch(func() {})
			moving.Lock()
			defer moving.Unlock()

			reader.run("COMMIT")
			if slices.Equal(reader.run(movingQueries[0]), want[0]) {
				t.Error("nothing has changed")
			}
		})
	}
}

func TestAStatementIsOneMomentWhileAmountsMove(t *testing.T) {
	servertest.Each(t, func(t *testing.T, url string) {
		c := open(t, url)
		c.run("CREATE TABLE t (id INT PRIMARY KEY, n INT NOT NULL, KEY (n))")
		c.fill("t", 600, func(id int) string { return fmt.Sprintf("%d, 10", id) })
		done := make(chan struct{})
		var writers sync.WaitGroup
		writers.Go(func() {
			for w, i := c.twin(), int64(0); ; i++ {
				select {
				case <-done:
					return
				default:
				}
				from, to := value.Int(1+i*7%300), value.Int(301+i*11%300)
				if _, err := w.try(t.Context(), "UPDATE t SET n = n + IF(id = ?, -1, 1) WHERE id IN (?, ?)", from, from, to); err != nil {
					t.Error(err)
				}
			}
		})
		for range 5 {
			got := c.run("SELECT (SELECT SUM(n) FROM t), (SELECT COUNT(*) FROM t a JOIN t b USING (id) WHERE a.n <> b.n)")
			if got[0] != "6000 | 0" {
				t.Error(got)
			}
		}
		close(done)
		writers.Wait()
	})
}
