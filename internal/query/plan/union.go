package plan

import (
	"reflect"
	"slices"

	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
)

// operandsOf returns the queries that a set operation combines. A chain of unions
// is one operation, in which queries that differ in one value are joined.
func operandsOf(c *query.Compound) []*query.Select {
	if c.Op != query.Union {
		return []*query.Select{c.Left, c.Right}
	}
	chain := []*query.Select{c.Right}
	left := c.Left
	// A UNION absorbs the UNION ALLs before it, but not the other way round.
	for left.Compound != nil && left.Compound.Op == query.Union && (left.Compound.All || !c.All) && bare(left) {
		chain, left = append(chain, left.Compound.Right), left.Compound.Left
	}
	operands := []*query.Select{left}
	for _, q := range slices.Backward(chain) {
		last := &operands[len(operands)-1]
		if joined := eitherOf(*last, q); joined != nil && !c.All {
			*last = joined
		} else {
			operands = append(operands, q)
		}
	}
	return operands
}

// bare reports whether nothing follows or precedes the body of a query.
func bare(q *query.Select) bool {
	return len(q.With)+len(q.OrderBy)+len(q.After) == 0 && q.Limit == nil && q.Offset == nil
}

// eitherOf returns one query for the distinct rows of two that are the same but for
// the value that a column is compared with, or nil. An index then serves both at
// once, and over a link table that is a set union.
func eitherOf(a, b *query.Select) *query.Select {
	simple := func(q *query.Select) bool {
		return bare(q) && q.Compound == nil && len(q.GroupBy) == 0 && q.Having == nil &&
			!slices.ContainsFunc(q.Items, func(item query.Item) bool {
				_, column := item.Expr.(*expr.Column)
				return item.Expr != nil && !column
			})
	}
	if !simple(a) || !simple(b) || !reflect.DeepEqual(a.Items, b.Items) || !reflect.DeepEqual(a.From, b.From) {
		return nil
	}
	conds, others := expr.Split(expr.And, a.Where), expr.Split(expr.And, b.Where)
	if len(conds) != len(others) || expr.Volatile(a.Where) {
		return nil
	}
	differing := 0
	for i, cond := range conds {
		if !expr.Equal(cond, others[i]) {
			conds[i] = expr.AnyOf(cond, others[i])
			if x, _ := alternatives(conds[i]); x == nil {
				return nil
			}
			differing++
		}
	}
	if differing != 1 {
		return nil
	}
	joined := *a
	joined.Distinct, joined.Where = true, expr.AllOf(conds...)
	return &joined
}

// alternatives reads x = a, x IN (a, b) and an OR of such tests on one column x.
func alternatives(e expr.Expr) (x expr.Expr, values []expr.Expr) {
	isColumn := func(e expr.Expr) bool {
		_, column := e.(*expr.Column)
		_, slot := e.(*expr.Slot)
		return column || slot
	}
	for _, part := range expr.Split(expr.Or, e) {
		var tested expr.Expr
		if in, ok := part.(*expr.In); ok && !in.Not {
			tested, values = in.X, append(values, in.List...)
		} else if eq, ok := part.(*expr.Binary); !ok || eq.Op != expr.Eq {
			return nil, nil
		} else if isColumn(eq.Left) {
			tested, values = eq.Left, append(values, eq.Right)
		} else {
			tested, values = eq.Right, append(values, eq.Left)
		}
		if !isColumn(tested) || x != nil && !expr.Equal(x, tested) {
			return nil, nil
		}
		x = tested
	}
	return x, values
}
