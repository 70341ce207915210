package bulk_test

import (
	"errors"
	"fmt"
	"sync"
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

func fillDefinition(layout schema.Layout) schema.Definition {
	number, text := value.Type{Base: value.TypeInt}, value.Type{Base: value.TypeVarChar, Length: 20, Collation: value.GeneralCI}
	if layout == schema.Link {
		return schema.Definition{Name: "t", PrimaryKey: []string{"id", "n"}, Columns: []schema.Column{{Name: "id", Type: number}, {Name: "n", Type: number}}}
	}
	return schema.Definition{
		Name: "t", PrimaryKey: []string{"id"}, Options: schema.Options{Layout: layout},
		Columns: []schema.Column{{Name: "id", Type: number, Auto: true}, {Name: "n", Type: number}, {Name: "name", Type: text}},
		Indexes: []schema.IndexDef{
			{Kind: schema.Unique, Columns: []string{"name"}}, {Kind: schema.Set, Columns: []string{"n"}},
			{Kind: schema.Bitmap, Columns: []string{"n"}},
			{Kind: schema.Score, Columns: []string{"n"}}, {Kind: schema.Sorted, Columns: []string{"name", "n"}},
		},
	}
}

func fillRows(load *catalog.Load, from, to int64) (rows []schema.Row) {
	for id := from; id <= to; id++ {
		row := schema.Row{value.Int(id), value.Int(id % 3), value.Text(fmt.Sprint("É:", id))}
		if id%4 == 0 {
			row[2] = value.Value{}
		}
		rows = append(rows, row[:len(load.Table().Columns)])
	}
	return rows
}

func eachFill(t *testing.T, test func(t *testing.T, start func() (*core.DB, *catalog.Load))) {
	servertest.Each(t, func(t *testing.T, url string) {
		for _, layout := range []schema.Layout{schema.Hash, schema.Columns, schema.JSON, schema.Link} {
			t.Run(string(layout), func(t *testing.T) {
				test(t, func() (*core.DB, *catalog.Load) {
					db := tabletest.Open(t, url)
					load, err := db.Catalog().Load(t.Context(), fillDefinition(layout))
					if err != nil {
						t.Fatal(err)
					}
					return db, load
				})
			})
		}
	})
}

// The audit at the end compares every key with the rows.
func TestFillerTakesEachKeyOnce(t *testing.T) {
	eachFill(t, func(t *testing.T, start func() (*core.DB, *catalog.Load)) {
		db, load := start()
		failures := make([]error, 8)
		var racers sync.WaitGroup
		for i := range failures {
			racers.Go(func() { failures[i] = load.Insert(t.Context(), fillRows(load, int64(i/2*20+1), int64(i/2*20+20))) })
		}
		racers.Wait()
		for i := 0; i < len(failures); i += 2 {
			if both := errors.Join(failures[i : i+2]...); !errors.Is(both, fault.ErrDuplicate) || failures[i] != nil && failures[i+1] != nil {
				t.Fatalf("two equal batches gave %v and %v", failures[i], failures[i+1])
			}
		}
		twice := append(fillRows(load, 81, 82), fillRows(load, 81, 81)...)
		if failed, ok := errors.AsType[*store.OpError](load.Insert(t.Context(), twice)); !ok || failed.Op != 2 {
			t.Fatalf("a batch that repeats a row gave %v", failed)
		}
		if err := db.Catalog().Publish(t.Context(), load); err != nil {
			t.Fatal(err)
		}
		if rows := tabletest.Rows(t, db, "t"); len(rows) != 80 {
			t.Fatalf("got %d rows", len(rows))
		}
		if counter := tabletest.Do(t, db, "GET", db.Space().Prefix()+"t:##seq"); load.Table().Auto() >= 0 && fmt.Sprint(counter) != "[80]" {
			t.Fatalf("the counter is %v", counter)
		}
	})
}

func TestFillerLeavesOtherKeysAlone(t *testing.T) {
	eachFill(t, func(t *testing.T, start func() (*core.DB, *catalog.Load)) {
		db, load := start()
		rows := fillRows(load, 1, 3)
		for _, entry := range load.View().Keys(load.Table()).Entries(rows[1]) {
			tabletest.Do(t, db, "RPUSH", entry.Key, "mine")
			before := tabletest.Do(t, db, "LRANGE", entry.Key, "0", "-1")
			if err := load.Insert(t.Context(), rows); err == nil {
				t.Fatalf("no error with a list at %s", entry.Key)
			}
			if after := tabletest.Do(t, db, "LRANGE", entry.Key, "0", "-1"); fmt.Sprint(after) != fmt.Sprint(before) {
				t.Fatalf("%s became %v", entry.Key, after)
			}
			tabletest.Do(t, db, "DEL", entry.Key)
		}
		if err := db.Catalog().Publish(t.Context(), load); err != nil || len(tabletest.Rows(t, db, "t")) > 0 {
			t.Fatalf("refused rows were written, or: %v", err)
		}
	})
}

func TestFillerStopsWhenItsLoadIsGone(t *testing.T) {
	eachFill(t, func(t *testing.T, start func() (*core.DB, *catalog.Load)) {
		_, load := start()
		if err := load.Abort(t.Context()); err != nil {
			t.Fatal(err)
		}
		if err := load.Insert(t.Context(), fillRows(load, 1, 3)); !errors.Is(err, fault.ErrConflict) {
			t.Fatalf("got %v", err)
		}
	})
}

// A client that uses the table helps to move the rows, and the audit checks what they leave.
func TestReplacementMovesInBesideOtherMovers(t *testing.T) {
	eachFill(t, func(t *testing.T, start func() (*core.DB, *catalog.Load)) {
		db, load := start()
		ctx, last := t.Context(), 170
		if db.Conn().Embedded() && !servertest.Long() {
			last = 40
		}
		if err := errors.Join(load.Insert(ctx, fillRows(load, 1, 30)), db.Catalog().Publish(ctx, load)); err != nil {
			t.Fatal(err)
		}
		next, err := db.Catalog().Load(ctx, fillDefinition(load.Table().Layout))
		if err == nil {
			err = next.Insert(ctx, fillRows(next, 21, int64(last)))
		}
		if err != nil {
			t.Fatal(err)
		}
		published := make(chan error, 1)
		go func() { published <- db.Catalog().Publish(ctx, next) }()
		for count := 30; count != last-20; {
			if count = len(tabletest.Rows(t, db, "t")); count != 30 && count != last-20 {
				t.Fatalf("saw %d rows", count)
			}
			if len(published) > 0 && count == 30 && len(tabletest.Rows(t, db, "t")) == 30 {
				break
			}
		}
		if err := <-published; err != nil || len(tabletest.Rows(t, db, "t")) != last-20 {
			t.Fatalf("the rows did not move in: %v", err)
		}
	})
}

func TestFlushNamesAKeyInTheWay(t *testing.T) {
	db := tabletest.Open(t, servertest.Redis(t))
	load, err := db.Catalog().Load(t.Context(), fillDefinition(schema.Hash))
	if err == nil {
		err = load.Insert(t.Context(), fillRows(load, 1, 3))
	}
	if err != nil {
		t.Fatal(err)
	}
	key := db.Space().Prefix() + "t:#n"
	tabletest.Do(t, db, "SET", key, "mine")
	if err := load.Flush(t.Context()); !errors.Is(err, fault.ErrDamaged) || fmt.Sprint(tabletest.Do(t, db, "GET", key)) != "[mine]" {
		t.Fatalf("got %v", err)
	}
	if err := load.Abort(t.Context()); err != nil {
		t.Fatal(err)
	}
}
