package concurrency

import (
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/relkey/relkey/internal/testkit/servertest"
)

// The anomalies are those that Martin Kleppmann's Hermitage tests, under Adya's names. Each
// starts from the rows (1, 10) and (2, 20), with every session in a transaction.

const (
	uncommitted  = "READ UNCOMMITTED"
	committed    = "READ COMMITTED"
	repeatable   = "REPEATABLE READ"
	serializable = "SERIALIZABLE"
)

type anomaly struct {
	// script names after => the outcomes that occurs looks at.
	script string
	// occurs must not hold of any serial order. The outcome "end" is the table afterwards.
	occurs func(outcomes map[string]string) bool
	// shownAt is a level at which MariaDB has the anomaly, which proves that the test can see it.
	shownAt string
}

// when returns an occurs for pairs of a name and its outcome.
func when(pairs ...string) func(map[string]string) bool {
	return func(outcomes map[string]string) bool {
		for pair := range slices.Chunk(pairs, 2) {
			if got, ran := outcomes[pair[0]]; !ran || got != pair[1] {
				return false
			}
		}
		return true
	}
}

var anomalies = map[string]anomaly{
	"G0": {script: `
		A: UPDATE t SET n = 11 WHERE id = 1
		B: UPDATE t SET n = 12 WHERE id = 1
		B: UPDATE t SET n = 22 WHERE id = 2
		A: UPDATE t SET n = 21 WHERE id = 2
		A: COMMIT
		B: COMMIT`,
		occurs: func(o map[string]string) bool { return o["end"] != "11 21" && o["end"] != "12 22" }},
	"G1a": {`
		A: UPDATE t SET n = 99 WHERE id = 1
		B: SELECT n FROM t WHERE id = 1 => read
		A: ROLLBACK
		B: COMMIT`, when("read", "99"), uncommitted},
	"G1b": {`
		A: UPDATE t SET n = 99 WHERE id = 1
		B: SELECT n FROM t WHERE id = 1 => read
		A: UPDATE t SET n = 11 WHERE id = 1
		A: COMMIT
		B: COMMIT`, when("read", "99"), uncommitted},
	"G1c": {`
		A: UPDATE t SET n = 11 WHERE id = 1
		B: UPDATE t SET n = 22 WHERE id = 2
		A: SELECT n FROM t WHERE id = 2 => a
		B: SELECT n FROM t WHERE id = 1 => b
		A: COMMIT
		B: COMMIT`, when("a", "22", "b", "11"), uncommitted},
	"OTV": {`
		A: UPDATE t SET n = n + 1
		B: UPDATE t SET n = 12 WHERE id = 1
		A: COMMIT
		C: SELECT n FROM t ORDER BY id => read
		B: UPDATE t SET n = 22 WHERE id = 2
		B: COMMIT
		C: COMMIT`, when("read", "12 21"), uncommitted},
	"PMP": {`
		A: SELECT id FROM t WHERE n = 30 => first
		B: INSERT INTO t VALUES (3, 30)
		B: COMMIT
		A: SELECT id FROM t WHERE n % 3 = 0 => second
		A: COMMIT`, when("first", "", "second", "3"), committed},
	"PMP in a write": {`
		A: UPDATE t SET n = n + 10
		B: SELECT id FROM t WHERE n = 20 => read
		B: DELETE FROM t WHERE n = 20
		A: COMMIT
		B: COMMIT`, when("read", "2", "end", "30"), committed},
	"P4": {`
		A: SELECT n FROM t WHERE id = 1 => a
		B: SELECT n FROM t WHERE id = 1 => b
		A: UPDATE t SET n = 11 WHERE id = 1
		B: UPDATE t SET n = 12 WHERE id = 1
		A: COMMIT => A
		B: COMMIT => B`, when("a", "10", "b", "10", "A", "", "B", ""), committed},
	"G-single": {`
		A: SELECT n FROM t WHERE id = 1 => first
		B: UPDATE t SET n = 12 WHERE id = 1
		B: UPDATE t SET n = 18 WHERE id = 2
		B: COMMIT
		A: SELECT n FROM t WHERE id = 2 => second
		A: COMMIT`, when("first", "10", "second", "18"), committed},
	"G-single in a write": {`
		A: SELECT n FROM t WHERE id = 1 => read
		B: UPDATE t SET n = 12 WHERE id = 1
		B: UPDATE t SET n = 18 WHERE id = 2
		B: COMMIT
		A: DELETE FROM t WHERE n = 20 => delete
		A: COMMIT => A`, when("read", "10", "delete", "changed 0", "A", ""), committed},
	"G2-item": {`
		A: SELECT n FROM t WHERE id IN (1, 2) ORDER BY id => a
		B: SELECT n FROM t WHERE id IN (1, 2) ORDER BY id => b
		A: UPDATE t SET n = 11 WHERE id = 1
		B: UPDATE t SET n = 21 WHERE id = 2
		A: COMMIT
		B: COMMIT`, when("a", "10 20", "b", "10 20", "end", "11 21"), repeatable},
	"G2": {`
		A: SELECT id FROM t WHERE n % 3 = 0 => a
		B: SELECT id FROM t WHERE n % 3 = 0 => b
		A: INSERT INTO t VALUES (3, 30)
		B: INSERT INTO t VALUES (4, 42)
		A: COMMIT
		B: COMMIT`, when("a", "", "b", "", "end", "10 20 30 42"), repeatable},
	"G2 with a reader": {`
		A: SELECT n FROM t ORDER BY id => a
		B: UPDATE t SET n = 25 WHERE id = 2
		B: COMMIT
		C: SELECT n FROM t ORDER BY id => c
		C: COMMIT => C
		A: UPDATE t SET n = 0 WHERE id = 1
		A: COMMIT`, when("a", "10 20", "c", "10 25", "C", "", "end", "0 25"), repeatable},
}

// actor is a session that works through its steps. After an error it rolls back, and skips the rest.
type actor struct {
	*session
	id      string
	steps   []step
	started time.Time
	failed  bool
}

// trial is one run of a script.
type trial struct {
	t      *testing.T
	actors []*actor
	// waits reports whether an actor's running statement is waiting for a lock.
	waits    func(*actor) bool
	outcomes map[string]string
	failures []string
}

func runTrial(t *testing.T, d database, level, script string, waits func(*actor) bool) *trial {
	pool := d()
	execAll(t, pool, "CREATE TABLE t (id INT PRIMARY KEY, n INT)", "INSERT INTO t VALUES (1, 10), (2, 20)")
	r := &trial{t: t, waits: waits, outcomes: map[string]string{}}
	for _, st := range parseScript(script) {
		place := int(st.session[0] - 'A')
		if place == len(r.actors) {
			a := &actor{session: d.session(t)}
			a.id = must(answer(t.Context(), a.conn, "SELECT CONNECTION_ID()"))(t)
			execAll(t, a.conn, "SET SESSION TRANSACTION ISOLATION LEVEL "+level, "BEGIN")
			r.actors = append(r.actors, a)
		}
		r.actors[place].steps = append(r.actors[place].steps, st)
		r.settle()
	}
	r.waits = func(*actor) bool { return false }
	r.settle()
	r.outcomes["end"] = must(answer(t.Context(), pool, "SELECT n FROM t ORDER BY id"))(t)
	return r
}

// settle returns once each actor has done its steps, or waits.
func (r *trial) settle() {
	servertest.Eventually(r.t, "the statements to end or wait", func() bool {
		for slices.ContainsFunc(r.actors, r.advance) {
			// One step may have freed another.
		}
		return !slices.ContainsFunc(r.actors, func(a *actor) bool { return len(a.steps) > 0 && !r.waits(a) })
	})
}

// advance reports whether an actor has got further.
func (r *trial) advance(a *actor) bool {
	if a.failed {
		a.steps = nil
	}
	if len(a.steps) == 0 {
		return false
	}
	if a.outcome == nil {
		a.started = time.Now()
		a.start(r.t.Context(), a.steps[0].statement)
	}
	outcome, ended := a.await(time.Millisecond)
	if !ended {
		return false
	}
	r.outcomes[a.steps[0].outcome] = outcome
	a.steps = a.steps[1:]
	if a.failed = strings.HasPrefix(outcome, "error"); a.failed {
		r.failures = append(r.failures, outcome)
		execAll(r.t, a.conn, "ROLLBACK")
	}
	return true
}

// waitsInInnoDB asks MariaDB, since a wrong guess could hide an anomaly there.
func waitsInInnoDB(t *testing.T, pool *sql.DB) func(*actor) bool {
	return func(a *actor) bool {
		status := must(answer(t.Context(), pool, "SHOW ENGINE INNODB STATUS"))(t)
		return slices.ContainsFunc(strings.Split(status, "---TRANSACTION")[1:], func(tx string) bool {
			return strings.Contains(tx, "\nLOCK WAIT") && strings.Contains(tx, "thread id "+a.id+",")
		})
	}
}

// seemsToWait is a guess. A wrong one gives another order of the steps, in which the anomaly is no more allowed.
func seemsToWait(a *actor) bool { return time.Since(a.started) > moment }

func TestHermitage(t *testing.T) {
	t.Parallel()
	for name, a := range anomalies {
		levels := []string{committed, repeatable, serializable}
		if a.shownAt == uncommitted {
			levels = append(levels, uncommitted)
		}
		for _, level := range levels {
			t.Run(fmt.Sprint(name, "/", level), func(t *testing.T) {
				t.Parallel()
				a.compare(t, level)
			})
		}
	}
}

func (a anomaly) compare(t *testing.T, level string) {
	mariaDB := onMariaDB(t)
	theirs := runTrial(t, mariaDB, level, a.script, waitsInInnoDB(t, mariaDB()))
	allowed := a.occurs(theirs.outcomes)
	if level == a.shownAt && !allowed || level == serializable && allowed {
		t.Fatalf("the test misjudges MariaDB's outcomes %q", theirs.outcomes)
	}
	ours := runTrial(t, onRelkey(t, servertest.Redis(t)), level, a.script, seemsToWait)
	if a.occurs(ours.outcomes) && !allowed {
		t.Errorf("the anomaly occurs: %q, where MariaDB has %q", ours.outcomes, theirs.outcomes)
	}
	// To prevent the anomaly, one transaction may be ended.
	if len(ours.failures) > 1 || len(ours.failures) == 1 && ours.failures[0] != deadlock {
		t.Errorf("got %q, where MariaDB has %q", ours.failures, theirs.failures)
	}
}
