package catalog_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

var testTime = time.Date(2020, 1, 2, 3, 4, 5, 0, time.UTC)

func alter(db *core.DB, table string, edit func(*schema.Definition)) error {
	return db.Catalog().Alter(context.Background(), table, none, func(def *schema.Definition) error { edit(def); return nil })
}

func addIndex(kind schema.Kind, columns ...string) func(*schema.Definition) {
	return func(def *schema.Definition) {
		def.Indexes = append(def.Indexes, schema.IndexDef{Kind: kind, Columns: columns})
	}
}

func eachLayout(t *testing.T, test func(t *testing.T, url string, db *core.DB)) {
	t.Helper()
	servertest.Each(t, func(t *testing.T, url string) {
		for _, layout := range []schema.Layout{schema.Hash, schema.JSON, schema.Columns} {
			// The embedded engine is slow, and the store's tests run every layout on it.
			if url == "mem:" && layout != schema.Hash && !servertest.Long() {
				continue
			}
			t.Run(string(layout), func(t *testing.T) {
				t.Parallel()
				db := tabletest.Open(t, url)
				ok(t, db.Catalog().Create(t.Context(), users(layout), none))
				test(t, url, db)
			})
		}
	})
}

// withoutVersion leaves out the revisions, which a change that was taken back has moved.
func withoutVersion(t *testing.T, db *core.DB) tabletest.Keyspace {
	t.Helper()
	all := tabletest.Dump(t, db)
	delete(all, db.Space().Version())
	return all
}

func TestARefusedChangeLeavesTheTableAsItWas(t *testing.T) {
	eachLayout(t, func(t *testing.T, _ string, db *core.DB) {
		ok(t, insert(db, "user", "name=a city=x", "name=b city=y", "name=long city=X", "city=z"))
		before := withoutVersion(t, db)
		for _, c := range []struct {
			kind  error
			words string
			edit  func(*schema.Definition)
		}{
			{fault.ErrDuplicate, "index city: duplicate entry 'X'", addIndex(schema.Unique, "city")},
			{fault.ErrSchema, `unknown column "town"`, addIndex(schema.Sorted, "town")},
			{fault.ErrInvalid, "column name", func(def *schema.Definition) { def.Columns[1].Type.Length = 2 }},
			{fault.ErrConstraint, "cannot be NULL", func(def *schema.Definition) { def.Columns[1].NotNull = true }},
			{fault.ErrDuplicate, "index PRIMARY", func(def *schema.Definition) { def.PrimaryKey = []string{"city"} }},
			{fault.ErrDuplicate, "index age", func(def *schema.Definition) {
				def.Columns = append(def.Columns, schema.Column{Name: "age", Type: integer, Default: new("3")})
				addIndex(schema.Unique, "age")(def)
			}},
			{fault.ErrConstraint, "finds no row 'x'", func(def *schema.Definition) {
				def.ForeignKeys = []schema.ForeignKey{{Columns: []string{"city"}, Parent: "user", ParentColumns: []string{"name"}}}
			}},
		} {
			fails(t, alter(db, "user", c.edit), c.kind, c.words)
			if diff := before.Diff(withoutVersion(t, db)); diff != "" {
				t.Fatalf("after %q:\n%s", c.words, diff)
			}
		}
	})
}

func TestKeysAddedLaterGiveTheSameTable(t *testing.T) {
	servertest.Each(t, func(t *testing.T, url string) {
		pair := []schema.Column{{Name: "a", Type: text, NotNull: true}, {Name: "b", Type: integer, NotNull: true}}
		for _, def := range []schema.Definition{
			{Name: "t", Columns: pair, PrimaryKey: []string{"b"}},
			{Name: "t", Columns: pair, PrimaryKey: []string{"a", "b"}},
			{Name: "t", Columns: pair, Indexes: []schema.IndexDef{{Kind: schema.Sorted, Columns: []string{"a"}}, {Kind: schema.Sorted, Columns: []string{"b"}}}},
		} {
			direct, late := tabletest.Open(t, url), tabletest.Open(t, url)
			ok(t, direct.Catalog().Create(t.Context(), def, none))
			ok(t, late.Catalog().Create(t.Context(), schema.Definition{Name: "t", Columns: pair}, none))
			ok(t, errors.Join(insert(direct, "t", "a=X b=1", "a=y b=2"), insert(late, "t", "a=X b=1", "a=y b=2")))
			ok(t, alter(late, "t", func(d *schema.Definition) { d.PrimaryKey, d.Indexes = def.PrimaryKey, def.Indexes }))
			want := tabletest.Keyspace{}
			for key, content := range withoutVersion(t, direct) {
				want[strings.Replace(key, direct.Space().Prefix(), late.Space().Prefix(), 1)] = content
			}
			if diff := want.Diff(withoutVersion(t, late)); diff != "" {
				t.Error(diff)
			}
		}
	})
}

// Writers insert, move, update and delete while each kind of change runs. None may
// fail or be lost, and the keys must be right after each change.
func TestChangesUnderWrites(t *testing.T) {
	changes := []func(*schema.Definition){
		addIndex(schema.Set, "city"),
		addIndex(schema.Unique, "city", "name"),
		func(def *schema.Definition) {
			def.Columns = slices.Insert(def.Columns, 1, schema.Column{Name: "age", Type: integer, Default: new("30")})
			addIndex(schema.Score, "age")(def)
		},
		func(def *schema.Definition) {
			def.Columns[0].Type.Base, def.Columns[2].Type.Length = value.TypeBigInt, 99
		},
		func(def *schema.Definition) {
			def.Columns, def.Indexes = def.Columns[:3], []schema.IndexDef{def.Indexes[0], def.Indexes[3]}
		},
		func(def *schema.Definition) {
			def.Columns = append(def.Columns, schema.Column{Name: "city", Type: text})
		},
		func(def *schema.Definition) { def.Indexes[0].Kind = schema.Set },
		func(def *schema.Definition) { def.Options.Named = true },
	}
	eachLayout(t, func(t *testing.T, url string, db *core.DB) {
		rows := 200 // Each job takes several steps.
		if url == "mem:" {
			rows = 20
		}
		if servertest.Long() {
			rows *= 3
		}
		ok(t, insert(db, "user", manyUsers(rows)...))
		writer, count := other(t, url, db), atomic.Int64{}
		count.Store(int64(rows))
		for round, change := range changes {
			var stop atomic.Bool
			var wg sync.WaitGroup
			for w := range 2 {
				wg.Go(func() {
					random := rand.New(rand.NewPCG(uint64(round), uint64(w)))
					for i := 0; i < rows && !stop.Load(); i++ {
						count.Add(randomWrite(t, writer, random, fmt.Sprintf("w%d-%d-%d", round, w, i), rows))
					}
				})
			}
			err := alter(db, "user", change)
			stop.Store(true)
			wg.Wait()
			ok(t, err)
			tabletest.Audit(t, db)
			table, all := must(must(db.Catalog().Refresh(t.Context())).Table("user")), tabletest.Rows(t, db, "user")
			if age, found := table.Column("age"); found && slices.ContainsFunc(all, func(row schema.Row) bool { return row[age].Int64() != 30 }) {
				t.Fatalf("after change %d a row lacks the default", round)
			}
			if _, found := table.Column("city"); !found && strings.Contains(fmt.Sprint(tabletest.Dump(t, db)), "city") {
				t.Fatalf("after change %d the dropped column is still stored", round)
			}
			if int64(len(all)) != count.Load() {
				t.Fatalf("after change %d there are %d rows, want %d", round, len(all), count.Load())
			}
		}
	})
}

// randomWrite returns how the number of rows has changed.
func randomWrite(t *testing.T, db *core.DB, random *rand.Rand, name string, rows int) (change int64) {
	key, kind := schema.Row{value.Int(random.Int64N(int64(2*rows)) - int64(rows)/2)}, random.IntN(5)
	err := db.Catalog().Do(t.Context(), func(v *store.View) error {
		table, err := v.Table("user")
		if err != nil {
			return err
		}
		column, _ := table.Column("name")
		results, err := v.Writer().Apply(t.Context(), []store.Op{
			{Kind: store.Insert, Table: table, Row: rowOf(table, "city=new name="+name)},
			{Kind: store.Insert, Table: table, Row: rowOf(table, "name="+name)},
			{Kind: store.Delete, Table: table, Key: key},
			{Kind: store.Update, Table: table, Key: key, Set: []store.Assignment{{Column: column, Value: value.Text(name)}}},
			{Kind: store.Update, Table: table, Key: key, Set: []store.Assignment{{Column: 0, Value: value.Int(-random.Int64N(1 << 30))}}},
		}[kind])
		if err == nil {
			change = map[store.Outcome]int64{store.Inserted: 1, store.Deleted: -1}[results[0].Outcome]
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
	return change
}

func TestChangesAtOnceAllTakeEffect(t *testing.T) {
	url := servertest.Redis(t)
	db := tabletest.Open(t, url)
	ok(t, errors.Join(db.Catalog().Create(t.Context(), users(schema.Hash), none), insert(db, "user", manyUsers(400)...)))
	var wg sync.WaitGroup
	for _, kind := range []schema.Kind{schema.Set, schema.Sorted, schema.Bitmap, schema.Sorted, schema.Set, schema.Bitmap} {
		client := other(t, url, db)
		wg.Go(func() {
			if err := alter(client, "user", addIndex(kind, "city")); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	table := must(must(db.Catalog().Refresh(t.Context())).Table("user"))
	if len(table.Def.Indexes) != 7 || len(table.Indexes) != 4 {
		t.Errorf("got %d indexes on %d structures, want 7 on 4", len(table.Def.Indexes), len(table.Indexes))
	}
}

func TestAWriterCancelsARebuildWhoseProcessIsGone(t *testing.T) {
	url := servertest.Redis(t)
	db := tabletest.Open(t, url)
	ok(t, errors.Join(db.Catalog().Create(t.Context(), users(schema.Hash), none), insert(db, "user", "name=a")))
	dying := other(t, url, db)
	l := must(dying.Catalog().Extend(t.Context(), "user"))
	brief, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	err := write(brief, db, "user", func(t *schema.Table) []store.Op {
		return []store.Op{{Kind: store.Delete, Table: t, Key: schema.Row{value.Int(1)}}}
	})
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("a write to a frozen table got %v", err)
	}
	has(t, db, "[[1 a NULL]]")
	ok(t, dying.Close())
	_ = l.Abort(t.Context()) // It only stops the lease's keeper.
	tabletest.Do(t, db, "DEL", db.Space().Prefix()+"user:##lease")
	ok(t, insert(db, "user", "name=b"))
}

func TestARebuildKeepsDeadlines(t *testing.T) {
	servertest.Each(t, func(t *testing.T, url string) {
		db, def := tabletest.Open(t, url), users(schema.Hash)
		def.Options.TTL = time.Hour
		ok(t, errors.Join(db.Catalog().Create(t.Context(), def, none), insert(db, "user", "name=a", "name=b", "name=c")))
		expiry := db.Space().Prefix() + "user:##expiry"
		tabletest.Do(t, db, "ZADD", expiry, "1", "2")
		tabletest.Do(t, db, "ZREM", expiry, "3")
		ok(t, alter(db, "user", func(def *schema.Definition) { def.Options.Layout, def.Options.TTL = schema.JSON, time.Minute }))
		v := must(db.Catalog().Refresh(t.Context()))
		left := must(v.Reader().TTLs(t.Context(), must(v.Table("user")), tabletest.Rows(t, db, "user")))
		if len(left) != 2 || left[0] < 50*time.Minute || left[1] != store.Forever {
			t.Errorf("the rows have %v left", left)
		}
	})
}

func TestAnEnumBecomesItsPosition(t *testing.T) {
	db, def := tabletest.Open(t, "mem:"), users(schema.Hash)
	def.Columns[1].Type = value.Type{Base: value.TypeEnum, Members: []string{"30", "10"}}
	def.Columns[2].Type = value.Type{Base: value.TypeSet, Members: []string{"a", "b", "c"}}
	ok(t, errors.Join(db.Catalog().Create(t.Context(), def, none), insert(db, "user", "name=10 city=a,c", "")))
	ok(t, alter(db, "user", func(def *schema.Definition) { def.Columns[1].Type, def.Columns[2].Type = integer, integer }))
	has(t, db, "[[1 2 5] [2 NULL NULL]]")
}
