package mysql

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/move/transfer/stage"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/sql/script"
)

// Workspace is a private database in which the SQL engine runs whatever a script has
// besides definitions and plain rows. It holds only the tables that those statements need.
type Workspace interface {
	// Engine returns the engine of the database.
	Engine() *frontend.Engine
	// Hold brings a table in, and Holds reports whether it is in.
	Hold(ctx context.Context, t *stage.Table) error
	Holds(t *stage.Table) bool
	// Forget drops what it holds of a table.
	Forget(ctx context.Context, t *stage.Table) error
	// Prepare makes the tables ready for a statement, which may write them. Afterwards
	// Observe takes over its changes of definitions and counters, and returns the new tables.
	Prepare(ctx context.Context, writes bool) error
	Observe(ctx context.Context, database string) ([]*stage.Table, error)
	// Find returns a table for a name that the engine has missed, or nil.
	Find(name stage.Name) *stage.Table
	// Appends reports whether the import adds to a table of that name which exists.
	Appends(name stage.Name) bool
	// Upserts reports whether the import updates the rows that have a new one's key.
	Upserts() bool
	// HasChildren reports whether a REPLACE in a table may delete rows that others refer to.
	HasChildren(ctx context.Context, t *stage.Table) (bool, error)
	// Affords reports whether a statement on a table is cheap to run, and if so counts it.
	Affords(ctx context.Context, t *stage.Table, statement string) (bool, error)
	// Sift has each of some rows of an INSERT IGNORE kept or skipped, in order.
	Sift(ctx context.Context, in *Ignoring, records []stage.Record) error
	// NextID returns what a table that exists would give its next row.
	NextID(ctx context.Context, t *stage.Table) (uint64, error)
}

var (
	asksForID     = regexp.MustCompile(`(?i)last_insert_id|@@identity`)
	asksForTables = regexp.MustCompile(`(?i)information_schema`)
)

// runWhole has the engine carry out the statement that was translated last.
func (r *Reader) runWhole(ctx context.Context, st script.Statement, table string) error {
	st.Text = r.dump.Text()
	return r.run(ctx, &frontend.Other{Verb: verb(st), Table: table, Statement: st})
}

// checkOutcome refuses a statement that asks what became of rows which are still only staged.
func (r *Reader) checkOutcome(st script.Statement) error {
	asks := r.unknownID && asksForID.MatchString(st.Text) || r.unknownCount && mentions(st.Text, "ROW_COUNT")
	r.unknownCount = false
	if !asks {
		return nil
	}
	return stage.AtLine(st.Line, fault.New(fault.ErrUnsupported,
		"import does not know yet which rows the INSERT IGNORE or REPLACE above has met; run this script with relkey sql -f"))
}

func mentions(text, word string) bool {
	lexer := script.NewLexer(text)
	for token := lexer.Next(); token.Kind != script.End && token.Kind != script.Unclosed; token = lexer.Next() {
		if token.Is(word) {
			return true
		}
	}
	return false
}

// run has the engine carry out a statement. One that fails is a bad row.
func (r *Reader) run(ctx context.Context, other *frontend.Other) error {
	st := other.Statement
	switch {
	case other.Table != "" && !r.set.Wants(r.name(other.Table)):
		return nil
	case other.Verb == "SOURCE":
		r.set.Skip("SOURCE command", st.Text[min(len("SOURCE "), len(st.Text)):])
		return nil
	case other.Verb == "ROLLBACK":
		return stage.AtLine(st.Line, fault.New(fault.ErrUnsupported, "import cannot take rows back; run this script with relkey sql -f"))
	}
	if err := cmp.Or(r.settleID(ctx, st.Text), r.holdListed(ctx, st.Text)); err != nil {
		return stage.AtLine(st.Line, err)
	}
	failure, err := r.runWithTables(ctx, other)
	if err != nil {
		return stage.AtLine(st.Line, err)
	}
	if cause, ok := errors.AsType[*fault.Error](failure); ok {
		return r.set.Reject(&stage.RowError{Shape: &stage.Shape{Source: r.source}, Line: st.Line, Text: st.Text + ";", Err: cause})
	}
	return failure
}

// settleID makes the id that was foreseen the row's own, if a statement may ask for it.
func (r *Reader) settleID(ctx context.Context, text string) error {
	if r.foreseen == nil || !asksForID.MatchString(text) || !slices.Contains(r.set.Tables(), r.foreseen) {
		return nil
	}
	return r.work.Hold(ctx, r.foreseen)
}

// holdListed brings in all of the script's tables, if a statement may list them.
func (r *Reader) holdListed(ctx context.Context, text string) error {
	if !asksForTables.MatchString(text) {
		return nil
	}
	for _, t := range r.set.Tables() {
		if err := r.work.Hold(ctx, t); err != nil {
			return err
		}
	}
	return nil
}

// runWithTables runs a statement again for each table that it turns out to need. The engine
// misses a table before it changes anything. failure is the statement's own.
func (r *Reader) runWithTables(ctx context.Context, other *frontend.Other) (failure, err error) {
	for {
		if err := r.work.Prepare(ctx, !other.Reads); err != nil {
			return nil, err
		}
		maps.DeleteFunc(r.targets, func(t *stage.Table, _ *target) bool { return r.work.Holds(t) })
		failure = r.dump.Run(ctx, other)
		missing, ok := errors.AsType[*fault.Error](failure)
		if !ok || missing.Number != fault.NoSuchTable {
			return failure, r.observe(ctx, other)
		}
		t := r.work.Find(r.name(missing.Table))
		if t == nil || r.work.Holds(t) || r.wasDropped(t.Name) && t.Borrowed && !t.Dropped {
			return fault.New(fault.ErrSchema, "not defined or not selected; name the file with its CREATE TABLE first").InTable(missing.Table), nil
		}
		if err := r.work.Hold(ctx, t); err != nil {
			return nil, err
		}
	}
}

func (r *Reader) observe(ctx context.Context, other *frontend.Other) error {
	if other.Reads {
		return nil
	}
	count, first := r.dump.Warnings()
	r.warn(other.Statement.Line, count, first)
	target, nextID := r.idsUsed(other)
	created, err := r.work.Observe(ctx, r.database)
	for _, t := range created {
		t.Dropped = r.wasDropped(t.Name)
	}
	if err != nil || target == nil || nextID <= target.NextID {
		return err
	}
	target.NextID = nextID
	return r.work.Prepare(ctx, false)
}

// idsUsed returns the table of an INSERT and its next id after it. InnoDB uses up an id for each
// row, also for a duplicate, and a script may count on the ids that follow. The engine does not.
func (r *Reader) idsUsed(other *frontend.Other) (*stage.Table, uint64) {
	t := r.set.Find(r.name(other.Table))
	if other.Verb != "INSERT" || t == nil || r.dump.IsTemporary(other.Table) {
		return nil, 0
	}
	return t, max(t.NextID, 1) + uint64(r.dump.IDsWanted(other, &t.Def))
}

// warn keeps count of the rows that statements have skipped, and of the values that they have changed.
func (r *Reader) warn(line, count int, first error) {
	if r.warnings == 0 && count > 0 {
		r.firstWarning = stage.At(r.source, stage.AtLine(line, first))
	}
	r.warnings += count
}

// needsEngine reports whether a change of definition is one that the stage cannot follow.
func (r *Reader) needsEngine(step frontend.Step) bool {
	switch step := step.(type) {
	case *frontend.DropTables:
		return step.Temporary || slices.ContainsFunc(step.Tables, r.dump.IsTemporary)
	case *frontend.Truncate:
		return r.dump.IsTemporary(step.Table)
	case *frontend.AlterTable:
		t := r.set.Find(r.name(step.Table))
		return r.dump.IsTemporary(step.Table) || t != nil && (r.work.Holds(t) || fillsRows(t, step))
	}
	return false
}

// fillsRows reports whether an ALTER gives the rows that exist a value which no default tells.
func fillsRows(t *stage.Table, step *frontend.AlterTable) bool {
	after := t.Def.Clone()
	if t.Count() == 0 || t.Borrowed || step.Apply(&after) != nil || len(after.Columns) <= len(t.Def.Columns) {
		return false
	}
	return slices.ContainsFunc(after.Columns, func(c schema.Column) bool {
		unstated := c.NotNull && c.Default == nil && c.Generated == nil && !c.Auto
		return t.Column(c.Name) == nil && (unstated || c.DefaultNow)
	})
}
