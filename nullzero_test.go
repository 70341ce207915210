package relkey_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

type tally struct {
	ID      int64     `relkey:"id,pk"`
	Plain   int64     `relkey:",nullzero"`
	Indexed int64     `relkey:",nullzero,index"`
	Scored  int64     `relkey:",nullzero,score"`
	Price   float64   `relkey:",nullzero,type=decimal(8,2)"`
	Ratio   float64   `relkey:",nullzero"`
	Name    string    `relkey:",nullzero"`
	Seen    time.Time `relkey:",nullzero"`
	Tags    []string  `relkey:",nullzero,set"`
}

var tallyNumbers = []string{"plain", "indexed", "scored", "price", "ratio"}

func tallyOf(id, n int64) tally {
	return tally{ID: id, Plain: n, Indexed: n, Scored: n, Price: float64(n), Ratio: float64(n)}
}

func TestAddOnNullzero(t *testing.T) {
	each(t, func(t *testing.T, db *relkey.DB) {
		table := define[tally](t, db, "t")
		ok(t, table.Insert(ctx, &tally{ID: 1}))
		for _, column := range tallyNumbers {
			patch := func(ctx context.Context, n int) error { return errOf(table.Patch(ctx, 1, relkey.Add(column, n))) }
			for _, add := range []func(int) error{
				func(n int) error { return patch(ctx, n) },
				func(n int) error { return db.Transact(ctx, func(ctx context.Context) error { return patch(ctx, n) }) },
				func(n int) error { return errOf(table.Query().EveryRow().Patch(ctx, relkey.Add(column, n))) },
			} {
				ok(t, add(-10))
				finds(t, table.Where(relkey.Eq(column, -10)), 1)
				ok(t, add(10))
				finds(t, table.Where(relkey.IsNull(column)), 1)
			}
		}
		must(table.Patch(ctx, 1, relkey.Add("scored", 1)))
		trace := traced(func(ctx context.Context) {
			race(t, 20, func(int) error { return errOf(table.Patch(ctx, 1, relkey.Add("scored", 1))) })
		})
		equal(t, trace.RoundTrips(), 20)
		equal(t, must(table.Get(ctx, 1)), tally{ID: 1, Scored: 21})
	})
}

// newTallies stores -3, 0, 0, 7 and 0 under the ids 1 to 5. SQL writes the middle zero, so it is not NULL.
func newTallies(t *testing.T, db *relkey.DB) *relkey.Table[tally] {
	table := define[tally](t, db, "t")
	last := tallyOf(4, 7)
	last.Name, last.Seen, last.Tags = "b", day(2026, 1, 1), []string{"x"}
	ok(t, table.InsertMany(ctx, []tally{tallyOf(1, -3), {ID: 2}, last, {ID: 5}}))
	runSQL(t, db, "INSERT INTO t (id, plain, indexed, scored, price, ratio, name) VALUES (3, 0, 0, 0, 0, 0, '')")
	return table
}

func TestConditionsOnNullzero(t *testing.T) {
	table := newTallies(t, open(t, servertest.Redis(t)))
	all := []int64{1, 2, 3, 4, 5}
	check := func(c relkey.Condition, want ...int64) {
		t.Helper()
		finds(t, table.Where(c).OrderBy("id"), want...)
		others := slices.DeleteFunc(slices.Clone(all), func(id int64) bool { return slices.Contains(want, id) })
		finds(t, table.Where(relkey.Not(c)).OrderBy("id"), others...)
		for _, id := range all {
			_, err := table.Patch(ctx, id, relkey.If(c), relkey.Set("id", id))
			equal(t, err == nil, slices.Contains(want, id))
		}
	}
	for _, column := range tallyNumbers {
		check(relkey.Lt(column, 5), 1, 2, 3, 5)
		check(relkey.Lt(column, 0), 1)
		check(relkey.Ge(column, 0), 2, 3, 4, 5)
		check(relkey.Between(column, -1, 1), 2, 3, 5)
		check(relkey.Eq(column, 0), 2, 3, 5)
		check(relkey.Eq(column, "0"), 2, 3, 5)
		check(relkey.Ne(column, 7), 1, 2, 3, 5)
		check(relkey.In(column, 0, 7), 2, 3, 4, 5)
		check(relkey.In(column, -3, 7), 1, 4)
	}
	check(relkey.Lt("name", "a"), 1, 2, 3, 5)
	check(relkey.HasPrefix("name", ""), all...)
	check(relkey.HasPrefix("name", "b"), 4)
	check(relkey.Lt("seen", day(2000, 1, 1)), 1, 2, 3, 5)
	check(relkey.HasAny("tags", "x"), 4)
}

func TestOrderOnNullzero(t *testing.T) {
	db := open(t, servertest.Redis(t))
	table := newTallies(t, db)
	pages := func(q relkey.Query[tally], want ...int64) {
		t.Helper()
		page := must(q.Page(ctx, 1, ""))
		forward := idsOf(page.Rows)
		for page.Next != "" {
			page = must(q.Page(ctx, 1, page.Next))
			forward = append(forward, idsOf(page.Rows)...)
		}
		backward := idsOf(page.Rows)
		for page.Prev != "" {
			page = must(q.Page(ctx, 1, page.Prev))
			backward = append(idsOf(page.Rows), backward...)
		}
		equal(t, [][]int64{forward, backward}, [][]int64{want, want})
	}
	for _, column := range tallyNumbers {
		finds(t, table.OrderBy(column).OrderBy("id"), 1, 2, 3, 5, 4)
		pages(table.OrderBy(column), 1, 2, 3, 5, 4)
		pages(table.OrderByDesc(column), 4, 5, 3, 2, 1)
	}
	pages(table.OrderBy("name"), 1, 2, 3, 5, 4)

	// Cursors outlive the rows that decide whether the index has the right order.
	q := table.OrderBy("indexed")
	afterNegative := must(q.Page(ctx, 1, "")).Next
	equal(t, must(q.Limit(1).Delete(ctx)), 1)
	ok(t, table.Delete(ctx, 3))
	equal(t, idsOf(must(q.Page(ctx, 9, afterNegative)).Rows), []int64{2, 5, 4})
	strict := define[tally](t, connect(t, servertest.Redis(t), sameNamespace(db), relkey.WithoutFullScans()), "t")
	finds(t, strict.OrderByDesc("indexed").Limit(1), 4)
	finds(t, strict.Where(relkey.Eq("indexed", 0)).OrderBy("id"), 2, 5)
	afterNull := must(q.Page(ctx, 1, "")).Next
	ok(t, table.Insert(ctx, new(tallyOf(6, -1))))
	equal(t, idsOf(must(q.Page(ctx, 9, afterNull)).Rows), []int64{5, 4})
}

func TestRankOnNullzero(t *testing.T) {
	table := newTallies(t, open(t, servertest.Redis(t), relkey.WithoutFullScans()))
	var up, down []int64
	for id := 1; id <= 5; id++ {
		up = append(up, must(table.Rank(ctx, id, "scored")))
		down = append(down, must(table.RankDesc(ctx, id, "scored")))
	}
	equal(t, [][]int64{up, down}, [][]int64{{1, 2, 2, 5, 2}, {5, 2, 2, 1, 2}})
	fails(t, errOf(table.Rank(ctx, 9, "scored")), relkey.ErrNotFound)
	fails(t, errOf(table.Rank(ctx, 1, "plain")), relkey.ErrSchema)
}

func TestEmptyConditionsNeedEveryRow(t *testing.T) {
	db := open(t, "mem:")
	table := newTallies(t, db)
	none := relkey.In("id")
	for _, c := range []relkey.Condition{
		relkey.HasPrefix("name", ""),
		relkey.Ge("name", ""),
		relkey.HasAll("tags"),
		relkey.HasNone("tags"),
		relkey.Or(relkey.Eq("id", 1), relkey.HasPrefix("name", "")),
		relkey.Not(relkey.Or(none, none)),
		relkey.Not(relkey.And(none, relkey.Eq("id", 1))),
		relkey.Not(relkey.In("plain")),
		relkey.Not(relkey.Not(relkey.HasPrefix("name", ""))),
	} {
		fails(t, errOf(table.Where(c).Delete(ctx)), relkey.ErrInvalid, "EveryRow")
		fails(t, errOf(table.Where(c).Patch(ctx, relkey.Set("plain", 1))), relkey.ErrInvalid, "EveryRow")
	}
	equal(t, must(table.Where(relkey.HasPrefix("name", ""), relkey.Eq("id", 1)).Delete(ctx)), 1)
	equal(t, must(table.Where(relkey.HasPrefix("name", "")).EveryRow().Delete(ctx)), 4)

	l := newLibrary(t, db)
	unrelated := relkey.Not(l.tagged.HasWhere(relkey.Or()))
	for _, c := range []relkey.Condition{l.tagged.HasNone(), l.tagged.HasAll(), unrelated} {
		fails(t, errOf(l.books.Where(c).Delete(ctx)), relkey.ErrInvalid, "EveryRow")
	}
	places := define[keyed[*relkey.Point]](t, db, "place")
	fails(t, errOf(places.Query().Nearest("field", relkey.Point{}).Delete(ctx)), relkey.ErrInvalid, "EveryRow")
}
