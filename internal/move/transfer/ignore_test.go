package transfer_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/move/transfer"
)

const seedTables = `SET NAMES utf8mb4;
CREATE TABLE p (id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(4) NOT NULL UNIQUE, n TINYINT NOT NULL CHECK (n <> 13));
CREATE TABLE c (id INT AUTO_INCREMENT PRIMARY KEY, p INT, name VARCHAR(4), up INT,
	FOREIGN KEY (p) REFERENCES p (id), FOREIGN KEY (name) REFERENCES p (name), FOREIGN KEY (up) REFERENCES c (id));
CREATE TABLE v (d DATE NOT NULL, at TIMESTAMP NULL, price DECIMAL(3,1), u INT UNSIGNED, s SET('a', 'b'), b BIT(2), j JSON,
	twice TINYINT AS (u * 2) STORED);
CREATE TABLE log (n INT, id INT);
INSERT INTO p VALUES (1, 'a', 1), (2, 'b', 2);
`

const noteOutcome = "INSERT INTO log VALUES (ROW_COUNT(), LAST_INSERT_ID());"

// ignoring has scripts in which no skipped row asks for an id, and numbering those in which one does.
var (
	ignoring = map[string]string{
		"values": `SET time_zone = '+08:00'; INSERT IGNORE INTO p VALUES (3, 'too long', 300), (4, NULL, NULL), (5, 'TOO ', 0), (6, 'x', '7x');
			INSERT IGNORE INTO p (id, name) VALUES (7, 'y'); INSERT IGNORE INTO p SET id = 8, name = 'z', n = 1 / 0;
			INSERT IGNORE INTO v (d, at, price, u, s, b) VALUES ('2025-02-31', '1960-01-01', 1000, -1, 'a,z', 9),
				(NULL, '2025-01-01 08:00:00', 'x', 0x64, DEFAULT, 1), (DEFAULT, NULL, '1x' + 1, 1, 'b', NULL);`,
		"checks": `INSERT IGNORE INTO p VALUES (3, 'c', 13), (3, 'd', 3), (4, 'e', 12.9);` + noteOutcome +
			`INSERT IGNORE INTO v (j) VALUES ('{'), ('[1]');`,
		"orphans": `INSERT IGNORE INTO c VALUES (1, 1, 'A', NULL), (2, 3, NULL, NULL), (3, 2, 'c', NULL), (4, NULL, NULL, 4), (5, 1, 'b', 6),
				(6, 1, 'b', 1), (7, 1, 'b', 2), (2, 2, 'b', 6);` + noteOutcome + `
			INSERT IGNORE INTO p VALUES (3, 'c', 3), (4, 'a', 4); INSERT INTO p VALUES (5, 'e', 5);
			INSERT IGNORE INTO c VALUES (8, 3, 'e', 2), (9, 4, NULL, NULL);`,
		"replaced parent": `INSERT IGNORE INTO c VALUES (1, 404, NULL, NULL); SET foreign_key_checks = 0; REPLACE INTO p VALUES (1, 'b', 0);
			SET foreign_key_checks = 1; INSERT IGNORE INTO c VALUES (1, 2, NULL, NULL), (2, 1, 'a', NULL), (3, 1, 'b', NULL);`,
		"between statements": `INSERT IGNORE INTO c VALUES (1, 2, NULL, NULL); DELETE FROM p WHERE id = 1; INSERT INTO p (name, n) VALUES ('c', 3);
			INSERT IGNORE INTO c VALUES (2, 1, NULL, NULL), (3, 3, NULL, 1), (1, 3, NULL, NULL);` + noteOutcome,
	}
	numbering = map[string]string{
		"ids": `INSERT IGNORE INTO p (name, n) VALUES ('x', 13), ('a', 0), ('c', 0), ('C', 0), ('d', 0);` + noteOutcome + `
			INSERT IGNORE INTO p (name, n) VALUES ('a', 0); INSERT IGNORE INTO p (name, n) VALUES ('x', 13), ('y', 13);
			INSERT IGNORE INTO p VALUES (90, 'a', 0); INSERT INTO p (name, n) VALUES ('e', 0);
			INSERT IGNORE INTO c (p) VALUES (5), (4), (9); INSERT INTO c (p) VALUES (1);`,
		"mixed ids": `INSERT IGNORE INTO p VALUES (NULL, 'f', 1), (20, 'g', 1), (NULL, 'f', 1), (NULL, 'h', 1); INSERT INTO p VALUES (NULL, 'i', 1);
			INSERT IGNORE INTO p (name, n) VALUES ('a', 1), ('j', 2), ('k', (SELECT 5)), ('b', 3), ('l', 4);` + noteOutcome + `
			INSERT INTO p VALUES (NULL, 'm', 1);`,
		"blank": "CREATE TABLE e (e ENUM('a') NOT NULL); INSERT IGNORE INTO e VALUES ('z'), (NULL), ('a'), (DEFAULT);",
	}
)

// enlarged pads each INSERT IGNORE, since a statement's size is judged by its length.
func enlarged(script string) string {
	return strings.ReplaceAll(script, "INSERT IGNORE", "INSERT IGNORE"+strings.Repeat(" ", 330_000))
}

func (f *fixture) sameRows(want *fixture) {
	f.Helper()
	equal(f, f.counts(), want.counts())
	for table := range want.counts() {
		equal(f, f.rows(table), want.rows(table))
	}
}

func TestInsertIgnoreGivesMariaDBsRowsAtAnySize(t *testing.T) {
	for _, scripts := range []map[string]string{ignoring, numbering} {
		for name, script := range scripts {
			t.Run(name, func(t *testing.T) {
				want := newFixture(t)
				want.load(transfer.Options{}, newMariaDB(t, strings.NewReader(seedTables+script)).URL)
				f := newFixture(t)
				f.load(transfer.Options{}, f.file("a.sql", seedTables+script))
				f.sameRows(want)
				if ignoring[name] == "" {
					return
				}
				existing := newFixture(t)
				existing.sql(seedTables)
				existing.load(transfer.Options{Existing: transfer.Append}, f.file("b.sql", "SET NAMES utf8mb4;"+enlarged(script)))
				existing.sameRows(want)
			})
		}
	}
}

func TestInsertIgnoreInADump(t *testing.T) {
	const rows = `/*!40103 SET @OLD_TIME_ZONE=@@TIME_ZONE */;
		INSERT IGNORE INTO p VALUES (3, 'too long', 300), (4, NULL, NULL), (5, 'c', 13), (1, 'd', 0), (6, 'a', 0);
		INSERT IGNORE INTO c VALUES (1, 6, NULL, NULL), (2, 4, NULL, NULL), (2, 1, NULL, NULL);
		/*!40103 SET TIME_ZONE=@OLD_TIME_ZONE */;`
	want, f := newFixture(t), newFixture(t)
	want.load(transfer.Options{}, newMariaDB(t, strings.NewReader(restoring+seedTables+rows)).URL)
	summary := f.load(transfer.Options{}, f.file("a.sql", restoring+seedTables+rows))
	f.sameRows(want)
	contains(t, remarks(summary), "warnings of the script's statements", "a.sql: line 11")

	// As in MariaDB, a check fails a statement of one row.
	newFixture(t).refuses(transfer.Options{}, f.file("a.sql", seedTables+"INSERT IGNORE INTO p VALUES (3, 'c', 13);"), "line 9", "CHECK")
}

// The parents fill several blocks of the temporary file, and are read in parts.
func TestInsertIgnoreAmongManyRows(t *testing.T) {
	var script strings.Builder
	script.WriteString(`SET NAMES utf8mb4; CREATE TABLE p (id INT PRIMARY KEY, pad TEXT);
		CREATE TABLE c (id INT AUTO_INCREMENT PRIMARY KEY, p INT UNIQUE, FOREIGN KEY (p) REFERENCES p (id));`)
	var children []string
	for i := range 300 {
		fmt.Fprintf(&script, "INSERT INTO p VALUES (%d, '%s');\n", 2*i, strings.Repeat("x", 1500))
		children = append(children, fmt.Sprintf("(%d), (%d), (%d)", 2*i, 2*i+1, 2*i+2))
		if i%100 == 9 || i == 299 {
			fmt.Fprintf(&script, "INSERT IGNORE INTO c (p) VALUES %s;\n", strings.Join(children, ", "))
		}
	}
	want, f := newFixture(t), newFixture(t)
	want.load(transfer.Options{}, newMariaDB(t, strings.NewReader(script.String())).URL)
	f.load(transfer.Options{}, f.file("a.sql", script.String()))
	f.sameRows(want)
}

func TestStatementsCannotOutgrowTheWorkspace(t *testing.T) {
	transfer.LimitWorkspace(t, 2<<20)
	const start = "SET NAMES utf8mb4; CREATE TABLE t (s LONGTEXT); INSERT INTO t VALUES (REPEAT('x', 20000));"
	for name, script := range map[string]string{
		"select":    strings.Repeat("INSERT INTO t SELECT * FROM t;", 40),
		"update":    "UPDATE t SET s = REPEAT(s, 200);",
		"temporary": "CREATE TEMPORARY TABLE copy AS SELECT REPEAT(s, 200) s FROM t;",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.refuses(transfer.Options{SkipBad: f.file("bad.sql", "")}, f.file("a.sql", start+script), "beyond 2 MiB", "relkey sql -f")
		})
	}
	// What has been deleted again does not count.
	f := newFixture(t)
	f.load(transfer.Options{}, f.file("a.sql", start+strings.Repeat("CREATE TABLE u AS SELECT REPEAT(s, 20) s FROM t; DROP TABLE u;", 8)))
	equal(t, f.counts(), map[string]int{"t": 1})
}
