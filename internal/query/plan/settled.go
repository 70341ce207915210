package plan

// A warning in the WHERE of a strict UPDATE fails it, but only once MariaDB reads rows. What it
// works out before that, as it prepares the statement and looks into an index, only warns.

import (
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
)

// settled returns the WHERE of an UPDATE of one table, with values in the place of the constants that only warn.
func (p *planner) settled(t *Target, where expr.Expr) expr.Expr {
	var parts []expr.Expr
	for _, part := range expr.Split(expr.And, where) {
		parts = append(parts, p.afterIndex(t, p.settle(part)))
	}
	return expr.AllOf(parts...)
}

// settle replaces the constant conditions that would fail a strict write, such as 1/0, with their values.
func (p *planner) settle(e expr.Expr) expr.Expr {
	switch n := e.(type) {
	case *expr.Param:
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
	if !isSettleable(e) {
		return e
	}
	truth, err := p.tryCompile(&expr.Unary{Op: expr.Not, X: &expr.Unary{Op: expr.Not, X: e}})
	if err != nil {
		return e
	}
	v, warns := p.warningValue(truth)
	if !warns {
		return e
	}
	p.plan.Settled = append(p.plan.Settled, truth)
	return &expr.Literal{Value: v}
}

// afterIndex lets an equality of an indexed column with text warn only of the rows that it
// finds, since MariaDB mostly reads no others.
func (p *planner) afterIndex(t *Target, e expr.Expr) expr.Expr {
	n, ok := e.(*expr.Binary)
	if !ok || n.Op != expr.Eq && n.Op != expr.NullSafeEq {
		return e
	}
	column, text := n.Left, n.Right
	if !p.leadsIndex(column) {
		column, text = text, column
	}
	if !p.leadsIndex(column) {
		return e
	}
	v, warns := p.misread(column, text)
	if !warns {
		return e
	}
	found := &expr.Binary{Op: n.Op, Left: column, Right: &expr.Literal{Value: v}}
	if _, position := p.columnOf(column); t.assignsAny([]int{position}) {
		// MariaDB collects the rows before it changes the index that finds them.
		p.plan.Settled = append(p.plan.Settled, p.compile(&expr.Binary{Op: n.Op, Left: found.Right, Right: text}))
		return found
	}
	return expr.AllOf(found, &expr.Case{Whens: []expr.When{{Cond: found, Then: e}}})
}

func (p *planner) leadsIndex(e expr.Expr) bool {
	r, column := p.columnOf(e)
	return r != nil && r.table != nil &&
		slices.ContainsFunc(r.table.Indexes, func(ix *schema.Index) bool { return ix.Columns[0] == column })
}

// misread returns what a comparison with a column makes of constant text that it cannot read in full.
func (p *planner) misread(column, text expr.Expr) (v value.Value, warns bool) {
	own := p.compile(column)
	if own.Type.Kind().IsString() || !isSettleable(text) {
		return v, false
	}
	constant, err := p.tryCompile(text)
	if err != nil || !constant.Type.Kind().IsString() {
		return v, false
	}
	comparer, err := expr.NewComparer(own.Info, constant.Info)
	if err != nil {
		return v, false
	}
	v, warns = p.warningValue(&Expr{Compiled: comparer.Operand(constant.Compiled), Source: text})
	return comparer.Read(v), warns
}

// warningValue returns the value of a constant that would fail a strict write, after which
// the plan is for these arguments alone.
func (p *planner) warningValue(constant *Expr) (v value.Value, warns bool) {
	if !failsStrictly(constant, p.Env) {
		if expr.Contains(constant.Source, isParam) {
			p.plan.Unsettled = append(p.plan.Unsettled, constant)
		}
		return v, false
	}
	v, err := constant.Eval(&expr.Env{Context: p.Env.Context, Args: p.Env.Args, Now: p.Env.Now}, nil)
	p.plan.Narrow = p.plan.Narrow || err == nil
	return v, err == nil
}

// Settles reports whether a run's arguments call for settling a constant that the plan has left as it is.
func (p *Plan) Settles(env *expr.Env) bool {
	return slices.ContainsFunc(p.Unsettled, func(constant *Expr) bool { return failsStrictly(constant, env) })
}

func failsStrictly(constant *Expr, env *expr.Env) bool {
	_, err := constant.Eval(&expr.Env{Context: env.Context, Args: env.Args, Now: env.Now, Strict: true}, nil)
	return err != nil
}

func isSettleable(e expr.Expr) bool { return expr.Constant(e) && !expr.HasEffects(e) }

func isParam(e expr.Expr) bool {
	_, ok := e.(*expr.Param)
	return ok
}
