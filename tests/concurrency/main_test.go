package concurrency

import (
	"bufio"
	"context"
	"database/sql"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/sqldriver"
)

const (
	// patience is generous, since test machines can be very busy.
	patience = 2 * time.Minute
	// roleVariable makes the test binary a client process with that role.
	roleVariable = "RELKEY_TEST_ROLE"
)

// roles are what a client process can do. Each test file adds its own.
var roles = map[string]func(ctx context.Context, c *client, args []string) error{}

func TestMain(m *testing.M) {
	name, spawned := os.LookupEnv(roleVariable)
	if !spawned {
		servertest.Main(m)
	}
	role := roles[name]
	if role == nil {
		log.Fatalf("no role is called %q", name)
	}
	ctx, url, namespace := context.Background(), os.Args[1], os.Args[2]
	db, err := relkey.Open(ctx, url, relkey.WithNamespace(namespace), relkey.WithIOTimeout(patience))
	if err == nil {
		err = role(ctx, newClient(db, url, namespace), os.Args[3:])
	}
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

// sized returns a test's quick size, or its long one.
func sized(quick, long int) int {
	if servertest.Long() {
		return long
	}
	return quick
}

// client is one connection to a namespace, through both APIs.
type client struct {
	db             *relkey.DB
	sql            *sql.DB
	url, namespace string
}

func newClient(db *relkey.DB, url, namespace string) *client {
	return &client{db, sql.OpenDB(sqldriver.NewConnector(db)), url, namespace}
}

// open returns a client of a new namespace, whose keys are audited when the test ends.
func open(t *testing.T, url string) *client {
	db := tabletest.Open(t, url)
	c := newClient((*relkey.DB)(db), url, db.Space().Namespace())
	t.Cleanup(func() { _ = c.sql.Close() })
	return c
}

// runner is a pool, a connection or a transaction.
type runner interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

func execAll(t *testing.T, r runner, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		must(r.ExecContext(t.Context(), statement))(t)
	}
}

// answer returns a query's rows parted by spaces, and their values by commas.
func answer(ctx context.Context, r runner, query string) (string, error) {
	rows, err := r.QueryContext(ctx, query)
	if err != nil {
		return "", err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return "", err
	}
	cells := make([]any, len(columns))
	var lines []string
	for rows.Next() {
		values := make([]sql.NullString, len(cells))
		for i := range cells {
			cells[i] = &values[i]
		}
		if err := rows.Scan(cells...); err != nil {
			return "", err
		}
		texts := make([]string, len(values))
		for i, v := range values {
			if texts[i] = v.String; !v.Valid {
				texts[i] = "NULL"
			}
		}
		lines = append(lines, strings.Join(texts, ","))
	}
	return strings.Join(lines, " "), rows.Err()
}

// expect fails unless a query has the wanted answer.
func expect(ctx context.Context, r runner, query, want string) error {
	got, err := answer(ctx, r, query)
	if err == nil && got != want {
		err = fmt.Errorf("%s gave %.200q, want %q", query, got, want)
	}
	return err
}

// process is another process with a client of the same namespace.
type process struct {
	*exec.Cmd
	input  io.WriteCloser
	output *bufio.Scanner
}

func (c *client) spawn(t *testing.T, role string, args ...string) *process {
	p := &process{Cmd: exec.CommandContext(t.Context(), os.Args[0], append([]string{c.url, c.namespace}, args...)...)}
	p.Env, p.Stderr = append(os.Environ(), roleVariable+"="+role), os.Stderr
	p.input, p.output = must(p.StdinPipe())(t), bufio.NewScanner(must(p.StdoutPipe())(t))
	must(0, p.Start())(t)
	return p
}

// ready tells the parent process so, and waits until that lets it go on.
func ready() {
	fmt.Println("ready")
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func (p *process) awaitReady(t *testing.T) {
	t.Helper()
	if !p.output.Scan() {
		t.Fatalf("the process has ended: %v", p.Wait())
	}
}
