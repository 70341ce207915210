package catalog_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

var (
	integer = value.Type{Base: value.TypeInt}
	text    = value.Type{Base: value.TypeVarChar, Length: 20, Collation: value.GeneralCI}
	none    = catalog.Options{}
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fails(t *testing.T, err, kind error, words string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v, want %v with %q", err, kind, words)
	}
}

func users(layout schema.Layout) schema.Definition {
	return schema.Definition{
		Name: "user", PrimaryKey: []string{"id"}, Options: schema.Options{Layout: layout},
		Columns: []schema.Column{{Name: "id", Type: integer, Auto: true}, {Name: "name", Type: text}, {Name: "city", Type: text}},
		Indexes: []schema.IndexDef{{Kind: schema.Unique, Columns: []string{"name"}}},
	}
}

func posts() schema.Definition {
	return schema.Definition{
		Name: "post", PrimaryKey: []string{"id"},
		Columns:     []schema.Column{{Name: "id", Type: integer}, {Name: "author", Type: integer}},
		ForeignKeys: []schema.ForeignKey{{Name: "by", Columns: []string{"author"}, Parent: "user", ParentColumns: []string{"id"}}},
	}
}

// rowOf makes a row from column=text pairs, with defaults for the rest.
func rowOf(t *schema.Table, cells string) schema.Row {
	row := t.NewRow(testTime)
	for cell := range strings.FieldsSeq(cells) {
		name, text, _ := strings.Cut(cell, "=")
		if i, found := t.Column(name); found {
			row[i] = value.Text(text)
		}
	}
	return row
}

func write(ctx context.Context, db *core.DB, table string, ops func(*schema.Table) []store.Op) error {
	return db.Catalog().Do(ctx, func(v *store.View) error {
		t, err := v.Table(table)
		if err == nil {
			_, err = v.Writer().Apply(ctx, ops(t)...)
		}
		return err
	})
}

func insert(db *core.DB, table string, rows ...string) error {
	return write(context.Background(), db, table, func(t *schema.Table) (ops []store.Op) {
		for _, cells := range rows {
			ops = append(ops, store.Op{Kind: store.Insert, Table: t, Row: rowOf(t, cells)})
		}
		return ops
	})
}

func manyUsers(n int) []string {
	rows := make([]string, n)
	for i := range rows {
		rows[i] = fmt.Sprintf("name=u%d city=c%d", i+1, i%7)
	}
	return rows
}

func has(t *testing.T, db *core.DB, want string) {
	t.Helper()
	if got := fmt.Sprint(tabletest.Rows(t, db, "user")); got != want {
		t.Fatalf("the table has %s, want %s", got, want)
	}
}

// other opens a second client of the same namespace, where there can be one.
func other(t *testing.T, url string, db *core.DB) *core.DB {
	t.Helper()
	if url == "mem:" {
		return db
	}
	return tabletest.Connect(t, url, db.Space().Namespace())
}

func TestAClientWithAnOldSchemaReloads(t *testing.T) {
	servertest.Each(t, func(t *testing.T, url string) {
		db := tabletest.Open(t, url)
		ctx, stale := t.Context(), other(t, url, db)
		fails(t, insert(stale, "user", "name=a"), fault.ErrSchema, "table user: no such table")
		ok(t, db.Catalog().Create(ctx, users(schema.Hash), catalog.Options{NextID: 7}))
		fails(t, db.Catalog().Create(ctx, users(schema.Hash), none), fault.ErrDuplicate, "already exists")
		fails(t, insert(stale, "User", "name=a"), fault.ErrSchema, "did you mean user?")
		ok(t, insert(stale, "user", "name=a"))
		has(t, db, "[[7 a NULL]]")

		ok(t, db.Catalog().Drop(ctx, []string{"user"}, none))
		if left := tabletest.Dump(t, db); len(left) > 0 {
			t.Fatalf("a drop left %v", left)
		}
		ok(t, db.Catalog().Create(ctx, users(schema.JSON), none))
		ok(t, insert(stale, "user", "name=b"))
		ok(t, db.Catalog().Truncate(ctx, "user", none))
		ok(t, insert(stale, "user", "name=c"))
		has(t, stale, "[[1 c NULL]]")

		tabletest.Do(t, db, "DEL", db.Space().Version())
		ok(t, insert(stale, "user", "name=d"))
	})
}

func TestDropLeavesOtherKeysAlone(t *testing.T) {
	server := servertest.StartRedis(t)
	db := tabletest.Connect(t, server.URL, "")
	ok(t, db.Catalog().Create(t.Context(), users(schema.Columns), none))
	ok(t, insert(db, "user", manyUsers(500)...))
	theirs := []string{"user:id", "user:1:avatar", "user:name:u1", "user:9999:name"}
	for _, key := range theirs {
		tabletest.Do(t, db, "SET", key, "theirs")
	}
	// Neither damage nor a full server keeps a table from being dropped.
	tabletest.Do(t, db, "DEL", "user:name:u2:user_id", "user:name:u3:id")
	tabletest.Do(t, db, "CONFIG", "SET", "maxmemory", "1")
	ok(t, db.Catalog().Drop(t.Context(), []string{"user"}, none))
	if left := tabletest.Dump(t, db); len(left) != len(theirs) {
		t.Errorf("left %v, want %v", left, theirs)
	}
}

func TestForeignKeysGuardTheirTables(t *testing.T) {
	servertest.Each(t, func(t *testing.T, url string) {
		db := tabletest.Open(t, url)
		ctx, c := t.Context(), db.Catalog()
		fails(t, c.Create(ctx, posts(), none), fault.ErrSchema, "no such table")
		ok(t, c.Create(ctx, posts(), catalog.Options{Unchecked: true}))
		fails(t, insert(db, "post", "id=1 author=1"), fault.ErrConstraint, "finds no row 1 in user")
		wrong := users(schema.Hash)
		wrong.Columns[0] = schema.Column{Name: "id", Type: text}
		fails(t, c.Create(ctx, wrong, none), fault.ErrUnsupported, "types or collations differ")
		ok(t, c.Create(ctx, users(schema.Hash), none))
		ok(t, errors.Join(insert(db, "user", "name=a"), insert(db, "post", "id=1 author=1")))
		fails(t, c.Drop(ctx, []string{"user"}, none), fault.ErrConstraint, "foreign key by of table post")
		fails(t, c.Truncate(ctx, "user", none), fault.ErrConstraint, "refers to it")

		ok(t, c.Alter(ctx, "user", none, func(def *schema.Definition) error {
			def.Name, def.Columns[0].Name, def.PrimaryKey[0] = "person", "pid", "pid"
			return nil
		}))
		ok(t, c.Create(ctx, users(schema.Hash), none))
		ok(t, insert(db, "user", "id=2"))
		fails(t, insert(db, "post", "id=2 author=2"), fault.ErrConstraint, "finds no row 2 in person")
		if dump := tabletest.Dump(t, db); dump[db.Space().Prefix()+"user:1"].Content["id"] != "1" || dump[db.Space().Prefix()+"user_2:2"].Type != "hash" {
			t.Errorf("a rename must keep the stored names: %v", dump)
		}
		ok(t, c.Drop(ctx, []string{"person", "post"}, none))
	})
}

func TestTemplatesThatAlwaysCollideAreRefused(t *testing.T) {
	db := tabletest.Open(t, "mem:")
	ok(t, db.Catalog().Create(t.Context(), users(schema.Hash), none))
	def := users(schema.Hash)
	def.Name, def.Options.Row = "copy", "user:<id>"
	fails(t, db.Catalog().Create(t.Context(), def, none), fault.ErrInvalid, "collides")
	def.Options.Row, def.Indexes[0].Template = "x:<id>", "x:<name>"
	_, err := db.Catalog().Load(t.Context(), def)
	fails(t, err, fault.ErrInvalid, "collides")
}

func TestANewerOrDamagedCatalogIsRefused(t *testing.T) {
	url := servertest.Redis(t)
	for _, c := range []struct {
		field, text, words string
		kind               error
	}{
		{"format", "3", "upgrade relkey", fault.ErrUnsupported},
		{"table:user", "{", "not a table's definition", fault.ErrDamaged},
		{"table:user", `{"table":{"layout":"hash","key":[3]}}`, "does not exist", fault.ErrDamaged},
	} {
		db := tabletest.Connect(t, url, servertest.Namespace(t))
		ok(t, db.Catalog().Create(t.Context(), users(schema.Hash), none))
		tabletest.Do(t, db, "HSET", db.Space().Catalog(), c.field, c.text)
		fails(t, insert(other(t, url, db), "user", "name=a"), c.kind, c.words)
	}
}

func load(t *testing.T, db *core.DB, def schema.Definition, rows ...string) *catalog.Load {
	t.Helper()
	l := must(db.Catalog().Load(t.Context(), def))
	for _, cells := range rows {
		ok(t, l.Insert(t.Context(), []schema.Row{rowOf(l.Table(), cells)}))
	}
	return l
}

func TestLoadsShowOnlyWhenPublished(t *testing.T) {
	servertest.Each(t, func(t *testing.T, url string) {
		db := tabletest.Open(t, url)
		ctx, c := t.Context(), db.Catalog()
		dead := load(t, db, users(schema.Hash), "name=dead")
		fails(t, insert(db, "user", "name=a"), fault.ErrSchema, "no such table")
		first, children := load(t, db, users(schema.Hash), "name=a", "name=b"), load(t, db, posts(), "id=1 author=2")
		fails(t, dead.Insert(ctx, []schema.Row{rowOf(dead.Table(), "name=x")}), fault.ErrConflict, "meanwhile")
		fails(t, c.Publish(ctx, dead), fault.ErrConflict, "meanwhile")
		ok(t, errors.Join(catalog.CheckForeignKeys(ctx, children, first), c.Publish(ctx, children, first)))

		broken := load(t, db, users(schema.Columns), "name=z")
		fails(t, catalog.CheckForeignKeys(ctx, broken), fault.ErrConstraint, "finds no row 2")
		ok(t, errors.Join(insert(db, "user", "name=c"), broken.Abort(ctx)))
		has(t, db, "[[1 a NULL] [2 b NULL] [3 c NULL]]")

		second := load(t, db, users(schema.Columns), "id=2 name=z")
		ok(t, errors.Join(second.SetNextID(ctx, 40), c.Publish(ctx, second), insert(db, "user", "name=a")))
		has(t, db, "[[2 z NULL] [40 a NULL]]")
	})
}

// cutAfter is a context that ends once it has been asked about n times.
type cutAfter struct {
	context.Context
	n *int
}

func (c cutAfter) Err() error {
	if *c.n--; *c.n < 0 {
		return context.Canceled
	}
	return nil
}

// Each job is stopped at every one of its calls in turn. Another client must then
// find the table as before or as after, and be able to run the job again.
func TestJobsThatAreCutShort(t *testing.T) {
	url := servertest.Redis(t)
	alter := func(edit func(*schema.Definition)) func(context.Context, *core.DB) error {
		return func(ctx context.Context, db *core.DB) error {
			return db.Catalog().Alter(ctx, "user", none, func(def *schema.Definition) error { edit(def); return nil })
		}
	}
	for name, job := range map[string]struct {
		run   func(context.Context, *core.DB) error
		after string
	}{
		"truncate": {func(ctx context.Context, db *core.DB) error { return db.Catalog().Truncate(ctx, "user", none) }, "0 "},
		"replace": {func(ctx context.Context, db *core.DB) error {
			l, err := db.Catalog().Load(ctx, users(schema.JSON))
			if err == nil {
				err = l.Insert(ctx, []schema.Row{rowOf(l.Table(), "name=new")})
			}
			if err == nil {
				err = db.Catalog().Publish(ctx, l)
			}
			return err
		}, "1 [1 new NULL]"},
		"change layout": {alter(func(def *schema.Definition) { def.Options.Layout = schema.Hash }), "70 [1 u1 c0]"},
		"swap indexes": {alter(func(def *schema.Definition) {
			def.Indexes = []schema.IndexDef{{Kind: schema.Set, Columns: []string{"city"}}}
		}), "70 [1 u1 c0]"},
		"swap columns": {alter(func(def *schema.Definition) {
			if def.Columns[2].Name == "city" && len(def.Columns) == 3 {
				def.Columns = append(def.Columns, schema.Column{Name: "age", Type: integer, NotNull: true})
			}
			def.Columns = append(def.Columns[:2], def.Columns[len(def.Columns)-1])
			if def.Columns[2].Name == "city" {
				def.Columns[2] = schema.Column{Name: "age", Stored: "age", Type: integer, NotNull: true}
			}
		}), "70 [1 u1 0"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for calls, stopped := 1, true; stopped; calls += 1 + calls/5 {
				db := tabletest.Connect(t, url, servertest.Namespace(t))
				ok(t, errors.Join(db.Catalog().Create(t.Context(), users(schema.Columns), none), insert(db, "user", manyUsers(70)...)))
				err := job.run(cutAfter{t.Context(), new(calls)}, db)
				if stopped = err != nil; stopped && !errors.Is(err, context.Canceled) {
					t.Fatal(err)
				}
				next := other(t, url, db)
				state := func() string {
					rows := tabletest.Rows(t, next, "user")
					return strconv.Itoa(len(rows)) + " " + strings.Trim(fmt.Sprint(rows[:min(1, len(rows))]), "[]")
				}
				after := strings.NewReplacer("[", "", "]", "").Replace(job.after)
				if got := state(); !strings.HasPrefix(got, "70 1 u1 c0") && !strings.HasPrefix(got, after) {
					t.Fatalf("stopped at call %d, the table is %q", calls, got)
				}
				ok(t, job.run(t.Context(), next))
				if got := state(); !strings.HasPrefix(got, after) {
					t.Fatalf("run again after call %d, the table is %q", calls, got)
				}
				tabletest.Audit(t, next)
			}
		})
	}
}
