// Package timer runs tasks later: once at a time, once after a delay, or again and
// again. Timers are stored on the server and hashed over shards. Any number of
// processes may call [Timers.Work], and each serves every shard.
//
// A task never runs before its due time on the server's clock. It goes to one
// worker at a time, and at least once: it comes back if its worker fails or dies.
// So a handler must be safe to run twice for one [Task.ID] and [Task.Due]. Tasks
// that fell due while nobody worked run as soon as somebody does. A restart or
// failover that loses recent writes loses those changes.
//
// With the context of [relkey.DB.Transact], setting, rescheduling or cancelling a timer takes
// effect if and only if the transaction commits, also if the process dies just after.
package timer

import (
	"cmp"
	"context"
	"iter"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/pattern/internal/base"
	"github.com/relkey/relkey/pattern/internal/check"
	"github.com/relkey/relkey/pattern/internal/jobs"
)

// ErrNoRetry gives a task up at once, when it is wrapped in a handler's error.
var ErrNoRetry = jobs.ErrNoRetry

// Options configures Timers.
type Options struct {
	// Shards is the number of parts, from 1 to 256, which spread over a Cluster.
	// The default is 8. It decides where an id is stored, so a name that is in use
	// keeps its number, and every Timers follows that.
	Shards int
	// Lease is how long the task of a worker that died waits for another. The
	// default is 30 seconds.
	Lease time.Duration
	// MaxAttempts is how often a task is tried before it becomes a dead letter, or
	// a repeating timer skips that tick. A worker's death uses an attempt too. The
	// default is 10.
	MaxAttempts int
	// Backoff is the pause after the first failure. It doubles with each further
	// one up to MaxBackoff, and up to a quarter is taken off at random. The
	// defaults are a second and 10 minutes.
	Backoff, MaxBackoff time.Duration
	// OnError is told of the failures that Work outlives: those of handlers and of
	// the connection. It is called concurrently. The default logs with log/slog.
	OnError func(error)
}

// Task is a timer, or one firing of it.
type Task[T any] struct {
	ID    string
	Value T
	// Due is when the timer or its current tick is due. Retries do not change it.
	Due time.Time
	// Interval is zero unless the timer repeats by Every or EveryFrom, and Cron is empty unless it does by Cron.
	Interval time.Duration
	Cron     string
	// Attempt counts the tries for Due. In a handler it starts at 1.
	Attempt int
	// Failure is the text of the last error. Only Get and Dead set it.
	Failure string
}

func taskOf[T any](job jobs.Job[T]) Task[T] {
	return Task[T]{
		ID: job.ID, Value: job.Value, Due: job.Due, Interval: job.Interval, Cron: job.Cron,
		Attempt: job.Attempt, Failure: job.Reason,
	}
}

// Stats counts timers.
type Stats struct {
	// Ready timers are due and wait for a worker, Waiting ones are not due yet,
	// Taken ones are with a worker, and Dead ones have no attempt left.
	Ready, Waiting, Taken, Dead int64
}

// Timers is a set of timers, each with an id of the caller's choice and a value of
// type T. Setting an id again replaces its timer. If its task is running, that run
// no longer counts, so a handler may set its own timer again. The new task starts
// only when that handler has returned or died.
type Timers[T any] struct {
	store *jobs.Store[T]
}

// New returns the set of timers with the given name.
func New[T any](db *relkey.DB, name string, opts Options) (*Timers[T], error) {
	shards := cmp.Or(opts.Shards, 8)
	store, err := jobs.New[T](db, "timer", name, jobs.Config{
		Shards: shards, Lease: opts.Lease, MaxAttempts: opts.MaxAttempts,
		Backoff: opts.Backoff, MaxBackoff: opts.MaxBackoff, OnError: opts.OnError,
	}, check.Between("Shards", shards, 1, jobs.MaxShards))
	if err != nil {
		return nil, err
	}
	return &Timers[T]{store}, nil
}

// At sets a timer that fires once, at the given time or at once if that has passed.
func (t *Timers[T]) At(ctx context.Context, id string, at time.Time, value T) (err error) {
	ctx, call := t.store.Begin(ctx, "At")
	defer call.End(&err)
	return t.set(ctx, id, jobs.Schedule{At: at}, value, check.Time("at", at))
}

// After sets a timer that fires once, after delay.
func (t *Timers[T]) After(ctx context.Context, id string, delay time.Duration, value T) (err error) {
	ctx, call := t.store.Begin(ctx, "After")
	defer call.End(&err)
	return t.set(ctx, id, jobs.Schedule{Delay: delay}, value, check.NotNegative("delay", delay))
}

// Every sets a timer that fires after each interval from now. Ticks do not drift
// or overlap: those that pass while the task is late or running are skipped.
//
// If the id repeats at this interval already, only its value changes. So every
// process may call Every when it starts.
func (t *Timers[T]) Every(ctx context.Context, id string, interval time.Duration, value T) (err error) {
	ctx, call := t.store.Begin(ctx, "Every")
	defer call.End(&err)
	return t.set(ctx, id, jobs.Schedule{Delay: interval, Interval: interval}, value, check.Positive("interval", interval))
}

// EveryFrom is Every with ticks at start and at whole intervals after it. Those
// that have passed are skipped. If the id has these ticks already, only its value
// changes.
func (t *Timers[T]) EveryFrom(ctx context.Context, id string, start time.Time, interval time.Duration, value T) (err error) {
	ctx, call := t.store.Begin(ctx, "EveryFrom")
	defer call.End(&err)
	return t.set(ctx, id, jobs.Schedule{At: start, Interval: interval}, value,
		check.Time("start", start), check.Positive("interval", interval))
}

// Cron is Every with ticks at the times that cron text names, such as "30 9 * * MON-FRI" or
// "@daily". A sixth field in front gives seconds. The zone comes from [time.LoadLocation], and
// nil is UTC. If the id has this text and zone already, only its value changes.
//
// A time that the clocks skip fires as they change, and one that they repeat fires once.
// Text for every hour goes by the time that passes. Cron takes two round trips.
func (t *Timers[T]) Cron(ctx context.Context, id, text string, zone *time.Location, value T) (err error) {
	ctx, call := t.store.Begin(ctx, "Cron")
	defer call.End(&err)
	return t.store.PutCron(ctx, id, text, zone, value)
}

func (t *Timers[T]) set(ctx context.Context, id string, when jobs.Schedule, value T, checks ...error) error {
	if err := t.store.Check(checks...); err != nil {
		return err
	}
	return t.store.Put(ctx, id, when, value)
}

// Reschedule moves a timer, or the ticks of a repeating one, to the given time and
// gives it all its attempts. That also revives a dead letter. It reports false if
// the id is not set.
func (t *Timers[T]) Reschedule(ctx context.Context, id string, at time.Time) (_ bool, err error) {
	ctx, call := t.store.Begin(ctx, "Reschedule")
	defer call.End(&err)
	if err := t.store.Check(check.Time("at", at)); err != nil {
		return false, err
	}
	return t.store.Move(ctx, id, jobs.AnyTimer, at)
}

// Cancel removes a timer or a dead letter, and reports whether it was set. If its
// task is running, the handler's context is cancelled within a third of the lease.
func (t *Timers[T]) Cancel(ctx context.Context, id string) (_ bool, err error) {
	ctx, call := t.store.Begin(ctx, "Cancel")
	defer call.End(&err)
	return t.store.Remove(ctx, id, jobs.AnyTimer)
}

// Get returns a timer, or relkey.ErrNotFound if it is done, cancelled or unknown.
func (t *Timers[T]) Get(ctx context.Context, id string) (_ Task[T], err error) {
	ctx, call := t.store.Begin(ctx, "Get")
	defer call.End(&err)
	job, err := t.store.Get(ctx, id)
	return taskOf(job), err
}

// Work calls handle for each task that falls due, on up to workers goroutines,
// until ctx ends. A task is done if handle returns nil, and fails if it returns an
// error or panics. handle's context is cancelled if the timer is cancelled, is
// replaced, or its lease cannot be renewed.
//
// When ctx ends, Work cancels its handlers, waits for them and returns nil. A task
// whose handler then fails goes back without using an attempt; a handler that
// should finish anyway uses [context.WithoutCancel]. Work outlives a lost
// connection, and returns an error if the database is closed or a key is damaged.
func (t *Timers[T]) Work(ctx context.Context, workers int, handle func(context.Context, Task[T]) error) (err error) {
	ctx, call := t.store.Begin(ctx, "Work")
	defer call.End(&err)
	return jobs.Work(ctx, t.store, workers, taskOf[T], handle)
}

// Dead yields the tasks that have no attempt left, reading 100 at a time. One that
// is not a T has the zero Value. They stay until they are rescheduled or
// cancelled, which may be done during the loop.
func (t *Timers[T]) Dead(ctx context.Context) iter.Seq2[Task[T], error] {
	return base.Observe(ctx, t.store.Handle, "Dead", func(ctx context.Context) iter.Seq2[Task[T], error] {
		return jobs.Dead(ctx, t.store, taskOf[T])
	})
}

// Stats counts the timers. Each shard is counted at one instant.
func (t *Timers[T]) Stats(ctx context.Context) (_ Stats, err error) {
	ctx, call := t.store.Begin(ctx, "Stats")
	defer call.End(&err)
	stats, err := t.store.Stats(ctx)
	return Stats(stats), err
}

// Clear cancels every timer, about 500 in a round trip. As after Cancel, one that is
// set again waits for a handler that still runs.
func (t *Timers[T]) Clear(ctx context.Context) (err error) {
	ctx, call := t.store.Begin(ctx, "Clear")
	defer call.End(&err)
	return t.store.Clear(ctx)
}
