package frontend

import (
	"context"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/lower"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/storage/txn"
)

// transaction is a session's open transaction.
type transaction struct {
	// tx is nil until a statement needs it.
	tx       *txn.Tx
	readOnly bool
	// borrowed says that tx belongs to Transact, and serves the running statement.
	borrowed bool
	// nested is set, in place of tx, for one that was begun inside Transact.
	nested *nested
}

// open starts from the newest schema, since a transaction cannot be run again
// when its schema turns out to be stale.
func (t *transaction) open(ctx context.Context, cat *catalog.Catalog) (*txn.Tx, error) {
	if t.tx == nil {
		refresh := cat.RefreshToWrite
		if t.readOnly {
			refresh = cat.Refresh
		}
		view, err := refresh(ctx)
		if err != nil {
			return nil, err
		}
		t.tx = txn.Begin(view, txn.Options{})
	}
	return t.tx, nil
}

// InTransaction reports whether a transaction is open.
func (s *Session) InTransaction() bool { return s.tx != nil }

func (s *Session) borrowing() bool { return s.tx != nil && s.tx.borrowed }

// Begin starts a transaction. As in MySQL, it first commits an open one.
func (s *Session) Begin(ctx context.Context, readOnly bool) error {
	if s.borrowing() {
		return errCannotJoin
	}
	outer, err := s.outerTransaction(ctx)
	if err != nil {
		return err
	}
	if err := s.Commit(ctx); err != nil {
		return err
	}
	if outer != nil {
		return s.beginNested(ctx, outer, readOnly)
	}
	s.tx = &transaction{readOnly: readOnly}
	return nil
}

func (s *Session) beginImplicitly() {
	if s.tx == nil && s.settings.manualCommit {
		s.tx = &transaction{}
	}
}

// Commit applies the open transaction, if there is one. The transaction is over
// whether or not that succeeds; after fault.ErrConflict it may be run again.
func (s *Session) Commit(ctx context.Context) error {
	if s.borrowing() {
		return errCannotJoin
	}
	t := s.tx
	s.tx = nil
	switch {
	case t != nil && t.nested != nil:
		return t.nested.commit(s.engine.db)
	case t == nil || t.tx == nil:
		return nil
	}
	_, err := t.tx.Commit(ctx)
	return err
}

// Rollback drops the open transaction, if there is one.
func (s *Session) Rollback() {
	if s.tx != nil && s.tx.nested != nil {
		s.tx.nested.rollback(s.engine.db)
	}
	if s.tx != nil && s.tx.tx != nil && !s.tx.borrowed {
		s.tx.tx.Close(context.Background())
	}
	s.tx = nil
}

func (s *Session) checkWritable() error {
	if s.tx != nil && s.tx.readOnly || s.settings.on("tx_read_only") {
		return fault.New(fault.ErrInvalid, "a READ ONLY transaction cannot write").Numbered(fault.ReadOnly)
	}
	return s.refusal
}

func transactionAction(l *lower.Lowering, node ast.StmtNode) action {
	var run func(context.Context, *Session) error
	switch n := node.(type) {
	case *ast.BeginStmt:
		l.RefuseIf(n.AsOf != nil, "AS OF")
		l.RefuseIf(n.Mode == ast.Pessimistic, "BEGIN PESSIMISTIC")
		run = func(ctx context.Context, s *Session) error { return s.Begin(ctx, n.ReadOnly) }
	case *ast.CommitStmt:
		l.RefuseIf(n.CompletionType != ast.CompletionTypeDefault, "COMMIT with AND CHAIN or RELEASE")
		run = func(ctx context.Context, s *Session) error { return s.Commit(ctx) }
	case *ast.RollbackStmt:
		l.RefuseIf(n.CompletionType != ast.CompletionTypeDefault, "ROLLBACK with AND CHAIN or RELEASE")
		run = func(_ context.Context, s *Session) error { return s.rollbackTo(n.SavepointName) }
	case *ast.SavepointStmt:
		l.RefuseIf(n.Name == "", "a savepoint with an empty name")
		run = func(ctx context.Context, s *Session) error { return s.savepoint(ctx, n.Name) }
	case *ast.ReleaseSavepointStmt:
		run = func(_ context.Context, s *Session) error {
			p, err := s.findSavepoint(n.Name)
			if err == nil {
				s.tx.tx.Release(p)
			}
			return err
		}
	default:
		return nil
	}
	return func(ctx context.Context, s *Session, _ []value.Value) (*Result, error) { return nil, run(ctx, s) }
}

func (s *Session) savepoint(ctx context.Context, name string) error {
	if s.beginImplicitly(); s.tx == nil {
		return nil
	}
	tx, err := s.tx.open(ctx, s.engine.db.Catalog())
	if err != nil {
		return err
	}
	tx.Savepoint(name)
	return nil
}

func (s *Session) findSavepoint(name string) (*txn.Savepoint, error) {
	if s.tx != nil && s.tx.tx != nil {
		if p := s.tx.tx.FindSavepoint(name); p != nil {
			return p, nil
		}
	}
	return nil, fault.New(fault.ErrInvalid, "there is no savepoint %q", name).
		Numbered(fault.DoesNotExist).Worded("SAVEPOINT %s does not exist", name)
}

// rollbackTo undoes what came after a savepoint, or everything if name is empty.
func (s *Session) rollbackTo(name string) error {
	switch {
	case name == "" && s.borrowing():
		return errCannotJoin
	case name == "":
		s.Rollback()
		return nil
	}
	p, err := s.findSavepoint(name)
	if err == nil {
		s.tx.tx.RollbackTo(p)
	}
	return err
}
