package sql_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/relkey/relkey/internal/testkit/servertest"
)

// teachZone fills MariaDB's time zone tables from Go's, for the years that a TIMESTAMP has there.
func (p *pair) teachZone(id int, name string) {
	location, err := time.LoadLocation(name)
	if err != nil {
		p.Fatal(err)
	}
	types, transitions := map[int]int{}, []string{}
	for at := time.Unix(0, 0).In(location); !at.IsZero() && at.Year() < 2037; _, at = at.ZoneBounds() {
		_, offset := at.Zone()
		if _, seen := types[offset]; !seen {
			types[offset] = len(types)
			p.exec(fmt.Sprintf("REPLACE mysql.time_zone_transition_type VALUES (%d, %d, %d, 0, 'X')", id, types[offset], offset))
		}
		transitions = append(transitions, fmt.Sprintf("(%d, %d, %d)", id, at.Unix(), types[offset]))
	}
	p.exec("REPLACE mysql.time_zone_transition VALUES " + strings.Join(transitions, ", "))
	p.exec(fmt.Sprintf("REPLACE mysql.time_zone VALUES (%d, 'N')", id))
	p.exec(fmt.Sprintf("REPLACE mysql.time_zone_name VALUES ('%s', %d)", name, id))
}

func (p *pair) mustWrite(statements ...string) {
	p.Helper()
	for _, statement := range statements {
		if err := p.write(statement); err != nil {
			p.Fatalf("%s: %v", statement, err)
		}
	}
}

// readOrdered compares the answers to queries that order their rows.
func (p *pair) readOrdered(queries ...string) {
	for _, text := range queries {
		p.read(query{sql: text, ordered: true}, false)
	}
}

// The same texts run in one zone after another, so each would meet the last one's plans.
func TestTimeZonesMatchMariaDB(t *testing.T) {
	p := newPair(t, servertest.Redis(t))
	p.tables = []string{"e"}
	p.teachZone(1, "Europe/Berlin")
	p.teachZone(2, "America/New_York")
	p.mustWrite("CREATE TABLE e (id INT AUTO_INCREMENT PRIMARY KEY, at TIMESTAMP(1) NULL, d DATETIME, KEY (at), KEY (d))",
		"INSERT e (at, d) VALUES (NULL, NULL), (0, 0)")
	for _, change := range []string{"2025-03-30 01:00", "2025-10-26 01:00", "2025-11-02 06:00", "2024-12-31 16:00"} {
		for minutes := -90; minutes <= 90; minutes += 30 {
			at := fmt.Sprintf("'%s' + INTERVAL %d MINUTE", change, minutes)
			p.mustWrite("INSERT e (at, d) VALUES (" + at + ", " + at + ")")
		}
	}
	for _, zone := range []string{"+08:00", "Europe/Berlin", "-3:30", "America/New_York", "+00:00"} {
		p.mustWrite("SET time_zone = '" + zone + "'")
		p.readOrdered(
			"SELECT LOWER(@@time_zone), TIMESTAMPDIFF(MINUTE, UTC_TIMESTAMP(), NOW()), UNIX_TIMESTAMP(NOW()) = UNIX_TIMESTAMP()",
			"SELECT CURDATE() = DATE(NOW()), CURTIME() = TIME(NOW()), UTC_DATE() = DATE(UTC_TIMESTAMP())",
			"SELECT * FROM e ORDER BY at, id", "SELECT * FROM (SELECT id, at FROM e ORDER BY id LIMIT 99) t ORDER BY at DESC, id",
			"SELECT DATE(at), HOUR(at), at + 0, CONCAT(at), at + INTERVAL 1 HOUR, CAST(at AS DATETIME) FROM e WHERE id > 2 ORDER BY id",
			"SELECT UNIX_TIMESTAMP(at), UNIX_TIMESTAMP(d), FROM_UNIXTIME(UNIX_TIMESTAMP(at)) FROM e ORDER BY id",
			"SELECT COALESCE(at, d), IFNULL(at, at), UNIX_TIMESTAMP(IF(id > 5, at, NULL)) FROM e WHERE id > 2 ORDER BY id",
			"SELECT CONVERT_TZ(d, 'europe/berlin', @@time_zone), CONVERT_TZ(at, '+1:00', 'Mars') FROM e WHERE id > 2 ORDER BY id",
			"SELECT DATE(at), COUNT(DISTINCT at), MIN(at), MAX(at) FROM e WHERE id > 2 GROUP BY 1 ORDER BY 1",
			"SELECT MAX(at), (SELECT at FROM e WHERE id = 9) FROM e",
			"SELECT at FROM e WHERE id = 9 UNION ALL SELECT d FROM e WHERE id = 9 ORDER BY 1",
			"SELECT at FROM e WHERE id = 9 UNION ALL SELECT at FROM e WHERE id = 3 ORDER BY 1",
			"SELECT a.id, b.id FROM e a JOIN e b ON a.at = b.d ORDER BY 1, 2",
			"SELECT a.id, b.id FROM e a JOIN e b ON a.at = b.at ORDER BY 1, 2",
			"SELECT a.id, b.id FROM e a JOIN e b ON a.at < b.at WHERE a.id BETWEEN 10 AND 16 AND b.id = 13 ORDER BY 1, 2",
			"SELECT id, at IN (SELECT d FROM e WHERE id > 2), d IN (SELECT at FROM e WHERE id > 2) FROM e WHERE id > 2 ORDER BY id",
		)
		for _, clock := range []string{"2025-03-30 02:30:00", "2025-10-26 02:30:00", "2025-10-26 03:00:00", "2025-11-02 01:00:00", "2025-01-01"} {
			for _, test := range []string{"=", "<", ">=", "BETWEEN '2025-01-01' AND"} {
				condition := fmt.Sprintf(" FROM e WHERE at %s '%s'", test, clock)
				p.read(query{sql: "SELECT id" + condition}, false)
				p.read(query{sql: "SELECT COUNT(*)" + condition}, true)
			}
		}
	}
}

func TestWritesInATimeZoneMatchMariaDB(t *testing.T) {
	p := newPair(t, servertest.Redis(t))
	p.teachZone(1, "Europe/Berlin")
	p.mustWrite("SET time_zone = 'Europe/Berlin'",
		`CREATE TABLE w (id INT PRIMARY KEY, at TIMESTAMP NULL DEFAULT '2020-06-01 12:00:00', d DATETIME, s VARCHAR(30),
			made DATETIME DEFAULT NOW() ON UPDATE NOW(), stamp TIMESTAMP DEFAULT NOW() ON UPDATE NOW(), UNIQUE (at))`,
		"INSERT w (id) VALUES (1)", "INSERT w (id, at) VALUES (2, '2025-10-26 02:30:00'), (3, 20250101000000), (4, NULL)",
		"UPDATE w SET d = at, s = at WHERE id < 4", "UPDATE w SET at = d + INTERVAL 1 HOUR WHERE id = 3",
		"INSERT w (id, at) SELECT id + 10, d - INTERVAL 1 DAY FROM w",
		"INSERT w (id, at) VALUES (5, '2020-06-01 12:00:00') ON DUPLICATE KEY UPDATE at = VALUES(at) + INTERVAL 5 MINUTE, d = VALUES(at)",
		"UPDATE w SET at = DEFAULT WHERE id = 4", "DELETE FROM w WHERE at = '2024-12-31 00:00:00'",
		"INSERT IGNORE w (id, at) VALUES (7, '2025-03-30 02:30:00')")
	for _, refused := range []string{
		"INSERT w (id, at) VALUES (6, '2025-03-30 02:30:00')", "UPDATE w SET at = '1970-01-01 01:00:00' WHERE id = 1",
		"SET time_zone = 'Mars/Olympus'", "SET time_zone = '+8'",
	} {
		if p.write(refused) == nil {
			t.Errorf("%s was not refused", refused)
		}
	}
	for _, zone := range []string{"Europe/Berlin", "+00:00"} {
		p.mustWrite("SET time_zone = '" + zone + "'")
		p.readOrdered("SHOW CREATE TABLE w", "SHOW COLUMNS FROM w", `SELECT id, at, d, s, ROUND(TIMESTAMPDIFF(MINUTE, made, NOW()), -1),
			ROUND(TIMESTAMPDIFF(MINUTE, stamp, NOW()), -1) FROM w ORDER BY id`)
	}
}

func TestSchemaChangesInATimeZoneMatchMariaDB(t *testing.T) {
	p := newPair(t, servertest.Redis(t))
	p.mustWrite("SET time_zone = '+08:00'", "CREATE TABLE a (at TIMESTAMP NULL, d DATETIME, KEY (at))",
		"INSERT a VALUES ('2026-01-01 07:00:00', '2026-01-01 07:00:00')")
	for _, change := range []string{"ADD made DATETIME DEFAULT NOW()", "MODIFY at DATETIME", "MODIFY d TIMESTAMP NULL"} {
		if _, err := p.ask("ALTER TABLE a "+change, false); err != nil {
			t.Fatal(err)
		}
		p.exec("ALTER TABLE a " + change)
	}
	p.mustWrite("SET time_zone = '+00:00'")
	p.readOrdered("SELECT at, d, ROUND(TIMESTAMPDIFF(MINUTE, NOW(), made), -1) FROM a WHERE at > '2026-01-01'")
}

// Each writer's zone decides, also where it changes only another column.
func TestRulesFollowTheZoneOfTheWriter(t *testing.T) {
	p := newPair(t, servertest.Redis(t))
	p.mustWrite("SET time_zone = '-03:30'",
		`CREATE TABLE r (id INT PRIMARY KEY, n INT, at TIMESTAMP NULL CHECK (HOUR(at) <> 23), day DATE AS (DATE(at)) STORED,
			h INT AS (HOUR(at)) VIRTUAL, late INT AS (h > 12) STORED, y INT AS (YEAR(day)) STORED, KEY (day),
			first DATE DEFAULT (DATE(at)), due TIMESTAMP NULL DEFAULT (at + INTERVAL 1 HOUR))`,
		"SET time_zone = '+08:00'", "INSERT r (id, at) VALUES (1, '2026-01-01 07:00'), (2, '2026-01-01 06:00'), (3, '2026-01-01 05:00')")
	for _, zone := range []string{"+00:00", "+08:00"} {
		p.mustWrite("SET time_zone = '" + zone + "'")
		for _, statement := range []string{
			"UPDATE r SET n = 1 WHERE id = 1", "UPDATE r SET n = COALESCE(n, 0) + 1 WHERE id = 2", "UPDATE r SET at = at WHERE id = 3",
			"BEGIN", "INSERT r (id, at) VALUES (4, '2025-12-31 22:00') ON DUPLICATE KEY UPDATE n = 4", "COMMIT",
			"INSERT r (id, at) VALUES (5, '2025-12-31 23:00')",
		} {
			_ = p.write(statement) // Both sides refuse some.
			p.readOrdered("SELECT * FROM r ORDER BY id", "SELECT id FROM r WHERE day = '2026-01-01' ORDER BY id")
		}
		for _, change := range []string{"ADD COLUMN IF NOT EXISTS twice INT DEFAULT (2 * 2)", "ADD CHECK (HOUR(at) < 9)"} {
			p.alter("ALTER TABLE r "+change, "ALTER TABLE r "+change)
			p.readOrdered("SELECT id, day, late, y FROM r WHERE id <> 4 ORDER BY id")
		}
	}
}

func TestATimeThatTheClocksRepeatIsFoundByAnIndex(t *testing.T) {
	p := newPair(t, servertest.Redis(t))
	p.teachZone(1, "Europe/Berlin")
	p.mustWrite("SET time_zone = 'Europe/Berlin'", "CREATE TABLE e (id INT PRIMARY KEY, at TIMESTAMP NULL, KEY by_time (at))")
	plan, err := p.ask("EXPLAIN SELECT id FROM e WHERE at = '2025-10-26 02:30:00'", false)
	if err != nil || !strings.Contains(fmt.Sprint(plan), "by_time") {
		t.Errorf("the plan is %v, %v", plan, err)
	}
}

func TestKeysAreShownInUTCInAnyZone(t *testing.T) {
	p := newPair(t, servertest.Redis(t))
	p.mustWrite("SET time_zone = '+08:00'", "CREATE TABLE e (at TIMESTAMP PRIMARY KEY)", "INSERT e VALUES ('2026-01-01 07:00:00')")
	keys, err := p.ask("SHOW REDIS KEYS FROM e WHERE at >= '2026-01-01'", false)
	if err != nil || !strings.Contains(fmt.Sprint(keys), "e:2025-12-31 23%3A00%3A00") {
		t.Errorf("the keys are %v, %v", keys, err)
	}
}
