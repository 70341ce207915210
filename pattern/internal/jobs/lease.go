package jobs

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/wait"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/pattern/internal/base"
	"github.com/relkey/relkey/pattern/internal/check"
)

const (
	// batchSize is the most jobs that one script takes or reads.
	batchSize = 100
	// maxReason is the most bytes that are kept of a failure's text.
	maxReason = 4096
	// replyGrace is how long a cancelled call still waits for a reply that is on
	// its way. Jobs in a dropped reply would wait for their lease to end.
	replyGrace = 250 * time.Millisecond
)

// What a script that needs a lease replies in place of 1.
const (
	notHeld  = 0
	replaced = 2
)

// errReplaced means that a lease was renewed, but that its job is gone.
var errReplaced = fault.New(fault.ErrConflict, "the timer was set again or cancelled")

// Take leases one job of a queue. If there is none, it waits as long as ctx lasts,
// or returns fault.ErrNotFound.
func (s *Store[T]) Take(ctx context.Context, waiting bool) (Job[T], error) {
	var taken []Job[T]
	err := s.Await(ctx, "", func() (done bool, retryIn time.Duration, err error) {
		if s.relayIsDue() {
			s.relay(ctx)
		}
		// No job and no wait: the script only made a dead letter, and more may follow.
		for len(taken) == 0 && retryIn <= 0 && err == nil {
			taken, retryIn, err = s.take(ctx, 0, 1)
		}
		return len(taken) > 0 || !waiting, retryIn, err
	})
	switch {
	case err != nil:
		return Job[T]{}, err
	case len(taken) == 0:
		return Job[T]{}, s.Errorf(fault.ErrNotFound, "no item is ready")
	case taken[0].damage != nil:
		job := taken[0]
		return Job[T]{}, errors.Join(s.blame(job, job.damage), s.Fail(ctx, job, job.damage))
	}
	return taken[0], nil
}

// take leases up to n jobs of a shard. If it finds none, it tells how soon there
// may be some.
func (s *Store[T]) take(ctx context.Context, shard, n int) ([]Job[T], time.Duration, error) {
	if err := ctx.Err(); err != nil {
		return nil, 0, s.Wrap(err)
	}
	patient, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(replyGrace, cancel) })()

	receipt, pop := base.NewID(), "LPOP"
	if s.config.Stack {
		pop = "RPOP"
	}
	reply, err := s.Run(patient, takeScript, s.keysOf(shard), s.Channel(), base.Int(min(n, batchSize)),
		base.Millis(s.config.Lease), receipt, base.Int(s.config.MaxAttempts), pop, base.Int(s.config.MaxDead))
	if err != nil {
		if patient.Err() != nil {
			err = s.Wrap(ctx.Err())
		}
		return nil, 0, err
	}
	fields, err := reply.ToArray()
	if err != nil {
		return nil, 0, s.Wrap(err)
	}
	taken := parse[T](fields[1:], takenFields)
	for i := range taken {
		taken[i].Receipt = receipt
		taken[i].shard = shard
	}
	retryIn, err := s.Integer(fields[0], nil)
	return taken, time.Duration(retryIn) * time.Millisecond, err
}

// Finish records that a taken job was done.
func (s *Store[T]) Finish(ctx context.Context, job Job[T]) error {
	next, err := s.nextTick(ctx, job)
	if err != nil {
		return err
	}
	return s.report(ctx, finishScript, job, next...)
}

// Extend starts a taken job's lease afresh.
func (s *Store[T]) Extend(ctx context.Context, job Job[T]) error {
	return s.report(ctx, extendScript, job, base.Millis(s.config.Lease))
}

// Fail schedules a taken job's next attempt, or gives the job up.
func (s *Store[T]) Fail(ctx context.Context, job Job[T], cause error) error {
	if cause == nil {
		return s.Errorf(fault.ErrInvalid, "cause must not be nil")
	}
	action := "retry"
	if job.Attempt >= s.config.MaxAttempts || errors.Is(cause, ErrNoRetry) {
		action = "bury"
	}
	pause := wait.Backoff(job.Attempt, s.config.Backoff, s.config.MaxBackoff)
	// Unlike Error, Sprint survives a nil pointer inside the interface.
	reason := fmt.Sprint(cause)
	reason = strings.ToValidUTF8(reason[:min(len(reason), maxReason)], "")
	next, err := s.nextTick(ctx, job)
	if err != nil {
		return err
	}
	args := append([]string{action, base.Millis(pause), reason, base.Int(s.config.MaxDead)}, next...)
	return s.report(ctx, failScript, job, args...)
}

// giveBack makes a taken job ready again, and does not count the attempt.
func (s *Store[T]) giveBack(ctx context.Context, job Job[T]) error {
	return s.report(ctx, failScript, job, "return")
}

// report runs a script that needs the job's lease, or returns fault.ErrConflict.
func (s *Store[T]) report(ctx context.Context, script *conn.Script, job Job[T], args ...string) error {
	if err := s.Check(check.That(job.Receipt != "", "item must come from Take or TryTake")); err != nil {
		return err
	}
	args = append([]string{s.Channel(), job.ID, job.Receipt}, args...)
	reply, err := s.RunInt(ctx, script, s.keysOf(job.shard), args...)
	switch {
	case err != nil:
		return err
	case reply == notHeld:
		return s.Errorf(fault.ErrConflict,
			"%q is no longer held: it was settled, replaced, or taken by another worker", job.ID)
	case reply == replaced:
		return s.blame(job, errReplaced)
	}
	return nil
}

func (s *Store[T]) blame(job Job[T], cause error) error {
	return s.Wrap(fmt.Errorf("%q, attempt %d: %w", job.ID, job.Attempt, cause))
}
