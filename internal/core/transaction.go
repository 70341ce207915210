package core

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/storage/outbox"
	"github.com/relkey/relkey/internal/storage/txn"
)

// Transaction is one attempt of Transact. It is what the context carries.
type Transaction struct {
	db *DB

	mu    sync.Mutex
	tx    *txn.Tx
	ended bool
	// raced says that a call has met another writer, which a new attempt may not.
	raced bool
	// messages are for relay to deliver once it has committed.
	messages outbox.Draft
	relay    Relay
}

type transactionKey struct{}

// TransactionOf returns the transaction that a context carries, or nil. A call that
// gets such a context must join the transaction or be refused.
func TransactionOf(ctx context.Context) *Transaction {
	t, _ := ctx.Value(transactionKey{}).(*Transaction)
	return t
}

// WithoutTransaction returns ctx without the transaction that it may carry.
func WithoutTransaction(ctx context.Context) context.Context {
	if TransactionOf(ctx) == nil {
		return ctx
	}
	return context.WithValue(ctx, transactionKey{}, nil)
}

// Transact is relkey.DB.Transact.
func (db *DB) Transact(ctx context.Context, fn func(context.Context) error) error {
	if outer := TransactionOf(ctx); outer != nil {
		return outer.nest(ctx, db, fn)
	}
	err := txn.Run(ctx, db.catalog, func(tx *txn.Tx) error {
		t := &Transaction{db: db, tx: tx}
		if err := t.run(ctx, fn); err != nil {
			return err
		}
		return t.post(ctx)
	})
	if final, ok := errors.AsType[*finalError](err); ok {
		return final.cause
	}
	return err
}

func (t *Transaction) run(ctx context.Context, fn func(context.Context) error) error {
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
	if errors.Is(err, fault.ErrConflict) && !t.raced {
		// It comes from an If, a pattern or fn itself, and would come again.
		return &finalError{err}
	}
	return err
}

// Use gives fn the transaction to itself, on behalf of a call on db.
func (t *Transaction) Use(db *DB, fn func(*txn.Tx) error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.ended:
		return txn.ErrDone
	case t.db != db:
		return fault.New(fault.ErrInvalid, "the context carries a transaction of another DB")
	}
	err := fn(t.tx)
	if errors.Is(err, fault.ErrConflict) && !errors.As(err, new(*UnmetError)) {
		t.raced = true
	}
	return err
}

// Share is Use that also lets in another client of the same database, such as the one
// that sql.Open makes. Then fn must reach the tables through the transaction alone.
func (t *Transaction) Share(db *DB, fn func(*txn.Tx) error) error {
	if db != t.db && !db.sameDatabase(t.db) {
		return fault.New(fault.ErrInvalid,
			"the context carries a transaction of a DB with another URL or namespace; use sqldriver.NewConnector")
	}
	return t.Use(t.db, fn)
}

// RefuseInTransaction fails if a context carries a transaction, for a call that cannot
// join one. The table may be empty.
func RefuseInTransaction(ctx context.Context, operation, table string) error {
	if TransactionOf(ctx) == nil {
		return nil
	}
	return fault.New(fault.ErrInvalid, "%s cannot be part of a transaction", operation).InTable(table)
}

func (t *Transaction) nest(ctx context.Context, db *DB, fn func(context.Context) error) error {
	var start *txn.Savepoint
	err := t.Use(db, func(tx *txn.Tx) error {
		start = tx.Savepoint("")
		return nil
	})
	if err != nil {
		return err
	}
	failed := true
	defer func() {
		// An ended transaction has nothing to take back.
		_ = t.Use(db, func(tx *txn.Tx) error {
			if failed {
				tx.RollbackTo(start)
			}
			tx.Release(start)
			return nil
		})
	}()
	err = fn(ctx)
	failed = err != nil
	return err
}

// ErrUnmet is relkey.ErrUnmet.
var ErrUnmet = fmt.Errorf("%w: the condition is not met", fault.ErrConflict)

// UnmetError is the ErrConflict of an If. Running a transaction again would not cure it.
type UnmetError struct{ Err error }

func (e *UnmetError) Error() string { return e.Err.Error() }

func (e *UnmetError) Unwrap() error { return e.Err }

// Is matches ErrUnmet.
func (e *UnmetError) Is(target error) bool { return target == ErrUnmet }

// finalError hides its cause from the loop that retries conflicts.
type finalError struct{ cause error }

func (e *finalError) Error() string { return e.cause.Error() }
