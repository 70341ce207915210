package store_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

func TestKeysAreThePublicFormat(t *testing.T) {
	eachLayout(t, func(t *testing.T, url string, def schema.Definition) {
		def.Indexes = append(def.Indexes,
			schema.IndexDef{Kind: schema.Set, Columns: []string{"login_times"}},
			schema.IndexDef{Name: "recent", Kind: schema.Sorted, Columns: []string{"name", "login_times"}})
		f := create(t, tabletest.Open(t, url), def)
		f.apply(f.insert("NULL", "Fk:É", "5", "2013-09-26"))
		f.apply(f.insert("12", "b"), f.update(12, add(2, 1)))
		switch def.Options.Layout {
		case schema.JSON:
			f.answers(`{"user_id":1,"name":"Fk:É","login_times":5,"last_login_time":"2013-09-26 00:00:00"}`, "GET", "login:1")
			f.answers(`{"user_id":12,"name":"b"}`, "GET", "login:12")
		case schema.Columns:
			f.answers("Fk:É", "GET", "login:1:name")
			f.answers("0", "EXISTS", "login:1:user_id")
			f.answers("0", "EXISTS", "login:12:login_times")
		default:
			f.answers("last_login_time 2013-09-26 00:00:00 login_times 5 name Fk:É user_id 1", "HGETALL", "login:1")
			f.answers("name b user_id 12", "HGETALL", "login:12")
		}
		f.answers("1", "GET", "login:name:fk%3Ae:user_id")
		f.answers("1", "SMEMBERS", "login:login_times:5:user_id")
		f.answers("12", "SMEMBERS", "login:login_times:%N:user_id")
		f.answers("1 5", "ZRANGE", "login:#login_times", "0", "-1", "WITHSCORES")
		f.answers("1 1380153600", "ZRANGE", "login:#last_login_time", "0", "-1", "WITHSCORES")
		f.answers("B\t\x00\tb12\t FK:E\ta5\ta1\t", "ZRANGE", "login:#by:recent", "0", "-1")
		f.answers("a1\t b12\t", "ZRANGE", "login:##rows", "0", "-1")
		f.answers("12", "GET", "login:##seq")
	})
}

func TestRefusedWritesChangeNothing(t *testing.T) {
	eachLayout(t, func(t *testing.T, url string, def schema.Definition) {
		f := create(t, tabletest.Open(t, url), def)
		f.apply(f.insert("NULL", "fk", "5"), f.insert("NULL", "zhang", "9007199254740992"))
		fine := f.insert("NULL", "new", "1", "2020-01-01")
		f.refuses(fault.ErrDuplicate, "table login, index name: duplicate entry 'FK '", fine, f.insert("NULL", "FK "))
		f.refuses(fault.ErrDuplicate, "index name", fine, f.insert("NULL", "NEW"))
		f.refuses(fault.ErrDuplicate, "index PRIMARY", fine, f.insert("2", "other"))
		f.refuses(fault.ErrDuplicate, "index name", f.delete(1), fine, f.update(2, add(2, -1), set(1, "new")))
		f.refuses(fault.ErrDuplicate, "index PRIMARY", f.update(1, set(0, "2")))
		f.refuses(fault.ErrConstraint, "column name: cannot be NULL", fine, f.insert("NULL"))
		f.refuses(fault.ErrInvalid, "column name", fine, f.insert("NULL", strings.Repeat("x", 41)))
		f.refuses(fault.ErrInvalid, "no exact score", fine, f.update(2, add(2, 1)))
		f.refuses(fault.ErrInvalid, "no exact score", f.insert("NULL", "zero", "0", "0000-00-00"))
		f.refuses(fault.ErrInvalid, "out of range", f.update(1, add(2, 1<<63-1)))
		f.refuses(fault.ErrInvalid, "cannot add", f.update(1, add(1, 1)))
		f.refuses(fault.ErrInvalid, "ttl option", store.Op{Kind: store.Insert, Table: f.table, Row: fine.Row, TTL: time.Hour})
		if id := f.apply(fine)[0].ID; id != value.Int(3) {
			t.Errorf("after refusals the next id is %v, want 3", id)
		}
	})
}

func TestIdsStayExactBeyondADouble(t *testing.T) {
	eachLayout(t, func(t *testing.T, url string, def schema.Definition) {
		f := create(t, tabletest.Open(t, url), def)
		f.apply(f.insert("232787661235170481", "a"))
		f.refuses(fault.ErrDuplicate, "'a'", f.insert("NULL", "b"), f.insert("NULL", "a"))
		f.apply(f.insert("NULL", "b"), f.insert("9223372036854775807", "c"))
		f.has("232787661235170481 a NULL NULL; 232787661235170482 b NULL NULL; 9223372036854775807 c NULL NULL")
		if url != "mem:" {
			f.refuses(fault.ErrLimit, "counter", f.insert("NULL", "d"))
		}
	})
}

func TestAnInsertNeverOverwritesAKey(t *testing.T) {
	eachLayout(t, func(t *testing.T, url string, def schema.Definition) {
		f := create(t, tabletest.Connect(t, url, servertest.Namespace(t)), def)
		f.do("SET", "login:1", "mine")
		f.do("SET", "login:1:login_times", "mine")
		f.refuses(fault.ErrDuplicate, "relkey adopt", f.insert("NULL", "fk"))
		for _, holder := range []string{"77", "-x", ""} {
			f.do("SET", "login:name:fk:user_id", holder)
			f.refuses(fault.ErrDuplicate, `login:name:fk:user_id" exists but names no row`, f.insert("2", "fk"))
		}
	})
}

// Each key that a write needs is in turn replaced by a list.
func TestAKeyOfTheWrongTypeLeavesNothingHalfWritten(t *testing.T) {
	eachLayout(t, func(t *testing.T, url string, def schema.Definition) {
		def.Indexes = append(def.Indexes, schema.IndexDef{Kind: schema.Set, Columns: []string{"login_times"}},
			schema.IndexDef{Kind: schema.Sorted, Columns: []string{"last_login_time"}}, schema.IndexDef{Kind: schema.Bitmap, Columns: []string{"login_times"}})
		for _, name := range []string{"wins", "losses"} {
			def.Columns = append(def.Columns, schema.Column{Name: name, Type: integer})
			def.Indexes = append(def.Indexes, schema.IndexDef{Kind: schema.Score, Columns: []string{name}})
		}
		batches := map[string]func(f fixture) []store.Op{
			"insert": func(f fixture) []store.Op {
				return []store.Op{f.insert("NULL", "b", "2", "2021-01-01"), f.insert("NULL", "c", "3", "2021-01-01")}
			},
			"update": func(f fixture) []store.Op {
				return []store.Op{f.update(1, set(1, "b"), add(2, 1), set(3, "2021-01-01"))}
			},
			"plain update": func(f fixture) []store.Op { return []store.Op{f.update(1, add(4, 1), set(5, "2"))} },
			"move":         func(f fixture) []store.Op { return []store.Op{f.update(1, set(0, "5"))} },
			"delete":       func(f fixture) []store.Op { return []store.Op{f.delete(1), f.insert("NULL", "b")} },
		}
		start := func() fixture {
			f := create(t, tabletest.Connect(t, url, servertest.Namespace(t)), def)
			f.apply(f.insert("NULL", "a", "1", "2020-01-01", "1", "1"))
			return f
		}
		for name, batch := range batches {
			f := start()
			before := tabletest.Dump(t, f.db)
			f.apply(batch(f)...)
			after := tabletest.Dump(t, f.db)
			all := maps.Clone(before)
			maps.Copy(all, after)
			damaged := start()
			for key := range all {
				if !maps.Equal(before[key].Content, after[key].Content) {
					_, exists := before[key]
					damaged.failsWithListAt(strings.TrimPrefix(key, f.db.Space().Prefix()), exists, name, batch(damaged))
				}
			}
		}
	})
}

// failsWithListAt checks that a batch names the key and changes nothing, and then puts the key back.
func (f fixture) failsWithListAt(key string, exists bool, name string, ops []store.Op) {
	f.t.Helper()
	if prefix := f.db.Space().Prefix(); exists {
		f.do("RENAME", key, prefix+"aside")
		defer f.do("RENAME", "aside", prefix+key)
	}
	f.do("RPUSH", key, "x")
	defer f.do("DEL", key)
	snapshot := tabletest.Dump(f.t, f.db)
	_, err := f.view.Writer().Apply(f.t.Context(), ops...)
	if !errors.Is(err, fault.ErrDamaged) && !errors.Is(err, fault.ErrDuplicate) || !strings.Contains(err.Error(), key) {
		f.t.Errorf("%s with a list at %s: got %v", name, key, err)
	}
	if diff := snapshot.Diff(tabletest.Dump(f.t, f.db)); diff != "" {
		f.t.Fatalf("%s with a list at %s changed keys:\n%s", name, key, diff)
	}
}

func TestAFullServerRefusesGrowthWhole(t *testing.T) {
	url := servertest.StartRedis(t).URL
	for _, layout := range []schema.Layout{schema.Hash, schema.JSON, schema.Columns} {
		def := logins()
		def.Options.Layout = layout
		def.Indexes = slices.Insert(def.Indexes, 0, schema.IndexDef{Kind: schema.Bitmap, Columns: []string{"login_times"}})
		f := create(t, tabletest.Open(t, url), def)
		f.apply(f.insert("NULL", "a", "1"), f.insert("NULL", "b", "2"))
		tabletest.Do(t, f.db, "CONFIG", "SET", "maxmemory", "1")
		for _, op := range []store.Op{
			f.insert("NULL", "c"), f.insert("9", "c"), f.update(1, set(1, "c")), f.update(1, add(2, 1)), f.update(1, set(0, "7")),
		} {
			f.refuses(fault.ErrLimit, "out of memory", op)
		}
		race(64, func(i int) {
			if _, err := f.view.Writer().Apply(t.Context(), f.insert("NULL", strconv.Itoa(i))); !errors.Is(err, fault.ErrLimit) {
				t.Errorf("a racing insert on a full server got %v", err)
			}
		})
		f.apply(f.delete(1))
		f.has("2 b 2 NULL")
		tabletest.Do(t, f.db, "CONFIG", "SET", "maxmemory", "0")
	}
}

func TestRacingWriters(t *testing.T) {
	eachLayout(t, func(t *testing.T, url string, def schema.Definition) {
		f := create(t, tabletest.Open(t, url), def)
		errs, ids := make([]error, 100), make([]int64, 100)
		race(len(errs), func(i int) {
			name := "same"
			if i%2 == 1 {
				name = strconv.Itoa(i)
			}
			results, err := f.view.Writer().Apply(t.Context(), f.insert("NULL", name, "0"))
			if errs[i] = err; err == nil {
				ids[i] = results[0].ID.Int64()
			}
		})
		refused := len(errs) - len(slices.DeleteFunc(errs, func(err error) bool { return errors.Is(err, fault.ErrDuplicate) }))
		if slices.Sort(ids); refused != 49 || len(slices.Compact(ids)) != 52 || ids[51] != 51 {
			t.Fatalf("%d of 50 inserts of one name were refused, and the ids are %v", refused, ids)
		}
		login := store.Op{Kind: store.Update, Table: f.table, By: f.table.Indexes[0], Key: schema.Row{value.Text("SAME")}, Return: true}
		login.Set = []store.Assignment{add(2, 1)}
		f.apply(login)
		ctx, trace := conn.WithTrace(t.Context())
		counts := make([]int64, 64)
		race(len(counts), func(i int) { counts[i] = must(f.view.Writer().Apply(ctx, login))[0].Row[2].Int64() })
		if slices.Sort(counts); len(slices.Compact(counts)) != 64 || counts[63] != 65 || trace.RoundTrips() != 64 {
			t.Errorf("64 increments took %d round trips and counted %v", trace.RoundTrips(), counts)
		}
	})
}

func TestALostReplyIsNotSentAgain(t *testing.T) {
	proxy := servertest.StartProxy(t, servertest.Redis(t))
	f := create(t, tabletest.Open(t, proxy.URL), logins())
	f.apply(f.insert("NULL", "a", "0"))
	f.apply(f.update(1, add(2, 1)))
	proxy.CutAfter("4242")
	if _, err := f.view.Writer().Apply(t.Context(), f.update(1, add(2, 4242))); !errors.Is(err, fault.ErrOutcomeUnknown) {
		t.Fatalf("got %v, want an unknown outcome", err)
	}
	f.has("1 a 4243 NULL")
}

func TestTheRowLimit(t *testing.T) {
	f := create(t, tabletest.Connect(t, servertest.StartRedis(t).URL, ""), logins())
	ops := make([]store.Op, store.MaxRows+1)
	for i := range ops {
		ops[i] = f.insert("NULL", strconv.Itoa(i), "1")
	}
	f.refuses(fault.ErrLimit, "at most 10000 rows", ops...)
	f.apply(ops[1:]...)
	if n := must(f.view.Reader().Count(t.Context(), f.table)); n != store.MaxRows {
		t.Errorf("counted %d rows", n)
	}
}

func TestAnUndoThatTheACLDeniesIsRefusedUpFront(t *testing.T) {
	server := servertest.StartRedis(t)
	f := create(t, tabletest.Open(t, server.URL), logins())
	f.apply(f.insert("NULL", "a"))
	tabletest.Do(t, f.db, "ACL", "SETUSER", "limited", "on", ">secret", "~*", "+@all", "-zrem")
	db := tabletest.Connect(t, strings.Replace(server.URL, "://", "://limited:secret@", 1), f.db.Space().Namespace())
	limited := fixture{t: t, db: db, view: must(db.Catalog().Refresh(t.Context()))}.on("login")
	if _, err := limited.view.Writer().Apply(t.Context(), limited.insert("NULL", "b")); err == nil || !strings.Contains(err.Error(), "ZREM") {
		t.Errorf("got %v, want a refusal that names ZREM", err)
	}
	limited.has("1 a NULL NULL")
}

func TestOnUpdateNowFollowsRealChanges(t *testing.T) {
	eachLayout(t, func(t *testing.T, url string, def schema.Definition) {
		def.Columns[3].OnUpdateNow = true
		f := create(t, tabletest.Open(t, url), def)
		f.apply(f.insert("NULL", "a", "1"))
		for _, step := range []struct {
			set  []store.Assignment
			want string
		}{
			{[]store.Assignment{set(1, "a"), add(2, 0)}, "1 a 1 NULL"},
			{[]store.Assignment{set(1, "A")}, "1 A 1 2001-02-03 04:05:06"},
			{[]store.Assignment{add(2, 1), set(3, "1999-01-01")}, "1 A 2 1999-01-01 00:00:00"},
		} {
			op := f.update(1, step.set...)
			op.Now = time.Date(2001, 2, 3, 4, 5, 6, 0, time.UTC)
			f.apply(op)
			f.has(step.want)
		}
	})
}

func TestWhatOtherProgramsStoredSurvives(t *testing.T) {
	servertest.Each(t, func(t *testing.T, url string) {
		f := create(t, tabletest.Open(t, url), logins())
		f.apply(f.insert("1", "a", "1"), f.insert("2", "b"))
		f.do("HSET", "login:1", "note", "kept")
		f.refuses(fault.ErrDuplicate, "'b'", f.delete(1), f.insert("3", "b"))
		f.apply(f.update(1, set(0, "5"), store.Assignment{Column: 2}))
		f.answers("name a note kept user_id 5", "HGETALL", "login:5")

		def := logins()
		def.Name, def.Options.Layout = "doc", schema.JSON
		f = create(t, f.db, def)
		f.apply(f.insert("1", "é", "1"), f.insert("2", "b"))
		f.do("SET", "doc:1", `{ "extra": {"a": [1.10, "}"]}, "n\u0061me" : "\u00e9", "login_times": "1", "last_login_time": null }`)
		f.has("1 é 1 NULL; 2 b NULL NULL")
		f.refuses(fault.ErrDuplicate, "'b'", f.update(1, add(2, 1)), f.delete(1), f.insert("3", "b"))
		f.apply(f.update(1, add(2, 1)))
		f.answers(`{"extra": {"a": [1.10, "}"]},"n\u0061me" : "\u00e9","login_times":"2","last_login_time": null ,"user_id":1}`, "GET", "doc:1")
		for _, damage := range []string{``, `[1]`, `{"name":"é`, `{"name"}`, `{"name":[1}`} {
			stored := f.do("GETSET", "doc:1", damage)
			f.refuses(fault.ErrDamaged, "doc:1", f.update(1, add(2, 1)))
			if _, err := f.view.Reader().Lookup(t.Context(), f.table, f.table.Primary, schema.Row{value.Int(1)}); !errors.Is(err, fault.ErrDamaged) {
				t.Errorf("reading %q gives %v", damage, err)
			}
			f.do("SET", "doc:1", stored)
		}
	})
}

func TestACheckComparesValuesNotSpellings(t *testing.T) {
	servertest.Each(t, func(t *testing.T, url string) {
		def := logins()
		def.Columns[3].Type.Scale = 3
		f := create(t, tabletest.Open(t, url), def)
		f.apply(f.insert("1", "a", "1", "2020-01-01"))
		f.do("HSET", "login:1", "last_login_time", "2020-01-01 00:00:00")
		check := store.Op{Kind: store.Check, Table: f.table, Key: schema.Row{value.Int(1)}, Row: tabletest.Rows(t, f.db, "login")[0]}
		f.apply(check, f.update(1, add(2, 1)))
		f.refuses(fault.ErrConflict, "another writer", check, f.update(1, add(2, 1)))
	})
}

func TestTemplates(t *testing.T) {
	servertest.Each(t, func(t *testing.T, url string) {
		def := logins()
		def.Options = schema.Options{Layout: schema.Columns, Row: "login:<user_id>:<column>", Seq: "login:id"}
		def.Indexes[0].Template, def.Indexes[1].Template = "login:<name:raw>:id", "login:login_times"
		def.Indexes = append(def.Indexes, schema.IndexDef{Kind: schema.Sorted, Columns: []string{"name"}, Template: "login:by:id"})
		db := tabletest.Open(t, url)
		f := create(t, db, def)
		f.apply(f.insert("NULL", "A:b@c", "4"), f.insert("NULL", "a:b@c"))
		f.answers("1", "GET", "login:A:b@c:id")
		f.answers("2", "GET", "login:id")
		f.answers("1", "ZRANGE", "login:login_times", "0", "-1")
		f.refuses(fault.ErrInvalid, "login:by:id", f.insert("NULL", "by"))
		f.refuses(fault.ErrInvalid, "login:by:id", f.update(1, set(1, "by")))
		f.apply(f.update(1, set(1, "x")))
		f.has("1 x 4 NULL; 2 a:b@c NULL NULL")
	})
}

func TestCascades(t *testing.T) {
	tree := schema.Definition{
		Name: "node", PrimaryKey: []string{"id"},
		Columns:     []schema.Column{{Name: "id", Type: integer}, {Name: "parent", Type: integer}},
		ForeignKeys: []schema.ForeignKey{{Columns: []string{"parent"}, Parent: "node", OnDelete: schema.Cascade, OnUpdate: schema.Cascade}},
	}
	servertest.Each(t, func(t *testing.T, url string) {
		f := create(t, tabletest.Open(t, url), tree)
		f.refuses(fault.ErrConstraint, "finds no row 2 in node", f.insert("1", "2"))
		f.apply(f.insert("1", "1"), f.insert("2", "1"), f.insert("3", "2"), f.insert("4"))
		f.apply(f.update(1, set(0, "9")))
		f.has("2 9; 3 2; 4 NULL; 9 9")
		f.apply(f.update(9, set(1, "3")), f.delete(2))
		f.has("4 NULL")
		for id := 5; id <= 5+store.MaxDepth; id++ {
			f.apply(f.insert(strconv.Itoa(id), strconv.Itoa(id-1)))
		}
		f.refuses(fault.ErrLimit, "deeper than 50", f.delete(4))
		f.do("ZADD", "node:#by:node_ibfk_1", "0", "b50\ta4\t")
		f.refuses(fault.ErrDamaged, "no row matches", f.delete(50))
		f.do("ZREM", "node:#by:node_ibfk_1", "b50\ta4\t")
		f.apply(f.delete(5))
		f.has("4 NULL")
	})
}

func TestExpiry(t *testing.T) {
	eachLayout(t, func(t *testing.T, url string, def schema.Definition) {
		def.Options.TTL = time.Hour
		ctx, f := context.Background(), create(t, tabletest.Open(t, url), def)
		kept := f.insert("NULL", "kept")
		kept.TTL = store.Forever
		f.apply(kept, f.insert("NULL", "a", "1"), f.insert("NULL", "b", "2"), f.insert("NULL", "c", "3"), f.insert("NULL", "d", "4"))
		f.apply(f.update(2, add(2, 1), set(0, "12")))
		left := must(f.view.Reader().TTL(ctx, f.table, schema.Row{value.Int(12)}))
		if left < 50*time.Minute || left > time.Hour || must(f.view.Reader().TTL(ctx, f.table, schema.Row{value.Int(1)})) != store.Forever {
			t.Errorf("a moved row has %v left", left)
		}
		for _, id := range []string{"12", "3", "4"} {
			f.do("ZADD", "login:##expiry", "XX", "1", id)
		}
		f.has("1 kept NULL NULL; 5 d 4 NULL")
		if row := must(f.view.Reader().Lookup(ctx, f.table, f.table.Indexes[0], schema.Row{value.Text("a")})); row != nil {
			t.Errorf("found the expired row %v", row)
		}
		results := f.apply(f.update(3, add(2, 1)), f.update(5, set(1, "a")), f.insert("4", "b"))
		if got := fmt.Sprint(results[0].Outcome, must(f.view.Reader().Count(ctx, f.table))); got != "0 3" {
			t.Errorf("outcome and count are %s", got)
		}
		f.has("1 kept NULL NULL; 4 b NULL NULL; 5 a 4 NULL")
		for _, id := range []int{1, 4, 5} {
			op := f.update(id)
			op.TTL = time.Nanosecond
			f.apply(op)
		}
		time.Sleep(5 * time.Millisecond)
		ok(t, f.view.Writer().Sweep(ctx, f.table))
		if left := tabletest.Dump(t, f.db); len(left) != 3 {
			t.Errorf("only the catalog and the counter should be left: %v", left)
		}
	})
}
