package frontend

import (
	"cmp"

	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/sql/syntax"
)

// heading is what the first words of a statement say. It serves for statements
// that the grammar need not or cannot read, such as a routine's body.
type heading struct {
	// verb is the first keyword, in upper case.
	verb string
	// object is what CREATE, ALTER or DROP works on, such as TABLE or VIEW.
	object string
	name   string
	// ifExists is set if IF EXISTS precedes the name.
	ifExists bool
}

var objects = syntax.Words(`TABLE TABLES INDEX VIEW TRIGGER PROCEDURE FUNCTION EVENT DATABASE SCHEMA SEQUENCE USER ROLE
	SERVER TABLESPACE PACKAGE PREPARE`)

func readHeading(text string) heading {
	lex := script.NewLexer(text)
	h := heading{verb: lex.Next().Keyword()}
	if h.verb == "USE" {
		h.object, h.name = "DATABASE", lex.Next().Value()
	}
	if h.verb != "CREATE" && h.verb != "ALTER" && h.verb != "DROP" {
		return h
	}
	// ALGORITHM, DEFINER and the like may come first. A definer may be called "user".
	const longestPreamble = 24
	previous := script.Token{}
	for range longestPreamble {
		token := lex.Next()
		if word := token.Keyword(); objects[word] && !previous.Is("=") && !previous.Is("@") {
			h.object = cmp.Or(map[string]string{"SCHEMA": "DATABASE", "TABLES": "TABLE"}[word], word)
			h.ifExists = lex.Accept("IF", "EXISTS")
			lex.Accept("IF", "NOT", "EXISTS")
			if h.name = lex.Next().Value(); lex.Accept(".") {
				h.name = lex.Next().Value()
			}
			break
		}
		previous = token
	}
	return h
}

// String returns the words that name the kind of statement.
func (h heading) String() string {
	if h.object == "" || h.verb == "USE" {
		return h.verb
	}
	return h.verb + " " + h.object
}

// definesTables reports whether the statement is one that package ddl translates.
func (h heading) definesTables() bool {
	return h.object == "TABLE" || h.object == "INDEX" || h.object == "VIEW" || h.verb == "TRUNCATE" || h.verb == "RENAME"
}

func (h heading) createsView() bool { return h.object == "VIEW" && h.verb != "DROP" }

// foreignVerbs start statements of MySQL that relkey does not run.
var foreignVerbs = syntax.Words(`ANALYZE BACKUP BINLOG CACHE CALL CHANGE CHECK CHECKSUM FLUSH GET GRANT
	HANDLER HELP INSTALL KILL LOAD OPTIMIZE PURGE REPAIR RESET REVOKE SHUTDOWN SIGNAL SOURCE STOP UNINSTALL XA`)

// isForeign reports whether the statement is valid elsewhere and has no use here.
func (h heading) isForeign() bool {
	return foreignVerbs[h.verb] || h.object != "" && !h.definesTables()
}
