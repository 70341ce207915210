package lower

import (
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/sql/syntax"
)

// listing reads the calls by which package syntax carries JSON_ARRAYAGG and the LIMIT of an
// aggregate. It returns nil for any other.
func (l *Lowering) listing(name string, args []expr.Expr) expr.Expr {
	if len(args) == 0 {
		return nil
	}
	e, ok := args[0].(*expr.Aggregate)
	switch {
	case !ok:
		return nil
	case name == syntax.ArrayCall:
		e.Name, e.Separator = "JSON_ARRAYAGG", ""
	case name == syntax.LimitCall && len(args) == 2:
		e.Limit = args[1]
	case name == syntax.LimitCall && len(args) == 3:
		e.Limit, e.Offset = args[1], args[2]
	case name == syntax.SkipCall && len(args) == 3:
		e.Offset, e.Limit = args[1], args[2]
	default:
		return nil
	}
	for _, amount := range args[1:] {
		if !expr.Constant(amount) {
			l.Fail(fault.New(fault.ErrInvalid, "LIMIT takes constants, not %s", amount))
		}
	}
	return e
}

// withoutTies returns an ORDER BY without the term that stands for WITH TIES, and whether it had one.
func withoutTies(order *ast.OrderByClause) (*ast.OrderByClause, bool) {
	last := len(order.Items) - 1
	if call, ok := order.Items[last].Expr.(*ast.FuncCallExpr); ok && call.FnName.L == syntax.TiesCall {
		return &ast.OrderByClause{Items: order.Items[:last]}, true
	}
	return order, false
}

// userVariable converts @name and @name := value.
func (l *Lowering) userVariable(n *ast.VariableExpr) expr.Expr {
	name := strings.ToLower(n.Name)
	if n.Value != nil {
		return &expr.Assign{Name: name, X: l.Expr(n.Value)}
	}
	initial := l.variable(Variable{Name: name})
	if l.tree.Assigned[name] {
		return &expr.Variable{Name: name, Initial: initial}
	}
	return initial
}
