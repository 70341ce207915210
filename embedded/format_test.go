package embedded_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/sql/frontend"
)

var write = flag.Bool("write", false, "record the fixture of format 2 if it is missing")

// recordAppended returns a file whose records have every command that a save writes. The last is cut short.
func recordAppended(t *testing.T) []byte {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "data.resp")
	db := must(core.Open(ctx, "file:"+path, core.Options{}))
	defer db.Close()
	session := frontend.NewEngine(db).Session()
	run(ctx, session, "CREATE TABLE user (id INT PRIMARY KEY, email VARCHAR(9) UNIQUE, points INT, KEY (points) USING HASH)")
	run(ctx, session, "INSERT user VALUES (1, 'ann', 5), (2, 'bo', 5), (3, 'cy', 7)")
	run(ctx, session, "UPDATE user SET email = NULL WHERE id = 3")
	run(ctx, session, "DELETE FROM user WHERE id = 2")
	for _, words := range [][]string{
		{"RPUSH", "list", "b", "c", "d", "e", "f", "g"}, {"LPUSH", "list", "a"}, {"RPOP", "list"},
		{"SET", "lasting", "x", "PXAT", "7258118400000"},
	} {
		do(t, db.Conn(), words...)
	}
	whole := must(os.ReadFile(path))
	do(t, db.Conn(), "SET", "torn", "x")
	longer := must(os.ReadFile(path))
	return append(whole, longer[len(whole):len(longer)-9]...)
}

func TestFormat2OpensWhole(t *testing.T) {
	const fixture = "testdata/format2.bin"
	if _, err := os.Stat(fixture); *write && err != nil {
		must(0, os.WriteFile(fixture, recordAppended(t), 0o644))
	}
	ctx, path, stored := t.Context(), filepath.Join(t.TempDir(), "data.resp"), must(os.ReadFile(fixture))
	for _, name := range []string{"MULTI", "DEL", "SET", "HSET", "HDEL", "SADD", "SREM", "ZADD", "ZREM", "RPUSH", "LPUSH", "LTRIM", "PEXPIREAT"} {
		if !bytes.Contains(stored, []byte("\n"+name+"\r")) {
			t.Errorf("the fixture has no %s", name)
		}
	}
	must(0, os.WriteFile(path, stored, 0o600))
	use := func(sql string) string {
		db := must(core.Open(ctx, "file:"+path, core.Options{}))
		defer db.Close()
		c := db.Conn()
		return fmt.Sprint(run(ctx, frontend.NewEngine(db).Session(), sql), must(do(t, c, "LRANGE", "list", "0", "-1").AsStrSlice()),
			must(do(t, c, "EXISTS", "lasting").AsInt64()), must(do(t, c, "EXISTS", "torn").AsInt64()))
	}
	const query = "SELECT * FROM user WHERE points IN (5, 7) ORDER BY id"
	if got := use(query); got != "[[1 ann 5] [3 NULL 7]] [a b c d e f] 1 0" {
		t.Errorf("got %s", got)
	}
	use("INSERT user VALUES (2, 'bo', 7)")
	if got := use(query); got != "[[1 ann 5] [2 bo 7] [3 NULL 7]] [a b c d e f] 1 0" {
		t.Errorf("got %s", got)
	}
}
