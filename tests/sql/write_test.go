package sql_test

import (
	"fmt"
	"slices"
	"strings"
)

// forMariaDB marks text that only MariaDB is to see. A write cannot get a second
// opinion, so its rows are chosen without indexes from the start.
func forMariaDB(text string) string { return "/*<" + text + ">*/" }

var unmarked = strings.NewReplacer("/*<", " ", ">*/", " ")

// opaque keeps a condition from MariaDB's optimizer.
func opaque(condition string) string { return forMariaDB("IF(") + condition + forMariaDB(", 1, 0)") }

// write returns an INSERT, REPLACE, UPDATE or DELETE, which may well break a key.
func (g *generator) write() string {
	g.aliases, g.reading = 0, false
	t := pick(g, g.tables...)
	rows := " " + t.name + " VALUES " + g.several(1, 3, ", ", func() string { return g.row(t, 1+g.IntN(t.size+20)) })
	switch n := g.IntN(100); {
	case n < 22:
		return pick(g, "INSERT", "INSERT IGNORE") + rows
	case n < 32:
		return "REPLACE" + rows
	case n < 44:
		c := pick(g, t.columns...)
		return "INSERT" + rows + " ON DUPLICATE KEY UPDATE " + pick(g, g.assignment(t), fmt.Sprintf("%s = VALUES(%[1]s)", c.name))
	case n < 50:
		return g.copyRows(t)
	case n < 85:
		g.updated = t
		defer func() { g.updated = nil }()
		return "UPDATE " + t.name + " SET " + g.assignment(t) + g.victims(t)
	}
	return "DELETE FROM " + t.name + g.victims(t)
}

func (g *generator) assignment(t *table) string {
	order := g.Perm(len(t.columns))[:1+g.IntN(2)]
	var assignments []string
	for _, i := range order {
		c := t.columns[i]
		value := g.value(c)
		if c.family == "int" || c.family == "dec" {
			value = pick(g, value, c.name+" + 1", c.name+" - 2", g.within(t.scope(t.name), "@intcol"))
		}
		assignments = append(assignments, c.name+" = "+value)
	}
	return strings.Join(assignments, ", ")
}

// victims chooses rows. Their order is fixed, since it decides whether a key is broken on the way.
func (g *generator) victims(t *table) string {
	s := t.scope(t.name)
	if t.key != nil && g.chance(40) {
		var conditions []string
		for _, c := range t.columns {
			if slices.Contains(t.key, c.name) {
				conditions = append(conditions, c.name+" = "+g.value(c))
			}
		}
		return where(conditions)
	}
	limit := pick(g, "", " LIMIT 1", " LIMIT 3", " LIMIT 3")
	if t.key == nil && g.variants {
		limit = ""
	}
	// A sort makes MariaDB choose all rows first. Else a subquery would see the statement's own cascades.
	return " WHERE " + opaque(g.condition(s, pick(g, 0, 0, 1))) + g.totalOrder(t) + forMariaDB(", RAND()") + limit
}

func (g *generator) copyRows(t *table) string {
	items := make([]string, len(t.columns))
	for i, c := range t.columns {
		items[i] = c.name
		if c.name == "id" || c.parent {
			items[i] += pick(g, " + 3", " + 50")
		}
	}
	return fmt.Sprintf("%s INTO %s SELECT %s FROM %[2]s WHERE %[4]s%s", pick(g, "INSERT", "INSERT IGNORE", "REPLACE"),
		t.name, strings.Join(items, ", "), opaque(g.test(t.scope(t.name))), g.totalOrder(t)+map[bool]string{true: " LIMIT 4"}[t.key != nil || !g.variants])
}
