package embedded_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/sql/frontend"
)

// churn runs scripts of random commands on a few keys, which change their types, and calls after each.
func churn(t *testing.T, c *conn.Conn, scripts int, after func()) {
	random := rand.New(rand.NewPCG(1, 2))
	commands := []string{
		"HSET k m m", "HDEL k m", "HINCRBY k m 1", "SADD k m m", "SREM k m", "ZADD k 0 m 1 m", "ZINCRBY k 1 m", "ZREM k m",
		"ZPOPMIN k", "RPUSH k m m", "LPUSH k m m", "LPOP k", "RPOP k", "LREM k 1 m", "HSET k m m", "ZADD k 0 m", "RPUSH k m",
		"DEL k", "RENAME k k", "EXPIRE k 3600", "PERSIST k", "APPEND k m",
	}
	for range scripts {
		var script string
		for range 1 + random.IntN(12) {
			words := strings.Fields(commands[random.IntN(len(commands))])
			for i, word := range words {
				switch word {
				case "k":
					words[i] += strconv.Itoa(random.IntN(4))
				case "m":
					words[i] = []string{"", "0", "1", "a", "b"}[random.IntN(5)]
				}
			}
			script += "redis.pcall('" + strings.Join(words, "','") + "') "
		}
		do(t, c, "EVAL", script+"return 0", "0")
		after()
	}
}

func TestRecordsRebuildEveryChange(t *testing.T) {
	path, c := newFile(t)
	churn(t, c, 80, func() {
		copied := snapshot(t, path)
		defer copied.Close()
		if got, want := contents(t, copied), contents(t, c); got != want {
			t.Fatalf("the file has\n%s\nand memory\n%s", got, want)
		}
	})
}

func TestWriteAppendsOnlyWhatItChanges(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "data.resp")
	db := must(core.Open(ctx, "file:"+path, core.Options{}))
	defer db.Close()
	session := frontend.NewEngine(db).Session()
	fillUsers(ctx, session, 1000)
	for _, sql := range []string{
		"UPDATE user SET points = 5000, email = 'x' WHERE id = 7", "INSERT INTO user VALUES (-1, 'y', 1)", "DELETE FROM user WHERE id = 8",
	} {
		before := must(os.Stat(path))
		run(ctx, session, sql)
		after := must(os.Stat(path))
		if grown := after.Size() - before.Size(); !os.SameFile(before, after) || grown <= 0 || grown > 2000 {
			t.Errorf("%s took the file from %d to %d bytes", sql, before.Size(), after.Size())
		}
	}
}

func TestOutdatedRecordsAreCompacted(t *testing.T) {
	path, c := newFile(t)
	for i := range 40 {
		do(t, c, "SET", "k", strings.Repeat("x", 50_000)+strconv.Itoa(i))
		if size := must(os.Stat(path)).Size(); size > 500_000 {
			t.Fatalf("one value of 50 KB takes %d bytes", size)
		}
	}
	if contents(t, snapshot(t, path)) != contents(t, c) {
		t.Error("the file differs from memory")
	}
	do(t, c, "SET", "k", "short")
	c.Close()
	if bytes.Contains(must(os.ReadFile(path)), []byte("xxx")) {
		t.Error("a small file keeps an old value once it is closed")
	}
}

func TestTornRecordIsDropped(t *testing.T) {
	path, c := newFile(t)
	do(t, c, "SET", "n", "1")
	before := must(os.ReadFile(path))
	do(t, c, "MSET", "n", "2", "m", "2")
	record := must(os.ReadFile(path))[len(before):]
	c.Close()
	tails := map[string]int64{string(record): 2, string(make([]byte, len(record))): 1, string(record[:30]) + "\x00" + string(record[31:]): 1}
	for size := 1; size < len(record); size += 9 {
		tails[string(record[:size])] = 1
	}
	for tail, want := range tails {
		if err := os.WriteFile(path, []byte(string(before)+tail), 0o600); err != nil {
			t.Fatal(err)
		}
		c := open(t, "file:"+path)
		do(t, c, "INCR", "n")
		copied := snapshot(t, path)
		if n, m := number(t, copied, "GET", "n"), number(t, copied, "EXISTS", "m"); n != want+1 || m != want-1 {
			t.Fatalf("after %q, n is %d and m exists %d times", tail, n, m)
		}
		c.Close()
	}
}

func TestHardLinkIsNotWrittenThrough(t *testing.T) {
	path, c := newFile(t)
	do(t, c, "SET", "n", "1")
	if err := os.Link(path, path+".backup"); err != nil {
		t.Fatal(err)
	}
	do(t, c, "INCR", "n")
	if n, old := number(t, snapshot(t, path), "GET", "n"), number(t, snapshot(t, path+".backup"), "GET", "n"); n != 2 || old != 1 {
		t.Errorf("the file has %d and its backup %d", n, old)
	}
}

// The last release with format 1 wrote the file.
func TestFormat1OpensWhole(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "old.resp")
	old := must(os.ReadFile("testdata/format1.bin"))
	if err := os.WriteFile(path, old, 0o600); err != nil {
		t.Fatal(err)
	}
	use := func(sql string) string {
		db := must(core.Open(ctx, "file:"+path, core.Options{}))
		defer db.Close()
		session := frontend.NewEngine(db).Session()
		return fmt.Sprint(run(ctx, session, sql))
	}
	const query = "SELECT * FROM user WHERE points > 0 ORDER BY points"
	if got := use(query); got != "[[2 bo@example.com 5] [1 ann@example.com 9]]" || !bytes.Equal(must(os.ReadFile(path)), old) {
		t.Fatalf("got %s, or reading changed the file", got)
	}
	use("INSERT INTO user (email, points) VALUES ('cy', 7)")
	if got := use(query); got != "[[2 bo@example.com 5] [3 cy 7] [1 ann@example.com 9]]" {
		t.Errorf("got %s", got)
	}
}
