package relkey

import (
	"context"
	"reflect"
	"sync/atomic"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/query/exec"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/query/mapping"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/storage/read"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/storage/txn"
)

// source is a struct and its table: what a Table shares with its views and queries.
type source struct {
	db      *core.DB
	name    string
	shape   *mapping.Struct
	current atomic.Pointer[binding]
	// derive, if set, takes the place of shape, for the rows of Select and GroupBy.
	derive func(*store.View) (*binding, error)
}

// binding is a source as one view of the catalog has it.
type binding struct {
	*mapping.Binding
	view       *store.View
	statements *statementCache
	// memoTables hold cached rows: one for each column, and the last for the primary key.
	memoTables []conn.MemoTable

	// member is set if the one column is a member of a JSON column, and reads it.
	member expr.Expr
	// output is set by Select: the struct that queries fill, in the place of the table's.
	output *mapping.Binding
	// groups is set by GroupBy.
	groups *grouping
	// signature keeps the statements of those two apart from the table's, whose cache they share.
	signature string
}

func (s *source) bind(v *store.View) (*binding, error) {
	b := s.current.Load()
	if b != nil && b.view == v {
		return b, nil
	}
	b, err := s.newBinding(v)
	if err == nil {
		s.current.Store(b)
	}
	return b, err
}

func (s *source) newBinding(v *store.View) (*binding, error) {
	if s.derive != nil {
		return s.derive(v)
	}
	t, err := v.Table(s.name)
	if err != nil {
		return nil, err
	}
	fields, err := s.shape.Bind(t)
	if err != nil {
		return nil, err
	}
	memoTables := make([]conn.MemoTable, len(t.Columns)+1)
	return &binding{Binding: fields, view: v, statements: &statementCache{}, memoTables: memoTables}, nil
}

// find is Find with a binding of this package: b itself, or that of a member.
func (b *binding) find(name string, like reflect.Type) (*binding, int, error) {
	found, position, err := b.Find(name, like)
	if err != nil || found == b.Binding {
		return b, position, err
	}
	return &binding{Binding: found, view: b.view, member: found.Sources[0]}, position, nil
}

// errorf returns a failure about the table.
func (b *binding) errorf(kind error, format string, args ...any) *fault.Error {
	return fault.New(kind, format, args...).InTable(b.Table.Name())
}

// columnErrorf returns a failure about one of its columns.
func (b *binding) columnErrorf(column int, kind error, format string, args ...any) *fault.Error {
	return fault.New(kind, format, args...).InColumn(b.Table.Name(), b.Table.Columns[column].Name)
}

// call is one attempt at an operation, in a transaction or, if tx is nil, on its own.
type call struct {
	*binding
	ctx context.Context
	db  *core.DB
	tx  *txn.Tx
}

// observe reports a public call to the hook.
func (s *source) observe(ctx context.Context, operation string, fn func(context.Context) error) error {
	if s == nil {
		return errZero
	}
	return observe(ctx, s.db, operation, s.name, fn)
}

// do runs a public call; see attempt.
func (s *source) do(ctx context.Context, operation string, fn func(call) error) error {
	return s.observe(ctx, operation, func(ctx context.Context) error { return s.attempt(ctx, fn) })
}

// attempt calls fn, and again if it fails because the table's definition has changed.
func (s *source) attempt(ctx context.Context, fn func(call) error) error {
	run := func(v *store.View, tx *txn.Tx) error {
		b, err := s.bind(v)
		if err != nil {
			return err
		}
		return fn(call{b, ctx, s.db, tx})
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if t := core.TransactionOf(ctx); t != nil {
		return t.Use(s.db, func(tx *txn.Tx) error {
			mark := tx.Mark()
			err := tx.Do(ctx, txn.Access{}, func() error { return run(tx.View(), tx) })
			if err != nil {
				tx.Rewind(mark)
			}
			return err
		})
	}
	return s.db.Catalog().Do(ctx, func(v *store.View) error { return run(v, nil) })
}

// administer runs a public call that changes the catalog, which no transaction can take back.
func (s *source) administer(
	ctx context.Context, operation string, fn func(context.Context, *catalog.Catalog) error,
) error {
	return s.observe(ctx, operation, func(ctx context.Context) error {
		if err := core.RefuseInTransaction(ctx, operation, s.name); err != nil {
			return err
		}
		return fn(ctx, s.db.Catalog())
	})
}

func findTable(ctx context.Context, cat *catalog.Catalog, name string) (t *schema.Table, err error) {
	err = cat.Do(ctx, func(v *store.View) (err error) {
		t, err = v.Table(name)
		return err
	})
	return t, err
}

// on returns the same call for another table.
func (c call) on(other *source) (_ call, err error) {
	c.binding, err = other.bind(c.view)
	return c, err
}

func (c call) get(ix *schema.Index, tuples []schema.Row) ([]schema.Row, error) {
	return read.In(c.view, c.tx).Get(c.ctx, c.Table, ix, tuples)
}

func (c call) apply(ops ...store.Op) ([]store.Result, error) {
	return txn.Write(c.ctx, c.view, c.tx, ops...)
}

func (c call) env() exec.Env {
	o := c.db.Options()
	return exec.Env{Catalog: c.db.Catalog(), Tx: c.tx, MemoryLimit: o.MemoryLimit, NoFullScan: o.NoFullScan}
}

// writeBack lets fill change the caller's structs after a write. They are put back if
// it fails, or if the write turns out not to take effect.
func (c call) writeBack(fill func(*mapping.Undo) error) error {
	undo := &mapping.Undo{}
	if c.tx != nil {
		c.tx.OnRollback(undo.Restore)
	}
	err := fill(undo)
	if err != nil {
		undo.Restore()
	}
	return c.afterWrite(err)
}

// afterWrite marks a failure to decode what a write returned, which must not read as a refusal.
func (c call) afterWrite(err error) error {
	if err == nil || c.tx != nil {
		return err
	}
	return fault.New(ErrOutcomeUnknown, "the write was applied, but its row cannot be read: %v", err)
}

// atomically runs fn in the caller's transaction or in one of its own. Its writes
// are taken back if it fails, and with it the call.
func (c call) atomically(fn func(call) error) error {
	return txn.Atomically(c.ctx, c.view, c.tx, txn.Writing, func(tx *txn.Tx) error {
		return fn(call{c.binding, c.ctx, c.db, tx})
	})
}

// atOneMoment runs fn, which only reads, so that all its statements see the same moment.
func (c call) atOneMoment(fn func(call) error) error {
	if c.tx != nil {
		return fn(c)
	}
	return read.UntilNotOutrun(func() error {
		tx := txn.Begin(c.view, txn.Options{Isolation: txn.RepeatableRead, Replicas: true})
		defer tx.Close(c.ctx)
		return tx.Do(c.ctx, txn.Access{}, func() error { return fn(call{c.binding, c.allowReplica().ctx, c.db, tx}) })
	})
}

// allowReplica marks a call that only reads for its caller.
func (c call) allowReplica() call {
	if c.tx == nil {
		c.ctx = c.db.Conn().AllowReplica(c.ctx)
	}
	return c
}

// structOf returns the struct that row points to.
func structOf[T any](row *T) reflect.Value { return reflect.ValueOf(row).Elem() }

// orZero keeps half-filled results from reaching the caller beside an error.
func orZero[V any](v V, err error) (V, error) {
	if err != nil {
		var zero V
		return zero, err
	}
	return v, nil
}
