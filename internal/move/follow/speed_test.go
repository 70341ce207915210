//go:build linux

package follow_test

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/relkey/relkey/internal/move/transfer"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

var backlogRows = flag.Int("rows", 200_000, "rows in BenchmarkBacklog")

// benchmark runs measure with a follower that has taken its snapshot of an empty table and is not running.
func benchmark(b *testing.B, measure func(b *testing.B, r *rig, redis string)) {
	for _, kind := range kinds {
		b.Run(kind, func(b *testing.B) {
			for b.Loop() {
				redis := servertest.StartRedis(b).URL
				r := newRig(b, kind, redis)
				r.exec("CREATE TABLE login (id BIGINT PRIMARY KEY, name VARCHAR(255) UNIQUE, city VARCHAR(255), logins BIGINT, balance DECIMAL(38,2))",
					"CREATE INDEX by_logins ON login (logins)")
				r.follow().stop()
				measure(b, r, redis)
			}
		})
	}
}

// logins counts the copy's rows with one command.
func (r *rig) logins() int {
	return must(strconv.Atoi(tabletest.Do(r.t, r.db, "ZCARD", r.db.Space().Prefix()+"login:##rows")[0]))
}

// BenchmarkLag commits 1,000 rows a second, each by itself unless the writer is late,
// and times each from just before its INSERT until a reader that polls Redis sees it.
func BenchmarkLag(b *testing.B) {
	const changes = 10_000
	benchmark(b, func(b *testing.B, r *rig, redis string) {
		defer kill(r.spawn(redis))
		r.sync()
		sent, seen, start := make([]time.Time, changes), make([]time.Time, 0, changes), time.Now()
		due := func(i int) time.Time { return start.Add(time.Duration(i) * time.Millisecond) }
		var reader sync.WaitGroup
		reader.Go(func() {
			for ; len(seen) < changes && b.Context().Err() == nil; time.Sleep(time.Millisecond) {
				seen = append(seen, slices.Repeat([]time.Time{{}}, r.logins()-len(seen))...)
				for i := len(seen) - 1; i >= 0 && seen[i].IsZero(); i-- {
					seen[i] = time.Now()
				}
			}
		})
		for i := 0; i < changes; {
			time.Sleep(time.Until(due(i)))
			var rows []string
			for now := time.Now(); i < changes && !due(i).After(now); i++ {
				sent[i], rows = now, append(rows, fmt.Sprintf("(%d, 'user%[1]d', 'City', %d, 1.50)", i, i%1000))
			}
			r.exec("INSERT INTO login VALUES " + strings.Join(rows, ", "))
		}
		rate := changes / time.Since(start).Seconds()
		reader.Wait()
		lags := make([]float64, changes)
		for i := range lags {
			lags[i] = seen[i].Sub(sent[i]).Seconds() * 1000
		}
		slices.Sort(lags)
		b.ReportMetric(rate, "changes/s")
		b.ReportMetric(lags[changes/2], "p50-ms")
		b.ReportMetric(lags[changes*99/100], "p99-ms")
	})
}

// retireLog waits until PostgreSQL's slot no longer starts at what has been applied.
// Else the server would decode one backlog again in the time of the next.
func (r *rig) retireLog() {
	if r.kind != "postgres" {
		return
	}
	retired := "SELECT restart_lsn >= '" + r.ask("SELECT pg_current_wal_lsn()") + "' FROM pg_replication_slots WHERE slot_name = '" + r.slot() + "'"
	r.await("the slot to move on", func() bool {
		// A slot can only restart at a list of running transactions, which a checkpoint logs.
		r.exec("CHECKPOINT")
		return r.ask(retired) == "true"
	})
}

// BenchmarkBacklog compares a follower that catches up on transactions of 100 rows,
// first inserts and then updates of an indexed column, with an import of the same
// rows from the same server.
func BenchmarkBacklog(b *testing.B) {
	benchmark(b, func(b *testing.B, r *rig, redis string) {
		r.exec("CREATE VIEW hundred AS SELECT n FROM " + r.series(100))
		peak := 0
		drain := func(statement string) float64 {
			for i := 0; i < *backlogRows; i += 100 {
				r.exec(fmt.Sprintf(statement, i))
			}
			start := time.Now()
			follower := r.spawn(redis)
			r.sync()
			seconds := time.Since(start).Seconds()
			status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", follower.Process.Pid)))
			peak = max(peak, must(strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))))
			r.retireLog()
			_ = follower.Process.Signal(syscall.SIGTERM)
			_ = follower.Wait()
			return seconds
		}
		inserts := drain("INSERT INTO login SELECT n + %d, CONCAT('user', n + %[1]d), CONCAT('City ', n), (n * 7919 + %[1]d) %% 1000, n FROM hundred")
		updates := drain("UPDATE login SET logins = logins + 1 WHERE id > %d AND id <= %[1]d + 100")
		if r.snapshots() != 1 {
			b.Fatal("the rows did not come through the stream")
		}
		tabletest.Do(b, r.db, "FLUSHALL", "SYNC")
		start := time.Now()
		must(transfer.Import(b.Context(), r.db, []string{r.URL}, transfer.Options{}))
		imported := time.Since(start).Seconds()
		b.ReportMetric(float64(*backlogRows)/imported, "imported/s")
		b.ReportMetric(imported/inserts, "inserts/import")
		b.ReportMetric(imported/updates, "updates/import")
		b.ReportMetric(float64(peak)/1024, "peak-MB")
	})
}
