package relation_test

import (
	"context"
	"iter"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
	pt "github.com/relkey/relkey/pattern/internal/patterntest"
	"github.com/relkey/relkey/pattern/relation"
)

func TestMain(m *testing.M) { servertest.Main(m) }

// open returns a relation with links written as "from>to".
func open(t *testing.T, db *relkey.DB, kind relation.Kind, links string) *relation.Relation {
	t.Helper()
	r := pt.Must(relation.New(db, "r"+strconv.Itoa(int(kind)), relation.Options{Kind: kind}))
	for link := range strings.FieldsSeq(links) {
		from, to, _ := strings.Cut(link, ">")
		pt.Equal(t, pt.Must(r.Add(t.Context(), from, to)), true)
	}
	return r
}

func sorted(ids iter.Seq2[string, error]) string {
	return strings.Join(slices.Sorted(slices.Values(pt.Must(pt.Collect(ids)))), " ")
}

func TestBothDirectionsAndSetAlgebra(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		defer pt.Purge(t, db)
		ctx, r := t.Context(), open(t, db, relation.Follows, "a>b a>c a>d b>a b>c b>e")
		pt.OneTrip(t, func(ctx context.Context) { pt.Equal(t, pt.Must(r.Add(ctx, "a", "b")), false) })
		pt.Equal(t, pt.Must(r.To("c").Count(ctx)), 2)
		pt.Equal(t, pt.Must(r.Has(ctx, "c", "a")), false)
		pt.Equal(t, pt.Must(r.From("a").Contains(ctx, "e", "d")), []bool{false, true})
		page := pt.Must(r.From("a").Page(ctx, 1, 5))
		pt.Equal(t, []string{page[0].ID, page[1].ID}, []string{"c", "b"})
		pt.Equal(t, time.Since(page[0].Since).Abs() < time.Hour, true)
		pt.Equal(t, sorted(r.From("a").Intersect(ctx, r.From("b"))), "c")
		pt.Equal(t, sorted(r.From("a").Intersect(ctx, r.To("a"))), "b")
		pt.Equal(t, sorted(r.From("a").Union(ctx, r.From("b"))), "a b c d e")
		pt.Equal(t, sorted(r.From("a").Except(ctx, r.From("b"))), "b d")
		for id, err := range r.From("a").Union(ctx, r.From("b")) {
			pt.OK(t, err)
			pt.Equal(t, id, "d")
			break
		}
		pt.Equal(t, pt.Must(r.Remove(ctx, "a", "c")), true)
		pt.Equal(t, pt.Must(r.Remove(ctx, "a", "c")), false)
		pt.Equal(t, pt.Must(r.To("c").Contains(ctx, "a", "b")), []bool{false, true})
	})
}

func TestSuggestions(t *testing.T) {
	type list = []relation.Suggestion
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		defer pt.Purge(t, db)
		ctx, friends := t.Context(), open(t, db, relation.Friends, "a>b c>a b>c b>d d>c e>b f>c")
		blocks := open(t, db, relation.Follows, "e>a")
		pt.Equal(t, pt.Must(friends.Add(ctx, "b", "a")), false)
		pt.Equal(t, pt.Must(friends.Suggest(ctx, "a", 9)), list{{"d", 2}, {"e", 1}, {"f", 1}})
		pt.Equal(t, pt.Must(friends.Suggest(ctx, "a", 2, blocks.To("a"))), list{{"d", 2}, {"f", 1}})
		pt.Equal(t, len(pt.Must(friends.Suggest(ctx, "nobody", 9))), 0)

		// Post 1 is not user 1.
		likes := open(t, db, relation.Likes, "1>7 2>7 3>7 2>1 3>1 2>2 4>9")
		pt.Equal(t, pt.Must(likes.Suggest(ctx, "1", 9)), list{{"1", 2}, {"2", 1}})
	})
}

func TestTheDirectionsAgreeAfterRaces(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		ctx, ids := t.Context(), []string{"a", "a:b", "{a}", "from"}
		for _, kind := range []relation.Kind{relation.Follows, relation.Friends} {
			r := open(t, db, kind, "")
			pt.Race(64, func(i int) {
				from, to := ids[i%4], ids[(i%4+1+i%3)%4]
				pt.Must(r.Add(ctx, from, to))
				if i%2 == 0 {
					pt.Must(r.Remove(ctx, to, from))
				}
			})
			for _, from := range ids {
				for _, to := range ids {
					pt.Equal(t, pt.Must(r.To(to).Contains(ctx, from))[0], pt.Must(r.Has(ctx, from, to)))
				}
			}
			for _, id := range ids {
				pt.OK(t, r.From(id).Clear(ctx))
			}
			// Only the Kind is left.
			pt.Equal(t, len(pt.Keys(t, db)), 1)
			pt.Purge(t, db)
		}
	})
}

func TestLargeSetsAreWalkedInPages(t *testing.T) {
	ctx, db := t.Context(), pt.Redis(t)
	r := open(t, db, relation.Likes, "")
	pt.Race(50, func(i int) {
		for fan := i; fan < 2500; fan += 50 {
			pt.Must(r.Add(ctx, strconv.Itoa(fan), "hit"))
			if fan%2 == 0 {
				pt.Must(r.Add(ctx, strconv.Itoa(fan), "other"))
			}
		}
	})
	pt.Equal(t, len(pt.Must(pt.Collect(r.To("hit").Intersect(ctx, r.To("other"))))), 1250)
	pt.OK(t, r.To("other").Clear(ctx))
	seen := 0
	for link, err := range r.To("hit").All(ctx) {
		pt.OK(t, err)
		if seen++; seen%100 == 0 {
			pt.Must(r.Remove(ctx, link.ID, "hit"))
		}
	}
	pt.Equal(t, seen, 2500)
	pt.OK(t, r.To("hit").Clear(ctx))
}

func TestRefusals(t *testing.T) {
	ctx := t.Context()
	db, fill := pt.Full(t)
	pt.Invalid(t, pt.Err(relation.New(db, "r", relation.Options{})), "Kind")
	r := open(t, db, relation.Follows, "a>b")
	pt.Invalid(t, pt.Err(r.Add(ctx, "a", "a")), "from and to")
	pt.Invalid(t, pt.Err(r.Add(ctx, "a", "")), "to")
	pt.Invalid(t, pt.Err(r.Suggest(ctx, "a", 0)), "limit")
	pt.Invalid(t, pt.Err(pt.Collect(r.From("a").Except(ctx, relation.Set{}))), "Set")
	pt.EachKeyDamaged(t, db, func() error { return pt.Err(r.Remove(ctx, "a", "b")) })
	pt.OK(t, r.From("a").Clear(ctx))

	pt.Must(r.Add(ctx, "a", "b"))
	for _, key := range pt.Keys(t, db) {
		if !strings.HasSuffix(key, ":a") && !strings.HasSuffix(key, ":b") {
			continue
		}
		pt.Do(t, db, "ZREMRANGEBYRANK", key, "0", "-1")
		pt.Do(t, db, "ZADD", key, "1", "z")
	}
	add := func() error { return pt.Err(r.Add(ctx, "a", "b")) }
	pt.EachKeyDamaged(t, db, add)
	fill()
	pt.RefusedWhole(t, db, add)
	pt.Purge(t, db)
}
