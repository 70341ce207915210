package plan

// A lax write clips what does not fit a generated column. So unless the column has room for
// every value of its expression, its index can only narrow a search for that expression.

import (
	"math"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
)

// hasRoom reports whether a column of one type takes all values of another that compares alike.
func hasRoom(column, own value.Type) bool {
	switch kind := column.Kind(); {
	case column.IsInteger():
		least, greatest := column.Range()
		ownLeast, ownGreatest := own.Range()
		return least <= ownLeast && greatest >= ownGreatest
	case kind == value.KindDecimal:
		return column.Length-column.Scale >= own.Length-own.Scale && !column.Unsigned
	case kind.IsString():
		return column.Length == 0 || column.Length >= value.MaxSize
	}
	return true
}

// clippedCondition returns a condition on a generated column that follows from one on its expression, or nil.
func (p *planner) clippedCondition(b *block, e expr.Expr) expr.Expr {
	switch n := e.(type) {
	case *expr.Binary:
		if !n.Op.IsComparison() || n.Op == expr.Ne {
			return nil
		}
		if column, bounds := p.clip(b, n.Left, n.Right); column != nil {
			return &expr.Binary{Op: orEqual(n.Op), Left: column, Right: bounds[0]}
		}
		if column, bounds := p.clip(b, n.Right, n.Left); column != nil {
			return &expr.Binary{Op: orEqual(n.Op.Flip()), Left: column, Right: bounds[0]}
		}
	case *expr.In:
		if column, bounds := p.clip(b, n.X, n.List...); column != nil && !n.Not {
			return &expr.In{X: column, List: bounds}
		}
	case *expr.Between:
		if column, bounds := p.clip(b, n.X, n.Low, n.High); column != nil && !n.Not {
			return &expr.Between{X: column, Low: bounds[0], High: bounds[1]}
		}
	}
	return nil
}

// orEqual allows for values that differ only until they are clipped.
func orEqual(op expr.Op) expr.Op {
	switch op {
	case expr.Lt:
		return expr.Le
	case expr.Gt:
		return expr.Ge
	}
	return op
}

// clip returns the column that e generates, and what e is compared with as that would hold it.
// The column is nil if there is none, or if clipping would not keep their order.
func (p *planner) clip(b *block, e expr.Expr, others ...expr.Expr) (column *expr.Slot, clipped []expr.Expr) {
	column, _ = p.generatedBy(b, e, others)
	if column == nil {
		return nil, nil
	}
	for _, other := range others {
		bound := p.clipFor(column, other)
		if bound == nil {
			return nil, nil
		}
		clipped = append(clipped, bound)
	}
	return column, clipped
}

func (p *planner) clipFor(column *expr.Slot, e expr.Expr) expr.Expr {
	compiled, err := p.tryCompile(e)
	if err != nil || expr.Volatile(e) || expr.HasEffects(e) {
		return nil
	}
	typ, kind := column.Type, compiled.Type.Kind()
	call := func(name string, x expr.Expr, v value.Value) expr.Expr {
		return &expr.Call{Name: name, Args: []expr.Expr{x, &expr.Literal{Value: v}}}
	}
	var clipped expr.Expr
	switch {
	case typ.Kind().IsNumber() && kind.IsNumber() && !p.inexact(compiled):
		least, greatest := typ.Clamp(value.Float(-math.MaxFloat64)), typ.Clamp(value.Float(math.MaxFloat64))
		clipped = call("LEAST", call("GREATEST", e, least), greatest)
	case typ.Base == value.TypeVarChar && kind == value.KindText && comparesByCharacter(column, compiled):
		clipped = call("LEFT", e, value.Int(int64(typ.Length)))
	default:
		return nil
	}
	if literal, ok := e.(*expr.Literal); ok {
		if _, err := typ.Coerce(literal.Value); err == nil && literalWidth(literal.Value) <= typeWidth(typ) {
			return e
		}
	}
	return clipped
}

// comparesByCharacter reports whether texts that are equal under a comparison have equal prefixes.
func comparesByCharacter(column *expr.Slot, other *Expr) bool {
	comparer, err := expr.NewComparer(column.Info(), other.Info)
	return err == nil && comparer.Indexable() && !column.Type.Collation.HasTable()
}
