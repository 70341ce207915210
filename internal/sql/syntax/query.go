package syntax

import (
	"fmt"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/sql/script"
)

// These functions carry parts of queries that the grammar lacks.
const (
	// ArrayCall holds a GROUP_CONCAT that stands for JSON_ARRAYAGG.
	ArrayCall = "relkey_array"
	// LimitCall holds an aggregate, its LIMIT and perhaps its OFFSET, and SkipCall one with LIMIT offset, count.
	LimitCall = "relkey_limit"
	SkipCall  = "relkey_skip"
	// TiesCall ends the ORDER BY of a query that has FETCH ... WITH TIES.
	TiesCall = "relkey_ties"
)

// bridgeQueries rewrites what the grammar lacks in queries, wherever they stand.
func (r *rewriter) bridgeQueries() error {
	r.bridgeWindows()
	depth := 0
	for i, token := range r.tokens {
		var err error
		switch {
		case token.Is("("):
			depth++
			r.bridgeDerivedColumns(i)
		case token.Is(")"):
			depth--
		case token.Is("@") && !r.match(i-1, "@") && (depth > 0 || !r.match(0, "SET") || i > 1 && !r.match(i-1, ",")):
			r.noteAssignment(i)
		case token.Kind != script.Word || r.match(i-1, ".") || r.match(i-1, "@"):
		case r.match(i, "GROUP_CONCAT", "("), r.match(i, "JSON_ARRAYAGG", "("):
			r.bridgeListing(i)
		case r.match(i, "JSON_TABLE", "(") && r.find(i+1, "COLUMNS") >= 0:
			err = r.bridgeJSONTable(i)
		case token.Is("MATCH"):
			r.bridgeMatch(i)
		case r.match(i, "INTO", "@") && depth == 0:
			r.bridgeInto(i)
		case r.startsOffset(i), r.startsFetch(i) && !r.startsOffset(i-3):
			err = r.bridgeFetch(i)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// bridgeDerivedColumns turns MySQL's (query) alias (a, b), if that opens at i, into a WITH that names the columns.
func (r *rewriter) bridgeDerivedColumns(i int) {
	source := r.match(i-1, "FROM") || r.match(i-1, "JOIN") || r.match(i-1, ",")
	if !source || !r.match(i+1, "SELECT") && !r.match(i+1, "VALUES") && !r.match(i+1, "WITH") {
		return
	}
	end := r.closing(i)
	alias := r.skip(end+1, "AS")
	if !r.isName(alias) || !r.match(alias+1, "(") || slices.Contains(Keywords(), r.at(alias).Keyword()) {
		return
	}
	var names []string
	next := alias + 1
	for separator := "("; r.match(next, separator) && r.isName(next+1); separator = "," {
		names, next = append(names, r.text(next+1)), next+2
	}
	if names == nil || !r.match(next, ")") {
		return
	}
	list := strings.Join(names, ", ")
	r.edits[i] = fmt.Sprintf("(WITH %s (%s) AS (", r.text(alias), list)
	r.edits[end] = fmt.Sprintf(") SELECT %s FROM %s)", list, r.text(alias))
	r.drop(alias+1, next-alias)
}

// bridgeMatch puts MATCH ... AGAINST in parentheses, since the grammar takes no operator behind it.
// It does the same for the columns, which MariaDB writes bare in a view.
func (r *rewriter) bridgeMatch(i int) {
	against := r.closing(i) + 1
	bare := !r.match(i+1, "(")
	if bare {
		against = i + 2
		for r.match(against, ".") || r.match(against, ",") {
			against += 2
		}
	}
	if !r.match(against, "AGAINST", "(") {
		return
	}
	r.edits[i], r.edits[r.closing(against)] = "(MATCH", "))"
	if bare {
		r.edits[i], r.edits[against] = "(MATCH (", ") AGAINST"
	}
}

// variableAt returns the name of the user variable whose @ is token i, and the position after it.
func (r *rewriter) variableAt(i int) (name string, end int) {
	end = i + 1
	if kind := r.at(end).Kind; kind == script.Name || kind == script.String {
		return strings.ToLower(r.at(end).Value()), end + 1
	}
	for ; r.at(end).Offset == r.at(end-1).End(); end++ {
		if token := r.at(end); token.Kind != script.Word && token.Kind != script.Number && !token.Is(".") {
			break
		}
		name += r.at(end).Text
	}
	return strings.ToLower(name), end
}

func (r *rewriter) noteAssignment(i int) {
	if name, end := r.variableAt(i); r.match(end, ":", "=") {
		if r.tree.Assigned == nil {
			r.tree.Assigned = map[string]bool{}
		}
		r.tree.Assigned[name] = true
	}
}

// bridgeInto takes INTO @a, @b out of a query.
func (r *rewriter) bridgeInto(i int) {
	if r.tree.Into != nil || !r.match(0, "SELECT") && !r.match(0, "WITH") && !r.match(0, "(") {
		return
	}
	end := i
	for end == i || r.match(end, ",", "@") {
		var name string
		name, end = r.variableAt(end + 1)
		if name == "" {
			return
		}
		r.tree.Into = append(r.tree.Into, name)
	}
	r.drop(i, end-i)
}

// find returns the position of a word in the parentheses that open at i, outside any inner ones, or -1.
func (r *rewriter) find(i int, word string) int {
	for j := i + 1; j < r.closing(i); j++ {
		if r.match(j, word) {
			return j
		} else if r.match(j, "(") {
			j = r.closing(j)
		}
	}
	return -1
}

// bridgeListing rewrites JSON_ARRAYAGG, and a LIMIT in it or in GROUP_CONCAT.
func (r *rewriter) bridgeListing(i int) {
	end := r.closing(i)
	if r.match(end+1, "OVER") {
		return
	}
	opening, closing := "GROUP_CONCAT(", ")"
	if r.match(i, "JSON_ARRAYAGG") {
		opening, closing = ArrayCall+"("+opening, "))"
	}
	if limit := r.find(i+1, "LIMIT"); limit >= 0 {
		call := LimitCall
		if r.match(limit+2, ",") {
			call = SkipCall
		} else if r.match(limit+2, "OFFSET") {
			r.edits[limit+2] = ","
		}
		r.edits[limit] = closing + ","
		opening, closing = call+"("+opening, ")"
	}
	r.edits[i], r.edits[i+1], r.edits[end] = opening, "", closing
}

func (r *rewriter) isRows(i int) bool { return r.match(i, "ROWS") || r.match(i, "ROW") }

func (r *rewriter) startsOffset(i int) bool {
	return r.match(i, "OFFSET") && (r.at(i+1).Kind == script.Number || r.match(i+1, "?")) && r.isRows(i+2)
}

func (r *rewriter) startsFetch(i int) bool {
	return r.match(i, "FETCH", "FIRST") || r.match(i, "FETCH", "NEXT")
}

// bridgeFetch turns [OFFSET a ROWS] [FETCH FIRST [b] ROWS ONLY] into LIMIT a, b.
func (r *rewriter) bridgeFetch(start int) error {
	i := start
	if r.match(start, "OFFSET") {
		r.edits[i], r.edits[i+2] = "LIMIT", ","
		i += 3
		if !r.startsFetch(i) {
			r.edits[i-1] = ", 18446744073709551615"
			return nil
		}
	}
	rows := i + 2
	if !r.isRows(rows) {
		rows++
	}
	end := max(r.skip(rows+1, "ONLY"), r.skip(rows+1, "WITH", "TIES"))
	if !r.isRows(rows) || end == rows+1 {
		return Unexpected(r.st, r.at(rows).Offset)
	}
	r.drop(i, 2)
	r.drop(rows, end-rows)
	r.edits[start] = "LIMIT"
	if rows == i+2 {
		r.edits[rows] = "1"
	}
	if !r.match(end-1, "TIES") {
		return nil
	}
	if !r.followsOrder(start) {
		return AtLine(r.st, fault.New(fault.ErrInvalid, "WITH TIES needs ORDER BY").Numbered(4180))
	}
	r.edits[start] = ", " + TiesCall + "() LIMIT"
	return nil
}

// followsOrder reports whether an ORDER BY ends before token i.
func (r *rewriter) followsOrder(i int) bool {
	depth := 0
	for j := i - 1; j >= 0 && depth >= 0; j-- {
		switch {
		case r.match(j, ")"):
			depth++
		case r.match(j, "("):
			depth--
		case depth == 0 && (r.match(j, "ORDER", "BY") || r.match(j, "SELECT")):
			return r.match(j, "ORDER")
		}
	}
	return false
}
