package store_test

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/storage/txn"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

func everywhere(t *testing.T, test func(t *testing.T, url string)) {
	t.Helper()
	servertest.Each(t, test)
	t.Run("cluster", func(t *testing.T) { test(t, servertest.Cluster(t)) })
}

func customers() schema.Definition {
	return schema.Definition{
		Name: "customer", PrimaryKey: []string{"id"}, Partitioning: &schema.Partitioning{Count: 6},
		Columns: []schema.Column{{Name: "id", Type: integer, Auto: true}, {Name: "name", Type: text}},
		Indexes: []schema.IndexDef{{Kind: schema.Set, Columns: []string{"name"}}},
	}
}

func orders() schema.Definition {
	return schema.Definition{
		Name: "orders", PrimaryKey: []string{"id", "customer"}, Partitioning: &schema.Partitioning{Columns: []string{"customer"}, Count: 6},
		Columns:     []schema.Column{{Name: "id", Type: integer, Auto: true}, {Name: "customer", Type: integer}, {Name: "code", Type: text}},
		Indexes:     []schema.IndexDef{{Kind: schema.Unique, Columns: []string{"code", "customer"}}},
		ForeignKeys: []schema.ForeignKey{{Columns: []string{"customer"}, Parent: "customer", OnDelete: schema.Cascade}},
	}
}

func TestPartitionedTables(t *testing.T) {
	everywhere(t, func(t *testing.T, url string) {
		grouped := logins()
		grouped.Options.Group = "auth"
		ctx, c := t.Context(), create(t, tabletest.Open(t, url), customers(), orders(), grouped)
		o, l := c.on("orders"), c.on("login")
		ids := make([]int64, 25)
		race(len(ids), func(i int) { ids[i] = must(c.view.Writer().Apply(ctx, c.insert("NULL", "n")))[0].ID.Int64() })
		if slices.Sort(ids); len(slices.Compact(ids)) != 25 || must(c.view.Reader().Count(ctx, c.table)) != 25 || len(tabletest.Rows(t, c.db, "customer")) != 25 {
			t.Fatalf("the ids are %v", ids)
		}
		c.apply(c.insert("40", "a"), o.insert("NULL", "40", "x"), o.insert("NULL", "40", "y"))
		o.apply(o.insert("NULL", "1", "x"))
		l.apply(l.insert("NULL", "fk"))
		o.has("1 40 x; 2 40 y; 3 1 x")
		o.refuses(fault.ErrDuplicate, "index code", o.insert("3", "40", "X"))
		o.refuses(fault.ErrConstraint, "no row 41", o.insert("3", "41"))
		c.refuses(fault.ErrUnsupported, "different partitions", c.delete(1), c.delete(2), c.delete(3))
		c.refuses(fault.ErrUnsupported, "generated id", c.insert("NULL"), c.insert("NULL"))
		c.refuses(fault.ErrUnsupported, "apart from one of table customer", c.delete(1), l.delete(1))
		c.refuses(fault.ErrUnsupported, "another partition", c.update(2, add(0, 100)))
		c.apply(c.delete(40))

		ok(t, txn.Run(ctx, c.db.Catalog(), func(tx *txn.Tx) error {
			results, err := tx.Apply(ctx, c.insert("NULL", "new"))
			if err == nil {
				_, err = tx.Apply(ctx, o.insert("NULL", results[0].ID.String(), "z"))
			}
			return err
		}))
		o.has("3 1 x; 4 41 z")
		rows := must(o.view.Reader().Get(ctx, o.table, o.table.Indexes[0], []schema.Row{o.row("z", "41")[:2], o.row("z", "1")[:2], o.row("X", "1")[:2]}))
		if got := spell(rows...); got != "4 41 z; ; 3 1 x" {
			t.Errorf("got %q", got)
		}
		c.apply(c.update(2, set(1, "warm")))
		traced, trace := conn.WithTrace(ctx)
		must(c.view.Writer().Apply(traced, c.update(2, set(1, "b"))))
		if row := must(c.view.Reader().Lookup(traced, c.table, c.table.Primary, schema.Row{value.Int(2)})); spell(row) != "2 b" || trace.RoundTrips() != 2 {
			t.Errorf("a write and a read of %v took %d round trips", row, trace.RoundTrips())
		}
		ok(t, c.db.Catalog().Drop(ctx, []string{"customer", "orders", "login"}, catalog.Options{}))
	})
}

func TestPartitioningThatCannotHoldIsRefused(t *testing.T) {
	db := create(t, tabletest.Open(t, "mem:"), customers()).db
	for words, edit := range map[string]func(*schema.Definition){
		"must include the partition column customer": func(def *schema.Definition) { def.Indexes[0].Columns = []string{"code"} },
		"add it to the primary key":                  func(def *schema.Definition) { def.PrimaryKey = []string{"id"} },
		"cannot have ON UPDATE": func(def *schema.Definition) {
			def.ForeignKeys, def.Columns[1].Type, def.Columns[1].OnUpdateNow = nil, value.Type{Base: value.TypeDateTime}, true
		},
		"needs a primary key":     func(def *schema.Definition) { def.PrimaryKey = nil },
		"1 to 1024":               func(def *schema.Definition) { def.Partitioning.Count = 0 },
		"cannot span hash slots":  func(def *schema.Definition) { def.Partitioning.Count = 7 },
		"cannot span hash slots:": func(def *schema.Definition) { def.Partitioning = nil },
		"same group":              func(def *schema.Definition) { def.Options.Group = "g" },
		"partition this one by":   func(def *schema.Definition) { def.Partitioning.Columns, def.Indexes = []string{"id"}, nil },
	} {
		def := orders()
		edit(&def)
		if err := db.Catalog().Create(t.Context(), def, catalog.Options{}); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
}

func TestPartitionsShareThePrimariesEvenly(t *testing.T) {
	def := customers()
	def.Partitioning.Count = 48
	f := create(t, tabletest.Open(t, servertest.Cluster(t)), def)
	k, shares := f.view.Keys(f.table), [3]int{}
	slots := make([]int, len(k.Parts()))
	for i, part := range k.Parts() {
		c := f.db.Conn()
		reply := must(c.Read(t.Context(), c.B().ClusterKeyslot().Key(part.Space().Version()).Build()))
		slots[i] = int(must(reply.AsInt64()))
	}
	for id := range int64(100_000) {
		shares[slots[k.PartOf(schema.Row{value.Int(id << 12)})]*3/16384]++
	}
	if slices.Min(shares[:]) < 32_000 || slices.Max(shares[:]) > 34_700 {
		t.Errorf("the primaries get %v rows", shares)
	}
}

func TestSchemaChangesReachEveryPartition(t *testing.T) {
	everywhere(t, func(t *testing.T, url string) {
		skipOnTheEmbeddedEngine(t, url)
		def := customers()
		def.Options.TTL = time.Hour
		ctx, db := t.Context(), tabletest.Open(t, url)
		load := must(db.Catalog().Load(ctx, def))
		var rows []schema.Row
		for i := range 60 {
			rows = append(rows, schema.Row{{}, value.Text(strconv.Itoa(i))})
		}
		ok(t, load.Insert(ctx, rows))
		failed, _ := errors.AsType[*store.OpError](load.Insert(ctx, append(rows[:20:20], schema.Row{value.Int(7), {}})))
		if failed == nil || failed.Op != 20 {
			t.Fatalf("a batch with a duplicate got %v", failed)
		}
		ok(t, db.Catalog().Publish(ctx, load))
		for _, change := range []func(*schema.Definition){
			func(def *schema.Definition) { def.Indexes[0].Kind = schema.Sorted },
			func(def *schema.Definition) {
				def.Columns = append(def.Columns, schema.Column{Name: "n", Type: integer, NotNull: true})
			},
			func(def *schema.Definition) { def.Partitioning.Count = 4 },
			func(def *schema.Definition) { def.Partitioning, def.Options.Group = nil, "g" },
			func(def *schema.Definition) { def.Partitioning = &schema.Partitioning{Count: 3} },
		} {
			old := fixture{t: t, db: db, view: must(db.Catalog().Refresh(ctx))}.on("customer")
			ok(t, db.Catalog().Alter(ctx, "customer", catalog.Options{}, func(def *schema.Definition) error { change(def); return nil }))
			for id := 1; id <= 12; id++ {
				if _, err := old.view.Writer().Apply(ctx, old.delete(id)); !errors.Is(err, store.ErrStale) {
					t.Fatalf("a client with the old definition got %v", err)
				}
			}
			if tabletest.Audit(t, db); len(tabletest.Rows(t, db, "customer")) != 60 {
				t.Fatal("rows are lost")
			}
		}
		// A process died before it had told one partition.
		f := fixture{t: t, db: db, view: must(db.Catalog().Refresh(ctx))}.on("customer")
		tabletest.Do(t, db, "HSET", f.view.Keys(f.table).Parts()[1].Space().Version(), "customer", "older")
		if len(tabletest.Rows(t, db, "customer")) != 60 || must(f.view.Reader().NextID(ctx, f.table)) != 81 {
			t.Fatal("rows or the counter are lost")
		}
	})
}

// A failover can take a change from the catalog, and leave it in the other slots.
func TestPartitionsGoBackWhenTheCatalogLosesAChange(t *testing.T) {
	everywhere(t, func(t *testing.T, url string) {
		c := create(t, tabletest.Open(t, url), customers())
		c.apply(c.insert("1", "a"))
		saved := map[string]map[string]string{}
		for _, key := range []string{c.db.Space().Catalog(), c.db.Space().Version()} {
			reply := must(c.db.Conn().Read(t.Context(), c.db.Conn().B().Hgetall().Key(key).Build()))
			saved[key] = must(reply.AsStrMap())
		}
		ok(t, c.db.Catalog().Alter(t.Context(), "customer", catalog.Options{}, func(def *schema.Definition) error {
			def.Columns = append(def.Columns, schema.Column{Name: "n", Type: integer})
			return nil
		}))
		for key, fields := range saved {
			for field, text := range fields {
				tabletest.Do(t, c.db, "HSET", key, field, text)
			}
		}
		must(c.db.Catalog().Refresh(t.Context()))
		if got := spell(tabletest.Rows(t, c.db, "customer")...); got != "1 a" {
			t.Errorf("got %q", got)
		}
	})
}
