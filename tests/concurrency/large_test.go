package concurrency

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

var largeRows = flag.Int("rows", 100_000, "the rows that BenchmarkLargeWrite changes")

const largeTable = "CREATE TABLE big (id INT PRIMARY KEY, tenant INT NOT NULL, n INT NOT NULL, note VARCHAR(40), KEY (tenant, n))"

// fillLarge is one statement that inserts a multiple of 1,000 rows.
func fillLarge(rows int) string {
	return fmt.Sprintf(`INSERT INTO big
		WITH RECURSIVE s (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM s WHERE i < 999)
		SELECT a.i * 1000 + b.i, b.i, 1, 'a note' FROM s a, s b WHERE a.i < %d`, rows/1000)
}

func TestALargeWriteIsAllOrNothingAcrossAKill(t *testing.T) {
	t.Parallel()
	const update = "UPDATE big SET n = n + 1"
	rows, server := sized(21_000, 1_000_000), servertest.StartRedis(t)
	survivor := open(t, server.URL)
	execAll(t, survivor.sql, largeTable, fillLarge(rows))

	// The victim's requests stop at the proxy while its steps are under way.
	proxy, stopped, killed := servertest.StartProxy(t, server.URL), make(chan struct{}), make(chan struct{})
	stop := sync.OnceFunc(func() { close(stopped) })
	undo := "{" + survivor.namespace + "}:big:##undo"
	proxy.Watch(func() {
		if steps, _ := strconv.Atoi(server.Do(t, "HLEN", undo)); steps > rows/1000 {
			stop()
			<-killed
		}
	})
	victim := (&client{url: proxy.URL, namespace: survivor.namespace}).spawn(t, "holder", update)
	select {
	case <-stopped:
	case <-time.After(5 * patience):
		t.Fatal("the write has made no steps")
	}
	must(0, victim.Process.Kill())(t)
	_ = victim.Wait()
	proxy.Watch(func() {})
	close(killed)

	const totals = "SELECT COUNT(note), SUM(n) FROM big"
	must(0, expect(t.Context(), survivor.sql, totals, fmt.Sprint(rows, ",", rows)))(t)
	execAll(t, survivor.sql, update)
	must(0, expect(t.Context(), survivor.sql, totals, fmt.Sprint(rows, ",", 2*rows)))(t)
}

func TestLargeTransactionsOfDifferentRowsBothCommit(t *testing.T) {
	t.Parallel()
	// The first size locks the table at its commit, and the second before.
	for _, rows := range []int{1200, 2500} {
		c := open(t, servertest.Redis(t))
		execAll(t, c.sql, largeTable)
		var begun, ended sync.WaitGroup
		begun.Add(2)
		for writer := range 2 {
			values := make([]string, rows)
			for i := range values {
				values[i] = fmt.Sprintf("(%d, 1, 1, '')", 2*i+writer)
			}
			tx := must(c.sql.BeginTx(t.Context(), nil))(t)
			ended.Go(func() {
				_, first := tx.Exec("INSERT INTO big VALUES " + values[0])
				begun.Done()
				begun.Wait()
				_, rest := tx.Exec("INSERT INTO big VALUES " + strings.Join(values[1:], ","))
				if err := errors.Join(first, rest, tx.Commit()); err != nil {
					t.Errorf("%d rows: %v", rows, err)
				}
			})
		}
		ended.Wait()
		must(0, expect(t.Context(), c.sql, "SELECT COUNT(note) FROM big", strconv.Itoa(2*rows)))(t)
	}
}

// BenchmarkLargeWrite reports how long each statement takes, and from the SLOWLOG its slowest call.
func BenchmarkLargeWrite(b *testing.B) {
	server := servertest.StartRedis(b, "--slowlog-log-slower-than", "2000", "--slowlog-max-len", "100000")
	db := tabletest.Connect(b, server.URL, "")
	c, admin := newClient((*relkey.DB)(db), server.URL, ""), db.Conn()
	run := func(statement string) {
		if _, err := c.sql.ExecContext(b.Context(), statement); err != nil {
			b.Fatal(err)
		}
	}
	run(largeTable)
	for b.Loop() {
		for _, statement := range []string{fillLarge(*largeRows), "UPDATE big SET n = n + 1", "DELETE FROM big"} {
			// Emptying a long log is slow, and is logged itself.
			server.Do(b, "SLOWLOG", "RESET")
			server.Do(b, "SLOWLOG", "RESET")
			began := time.Now()
			run(statement)
			verb, _, _ := strings.Cut(strings.ToLower(statement), " ")
			b.ReportMetric(time.Since(began).Seconds(), verb+"-s")

			reply, err := admin.Read(b.Context(), admin.B().SlowlogGet().Count(-1).Build())
			entries, _ := reply.ToArray()
			if len(entries) == 0 {
				b.Fatal("the SLOWLOG has no entries: ", err)
			}
			micros := make([]int64, len(entries))
			for i, entry := range entries {
				fields, _ := entry.ToArray()
				micros[i], _ = fields[2].AsInt64()
			}
			slices.Sort(micros)
			b.ReportMetric(float64(micros[len(micros)/2])/1000, verb+"-median-ms")
			b.ReportMetric(float64(slices.Max(micros))/1000, verb+"-max-ms")
		}
	}
}
