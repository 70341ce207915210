package syntax

import (
	"strings"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/script"
)

// DefaultCall is the function that a default's expression is wrapped in, since
// the grammar takes a call there but no other expression.
const DefaultCall = "relkey_default"

// lackingTypes are the column types that the grammar does not know.
var lackingTypes = map[string]value.Base{
	"UUID": value.TypeUUID, "POINT": value.TypePoint, "GEOMETRY": value.TypeGeometry,
	"LINESTRING": value.TypeGeometry, "POLYGON": value.TypeGeometry, "MULTIPOINT": value.TypeGeometry,
	"MULTILINESTRING": value.TypeGeometry, "MULTIPOLYGON": value.TypeGeometry,
	"GEOMETRYCOLLECTION": value.TypeGeometry, "GEOMCOLLECTION": value.TypeGeometry,
}

// notColumns are the reserved words that start a clause which defines no column.
var notColumns = Words(`ADD ALTER CHECK CONSTRAINT DROP FOREIGN FULLTEXT INDEX KEY LIKE PRIMARY RENAME SPATIAL UNIQUE`)

func (r *rewriter) startsQuery(i int) bool { return r.match(i, "SELECT") || r.match(i, "VALUES", "(") }

// bridgeDefinition rewrites CREATE TABLE and ALTER TABLE.
func (r *rewriter) bridgeDefinition() {
	i := r.skip(1, "OR", "REPLACE")
	r.tree.OrReplace = i > 1
	i = r.skip(i, "ONLINE")
	r.drop(1, i-1)
	if !r.match(r.skip(i, "TEMPORARY"), "TABLE") {
		return
	}
	altering, depth := r.match(0, "ALTER"), 0
	if r.tree.IfExists = altering && r.match(i, "TABLE", "IF", "EXISTS"); r.tree.IfExists {
		r.drop(i+1, 2)
	}
	firstClause := r.afterName(r.skip(r.skip(r.skip(i, "TEMPORARY")+1, "IF", "EXISTS"), "IF", "NOT", "EXISTS"))
	if !altering && r.match(firstClause, "(") && r.startsQuery(firstClause+1) {
		r.edits[firstClause] = " AS ("
	}
	for ; i < len(r.tokens) && !r.startsQuery(i); i++ {
		if r.match(i, "(") {
			depth++
		} else if r.match(i, ")") {
			depth--
		}
		if depth > 1 {
			continue
		}
		// MODIFY is not reserved, so elsewhere it is a name.
		modifies := r.match(i, "MODIFY") && (i == firstClause || r.match(i-1, ","))
		switch word := r.at(i).Keyword(); {
		case altering && depth == 0 && (word == "ADD" || word == "CHANGE" || modifies):
			name := r.skip(r.skip(r.skip(i+1, "COLUMN"), "IF", "EXISTS"), "IF", "NOT", "EXISTS")
			if word == "CHANGE" {
				// The old name is no clause, whatever follows it.
				i, name = name, name+1
			}
			r.bridgeColumn(name)
		case depth == 1 && (r.match(i, "(") || r.match(i, ",")):
			if !r.bridgePeriod(i + 1) {
				r.bridgeColumn(i + 1)
			}
		case depth == 0 && !altering && r.at(i).Kind == script.Name && r.match(i+1, "="):
			// An option of a storage engine, such as `PAGE_COMPRESSED`='ON'.
			r.drop(i, 3)
		default:
			r.bridgeClause(i)
		}
	}
}

// afterName returns the position after the name, perhaps a qualified one, that starts at i.
func (r *rewriter) afterName(i int) int {
	if r.match(i+1, ".") {
		return i + 3
	}
	return i + 1
}

// bridgeColumn rewrites the type and attributes of the column named at i, if
// a column is defined there.
func (r *rewriter) bridgeColumn(i int) {
	name := r.at(i)
	if name.Kind == script.Symbol || r.at(i+1).Kind != script.Word || notColumns[name.Keyword()] {
		return
	}
	switch word := r.at(i + 1).Keyword(); {
	case lackingTypes[word] != value.TypeNull:
		if r.tree.Types == nil {
			r.tree.Types = map[string]value.Base{}
		}
		r.tree.Types[strings.ToLower(name.Value())], r.edits[i+1] = lackingTypes[word], "BLOB"
	case word == "VECTOR" && r.match(i+2, "("):
		r.omit(i+1, r.closing(i), "the type VECTOR of column "+name.Value())
		r.edits[i+1] = "BLOB"
	case word == "INET4", word == "INET6":
		r.edits[i+1] = "VARCHAR(45)"
		r.tree.Omitted = append(r.tree.Omitted, "the type "+word+" of column "+name.Value())
	}
	const mostAttributeWords = 64
	i++
	for range mostAttributeWords {
		i++
		switch word := r.at(i).Keyword(); {
		case i >= len(r.tokens), r.match(i, ","), r.match(i, ")"):
			return
		case r.match(i, "("):
			i = r.closing(i)
		case word == "AFTER", word == "REFERENCES", word == "CONSTRAINT" && !r.match(i+1, "CHECK"):
			i = r.afterName(i+1) - 1
		default:
			r.bridgeAttribute(i, name.Value())
		}
	}
}

func (r *rewriter) bridgeAttribute(i int, column string) {
	switch r.at(i).Keyword() {
	case "SRID":
		// Each geometry carries its own.
		r.drop(i, 2)
	case "REF_SYSTEM_ID", "COMPRESSED":
		r.drop(i, 1)
		if r.match(i+1, "=") {
			r.drop(i+1, 2)
		}
	case "PERSISTENT":
		r.edits[i] = "STORED"
	case "VISIBLE":
		r.drop(i, 1)
	case "INVISIBLE":
		r.drop(i, 1)
		r.tree.Omitted = append(r.tree.Omitted, "INVISIBLE on column "+column)
	}
}

// bridgeClause rewrites what starts at i, outside any expression.
func (r *rewriter) bridgeClause(i int) {
	switch r.at(i).Keyword() {
	case "SPATIAL":
		r.edits[i] = "KEY"
		if r.match(i+1, "KEY") || r.match(i+1, "INDEX") {
			r.drop(i+1, 1)
		}
		r.edits[r.closing(i)] = ") USING RTREE"
	case "CHARSET", "SET":
		name := r.skip(i+1, "=")
		if set := strings.ToLower(r.at(name).Value()); charsets[set] && set != "gbk" {
			// Text is always kept as UTF-8. Only gbk says more, since it has a collation of its own.
			r.edits[name] = "utf8mb4"
		}
	case "DEFAULT":
		r.bridgeDefault(i)
	case "WITH", "WITHOUT", "GENERATED", "AS":
		r.bridgeVersioning(i)
	case "CONSTRAINT":
		// Of two names, a unique key takes the second.
		name := r.skip(r.skip(r.skip(i+3, "KEY"), "INDEX"), "IF", "NOT", "EXISTS")
		if r.match(i+2, "UNIQUE") && !r.match(name, "(") && !r.match(name, "USING") {
			r.drop(i, 2)
		}
		if r.match(i+5, "CHECK") {
			r.bridgeUnlessPresent(i+1, r.at(i+4).Value())
		}
	case "UNIQUE", "FULLTEXT", "PRIMARY":
		r.bridgeKey(i)
	case "DROP":
		r.bridgeDrop(i)
	case "IGNORED":
		if r.match(i-1, ")") {
			r.drop(i, 1)
		} else if r.match(i-1, "NOT") {
			r.drop(i-1, 2)
		}
	case "NOCOPY":
		if r.match(i-2, "ALGORITHM", "=") {
			r.edits[i] = "DEFAULT"
		}
	}
}

// bridgeKey takes IF NOT EXISTS out of the key that starts at i.
func (r *rewriter) bridgeKey(i int) {
	at := r.skip(r.skip(i+1, "KEY"), "INDEX")
	after := r.skip(at, "IF", "NOT", "EXISTS")
	// A key without a name of its own has its constraint's, or else its first column's.
	name := r.skip(after, "(")
	if r.match(i, "PRIMARY") {
		name = i
	} else if name > after && r.match(i-2, "CONSTRAINT") {
		name = i - 1
	}
	r.bridgeUnlessPresent(at, r.at(name).Value())
}

// bridgeUnlessPresent takes out IF NOT EXISTS, if that starts at i, and notes the name that it is for.
func (r *rewriter) bridgeUnlessPresent(i int, name string) {
	if !r.match(i, "IF", "NOT", "EXISTS") {
		return
	}
	if r.tree.UnlessPresent == nil {
		r.tree.UnlessPresent = map[string]bool{}
	}
	r.tree.UnlessPresent[strings.ToLower(name)] = true
	r.drop(i, 3)
}

// bridgeDrop takes IF EXISTS out of the DROP of a constraint that starts at i.
func (r *rewriter) bridgeDrop(i int) {
	at := max(r.skip(i+1, "FOREIGN", "KEY"), r.skip(i+1, "CONSTRAINT"))
	if at == i+1 || !r.match(at, "IF", "EXISTS") {
		return
	}
	if r.tree.Optional == nil {
		r.tree.Optional = map[string]bool{}
	}
	r.tree.Optional[strings.ToLower(r.at(at+2).Value())] = true
	r.drop(at, 2)
}

// bridgeDefault wraps the expression after DEFAULT in what the grammar expects
// there: a call in a column's definition, and parentheses after SET.
func (r *rewriter) bridgeDefault(i int) {
	word, altered, end := r.at(i+1).Kind == script.Word, r.match(i-1, "SET"), i+1
	switch {
	case r.match(i+1, "("), word && r.match(i+2, "("):
		end = r.closing(i)
	case r.at(i+1).Kind == script.Name:
	case !altered || !strings.HasPrefix(r.at(i+1).Keyword(), "CURRENT_"):
		return
	}
	r.edits[i], r.edits[end] = "DEFAULT "+DefaultCall+"(", r.text(end)+")"
	if altered {
		r.edits[i] = "DEFAULT ("
	}
}
