// Package mysql stages the tables of MySQL and MariaDB, from a dump or from a
// live server. Both get their definitions from the same translation of DDL.
package mysql

import (
	"cmp"
	"context"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/move/transfer/input"
	"github.com/relkey/relkey/internal/move/transfer/stage"
	"github.com/relkey/relkey/internal/sql/ddl"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/sql/views"
)

// Reader stages the tables of a dump, which may come in several files.
type Reader struct {
	set    *stage.Set
	work   Workspace
	dump   *frontend.Dump
	source string
	// database is the one that USE chose.
	database string
	// dropped lists the tables that were dropped, and with no Table the databases.
	dropped map[stage.Name]bool
	targets map[*stage.Table]*target
	// foreseen is the table that exists whose new row LAST_INSERT_ID() would tell of, or nil.
	foreseen *stage.Table
	// unknownID and unknownCount say that LAST_INSERT_ID() and ROW_COUNT() depend on duplicates among staged rows.
	unknownID, unknownCount bool
	// warnings counts those of the statements that have written rows.
	warnings     int
	firstWarning error
	// triggered holds, for a table that a trigger inserts into, that trigger.
	triggered map[stage.Name]string
	ending    ending
}

// NewReader returns a Reader that fills set.
func NewReader(set *stage.Set, work Workspace) *Reader {
	r := newReader(set, work.Engine().Dump())
	r.work = work
	return r
}

func newReader(set *stage.Set, dump *frontend.Dump) *Reader {
	return &Reader{
		set: set, dump: dump, dropped: map[stage.Name]bool{},
		targets: map[*stage.Table]*target{}, triggered: map[stage.Name]string{},
	}
}

// Read stages one file. It reports whether the file lacks the ending that its
// start calls for.
func (r *Reader) Read(ctx context.Context, file *input.File) (unfinished bool, err error) {
	r.source, r.ending = file.Name, ending{reader: file}
	statements := r.dump.Statements(&r.ending, file.Charset, file.Decoded)
	for {
		st, err := statements.Next()
		if errors.Is(err, io.EOF) {
			return r.ending.unfinished(), nil
		}
		if err != nil {
			return false, err
		}
		r.ending.observe(st)
		if err := r.execute(ctx, st); err != nil && !st.Terminated {
			return false, fault.New(fault.ErrInvalid, "%v; the file ends inside this statement, so is it truncated?", err)
		} else if err != nil {
			return false, err
		}
	}
}

var systemDatabases = []string{"mysql", "sys", "information_schema", "performance_schema"}

// inSystem reports whether the statements now are for the server's own tables.
func (r *Reader) inSystem() bool { return slices.Contains(systemDatabases, r.name("").Schema) }

// name completes the name of the table that the current statement works on.
func (r *Reader) name(table string) stage.Name { return r.nameAt(0, table) }

func (r *Reader) nameAt(position int, table string) stage.Name {
	return stage.Name{Schema: cmp.Or(r.dump.Database(position), r.database), Table: table}
}

// wasDropped reports whether the dump has dropped the table or its database.
// Before any USE, a name without a database may mean any.
func (r *Reader) wasDropped(name stage.Name) bool {
	if r.dropped[name] || r.dropped[stage.Name{Schema: name.Schema}] {
		return true
	}
	for other := range r.dropped {
		if other.Table == name.Table && (other.Schema == "" || name.Schema == "") {
			return true
		}
	}
	return false
}

// deleteAll is how HeidiSQL and DBeaver empty a table before its rows.
var deleteAll = regexp.MustCompile("(?i)^DELETE\\s+FROM\\s+(`[^`]+`|\\w+)\\s*$")

// serverSetup starts the statements of a whole server's dump that are about accounts and plugins.
var serverSetup = regexp.MustCompile(`(?i)^(?:/\*M?!\d+ )?(?:EXECUTE IMMEDIATE CONCAT\(')?(SET (DEFAULT )?ROLE|SET PASSWORD|INSTALL (PLUGIN|SONAME|COMPONENT))\b`)

func (r *Reader) execute(ctx context.Context, st script.Statement) error {
	if kind := serverSetup.FindStringSubmatch(st.Text[:min(len(st.Text), 60)]); kind != nil {
		r.set.Skip("server setting", strings.ToUpper(kind[1]))
		return nil
	}
	step, err := r.dump.Translate(st)
	if skipped, ok := step.(*frontend.Skipped); ok {
		r.skip(skipped, st)
		return nil
	}
	if err := r.checkOutcome(st); err != nil {
		return err
	}
	other, isOther := step.(*frontend.Other)
	switch {
	case isOther && other.Verb == "SET":
	case r.inSystem():
		r.set.Skip("system database", r.name("").Schema)
		return nil
	case err != nil:
		return err
	}
	if insert, ok := step.(*frontend.Insert); ok {
		return r.insert(ctx, insert, st)
	}
	if isOther && r.emptiesFirst(other) {
		return stage.AtLine(st.Line, r.truncate(ctx, other.Table, true))
	} else if isOther {
		return r.run(ctx, other)
	}
	if r.needsEngine(step) {
		return r.runWhole(ctx, st, "")
	}
	return stage.AtLine(st.Line, r.define(ctx, step))
}

func verb(st script.Statement) string {
	lexer := script.NewLexer(st.Text)
	return lexer.Next().Keyword()
}

var insertInto = regexp.MustCompile("(?i)\\b(?:INSERT|REPLACE)\\s+(?:IGNORE\\s+)?INTO\\s+`?(\\w+)")

func (r *Reader) skip(step *frontend.Skipped, st script.Statement) {
	switch {
	case step.Kind == "database" && verb(st) == "USE":
		r.database = step.Name
		r.dump.Use(step.Name)
	case step.Kind == "database" && verb(st) == "DROP":
		r.dropped[stage.Name{Schema: step.Name}] = true
	case step.Matters && !r.inSystem():
		r.set.Skip(step.Kind, cmp.Or(step.Name, "line "+strconv.Itoa(st.Line)))
		if into := insertInto.FindStringSubmatch(st.Text); into != nil && step.Kind == "trigger" {
			r.triggered[r.name(into[1])] = step.Name
		}
	}
}

func (r *Reader) define(ctx context.Context, step frontend.Step) error {
	switch step := step.(type) {
	case *frontend.CreateTable:
		if step.Replace {
			if err := r.drop(ctx, r.name(step.Def.Name)); err != nil {
				return err
			}
		}
		_, err := r.create(step)
		return err
	case *frontend.AlterTable:
		return r.alter(step)
	case *frontend.DropTables:
		for i, table := range step.Tables {
			if err := r.drop(ctx, r.nameAt(i, table)); err != nil {
				return err
			}
		}
		return nil
	case *views.Create:
		r.createView(step)
		return nil
	case *ddl.DropViews:
		for i, view := range step.Views {
			r.set.RemoveView(r.nameAt(i, view))
			r.dropped[r.nameAt(i, view)] = true
		}
		return nil
	case *frontend.Truncate:
		return r.truncate(ctx, step.Table, false)
	}
	return fault.New(fault.ErrUnsupported, "import does not run this statement")
}

// emptiesFirst reports whether a statement deletes all rows of a table to which the script has given none.
func (r *Reader) emptiesFirst(other *frontend.Other) bool {
	t := r.set.Find(r.name(other.Table))
	return other.Verb == "DELETE" && !r.dump.IsTemporary(other.Table) &&
		deleteAll.MatchString(other.Statement.Text) && (t == nil || t.Count() == 0 && !r.work.Holds(t))
}

func (r *Reader) truncate(ctx context.Context, table string, keepCounter bool) error {
	if !r.set.Wants(r.name(table)) {
		return nil
	}
	t, err := r.set.Target(r.name(table))
	if err != nil {
		return err
	}
	t.Clear()
	t.Dropped = t.Dropped || t.Borrowed
	if !keepCounter {
		t.NextID = 0
	}
	return r.work.Forget(ctx, t)
}

// drop never removes a live table by itself: it lets the dump's own definition replace it.
func (r *Reader) drop(ctx context.Context, name stage.Name) error {
	r.dropped[name] = true
	t := r.set.Exact(name)
	if t == nil {
		return nil
	}
	r.set.Remove(t)
	return r.work.Forget(ctx, t)
}

// create returns nil for a table that the filter leaves out.
func (r *Reader) create(step *frontend.CreateTable) (*stage.Table, error) {
	name, def := r.name(step.Def.Name), step.Def
	if !r.set.Wants(name) || step.IfNotExists && r.set.Exact(name) != nil {
		return nil, nil //nolint:nilnil // see above
	}
	if step.IfNotExists && !r.dump.Restores() && !r.wasDropped(name) && r.work.Appends(name) {
		// The table that exists stays, so the script's statements see its rows.
		return r.set.Target(name)
	}
	if step.Like != "" {
		original := r.set.Find(r.nameAt(1, step.Like))
		if original == nil {
			return nil, fault.New(fault.ErrSchema, "not defined").InTable(step.Like)
		}
		def = ddl.Copy(&original.Def, def.Name)
	}
	t, err := r.set.Define(name, def)
	if err == nil {
		t.NextID, t.Dropped = step.NextID, r.wasDropped(name)
		r.note(step.Notices)
		for _, column := range step.Generated {
			t.Derive(column.Name, column.Inputs)
			t.Ungenerate(column.Name)
		}
		t.DropUnfit()
	}
	return t, err
}

func (r *Reader) note(notices []string) {
	for _, notice := range notices {
		r.set.Note("%s", notice)
	}
}

func (r *Reader) alter(step *frontend.AlterTable) error {
	if !r.set.Wants(r.name(step.Table)) {
		return nil
	}
	t, err := r.set.Target(r.name(step.Table))
	if err != nil {
		return err
	}
	before := t.Def.Name
	if err := t.Alter(step.Apply); err != nil {
		return err
	}
	if t.Def.Name != before && t.Borrowed {
		return fault.New(fault.ErrUnsupported, "import does not rename a table that it has not defined; use relkey sql").InTable(before)
	} else if t.Def.Name != before {
		t.Name.Table = t.Def.Name
		t.Dropped = r.wasDropped(t.Name)
	}
	t.NextID = max(t.NextID, step.NextID)
	t.DropUnfit()
	delete(r.targets, t)
	r.note(step.Notices)
	return nil
}

// Close ends the session in which the dump's statements have run.
func (r *Reader) Close() { r.dump.Close() }

// Finish completes the definitions, once every file is read, and explains the
// tables that only a trigger would fill.
func (r *Reader) Finish() {
	if r.warnings > 0 {
		r.set.Note("warnings of the script's statements: %d; the first is %v", r.warnings, r.firstWarning)
	}
	for _, t := range r.set.Tables() {
		if trigger := r.triggered[t.Name]; trigger != "" && t.Count() == 0 {
			r.set.Note("%s is empty: the dump has no rows for it, and the trigger %s that would fill it is skipped", t.Def.Name, trigger)
		}
		t.SettleRules()
		if !t.Borrowed && !r.set.Zone.IsUTC() {
			t.Def.EditExpressions(r.inOwnZone)
		}
		for i, fk := range t.Def.ForeignKeys {
			if parent := r.set.Find(stage.Name{Schema: t.Name.Schema, Table: fk.Parent}); parent != nil && !t.Borrowed {
				t.Def.ForeignKeys[i].Parent = parent.Def.Name
			}
		}
	}
}

// inOwnZone gives an expression the zone of the import, if the source has defined it in UTC as dumps do.
func (r *Reader) inOwnZone(e *schema.Expression) *schema.Expression {
	return &schema.Expression{Text: e.Text, Tree: e.Tree, Zone: cmp.Or(e.Zone, r.set.Zone.String())}
}

// ParseType reads a column type as CREATE TABLE takes it. Text is binary
// unless it names a collation.
func ParseType(sql string) (value.Type, error) {
	step, err := frontend.NewDump().Translate(script.Text("CREATE TABLE t (c " + sql + ") COLLATE utf8mb4_bin"))
	if create, ok := step.(*frontend.CreateTable); err == nil && ok && len(create.Def.Columns) == 1 {
		return create.Def.Columns[0].Type, nil
	}
	return value.Type{}, fault.New(fault.ErrInvalid, "%q is not a column type", sql)
}
