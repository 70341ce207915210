package store_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/relkey/relkey/internal/admin/verify"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

// withChildren makes a table whose rows follow those of "parent" by login_times. It has
// the rows 1 "a" and 2 "b", of the parents 1 and 2.
func withChildren(t *testing.T, url string, def schema.Definition) fixture {
	t.Helper()
	parent := schema.Definition{
		Name: "parent", PrimaryKey: []string{"id"}, Columns: []schema.Column{{Name: "id", Type: integer}},
	}
	def.ForeignKeys = []schema.ForeignKey{
		{Columns: []string{"login_times"}, Parent: "parent", OnDelete: schema.Cascade, OnUpdate: schema.Cascade},
	}
	p := create(t, tabletest.Connect(t, url, servertest.Namespace(t)), parent, def)
	f := p.on(def.Name)
	f.apply(p.insert("1"), p.insert("2"), f.insert("1", "a", "1"), f.insert("2", "b", "2"))
	return f
}

// changesOfRowTwo lists each way to change the second row of withChildren.
func (f fixture) changesOfRowTwo() []store.Op {
	byName := func(op store.Op) store.Op {
		op.By, op.Key = f.table.Indexes[0], schema.Row{value.Text("B")}
		return op
	}
	plain, parent := f.update(2, set(3, "2020-01-01")), f.on("parent")
	return []store.Op{
		plain, byName(plain), f.update(2, set(1, "c")), f.update(2, set(0, "9")), f.delete(2), byName(f.delete(2)),
		parent.delete(2), parent.update(2, set(0, "9")),
	}
}

func upsert(op store.Op, how store.OnDuplicate) store.Op {
	op.OnDuplicate, op.Set = how, []store.Assignment{set(3, "2020-01-01")}
	return op
}

func eachLayoutAndExpiry(t *testing.T, test func(t *testing.T, f fixture)) {
	t.Helper()
	eachLayout(t, func(t *testing.T, url string, def schema.Definition) {
		test(t, withChildren(t, url, def))
		def.Options.TTL = time.Hour
		test(t, withChildren(t, url, def))
	})
}

func TestNoWriteChangesAKeyThatIsNoRow(t *testing.T) {
	eachLayoutAndExpiry(t, func(t *testing.T, f fixture) {
		f.do("ZREM", "login:##rows", "a2\t")
		for _, op := range f.changesOfRowTwo() {
			f.refuses(fault.ErrDamaged, "relkey adopt", op)
		}
		for _, how := range []store.OnDuplicate{store.Refuse, store.Skip, store.Merge} {
			kind := fault.ErrDamaged
			if how == store.Refuse {
				kind = fault.ErrDuplicate
			}
			f.refuses(kind, "relkey adopt", upsert(f.insert("2", "c"), how))
			f.refuses(kind, "relkey adopt", upsert(f.insert("3", "b"), how))
		}
		if f.table.Def.Options.Expires {
			f.do("ZADD", "login:##expiry", "1", "2")
			ok(t, f.view.Writer().Sweep(t.Context(), f.table))
		}
		// Another program's key is in no index. One that is has been lost from ##rows, and a drop says so.
		for _, ix := range f.table.Indexes {
			if ix.NamedColumns() == nil {
				tabletest.Do(t, f.db, "DEL", f.view.Keys(f.table).Index(ix, nil))
			}
		}
		ok(t, f.db.Catalog().Drop(t.Context(), []string{"login"}, catalog.Options{}))
		f.answers("1", "EXISTS", f.keysOfRowTwo()[0])
	})
}

func (f fixture) keysOfRowTwo() []string {
	if f.table.Layout == schema.Columns {
		return []string{"login:2:name", "login:2:login_times"}
	}
	return []string{"login:2"}
}

func TestAWriteThatMeetsALostRowIsRefused(t *testing.T) {
	eachLayoutAndExpiry(t, func(t *testing.T, f fixture) {
		for _, key := range f.keysOfRowTwo() {
			f.do("DEL", key)
		}
		ops := append(f.changesOfRowTwo(), f.update(1, set(0, "2")), f.update(1, set(1, "b")))
		for _, how := range []store.OnDuplicate{store.Refuse, store.Skip, store.Merge} {
			ops = append(ops, upsert(f.insert("2", "c"), how), upsert(f.insert("3", "b"), how))
		}
		for _, op := range ops {
			f.refuses(fault.ErrDamaged, "verify --repair", op)
		}
		_, err := f.view.Reader().Lookup(t.Context(), f.table, f.table.Indexes[0], schema.Row{value.Text("b")})
		wantLost(t, "a look-up by name", err)
		wantLost(t, "an index build", f.db.Catalog().Alter(t.Context(), "login", catalog.Options{}, addSortedName))

		must(verify.Tables(t.Context(), f.db.Catalog(), nil, verify.Options{Repair: true}))
		f.view = must(f.db.Catalog().Refresh(t.Context()))
		f = f.on("login")
		f.apply(f.insert("2", "b"))
		tabletest.Audit(t, f.db)
	})
}

func addSortedName(def *schema.Definition) error {
	def.Indexes = append(def.Indexes, schema.IndexDef{Name: "ordered", Kind: schema.Sorted, Columns: []string{"name"}})
	return nil
}

func wantLost(t *testing.T, what string, err error) {
	t.Helper()
	if !errors.Is(err, fault.ErrDamaged) || !strings.Contains(err.Error(), "login:2") {
		t.Errorf("%s: got %v, want ErrDamaged that names the key", what, err)
	}
}

func TestAUniqueKeyThatLeadsToNoRowIsDamage(t *testing.T) {
	f := withChildren(t, servertest.Redis(t), logins())
	for _, holder := range []string{"1", "77"} {
		f.do("SET", "login:name:c:user_id", holder)
		op := store.Op{Kind: store.Delete, Table: f.table, By: f.table.Indexes[0], Key: schema.Row{value.Text("c")}}
		f.refuses(fault.ErrDamaged, "names no row", op)
		op.Kind, op.Set = store.Update, []store.Assignment{set(3, "2020-01-01")}
		f.refuses(fault.ErrDamaged, "names no row", op)
	}
}

func TestARowThatLostARequiredCellCanOnlyBeDeleted(t *testing.T) {
	def := logins()
	def.Options.Layout = schema.Columns
	f := withChildren(t, servertest.Redis(t), def)
	f.do("DEL", "login:2:name")
	f.refuses(fault.ErrDamaged, "login:2:name", f.update(2, set(1, "c")))
	f.apply(f.delete(2))
	must(verify.Tables(t.Context(), f.db.Catalog(), nil, verify.Options{Repair: true}))
	tabletest.Audit(t, f.db)
}

func TestAFollowerChangesOnlyRows(t *testing.T) {
	servertest.Each(t, func(t *testing.T, url string) {
		def := logins()
		def.Indexes = nil
		f := create(t, tabletest.Connect(t, url, servertest.Namespace(t)), def)
		f.apply(f.insert("1", "a"), f.insert("2", "b"))
		f.do("HSET", "##follow:f", "holder", "me", "position", "1")
		f.do("ZREM", "login:##rows", "a1\t")
		f.do("DEL", "login:2")
		mark := store.Mark{Key: f.db.Space().Prefix() + "##follow:f", Holder: "me", From: "1", To: "2"}
		before := tabletest.Dump(t, f.db)
		for _, op := range []store.Op{f.update(1, set(1, "c")), f.update(2, set(1, "c")), f.insert("2", "c")} {
			err := f.view.Writer().Advance(t.Context(), mark, []store.Op{op})
			diff := before.Diff(tabletest.Dump(t, f.db))
			if !errors.Is(err, fault.ErrDamaged) || diff != "" {
				t.Fatalf("got %v\n%s", err, diff)
			}
		}
	})
}

func TestGetRefusesAKeyThatRelkeyCannotHaveWritten(t *testing.T) {
	eachLayout(t, func(t *testing.T, url string, def schema.Definition) {
		f := create(t, tabletest.Connect(t, url, servertest.Namespace(t)), def)
		f.apply(f.insert("1", "a"))
		switch def.Options.Layout {
		case schema.Hash:
			f.do("HSET", "login:2", "name", "b")
		case schema.JSON:
			f.do("SET", "login:2", `{"name":"b"}`)
		default:
			t.Skip("the keys of this layout never hold an integer id")
		}
		ids := []schema.Row{{value.Int(1)}, {value.Int(2)}}
		must(f.view.Reader().Get(t.Context(), f.table, f.table.Primary, ids[:1]))
		_, one := f.view.Reader().Lookup(t.Context(), f.table, f.table.Primary, ids[1])
		_, many := f.view.Reader().Get(t.Context(), f.table, f.table.Primary, ids)
		for _, err := range []error{one, many} {
			if !errors.Is(err, fault.ErrDamaged) || !strings.Contains(err.Error(), "relkey adopt") {
				t.Errorf("got %v", err)
			}
		}
		f.do("ZADD", "login:##rows", "0", "a2\t")
		f.has("1 a NULL NULL; 2 b NULL NULL")
	})
}

func TestEmptyingATableRemovesTheEntriesOfLostRows(t *testing.T) {
	eachLayout(t, func(t *testing.T, url string, def schema.Definition) {
		def.Indexes = append(def.Indexes, schema.IndexDef{Kind: schema.Set, Columns: []string{"login_times"}},
			schema.IndexDef{Kind: schema.Bitmap, Columns: []string{"login_times"}})
		f := create(t, tabletest.Open(t, url), def)
		f.apply(f.insert("1", "a", "1"), f.insert("2", "b", "1"))
		f.do("DEL", f.keysOfRowTwo()[0])
		f.do("SADD", "login:login_times:1:user_id", "77")
		f.do("SET", "login:name:c:user_id", "77")
		ok(t, f.db.Catalog().Truncate(t.Context(), "login", catalog.Options{}))
		f.answers("1", "SREM", "login:login_times:1:user_id", "77")
		f.answers("1", "DEL", "login:name:c:user_id")
	})
}
