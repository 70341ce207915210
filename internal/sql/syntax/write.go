package syntax

import "github.com/relkey/relkey/internal/sql/script"

// RowAlias is the name that INSERT ... AS gives to the new row, and perhaps to its columns.
type RowAlias struct {
	Name    string
	Columns []string
}

// bridgeWrite rewrites the clauses of a write that the grammar lacks.
func (r *rewriter) bridgeWrite() {
	at := r.skip(r.skip(0, "EXPLAIN"), "ANALYZE")
	verb := r.at(at).Keyword()
	if verb == "UPDATE" {
		r.bridgeUpdate(at)
	}
	if verb != "INSERT" && verb != "REPLACE" && verb != "DELETE" {
		return
	}
	listsRows := verb == "INSERT"
	for i := 0; i < len(r.tokens); i++ {
		switch token := r.at(i); {
		case token.Is("("):
			i = r.closing(i)
		case r.match(i-1, "."), r.match(i-1, "@"):
		case token.Is("SELECT"), token.Is("WITH"), token.Is("UPDATE"):
			listsRows = false
		case token.Is("AS") && listsRows:
			r.bridgeRowAlias(i)
		case token.Is("RETURNING"):
			// The list is read as a second statement, which Parse moves to Tree.Returning.
			r.edits[i] = "; SELECT "
			return
		}
	}
}

// bridgeUpdate puts a list of tables in parentheses if ORDER BY or LIMIT follows, which the grammar takes only then.
func (r *rewriter) bridgeUpdate(verb int) {
	first := r.skip(r.skip(verb+1, "LOW_PRIORITY"), "IGNORE")
	set := r.outermost(first, "SET")
	ordered := min(r.outermost(set, "ORDER"), r.outermost(set, "LIMIT")) < len(r.tokens)
	if ordered && r.outermost(first, ",") < set {
		r.edits[first], r.edits[set] = " ("+r.text(first), ") SET"
	}
}

// outermost returns the position of the next such word outside parentheses, or the number of tokens.
func (r *rewriter) outermost(from int, word string) int {
	for i := from; i < len(r.tokens); i++ {
		if r.match(i, word) && !r.match(i-1, ".") {
			return i
		}
		if r.match(i, "(") {
			i = r.closing(i)
		}
	}
	return len(r.tokens)
}

// bridgeRowAlias takes out AS name [(column, ...)]. If that is not what follows, the grammar will object.
func (r *rewriter) bridgeRowAlias(as int) {
	if !r.isName(as + 1) {
		return
	}
	alias, end := RowAlias{Name: r.at(as + 1).Value()}, as+2
	if r.match(end, "(") {
		for separator := "("; r.match(end, separator) && r.isName(end+1); separator = "," {
			alias.Columns = append(alias.Columns, r.at(end+1).Value())
			end += 2
		}
		if !r.match(end, ")") {
			return
		}
		end++
	}
	r.tree.RowAlias = alias
	r.drop(as, end-as)
}

func (r *rewriter) isName(i int) bool {
	token := r.at(i)
	return token.Kind == script.Word || token.Kind == script.Name || token.Kind == script.String && token.Text[0] == '"'
}
