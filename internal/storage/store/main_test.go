package store_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func ok(t tabletest.Reporter, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

var (
	integer  = value.Type{Base: value.TypeBigInt}
	text     = value.Type{Base: value.TypeVarChar, Length: 40, Collation: value.GeneralCI}
	dateTime = value.Type{Base: value.TypeDateTime}
)

func logins() schema.Definition {
	return schema.Definition{
		Name: "login",
		Columns: []schema.Column{
			{Name: "user_id", Type: integer, Auto: true},
			{Name: "name", Type: text, NotNull: true},
			{Name: "login_times", Type: integer},
			{Name: "last_login_time", Type: dateTime},
		},
		PrimaryKey: []string{"user_id"},
		Indexes: []schema.IndexDef{
			{Kind: schema.Unique, Columns: []string{"name"}},
			{Kind: schema.Score, Columns: []string{"login_times"}},
			{Kind: schema.Score, Columns: []string{"last_login_time"}},
		},
	}
}

// fixture is one table of a database.
type fixture struct {
	t     *testing.T
	db    *core.DB
	view  *store.View
	table *schema.Table
}

// create makes the tables and returns a fixture for the first.
func create(t *testing.T, db *core.DB, defs ...schema.Definition) fixture {
	t.Helper()
	for _, def := range defs {
		ok(t, db.Catalog().Create(t.Context(), def, catalog.Options{}))
	}
	return fixture{t: t, db: db, view: must(db.Catalog().Refresh(t.Context()))}.on(defs[0].Name)
}

func (f fixture) on(name string) fixture {
	f.table = must(f.view.Table(name))
	return f
}

// row makes a row of texts, which the store converts. "NULL" is NULL, as are the columns left out.
func (f fixture) row(cells ...string) schema.Row {
	row := make(schema.Row, len(f.table.Columns))
	for i, cell := range cells {
		if cell != "NULL" {
			row[i] = value.Text(cell)
		}
	}
	return row
}

func (f fixture) insert(cells ...string) store.Op {
	return store.Op{Kind: store.Insert, Table: f.table, Row: f.row(cells...)}
}

func (f fixture) update(id int, set ...store.Assignment) store.Op {
	return store.Op{Kind: store.Update, Table: f.table, Key: schema.Row{value.Int(int64(id))}, Set: set}
}

func (f fixture) delete(id int) store.Op {
	return store.Op{Kind: store.Delete, Table: f.table, Key: schema.Row{value.Int(int64(id))}}
}

func set(column int, text string) store.Assignment {
	return store.Assignment{Column: column, Value: value.Text(text)}
}

func add(column int, n int64) store.Assignment {
	return store.Assignment{Column: column, Value: value.Int(n), Add: true}
}

func (f fixture) apply(ops ...store.Op) []store.Result {
	f.t.Helper()
	results, err := f.view.Writer().Apply(context.Background(), ops...)
	ok(f.t, err)
	return results
}

// refuses checks that a batch fails with a kind of error and some words, and changes no key.
func (f fixture) refuses(kind error, words string, ops ...store.Op) {
	f.t.Helper()
	before := tabletest.Dump(f.t, f.db)
	_, err := f.view.Writer().Apply(context.Background(), ops...)
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "\n") {
		f.t.Fatalf("got %v, want one line that is %v and says %q", err, kind, words)
	}
	if diff := before.Diff(tabletest.Dump(f.t, f.db)); diff != "" {
		f.t.Fatalf("after %q the keys have changed:\n%s", err, diff)
	}
}

func spell(rows ...schema.Row) string {
	var out []string
	for _, row := range rows {
		var cells []string
		for _, v := range row {
			cells = append(cells, v.String())
		}
		out = append(out, strings.Join(cells, " "))
	}
	return strings.Join(out, "; ")
}

func (f fixture) has(want string) {
	f.t.Helper()
	if got := spell(tabletest.Rows(f.t, f.db, f.table.Name())...); got != want {
		f.t.Fatalf("table %s has %q, want %q", f.table.Name(), got, want)
	}
}

// do sends a command whose key is given without the namespace.
func (f fixture) do(command, key string, args ...string) string {
	f.t.Helper()
	return strings.Join(tabletest.Do(f.t, f.db, append([]string{command, f.db.Space().Prefix() + key}, args...)...), " ")
}

func (f fixture) answers(want, command, key string, args ...string) {
	f.t.Helper()
	if got := f.do(command, key, args...); got != want {
		f.t.Fatalf("%s %s %v gives %q, want %q", command, key, args, got, want)
	}
}

// eachLayout runs a test for the three row layouts, on both engines.
func eachLayout(t *testing.T, test func(t *testing.T, url string, def schema.Definition)) {
	t.Helper()
	servertest.Each(t, func(t *testing.T, url string) {
		for _, layout := range []schema.Layout{schema.Hash, schema.JSON, schema.Columns} {
			def := logins()
			def.Options.Layout = layout
			t.Run(string(layout), func(t *testing.T) { test(t, url, def) })
		}
	})
}

// skipOnTheEmbeddedEngine is for tests that make many calls, for each of which that engine compiles a script.
func skipOnTheEmbeddedEngine(t *testing.T, url string) {
	t.Helper()
	if url == "mem:" && !servertest.Long() {
		t.Skip("RELKEY_TEST_LONG=1 runs this")
	}
}

func race(n int, fn func(i int)) {
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { fn(i) })
	}
	wg.Wait()
}
