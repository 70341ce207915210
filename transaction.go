package relkey

import (
	"context"
	"errors"
	"sync"

	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/fault"
	"github.com/relkey/relkey/internal/store"
	"github.com/relkey/relkey/internal/txn"
)

// Transact runs fn in a transaction, which every call on a table, query or
// relation joins if it is given fn's context. Their writes take effect together
// when fn returns nil, and not at all if it fails or panics. They read their own
// writes. Calls on the pattern packages never join a transaction.
//
// Transactions are optimistic. If a row that fn has read has changed by the time
// it commits, fn runs again, up to 100 times and then ErrConflict; so fn must be
// repeatable. That makes them serializable for rows read by primary or unique key,
// absent ones included. A query protects the rows that it returns, but not against
// others that start to match it.
//
// Inside another transaction, Transact is a savepoint: if fn fails, only its own
// writes are taken back. No other goroutine may use the transaction meanwhile.
func (db *DB) Transact(ctx context.Context, fn func(ctx context.Context) error) error {
	if db == nil || fn == nil {
		return fault.New(ErrInvalid, "a transaction needs a DB and a function")
	}
	own := (*core.DB)(db)
	return observe(ctx, own, "Transact", "", func(ctx context.Context) error {
		if outer := transactionOf(ctx); outer != nil {
			return outer.nest(ctx, own, fn)
		}
		err := txn.Run(ctx, own.Catalog(), func(tx *txn.Tx) error {
			return (&transaction{db: own, tx: tx}).run(ctx, fn)
		})
		if final, ok := errors.AsType[*finalError](err); ok {
			return final.cause
		}
		return err
	})
}

// transaction is one attempt of Transact. It is what the context carries.
type transaction struct {
	db *core.DB

	mu    sync.Mutex
	tx    *txn.Tx
	ended bool
	// raced says that a call has met another writer, which a new attempt may not.
	raced bool
}

type transactionKey struct{}

func transactionOf(ctx context.Context) *transaction {
	t, _ := ctx.Value(transactionKey{}).(*transaction)
	return t
}

func (t *transaction) run(ctx context.Context, fn func(context.Context) error) error {
	defer func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.ended = true
	}()
	if err := ctx.Err(); err != nil {
		return err
	}
	err := fn(context.WithValue(ctx, transactionKey{}, t))
	t.mu.Lock()
	defer t.mu.Unlock()
	if errors.Is(err, ErrConflict) && !t.raced {
		// It comes from an If, a pattern or fn itself, and would come again.
		return &finalError{err}
	}
	return err
}

// use gives fn the transaction to itself.
func (t *transaction) use(db *core.DB, fn func() error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.ended:
		return txn.ErrDone
	case t.db != db:
		return fault.New(ErrInvalid, "the context carries a transaction of another DB")
	}
	err := fn()
	if errors.Is(err, ErrConflict) && !errors.As(err, new(*unmetError)) {
		t.raced = true
	}
	return err
}

func (t *transaction) nest(ctx context.Context, db *core.DB, fn func(context.Context) error) error {
	var mark txn.Mark
	if err := t.use(db, func() error { mark = t.tx.Mark(); return nil }); err != nil {
		return err
	}
	failed := true
	defer func() {
		if failed {
			_ = t.use(db, func() error { t.tx.Rewind(mark); return nil }) // An ended transaction has nothing to take back.
		}
	}()
	err := fn(ctx)
	failed = err != nil
	return err
}

// unmetError is the ErrConflict of an If. Running a transaction again would not cure it.
type unmetError struct{ error }

func (e *unmetError) Unwrap() error { return e.error }

// finalError hides its cause from the loop that retries conflicts.
type finalError struct{ cause error }

func (e *finalError) Error() string { return e.cause.Error() }

// atomically runs fn in the caller's transaction or in one of its own. Its writes
// are taken back if it fails.
func (c call) atomically(fn func(call) error) error {
	if c.tx != nil {
		mark := c.tx.Mark()
		err := fn(c)
		if err != nil {
			c.tx.Rewind(mark)
		}
		return err
	}
	stale := false
	err := txn.Run(c.ctx, c.db.Catalog(), func(tx *txn.Tx) error {
		if stale = tx.View() != c.view; stale {
			return nil
		}
		return fn(call{c.binding, c.ctx, c.db, tx})
	})
	if stale {
		return store.ErrStale
	}
	return err
}
