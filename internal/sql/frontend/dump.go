package frontend

import (
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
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

// Other is a statement that only a Session can run, such as UPDATE.
type Other struct{ Verb string }

// IsStep implements Step.
func (*Skipped) IsStep() {}

// IsStep implements Step.
func (*Other) IsStep() {}

// Dump translates the statements of a MySQL or MariaDB dump, in order. It keeps
// the variables that they set.
type Dump struct {
	settings  settings
	encoding  dumpEncoding
	databases []string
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

// NewDump returns a Dump with the default settings.
func NewDump() *Dump { return NewDumpIn(value.Zone{}) }

// NewDumpIn returns a Dump that starts in a time zone.
func NewDumpIn(zone value.Zone) *Dump {
	d := &Dump{settings: newSettings()}
	d.settings.mode.Zone, d.settings.values[timeZone] = zone, value.Text(zone.String())
	return d
}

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
	st.Text = text
	if rows, ok := lower.ScanInsert(text, d.settings.mode); ok && !hasOnDuplicate(text, rows) {
		insert := d.newInsert(st, &rows.Head)
		insert.rows, insert.source, d.databases = &rows, source, append(d.databases, rows.Database)
		return insert, nil
	}
	switch h := readHeading(text); {
	case skippedVerbs[h.verb] != "":
		kind := skippedVerbs[h.verb]
		return &Skipped{Kind: kind, Matters: kind == "grant"}, nil
	case h.createsView():
		return d.view(st, h), nil
	case h.object != "" && !h.definesTables():
		return &Skipped{Kind: strings.ToLower(h.object), Name: h.name, Matters: h.verb == "CREATE" && h.object != "DATABASE"}, nil
	case h.isForeign(), h.isAboutPrepared():
		return &Other{Verb: h.verb}, nil
	default:
		tree, err := syntax.Parse(st, d.settings.mode)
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
			step = &Other{Verb: h.String()}
		}
		return step, nil
	}
}

// view skips a view that relkey cannot read, since no row depends on it.
func (d *Dump) view(st script.Statement, h heading) Step {
	create, err := views.Parse(st, d.settings.mode)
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
	case *ast.SetStmt:
		l.Fail(d.set(l, assignments(l, n)))
		d.encoding.declare(d.settings.text("character_set_client"))
		return &Skipped{Kind: "set"}
	case *ast.InsertStmt:
		if n.Select != nil {
			return &Other{Verb: "INSERT ... SELECT"}
		} else if len(n.OnDuplicate) > 0 {
			return &Other{Verb: "INSERT ... ON DUPLICATE KEY UPDATE"}
		}
		parsed, _ := l.Statement(n).(*query.Insert)
		insert := d.newInsert(st, parsed)
		insert.parsed, insert.args = parsed.Rows, d.settings.arguments(l.Variables)
		return insert
	case *ast.CreateTableStmt:
		if n.Select != nil {
			return &Other{Verb: "CREATE TABLE ... SELECT"}
		}
	}
	return ddl.Translate(l, tree, true)
}

// set takes any variable: a dump sets many that mean nothing to its rows.
func (d *Dump) set(l *lower.Lowering, list []assignment) error {
	args := d.settings.arguments(l.Variables)
	for _, a := range list {
		if a.global || l.Err != nil {
			continue
		}
		if !expr.Constant(a.value) {
			return syntax.Unsupported("setting %s from a query in a dump", a.variable.Name)
		}
		literal, err := lower.Constant(a.value, args)
		if err != nil {
			return err
		}
		v := literal.Value
		if v.IsNull() && a.variable.System {
			// The end of a dump restores what its start saved, even if that was cut away.
			v = systemVariables[a.variable.Name].initial
		}
		d.settings, err = d.settings.with(a.variable, v)
		if err != nil {
			return err
		}
	}
	return nil
}

// arguments returns the values of variables; one that is unknown is NULL.
func (s *settings) arguments(variables []lower.Variable) []value.Value {
	args := make([]value.Value, len(variables))
	for i, v := range variables {
		args[i], _ = s.get(v)
	}
	return args
}
