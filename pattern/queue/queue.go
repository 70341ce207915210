// Package queue hands items to workers, first in first out or as a stack.
//
// Delivery is at least once. A taken item is leased, not removed: it comes back if
// its worker fails or dies, and becomes a dead letter when its attempts are used
// up. So a handler must be safe to run twice for one [Item.ID]. Items that come
// back are taken before new ones. A restart or failover that loses recent writes
// loses those pushes and acknowledgements.
//
// With the context of [relkey.DB.Transact], a push takes effect if and only if the
// transaction commits, also if the process dies just after.
//
// [Queue.Work] is the usual way to consume. Take, Ack, Fail and Extend are for
// loops of your own.
package queue

import (
	"context"
	"iter"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/pattern/internal/base"
	"github.com/relkey/relkey/pattern/internal/jobs"
)

// ErrNoRetry makes an item a dead letter at once, when it is wrapped in a handler's
// error or in the cause given to Fail.
var ErrNoRetry = jobs.ErrNoRetry

// Options configures a Queue. They all concern those who take items.
type Options struct {
	// Stack takes the newest item first.
	Stack bool
	// Lease is how long a taken item stays with a worker that says nothing. Work
	// renews it while the handler runs. The default is 30 seconds.
	Lease time.Duration
	// MaxAttempts is how often an item is delivered before it becomes a dead
	// letter. A worker's death uses an attempt too. The default is 10.
	MaxAttempts int
	// MaxDead is the most dead letters that are kept. Beyond it, those that were pushed
	// first are removed with their payloads. The default is to keep all.
	MaxDead int
	// Backoff is the pause after the first failure. It doubles with each further
	// one up to MaxBackoff, and up to a quarter is taken off at random. The
	// defaults are a second and 10 minutes.
	Backoff, MaxBackoff time.Duration
	// OnError is told of the failures that Work outlives: those of handlers and of
	// the connection. It is called concurrently. The default logs with log/slog.
	OnError func(error)
}

// PushOptions say how one value is pushed.
type PushOptions struct {
	// Unique is a key of your own. While an item with this key is ready, waiting or
	// taken, pushing another changes nothing.
	Unique string
	// Priority is from 0, the default, to 1,000. Items with a higher one are taken first,
	// and above 0 those with the same in the order in which they became ready.
	Priority int
	// Delay or At, but not both, keeps the item waiting until then.
	Delay time.Duration
	At    time.Time
}

// Item is one delivery of a pushed value, or a dead letter.
type Item[T any] struct {
	// ID is what Push returned. It is the same in every attempt.
	ID    string
	Value T
	// Attempt counts the deliveries, from 1.
	Attempt int
	// Failure is the text of the last error. Only Dead sets it.
	Failure string

	receipt string
}

func itemOf[T any](job jobs.Job[T]) Item[T] {
	return Item[T]{ID: job.ID, Value: job.Value, Attempt: job.Attempt, Failure: job.Reason, receipt: job.Receipt}
}

func (i Item[T]) job() jobs.Job[T] {
	return jobs.Job[T]{ID: i.ID, Attempt: i.Attempt, Receipt: i.receipt}
}

// Stats counts a queue's items.
type Stats struct {
	// Ready items can be taken now, Waiting ones pause before a retry, Taken ones
	// are with a worker, and Dead ones have no attempt left.
	Ready, Waiting, Taken, Dead int64
}

// Queue is one queue of values of type T. Its keys share one Cluster slot.
type Queue[T any] struct {
	store *jobs.Store[T]
}

// New returns the queue with the given name.
func New[T any](db *relkey.DB, name string, opts Options) (*Queue[T], error) {
	store, err := jobs.New[T](db, "queue", name, jobs.Config{
		Stack: opts.Stack, Lease: opts.Lease, MaxAttempts: opts.MaxAttempts, MaxDead: opts.MaxDead,
		Backoff: opts.Backoff, MaxBackoff: opts.MaxBackoff, OnError: opts.OnError,
	})
	if err != nil {
		return nil, err
	}
	return &Queue[T]{store}, nil
}

// Push adds a value and returns its id.
func (q *Queue[T]) Push(ctx context.Context, value T) (_ string, err error) {
	ctx, call := q.store.Begin(ctx, "Push")
	defer call.End(&err)
	ids, err := q.store.Push(ctx, []T{value})
	if err != nil {
		return "", err
	}
	return ids[0], nil
}

// PushWith is Push with options. If another item has the Unique key, it returns that one's
// id. In a transaction that is not known yet, so the id that it returns may never be used.
func (q *Queue[T]) PushWith(ctx context.Context, value T, opts PushOptions) (_ string, err error) {
	ctx, call := q.store.Begin(ctx, "PushWith")
	defer call.End(&err)
	return q.store.Offer(ctx, value, jobs.PushOptions(opts))
}

// PushMany adds up to 1,000 values in order, all or none, and returns their ids.
func (q *Queue[T]) PushMany(ctx context.Context, values []T) (_ []string, err error) {
	ctx, call := q.store.Begin(ctx, "PushMany")
	defer call.End(&err)
	return q.store.Push(ctx, values)
}

// Work calls handle for each item, on up to workers goroutines, until ctx ends.
// An item is acknowledged if handle returns nil, and fails if it returns an error
// or panics. handle's context is cancelled if its lease cannot be renewed.
//
// When ctx ends, Work cancels its handlers, waits for them and returns nil. An
// item whose handler then fails goes back without using an attempt; a handler
// that should finish anyway uses [context.WithoutCancel]. Work outlives a lost
// connection, and returns an error if the database is closed or a key is damaged.
func (q *Queue[T]) Work(ctx context.Context, workers int, handle func(context.Context, Item[T]) error) (err error) {
	ctx, call := q.store.Begin(ctx, "Work")
	defer call.End(&err)
	return jobs.Work(ctx, q.store, workers, itemOf[T], handle)
}

// Take leases the next item, and waits for one as long as ctx lasts. Answer with
// Ack or Fail within the lease. An item that is not a T fails, and Take returns
// relkey.ErrDamaged.
func (q *Queue[T]) Take(ctx context.Context) (_ Item[T], err error) {
	ctx, call := q.store.Begin(ctx, "Take")
	defer call.End(&err)
	job, err := q.store.Take(ctx, true)
	return itemOf(job), err
}

// TryTake is Take that returns relkey.ErrNotFound instead of waiting.
func (q *Queue[T]) TryTake(ctx context.Context) (_ Item[T], err error) {
	ctx, call := q.store.Begin(ctx, "TryTake")
	defer call.End(&err)
	job, err := q.store.Take(ctx, false)
	return itemOf(job), err
}

// Ack removes a taken item for good. Like Fail and Extend, it returns
// relkey.ErrConflict if the item was answered already or has been taken again.
func (q *Queue[T]) Ack(ctx context.Context, item Item[T]) (err error) {
	ctx, call := q.store.Begin(ctx, "Ack")
	defer call.End(&err)
	return q.store.Finish(ctx, item.job())
}

// Fail gives a taken item back for a retry after the back-off, or makes it a dead
// letter after its last attempt.
func (q *Queue[T]) Fail(ctx context.Context, item Item[T], cause error) (err error) {
	ctx, call := q.store.Begin(ctx, "Fail")
	defer call.End(&err)
	return q.store.Fail(ctx, item.job(), cause)
}

// Extend starts a taken item's lease afresh.
func (q *Queue[T]) Extend(ctx context.Context, item Item[T]) (err error) {
	ctx, call := q.store.Begin(ctx, "Extend")
	defer call.End(&err)
	return q.store.Extend(ctx, item.job())
}

// Dead yields the dead letters, roughly in the order of their pushes, reading 100
// at a time. One that is not a T has the zero Value. They stay until they are
// revived or discarded, which may be done during the loop.
func (q *Queue[T]) Dead(ctx context.Context) iter.Seq2[Item[T], error] {
	return base.Observe(ctx, q.store.Handle, "Dead", func(ctx context.Context) iter.Seq2[Item[T], error] {
		return jobs.Dead(ctx, q.store, itemOf[T])
	})
}

// Revive makes a dead letter ready, with all its attempts. It reports false if the
// id is not that of a dead letter.
func (q *Queue[T]) Revive(ctx context.Context, id string) (_ bool, err error) {
	ctx, call := q.store.Begin(ctx, "Revive")
	defer call.End(&err)
	return q.store.Move(ctx, id, jobs.DeadOnly, time.Unix(0, 0))
}

// Discard removes a dead letter. It reports false if the id is not that of one.
func (q *Queue[T]) Discard(ctx context.Context, id string) (_ bool, err error) {
	ctx, call := q.store.Begin(ctx, "Discard")
	defer call.End(&err)
	return q.store.Remove(ctx, id, jobs.DeadOnly)
}

// Pause keeps every process from taking items until Resume. Pushes go on, and so do
// the handlers that are running.
func (q *Queue[T]) Pause(ctx context.Context) (err error) {
	ctx, call := q.store.Begin(ctx, "Pause")
	defer call.End(&err)
	return q.store.Pause(ctx, true)
}

// Resume ends a pause.
func (q *Queue[T]) Resume(ctx context.Context) (err error) {
	ctx, call := q.store.Begin(ctx, "Resume")
	defer call.End(&err)
	return q.store.Pause(ctx, false)
}

// Paused reports whether the queue is paused.
func (q *Queue[T]) Paused(ctx context.Context) (_ bool, err error) {
	ctx, call := q.store.Begin(ctx, "Paused")
	defer call.End(&err)
	return q.store.Paused(ctx)
}

// Stats counts the items.
func (q *Queue[T]) Stats(ctx context.Context) (_ Stats, err error) {
	ctx, call := q.store.Begin(ctx, "Stats")
	defer call.End(&err)
	stats, err := q.store.Stats(ctx)
	return Stats(stats), err
}

// Clear removes every item, whatever its state. It does not end a pause.
func (q *Queue[T]) Clear(ctx context.Context) (err error) {
	ctx, call := q.store.Begin(ctx, "Clear")
	defer call.End(&err)
	return q.store.Clear(ctx)
}
