package format_test

import (
	"errors"
	"flag"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/servertest"
	"github.com/relkey/relkey/internal/tabletest"
	"github.com/relkey/relkey/internal/tabletest/sqlrun"
)

// fixture has a command on each line, as quoted words parted by tabs.
const fixture = "testdata/format1.txt"

var write = flag.Bool("write", false, "write "+fixture+" anew; never do this once its format has been released")

func TestMain(m *testing.M) { servertest.Main(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestWriteFixture(t *testing.T) {
	if !*write {
		t.Skip("needs -write")
	}
	db := tabletest.Connect(t, servertest.StartRedis(t).URL, "")
	sqlrun.Must(t, db, string(must(os.ReadFile("testdata/tables.sql"))))
	for _, p := range patterns(t.Context(), (*relkey.DB)(db)) {
		must(0, p.write())
	}
	var names []string
	for name, err := range (*relkey.DB)(db).Scan(t.Context(), "", "") {
		names = append(names, must(name, err))
	}
	slices.Sort(names)
	var out strings.Builder
	for _, name := range names {
		for _, words := range restore(t, db, name) {
			for i := range words {
				words[i] = strconv.Quote(words[i])
			}
			out.WriteString(strings.Join(words, "\t") + "\n")
		}
	}
	must(0, os.WriteFile(fixture, []byte(out.String()), 0o644))
}

// restore returns the commands that make a key again.
func restore(t *testing.T, db *core.DB, name string) (commands [][]string) {
	do := func(command string, rest ...string) []string {
		return tabletest.Do(t, db, append([]string{command, name}, rest...)...)
	}
	add := func(command string, words []string, size int) {
		for part := range slices.Chunk(words, size) {
			commands = append(commands, append([]string{command, name}, part...))
		}
	}
	switch kind := do("TYPE")[0]; kind {
	case "string":
		add("SET", do("GET"), 1)
	case "hash":
		add("HSET", do("HGETALL"), 2)
	case "list":
		add("RPUSH", do("LRANGE", "0", "-1"), 1)
	case "set":
		add("SADD", do("SMEMBERS"), 1)
	case "zset":
		pairs := do("ZRANGE", "0", "-1", "WITHSCORES")
		slices.Reverse(pairs)
		add("ZADD", pairs, 2)
	default:
		t.Fatalf("key %q is a %s", name, kind)
	}
	if ttl := do("PTTL"); ttl[0] != "-1" {
		add("PEXPIRE", ttl, 1)
	}
	return commands
}

func open(t *testing.T, url string) *core.DB {
	if url != "mem:" {
		url = servertest.StartRedis(t).URL
	}
	db := tabletest.Connect(t, url, "")
	for line := range strings.Lines(string(must(os.ReadFile(fixture)))) {
		words := strings.Split(strings.TrimSpace(line), "\t")
		for i := range words {
			words[i] = must(strconv.Unquote(words[i]))
		}
		tabletest.Do(t, db, words...)
	}
	return db
}

func TestFormat1Tables(t *testing.T) {
	servertest.Each(t, func(t *testing.T, url string) {
		db := open(t, url)
		if problems := must((*relkey.DB)(db).Verify(t.Context())); len(problems) > 0 {
			t.Fatal(problems)
		}
		for _, c := range [][2]string{
			{"SELECT id, name, colour, price, weight, sold, opens, HEX(code), ST_X(place), tags FROM item WHERE name = 'CAFE: #1'",
				`1,Café: #1,Red,-12.50,0.0000001,2013-09-26 10:00:00.250,-01:02:03,00FF09,116.4,["a","b,c"]`},
			{"SELECT id FROM item WHERE colour IS NULL", "9007199254740993"},
			{"SELECT id FROM item WHERE price < 0", "1"},
			{"SELECT id FROM item WHERE sold > '2013-09-26'", "1"},
			{`SELECT id FROM item WHERE JSON_CONTAINS(tags, '"b,c"')`, "1"},
			{"SELECT id, body, HEX(data) FROM doc WHERE state = 'old'", `A/1,{"n": 1.10},00FF`},
			{"SELECT * FROM cell", "-2,2020-03-01,NULL 1,2020-02-29,two\nlines"},
			{"SELECT * FROM label WHERE name = 'php'", "PHP,1"},
			{"SELECT * FROM visit WHERE item = 2", "1,2 1,2"},
			{"SELECT id FROM event WHERE n > 5 ORDER BY n", "2 3 4"},
			{"SELECT n FROM event WHERE id IN (1, 4) ORDER BY id", "5 8"},
			{"SELECT * FROM apart", "1"},
			{"SELECT * FROM session", "abcd"},
			{"INSERT INTO log VALUES ('new'); SELECT message FROM log", "same same new"},
			{"INSERT INTO user (mail) VALUES ('bo'); SELECT id FROM user WHERE mail IN ('Ann@example.com', 'bo') ORDER BY id", "1 2"},
			{"INSERT INTO item (name) VALUES ('x'); DELETE FROM item WHERE id = 1; SELECT id, colour FROM item", "9007199254740993,NULL 9007199254740994,grey"},
			{"SELECT COUNT(*) FROM label", "0"},
		} {
			if got := sqlrun.Must(t, db, c[0]); got != c[1] {
				t.Errorf("%s\n got %q\nwant %q", c[0], got, c[1])
			}
		}
		tabletest.Audit(t, db)
	})
}

func TestNewerFormatIsRefused(t *testing.T) {
	db := open(t, "mem:")
	tabletest.Do(t, db, "HSET", "##catalog", "format", "2")
	before := tabletest.Dump(t, db)
	if _, err := (*relkey.DB)(db).Repair(t.Context()); !errors.Is(err, relkey.ErrUnsupported) || !strings.Contains(err.Error(), "upgrade relkey") {
		t.Errorf("got %v", err)
	}
	if diff := before.Diff(tabletest.Dump(t, db)); diff != "" {
		t.Error(diff)
	}
}
