package sql_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/sqltest"
)

// The generator's statements are run with views in place of their tables and derived tables.
func TestViewsMatchMariaDB(t *testing.T) {
	grammar := sqltest.ReadGrammar(t, "testdata/statements.txt")
	seed := sqltest.Setting(t, "RELKEY_TEST_SEED", 1)
	for round := range max(1, sqltest.Setting(t, "RELKEY_TEST_QUERIES", 500)/queriesPerSchema/4) {
		t.Run(fmt.Sprint("schema", round), func(t *testing.T) {
			g, p := newGenerator(grammar, uint64(seed), uint64(round)), newPair(t, servertest.Redis(t))
			p.tables = tableNames[:]
			for _, statement := range g.setUp() {
				p.mustWrite(statement)
			}
			for _, table := range g.tables {
				last := table.columns[len(table.columns)-1].name
				p.mustWrite(fmt.Sprintf("CREATE VIEW all_%s AS SELECT * FROM %[1]s", table.name))
				p.mustWrite(fmt.Sprintf("CREATE VIEW some_%s AS SELECT * FROM all_%[1]s WHERE %s IS NOT NULL WITH CHECK OPTION",
					table.name, last))
			}
			for range queriesPerSchema {
				if g.chance(25) {
					// Both sides may refuse it.
					_ = p.write(throughView(g.write(), pick(g, "all_", "some_")))
					p.compareTables(g)
				}
				p.readThroughViews(g, g.read())
			}
		})
	}
}

var (
	insertedTable = regexp.MustCompile(`^(INSERT|INSERT IGNORE) (t\d|link) VALUES`)
	updatedTable  = regexp.MustCompile(`^UPDATE (t\d|link) SET`)
	deletedTable  = regexp.MustCompile(`^DELETE FROM (t\d|link) `)
	readTable     = regexp.MustCompile(`\b(t\d|link) a\d+\b`)
	derivedTable  = regexp.MustCompile(`(FROM|JOIN) \(+SELECT `)
	aliasAfter    = regexp.MustCompile(`^ a\d+\b`)
)

func throughView(write, prefix string) string {
	if !strings.Contains(write, "ON DUPLICATE") {
		write = insertedTable.ReplaceAllString(write, "$1 "+prefix+"$2 VALUES")
	}
	// MariaDB refuses a subquery on the table behind the view.
	if found := deletedTable.FindStringSubmatch(write); found != nil && !strings.Contains(write, "SELECT") {
		return strings.ReplaceAll(write, found[1], prefix+found[1])
	}
	return updatedTable.ReplaceAllString(write, "UPDATE "+prefix+"$1 $1 SET")
}

// readThroughViews compares a query's answers once views stand for parts of it. MariaDB
// merges some views wrongly, so its answer to the query as it was also counts.
func (p *pair) readThroughViews(g *generator, q query) {
	text := readTable.ReplaceAllStringFunc(q.sql, func(table string) string { return pick(g, "", "all_") + table })
	text = p.derivedAsViews(text)
	if !q.ordered && g.chance(50) && p.createView("whole", text) {
		text = "SELECT * FROM whole"
	}
	p.asked++
	want, wantErr := sqltest.Ask(p.Context(), p.mariadb, text)
	got, err := p.ask(text, g.chance(30))
	if err == nil && wantErr == nil && difference(q.canonical(got), q.canonical(want)) == nil || !p.read(q, false) {
		return
	}
	plain, plainErr := p.ask(q.sql, false)
	if wrong := difference(q.canonical(got), q.canonical(plain)); wrong != nil || (err == nil) != (plainErr == nil) {
		p.Errorf("%s\nas %s\n%v; errors: %v, and MariaDB's %v", q.sql, text, wrong, err, wantErr)
	}
}

// derivedAsViews makes a view of each derived table, from the last, so that views read views.
func (p *pair) derivedAsViews(text string) string {
	for before := len(text); ; {
		found := derivedTable.FindAllStringIndex(text[:before], -1)
		if found == nil {
			return text
		}
		before = found[len(found)-1][0]
		start := found[len(found)-1][1] - len("(SELECT ")
		end := start + 1
		for depth := 1; depth > 0 && end < len(text); end++ {
			depth += map[byte]int{'(': 1, ')': -1}[text[end]]
		}
		alias := aliasAfter.FindString(text[end:])
		if name := "v_" + strings.TrimSpace(alias); alias != "" && p.createView(name, text[start+1:end-1]) {
			text = text[:start] + name + text[end:]
		}
	}
}

// createView reports false for a query that cannot be one, as when it repeats a column's name.
func (p *pair) createView(name, text string) bool {
	statement := "CREATE OR REPLACE VIEW " + name + " AS " + text
	if _, err := p.mariadb.ExecContext(p.Context(), statement); err != nil {
		return false
	}
	p.mustWrite(statement)
	return true
}
