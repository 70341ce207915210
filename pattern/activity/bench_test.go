package activity_test

import (
	"context"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/pattern/activity"
	pt "github.com/relkey/relkey/pattern/internal/patterntest"
)

const (
	monthIDs   = 100_000_000
	monthDays  = 30
	chunkBytes = 65_500
)

// month is the right answers for the bitmaps that load wrote, and their size.
type month struct {
	onAny, onAll, memory int64
	retention            [monthDays]int64
}

// load writes one chunk of every day under its documented key. Every eighth id
// comes daily and the next never; the others come on one day in two.
func (m *month) load(b *testing.B, db *relkey.DB, r *rand.ChaCha8, chunk int) {
	size := min(chunkBytes, monthIDs/8-chunk*chunkBytes)
	var days [monthDays][]byte
	for d := range days {
		days[d] = make([]byte, chunkBytes)
		pt.Must(r.Read(days[d][:size]))
	}
	for i := range size {
		var onAny, onAll byte = 0, 0xff
		for d := range days {
			days[d][i] = days[d][i]&0x3f | 0x80
			onAny, onAll = onAny|days[d][i], onAll&days[d][i]
			m.retention[d] += int64(bits.OnesCount8(days[0][i] & days[d][i]))
		}
		m.onAny, m.onAll = m.onAny+int64(bits.OnesCount8(onAny)), m.onAll+int64(bits.OnesCount8(onAll))
	}
	logins := pt.Must(activity.New(db, "logins", activity.Options{}))
	for d := range days {
		// Mark allocates the key as it does in use, and SETRANGE fills it in place.
		pt.Must(logins.At(day(d+1)).Mark(b.Context(), int64(8*chunk*chunkBytes)))
		key := fmt.Sprintf("#activity:{%s:logins:%d}:2024-12-%02d", pt.Namespace(db), chunk, d+1)
		pt.Do(b, db, "SETRANGE", key, "0", string(days[d]))
	}
}

func usedMemory(b *testing.B, db *relkey.DB) (used int64) {
	c := (*core.DB)(db).Conn()
	reply := pt.Must(c.Read(b.Context(), c.B().Info().Section("memory").Build()))
	_, text, _ := strings.Cut(pt.Must(reply.ToString()), "used_memory:")
	pt.Must(fmt.Sscan(text, &used))
	return used
}

// BenchmarkMonth combines thirty days of 100 million ids, and checks each answer.
func BenchmarkMonth(b *testing.B) {
	db := pt.Connect(b, servertest.StartRedis(b).URL, "month")
	m, r := &month{}, rand.NewChaCha8([32]byte{1})
	empty := usedMemory(b, db)
	for chunk := 0; chunk*chunkBytes < monthIDs/8; chunk++ {
		m.load(b, db, r, chunk)
	}
	m.memory = usedMemory(b, db) - empty
	logins, from, to := pt.Must(activity.New(db, "logins", activity.Options{})), day(1), day(monthDays)
	for _, c := range []struct {
		name string
		run  func(context.Context) any
		want any
	}{
		{"OneDay", func(ctx context.Context) any { return pt.Must(logins.CountOnAny(ctx, from, from)) }, m.retention[0]},
		{"OnAny", func(ctx context.Context) any { return pt.Must(logins.CountOnAny(ctx, from, to)) }, m.onAny},
		{"OnAll", func(ctx context.Context) any { return pt.Must(logins.CountOnAll(ctx, from, to)) }, m.onAll},
		{"Retention", func(ctx context.Context) any { return pt.Must(logins.Retention(ctx, from, to)) }, m.retention[:]},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				pt.Equal(b, c.run(b.Context()), c.want)
			}
			b.ReportMetric(float64(m.memory)/monthDays/1e6, "MB/day")
		})
	}
}
