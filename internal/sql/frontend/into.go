package frontend

import (
	"context"
	"errors"
	"io"
	"maps"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/exec"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/sql/lower"
)

// intoAction runs SELECT ... INTO, which assigns its one row to user variables.
func intoAction(q *query.Select, names []string) action {
	q.Unrounded = true
	run := queryAction(q)
	return func(ctx context.Context, s *Session, args []value.Value) (*Result, error) {
		r, err := run(ctx, s, args)
		if err != nil {
			return nil, err
		}
		defer r.Close()
		if len(r.Columns) != len(names) {
			return nil, fault.New(fault.ErrInvalid, "INTO names %d variables for %d columns", len(names), len(r.Columns)).Numbered(1222)
		}
		row, err := r.stream.Next()
		if errors.Is(err, io.EOF) {
			s.diagnostics.latest.Add(fault.LevelWarning,
				fault.New(fault.ErrNotFound, "No data - zero rows fetched, selected, or processed").Numbered(1329))
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		assigned := map[string]value.Value{}
		for i, name := range names {
			assigned[name] = expr.VariableValue(row[i])
		}
		_, err = r.stream.Next()
		r.Close()
		s.assign(assigned)
		switch {
		case err == nil:
			return nil, fault.New(fault.ErrInvalid, "SELECT ... INTO has more than one row").Numbered(1172)
		case errors.Is(err, io.EOF):
			return &Result{Affected: 1}, nil
		}
		return nil, err
	}
}

// doAction runs DO, which evaluates expressions for their effects.
func doAction(l *lower.Lowering, n *ast.DoStmt) action {
	values := &query.Select{}
	for _, node := range n.Exprs {
		values.Items = append(values.Items, query.Item{Expr: l.Expr(node)})
	}
	evaluate := evaluation(l, values)
	return func(ctx context.Context, s *Session, args []value.Value) (*Result, error) {
		_, err := evaluate(ctx, s, args)
		return nil, err
	}
}

// evaluation returns what evaluates the expressions of SET or DO. Their subqueries lock, and
// begin a transaction, as any query does.
func evaluation(l *lower.Lowering, values *query.Select) func(context.Context, *Session, []value.Value) ([]value.Value, error) {
	p, readsTables := exec.Prepare(l.Locked(values)), l.NamesTables
	return func(ctx context.Context, s *Session, args []value.Value) ([]value.Value, error) {
		if readsTables {
			s.beginImplicitly()
		}
		return s.evaluate(ctx, p, args)
	}
}

// evaluate returns the one row of a query without tables, which does not count for FOUND_ROWS().
func (s *Session) evaluate(ctx context.Context, p *exec.Prepared, args []value.Value) ([]value.Value, error) {
	found := s.foundRows
	defer func() { s.foundRows = found }()
	r, err := s.query(ctx, p, args)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return r.stream.Next()
}

// Finished takes over what a statement leaves behind.
func (s sessionObjects) Finished(outcome exec.Outcome) {
	s.assign(outcome.Variables)
	if outcome.SetsInsertID {
		s.lastInsertID = outcome.LastInsertID
	}
	if outcome.Query {
		s.foundRows = outcome.FoundRows
	}
}

// assign sets user variables.
func (s *Session) assign(values map[string]value.Value) {
	if len(values) == 0 {
		return
	}
	s.settings.values = maps.Clone(s.settings.values)
	for name, v := range values {
		s.settings.values[lower.Variable{Name: name}] = v
	}
}
