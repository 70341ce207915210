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
	// NextID returns what a table that exists would give its next row.
	NextID(ctx context.Context, t *stage.Table) (uint64, error)
}

var (
	asksForID     = regexp.MustCompile(`(?i)last_insert_id|@@identity`)
	asksForTables = regexp.MustCompile(`(?i)information_schema`)
)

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
	created, err := r.work.Observe(ctx, r.database)
	for _, t := range created {
		t.Dropped = r.wasDropped(t.Name)
	}
	return err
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
