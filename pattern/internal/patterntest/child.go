package patterntest

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

const childVariable = "RELKEY_TEST_CHILD"

// Main is servertest.Main for a package that uses StartChild. In a child process it
// runs child instead of the tests.
func Main(m *testing.M, child func(ctx context.Context, db *relkey.DB) error) {
	url, namespace, isChild := strings.Cut(os.Getenv(childVariable), " ")
	if !isChild {
		servertest.Main(m)
		return
	}
	go func() {
		// The input ends with the parent, however that dies.
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	ctx := context.Background()
	if err := child(ctx, Must(relkey.Open(ctx, url, relkey.WithNamespace(namespace)))); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// Child is a second process of the test binary, on the shared Redis server.
type Child struct {
	*os.Process
}

// StartChild starts a child in db's namespace, and sends the lines that it prints.
// It is killed when the test ends.
func StartChild(t testing.TB, db *relkey.DB, lines chan<- string) Child {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), Must(os.Executable())) //nolint:gosec // It is this program.
	cmd.Env = append(os.Environ(), childVariable+"="+servertest.Redis(t)+" "+Namespace(db))
	cmd.Stderr = os.Stderr
	Must(cmd.StdinPipe())
	output := bufio.NewScanner(Must(cmd.StdoutPipe()))
	OK(t, cmd.Start())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for output.Scan() {
			select {
			case lines <- output.Text():
			case <-t.Context().Done():
			}
		}
		_ = cmd.Wait() // It was killed.
	}()
	t.Cleanup(func() { <-ended })
	return Child{cmd.Process}
}

// WorkUnderKills keeps two children running until they have printed n different
// lines, and kills the older with SIGKILL after each tenth of those. It returns the
// lines with the number of times that each was printed.
func WorkUnderKills(t testing.TB, db *relkey.DB, n int) map[string]int {
	t.Helper()
	lines := make(chan string)
	older, younger := StartChild(t, db, lines), StartChild(t, db, lines)
	seen := map[string]int{}
	for len(seen) < n {
		line := Receive(t, lines)
		if seen[line]++; seen[line] == 1 && len(seen)%(n/10) == 0 && len(seen) < n {
			OK(t, older.Kill())
			older, younger = younger, StartChild(t, db, lines)
		}
	}
	go func() {
		for {
			select {
			case <-lines:
			case <-t.Context().Done():
				return
			}
		}
	}()
	return seen
}

// Receive returns the next value of a channel, and ends the test after a minute.
func Receive[T any](t testing.TB, values <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-values:
	case <-time.After(time.Minute):
		t.Fatal("gave up waiting for a channel")
	}
	return value
}

// Background runs work until stop is called or the test ends. Both wait for work,
// and fail the test if it returns an error.
func Background(t testing.TB, work func(ctx context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := work(ctx); err != nil {
			t.Error(err)
		}
	}()
	stop = func() {
		cancel()
		<-ended
	}
	t.Cleanup(stop)
	return stop
}
