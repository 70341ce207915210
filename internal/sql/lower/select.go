package lower

import (
	"cmp"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/opcode"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/sql/infoschema"
)

// Select converts a query of any form.
func (l *Lowering) Select(node ast.Node) *query.Select {
	defer l.ascend()
	if !l.descend() {
		return &query.Select{}
	}
	switch n := node.(type) {
	case *ast.SubqueryExpr:
		return l.Select(n.Query)
	case *ast.SelectStmt:
		return l.simpleSelect(n)
	case *ast.SetOprStmt:
		return l.around(l.Select(n.SelectList), n.With, n.OrderBy, n.Limit)
	case *ast.SetOprSelectList:
		with := n.With
		if only, ok := n.Selects[0].(*ast.SelectStmt); ok && only.With == with {
			// The grammar puts it on both.
			with = nil
		}
		return l.around(l.compound(n.Selects), with, n.OrderBy, n.Limit)
	}
	l.Refuse("this kind of query")
	return &query.Select{}
}

// around applies the clauses that stand outside a query's parentheses, or that
// belong to a whole compound.
func (l *Lowering) around(s *query.Select, with *ast.WithClause, order *ast.OrderByClause, limit *ast.Limit) *query.Select {
	if s.Limit != nil && (order != nil || limit != nil) || len(s.With) > 0 && with != nil {
		s = &query.Select{Items: []query.Item{{}}, From: &query.Derived{Query: s, Alias: "derived"}, CountsAll: s.CountsAll}
	}
	if with != nil {
		s.With = l.with(with)
	}
	if order != nil {
		order, s.WithTies = withoutTies(order)
		s.OrderBy = l.orderBy(order)
	}
	if limit != nil {
		s.Limit, s.Offset = l.Expr(limit.Count), l.Expr(limit.Offset)
	}
	return s
}

var setOperations = map[ast.SetOprType]query.Compound{
	ast.Union: {Op: query.Union}, ast.UnionAll: {Op: query.Union, All: true},
	ast.Except: {Op: query.Except}, ast.ExceptAll: {Op: query.Except, All: true},
	ast.Intersect: {Op: query.Intersect}, ast.IntersectAll: {Op: query.Intersect, All: true},
}

// compound joins a flat list of queries. INTERSECT binds tighter than the others.
func (l *Lowering) compound(nodes []ast.Node) *query.Select {
	if len(nodes) > expr.MaxDepth {
		l.Fail(fault.New(fault.ErrLimit, "more than %d queries are combined", expr.MaxDepth))
		return &query.Select{}
	}
	combine := func(c query.Compound, left, right *query.Select) *query.Select {
		if left == nil {
			return right
		}
		c.Left, c.Right = left, right
		return &query.Select{Compound: &c, CountsAll: left.CountsAll}
	}
	var (
		result  *query.Select
		pending query.Compound
	)
	term := l.Select(nodes[0])
	for _, node := range nodes[1:] {
		if op := setOperations[operatorBefore(node)]; op.Op == query.Intersect {
			term = combine(op, term, l.Select(node))
		} else {
			result, pending, term = combine(pending, result, term), op, l.Select(node)
		}
	}
	return combine(pending, result, term)
}

func operatorBefore(node ast.Node) ast.SetOprType {
	if list, ok := node.(*ast.SetOprSelectList); ok {
		return *list.AfterSetOperator
	}
	s, _ := node.(*ast.SelectStmt)
	return *s.AfterSetOperator
}

func (l *Lowering) simpleSelect(n *ast.SelectStmt) *query.Select {
	l.checkSelect(n)
	defer func(outer []ast.WindowSpec) { l.windows = outer }(l.windows)
	l.nameWindows(n.WindowSpecs)
	s := &query.Select{Distinct: n.Distinct, Where: l.Expr(n.Where)}
	if l.Err != nil {
		return s
	}
	s.CountsAll = n.SelectStmtOpts != nil && n.CalcFoundRows
	for _, field := range n.Fields.Fields {
		s.Items = append(s.Items, l.item(field))
	}
	if n.From != nil {
		s.From = l.source(n.From.TableRefs)
	}
	if n.GroupBy != nil {
		s.Rollup = n.GroupBy.Rollup
		for _, item := range n.GroupBy.Items {
			s.GroupBy, s.GroupDesc = append(s.GroupBy, l.Expr(item.Expr)), append(s.GroupDesc, item.Desc)
		}
	}
	if n.Having != nil {
		s.Having = l.Expr(n.Having.Expr)
	}
	return l.around(s, n.With, n.OrderBy, n.Limit)
}

func (l *Lowering) checkSelect(n *ast.SelectStmt) {
	l.RefuseIf(n.Kind == ast.SelectStmtKindValues, "VALUES after ON DUPLICATE KEY UPDATE as a query")
	l.RefuseIf(n.SelectIntoOpt != nil, "SELECT ... INTO OUTFILE")
	if n.LockInfo != nil {
		l.noteLocking(n.LockInfo)
	}
}

func (l *Lowering) item(field *ast.SelectField) query.Item {
	if field.WildCard != nil {
		l.Database(field.WildCard.Schema.O)
		star := query.Item{Table: field.WildCard.Table.O}
		if l.MarkStars {
			star.Offset = l.tree.WrittenOffset(field.Offset)
		}
		return star
	}
	item := query.Item{Expr: l.Expr(field.Expr), Alias: field.AsName.O}
	item.Text = l.tree.Written(field.Offset, len(field.OriginalText()))
	if literal, ok := bare(field.Expr).(ast.ValueExpr); ok {
		// MariaDB names a string after its content, and a constant without its parentheses.
		switch text, isString := literal.GetValue().(string); {
		case isString:
			item.Text = strings.TrimLeft(text, " ")
		case strings.EqualFold(item.Text, "null"), strings.EqualFold(item.Text, "true"), strings.EqualFold(item.Text, "false"):
			item.Text = strings.ToUpper(item.Text)
		default:
			item.Text = strings.Trim(item.Text, "()+ ")
		}
	}
	return item
}

// bare returns an expression without the parentheses and plus signs around it.
func bare(node ast.ExprNode) ast.ExprNode {
	for {
		switch n := node.(type) {
		case *ast.ParenthesesExpr:
			node = n.Expr
		case *ast.UnaryOperationExpr:
			if n.Op != opcode.Plus {
				return n
			}
			node = n.V
		default:
			return n
		}
	}
}

func (l *Lowering) with(n *ast.WithClause) []query.With {
	if n == nil {
		return nil
	}
	var list []query.With
	for _, cte := range n.CTEs {
		with := query.With{Name: cte.Name.O, Query: l.Select(cte.Query), Recursive: n.IsRecursive}
		for _, column := range cte.ColNameList {
			with.Columns = append(with.Columns, column.O)
		}
		list = append(list, with)
	}
	return list
}

func (l *Lowering) orderBy(n *ast.OrderByClause) []query.Order {
	if n == nil {
		return nil
	}
	terms := make([]query.Order, len(n.Items))
	for i, item := range n.Items {
		terms[i] = query.Order{Expr: l.Expr(item.Expr), Desc: item.Desc}
	}
	return terms
}

func (l *Lowering) source(node ast.ResultSetNode) query.Source {
	defer l.ascend()
	if !l.descend() {
		return nil
	}
	switch n := node.(type) {
	case *ast.Join:
		return l.join(n)
	case *ast.TableSource:
		if name, ok := n.Source.(*ast.TableName); ok {
			return l.table(name, n.AsName.O)
		}
		l.RefuseIf(n.Lateral, "LATERAL")
		if n.AsName.O == "" {
			l.Fail(fault.New(fault.ErrInvalid, "a subquery in FROM needs an alias").Numbered(fault.Syntax))
		}
		return l.jsonTable(&query.Derived{Query: l.Select(n.Source), Alias: n.AsName.O})
	case *ast.TableName:
		return l.table(n, "")
	}
	l.Refuse("this kind of table")
	return nil
}

func (l *Lowering) table(n *ast.TableName, alias string) query.Source {
	if listing := l.elsewhere[n]; listing != nil {
		listing.Alias = cmp.Or(alias, listing.Alias)
		return listing
	}
	if !strings.EqualFold(n.Schema.O, infoschema.Name) {
		return &query.Table{Name: l.TableName(n), Alias: alias}
	}
	listing, err := infoschema.Find(n.Name.O)
	if err != nil {
		l.Fail(err)
		return nil
	}
	listing.Alias = cmp.Or(alias, listing.Alias)
	return listing
}

var joinKinds = map[ast.JoinType]query.JoinKind{ast.LeftJoin: query.Left, ast.RightJoin: query.Right}

func (l *Lowering) join(n *ast.Join) query.Source {
	left := l.source(n.Left)
	if n.Right == nil {
		return left
	}
	join := &query.Join{Kind: joinKinds[n.Tp], Left: left, Right: l.source(n.Right), Natural: n.NaturalJoin}
	if n.On != nil {
		join.On = l.Expr(n.On.Expr)
	}
	for _, column := range n.Using {
		join.Using = append(join.Using, column.Name.O)
	}
	return join
}
