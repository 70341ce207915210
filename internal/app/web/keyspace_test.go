package web

import (
	"fmt"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/testkit/tabletest"
)

func TestMemoryIsMeasuredOrEstimated(t *testing.T) {
	everywhere(t, func(t *testing.T, url string) {
		db, tight := openShop(t, url), generous
		tight.keys = 1
		for _, thorough := range []bool{false, true} {
			report := ask[memoryReport](t, newSite(db, false, tight), "memory", memoryRequest{[]string{"author"}, thorough})
			same(t, report.Estimated, fmt.Sprint(!thorough))
			same(t, each(report.Tables[0].Parts, func(p partMemory) string { return fmt.Sprint(p.Kind, p.Keys, p.Bytes > 0 != db.Conn().Embedded()) }),
				"row3 true unique3 true primary1 true bookkeeping1 true")
		}
	})
}

func TestTheKeyspaceIsFolded(t *testing.T) {
	everywhere(t, func(t *testing.T, url string) {
		db, l := tabletest.Connect(t, url, ""), generous
		for i := range 5 {
			tabletest.Do(t, db, "SET", fmt.Sprint("a*b:", i), "x", "EX", "1000")
		}
		in := keyspaceRequest{Match: escape(`a\*b:*`)}
		got := ask[foldedKeys](t, newSite(db, false, l), "keyspace", in)
		b := got.Branches[0]
		same(t, []any{got.Complete, len(got.Branches), b.Pattern, b.Glob, b.Keys, b.Expiring, got.Keys[4].Name}, `[true 1 a*b:<n> a\\*b:* 5 5 a*b:4]`)

		l.folded = 2
		got = ask[foldedKeys](t, newSite(db, false, l), "keyspace", in)
		same(t, []any{got.Complete, got.Seen}, "[false 2]")
		l.brief = 0
		same(t, ask[foldedKeys](t, newSite(db, false, l), "keyspace", in).Complete, "false")
		in.Thorough = true
		same(t, ask[foldedKeys](t, newSite(db, false, l), "keyspace", in).Seen, "5")
	})
}

func TestAKeyOfAnyTypeAndNameIsShown(t *testing.T) {
	everywhere(t, func(t *testing.T, url string) {
		s := newSite(tabletest.Connect(t, url, ""), false, generous)
		for want, words := range map[string][]string{
			"string 2 0xff00":      {"SET", "\xff\x00"},
			"string 0 ":            {"SET", ""},
			"hash 1 f,v":           {"HSET", "f", "v"},
			"set 1 m":              {"SADD", "m"},
			"list 2 b a":           {"LPUSH", "a", "b"},
			"zset 2 a,-1.5 b,2000": {"ZADD", "2000", "b", "-1.5", "a"},
			"stream 1 1-1,f,v":     {"XADD", "1-1", "f", "v"},
		} {
			if words[0] == "XADD" && strings.HasPrefix(url, "file:") {
				continue // A file holds no streams.
			}
			name := "\xfe\"\\\n" + want
			tabletest.Do(t, s.db, append([]string{words[0], name}, words[1:]...)...)
			got := ask[keyDetail](t, s, "key", keyRequest{Name: escape(name)})
			same(t, fmt.Sprint(got.Type, " ", got.Length, " ", each(got.Rows, cellsText)), want)
		}
		refuses(t, s, "key", keyRequest{Name: "absent"}, `there is no key "absent"`)
		refuses(t, s, "key", keyRequest{Name: `a"`}, "not a valid name")
	})
}

func TestABitmapIsShownAsItsBits(t *testing.T) {
	s := newSite(openShop(t, "mem:"), false, generous)
	got := ask[keyDetail](t, s, "key", keyRequest{Name: s.db.Space().Prefix() + "book:#bits:binding:paper:0"})
	same(t, []any{got.Table, got.Bits, got.Next != ""}, "[book [1 6 11] false]")
	name := s.db.Space().Pattern("activity", "logins", "0").Key("2021-01-01")
	tabletest.Do(t, s.db, "SET", name, strings.Repeat("U", 300))
	got = ask[keyDetail](t, s, "key", keyRequest{Name: name})
	same(t, []any{len(got.Bits), got.Bits[:2], got.Next != ""}, "[1000 [1 3] true]")
}

func TestNamesAreSpelledWithTheEscapesOfRedisCLI(t *testing.T) {
	const name = "é 曹\"\\u\t\v\u00a0\xff"
	same(t, escape(name), `é 曹\"\\u\t\x0b\xc2\xa0\xff`)
	same(t, must(unescape(escape(name))), name)
}
