package plan

// A warning in the WHERE of a strict UPDATE fails it, but only once MariaDB reads rows. What it
// works out before that, as it prepares the statement and looks into an index, only warns.

import (
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
)

// settled returns the WHERE of an UPDATE, with values in the place of the constants that only warn.
func (p *planner) settled(w *Write, where expr.Expr) expr.Expr {
	parts := expr.Split(expr.And, where)
	var indexed []int
	for i, part := range parts {
		parts[i] = p.strictRow(part)
		if !w.Joined {
			parts[i] = p.afterIndex(w.Targets[0], p.settle(parts[i]))
		} else if p.readsIndexed(part) {
			indexed = append(indexed, i)
		}
	}
	if len(indexed) == 1 {
		parts[indexed[0]] = p.startOfJoin(parts[indexed[0]])
	}
	return expr.AllOf(parts...)
}

// strictRow has an equality of two rows fail on text that is no number, also where it meets a BIGINT
// column. MariaDB converts nothing in a row beforehand, and compares its items from the left.
func (p *planner) strictRow(e expr.Expr) expr.Expr {
	if in, ok := e.(*expr.In); ok && len(in.List) > 1 {
		return e
	}
	pairs := expandCondition(e)
	if pairs == e {
		return e
	}
	items, misreads := expr.Split(expr.And, pairs), false
	for i, item := range items {
		pair, _ := item.(*expr.Binary) // Rows expand to nothing else.
		column, text := pair.Left, pair.Right
		if !isBigInt(column) {
			column, text = text, column
		}
		if !isBigInt(column) {
			continue
		}
		if _, warns := p.misread(&expr.Literal{Value: value.Int(0)}, text); warns {
			computed := &expr.Call{Name: "COALESCE", Args: []expr.Expr{column}}
			items[i], misreads = &expr.Binary{Op: pair.Op, Left: computed, Right: text}, true
		}
	}
	if !misreads {
		return e
	}
	return &expr.Case{Whens: []expr.When{{Cond: expr.AllOf(items...), Then: &expr.Literal{Value: value.Int(1)}}}}
}

func isBigInt(e expr.Expr) bool {
	column, ok := e.(*expr.Slot)
	return ok && column.Type.Base == value.TypeBigInt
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

// lookUp is an equality of an indexed column with constant text that it cannot read in full.
type lookUp struct {
	// found compares the column with what is read of the text, and warning compares that with the text.
	found, warning *expr.Binary
}

func (p *planner) misreadLookUp(e expr.Expr) (_ lookUp, ok bool) {
	n, ok := e.(*expr.Binary)
	if !ok || n.Op != expr.Eq && n.Op != expr.NullSafeEq {
		return lookUp{}, false
	}
	column, text := n.Left, n.Right
	if !p.leadsIndex(column) {
		column, text = text, column
	}
	if !p.leadsIndex(column) {
		return lookUp{}, false
	}
	v, warns := p.misread(column, text)
	if !warns {
		return lookUp{}, false
	}
	read := &expr.Literal{Value: v}
	return lookUp{
		found:   &expr.Binary{Op: n.Op, Left: column, Right: read},
		warning: &expr.Binary{Op: n.Op, Left: read, Right: text},
	}, true
}

// afterIndex lets an equality of an indexed column with text warn only of the rows that it
// finds, since MariaDB mostly reads no others.
func (p *planner) afterIndex(t *Target, e expr.Expr) expr.Expr {
	l, ok := p.misreadLookUp(e)
	if !ok {
		return e
	}
	if _, position := p.columnOf(l.found.Left); t.assignsAny([]int{position}) {
		// MariaDB collects the rows before it changes the index that finds them.
		p.plan.Settled = append(p.plan.Settled, p.compile(l.warning))
		return l.found
	}
	return expr.AllOf(l.found, &expr.Case{Whens: []expr.When{{Cond: l.found, Then: e}}})
}

// startOfJoin lets the only condition that an index could serve just warn, if it looks for a number in one that
// is not unique. MariaDB starts its join there, and does not test the rows again.
func (p *planner) startOfJoin(e expr.Expr) expr.Expr {
	l, ok := p.misreadLookUp(e)
	if !ok || l.found.Op != expr.Eq || !p.compile(l.found.Left).Type.IsInteger() {
		return e
	}
	r, column := p.columnOf(l.found.Left)
	unique := func(ix *schema.Index) bool { return ix.Traits().Unique && slices.Equal(ix.Columns, []int{column}) }
	if unique(r.table.Primary) || slices.ContainsFunc(r.table.Indexes, unique) {
		return e
	}
	p.plan.Settled = append(p.plan.Settled, p.compile(l.warning))
	return l.found
}

func (p *planner) leadsIndex(e expr.Expr) bool {
	r, column := p.columnOf(e)
	return r != nil && r.table != nil &&
		slices.ContainsFunc(r.table.Indexes, func(ix *schema.Index) bool { return ix.Columns[0] == column })
}

// readsIndexed reports whether e reads the first column of an index or of a primary key.
func (p *planner) readsIndexed(e expr.Expr) bool {
	return expr.Contains(e, func(node expr.Expr) bool {
		r, column := p.columnOf(node)
		return p.leadsIndex(node) || r != nil && r.table != nil && r.table.Key[0] == column
	})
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
