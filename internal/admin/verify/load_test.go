package verify_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/relkey/relkey/internal/admin/verify"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

// shape is a form of the table big.
type shape struct {
	name, ddl string
	// share divides the number of rows.
	share int
	rest  func(id int64) schema.Row
}

func shapes() []shape {
	const keys = ", UNIQUE (name), KEY (n) USING HASH, KEY (n) COMMENT 'relkey: kind=score', KEY (n) COMMENT 'relkey: kind=bitmap'"
	var columns, indexes string
	for i := range 100 {
		if columns += fmt.Sprintf(", c%d VARCHAR(20)", i); i < 30 {
			indexes += fmt.Sprintf(", KEY (c%d) %s", i, []string{"", "USING HASH"}[i%2])
		}
	}
	cells := func(id int64) (row schema.Row) {
		for i := range int64(100) {
			row = append(row, value.Text(fmt.Sprint("Value ", id*i%1009)))
		}
		return row
	}
	body := func(id int64) schema.Row {
		return schema.Row{value.Text(strings.Repeat(fmt.Sprintf("%099d\n", id), 500))}
	}
	return []shape{
		{"narrow", createBig + keys + ")", 1, noMore},
		{"wide", createBig + columns + keys + indexes + ")", 50, cells},
		{"wide-json", createBig + columns + keys + indexes + ") COMMENT='relkey: layout=json'", 50, cells},
		{"large", createBig + ", body TEXT" + keys + ")", 100, body},
	}
}

// runJobs passes each kind of maintenance to measure.
func (s shape) runJobs(t testing.TB, db *core.DB, rows int, measure func(job string, run func())) {
	sql := func(text string) func() { return func() { sqlrun.Must(t, db, text) } }
	verifyAll := func(repair bool) func() {
		return func() { must(verify.Tables(t.Context(), db.Catalog(), nil, verify.Options{Repair: repair}))(t) }
	}
	sqlrun.Must(t, db, s.ddl)
	fill(t, db, rows, s.rest)
	measure("build", sql(addIndex))
	measure("verify", verifyAll(false))
	tabletest.Do(t, db, "DEL", "big:#by:by_n")
	measure("repair", verifyAll(true))
	measure("truncate", sql("TRUNCATE big"))
	fill(t, db, rows, s.rest)
	measure("drop", sql("DROP TABLE big"))
}

// meter follows the CPU time of the server's main thread from one request to the next.
type meter struct {
	sync.Mutex
	last, most float64
}

var threadSeconds = regexp.MustCompile(`used_cpu_\w+_main_thread:([\d.]+)`)

func (m *meter) sample(direct *core.DB, b *testing.B) {
	m.Lock()
	defer m.Unlock()
	reply, err := direct.Conn().Read(b.Context(), direct.Conn().B().Info().Section("cpu").Build())
	if err != nil {
		return
	}
	info, _ := reply.ToString()
	var now float64
	for _, found := range threadSeconds.FindAllStringSubmatch(info, -1) {
		seconds, _ := strconv.ParseFloat(found[1], 64)
		now += seconds
	}
	m.last, m.most = now, max(m.most, now-m.last)
}

// take returns the most milliseconds between two samples since it was last called.
func (m *meter) take() (millis float64) {
	m.Lock()
	defer m.Unlock()
	millis, m.most = 1000*m.most, 0
	return millis
}

// BenchmarkSlowestCall reads from the SLOWLOG how long the calls of each job keep the
// server. The log counts wall time, which includes any time that the server was not
// scheduled; so the benchmark also reports the most CPU time that one call took.
func BenchmarkSlowestCall(b *testing.B) {
	for _, s := range shapes() {
		b.Run(s.name, func(b *testing.B) {
			url := servertest.StartRedis(b, "--slowlog-log-slower-than", "100", "--slowlog-max-len", "1000000").URL
			proxy, direct, cpu := servertest.StartProxy(b, url), tabletest.Connect(b, url, ""), &meter{}
			db, c := tabletest.Connect(b, proxy.URL, ""), direct.Conn()
			proxy.Watch(func() { cpu.sample(direct, b) })
			measure := func(job string, run func()) {
				// Emptying a long log is slow, and is logged itself.
				must(c.WriteMany(b.Context(), c.B().SlowlogReset().Build(), c.B().SlowlogReset().Build()))(b)
				cpu.sample(direct, b)
				cpu.take()
				run()
				cpu.sample(direct, b)
				b.ReportMetric(cpu.take(), job+"-max-cpu-ms")
				reply := must(c.Read(b.Context(), c.B().SlowlogGet().Count(-1).Build()))(b)
				var micros []int64
				for _, entry := range must(reply.ToArray())(b) {
					micros = append(micros, must(must(entry.ToArray())(b)[2].AsInt64())(b))
				}
				slices.Sort(micros)
				b.ReportMetric(float64(micros[len(micros)/2])/1000, job+"-median-ms")
				b.ReportMetric(float64(slices.Max(micros))/1000, job+"-max-ms")
			}
			for b.Loop() {
				s.runJobs(b, db, *manyRows/s.share, measure)
			}
		})
	}
}
