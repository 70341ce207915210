package relkey_test

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

// walkPages follows the cursors to the last page and back to the first.
func walkPages[T any](t *testing.T, q relkey.Query[T], size int, want []int64) {
	t.Helper()
	pages := slices.Collect(slices.Chunk(want, size))
	page := must(q.Page(ctx, size, ""))
	visit := func(i int) {
		t.Helper()
		equal(t, idsOf(page.Rows), pages[i])
		equal(t, [2]bool{page.Prev != "", page.Next != ""}, [2]bool{i > 0, i < len(pages)-1})
	}
	for i := range pages {
		if visit(i); page.Next != "" {
			page = must(q.Page(ctx, size, page.Next))
		}
	}
	for i := len(pages) - 2; i >= 0; i-- {
		page = must(q.Page(ctx, size, page.Prev))
		visit(i)
	}
}

type sample struct {
	ID    int64    `relkey:"id,pk,auto"`
	Score *int     `relkey:"score,score"`
	Rank  int      `relkey:"rank,index"`
	Word  *string  `relkey:"word,set"`
	Tags  []string `relkey:"tags,set"`
}

func randomSamples(r *rand.Rand) []sample {
	rows := make([]sample, 60)
	for i := range rows {
		rows[i].Rank = r.IntN(6)
		if r.IntN(4) > 0 {
			rows[i].Score = new(r.IntN(6))
		}
		if r.IntN(4) > 0 {
			rows[i].Word = new(fmt.Sprint("w", r.IntN(3), r.IntN(2)))
		}
		for range r.IntN(4) {
			rows[i].Tags = append(rows[i].Tags, fmt.Sprint(r.IntN(4)))
		}
	}
	return rows
}

// truth is three-valued: AND is min, OR is max and NOT is minus.
type truth int

func holds(b bool) truth {
	if b {
		return 1
	}
	return -1
}

func unlessNull[V any](p *V, test func(V) bool) truth {
	if p == nil {
		return 0
	}
	return holds(test(*p))
}

type model func(sample) truth

func randomCondition(r *rand.Rand, depth int) (relkey.Condition, model) {
	if choice := r.IntN(5); depth > 0 && choice < 3 {
		a, f := randomCondition(r, depth-1)
		b, g := randomCondition(r, depth-1)
		return []relkey.Condition{relkey.And(a, b), relkey.Or(a, b), relkey.Not(a)}[choice],
			func(s sample) truth { return []truth{min(f(s), g(s)), max(f(s), g(s)), -f(s)}[choice] }
	}
	n, m := r.IntN(6), r.IntN(6)
	score := func(test func(int) bool) model { return func(s sample) truth { return unlessNull(s.Score, test) } }
	word := func(test func(string) bool) model { return func(s sample) truth { return unlessNull(s.Word, test) } }
	has := func(s sample, tag int) bool { return slices.Contains(s.Tags, fmt.Sprint(tag)) }
	leaves := []struct {
		relkey.Condition
		model
	}{
		{relkey.Eq("score", n), score(func(v int) bool { return v == n })},
		{relkey.Ne("score", n), score(func(v int) bool { return v != n })},
		{relkey.Lt("score", n), score(func(v int) bool { return v < n })},
		{relkey.Ge("score", float64(n)+0.5), score(func(v int) bool { return v > n })},
		{relkey.Between("score", n, m), score(func(v int) bool { return v >= n && v <= m })},
		{relkey.IsNull("score"), func(s sample) truth { return holds(s.Score == nil) }},
		{relkey.Ne("word", (*string)(nil)), func(s sample) truth { return holds(s.Word != nil) }},
		{relkey.In("score", n, nil), func(s sample) truth { return holds(s.Score == nil || *s.Score == n) }},
		{relkey.In("rank", []int{n, m}), func(s sample) truth { return holds(s.Rank == n || s.Rank == m) }},
		{relkey.In("rank"), func(sample) truth { return -1 }},
		{relkey.And(), func(sample) truth { return 1 }},
		{relkey.Le("rank", n), func(s sample) truth { return holds(s.Rank <= n) }},
		{relkey.Gt("rank", fmt.Sprint(n)), func(s sample) truth { return holds(s.Rank > n) }},
		{relkey.Eq("word", "w10"), word(func(v string) bool { return v == "w10" })},
		{relkey.HasPrefix("word", "w2"), word(func(v string) bool { return strings.HasPrefix(v, "w2") })},
		{relkey.HasAll("tags", n, m), func(s sample) truth { return holds(has(s, n) && has(s, m)) }},
		{relkey.HasAny("tags", n, m), func(s sample) truth { return holds(has(s, n) || has(s, m)) }},
		{relkey.HasNone("tags", n, m), func(s sample) truth { return holds(!has(s, n) && !has(s, m)) }},
	}
	leaf := leaves[r.IntN(len(leaves))]
	return leaf.Condition, leaf.model
}

// Many of these conditions differ only in values or nesting, so this also shows
// that no query gets another's cached plan.
func TestConditionsAgreeWithAModel(t *testing.T) {
	servertest.Each(t, func(t *testing.T, url string) {
		r, conditions := rand.New(rand.NewPCG(1, 2)), 300
		if url == "mem:" && !servertest.Long() {
			conditions = 50
		}
		samples, rows := define[sample](t, open(t, url), "sample"), randomSamples(r)
		ok(t, samples.InsertMany(ctx, rows))
		for range conditions {
			condition, model := randomCondition(r, 3)
			want := slices.DeleteFunc(slices.Clone(rows), func(s sample) bool { return model(s) != 1 })
			finds(t, samples.Where(condition).OrderBy("id"), idsOf(want)...)
			row := rows[r.IntN(len(rows))]
			if _, err := samples.Patch(ctx, row.ID, relkey.If(condition)); model(row) == 1 {
				ok(t, err)
			} else {
				fails(t, err, relkey.ErrConflict)
			}
		}
	})
}

func TestPagesFollowEveryOrder(t *testing.T) {
	each(t, func(t *testing.T, db *relkey.DB) {
		samples, rows := define[sample](t, db, "sample"), randomSamples(rand.New(rand.NewPCG(3, 4)))
		ok(t, samples.InsertMany(ctx, rows))
		score := func(s sample) int { return *cmp.Or(s.Score, new(-1)) }
		word := func(s sample) string { return *cmp.Or(s.Word, new("")) }
		for _, c := range []struct {
			query relkey.Query[sample]
			order func(a, b sample) int
		}{
			{samples.OrderBy("score"), func(a, b sample) int { return cmp.Or(score(a)-score(b), int(a.ID-b.ID)) }},
			{samples.OrderByDesc("score"), func(a, b sample) int { return cmp.Or(score(b)-score(a), int(b.ID-a.ID)) }},
			{samples.OrderByDesc("rank"), func(a, b sample) int { return cmp.Or(b.Rank-a.Rank, int(b.ID-a.ID)) }},
			{samples.OrderByDesc("word").OrderBy("rank"), func(a, b sample) int {
				return cmp.Or(cmp.Compare(word(b), word(a)), a.Rank-b.Rank, int(a.ID-b.ID))
			}},
			{samples.OrderBy("rank").OrderByDesc("ID"), func(a, b sample) int { return cmp.Or(a.Rank-b.Rank, int(b.ID-a.ID)) }},
		} {
			want := idsOf(slices.SortedFunc(slices.Values(rows), c.order))
			walkPages(t, c.query, 7, want)
			walkPages(t, c.query, 20, want)
			finds(t, c.query.Offset(0).Limit(9), want[:9]...)
			finds(t, c.query.Offset(55), want[55:]...)
		}
	})
}

func TestCursors(t *testing.T) {
	each(t, func(t *testing.T, db *relkey.DB) {
		authors, tags := define[Author](t, db, "author"), define[Tag](t, db, "tag")
		equal(t, must(authors.Query().Page(ctx, 2, "")), relkey.Page[Author]{Rows: []Author{}})
		ok(t, authors.InsertMany(ctx, make([]Author, 4)))
		next := must(authors.Query().Page(ctx, 2, "")).Next
		for _, cursor := range []string{"x", "!!", next[1:], next + "A", next[:len(next)-2]} {
			fails(t, errOf(authors.Query().Page(ctx, 2, cursor)), relkey.ErrInvalid, "cursor")
		}
		fails(t, errOf(authors.OrderByDesc("id").Page(ctx, 2, next)), relkey.ErrInvalid, "cursor")
		fails(t, errOf(tags.Query().Page(ctx, 2, next)), relkey.ErrInvalid, "cursor")

		// The cursor outlives its own row, and an emptied last page still leads back.
		ok(t, authors.Delete(ctx, 2))
		equal(t, idsOf(must(authors.Query().Page(ctx, 2, next)).Rows), []int64{3, 4})
		must(authors.Where(relkey.Gt("id", 2)).Delete(ctx))
		empty := must(authors.Query().Page(ctx, 2, next))
		equal(t, len(empty.Rows)+len(empty.Next), 0)
		equal(t, must(authors.Query().Page(ctx, 2, empty.Prev)), relkey.Page[Author]{Rows: []Author{{ID: 1}}})

		runSQL(t, db, "CREATE TABLE keyless (n BIGINT NOT NULL)", "INSERT INTO keyless VALUES (2), (1), (1), (1), (3)")
		walkPages(t, must(relkey.Bind[struct{ N int64 }](ctx, db, "keyless")).OrderBy("n"), 2, []int64{1, 1, 1, 2, 3})
	})
}

func TestNearest(t *testing.T) {
	type place struct {
		ID   int64         `relkey:"id,pk,auto"`
		At   *relkey.Point `relkey:"at,geo"`
		Open bool
	}
	each(t, func(t *testing.T, db *relkey.DB) {
		r, here := rand.New(rand.NewPCG(5, 6)), relkey.Point{Lon: 179.99, Lat: 39.9}
		places, rows := define[place](t, db, "place"), make([]place, 80)
		for i := range rows[5:] {
			rows[i] = place{0, &relkey.Point{Lon: math.Remainder(179.5+r.Float64(), 360), Lat: 39.5 + r.Float64()}, r.IntN(2) == 0}
		}
		rows[79].Open = true
		ok(t, places.InsertMany(ctx, rows))
		rows = slices.DeleteFunc(rows, func(p place) bool { return p.At == nil || !p.Open })
		slices.SortFunc(rows, func(a, b place) int { return cmp.Compare(here.Distance(*a.At), here.Distance(*b.At)) })
		equal(t, len(must(places.Query().Nearest("at", here).Limit(5).All(ctx))), 5)
		nearest := places.Where(relkey.Eq("open", true)).Nearest("at", here)
		finds(t, nearest.Where(relkey.Within("at", here, here.Distance(*rows[9].At))), idsOf(rows[:10])...)
		// With no radius, a filter that few rows meet makes the search read them all.
		equal(t, must(nearest.AllowFullScan().Limit(5).All(ctx)), rows[:5])
		walkPages(t, nearest.AllowFullScan(), 10, idsOf(rows))

		fails(t, places.Insert(ctx, &place{At: &relkey.Point{Lon: 39.9, Lat: 116.4}}), relkey.ErrInvalid, "latitude")
		fails(t, errOf(places.Query().Nearest("at", relkey.Point{Lat: 116}).All(ctx)), relkey.ErrInvalid, "latitude")
		fails(t, errOf(places.Where(relkey.Within("at", here, math.NaN())).All(ctx)), relkey.ErrInvalid)
	}, relkey.WithoutFullScans())
}

func TestQueriesAreValues(t *testing.T) {
	each(t, func(t *testing.T, db *relkey.DB) {
		l := newLibrary(t, db)
		base := l.books.Where(relkey.Gt("id", 0)).Where(relkey.Lt("id", 9)).Where(relkey.Ne("id", 8)).OrderBy("author_id")
		up, down := base.Where(relkey.Le("id", 2)).OrderBy("id"), base.Where(relkey.Ge("id", 1)).OrderByDesc("id")
		finds(t, up, 1, 2)
		finds(t, down, 2, 1, 3)
		finds(t, down.Limit(0))
		fails(t, errOf(down.Offset(3).First(ctx)), relkey.ErrNotFound)
	})
}

func TestRank(t *testing.T) {
	each(t, func(t *testing.T, db *relkey.DB) {
		samples := define[sample](t, db, "sample")
		ok(t, samples.InsertMany(ctx, []sample{{Score: new(101)}, {Score: new(100)}, {Score: new(100)}, {Score: new(99)}, {}}))
		for i, want := range []int64{1, 2, 2, 4} {
			equal(t, must(samples.RankDesc(ctx, i+1, "score")), want)
			equal(t, must(samples.Rank(ctx, 4-i, "score")), want)
		}
		fails(t, errOf(samples.Rank(ctx, 5, "score")), relkey.ErrNotFound)
		fails(t, errOf(samples.Rank(ctx, 1, "rank")), relkey.ErrSchema, "score index")
	})
}

func TestStreamsHoldNoRowsAndEndWithTheirContext(t *testing.T) {
	each(t, func(t *testing.T, db *relkey.DB) {
		authors := define[Author](t, db, "author")
		ok(t, authors.InsertMany(ctx, slices.Repeat([]Author{{Name: strings.Repeat("x", 200)}}, 2000)))
		fails(t, errOf(authors.OrderBy("name").All(ctx)), relkey.ErrLimit)
		cancellable, cancel := context.WithCancel(ctx)
		defer cancel()
		var count int
		var last error
		for _, last = range authors.Query().Rows(cancellable) {
			if count++; count == 1900 {
				cancel()
			}
		}
		fails(t, last, context.Canceled)
		equal(t, count, 1901)
	}, relkey.WithMemoryLimit(100<<10))
}
