package frontend

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/ddl"
	"github.com/relkey/relkey/internal/sql/views"
	"github.com/relkey/relkey/internal/storage/catalog"
)

func defineAction(step Step) action {
	return func(ctx context.Context, s *Session, args []value.Value) (*Result, error) {
		return s.define(ctx, step, args)
	}
}

// define runs a statement that changes the schema. As in MySQL, it first commits the
// open transaction, unless it makes or drops a TEMPORARY table.
func (s *Session) define(ctx context.Context, step Step, args []value.Value) (*Result, error) {
	if err := s.checkWritable(); err != nil {
		return nil, err
	}
	if s.borrowing() || !isTemporary(step) {
		if err := s.Commit(ctx); err != nil {
			return nil, err
		}
	}
	d := definer{session: s, args: args, note: s.note, cat: s.engine.db.Catalog()}
	d.options = catalog.Options{Unchecked: s.settings.noForeignKeys, KeepZeroID: s.settings.keepZeroID, ExactID: true, Zone: s.Zone()}
	err := d.runInTurn(ctx, step)
	return &Result{Notices: d.notices, Affected: d.affected}, err
}

func isTemporary(step Step) bool {
	switch st := step.(type) {
	case *CreateTable:
		return st.Temporary
	case *DropTables:
		return st.Temporary
	}
	return false
}

type definer struct {
	session *Session
	// args are those of the query in CREATE TABLE ... SELECT, and affected counts its rows.
	args     []value.Value
	affected int64
	cat      *catalog.Catalog
	options  catalog.Options
	notices  []string
	// note takes the failures that IF EXISTS and IF NOT EXISTS excuse.
	note func(error)
}

func (d *definer) run(ctx context.Context, step Step) error {
	switch st := step.(type) {
	case *CreateTable:
		d.options.NextID, d.notices = st.NextID, slices.Clone(st.Notices)
		return d.create(ctx, st)
	case *AlterTable:
		d.options.NextID, d.notices = st.NextID, slices.Clone(st.Notices)
		return d.alter(ctx, st)
	case *DropTables:
		return d.dropAny(ctx, *st)
	case *ddl.Rename:
		return d.rename(ctx, st.Pairs)
	case *views.Create:
		return d.createView(ctx, st)
	case *ddl.DropViews:
		return d.dropViews(ctx, st)
	case *Truncate:
		return d.cat.Truncate(ctx, d.session.tableName(st.Table), d.options)
	}
	return fmt.Errorf("unexpected step %T", step)
}

func (d *definer) alter(ctx context.Context, st *AlterTable) error {
	if d.session.isTemporary(st.Table) {
		return d.alterTemporary(ctx, st)
	}
	err := d.cat.Alter(ctx, st.Table, d.options, schema.Remembering(st.Apply))
	if st.IfExists && errors.Is(err, fault.ErrSchema) {
		if _, _, absent := freshTable(ctx, d.cat, st.Table); errors.Is(absent, fault.ErrSchema) {
			d.notices = nil
			d.note(absent)
			return nil
		}
	}
	if err == nil && st.Skipped != nil {
		for _, skipped := range st.Skipped.List {
			d.note(skipped.Err)
		}
	}
	return err
}

func (d *definer) create(ctx context.Context, st *CreateTable) error {
	if st.Fill != nil {
		return d.createFromQuery(ctx, st)
	}
	def := st.Def
	if st.Like != "" {
		_, original, err := freshTable(ctx, d.cat, d.session.tableName(st.Like))
		if err != nil {
			return err
		}
		def = ddl.Copy(&original.Def, def.Name)
	}
	if st.Temporary {
		return d.createTemporary(ctx, st, def, nil)
	}
	if st.Replace {
		return d.replace(ctx, def)
	}
	err := d.cat.Create(ctx, def, d.options)
	if taken, ok := errors.AsType[*fault.Error](err); ok && taken.Number == fault.TableExists && st.IfNotExists {
		d.notices = nil
		d.note(err)
		return nil
	}
	return err
}

// replace swaps an empty table in at once, so that a failure does not cost the old one.
func (d *definer) replace(ctx context.Context, def schema.Definition) error {
	for _, fk := range def.ForeignKeys {
		if fk.Parent != def.Name && !d.options.Unchecked {
			if _, _, err := freshTable(ctx, d.cat, fk.Parent); err != nil {
				return err
			}
		}
	}
	load, err := d.cat.Load(ctx, def)
	if err != nil {
		return err
	}
	if !d.options.Unchecked {
		err = catalog.CheckForeignKeys(ctx, load)
	}
	if err == nil && d.options.NextID > 0 {
		err = load.SetNextID(ctx, d.options.NextID)
	}
	if err == nil {
		err = d.cat.Publish(ctx, load)
	}
	if err != nil {
		_ = load.Abort(ctx) // The next load cleans up what this cannot.
	}
	return err
}

// dropAny drops a temporary table in place of the one that it hides.
func (d *definer) dropAny(ctx context.Context, st DropTables) error {
	st.Tables = d.session.dropTemporaries(st.Tables)
	switch {
	case len(st.Tables) == 0:
		return nil
	case st.Temporary:
		missing := fault.New(fault.ErrSchema, "no such temporary table").InTable(st.Tables[0])
		_, err := d.session.excuse(unknownTable(missing), st.IfExists)
		return err
	}
	return d.drop(ctx, &st)
}

func (d *definer) drop(ctx context.Context, st *DropTables) error {
	if !st.IfExists {
		err := d.cat.Drop(ctx, st.Tables, d.options)
		if missing, ok := errors.AsType[*fault.Error](err); ok && (missing.Number == fault.NoSuchTable || missing.Number == wrongObject) {
			return unknownTable(missing)
		}
		return err
	}
	if err := d.cat.FinishDrops(ctx, st.Tables); err != nil {
		return err
	}
	// Another client may drop one of the tables first; then there are fewer to try.
	var err error
	for names := st.Tables; ; {
		view, refreshErr := d.cat.Refresh(ctx)
		if refreshErr != nil {
			return refreshErr
		}
		present := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			_, err := view.Table(name)
			missing, ok := errors.AsType[*fault.Error](err)
			if !ok || !errors.Is(err, fault.ErrSchema) {
				return false
			}
			d.note(unknownTable(missing))
			return true
		})
		if len(present) == 0 {
			return nil
		} else if err != nil && len(present) == len(names) {
			return err
		}
		if names, err = present, d.cat.Drop(ctx, present, d.options); !errors.Is(err, fault.ErrSchema) {
			return err
		}
	}
}

// unknownTable turns the error for a missing table into the one that DROP TABLE has.
func unknownTable(missing *fault.Error) *fault.Error {
	if missing.Number == wrongObject {
		return missing.Numbered(1965).Worded("'%s.%s' is a view", fault.Database, missing.Table)
	}
	return missing.Numbered(fault.UnknownTable).Worded("Unknown table '%s.%s'", fault.Database, missing.Table)
}
