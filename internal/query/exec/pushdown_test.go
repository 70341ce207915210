package exec_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

// orders makes a table in which a tenth of the rows are paid, in several spellings, and many share their day.
func orders(t *testing.T, key string, rows int) *client {
	c := openLarge(t, servertest.Redis(t))
	c.run(`CREATE TABLE t (id INT, code VARCHAR(9), shop INT, day INT, state VARCHAR(9), n DECIMAL(6,2), KEY (shop, day), ` +
		`PRIMARY KEY (` + key + `)) COLLATE utf8mb4_general_ci`)
	states := append([]string{"'paid'", "'PAÍD '", "NULL"}, slices.Repeat([]string{"'new'"}, 17)...)
	c.fill("t", rows, func(i int) string {
		return fmt.Sprintf("%d, 'C:%d', %d, %d, %s, %d.50", i-20, i, i%2, i/50, states[i*7%len(states)], i%30)
	})
	return c
}

// scripted returns a query's rows, and how many of its commands were scripts and how many fetched a row.
func (c *client) scripted(sql string, args ...value.Value) (rows []string, scripts, fetches int) {
	c.Helper()
	trace := c.traced(func(ctx context.Context) (err error) {
		rows, err = c.try(ctx, sql, args...)
		return err
	})
	for _, words := range trace.Recorded() {
		if strings.HasPrefix(words[0], "EVAL") {
			scripts++
		} else if slices.Contains([]string{"HGET", "HMGET"}, words[0]) && !strings.Contains(words[1], "##") {
			fetches++
		}
	}
	return rows, scripts, fetches
}

func TestTheServerFiltersAsTheClientWould(t *testing.T) {
	for _, key := range []string{"id", "code", "code, id"} {
		c := orders(t, key, 1300)
		for _, sql := range []string{
			"SELECT * FROM t WHERE state = 'paid' ORDER BY " + key,
			"SELECT code, n FROM t WHERE shop = 0 AND state = 'Paid' ORDER BY day DESC LIMIT 10",
			"SELECT code FROM t WHERE shop = 0 AND state = 'paid' ORDER BY day DESC",
			"SELECT id FROM t WHERE shop = 1 AND day > 3 AND state = 'paid' ORDER BY day LIMIT 7, 20",
			"SELECT id FROM t WHERE state IS NULL AND n * 2 > 10 ORDER BY " + key,
			"SELECT COUNT(*), SUM(n) FROM t WHERE n < 2 OR state <> 'new' AND n > 25",
		} {
			got, scripts, _ := c.scripted(sql)
			// A transaction tests every row itself.
			c.run("BEGIN")
			want := c.run(sql)
			c.run("ROLLBACK")
			if len(want) == 0 || !slices.Equal(got, want) || scripts == 0 {
				t.Errorf("with the key (%s), %s gave in %d scripts\n%v, want\n%v", key, sql, scripts, got, want)
			}
		}
	}
}

func TestTheServerFiltersOnlyWhileFewRowsPass(t *testing.T) {
	c := orders(t, "id", 400)
	const sql = "SELECT n FROM t WHERE state = ? ORDER BY id LIMIT 10"
	for i, step := range []struct {
		state            string
		scripts, fetches bool
	}{{"paid", true, false}, {"new", true, false}, {"new", false, true}, {"paid", true, true}, {"paid", true, false}} {
		rows, scripts, fetches := c.scripted(sql, value.Text(step.state))
		if len(rows) != 10 || scripts > 0 != step.scripts || fetches > 0 != step.fetches {
			t.Errorf("run %d gave %d rows by %d scripts and %d fetches", i, len(rows), scripts, fetches)
		}
	}
}

// Programs ask for all rows by such limits, which must not overflow as the rounds grow.
func TestAFilteredScanTakesAHugeLimit(t *testing.T) {
	c := orders(t, "id", 4000)
	const sql = "SELECT id FROM t WHERE state = 'paid'"
	want, most, _ := c.scripted(sql)
	for _, limit := range []uint64{1<<53 - 1, 1 << 59, 1e18 - 1, math.MaxUint64} {
		got, scripts, _ := c.scripted(fmt.Sprintf("%s LIMIT %d", sql, limit))
		if !slices.Equal(got, want) || scripts > most {
			t.Errorf("LIMIT %d gave %d rows in %d scripts, want %d in %d", limit, len(got), scripts, len(want), most)
		}
	}
}

func TestTheServerDoesNotFilterForACrowd(t *testing.T) {
	const sql, callers, rounds = "SELECT n FROM t WHERE state = 'paid' ORDER BY id LIMIT 10", 16, 10
	c := orders(t, "id", 400)
	var pipelined atomic.Int64
	var crowd sync.WaitGroup
	for range callers {
		crowd.Go(func() {
			for range rounds {
				if _, _, fetches := c.twin().scripted(sql); fetches > 0 {
					pipelined.Add(1)
				}
			}
		})
	}
	crowd.Wait()
	if pipelined.Load() == 0 {
		t.Error("every query was left to the server")
	}
}

func TestAFilteredScanKeepsItsMoment(t *testing.T) {
	c := orders(t, "id", 14_000)
	const sql = "SELECT id, n FROM t WHERE state = 'paid' ORDER BY id"
	want := c.run(sql)
	res, err := c.session.Run(t.Context(), script.Text(sql))
	if err != nil {
		t.Fatal(err)
	}
	c.twin().run("UPDATE t SET state = IF(state = 'new', 'paid', 'new') WHERE id > 13900")
	if got, err := drain(res); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %d rows and %v, want the %d that there were at the start", len(got), err, len(want))
	}
}

func TestAFilteredScanNoticesLostKeys(t *testing.T) {
	for _, lost := range []string{"t:5", "t:#by:shop"} {
		c := orders(t, "id", 100)
		const sql = "SELECT n FROM t WHERE shop = 1 AND state = 'paid'"
		c.run(sql)
		conn := c.db.Conn()
		if _, err := conn.WriteMany(t.Context(), conn.B().Unlink().Key(c.db.Space().Prefix()+lost).Build()); err != nil {
			t.Fatal(err)
		}
		c.wantDamageFrom(sql)
	}
}
