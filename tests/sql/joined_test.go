package sql_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/sqltest"
)

// Writes through joins, with IGNORE and with RETURNING, on the schemas of TestStatementsMatchMariaDB.
func TestWriteFormsMatchMariaDB(t *testing.T) {
	const writesPerSchema = 40
	grammar := sqltest.ReadGrammar(t, "testdata/statements.txt")
	seed := sqltest.Setting(t, "RELKEY_TEST_SEED", 1)
	for round := range sqltest.Setting(t, "RELKEY_TEST_QUERIES", 500) / (4 * writesPerSchema) {
		t.Run(fmt.Sprint("schema", round), func(t *testing.T) {
			g, p := newGenerator(grammar, uint64(seed), uint64(round)), newPair(t, servertest.Redis(t))
			p.tables = tableNames[:]
			for _, statement := range g.setUp() {
				p.mustWrite(statement)
			}
			for range writesPerSchema {
				inTransaction := g.chance(20)
				if inTransaction {
					p.mustWrite("BEGIN")
					_ = p.write(g.write()) // Both sides may refuse any of these.
				}
				p.writeInForm(g)
				if inTransaction {
					p.mustWrite(pick(g, "COMMIT", "ROLLBACK"))
				}
				p.compareTables(g)
			}
		})
	}
}

func (p *pair) writeInForm(g *generator) {
	g.aliases, g.reading = 0, false
	t := pick(g, g.tables...)
	switch n := g.IntN(100); {
	case n < 40:
		_ = p.write(g.joinedUpdate(t))
	case n < 52:
		_ = p.write(g.joinedDelete(t))
	case n < 64:
		_ = p.write(g.ignoringUpdate(t))
	case n < 68:
		_ = p.write("DELETE IGNORE FROM " + t.name + g.victims(t))
	case n < 76:
		p.askBoth("DELETE FROM " + t.name + g.victims(t) + g.returning(t))
	default:
		rows := g.several(1, 4, ", ", func() string { return g.row(t, 1+g.IntN(t.size+20)) })
		verb, tail := pick(g, "INSERT ", "INSERT IGNORE ", "REPLACE "), ""
		if verb == "INSERT " && g.chance(60) {
			tail = " ON DUPLICATE KEY UPDATE " + g.assignment(t)
		}
		p.askBoth(verb + t.name + " VALUES " + rows + tail + g.returning(t))
	}
}

// ignoringUpdate leaves the parents' ids alone: IGNORE does not excuse a cascade that MariaDB cannot carry out.
func (g *generator) ignoringUpdate(t *table) string {
	g.updated = t
	defer func() { g.updated = nil }()
	set := g.assignment(t)
	for t == g.tables[0] && strings.Contains(set, "id = ") {
		set = g.assignment(t)
	}
	return "UPDATE IGNORE " + t.name + " SET " + set + g.victims(t)
}

func (g *generator) returning(t *table) string {
	s := t.scope(t.name)
	return " RETURNING " + pick(g, "*", pick(g, s...).name, g.within(s, "@int, @str"))
}

// join returns a join of t, as w, with another table or a derived one, as o, and the conditions for WHERE.
// With unique set, a row of w meets at most one of o.
func (g *generator) join(t, other *table, unique bool) (tables string, conditions []string) {
	own, others := t.scope("w"), other.scope("o")
	a, b := g.pair(own, others)
	if unique {
		a, b = pick(g, own.of("int")...), others[0]
	}
	left, right := t.name+" w"+forMariaDB("USE INDEX ()"), other.name+" o"+forMariaDB("USE INDEX ()")
	if other == t {
		right = "(SELECT * FROM " + other.name + " LIMIT 9999) o"
	}
	on := a.name + " = " + b.name
	conditions = []string{opaque(g.test(slices.Concat(own, others)))}
	switch g.IntN(5) {
	case 0:
		return left + ", " + right, append(conditions, on)
	case 1:
		return left + " LEFT JOIN " + right + " ON " + on, conditions
	case 2:
		return right + " LEFT JOIN " + left + " ON " + on, conditions
	}
	return left + " JOIN " + right + " ON " + on, conditions
}

// joinedUpdate changes no key, and gives values that do not depend on the order of the joined rows.
func (g *generator) joinedUpdate(t *table) string {
	other, unique := pick(g, g.tables...), g.chance(50)
	if unique {
		other = g.tables[0]
	}
	tables, conditions := g.join(t, other, unique)
	c := t.plainColumn(g)
	value := g.value(c)
	if sources := other.scope("o").of(c.family); unique && len(sources) > 0 && c.family == "int" {
		value = "COALESCE(" + pick(g, sources...).name + ", 1)"
	} else if c.family == "int" && g.chance(50) {
		value = "w." + c.name + " + 1000"
	}
	set := "w." + c.name + " = " + value
	// MariaDB may change a row while it still looks for the row's partners.
	rest, second := tables+where(conditions), other.plainColumn(g)
	joinsBy := strings.Contains(rest, "w."+c.name) || strings.Contains(rest, "o."+second.name)
	if other != t && !unique && !joinsBy && !c.parent && !second.parent {
		set += ", o." + second.name + " = " + g.value(second)
	}
	return "UPDATE " + tables + " SET " + set + where(conditions)
}

// plainColumn returns a column that is neither the id nor in the primary key, if there is one.
func (t *table) plainColumn(g *generator) column {
	plain := slices.DeleteFunc(slices.Clone(t.columns), func(c column) bool { return c.name == "id" || slices.Contains(t.key, c.name) })
	if len(plain) == 0 {
		return t.columns[0]
	}
	return pick(g, plain...)
}

// joinedDelete keeps the first table apart from the others, since MariaDB would cascade while it reads them.
func (g *generator) joinedDelete(t *table) string {
	other := pick(g, g.tables...)
	if t == g.tables[0] {
		other = t
	}
	tables, conditions := g.join(t, other, false)
	targets := "w"
	if other != t && other != g.tables[0] {
		targets = pick(g, "w", "w, o", "o.*, w")
	}
	if g.chance(30) {
		return "DELETE FROM " + targets + " USING " + tables + where(conditions)
	}
	return "DELETE " + targets + " FROM " + tables + where(conditions)
}
