package sql_test

import (
	"testing"

	"github.com/relkey/relkey/internal/testkit/servertest"
)

func TestVirtualColumnsFollowTheZoneAsInMariaDB(t *testing.T) {
	p := newPair(t, servertest.Redis(t))
	p.mustWrite("SET time_zone = '+08:00'",
		`CREATE TABLE sale (id INT PRIMARY KEY, at TIMESTAMP NULL, day DATE AS (DATE(at)), y YEAR AS (YEAR(day)),
			label VARCHAR(9) AS (IFNULL(HOUR(at), 'none')), next TIMESTAMP AS (at + INTERVAL 1 DAY), twice INT AS (id * 2))`,
		"CREATE VIEW sales AS SELECT * FROM sale",
		"INSERT sale (id, at) VALUES (1, '2025-01-01 03:00:00'), (2, '2025-01-01 12:00:00')",
		"INSERT sales (id, at) VALUES (3, NULL), (4, '2025-01-02 01:00:00'), (5, '2025-01-03 01:00:00')",
		"UPDATE sales SET at = at + INTERVAL 1 HOUR WHERE day = '2025-01-02'",
		"DELETE FROM sale WHERE day = '2025-01-03'")
	for _, zone := range []string{"+08:00", "+00:00", "-05:00"} {
		p.mustWrite("SET time_zone = '" + zone + "'")
		p.readOrdered("SELECT * FROM sale ORDER BY id", "SELECT * FROM sales ORDER BY label",
			"SELECT id FROM sale WHERE day = '2025-01-01' ORDER BY id",
			"SELECT id FROM sale WHERE label = 'NONE' OR next < '2025-01-02 04:00:00' ORDER BY id",
			"SELECT COUNT(*) FROM sale GROUP BY day HAVING sale.day > '2024-12-31' ORDER BY day",
			"SELECT y, day, COUNT(*) FROM sale GROUP BY y, day WITH ROLLUP",
			"SELECT id, COUNT(*) OVER (PARTITION BY day) FROM sale ORDER BY id",
			"SELECT a.id, b.label, b.day FROM sale a LEFT JOIN sale b ON b.id = a.id + 2 ORDER BY 1",
			"SELECT a.id, b.id FROM sale a JOIN sale b USING (day) ORDER BY 1, 2")
	}
	p.mustWrite("SET time_zone = '+08:00'")
	p.readOrdered("INSERT sale (id, at) VALUES (6, '2026-01-01 03:00:00') RETURNING *", "DELETE FROM sale WHERE id = 6 RETURNING day")
}

func TestDerivedColumnsKeepWhatMariaDBKeeps(t *testing.T) {
	p := newPair(t, servertest.Redis(t))
	p.mustWrite("CREATE TABLE t (id INT PRIMARY KEY, z INT(5) ZEROFILL)", "INSERT t VALUES (1, 1), (2, 5)",
		"CREATE VIEW merged AS SELECT id, z > 2 c FROM t", "CREATE ALGORITHM = TEMPTABLE VIEW copied AS SELECT z > 2 c FROM t")
	for _, from := range []string{
		"(SELECT z > 2 c FROM t) d", "(SELECT c FROM (SELECT TRUE c FROM t) e) d", "(SELECT z IN (SELECT id FROM t) c FROM t) d",
		"t LEFT JOIN merged USING (id)", "copied", "(SELECT TRUE c) d", "(SELECT DISTINCT z > 2 c FROM t) d",
		"(SELECT z > 2 c FROM t LIMIT 9) d", "(SELECT z > 2 c, RAND() FROM t) d", "(SELECT MAX(z) > 2 c FROM t) d",
		"(SELECT z > 2 c, COUNT(*) OVER () FROM t) d",
	} {
		p.read(query{sql: "SELECT JSON_ARRAY(c) FROM " + from}, false)
	}
	p.readOrdered(`SELECT JSON_ARRAY(EXISTS (SELECT 1 FROM t), id IN (SELECT z FROM t), id NOT IN (SELECT z FROM t),
			id >= ALL (SELECT id FROM t), (SELECT id > 0 FROM t LIMIT 1), (SELECT COUNT(*) > 0 FROM t)) FROM t ORDER BY id`,
		"SELECT JSON_ARRAY(MAX(z > 2), MIN(z > 2), SUM(z > 2)) FROM t", "SELECT JSON_ARRAY(MAX(z > 2)) FROM t GROUP BY z ORDER BY z",
		"SELECT JSON_ARRAY(MAX(z > 2) OVER (), LAG(z > 2) OVER (ORDER BY id)) FROM t ORDER BY id",
		"SELECT CONCAT(z), CONCAT(a), CONCAT(b) FROM (SELECT z, LAG(z) OVER (ORDER BY id) a, COALESCE(z) b FROM t) d ORDER BY 1",
		"SELECT CONCAT(a), CONCAT(b) FROM (SELECT MAX(z) a, (SELECT MIN(z) FROM t) b FROM t) d")
}

func TestRecursiveTextKeepsTheWidthOfItsAnchor(t *testing.T) {
	p := newPair(t, servertest.Redis(t))
	p.mustWrite("CREATE TABLE t (id INT PRIMARY KEY, s VARCHAR(5))", "INSERT t VALUES (1, 'a')")
	for _, mode := range []string{"DEFAULT", "''"} {
		p.mustWrite("SET sql_mode = " + mode)
		for _, anchor := range []string{"'a'", "s", "CAST(id AS CHAR(9))", "CONCAT(id)", "CONCAT(s, '/')", "CAST(s AS CHAR(600))"} {
			for _, rounds := range []string{"2", "3", "5"} {
				p.askBoth("WITH RECURSIVE r (s, n) AS (SELECT " + anchor + ", 1 FROM t UNION ALL " +
					"SELECT CONCAT(s, 'bcd'), n + 1 FROM r WHERE n < " + rounds + ") SELECT * FROM r")
			}
		}
	}
}

func TestSearchesPassOverUncommittedWordsAsInInnoDB(t *testing.T) {
	p := newPair(t, servertest.Redis(t))
	p.mustWrite("CREATE TABLE t (id INT PRIMARY KEY, a TEXT, n INT, FULLTEXT (a))",
		"INSERT t VALUES (1, 'apple', 0), (2, 'apple', 0), (3, 'apple', 0)")
	for _, statement := range []string{
		"BEGIN", "INSERT t VALUES (4, 'apple', 0)", "UPDATE t SET n = 1, id = id + 10 WHERE id IN (1, 4)", "SAVEPOINT s",
		"UPDATE t SET a = 'apple pear' WHERE id = 2", "ROLLBACK TO s", "UPDATE t SET a = 'pear' WHERE id = 3", "COMMIT",
	} {
		p.mustWrite(statement)
		p.askBoth("SELECT id FROM t WHERE MATCH (a) AGAINST ('apple pear')")
		p.askBoth("SELECT id, MATCH (a) AGAINST ('apple' IN BOOLEAN MODE) > 0 FROM t")
	}
}

func TestViewsNameRepeatedExpressionsAsMariaDBDoes(t *testing.T) {
	p := newPair(t, servertest.Redis(t))
	p.mustWrite("CREATE TABLE t (id INT PRIMARY KEY)", "INSERT t VALUES (1)")
	for _, text := range []string{
		"id+1, id+1, id+1, 1, 1 FROM t", "id+1, id AS `id+1` FROM t", "'id', id, 'ID' FROM t", "*, 'id', 'My_exp_id' FROM t",
		"1, 1 UNION SELECT 2, 3",
	} {
		p.mustWrite("CREATE OR REPLACE VIEW v AS SELECT " + text)
		p.readOrdered("SELECT * FROM v ORDER BY 1", `SELECT column_name FROM information_schema.columns
			WHERE table_schema = DATABASE() AND table_name = 'v' ORDER BY ordinal_position`)
	}
	if p.write("CREATE VIEW w AS SELECT id+1 x, id+2 x FROM t") == nil {
		t.Error("a repeated alias was not refused")
	}
}

func TestMatchTakesBareColumnsAsInMariaDB(t *testing.T) {
	p := newPair(t, servertest.Redis(t))
	p.mustWrite("CREATE TABLE t (id INT PRIMARY KEY, a TEXT, b TEXT, FULLTEXT (a), FULLTEXT (a, b))",
		"INSERT t VALUES (1, 'green', 'pear'), (2, 'pear', 'brown'), (3, 'plum', 'blue')",
		"CREATE VIEW v AS select id from t where (match `t`.`a`,`t`.`b` against ('+pear' in boolean mode))")
	p.readOrdered("SELECT * FROM v ORDER BY id", "SELECT id FROM t WHERE MATCH a AGAINST ('pear') > 0")
}

// write compares the numbers of the errors.
func TestAnInsertFailsAtItsFirstBadRow(t *testing.T) {
	p := newPair(t, servertest.Redis(t))
	p.mustWrite("CREATE TABLE t (id INT PRIMARY KEY, v TINYINT NOT NULL CHECK (v <> 9))", "INSERT t VALUES (1, 1)")
	for _, start := range []string{"COMMIT", "BEGIN"} {
		p.mustWrite(start)
		for _, rows := range []string{
			"(1, 1), (2, 300)", "(3, 9), (2, NULL)", "(4, 1), (4, 1), (5, 'x')", "(6, 1), (7, 300)",
			"(1, 1), (8, 9)", "(1, 1), (8, 9) ON DUPLICATE KEY UPDATE v = 300", "(1, 1), (7, 300) ON DUPLICATE KEY UPDATE v = 2",
		} {
			if p.write("INSERT t VALUES "+rows) == nil {
				t.Errorf("%s was not refused", rows)
			}
			p.readOrdered("SELECT * FROM t ORDER BY id")
		}
	}
}

func TestAnUpdateFailsAtItsFirstBadRow(t *testing.T) {
	p := newPair(t, servertest.Redis(t))
	p.mustWrite("CREATE TABLE t (id INT PRIMARY KEY, n INT)", "INSERT t VALUES (1, 3), (2, NULL), (3, 9)")
	for _, order := range []string{"id", "id DESC"} {
		if p.write("UPDATE t SET id = n ORDER BY "+order) == nil {
			t.Errorf("the order %s was not refused", order)
		}
		p.readOrdered("SELECT * FROM t ORDER BY id")
	}
}
