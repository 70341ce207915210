package store_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/changelog"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

// hinted returns a table whose view has looked up so many names that it keeps hints.
func hinted(t *testing.T) fixture {
	f := create(t, tabletest.Open(t, servertest.Redis(t)), logins())
	f.apply(f.insert("-5", "Ada"), f.insert("2", "Ken"))
	for range 1001 {
		must(f.view.Reader().Lookup(t.Context(), f.table, f.table.Indexes[0], schema.Row{value.Text("ada")}))
	}
	return f
}

// finds checks the row that a name leads to, and how many round trips and scripts that takes.
func (f fixture) finds(name, want string, trips int, scripted bool) {
	f.t.Helper()
	ctx, trace := conn.WithRecording(f.t.Context(), 8)
	row := must(f.view.Reader().Lookup(ctx, f.table, f.table.Indexes[0], schema.Row{value.Text(name)}))
	isScript := func(words []string) bool { return strings.HasPrefix(words[0], "EVAL") }
	if spell(row) != want || trace.RoundTrips() != trips || slices.ContainsFunc(trace.Recorded(), isScript) != scripted {
		f.t.Errorf("%s gave %q by %q, want %q in %d round trips", name, spell(row), trace.Recorded(), want, trips)
	}
}

func TestAHintIsNeverTrusted(t *testing.T) {
	f := hinted(t)
	f.finds("ADA ", "-5 Ada NULL NULL", 1, false)
	f.finds("ken", "2 Ken NULL NULL", 1, true)
	f.finds("ken", "2 Ken NULL NULL", 1, false)

	f.apply(f.update(-5, set(1, "Lin")), f.update(2, set(1, "Ada"), set(2, "7")))
	f.finds("ken", "", 2, true)
	f.finds("ken", "", 1, true)
	f.finds("ada", "2 Ada 7 NULL", 2, true)
	f.finds("ada", "2 Ada 7 NULL", 1, false)

	f.apply(f.delete(2))
	f.finds("ada", "", 2, true)
}

func TestAHintToADamagedRowHarmsNoOther(t *testing.T) {
	f := hinted(t)
	f.apply(f.update(-5, set(1, "Lin")), f.update(2, set(1, "Ada")))
	f.do("HSET", "login:-5", "login_times", "many")
	f.finds("ada", "2 Ada NULL NULL", 2, true)
	f.do("HDEL", "login:-5", "login_times")
}

func TestAHintedReadKeepsItsSnapshot(t *testing.T) {
	f := hinted(t)
	then := f.view.At(&changelog.Snapshot{})
	ok(t, then.Start(t.Context(), f.table))
	f.apply(f.update(-5, set(1, "Lin")), f.update(2, set(1, "Ada")))
	// The second read has the new hint.
	for range 2 {
		rows, err := store.InFull([]schema.Row{{value.Text("ada")}}, func(names []schema.Row) ([]schema.Row, error) {
			return then.GetLeading(t.Context(), nil, f.table, f.table.Indexes[0], names)
		})
		if got := spell(rows...); err != nil || got != "-5 Ada NULL NULL" {
			t.Errorf("got %q and %v", got, err)
		}
	}
}
