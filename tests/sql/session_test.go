package sql_test

import (
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/sqltest"
)

// Statements that leave something in their session or read it, on the schemas of TestStatementsMatchMariaDB.
func TestSessionsMatchMariaDB(t *testing.T) {
	grammar := sqltest.ReadGrammar(t, "testdata/statements.txt")
	maps.Copy(grammar, sqltest.ReadGrammar(t, "testdata/sessions.txt"))
	seed := sqltest.Setting(t, "RELKEY_TEST_SEED", 1)
	for round := range max(1, sqltest.Setting(t, "RELKEY_TEST_QUERIES", 500)/queriesPerSchema/3) {
		t.Run(fmt.Sprint("schema", round), func(t *testing.T) {
			redis, database := servertest.Redis(t), servertest.MariaDB(t)
			g, p := newGenerator(grammar, uint64(seed), uint64(round)), pairWith(t, redis, database)
			p.tables = tableNames[:]
			p.teachZone(1, "Europe/Berlin")
			p.teachZone(2, "America/New_York")
			p.mustWrite(append(g.setUp(), g.expand("@tally"))...)
			d := p.openDrivers(redis, database, g.zone)
			for range queriesPerSchema {
				g.aliases, g.reading = 0, true
				pick(g, p.script, p.script, p.script, p.script, p.script, p.script, p.script, p.script, d.several,
					p.countFound, p.selectInto, p.prepare, p.prepare, p.upsertByAlias, p.copyQuery, p.rename)(g)
			}
		})
	}
}

func (p *pair) script(g *generator) {
	for statement := range strings.SplitSeq(g.within(g.tables[0].scope("t1"), "@script"), "; ") {
		switch verb, _, _ := strings.Cut(statement, " "); verb {
		case "SELECT", "WITH", "SHOW":
			p.askBoth(statement)
		case "ALTER":
			p.alter(statement, statement)
		default:
			_ = p.write(statement) // Both sides may refuse it.
		}
	}
}

var lastLimit = regexp.MustCompile(` LIMIT [\d, ]+( OFFSET \d+)?$`)

func (p *pair) countFound(g *generator) {
	q := pick(g, g.page, g.report, g.listing, func() query { return g.query(1) })()
	unlimited := lastLimit.ReplaceAllString(q.sql, "")
	q.sql = strings.Replace(q.sql, "SELECT ", "SELECT SQL_CALC_FOUND_ROWS ", 1)
	p.history = append(p.history, q.sql)
	if !p.read(q, g.chance(30)) {
		return
	}
	const found = "SELECT FOUND_ROWS()"
	p.asked++
	got, err := p.ask(found, false)
	want, wantErr := sqltest.Ask(p.Context(), p.mariadb, found)
	if err != nil || wantErr != nil {
		p.Fatal(err, wantErr)
	}
	if got[0][0] == want[0][0] {
		return
	}
	// The count suffers from the same bugs as the rows, and can be left from the statement before.
	p.rechecked++
	if rows := strconv.Quote(strconv.Itoa(len(p.secondOpinion(unlimited)))); got[0][0] != rows {
		p.Errorf("%s\nfinds %s rows, want %s or %s", q.sql, got[0][0], want[0][0], rows)
	}
}

// selectInto assigns no row, one, or too many.
func (p *pair) selectInto(g *generator) {
	from, s := g.first()
	from = strings.Replace(from, "t1", "t1"+forMariaDB("USE INDEX ()"), 1)
	items, into := g.within(s, "SELECT @int, "+pick(g, "@strcol", "@deccol", "@dblcol", "@datecol")), " INTO @A, @B"
	rest := " FROM " + from + g.expand(" ORDER BY t1.id @direction"+pick(g, "", " LIMIT 1", " LIMIT 1", " LIMIT 2, 1"))
	p.mustWrite("SET @A = 77, @B = 'unset'")
	_ = p.write(pick(g, items+into+rest, items+rest+into)) // Both sides may refuse it.
	p.askBoth("SELECT @A, @B")
}

var literalText = strings.NewReplacer("'", "''", `\`, `\\`)

// prepare runs a query in which some constants are arguments.
func (p *pair) prepare(g *generator) {
	q := pick(g, g.page, g.report, g.listing, g.tagged, func() query { return g.query(1) })()
	text, constants := withPlaceholders(q.sql)
	text = "'" + literalText.Replace(text) + "'"
	var using string
	for i, constant := range constants {
		if variable := fmt.Sprint("@P", i); g.chance(50) {
			p.mustWrite("SET " + variable + " = " + constant)
			constant = variable
		}
		using += map[bool]string{true: " USING ", false: ", "}[i == 0] + constant
	}
	if g.chance(25) {
		q.sql = "EXECUTE IMMEDIATE " + text + using
		p.read(q, false)
		return
	}
	if p.write("PREPARE s FROM "+text) != nil {
		return
	}
	q.sql = "EXECUTE s" + using
	p.read(q, false)
	p.change(g)
	p.read(q, false)
	p.mustWrite("DEALLOCATE PREPARE s")
}

var newColumn = regexp.MustCompile(`new\.(\w+)`)

// upsertByAlias gives MariaDB, which lacks MySQL's alias for the new row, VALUES() in its place.
func (p *pair) upsertByAlias(g *generator) {
	t := pick(g, g.tables...)
	rows := "INSERT " + t.name + " VALUES " + g.several(1, 3, ", ", func() string { return g.row(t, 1+g.IntN(t.size+5)) })
	set := " ON DUPLICATE KEY UPDATE " + g.several(1, 2, ", ", func() string {
		c := t.plainColumn(g)
		return fmt.Sprintf("%s = "+pick(g, "new.%[1]s", "COALESCE(new.%[1]s, "+t.name+".%[1]s)"), c.name)
	})
	ours := rows + " AS new" + set
	if g.chance(40) {
		var names []string
		for _, c := range t.columns {
			names = append(names, "new_"+c.name)
		}
		ours = rows + " AS new (" + strings.Join(names, ", ") + ")" + newColumn.ReplaceAllString(set, "new_$1")
	}
	_ = p.writeAs(ours, rows+newColumn.ReplaceAllString(set, "VALUES($1)")) // Both sides may refuse it.
	p.compareTables(g)
}

// copyQuery makes a table of a query's rows.
func (p *pair) copyQuery(g *generator) {
	g.reading = false
	q := g.block(0, nil)
	if p.write("CREATE "+pick(g, "", "TEMPORARY ")+"TABLE copied AS "+q.sql) == nil {
		q.sql = "SELECT * FROM copied"
		p.read(q, false)
		p.mustWrite("DROP TABLE copied")
	}
}

// rename swaps two tables, or fails part way and must leave them as they are.
func (p *pair) rename(g *generator) {
	if p.write("RENAME TABLE t2 TO spare, t3 TO t2, spare TO "+pick(g, "t3", "t3", "t3", "link")) == nil {
		g.tables[1], g.tables[2] = g.tables[2], g.tables[1]
		g.tables[1].name, g.tables[2].name = "t2", "t3"
	}
	p.compareTables(g)
}
