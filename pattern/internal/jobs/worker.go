package jobs

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/wait"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/pattern/internal/base"
	"github.com/relkey/relkey/pattern/internal/check"
)

// Work calls handle for each job, as view shows it, on up to workers goroutines.
// It returns when its handlers have: with nil if ctx ended, or with an error that
// trying again would not mend.
func Work[T, V any](ctx context.Context, s *Store[T], workers int, view func(Job[T]) V, handle func(context.Context, V) error) error {
	if err := s.Check(check.Positive("workers", workers), check.That(handle != nil, "handle must not be nil")); err != nil {
		return err
	}
	if err := s.CheckWrite(ctx); err != nil {
		return err
	}
	w := &worker[T]{
		Store: s, shards: sweep[T]{store: s}, slots: make(chan struct{}, workers), idle: make(chan Job[T]),
		handle: func(ctx context.Context, job Job[T]) error { return handle(base.ForCaller(ctx), view(job)) },
	}
	ctx, stop := context.WithCancel(ctx)
	defer w.running.Wait()
	defer stop()
	w.running.Go(func() {
		for pause := time.Duration(0); wait.Sleep(ctx, pause) == nil; pause = base.PollInterval {
			s.relay(ctx)
		}
	})
	for failures := 0; ctx.Err() == nil; {
		switch err := w.dispatch(ctx); {
		case err == nil || ctx.Err() != nil:
			failures = 0
		case errors.Is(err, conn.ErrClosed) || errors.Is(err, fault.ErrDamaged):
			return err
		default:
			failures++
			s.config.OnError(err)
			_ = wait.Sleep(ctx, wait.Backoff(failures, 50*time.Millisecond, base.PollInterval)) // The loop's condition reads the error.
		}
	}
	return nil
}

type worker[T any] struct {
	*Store[T]

	handle  func(context.Context, Job[T]) error
	shards  sweep[T]
	slots   chan struct{} // holds one element for each running job
	idle    chan Job[T]   // hands a job to a goroutine that has finished its last
	running sync.WaitGroup
}

// dispatch waits for a free slot and for jobs, and starts them. It takes no more
// jobs than it can start, so none waits under a lease while other workers idle.
func (w *worker[T]) dispatch(ctx context.Context) error {
	select {
	case w.slots <- struct{}{}:
		<-w.slots
	case <-ctx.Done():
		return nil
	}
	var taken []Job[T]
	err := w.Await(ctx, "", func() (done bool, retryIn time.Duration, err error) {
		taken, retryIn, err = w.shards.take(ctx, cap(w.slots)-len(w.slots))
		return len(taken) > 0, retryIn, err
	})
	for _, job := range taken {
		w.slots <- struct{}{}
		select {
		case w.idle <- job:
		default:
			w.running.Go(func() { w.serve(ctx, job) })
		}
	}
	return err
}

// serve runs a job, and then those that it is handed. A new goroutine for each would have to grow its stack anew.
func (w *worker[T]) serve(ctx context.Context, job Job[T]) {
	for {
		w.runInSlot(ctx, job)
		select {
		case job = <-w.idle:
		case <-ctx.Done():
			return
		}
	}
}

func (w *worker[T]) runInSlot(ctx context.Context, job Job[T]) {
	defer func() { <-w.slots }()
	// A conflict means that the job is in other hands, or was cancelled.
	if err := w.run(ctx, job); err != nil && !errors.Is(err, fault.ErrConflict) {
		w.config.OnError(err)
	}
}

// run handles one job and records the outcome, also after ctx has ended.
func (w *worker[T]) run(ctx context.Context, job Job[T]) error {
	lasting := context.WithoutCancel(ctx)
	if ctx.Err() != nil {
		return w.giveBack(lasting, job)
	}
	failure := w.obstacle(job)
	if failure == nil {
		failure = w.call(ctx, lasting, job)
	}
	switch {
	case failure == nil:
		return w.Finish(lasting, job)
	case ctx.Err() != nil && !errors.Is(failure, ErrNoRetry):
		return w.giveBack(lasting, job)
	default:
		w.config.OnError(w.blame(job, failure))
		return w.Fail(lasting, job, failure)
	}
}

// call runs the handler, and renews the lease until it returns.
func (w *worker[T]) call(ctx, lasting context.Context, job Job[T]) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	returned := make(chan struct{})
	defer close(returned)
	defer time.AfterFunc(w.config.Lease/3, func() { w.renew(lasting, job, returned, cancel) }).Stop()
	return base.Protect(func() error { return w.handle(ctx, job) })
}

// renew keeps the lease until the handler has returned or the lease is lost. It cancels
// the handler when the job is no longer the handler's, or may not be.
func (w *worker[T]) renew(ctx context.Context, job Job[T], returned <-chan struct{}, cancel context.CancelCauseFunc) {
	lease := w.config.Lease
	// The end of the lease has a timer of its own, because a renewal can hang.
	expiry := time.AfterFunc(lease-lease/3, func() {
		cancel(w.Errorf(fault.ErrConflict, "the lease of %q was not renewed in time", job.ID))
	})
	defer expiry.Stop()
	for {
		asked, pause := time.Now(), lease/3
		err := w.Extend(ctx, job)
		if errors.Is(err, fault.ErrConflict) {
			cancel(err)
		}
		switch {
		case err == nil || errors.Is(err, errReplaced):
			expiry.Reset(lease - time.Since(asked))
		case errors.Is(err, fault.ErrConflict):
			return
		default:
			pause /= 5
		}
		select {
		case <-returned:
			return
		case <-time.After(pause):
		}
	}
}
