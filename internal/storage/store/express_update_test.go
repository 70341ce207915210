package store_test

import (
	"errors"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

// followed makes a table with two sorted indexes, some rows, and a follower's hash at position 0.
func followed(t *testing.T, url string, rows int) fixture {
	def := logins()
	def.Columns = append(def.Columns, schema.Column{Name: "city", Type: text})
	def.Indexes[1] = schema.IndexDef{Name: "times", Kind: schema.Sorted, Columns: []string{"login_times"}}
	def.Indexes[2] = schema.IndexDef{Name: "city", Kind: schema.Sorted, Columns: []string{"city", "login_times"}}
	f := create(t, tabletest.Open(t, url), def)
	var ops []store.Op
	for i := range rows {
		ops = append(ops, f.insert("NULL", "u"+strconv.Itoa(i+1), "0"))
	}
	f.apply(ops...)
	f.do("HSET", "follower", "holder", "me", "position", "0")
	t.Cleanup(func() { f.do("DEL", "follower") })
	return f
}

func (f fixture) advance(from int, ops ...store.Op) error {
	m := store.Mark{Key: f.db.Space().Prefix() + "follower", Holder: "me", From: strconv.Itoa(from), To: strconv.Itoa(from + 1), Exact: true}
	return f.view.Writer().Advance(f.t.Context(), m, ops)
}

func TestAFollowersUpdatesEndAsOrdinaryOnesDo(t *testing.T) {
	servertest.Each(t, func(t *testing.T, url string) {
		f, plain := followed(t, url, 5), followed(t, "mem:", 5)
		random := rand.New(rand.NewPCG(1, 2))
		texts := [][]string{2: {"-1", "0", "7"}, 3: {"2020-01-01"}, 4: {"", "oslo", "OSLO", "a\tb"}}
		for round := range 40 {
			var ops, same []store.Op
			for range 1 + random.IntN(8) {
				id, column := 1+random.IntN(5), 2+random.IntN(3)
				change := store.Assignment{Column: column}
				if pick := random.IntN(len(texts[column]) + 1); pick > 0 {
					change.Value = value.Text(texts[column][pick-1])
				}
				// A unique value is mostly sent unchanged.
				name := set(1, "u"+strconv.Itoa(id)+strings.Repeat("x", random.IntN(20)/19))
				ops, same = append(ops, f.update(id, name, change)), append(same, plain.update(id, name, change))
			}
			ok(t, f.advance(round, ops...))
			plain.apply(same...)
			f.has(spell(tabletest.Rows(t, plain.db, "login")...))
		}
		f.answers("40", "HGET", "follower", "position")
		f.do("DEL", "follower")
		tabletest.Audit(t, f.db)
	})
}

func TestAFollowersUpdatesFailWhole(t *testing.T) {
	servertest.Each(t, func(t *testing.T, url string) {
		f := followed(t, url, 2)
		ok(t, f.advance(0, f.update(1, set(4, "oslo"))))
		refuses := func(want error, from int, last store.Op) {
			t.Helper()
			before := tabletest.Dump(t, f.db)
			if err := f.advance(from, f.update(1, set(2, "5"), store.Assignment{Column: 4}), last); !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
			if diff := before.Diff(tabletest.Dump(t, f.db)); diff != "" {
				t.Fatalf("after %v the keys have changed:\n%s", want, diff)
			}
		}
		refuses(store.ErrOvertaken, 0, f.update(2, set(2, "6")))
		refuses(store.ErrAstray, 1, f.update(3, set(2, "6")))
		refuses(fault.ErrDuplicate, 1, f.update(2, set(1, "U1")))
		for _, key := range []string{"login:2", "login:#by:times", "login:#by:city"} {
			f.do("RENAME", key, f.db.Space().Prefix()+"aside")
			f.do("RPUSH", key, "x")
			refuses(fault.ErrDamaged, 1, f.update(2, set(2, "6")))
			f.do("RENAME", "aside", f.db.Space().Prefix()+key)
		}
	})
}

func TestAFollowersUpdateOfADamagedNumberFailsWhole(t *testing.T) {
	servertest.Each(t, func(t *testing.T, url string) {
		def := logins()
		def.Columns = append(def.Columns, schema.Column{Name: "price", Type: value.Type{Base: value.TypeDouble}})
		def.Indexes[1] = schema.IndexDef{Name: "times", Kind: schema.Sorted, Columns: []string{"login_times"}}
		def.Indexes[2] = schema.IndexDef{Name: "price", Kind: schema.Sorted, Columns: []string{"price"}}
		f := create(t, tabletest.Open(t, url), def)
		f.apply(f.insert("NULL", "ken", "0"))
		f.do("HSET", "follower", "holder", "me", "position", "0")
		t.Cleanup(func() { f.do("DEL", "follower") })
		f.do("HSET", "login:1", "price", "abc")

		before := tabletest.Dump(t, f.db)
		if err := f.advance(0, f.update(1, set(2, "5"), set(4, "2.5"))); !errors.Is(err, fault.ErrDamaged) {
			t.Errorf("got %v, want %v", err, fault.ErrDamaged)
		}
		if diff := before.Diff(tabletest.Dump(t, f.db)); diff != "" {
			t.Errorf("the keys have changed:\n%s", diff)
		}
		f.do("HDEL", "login:1", "price")
	})
}

// The lane gives way silently, so only the count of commands shows that it works.
func TestAFollowersUpdatesShareTheirCommands(t *testing.T) {
	const rows = 4100
	server := servertest.StartRedis(t)
	f := followed(t, server.URL, rows)
	var ops []store.Op
	for i := range 2 * rows {
		ops = append(ops, f.update(1+i%rows, set(2, strconv.Itoa(i+1))))
	}
	server.Do(t, "CONFIG", "SET", "maxmemory", "1")
	if err := f.advance(0, ops[0]); !errors.Is(err, fault.ErrLimit) {
		t.Errorf("a full server gave %v", err)
	}
	server.Do(t, "CONFIG", "SET", "maxmemory", "0")
	server.Do(t, "CONFIG", "RESETSTAT")
	ok(t, f.advance(0, ops...))
	for _, want := range []string{"zadd:calls=7,", "zrem:calls=4,", "hset:calls=4102,"} {
		if stats := server.Do(t, "INFO", "commandstats"); !strings.Contains(stats, want) {
			t.Fatalf("no %s in %s", want, stats)
		}
	}
	f.do("DEL", "follower")
	tabletest.Audit(t, f.db)
}
