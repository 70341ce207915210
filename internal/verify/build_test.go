package verify_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/schema"
	"github.com/relkey/relkey/internal/servertest"
	"github.com/relkey/relkey/internal/sqlfront"
	"github.com/relkey/relkey/internal/store"
	"github.com/relkey/relkey/internal/tabletest"
	"github.com/relkey/relkey/internal/tabletest/sqlrun"
	"github.com/relkey/relkey/internal/value"
	"github.com/relkey/relkey/internal/verify"
)

var manyRows = flag.Int("rows", 6000, "rows in the test of a killed index build, and in the SLOWLOG benchmark")

const (
	builderURL = "RELKEY_TEST_BUILDER_URL"
	addIndex   = "ALTER TABLE big ADD KEY by_n (n)"
)

func must[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

// fillBig makes the table big, with the given keys, and its rows.
func fillBig(t testing.TB, db *core.DB, keys string) {
	sqlrun.Must(t, db, "CREATE TABLE big (id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(20), n INT"+keys+")")
	v := must(db.Catalog().Refresh(t.Context()))(t)
	table := must(v.Table("big"))(t)
	for from := 1; from <= *manyRows; from += 1000 {
		var ops []store.Op
		for id := int64(from); id < int64(min(from+1000, *manyRows+1)); id++ {
			ops = append(ops, store.Op{Kind: store.Insert, Table: table, Row: schema.Row{value.Int(id), value.Text(fmt.Sprint("name", id)), value.Int(id % 97)}})
		}
		must(v.Apply(t.Context(), ops...))(t)
	}
}

// TestBuilderProcess is the process that TestKilledBuild kills.
func TestBuilderProcess(t *testing.T) {
	if os.Getenv(builderURL) == "" {
		t.Skip("TestKilledBuild starts it")
	}
	sqlrun.Must(t, tabletest.Connect(t, os.Getenv(builderURL), ""), addIndex)
}

// killBuilder starts a build in another process, kills that a third of the way
// through, and reports whether the build is left unfinished.
func killBuilder(t *testing.T, db *core.DB, url string) bool {
	builder := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestBuilderProcess$")
	builder.Env = append(os.Environ(), builderURL+"="+url)
	must(0, builder.Start())(t)
	ended, entries := make(chan error, 1), 0
	go func() { ended <- builder.Wait() }()
	for ; entries < *manyRows/3 && len(ended) == 0; time.Sleep(time.Millisecond) {
		entries = must(strconv.Atoi(tabletest.Do(t, db, "ZCARD", "big:#by:by_n")[0]))(t)
	}
	_ = builder.Process.Kill()
	t.Logf("the builder ended with %v", <-ended)
	table := must(must(db.Catalog().Refresh(t.Context()))(t).Table("big"))(t)
	if len(table.Indexes) == 0 {
		t.Fatal("the builder has not started")
	}
	t.Logf("killed the builder at %d entries", entries)
	return table.Indexes[0].State == schema.Building
}

func TestKilledBuild(t *testing.T) {
	url := servertest.StartRedis(t).URL
	db := tabletest.Connect(t, url, "")
	fillBig(t, db, "")

	var writer sync.WaitGroup
	var done atomic.Bool
	writes, stop := 0, func() { done.Store(true); writer.Wait() }
	defer stop()
	engine := sqlfront.NewEngine(tabletest.Connect(t, url, ""))
	writer.Go(func() {
		for r := rand.New(rand.NewPCG(1, 2)); !done.Load(); writes++ {
			id := strconv.Itoa(1 + r.IntN(*manyRows))
			sql := pick(r, "UPDATE big SET n = n + 1 WHERE id = "+id, "DELETE FROM big WHERE id = "+id, "INSERT INTO big (n) VALUES ("+id+")")
			if _, err := sqlrun.Try(context.Background(), engine, sql); err != nil {
				t.Errorf("%s: %v", sql, err)
			}
		}
	})
	for !killBuilder(t, db, url) {
		sqlrun.Must(t, db, "ALTER TABLE big DROP KEY by_n")
	}
	sqlrun.Must(t, db, addIndex)
	summary := must(verify.Tables(t.Context(), db.Catalog(), nil, verify.Options{Report: func(p verify.Problem) error { return errors.New(p.String()) }}))(t)[0]
	stop()
	t.Logf("%d rows verified, beside %d writes", summary.Rows, writes)
	rows, entries := tabletest.Do(t, db, "ZCARD", "big:##rows"), tabletest.Do(t, db, "ZCARD", "big:#by:by_n")
	if summary.Sound["by_n"] < int64(*manyRows/3) || !slices.Equal(rows, entries) {
		t.Errorf("%d entries were checked; %s rows have %s entries", summary.Sound["by_n"], rows, entries)
	}
}

// BenchmarkSlowestCall reads from the SLOWLOG how long one call of each job keeps the
// server. The log counts wall time, so run it on an idle machine.
func BenchmarkSlowestCall(b *testing.B) {
	const (
		keys  = ", UNIQUE (name), KEY (n) USING HASH, KEY (n) COMMENT 'relkey: kind=score'"
		limit = 10_000 // microseconds
	)
	db := tabletest.Connect(b, servertest.StartRedis(b, "--slowlog-log-slower-than", "200", "--slowlog-max-len", "1000000").URL, "")
	c := db.Conn()
	took := map[string][]int64{}
	measure := func(job string, run func()) {
		must(c.Write(b.Context(), c.B().SlowlogReset().Build()))(b)
		run()
		reply := must(c.Read(b.Context(), c.B().SlowlogGet().Count(-1).Build()))(b)
		for _, entry := range must(reply.ToArray())(b) {
			took[job] = append(took[job], must(must(entry.ToArray())(b)[2].AsInt64())(b))
		}
	}
	verifyAll := func(repair bool) {
		must(verify.Tables(b.Context(), db.Catalog(), nil, verify.Options{Repair: repair}))(b)
	}
	for b.Loop() {
		fillBig(b, db, keys)
		measure("build", func() { sqlrun.Must(b, db, addIndex) })
		measure("verify", func() { verifyAll(false) })
		tabletest.Do(b, db, "UNLINK", "big:#by:by_n")
		measure("repair", func() { verifyAll(true) })
		measure("truncate", func() { sqlrun.Must(b, db, "TRUNCATE big") })
		sqlrun.Must(b, db, "DROP TABLE big")
		fillBig(b, db, keys)
		measure("drop", func() { sqlrun.Must(b, db, "DROP TABLE big") })
	}
	for job, micros := range took {
		slices.Sort(micros)
		within, _ := slices.BinarySearch(micros, limit+1)
		b.ReportMetric(float64(micros[len(micros)/2])/1000, job+"-median-ms")
		b.ReportMetric(float64(micros[len(micros)-1])/1000, job+"-max-ms")
		b.ReportMetric(100*float64(len(micros)-within)/float64(len(micros)), job+"-%-over-10ms")
	}
}
