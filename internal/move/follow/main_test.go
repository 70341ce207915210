package follow_test

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/move/follow"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

// patience is generous, since test machines can be very busy.
const patience = 90 * time.Second

// TestMain doubles as a follower that can be killed.
func TestMain(m *testing.M) {
	if source := os.Getenv("FOLLOW_SOURCE"); source != "" {
		ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
		db := must(core.Open(ctx, os.Getenv("FOLLOW_REDIS"), core.Options{Namespace: os.Getenv("FOLLOW_NAMESPACE")}))
		err := must(follow.New(db, source, follow.Options{Lease: 300 * time.Millisecond, Log: slog.Default()})).Run(ctx)
		if stop(); err != nil {
			panic(err)
		}
		return
	}
	servertest.Main(m)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

var (
	kinds   = []string{"mariadb", "postgres", "mysql"}
	binlogs = []string{"mariadb", "mysql"}
	// sources has one server of each kind. Tests that disturb one are not parallel.
	sources   = map[string]*servertest.Source{}
	sourcesMu sync.Mutex
)

func source(t testing.TB, kind string) *servertest.Source {
	sourcesMu.Lock()
	defer sourcesMu.Unlock()
	if sources[kind] == nil {
		sources[kind] = servertest.StartSource(t, kind)
	}
	return sources[kind]
}

// rig is a source database and its copy.
type rig struct {
	t    testing.TB
	kind string
	servertest.Database
	pool *sql.DB
	db   *core.DB
	log  logBuffer
	// marks counts the calls of sync.
	marks int
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func newRig(t testing.TB, kind, redis string) *rig { return rigOn(t, source(t, kind), kind, redis) }

func rigOn(t testing.TB, server *servertest.Source, kind, redis string) *rig {
	r := &rig{t: t, kind: kind, Database: server.Database(t), db: tabletest.Connect(t, redis, servertest.Namespace(t))}
	if kind != "postgres" {
		r.DSN += "?multiStatements=true"
	}
	r.pool = r.Open(t)
	r.exec("CREATE TABLE mark (id INT PRIMARY KEY, n INT)", "INSERT INTO mark VALUES (1, 0)")
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the follower's log:\n%s", &r.log)
		}
		if kind == "postgres" {
			// The server has only so many, however often the tests are run.
			_, _ = r.pool.Exec("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE database = current_database() AND NOT active")
		}
	})
	return r
}

// each runs a test on each kind of source, beside other tests.
func each(t *testing.T, kinds []string, test func(*testing.T, *rig)) {
	t.Parallel()
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, newRig(t, kind, servertest.Redis(t)))
		})
	}
}

// alone is each for a test that the followers of other tests would notice.
func alone(t *testing.T, kinds []string, test func(*testing.T, *rig)) {
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) { test(t, newRig(t, kind, servertest.Redis(t))) })
	}
}

func (r *rig) exec(statements ...string) {
	r.t.Helper()
	for _, statement := range statements {
		if _, err := r.pool.Exec(statement); err != nil {
			r.t.Fatalf("%.200s: %v", statement, err)
		}
	}
}

// pick returns the text for the rig's source.
func (r *rig) pick(mysql, postgres string) string {
	if r.kind == "postgres" {
		return postgres
	}
	return mysql
}

// series is a table of the numbers 1 to last, in the column n.
func (r *rig) series(last int) string {
	digits := "(SELECT 0 d UNION SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4 UNION SELECT 5 UNION SELECT 6 UNION SELECT 7 UNION SELECT 8 UNION SELECT 9)"
	sum, from := "1", []string{}
	for unit := 1; unit < max(last, 2); unit *= 10 {
		sum, from = fmt.Sprintf("%s + %d * t%[2]d.d", sum, unit), append(from, fmt.Sprintf("%s t%d", digits, unit))
	}
	return fmt.Sprintf("(SELECT n FROM (SELECT %s AS n FROM %s) a WHERE n <= %d) s", sum, strings.Join(from, ", "), last)
}

// running is a follower in a goroutine.
type running struct {
	*follow.Follower
	stop func()
}

func (r *rig) follower(o follow.Options) *follow.Follower {
	o.Log = slog.New(slog.NewTextHandler(&r.log, nil))
	return must(follow.New(r.db, r.URL, o))
}

func (r *rig) start(o follow.Options) running {
	f := r.follower(o)
	ctx, cancel := context.WithCancel(context.Background())
	var done sync.WaitGroup
	done.Go(func() {
		if err := f.Run(ctx); err != nil {
			r.t.Errorf("the follower stopped: %v", err)
		}
	})
	stop := func() { cancel(); done.Wait() }
	r.t.Cleanup(stop)
	return running{f, stop}
}

// follow starts a follower and waits for its snapshot.
func (r *rig) follow() running {
	r.t.Helper()
	f := r.start(follow.Options{})
	r.sync()
	return f
}

// refusal returns the error with which a follower stops by itself.
func (r *rig) refusal(o follow.Options) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return r.follower(o).Run(ctx)
}

func (f running) get(path string) (int, string) {
	reply := httptest.NewRecorder()
	f.Handler().ServeHTTP(reply, httptest.NewRequest(http.MethodGet, path, nil))
	return reply.Code, string(must(io.ReadAll(reply.Body)))
}

func (r *rig) await(what string, done func() bool) {
	r.t.Helper()
	servertest.Eventually(r.t, what, done)
}

func (r *rig) try(query string) (string, error) {
	rows, err := sqlrun.Try(context.Background(), frontend.NewEngine(r.db), query)
	return strings.Join(rows, " "), err
}

func (r *rig) want(query, want string) {
	r.t.Helper()
	if got, err := r.try(query); err != nil || got != want {
		r.t.Errorf("%s: got %q, %v; want %q", query, got, err, want)
	}
}

// awaitRows waits for what the stream does not carry, such as PostgreSQL's DDL.
func (r *rig) awaitRows(query, want string) {
	r.t.Helper()
	r.await(query+" to give "+want, func() bool { got, err := r.try(query); return err == nil && strings.Contains(got, want) })
}

func (r *rig) state(field string) string {
	c := r.db.Conn()
	reply, _ := c.Read(context.Background(), c.B().Hget().Key(r.db.Space().Follower(r.Name)).Field(field).Build())
	text, _ := reply.ToString()
	return text
}

// sync waits until the copy has all that the source has committed.
func (r *rig) sync() {
	r.t.Helper()
	r.marks++
	r.exec(fmt.Sprint("UPDATE mark SET n = ", r.marks))
	r.await("the copy to catch up", func() bool {
		got, _ := r.try("SELECT n FROM mark")
		return got == fmt.Sprint(r.marks) && r.state("stale") == ""
	})
}

func (r *rig) differences(tables ...string) (lines []string) {
	r.t.Helper()
	_, err := follow.Verify(context.Background(), r.db, r.URL, tables, func(line string) error {
		lines = append(lines, line)
		return nil
	})
	if err != nil {
		r.t.Fatal(err)
	}
	return lines
}

// equal waits for the copy, compares it with the source, and checks how many
// snapshots it took in all, since a snapshot would hide a fault of the stream.
func (r *rig) equal(snapshots int) {
	r.t.Helper()
	r.sync()
	if lines := r.differences(); lines != nil {
		r.t.Fatalf("the copy differs:\n%s", strings.Join(lines[:min(len(lines), 20)], "\n"))
	}
	if got := r.snapshots(); snapshots >= 0 && got != snapshots {
		r.t.Fatalf("%d snapshots were taken, want %d", got, snapshots)
	}
}

// snapshots leaves out the tries that a busy server has cut short.
func (r *rig) snapshots() int { return strings.Count(r.log.String(), "the snapshot is in") }

// audit compares every key of the tables with their rows.
func (r *rig) audit() {
	r.t.Helper()
	if _, err := r.follower(follow.Options{}).Drop(context.Background()); err != nil {
		r.t.Fatal(err)
	}
	tabletest.Audit(r.t, r.db)
}
