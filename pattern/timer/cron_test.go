package timer_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/relkey/relkey"
	pt "github.com/relkey/relkey/pattern/internal/patterntest"
	"github.com/relkey/relkey/pattern/timer"
)

func ExampleTimers_Cron() {
	ctx := context.Background()
	db := pt.Must(relkey.Open(ctx, "mem:"))
	defer db.Close()
	reports := pt.Must(timer.New[string](db, "reports", timer.Options{}))

	oslo := pt.Must(time.LoadLocation("Europe/Oslo"))
	err := reports.Cron(ctx, "weekly", "30 9 * * MON", oslo, "sales")

	fmt.Println(pt.Must(reports.Get(ctx, "weekly")).Due.In(oslo).Format("Monday 15:04"), err)
	// Output: Monday 09:30 <nil>
}

func TestCronGoesOnToItsNextTick(t *testing.T) {
	const text = "0 0 29 2 *"
	zone := pt.Must(time.LoadLocation("Asia/Kolkata"))
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, timers := t.Context(), orders(db, timer.Options{MaxAttempts: 2, Backoff: time.Millisecond})
		pt.OK(t, timers.Cron(ctx, "a", text, zone, 1))
		set := pt.Must(timers.Get(ctx, "a"))
		pt.Equal(t, set.Due.In(zone).Format("01-02 15:04 ")+set.Cron, "02-29 00:00 "+text)

		for attempts, result := range map[int]error{1: nil, 2: errors.New("failure")} {
			pt.Must(timers.Reschedule(ctx, "a", time.Unix(1, 0)))
			// The same text again must not pass over the tick that is due.
			pt.OK(t, timers.Cron(ctx, "a", text, zone, 1))
			fired := make(chan task, 9)
			stop := work(t, timers, func(_ context.Context, got task) error {
				fired <- got
				return result
			})
			pt.Equal(t, pt.Receive(t, fired).Cron, text)
			pt.Eventually(t, "the next tick is set", func() bool { return pt.Must(timers.Get(ctx, "a")) == set })
			stop()
			pt.Equal(t, len(fired), attempts-1)
		}

		pt.OK(t, timers.Cron(ctx, "a", text, nil, 2))
		pt.Equal(t, pt.Must(timers.Get(ctx, "a")).Due.UTC().Format("01-02 15:04"), "02-29 00:00")
		pt.OK(t, timers.After(ctx, "a", time.Hour, 3))
		pt.Equal(t, pt.Must(timers.Get(ctx, "a")).Cron, "")
		pt.Invalid(t, timers.Cron(ctx, "a", "0 0 30 2 *", nil, 4), "no time")
		pt.OK(t, timers.Clear(ctx))
	})
}

func TestCronSkipsATickThatKillsItsWorkers(t *testing.T) {
	db, ctx := pt.Redis(t), t.Context()
	timers := orders(db, timer.Options{Shards: 1, MaxAttempts: 1})
	pt.OK(t, timers.Cron(ctx, "a", "0 0 29 2 *", nil, 1))
	set := pt.Must(timers.Get(ctx, "a"))
	for _, key := range pt.Keys(t, db) {
		if shard, found := strings.CutSuffix(key, ":due"); found {
			// This is what a worker leaves that dies in the last attempt.
			pt.Do(t, db, "RENAME", key, shard+":taken")
			pt.Do(t, db, "ZADD", shard+":taken", "1", "a")
			pt.Do(t, db, "HSET", shard+":state", "a", "1,cUTC+0+0+29+2+%2A DEAD 1000 0 ")
		}
	}
	fired := fire(t, timers, 1, nil)
	pt.Eventually(t, "the next tick is set", func() bool { return pt.Must(timers.Get(ctx, "a")) == set })
	pt.Equal(t, len(fired), 0)
	pt.OK(t, timers.Clear(ctx))
}
