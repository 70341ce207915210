// Package tabletest opens databases for tests, and checks at the end that their
// keys are exactly what their rows call for.
package tabletest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/geosearch"
	"github.com/relkey/relkey/internal/keys"
	"github.com/relkey/relkey/internal/schema"
	"github.com/relkey/relkey/internal/servertest"
	"github.com/relkey/relkey/internal/store"
)

// Open opens a database in a namespace of its own, and audits it when the test ends.
func Open(t testing.TB, url string) *core.DB {
	t.Helper()
	db := Connect(t, url, servertest.Namespace(t))
	t.Cleanup(func() {
		if !t.Failed() {
			Audit(t, db)
		}
	})
	return db
}

// Connect opens a database that is closed, but not audited, when the test ends.
func Connect(t testing.TB, url, namespace string) *core.DB {
	t.Helper()
	db, err := core.Open(t.Context(), url, core.Options{Namespace: namespace})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// Reporter is the part of testing.TB that a property test's T has too.
type Reporter interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must[T any](v T, err error) func(Reporter) T {
	return func(t Reporter) T {
		t.Helper()
		if err != nil {
			t.Fatalf("%v", err)
		}
		return v
	}
}

// Do sends one command and returns its reply as a flat list of texts.
func Do(t Reporter, db *core.DB, words ...string) []string {
	t.Helper()
	c := db.Conn()
	cmd := c.B().Arbitrary(words[0]).Keys(words[1:min(2, len(words))]...).Args(words[min(2, len(words)):]...).Build()
	reply := must(c.Write(context.Background(), cmd))(t)
	if reply.IsNil() {
		return nil
	}
	return flatten(must(reply.ToAny())(t))
}

func flatten(reply any) []string {
	var out []string
	switch reply := reply.(type) {
	case []any:
		for _, item := range reply {
			out = append(out, flatten(item)...)
		}
	case map[string]any:
		for _, field := range slices.Sorted(maps.Keys(reply)) {
			out = append(append(out, field), flatten(reply[field])...)
		}
	case float64:
		out = append(out, strconv.FormatFloat(reply, 'f', -1, 64))
	default:
		out = append(out, fmt.Sprint(reply))
	}
	return out
}

// Keyspace maps each key to its type and content: a string's value under "", a
// hash's fields, a set's members, a bitmap chunk's offsets, or a sorted set's members with their scores.
type Keyspace map[string]Key

// Key is one key of a Keyspace.
type Key struct {
	Type    string
	Content map[string]string
}

// Dump reads every key of the database's namespace that is not a pattern's.
func Dump(t Reporter, db *core.DB) Keyspace {
	t.Helper()
	space, glob := Keyspace{}, "*"
	if prefix := db.Space().Prefix(); prefix != "" {
		glob = strings.NewReplacer(`*`, `\*`, `?`, `\?`, `[`, `\[`).Replace(strings.TrimSuffix(prefix, "}:")) + "[:}]*"
	}
	// These tags lie on the first, second and third of a test Cluster's primaries.
	for _, route := range []string{"b", "c", "a"} {
		if space.scan(t, db, route, glob); !db.Conn().Cluster() {
			break
		}
	}
	return space
}

func (want Keyspace) scan(t Reporter, db *core.DB, route, glob string) {
	t.Helper()
	const scan = "return redis.call('SCAN', ARGV[1], 'MATCH', ARGV[2], 'COUNT', 10000)"
	for c, cursor := db.Conn(), "0"; ; {
		cmd := c.B().Eval().Script(scan).Numkeys(1).Key(route).Arg(cursor, glob).Build()
		reply := must(c.Read(context.Background(), cmd))(t)
		page := flatten(must(reply.ToAny())(t))
		names := slices.DeleteFunc(page[1:], func(name string) bool { return strings.HasPrefix(name, "#") && !strings.HasPrefix(name, "##") })
		for i, key := range readKeys(t, db, names) {
			// The sweep may have removed the key since the scan, and a slot that has lost
			// its last table keeps its version for a while.
			if name := names[i]; key.Type != "none" && (!strings.HasSuffix(name, "##version") || len(key.Content) > 1) {
				want[name] = key
			}
		}
		if cursor = page[0]; cursor == "0" {
			return
		}
	}
}

// readKeys reads keys in two pipelines: their types, and then their contents.
func readKeys(t Reporter, db *core.DB, names []string) []Key {
	t.Helper()
	if len(names) == 0 {
		return nil
	}
	c, cmds := db.Conn(), make([]rueidis.Completed, len(names))
	for i, name := range names {
		cmds[i] = c.B().Type().Key(name).Build()
	}
	kinds := make([]string, len(names))
	for i, reply := range must(c.ReadMany(context.Background(), cmds...))(t) {
		kinds[i] = must(reply.ToString())(t)
		words := readers[kinds[i]]
		if words == nil {
			words = []string{"TYPE"}
		}
		cmds[i] = c.B().Arbitrary(words[0]).Keys(names[i]).Args(words[1:]...).ReadOnly()
	}
	out := make([]Key, len(names))
	for i, reply := range must(c.ReadMany(context.Background(), cmds...))(t) {
		var texts []string
		if !reply.IsNil() {
			texts = flatten(must(reply.ToAny())(t))
		}
		out[i] = keyOf(t, names[i], kinds[i], texts)
	}
	return out
}

var readers = map[string][]string{"string": {"GET"}, "hash": {"HGETALL"}, "set": {"SMEMBERS"}, "zset": {"ZRANGE", "0", "-1", "WITHSCORES"}}

func keyOf(t Reporter, name, kind string, texts []string) Key {
	t.Helper()
	key := Key{Type: kind, Content: map[string]string{}}
	var pairs []string
	switch kind {
	case "string":
		for _, text := range texts {
			if pairs = []string{"", text}; strings.Contains(name, ":#bits:") {
				pairs = bitsOf(text)
			}
		}
	case "hash":
		pairs = texts
	case "zset":
		pairs = texts
		for i := 1; i < len(pairs); i += 2 {
			pairs[i] = strconv.FormatFloat(must(strconv.ParseFloat(pairs[i], 64))(t), 'f', -1, 64)
		}
	case "set":
		for _, member := range texts {
			pairs = append(pairs, member, "")
		}
	}
	for pair := range slices.Chunk(pairs, 2) {
		key.Content[pair[0]] = pair[1]
	}
	return key
}

// bitsOf lists a chunk's bits as members, since zeros at its end mean nothing.
func bitsOf(chunk string) (pairs []string) {
	for offset := range 8 * len(chunk) {
		if keys.HasBit(chunk, offset) {
			pairs = append(pairs, strconv.Itoa(offset), "")
		}
	}
	return pairs
}

// Diff describes the first few differences between two keyspaces, or returns "".
func (want Keyspace) Diff(got Keyspace) string {
	var lines []string
	for name, key := range want {
		if other, found := got[name]; !found {
			lines = append(lines, fmt.Sprintf("missing %q: %q", name, key))
		} else if other.Type != key.Type || key.Content != nil && !maps.Equal(other.Content, key.Content) {
			lines = append(lines, fmt.Sprintf("%q is %.600q, want %.600q", name, fmt.Sprint(other), fmt.Sprint(key)))
		}
	}
	for name, key := range got {
		if _, found := want[name]; !found {
			lines = append(lines, fmt.Sprintf("stray %q: %.200q", name, fmt.Sprint(key)))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines[:min(len(lines), 8)], "\n")
}

// Rows returns all rows of a table, in key order.
func Rows(t Reporter, db *core.DB, name string) (rows []schema.Row) {
	t.Helper()
	ctx := context.Background()
	must(0, db.Catalog().Do(ctx, func(v *store.View) error {
		table, err := v.Table(name)
		rows = nil
		if err != nil {
			return err
		}
		for page, err := range v.Walk(ctx, table) {
			if err != nil {
				return err
			}
			rows = append(rows, page...)
		}
		if k := v.Keys(table); table.Partitioned() {
			slices.SortFunc(rows, func(a, b schema.Row) int {
				return strings.Compare(k.Member(table.Primary, a), k.Member(table.Primary, b))
			})
		}
		return nil
	}))(t)
	return rows
}

// Audit works out every key and index entry from the rows, in Go, and fails the
// test unless the scripts have left exactly those. Nobody may be writing.
func Audit(t Reporter, db *core.DB) {
	t.Helper()
	ctx := context.Background()
	must(db.Catalog().Refresh(ctx))(t)
	must(0, db.Catalog().Sweep(ctx))(t)
	got, want := Dump(t, db), Keyspace{}
	v := must(db.Catalog().Refresh(ctx))(t)
	for _, table := range v.Tables() {
		want[db.Space().Catalog()], want[db.Space().Version()] = Key{Type: "hash"}, Key{Type: "hash"}
		k, ids := v.Keys(table), map[string]bool{}
		for _, row := range Rows(t, db, table.Name()) {
			ids[k.ID(row)] = true
			for _, entry := range k.Entries(row) {
				want.add(t, entry, row)
			}
		}
		var bookkeeping []keys.Entry
		for _, part := range append([]*keys.Table{k}, k.Parts()...) {
			want[part.Space().Version()], bookkeeping = Key{Type: "hash"}, append(bookkeeping, part.Bookkeeping()...)
		}
		for _, entry := range bookkeeping {
			if key, found := got[entry.Key]; found {
				key.Content = maps.Clone(key.Content)
				maps.DeleteFunc(key.Content, func(id, _ string) bool { return entry.Type == "zset" && !ids[id] })
				want[entry.Key] = Key{entry.Type, key.Content}
			}
		}
	}
	if diff := want.Diff(got); diff != "" {
		t.Fatalf("the keys differ from what the rows call for:\n%s", diff)
	}
}

func (want Keyspace) add(t Reporter, entry keys.Entry, row schema.Row) {
	t.Helper()
	if entry.Index == nil {
		want[entry.Key] = Key{Type: entry.Type}
		return
	}
	if want[entry.Key].Content == nil {
		want[entry.Key] = Key{entry.Type, map[string]string{}}
	}
	content := want[entry.Key].Content
	switch entry.Index.Kind {
	case schema.Unique:
		if len(content) > 0 {
			t.Fatalf("two rows share %q", entry.Key)
		}
		content[""] = entry.Member
	case schema.Set, schema.Score, schema.Bitmap:
		content[entry.Member] = entry.Score
	case schema.Geo:
		p := must(row[entry.Index.Columns[0]].Point())(t)
		content[entry.Member] = strconv.FormatUint(geosearch.Point{Lon: p.X, Lat: p.Y}.Score(), 10)
	default:
		content[entry.Member] = "0"
	}
}
