package draft

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/admin/keyspace"
	"github.com/relkey/relkey/internal/redis/conn"
)

const (
	// sampleSize bounds the keys of one shape, and the shapes of one group. mostKeys bounds all.
	sampleSize = 300
	mostKeys   = 100_000
	// pipeline is how many commands are sent at a time.
	pipeline = 200
	// entriesPerKey is how many members of one key are looked at.
	entriesPerKey = 16
)

// jsonKind stands beside Redis's types for a string that holds an object.
const jsonKind = "json"

// key is one of the sample.
type key struct {
	name, kind string
	// group is shared by keys that may be of one family.
	group   string
	expires bool
	claimed bool
	// entries are some of its members, or a string's start. They are nil until read.
	entries []entry
}

// entry is what may lead to a row, with its score or its field in a hash.
type entry struct{ member, beside string }

func (k *key) redisType() string {
	if k.kind == jsonKind {
		return "string"
	}
	return k.kind
}

var (
	integer = regexp.MustCompile(`^(0|-?[1-9]\d{0,17})$`)
	hexID   = regexp.MustCompile(`^[0-9a-fA-F]{8}[0-9a-fA-F-]{8,}$`)
	idName  = regexp.MustCompile(`(^|[_:])u?id$|[a-z]I[dD]$`)
)

func isID(segment string) bool { return integer.MatchString(segment) || hexID.MatchString(segment) }

// shapeOf returns a key's name without its ids, and its group.
func shapeOf(name, kind string) (shape, group string) {
	segments := strings.Split(name, ":")
	group = kind + " " + segments[0]
	for i, segment := range segments {
		group += ":"
		if isID(segment) {
			segments[i], group = "", group+"<id>"
		}
	}
	return kind + " " + strings.Join(segments, ":"), group
}

func (d *drafter) sample(ctx context.Context, filter keyspace.Filter) error {
	parser := d.view.Parser()
	handMade := func(name string) bool {
		_, owned := parser.Find(name)
		own, inside := strings.CutPrefix(name, d.prefix)
		// relkey's own keys, and those of other namespaces, have characters that no template may.
		return inside && !owned && !strings.HasPrefix(own, "#") && !strings.HasPrefix(own, "{") && !strings.Contains(own, ":##")
	}
	inShape, inGroup := map[string]int{}, map[string]int{}
	for found, err := range keyspace.Measure(ctx, d.conn, filter, handMade) {
		if err != nil {
			return err
		}
		name := strings.TrimPrefix(found.Name, d.prefix)
		shape, group := shapeOf(name, found.Type)
		if len(d.keys) == mostKeys || inShape[shape] == sampleSize || inShape[shape] == 0 && inGroup[group] == sampleSize {
			continue
		}
		if inShape[shape]++; inShape[shape] == 1 {
			inGroup[group]++
		}
		d.keys = append(d.keys, &key{name: name, kind: found.Type, group: group, expires: found.Expires})
	}
	slices.SortFunc(d.keys, func(a, b *key) int { return cmp.Compare(a.name, b.name) })
	d.keys = slices.CompactFunc(d.keys, func(a, b *key) bool { return a.name == b.name })
	texts := slices.DeleteFunc(slices.Clone(d.keys), func(k *key) bool { return k.kind != "string" })
	err := d.readEntries(ctx, texts)
	for _, k := range texts {
		if len(k.entries) > 0 && strings.HasPrefix(strings.TrimSpace(k.entries[0].member), "{") {
			k.kind = jsonKind
		}
	}
	return err
}

// ask sends commands whose second word is a key, and passes on each reply. One that the server
// refuses, as for a key of another type, is passed over.
func (d *drafter) ask(ctx context.Context, commands [][]string, take func(i int, reply rueidis.RedisMessage)) error {
	for from := 0; from < len(commands); from += pipeline {
		var built []rueidis.Completed
		for _, words := range commands[from:min(from+pipeline, len(commands))] {
			built = append(built, d.conn.B().Arbitrary(words[0]).Keys(d.prefix+words[1]).Args(words[2:]...).ReadOnly())
		}
		replies, err := d.conn.ReadMany(ctx, built...)
		if err != nil && conn.Code(err) != "WRONGTYPE" {
			return err
		}
		for i, reply := range replies {
			if reply.Error() == nil {
				take(from+i, reply)
			}
		}
	}
	return nil
}

var entryCommands = map[string][]string{
	"string": {"GETRANGE", "0", "255"},
	"set":    {"SSCAN", "0", "COUNT", "16"},
	"zset":   {"ZSCAN", "0", "COUNT", "16"},
	"hash":   {"HSCAN", "0", "COUNT", "16"},
}

// readEntries gives entries to the keys that lack them.
func (d *drafter) readEntries(ctx context.Context, keys []*key) error {
	keys = slices.DeleteFunc(slices.Clone(keys), func(k *key) bool { return k.entries != nil || entryCommands[k.kind] == nil })
	commands := make([][]string, len(keys))
	for i, k := range keys {
		commands[i], k.entries = slices.Insert(slices.Clone(entryCommands[k.kind]), 1, k.name), []entry{}
	}
	return d.ask(ctx, commands, func(i int, reply rueidis.RedisMessage) { keys[i].take(reply) })
}

func (k *key) take(reply rueidis.RedisMessage) {
	if k.kind == "string" {
		text, _ := reply.ToString() // It is no error.
		k.entries = []entry{{member: text}}
		return
	}
	page, _ := reply.AsScanEntry()
	for words := page.Elements; len(words) > 0 && len(k.entries) < entriesPerKey; words = words[1:] {
		e := entry{member: words[0]}
		if k.kind != "set" && len(words) > 1 {
			words = words[1:]
			e.beside = words[0]
		}
		if k.kind == "hash" {
			e = entry{e.beside, e.member}
		}
		k.entries = append(k.entries, e)
	}
}
