package store_test

import (
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

// BenchmarkWrite reports the server's CPU time for the commonest writes, under 64 callers for each core.
func BenchmarkWrite(b *testing.B) {
	const rows, callers = 10_000, 64
	for name, op := range map[string]func(f fixture, n int) store.Op{
		"insert": func(f fixture, n int) store.Op { return f.insert("NULL", "new"+strconv.Itoa(n), "0") },
		"login": func(f fixture, n int) store.Op {
			op := f.update(0, add(2, 1))
			op.By, op.Key, op.Return = f.table.Indexes[0], schema.Row{value.Text(strconv.Itoa(n % rows))}, true
			return op
		},
		"rename": func(f fixture, n int) store.Op { return f.update(1+n%rows, set(1, "new"+strconv.Itoa(n))) },
	} {
		b.Run(name, func(b *testing.B) {
			server := servertest.StartRedis(b)
			db := tabletest.Connect(b, server.URL, "")
			ok(b, db.Catalog().Create(b.Context(), logins(), catalog.Options{}))
			f := fixture{db: db, view: must(db.Catalog().Refresh(b.Context()))}.on("login")
			var inserts []store.Op
			for n := range rows {
				inserts = append(inserts, f.insert("NULL", strconv.Itoa(n), "0"))
			}
			must(f.view.Writer().Apply(b.Context(), inserts...))
			var next atomic.Int64
			before := cpuTime(server.Do(b, "INFO", "cpu"))
			b.SetParallelism(callers)
			b.ResetTimer()
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					must(f.view.Writer().Apply(b.Context(), op(f, int(next.Add(1)))))
				}
			})
			used := cpuTime(server.Do(b, "INFO", "cpu")) - before
			b.ReportMetric(float64(used.Nanoseconds())/float64(b.N), "server-ns/op")
		})
	}
}
