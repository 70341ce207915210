package frontend

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/exec"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/sql/lower"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/sql/syntax"
)

// Other is a statement that only Dump.Run can carry out, such as SET or UPDATE.
type Other struct {
	// Verb is its first word, with the kind of object that it defines.
	Verb string
	// Table is the one that it writes, if it names that first.
	Table string
	// Reads says that it changes no table.
	Reads bool
	// Statement is in UTF-8.
	Statement script.Statement
}

// IsStep implements Step.
func (*Other) IsStep() {}

// Dump returns a Dump that runs statements in a new session.
func (e *Engine) Dump() *Dump {
	d := &Dump{session: e.Session()}
	d.session.lenient = true
	return d
}

// Run runs a statement to its end, and commits it. It needs a Dump of an Engine.
func (d *Dump) Run(ctx context.Context, other *Other) error {
	s := d.session
	// A dump passes through settings under which it runs nothing.
	if err := s.settings.checkForSession(); err != nil && other.Verb != "SET" {
		return err
	}
	d.warnings = nil
	result, err := s.Run(ctx, other.Statement)
	for err == nil {
		_, err = result.Borrow()
	}
	if result != nil {
		d.warnings = result.Warnings
		result.Close()
	}
	if !errors.Is(err, io.EOF) {
		s.Rollback()
		return err
	}
	d.encoding.declare(s.settings.text("character_set_client"))
	return s.Commit(ctx)
}

// Warnings returns how many the statement that ran last has raised, notes aside, and the first.
func (d *Dump) Warnings() (count int, first error) { return countWarnings(d.warnings) }

func countWarnings(warnings *fault.Warnings) (count int, first error) {
	if warnings == nil {
		return 0, nil
	}
	count = warnings.Count
	for _, warning := range warnings.List {
		if warning.Level == fault.LevelNote {
			count--
		} else if first == nil {
			first = warning.Err
		}
	}
	if first == nil {
		return 0, nil
	}
	return count, first
}

// Restores reports whether the session is set up to store rows just as they were, with
// NO_AUTO_VALUE_ON_ZERO. The tools that write dumps do that, and people do not.
func (d *Dump) Restores() bool { return d.session.settings.keepZeroID }

// IDsWanted returns the number of rows of an INSERT ... VALUES if all of them leave their id
// to the table, and otherwise 0.
func (d *Dump) IDsWanted(other *Other, def *schema.Definition) int {
	auto := slices.IndexFunc(def.Columns, func(c schema.Column) bool { return c.Auto })
	if auto < 0 {
		return 0
	}
	tree, err := syntax.Parse(other.Statement, d.session.settings.mode)
	if err != nil {
		return 0
	}
	insert, ok := lower.New(tree).Statement(tree.Node).(*query.Insert)
	if !ok || insert == nil || insert.Query != nil {
		return 0
	}
	at := auto
	if insert.Columns != nil {
		at = slices.IndexFunc(insert.Columns, func(name string) bool { return strings.EqualFold(name, def.Columns[auto].Name) })
	}
	if slices.ContainsFunc(insert.Rows, func(row []expr.Expr) bool { return at >= 0 && at < len(row) && !d.asksForID(row[at]) }) {
		return 0
	}
	return len(insert.Rows)
}

func (d *Dump) asksForID(e expr.Expr) bool {
	switch e := e.(type) {
	case *expr.Default:
		return true
	case *expr.Literal:
		return e.Value.IsNull() || e.Value.Kind().IsNumber() && e.Value.Sign() == 0 && !d.session.settings.keepZeroID
	}
	return false
}

// compute returns the values of expressions that read no table, and their warnings.
func (s *Session) compute(
	ctx context.Context, list []expr.Expr, variables []lower.Variable,
) ([]value.Value, *fault.Warnings, error) {
	if len(list) == 0 {
		return nil, nil, nil
	}
	q := &query.Select{}
	for _, e := range list {
		q.Items = append(q.Items, query.Item{Expr: e})
	}
	run := func(ctx context.Context, s *Session, args []value.Value) (*Result, error) {
		return s.query(ctx, exec.Prepare(q), args)
	}
	result, err := s.Exec(ctx, &Prepared{compiled: &compiled{run: run, variables: variables}})
	if err != nil {
		return nil, nil, errors.Unwrap(err)
	}
	defer result.Close()
	row, err := result.Next()
	if err != nil {
		return nil, nil, errors.Unwrap(err)
	}
	// Assignments take effect at the end of the rows.
	if _, err := result.Borrow(); !errors.Is(err, io.EOF) {
		return nil, nil, errors.Unwrap(err)
	}
	return row, result.Warnings, nil
}

// setAny takes any variable: a dump sets many that mean nothing to its rows.
func (s *Session) setAny(list []assignment, values []value.Value) (err error) {
	initial := s.engine.initialSettings()
	for i, a := range list {
		if a.global {
			continue
		}
		// The end of a dump restores what its start saved, even if that was cut away.
		if a.variable.System && (a.reset || values[i].IsNull()) {
			values[i], _ = initial.get(a.variable)
		}
		s.settings, err = s.settings.with(a.variable, values[i])
		if err != nil {
			return err
		}
	}
	return nil
}

// IsTemporary reports whether the session has a temporary table of that name.
func (d *Dump) IsTemporary(table string) bool { return d.session.isTemporary(table) }

// Close ends the session.
func (d *Dump) Close() { d.session.Close() }

// Use names the database that DATABASE() gives.
func (d *Dump) Use(database string) { d.session.database = database }

// Inserted tells the session what became of an Insert: its number of rows, and the
// first id that was generated, or 0.
func (d *Dump) Inserted(rows int64, firstID uint64) {
	d.session.rowCount = rows
	d.session.lastInsertID = cmp.Or(firstID, d.session.lastInsertID)
}

// leavesMark reports whether a SELECT or DO does something that a later statement can see.
func leavesMark(text string) bool {
	lexer := script.NewLexer(text)
	for token := lexer.Next(); token.Kind != script.End && token.Kind != script.Unclosed; token = lexer.Next() {
		if token.Is("INTO") || token.Is(":") && lexer.Accept("=") || token.Is("LAST_INSERT_ID") || token.Is("SQL_CALC_FOUND_ROWS") {
			return true
		}
	}
	return false
}
