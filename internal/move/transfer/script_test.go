package transfer_test

import (
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/move/transfer"
	"github.com/relkey/relkey/internal/move/transfer/stage"
)

const family = `SET NAMES utf8mb4;
CREATE TABLE parent (id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(20) UNIQUE, n INT);
CREATE TABLE child (id INT AUTO_INCREMENT PRIMARY KEY, parent INT, note TEXT, FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE CASCADE);
INSERT INTO parent (name, n) VALUES ('a', 1), ('b', 2); INSERT INTO child (parent) VALUES (1), (2);
`

var scripts = map[string]string{
	"ids": `INSERT INTO parent (name) VALUES ('c'), ('d'); SELECT @p := LAST_INSERT_ID(); INSERT INTO child (parent) VALUES (@p);
		INSERT INTO parent (name) VALUES ('e'); SET @p = LAST_INSERT_ID(), @n = ROW_COUNT(); INSERT INTO child (parent, note) VALUES (@p, @n);
		INSERT INTO parent SET name = 'f'; INSERT INTO child (parent) VALUES (LAST_INSERT_ID()), (LAST_INSERT_ID());`,
	"variables": `SELECT 7 INTO @p; SELECT MAX(n), COUNT(*) INTO @most, @all FROM parent; SET @name = (SELECT name FROM parent WHERE id = 2);
		INSERT INTO child (note) VALUES (@p), (@most + @all), (CONCAT(@name, '!')), (@p := @p + 1), (@p);`,
	"in its place": `DELETE FROM parent WHERE n = 1; INSERT INTO parent (name, n) VALUES ('a', 1); UPDATE parent SET n = n * 10;
		INSERT INTO parent (name, n) VALUES ('z', 1); INSERT INTO parent (name) VALUES ('b') ON DUPLICATE KEY UPDATE n = n + 1;`,
	"rows from tables": `INSERT INTO child (parent, note) VALUES (1, 'plain'), ((SELECT id FROM parent WHERE name = 'b'), 'found'), (1, parent + 1);
		SET @first = LAST_INSERT_ID(); INSERT INTO parent (name, n) SELECT note, @first FROM child WHERE note IS NOT NULL;`,
	"replaced twice": `REPLACE INTO parent VALUES (1, 'b', 5); INSERT INTO child (parent, note) VALUES (1, ROW_COUNT());
		REPLACE INTO parent (name) VALUES ('c'), ('c');`,
	"replaced unchecked": `SET foreign_key_checks = 0; INSERT INTO parent VALUES (7, 'g', 7), (8, 'h', 8);
		REPLACE INTO parent VALUES (7, 'h', 9), (1, 'A', NULL); REPLACE INTO parent (name) VALUES ('h');`,
	"ignored": `INSERT IGNORE INTO parent (name) VALUES ('a'); INSERT IGNORE INTO parent (name, n) VALUES ('b', 0), ('c', 1e10), (REPEAT('d', 30), '4x');
		INSERT INTO child (parent, note) VALUES (LAST_INSERT_ID(), ROW_COUNT()); INSERT IGNORE INTO child VALUES (8, 404, 'orphan'), (9, 1, 'kept');
		INSERT INTO parent (name) VALUES ('next');`,
	"merged": `CREATE TABLE IF NOT EXISTS parent (id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(20) UNIQUE, n INT);
		INSERT INTO parent VALUES (NULL, 'a', 5), (NULL, 'b', 6) ON DUPLICATE KEY UPDATE n = n + VALUES(n); INSERT INTO parent (name) VALUES ('next');
		INSERT INTO parent VALUES (1, 'b', 0) ON DUPLICATE KEY UPDATE n = n * 2;`,
	"cascade": "DELETE FROM parent WHERE id > 0; INSERT INTO parent (name) VALUES ('next');",
}

var definingScripts = map[string]string{
	"emptied":  "DELETE FROM parent; INSERT INTO parent (name) VALUES ('next'); TRUNCATE child; INSERT INTO child (parent) VALUES (3);",
	"migrated": "ALTER TABLE parent ADD twice INT NOT NULL; INSERT INTO parent VALUES (9, 'c', 3, 1); UPDATE parent SET twice = twice + 2 * n; ALTER TABLE parent DROP n;",
	"replaced": "REPLACE INTO parent VALUES (1, 'a', 5); SET foreign_key_checks = 0; REPLACE INTO parent VALUES (2, 'b', 6);",
	"replaced by keys": `CREATE TABLE k (a INT UNIQUE, b VARCHAR(9), c INT DEFAULT (a + 1), UNIQUE (b(2)));
		INSERT INTO k VALUES (1, 'aa', 0), (2, 'bb', 0), (3, NULL, 0); REPLACE INTO k (a, b) VALUES (1, 'BBx'), (NULL, NULL), (3, NULL);
		CREATE TABLE tree (id INT PRIMARY KEY, up INT, FOREIGN KEY (up) REFERENCES tree (id) ON DELETE SET NULL);
		REPLACE INTO tree VALUES (1, NULL), (2, 1), (1, NULL);`,
	"copied": "CREATE TABLE copy AS SELECT name FROM parent WHERE n > 1; INSERT INTO copy VALUES ('more'); DROP TABLE child;",
	"zones": `SET time_zone = '+08:00'; CREATE TABLE z (at TIMESTAMP DEFAULT CURRENT_TIMESTAMP, given TIMESTAMP NULL, clock DATETIME, unix BIGINT, hours INT);
		INSERT INTO z (given, clock, unix) VALUES (NOW(), NOW(), UNIX_TIMESTAMP('2025-01-01 08:00:00'));
		UPDATE z SET hours = ROUND(TIMESTAMPDIFF(MINUTE, UTC_TIMESTAMP(), clock) / 60) + ROUND(TIMESTAMPDIFF(MINUTE, at, clock) / 60)
			+ ROUND(TIMESTAMPDIFF(MINUTE, given, clock) / 60), at = '2025-01-01 08:00:00', given = NULL, clock = NULL;`,
}

func TestScriptsGiveWhatMariaDBGives(t *testing.T) {
	all := maps.Clone(scripts)
	maps.Copy(all, definingScripts)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		t.Run(name, func(t *testing.T) {
			want, f := newFixture(t), newFixture(t)
			want.load(transfer.Options{}, newMariaDB(t, strings.NewReader(family+all[name])).URL)
			same := func(f *fixture) {
				equal(t, f.counts(), want.counts())
				for table := range want.counts() {
					equal(t, f.rows(table), want.rows(table))
				}
			}
			f.load(transfer.Options{}, f.file("a.sql", family+all[name]))
			same(f)
			if scripts[name] != "" {
				existing := newFixture(t)
				existing.sql(family)
				existing.load(transfer.Options{Existing: transfer.Append}, f.file("b.sql", "SET NAMES utf8mb4;"+scripts[name]))
				same(existing)
			}
		})
	}
}

func TestScriptsChangeAllOrNothing(t *testing.T) {
	f, add := newFixture(t), transfer.Options{Existing: transfer.Append, Format: "mysql"}
	f.sql(family)
	update := "UPDATE parent SET n = 0;\n"
	f.refuses(transfer.Options{Format: "mysql"}, f.file("a.sql", update), "already exists")
	f.refuses(add, f.file("a.sql", update+"UPDATE parent SET name = 'same';"), "a.sql: line 2", "duplicate")
	f.refuses(add, f.file("a.sql", update+"DELETE FROM absent WHERE id = 1;"), "a.sql: line 2", "table absent")
	f.refuses(add, f.file("a.sql", "BEGIN; INSERT INTO parent () VALUES (); ROLLBACK;"), "relkey sql -f")
	f.refuses(transfer.Options{Filter: stage.Filter{ExcludeColumns: []string{"name"}}}, f.file("a.sql", family+update), "--exclude-columns")
	f.load(transfer.Options{Existing: transfer.Append, Format: "mysql", DryRun: true}, f.file("a.sql", update))
	equal(t, f.rows("parent"), "1,'a',1 2,'b',2")

	// A table that is only read is no part of the import.
	summary := f.load(transfer.Options{}, f.file("a.sql", "CREATE TABLE `t` (n INT); INSERT INTO t SELECT n FROM parent;"))
	equal(t, len(summary.Tables), 1)
	equal(t, f.rows("t"), "1 2")

	racing := add
	racing.Progress = func(p transfer.Progress) {
		if p.Step == "copying parent" {
			f.sql("UPDATE parent SET name = 'theirs' WHERE id = 1")
		}
	}
	if _, err := transfer.Import(t.Context(), f.db, []string{f.file("a.sql", update)}, racing); !errors.Is(err, fault.ErrConflict) {
		t.Fatalf("another writer's change gives %v", err)
	}
	add.SkipBad = f.file("bad.sql", "")
	f.load(add, f.file("a.sql", "CALL tidy();\n"+update))
	equal(t, f.rows("parent"), "1,'theirs',0 2,'b',0")
	equal(t, string(must(os.ReadFile(add.SkipBad))), "CALL tidy();\n")
}

const restoring = "SET NAMES utf8mb4, sql_mode = 'NO_AUTO_VALUE_ON_ZERO';\n"

func TestDuplicatesAreCountedOrRefused(t *testing.T) {
	f, add := newFixture(t), transfer.Options{Existing: transfer.Append}
	summary := f.load(transfer.Options{}, f.file("a.sql", family+"INSERT IGNORE INTO parent VALUES (1, 'x', 0), (3, 'c', 1e10);"))
	contains(t, remarks(summary), "warnings of the script's statements: 2", "a.sql: line 5", "uplicate")

	summary = f.load(add, f.file("a.sql", restoring+`SET foreign_key_checks = 0;
		REPLACE INTO parent VALUES (2, 'c', 0), (4, 'd', 0); INSERT IGNORE INTO parent VALUES (1, 'x', 0);`))
	equal(t, []int64{summary.Tables[0].Rows, summary.Tables[0].Updated, summary.Tables[0].Ignored}, []int64{2, 1, 1})
	equal(t, f.rows("parent"), "1,'a',1 2,'c',0 4,'d',0")
	f.refuses(add, f.file("a.sql", restoring+"SET foreign_key_checks = 0; REPLACE INTO parent VALUES (1, 'c', 0);"), "--allow-orphans")
	f.refuses(add, f.file("a.sql", restoring+"INSERT IGNORE INTO parent VALUES (1, 'a', 0);\nSET @n = ROW_COUNT();"), "line 3", "relkey sql -f")
	f.refuses(add, f.file("a.sql", restoring+"REPLACE INTO child VALUES (1, 1, '');\nSET @n = ROW_COUNT();"), "line 3", "relkey sql -f")
	f.refuses(transfer.Options{}, f.file("a.sql", restoring+`CREATE TABLE p (id INT PRIMARY KEY); CREATE TABLE c (p INT, FOREIGN KEY (p) REFERENCES p (id));
		INSERT INTO p VALUES (1); INSERT INTO c VALUES (1); REPLACE INTO p VALUES (1);`), "line 3", "foreign key")
}

func TestReplaceIsRestrictedAmongManyRows(t *testing.T) {
	f := newFixture(t)
	// The comment stands in for rows, since a statement's cost is judged by its length.
	f.refuses(transfer.Options{}, f.file("a.sql", `CREATE TABLE p (id INT PRIMARY KEY); CREATE TABLE c (p INT, FOREIGN KEY (p) REFERENCES p (id));
		INSERT INTO p VALUES (1); INSERT INTO c VALUES (1);
		REPLACE INTO p VALUES /*`+strings.Repeat(" ", 400_000)+"*/ (1);"), "line 3", "foreign key")
}
