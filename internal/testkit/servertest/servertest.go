// Package servertest starts real servers for tests, on free loopback ports.
//
// A test that needs a server which is not installed is skipped, or fails when
// CI is "true". RELKEY_TEST_SERVER names the Redis or Valkey binary to use.
package servertest

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	_ "github.com/relkey/relkey/embedded" // Each hands out mem: URLs.
)

// shared has the servers that live as long as the test binary.
var shared struct {
	sync.Mutex
	processes []*process
}

// Main runs the tests and then stops the shared servers. Call it from TestMain.
func Main(m *testing.M) { os.Exit(Stopping{m}.Run()) }

// Stopping is for a TestMain that leaves the exit to a library.
type Stopping struct{ M *testing.M }

// Run runs the tests and then stops the shared servers.
func (s Stopping) Run() int {
	defer StopShared()
	return s.M.Run()
}

// StopShared stops the shared servers.
func StopShared() {
	shared.Lock()
	defer shared.Unlock()
	for _, p := range shared.processes {
		p.remove()
	}
	shared.processes = nil
}

func share(p *process) {
	shared.Lock()
	defer shared.Unlock()
	shared.processes = append(shared.processes, p)
}

// missingError means that a server's program is not installed.
type missingError string

func (e missingError) Error() string { return string(e) + " is not installed" }

// check ends the test if a server could not start.
func check(t testing.TB, err error) {
	t.Helper()
	if _, missing := err.(missingError); missing && os.Getenv("CI") != "true" { //nolint:errorlint // It is never wrapped.
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// Each runs test as the subtests "redis", on the shared server, and "embedded".
// Every Open of the embedded URL gives a separate, empty database.
func Each(t *testing.T, test func(t *testing.T, url string)) {
	t.Helper()
	t.Run("redis", func(t *testing.T) { test(t, Redis(t)) })
	t.Run("embedded", func(t *testing.T) { test(t, "mem:") })
}

// Long reports whether RELKEY_TEST_LONG asks for the long forms of the tests.
func Long() bool { return os.Getenv("RELKEY_TEST_LONG") == "1" }

var names atomic.Int64

// Namespace returns a name that no other call in this test binary gets.
func Namespace(testing.TB) string {
	return "t" + strconv.FormatInt(names.Add(1), 10)
}

// Shared returns the place of path under the directory "shared" beside the
// module, and skips the test if nothing is there.
func Shared(t testing.TB, path string) string {
	t.Helper()
	root, err := moduleRoot()
	check(t, err)
	full := filepath.Join(root, "..", "shared", path)
	if _, err := os.Stat(full); err != nil {
		t.Skipf("no shared data: %v", err)
	}
	return full
}

// moduleRoot is found once, before any test changes directory.
var moduleRoot = func() func() (string, error) {
	start, err := os.Getwd()
	return func() (string, error) {
		for dir := start; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
				return dir, nil
			}
		}
		return "", fmt.Errorf("no go.mod above %q", start)
	}
}()
