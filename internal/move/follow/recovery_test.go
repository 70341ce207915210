package follow_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/move/follow"
	"github.com/relkey/relkey/internal/move/follow/feed"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

func (r *rig) slot() string { return "relkey_" + r.state("id") }

func (r *rig) ask(query string) (answer string) {
	r.t.Helper()
	if err := r.pool.QueryRow(query).Scan(&answer); err != nil {
		r.t.Fatalf("%s: %v", query, err)
	}
	return answer
}

// purge removes every binary log that has a transaction.
func (r *rig) purge() {
	r.exec("FLUSH BINARY LOGS")
	r.await("the logs to go", func() bool {
		var names []string
		for rows := must(r.pool.Query("SHOW BINARY LOGS")); rows.Next(); {
			fields := []any{new(string), new(string), new(string)}
			if err := rows.Scan(fields[:len(must(rows.Columns()))]...); err != nil {
				r.t.Fatal(err)
			}
			names = append(names, *fields[0].(*string))
		}
		r.exec("PURGE BINARY LOGS TO '" + names[len(names)-1] + "'")
		return len(names) == 1
	})
}

func TestLostLog(t *testing.T) {
	alone(t, kinds, func(t *testing.T, r *rig) {
		r.exec("CREATE TABLE login (id INT PRIMARY KEY, name VARCHAR(9) UNIQUE)", "INSERT INTO login VALUES (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd')")
		r.follow().stop()
		r.exec("UPDATE login SET name = NULL WHERE id < 3", "UPDATE login SET name = CASE id WHEN 1 THEN 'b' ELSE 'a' END WHERE id < 3", "UPDATE login SET id = 5 WHERE id = 3")
		if r.kind == "postgres" {
			r.await("the slot to go", func() bool { _, err := r.pool.Exec("SELECT pg_drop_replication_slot($1)", r.slot()); return err == nil })
		} else {
			r.purge()
		}
		f := r.follow()
		r.equal(2)
		if !strings.Contains(r.log.String(), "table=login rows=4 written=3 removed=1") {
			t.Error("the table was not reconciled in place")
		}
		f.stop()
		r.audit()
	})
}

func TestRedisLosesWrites(t *testing.T) {
	t.Parallel()
	for kind, snapshots := range map[string]int{"mariadb": 1, "postgres": 2} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			redis := servertest.StartRedis(t)
			r := newRig(t, kind, redis.URL)
			r.exec(createItem)
			r.follow()
			tabletest.Do(t, r.db, "SAVE")
			r.exec("DELETE FROM item WHERE id = 1")
			r.sync()
			if kind == "postgres" {
				// Idle tables must not hold the log back either.
				r.exec("SELECT pg_logical_emit_message(true, 'other', 'work')")
				confirmed := "SELECT confirmed_flush_lsn >= '" + r.ask("SELECT pg_current_wal_lsn()") + "' FROM pg_replication_slots WHERE slot_name = '" + r.slot() + "'"
				r.await("the slot to move", func() bool { return r.ask(confirmed) == "true" })
			}
			redis.Restart()
			r.awaitRows("SELECT CONCAT('rows: ', COUNT(*)) FROM item", "rows: 1")
			r.equal(snapshots)
			tabletest.Do(t, r.db, "FLUSHALL")
			r.await("a snapshot", func() bool { return r.snapshots() > snapshots })
			r.equal(snapshots + 1)
		})
	}
}

func TestStandby(t *testing.T) {
	each(t, kinds, func(t *testing.T, r *rig) {
		r.exec(createItem)
		// No stall of the machine outlasts this lease, and a follower that stops gives it up.
		first := r.start(follow.Options{Lease: time.Hour})
		r.sync()
		second := r.start(follow.Options{})
		r.await("the second to stand by", func() bool { code, text := second.get("/healthz"); return code == 200 && text == "standby\n" })
		if _, err := r.follower(follow.Options{Lease: 100 * time.Millisecond}).Drop(t.Context()); !errors.Is(err, fault.ErrConflict) {
			t.Errorf("Drop beside a running follower: %v", err)
		}
		r.exec("DELETE FROM item")
		r.await("the metrics", func() bool {
			_, text := first.get("/metrics")
			return strings.Contains(text, "relkey_follow_rows_total{kind=\"delete\"} 2\n") && strings.Contains(text, "relkey_follow_state{state=\"streaming\"} 1\n")
		})
		first.stop()
		r.exec("INSERT INTO item VALUES (1, 'a', 1)")
		r.equal(1)
		second.stop()
		slot := r.slot()
		r.audit()
		if r.kind == "postgres" && r.ask("SELECT (SELECT count(*) FROM pg_publication) + count(*) FROM pg_replication_slots WHERE slot_name = '"+slot+"'") != "0" {
			t.Error("the slot or the publication is left")
		}
	})
}

func TestOnlyTheHolderWritesAndOnlyOnce(t *testing.T) {
	t.Parallel()
	for name, url := range map[string]string{"cluster": servertest.Cluster(t), "embedded": "mem:"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "mariadb", url)
			r.follow().stop()
			v := must(r.db.Catalog().Refresh(t.Context()))
			mark := store.Mark{Key: r.db.Space().Follower(r.Name), Holder: "other", From: r.state("position"), To: "next", Exact: true}
			advance := func(want error, kind store.Kind, id int64) {
				t.Helper()
				op := store.Op{Kind: kind, Table: must(v.Table("mark")), Row: []value.Value{value.Int(id), {}}, Key: []value.Value{value.Int(id)}}
				if err := v.Writer().Advance(t.Context(), mark, []store.Op{op}); !errors.Is(err, want) {
					t.Errorf("got %v, want %v", err, want)
				}
			}
			advance(store.ErrOvertaken, store.Insert, 2)
			mark.Holder = r.state("holder")
			advance(store.ErrAstray, store.Delete, 2)
			advance(nil, store.Insert, 3)
			advance(store.ErrOvertaken, store.Insert, 4)
			r.want("SELECT id FROM mark", "1 3")
		})
	}
}

func TestVerifyNamesEachDifference(t *testing.T) {
	each(t, kinds, func(t *testing.T, r *rig) {
		r.exec(createItem)
		r.follow().stop()
		r.exec("DELETE FROM item WHERE id = 1", "UPDATE item SET name = 'B'", "INSERT INTO item VALUES (3, 'c', 3)", "ALTER TABLE mark ADD x INT")
		want := []string{
			"table item: row 1 is not in the source", "table item: row 2 has name = 'B' in the source, and 'b' in the copy", "table item: row 3 is not in the copy",
			"table mark: the source has the columns id, n, x, and the copy id, n",
		}
		if got := r.differences(); !slices.Equal(got, want) {
			t.Errorf("got %q", got)
		}
		tabletest.Do(t, r.db, "HDEL", r.db.Space().Follower(r.Name), "position")
		r.follow()
		r.equal(2)
	})
}

// mend runs what a follower asks for until it has no more to ask, and returns its complaints.
func (r *rig) mend(rounds int) (complaints string) {
	r.t.Helper()
	for range rounds {
		err := r.refusal(follow.Options{})
		setup, ok := errors.AsType[*feed.SetupError](err)
		if !ok {
			r.t.Fatalf("got %v, want a list of problems", err)
		}
		for _, p := range setup.Problems {
			r.exec(p.Fix)
			complaints += p.What + "; "
		}
	}
	return complaints
}

func TestPrintedFixesWork(t *testing.T) {
	alone(t, kinds, func(t *testing.T, r *rig) {
		user, rounds, want := "u"+r.Name, 1, []string{"binlog_row_metadata is MINIMAL", "lacks REPLICATION SLAVE", "engine MyISAM"}
		if r.kind == "postgres" {
			r.exec("CREATE USER "+user, "CREATE UNLOGGED TABLE heap (n INT)", "ALTER TABLE heap ENABLE ROW LEVEL SECURITY")
			rounds, want = 2, []string{"lacks REPLICATION", "cannot read table mark", "unlogged", "row security", "no replica identity", "owner"}
		} else {
			r.exec("CREATE USER "+user+"@localhost", "GRANT SELECT ON "+r.Name+".* TO "+user+"@localhost",
				"CREATE TABLE heap (n INT) ENGINE = MyISAM", "SET GLOBAL binlog_row_metadata = MINIMAL")
		}
		r.URL = strings.Replace(r.URL, r.pick("root@", "postgres@"), user+"@", 1)
		complaints := r.mend(rounds)
		for _, part := range want {
			if !strings.Contains(complaints, part) {
				t.Errorf("%q lacks %q", complaints, part)
			}
		}
		r.follow()
		r.exec("INSERT INTO heap VALUES (1)", "UPDATE heap SET n = 2")
		r.equal(1)
	})
}

func TestALostKeyDoesNotBreakTheApplication(t *testing.T) {
	each(t, []string{"postgres"}, func(t *testing.T, r *rig) {
		r.exec(createItem)
		r.follow().stop()
		r.exec("ALTER TABLE item DROP CONSTRAINT item_pkey")
		if err := r.refusal(follow.Options{}); !errors.Is(err, fault.ErrUnsupported) || !strings.Contains(r.state("stale"), "no replica identity") {
			t.Errorf("got %v, with the copy marked %q", err, r.state("stale"))
		}
		r.exec("UPDATE item SET old = 0")
	})
}

// In a backlog a write is sent behind one that Redis may refuse, here for a table's new index.
func TestABacklogKeepsItsOrderPastRefusedWrites(t *testing.T) {
	each(t, kinds, func(_ *testing.T, r *rig) {
		r.exec("CREATE TABLE item (id INT PRIMARY KEY, n INT)", "INSERT INTO item SELECT n, 0 FROM "+r.series(300))
		r.follow().stop()
		for range 40 {
			r.exec("UPDATE item SET n = n + id")
		}
		r.start(follow.Options{})
		r.await("the first write", func() bool { got, _ := r.try("SELECT n FROM item WHERE id = 1"); return got != "0" })
		r.want("CREATE INDEX by_n ON item (n)", "")
		r.equal(1)
		r.want("SELECT id FROM item WHERE n BETWEEN 0 AND 80 ORDER BY n", "1 2")
	})
}
