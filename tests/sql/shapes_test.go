package sql_test

import (
	"fmt"
	"slices"
	"strings"
)

// page returns the first rows of one table in an order that an index may give.
func (g *generator) page() query {
	t := pick(g, g.tables...)
	s := t.scope(t.name)
	terms := g.totalOrder(t)
	sql := "SELECT * FROM " + t.name
	if g.chance(60) {
		// Rows are compared by order only here: after an outer join MariaDB loses those with a NULL.
		sql += " WHERE " + pick(g, g.condition(s, 0), g.condition(s, 0), g.within(s, "(@intcol, @strcol) @compare (@intval, @strval)"))
	}
	return query{sql: sql + terms + g.expand(" @limit"), ordered: true, merges: t.key == nil}
}

// totalOrder returns an ORDER BY under which only equal rows tie.
func (g *generator) totalOrder(t *table) string {
	names := t.key
	if names == nil {
		for _, c := range t.columns {
			names = append(names, c.name)
		}
	}
	names = slices.Concat(slices.Repeat([]string{pick(g, t.columns...).name}, g.IntN(2)), names)
	direction := pick(g, " ASC", " DESC", " @direction")
	return g.expand(" ORDER BY " + strings.Join(names, direction+", ") + direction)
}

// tagged returns one of the ways to ask for rows with and without tags.
func (g *generator) tagged() query {
	tag := "@" + g.tables[3].columns[0].family + "val"
	if g.chance(35) {
		return query{sql: g.expand("SELECT " + pick(g, "t1.id, t1.s", "COUNT(*)", "DISTINCT a.p") +
			" FROM link a, link b, t1 WHERE a.tag = " + tag + " AND b.tag = " + tag + " AND a.p = b.p AND t1.id = a.p")}
	}
	members := "SELECT p FROM link WHERE tag " + pick(g, "= "+tag, "= "+tag, "IN ("+tag+", "+tag+")")
	if g.chance(20) {
		return query{sql: g.expand(members + " @setoperator " + members)}
	}
	return query{sql: g.expand("SELECT "+pick(g, "id, i", "COUNT(*)")+" FROM t1 WHERE ") + g.several(1, 3, pick(g, " AND ", " AND ", " OR "), func() string {
		return g.expand(pick(g, "id @not IN ("+members+")", "@not EXISTS ("+members+" AND p = t1.id)"))
	})}
}

// joinedByName returns a join with USING or a WITH, whose column names matter.
func (g *generator) joinedByName() query {
	a, b := pick(g, g.tables[:3]...), pick(g, g.tables[:3]...)
	if g.chance(50) {
		using := pick(g, "id", "i", "id, i")
		return query{sql: g.expand(fmt.Sprintf("SELECT %s, a.s, b.x FROM %s a @join %s b USING (%s) WHERE ", using, a.name, b.name, using)) + g.test(a.scope("a"))}
	}
	q := g.block(0, []string{"int", "int"})
	return query{sql: "WITH w AS (" + q.sql + ") SELECT u.c1, v.c2 FROM w u JOIN w v ON u.c2 = v.c1 WHERE u.c1 = " + g.expand("@intval")}
}

func (g *generator) read() query {
	g.aliases, g.reading = 0, true
	switch n := g.IntN(100); {
	case n < 15:
		return g.page()
	case n < 23:
		return g.tagged()
	case n < 27:
		return g.joinedByName()
	case n < 35:
		return g.report()
	case n < 42:
		return g.listing()
	case n < 60:
		return g.analytic()
	}
	return g.query(2)
}

// report groups by columns that it need not show, and filters and orders by aggregates.
func (g *generator) report() query {
	from, s := g.from(pick(g, 1, 2), 0)
	key := pick(g, s...).name
	if g.chance(50) {
		from += " WHERE " + g.condition(s, 1)
	}
	sql := g.within(s, "SELECT @intaggregate AS n, @decaggregate"+pick(g, "", " + COUNT(*)")+" AS m FROM ") + from + " GROUP BY " + key
	sql += g.within(s, pick(g, "", " HAVING n > 1", " HAVING m IS NOT NULL AND @having", " HAVING COUNT(*) >= (SELECT MIN(id) FROM t1)"))
	sql += g.within(s, " ORDER BY "+pick(g, "", "n @direction, ", "@intaggregate @direction, ")+key+" @direction"+pick(g, "", " @limit"))
	return query{sql: sql, ordered: true}
}

// listing joins with commas, and orders by columns that it does not show.
func (g *generator) listing() query {
	t := pick(g, g.tables[1:]...)
	parent, child := g.tables[0].scope("t1"), t.scope(t.name)
	a, b := g.pair(parent, child)
	s := slices.Concat(parent, child)
	shown := pick(g, child.of("int")...).name
	sql := fmt.Sprintf("SELECT t1.*, %s FROM t1, %s WHERE %s = %s AND (%s)", shown, t.name, a.name, b.name, g.condition(s, 1))
	first := pick(g, "", pick(g, s...).name+" @direction, ", "@intcol + t1.id, ")
	return query{sql: sql + g.within(s, " ORDER BY "+first+"t1.id @direction, "+shown+pick(g, "", " @limit")), ordered: true}
}
