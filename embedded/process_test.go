//go:build linux

package embedded_test

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

const childFile = "RELKEY_TEST_FILE"

// child runs the calling test again in a process of its own, where childFile has the path.
func child(t *testing.T, path string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), childFile+"="+path)
	return cmd
}

func TestKillLosesNothingAcknowledged(t *testing.T) {
	if path := os.Getenv(childFile); path != "" {
		c := open(t, "file:"+path)
		// The large value makes every few writes compact the file.
		const script = "local n = redis.call('INCR', 'n') redis.call('SADD', 'all', n) redis.call('SET', 'large', ARGV[1] .. n) return n"
		for {
			fmt.Println(number(t, c, "EVAL", script, "0", strings.Repeat("x", 100_000)))
		}
	}
	path := filepath.Join(t.TempDir(), "data.resp")
	for round := range 6 {
		cmd := child(t, path)
		lines := bufio.NewScanner(must(cmd.StdoutPipe()))
		must(0, cmd.Start())
		var acknowledged int64
		for read := 0; lines.Scan(); read++ {
			acknowledged = must(strconv.ParseInt(lines.Text(), 10, 64))
			if read == round {
				must(0, cmd.Process.Kill())
			}
		}
		_ = cmd.Wait()
		c := open(t, "file:"+path)
		n, all := number(t, c, "GET", "n"), number(t, c, "SCARD", "all")
		if large := must(do(t, c, "GET", "large").ToString()); n < acknowledged || all != n || large[100_000:] != fmt.Sprint(n) {
			t.Fatalf("%d writes were acknowledged; the file has %d, %d and %s", acknowledged, n, all, large[100_000:])
		}
		c.Close()
	}
}

func TestFullDiskUndoesTheWrite(t *testing.T) {
	path := os.Getenv(childFile)
	if path == "" {
		if output, err := child(t, filepath.Join(t.TempDir(), "data.resp")).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		return
	}
	must(0, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: 1 << 20}))
	c := open(t, "file:"+path)
	do(t, c, "SET", "n", "1")
	_, err := c.Write(t.Context(), c.B().Set().Key("n").Value(strings.Repeat("x", 2<<20)).Build())
	do(t, c, "INCR", "n")
	if n := number(t, snapshot(t, path), "GET", "n"); n != 2 || !errors.Is(err, syscall.EFBIG) {
		t.Errorf("got %d and %v", n, err)
	}
}

func TestFileInAReadOnlyFolderIsRead(t *testing.T) {
	if path := os.Getenv(childFile); path != "" {
		// Root may write anywhere.
		if os.Geteuid() == 0 {
			must(0, syscall.Seteuid(65534))
			defer syscall.Seteuid(0) //nolint:errcheck // The process is about to end.
		}
		c := open(t, "file:"+path)
		_, err := c.Write(t.Context(), c.B().Incr().Key("n").Build())
		if n := number(t, c, "GET", "n"); n != 1 || !strings.Contains(fmt.Sprint(err), "read-only") {
			t.Errorf("got %d and %v", n, err)
		}
		return
	}
	path, c := newFile(t)
	do(t, c, "SET", "n", "1")
	dir := filepath.Dir(path)
	must(0, errors.Join(c.Close(), os.Remove(path+".lock"), os.Chmod(path, 0o666), os.Chmod(dir, 0o555), os.Chmod(filepath.Dir(dir), 0o755)))
	t.Cleanup(func() { must(0, os.Chmod(dir, 0o700)) })
	if output, err := child(t, path).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}
