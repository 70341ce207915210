package frontend

import (
	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/sql/lower"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/sql/syntax"
)

// ParseCondition reads what may follow WHERE.
func ParseCondition(text string) (expr.Expr, error) {
	const head = "DO "
	tree, err := syntax.Parse(script.Statement{Text: head + text, Line: 1, Column: 1 - len(head)}, syntax.Mode{})
	if err != nil {
		return nil, err
	}
	do, ok := tree.Node.(*ast.DoStmt)
	if !ok || len(do.Exprs) != 1 {
		return nil, fault.New(fault.ErrInvalid, "this is not one condition")
	}
	l := lower.New(tree)
	return l.Expr(do.Exprs[0]), l.Err
}
