package timer_test

import (
	"context"
	"fmt"
	"hash/crc32"
	"strconv"
	"testing"
	"time"

	"github.com/relkey/relkey"
	pt "github.com/relkey/relkey/pattern/internal/patterntest"
	"github.com/relkey/relkey/pattern/timer"
)

// plant stores a timer that is due, and no number of shards.
func plant(t *testing.T, db *relkey.DB, n int, shards uint32) {
	t.Helper()
	id := strconv.Itoa(n)
	tag := fmt.Sprintf("#timer:{%s:orders:%d}", pt.Namespace(db), crc32.ChecksumIEEE([]byte(id))%shards)
	pt.Do(t, db, "HSET", tag+":data", id, id)
	pt.Do(t, db, "HSET", tag+":state", id, "0  1000 0 ")
	pt.Do(t, db, "ZADD", tag+":due", "1000", id)
}

// findAll has a handle with the default Shards find, replace, cancel and run the timers 0 to n-1.
func findAll(t *testing.T, db *relkey.DB, n int) {
	t.Helper()
	ctx, timers := t.Context(), orders(db, timer.Options{})
	if stats := pt.Must(timers.Stats(ctx)); stats.Ready != int64(n) {
		t.Fatalf("%d of %d timers are found", stats.Ready, n)
	}
	for i := range n {
		id := strconv.Itoa(i)
		pt.Equal(t, pt.Must(timers.Get(ctx, id)).Value, i)
		switch i % 3 {
		case 0:
			pt.Equal(t, pt.Must(timers.Cancel(ctx, id)), true)
		case 1:
			pt.OK(t, timers.After(ctx, id, 0, i))
		}
	}
	left := n - n/3
	pt.Equal(t, pt.Must(timers.Stats(ctx)).Ready, int64(left))
	fired := fire(t, orders(db, timer.Options{}), 1, nil)
	for range left {
		pt.Receive(t, fired)
	}
	awaitStats(t, timers, timer.Stats{})
}

func TestTheStoredShardsAreFollowed(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		setMany(t, orders(db, timer.Options{Shards: 16}), 30, func(int) time.Time { return time.Unix(1, 0) })
		findAll(t, db, 30)
	})
}

func TestShardsThatWereNotStoredAreWorkedOut(t *testing.T) {
	for name, counts := range map[string][]uint32{"one number": {16}, "several": {16, 3, 256}} {
		t.Run(name, func(t *testing.T) {
			db := pt.Redis(t)
			for i := range 30 {
				plant(t, db, i, counts[i%len(counts)])
			}
			findAll(t, db, 30)
		})
	}
}

func TestHandlesThatRaceAgreeOnShardsAlsoAfterAFlush(t *testing.T) {
	db := pt.Redis(t)
	handles := []*timer.Timers[int]{orders(db, timer.Options{Shards: 16}), orders(db, timer.Options{Shards: 5})}
	for range 3 {
		pt.Race(40, func(i int) { pt.Equal(t, handles[i%2].After(t.Context(), strconv.Itoa(i/2), time.Hour, i), nil) })
		pt.Equal(t, pt.Must(handles[1].Stats(t.Context())), timer.Stats{Waiting: 20})
		pt.Purge(t, db)
		handles[0] = orders(db, timer.Options{Shards: 3})
	}
}

func TestAnAbsentTimerIsSearchedForOnlyOnce(t *testing.T) {
	type timers = *timer.Timers[int]
	for name, call := range map[string]func(context.Context, timers, string){
		"cancel": func(ctx context.Context, ts timers, id string) { pt.Equal(t, pt.Must(ts.Cancel(ctx, id)), false) },
		"get": func(ctx context.Context, ts timers, id string) {
			pt.Is(t, pt.Err(ts.Get(ctx, id)), relkey.ErrNotFound)
		},
	} {
		t.Run(name, func(t *testing.T) {
			ts := orders(pt.Redis(t), timer.Options{})
			call(t.Context(), ts, "first")
			for i := range 10 {
				pt.OneTrip(t, func(ctx context.Context) { call(ctx, ts, strconv.Itoa(i)) })
			}
		})
	}
}

func TestAFullServerFindsTimersWithoutStoredShards(t *testing.T) {
	db, fill := pt.Full(t)
	for i := range 10 {
		plant(t, db, i, 7)
	}
	fill()
	timers := orders(db, timer.Options{})
	for i := range 11 {
		pt.Equal(t, pt.Must(timers.Cancel(t.Context(), strconv.Itoa(i))), i < 10)
	}
}
