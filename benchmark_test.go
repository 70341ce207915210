package relkey_test

import (
	"context"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/servertest"
)

// member has a unique index, a set index and two score indexes.
type member struct {
	ID     int64     `relkey:"id,pk,auto"`
	Name   string    `relkey:"name,unique"`
	City   string    `relkey:"city,set"`
	Logins int64     `relkey:"logins,score"`
	Seen   time.Time `relkey:"seen,score"`
}

const (
	benchCallers = 64
	benchRows    = 10_000
	benchLayout  = "2006-01-02 15:04:05.000000"
)

func newMember(n int64) member {
	return member{Name: "user" + strconv.FormatInt(n, 10), City: "city" + strconv.FormatInt(n%100, 10), Logins: n % 1000, Seen: time.Now()}
}

// BenchmarkAgainstBare reports typed/bare: the throughput of a typed call over that
// of its Redis commands sent by rueidis with no checks and no decoding. Both have 64
// callers and take turns; the figure is the median of the turns' ratios. Use
// -benchtime 20x for 20 turns each.
func BenchmarkAgainstBare(b *testing.B) {
	server := servertest.StartRedis(b)
	members := define[member](b, connect(b, server.URL), "member")
	client, err := rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{server.Addr}, DisableCache: true, ForceSingleClient: true})
	ok(b, err)
	defer client.Close()
	rows := make([]member, benchRows)
	for i := range rows {
		rows[i] = newMember(int64(i))
	}
	ok(b, members.InsertMany(ctx, rows))

	b.Run("get", func(b *testing.B) {
		compare(b, 20_000, func(n int64) error { return errOf(members.Get(ctx, n%benchRows+1)) }, func(n int64) error {
			key := "member:" + strconv.FormatInt(n%benchRows+1, 10)
			return client.Do(ctx, client.B().Hmget().Key(key).Field("id", "name", "city", "logins", "seen").Build()).Error()
		})
	})
	b.Run("insert", func(b *testing.B) {
		compare(b, 4_000, func(n int64) error { return members.Insert(ctx, new(newMember(n))) }, func(n int64) error {
			return insertBare(ctx, client, n)
		})
	})
}

// insertBare sends an insert's commands as one pipeline, which only a caller that
// knows the id beforehand can do.
func insertBare(ctx context.Context, client rueidis.Client, n int64) error {
	m, id := newMember(n), strconv.FormatInt(n, 10)
	for _, result := range client.DoMulti(ctx,
		client.B().Incr().Key("bare:##seq").Build(),
		client.B().Set().Key("bare:name:"+m.Name+":id").Value(id).Nx().Build(),
		client.B().Hset().Key("bare:"+id).FieldValue().FieldValue("id", id).FieldValue("name", m.Name).FieldValue("city", m.City).
			FieldValue("logins", strconv.FormatInt(m.Logins, 10)).FieldValue("seen", m.Seen.UTC().Format(benchLayout)).Build(),
		client.B().Zadd().Key("bare:##rows").ScoreMember().ScoreMember(0, string(rune('a'+len(id)))+id).Build(),
		client.B().Sadd().Key("bare:city:"+m.City+":id").Member(id).Build(),
		client.B().Zadd().Key("bare:#logins").ScoreMember().ScoreMember(float64(m.Logins), id).Build(),
		client.B().Zadd().Key("bare:#seen").ScoreMember().ScoreMember(float64(m.Seen.UnixMicro())/1e6, id).Build(),
	) {
		if err := result.Error(); err != nil {
			return err
		}
	}
	return nil
}

// serial numbers the calls of all turns, so that no name is inserted twice.
var serial atomic.Int64

func compare(b *testing.B, callsPerTurn int64, typed, bare func(n int64) error) {
	turn := func(call func(int64) error) float64 {
		runtime.GC()
		last, start := serial.Load()+callsPerTurn, time.Now()
		race(b, benchCallers, func(int) (err error) {
			for n := serial.Add(1); n <= last && err == nil; n = serial.Add(1) {
				err = call(benchRows + n)
			}
			return err
		})
		return float64(callsPerTurn) / time.Since(start).Seconds()
	}
	var ratios, speeds []float64
	for b.Loop() {
		before, speed, after := turn(bare), turn(typed), turn(bare)
		ratios, speeds = append(ratios, 2*speed/(before+after)), append(speeds, speed)
	}
	median := func(figures []float64) float64 { return slices.Sorted(slices.Values(figures))[len(figures)/2] }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(speeds), "typed-calls/s")
	b.ReportMetric(median(ratios), "typed/bare")
}

// BenchmarkCalls shows the allocations of each hot call, with one caller.
func BenchmarkCalls(b *testing.B) {
	members := define[member](b, connect(b, servertest.StartRedis(b).URL, relkey.WithCache(1<<20)), "member")
	for n := range int64(20) {
		ok(b, members.Insert(ctx, new(newMember(n))))
	}
	for _, c := range []struct {
		name string
		call func() error
	}{
		{"get", func() error { return errOf(members.Get(ctx, 1)) }},
		{"cached", func() error { return errOf(members.Cached().Get(ctx, 1)) }},
		{"unique", func() error { return errOf(members.By("name").Get(ctx, "user1")) }},
		{"top10", func() error { return errOf(members.OrderByDesc("logins").Limit(10).All(ctx)) }},
		{"login", func() error {
			return errOf(members.By("name").Patch(ctx, "user1", relkey.Add("logins", 1), relkey.Set("seen", time.Now())))
		}},
		{"insert", func() error { return members.Insert(ctx, new(newMember(benchRows+serial.Add(1)))) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				ok(b, c.call())
			}
		})
	}
}
