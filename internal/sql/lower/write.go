package lower

import (
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/query"
)

func (l *Lowering) insert(n *ast.InsertStmt) *query.Insert {
	l.RefuseIf(len(n.PartitionNames) > 0, "PARTITION")
	insert := &query.Insert{
		Table: l.oneTable(n.Table, "INSERT").Name, Ignore: n.IgnoreErr, Replace: n.IsReplace,
		OnDuplicate: l.assignments(n.OnDuplicate),
	}
	for _, column := range n.Columns {
		if table := column.Table.O; table != "" && !strings.EqualFold(table, insert.Table) {
			l.Fail(fault.New(fault.ErrSchema, "unknown column %q", table+"."+column.Name.O).InTable(insert.Table).
				Numbered(fault.UnknownColumn))
		}
		insert.Columns = append(insert.Columns, column.Name.O)
	}
	for _, row := range n.Lists {
		insert.Rows = append(insert.Rows, l.exprs(row))
	}
	if n.Select != nil {
		insert.Query = l.Select(n.Select)
	}
	return insert
}

func (l *Lowering) update(n *ast.UpdateStmt) *query.Update {
	l.RefuseIf(n.IgnoreErr, "UPDATE IGNORE")
	return &query.Update{
		Target: l.target(l.oneTable(n.TableRefs, "UPDATE"), n.With, n.Where, n.Order, n.Limit),
		Set:    l.assignments(n.List),
	}
}

func (l *Lowering) delete(n *ast.DeleteStmt) *query.Delete {
	l.RefuseIf(n.IgnoreErr, "DELETE IGNORE")
	table := l.oneTable(n.TableRefs, "DELETE")
	if n.Tables != nil {
		for _, named := range n.Tables.Tables {
			if name := l.TableName(named); name != table.Alias && (table.Alias != "" || name != table.Name) {
				l.Fail(fault.New(fault.ErrSchema, "unknown table %q in DELETE", name))
			}
		}
	}
	return &query.Delete{Target: l.target(table, n.With, n.Where, n.Order, n.Limit)}
}

func (l *Lowering) oneTable(refs *ast.TableRefsClause, verb string) query.Table {
	table, ok := l.source(refs.TableRefs).(*query.Table)
	if !ok {
		l.Fail(fault.New(fault.ErrUnsupported,
			"%s of a join or a derived table is not supported; name one table, and the others in subqueries", verb))
		return query.Table{}
	}
	return *table
}

func (l *Lowering) target(table query.Table, with *ast.WithClause, where ast.ExprNode, order *ast.OrderByClause, limit *ast.Limit) query.Target {
	target := query.Target{With: l.with(with), Table: table, Where: l.Expr(where), OrderBy: l.orderBy(order)}
	if limit != nil {
		target.Limit = l.Expr(limit.Count)
	}
	return target
}

func (l *Lowering) assignments(nodes []*ast.Assignment) []query.Assignment {
	var list []query.Assignment
	for _, n := range nodes {
		l.Database(n.Column.Schema.O)
		list = append(list, query.Assignment{Table: n.Column.Table.O, Column: n.Column.Name.O, Value: l.Expr(n.Expr)})
	}
	return list
}
