package lower

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/query"
)

// errNotStored has MySQL's number for a database to which access is denied.
var errNotStored = fault.New(fault.ErrUnsupported, "information_schema cannot be written").Numbered(1044)

func (l *Lowering) insert(n *ast.InsertStmt) *query.Insert {
	l.RefuseIf(len(n.PartitionNames) > 0, "PARTITION")
	insert := &query.Insert{
		Ignore: n.IgnoreErr, Replace: n.IsReplace, OnDuplicate: l.assignments(n.OnDuplicate),
		Alias: l.tree.RowAlias.Name, AliasColumns: l.tree.RowAlias.Columns,
	}
	if table, ok := l.source(n.Table.TableRefs).(*query.Table); ok {
		insert.Table = table.Name
	} else {
		l.Fail(errNotStored)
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
	insert.Returning = l.returning()
	return insert
}

func (l *Lowering) update(n *ast.UpdateStmt) *query.Update {
	update := &query.Update{Target: l.target(n.TableRefs, n.With, n.Where, n.Order, n.Limit), Set: l.assignments(n.List)}
	update.Ignore = n.IgnoreErr
	return update
}

func (l *Lowering) delete(n *ast.DeleteStmt) *query.Delete {
	d := &query.Delete{Target: l.target(n.TableRefs, n.With, n.Where, n.Order, n.Limit), Returning: l.returning()}
	d.Ignore = n.IgnoreErr
	if n.Tables == nil {
		if d.Join != nil {
			l.Fail(errNotStored)
		}
		return d
	}
	l.RefuseIf(d.Returning != nil, "RETURNING in a DELETE of several tables")
	for _, named := range n.Tables.Tables {
		d.Tables = append(d.Tables, l.TableName(named))
	}
	if d.Join == nil && !slices.Equal(d.Tables, []string{cmp.Or(d.Table.Alias, d.Table.Name)}) {
		// The planner says what is wrong with the names.
		d.Join = &d.Table
	}
	return d
}

// returning converts the list of RETURNING, which was parsed as a query.
func (l *Lowering) returning() []query.Item {
	if l.tree.Returning == nil {
		return nil
	}
	list := l.Select(l.tree.Returning)
	if !reflect.DeepEqual(list, &query.Select{Items: list.Items}) {
		l.Fail(fault.New(fault.ErrInvalid, "syntax error: RETURNING takes a list of expressions, and no clause").Numbered(fault.Syntax))
	}
	return list.Items
}

func (l *Lowering) target(
	tables *ast.TableRefsClause, with *ast.WithClause, where ast.ExprNode, order *ast.OrderByClause, limit *ast.Limit,
) query.Target {
	target := query.Target{With: l.with(with), Join: l.source(tables.TableRefs), Where: l.Expr(where), OrderBy: l.orderBy(order)}
	if table, ok := target.Join.(*query.Table); ok {
		target.Table, target.Join = *table, nil
	}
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
