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

	"github.com/relkey/relkey/internal/admin/verify"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

var manyRows = flag.Int("rows", 3000, "rows in the test of a killed index build, and in the SLOWLOG benchmark")

const (
	builderURL = "RELKEY_TEST_BUILDER_URL"
	createBig  = "CREATE TABLE big (id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(20), n INT"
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

// fill inserts rows into the table big. Its columns are id, name, n, and then any
// number that take what rest gives.
func fill(t testing.TB, db *core.DB, rows int, rest func(id int64) schema.Row) {
	v := must(db.Catalog().Refresh(t.Context()))(t)
	table := must(v.Table("big"))(t)
	for from := 1; from <= rows; from += 500 {
		var ops []store.Op
		for id := int64(from); id < int64(min(from+500, rows+1)); id++ {
			row := append(schema.Row{value.Int(id), value.Text(fmt.Sprint("name", id)), value.Int(id % 97)}, rest(id)...)
			ops = append(ops, store.Op{Kind: store.Insert, Table: table, Row: row})
		}
		must(v.Writer().Apply(t.Context(), ops...))(t)
	}
}

func noMore(int64) schema.Row { return nil }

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
	sqlrun.Must(t, db, createBig+")")
	fill(t, db, *manyRows, noMore)

	var writer sync.WaitGroup
	var done atomic.Bool
	writes, stop := 0, func() { done.Store(true); writer.Wait() }
	defer stop()
	engine := frontend.NewEngine(tabletest.Connect(t, url, ""))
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
