package frontend

import (
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/sql/ddl"
	"github.com/relkey/relkey/internal/sql/lower"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/sql/syntax"
	"github.com/relkey/relkey/internal/sql/views"
)

// The steps that package ddl gives.
type (
	// Step is a *CreateTable, *AlterTable, *DropTables, *Truncate, *Insert, *views.Create,
	// *ddl.DropViews, *Skipped or *Other.
	Step = ddl.Step
	// CreateTable makes a table.
	CreateTable = ddl.CreateTable
	// AlterTable changes a table's definition.
	AlterTable = ddl.AlterTable
	// DropTables removes tables.
	DropTables = ddl.DropTables
	// Truncate empties a table.
	Truncate = ddl.Truncate
)

// Skipped is a statement that an import has no use for.
type Skipped struct {
	// Kind is in lower case: view, trigger, database, lock, set and so on.
	Kind, Name string
	// Matters says that something is lost, which the user should be told.
	Matters bool
}

// IsStep implements Step.
func (*Skipped) IsStep() {}

// Dump translates the statements of a MySQL or MariaDB dump, in order. It reads
// each under the variables that Run has set in its session.
type Dump struct {
	session   *Session
	encoding  dumpEncoding
	databases []string
	text      string
	warnings  *fault.Warnings
}

// Database returns the database with which the last statement qualifies its
// table, or "". The position counts the tables of a DROP; the original of
// CREATE TABLE ... LIKE is at 1.
func (d *Dump) Database(position int) string {
	if position >= len(d.databases) {
		return ""
	}
	return d.databases[position]
}

// Text returns the last statement in UTF-8.
func (d *Dump) Text() string { return d.text }

// NewDump returns a Dump that only translates, under the default settings.
func NewDump() *Dump { return &Dump{session: &Session{settings: newSettings()}} }

// skippedVerbs gives the kind of the statements that change no row.
var skippedVerbs = map[string]string{
	"LOCK": "lock", "UNLOCK": "lock", "BEGIN": "transaction", "START": "transaction", "COMMIT": "transaction",
	"SELECT": "query", "SHOW": "query", "DO": "query", "FLUSH": "maintenance", "ANALYZE": "maintenance",
	"OPTIMIZE": "maintenance", "CHECK": "maintenance", "CHANGE": "replication", "STOP": "replication",
	"RESET": "replication", "GRANT": "grant", "REVOKE": "grant",
}

// Translate returns what a statement asks for. Its errors name their line.
func (d *Dump) Translate(st script.Statement) (Step, error) {
	d.databases = d.databases[:0]
	text, source, err := d.encoding.decode(st)
	if err != nil {
		return nil, err
	}
	text = script.WithoutVersions(text)
	st.Text, d.text = text, text
	if rows, ok := lower.ScanInsert(text, d.session.settings.mode); ok && !hasOnDuplicate(text, rows) {
		insert := d.newInsert(st, &rows.Head)
		insert.rows, insert.source, d.databases = &rows, source, append(d.databases, rows.Database)
		return insert, nil
	}
	switch h := readHeading(text); {
	case h.verb == "SET", (h.verb == "SELECT" || h.verb == "DO") && leavesMark(text):
		return &Other{Verb: h.verb, Reads: true, Statement: st}, nil
	case skippedVerbs[h.verb] != "":
		kind := skippedVerbs[h.verb]
		return &Skipped{Kind: kind, Matters: kind == "grant"}, nil
	case h.createsView():
		return d.view(st, h), nil
	case h.object != "" && !h.definesTables():
		return &Skipped{Kind: strings.ToLower(h.object), Name: h.name, Matters: h.verb == "CREATE" && h.object != "DATABASE"}, nil
	case h.isForeign(), h.isAboutPrepared(), h.verb == "ROLLBACK":
		return &Other{Verb: h.verb, Statement: st}, nil
	default:
		tree, err := syntax.Parse(st, d.session.settings.mode)
		if err != nil {
			return nil, err
		}
		l := lower.New(tree)
		step := d.translate(st, l, tree)
		if l.Err != nil {
			return nil, syntax.AtLine(st, l.Err)
		}
		for _, table := range subjects(tree.Node) {
			d.databases = append(d.databases, table.Schema.O)
		}
		if insert, ok := step.(*Insert); ok {
			insert.source = source
		}
		if step == nil {
			other := &Other{Verb: h.String(), Statement: st}
			if tables := subjects(tree.Node); len(tables) > 0 {
				other.Table = tables[0].Name.O
			}
			step = other
		}
		return step, nil
	}
}

// view skips a view that relkey cannot read, since no row depends on it.
func (d *Dump) view(st script.Statement, h heading) Step {
	create, err := views.Parse(st, d.session.settings.mode)
	if err != nil {
		return &Skipped{Kind: "view", Name: h.name + " (" + err.Error() + ")", Matters: true}
	}
	d.databases = append(d.databases, create.Database)
	return create
}

// subjects returns the tables that a statement works on.
func subjects(node ast.Node) []*ast.TableName {
	switch n := node.(type) {
	case *ast.CreateTableStmt:
		if n.ReferTable != nil {
			return []*ast.TableName{n.Table, n.ReferTable}
		}
		return []*ast.TableName{n.Table}
	case *ast.AlterTableStmt:
		return []*ast.TableName{n.Table}
	case *ast.CreateIndexStmt:
		return []*ast.TableName{n.Table}
	case *ast.DropIndexStmt:
		return []*ast.TableName{n.Table}
	case *ast.TruncateTableStmt:
		return []*ast.TableName{n.Table}
	case *ast.RenameTableStmt:
		return []*ast.TableName{n.TableToTables[0].OldTable}
	case *ast.DropTableStmt:
		return n.Tables
	case *ast.InsertStmt:
		return subjects(n.Table.TableRefs.Left)
	case *ast.UpdateStmt:
		return subjects(n.TableRefs.TableRefs)
	case *ast.DeleteStmt:
		return subjects(n.TableRefs.TableRefs)
	case *ast.Join:
		if n.Right == nil {
			return subjects(n.Left)
		}
	case *ast.TableSource:
		return subjects(n.Source)
	case *ast.TableName:
		return []*ast.TableName{n}
	}
	return nil
}

// hasOnDuplicate reports whether a clause follows the rows. It reads them only
// if the text has the word at all.
func hasOnDuplicate(text string, rows lower.Rows) bool {
	if !strings.Contains(text, "UPLICATE") && !strings.Contains(text, "uplicate") {
		return false
	}
	var row lower.Row
	for more := true; more; {
		more = rows.Next(&row)
	}
	return rows.Rest().Kind == script.Word
}

func (d *Dump) translate(st script.Statement, l *lower.Lowering, tree *syntax.Tree) Step {
	switch n := tree.Node.(type) {
	case *ast.InsertStmt:
		if n.Select != nil || len(n.OnDuplicate) > 0 {
			return nil
		}
		parsed, ok := l.Statement(n).(*query.Insert)
		if !ok || len(parsed.Rows) != 1 {
			return nil
		}
		insert := d.newInsert(st, parsed)
		insert.parsed, insert.variables = parsed.Rows, l.Variables
		return insert
	case *ast.CreateTableStmt:
		if n.Select != nil || n.TemporaryKeyword != ast.TemporaryNone {
			return nil
		}
	case *ast.RenameTableStmt:
		if len(n.TableToTables) > 1 {
			return nil
		}
	}
	return ddl.Translate(l, tree, true)
}
