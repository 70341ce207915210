package store_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

// TestFastPathsLeaveTheSameKeysAsTheGeneralPath gives two servers the same random tables and
// operations. On the second, the tables have a feature that turns every fast path off.
func TestFastPathsLeaveTheSameKeysAsTheGeneralPath(t *testing.T) {
	on, off := servertest.StartRedis(t), servertest.StartRedis(t)
	checks := "10"
	if servertest.Long() {
		checks = "400"
	}
	seeded(t, checks)
	rapid.Check(t, func(rt *rapid.T) {
		var dbs [2]*core.DB
		for i, server := range []*servertest.Server{on, off} {
			server.Do(t, "FLUSHALL")
			server.Do(t, "HSET", follower.Key, "holder", follower.Holder, "position", follower.From)
			dbs[i] = must(core.Open(t.Context(), server.URL, core.Options{}))
			defer dbs[i].Close()
		}
		w := newWorld(rt, dbs[0])
		for _, d := range w.designs {
			def := d.def.Clone()
			def.Comment = store.UnknownFeature
			ok(rt, dbs[1].Catalog().Create(t.Context(), def, catalog.Options{}))
		}
		for range rapid.IntRange(20, 50).Draw(rt, "steps") {
			w.onBoth(rt, dbs, w.drawWrite(rt))
		}
		for n := range w.designs {
			w.onBoth(rt, dbs, w.readByUniqueValues(n))
			w.onBoth(rt, dbs, w.replace(n))
		}
	})
}

var follower = store.Mark{Key: "follower", Holder: "me", From: "0", To: "0"}

// An action returns all that its caller would see.
type action func(*core.DB, *store.View) string

func (w *world) onBoth(t *rapid.T, dbs [2]*core.DB, act action) {
	var seen [2]string
	var keys [2]tabletest.Keyspace
	for i, db := range dbs {
		seen[i] = act(db, must(db.Catalog().Refresh(context.Background())))
		keys[i] = tabletest.Dump(t, db)
		// These hold the tables' comments and random revisions.
		maps.DeleteFunc(keys[i], func(name string, _ tabletest.Key) bool { return name == "##catalog" || name == "##version" })
	}
	if seen[0] != seen[1] {
		t.Fatalf("the fast paths gave %s, and the general path %s", seen[0], seen[1])
	}
	if diff := keys[1].Diff(keys[0]); diff != "" {
		t.Fatalf("after %s the keys differ:\n%s", seen[0], diff)
	}
	for n, table := range w.model.tables {
		w.stored[n] = tabletest.Rows(t, dbs[0], table.Name())
		w.model.rows[table] = w.stored[n]
	}
}

// drawWrite generates operations of one kind on one table, since that is what the lanes take.
func (w *world) drawWrite(t *rapid.T) action {
	ops := []store.Op{w.drawOp(t, true)}
	for range rapid.SampledFrom([]int{0, 12}).Draw(t, "more") {
		op := w.drawOp(t, true)
		if op.Table == ops[0].Table && op.Kind == ops[0].Kind {
			ops = append(ops, op)
		}
	}
	follows, plain := rapid.Bool().Draw(t, "as a follower"), rapid.IntRange(0, 3).Draw(t, "plain") < 3
	return func(_ *core.DB, v *store.View) string {
		own := slices.Clone(ops)
		for i, op := range ops {
			own[i].Table = must(v.Table(op.Table.Name()))
			own[i].Return = op.Return && !follows
			if op.By != nil {
				own[i].By = own[i].Table.Indexes[slices.Index(op.Table.Indexes, op.By)]
			}
			if plain {
				own[i].OnDuplicate, own[i].If = store.Refuse, nil
			}
		}
		if follows {
			return fmt.Sprint(v.Writer().Advance(context.Background(), follower, own))
		}
		return fmt.Sprint(v.Writer().Apply(context.Background(), own...))
	}
}

func (w *world) readByUniqueValues(n int) action {
	return func(_ *core.DB, v *store.View) string {
		var seen strings.Builder
		table := must(v.Table(w.designs[n].def.Name))
		for _, ix := range table.Indexes {
			for i := 0; ix.Kind == schema.Unique && i < len(w.stored[n]); i++ {
				row, err := v.Reader().Lookup(context.Background(), table, ix, ix.Tuple(w.stored[n][i]))
				fmt.Fprintln(&seen, row, err)
			}
		}
		return seen.String()
	}
}

// replace imports a table's own rows in its place.
func (w *world) replace(n int) action {
	return func(db *core.DB, v *store.View) string {
		ctx := context.Background()
		load := must(db.Catalog().Load(ctx, must(v.Table(w.designs[n].def.Name)).Def))
		must(0, load.Insert(ctx, w.stored[n]))
		must(0, db.Catalog().Publish(ctx, load))
		return "a replacing import"
	}
}

// The paths leave the same keys, so only the commands show which was taken.
func TestATableWithAnUnknownFeatureTakesTheGeneralPath(t *testing.T) {
	server := servertest.StartRedis(t)
	for _, comment := range []string{"", store.UnknownFeature} {
		def := logins()
		def.Comment = comment
		f := create(t, tabletest.Connect(t, server.URL, servertest.Namespace(t)), def)
		sends := func(command, path string, work func()) {
			t.Helper()
			server.Do(t, "CONFIG", "RESETSTAT")
			work()
			if strings.Contains(server.Do(t, "INFO", "commandstats"), "cmdstat_"+command+":") != (comment == "") {
				t.Errorf("%s is wrongly taken or left for a table with the comment %q", path, comment)
			}
		}
		sends("mset", "the insert lane", func() { f.apply(f.insert("1", "ken", "0")) })
		sends("zmscore", "the row lane", func() { f.apply(f.update(1, add(2, 1))) })
		load := must(f.db.Catalog().Load(t.Context(), def))
		sends("mset", "the Filler", func() { ok(t, load.Insert(t.Context(), []schema.Row{f.row("2", "ann", "0")})) })
		sends("renamenx", "the Mover", func() { ok(t, f.db.Catalog().Publish(t.Context(), load)) })
	}
}
