package sql_test

import (
	"fmt"
	"testing"

	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/sqltest"
)

// computedKeys pairs each key that MariaDB lacks with a column and a key that do the same there.
var computedKeys = [][2]string{
	{"UNIQUE KEY k1 ((a + b))", "x1 BIGINT AS (a + b) VIRTUAL INVISIBLE, ADD UNIQUE KEY k1 (x1)"},
	{"UNIQUE KEY k2 (s) WHERE b IS NULL", "x2 INT AS (IF(b IS NULL, 1, NULL)) VIRTUAL INVISIBLE, ADD UNIQUE KEY k2 (s, x2)"},
	{"KEY k3 ((UPPER(s)))", "KEY k3 (s)"},
	{"KEY k4 ((a * 2), id)", "x4 BIGINT AS (a * 2) VIRTUAL INVISIBLE, ADD KEY k4 (x4, id)"},
}

// eachRound runs a test on tables of its own, the first time on the embedded engine.
func eachRound(t *testing.T, test func(*pair, *generator)) {
	grammar := sqltest.ReadGrammar(t, "testdata/rules.txt")
	seed := sqltest.Setting(t, "RELKEY_TEST_SEED", 1)
	for round := range sqltest.Setting(t, "RELKEY_TEST_QUERIES", 400) / queriesPerSchema {
		t.Run(fmt.Sprint("schema", round), func(t *testing.T) {
			url := "mem:"
			if round > 0 {
				url = servertest.Redis(t)
			}
			g := newGenerator(grammar, uint64(seed), uint64(round))
			g.tables = []*table{{name: "t"}}
			p := newPair(t, url)
			p.tables = []string{"t"}
			test(p, g)
		})
	}
}

// writeSome makes one write, or a few in a transaction. Both sides may refuse them.
func (p *pair) writeSome(g *generator, symbol string) {
	statements := []string{symbol}
	if g.chance(15) {
		statements = []string{"BEGIN", symbol, symbol, symbol, pick(g, "COMMIT", "COMMIT", "ROLLBACK")}
	}
	for _, statement := range statements {
		_ = p.write(g.expand(statement))
	}
	p.compareTables(g)
}

// alter runs a statement whose count of rows differs, since MariaDB gives those that it copies.
func (p *pair) alter(ours, theirs string) {
	p.history = append(p.history, ours)
	_, err := p.ask(ours, false)
	if _, wantErr := p.mariadb.ExecContext(p.Context(), theirs); (err == nil) != (wantErr == nil) {
		p.Fatalf("%s\nerror %v, want %v", ours, err, wantErr)
	}
}

func TestRulesMatchMariaDB(t *testing.T) {
	eachRound(t, func(p *pair, g *generator) {
		p.mustWrite(g.expand("@create"))
		for _, key := range computedKeys {
			if g.chance(40) {
				p.alter("ALTER TABLE t ADD "+key[0], "ALTER TABLE t ADD "+key[1])
			}
		}
		for range queriesPerSchema {
			p.writeSome(g, "@write")
			p.read(query{sql: g.expand("SELECT id, g, h FROM t WHERE @where")}, g.chance(30))
			p.read(query{sql: g.expand("SELECT id FROM t ORDER BY @sorted LIMIT 4"), ordered: true}, false)
			if change := g.expand("ALTER TABLE t @alter"); g.chance(6) {
				p.alter(change, change)
				// The queries need it, and nothing may have stood in the way of dropping it.
				p.alter("ALTER TABLE t ADD COLUMN IF NOT EXISTS a INT", "ALTER TABLE t ADD COLUMN IF NOT EXISTS a INT")
			}
		}
		if p.applied < 10 {
			p.Errorf("only %d writes changed a row", p.applied)
		}
	})
}

// Writers in several zones and modes take turns at one table.
func TestWritersOfRulesMatchMariaDB(t *testing.T) {
	eachRound(t, func(p *pair, g *generator) {
		p.mustWrite(g.expand("SET time_zone = @zone"), g.expand("@shared"))
		for range queriesPerSchema / 4 {
			if g.chance(30) {
				p.mustWrite(g.expand("SET time_zone = @zone, sql_mode = @mode"))
			}
			p.writeSome(g, "@sharedwrite")
			p.read(query{sql: g.expand("SELECT id FROM t WHERE @sharedtest")}, g.chance(30))
		}
	})
}

func TestUpdateThatChangesNothingFailsWithItsGeneratedColumn(t *testing.T) {
	p := newPair(t, servertest.Redis(t))
	p.mustWrite("CREATE TABLE t (id INT PRIMARY KEY, at TIMESTAMP NULL, n INT, z INT AS (DAY(at) + 8 DIV n) STORED)",
		"INSERT IGNORE t (id, at, n) VALUES (1, NULL, 0)")
	for _, statement := range []string{
		"UPDATE t SET at = at + INTERVAL 5 HOUR", "UPDATE t SET id = id",
		"INSERT t (id, n) VALUES (1, 1) ON DUPLICATE KEY UPDATE n = n",
	} {
		if p.write(statement) == nil {
			t.Errorf("%s has divided by zero", statement)
		}
	}
}

func TestRulesMatchMariaDBWhereValuesAreClipped(t *testing.T) {
	eachRound(t, func(p *pair, g *generator) {
		p.mustWrite(g.expand("@tight"))
		for range queriesPerSchema / 5 {
			p.mustWrite("SET sql_mode = " + pick(g, "''", "''", "DEFAULT"))
			p.writeSome(g, "@tightwrite")
			p.read(query{sql: g.expand("SELECT id FROM t WHERE @tighttest")}, g.chance(30))
			p.read(query{sql: g.expand("SELECT id FROM t WHERE @tighttest ORDER BY a * 2, id LIMIT 4"), ordered: true}, false)
		}
	})
}

func TestFullTextMatchesMariaDB(t *testing.T) {
	eachRound(t, func(p *pair, g *generator) {
		p.mustWrite(g.expand("@searched"))
		// InnoDB counts deleted rows for a time, so relevance is compared before any is.
		p.mustWrite("INSERT t VALUES " + g.several(30, 30, ", ", func() string {
			g.aliases++
			return g.expand(fmt.Sprintf("(%d, @text, @text, @digit)", g.aliases))
		}))
		p.exec("ANALYZE TABLE t")
		for _, word := range []string{g.expand("@word"), "apple", "green red"} {
			p.read(query{sql: "SELECT id, ROUND(MATCH (a) AGAINST ('" + word + "'), 3) FROM t"}, false)
		}
		for range queriesPerSchema {
			if g.chance(15) {
				p.mustWrite(g.expand("@retext"))
			}
			g.grammar["term"] = []string{pick(g, "@stem", "@phrase")}
			search := g.expand("SELECT id FROM t WHERE @search")
			if g.chance(15) {
				p.mustWrite("BEGIN", g.expand("@retext"), g.expand("@retext"))
				p.askBoth(search)
				p.mustWrite("COMMIT")
			}
			p.askBoth(search)
		}
	})
}
