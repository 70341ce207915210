package sql_test

import (
	"fmt"
	"testing"

	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/sqltest"
)

// MariaDB has neither the ngram parser nor utf8mb4_0900_ai_ci.
func TestFullTextMatchesMySQLWithNGramsAndItsCollation(t *testing.T) {
	mysql := servertest.StartSource(t, "mysql")
	grammar := sqltest.ReadGrammar(t, "testdata/ngram.txt")
	seed := sqltest.Setting(t, "RELKEY_TEST_SEED", 1)
	for round := range max(1, sqltest.Setting(t, "RELKEY_TEST_QUERIES", 500)/queriesPerSchema/3) {
		t.Run(fmt.Sprint("schema", round), func(t *testing.T) {
			g, p := newGenerator(grammar, uint64(seed), uint64(round)), pairWith(t, servertest.Redis(t), mysql.Database(t))
			p.mustWrite(g.expand("@create"))
			for id := range 24 {
				p.mustWrite(g.expand(fmt.Sprintf("INSERT t VALUES (%d, @text, @name)", id)))
			}
			for range queriesPerSchema {
				if g.chance(15) {
					p.mustWrite(g.expand("@change"))
				}
				p.askBoth(g.expand("@query"))
			}
		})
	}
}
