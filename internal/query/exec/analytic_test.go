package exec_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/exec"
	"github.com/relkey/relkey/internal/sql/lower"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/sql/syntax"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

// counting starts a statement with a query n of the numbers a from 1 on, while a condition holds.
func counting(while string) string {
	return "WITH RECURSIVE n (a) AS (SELECT 1 UNION ALL SELECT a + 1 FROM n WHERE " + while + ") "
}

// compiled prepares SQL for a run with options that SQL has no words for.
func (c *client) compiled(sql string) *exec.Prepared {
	c.Helper()
	tree, err := syntax.Parse(script.Text(sql), syntax.Mode{})
	if err != nil {
		c.Fatal(err)
	}
	l := lower.New(tree)
	statement := l.Statement(tree.Node)
	if l.Err != nil {
		c.Fatal(l.Err)
	}
	return exec.Prepare(statement)
}

func TestWorkAcrossRowsCountsItsMemory(t *testing.T) {
	const large = "REPEAT('a', 9000 + a)"
	c := open(t, "mem:")
	env := c.env()
	env.MemoryLimit = megabyte
	for sql, purpose := range map[string]string{
		counting("a < 1000") + "SELECT COUNT(*) OVER (), x FROM (SELECT " + large + " x FROM n) d":                         "compute window functions",
		counting("a < 1000") + "SELECT LAG(" + large + ") OVER (ORDER BY a) FROM n":                                        "compute window functions",
		counting("a < 1000") + "SELECT a, COUNT(*) FROM n GROUP BY a, " + large + " WITH ROLLUP":                           "group rows",
		"WITH RECURSIVE n AS (SELECT 1 a UNION ALL SELECT a FROM n, (SELECT 1 UNION SELECT 2) two) SELECT COUNT(*) FROM n": "run a recursive query",
		"WITH RECURSIVE n AS (SELECT 1 a, SPACE(10000) s UNION SELECT a + 1, " + large + " FROM n) SELECT COUNT(*) FROM n": "run a recursive query",
		"SELECT * FROM JSON_TABLE(CONCAT('[', REPEAT('0,', 20000), '0]'), '$[*]' COLUMNS (a INT PATH '$')) j":              "take a JSON document apart",
	} {
		_, err := c.query(t.Context(), c.compiled(sql), env)
		if !errors.Is(err, fault.ErrLimit) || !strings.Contains(err.Error(), purpose) {
			t.Errorf("%s: got %v, want no memory to %s", sql, err, purpose)
		}
	}
	// One round, and one partition's results, are all that is held.
	for _, sql := range []string{
		"WITH RECURSIVE n AS (SELECT 1 a, SPACE(10000) s UNION ALL SELECT a + 1, " + large + " FROM n WHERE a < 1000) SELECT COUNT(s) FROM n",
		counting("a < 1000") + "SELECT COUNT(x) FROM (SELECT MAX(" + large + ") OVER (PARTITION BY a) x FROM n) d",
	} {
		if rows, err := c.query(t.Context(), c.compiled(sql), env); err != nil || rows[0] != "1000" {
			t.Errorf("%s: got %v and %v", sql, rows, err)
		}
	}
}

func TestRecursionStops(t *testing.T) {
	c := open(t, "mem:")
	c.run("SET max_recursive_iterations = 4294967295")
	if rows := c.run(counting("TRUE") + "SELECT a FROM n LIMIT 2000, 1"); !slices.Equal(rows, []string{"2001"}) {
		t.Errorf("with a LIMIT it gave %v", rows)
	}
	ctx := &endingContext{Context: t.Context(), questions: 500}
	if _, err := c.try(ctx, counting("TRUE")+"SELECT COUNT(*) FROM n"); !errors.Is(err, context.Canceled) {
		t.Errorf("without one it gave %v", err)
	}
}

// The context is asked after each fixed amount of work, so its questions measure that.
func TestSlidingFramesDoLinearWorkAndStop(t *testing.T) {
	const plenty = 1_000_000
	c := numbers(t, 4000)
	questions := func(call string, allowed int) (int, error) {
		ctx := &endingContext{Context: t.Context(), questions: allowed}
		_, err := c.try(ctx, "SELECT COUNT(x) FROM (SELECT "+call+" x FROM n) d")
		return allowed - ctx.questions, err
	}
	for _, function := range []string{"SUM(b)", "MIN(b)", "STD(b)"} {
		narrow, err1 := questions(function+" OVER (ORDER BY a ROWS 2 PRECEDING)", plenty)
		wide, err2 := questions(function+" OVER (ORDER BY a RANGE BETWEEN 1000 PRECEDING AND 1000 FOLLOWING)", plenty)
		if err := errors.Join(err1, err2); err != nil || wide > 2*narrow {
			t.Errorf("%s: work of %d for a narrow frame and %d for a wide one, with %v", function, narrow, wide, err)
		}
	}
	light, err := questions("SUM(b) OVER ()", plenty)
	if err != nil {
		t.Fatal(err)
	}
	// All further work of this one is in its window.
	if _, err := questions("SUM(LENGTH(REPEAT('a', 70000 + a))) OVER ()", light+100); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestPlaceholdersInWindowsAndAggregates(t *testing.T) {
	c := open(t, "mem:")
	rows := c.run(counting("a < 3")+`SELECT SUM(a * ?) OVER (ORDER BY a ROWS BETWEEN ? PRECEDING AND ? FOLLOWING),
		LAG(a, ?, ?) OVER (ORDER BY a), (SELECT GROUP_CONCAT(a ORDER BY a LIMIT ?, ?) FROM n)
		FROM n ORDER BY a OFFSET ? ROWS FETCH FIRST ? ROWS ONLY`,
		value.Int(10), value.Int(1), value.Int(0), value.Int(2), value.Int(-1), value.Int(1), value.Int(2), value.Int(1), value.Int(5))
	if want := []string{"30 | -1 | 2,3", "50 | 1 | 2,3"}; !slices.Equal(rows, want) {
		t.Errorf("got %q, want %q", rows, want)
	}
}

func TestAQueryThatIsClosedEarlyLeavesAllItsEffects(t *testing.T) {
	c := numbers(t, 2500)
	for sql, want := range map[string]string{
		"SELECT SQL_CALC_FOUND_ROWS a FROM n LIMIT 2000": "0 | 2500",
		"SELECT @n := @n + 1 FROM n":                     "2500 | 2500",
	} {
		c.run("SET @n = 0")
		res, err := c.session.Run(t.Context(), script.Text(sql))
		if err != nil {
			t.Fatal(err)
		}
		res.Close()
		if rows := c.run("SELECT @n, FOUND_ROWS()"); rows[0] != want {
			t.Errorf("%s: got %v, want %s", sql, rows, want)
		}
	}
}

// meddlingContext runs a function at one of the times that it is asked for its error.
type meddlingContext struct {
	context.Context
	questions atomic.Int64
	meddle    func()
}

func (c *meddlingContext) Err() error {
	if c.questions.Add(-1) == 0 {
		c.meddle()
	}
	return c.Context.Err()
}

func TestARepeatedWriteAssignsOnce(t *testing.T) {
	c := open(t, servertest.Redis(t))
	c.run("CREATE TABLE t (id INT PRIMARY KEY, v INT, s LONGTEXT)")
	c.run("INSERT INTO t VALUES (1, 0, '')")
	other := c.twin()
	// The long text has the context asked after the row has been read. Each question gets a turn.
	const write = "UPDATE t SET v = LAST_INSERT_ID(v + (@n := @n + 1)), s = LEFT(REPEAT('a', 100000 + v), 1)"
	for turn, before := int64(0), 1; before != 0; turn++ {
		c.run("UPDATE t SET v = 0")
		c.run("SET @n = 0")
		before = 0
		ctx := &meddlingContext{Context: t.Context(), meddle: func() {
			other.run("UPDATE t SET v = v + 10")
			before = 10
		}}
		ctx.questions.Store(turn + 1)
		got, err := c.try(ctx, write)
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, c.run("SELECT @n, v, LAST_INSERT_ID() FROM t")...)
		want := []string{fmt.Sprint("affected 1, id ", before+1), fmt.Sprintf("1 | %d | %[1]d", before+1)}
		if !slices.Equal(got, want) {
			t.Errorf("turn %d: got %q, want %q", turn, got, want)
		}
	}
}
