package verify_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/admin/verify"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

// harm damages one key at random, and returns what it did.
func harm(t *testing.T, db *core.DB, r *rand.Rand, name string, key tabletest.Key) string {
	member := pick(r, slices.Sorted(maps.Keys(key.Content))...)
	stray := pick(r, "999", "a999\t", "x,y,z", "", "%N", "\x00\t", "007")
	choices := [][][]string{{{"DEL", name}}, {{"DEL", name}, {"RPUSH", name, "x"}}, {{"EXPIRE", name, "1000"}}}
	switch {
	case key.Type == "string" && strings.Contains(name, ":#bits:"):
		choices = append(choices, [][]string{{"SETBIT", name, member, "0"}}, [][]string{{"SETBIT", name, pick(r, "77", "9999", "10000"), "1"}})
	case key.Type == "string" && strings.Contains(name, "##"):
		choices = append(choices, [][]string{{"DECR", name}}, [][]string{{"SET", name, "x"}})
	case key.Type == "string":
		choices = append(choices, [][]string{{"SET", name, stray}}, [][]string{{"SET", name, map[bool]string{true: "2", false: "1"}[key.Content[""] == "1"]}})
	case key.Type == "set":
		choices = append(choices, [][]string{{"SREM", name, member}}, [][]string{{"SADD", name, "9" + stray}})
	default:
		choices = append(choices, [][]string{{"ZREM", name, member}}, [][]string{{"ZADD", name, "0", stray}}, [][]string{{"ZINCRBY", name, "7", member}})
	}
	commands := pick(r, choices...)
	for _, words := range commands {
		tabletest.Do(t, db, words...)
	}
	return fmt.Sprintf("%q", commands)
}

// derived lists the keys that hold nothing which the rows do not. Of a link table's
// three copies it takes one, and none that alone counts a repeated pair.
func derived(t *testing.T, db *core.DB, r *rand.Rand, space tabletest.Keyspace) (names []string) {
	v, err := db.Catalog().Refresh(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	parser, spared := v.Parser(), pick(r, ":label:##rows", ":label:name:")
	for name := range space {
		s, owned := parser.Find(name)
		kept := strings.Contains(name, spared) || spared == ":label:name:" && strings.Contains(name, ":label:item:")
		if owned && !s.Row && !kept && !strings.HasSuffix(name, "##expiry") && !strings.HasSuffix(name, "visit:##rows") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func TestRandomDamageIsFoundAndRepaired(t *testing.T) {
	everywhere(t, func(t *testing.T, url string) {
		for seed, layout := range layoutsFor(t, url) {
			r := rand.New(rand.NewPCG(uint64(seed), 7))
			db := openShop(t, url, layout, r, 6)
			wantClean(t, db)
			sound := tabletest.Dump(t, db)
			rounds := 8
			if servertest.Long() {
				rounds = 40
			} else if url == "mem:" {
				rounds = 3
			}
			for range rounds {
				damageAndRepair(t, db, r, sound)
			}
		}
	})
}

func damageAndRepair(t *testing.T, db *core.DB, r *rand.Rand, sound tabletest.Keyspace) {
	names, done := derived(t, db, r, sound), map[string]string{}
	for _, i := range r.Perm(len(names))[:1+r.IntN(15)] {
		done[names[i]] = harm(t, db, r, names[i], sound[names[i]])
	}
	damaged := tabletest.Dump(t, db)
	problems := check(t, db, false)
	if diff := damaged.Diff(tabletest.Dump(t, db)); diff != "" {
		t.Fatalf("verify has written:\n%s", diff)
	}
	// The key of an unlisted row is its own, and the message names ##rows.
	about := func(p verify.Problem, name string) bool { return p.Key == name || strings.HasSuffix(p.Message, name) }
	for name, how := range done {
		if !slices.ContainsFunc(problems, func(p verify.Problem) bool { return about(p, name) }) {
			t.Fatalf("not reported: %s\nall damage: %v\nreported: %v", how, done, problems)
		}
	}
	for _, p := range problems {
		// A bitmap's chunk that is gone leaves its list dangling.
		caused := func(name string) bool {
			return about(p, name) || p.Kind == verify.Dangling && strings.Contains(name, ":#bits:") && strings.HasPrefix(name, p.Key+":")
		}
		if !p.Repairable || !slices.ContainsFunc(slices.Collect(maps.Keys(done)), caused) {
			t.Fatalf("false alarm, or not repairable: %v\nall damage: %v", p, done)
		}
	}
	check(t, db, true)
	if diff := sound.Diff(tabletest.Dump(t, db)); diff != "" {
		t.Fatalf("after %v, repair leaves:\n%s", done, diff)
	}
	wantClean(t, db)
}

func TestDamageToRows(t *testing.T) {
	const tables = `
	CREATE TABLE h (id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(3) NOT NULL UNIQUE, n INT, KEY (n));
	CREATE TABLE j (id INT PRIMARY KEY, n INT, at DATETIME, h INT, KEY (n), KEY (at), FOREIGN KEY (h) REFERENCES h (id)) COMMENT='relkey: layout=json';
	CREATE TABLE c (id INT PRIMARY KEY, name VARCHAR(3), n INT, FOREIGN KEY (name) REFERENCES h (name)) COMMENT='relkey: layout=columns';
	CREATE TABLE s (id INT PRIMARY KEY) COMMENT='relkey: ttl=1h';
	CREATE TABLE l (a INT NOT NULL, b INT NOT NULL, PRIMARY KEY (a, b));
	INSERT INTO h VALUES (1, 'a', 7), (2, 'b', 8); INSERT INTO j VALUES (1, 7, NULL, 1); INSERT INTO c VALUES (1, 'a', 1), (2, NULL, NULL);
	CREATE TABLE b (id INT PRIMARY KEY, n INT, KEY (n) COMMENT 'relkey: kind=bitmap'); INSERT INTO b VALUES (-1, 1), (20001, 1);
	INSERT INTO s VALUES (1); INSERT INTO l VALUES (1, 2)`
	cases := []struct{ name, damage, repair, left, query, rows string }{
		{"row gone", "DEL h:2", "dangling entry+, dangling entry+, dangling entry+", "", "SELECT COUNT(*) FROM h", "1"},
		{"parent gone", "DEL h:1", "broken foreign key, broken foreign key, dangling entry+, dangling entry+, dangling entry+",
			"broken foreign key, broken foreign key", "SELECT id FROM j", "1"},
		{"parent only unlisted", "DEL h:##rows; DEL h:name:a:id", "missing entry+, unlisted row+, unlisted row+", "", "SELECT id FROM h", "1 2"},
		{"row added", "HSET h:9 name z", "counter behind+, missing entry+, missing entry+, unlisted row+", "",
			"INSERT INTO h (name) VALUES ('y'); SELECT id FROM h WHERE n IS NULL", "9 10"},
		{"cells added", "SET c:5:n 1; SET c:5:name b", "missing entry+, unlisted row+", "", "SELECT id FROM c WHERE name = 'b'", "5"},
		{"value changed", "HSET h:2 n 9", "missing entry+, wrong entry+", "", "SELECT id FROM h WHERE n = 9", "2"},
		{"duplicate", "HSET h:2 name A", "duplicate value, wrong entry+", "duplicate value", "SELECT id FROM h", "1 2"},
		{"no number", "HSET h:2 n x", "bad value", "bad value", "", ""},
		{"too long", "HSET h:2 name long", "bad value", "bad value", "", ""},
		{"no value", "HDEL h:2 name", "bad value", "bad value", "", ""},
		{"other id", "HSET h:2 id 3", "bad value", "bad value", "", ""},
		{"no column", "HSET h:3 x 1", "bad value", "bad value", "", ""},
		{"no JSON", `SET j:1 {"n":7`, "bad value", "bad value", "", ""},
		{"row of another type", "SET h:2 x", "wrong type", "wrong type", "", ""},
		{"cell of another type", "SADD c:2:n x", "wrong type", "wrong type", "", ""},
		{"row with a TTL", "EXPIRE h:2 1000", "expiring key", "expiring key", "", ""},
		{"padded number", "HSET h:1 n 007", "misspelled value+", "", "UPDATE h SET n = 1; SELECT id FROM h WHERE n > 1", ""},
		{"loose JSON", `SET j:1 {"x":[1.10],"n":"07","at":"2020-01-02T03:00:00+01:00","h":1}`,
			"missing entry+, misspelled value+, misspelled value+, wrong entry+", "", "SELECT n FROM j WHERE at = '2020-01-02 02:00'", "7"},
		{"deadline", "ZADD s:##expiry 99999999999999 5", "dangling entry+", "", "SELECT id FROM s", "1"},
		{"pair in both sets", "DEL l:##rows", "unlisted row+", "", "SELECT * FROM l", "1,2"},
		{"pair in one set", "SADD l:a:1:b 3", "dangling entry+", "", "SELECT * FROM l", "1,2"},
		{"last row of a chunk gone", "DEL b:-1", "dangling entry+, dangling entry+", "", "SELECT id FROM b WHERE n = 1", "20001"},
		{"chunk unlisted", "ZREM b:#bits:n:1 2", "missing entry+", "", "SELECT id FROM b WHERE n = 1", "-1 20001"},
		{"chunk of no rows", "SETBIT b:#bits:n:1:5 3 1; ZADD b:#bits:n:1 5 5", "dangling entry+", "", "SELECT COUNT(*) FROM b WHERE n = 1", "2"},
		{"empty chunk", "SETBIT b:#bits:n:2:0 3 0", "dangling entry+", "", "SELECT id FROM b WHERE n = 2", ""},
		{"chunk beyond the ids", "SETBIT b:#bits:n:1:99999999999999999999 1 1; SETBIT b:#bits:n:1:999999 1 1", "dangling entry+, dangling entry+", "", "", ""},
		{"other keys", "SET h:1:extra x; SET h:x x; SADD hh:1 x", "", "", "", ""},
	}
	for i, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			everywhere(t, func(t *testing.T, url string) {
				if !servertest.Long() && url != servertest.Redis(t) && (url == "mem:") == (i%2 == 0) {
					t.Skip("the embedded engine and the Cluster take turns, but for the long form")
				}
				db := tabletest.Connect(t, url, strings.ReplaceAll(t.Name(), "/", "*"))
				sqlrun.Must(t, db, tables)
				send(t, db, c.damage)
				before := tabletest.Dump(t, db)
				for i, want := range []string{strings.ReplaceAll(c.repair, "+", ""), c.repair, c.left} {
					if got := check(t, db, i == 1); kinds(got) != want {
						t.Fatalf("run %d: got %v, want %s", i, got, want)
					}
				}
				if diff := before.Diff(tabletest.Dump(t, db)); diff != "" && !strings.Contains(c.repair, "+") {
					t.Errorf("repair has changed what it cannot know:\n%s", diff)
				}
				if got := sqlrun.Must(t, db, c.query); got != c.rows {
					t.Errorf("%s gives %q, want %q", c.query, got, c.rows)
				}
			})
		})
	}
}
