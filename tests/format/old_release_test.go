package format_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/move/follow"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

// oldProcess is a run of the last release of format 1.
type oldProcess struct {
	t      *testing.T
	cmd    *exec.Cmd
	input  io.WriteCloser
	output strings.Builder
}

func oldProgram(t *testing.T) string {
	program := os.Getenv("RELKEY_TEST_FORMAT1")
	if program == "" {
		t.Skip("RELKEY_TEST_FORMAT1 must name a relkey of format 1, as make test-all has it")
	}
	return program
}

func startOld(t *testing.T, url, namespace string, args ...string) *oldProcess {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	args = append([]string{"--url", url, "--namespace", namespace}, args...)
	p := &oldProcess{t: t, cmd: exec.CommandContext(ctx, oldProgram(t), args...)}
	p.cmd.Stdout, p.cmd.Stderr = &p.output, &p.output
	p.input = must(p.cmd.StdinPipe())
	must(0, p.cmd.Start())
	return p
}

func (p *oldProcess) send(sql string) *oldProcess {
	must(fmt.Fprintln(p.input, sql+";"))
	return p
}

func (p *oldProcess) wait() error {
	must(0, p.input.Close())
	return p.cmd.Wait()
}

func (p *oldProcess) succeeds() {
	p.t.Helper()
	if err := p.wait(); err != nil {
		p.t.Fatalf("the old release: %v\n%s", err, &p.output)
	}
}

// isTurnedAway waits until the process has ended by itself, with the advice to upgrade.
func (p *oldProcess) isTurnedAway() {
	p.t.Helper()
	if err := p.wait(); p.cmd.ProcessState.ExitCode() <= 0 || !strings.Contains(p.output.String(), upgradeAdvice) {
		p.t.Errorf("the old release was not turned away: %v\n%s", err, &p.output)
	}
}

const upgradeAdvice = "upgrade relkey"

func awaitAnswer(t *testing.T, db *core.DB, query, want string) {
	t.Helper()
	servertest.Eventually(t, query+" to give "+want, func() bool {
		rows, _ := sqlrun.Try(t.Context(), frontend.NewEngine(db), query)
		return strings.Join(rows, " ") == want
	})
}

func TestOldClientsAreTurnedAway(t *testing.T) {
	oldProgram(t)
	for name, url := range map[string]string{"redis": servertest.Redis(t), "cluster": servertest.Cluster(t)} {
		t.Run(name, func(t *testing.T) { checkOldClients(t, url) })
	}
}

func checkOldClients(t *testing.T, url string) {
	db := tabletest.Open(t, url)
	namespace := db.Space().Namespace()
	start := func(sql string) *oldProcess { return startOld(t, url, namespace, "sql").send(sql) }
	tables := map[string]string{"plain": "", "grouped": "COMMENT 'relkey: group=g'", "parted": "PARTITION BY KEY (id) PARTITIONS 4"}
	writes := []string{
		"INSERT INTO %s VALUES (99, 0)", "UPDATE %s SET n = n + 1 WHERE id = 1", "DELETE FROM %s WHERE id = 1",
		"BEGIN; DELETE FROM %s WHERE id = 1; COMMIT", "TRUNCATE %s",
	}
	start("CREATE TABLE other (id INT PRIMARY KEY)").succeeds()
	running := map[*oldProcess]string{}
	for table, options := range tables {
		start("CREATE TABLE " + table + " (id INT PRIMARY KEY, n INT) " + options).succeeds()
		for i, write := range writes {
			running[start(fmt.Sprintf("INSERT INTO %s VALUES (%d, 0)", table, i+1))] = fmt.Sprintf(write, table)
		}
		awaitAnswer(t, db, "SELECT id FROM "+table+" ORDER BY id", "1 2 3 4 5")
	}
	start("INSERT INTO other VALUES (1)").succeeds()

	sqlrun.Must(t, db, "INSERT INTO other VALUES (2)")
	before := tabletest.Dump(t, db)
	for p, write := range running {
		p.send(write).isTurnedAway()
	}
	for _, sql := range []string{"SELECT * FROM plain", "INSERT INTO parted VALUES (99, 0)", "CREATE TABLE t (n INT)"} {
		start(sql).isTurnedAway()
	}
	if diff := before.Diff(tabletest.Dump(t, db)); diff != "" {
		t.Error(diff)
	}
}

// withoutLeases leaves out what a job that was turned away may still give up.
func withoutLeases(keys tabletest.Keyspace) tabletest.Keyspace {
	maps.DeleteFunc(keys, func(name string, _ tabletest.Key) bool { return strings.HasSuffix(name, "##lease") })
	return keys
}

func TestOldJobsAreTurnedAway(t *testing.T) {
	oldProgram(t)
	url := servertest.Redis(t)
	for _, c := range crashes {
		t.Run(c.word, func(t *testing.T) {
			db, proxy := tabletest.Open(t, url), servertest.StartProxy(t, url)
			namespace := db.Space().Namespace()
			startOld(t, url, namespace, "sql").send(crashTable + "; CREATE TABLE other (n INT)").succeeds()
			var upgraded atomic.Pointer[tabletest.Keyspace]
			var once sync.Once
			proxy.Watch(func() {
				if c.isDue(t, db) {
					once.Do(func() {
						sqlrun.Must(t, db, "INSERT INTO other VALUES (1)")
						upgraded.Store(new(withoutLeases(tabletest.Dump(t, db))))
					})
				}
			})
			startOld(t, proxy.URL, namespace, "sql").send(c.change).isTurnedAway()
			proxy.Watch(func() {})
			if diff := upgraded.Load().Diff(withoutLeases(tabletest.Dump(t, db))); diff != "" {
				t.Error(diff)
			}
			c.finish(t, db)
		})
	}
}

func TestAnOldFollowerLeavesItsPositionToANewOne(t *testing.T) {
	oldProgram(t)
	url, source := servertest.Redis(t), servertest.StartSource(t, "mariadb").Database(t)
	db, pool := tabletest.Connect(t, url, servertest.Namespace(t)), source.Open(t)
	namespace := db.Space().Namespace()
	must(pool.ExecContext(t.Context(), "CREATE TABLE t (id INT PRIMARY KEY)"))
	must(pool.ExecContext(t.Context(), "INSERT INTO t VALUES (1)"))
	startOld(t, url, namespace, "sql").send("CREATE TABLE other (n INT)").succeeds()
	old := startOld(t, url, namespace, "follow", source.URL)
	awaitAnswer(t, db, "SELECT * FROM t", "1")
	must(pool.ExecContext(t.Context(), "INSERT INTO t VALUES (2)"))
	awaitAnswer(t, db, "SELECT * FROM t", "1 2")

	sqlrun.Must(t, db, "INSERT INTO other VALUES (1)")
	must(pool.ExecContext(t.Context(), "INSERT INTO t VALUES (3)"))
	old.isTurnedAway()
	startOld(t, url, namespace, "follow", source.URL).isTurnedAway()
	awaitAnswer(t, db, "SELECT * FROM t", "1 2")

	revision := tabletest.Do(t, db, "HGET", db.Space().Version(), "t")[0]
	follower := must(follow.New(db, source.URL, follow.Options{Log: slog.New(slog.DiscardHandler)}))
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() { must(0, follower.Run(t.Context())) })
	awaitAnswer(t, db, "SELECT * FROM t", "1 2 3")
	if tabletest.Do(t, db, "HGET", db.Space().Version(), "t")[0] != revision {
		t.Error("the new follower has copied the table again")
	}
}
