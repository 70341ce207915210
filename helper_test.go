package relkey_test

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

var ctx = context.Background()

// open opens a database in a namespace of its own, and audits its keys when the test ends.
func open(t testing.TB, url string, options ...relkey.Option) *relkey.DB {
	t.Helper()
	db := connect(t, url, append([]relkey.Option{relkey.WithNamespace(servertest.Namespace(t))}, options...)...)
	t.Cleanup(func() { tabletest.Audit(t, (*core.DB)(db)) })
	return db
}

func connect(t testing.TB, url string, options ...relkey.Option) *relkey.DB {
	t.Helper()
	db, err := relkey.Open(ctx, url, options...)
	ok(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// twin opens a second client of a database on the shared server.
func twin(t testing.TB, db *relkey.DB) *relkey.DB {
	return connect(t, servertest.Redis(t), sameNamespace(db))
}

func sameNamespace(db *relkey.DB) relkey.Option {
	return relkey.WithNamespace((*core.DB)(db).Options().Namespace)
}

// each runs a test on Redis and on the embedded engine.
func each(t *testing.T, test func(*testing.T, *relkey.DB), options ...relkey.Option) {
	servertest.Each(t, func(t *testing.T, url string) { test(t, open(t, url, options...)) })
}

// everywhere is each that also runs the test on a Cluster.
func everywhere(t *testing.T, test func(*testing.T, *relkey.DB), options ...relkey.Option) {
	each(t, test, options...)
	t.Run("cluster", func(t *testing.T) { test(t, open(t, servertest.Cluster(t), options...)) })
}

func define[T any](t testing.TB, db *relkey.DB, name string, options ...relkey.TableOption) *relkey.Table[T] {
	t.Helper()
	table, err := relkey.Define[T](ctx, db, name, options...)
	ok(t, err)
	return table
}

// redis sends a plain command. An @ in front of a word stands for the namespace.
func redis(t *testing.T, db *relkey.DB, words ...string) []string {
	t.Helper()
	for i, word := range words {
		if key, found := strings.CutPrefix(word, "@"); found {
			words[i] = "{" + (*core.DB)(db).Options().Namespace + "}:" + key
		}
	}
	return tabletest.Do(t, (*core.DB)(db), words...)
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[V any](t testing.TB, got, want V) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %+v\nwant %+v", got, want)
	}
}

// fails checks an error's kind, and that its one line has each of the words.
func fails(t testing.TB, err, kind error, words ...string) {
	t.Helper()
	if !errors.Is(err, kind) || strings.Contains(err.Error(), "\n") {
		t.Fatalf("got %v, want %v", err, kind)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Fatalf("%q does not say %q", err, word)
		}
	}
}

func errOf[V any](_ V, err error) error { return err }

// idsOf returns the first field of each row.
func idsOf[T any](rows []T) []int64 {
	ids := []int64{}
	for _, row := range rows {
		ids = append(ids, reflect.ValueOf(row).Field(0).Int())
	}
	return ids
}

// finds checks the ids of a query's rows, in order, and that Count and Exists agree.
func finds[T any](t testing.TB, q relkey.Query[T], want ...int64) {
	t.Helper()
	rows, err := q.All(ctx)
	ok(t, err)
	equal(t, idsOf(rows), append([]int64{}, want...))
	equal(t, must(q.Count(ctx)), int64(len(want)))
	equal(t, must(q.Exists(ctx)), len(want) > 0)
}

func traced(fn func(context.Context)) *conn.Trace {
	ctx, trace := conn.WithTrace(ctx)
	fn(ctx)
	return trace
}

// race runs fn on n goroutines, and fails the test if one fails.
func race(t testing.TB, n int, fn func(i int) error) {
	t.Helper()
	var wg sync.WaitGroup
	errs := make([]error, n)
	for i := range n {
		wg.Go(func() { errs[i] = fn(i) })
	}
	wg.Wait()
	ok(t, errors.Join(errs...))
}
