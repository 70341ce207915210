package lower_test

import (
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/sql/lower"
	"github.com/relkey/relkey/internal/sql/syntax"
)

// Each statement has its lifted literals in angle quotes.
func TestShapeLiftsOnlyWhatIsComparedOrStored(t *testing.T) {
	for _, marked := range []string{
		"SELECT a = 1, 'x' FROM t WHERE b = «2» AND c <> «'it''s'» AND d >= «-1.50» ORDER BY 1 LIMIT 5",
		"SELECT (SELECT 1 FROM u WHERE a = 1) FROM t JOIN (SELECT a = 2 FROM u WHERE a < «3») v ON v.a = «4»",
		"SELECT a FROM t WHERE a BETWEEN «1» AND «2» AND 3 AND b IN («4», «'x'», NULL, 0x41) GROUP BY a = 5 HAVING a > 6",
		"SELECT a FROM t WHERE a LIKE «'x%'» OR a LIKE '%x' OR a LIKE '' OR LEFT(a, 2) = «'y'» OR a + 1 = «2»",
		"SELECT a FROM t WHERE j->'$.a' = «1» AND j->>'$.b' AND a << 2 AND a = 1 + b AND a = 'x' 'y' AND a = 1e3",
		"SELECT t.from = 1 FROM t WHERE a = 'x' COLLATE utf8mb4_bin OR a = DATE '2020-01-01' OR a = «1» FOR UPDATE",
		"UPDATE t SET a = «1», b = b - «2», c = ROUND(c + 1, 2) WHERE a - 1 = «3» LIMIT 1",
		"INSERT t (a, b) VALUES («1», NOW(3)), («'x'», «-2») ON DUPLICATE KEY UPDATE a = a + «1» RETURNING a = 1",
		"DELETE FROM t WHERE a = «1»;",
		"INSERT t VALUES (1, 'plain')",
		"SELECT a FROM t WHERE a = 1 AND b = ?",
		"SELECT a FROM t WHERE MATCH (a) AGAINST ('x') > 0",
		"EXPLAIN SELECT a FROM t WHERE a = 1",
		"CREATE VIEW v AS SELECT a FROM t WHERE a = 1",
	} {
		shape, _ := lower.ShapeOf(strings.NewReplacer("«", "", "»", "").Replace(marked), syntax.Mode{})
		got := shape.Text
		for _, literal := range shape.Literals {
			got = strings.Replace(got, " ? ", "«"+literal.Value.SQL()+"»", 1)
		}
		if got != marked && (got != "" || strings.Contains(marked, "«")) {
			t.Errorf("got  %s\nwant %s", got, marked)
		}
	}
}
