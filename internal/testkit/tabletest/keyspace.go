package tabletest

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/storage/keys"
)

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

// ignored matches the patterns' keys, the change logs, the outboxes' bookkeeping and the list of databases,
// which no table's rows decide.
var ignored = regexp.MustCompile(`^#[^#]|(^|:)##(log|clock|outbox:last|outbox:others|databases)$`)

// lineage matches what the catalog has of a table's log, which is as random as that is.
var lineage = regexp.MustCompile(`,"lineage":\{.*`)

func (want Keyspace) scan(t Reporter, db *core.DB, route, glob string) {
	t.Helper()
	const scan = "return redis.call('SCAN', ARGV[1], 'MATCH', ARGV[2], 'COUNT', 10000)"
	for c, cursor := db.Conn(), "0"; ; {
		cmd := c.B().Eval().Script(scan).Numkeys(1).Key(route).Arg(cursor, glob).Build()
		reply := must(c.Read(context.Background(), cmd))(t)
		page := flatten(must(reply.ToAny())(t))
		names := slices.DeleteFunc(page[1:], func(name string) bool { return ignored.MatchString(name) })
		for i, key := range readKeys(t, db, names) {
			if strings.HasSuffix(names[i], "##catalog") {
				for field, text := range key.Content {
					key.Content[field] = lineage.ReplaceAllString(text, "}")
				}
			}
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
