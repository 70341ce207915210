package syntax

import (
	"strings"

	"github.com/relkey/relkey/internal/sql/script"
)

// Words returns the set of the words in a list that spaces separate.
func Words(list string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(list) {
		set[word] = true
	}
	return set
}

// unreserved are the words that the grammar reserves and MariaDB does not.
var unreserved = Words(`ARRAY COLUMNAR DATABASE GENERATED ILIKE LATERAL OF OPTION ROW SCHEMA STORED TABLESAMPLE
	TIDB_CURRENT_TSO UNTIL VECTOR VIRTUAL`)

// charsets are the names of MySQL's and MariaDB's character sets, but for binary.
var charsets = Words(`armscii8 ascii big5 cp1250 cp1251 cp1256 cp1257 cp850 cp852 cp866 cp932 dec8 eucjpms
	euckr gb18030 gb2312 gbk geostd8 greek hebrew hp8 keybcs2 koi8r koi8u latin1 latin2 latin5 latin7 macce
	macroman sjis swe7 tis620 ucs2 ujis utf16 utf16le utf32 utf8 utf8mb3 utf8mb4`)

// beforeTables are what the name or alias of a table follows.
var beforeTables = Words("FROM JOIN UPDATE AS , . (")

// bridge rewrites what the grammar lacks.
func (r *rewriter) bridge() error {
	for i, token := range r.tokens {
		if (r.match(i, "FULL", "JOIN") || r.match(i, "FULL", "OUTER")) && !beforeTables[strings.ToUpper(r.at(i-1).Text)] {
			// Left alone, FULL would be an alias and the join an inner one.
			return r.unsupported(i, "FULL JOIN")
		}
		if token.Kind == script.Word && !r.match(i-1, ".") {
			r.bridgeWord(i)
		}
	}
	r.bridgeWrite()
	if err := r.bridgeValues(); err != nil {
		return err
	}
	if err := r.bridgeQueries(); err != nil {
		return err
	}
	switch r.at(0).Keyword() {
	case "CREATE", "ALTER":
		r.bridgeDefinition()
	case "SHOW":
		if r.match(1, "PACKAGE") {
			// There are no packages, as there are no procedures, and the two lists have the same columns.
			r.drop(1, r.skip(2, "BODY")-1)
			r.edits[1] = "PROCEDURE"
		}
		if r.match(1, "STORAGE", "ENGINES") {
			r.drop(1, 1)
		}
		if r.tree.RedisKeys = r.match(1, "REDIS", "KEYS"); r.tree.RedisKeys {
			r.edits[0], r.edits[1], r.edits[2] = "SELECT", "*", ""
		}
	case "DESC", "DESCRIBE":
		if last := len(r.tokens) - 1; last == 2 && r.at(last).Kind == script.String && !r.match(1, "SELECT") {
			r.edits[last] = "`" + strings.ReplaceAll(r.at(last).Value(), "`", "``") + "`"
		}
	case "SET":
		r.bridgeNames()
	case "BEGIN", "COMMIT", "ROLLBACK":
		if r.match(1, "WORK") {
			r.drop(1, 1)
		}
	}
	return nil
}

// bridgeWord rewrites what starts with the word at i, in any statement.
func (r *rewriter) bridgeWord(i int) {
	switch token := r.at(i); {
	case token.Is("COLLATE"):
		r.bridgeCollation(r.skip(i+1, "="))
	case token.Is("_utf8mb3"):
		r.edits[i] = "_utf8"
	case token.Is("X") && r.at(i+1).Kind == script.String && r.at(i+1).Offset == token.End():
		// Unlike 0x41, x'41' is never a number, but the grammar gives one node for both.
		if !strings.HasPrefix(r.at(i-1).Text, "_") && !r.match(0, "CREATE") && !r.match(0, "ALTER") {
			r.edits[i] = " _binary " + token.Text
		}
	case r.match(i, "CAST", "("), r.match(i, "CONVERT", "("):
		r.bridgeCast(r.closing(i))
	case r.match(i, "JSON_EXTRACT", "("):
		// This tells it from ->, of which the grammar makes json_extract.
		r.edits[i] = "JSON_EXTRACT"
	case r.match(i, "INTERVAL", "(") && r.find(i+1, ",") < 0:
		// The grammar would take this for the function INTERVAL(n, ...).
		r.edits[i] = token.Text + " +"
	case r.match(i, "VALUE", "(") && r.match(0, "INSERT") && r.at(i-1).Kind == script.Symbol:
		r.edits[i] = "VALUES"
	case r.match(i, "LOCK", "IN", "SHARE", "MODE"):
		// Only this form takes NOWAIT and SKIP LOCKED.
		r.edits[i], r.edits[i+1], r.edits[i+3] = "FOR", "", ""
	case r.match(i, "JOIN", "("):
		r.bridgeNestedJoin(i)
	}
}

var (
	sidedJoins = Words("LEFT RIGHT OUTER NATURAL")
	joinStarts = Words("JOIN INNER CROSS LEFT RIGHT NATURAL STRAIGHT_JOIN")
)

// bridgeNestedJoin gives a JOIN (...) without a condition one that always holds,
// if another join follows. The grammar would otherwise move the left side into
// the parentheses, which is wrong where they hold a RIGHT JOIN.
func (r *rewriter) bridgeNestedJoin(i int) {
	if end := r.closing(i); joinStarts[r.at(end+1).Keyword()] && !sidedJoins[r.at(i-1).Keyword()] && !r.match(i-2, "NATURAL") {
		r.edits[end] = ") ON 1"
	}
}

// bridgeCast rewrites MariaDB's own cast types, given the closing parenthesis.
func (r *rewriter) bridgeCast(end int) {
	introduced := func(i int) bool { return r.match(i-1, "AS") || r.match(i-1, ",") }
	if (r.match(end-1, "INT") || r.match(end-1, "INTEGER")) && introduced(end-1) {
		r.edits[end-1] = "SIGNED"
	}
	if r.match(end-2, "CHAR", "BINARY") || r.match(end-5, "CHAR", "(") && r.match(end-1, "BINARY") {
		// This is text with a binary collation, not bytes.
		r.edits[end-1], r.edits[end] = "", ") COLLATE utf8mb4_bin"
	}
	if r.match(end-1, "NCHAR") && introduced(end-1) {
		r.edits[end-1] = "CHAR"
	}
	if (r.match(end-4, "VARCHAR", "(") || r.match(end-4, "NCHAR", "(")) && introduced(end-4) {
		r.edits[end-4] = "CHAR"
	}
}

// bridgeNames turns SET NAMES and SET CHARACTER SET into the assignments that
// they stand for, which take any character set.
func (r *rewriter) bridgeNames() {
	for i := range r.tokens {
		name := max(r.skip(i, "NAMES"), r.skip(i, "CHARSET"), r.skip(i, "CHARACTER", "SET"))
		if name == i || i != 1 && !r.match(i-1, ",") || r.at(name).Kind == script.Symbol {
			continue
		}
		r.drop(i, name-i)
		to := r.at(name).Text
		connection := "DEFAULT"
		if r.match(i, "NAMES") {
			connection = to
		}
		r.edits[i] = "character_set_results = " + to + ", character_set_connection = " + connection + ", character_set_client ="
		if r.match(name+1, "COLLATE") {
			r.edits[name+1] = ", collation_connection ="
		}
	}
}

// quoteName puts backquotes around token i, and the same word wherever it is no
// function, if MariaDB would have taken it for a name.
func (r *rewriter) quoteName(i int) bool {
	word := r.at(i).Keyword()
	if _, edited := r.edits[i]; edited || !unreserved[word] {
		return false
	}
	for j, token := range r.tokens {
		if j == i || token.Is(word) && !r.match(j+1, "(") {
			r.edits[j] = "`" + token.Text + "`"
		}
	}
	return true
}
