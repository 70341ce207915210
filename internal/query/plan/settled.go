package plan

import (
	"slices"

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
	if !failsStrictly(truth, p.Env) {
		if expr.Contains(e, isParam) {
			p.plan.Unsettled = append(p.plan.Unsettled, truth)
		}
		return e
	}
	v, err := truth.Eval(&expr.Env{Context: p.Env.Context, Args: p.Env.Args, Now: p.Env.Now}, nil)
	if err != nil {
		return e
	}
	p.plan.Settled, p.plan.Narrow = append(p.plan.Settled, truth), true
	return &expr.Literal{Value: v}
}

// Settles reports whether a run's arguments call for settling a condition that the plan has left as it is.
func (p *Plan) Settles(env *expr.Env) bool {
	return slices.ContainsFunc(p.Unsettled, func(condition *Expr) bool { return failsStrictly(condition, env) })
}

func failsStrictly(constant *Expr, env *expr.Env) bool {
	_, err := constant.Eval(&expr.Env{Context: env.Context, Args: env.Args, Now: env.Now, Strict: true}, nil)
	return err != nil
}

func isParam(e expr.Expr) bool {
	_, ok := e.(*expr.Param)
	return ok
}
