package relkey_test

import (
	"strings"
	"testing"

	"github.com/relkey/relkey"
)

func TestBitmapTag(t *testing.T) {
	type post struct {
		ID   int64    `relkey:"id,pk"`
		Tags []string `relkey:"tags,bitmap"`
	}
	type named struct {
		Name string `relkey:"name,pk"`
		Kind int    `relkey:"kind,bitmap"`
	}
	each(t, func(t *testing.T, db *relkey.DB) {
		posts := define[post](t, db, "post")
		ok(t, posts.InsertMany(ctx, []post{{-1, []string{"go", "sql"}}, {7, []string{"go"}}, {120_034, []string{"sql", "go", "go"}}}))
		equal(t, redis(t, db, "ZRANGE", "@post:#bits:tags:sql", "0", "-1"), []string{"-1", "12"})
		equal(t, redis(t, db, "GETBIT", "@post:#bits:tags:sql:12", "34"), []string{"1"})
		equal(t, redis(t, db, "GETBIT", "@post:#bits:tags:sql:-1", "9999"), []string{"1"})
		both := posts.Where(relkey.HasAll("tags", "go", "sql"))
		finds(t, both.OrderByDesc("id"), 120_034, -1)
		finds(t, posts.Where(relkey.HasAny("tags", "go"), relkey.HasNone("tags", "sql")), 7)
		if plan := must(both.Explain(ctx)); !strings.Contains(plan, "Bitmap intersection") {
			t.Errorf("the plan is\n%s", plan)
		}
		equal(t, must(both.Delete(ctx)), 2)
		equal(t, redis(t, db, "EXISTS", "@post:#bits:tags:sql", "@post:#bits:tags:go:12"), []string{"0"})
		fails(t, defineErr[named](db, "named"), relkey.ErrInvalid, "one integer")
	})
}

func TestBitmapOnARelation(t *testing.T) {
	each(t, func(t *testing.T, db *relkey.DB) {
		l := newLibrary(t, db)
		relate := func(options ...relkey.TableOption) error {
			return errOf(relkey.ManyToMany(ctx, l.books, l.tags, "book_tag", "book_id", "tag_id", options...))
		}
		fails(t, relate(relkey.WithExpiry()), relkey.ErrInvalid, "define the link table first")
		fails(t, relate(relkey.WithBitmap("tag_id")), relkey.ErrSchema, "no bitmap index", "WithMigration")
		ok(t, relate(relkey.WithBitmap("tag_id"), relkey.WithMigration()))
		ok(t, l.tagged.Link(ctx, 3, 1, 2))
		both := l.books.Where(l.tagged.HasAll(1, 2)).OrderBy("id")
		finds(t, both, 2, 3)
		if plan := must(both.Explain(ctx)); !strings.Contains(plan, "Bitmap intersection") {
			t.Errorf("the plan is\n%s", plan)
		}
		equal(t, must(l.books.Where(relkey.Eq("id", 2)).Delete(ctx)), 1)
		finds(t, both, 3)
	})
}
