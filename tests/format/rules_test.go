package format_test

import (
	"errors"
	"testing"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

const rulesFixture = "testdata/format2-rules.txt"

// recordRules returns the keys of a table with each kind of expression, operator and computed key.
func recordRules(t *testing.T) string {
	db := tabletest.Connect(t, servertest.StartRedis(t).URL, "")
	sqlrun.Must(t, db, `CREATE TABLE t (n INT CHECK (n BETWEEN 1 AND 9.5), s VARCHAR(20), gone DATE, twice INT DEFAULT (n * 2),
			kind TEXT AS (CASE n WHEN 1 THEN 'one' ELSE CASE WHEN NOT n > 2 THEN CAST(-n AS CHAR) END END) VIRTUAL,
			UNIQUE prefix (s(3)), UNIQUE living ((n + 1)) WHERE gone IS NULL, FULLTEXT (s), FULLTEXT (s, kind) WITH PARSER ngram,
			CHECK (s NOT LIKE '|%%' ESCAPE '|' AND s COLLATE utf8mb4_bin NOT REGEXP 'X' AND (n, s) NOT IN ((0x08, 'x')) IS TRUE),
			CHECK (gone + INTERVAL 1 DAY > DATE '2000-01-01' OR n = 1e0 XOR FALSE));
		INSERT t (n, s) VALUES (1, 'Green 数据')`)
	return record(t, db)
}

func TestStoredExpressionsKeepTheirMeaning(t *testing.T) {
	db := open(t, servertest.StartRedis(t).URL, rulesFixture, "")
	for values, want := range map[string]error{
		"10, 'a', NULL": relkey.ErrConstraint, "3, '%a', NULL": relkey.ErrConstraint, "3, 'X', NULL": relkey.ErrConstraint,
		"8, 'x', NULL": relkey.ErrConstraint, "3, 'a', '1999-01-01'": relkey.ErrConstraint,
		"3, 'grey', NULL": relkey.ErrDuplicate, "1, 'a', NULL": relkey.ErrDuplicate, "2, 'green', '2020-01-01'": relkey.ErrDuplicate,
		"2, 'a green', NULL": nil,
	} {
		_, err := sqlrun.Try(t.Context(), frontend.NewEngine(db), "INSERT t (n, s, gone) VALUES ("+values+")")
		if !errors.Is(err, want) {
			t.Errorf("%s: %v, want %v", values, err, want)
		}
	}
	const search = "SELECT twice, kind, MATCH (s, kind) AGAINST ('数据') > 0 FROM t WHERE MATCH (s) AGAINST ('gre*' IN BOOLEAN MODE) ORDER BY n"
	if got := sqlrun.Must(t, db, search); got != "2,one,1 4,-2,0" {
		t.Errorf("got %s", got)
	}
}
