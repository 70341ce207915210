package exec_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/admin/verify"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

const megabyte = 1 << 20

// liveBytes returns what the heap holds after a collection, which does not depend on timing.
func liveBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// stream reads a query to its end. It returns the number of rows, and the most bytes
// that were held at the first row and at every fiftieth.
func (c *client) stream(sql string) (rows, held int) {
	c.Helper()
	before := liveBytes()
	res, err := c.session.Run(c.Context(), script.Text(sql))
	if err != nil {
		c.Fatalf("%.200s: %v", sql, err)
	}
	defer res.Close()
	for ; ; rows++ {
		_, err := res.Next()
		if errors.Is(err, io.EOF) {
			return rows, held
		} else if err != nil {
			c.Fatalf("%.200s: %v", sql, err)
		}
		if rows%50 == 0 {
			held = max(held, liveBytes()-before)
		}
	}
}

func numbers(t *testing.T, rows int) *client {
	c := openLarge(t, servertest.Redis(t))
	c.run("CREATE TABLE n (a INT PRIMARY KEY, b INT, s LONGTEXT)")
	c.fill("n", rows, func(a int) string { return fmt.Sprintf("%d, %d, ''", a, -a) })
	return c
}

func listOf(item string, n int) string { return strings.Repeat(item+", ", n-1) + item }

func TestComputedValuesStream(t *testing.T) {
	const rows, large = 100, "REPEAT('a', 1000000 + a)"
	c := numbers(t, rows)
	for _, sql := range []string{
		"SELECT " + large + " FROM n ORDER BY a DESC",
		"SELECT " + large + " FROM n ORDER BY b LIMIT 500",
		"SELECT x FROM (SELECT " + large + " AS x FROM n ORDER BY b LIMIT 500) d",
		"SELECT " + large + " FROM n WHERE a <= 50 UNION ALL SELECT " + large + " FROM n WHERE a > 50",
		"SELECT MAX(" + large + ") FROM n GROUP BY a ORDER BY a",
		"SELECT x FROM (SELECT LEFT(" + large + ", 3) AS x, b FROM n LIMIT 500) d ORDER BY b",
	} {
		if got, held := c.stream(sql); got != rows || held > 30*megabyte {
			t.Errorf("%s gave %d rows and held %d MB", sql, got, held/megabyte)
		}
	}
}

func TestComputedValuesAreCounted(t *testing.T) {
	const large = "REPEAT('a', 16000000)"
	c := numbers(t, 20)
	var columns, assignments []string
	for i := range 20 {
		columns = append(columns, fmt.Sprintf("c%d LONGBLOB", i))
		assignments = append(assignments, fmt.Sprintf("c%d = %s", i, large))
	}
	c.run("CREATE TABLE wide (id INT PRIMARY KEY, " + strings.Join(columns, ", ") + ")")
	c.run("INSERT INTO wide (id) VALUES (1)")
	for sql, cause := range map[string]string{
		"SELECT " + listOf(large, 20):                                        "memory to compute a row",
		"SELECT FIELD('b', " + listOf(large, 20) + ")":                       "an expression needs more",
		"SELECT JSON_LENGTH(CONCAT('[', REPEAT('0,', 3000000), '0]'))":       "values",
		"UPDATE n SET s = " + large:                                          "memory to collect the rows to change",
		"UPDATE wide SET " + strings.Join(assignments, ", "):                 "memory to collect the rows to change",
		"INSERT INTO wide VALUES (2, " + listOf(large, 20) + ")":             "memory to compute a row",
		"INSERT INTO n SELECT * FROM n ON DUPLICATE KEY UPDATE s = " + large: "memory to collect the rows to change",
	} {
		_, err := c.try(t.Context(), sql)
		if !errors.Is(err, fault.ErrLimit) || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.60s: got %v, want %q", sql, err, cause)
		}
	}
}

func TestTopRowsNeedRoomOnlyForThemselves(t *testing.T) {
	c := numbers(t, 20)
	rows := c.run("SELECT a FROM n ORDER BY CONCAT(BINARY b, REPEAT('a', 16000000)) LIMIT 1")
	if len(rows) != 1 || rows[0] != "10" {
		t.Errorf("got %v", rows)
	}
}

func TestLargeRowsAfterSmallOnes(t *testing.T) {
	const small, large = 400, 70
	for name, options := range rowStorage {
		t.Run(name, func(t *testing.T) {
			if name != "hash" && !servertest.Long() {
				t.Skip("it takes seconds, and hashes cover both scripts")
			}
			c := openLarge(t, servertest.StartRedis(t).URL)
			c.createIndexed(options, small)
			for id := small + 1; id <= small+large; id++ {
				c.run("INSERT INTO t VALUES (" + strings.Replace(indexedRow(id), "'text'", "REPEAT('a', 1000000)", 1) + ")")
			}
			for _, sql := range []string{
				"SELECT note FROM t",
				"SELECT note FROM t WHERE ST_Distance_Sphere(place, POINT(0, 1)) <= 100000",
				"SELECT b.note FROM t a JOIN t b ON b.id = a.sorted WHERE a.sorted > 0",
				"SELECT b.note FROM t a JOIN t b ON b.name = CONCAT('n', a.sorted) WHERE a.sorted > 0",
			} {
				if rows, held := c.stream(sql); rows != small+large || held > 30*megabyte {
					t.Errorf("%s gave %d rows and held %d MB", sql, rows, held/megabyte)
				}
			}
			c.wantSmallBatches(small + large)
		})
	}
}

func (c *client) wantSmallBatches(want int) {
	c.Helper()
	batches, err := c.walk()
	rows := 0
	for _, batch := range batches {
		size := 0
		for _, row := range batch {
			size += row[2].Size()
		}
		if rows += len(batch); size > 10*megabyte {
			c.Errorf("Walk gave a batch of %d MB", size/megabyte)
		}
	}
	if err != nil || rows != want {
		c.Errorf("Walk gave %d rows and %v", rows, err)
	}
}

func TestVerifyReadsFewLargeRowsAtOnce(t *testing.T) {
	const rows = 10
	c := numbers(t, rows)
	c.run(fmt.Sprintf("UPDATE n SET s = REPEAT('a', %d)", megabyte))
	view, table := c.table("n")
	looks := make([]*store.Inspection, rows)
	for i := range looks {
		looks[i] = &store.Inspection{Reads: view.Upkeep().RowReads(table, schema.Row{value.Int(int64(i + 1))})}
	}
	if n, err := view.Upkeep().LookLeading(t.Context(), table, looks); err != nil || n < 1 || n > 3 {
		t.Errorf("it read %d rows, with %v", n, err)
	}
	summaries, err := verify.Tables(t.Context(), c.db.Catalog(), nil, verify.Options{})
	if err != nil || summaries[0].Rows != rows {
		t.Errorf("verify gave %+v and %v", summaries, err)
	}
}

// endingContext ends once it has been asked often enough, so that no clock is involved.
type endingContext struct {
	context.Context
	questions int
}

func (c *endingContext) Err() error {
	if c.questions--; c.questions < 0 {
		return context.Canceled
	}
	return nil
}

func TestLongComputationsStop(t *testing.T) {
	const text = "REPEAT('a', 20000)"
	c := numbers(t, 1)
	for _, expression := range []string{
		text + " LIKE CONCAT('%', REPEAT('a_', 1000), 'b%')",
		"REPEAT('a', 200000) REGEXP 'a{100}b'",
		"REGEXP_INSTR(REPEAT('a', 200000), 'a{100}b')",
		"REGEXP_SUBSTR(REPEAT('a', 200000), 'a{100}b')",
		"REGEXP_REPLACE(REPEAT('a', 4000), 'a*b|a', '')",
		"JSON_CONTAINS(CONCAT('[', REPEAT('0,', 3000), '1]'), CONCAT('[', REPEAT('1,', 3000), '1]'))",
		"JSON_CONTAINS_PATH(CONCAT('[', REPEAT('0,', 30000), '1]'), 'all', " + listOf("'$[1]'", 300) + ")",
		"FIELD(CONCAT('b', SPACE(100000), 'c'), " + listOf("'b'", 300) + ")",
		"CONCAT(" + listOf("MD5("+text+")", 500) + ")",
	} {
		ctx := &endingContext{Context: t.Context(), questions: 30}
		if _, err := c.try(ctx, "SELECT "+expression); !errors.Is(err, context.Canceled) {
			t.Errorf("%.70s: got %v", expression, err)
		}
	}
}

func TestSearchesInLongTextDoLinearWork(t *testing.T) {
	const text, part = "REPEAT('a', 200000)", "REPEAT('Á', 20000)"
	c := numbers(t, 1)
	for expression, want := range map[string]string{
		text + " LIKE CONCAT('%', " + part + ", 'b%')":                       "0",
		text + " LIKE CONCAT('%', " + part + ", 'b')":                        "0",
		"CONCAT(" + text + ", 'bc') LIKE CONCAT('%', " + part + ", 'b%')":    "1",
		"LOCATE(CONCAT(REPEAT('A', 20000), 'b'), CONCAT(" + text + ", 'B'))": "180001",
		"FIND_IN_SET(" + text + ", REPEAT('a,', 100000))":                    "0",
	} {
		// The context is asked after each fixed amount of work.
		ctx := &endingContext{Context: t.Context(), questions: 200}
		if rows, err := c.try(ctx, "SELECT "+expression); err != nil || rows[0] != want {
			t.Errorf("%s: got %v and %v, want %s", expression, rows, err, want)
		}
	}
}

func TestHugeStatements(t *testing.T) {
	c := numbers(t, 300)
	c.run("UPDATE n SET s = CONCAT('it''s ', a)")
	var ids, texts []string
	for i := 1; i <= 200; i++ {
		ids = append(ids, fmt.Sprint(2*i))
		texts = append(texts, fmt.Sprintf(`'IT\'S %d'`, 2*i))
	}
	evenIDs, evenTexts := strings.Join(ids, ", "), strings.Join(texts, ",/* a comment */")
	for condition, want := range map[string]string{
		"a IN (" + evenIDs + ")":                                 "150",
		"a NOT IN (" + evenIDs + ", 1)":                          "149",
		"a IN (" + evenIDs + ", 1 + 2, '5')":                     "152",
		"s IN (" + evenTexts + ") AND a IN (" + evenIDs + ", 1)": "150",
		strings.Repeat("a > 0 AND ", 1500) + "a > 290":           "10",
	} {
		if rows := c.run("SELECT COUNT(*) FROM n WHERE " + condition); rows[0] != want {
			t.Errorf("%.40s: got %v, want %s", condition, rows, want)
		}
	}
	rows := c.run("SELECT ?, 4 IN ("+evenIDs+"), ?", value.Int(7), value.Int(8))
	if rows[0] != "7 | 1 | 8" {
		t.Errorf("placeholders around a long list gave %v", rows)
	}
	for _, sql := range []string{
		"SELECT 1 IN (" + listOf("1", 500_000) + ")",
		"SELECT " + listOf("1", 10_001),
		"SELECT a FROM n GROUP BY " + listOf("a", 10_001),
		"SELECT 'a' REGEXP REPEAT('a', 40000)",
		"SELECT JSON_EXTRACT('1', CONCAT('$', REPEAT('[0]', 1001)))",
	} {
		if _, err := c.try(t.Context(), sql); !errors.Is(err, fault.ErrLimit) {
			t.Errorf("%.40s: got %v", sql, err)
		}
	}
}

func TestLongListsAreLean(t *testing.T) {
	const items, bytesEach = 20_000, 400
	c := numbers(t, 2000)
	ids := make([]string, items)
	for i := range ids {
		ids[i] = fmt.Sprint(i)
	}
	if rows, held := c.stream("SELECT b FROM n WHERE a IN (" + strings.Join(ids, ",") + ")"); held > items*bytesEach {
		t.Errorf("%d rows held %d bytes for each item of the list", rows, held/items)
	}
}

func TestTransactionsCheckMoreThanTheyKeep(t *testing.T) {
	if !servertest.Long() {
		t.Skip("it writes 400 MB")
	}
	const rows = 400
	c := openLarge(t, servertest.StartRedis(t).URL)
	c.run("CREATE TABLE t (id INT PRIMARY KEY, s LONGBLOB)")
	for id := range rows {
		c.run(fmt.Sprintf("INSERT INTO t VALUES (%d, REPEAT('a', %d))", id, megabyte))
	}
	c.run("BEGIN")
	if got, held := c.stream("SELECT b.s FROM t a JOIN t b ON b.id = a.id + 0"); got != rows || held > 300*megabyte {
		t.Errorf("got %d rows and held %d MB", got, held/megabyte)
	}
	c.run("DELETE FROM t WHERE id = 1")
	c.twin().run("UPDATE t SET s = 'b' WHERE id = 399")
	if _, err := c.try(t.Context(), "COMMIT"); !errors.Is(err, fault.ErrConflict) {
		t.Errorf("the commit gave %v", err)
	}
}
