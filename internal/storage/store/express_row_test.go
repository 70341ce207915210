package store_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

func (f fixture) updateNamed(name string, set ...store.Assignment) store.Op {
	return store.Op{Kind: store.Update, Table: f.table, By: f.table.Indexes[0], Key: schema.Row{value.Text(name)}, Set: set, Return: true}
}

// The lane gives way silently, so only its packed reply shows that it works.
func TestTheExpressLaneAnswersWithPackedRows(t *testing.T) {
	servertest.Each(t, func(t *testing.T, url string) {
		f := create(t, tabletest.Open(t, url), logins())
		f.apply(f.insert("NULL", "Ada", "1"))
		ctx, trace := conn.WithRecording(t.Context(), 8)
		again := func(want string) {
			t.Helper()
			sent := trace.Recorded()
			if got := tabletest.Do(t, f.db, sent[len(sent)-1]...); !slices.Equal(got, []string{want}) {
				t.Errorf("got %q, want %q", got, want)
			}
		}
		must(f.view.Reader().Lookup(ctx, f.table, f.table.Indexes[0], schema.Row{value.Text("ada")}))
		again("\x02\x01\x03\x01\xff1Ada1")
		must(f.view.Writer().Apply(ctx, f.updateNamed("ADA", add(2, 5), set(3, "2021-01-01"))))
		again("\x04\x01\x03\x02\x131Ada112021-01-01 00:00:00")
		f.answers("11", "ZSCORE", "login:#login_times", "1")
	})
}

func TestRowsOfAnyLengthComeBack(t *testing.T) {
	servertest.Each(t, func(t *testing.T, url string) {
		def := logins()
		def.Columns = append(def.Columns, schema.Column{Name: "note", Type: value.Type{Base: value.TypeBlob}})
		f := create(t, tabletest.Open(t, url), def)
		f.apply(f.insert("NULL", "a"))
		for _, size := range []int{0, 1, 128, 254, 255, 256} {
			note := strings.Repeat("\xff", size)
			written := f.apply(f.updateNamed("a", store.Assignment{Column: 4, Value: value.Bytes(note)}))[0].Row
			read := must(f.view.Reader().Lookup(t.Context(), f.table, f.table.Indexes[0], schema.Row{value.Text("a")}))
			if want := "1 a NULL NULL " + note; spell(written) != want || spell(read) != want {
				t.Errorf("%d bytes came back as %q and %q", size, spell(written), spell(read))
			}
		}
	})
}

// Calls that are shared mix updates of one row with misses, refusals and damage.
func TestJoinedUpdatesSucceedAndFailApart(t *testing.T) {
	const callers, rounds = 48, 12
	f := create(t, tabletest.Open(t, servertest.Redis(t)), logins())
	f.apply(f.insert("NULL", "hot", "0"), f.insert("NULL", "null"), f.insert("NULL", "vast", "9007199254740992"))
	f.do("RPUSH", "login:name:list:user_id", "x")
	defer f.do("DEL", "login:name:list:user_id")
	counts := make([]int64, callers*rounds)
	race(callers, func(caller int) {
		for n := caller * rounds; n < (caller+1)*rounds; n++ {
			login := func(name string) (store.Result, error) {
				results, err := f.view.Writer().Apply(t.Context(), f.updateNamed(name, add(2, 1), set(3, fmt.Sprintf("2021-01-01 00:00:%02d", n%60))))
				return append(results, store.Result{})[0], err
			}
			if hot, err := login("hot"); err == nil {
				counts[n] = hot.Row[2].Int64()
			}
			name := []string{"nobody", "null", "vast", "list"}[(caller+n)%4]
			got, err := login(name)
			if !map[string]bool{
				"nobody": err == nil && got.Outcome == store.Missing, "null": err == nil && got.Row != nil && got.Row[2].IsNull(),
				"vast": errors.Is(err, fault.ErrInvalid), "list": errors.Is(err, fault.ErrDamaged),
			}[name] {
				t.Errorf("%s: got %+v and %v", name, got, err)
			}
		}
	})
	slices.Sort(counts)
	if counts[0] != 1 || len(slices.Compact(counts)) != callers*rounds {
		t.Errorf("the callers did not each get a count of their own: %v", counts)
	}
	f.answers(strconv.Itoa(callers*rounds), "ZSCORE", "login:#login_times", "1")
}

func TestTermsReachEveryColumnOfAWideTable(t *testing.T) {
	servertest.Each(t, func(t *testing.T, url string) {
		def := logins()
		for i := len(def.Columns); i < 130; i++ {
			def.Columns = append(def.Columns, schema.Column{Name: "c" + strconv.Itoa(i), Type: integer})
		}
		f := create(t, tabletest.Open(t, url), def)
		f.apply(f.insert("NULL", "a"))
		op := f.updateNamed("a", set(62, "1"), set(63, "2"), set(129, "3"), add(129, 4))
		op.If = []store.Condition{{Column: 127}}
		if row := f.apply(op)[0].Row; spell(schema.Pick(row, []int{62, 63, 64, 129})) != "1 2 NULL 7" {
			t.Errorf("got %s", spell(row))
		}
		if op.If[0].Column = 129; f.apply(op)[0].Outcome != store.Unmatched {
			t.Error("a condition on the last column was not checked")
		}
	})
}

// The script of such a parent names its children too, and so starts with more revisions.
func TestPlainUpdatesOfAParentThatCascades(t *testing.T) {
	cascading := schema.Definition{
		Name: "post", PrimaryKey: []string{"id"}, Columns: []schema.Column{{Name: "id", Type: integer}, {Name: "user_id", Type: integer}},
		ForeignKeys: []schema.ForeignKey{{Columns: []string{"user_id"}, Parent: "login", OnUpdate: schema.Cascade}},
	}
	expiring := cascading.Clone()
	expiring.Name, expiring.Options.Expires, expiring.ForeignKeys[0].OnUpdate = "session", true, schema.Restrict
	servertest.Each(t, func(t *testing.T, url string) {
		for _, children := range [][]schema.Definition{{cascading}, {expiring}, {cascading, expiring}} {
			f := create(t, tabletest.Open(t, url), append([]schema.Definition{logins()}, children...)...)
			f.apply(f.insert("NULL", "a"))
			// The lane leaves a sum on NULL to the ordinary code.
			f.apply(f.update(1, add(2, 1)))
			f.apply(f.update(1, set(2, "4")))
			f.apply(f.updateNamed("a", add(2, 1)))
			f.has("1 a 5 NULL")
		}
	})
}

// The lanes have locals for each column and index, and Lua limits their number.
func TestTheWidestTablesThatTheLanesTake(t *testing.T) {
	eachLayout(t, func(t *testing.T, url string, def schema.Definition) {
		cells := []string{"NULL", "a", "1", "2020-01-01"}
		for i := len(def.Columns); i < 48; i++ {
			name := "c" + strconv.Itoa(i)
			def.Columns, cells = append(def.Columns, schema.Column{Name: name, Type: integer}), append(cells, strconv.Itoa(i))
			if len(def.Indexes) < 32 {
				def.Indexes = append(def.Indexes, schema.IndexDef{Kind: schema.Score, Columns: []string{name}})
			}
		}
		f := create(t, tabletest.Open(t, url), def)
		f.apply(f.insert(cells...))
		if row := f.apply(f.updateNamed("a", add(32, 1), add(47, 1)))[0].Row; spell(schema.Pick(row, []int{31, 32, 47})) != "31 33 48" {
			t.Errorf("got %s", spell(row))
		}
	})
}

func TestSmallSumsInColumnsOfAnyRange(t *testing.T) {
	servertest.Each(t, func(t *testing.T, url string) {
		def := logins()
		def.Columns = append(def.Columns,
			schema.Column{Name: "unsigned", Type: value.Type{Base: value.TypeBigInt, Unsigned: true}},
			schema.Column{Name: "wide", Type: value.Type{Base: value.TypeDecimal, Length: 65}})
		f := create(t, tabletest.Open(t, url), def)
		f.apply(f.insert("1", "a", "NULL", "NULL", "1", "1"))
		f.apply(f.update(1, add(4, 1), add(5, -3)))
		f.has("1 a NULL NULL 2 -2")
	})
}
