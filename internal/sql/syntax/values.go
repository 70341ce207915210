package syntax

import (
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/sql/script"
)

// MariaDB's numbers for the rows that VALUES cannot have as a query.
const (
	unequalRows = 4099
	emptyRow    = 4141
)

// rowsPerUnion keeps the unions that stand for VALUES within the limit on a compound.
const rowsPerUnion = 500

var setOperators = Words("UNION INTERSECT EXCEPT")

// bridgeValues turns each VALUES (a, b), (c, d) that is a query into (SELECT a, b UNION ALL SELECT c, d).
// After the rows of an INSERT it takes out ORDER BY and LIMIT, which MariaDB ignores there.
func (r *rewriter) bridgeValues() error {
	verb := r.at(r.skip(r.skip(0, "EXPLAIN"), "ANALYZE"))
	// The first VALUES of these that is outside parentheses has their rows.
	inserts := verb.Is("INSERT") || verb.Is("REPLACE")
	depth := 0
	for i, token := range r.tokens {
		switch {
		case token.Is("("):
			depth++
		case token.Is(")"):
			depth--
		case token.Kind != script.Word || r.match(i-1, ".") || r.match(i-1, "@"):
		case r.match(i, "ON", "DUPLICATE"):
			// From here on it is the function.
			return nil
		case token.Is("SELECT"):
			inserts = inserts && depth > 0
		case token.Is("VALUES"):
			rows, end := r.valueRows(i)
			inserted := inserts && depth == 0 && !setOperators[r.at(end).Keyword()]
			inserts = inserts && depth > 0
			if inserted && rows != nil {
				r.drop(end, r.afterLimit(r.afterOrder(end))-end)
				r.dropRowWords(rows)
			}
			if inserted || rows == nil || r.isOperand(i, end) {
				continue
			}
			if err := r.unite(i, rows); err != nil {
				return err
			}
		}
	}
	return nil
}

// dropRowWords takes out the ROW that MySQL allows before each row of an INSERT.
func (r *rewriter) dropRowWords(rows []int) {
	for _, open := range rows {
		if r.match(open-1, "ROW") {
			r.drop(open-1, 1)
		}
	}
}

// afterOrder returns the position after an ORDER BY of names and positions, if one starts at i, and else i.
func (r *rewriter) afterOrder(i int) int {
	term := r.skip(i, "ORDER", "BY")
	for term > i && (r.isName(term) || r.at(term).Kind == script.Number) {
		i = max(r.skip(term+1, "ASC"), r.skip(term+1, "DESC"))
		term = r.skip(i, ",")
	}
	return i
}

// afterLimit returns the position after a LIMIT of numbers, if one starts at i, and else i.
func (r *rewriter) afterLimit(i int) int {
	switch {
	case !r.match(i, "LIMIT") || r.at(i+1).Kind != script.Number:
		return i
	case (r.match(i+2, ",") || r.match(i+2, "OFFSET")) && r.at(i+3).Kind == script.Number:
		return i + 4
	}
	return i + 2
}

// isOperand reports whether the tokens from start to end follow SELECT, or stand beside a comma or
// an operator, where no query can be.
func (r *rewriter) isOperand(start, end int) bool {
	joins := func(token script.Token) bool {
		return token.Kind == script.Symbol && !token.Is("(") && !token.Is(")") && !token.Is(";")
	}
	return r.match(start-1, "SELECT") || joins(r.at(start-1)) || joins(r.at(end))
}

// valueRows returns where the parentheses of the rows after a VALUES open, and the position after the last.
func (r *rewriter) valueRows(values int) (rows []int, end int) {
	end = values
	for end == values || r.match(end, ",") {
		open := r.skip(end+1, "ROW")
		if !r.match(open, "(") {
			break
		}
		rows, end = append(rows, open), r.closing(open)+1
	}
	return rows, end
}

func (r *rewriter) unite(values int, rows []int) error {
	start, width, union := values, r.countItems(rows[0]), " UNION ALL "
	end := r.closing(rows[len(rows)-1]) + 1
	if r.match(values-1, "(") && r.match(end, "UNION") && !r.match(end+1, "ALL") {
		// Repeats go anyway, and a recursive query takes only one kind of union.
		union = " UNION "
	}
	for n, open := range rows {
		if r.match(open+1, ")") {
			return AtLine(r.st, fault.New(fault.ErrInvalid, "a row of VALUES is empty").Numbered(emptyRow))
		}
		if r.countItems(open) != width {
			return AtLine(r.st, fault.New(fault.ErrInvalid, "the rows of VALUES differ in length").Numbered(unequalRows))
		}
		r.drop(start, open-start)
		r.edits[open] = union + "SELECT "
		if n%rowsPerUnion == 0 {
			r.edits[open] = ")" + union + "(SELECT "
		}
		start = r.closing(open)
	}
	r.edits[rows[0]], r.edits[start] = " (SELECT ", ")"
	if len(rows) > rowsPerUnion {
		r.edits[rows[0]], r.edits[start] = " ((SELECT ", "))"
	}
	if r.match(0, "CREATE") && !r.match(values-1, "AS") && r.outermost(0, "VALUES") == values && r.outermost(0, "SELECT") > values {
		// The grammar would look for columns in the parentheses.
		r.edits[values] = "AS"
	}
	return nil
}

// countItems returns the length of the list in the parentheses that open at i.
func (r *rewriter) countItems(i int) int {
	items := 1
	for j := i + 1; j < r.closing(i); j++ {
		if r.match(j, "(") {
			j = r.closing(j)
		} else if r.match(j, ",") {
			items++
		}
	}
	return items
}
