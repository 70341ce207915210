package format_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

// recordRules returns the keys of a table with each kind of expression, operator and computed key.
func recordRules(t *testing.T) string {
	db := newServer(t, "", `CREATE TABLE t (n INT CHECK (n BETWEEN 1 AND 9.5), s VARCHAR(20), gone DATE, twice INT DEFAULT (n * 2),
			kind TEXT AS (CASE n WHEN 1 THEN 'one' ELSE CASE WHEN NOT n > 2 THEN CAST(-n AS CHAR) END END) VIRTUAL,
			UNIQUE prefix (s(3)), UNIQUE living ((n + 1)) WHERE gone IS NULL, FULLTEXT (s), FULLTEXT (s, kind) WITH PARSER ngram,
			CHECK (s NOT LIKE '|%%' ESCAPE '|' AND s COLLATE utf8mb4_bin NOT REGEXP 'X' AND (n, s) NOT IN ((0x08, 'x')) IS TRUE),
			CHECK (gone + INTERVAL 1 DAY > DATE '2000-01-01' OR n = 1e0 XOR FALSE));
		INSERT t (n, s) VALUES (1, 'Green 数据')`)
	return record(t, db)
}

func TestStoredExpressionsKeepTheirMeaning(t *testing.T) {
	db := open(t, "redis:", recorded("-rules", func() string { return recordRules(t) }), "")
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
	tabletest.Audit(t, db)
}

// spellings has the operators, and the functions whose operands are not written as a plain list.
var spellings = []string{
	"n - 1, n / 2, n DIV 2, n % 2, n | 8, n & 1, n ^ 1, n << 1, n >> 1, ~n, n <=> NULL, n <> 3, n < 3, n <= 3, n >= 3, n NOT BETWEEN 1 AND 2",
	"n IS NOT FALSE, n IS UNKNOWN, s IS NOT NULL, s LIKE '%B%', s REGEXP 'b', BINARY s = 'XAB X', _binary 'a', b'1000001', 18446744073709551615",
	"CAST(-n AS UNSIGNED), CAST(s AS BINARY(5)), CAST(n AS DECIMAL(3,1)), CAST(n AS DOUBLE), CAST('7' AS SIGNED), CAST(d AS DATE), CAST(d AS TIME)",
	"CAST(d AS DATETIME(1)), CAST(s AS CHAR(7)), CONVERT(s USING utf8mb4), CHAR(65, 66 USING utf8mb4), TIME '01:02:03', TIMESTAMP '2000-01-01 00:00:00'",
	"TRIM(LEADING 'x' FROM s), TRIM(TRAILING 'x' FROM s), TRIM('x' FROM s), SUBSTRING(s FROM 2 FOR 2), POSITION('b' IN s), INSERT(s, 1, 1, 'y')",
	"EXTRACT(YEAR_MONTH FROM d), TIMESTAMPDIFF(MONTH, '2000-01-01', d), TIMESTAMPADD(WEEK, n, d), d - INTERVAL '1:2' HOUR_MINUTE, ADDDATE(d, 1)",
	"GET_FORMAT(DATE, 'EUR'), j->'$.a', j->>'$.a', JSON_VALUE(j, '$.a'), INTERVAL(n, 1, 5)",
}

// A new row with the same values gets the results that the recorded one has.
func TestStoredSpellingsKeepTheirResults(t *testing.T) {
	const insert = `INSERT t (n, s, d, j) VALUES (3, 'xab x', '2020-02-29 12:30:45', '{"a": "b"}');`
	fixture := recorded("-spellings", func() string {
		create := "CREATE TABLE t (n INT, s VARCHAR(9), d DATETIME, j JSON"
		for i, list := range spellings {
			create += fmt.Sprintf(", c%d TEXT AS (CONCAT_WS('|', %s)) STORED", i, list)
		}
		return record(t, newServer(t, "", create+");"+insert))
	})
	db := open(t, "mem:", fixture, "")
	stored := sqlrun.Must(t, db, "SELECT * FROM t")
	if got := sqlrun.Must(t, db, "DELETE FROM t;"+insert+"SELECT * FROM t"); got != stored || !strings.Contains(got, "2|1.5000|1") {
		t.Errorf("got %s\nwant %s", got, stored)
	}
}
