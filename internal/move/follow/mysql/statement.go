package mysql

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/relkey/relkey/internal/move/follow/feed"
)

// tableAt reads the name at i, and reports whether it is of the followed database.
func (s *stream) tableAt(w words, i int, database []byte) (string, bool) {
	switch {
	case i >= len(w):
		return "", false
	case w.is(i+1, ".") && i+2 < len(w):
		return w[i+2].text, s.ours([]byte(w[i].text))
	}
	return w[i].text, !w.is(i-1, ".") && s.ours(database)
}

func (s *stream) statement(e *replication.QueryEvent, header *replication.EventHeader) (err error) {
	if string(e.Query) == "BEGIN" {
		s.open = true
		return nil
	}
	switch w := split(string(e.Query)); {
	case s.tentative:
	case w.is(0, "XA"):
		err = s.xaStatement(w, string(e.Query))
	case w.is(0, "ROLLBACK") && s.changed:
		return feed.Resync("a transaction was rolled back after its rows were logged")
	case w.is(0, "COMMIT"), w.is(0, "ROLLBACK") && len(w) == 1:
		s.open = false
	case w.is(0, "INSERT", "UPDATE", "DELETE", "REPLACE", "LOAD", "SELECT", "DO", "CALL", "WITH"):
		// Through a view or a trigger it may reach any table.
		if s.ours(e.Schema) || w.mentions(s.session.database) || s.garbled(e) {
			return feed.Resync("a session has logged %s as a statement; binlog_format must be ROW", strings.ToUpper(w[0].text))
		}
	case w.is(0, "TRUNCATE", "CREATE", "ALTER", "DROP", "RENAME", "REPAIR") && s.garbled(e):
		return feed.Resync("a session has run %s in a character set other than UTF-8", strings.ToUpper(w[0].text))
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

// garbled reports whether a statement may name a followed table in another character set.
func (s *stream) garbled(e *replication.QueryEvent) bool {
	beyondASCII := func(name string) bool { return utf8.RuneCountInString(name) < len(name) }
	return !utf8.Valid(e.Query) &&
		(beyondASCII(s.session.database) || slices.ContainsFunc(s.Tables, func(t feed.Table) bool { return beyondASCII(t.Source.Table) }))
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
	resync := feed.Resync("the source has run %s", w.start())
	if w.is(object, "DATABASE", "SCHEMA") && !w.is(0, "ALTER") && w.mentions(s.session.database) && w.index("NOT") < 0 {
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
	case ours && followed && s.namesOmitted(w, table):
	case ours && followed:
		if def, ok := inPlace(w, e, &s.Tables[table].Def); ok && !s.open && e.GSet != nil {
			next := &feed.RedefinedError{Point: s.Point, Tables: slices.Clone(s.Tables)}
			next.Position, next.Tables[table].Def = s.position(e.GSet), def
			return next
		}
	case !s.reachesOthers(w, first, e.Schema):
		return nil
	}
	return resync
}

// namesOmitted reports whether a statement may be about a column that the copy leaves out.
func (s *stream) namesOmitted(w words, table int) bool {
	return slices.ContainsFunc(w, func(one word) bool { return s.omits(table, one.text) })
}

// omits reports whether the copy leaves out a column, or would if the source had it.
func (s *stream) omits(table int, column string) bool {
	t := &s.Tables[table]
	same := func(name string) bool { return strings.EqualFold(name, column) }
	return s.Filter.Omits(t.Source, column) || slices.ContainsFunc(t.Omitted, same)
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
