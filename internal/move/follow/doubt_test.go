package follow_test

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/relkey/relkey/internal/move/follow"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

func TestNamesInAnyCase(t *testing.T) {
	each(t, binlogs, func(_ *testing.T, r *rig) {
		for _, name := range []string{"`table`", "`a b`", "`café`"} {
			r.exec("CREATE TABLE "+name+" (id INT PRIMARY KEY)", "INSERT INTO "+name+" VALUES (1)")
		}
		r.follow()
		r.exec("TRUNCATE `table`", `SET sql_mode = ANSI_QUOTES; TRUNCATE "a b"; SET sql_mode = DEFAULT`, "ALTER TABLE `table` ADD `change` INT DEFAULT 1")
		r.equal(1)
		r.session("SET NAMES latin1", "TRUNCATE `caf\xe9`", "SET NAMES utf8mb4")
		r.equal(2)
	})
}

// session runs statements on one connection.
func (r *rig) session(statements ...string) {
	r.t.Helper()
	c := must(r.pool.Conn(r.t.Context()))
	defer c.Close()
	for _, statement := range statements {
		if _, err := c.ExecContext(r.t.Context(), statement); err != nil {
			r.t.Fatalf("%s: %v", statement, err)
		}
	}
}

func TestValuesThatTheLogLeavesOpen(t *testing.T) {
	each(t, []string{"mariadb"}, func(_ *testing.T, r *rig) {
		r.exec("CREATE TABLE land (code VARCHAR(9) PRIMARY KEY)", "INSERT INTO land VALUES ('fr')",
			"CREATE TABLE city (id INT PRIMARY KEY, land VARCHAR(9), FOREIGN KEY (land) REFERENCES land (code) ON UPDATE CASCADE)", "INSERT INTO city VALUES (1, 'fr')")
		f := r.follow()
		r.exec("UPDATE land SET code = 'de'")
		r.equal(1)
		for i, statement := range []string{
			"UPDATE land SET code = 'DE'",
			"SET explicit_defaults_for_timestamp = 0; ALTER TABLE city ADD seen TIMESTAMP; SET explicit_defaults_for_timestamp = DEFAULT",
			"SET sql_mode = EMPTY_STRING_IS_NULL; ALTER TABLE city ADD note VARCHAR(9) DEFAULT ''; SET sql_mode = DEFAULT",
			"ALTER TABLE city ADD opens TIME DEFAULT '10:00:00.6'",
		} {
			f.stop()
			r.exec(statement)
			f = r.start(follow.Options{})
			r.equal(2 + i)
		}
	})
}

func TestTypesThatChangeUnderAColumn(t *testing.T) {
	each(t, []string{"postgres"}, func(_ *testing.T, r *rig) {
		r.exec("CREATE TYPE mood AS ENUM ('sad')", "CREATE DOMAIN feeling AS mood", "CREATE TYPE pair AS (a feeling[])",
			"CREATE TABLE item (id INT PRIMARY KEY, v pair)", "INSERT INTO item VALUES (1, '({sad})')")
		r.follow().stop()
		for i, statement := range []string{"ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'", "ALTER TYPE pair ADD ATTRIBUTE b INT"} {
			r.exec(statement)
			f := r.follow()
			r.equal(2 + i)
			f.stop()
		}
	})
}

func TestTablesThatCannotBeFollowed(t *testing.T) {
	t.Parallel()
	for want, table := range map[string]string{
		"changes of mark cascade to table child": "child (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES mark (id) ON DELETE CASCADE)",
		"cascade to a generated column":          "child (id INT PRIMARY KEY, up INT, next INT AS (up + 1), FOREIGN KEY (up) REFERENCES child (id) ON DELETE SET NULL)",
		"`body` of table child is COMPRESSED":    "child (id INT PRIMARY KEY, body TEXT COMPRESSED)",
	} {
		r := newRig(t, "mariadb", servertest.Redis(t))
		r.exec("CREATE TABLE " + table)
		var o follow.Options
		o.Filter.Include = []string{"child"}
		if err := r.refusal(o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// TestGeneratedIdentity has two right outcomes, since PostgreSQL 18 is stricter than earlier versions.
func TestGeneratedIdentity(t *testing.T) {
	each(t, []string{"postgres"}, func(t *testing.T, r *rig) {
		r.exec("CREATE TABLE item (id INT PRIMARY KEY, twice INT GENERATED ALWAYS AS (2 * id) STORED)", "ALTER TABLE item REPLICA IDENTITY FULL", "INSERT INTO item VALUES (1)")
		if r.ask("SHOW server_version_num") < "180000" {
			r.follow()
			defer r.equal(1)
		} else if err := r.refusal(follow.Options{}); err == nil || !strings.Contains(err.Error(), "without generated columns") {
			t.Errorf("got %v", err)
		}
		r.exec("UPDATE item SET id = 2")
	})
}

func TestTheFollowerIsNoSynchronousStandby(t *testing.T) {
	r := newRig(t, "postgres", servertest.Redis(t))
	set := func(names string) {
		r.exec("ALTER SYSTEM SET synchronous_standby_names = '"+names+"'", "SELECT pg_reload_conf()")
		r.await("the setting", func() bool { return r.ask("SHOW synchronous_standby_names") == names })
	}
	set("*")
	defer set("")
	if err := r.refusal(follow.Options{}); err == nil || !strings.Contains(err.Error(), "commits would wait") {
		t.Errorf("got %v", err)
	}
}

func TestASourceThatIsBehindTheCopy(t *testing.T) {
	each(t, binlogs, func(_ *testing.T, r *rig) {
		r.follow().stop()
		// The copy has a transaction of a server that this one has never heard of.
		other := map[string]string{"mariadb": ",7-2-5", "mysql": ",3e11fa47-71ca-11e1-9e33-c80aa9429562:1-5"}[r.kind]
		r.setState("position", r.state("position")+other)
		r.follow()
		r.equal(2)
	})
}

// TestASnapshotOfABusySource has writers that a wrong position or a lock would show in.
func TestASnapshotOfABusySource(t *testing.T) {
	alone(t, []string{"mysql"}, func(t *testing.T, r *rig) {
		r.exec("CREATE TABLE journal (n INT)", "INSERT INTO journal VALUES (0)")
		ctx, stop := context.WithCancel(t.Context())
		var others sync.WaitGroup
		defer others.Wait()
		defer stop()
		slow := must(r.pool.Conn(ctx))
		defer slow.Close()
		var id string
		must(0, slow.QueryRowContext(ctx, "SELECT CONNECTION_ID()").Scan(&id))
		others.Go(func() { _, _ = slow.ExecContext(t.Context(), "SELECT SLEEP(1000) FROM journal LIMIT 1") })
		endSlow := sync.OnceFunc(func() { r.exec("KILL " + id) })
		defer endSlow()
		r.await("the slow statement", func() bool {
			return r.ask("SELECT COUNT(*) FROM information_schema.processlist WHERE command = 'Query' AND time > 0 AND id = "+id) == "1"
		})
		others.Go(func() {
			for ctx.Err() == nil {
				if _, err := r.pool.Exec("SET lock_wait_timeout = 30; INSERT INTO journal VALUES (1)"); err != nil {
					t.Errorf("a writer was held up: %v", err)
					return
				}
			}
		})
		r.follow()
		stop()
		endSlow()
		others.Wait()
		r.equal(1)
	})
}
