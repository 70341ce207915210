package frontend

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/relkey/relkey/internal/sql/infoschema"
)

var exclusiveReads = []ast.SelectLockType{
	ast.SelectLockForUpdate, ast.SelectLockForUpdateNoWait, ast.SelectLockForUpdateWaitN, ast.SelectLockForUpdateSkipLocked,
}

// reachOf finds the tables of a statement.
func reachOf(node ast.Node) *reach {
	r := &reach{}
	if table := writtenBy(node); table != nil {
		r.add(table.Schema.O, nil)
	}
	node.Accept(r)
	return r
}

// writtenBy returns the table whose rows a statement writes, or nil if its text does not say.
func writtenBy(node ast.Node) *ast.TableName {
	switch n := node.(type) {
	case *ast.ExplainStmt:
		return writtenBy(n.Stmt)
	case *ast.InsertStmt:
		return tableCalled("", n.Table.TableRefs)
	case *ast.UpdateStmt:
		for _, set := range n.List {
			if set.Column.Table.O != "" {
				return tableCalled(set.Column.Table.O, n.TableRefs.TableRefs)
			}
		}
	case *ast.DeleteStmt:
		if n.IsMultiTable {
			return tableCalled(n.Tables.Tables[0].Name.O, n.TableRefs.TableRefs)
		}
	}
	return nil
}

// tableCalled returns the first table of a FROM clause that goes by a name, or by any if that is empty.
func tableCalled(name string, from ast.ResultSetNode) *ast.TableName {
	switch n := from.(type) {
	case *ast.Join:
		return cmp.Or(tableCalled(name, n.Left), tableCalled(name, n.Right))
	case *ast.TableSource:
		table, ok := n.Source.(*ast.TableName)
		if ok && (name == "" || name == cmp.Or(n.AsName.O, table.Name.O)) {
			return table
		}
	}
	return nil
}

// reach is the tables of a statement, but for those of information_schema, which every database can read.
type reach struct {
	tables []*ast.TableName
	// databases has "" for the selected one. That of the table which is written comes first.
	databases []string
	// named are the queries of WITH that are in sight, and marks has their number
	// at the start of each enclosing node.
	named []string
	marks []int
	// excludes says that a query among them is FOR UPDATE.
	excludes bool
}

func (r *reach) add(database string, table *ast.TableName) {
	if strings.EqualFold(database, infoschema.Name) {
		return
	}
	if table != nil {
		r.tables = append(r.tables, table)
	}
	if !slices.Contains(r.databases, database) {
		r.databases = append(r.databases, database)
	}
}

func (r *reach) Enter(node ast.Node) (_ ast.Node, skipChildren bool) {
	if q, ok := node.(*ast.SelectStmt); ok && q.LockInfo != nil {
		r.excludes = r.excludes || slices.Contains(exclusiveReads, q.LockInfo.LockType)
	}
	switch n := node.(type) {
	case *ast.SelectStmt, *ast.SetOprStmt, *ast.UpdateStmt, *ast.DeleteStmt:
		r.marks = append(r.marks, len(r.named))
	case *ast.CommonTableExpression:
		if n.IsRecursive {
			r.named = append(r.named, n.Name.O)
		}
	case *ast.TableName:
		if n.Schema.O != "" || indexFold(r.named, n.Name.O) < 0 {
			r.add(n.Schema.O, n)
		}
	case *ast.DeleteTableList:
		// These are aliases of the tables after FROM.
		return node, true
	case *ast.ReferenceDef:
		// An unqualified parent is in its child's database.
		return node, n.Table.Schema.O == ""
	case *ast.ShowStmt:
		if n.DBName != "" && n.Tp != ast.ShowCreateDatabase {
			r.add(n.DBName, nil)
			return node, true
		}
		if n.Tp == ast.ShowTables || n.Tp == ast.ShowTableStatus {
			r.add("", nil)
		}
	}
	return node, false
}

func (r *reach) Leave(node ast.Node) (ast.Node, bool) {
	switch n := node.(type) {
	case *ast.SelectStmt, *ast.SetOprStmt, *ast.UpdateStmt, *ast.DeleteStmt:
		last := len(r.marks) - 1
		r.named, r.marks = r.named[:r.marks[last]], r.marks[:last]
	case *ast.CommonTableExpression:
		r.named = append(r.named, n.Name.O)
	}
	return node, true
}
