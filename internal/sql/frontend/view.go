package frontend

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/ddl"
	"github.com/relkey/relkey/internal/sql/lower"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/sql/sqltext"
	"github.com/relkey/relkey/internal/sql/syntax"
	"github.com/relkey/relkey/internal/sql/views"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/storage/store"
)

// wrongObject is MySQL's number for a view in place of a table, or the reverse.
const wrongObject = 1347

// compileView compiles CREATE VIEW and ALTER VIEW.
func compileView(st script.Statement, mode syntax.Mode) (*compiled, error) {
	create, err := views.Parse(st, mode)
	if err != nil {
		return nil, err
	}
	c := &compiled{run: defineAction(create), databases: create.Databases, usesTables: true, defines: true}
	c.reach = append([]string{create.Database}, create.Databases...)
	if create.Database != "" && !slices.Contains(c.databases, create.Database) {
		c.databases = append(c.databases, create.Database)
	}
	return c, nil
}

// scope returns what the session's names stand for among some tables.
func (s *Session) scope(tables *store.View) views.Scope {
	return views.Scope{Table: tables.Table, Views: tables.SQLViews(), Temporary: s.temporaries().names, Session: s.valueOf}
}

func (s *Session) valueOf(variable lower.Variable) value.Value {
	v, _ := s.variable(variable)
	return v
}

func (d *definer) createView(ctx context.Context, st *views.Create) error {
	home := d.session.databaseName()
	if slices.ContainsFunc(st.Databases, func(name string) bool { return name != home }) ||
		len(st.Databases) == 0 && cmp.Or(d.session.database, home) != home {
		return syntax.Unsupported("a view that reads another database")
	}
	draft := st.View
	if draft.Definer == "" {
		user, host := sessionObjects{d.session}.Account()
		draft.Definer = user + "@" + host
	}
	return d.cat.EditViews(ctx, func(tables *store.View, all map[string]*schema.View) (err error) {
		isView, isTable := all[draft.Name] != nil, slices.Contains(tables.Names(), draft.Name)
		switch {
		case st.IfNotExists && (isView || isTable):
			return nil
		case isTable && (st.Replace || st.Alter):
			return notViewError(draft.Name)
		case st.Alter && !isView:
			return tables.NoSuchTable(draft.Name)
		case isTable, isView && !st.Replace && !st.Alter:
			return catalog.ExistsError(draft.Name)
		}
		all[draft.Name], err = d.session.scope(tables).Define(ctx, draft)
		return err
	})
}

func notViewError(name string) error {
	return fault.New(fault.ErrInvalid, "it is not a view").InTable(name).Numbered(wrongObject)
}

// dropViews drops those that exist, as MariaDB does, even if it then fails for the others.
func (d *definer) dropViews(ctx context.Context, st *ddl.DropViews) error {
	var missing []string
	err := d.cat.EditViews(ctx, func(_ *store.View, all map[string]*schema.View) error {
		missing = slices.DeleteFunc(slices.Clone(st.Views), func(name string) bool { return all[name] != nil })
		for _, name := range st.Views {
			delete(all, name)
		}
		return nil
	})
	if err != nil || len(missing) == 0 {
		return err
	}
	unknown := fault.New(fault.ErrSchema, "no such view: %s", strings.Join(missing, ", "))
	_, err = d.session.excuse(unknown.Numbered(4092), st.IfExists)
	return err
}

// freshView returns the view of a name in the newest schema, or nil. A temporary table hides it.
func (s *Session) freshView(ctx context.Context, name string) (*schema.View, error) {
	tables, err := s.engine.db.Catalog().Refresh(ctx)
	if err != nil {
		return nil, err
	}
	return tables.SQLViews()[s.tableName(name)], nil
}

// checkExists fails unless a name is that of a table, or of a view that can be read.
func (s *Session) checkExists(ctx context.Context, name string) error {
	cat := s.engine.db.Catalog()
	if _, err := cat.Refresh(ctx); err != nil {
		return err
	}
	return cat.Do(ctx, func(tables *store.View) (err error) {
		if tables.SQLViews()[s.tableName(name)] != nil {
			_, err = s.scope(tables).Outline(ctx, name)
		} else {
			_, err = tables.Table(s.tableName(name))
		}
		return err
	})
}

// showCreate runs SHOW CREATE TABLE, which takes a view too, or SHOW CREATE VIEW.
func (s *Session) showCreate(ctx context.Context, name string, onlyView bool) (*Result, error) {
	view, err := s.freshView(ctx, name)
	switch {
	case err != nil:
		return nil, err
	case view != nil:
		r := listing("View", "Create View", "character_set_client", "collation_connection")
		r.add(texts(name, sqltext.CreateView(view), "utf8mb4", value.GeneralCI.String())...)
		return r, nil
	}
	r, err := s.showCreateTable(ctx, name)
	if onlyView && !errors.Is(err, fault.ErrSchema) {
		return nil, notViewError(name)
	}
	return r, err
}
