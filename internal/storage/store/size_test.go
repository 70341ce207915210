package store_test

import (
	"encoding/json"
	"errors"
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
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

// The columns of documents after the id.
const (
	bodyColumn = iota + 1
	tagsColumn
	noteColumn
)

func documents(layout schema.Layout, indexes ...schema.IndexDef) schema.Definition {
	long := value.Type{Base: value.TypeText, Collation: value.GeneralCI}
	return schema.Definition{
		Name: "doc", PrimaryKey: []string{"id"}, Indexes: indexes, Options: schema.Options{Layout: layout},
		Columns: []schema.Column{
			{Name: "id", Type: integer}, {Name: "body", Type: long},
			{Name: "tags", Type: value.Type{Base: value.TypeList}}, {Name: "note", Type: long},
		},
	}
}

func indexOn(kind schema.Kind, columns ...string) schema.IndexDef {
	return schema.IndexDef{Kind: kind, Columns: columns}
}

func tags(n int) string {
	elements := make([]string, n)
	for i := range elements {
		elements[i] = strconv.Itoa(i)
	}
	return string(must(json.Marshal(elements)))
}

// accents returns text of n bytes that is costly to fold.
func accents(n int) string { return strings.Repeat("Éa", n/3) + strings.Repeat("b", n%3) }

// plant stores a row of the hash layout past the limits, as an earlier release could.
func (f fixture) plant(row schema.Row) {
	f.t.Helper()
	for i, v := range row {
		row[i] = must(store.Admit(f.table, i, v))
		if !v.IsNull() {
			tabletest.Do(f.t, f.db, "HSET", f.view.Keys(f.table).Row().Key(row), f.table.Columns[i].Stored, v.String())
		}
	}
	var entries []*store.Inspection
	for _, ix := range append([]*schema.Index{f.table.Primary}, f.table.Indexes...) {
		for _, entry := range f.view.Upkeep().Entries(f.table, ix, row) {
			entries = append(entries, &store.Inspection{Fix: []store.Command{entry.Add()}})
		}
	}
	ok(f.t, f.view.Upkeep().Mend(f.t.Context(), f.table, entries))
}

func TestIndexedTextIsLimited(t *testing.T) {
	most, over := accents(store.MaxKeyBytes), accents(store.MaxKeyBytes+1)
	for _, kind := range []schema.Kind{schema.Sorted, schema.Unique, schema.Set, schema.Bitmap} {
		f := create(t, tabletest.Open(t, servertest.Redis(t)), documents(schema.Hash, indexOn(kind, "body")))
		f.apply(f.insert("1", most, "NULL", over))
		for _, op := range []store.Op{f.insert("2", over), f.update(1, set(bodyColumn, over))} {
			f.refuses(fault.ErrLimit, "index body: a key or an index holds at most 65535 bytes", op)
		}
	}
	def := documents(schema.JSON, indexOn(schema.Sorted, "body", "note"))
	f := create(t, tabletest.Open(t, servertest.Redis(t)), def)
	f.refuses(fault.ErrLimit, "at most 65535 bytes", f.insert("1", most, "NULL", "x"))
}

func TestIndexedListsAreLimited(t *testing.T) {
	def := documents(schema.Hash, indexOn(schema.Set, "tags"))
	f := create(t, tabletest.Connect(t, servertest.StartRedis(t).URL, ""), def)
	f.apply(f.insert("1"))
	for _, list := range []string{tags(store.MaxElements + 1), `["` + accents(store.MaxKeyBytes+1) + `"]`} {
		f.refuses(fault.ErrLimit, "at most 10000 elements", f.insert("2", "a", list))
		f.refuses(fault.ErrLimit, "at most 10000 elements", f.update(1, set(tagsColumn, list)))
	}
	var many []store.Op
	for id := range 12 {
		many = append(many, f.insert(strconv.Itoa(id+2), "a", tags(store.MaxElements)))
	}
	f.refuses(fault.ErrLimit, "fewer at a time", many...)
	f.apply(many[0])
}

func TestAJSONRowIsLimitedByItsMarks(t *testing.T) {
	servertest.Each(t, func(t *testing.T, url string) {
		f := create(t, tabletest.Connect(t, url, servertest.Namespace(t)), documents(schema.JSON))
		long := strings.Repeat("é\"/\\\n\x01<", 10_000) + `\`
		f.apply(f.insert("1", long, "NULL", `\\"\`), f.insert("2"))
		f.apply(f.update(1, set(tagsColumn, "[]")), f.update(2, set(bodyColumn, long)))
		f.has("1 " + long + ` [] \\"\; 2 ` + long + " NULL NULL")
		over := strings.Repeat(`"`, store.MaxJSONMarks+1)
		f.refuses(fault.ErrLimit, "json layout", f.insert("3", over))
		f.refuses(fault.ErrLimit, "json layout", f.update(1, set(bodyColumn, over)))
	})
}

func TestTheWorkOfABatchIsLimited(t *testing.T) {
	def := documents(schema.Hash, indexOn(schema.Sorted, "body"))
	f := create(t, tabletest.Connect(t, servertest.StartRedis(t).URL, ""), def)
	var inserts, deletes []store.Op
	for id := range 40 {
		inserts = append(inserts, f.insert(strconv.Itoa(id), accents(store.MaxKeyBytes)))
		deletes = append(deletes, f.delete(id))
	}
	f.refuses(fault.ErrLimit, "fewer at a time", inserts...)
	f.apply(inserts[:20]...)
	f.apply(inserts[20:]...)
	f.refuses(fault.ErrLimit, "fewer at a time", deletes...)
	f.apply(deletes[:20]...)
}

func TestAStoredRowBeyondTheLimitsStaysUsable(t *testing.T) {
	body, list := accents(store.MaxKeyBytes+1), tags(store.MaxElements+1)
	def := documents(schema.Hash, indexOn(schema.Unique, "body", "note"), indexOn(schema.Set, "tags"))
	f := create(t, tabletest.Open(t, servertest.Redis(t)), def)
	f.plant(f.row("1", body, list))
	f.apply(f.update(1, set(noteColumn, "a")))
	// Writing a whole struct gives the long values again.
	f.apply(f.update(1, set(bodyColumn, body), set(tagsColumn, list), set(noteColumn, "b")))
	for words, edit := range map[string]func(*schema.Definition){
		"65535 bytes of a row's text; row 1 has more": func(def *schema.Definition) {
			def.Indexes = append(def.Indexes, indexOn(schema.Sorted, "body"))
		},
		"one element 65535 bytes; row 1 has more": func(def *schema.Definition) {
			def.Indexes = append(def.Indexes, indexOn(schema.Bitmap, "tags"))
		},
		"at most 65535 bytes": func(def *schema.Definition) { def.Options.Layout = schema.JSON },
	} {
		err := f.db.Catalog().Alter(t.Context(), "doc", catalog.Options{}, func(def *schema.Definition) error {
			edit(def)
			return nil
		})
		if !errors.Is(err, fault.ErrLimit) || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want a limit that says %q", err, words)
		}
	}
	f.view = must(f.db.Catalog().Refresh(t.Context()))
	f = f.on("doc")
	f.has("1 " + body + " " + list + " b")
	f.apply(f.delete(1))
	f.has("")
}

func TestAStoredKeyBeyondTheLimitStillFindsItsRow(t *testing.T) {
	def := documents(schema.Hash)
	def.PrimaryKey = []string{"body"}
	f := create(t, tabletest.Open(t, servertest.Redis(t)), def)
	body := accents(store.MaxKeyBytes + 1)
	f.refuses(fault.ErrLimit, "index PRIMARY", f.insert("1", body))
	f.plant(f.row("1", body))
	update := store.Op{Kind: store.Update, Table: f.table, Set: []store.Assignment{set(noteColumn, "a")}}
	for key, want := range map[string]store.Outcome{body: store.Updated, body + "x": store.Missing} {
		update.Key = schema.Row{value.Text(key)}
		got := f.apply(update)[0].Outcome
		if got != want {
			t.Errorf("a key of %d bytes gives outcome %d, want %d", len(key), got, want)
		}
	}
	f.apply(store.Op{Kind: store.Delete, Table: f.table, Key: schema.Row{value.Text(body)}})
	f.has("")
}

// BenchmarkCostliestWrite times the writes that are just within the limits, and a batch beyond them.
func BenchmarkCostliestWrite(b *testing.B) {
	const most = 16 << 20
	key := []string{accents(store.MaxKeyBytes)}
	for name, c := range map[string]struct {
		def   schema.Definition
		cells []string
		rows  int
	}{
		"folded key":  {documents(schema.Hash, indexOn(schema.Sorted, "body")), key, 1},
		"folded keys": {documents(schema.Hash, indexOn(schema.Sorted, "body")), key, 20},
		"refused":     {documents(schema.Hash, indexOn(schema.Set, "body")), key, 1000},
		"list":        {documents(schema.Hash, indexOn(schema.Set, "tags")), []string{"a", tags(store.MaxElements)}, 1},
		"lists":       {documents(schema.Hash, indexOn(schema.Set, "tags")), []string{"a", tags(store.MaxElements)}, 10},
		"json text":   {documents(schema.JSON), []string{strings.Repeat("a\n", most/2)}, 1},
		"json marks":  {documents(schema.JSON), []string{strings.Repeat(`"`, store.MaxJSONMarks)}, 1},
		"json list":   {documents(schema.JSON), []string{"a", tags(store.MaxJSONMarks/3 - 1)}, 1},
	} {
		b.Run(name, func(b *testing.B) {
			server := servertest.StartRedis(b)
			db := tabletest.Connect(b, server.URL, "")
			ok(b, db.Catalog().Create(b.Context(), c.def, catalog.Options{}))
			f := fixture{db: db, view: must(db.Catalog().Refresh(b.Context()))}.on("doc")
			var inserts, updates, deletes []store.Op
			for id := range c.rows {
				inserts = append(inserts, f.insert(append([]string{strconv.Itoa(id)}, c.cells...)...))
				updates, deletes = append(updates, f.update(id, set(noteColumn, "a"))), append(deletes, f.delete(id))
			}
			var slowest time.Duration
			for b.Loop() {
				for _, ops := range [][]store.Op{inserts, updates, deletes} {
					before := cpuTime(server.Do(b, "INFO", "cpu"))
					_, err := f.view.Writer().Apply(b.Context(), ops...)
					if err != nil && (name != "refused" || !errors.Is(err, fault.ErrLimit)) {
						b.Fatal(err)
					}
					slowest = max(slowest, cpuTime(server.Do(b, "INFO", "cpu"))-before)
				}
			}
			b.ReportMetric(float64(slowest.Milliseconds()), "max-cpu-ms")
		})
	}
}

// cpuTime reads the time that the server's main thread has used from a reply to INFO cpu.
func cpuTime(info string) time.Duration {
	fields := conn.InfoFields(info)
	user := must(time.ParseDuration(fields["used_cpu_user_main_thread"] + "s"))
	return user + must(time.ParseDuration(fields["used_cpu_sys_main_thread"]+"s"))
}
