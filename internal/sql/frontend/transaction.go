package frontend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/lower"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/storage/lock"
	"github.com/relkey/relkey/internal/storage/txn"
)

// transaction is a session's open transaction.
type transaction struct {
	// tx is nil until a statement needs it.
	tx *txn.Tx
	// catalog is the one that tx is for, and others are the parts for other databases.
	catalog *catalog.Catalog
	others  map[*catalog.Catalog]*txn.Tx

	readOnly bool
	options  txn.Options
	// driven says that a driver's caller ends it. If it has been rolled back early, failure is why.
	driven  bool
	failure error
	// borrowed says that tx belongs to Transact, and serves the running statement.
	borrowed bool
	// nested is set, in place of tx, for one that was begun inside Transact.
	nested *nested
}

// open starts from the newest schema, since a transaction cannot be run again
// when its schema turns out to be stale.
func (t *transaction) open(ctx context.Context, cat *catalog.Catalog) (*txn.Tx, error) {
	if t.failure != nil {
		return nil, t.failure
	}
	if t.tx != nil && (t.borrowed || t.catalog == cat) || t.others[cat] != nil {
		t.turnTo(cat)
		return t.tx, nil
	}
	refresh := cat.RefreshToWrite
	if t.readOnly {
		refresh = cat.Refresh
	}
	view, err := refresh(ctx)
	if err != nil {
		return nil, err
	}
	part := txn.Begin(view, t.options)
	if t.tx != nil {
		part.CopySavepoints(t.tx)
	}
	t.turnTo(cat)
	t.tx = part
	return part, nil
}

// InTransaction reports whether a transaction is open.
func (s *Session) InTransaction() bool { return s.tx != nil }

func (s *Session) borrowing() bool { return s.tx != nil && s.tx.borrowed }

// Begin starts a transaction for a driver, at a level that is a value of tx_isolation, or else the
// session's. After a conflict its statements fail until it is ended, and do not commit one by one.
func (s *Session) Begin(ctx context.Context, readOnly bool, level string) error {
	s.nextLevel = cmp.Or(level, s.nextLevel)
	err := s.begin(ctx, readOnly)
	if err == nil {
		s.tx.driven = true
	}
	return err
}

// begin starts a transaction. As in MySQL, it first commits an open one, and unlocks tables.
func (s *Session) begin(ctx context.Context, readOnly bool) error {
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
	s.releaseTables(ctx)
	if outer != nil {
		return s.beginNested(ctx, outer, readOnly)
	}
	s.tx = s.newTransaction(readOnly)
	return nil
}

// beginWithSnapshot is begin whose plain reads have their moment at once.
func (s *Session) beginWithSnapshot(ctx context.Context, readOnly bool) error {
	if err := s.begin(ctx, readOnly); err != nil || s.tx.nested != nil || s.Database() == "" {
		return err
	}
	tx, err := s.tx.open(ctx, s.engine.db.Catalog())
	if err != nil {
		return err
	}
	return tx.StartSnapshot(ctx)
}

func (s *Session) newTransaction(readOnly bool) *transaction {
	return &transaction{readOnly: readOnly, options: txn.Options{Isolation: s.takeIsolation(), Locks: true, Owner: s.tableLocks}}
}

// abortAfter rolls the open transaction back, as InnoDB does, if a statement has met a deadlock
// or another conflict. A lock that was not granted in time fails only its statement.
func (s *Session) abortAfter(err error) {
	t := s.tx
	if t == nil || t.tx == nil || t.borrowed || !errors.Is(err, fault.ErrConflict) || errors.Is(err, lock.ErrTimeout) {
		return
	}
	s.Rollback()
	if t.driven {
		s.tx = &transaction{driven: true, failure: fmt.Errorf("the transaction has been rolled back: %w", err)}
	}
}

func (s *Session) beginImplicitly() {
	if s.tx == nil && s.settings.manualCommit {
		s.tx = s.newTransaction(false)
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
	case t == nil:
		return nil
	case t.tx == nil:
		return t.failure
	}
	return t.commit(s.withLocks(ctx))
}

// Rollback drops the open transaction, if there is one.
func (s *Session) Rollback() {
	if s.tx != nil && s.tx.nested != nil {
		s.tx.nested.rollback(s.engine.db)
	}
	if s.tx != nil && !s.tx.borrowed {
		for _, part := range s.tx.parts() {
			part.Close(context.Background())
		}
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
		run = func(ctx context.Context, s *Session) error { return s.begin(ctx, n.ReadOnly) }
		// The grammar reads WITH CONSISTENT SNAPSHOT, and does not keep it.
		if strings.Contains(strings.ToUpper(n.Text()), "SNAPSHOT") {
			run = func(ctx context.Context, s *Session) error { return s.beginWithSnapshot(ctx, n.ReadOnly) }
		}
	case *ast.CommitStmt:
		l.RefuseIf(n.CompletionType != ast.CompletionTypeDefault, "COMMIT with AND CHAIN or RELEASE")
		run = func(ctx context.Context, s *Session) error { return s.Commit(ctx) }
	case *ast.RollbackStmt:
		l.RefuseIf(n.CompletionType != ast.CompletionTypeDefault, "ROLLBACK with AND CHAIN or RELEASE")
		run = func(ctx context.Context, s *Session) error { return s.rollbackTo(ctx, n.SavepointName) }
	case *ast.SavepointStmt:
		l.RefuseIf(n.Name == "", "a savepoint with an empty name")
		run = func(ctx context.Context, s *Session) error { return s.savepoint(ctx, n.Name) }
	case *ast.ReleaseSavepointStmt:
		run = func(_ context.Context, s *Session) error { return s.atSavepoint(n.Name, (*txn.Tx).Release) }
	default:
		return nil
	}
	return func(ctx context.Context, s *Session, _ []value.Value) (*Result, error) { return nil, run(ctx, s) }
}

func (s *Session) savepoint(ctx context.Context, name string) error {
	if s.beginImplicitly(); s.tx == nil {
		return nil
	}
	if _, err := s.tx.open(ctx, s.engine.db.Catalog()); err != nil {
		return err
	}
	for _, part := range s.tx.parts() {
		part.Savepoint(name)
	}
	return nil
}

// atSavepoint does something with a savepoint, in each part of the transaction.
func (s *Session) atSavepoint(name string, do func(*txn.Tx, *txn.Savepoint)) error {
	if s.tx == nil || s.tx.tx == nil || s.tx.tx.FindSavepoint(name) == nil {
		return fault.New(fault.ErrInvalid, "there is no savepoint %q", name).
			Numbered(fault.DoesNotExist).Worded("SAVEPOINT %s does not exist", name)
	}
	for _, part := range s.tx.parts() {
		do(part, part.FindSavepoint(name))
	}
	return nil
}

// rollbackTo undoes what came after a savepoint, or everything if name is empty.
func (s *Session) rollbackTo(ctx context.Context, name string) error {
	switch {
	case name == "" && s.borrowing():
		return errCannotJoin
	case name == "":
		s.Rollback()
		return nil
	}
	if err := s.atSavepoint(name, (*txn.Tx).RollbackTo); err != nil {
		return err
	}
	for _, part := range s.tx.parts() {
		if err := part.Announce(ctx); err != nil {
			return err
		}
	}
	return nil
}
