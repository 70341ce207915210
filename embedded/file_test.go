package embedded_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

func newFile(t *testing.T) (path string, c *conn.Conn) {
	path = filepath.Join(t.TempDir(), "data.resp")
	return path, open(t, "file:"+path)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// fill writes each type, with awkward bytes, and a list that takes several commands.
func fill(t *testing.T, c *conn.Conn) {
	long := []string{"RPUSH", "list"}
	for i := range 2500 {
		long = append(long, strconv.Itoa(i%7))
	}
	for _, words := range [][]string{
		long,
		{"SET", "k\r\n\x00\xff", "$1\r\n*2\r\n"},
		{"SET", "", ""},
		{"SET", "expiring", "x", "EX", "3600"},
		{"SETBIT", "bits", "100", "1"},
		{"HSET", "hash", "a", "", "名", "值"},
		{"SADD", "set", "a", "b", ""},
		{"ZADD", "zset", "0.1", "a", "9007199254740991", "b", "-inf", "c", "1e-300", "d"},
		{"EVAL", "redis.call('SET', 'from', 1) redis.call('RENAME', 'from', 'to') redis.call('SMOVE', 'set', 'other', 'a')", "0"},
	} {
		do(t, c, words...)
	}
}

// contents describes every key, the same way on any server.
func contents(t *testing.T, c *conn.Conn) string {
	var lines []string
	for _, key := range must(do(t, c, "KEYS", "*").AsStrSlice()) {
		var content any
		switch must(do(t, c, "TYPE", key).ToString()) {
		case "string":
			content = must(do(t, c, "GET", key).ToString())
		case "list":
			content = must(do(t, c, "LRANGE", key, "0", "-1").AsStrSlice())
		case "hash":
			content = must(do(t, c, "HGETALL", key).AsStrMap())
		case "set":
			content = slices.Sorted(slices.Values(must(do(t, c, "SMEMBERS", key).AsStrSlice())))
		case "zset":
			content = must(do(t, c, "ZRANGE", key, "0", "-1", "WITHSCORES").AsZScores())
		}
		lines = append(lines, fmt.Sprintf("%q %d %#v", key, number(t, c, "PEXPIRETIME", key), content))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// snapshot opens a copy of the file as it is now, as if its program had been killed.
func snapshot(t *testing.T, path string) *conn.Conn {
	other := filepath.Join(t.TempDir(), "copy.resp")
	if err := os.WriteFile(other, must(os.ReadFile(path)), 0o600); err != nil {
		t.Fatal(err)
	}
	return open(t, "file:"+other)
}

func TestEveryAcknowledgedWriteIsInTheFile(t *testing.T) {
	path, c := newFile(t)
	fill(t, c)
	check := func() {
		t.Helper()
		if got, want := contents(t, snapshot(t, path)), contents(t, c); got != want {
			t.Fatalf("the file has\n%s\nand memory\n%s", got, want)
		}
	}
	check()
	do(t, c, "LMOVE", "list", "taken", "LEFT", "RIGHT")
	check()
	must(c.WriteMany(t.Context(), c.B().Multi().Build(), c.B().Set().Key("queued").Value("1").ExSeconds(999).Build(), c.B().Exec().Build()))
	check()
	for _, words := range [][]string{{"PERSIST", "expiring"}, {"DEL", "hash", "zset"}, {"BITOP", "NOT", "inverse", "bits"}, {"FLUSHALL"}} {
		do(t, c, words...)
		check()
	}
}

func TestRedisCLILoadsTheFile(t *testing.T) {
	server := servertest.StartRedis(t)
	program, err := exec.LookPath("redis-cli")
	if err != nil {
		t.Skip(err)
	}
	path, c := newFile(t)
	fill(t, c)
	churn(t, c, 150, func() {})
	// Its first deadline has passed when the file is loaded.
	do(t, c, "EVAL", "redis.call('HSET', 'kept', 'a', 1) redis.call('PEXPIRE', 'kept', 200)", "0")
	do(t, c, "EVAL", "redis.call('HSET', 'kept', 'b', 2) redis.call('PERSIST', 'kept')", "0")
	time.Sleep(200 * time.Millisecond)
	host, port, _ := net.SplitHostPort(server.Addr)
	pipe := exec.Command(program, "-h", host, "-p", port, "--pipe")
	pipe.Stdin = bytes.NewReader(must(os.ReadFile(path)))
	if output, err := pipe.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	if got, want := contents(t, open(t, server.URL)), contents(t, c); got != want {
		t.Errorf("Redis has\n%s\nand the file\n%s", got, want)
	}
}

func TestKeysExpireWhileTheFileIsClosed(t *testing.T) {
	path, c := newFile(t)
	do(t, c, "SET", "k", "v", "PX", "50")
	c.Close()
	time.Sleep(60 * time.Millisecond)
	if got := contents(t, open(t, "file:"+path)); got != "" {
		t.Errorf("got %s", got)
	}
}

func TestDamagedFilesAreRefusedAndKept(t *testing.T) {
	path, c := newFile(t)
	do(t, c, "SET", "key", "value")
	good := must(os.ReadFile(path))
	c.Close()
	cases := [][]byte{[]byte("id,name\n1,x\n")}
	for i := range good {
		flipped := slices.Clone(good)
		flipped[i] ^= 1
		cases = append(cases, good[:i], flipped)
	}
	for _, data := range cases {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := conn.Open(t.Context(), "file:"+path, conn.Options{})
		if !errors.Is(err, fault.ErrDamaged) || !strings.Contains(err.Error(), path) || !bytes.Equal(must(os.ReadFile(path)), data) {
			t.Fatalf("%q: %v", data, err)
		}
	}
}

func TestOneOpenerAtATimeUnderAnyName(t *testing.T) {
	t.Parallel()
	path, c := newFile(t)
	do(t, c, "SET", "n", "1")
	link := filepath.Join(t.TempDir(), "link")
	if err := errors.Join(os.Symlink(path, link), os.Chmod(path, 0o640)); err != nil {
		t.Fatal(err)
	}
	if _, err := conn.Open(t.Context(), "file:"+link, conn.Options{}); !errors.Is(err, fault.ErrConflict) {
		t.Fatalf("got %v", err)
	}
	c.Close()
	do(t, open(t, "file:"+link), "INCR", "n")
	if n, mode := number(t, snapshot(t, path), "GET", "n"), must(os.Stat(path)).Mode(); n != 2 || mode != 0o640 {
		t.Errorf("the link's target has %d and mode %v", n, mode)
	}
}

func TestFailedSaveUndoesTheWrite(t *testing.T) {
	path, c := newFile(t)
	fill(t, c)
	want := contents(t, c)
	// A file with a second name is replaced, not appended to, and that needs the obstacle's place.
	obstacle := path + ".saving"
	if err := errors.Join(os.Link(path, path+".link"), os.MkdirAll(filepath.Join(obstacle, "x"), 0o700)); err != nil {
		t.Fatal(err)
	}
	change := func(ctx context.Context) error {
		_, err := c.Run(ctx, conn.NewScript("redis.call('DEL', 'hash', 'expiring') redis.call('SET', 'new', 1) redis.call('LPOP', 'list')"), nil, nil)
		return err
	}
	for _, err := range []error{change(t.Context()), c.Bulk(t.Context(), change)} {
		if !strings.Contains(fmt.Sprint(err), "cannot save "+path) || contents(t, c) != want {
			t.Fatalf("got %v and\n%s", err, contents(t, c))
		}
	}
	if err := os.RemoveAll(obstacle); err != nil {
		t.Fatal(err)
	}
	if _, err := c.Write(t.Context(), c.B().Pfadd().Key("sketch").Element("x").Build()); err == nil {
		t.Error("a type that the file cannot hold was accepted")
	}
	if err := change(t.Context()); err != nil || contents(t, snapshot(t, path)) != contents(t, c) {
		t.Errorf("no recovery: %v", err)
	}
}

func TestNeedlessSavesAreLeftOut(t *testing.T) {
	path, c := newFile(t)
	do(t, c, "DEL", "absent")
	err := c.Bulk(t.Context(), func(ctx context.Context) error {
		must(c.Write(ctx, c.B().Sadd().Key("set").Member("a").Build()))
		_, err := os.Stat(path)
		return err
	})
	if !errors.Is(err, os.ErrNotExist) {
		t.Errorf("saved too early: %v", err)
	}
	before := must(os.Stat(path))
	if do(t, c, "SADD", "set", "a"); before.Size() != must(os.Stat(path)).Size() {
		t.Error("saved with no change")
	}
}

func TestReadOnlyFileIsReadAndNotReplaced(t *testing.T) {
	path, c := newFile(t)
	do(t, c, "SET", "n", "1")
	if err := errors.Join(c.Close(), os.Chmod(path, 0o400)); err != nil {
		t.Fatal(err)
	}
	c = open(t, "file:"+path)
	_, err := c.Write(t.Context(), c.B().Incr().Key("n").Build())
	if n := number(t, c, "GET", "n"); n != 1 || !strings.Contains(fmt.Sprint(err), "read-only") {
		t.Errorf("got %d and %v", n, err)
	}
}
