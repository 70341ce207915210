package catalog_test

import (
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/core"
)

// setKey stores a string that no row accounts for, until remove is called.
func setKey(t *testing.T, db *core.DB, key string) (remove func()) {
	t.Helper()
	_, err := db.Conn().Write(t.Context(), db.Conn().B().Set().Key(key).Value("7").Build())
	ok(t, err)
	return func() { must(db.Conn().Write(t.Context(), db.Conn().B().Unlink().Key(key).Build())) }
}

func TestAKeyInTheWayRefusesACopyBeforeTheSwitch(t *testing.T) {
	eachLayout(t, func(t *testing.T, _ string, db *core.DB) {
		ok(t, insert(db, "user", "name=a city=x", "name=b"))
		prefix := strings.TrimSuffix(db.Space().Catalog(), "##catalog")
		narrowed := func(edit func(*schema.Definition)) func(*schema.Definition) {
			return func(def *schema.Definition) { def.Columns[1].Type.Length = 5; edit(def) }
		}
		for key, edit := range map[string]func(*schema.Definition){
			"member:2": func(def *schema.Definition) { def.Options.Layout, def.Options.Row = schema.Hash, "member:<id>" },
			"person:2:city": func(def *schema.Definition) {
				def.Options.Layout, def.Options.Row = schema.Columns, "person:<id>:<column>"
			},
			"user:city:x:id":        narrowed(addIndex(schema.Unique, "city")),
			"user:name,city:a,x:id": narrowed(addIndex(schema.Set, "name", "city")),
			"user:#by:city":         narrowed(addIndex(schema.Sorted, "city")),
		} {
			remove := setKey(t, db, prefix+key)
			before := withoutVersion(t, db)
			fails(t, alter(db, "user", edit), fault.ErrDuplicate, key+`" exists`)
			if diff := before.Diff(withoutVersion(t, db)); diff != "" {
				t.Fatalf("after %q:\n%s", key, diff)
			}
			remove()
		}
	})
}

func TestAReplacementTellsOldRowsFromOtherKeys(t *testing.T) {
	eachLayout(t, func(t *testing.T, _ string, db *core.DB) {
		ctx := t.Context()
		ok(t, insert(db, "user", "name=a"))
		v := must(db.Catalog().Refresh(ctx))
		old := must(v.Table("user"))
		replace := func() error {
			l := must(db.Catalog().Load(ctx, old.Def))
			defer func() { ok(t, l.Abort(ctx)) }()
			ok(t, l.Insert(ctx, []schema.Row{rowOf(l.Table(), "id=1 name=A"), rowOf(l.Table(), "id=2 name=b")}))
			return db.Catalog().Publish(ctx, l)
		}
		// The second row's own key, and its unique one.
		for _, e := range v.Keys(old).Entries(must(v.Writer().AdmitRow(old, rowOf(old, "id=2 name=b"))))[:2] {
			remove := setKey(t, db, e.Key)
			before := withoutVersion(t, db)
			fails(t, replace(), fault.ErrDuplicate, e.Key+`" exists`)
			if diff := before.Diff(withoutVersion(t, db)); diff != "" {
				t.Fatalf("after %q:\n%s", e.Key, diff)
			}
			remove()
		}
		ok(t, replace())
		has(t, db, "[[1 A NULL] [2 b NULL]]")
	})
}
