package mysql

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/relkey/relkey/internal/follow/feed"
	"github.com/relkey/relkey/internal/schema"
	"github.com/relkey/relkey/internal/sqlfront"
	"github.com/relkey/relkey/internal/sqlfront/script"
	"github.com/relkey/relkey/internal/value"
)

// token matches a quoted name (1), a string or the mark that opens a versioned
// comment, a comment, or a word or dot (2).
var token = regexp.MustCompile("(?s)`((?:[^`]|``)*)`" + `|'(?:[^'\\]|\\.)*'|/\*M?!\d*|/\*.*?\*/|(?:--\s|#)[^\n]*|([\w$\x{80}-\x{10FFFF}]+|\.)`)

// words is a statement reduced to its names and keywords. That is enough to tell
// which statements cannot matter, even those that no parser here can read.
type words []string

func split(statement string) (w words) {
	for _, found := range token.FindAllStringSubmatch(statement, -1) {
		if word := strings.ReplaceAll(found[1], "``", "`") + found[2]; word != "" {
			w = append(w, word)
		}
	}
	// MariaDB logs the prefix SET STATEMENT x = y FOR.
	if at := w.index("FOR"); w.is(0, "SET") && w.is(1, "STATEMENT") && at > 0 {
		return w[at+1:]
	}
	return w
}

func (w words) is(i int, keywords ...string) bool {
	return i >= 0 && i < len(w) && slices.ContainsFunc(keywords, func(keyword string) bool { return strings.EqualFold(w[i], keyword) })
}

// index returns the position of the first of the keywords, or -1.
func (w words) index(keywords ...string) int {
	for i := range w {
		if w.is(i, keywords...) {
			return i
		}
	}
	return -1
}

// tableAt reads the name at i, and reports whether it is of the followed database.
func (s *stream) tableAt(w words, i int, database []byte) (string, bool) {
	switch {
	case i >= len(w):
		return "", false
	case w.is(i+1, ".") && i+2 < len(w):
		return w[i+2], s.ours([]byte(w[i]))
	}
	return w[i], !w.is(i-1, ".") && s.ours(database)
}

func (s *stream) statement(e *replication.QueryEvent, header *replication.EventHeader) (err error) {
	if string(e.Query) == "BEGIN" {
		s.open = true
		return nil
	}
	switch w := split(string(e.Query)); {
	case w.is(0, "XA"):
		err = s.xaStatement(w, string(e.Query))
	case w.is(0, "ROLLBACK") && s.changed:
		return feed.Resync("a transaction was rolled back after its rows were logged")
	case w.is(0, "COMMIT"), w.is(0, "ROLLBACK") && len(w) == 1:
		s.open = false
	case w.is(0, "INSERT", "UPDATE", "DELETE", "REPLACE", "LOAD", "SELECT", "DO", "CALL", "WITH"):
		// Through a view or a trigger it may reach any table.
		if s.ours(e.Schema) || w.index(s.session.database) >= 0 {
			return feed.Resync("a session has logged %s as a statement; binlog_format must be ROW", strings.ToUpper(w[0]))
		}
	case w.is(0, "TRUNCATE"):
		err = s.truncate(w, e.Schema)
	case w.is(0, "CREATE", "ALTER", "DROP", "RENAME", "REPAIR"):
		err = s.definition(w, e)
	}
	if err != nil || s.open {
		return err
	}
	return s.commit(e.GSet, header)
}

// xaStatement lets an XA transaction pass if it is known to have left the followed tables alone.
func (s *stream) xaStatement(w words, text string) error {
	id := text[max(strings.IndexByte(text, '\''), 0):]
	switch {
	case w.is(1, "START"):
		s.open, s.xa = true, true
	case w.is(1, "END") && !s.changed:
		s.harmless[id] = true
	case w.is(1, "COMMIT") && !s.harmless[id]:
		return feed.Resync("an XA transaction has committed")
	case w.is(1, "COMMIT", "ROLLBACK"):
		delete(s.harmless, id)
	}
	return nil
}

func (s *stream) truncate(w words, database []byte) error {
	at := 1
	if w.is(at, "TABLE") {
		at++
	}
	name, ours := s.tableAt(w, at, database)
	if table, followed := s.tables[s.fold(name)]; ours && followed {
		return s.sink.Change(feed.Change{Kind: feed.Truncate, Table: table})
	}
	return nil
}

// definition ends the stream if a statement may have changed which tables there
// are to follow, or one of them.
func (s *stream) definition(w words, e *replication.QueryEvent) error {
	object := w.index("TABLE", "TABLES", "INDEX", "DATABASE", "SCHEMA", "TEMPORARY",
		"VIEW", "TRIGGER", "PROCEDURE", "FUNCTION", "EVENT", "USER", "ROLE", "SEQUENCE")
	resync := feed.Resync("the source has run %s", strings.Join(w[:min(len(w), 6)], " "))
	if w.is(object, "DATABASE", "SCHEMA") && !w.is(0, "ALTER") && w.index(s.session.database) > 0 && w.index("NOT") < 0 {
		return resync
	} else if !w.is(object, "TABLE", "TABLES", "INDEX") {
		return nil
	}
	first := object + 1
	if w.is(object, "INDEX") {
		first = w.index("ON") + 1
	}
	for w.is(first, "IF", "NOT", "EXISTS") {
		first++
	}
	name, ours := s.tableAt(w, first, e.Schema)
	table, followed := s.tables[s.fold(name)]
	switch {
	case w.is(0, "CREATE") && w.is(object, "TABLE"):
		if !ours || !s.selects(name) || followed && w.is(first-1, "EXISTS") {
			return nil
		}
	case ours && followed:
		if def, ok := inPlace(w, string(e.Query), &s.Tables[table].Def); ok && !s.open && e.GSet != nil {
			next := &feed.RedefinedError{Point: s.Point, Tables: slices.Clone(s.Tables)}
			next.Position, next.Tables[table].Def = s.position(e.GSet), def
			return next
		}
	case !s.reachesOthers(w, first, e.Schema):
		return nil
	}
	return resync
}

// reachesOthers reports whether a statement that starts with a table that is not
// followed names one that is, or brings one into the selection.
func (s *stream) reachesOthers(w words, first int, database []byte) bool {
	if w.is(0, "CREATE") || w.is(0, "ALTER") && w.index("RENAME", "EXCHANGE", "CONVERT") < 0 {
		return false
	}
	for i := first; i < len(w); i++ {
		name, ours := s.tableAt(w, i, database)
		_, followed := s.tables[s.fold(name)]
		renamed := w.is(i-1, "TO", "AS", "RENAME", "TABLE") && !w.is(i, "TO", "AS", "TABLE", "COLUMN", "INDEX", "KEY") && i > first
		if ours && (followed || renamed && s.selects(name)) {
			return true
		}
	}
	return false
}

// inPlace returns a table's definition after a statement, if that only adds and
// drops columns and indexes, and leaves no doubt about what the rows then hold.
func inPlace(w words, statement string, old *schema.Definition) (schema.Definition, bool) {
	def := old.Clone()
	// These characters mean what the session's modes and character set say.
	doubtful := strings.ContainsFunc(statement, func(r rune) bool { return r > '~' || r == '"' || r == '\\' })
	if doubtful || w.index("IGNORE", "PARTITION", "TABLESPACE", "RENAME", "CHANGE", "MODIFY", "CONVERT", "ENGINE",
		"FOREIGN", "REFERENCES", "CONSTRAINT", "VERSIONING", "AS", "REAL") >= 0 {
		return def, false
	}
	step, _ := sqlfront.NewDump().Translate(script.Text(statement))
	alter, ok := step.(*sqlfront.AlterTable)
	for i := range def.Columns {
		// A stored name tells a column that stays from one that is dropped and added again.
		def.Columns[i].Stored = def.Columns[i].Name
	}
	if !ok || len(alter.Notices) > 0 || alter.Apply(&def) != nil || !slices.Equal(def.PrimaryKey, old.PrimaryKey) {
		return def, false
	}
	def.Options = old.Options
	for i := range def.Columns {
		c := &def.Columns[i]
		at := slices.IndexFunc(old.Columns, func(was schema.Column) bool { return strings.EqualFold(was.Name, c.Name) })
		if at < 0 && (c.Auto || c.DefaultNow || c.Type.Base == value.TypeTimestamp && (c.NotNull || c.Default != nil)) {
			return def, false
		} else if at >= 0 && (c.Stored == "" || !reflect.DeepEqual(c.Type, old.Columns[at].Type)) {
			return def, false
		}
		c.Stored = ""
	}
	return def, true
}
