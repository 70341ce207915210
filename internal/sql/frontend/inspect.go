package frontend

import (
	"context"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/exec"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/sql/script"
)

// RefuseWrites makes every statement that would change rows or tables fail with
// reason. No statement undoes it.
func (s *Session) RefuseWrites(reason error) { s.refusal = reason }

// Explain returns what EXPLAIN gives for a statement, and leaves ROW_COUNT() and the
// warnings alone. The result is nil if the statement has no plan.
func (s *Session) Explain(ctx context.Context, p *Prepared) (*Result, error) {
	if _, explains := p.logical.(*query.Explain); explains || p.logical == nil {
		return nil, nil
	}
	_, args, err := s.bind(ctx, p, nil)
	if err != nil {
		return nil, err
	}
	return s.query(ctx, exec.Prepare(&query.Explain{Statement: p.logical}), args)
}

// Condition reads the text that would follow WHERE.
func (s *Session) Condition(text string) (expr.Expr, error) {
	const head = "SELECT 1 FROM t WHERE "
	// The text starts in column 1, so that errors point into it.
	p, err := s.Prepare(script.Statement{Text: head + text, Line: 1, Column: 1 - len(head)})
	if err != nil {
		return nil, err
	}
	q, ok := p.logical.(*query.Select)
	if !ok || q.Where == nil || q.GroupBy != nil || q.Having != nil || q.OrderBy != nil || q.Limit != nil || p.params+len(p.variables) > 0 {
		return nil, fault.New(fault.ErrInvalid, "a filter is one condition, with no other clause, placeholder or variable")
	}
	return q.Where, nil
}
