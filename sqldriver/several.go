package sqldriver

import (
	"context"
	"database/sql/driver"
	"io"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/sql/script"
)

// several is a text of several statements. They run in order, until one fails. Each is
// read only when its turn comes, since an earlier one may set sql_mode.
type several struct {
	conn       *conn
	statements []script.Statement
}

func (s *several) Close() error { return nil }

func (s *several) NumInput() (count int) {
	for _, st := range s.statements {
		count += st.Placeholders()
	}
	return count
}

func (s *several) Exec(args []driver.Value) (driver.Result, error) {
	return s.ExecContext(context.Background(), numbered(args))
}

func (s *several) Query(args []driver.Value) (driver.Rows, error) {
	return s.QueryContext(context.Background(), numbered(args))
}

// ExecContext returns the result of the last statement.
func (s *several) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	sets, err := s.start(ctx, args)
	if err == nil {
		err = sets.Close()
	}
	if err != nil {
		return nil, err
	}
	return result{affected: sets.result.Affected, id: sets.result.InsertID}, nil
}

func (s *several) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	sets, err := s.start(ctx, args)
	if err != nil {
		return nil, err
	}
	return sets, nil
}

// start runs statements up to the first that gives rows.
func (s *several) start(ctx context.Context, args []driver.NamedValue) (*resultSets, error) {
	if want := s.NumInput(); len(args) != want {
		return nil, fault.New(fault.ErrInvalid, "the statements have %d placeholders and got %d arguments", want, len(args)).
			Numbered(fault.WrongArguments)
	}
	sets := &resultSets{rows: rows{result: outcome{Result: &frontend.Result{}}}, rest: *s, ctx: ctx, args: args}
	if err := sets.advance(); err != nil {
		return nil, err
	}
	return sets, nil
}

// resultSets are the rows of one statement, and the statements after it with their arguments.
type resultSets struct {
	rows
	rest several
	ctx  context.Context
	args []driver.NamedValue
}

var _ driver.RowsNextResultSet = (*resultSets)(nil)

// advance finishes the current statement, and runs others until one gives rows or none is left.
func (r *resultSets) advance() error {
	err := drain(r.result)
	for err == nil && r.HasNextResultSet() {
		err = r.runNext()
		if err == nil && r.result.Columns != nil {
			return nil
		}
	}
	r.rest.statements = nil
	r.result.call.End(nil)
	return err
}

func (r *resultSets) runNext() error {
	r.result.end(nil)
	s, err := r.rest.conn.parse(r.ctx, r.rest.statements[0], (*frontend.Session).PrepareOnce)
	if err != nil {
		return err
	}
	count := r.rest.statements[0].Placeholders()
	next, err := s.run(r.ctx, r.args[:count])
	if err != nil {
		return err
	}
	r.rows, r.rest.statements, r.args = rows{next, s.conn.session.Zone()}, r.rest.statements[1:], r.args[count:]
	return nil
}

func (r *resultSets) HasNextResultSet() bool { return len(r.rest.statements) > 0 }

func (r *resultSets) NextResultSet() error {
	last := !r.HasNextResultSet()
	err := r.advance()
	if err == nil && (last || r.result.Columns == nil) {
		return io.EOF
	}
	return err
}

// Close runs the statements that are left, as a server would have.
func (r *resultSets) Close() error {
	var err error
	for err == nil {
		err = r.NextResultSet()
	}
	if err == io.EOF { //nolint:errorlint // A wrapped EOF is a lost connection, not the end.
		return nil
	}
	return err
}
