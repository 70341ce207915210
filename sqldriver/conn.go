package sqldriver

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"io"
	"math"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/sql/script"
)

// conn is one session. It never returns driver.ErrBadConn, on which
// database/sql would send a write again.
type conn struct {
	db      *core.DB
	session *frontend.Session
	// release closes a client that this connection has to itself.
	release func() error
}

var (
	_ driver.ConnBeginTx        = (*conn)(nil)
	_ driver.ConnPrepareContext = (*conn)(nil)
	_ driver.ExecerContext      = (*conn)(nil)
	_ driver.QueryerContext     = (*conn)(nil)
	_ driver.NamedValueChecker  = (*conn)(nil)
	_ driver.Pinger             = (*conn)(nil)
	_ driver.StmtExecContext    = (*stmt)(nil)
	_ driver.StmtQueryContext   = (*stmt)(nil)
)

func (c *conn) Close() error {
	c.session.Close()
	if c.release != nil {
		return c.release()
	}
	return nil
}

func (c *conn) Ping(ctx context.Context) error {
	_, err := c.db.Catalog().Refresh(ctx)
	return err
}

// statement is a *stmt or a *several.
type statement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// preparer prepares a statement for many executions, or for one.
type preparer func(*frontend.Session, script.Statement) (*frontend.Prepared, error)

func (c *conn) prepare(ctx context.Context, query string, how preparer) (statement, error) {
	statements := script.Split(query)
	if len(statements) > 1 {
		return &several{conn: c, statements: statements}, nil
	}
	s, err := c.parse(ctx, statements[0], how)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (c *conn) Prepare(query string) (driver.Stmt, error) {
	return c.PrepareContext(context.Background(), query)
}

func (c *conn) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	return c.prepare(ctx, query, (*frontend.Session).Prepare)
}

func (c *conn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	s, err := c.prepare(ctx, query, (*frontend.Session).PrepareOnce)
	if err != nil {
		return nil, err
	}
	return s.ExecContext(ctx, args)
}

func (c *conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	s, err := c.prepare(ctx, query, (*frontend.Session).PrepareOnce)
	if err != nil {
		return nil, err
	}
	return s.QueryContext(ctx, args)
}

func (c *conn) Begin() (driver.Tx, error) { return c.BeginTx(context.Background(), driver.TxOptions{}) }

// levels has the isolation levels as SQL names them.
var levels = map[sql.IsolationLevel]string{
	sql.LevelDefault: "", sql.LevelReadUncommitted: "READ-UNCOMMITTED", sql.LevelReadCommitted: "READ-COMMITTED",
	sql.LevelRepeatableRead: "REPEATABLE-READ", sql.LevelSerializable: "SERIALIZABLE",
}

func (c *conn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	level, known := levels[sql.IsolationLevel(options.Isolation)]
	if !known {
		return nil, fault.New(fault.ErrUnsupported, "the isolation level %s is not supported", sql.IsolationLevel(options.Isolation))
	}
	traced, call := c.begin(ctx, "BEGIN")
	err := c.session.Begin(traced, options.ReadOnly, level)
	call.End(err)
	if err != nil {
		return nil, err
	}
	return tx{ctx: ctx, conn: c}, nil
}

// tx keeps the context of BeginTx, which database/sql says lasts until the commit.
type tx struct {
	ctx  context.Context
	conn *conn
}

func (t tx) Commit() error {
	ctx, call := t.conn.begin(t.ctx, "COMMIT")
	err := t.conn.session.Commit(ctx)
	call.End(err)
	return err
}

func (t tx) Rollback() error {
	_, call := t.conn.begin(t.ctx, "ROLLBACK")
	t.conn.session.Rollback()
	call.End(nil)
	return nil
}

type stmt struct {
	conn     *conn
	text     string
	prepared *frontend.Prepared
}

func (s *stmt) Close() error  { return nil }
func (s *stmt) NumInput() int { return s.prepared.Params() }

func (s *stmt) Exec(args []driver.Value) (driver.Result, error) {
	return s.ExecContext(context.Background(), numbered(args))
}

func (s *stmt) Query(args []driver.Value) (driver.Rows, error) {
	return s.QueryContext(context.Background(), numbered(args))
}

func numbered(args []driver.Value) []driver.NamedValue {
	named := make([]driver.NamedValue, len(args))
	for i, arg := range args {
		named[i] = driver.NamedValue{Ordinal: i + 1, Value: arg}
	}
	return named
}

func (s *stmt) run(ctx context.Context, args []driver.NamedValue) (outcome, error) {
	ctx, call := s.conn.begin(ctx, s.text)
	var r *frontend.Result
	values, err := arguments(args, s.conn.session.Zone())
	if err == nil {
		r, err = s.conn.session.Exec(ctx, s.prepared, values...)
	}
	if err != nil {
		call.End(err)
	}
	return outcome{r, call}, err
}

func (s *stmt) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	r, err := s.run(ctx, args)
	if err != nil {
		return nil, err
	}
	return rows{r, s.conn.session.Zone()}, nil
}

func (s *stmt) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	r, err := s.run(ctx, args)
	if err != nil {
		return nil, err
	}
	if err := drain(r); err != nil {
		return nil, err
	}
	return result{affected: r.Affected, id: r.InsertID}, nil
}

// drain reads a query to its end, since that may fail, and since in a transaction it is
// what makes FOR UPDATE cover the rows.
func drain(r outcome) (err error) {
	for err == nil {
		_, err = r.Borrow()
	}
	if err == io.EOF { //nolint:errorlint // A wrapped EOF is a lost connection, not the end.
		err = nil
	}
	r.end(err)
	return err
}

type result struct {
	affected int64
	id       uint64
}

func (r result) RowsAffected() (int64, error) { return r.affected, nil }

func (r result) LastInsertId() (int64, error) {
	if r.id > math.MaxInt64 {
		return 0, fault.New(fault.ErrLimit, "the id %d does not fit in an int64; use SELECT LAST_INSERT_ID()", r.id)
	}
	return int64(r.id), nil
}
