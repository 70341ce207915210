package follow_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/move/follow"
	"github.com/relkey/relkey/internal/move/follow/feed"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

func TestColumnsThatShiftTheLogsMetadata(t *testing.T) {
	each(t, binlogs, func(_ *testing.T, r *rig) {
		embedding := "VARBINARY(8)"
		if r.kind == "mysql" && r.ask("SELECT VERSION() + 0 >= 9") == "1" {
			embedding = "VECTOR(2)"
		}
		r.exec("CREATE TABLE item (id INT PRIMARY KEY, emb " + embedding + ", body TEXT, old TEXT CHARSET latin1, " +
			"y YEAR, s INT, u INT UNSIGNED, m MEDIUMINT, mu MEDIUMINT UNSIGNED, b BIGINT, bu BIGINT UNSIGNED)")
		r.follow()
		r.exec("INSERT INTO item VALUES (1, x'0000803f00000040', 'test', 'é', 2025, -1, 4294967295, -2, 16777215, -3, 18446744073709551615)")
		r.equal(1)
		r.want("SELECT body, old, s, u FROM item", "test,é,-1,4294967295")
	})
}

func TestDefaultsThatAreNotPlain(t *testing.T) {
	each(t, binlogs, func(_ *testing.T, r *rig) {
		r.exec(createItem)
		f := r.follow()
		r.exec("ALTER TABLE item ADD flag BIT(1) DEFAULT b'1', ADD raw VARBINARY(2) DEFAULT 0xC3A9")
		r.equal(1)
		for i, column := range []string{"VARCHAR(9) CHARSET latin1 DEFAULT 0xC3A9", "INT DEFAULT x'31'", "VARCHAR(9) DEFAULT _utf16'ab'"} {
			f.stop()
			r.exec(fmt.Sprintf("ALTER TABLE item ADD c%d %s", i, column))
			f = r.start(follow.Options{})
			r.equal(2 + i)
		}
	})
}

func TestCharactersThatDefinitionsHide(t *testing.T) {
	each(t, binlogs, func(_ *testing.T, r *rig) {
		r.exec(`CREATE TABLE item (id INT PRIMARY KEY, e ENUM('😀', '😁', '?') NOT NULL DEFAULT '😁', s SET('x', 'a😀', 'a😁'),
			v VARCHAR(9) NOT NULL DEFAULT 'it''s 😀?') COLLATE utf8mb4_bin`)
		f := r.follow()
		r.exec("INSERT INTO item (id, e, s) VALUES (1, '😀', 'x,a😁'), (2, '?', 'a😀')")
		r.equal(1)
		f.stop()
		r.audit()
		r.want("INSERT INTO item (id) VALUES (3); SELECT e, s, v FROM item", "😀,x,a😁,it's 😀? ?,a😀,it's 😀? 😁,NULL,it's 😀?")
	})
}

func TestValuesBeyondTheirTypes(t *testing.T) {
	each(t, binlogs, func(_ *testing.T, r *rig) {
		r.exec("CREATE TABLE item (id INT PRIMARY KEY, day DATE, at DATETIME(1), doc JSON, KEY (day))", "INSERT INTO item VALUES (1, '2021-09-30', NULL, '[]')")
		f := r.follow()
		f.stop()
		r.session("SET sql_mode = ALLOW_INVALID_DATES", "INSERT INTO item VALUES (2, '2021-09-31', '2021-02-30 10:00:00', NULL)",
			"ALTER TABLE item ADD late JSON NOT NULL", "SET sql_mode = DEFAULT")
		if r.kind == "mariadb" {
			r.exec(`INSERT INTO item (id, doc, late) VALUES (3, '{"a": 1.}', '"\\q"')`)
		}
		r.follow()
		r.session("SET sql_mode = ALLOW_INVALID_DATES", "INSERT INTO item (id, day, at, late) VALUES (4, '2021-04-31', '2021-04-31 01:02:03.4', '1')", "SET sql_mode = DEFAULT")
		r.equal(2)
		r.want("SELECT day FROM item WHERE day > '2021-09-01' ORDER BY day", "2021-09-30 2021-09-31")
	})
}

func TestPointsThatNoIndexHolds(t *testing.T) {
	each(t, []string{"mariadb"}, func(_ *testing.T, r *rig) {
		r.exec("CREATE TABLE item (id INT PRIMARY KEY, theirs POINT NOT NULL, ours POINT NOT NULL, SPATIAL KEY (theirs))")
		r.follow()
		r.want("CREATE SPATIAL INDEX mine ON item (ours); CREATE INDEX kept ON item (id)", "")
		r.exec("INSERT INTO item VALUES (1, POINT(0, 90), POINT(500, 0))")
		r.equal(2)
		r.awaitRows("SHOW CREATE TABLE item", "kept")
	})
}

func TestTheOldTemporalFormat(t *testing.T) {
	alone(t, []string{"mariadb"}, func(t *testing.T, r *rig) {
		r.exec("SET GLOBAL mysql56_temporal_format = OFF", "CREATE TABLE whole (id INT PRIMARY KEY, t TIME, d DATETIME, s TIMESTAMP NULL)",
			"CREATE TABLE fine (id INT PRIMARY KEY, d DATETIME(3))")
		setup, refused := errors.AsType[*feed.SetupError](r.refusal(follow.Options{}))
		if !refused || len(setup.Problems) != 1 || !strings.Contains(setup.Problems[0].What, "`d` of table fine") {
			r.exec("SET GLOBAL mysql56_temporal_format = ON")
			t.Fatalf("got %v", setup)
		}
		r.exec(setup.Problems[0].Fix)
		r.follow()
		r.exec("INSERT INTO fine VALUES (1, '2025-01-31 10:00:00.123')",
			"INSERT INTO whole VALUES (1, '-838:59:59', '2025-01-31 10:00:00', '2025-01-31 10:00:00'), (2, '-00:00:01', 0, 0), (3, '838:59:59', NULL, NULL)")
		r.equal(1)
	})
}

func TestAlterInTwoPhases(t *testing.T) {
	each(t, []string{"mariadb"}, func(t *testing.T, r *rig) {
		r.exec(createItem)
		r.follow()
		const twoPhases = "SET binlog_alter_two_phase = ON; "
		if _, err := r.pool.Exec(twoPhases + "ALTER TABLE item DROP name, ADD n INT DEFAULT 1, ADD UNIQUE (n)"); err == nil {
			t.Fatal("the duplicates did not fail the ALTER")
		}
		r.equal(1)
		r.exec(twoPhases+"ALTER TABLE item ADD n INT DEFAULT 1", "UPDATE item SET n = id")
		r.equal(1)
	})
}

func TestConstraintsOfPostgres18(t *testing.T) {
	each(t, []string{"postgres"}, func(t *testing.T, r *rig) {
		if r.ask("SHOW server_version_num") < "180000" {
			t.Skip("PostgreSQL 18 is not first in PATH")
		}
		r.exec("CREATE TABLE room (id int4range, p daterange, PRIMARY KEY (id, p WITHOUT OVERLAPS))",
			"CREATE TABLE stay (id INT PRIMARY KEY, t int4range, p daterange, FOREIGN KEY (t, PERIOD p) REFERENCES room (id, PERIOD p))",
			"INSERT INTO stay VALUES (1)", "ALTER TABLE stay ADD CONSTRAINT given NOT NULL t NOT VALID",
			"CREATE TABLE guest (id INT PRIMARY KEY, stay INT REFERENCES stay ON DELETE CASCADE NOT ENFORCED)", "INSERT INTO guest VALUES (1, 1), (2, 404)")
		r.follow()
		r.exec("DELETE FROM stay")
		r.exec("INSERT INTO room VALUES ('[1,2)', '[2025-01-01,2026-01-01)')", "INSERT INTO stay VALUES (2, '[1,2)', '[2025-02-01,2025-03-01)')")
		r.equal(1)
		r.want("SELECT stay FROM guest ORDER BY id", "1 404")
	})
}

// A new slot waits for the transactions that are open, for longer than these limits allow.
func TestTimeLimitsOfPostgresAreLifted(t *testing.T) {
	alone(t, []string{"postgres"}, func(t *testing.T, r *rig) {
		open := must(r.pool.BeginTx(t.Context(), nil))
		must(open.Exec("INSERT INTO mark VALUES (2, 0); DELETE FROM mark WHERE id = 2"))
		limits := r.ask(`SELECT string_agg(format('ALTER DATABASE %I SET %s = 500', current_database(), name), ';')
			FROM pg_settings WHERE name IN ('lock_timeout', 'statement_timeout', 'transaction_timeout')`)
		r.exec(limits)
		r.start(follow.Options{})
		r.await("the follower to outwait the limits", func() bool {
			return r.ask(`SELECT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database()
				AND wait_event_type = 'Lock' AND query_start < clock_timestamp() - interval '700 ms')`) == "true"
		})
		r.exec("ALTER DATABASE " + r.Name + " RESET ALL")
		if err := open.Commit(); err != nil {
			t.Fatal(err)
		}
		r.equal(1)
	})
}

func TestMoneyHasTheDecimalsOfItsLocale(t *testing.T) {
	r := rigOn(t, servertest.StartPostgresWithCurrencies(t), "postgres", servertest.Redis(t))
	const yen = "SET lc_monetary = yen"
	r.exec("ALTER DATABASE "+r.Name+" "+yen, "CREATE TABLE item (id INT PRIMARY KEY, price money)")
	r.session(yen, "INSERT INTO item VALUES (1, 1500)")
	r.follow()
	r.session(yen, "INSERT INTO item VALUES (2, -7)")
	r.equal(1)
	r.want("SELECT price FROM item ORDER BY id", "1500 -7")
}
