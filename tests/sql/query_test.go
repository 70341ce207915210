package sql_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// scope holds the columns that an expression may use, by their qualified names.
type scope []column

func (s scope) of(family string) scope {
	return slices.DeleteFunc(slices.Clone(s), func(c column) bool { return c.family != family })
}

func (t *table) scope(alias string) scope {
	s := slices.Clone(t.columns)
	for i := range s {
		s[i].name = alias + "." + s[i].name
	}
	return s
}

// within expands text with the columns of s. A family that has none there gets a typed constant.
func (g *generator) within(s scope, text string) string {
	grammar := maps.Clone(g.grammar)
	maps.Copy(grammar, map[string][]string{
		"intcol": {"(2 + 0)"}, "bigcol": {"(2 + 0)"}, "deccol": {"1.5"}, "dblcol": {"2e0"}, "strcol": {"'b'"}, "bincol": {"x'61'"},
		"datecol": {"DATE '2020-02-29'"}, "timecol": {"TIME '08:30:00'"}, "enumcol": {"'small'"}, "yearcol": {"(2000 + 0)"},
	})
	seen := map[string]bool{}
	for _, c := range s {
		if symbol := c.family + "col"; seen[symbol] {
			grammar[symbol] = append(grammar[symbol], c.name)
		} else {
			grammar[symbol], seen[symbol] = []string{c.name}, true
		}
	}
	return grammar.Expand(g.Rand, text, 2)
}

func (g *generator) alias() string {
	g.aliases++
	return fmt.Sprint("a", g.aliases)
}

// query is a SELECT with what it takes to compare its answers.
type query struct {
	sql      string
	families []string
	// ordered says that SQL fixes the order of the rows.
	ordered bool
	// merges says that any of several equal spellings of a text may come back.
	merges bool
	// single says that DISTINCT leaves at most one row, of constants.
	single bool
}

// condition returns a predicate over s with subqueries nested up to depth.
func (g *generator) condition(s scope, depth int) string {
	switch n := g.IntN(100); {
	case n < 18:
		return g.condition(s, depth) + " AND " + g.test(s)
	case n < 28:
		return "(" + g.condition(s, depth) + " OR " + g.test(s) + ")"
	case n < 32:
		g.negations++
		defer func() { g.negations-- }()
		if g.negations > 1 {
			// Under two NOTs, MariaDB gets ANY and ALL wrong.
			depth = 0
		}
		return "NOT (" + g.condition(s, depth) + ")"
	case n < 50 && depth > 0:
		return g.several(1, 2, pick(g, " AND ", " AND ", " OR "), func() string { return g.subqueryTest(s, depth-1) })
	}
	return g.test(s)
}

func (g *generator) test(s scope) string {
	if g.reading && g.chance(6) {
		return g.within(s, "@loose")
	}
	tests := g.grammar["test"]
	if g.negations == 0 && g.chance(10) {
		tests = g.grammar["rowtest"]
	}
	return g.within(s, strings.ReplaceAll(pick(g, tests...), "$", pick(g, s...).family))
}

// pair returns a column of each scope, both of one family.
func (g *generator) pair(left, right scope) (a, b column) {
	for range 20 {
		a = pick(g, left...)
		if matches := right.of(a.family); len(matches) > 0 {
			return a, pick(g, matches...)
		}
	}
	return column{name: "1", family: "int"}, column{name: "1", family: "int"}
}

// inner returns the FROM and WHERE of a subquery, and its own columns.
func (g *generator) inner(outer scope, depth int, correlated bool) (string, scope) {
	from, s := g.from(pick(g, 1, 1, 1, 2), 0)
	var conditions []string
	if correlated {
		a, b := g.pair(s, outer)
		conditions = append(conditions, a.name+pick(g, " = ", " = ", " = ", " < ", nullSafe(a))+b.name)
	}
	if g.chance(60) {
		conditions = append(conditions, "("+g.condition(s, depth)+")")
	}
	return from + where(conditions), s
}

// nullSafe avoids <=> between two YEAR columns, where MariaDB can find no rows.
func nullSafe(c column) string {
	if c.family == "year" {
		return " = "
	}
	return " <=> "
}

func where(conditions []string) string {
	if len(conditions) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(conditions, " AND ")
}

func (g *generator) subqueryTest(outer scope, depth int) string {
	kind := g.IntN(10)
	rest, s := g.inner(outer, depth, kind < 3 || g.chance(20))
	a, b := g.pair(outer, s)
	switch {
	case kind < 3:
		return g.expand("@not EXISTS (SELECT 1 FROM ") + rest + ")"
	case kind < 7:
		return a.name + g.expand(" @not IN (SELECT ") + b.name + " FROM " + rest + ")"
	case kind < 8:
		c, d := g.pair(outer, s)
		return fmt.Sprintf("(%s, %s) %s IN (SELECT %s, %s FROM %s)", a.name, c.name, g.expand("@not"), b.name, d.name, rest)
	case kind < 9:
		return g.within(outer, "@intcol ") + pick(g, "> ALL", "<= ALL", "< ANY", "= ANY", "<> ALL") + g.within(s, " (SELECT @intcol FROM ") + rest + ")"
	}
	return g.within(outer, "@intcol @compare ") + g.scalar(s, rest)
}

// scalar returns a subquery that gives at most one integer.
func (g *generator) scalar(s scope, rest string) string {
	if g.chance(30) {
		return g.within(s, "(SELECT @intcol FROM ") + rest + g.expand(" ORDER BY 1 @direction LIMIT 1)")
	}
	return g.within(s, "(SELECT "+pick(g, "COUNT(*)", "MAX(@intcol)", "MIN(@intcol)")+" FROM ") + rest + ")"
}

// source returns a table or a derived table, and its columns.
func (g *generator) source(depth int) (string, scope) {
	alias := g.alias()
	if depth > 0 && g.chance(15) {
		if q := g.query(depth - 1); !q.merges || !g.variants {
			return "(" + q.sql + ") " + alias, q.table().scope(alias)
		}
	}
	t := pick(g, g.tables...)
	// If a subquery reads the updated table, MariaDB can compute a row from another's values.
	for t == g.updated {
		t = pick(g, g.tables...)
	}
	if !g.reading {
		return t.name + " " + alias + forMariaDB("USE INDEX ()"), t.scope(alias)
	}
	return t.name + " " + alias, t.scope(alias)
}

func (q query) table() *table {
	t := &table{}
	for i, family := range q.families {
		t.columns = append(t.columns, column{name: fmt.Sprint("c", i+1), family: family})
	}
	return t
}

func (g *generator) from(tables, depth int) (string, scope) {
	text, s := g.source(depth)
	for range tables - 1 {
		next, columns := g.source(depth)
		if tables == 2 && depth > 0 && g.chance(12) {
			next, columns = g.from(2, 0)
			next = "(" + next + ")"
		}
		a, b := g.pair(s, columns)
		s = slices.Concat(s, columns)
		on := a.name + " = " + b.name
		switch n := g.IntN(10); {
		case n < 3:
			on += " AND " + g.test(s)
		case n < 4 && depth > 1 && g.chance(50):
			on += " AND " + g.subqueryTest(s, 0)
		case n < 4 && tables == 2:
			on = pick(g, a.name+" < "+b.name, a.name+nullSafe(a)+b.name, on+" OR "+g.test(s))
		}
		text += g.expand(" @join ") + next + " ON " + on
	}
	return text, s
}

var qualified = regexp.MustCompile(`\ba\d+\.`)

// block returns one SELECT without ORDER BY. If want is not nil, it gives the families of the columns.
func (g *generator) block(depth int, want []string) query {
	from, s := g.from(pick(g, 1, 1, 1, 2, 2, 3), depth)
	if g.chance(80) {
		from += " WHERE " + g.condition(s, depth)
	}
	q := query{families: want}
	for n := 1 + g.IntN(3); want == nil && n > 0; n-- {
		q.families = append(q.families, pick(g, s...).family)
	}
	grouped, distinct := g.chance(25), g.chance(15)
	var items, groups []string
	for i, family := range q.families {
		item := g.within(s, pick(g, "@"+family+"col", "@"+family+"col", "@"+family))
		switch {
		case grouped && g.grammar[family+"aggregate"] != nil && g.chance(60):
			item = g.within(s, "@"+family+"aggregate")
		case grouped:
			groups = append(groups, fmt.Sprint(i+1))
		case family == "int" && depth > 0 && g.chance(10):
			rest, inner := g.inner(s, depth-1, true)
			item = g.scalar(inner, rest)
		}
		items = append(items, fmt.Sprintf("%s AS c%d", item, i+1))
	}
	q.sql = "SELECT " + map[bool]string{true: "DISTINCT "}[distinct] + strings.Join(items, ", ") + " FROM " + from
	if groups != nil {
		q.sql += " GROUP BY " + strings.Join(groups, ", ")
	}
	if grouped && g.chance(30) {
		q.sql += g.within(s, " HAVING @having")
	}
	q.merges = grouped || distinct
	q.single = distinct && !qualified.MatchString(strings.Join(items, ", "))
	return q
}

// query returns a block or a set operation, perhaps in the order of all its columns.
func (g *generator) query(depth int) query {
	q := g.block(depth, nil)
	for operator := range strings.FieldsSeq(pick(g, "", "", "", "", "", "", "", "@setoperator", "@setoperator", "@chained @chained")) {
		q.sql += g.expand(" "+operator+" ") + g.block(0, q.families).sql
		q.merges = true
	}
	if g.chance(40) {
		var terms []string
		for _, i := range g.Perm(len(q.families)) {
			terms = append(terms, g.expand(fmt.Sprint(pick(g, "", "c"), i+1, " @direction")))
		}
		limit := g.expand(pick(g, "", " @limit"))
		// There MariaDB ignores an offset.
		if q.single && (strings.Contains(limit, ",") || strings.Contains(limit, "OFFSET")) {
			limit = ""
		}
		q.sql += " ORDER BY " + strings.Join(terms, ", ") + limit
		q.ordered, q.merges = true, true
	}
	return q
}
