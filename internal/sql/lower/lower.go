// Package lower turns parsed queries and writes into the logical statements of
// package query. Whatever it cannot carry over with MariaDB's meaning, it refuses.
package lower

import (
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/sql/infoschema"
	"github.com/relkey/relkey/internal/sql/syntax"
)

// Variable is a value that the session holds.
type Variable struct {
	// Name is in lower case. For a function it ends in "()".
	Name   string
	System bool
	// Global asks for the value that a new session has.
	Global bool
}

// Lowering converts the parts of one statement. It keeps the first error and
// goes on, so a caller checks Err once before using any result.
type Lowering struct {
	locking query.Locking
	Err     error
	// Variables become further placeholders, numbered after the statement's own.
	Variables []Variable
	// Databases are the qualifiers of table names, which the caller must judge.
	Databases []string
	// NamesTables is set once the name of a table has been met.
	NamesTables bool
	// Inline, if set, gives the values of variables at once, and they take no placeholders.
	Inline func(Variable) value.Value
	// MarkStars gives each * its offset in the text.
	MarkStars bool
	// Literals, if the statement is a Shape, are those that its placeholders stand for.
	Literals []expr.Literal

	// elsewhere has the tables of other databases.
	elsewhere map[*ast.TableName]*query.Listing
	tree      *syntax.Tree
	depth     int
	// windows are those that the current SELECT has named.
	windows []ast.WindowSpec
}

// New returns a Lowering for the nodes of tree.
func New(tree *syntax.Tree) *Lowering { return &Lowering{tree: tree} }

// Fail records an error, unless it is nil or there is one already.
func (l *Lowering) Fail(err error) {
	if l.Err == nil {
		l.Err = err
	}
}

// Refuse records that a construct is not supported.
func (l *Lowering) Refuse(format string, args ...any) { l.Fail(syntax.Unsupported(format, args...)) }

// RefuseIf refuses the named construct if it is present.
func (l *Lowering) RefuseIf(present bool, name string) {
	if present {
		l.Refuse("%s", name)
	}
}

// descend counts one level of nesting and reports whether to go on. The caller
// defers ascend.
func (l *Lowering) descend() bool {
	if l.depth++; l.depth > expr.MaxDepth {
		l.Fail(fault.New(fault.ErrLimit, "the statement is nested more than %d deep", expr.MaxDepth))
	}
	return l.Err == nil
}

func (l *Lowering) ascend() { l.depth-- }

// Statement converts a query, a write, or an EXPLAIN of one. It returns nil for
// any other statement.
func (l *Lowering) Statement(node ast.Node) query.Statement {
	switch n := node.(type) {
	case *ast.SelectStmt, *ast.SetOprStmt:
		return l.Locked(l.Select(n))
	case *ast.InsertStmt:
		write := l.insert(n)
		write.Locking = l.locking
		return write
	case *ast.UpdateStmt:
		write := l.update(n)
		write.Locking = l.locking
		return write
	case *ast.DeleteStmt:
		write := l.delete(n)
		write.Locking = l.locking
		return write
	case *ast.ExplainStmt:
		inner := l.Statement(n.Stmt)
		if inner == nil {
			return nil
		}
		l.RefuseIf(n.Explore, "EXPLAIN EXPLORE")
		l.RefuseIf(n.Format != "row" && n.Format != "traditional", "EXPLAIN FORMAT")
		return &query.Explain{Statement: inner, Analyze: n.Analyze}
	}
	return nil
}

// TableName returns a table's name without its database.
func (l *Lowering) TableName(n *ast.TableName) string {
	l.RefuseIf(len(n.PartitionNames) > 0, "PARTITION")
	l.RefuseIf(n.TableSample != nil, "TABLESAMPLE")
	l.RefuseIf(n.AsOf != nil, "AS OF")
	if strings.EqualFold(n.Schema.O, infoschema.Name) {
		l.Fail(fault.New(fault.ErrInvalid, "only SELECT can use the tables of %s", infoschema.Name).Numbered(1044))
	}
	l.RefuseIf(l.elsewhere[n] != nil, "any use of a second database but reading it")
	l.Database(n.Schema.O)
	l.NamesTables = true
	return n.Name.O
}

// ReadElsewhere makes a table's name stand for a listing of that table in another database.
func (l *Lowering) ReadElsewhere(table *ast.TableName, listing *query.Listing) {
	if l.elsewhere == nil {
		l.elsewhere = map[*ast.TableName]*query.Listing{}
	}
	l.elsewhere[table] = listing
}

// Database records a qualifier, which may be empty.
func (l *Lowering) Database(name string) {
	if name != "" && !strings.EqualFold(name, infoschema.Name) && !slices.Contains(l.Databases, name) {
		l.Databases = append(l.Databases, name)
	}
}

func (l *Lowering) variable(v Variable) expr.Expr {
	if l.Inline != nil {
		return &expr.Literal{Value: l.Inline(v)}
	}
	i := slices.Index(l.Variables, v)
	if i < 0 {
		i, l.Variables = len(l.Variables), append(l.Variables, v)
	}
	return &expr.Param{Index: len(l.tree.Params) + i, User: !v.System}
}
