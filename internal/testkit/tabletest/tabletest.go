// Package tabletest opens databases for tests, and checks at the end that their
// keys are exactly what their rows call for.
package tabletest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

// Open opens a database in a namespace of its own, and audits it when the test ends.
func Open(t testing.TB, url string) *core.DB {
	t.Helper()
	db := Connect(t, url, servertest.Namespace(t))
	t.Cleanup(func() {
		if !t.Failed() {
			Audit(t, db)
		}
	})
	return db
}

// Connect opens a database that is closed, but not audited, when the test ends. So that no test depends
// on when a load ends, its tables are resident only if the URL or RELKEY_RESIDENT asks for that.
func Connect(t testing.TB, url, namespace string) *core.DB {
	t.Helper()
	db, err := core.Open(t.Context(), url, core.Options{Namespace: namespace, OneShot: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// Reporter is the part of testing.TB that a property test's T has too.
type Reporter interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must[T any](v T, err error) func(Reporter) T {
	return func(t Reporter) T {
		t.Helper()
		if err != nil {
			t.Fatalf("%v", err)
		}
		return v
	}
}

// Do sends one command and returns its reply as a flat list of texts.
func Do(t Reporter, db *core.DB, words ...string) []string {
	t.Helper()
	c := db.Conn()
	cmd := c.B().Arbitrary(words[0]).Keys(words[1:min(2, len(words))]...).Args(words[min(2, len(words)):]...).Build()
	reply := must(c.Write(context.Background(), cmd))(t)
	if reply.IsNil() {
		return nil
	}
	return flatten(must(reply.ToAny())(t))
}

func flatten(reply any) []string {
	var out []string
	switch reply := reply.(type) {
	case []any:
		for _, item := range reply {
			out = append(out, flatten(item)...)
		}
	case map[string]any:
		for _, field := range slices.Sorted(maps.Keys(reply)) {
			out = append(append(out, field), flatten(reply[field])...)
		}
	case float64:
		out = append(out, strconv.FormatFloat(reply, 'f', -1, 64))
	default:
		out = append(out, fmt.Sprint(reply))
	}
	return out
}

// Rows returns all rows of a table, in key order.
func Rows(t Reporter, db *core.DB, name string) (rows []schema.Row) {
	t.Helper()
	ctx := context.Background()
	must(0, db.Catalog().Do(ctx, func(v *store.View) error {
		table, err := v.Table(name)
		rows = nil
		if err != nil {
			return err
		}
		for page, err := range v.Reader().Walk(ctx, table) {
			if err != nil {
				return err
			}
			rows = append(rows, page...)
		}
		if k := v.Keys(table); table.Partitioned() {
			slices.SortFunc(rows, func(a, b schema.Row) int {
				return strings.Compare(k.Member(table.Primary, a), k.Member(table.Primary, b))
			})
		}
		return nil
	}))(t)
	return rows
}
