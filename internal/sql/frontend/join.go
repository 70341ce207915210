package frontend

import (
	"context"
	"io"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/query/exec"
	"github.com/relkey/relkey/internal/storage/txn"
)

// A statement whose context comes from relkey.DB.Transact runs in that transaction.
// The session borrows it for the one statement, since database/sql may give the next
// to another session. Begin with such a context starts a nested transaction, and then
// all the session's statements join, whatever their context.

var errCannotJoin = fault.New(fault.ErrInvalid,
	"a change of the schema, BEGIN, COMMIT or ROLLBACK cannot be part of Transact, whose transaction it would end")

// nested is a session's transaction inside one of Transact.
type nested struct {
	outer *core.Transaction
	start *txn.Savepoint
	// ctx is the one that Begin was given.
	ctx context.Context
}

// outerTransaction returns the transaction of Transact that a statement belongs to, or nil.
func (s *Session) outerTransaction(ctx context.Context) (*core.Transaction, error) {
	outer := core.TransactionOf(ctx)
	switch {
	case s.tx == nil:
		return outer, nil
	case s.tx.nested != nil && (outer == nil || outer == s.tx.nested.outer):
		return s.tx.nested.outer, nil
	case outer != nil:
		return nil, fault.New(fault.ErrInvalid, "the context carries a transaction, and the connection is in another")
	}
	return nil, nil
}

// run runs a statement, in the transaction of Transact if it belongs to one.
func (s *Session) run(ctx context.Context, run action, args []value.Value) (*Result, error) {
	outer, err := s.outerTransaction(ctx)
	if err != nil {
		return nil, err
	}
	if outer == nil {
		return run(ctx, s, args)
	}
	var result *Result
	err = outer.Share(s.engine.db, func(tx *txn.Tx) (err error) {
		own := s.tx
		s.tx = &transaction{tx: tx, borrowed: true, readOnly: own != nil && own.readOnly}
		defer func() { s.tx = own }()
		result, err = run(ctx, s, args)
		if err != nil || result == nil {
			return err
		}
		return result.readAll()
	})
	return result, err
}

// readAll reads the rows ahead, so that the caller can use the transaction between two of them.
func (r *Result) readAll() error {
	var rows [][]value.Value
	var size int64
	defer func() {
		r.Close()
		r.ready = rows
	}()
	for {
		row, err := r.Borrow()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a lost connection, not the end.
			return nil
		}
		if err != nil {
			return err
		}
		for _, v := range row {
			size += int64(v.Size())
		}
		if size > exec.DefaultMemoryLimit {
			return fault.New(fault.ErrLimit, "a result inside Transact can have at most %d MB", exec.DefaultMemoryLimit>>20)
		}
		rows = append(rows, slices.Clone(row))
	}
}

func (s *Session) beginNested(ctx context.Context, outer *core.Transaction, readOnly bool) error {
	return outer.Share(s.engine.db, func(tx *txn.Tx) error {
		s.tx = &transaction{readOnly: readOnly, nested: &nested{outer, tx.Savepoint(""), ctx}}
		return nil
	})
}

func (n *nested) commit(db *core.DB) error {
	return n.outer.Share(db, func(tx *txn.Tx) error {
		tx.Release(n.start)
		return nil
	})
}

func (n *nested) rollback(db *core.DB) {
	if n.ctx.Err() != nil {
		// Then database/sql rolls back in the background, which could take later writes
		// along unnoticed. Left open, the nested transaction fails the outer one.
		return
	}
	// An outer transaction that has ended has nothing to take back.
	_ = n.outer.Share(db, func(tx *txn.Tx) error {
		tx.RollbackTo(n.start)
		tx.Release(n.start)
		return nil
	})
}
