package plan

import (
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
)

// findingZeroDates makes IS NULL hold for 0000-00-00 in a DATE or DATETIME column that is NOT NULL.
// As in MariaDB, it does so only in a bound condition that filters rows, and under nothing but AND and OR.
func (p *planner) findingZeroDates(condition expr.Expr) expr.Expr {
	if logic, ok := condition.(*expr.Logic); ok {
		args := slices.Clone(logic.Args)
		for i, arg := range args {
			args[i] = p.findingZeroDates(arg)
		}
		return &expr.Logic{Op: logic.Op, Args: args}
	}
	column, ok := askedIfNull(condition).(*expr.Slot)
	if !ok || !p.Session {
		return condition
	}
	if base := column.Type.Base; base != value.TypeDate && base != value.TypeDateTime || !p.declaredNotNull(column) {
		return condition
	}
	// An outer join can still make it NULL.
	return expr.AnyOf(condition, &expr.Binary{Op: expr.Eq, Left: column, Right: &expr.Literal{Value: column.Type.Zero()}})
}

// askedIfNull returns the x of x IS NULL or ISNULL(x), and else nil.
func askedIfNull(e expr.Expr) expr.Expr {
	switch n := e.(type) {
	case *expr.Is:
		if n.Test == expr.IsNull && !n.Not {
			return n.X
		}
	case *expr.Call:
		if strings.EqualFold(n.Name, "isnull") && len(n.Args) == 1 {
			return n.Args[0]
		}
	}
	return nil
}

// declaredNotNull reports whether e shows a NOT NULL column, whatever joins lie between.
func (p *planner) declaredNotNull(e expr.Expr) bool {
	if declared := p.declaration(e); declared != nil {
		return declared.NotNull
	}
	switch r, i := p.columnOf(e); {
	case r == nil:
		return false
	case r.derived != nil && i < len(r.derived.outputs):
		return p.declaredNotNull(r.derived.outputs[i].value.Source)
	default:
		return r.columns[i].info.NotNull
	}
}
