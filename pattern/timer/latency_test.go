package timer_test

import (
	"context"
	"slices"
	"strconv"
	"testing"
	"time"

	pt "github.com/relkey/relkey/pattern/internal/patterntest"
	"github.com/relkey/relkey/pattern/timer"
)

// BenchmarkIdleDispatcher reports how long after its due time a task starts. Each
// timer is set, from 0 to 49 ms ahead, while the dispatcher sleeps.
func BenchmarkIdleDispatcher(b *testing.B) {
	timers, fired := orders(pt.Redis(b), timer.Options{}), make(chan time.Duration)
	work(b, timers, func(_ context.Context, task task) error {
		fired <- time.Since(task.Due)
		return nil
	})
	var late []time.Duration
	for i := 0; b.Loop(); i++ {
		time.Sleep(5 * time.Millisecond)
		pt.OK(b, timers.After(b.Context(), strconv.Itoa(i), time.Duration(i%50)*time.Millisecond, i))
		late = append(late, pt.Receive(b, fired))
	}
	slices.Sort(late)
	for unit, share := range map[string]int{"min-ms": 0, "p50-ms": 50, "p99-ms": 99, "max-ms": 100} {
		b.ReportMetric(float64(late[(len(late)-1)*share/100])/float64(time.Millisecond), unit)
	}
	b.ReportMetric(0, "ns/op")
}
