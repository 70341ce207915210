package format_test

import (
	"flag"
	"os"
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

// unreleased names the fixture of the same kind that this version writes. Those of format 1 never change.
func unreleased(fixture string) string { return strings.Replace(fixture, "format1", "format2", 1) }

var write = flag.Bool("write", false, "write the fixtures of the unreleased format anew")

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
	fill := func(namespace, script string, samples sampler) *core.DB {
		db := tabletest.Connect(t, servertest.StartRedis(t).URL, namespace)
		sqlrun.Must(t, db, string(must(os.ReadFile(script))))
		for _, p := range samples(t.Context(), (*relkey.DB)(db)) {
			must(0, p.write())
		}
		return db
	}
	plain, shop := fill("", "testdata/tables.sql", patterns), fill("shop", "testdata/shop.sql", variants)
	must(0, shop.Catalog().Alter(t.Context(), "old", catalog.Options{}, func(def *schema.Definition) error {
		def.Adopted = true
		return nil
	}))
	var unfinished strings.Builder
	for _, c := range slices.Concat(crashes, laterCrashes) {
		unfinished.WriteString(c.record(t))
	}
	for path, text := range map[string]string{plainFixture: record(t, plain), shopFixture: record(t, shop), unfinishedFixture: unfinished.String()} {
		must(0, os.WriteFile(unreleased(path), []byte(text), 0o644))
	}
	must(0, os.WriteFile(retiredFixture, []byte(recordRetired(t)), 0o644))
	must(0, os.WriteFile(rulesFixture, []byte(recordRules(t)), 0o644))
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
			for i := range words {
				words[i] = strconv.Quote(words[i])
			}
			out.WriteString(strings.Join(words, "\t") + "\n")
		}
	}
	return out.String()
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
