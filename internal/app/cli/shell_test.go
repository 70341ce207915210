//go:build unix

package cli_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
)

// terminal is relkey running on a pseudo-terminal.
type terminal struct {
	*testing.T
	cmd    *exec.Cmd
	tty    *os.File
	screen *bufio.Reader
}

// relkeyProcess returns a command that is killed if it hangs.
func relkeyProcess(t *testing.T, home string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "relkey", args...)
	cmd.Dir, cmd.Env = home, []string{"HOME=" + home, "TERM=xterm", "GORACE=atexit_sleep_ms=0"}
	return cmd
}

func startShell(t *testing.T, home string, args ...string) terminal {
	cmd := relkeyProcess(t, home, append([]string{"sql"}, args...)...)
	tty, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 200})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { tty.Close() })
	term := terminal{t, cmd, tty, bufio.NewReader(tty)}
	term.expect("relkey> ")
	return term
}

// expect reads the screen until each text has appeared, in order.
func (t terminal) expect(texts ...string) {
	t.Helper()
	for _, text := range texts {
		for seen := []byte{}; !bytes.HasSuffix(seen, []byte(text)); {
			b, err := t.screen.ReadByte()
			if err != nil {
				t.Fatalf("waiting for %q, saw %q", text, seen)
			}
			seen = append(seen, b)
		}
	}
}

func (t terminal) send(keys string, expected ...string) {
	t.Helper()
	if _, err := t.tty.WriteString(keys); err != nil {
		t.Fatal(err)
	}
	t.expect(expected...)
}

func (t terminal) leave(keys string, expected ...string) {
	t.Helper()
	t.send(keys, expected...)
	go io.Copy(io.Discard, t.screen) //nolint:errcheck // It ends with the terminal.
	if err := t.cmd.Wait(); err != nil {
		t.Fatal(err)
	}
}

func TestShell(t *testing.T) {
	home := t.TempDir()
	term := startShell(t, home)
	term.send("CREATE TABLE novel (id INT PRIMARY KEY, -- a comment\r", "     -> ")
	term.send("\theadline TEXT);\r", "OK (", "relkey> ")
	term.send("INSERT INTO nov\t VALUES (1, '红楼梦'), (2, CONCAT('a', CHAR(27 USING utf8mb4), '[2J'));\r", "2 rows affected", "relkey> ")
	term.send("SELECT headl\t FROM novel;\r", "| 红楼梦   |", `| a\x1b[2J |`, "2 rows", "relkey> ")
	term.send("SELECT nothing FROM novel;\r", "relkey: ", `column "nothing"`, "relkey> ")
	term.send("DELETE FROM novel\r", "     -> ")
	// The editor prints its prompt before it takes Ctrl-C as a key. Its echo shows that it has.
	term.send("WHERE", "WHERE")
	term.send("\x03", "relkey> ")
	term.send("BEGIN; DELETE FROM novel;\r", "2 rows affected", "relkey*> ")
	term.leave("\x04", "rolled back")

	term = startShell(t, home)
	term.send(strings.Repeat("\x1b[A", 4)+"\r", "红楼梦", "2 rows", "relkey> ")
	term.leave("exit\r")
	history, err := os.ReadFile(filepath.Join(home, ".relkey_history"))
	if want := "CREATE TABLE novel (id INT PRIMARY KEY, headline TEXT);\n"; !bytes.HasPrefix(history, []byte(want)) {
		t.Errorf("the history is %q, %v", history, err)
	}
}

func TestCtrlCCancelsTheQueryAndKeepsTheShell(t *testing.T) {
	for format, rounds := range map[string]int{"table": 1, "tsv": 300} {
		t.Run(format, func(t *testing.T) { cancelQueries(t, format, rounds) })
	}
}

// cancelQueries needs many rounds to have Ctrl-C meet a write that waits on a drained terminal.
func cancelQueries(t *testing.T, format string, rounds int) {
	term := startShell(t, t.TempDir(), "--url", "mem:", "--format", format)
	term.send("CREATE TABLE t (n INT PRIMARY KEY); INSERT INTO t VALUES (0),(1),(2),(3),(4),(5),(6),(7),(8),(9);\r", "10 rows affected", "relkey> ")
	// A billion rows stream past, so the query is running for certain.
	for range rounds {
		term.send("SELECT CONCAT('run', 'ning', REPEAT('.', 150)) FROM t a, t b, t c, t d, t e, t f, t g, t h, t i;\r", "running")
		term.send("\x03", "relkey: ", "interrupted\r\n", "relkey> ")
	}
	term.send("SELECT CONCAT('sum=', SUM(n)) FROM t;\r", "sum=45", "relkey> ")
	term.leave("\x04")
}

func TestInterruptWhileReadingAPipeKeepsWhatWasDone(t *testing.T) {
	for _, signal := range []os.Signal{os.Interrupt, os.Kill} {
		home := t.TempDir()
		cmd := relkeyProcess(t, home, "sql", "--format", "jsonl")
		var stderr strings.Builder
		cmd.Stderr = &stderr
		in, _ := cmd.StdinPipe()
		out, _ := cmd.StdoutPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		fmt.Fprintln(in, "CREATE TABLE t (n INT PRIMARY KEY); INSERT INTO t VALUES (1); SELECT n FROM t;")
		printed, _ := bufio.NewReader(out).ReadString('\n')
		_, _ = cmd.Process.Signal(signal), cmd.Wait()
		if signal == os.Interrupt && (cmd.ProcessState.ExitCode() != 1 || stderr.String() != "relkey: interrupted\n") {
			t.Errorf("%v, %q", cmd.ProcessState, stderr.String())
		}
		saved, err := relkeyProcess(t, home, "sql", "--format", "jsonl", "SELECT n FROM t").Output()
		if want := `{"n":1}` + "\n"; printed != want || string(saved) != want {
			t.Errorf("%v: printed %q, then found %q, %v", signal, printed, saved, err)
		}
	}
}
