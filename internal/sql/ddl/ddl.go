// Package ddl turns parsed CREATE, ALTER and DROP statements into table
// definitions and changes to them. It needs no database.
package ddl

import (
	"fmt"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/sql/lower"
	"github.com/relkey/relkey/internal/sql/syntax"
)

// Step is what one statement asks for.
type Step interface {
	// IsStep only marks the types that are steps.
	IsStep()
}

// CreateTable makes a table.
type CreateTable struct {
	Def                  schema.Definition
	IfNotExists, Replace bool
	Temporary            bool
	// Fill is the INSERT, without its table and columns, of CREATE TABLE ... SELECT. Def then
	// has only its name, and With gives the whole for the columns of that query.
	Fill *query.Insert
	With func(selected []schema.Column) (schema.Definition, error)
	// Like names a table to copy with Copy; Def then has only its name.
	Like string
	// NextID is the AUTO_INCREMENT option, or 0.
	NextID uint64
	// Generated has the columns whose expressions were left out.
	Generated []GeneratedColumn
	Notices   []string
}

// AlterTable changes a table's definition, and perhaps its name.
type AlterTable struct {
	Table    string
	IfExists bool
	// Apply makes the change. It may be called again on a fresh definition, but
	// not by two goroutines at once.
	Apply func(*schema.Definition) error
	// NextID is the AUTO_INCREMENT option, or 0.
	NextID  uint64
	Notices []string
	// Skipped has a note for each clause that the latest Apply passed over under IF EXISTS or IF NOT EXISTS.
	Skipped *fault.Warnings
}

// DropTables removes tables.
type DropTables struct {
	Tables   []string
	IfExists bool
	// Temporary spares all other tables.
	Temporary bool
}

// DropViews removes views.
type DropViews struct {
	Views    []string
	IfExists bool
}

// Rename renames tables and views, each from the first name of a pair to the second.
type Rename struct{ Pairs [][2]string }

// Truncate removes all rows of a table.
type Truncate struct{ Table string }

// IsStep implements Step.
func (*CreateTable) IsStep() {}

// IsStep implements Step.
func (*AlterTable) IsStep() {}

// IsStep implements Step.
func (*DropTables) IsStep() {}

// IsStep implements Step.
func (*Truncate) IsStep() {}

// IsStep implements Step.
func (*DropViews) IsStep() {}

// IsStep implements Step.
func (*Rename) IsStep() {}

// translator holds the state of one statement. Errors go to its Lowering.
type translator struct {
	*lower.Lowering
	tree      *syntax.Tree
	lenient   bool
	notices   []string
	generated []GeneratedColumn
}

// Translate returns the step of a statement that defines tables, and nil for
// any other. It reports errors to l. Features that would change a query's
// answer or a write's outcome are refused; with lenient, which suits a dump
// whose rows are already made, they are left out with a notice.
func Translate(l *lower.Lowering, tree *syntax.Tree, lenient bool) Step {
	t := &translator{Lowering: l, tree: tree, lenient: lenient}
	for _, name := range tree.Unserved {
		t.notice("%s stands in for the collation %s, so some text may sort otherwise or be equal to other text",
			value.CollationByName(name), name)
	}
	for _, feature := range tree.Omitted {
		t.omit("%s", feature)
	}
	switch n := tree.Node.(type) {
	case *ast.CreateTableStmt:
		return t.createTable(n)
	case *ast.AlterTableStmt:
		return t.alterTable(t.TableName(n.Table), n.Specs...)
	case *ast.CreateIndexStmt:
		return t.createIndex(n)
	case *ast.DropIndexStmt:
		return t.alterTable(t.TableName(n.Table), &ast.AlterTableSpec{Tp: ast.AlterTableDropIndex, Name: n.IndexName, IfExists: n.IfExists})
	case *ast.RenameTableStmt:
		return t.rename(n.TableToTables)
	case *ast.TruncateTableStmt:
		return &Truncate{Table: t.TableName(n.Table)}
	case *ast.DropTableStmt:
		return t.drop(n)
	}
	return nil
}

func (t *translator) rename(pairs []*ast.TableToTable) Step {
	if t.lenient {
		t.RefuseIf(len(pairs) > 1, "renaming several tables in one statement of a dump")
		return t.alterTable(t.TableName(pairs[0].OldTable), &ast.AlterTableSpec{Tp: ast.AlterTableRenameTable, NewTable: pairs[0].NewTable})
	}
	rename := &Rename{}
	for _, pair := range pairs {
		rename.Pairs = append(rename.Pairs, [2]string{t.TableName(pair.OldTable), t.TableName(pair.NewTable)})
	}
	return rename
}

func (t *translator) drop(n *ast.DropTableStmt) Step {
	var names []string
	for _, table := range n.Tables {
		names = append(names, t.TableName(table))
	}
	if n.IsView {
		return &DropViews{Views: names, IfExists: n.IfExists}
	}
	return &DropTables{Tables: names, IfExists: n.IfExists, Temporary: t.isTemporary(n.TemporaryKeyword)}
}

func (t *translator) isTemporary(keyword ast.TemporaryKeyword) bool {
	t.RefuseIf(keyword == ast.TemporaryGlobal, "a GLOBAL TEMPORARY table")
	t.RefuseIf(keyword == ast.TemporaryLocal && t.lenient, "a TEMPORARY table in a dump")
	return keyword == ast.TemporaryLocal
}

// omit refuses a feature, or in lenient mode notes that it is left out.
func (t *translator) omit(format string, args ...any) {
	t.omitOr("remove it, or use relkey import, which leaves it out", format, args...)
}

// omitOr is omit with the way out that a refusal gives.
func (t *translator) omitOr(remedy, format string, args ...any) {
	if t.lenient {
		t.notice(format+" is left out", args...)
	} else {
		t.Fail(fault.New(fault.ErrUnsupported, format+" is not supported; "+remedy, args...))
	}
}

func (t *translator) notice(format string, args ...any) {
	t.notices = append(t.notices, fmt.Sprintf(format, args...))
}

func (t *translator) noticesOf(table string) []string {
	for i, notice := range t.notices {
		t.notices[i] = fmt.Sprintf("table %s: %s", table, notice)
	}
	return t.notices
}

func (t *translator) createTable(n *ast.CreateTableStmt) *CreateTable {
	create := &CreateTable{Def: schema.Definition{Name: t.TableName(n.Table)}, IfNotExists: n.IfNotExists, Replace: t.tree.OrReplace}
	create.Temporary = t.isTemporary(n.TemporaryKeyword)
	if n.ReferTable != nil {
		create.Like = t.TableName(n.ReferTable)
	}
	var p plan
	if n.Partition != nil {
		t.partitionBy(&p, n.Partition)
	}
	t.tableOptions(&p, n.Options)
	for _, column := range n.Cols {
		t.addColumn(&p, column, nil, false)
	}
	for _, constraint := range n.Constraints {
		t.constraint(&p, constraint)
	}
	if n.Select != nil {
		t.fromQuery(create, n, &p)
	} else if t.Err == nil {
		t.Fail(p.apply(&create.Def))
	}
	create.NextID, create.Generated, create.Notices = p.nextID, t.generated, t.noticesOf(create.Def.Name)
	return create
}

// Copy returns the definition that CREATE TABLE name LIKE gives: no foreign
// keys, and no key names that belong to the original.
func Copy(original *schema.Definition, name string) schema.Definition {
	def := original.Clone()
	def.Name, def.Stored, def.ForeignKeys, def.Options.Row, def.Options.Seq = name, "", nil, "", ""
	def.Options.Follow, def.Owner, def.Retired = "", "", nil
	if columns := def.PartitionColumns(); columns != nil {
		def.Partitioning.Columns = columns
	}
	for i := range def.Columns {
		def.Columns[i].Stored = ""
	}
	for i := range def.Indexes {
		def.Indexes[i].ForgetKeys()
	}
	return def
}

// refusedOptions are the table options that say more than how InnoDB or MyISAM
// lay out their files.
var refusedOptions = map[ast.TableOptionType]string{
	ast.TableOptionConnection: "CONNECTION", ast.TableOptionUnion: "UNION", ast.TableOptionSequence: "SEQUENCE",
	ast.TableOptionTTL: "TTL", ast.TableOptionTTLEnable: "TTL_ENABLE", ast.TableOptionTTLJobInterval: "TTL_JOB_INTERVAL",
}

func (t *translator) tableOptions(p *plan, options []*ast.TableOption) {
	var (
		collation *value.Collation
		convert   bool
	)
	for _, option := range options {
		switch option.Tp {
		case ast.TableOptionAutoIncrement:
			p.nextID = max(option.UintValue, 1)
		case ast.TableOptionComment:
			p.add(setOptions, func(def *schema.Definition) error { return def.SetComment(option.StrValue) })
		case ast.TableOptionCollate:
			collation = new(value.CollationByName(option.StrValue))
		case ast.TableOptionCharset:
			convert = option.UintValue == ast.TableOptionCharsetWithConvertTo
			if option.StrValue == "binary" {
				collation = new(value.Binary)
			} else if collation == nil {
				collation = new(value.DefaultCollation(option.StrValue))
			}
		case ast.TableOptionEncryption:
			if option.StrValue == "Y" || option.StrValue == "y" {
				t.omit("ENCRYPTION")
			}
		default:
			if name, refused := refusedOptions[option.Tp]; refused {
				t.omit("the table option %s", name)
			}
		}
	}
	if collation != nil {
		p.setCollation(*collation, convert)
	}
}
