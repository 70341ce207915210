package frontend

import (
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
)

// reachOf returns the databases that a statement's tables are in, with "" for the selected one.
// information_schema is left out, since every database can read it.
func reachOf(node ast.Node) []string {
	var r reach
	node.Accept(&r)
	return r.databases
}

// reach finds the tables of a statement.
type reach struct {
	databases []string
	// named are the queries of WITH that are in sight, and marks has their number
	// at the start of each enclosing node.
	named []string
	marks []int
}

func (r *reach) add(database string) {
	if !strings.EqualFold(database, "information_schema") && !slices.Contains(r.databases, database) {
		r.databases = append(r.databases, database)
	}
}

func (r *reach) Enter(node ast.Node) (_ ast.Node, skipChildren bool) {
	switch n := node.(type) {
	case *ast.SelectStmt, *ast.SetOprStmt, *ast.UpdateStmt, *ast.DeleteStmt:
		r.marks = append(r.marks, len(r.named))
	case *ast.CommonTableExpression:
		if n.IsRecursive {
			r.named = append(r.named, n.Name.O)
		}
	case *ast.TableName:
		if n.Schema.O != "" || indexFold(r.named, n.Name.O) < 0 {
			r.add(n.Schema.O)
		}
	case *ast.DeleteTableList:
		// These are aliases of the tables after FROM.
		return node, true
	case *ast.ReferenceDef:
		// An unqualified parent is in its child's database.
		return node, n.Table.Schema.O == ""
	case *ast.ShowStmt:
		if n.DBName != "" && n.Tp != ast.ShowCreateDatabase {
			r.add(n.DBName)
			return node, true
		}
		if n.Tp == ast.ShowTables || n.Tp == ast.ShowTableStatus {
			r.add("")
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
