package clients

import (
	"bufio"
	"database/sql"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	_ "github.com/go-sql-driver/mysql"

	"github.com/relkey/relkey/internal/testkit/servertest"
)

const password = "sesame"

var buildDir string

func TestMain(m *testing.M) {
	var err error
	buildDir, err = os.MkdirTemp("", "relkey-clients")
	if err != nil {
		panic(err)
	}
	status := servertest.Stopping{M: m}.Run()
	_ = os.RemoveAll(buildDir)
	os.Exit(status)
}

// relkey returns the program: the one that RELKEY_TEST_BINARY names, or a new build.
var relkey = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("RELKEY_TEST_BINARY"); path != "" {
		return path, nil
	}
	path := filepath.Join(buildDir, "relkey")
	if out, err := exec.Command("go", "build", "-C", "../..", "-o", path, "./cmd/relkey").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return path, nil
})

// target is an empty database on one of the two servers. The user is root.
type target struct{ port, password, database string }

func (d target) dsn() string {
	return "root:" + d.password + "@tcp(127.0.0.1:" + d.port + ")/" + d.database + "?parseTime=true&multiStatements=true"
}

func (d target) open(t *testing.T) *sql.DB {
	return servertest.Database{Driver: "mysql", DSN: d.dsn()}.Open(t)
}

// command is a program that finds the database in its environment.
func (d target) command(t *testing.T, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Env = append(os.Environ(), "DB_PORT="+d.port, "DB_PASSWORD="+d.password, "DB_NAME="+d.database)
	return cmd
}

// output runs a program, which must succeed.
func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

var listening = regexp.MustCompile(`msg=serving address=127.0.0.1:(\d+)`)

// serve starts relkey serve on a Redis, and returns its database relkey.
func serve(t *testing.T, redisURL string) (target, *os.Process) {
	t.Helper()
	program, err := relkey()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), program, "--url", redisURL, "serve", "--listen", "127.0.0.1:0")
	cmd.Env = append(os.Environ(), "RELKEY_SERVE_PASSWORD="+password, "RELKEY_NAMESPACE=")
	log, _ := cmd.StderrPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(log)
	lines.Scan()
	address := listening.FindStringSubmatch(lines.Text())
	if address == nil {
		t.Fatalf("the server said %q", lines.Text())
	}
	var reading sync.WaitGroup
	reading.Go(func() {
		for lines.Scan() {
			if strings.Contains(lines.Text(), "internal error") {
				t.Error(lines.Text())
			}
		}
	})
	t.Cleanup(func() {
		reading.Wait()
		_ = cmd.Wait()
	})
	return target{address[1], password, "relkey"}, cmd.Process
}

// compare lets a client work on MariaDB and on relkey. It must tell the same of both.
func compare(t *testing.T, client func(t *testing.T, db target) string) {
	t.Helper()
	reference := servertest.MariaDB(t)
	address, _ := url.Parse(reference.URL)
	want := client(t, target{address.Port(), "", reference.Name})

	ours, _ := serve(t, servertest.StartRedis(t).URL)
	if _, err := ours.open(t).Exec("CREATE DATABASE " + reference.Name); err != nil {
		t.Fatal(err)
	}
	ours.database = reference.Name
	got := client(t, ours)

	gotLines, wantLines := strings.Split(got, "\n"), strings.Split(want, "\n")
	for i := range min(len(gotLines), len(wantLines)) {
		if gotLines[i] != wantLines[i] {
			t.Errorf("line %d\n relkey: %s\nMariaDB: %s", i+1, gotLines[i], wantLines[i])
			if len(gotLines) != len(wantLines) {
				break
			}
		}
	}
	if len(gotLines) != len(wantLines) || want == "" {
		t.Errorf("%d lines on relkey, and %d on MariaDB:\n%s", len(gotLines), len(wantLines), got)
	}
}

// installed returns a path in the directory of scripts/install-clients, or skips the test.
func installed(t *testing.T, path string) string {
	t.Helper()
	dir := os.Getenv("RELKEY_TEST_CLIENTS")
	if dir == "" {
		t.Skip("set RELKEY_TEST_CLIENTS to what scripts/install-clients prints")
	}
	return filepath.Join(dir, path)
}

func freePort(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return port
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
