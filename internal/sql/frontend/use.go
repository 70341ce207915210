package frontend

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/infoschema"
	"github.com/relkey/relkey/internal/sql/syntax"
)

// A statement runs in one database: that of its tables, or else the selected one. Under a
// host, the session visits that database, and stays there until its next statement.

var errNoDatabase = fault.New(fault.ErrSchema, "No database selected").Numbered(fault.NoDatabaseSelected)

var systemDatabases = syntax.Words("information_schema mysql performance_schema sys")

func isSystemDatabase(name string) bool { return systemDatabases[strings.ToLower(name)] }

func unknownDatabase(name string) error {
	return fault.New(fault.ErrSchema, "Unknown database '%s'", name).Numbered(fault.UnknownDatabase)
}

// Database returns the name of the selected database, which under a host may be empty.
func (s *Session) Database() string {
	if s.host != nil {
		return s.database
	}
	return s.databaseName()
}

// databaseName names the database that the running statement is in.
func (s *Session) databaseName() string {
	return cmp.Or(s.visited.Name, s.database, s.engine.db.Space().Namespace(), "relkey")
}

// Report returns a failure of the last statement as MySQL would tell it.
func (s *Session) Report(err error) fault.Report { return fault.ReportOf(err, s.databaseName()) }

// Use selects a database. Without a host there is only one, and the first call
// gives it its name, so that scripts run unchanged.
func (s *Session) Use(ctx context.Context, name string) error {
	if s.host == nil && s.database == "" && !isSystemDatabase(name) {
		s.database = name
	}
	if s.host != nil && strings.EqualFold(name, infoschema.Name) {
		s.database, s.selected = infoschema.Name, Database{}
		return nil
	}
	database, err := s.findDatabase(ctx, name)
	if err == nil {
		s.database, s.selected = name, database
	}
	return err
}

func (s *Session) findDatabase(ctx context.Context, name string) (Database, error) {
	if s.host == nil {
		return Database{Name: name, Engine: s.engine}, s.checkDatabase(name)
	}
	found, err := s.host.Database(ctx, name)
	if err != nil {
		return Database{}, err
	}
	if found == nil {
		return Database{}, unknownDatabase(name)
	}
	return *found, nil
}

// checkDatabase refuses, without a host, a second database, whose tables would silently be the same ones.
func (s *Session) checkDatabase(name string) error {
	switch {
	case name == s.databaseName(), s.lenient && !isSystemDatabase(name):
		return nil
	case isSystemDatabase(name):
		return syntax.Unsupported("the database %s", name)
	}
	return fault.New(fault.ErrSchema, "unknown database %q: a namespace is one database, and this one is %q",
		name, s.databaseName()).Numbered(fault.UnknownDatabase)
}

func (s *Session) visit(database Database) { s.visited, s.engine = database, database.Engine }

// enter goes to the database of a statement.
func (s *Session) enter(ctx context.Context, c *compiled) error {
	if s.host == nil {
		for _, name := range c.databases {
			if err := s.checkDatabase(name); err != nil {
				return err
			}
		}
		return nil
	}
	name, err := s.databaseOf(c)
	switch {
	case err != nil:
		return err
	case name == "":
		s.visit(s.host.Home())
	case !c.defines && name == s.database:
		s.visit(s.selected)
	case c.defines || name != s.visited.Name:
		// A change of the schema asks again, since the database may have been dropped.
		database, err := s.findDatabaseOf(ctx, name, c.sought)
		if err != nil {
			return err
		}
		if name == s.database {
			s.selected = database
		}
		s.visit(database)
	}
	return nil
}

// hasLeft reports whether a statement depends on a database that is no longer the selected one.
func (s *Session) hasLeft(p *Prepared) bool {
	return s.host != nil && p.database != s.database && (p.logical != nil || len(p.reach) > 0)
}

// execWherePrepared runs such a statement. As in MySQL, a later USE does not change what its names mean.
func (s *Session) execWherePrepared(ctx context.Context, p *Prepared, args []value.Value) (*Result, error) {
	database, selected := s.database, s.selected
	defer func() { s.database, s.selected = database, selected }()
	s.database, s.selected = "", Database{}
	if p.database != "" {
		if err := s.Use(ctx, p.database); err != nil {
			s.diagnostics.start(true)
			return nil, s.diagnostics.failed(err)
		}
	}
	return s.Exec(ctx, p, args...)
}

// databaseOf returns the database that a statement runs in, or "" if any will do.
func (s *Session) databaseOf(c *compiled) (string, error) {
	if s.database == "" && slices.Contains(c.reach, "") {
		return "", errNoDatabase
	}
	if s.database == infoschema.Name {
		// Unqualified names are then its own.
		return cmp.Or(c.reach...), nil
	}
	if len(c.reach) == 0 {
		return s.database, nil
	}
	return cmp.Or(c.reach[0], s.database), nil
}

// selectedName is what DATABASE() gives.
func (s *Session) selectedName() value.Value { return textOrNull(s.Database()) }

func textOrNull(text string) value.Value {
	if text == "" {
		return value.Value{}
	}
	return value.Text(text)
}
