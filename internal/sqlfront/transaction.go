package sqlfront

import (
	"context"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/relkey/relkey/internal/catalog"
	"github.com/relkey/relkey/internal/fault"
	"github.com/relkey/relkey/internal/sqlfront/lower"
	"github.com/relkey/relkey/internal/txn"
	"github.com/relkey/relkey/internal/value"
)

// transaction is a session's open transaction.
type transaction struct {
	// tx is nil until a statement needs it.
	tx         *txn.Tx
	readOnly   bool
	savepoints []savepoint
}

type savepoint struct {
	name   string
	rewind func()
}

// open starts from the newest schema, since a transaction cannot be run again
// when its schema turns out to be stale.
func (t *transaction) open(ctx context.Context, cat *catalog.Catalog) (*txn.Tx, error) {
	if t.tx == nil {
		view, err := cat.Refresh(ctx)
		if err != nil {
			return nil, err
		}
		t.tx = txn.Begin(view)
	}
	return t.tx, nil
}

// InTransaction reports whether a transaction is open.
func (s *Session) InTransaction() bool { return s.tx != nil }

// Begin starts a transaction. As in MySQL, it first commits an open one.
func (s *Session) Begin(ctx context.Context, readOnly bool) error {
	if err := s.Commit(ctx); err != nil {
		return err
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
	t := s.tx
	if s.tx = nil; t == nil || t.tx == nil {
		return nil
	}
	_, err := t.tx.Commit(ctx)
	return err
}

// Rollback drops the open transaction, if there is one.
func (s *Session) Rollback() { s.tx = nil }

func (s *Session) checkWritable() error {
	if s.tx != nil && s.tx.readOnly || s.settings.on("tx_read_only") {
		return fault.New(fault.ErrInvalid, "a READ ONLY transaction cannot write")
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
		run = func(ctx context.Context, s *Session) error { return s.savepoint(ctx, n.Name) }
	case *ast.ReleaseSavepointStmt:
		run = func(_ context.Context, s *Session) error {
			i, err := s.findSavepoint(n.Name)
			if err == nil {
				s.tx.savepoints = s.tx.savepoints[:i]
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
	if i, err := s.findSavepoint(name); err == nil {
		s.tx.savepoints = slices.Delete(s.tx.savepoints, i, i+1)
	}
	mark := tx.Mark()
	s.tx.savepoints = append(s.tx.savepoints, savepoint{name: name, rewind: func() { tx.Rewind(mark) }})
	return nil
}

func (s *Session) findSavepoint(name string) (int, error) {
	if s.tx != nil {
		if i := slices.IndexFunc(s.tx.savepoints, func(p savepoint) bool { return strings.EqualFold(p.name, name) }); i >= 0 {
			return i, nil
		}
	}
	return 0, fault.New(fault.ErrInvalid, "there is no savepoint %q", name)
}

// rollbackTo undoes what came after a savepoint, or everything if name is empty.
func (s *Session) rollbackTo(name string) error {
	if name == "" {
		s.Rollback()
		return nil
	}
	i, err := s.findSavepoint(name)
	if err == nil {
		s.tx.savepoints[i].rewind()
		s.tx.savepoints = s.tx.savepoints[:i+1]
	}
	return err
}
