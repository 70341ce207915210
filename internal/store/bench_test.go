package store_test

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/catalog"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/schema"
	"github.com/relkey/relkey/internal/servertest"
	"github.com/relkey/relkey/internal/store"
	"github.com/relkey/relkey/internal/tabletest"
	"github.com/relkey/relkey/internal/value"
)

func serverCPU(b *testing.B, db *core.DB) (seconds float64) {
	b.Helper()
	for line := range strings.Lines(tabletest.Do(b, db, "INFO", "cpu")[0]) {
		if name, figure, _ := strings.Cut(line, ":"); name == "used_cpu_sys" || name == "used_cpu_user" {
			seconds += must(strconv.ParseFloat(strings.TrimSpace(figure), 64))
		}
	}
	return seconds
}

// versus takes turns between the store and the same commands sent bare, and
// reports the ratio of their throughputs and of the server's CPU time for a call.
func versus(b *testing.B, db *core.DB, callers, rowsPerCall int, ours, bare func(n int) error) {
	b.Helper()
	calls := 4000 / rowsPerCall
	var wall, cpu [2]float64
	var next [2]atomic.Int64
	rounds := 0
	for b.Loop() {
		rounds++
		for i, contender := range []func(int) error{ours, bare} {
			start, used := time.Now(), serverCPU(b, db)
			var wg sync.WaitGroup
			for range callers {
				wg.Go(func() {
					for range calls / callers {
						if err := contender(int(next[i].Add(1))); err != nil {
							b.Error(err)
						}
					}
				})
			}
			wg.Wait()
			wall[i], cpu[i] = wall[i]+time.Since(start).Seconds(), cpu[i]+serverCPU(b, db)-used
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(wall[1]/wall[0], "of-bare")
	b.ReportMetric(cpu[1]/cpu[0], "of-bare-by-server-cpu")
	b.ReportMetric(cpu[0]*1e6/float64(rounds*calls*rowsPerCall), "server-µs/row")
}

func BenchmarkInsert(b *testing.B) {
	for _, shape := range []struct {
		name          string
		callers, rows int
	}{{"1-caller", 1, 1}, {"64-callers", 64, 1}, {"batches-of-250", 2, 250}} {
		b.Run(shape.name, func(b *testing.B) {
			ctx := context.Background()
			db := tabletest.Connect(b, servertest.StartRedis(b).URL, "")
			def := logins()
			def.Columns = append(def.Columns, schema.Column{Name: "city", Type: text})
			def.Indexes = append(def.Indexes, schema.IndexDef{Kind: schema.Set, Columns: []string{"city"}})
			ok(b, db.Catalog().Create(ctx, def, catalog.Options{}))
			v := must(db.Catalog().Refresh(ctx))
			t, c := must(v.Table("login")), db.Conn()
			seen := value.DateTime(time.Unix(1380153600, 0), 0)
			versus(b, db, shape.callers, shape.rows, func(n int) error {
				ops := make([]store.Op, shape.rows)
				for i := range ops {
					id := n*shape.rows + i
					ops[i] = store.Op{Kind: store.Insert, Table: t, Row: schema.Row{
						value.Int(int64(id)), value.Text("user" + strconv.Itoa(id)), value.Int(int64(id % 1000)), seen, value.Text("city" + strconv.Itoa(id%50)),
					}}
					if shape.rows == 1 {
						ops[i].Row[0] = value.Value{}
					}
				}
				_, err := v.Apply(ctx, ops...)
				return err
			}, func(n int) error {
				var cmds []rueidis.Completed
				for i := range shape.rows {
					number := n*shape.rows + i
					id, city, times := strconv.Itoa(number), "city"+strconv.Itoa(number%50), number%1000
					if shape.rows == 1 {
						cmds = append(cmds, c.B().Incr().Key("bare:##seq").Build())
					}
					cmds = append(cmds,
						c.B().Hset().Key("bare:"+id).FieldValue().FieldValue("user_id", id).FieldValue("name", "user"+id).
							FieldValue("login_times", strconv.Itoa(times)).FieldValue("last_login_time", seen.String()).FieldValue("city", city).Build(),
						c.B().Zadd().Key("bare:##rows").ScoreMember().ScoreMember(0, string(rune('a'-1+len(id)))+id+"\t").Build(),
						c.B().Set().Key("bare:name:user"+id+":user_id").Value(id).Nx().Build(),
						c.B().Sadd().Key("bare:city:"+city+":user_id").Member(id).Build(),
						c.B().Zadd().Key("bare:#login_times").ScoreMember().ScoreMember(float64(times), id).Build(),
						c.B().Zadd().Key("bare:#last_login_time").ScoreMember().ScoreMember(1380153600, id).Build())
				}
				_, err := c.ReadMany(ctx, cmds...)
				return err
			})
		})
	}
}
