package txn

import (
	"context"
	"errors"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/wait"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/storage/lock"
	"github.com/relkey/relkey/internal/storage/store"
)

// After a conflict, the first pause is up to firstWait, and each later one up to twice as long.
const (
	maxAttempts = 100
	firstWait   = 500 * time.Microsecond
	longestWait = 100 * time.Millisecond
	// optimisticAttempts is how often a lone statement tries before it takes locks.
	optimisticAttempts = 2
	// After rowLockAttempts a lone write locks its tables, or short ones could keep a long one in deadlocks for ever.
	rowLockAttempts = optimisticAttempts + 2
)

// Run calls fn in a serializable transaction that takes no locks, and commits it unless fn has.
// After a conflict it starts again, so fn must be repeatable.
func Run(ctx context.Context, c *catalog.Catalog, fn func(*Tx) error) error {
	return retry(ctx, func(int) error {
		return c.Do(ctx, func(v *store.View) error { return runOnce(ctx, Begin(v, Options{}), fn) })
	})
}

func runOnce(ctx context.Context, tx *Tx, fn func(*Tx) error) error {
	defer tx.Close(ctx)
	if err := fn(tx); err != nil || tx.done {
		return err
	}
	_, err := tx.Commit(ctx)
	return err
}

// retry repeats an attempt that ends in a conflict which another may not meet.
func retry(ctx context.Context, try func(attempt int) error) error {
	for attempt := 1; ; attempt++ {
		err := try(attempt)
		final := !errors.Is(err, fault.ErrConflict) || errors.Is(err, lock.ErrTimeout) || store.Retryable(err)
		if final || attempt == maxAttempts {
			return err
		}
		if err := wait.Sleep(ctx, wait.Backoff(attempt, firstWait, longestWait)); err != nil {
			return err
		}
	}
}

// Atomically runs fn as one statement, of outer or else of a transaction of its own. Then it settles
// conflicts itself: it tries again, and soon with locks. It is for work that was prepared for the
// tables of one view, so it leaves store.ErrStale to its caller.
func Atomically(ctx context.Context, v *store.View, outer *Tx, a Access, fn func(*Tx) error) error {
	statement := func(tx *Tx) error {
		return tx.Do(ctx, a, func() error { return fn(tx) })
	}
	if outer != nil {
		return statement(outer)
	}
	return retry(ctx, func(attempt int) error {
		// A locking read is there to wait.
		o := Options{Locks: !a.writes || attempt > optimisticAttempts, Owner: lock.OwnerOf(ctx)}
		o.wholeTables = a.writes && attempt > rowLockAttempts
		return runOnce(ctx, Begin(v, o), statement)
	})
}

// Write is store.Writer.Apply for any number of operations, in a transaction unless tx is nil.
// Only a script works out formulas, so they are store.ErrUndecided where writes must be foreseen.
func Write(ctx context.Context, v *store.View, tx *Tx, ops ...store.Op) (results []store.Result, err error) {
	if tx != nil {
		return tx.Apply(ctx, ops...)
	}
	owner := lock.OwnerOf(ctx)
	if err := checkTableLocks(v, owner, ops); err != nil {
		return nil, err
	}
	if len(ops) <= store.CallRows {
		results, err = v.Writer().As(owner).Apply(ctx, ops...)
		if isRowNeeded(err) {
			return readAndWrite(ctx, v, ops)
		}
		if !isTooLarge(err) {
			return results, err
		}
	}
	if hasFormulas(ops) {
		return nil, store.ErrUndecided
	}
	err = retry(ctx, func(int) error {
		own := Begin(v, Options{Owner: owner})
		defer own.Close(ctx)
		results, err = own.sendLarge(ctx, ops)
		return err
	})
	return results, err
}
