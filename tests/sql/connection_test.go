package sql_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/testkit/servertest"
)

func TestVersionCommentsRunAsInMariaDB(t *testing.T) {
	p := newPair(t, servertest.Redis(t))
	for version := range strings.FieldsSeq("40101 50699 50700 80000 99999 100000 101100 101200 110000 999999") {
		p.askBoth(fmt.Sprintf("SELECT 1 /*!%s + 1 */, 1 /*M!%[1]s + 1 */", version))
	}
	p.askBoth("SELECT 1 /*! + 1 */ /*M! + 2 */ /*!99999 /* inner */ + 4 ' */ + 8")
	p.mustWrite("/*!80000 SET GLOBAL lacking = 1 */", "/* nothing */")
}

func TestLiteralsTakeTheCollationOfTheConnection(t *testing.T) {
	p := newPair(t, servertest.Redis(t))
	p.mustWrite("SET NAMES binary", "CREATE TABLE t (s VARCHAR(9) DEFAULT 'é', j JSON, KEY (s))",
		"INSERT t VALUES ('a', JSON_OBJECT('k', 'é')), (DEFAULT, '[]')")
	for _, setting := range []string{
		"NAMES binary", "NAMES utf8mb4 COLLATE utf8mb4_bin", "CHARACTER SET binary", "character_set_connection = binary",
		"NAMES utf8mb4", "collation_connection = binary", "NAMES utf8mb4 COLLATE utf8mb4_unicode_ci",
	} {
		p.mustWrite("SET "+setting, "SET @word = 'a'")
		p.readOrdered("SELECT 'a' = 'A', 'a' = 'a ', 'a' LIKE 'A', CHAR_LENGTH('é'), UPPER('a'), CAST('a' AS CHAR) = 'A'",
			"SELECT _utf8mb4'a' = _utf8mb4'A', @@character_set_connection, @@collation_connection",
			"SELECT s, j, s LIKE 'A%', JSON_VALUE(j, '$.k') FROM t WHERE s IN ('A', 'E') ORDER BY s",
			"SELECT s FROM t WHERE 'a' = 'A' ORDER BY s",
			"SELECT 'ss' IN ("+strings.Repeat("'x', ", 100)+"'SS')")
	}
}

func TestValuesIsAQuery(t *testing.T) {
	p := newPair(t, servertest.Redis(t))
	p.mustWrite("CREATE TABLE c VALUES (1, 'ab'), (2, 'c')", "CREATE TABLE d (VALUES (1))", "CREATE VIEW v AS VALUES (1, 2), (3, 4)",
		"INSERT c VALUES (3, 'd') UNION VALUES (4, 'e')", "INSERT c SELECT 5, 'e' UNION VALUES (6, 'f')",
		"INSERT c VALUES ((VALUES (7)), 'g') ON DUPLICATE KEY UPDATE ab = (VALUES(ab))",
		"UPDATE c JOIN (VALUES (2, 'x'), (3, 'y')) n ON n.`2` = c.`1` SET ab = x", "DELETE FROM c WHERE `1` IN (VALUES (5), (6))")
	for _, text := range []string{
		"SELECT * FROM c", "SELECT `1` FROM v", "SELECT 1, 2 UNION VALUES (3, 4), (1, 2)", "VALUES (1, 'a'), (2.5, NULL), (1, 'a')",
		"VALUES (1), (2) UNION ALL SELECT 3 ORDER BY 1 DESC LIMIT 2", "VALUES (1), (1) EXCEPT ALL VALUES (1)",
		"WITH RECURSIVE r (n) AS (VALUES (1), (1), (2) UNION SELECT n + 2 FROM r WHERE n < 3) SELECT * FROM r",
		"SELECT COUNT(*) FROM (VALUES (0)" + strings.Repeat(", (1)", 1100) + ") many", "VALUES (1), (1, 2)", "VALUES ()",
	} {
		p.askBoth(text)
	}
}
