package frontend

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/ddl"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/sql/sqltext"
	"github.com/relkey/relkey/internal/sql/syntax"
)

const maxDatabaseName = 64

// databaseChange is a CREATE, ALTER or DROP DATABASE. The grammar lacks too many of their forms.
type databaseChange struct {
	verb string
	// name is empty for an ALTER of the selected database.
	name string
	// optional stands for IF EXISTS or IF NOT EXISTS.
	optional, replace bool
	collation         string
}

var databaseOptions = syntax.Words("DEFAULT CHARACTER CHARSET COLLATE COMMENT")

// databaseAction changes a database. A session without a host has only one, and ignores
// the statement, so that scripts run unchanged.
func databaseAction(st script.Statement, h heading) action {
	change, err := parseDatabaseChange(st)
	return func(ctx context.Context, s *Session, _ []value.Value) (*Result, error) {
		if s.host == nil {
			return notice(h.String() + " is ignored: a namespace is one database, and no table was changed"), nil
		}
		if err != nil {
			return nil, err
		}
		return s.changeDatabase(ctx, change)
	}
}

func parseDatabaseChange(st script.Statement) (c databaseChange, err error) {
	lex := script.NewLexer(st.Text)
	c.verb = lex.Next().Keyword()
	c.replace = c.verb == "CREATE" && lex.Accept("OR", "REPLACE")
	if !lex.Accept("DATABASE") && !lex.Accept("SCHEMA") {
		return c, syntax.Unexpected(st, lex.Peek().Offset)
	}
	c.optional = c.verb == "DROP" && lex.Accept("IF", "EXISTS") || c.verb == "CREATE" && lex.Accept("IF", "NOT", "EXISTS")
	if c.verb != "ALTER" || !databaseOptions[lex.Peek().Keyword()] {
		name := lex.Next()
		if name.Kind != script.Word && name.Kind != script.Name && !strings.HasPrefix(name.Text, `"`) {
			return c, syntax.Unexpected(st, name.Offset)
		}
		c.name = strings.Clone(name.Value())
		if err := checkDatabaseName(c.name); err != nil {
			return c, err
		}
	}
	for more := c.verb != "DROP"; more; {
		more = c.readOption(&lex)
	}
	lex.Accept(";")
	if rest := lex.Next(); rest.Kind != script.End {
		return c, syntax.Unexpected(st, rest.Offset)
	}
	if c.collation != "" {
		// Its tables will have to take the collation.
		_, err = compile(script.Text("CREATE TABLE t (c TEXT) COLLATE "+sqltext.Name(c.collation)), syntax.Mode{}, nil)
	}
	return c, err
}

// readOption passes one option, if one comes next. Text is always UTF-8, so only the collation counts.
func (c *databaseChange) readOption(lex *script.Lexer) bool {
	ahead := *lex
	ahead.Accept("DEFAULT")
	collate := ahead.Accept("COLLATE")
	if !collate && !ahead.Accept("CHARACTER", "SET") && !ahead.Accept("CHARSET") && !ahead.Accept("COMMENT") {
		return false
	}
	ahead.Accept("=")
	setting := ahead.Next()
	if setting.Kind != script.Word && setting.Kind != script.Name && setting.Kind != script.String {
		return false
	}
	if collate && !setting.Is("DEFAULT") {
		c.collation = strings.ToLower(setting.Value())
	}
	*lex = ahead
	return true
}

func checkDatabaseName(name string) error {
	const badDatabaseName = 1102
	valid := utf8.ValidString(name) && utf8.RuneCountInString(name) <= maxDatabaseName
	if !valid || name == "" || strings.HasSuffix(name, " ") || isSystemDatabase(name) {
		return fault.New(fault.ErrInvalid, "Incorrect database name '%.100s'", name).Numbered(badDatabaseName)
	}
	return nil
}

func (s *Session) changeDatabase(ctx context.Context, c databaseChange) (*Result, error) {
	if err := s.checkWritable(); err != nil {
		return nil, err
	}
	if err := s.Commit(ctx); err != nil {
		return nil, err
	}
	c.name = cmp.Or(c.name, s.database)
	if c.name == "" {
		return nil, errNoDatabase
	}
	existing, err := s.host.Database(ctx, c.name)
	switch {
	case err != nil:
		return nil, err
	case c.verb == "CREATE":
		return s.createDatabase(ctx, c, existing)
	case c.verb == "DROP" && existing != nil:
		return s.dropDatabase(ctx, existing)
	case c.verb == "DROP":
		absent := fault.New(fault.ErrSchema, "Can't drop database '%s'; database doesn't exist", c.name)
		return s.excuse(absent.Numbered(fault.NoDatabaseToDrop), c.optional)
	case existing == nil:
		return nil, unknownDatabase(c.name)
	}
	existing.Collation = cmp.Or(c.collation, existing.Collation)
	if c.name == s.database {
		s.selected = *existing
	}
	return &Result{Affected: 1}, s.host.Register(ctx, c.name, existing.Collation)
}

// excuse turns a failure into a note, if the statement allows for it.
func (s *Session) excuse(err *fault.Error, allowed bool) (*Result, error) {
	if allowed {
		s.note(err)
		return nil, nil
	}
	return nil, err
}

func (s *Session) createDatabase(ctx context.Context, c databaseChange, existing *Database) (*Result, error) {
	if existing != nil && c.replace {
		if _, err := s.dropDatabase(ctx, existing); err != nil {
			return nil, err
		}
	} else if existing != nil {
		view, err := existing.Engine.db.Catalog().Refresh(ctx)
		if err != nil {
			return nil, err
		}
		// The home database outlives DROP DATABASE, so a script may create it while it is empty.
		if c.name != s.host.Home().Name || len(view.Names())+len(view.SQLViews()) > 0 {
			taken := fault.New(fault.ErrDuplicate, "Can't create database '%s'; database exists", c.name)
			return s.excuse(taken.Numbered(fault.DatabaseExists), c.optional)
		}
	}
	return &Result{Affected: 1}, s.host.Register(ctx, c.name, c.collation)
}

// dropDatabase drops a namespace's tables and views. Its other keys, such as those of patterns, stay.
func (s *Session) dropDatabase(ctx context.Context, database *Database) (*Result, error) {
	s.visit(*database)
	view, err := s.engine.db.Catalog().Refresh(ctx)
	if err != nil {
		return nil, err
	}
	tables := slices.Clone(view.Names())
	// A temporary table must not be dropped in place of the one that it hides.
	own := s.temporaries()
	hiding := own.names
	own.names = nil
	_, err = s.define(ctx, &DropTables{Tables: tables, IfExists: true}, nil)
	own.names = hiding
	if err != nil {
		return nil, err
	}
	views := slices.Collect(maps.Keys(view.SQLViews()))
	if _, err := s.define(ctx, &ddl.DropViews{Views: views, IfExists: true}, nil); err != nil {
		return nil, err
	}
	if s.database == database.Name {
		s.database, s.selected = "", Database{}
	}
	s.visit(s.host.Home())
	return &Result{Affected: int64(len(tables) + len(views))}, s.host.Unregister(ctx, database.Name)
}

func (s *Session) showCreateDatabase(ctx context.Context, name string, ifNotExists bool) (*Result, error) {
	database, err := s.findDatabase(ctx, name)
	if err != nil {
		return nil, err
	}
	text := "CREATE DATABASE "
	if ifNotExists {
		text += "/*!32312 IF NOT EXISTS*/ "
	}
	collation := value.CollationByName(cmp.Or(database.Collation, value.GeneralCI.String()))
	text += sqltext.Name(name)
	text += " /*!40100 DEFAULT CHARACTER SET " + collation.Charset() + " COLLATE " + collation.String() + " */"
	r := listing("Database", "Create Database")
	r.add(texts(name, text)...)
	return r, nil
}
