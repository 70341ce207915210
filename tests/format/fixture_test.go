package format_test

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

// A fixture has a command on each line, as quoted words parted by tabs.
const (
	// plainFixture has each layout, index kind and pattern, in no namespace.
	plainFixture = "testdata/format1.txt"
	// shopFixture has the other column types and the patterns' variants, in the namespace shop.
	shopFixture = "testdata/format1-shop.txt"
	// unfinishedFixture has a namespace for each change that was cut short.
	unfinishedFixture = "testdata/format1-unfinished.txt"
)

var write = flag.Bool("write", false, "record the fixtures that are missing")

// recorded returns the path of a fixture of format 2. One that exists is never written again.
func recorded(name string, keys func() string) string {
	path := "testdata/format2" + name + ".txt"
	if _, err := os.Stat(path); *write && err != nil {
		must(0, os.WriteFile(path, []byte(keys()), 0o644))
	}
	return path
}

// newServer returns a client of an empty server, on which it has run a script.
func newServer(t *testing.T, namespace, script string) *core.DB {
	db := tabletest.Connect(t, servertest.StartRedis(t).URL, namespace)
	sqlrun.Must(t, db, script)
	return db
}

func TestMain(m *testing.M) { servertest.Main(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func filled(t *testing.T, namespace, script string, samples sampler) *core.DB {
	db := newServer(t, namespace, string(must(os.ReadFile(script))))
	writeSamples(t, db, samples)
	return db
}

// plainFixtures returns plainFixture, and the same in each later format.
func plainFixtures(t *testing.T) []string {
	return []string{plainFixture, recorded("", func() string { return record(t, filled(t, "", "testdata/tables.sql", patterns)) })}
}

// shopFixtures returns shopFixture, and the same in each later format.
func shopFixtures(t *testing.T) []string {
	return []string{shopFixture, recorded("-shop", func() string {
		db := filled(t, "shop", "testdata/shop.sql", variants)
		must(0, db.Catalog().Alter(t.Context(), "old", catalog.Options{}, func(def *schema.Definition) error {
			def.Adopted = true
			return nil
		}))
		return record(t, db)
	})}
}

// eachFixture runs a test for each fixture, on each kind of server.
func eachFixture(t *testing.T, fixtures []string, namespace string, test func(*testing.T, *core.DB)) {
	for _, fixture := range fixtures {
		t.Run(filepath.Base(fixture), func(t *testing.T) {
			servertest.Each(t, func(t *testing.T, url string) { test(t, open(t, url, fixture, namespace)) })
		})
	}
}

// record returns all keys of a server as a fixture. A table's lease is left out, as if it had run out.
func record(t *testing.T, db *core.DB) string {
	var names []string
	for name, err := range (*relkey.DB)(db).Scan(t.Context(), "", "") {
		if !strings.HasSuffix(must(name, err), "##lease") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	var out strings.Builder
	for _, name := range names {
		for _, words := range restore(t, db, name) {
			outlastClock(words)
			for i := range words {
				words[i] = strconv.Quote(words[i])
			}
			out.WriteString(strings.Join(words, "\t") + "\n")
		}
	}
	return out.String()
}

var (
	leasesKey  = regexp.MustCompile(`:leases$|:sent:until$|^#(rwlock|semaphore):.*}$`)
	unixMillis = regexp.MustCompile(`\b\d{13}\b`)
)

// outlastClock makes a command mean the same whenever it is run: the patterns' locks
// and marks stay, and the locks of a transaction have run out.
func outlastClock(words []string) {
	const in2001, in2200 = "1000000000000", "7258118400000"
	switch {
	case words[0] == "ZADD" && leasesKey.MatchString(words[1]):
		words[2] = in2200
	case strings.HasSuffix(words[1], "##locks") && len(words) == 4:
		words[3] = unixMillis.ReplaceAllString(words[3], in2001)
	}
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
		// A bitmap may end in many kilobytes of zeros.
		text := do("GET")[0]
		if short := strings.TrimRight(text, "\x00"); len(text)-len(short) > 100 {
			add("SET", []string{short}, 1)
			add("SETRANGE", []string{strconv.Itoa(len(text) - 1), "\x00"}, 2)
		} else {
			add("SET", []string{text}, 1)
		}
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

// open returns a client of a new server of url's kind, which has the keys of a fixture.
func open(t *testing.T, url, fixture, namespace string) *core.DB {
	if url != "mem:" {
		url = servertest.StartRedis(t).URL
	}
	return restoreFixture(t, url, fixture, namespace)
}

// restoreFixture writes the keys of a fixture to a server, and returns a client of it.
func restoreFixture(t *testing.T, url, fixture, namespace string) *core.DB {
	db := tabletest.Connect(t, url, namespace)
	for line := range strings.Lines(string(must(os.ReadFile(fixture)))) {
		words := strings.Split(strings.TrimSpace(line), "\t")
		for i := range words {
			words[i] = must(strconv.Unquote(words[i]))
		}
		tabletest.Do(t, db, words...)
	}
	return db
}
