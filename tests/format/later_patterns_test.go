package format_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/pattern"
	"github.com/relkey/relkey/pattern/counter"
	"github.com/relkey/relkey/pattern/feed"
	"github.com/relkey/relkey/pattern/leaderboard"
	"github.com/relkey/relkey/pattern/lock"
	"github.com/relkey/relkey/pattern/queue"
	"github.com/relkey/relkey/pattern/relation"
	"github.com/relkey/relkey/pattern/timer"
)

// What the patterns store since format 2.
func TestLaterPatternVariants(t *testing.T) {
	samples := func(ctx context.Context, db *relkey.DB) []sample {
		return slices.Concat(laterJobs(ctx, db), sharedLocks(ctx, db), storedOptions(ctx, db))
	}
	fixture := recorded("-patterns", func() string {
		db := newServer(t, "", "DO 0")
		writeSamples(t, db, samples)
		return record(t, db)
	})
	eachFixture(t, []string{fixture}, "", func(t *testing.T, db *core.DB) { checkSamples(t, db, samples) })
}

func laterJobs(ctx context.Context, db *relkey.DB) []sample {
	newQueue := func(name string) *queue.Queue[string] { return must(queue.New[string](db, name, queue.Options{})) }
	ranked, unique, paused := newQueue("ranked"), newQueue("unique"), newQueue("paused")
	timers := must(timer.New[string](db, "a", timer.Options{Shards: 2}))
	push := func(q *queue.Queue[string], text string, o queue.PushOptions) error {
		return errOf(q.PushWith(ctx, text, o))
	}
	rank := func() error {
		return errors.Join(push(ranked, "low", queue.PushOptions{Priority: 1}), push(ranked, "high", queue.PushOptions{Priority: 9}))
	}
	takeAll := func() any {
		must(0, push(ranked, "new", queue.PushOptions{Priority: 5}))
		return []string{must(ranked.TryTake(ctx)).Value, must(ranked.TryTake(ctx)).Value, must(ranked.TryTake(ctx)).Value}
	}
	pushAgain := func() any {
		must(0, push(unique, "second", queue.PushOptions{Unique: "k"}))
		return must(unique.Stats(ctx)).Ready
	}
	cron := func() any {
		task := must(timers.Get(ctx, "t"))
		return fmt.Sprint(task.Cron, " ", task.Value)
	}
	return []sample{
		{"priorities", rank, takeAll, "[high new low]"},
		{"unique", func() error { return push(unique, "first", queue.PushOptions{Unique: "k"}) }, pushAgain, "1"},
		{"pause", func() error { return paused.Pause(ctx) }, func() any { return must(paused.Paused(ctx)) }, "true"},
		{"cron", func() error { return timers.Cron(ctx, "t", "0 9 * * 1-5", time.UTC, "ring") }, cron, "0 9 * * 1-5 ring"},
	}
}

func sharedLocks(ctx context.Context, db *relkey.DB) []sample {
	rw := must(lock.NewRW(db, "a", lock.Options{Lease: year}))
	seats := must(lock.NewSemaphore(db, "a", 2, lock.Options{Lease: year}))
	take := func(l *lock.Locker, subject string) func() error {
		return func() error { return errOf(l.TryAcquire(ctx, subject)) }
	}
	refused := func(first, second func() error) func() any {
		return func() any { return fmt.Sprint(errors.Is(first(), lock.ErrHeld), errors.Is(second(), lock.ErrHeld)) }
	}
	return []sample{
		{"reader", take(rw.Read, "x"), refused(take(rw.Write, "x"), take(rw.Read, "x")), "true false"},
		{"writer", take(rw.Write, "y"), refused(take(rw.Write, "y"), take(rw.Read, "y")), "true true"},
		{"semaphore", take(seats, "x"), refused(take(seats, "x"), take(seats, "x")), "false true"},
	}
}

// storedOptions are read through handles that have other options.
func storedOptions(ctx context.Context, db *relkey.DB) []sample {
	visit := func(hours int) error {
		o := counter.Options{Period: pattern.Day, Location: time.FixedZone("", hours*60*60)}
		return errOf(must(counter.New(db, "a", o)).At(day).Add(ctx, "p", 1))
	}
	score := func(lowest bool) error {
		return errOf(must(leaderboard.New(db, "a", leaderboard.Options{LowestFirst: lowest})).Set(ctx, "ann", 1))
	}
	link := func(kind relation.Kind) error {
		return errOf(must(relation.New(db, "a", relation.Options{Kind: kind})).Add(ctx, "ann", "bo"))
	}
	long, short := must(feed.New[int](db, "a", feed.Options{MaxItems: 3})), must(feed.New[int](db, "a", feed.Options{MaxItems: 1}))
	postMore := func() any {
		must(0, short.Add(ctx, "ann", 3, 4))
		return must(long.Latest(ctx, "ann", 5))
	}
	differs := func(other, same error) any { return fmt.Sprint(errors.Is(other, relkey.ErrSchema), same) }
	return []sample{
		{"location", func() error { return visit(8) }, func() any { return differs(visit(1), visit(8)) }, "true <nil>"},
		{"order", func() error { return score(true) }, func() any { return differs(score(false), score(true)) }, "true <nil>"},
		{"kind", func() error { return link(relation.Friends) }, func() any { return differs(link(relation.Follows), link(relation.Friends)) }, "true <nil>"},
		{"cap", func() error { return long.Add(ctx, "ann", 1, 2) }, postMore, "[4 3 2]"},
	}
}

// One process has died just after its commit, and another after it had delivered the first of its messages.
func TestCommittedJobsArriveOnce(t *testing.T) {
	handles := func(db *core.DB) (*queue.Queue[string], *timer.Timers[string]) {
		public := (*relkey.DB)(db)
		return must(queue.New[string](public, "a", queue.Options{})), must(timer.New[string](public, "a", timer.Options{}))
	}
	commit := func(db *core.DB) {
		jobs, timers := handles(db)
		must(0, (*relkey.DB)(db).Transact(t.Context(), func(ctx context.Context) error {
			return errors.Join(errOf(jobs.Push(ctx, "plain")), errOf(jobs.PushWith(ctx, "urgent", queue.PushOptions{Priority: 1, Unique: "k"})),
				timers.At(ctx, "t", day.AddDate(80, 0, 0), "ring"), errOf(timers.Reschedule(ctx, "t", day.AddDate(84, 0, 0))))
		}))
	}
	fixture := recorded("-outbox", func() string {
		once := func(key string) func(*core.DB) bool {
			return func(db *core.DB) bool { return len(keysWith(t, db, key)) > 0 }
		}
		return recordDuring(t, "committed", otherOnly, commit, once("##outbox")) + recordDuring(t, "begun", otherOnly, commit, once(":sent"))
	})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for _, namespace := range []string{"committed", "begun"} {
		db := open(t, "redis:", fixture, namespace)
		jobs, timers := handles(db)
		got := []string{must(jobs.Take(ctx)).Value, must(jobs.Take(ctx)).Value}
		task := must(timers.Get(ctx, "t"))
		if !slices.Equal(got, []string{"urgent", "plain"}) || task.Value != "ring" || !task.Due.Equal(day.AddDate(84, 0, 0)) {
			t.Errorf("%s: got %q and %+v", namespace, got, task)
		}
		left := tabletest.Do(t, db, "ZCARD", "{"+namespace+"}:##outbox")[0]
		if stats := must(jobs.Stats(ctx)); stats != (queue.Stats{Taken: 2}) || left != "0" {
			t.Errorf("%s: the queue is %+v, and %s batches are left", namespace, stats, left)
		}
	}
}
