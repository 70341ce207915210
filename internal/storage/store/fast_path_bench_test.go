//go:build unix

package store_test

import (
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

const turnRows, turnCallers, batchRows = 3200, 64, 400

// A workload prepares a table, and returns one turn of work on turnRows rows.
type workload func(b *testing.B, db *core.DB, def schema.Definition) (turn func(round int))

// BenchmarkFastPaths gives the median CPU time for a row with each fast path on and off, which take turns.
func BenchmarkFastPaths(b *testing.B) {
	for _, c := range []struct {
		name, off string
		work      workload
	}{
		{"insert", store.UnknownFeature, concurrently(insertUser)},
		{"many", store.UnknownFeature, insertMany},
		{"login", store.UnknownFeature, concurrently(logIn)},
		{"unique", store.UnknownFeature, concurrently(findByName)},
		{"follow", store.UnknownFeature, followUpdates},
		{"import", store.UnknownFeature, importRows(false)},
		{"replace", store.UnknownOncePublished, importRows(true)},
	} {
		b.Run(c.name, func(b *testing.B) {
			on, off := newContender(b, c.work, ""), newContender(b, c.work, c.off)
			for round := 1; b.Loop(); round++ {
				on.measure(b, round)
				off.measure(b, round)
			}
			on.report(b, "on")
			off.report(b, "off")
		})
	}
}

type contender struct {
	server                 *servertest.Server
	turn                   func(round int)
	serverTime, clientTime []time.Duration
}

func newContender(b *testing.B, work workload, comment string) *contender {
	def := logins()
	def.Comment = comment
	c := &contender{server: servertest.StartRedis(b)}
	c.turn = work(b, tabletest.Connect(b, c.server.URL, ""), def)
	c.turn(0)
	return c
}

func (c *contender) measure(b *testing.B, round int) {
	server, client := cpuTime(c.server.Do(b, "INFO", "cpu")), ownCPUTime()
	c.turn(round)
	c.clientTime = append(c.clientTime, ownCPUTime()-client)
	c.serverTime = append(c.serverTime, cpuTime(c.server.Do(b, "INFO", "cpu"))-server)
}

func (c *contender) report(b *testing.B, name string) {
	for side, times := range map[string][]time.Duration{"server": c.serverTime, "client": c.clientTime} {
		slices.Sort(times)
		b.ReportMetric(float64(times[len(times)/2].Nanoseconds())/turnRows, name+"-"+side+"-ns/row")
	}
}

func users(f fixture) (rows []schema.Row) {
	for n := range turnRows {
		rows = append(rows, f.row(strconv.Itoa(n+1), "u"+strconv.Itoa(n), strconv.Itoa(n*7919%1000), "2020-01-01"))
	}
	return rows
}

func withUsers(b *testing.B, db *core.DB, def schema.Definition) fixture {
	ok(b, db.Catalog().Create(b.Context(), def, catalog.Options{}))
	f := fixture{db: db, view: must(db.Catalog().Refresh(b.Context()))}.on(def.Name)
	var ops []store.Op
	for _, row := range users(f) {
		ops = append(ops, store.Op{Kind: store.Insert, Table: f.table, Row: row})
	}
	must(f.view.Writer().Apply(b.Context(), ops...))
	return f
}

func concurrently(call func(b *testing.B, f fixture, n int)) workload {
	return func(b *testing.B, db *core.DB, def schema.Definition) func(int) {
		f := withUsers(b, db, def)
		return func(round int) {
			var callers sync.WaitGroup
			for caller := range turnCallers {
				callers.Go(func() {
					for n := caller; n < turnRows; n += turnCallers {
						call(b, f, round*turnRows+n)
					}
				})
			}
			callers.Wait()
		}
	}
}

func nameOf(n int) schema.Row { return schema.Row{value.Text("u" + strconv.Itoa(n%turnRows))} }

func insertUser(b *testing.B, f fixture, n int) {
	must(f.view.Writer().Apply(b.Context(), f.insert("NULL", "new"+strconv.Itoa(n), "0", "2020-01-01")))
}

func logIn(b *testing.B, f fixture, n int) {
	op := f.update(0, add(2, 1), set(3, time.Unix(int64(1e9+n), 0).UTC().Format(time.DateTime)))
	op.By, op.Key, op.Return = f.table.Indexes[0], nameOf(n), true
	must(f.view.Writer().Apply(b.Context(), op))
}

func findByName(b *testing.B, f fixture, n int) {
	must(f.view.Reader().Lookup(b.Context(), f.table, f.table.Indexes[0], nameOf(n)))
}

func insertMany(b *testing.B, db *core.DB, def schema.Definition) func(int) {
	f := withUsers(b, db, def)
	return func(round int) {
		var ops []store.Op
		for n := range turnRows {
			ops = append(ops, f.insert("NULL", "new"+strconv.Itoa(round*turnRows+n), "0", "2020-01-01"))
		}
		for batch := range slices.Chunk(ops, batchRows) {
			must(f.view.Writer().Apply(b.Context(), batch...))
		}
	}
}

// followUpdates changes one indexed column of distinct rows. A source's indexes become sorted ones.
func followUpdates(b *testing.B, db *core.DB, def schema.Definition) func(int) {
	def.Indexes[1].Kind, def.Indexes[2].Kind = schema.Sorted, schema.Sorted
	f := withUsers(b, db, def)
	mark := store.Mark{Key: db.Space().Prefix() + "follower", Holder: "me", From: "0", To: "0", Exact: true}
	tabletest.Do(b, db, "HSET", mark.Key, "holder", "me", "position", "0")
	return func(round int) {
		var ops []store.Op
		for n := range turnRows {
			ops = append(ops, f.update(n+1, set(2, strconv.Itoa(n*7919%1000+round+1))))
		}
		for batch := range slices.Chunk(ops, batchRows) {
			ok(b, f.view.Writer().Advance(b.Context(), mark, batch))
		}
	}
}

func importRows(replace bool) workload {
	return func(b *testing.B, db *core.DB, def schema.Definition) func(int) {
		return func(round int) {
			if !replace {
				def.Name = "login" + strconv.Itoa(round)
			}
			load := must(db.Catalog().Load(b.Context(), def))
			for batch := range slices.Chunk(users(fixture{table: load.Table()}), 1000) {
				ok(b, load.Insert(b.Context(), batch))
			}
			ok(b, db.Catalog().Publish(b.Context(), load))
		}
	}
}

func ownCPUTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for a wrong argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
