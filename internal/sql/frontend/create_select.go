package frontend

import (
	"context"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/query/exec"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/storage/store"
)

// filler puts rows in a new table, given its name in the catalog.
type filler func(table string) error

// createFromQuery runs CREATE TABLE ... SELECT. It fills a temporary table by an ordinary
// INSERT, and then keeps that. So nobody sees it half made, and a failure leaves nothing.
func (d *definer) createFromQuery(ctx context.Context, st *CreateTable) error {
	var outline *plan.Outline
	var taken bool
	_, err := d.cat.Refresh(ctx)
	if err != nil {
		return err
	}
	err = d.cat.Do(ctx, func(tables *store.View) (err error) {
		taken = slices.Contains(tables.Names(), st.Def.Name) || tables.SQLViews()[st.Def.Name] != nil
		outline, err = d.session.scope(tables).Describe(ctx, st.Fill.Query, d.args)
		return err
	})
	if err != nil {
		return err
	}
	def, err := st.With(outline.Columns)
	if err != nil {
		return err
	}
	fill := func(table string) error { return d.fill(ctx, st, table, outline) }
	switch _, readsItself := outline.Reads[def.Name]; {
	case st.Temporary:
		return d.createTemporary(ctx, st, def, fill)
	case taken && st.IfNotExists:
		d.note(catalog.ExistsError(def.Name))
		return nil
	case taken && !st.Replace:
		return catalog.ExistsError(def.Name)
	case taken && readsItself:
		return fault.New(fault.ErrInvalid, "it cannot be replaced by a query that reads it").InTable(def.Name).Numbered(1093)
	case taken:
		if err := d.cat.Drop(ctx, []string{def.Name}, d.options); err != nil {
			return err
		}
	}
	return d.createFilled(ctx, def, fill)
}

func (d *definer) createFilled(ctx context.Context, def schema.Definition, fill filler) error {
	// Its keys and constraints get their names from the one that it will have.
	resolved, err := schema.Resolve(def)
	if err != nil {
		return err
	}
	own := d.session.temporaries()
	table, err := own.create(ctx, resolved.Def, d.options)
	if err == nil {
		err = fill(table)
	}
	if err == nil {
		err = d.cat.Keep(ctx, catalog.Renaming{From: table, To: def.Name})
	}
	if err != nil {
		own.dropped = append(own.dropped, table)
	}
	return err
}

func (d *definer) fill(ctx context.Context, st *CreateTable, table string, outline *plan.Outline) error {
	insert := *st.Fill
	insert.Table = table
	for _, c := range outline.Columns {
		insert.Columns = append(insert.Columns, c.Name)
	}
	r, err := d.session.query(ctx, exec.Prepare(&insert), d.args)
	if err == nil {
		d.affected = r.Affected
		r.Close()
	}
	return err
}
