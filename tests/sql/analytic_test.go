package sql_test

import (
	"fmt"
	"slices"
	"strings"
)

// analytic returns a query with a window, a rollup, a recursion, variables, JSON_TABLE, a list of a group's
// values, VALUES or version comments.
func (g *generator) analytic() query {
	return pick(g, g.windowed, g.windowed, g.windowedInOrder, g.windowedInOrder, g.windowedGroups,
		g.rolledUp, g.rolledUp, g.recursive, g.recursive, g.numbered, g.listed, g.fetched, g.unnested, g.tabulated, g.versioned)()
}

// filtered returns a FROM of one or two tables with perhaps a WHERE, and its columns.
func (g *generator) filtered() (string, scope) {
	from, s := g.from(pick(g, 1, 1, 2), 0)
	if g.chance(50) {
		from += " WHERE " + g.condition(s, 1)
	}
	return from, s
}

// first returns the same for the first table, whose id orders its rows.
func (g *generator) first() (string, scope) {
	s := g.tables[0].scope("t1")
	return "t1" + pick(g, "", " WHERE "+g.condition(s, 0)), s
}

func (g *generator) partitionBy(s scope) string {
	return pick(g, "", "PARTITION BY "+pick(g, s...).name, "PARTITION BY "+pick(g, s...).name+", @intcol % 2")
}

// windowed uses the functions and frames whose results do not depend on the order of ties.
func (g *generator) windowed() query {
	from, s := g.filtered()
	// With a third window, or beside one that has no order, MariaDB can leave out a sort that one of them needs.
	count := pick(g, 1, 2)
	calls := g.several(count, count, ", ", func() string {
		order := " ORDER BY " + pick(g, s...).name + " @direction"
		orders := []string{order, order + " @peerframe", ""}
		if count > 1 {
			orders = orders[:2]
		}
		number := pick(g, slices.Concat(s.of("int"), s.of("dec"))...).name
		return pick(g,
			"@ranking OVER ("+g.partitionBy(s)+order+")",
			"@windowaggregate OVER ("+g.partitionBy(s)+pick(g, orders...)+")",
			"@windowaggregate OVER ("+g.partitionBy(s)+" ORDER BY "+number+" @direction RANGE @frame)") +
			" AS " + g.alias()
	})
	// Beside other windows, MariaDB can take a percentile of rows that it has not sorted.
	if g.chance(15) {
		calls = "@percentile OVER (" + g.partitionBy(s) + ")"
	}
	return query{sql: g.within(s, "SELECT "+pick(g, "", "", "DISTINCT ")+"@intcol, "+calls+" FROM ") + from, merges: true}
}

// windowedInOrder uses those that count rows, in a named window without ties.
func (g *generator) windowedInOrder() query {
	from, s := g.first()
	call := func() string {
		return pick(g, "@counting OVER w", "@counting OVER w", "@picking OVER (w ROWS @frame)", "@windowaggregate OVER (w ROWS @frame)")
	}
	window := g.partitionBy(s) + " ORDER BY " + pick(g, "", pick(g, s...).name+" @direction, ") + "t1.id @direction"
	sql := g.within(s, "SELECT t1.id, ROW_NUMBER() OVER w AS n, "+call()+" AS c1, "+call()+" AS c2 FROM ") + from +
		g.within(s, " WINDOW w AS ("+window+")")
	if g.chance(30) {
		sql = "SELECT * FROM (" + sql + g.expand(") d WHERE n <= 2 AND id @compare @intval")
	}
	return query{sql: sql + g.expand(" ORDER BY n, id"+pick(g, "", " @limit")), ordered: true, merges: true}
}

func (g *generator) windowedGroups() query {
	from, s := g.filtered()
	key := pick(g, s...).name
	// With COUNT(DISTINCT) here and a HAVING, MariaDB loses the groups of a join.
	measure := pick(g, "COUNT(*)", "MAX(@int)", "SUM(@dec)")
	calls := "@ranking OVER (ORDER BY " + measure + " @direction), SUM(COUNT(*)) OVER (ORDER BY " + key + " ROWS @frame)"
	rest := g.within(s, " GROUP BY "+key+pick(g, "", " HAVING @having"))
	return query{sql: g.within(s, "SELECT COUNT(*), "+calls+" FROM ") + from + rest}
}

func (g *generator) rolledUp() query {
	from, s := g.filtered()
	// In a join, MariaDB sorts the groups of a rollup by the text of an ENUM.
	s = slices.DeleteFunc(s, func(c column) bool { return c.family == "enum" })
	var keys, terms []string
	for _, i := range g.Perm(len(s))[:min(len(s), 1+g.IntN(3))] {
		keys, terms = append(keys, s[i].name), append(terms, s[i].name+pick(g, "", "", " DESC"))
	}
	sql := g.within(s, "SELECT "+strings.Join(keys, ", ")+", @intaggregate, @decaggregate FROM ") + from
	sql += g.within(s, " GROUP BY "+strings.Join(terms, ", ")+" WITH ROLLUP"+pick(g, "", "", " HAVING @having", " @limit"))
	return query{sql: sql, ordered: true, merges: true}
}

// recursive walks from row to row of a table, with UNION until nothing is new, or for a few rounds.
func (g *generator) recursive() query {
	t := pick(g, g.tables[:3]...)
	s := t.scope("e")
	union, depth := "UNION", "0"
	if t == g.tables[0] && g.chance(50) {
		union, depth = "UNION ALL", "depth + 1"
	}
	anchor := g.within(s, "SELECT CAST(@intcol AS SIGNED), 0 FROM "+t.name+" e WHERE ") + g.condition(s, 0)
	step := g.within(s, fmt.Sprintf("SELECT %s, %s FROM %s", pick(g, "e.i", "e.id + 1", "@intcol % 7"), depth,
		pick(g, "r JOIN "+t.name+" e ON e.id = r.n", t.name+" e JOIN r ON e.id = r.n", "r LEFT JOIN "+t.name+" e ON e.id = r.n")))
	step += " WHERE depth < 4" + pick(g, "", " AND ("+g.condition(s, 1)+")")
	use := pick(g, "SELECT * FROM r", "SELECT depth, COUNT(*), SUM(n) FROM r GROUP BY depth",
		"SELECT id FROM t1 WHERE id @not IN (SELECT n FROM r)", "SELECT t1.id, r.depth FROM t1 @join r ON r.n = t1.i")
	return query{sql: fmt.Sprintf("WITH RECURSIVE r (n, depth) AS (%s %s %s) %s", anchor, union, step, g.expand(use))}
}

// numbered counts and sums in variables. Their names are in upper case, which the grammar leaves alone.
func (g *generator) numbered() query {
	from, s := g.first()
	rows := g.within(s, "(SELECT t1.id, @intcol AS v FROM ") + from + g.expand(" ORDER BY v @direction, t1.id LIMIT 1000) d")
	return query{sql: "SELECT id, CAST(@N := @N + 1 AS SIGNED), CAST(@R := IF(@V = v, @R, @N) AS SIGNED), @V := v FROM " +
		rows + ", (SELECT @N := 0, @R := 0, @V := 77) start"}
}

func (g *generator) listed() query {
	from, s := g.first()
	return query{sql: g.within(s, "SELECT @listing AS c1, @listing AS c2 FROM ") + from + pick(g, "", " GROUP BY t1.i")}
}

// unnested takes apart a document that is made from each row.
func (g *generator) unnested() query {
	s := g.tables[0].scope("t1")
	table := g.within(s, "JSON_TABLE(@document, '$[*]' COLUMNS (n FOR ORDINALITY, v INT PATH '$' @fallback, @jsoncolumn)) j")
	rest := pick(g, ", "+table+" WHERE "+g.test(s), " LEFT JOIN "+table+g.expand(" ON v @compare @intval"),
		" JOIN "+table+g.expand(" ON n > 1 @join t1 other ON other.id = v"))
	return query{sql: "SELECT t1.id, j.* FROM t1" + rest}
}

func (g *generator) fetched() query {
	from, s := g.filtered()
	return query{sql: g.within(s, "SELECT @intcol AS c FROM ") + from + g.expand(" ORDER BY c @direction @fetch"), ordered: true}
}

// tabulated has VALUES in the place of a SELECT.
func (g *generator) tabulated() query {
	from, s := g.filtered()
	family := pick(g, "int", "dec", "str")
	// MariaDB names the columns by the first row's values, and refuses two of one name.
	rows := "VALUES " + g.several(1, 4, ", ", func() string { return g.expand("(@intval + 0, @" + family + "val)") })
	pair := g.within(s, "@intcol, @"+strings.Replace(family, "str", "unicode", 1)+"col")
	return query{merges: true, sql: pick(g,
		"SELECT "+pair+" FROM "+from+g.expand(" @chained ")+rows,
		rows+g.expand(" @chained SELECT ")+pair+" FROM "+from,
		"SELECT ("+pair+") IN ("+rows+") FROM "+from,
		"WITH v (n, x) AS ("+rows+g.expand(") SELECT t1.id, v.x FROM t1 @join v ON v.n = t1.i"))}
}

func (g *generator) versioned() query {
	s := g.tables[0].scope("t1")
	return query{sql: g.within(s, "SELECT id /*@version , @int */ FROM t1 WHERE id > 0 /*@version AND @intcol IN (1, @intval) */")}
}
