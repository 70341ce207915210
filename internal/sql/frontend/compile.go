package frontend

import (
	"context"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/exec"
	"github.com/relkey/relkey/internal/sql/ddl"
	"github.com/relkey/relkey/internal/sql/lower"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/sql/syntax"
)

// action runs a statement. It may return a nil Result for an empty one.
type action func(ctx context.Context, s *Session, args []value.Value) (*Result, error)

// compiled is a statement that is ready to run.
type compiled struct {
	run action
	// logical is set for a query, a write of rows, or an EXPLAIN of one.
	logical    query.Statement
	params     int
	variables  []lower.Variable
	databases  []string
	usesTables bool
	// reach has the databases of its tables, with "" for the selected one.
	reach []string
	// sought is the table that it needs in the first of them.
	sought sought
	// excludes says that it takes the locks of a write, though it may write nothing.
	excludes bool
	// indirect is set for EXECUTE.
	indirect indirection
	// shared says that sessions may run it at once, and that it is worth keeping.
	shared bool
	// defines says that it changes the schema.
	defines bool
}

// sessionVerbs start statements that only a session can run, and an import cannot.
var sessionVerbs = syntax.Words("USE LOAD")

// compile prepares a statement for any database, or with place for one.
func compile(st script.Statement, mode syntax.Mode, place placement) (*compiled, error) {
	if len(st.Text) > script.MaxStatement {
		return nil, syntax.AtLine(st, fault.New(fault.ErrLimit, "the statement is longer than %d MB", script.MaxStatement>>20))
	}
	if isComment(st.Text) {
		return &compiled{run: func(context.Context, *Session, []value.Value) (*Result, error) { return nil, nil }}, nil
	}
	if rows, ok := lower.ScanInsert(st.Text, mode); ok && rows.Database == "" && place == nil {
		if insert, plain := rows.PlainInsert(); plain {
			return &compiled{run: queryAction(insert), logical: insert, usesTables: true, reach: []string{""}}, nil
		}
	}
	if run, err := warningsAction(st); run != nil || err != nil {
		return &compiled{run: run}, err
	}
	h := readHeading(st.Text)
	if h.isAboutPrepared() {
		return compilePrepared(st, mode)
	}
	if h.createsView() {
		return compileView(st, mode)
	}
	if h.object == "DATABASE" && h.verb != "USE" {
		return &compiled{run: databaseAction(st, h)}, nil
	}
	if h.verb == "LOCK" || h.verb == "UNLOCK" {
		return compileLock(st)
	}
	if h.verb == "KILL" {
		return compileKill(st, mode)
	}
	if h.dropsRoutineIfExists() {
		return &compiled{run: dropAbsentAction(h)}, nil
	}
	if h.isForeign() && !sessionVerbs[h.verb] {
		if c := compileMaintenance(st, h.verb); c != nil {
			return c, nil
		}
		return nil, syntax.AtLine(st, syntax.Unsupported("%s", h))
	}
	tree, err := syntax.Parse(st, mode)
	if err != nil {
		return nil, err
	}
	l := lower.New(tree)
	c := &compiled{params: len(tree.Params), shared: !h.definesTables(), defines: h.definesTables()}
	reached := reachOf(tree.Node)
	c.reach, c.sought, c.excludes = reached.databases, soughtBy(tree.Node, reached), reached.excludes
	if place != nil {
		place(l, tree.Node)
	}
	if tree.RedisKeys {
		c.run = redisKeysAction(l, l.Select(tree.Node))
	} else if tree.Into != nil {
		c.run = intoAction(l.Locked(l.Select(tree.Node)), tree.Into)
	} else if c.logical = l.Statement(tree.Node); c.logical != nil {
		c.run = queryAction(c.logical)
	} else {
		c.run = treeAction(l, tree)
	}
	if c.run == nil {
		l.Refuse("%s", firstWords(st.Text))
	}
	c.variables, c.databases, c.usesTables = l.Variables, l.Databases, l.NamesTables
	return c, syntax.AtLine(st, l.Err)
}

// isComment reports whether a statement is nothing else, as are those that a dump has for other servers.
func isComment(text string) bool {
	lex := script.NewLexer(text)
	for lex.Accept(";") {
	}
	return lex.Next().Kind == script.End && strings.Contains(text, "/*")
}

// firstWords names a statement by up to three keywords.
func firstWords(text string) string {
	var words []string
	for lex := script.NewLexer(text); len(words) < 3 && lex.Peek().Kind == script.Word; {
		words = append(words, lex.Next().Keyword())
	}
	return strings.Join(words, " ")
}

// treeAction handles the statements that are neither queries nor writes of rows.
// It returns nil for one that relkey does not run.
func treeAction(l *lower.Lowering, tree *syntax.Tree) action {
	if step := ddl.Translate(l, tree, false); step != nil {
		return defineAction(step)
	}
	switch n := tree.Node.(type) {
	case *ast.ShowStmt:
		return showAction(l, n)
	case *ast.ExplainStmt:
		if show, ok := n.Stmt.(*ast.ShowStmt); ok {
			return showAction(l, show)
		}
	case *ast.DoStmt:
		return doAction(l, n)
	case *ast.SetStmt:
		return setAction(l, n)
	case *ast.UseStmt:
		return func(ctx context.Context, s *Session, _ []value.Value) (*Result, error) {
			return nil, s.Use(ctx, n.DBName)
		}
	case *ast.LoadDataStmt:
		return loadAction(l, n)
	}
	return transactionAction(l, tree.Node)
}

func queryAction(statement query.Statement) action { return preparedAction(exec.Prepare(statement)) }

func preparedAction(p *exec.Prepared) action {
	statement := p.Statement()
	writes := changesRows(statement)
	return func(ctx context.Context, s *Session, args []value.Value) (*Result, error) {
		s.beginImplicitly()
		if writes {
			if err := s.checkWritable(); err != nil {
				return nil, err
			}
		}
		if q, ok := statement.(*query.Select); ok && q.Limit == nil && s.settings.selectLimit != nil {
			limited := *q
			limited.Limit = s.settings.selectLimit
			return s.query(ctx, exec.Prepare(&limited), args)
		}
		return s.query(ctx, p, args)
	}
}

func changesRows(statement query.Statement) bool {
	switch st := statement.(type) {
	case *query.Select:
		return false
	case *query.Explain:
		return st.Analyze && changesRows(st.Statement)
	}
	return true
}
