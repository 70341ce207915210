package plan

import (
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
)

// settled returns an UPDATE without the constant conditions that would fail a strict write, such
// as 1/0. For one table, MariaDB works these out before the statement turns strict.
func (p *planner) settled(q *query.Update) *query.Update {
	if q.Join != nil {
		return q
	}
	settled := *q
	settled.Where = p.settle(q.Where)
	return &settled
}

// settle replaces such conditions with their values.
func (p *planner) settle(e expr.Expr) expr.Expr {
	switch n := e.(type) {
	case nil, *expr.Param:
		return e
	case *expr.Logic:
		settled := &expr.Logic{Op: n.Op}
		for _, arg := range n.Args {
			settled.Args = append(settled.Args, p.settle(arg))
		}
		return settled
	case *expr.Unary:
		if n.Op == expr.Not {
			return &expr.Unary{Op: n.Op, X: p.settle(n.X)}
		}
	}
	if !expr.Constant(e) || expr.HasEffects(e) {
		return e
	}
	truth, err := p.tryCompile(&expr.Unary{Op: expr.Not, X: &expr.Unary{Op: expr.Not, X: e}})
	if err != nil {
		return e
	}
	env := expr.Env{Context: p.Env.Context, Args: p.Env.Args, Now: p.Env.Now, Strict: true}
	if _, err := truth.Eval(&env, nil); err == nil {
		return e
	}
	env.Strict = false
	v, err := truth.Eval(&env, nil)
	if err != nil {
		return e
	}
	p.plan.Settled, p.plan.Narrow = append(p.plan.Settled, truth), true
	return &expr.Literal{Value: v}
}
