package lower

import (
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/opcode"
	driver "github.com/pingcap/tidb/pkg/parser/test_driver"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/sql/script"
)

var operators = map[opcode.Op]expr.Op{
	opcode.EQ: expr.Eq, opcode.NullEQ: expr.NullSafeEq, opcode.NE: expr.Ne,
	opcode.LT: expr.Lt, opcode.LE: expr.Le, opcode.GT: expr.Gt, opcode.GE: expr.Ge,
	opcode.Plus: expr.Add, opcode.Minus: expr.Sub, opcode.Mul: expr.Mul, opcode.Div: expr.Div,
	opcode.IntDiv: expr.IntDiv, opcode.Mod: expr.Mod,
	opcode.And: expr.BitAnd, opcode.Or: expr.BitOr, opcode.Xor: expr.BitXor, opcode.BitNeg: expr.BitNot,
	opcode.LeftShift: expr.ShiftLeft, opcode.RightShift: expr.ShiftRight,
	opcode.LogicAnd: expr.And, opcode.LogicOr: expr.Or, opcode.LogicXor: expr.Xor,
	opcode.Not: expr.Not, opcode.Not2: expr.Not,
}

// Expr converts an expression. A nil node gives nil.
func (l *Lowering) Expr(node ast.ExprNode) expr.Expr {
	if node == nil {
		return nil
	}
	defer l.ascend()
	if l.descend() {
		node = bare(node)
		for _, convert := range []func(*Lowering, ast.ExprNode) expr.Expr{
			(*Lowering).operand, (*Lowering).operation, (*Lowering).predicate, (*Lowering).subquery,
		} {
			if e := convert(l, node); e != nil {
				return e
			}
		}
		l.Refuse("this kind of expression")
	}
	return &expr.Literal{}
}

func (l *Lowering) exprs(nodes []ast.ExprNode) []expr.Expr {
	list := make([]expr.Expr, len(nodes))
	for i, node := range nodes {
		list[i] = l.Expr(node)
	}
	return list
}

func (l *Lowering) operand(node ast.ExprNode) expr.Expr {
	switch n := node.(type) {
	case *driver.ParamMarkerExpr:
		l.RefuseIf(l.tree.Lists[n.Offset] != "", "a list of values in this place")
		index, _ := slices.BinarySearch(l.tree.Params, n.Offset)
		if l.Literals != nil {
			return &expr.Param{Index: index, Model: &l.Literals[index]}
		}
		return &expr.Param{Index: index}
	case *driver.ValueExpr:
		return l.literal(n)
	case *ast.PositionExpr:
		return &expr.Literal{Value: value.Int(int64(n.N))}
	case *ast.ColumnNameExpr:
		l.Database(n.Name.Schema.O)
		return &expr.Column{Table: n.Name.Table.O, Name: n.Name.Name.O}
	case *ast.VariableExpr:
		if !n.IsSystem {
			return l.userVariable(n)
		}
		return l.variable(Variable{Name: strings.ToLower(n.Name), System: true, Global: n.IsGlobal})
	case *ast.ValuesExpr:
		return &expr.Values{Column: n.Column.Name.Name.O}
	case *ast.DefaultExpr:
		if n.Name == nil {
			return &expr.Default{}
		}
		return &expr.Default{Table: n.Name.Table.O, Column: n.Name.Name.O}
	case *ast.TimeUnitExpr:
		return text(n.Unit.String())
	case *ast.TrimDirectionExpr:
		return text(n.Direction.String())
	case *ast.GetFormatSelectorExpr:
		return text(n.Selector.String())
	}
	return nil
}

func text(s string) expr.Expr { return &expr.Literal{Value: value.Text(s)} }

func (l *Lowering) operation(node ast.ExprNode) expr.Expr {
	switch n := node.(type) {
	case *ast.UnaryOperationExpr:
		return &expr.Unary{Op: operators[n.Op], X: l.Expr(n.V)}
	case *ast.BinaryOperationExpr:
		if n.Op == opcode.LogicAnd || n.Op == opcode.LogicOr {
			return l.logic(n)
		}
		return &expr.Binary{Op: operators[n.Op], Left: l.Expr(n.L), Right: l.Expr(n.R)}
	case *ast.RowExpr:
		return &expr.Row{Items: l.exprs(n.Values)}
	case *ast.SetCollationExpr:
		return &expr.Collate{X: l.Expr(n.Expr), Collation: value.CollationByName(n.Collate)}
	case *ast.CaseExpr:
		e := &expr.Case{Operand: l.Expr(n.Value), Else: l.Expr(n.ElseClause)}
		for _, when := range n.WhenClauses {
			e.Whens = append(e.Whens, expr.When{Cond: l.Expr(when.Expr), Then: l.Expr(when.Result)})
		}
		return e
	case *ast.FuncCallExpr:
		return l.call(n)
	case *ast.FuncCastExpr:
		to := l.castType(n.Tp)
		if to.IsText() && to.Base != value.TypeJSON && l.tree.Mode.Binary && !n.ExplicitCharSet {
			to = value.Type{Base: value.TypeVarBinary, Length: to.Length}
		}
		return &expr.Cast{X: l.Expr(n.Expr), Type: to}
	case *ast.AggregateFuncExpr:
		return l.aggregate(n)
	case *ast.WindowFuncExpr:
		return l.window(n)
	}
	return nil
}

// logic flattens a chain of AND or OR without recursion, so that its length is free.
func (l *Lowering) logic(n *ast.BinaryOperationExpr) expr.Expr {
	var args []expr.Expr
	for stack := []ast.ExprNode{n}; len(stack) > 0; {
		top := bare(stack[len(stack)-1])
		stack = stack[:len(stack)-1]
		if link, ok := top.(*ast.BinaryOperationExpr); ok && link.Op == n.Op {
			stack = append(stack, link.R, link.L)
		} else {
			args = append(args, l.Expr(top))
		}
	}
	return &expr.Logic{Op: operators[n.Op], Args: args}
}

func (l *Lowering) predicate(node ast.ExprNode) expr.Expr {
	switch n := node.(type) {
	case *ast.IsNullExpr:
		return &expr.Is{X: l.Expr(n.Expr), Test: expr.IsNull, Not: n.Not}
	case *ast.IsTruthExpr:
		test := expr.IsTrue
		if n.True == 0 {
			test = expr.IsFalse
		}
		return &expr.Is{X: l.Expr(n.Expr), Test: test, Not: n.Not}
	case *ast.BetweenExpr:
		return &expr.Between{X: l.Expr(n.Expr), Low: l.Expr(n.Left), High: l.Expr(n.Right), Not: n.Not}
	case *ast.PatternInExpr:
		if rows := inQuery(n); rows != nil {
			return negated(&expr.Subquery{Kind: expr.SubqueryIn, Left: l.Expr(n.Expr), Query: l.Select(rows)}, n.Not)
		}
		return &expr.In{X: l.Expr(n.Expr), List: l.list(n.List), Not: n.Not}
	case *ast.PatternLikeOrIlikeExpr:
		l.RefuseIf(!n.IsLike, "ILIKE")
		like := &expr.Like{X: l.Expr(n.Expr), Pattern: l.Expr(n.Pattern), Not: n.Not}
		// MariaDB takes an empty ESCAPE for the backslash too.
		if n.Escape != '\\' {
			like.Escape = rune(n.Escape)
		}
		return like
	case *ast.MatchAgainst:
		return l.match(n)
	case *ast.PatternRegexpExpr:
		return &expr.Regexp{X: l.Expr(n.Expr), Pattern: l.Expr(n.Pattern), Not: n.Not}
	}
	return nil
}

func (l *Lowering) match(n *ast.MatchAgainst) expr.Expr {
	l.RefuseIf(n.Modifier.WithQueryExpansion(), "WITH QUERY EXPANSION")
	e := &expr.Match{Against: l.Expr(n.Against), Boolean: n.Modifier.IsBooleanMode()}
	for _, name := range n.ColumnNames {
		e.Columns = append(e.Columns, l.Expr(&ast.ColumnNameExpr{Name: name}))
	}
	return e
}

// list converts the items of an IN, which may be one of Tree.Lists.
func (l *Lowering) list(nodes []ast.ExprNode) (items []expr.Expr) {
	marker, ok := nodes[0].(*driver.ParamMarkerExpr)
	if !ok || l.tree.Lists[marker.Offset] == "" {
		return l.exprs(nodes)
	}
	lex := script.NewLexer(l.tree.Lists[marker.Offset])
	for more := true; more; more = lex.Accept(",") {
		if token := lex.Next(); token.Kind == script.String {
			items = append(items, quoted(token.Value(), l.tree.Mode))
		} else {
			literal, _ := number(token.Text)
			items = append(items, &literal)
		}
	}
	return items
}

// inQuery returns the query of an IN, or nil if it has a list. The grammar
// takes a query in two pairs of parentheses for a list of one value.
func inQuery(n *ast.PatternInExpr) ast.ExprNode {
	if len(n.List) == 1 {
		if rows, ok := bare(n.List[0]).(*ast.SubqueryExpr); ok {
			return rows
		}
	}
	return n.Sel
}

func (l *Lowering) subquery(node ast.ExprNode) expr.Expr {
	switch n := node.(type) {
	case *ast.SubqueryExpr:
		return &expr.Subquery{Kind: expr.SubqueryScalar, Query: l.Select(n)}
	case *ast.ExistsSubqueryExpr:
		return negated(&expr.Subquery{Kind: expr.SubqueryExists, Query: l.Select(n.Sel)}, n.Not)
	case *ast.CompareSubqueryExpr:
		l.RefuseIf(n.Op == opcode.NullEQ, "<=> with ANY or ALL")
		e := &expr.Subquery{Kind: expr.SubqueryAny, Left: l.Expr(n.L), Op: operators[n.Op], Query: l.Select(n.R)}
		if n.All {
			e.Kind = expr.SubqueryAll
		}
		return e
	}
	return nil
}

func negated(e expr.Expr, not bool) expr.Expr {
	if not {
		return &expr.Unary{Op: expr.Not, X: e}
	}
	return e
}
