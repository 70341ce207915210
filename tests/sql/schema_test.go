package sql_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/testkit/sqltest"
)

// families are the groups of column types in testdata/statements.txt.
var families = []string{"int", "str", "dec", "date", "big", "dbl", "bin", "time", "enum", "year"}

const gbk = "gbk_chinese_ci"

var tableNames = [...]string{"t1", "t2", "t3", "link"}

type column struct {
	name, family string
	notNull      bool
	// parent marks a column that refers to the first table's id.
	parent bool
}

type table struct {
	name    string
	columns []column
	// key is the primary key, if there is one.
	key  []string
	size int
}

// generator makes one schema, its rows, and statements about them.
type generator struct {
	*rand.Rand
	grammar sqltest.Grammar
	tables  []*table
	// variants says that rows spell equal text in different ways, such as a and A.
	variants bool
	indexed  bool
	aliases  int
	// collation is that of the tables, and zone that of the session.
	collation, zone string
	// reading says that the statement being made is a query.
	reading bool
	// negations counts the NOTs around the condition being made.
	negations int
	// updated is the table of the UPDATE being made.
	updated *table
}

func newGenerator(grammar sqltest.Grammar, seed, round uint64) *generator {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, round)), grammar: maps.Clone(grammar)}
	g.variants, g.indexed = g.chance(40), g.chance(80)
	g.grammar["collation"] = []string{pick(g, "utf8mb4_bin", "utf8mb4_bin", "utf8mb4_nopad_bin")}
	// Tests of few rounds come to each collation and zone through their seeds.
	turn := seed - 1 + round
	g.collation = []string{"utf8mb4_general_ci", "utf8mb4_unicode_ci", gbk, "utf8mb4_uca1400_ai_ci",
		"utf8mb4_general_ci", "utf8mb4_unicode_520_ci", "utf8mb4_general_ci"}[turn%7]
	g.zone = []string{"+00:00", "+00:00", "+08:00", "-03:30", "+00:00"}[turn%5]
	if g.collation == gbk {
		// MariaDB's JSON_ARRAYAGG would return GBK bytes as UTF-8, and it would refuse a union with VALUES.
		g.grammar["unicodecol"] = []string{"CONVERT(@strcol USING utf8mb4)"}
	} else {
		g.grammar["variant"] = slices.Concat(grammar["variant"], grammar["beyondgbk"])
	}
	if g.variants {
		g.grammar["strval"] = slices.Concat(grammar["strval"], g.grammar["variant"])
	}
	return g
}

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) expand(text string) string { return g.grammar.Expand(g.Rand, text, 2) }

// several joins from least to most results of item.
func (g *generator) several(least, most int, separator string, item func() string) string {
	items := make([]string, least+g.IntN(most-least+1))
	for i := range items {
		items[i] = item()
	}
	return strings.Join(items, separator)
}

// setUp returns the statements that make and fill the tables.
func (g *generator) setUp() []string {
	statements := []string{g.createTable(tableNames[0]), g.createTable(tableNames[1]), g.createTable(tableNames[2]), g.createLink(tableNames[3])}
	for _, t := range g.tables {
		// Rows that break a key are left out, the same ones on both sides.
		for id := 0; id < t.size; {
			statements = append(statements, "INSERT IGNORE INTO "+t.name+" VALUES "+g.several(4, 4, ", ", func() string {
				id++
				return g.row(t, id)
			}))
		}
	}
	return statements
}

func (g *generator) createTable(name string) string {
	t := &table{name: name, size: pick(g, 0, 4, 12, 24, 24, 40)}
	t.key = pick(g, []string{"id"}, []string{"id"}, []string{"s"}, []string{"i", "id"}, []string{"s", "i"}, []string{"x", "id"}, nil)
	if len(g.tables) == 0 {
		t.key, t.size = []string{"id"}, pick(g, 12, 24, 40, 200)
	}
	t.columns = []column{{name: "id", family: "int", notNull: true}, {name: "i", family: "int"}, {name: "s", family: "str"}}
	for _, name := range []string{"x", "y", "z"} {
		t.columns = append(t.columns, column{name: name, family: pick(g, families...)})
	}
	var parts []string
	for i := range t.columns {
		c := &t.columns[i]
		c.notNull = c.notNull || slices.Contains(t.key, c.name) || g.chance(25)
		definition := c.name + g.expand(" @"+c.family+"type")
		if c.name == "id" {
			definition = "id INT"
		}
		parts = append(parts, definition+map[bool]string{true: " NOT NULL", false: " NULL"}[c.notNull])
	}
	if len(g.tables) > 0 && g.chance(50) {
		t.columns = append(t.columns, column{name: "p", family: "int", parent: true})
		parts = append(parts, g.expand("p INT, FOREIGN KEY (p) REFERENCES t1 (id) ON DELETE @action ON UPDATE @action"))
	}
	if t.key != nil {
		parts = append(parts, "PRIMARY KEY ("+strings.Join(t.key, ", ")+")")
	}
	for n := g.IntN(5) + 1; n > 0 && g.indexed; n-- {
		parts = append(parts, g.index(t))
	}
	g.tables = append(g.tables, t)
	return fmt.Sprintf("CREATE TABLE %s (%s) COLLATE %s COMMENT='relkey: %s'",
		name, strings.Join(parts, ", "), g.collation, g.expand("@layout"))
}

func (g *generator) index(t *table) string {
	order := g.Perm(len(t.columns))
	first := t.columns[order[0]]
	columns := first.name
	if g.chance(35) {
		columns += ", " + t.columns[order[1]].name
	}
	switch kind := g.IntN(10); {
	// A second copy of the primary key would change how MariaDB counts a REPLACE.
	case kind < 1 && t.size < 100 && len(t.columns) > 2 && columns != strings.Join(t.key, ", "):
		return "UNIQUE KEY (" + columns + ")"
	case kind < 3 && slices.Equal(t.key, []string{"id"}) && first.name != "id":
		return "KEY (" + first.name + ") COMMENT 'relkey: kind=bitmap'"
	case kind < 4:
		return "KEY (" + columns + ") USING HASH"
	case kind < 7 && slices.Contains([]string{"int", "dec", "dbl", "date", "time", "year"}, first.family) && len(t.columns) > 2:
		return "KEY (" + first.name + ") COMMENT 'relkey: kind=score'"
	}
	return "KEY (" + columns + ")"
}

func (g *generator) createLink(name string) string {
	tag := column{name: "tag", family: pick(g, "int", "str"), notNull: true}
	t := &table{name: name, size: pick(g, 12, 40, 60), columns: []column{tag, {name: "p", family: "int", notNull: true, parent: true}}}
	keys := "KEY (tag), KEY (p)"
	if t.key = pick(g, nil, []string{"tag", "p"}, []string{"p", "tag"}); t.key != nil {
		keys = "PRIMARY KEY (" + strings.Join(t.key, ", ") + ")"
	}
	if g.chance(40) {
		keys += ", FOREIGN KEY (p) REFERENCES t1 (id) ON DELETE CASCADE" + pick(g, "", " ON UPDATE CASCADE")
	}
	g.tables = append(g.tables, t)
	return g.expand(fmt.Sprintf("CREATE TABLE %s (tag @%stype NOT NULL, p INT NOT NULL, %s) COLLATE %s", name, tag.family, keys, g.collation))
}

func (g *generator) row(t *table, id int) string {
	values := make([]string, len(t.columns))
	for i, c := range t.columns {
		if values[i] = g.value(c); c.name == "id" {
			values[i] = fmt.Sprint(id)
		}
	}
	return "(" + strings.Join(values, ", ") + ")"
}

func (g *generator) value(c column) string {
	switch {
	case !c.notNull && g.chance(15):
		return "NULL"
	case c.parent, c.name == "id":
		return fmt.Sprint(1 + g.IntN(14))
	}
	return g.expand("@" + c.family + "val")
}
