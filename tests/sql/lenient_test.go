package sql_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/sqltest"
)

// Values that may not fit are written in each way and under each mode. The rows, the
// errors and the warnings must be MariaDB's.
func TestMisfitsMatchMariaDB(t *testing.T) {
	grammar := sqltest.ReadGrammar(t, "testdata/misfits.txt")
	g := newGenerator(grammar, uint64(sqltest.Setting(t, "RELKEY_TEST_SEED", 1)), 0)
	p := newPair(t, servertest.Redis(t))
	for round := range sqltest.Setting(t, "RELKEY_TEST_QUERIES", 500) / 25 {
		family, name := pick(g, "number", "number", "text", "moment", "clock", "members"), fmt.Sprint("m", round)
		p.mustWrite(g.expand("SET sql_mode = '@mode'"))
		p.mustWrite(g.expand("CREATE TABLE " + name + " (id INT PRIMARY KEY, c @" + family + "type @nullability)"))
		for range 15 {
			statement := strings.NewReplacer("$table", name, "$value", "@"+family).Replace(g.expand("@write"))
			statement = g.expand(statement)
			if p.write(statement) == nil {
				p.compareWarnings(statement)
			}
			if !p.read(query{sql: "SELECT * FROM " + name}, false) {
				p.Fatalf("the tables differ after %s", statement)
			}
		}
	}
}

// compareWarnings wants the same first warning, and none that MariaDB lacks; that may have two for one value.
// It leaves out notes.
func (p *pair) compareWarnings(statement string) {
	numbers := func(rows [][]string) (list []string) {
		for _, row := range rows {
			if row[0] != `"`+string(fault.LevelNote)+`"` {
				list = append(list, row[1])
			}
		}
		return list
	}
	got, err := p.ask("SHOW WARNINGS", false)
	want, wantErr := sqltest.Ask(p.Context(), p.mariadb, "SHOW WARNINGS")
	if err := errors.Join(err, wantErr); err != nil {
		p.Fatal(err)
	}
	ours, theirs := numbers(got), numbers(want)
	extra := slices.ContainsFunc(ours, func(number string) bool { return !slices.Contains(theirs, number) })
	if extra || !slices.Equal(ours[:min(len(ours), 1)], theirs[:min(len(theirs), 1)]) {
		p.Errorf("%s\nwarns %v, want %v", statement, got, want)
	}
}

func TestGeneratedColumnsFollowTheModeAsInMariaDB(t *testing.T) {
	p := newPair(t, servertest.Redis(t))
	p.mustWrite(`CREATE TABLE g (id INT PRIMARY KEY, a INT, s VARCHAR(9), tiny TINYINT AS (a) STORED, q INT AS (8 / a) STORED,
		head VARCHAR(2) AS (s) STORED, CHECK (s + 0 < 5))`)
	for _, mode := range []string{"''", "DEFAULT", "'STRICT_ALL_TABLES'"} {
		p.mustWrite("SET sql_mode = " + mode)
		for _, ignore := range []string{"", "IGNORE"} {
			for _, statement := range []string{
				"INSERT %s g (id, a, s) VALUES (1, 300, '1'), (2, 1, '1')", "INSERT %s g (id, a, s) VALUES (3, 0, '1')",
				"INSERT %s g (id, a, s) VALUES (4, 1, '1x')", "UPDATE %s g SET s = '001' WHERE id = 9",
				"UPDATE %s g SET a = -400 WHERE id = 9", "INSERT %s g (id) VALUES (9) ON DUPLICATE KEY UPDATE a = 500",
			} {
				p.mustWrite("DELETE FROM g", "INSERT g (id, a, s) VALUES (9, 1, '1')")
				statement = fmt.Sprintf(statement, ignore)
				if p.write(statement) == nil {
					p.compareWarnings(statement)
				}
				p.readOrdered("SELECT * FROM g ORDER BY id")
			}
		}
	}
	p.mustWrite("UPDATE IGNORE g SET a = 300")
	p.alter("ALTER TABLE g ADD KEY (tiny)", "ALTER TABLE g ADD KEY (tiny)")
	p.mustWrite("SET sql_mode = ''", "INSERT g (id, a, s) VALUES (20, -300, '1')")
	p.compareWarnings("a clipped value in a key")
	p.readOrdered("SELECT id FROM g WHERE tiny = -128")
}

func TestAKeyOnAClippedColumnServesItsExpression(t *testing.T) {
	p := newPair(t, servertest.Redis(t))
	p.mustWrite("CREATE TABLE t (j JSON, brand VARCHAR(4) COLLATE utf8mb4_bin AS (JSON_VALUE(j, '$.b')), KEY by_brand (brand))",
		`INSERT IGNORE t (j) VALUES ('{"b": "acme"}'), ('{"b": "acme ltd"}')`)
	for _, brand := range []string{"acme", "acme ltd"} {
		text := "SELECT j FROM t WHERE JSON_VALUE(j, '$.b') = '" + brand + "'"
		p.read(query{sql: text}, false)
		if plan, err := p.ask("EXPLAIN "+text, false); err != nil || !strings.Contains(fmt.Sprint(plan), "by_brand") {
			t.Errorf("the plan is %v, %v", plan, err)
		}
	}
}

func TestWhichMisreadTextFailsAnUpdate(t *testing.T) {
	p := newPair(t, servertest.Redis(t))
	p.mustWrite("CREATE TABLE t (id INT PRIMARY KEY, n INT, plain INT, big BIGINT UNSIGNED, v INT, KEY (n))",
		"INSERT t VALUES (1, 3, 3, 3, 0), (2, 4, 4, 4, 0), (3, 5, 5, 5, 0), (4, 6, 6, 6, 0)")
	for condition, fails := range map[string]bool{
		"id = 3 AND n = '5x'": true, "id = 3 AND n = '6x'": false, "id = 3 AND plain = '6x'": true,
		"big = '5x'": false, "big = ''": false, "big BETWEEN '5x' AND 7": false, "big < '5.5x'": true, "big > '-5x'": true,
		"plain IN ('5x', '6')": false, "plain IN ('5x', 6)": true, "plain IN ('5x')": true,
		"(big, id) = ('5x', 3)": true, "(big, id) = ('5x', 9)": true, "(id, big) = (9, '5x')": false, "(big, id) = ('5', 3)": false,
		"('5x', 3) <=> (big, id)": true, "(big, id) IN (('5x', 3))": true, "(big, id) IN (('5x', 3), (4, 2))": false,
	} {
		if err := p.write("UPDATE t SET v = v + 1 WHERE " + condition); (err != nil) != fails {
			t.Errorf("%s: %v", condition, err)
		}
		p.readOrdered("SELECT * FROM t ORDER BY id")
	}
	p.mustWrite("UPDATE t SET n = 9 WHERE n = '5x'")
	p.compareWarnings("a change of the indexed column")
}

func TestWhichMisreadTextFailsAnUpdateOfAJoin(t *testing.T) {
	p := newPair(t, servertest.Redis(t))
	p.mustWrite("CREATE TABLE t (id INT PRIMARY KEY, n INT, one INT UNIQUE, plain INT, big BIGINT, v INT, KEY (n))",
		"INSERT t VALUES (1, 3, 3, 3, 3, 0), (2, 4, 4, 4, 4, 0), (3, 5, 5, 5, 5, 0), (4, 6, 6, 6, 6, 0)",
		"CREATE TABLE u (id INT PRIMARY KEY, w INT)", "INSERT u VALUES (1, 0), (2, 0), (3, 0), (4, 0)")
	for condition, fails := range map[string]bool{
		"n = '5x'": false, "'5x' = n AND w = 0": false, "n = '9x'": false, "n = '5x' AND u.id = 3": true, "n > '5x'": true,
		"n <=> '5x'": true, "one = '5x'": true, "plain = '5x'": true, "(big, t.id) = ('5x', 3)": true,
	} {
		if err := p.write("UPDATE t JOIN u ON u.id = t.id SET v = v + 1 WHERE " + condition); (err != nil) != fails {
			t.Errorf("%s: %v", condition, err)
		}
		p.readOrdered("SELECT * FROM t ORDER BY id")
	}
}

func TestValuesIsNoQueryInsideAnExpression(t *testing.T) {
	p := newPair(t, servertest.Redis(t))
	p.mustWrite("CREATE TABLE t (id INT PRIMARY KEY, n INT)", "INSERT t VALUES (1, 1)")
	for _, value := range []string{"IFNULL(VALUES(n), 9)", "(VALUES(n) + 1)"} {
		if _, err := p.ask("UPDATE t SET n = "+value, false); !errors.Is(err, fault.ErrInvalid) {
			t.Errorf("%s: %v", value, err)
		}
	}
}

func TestConstantConditionsOnlyWarnAnUpdate(t *testing.T) {
	p := newPair(t, servertest.Redis(t))
	p.mustWrite("CREATE TABLE t (id INT PRIMARY KEY, n INT)", "INSERT t VALUES (1, 1), (2, 0)")
	for _, condition := range []string{"1 / 0", "'1x'", "id = 1 AND '1x'", "n > 1 OR 1 / 0", "NOT 'x'", "n = 1 / 0", "IF(n, '1x', 0)"} {
		statement := "UPDATE t SET n = n + 1 WHERE " + condition
		if p.write(statement) == nil {
			p.compareWarnings(statement)
		}
		p.readOrdered("SELECT * FROM t ORDER BY id")
	}
}

func TestWarningsComeInTheOrderOfTheirRows(t *testing.T) {
	p := newPair(t, servertest.Redis(t))
	p.mustWrite("CREATE TABLE t (id INT PRIMARY KEY, n TINYINT CHECK (n <> 9))", "INSERT t VALUES (1, 1)")
	for _, rows := range []string{"(1, 1), (2, 300)", "(3, 300), (1, 1)", "(4, 9), (5, 300)"} {
		p.mustWrite("INSERT IGNORE t VALUES " + rows)
		p.compareWarnings(rows)
	}
}

func TestWhichOperatorsStopAtANull(t *testing.T) {
	p := newPair(t, servertest.Redis(t))
	p.mustWrite("CREATE TABLE t (i INT, d DECIMAL(5,2), f DOUBLE, zero INT, n INT)", "INSERT t (zero) VALUES (0)")
	for _, null := range []string{"i", "d", "f"} {
		for op := range strings.FieldsSeq("+ - * / DIV % & | ^ << >> XOR") {
			for _, faulty := range []string{"8 DIV zero", "8.5 / zero", "8e0 / zero"} {
				_ = p.write(fmt.Sprintf("UPDATE t SET n = %s %s (%s)", null, op, faulty)) // It compares the errors.
			}
		}
	}
}
