package relkey_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/relkey/relkey"
)

type library struct {
	authors *relkey.Table[Author]
	books   *relkey.Table[Book]
	tags    *relkey.Table[Tag]
	wrote   *relkey.Relation[Author, Book]
	tagged  *relkey.Relation[Book, Tag]
}

// newLibrary has books 1 and 2 by author 1, and 3 by author 2. Book 1 has tag 1,
// and book 2 tags 1 and 2. Author 3 and tag 3 have no book.
func newLibrary(t *testing.T, db *relkey.DB) library {
	l := library{authors: define[Author](t, db, "author"), books: define[Book](t, db, "book"), tags: define[Tag](t, db, "tag")}
	l.wrote = must(relkey.OneToMany(ctx, l.authors, l.books, "author_id"))
	l.tagged = must(relkey.ManyToMany(ctx, l.books, l.tags, "book_tag", "book_id", "tag_id"))
	ok(t, l.authors.InsertMany(ctx, []Author{{1, "a"}, {2, "b"}, {3, "c"}}))
	ok(t, l.books.InsertMany(ctx, []Book{{1, "x", 1}, {2, "y", 1}, {3, "z", 2}}))
	ok(t, l.tags.InsertMany(ctx, []Tag{{1, "ruby"}, {2, "web"}, {3, "go"}}))
	ok(t, l.tagged.Link(ctx, 1, 1))
	ok(t, l.tagged.Link(ctx, 2, 1, 2))
	return l
}

func TestManyToMany(t *testing.T) {
	each(t, func(t *testing.T, db *relkey.DB) {
		l := newLibrary(t, db)
		books := l.books.OrderBy("id")
		ok(t, l.tagged.Link(ctx, 2, 2, 2))
		fails(t, l.tagged.Link(ctx, 3, 1, 99), relkey.ErrConstraint)
		fails(t, l.tagged.Link(ctx, 3, nil), relkey.ErrConstraint)
		finds(t, l.tagged.Of(3))
		finds(t, l.tagged.Of(2).OrderByDesc("name"), 2, 1)
		finds(t, books.Where(l.tagged.HasNone(1, 2)), 3)
		finds(t, books.Where(l.tagged.HasAll()), 1, 2, 3)
		finds(t, books.Where(l.tagged.HasAny()))
		finds(t, books.Where(l.tagged.HasNone()), 1, 2, 3)
		finds(t, books.Where(l.tagged.HasWhere()), 1, 2)
		finds(t, l.authors.Where(l.wrote.HasWhere(l.tagged.HasAll(2))), 1)
		fails(t, errOf(l.tags.Where(l.tagged.HasAll(1)).All(ctx)), relkey.ErrInvalid, "book")

		ok(t, l.tagged.Reverse().Unlink(ctx, 1, 2, 3, 99))
		finds(t, l.tagged.Of(2), 2)
		equal(t, must(books.Where(l.tagged.HasAny(2)).Delete(ctx)), 1)
		finds(t, books, 1, 3)

		// A second start finds the link table, and notices columns that are swapped.
		must(relkey.ManyToMany(ctx, l.books, l.tags, "book_tag", "book_id", "tag_id"))
		fails(t, errOf(relkey.ManyToMany(ctx, l.books, l.tags, "book_tag", "tag_id", "book_id")), relkey.ErrSchema)
	})
}

func TestOneToMany(t *testing.T) {
	type note struct {
		ID       int64 `relkey:"id,pk"`
		AuthorID int64 `relkey:"author_id,nullzero,ref=author,ondelete=setnull"`
	}
	each(t, func(t *testing.T, db *relkey.DB) {
		l := newLibrary(t, db)
		finds(t, l.wrote.Of(1).OrderByDesc("title"), 2, 1)
		finds(t, l.wrote.Reverse().Of(3), 2)
		equal(t, must(l.wrote.Reverse().Load(ctx, []Book{{ID: 3}, {ID: 9}})), [][]Author{{{2, "b"}}, nil})
		fails(t, l.wrote.Unlink(ctx, 1, 1), relkey.ErrConstraint, "author_id")

		notes := define[note](t, db, "note")
		noted := must(relkey.OneToMany(ctx, l.authors, notes, "author_id"))
		ok(t, notes.InsertMany(ctx, []note{{1, 0}, {2, 0}, {3, 2}}))
		fails(t, noted.Link(ctx, 1, 1, 99), relkey.ErrNotFound, "99")
		fails(t, noted.Link(ctx, 99, 1), relkey.ErrConstraint)
		finds(t, noted.Of(1))
		// NULL in the column must not turn "none of" into no rows.
		finds(t, l.authors.Where(noted.HasNone(1, 3)).OrderBy("id"), 1, 3)
		finds(t, notes.Where(noted.Reverse().HasNone(2)).OrderBy("id"), 1, 2)
		finds(t, notes.Where(relkey.Not(noted.Reverse().HasWhere(relkey.Eq("name", "b")))).OrderBy("id"), 1, 2)

		ok(t, noted.Link(ctx, 1, 1, 2))
		ok(t, noted.Unlink(ctx, 1, 2, 3))
		equal(t, must(notes.OrderBy("id").All(ctx)), []note{{1, 1}, {2, 0}, {3, 2}})
		ok(t, l.authors.Delete(ctx, 1))
		equal(t, must(notes.Get(ctx, 1)), note{1, 0})
		finds(t, l.books.Query(), 3)

		fails(t, errOf(relkey.OneToMany(ctx, l.authors, notes, "nope")), relkey.ErrSchema, "nope")
		fails(t, errOf(relkey.OneToMany(ctx, l.tags, notes, "author_id")), relkey.ErrSchema, "tag")
		fails(t, errOf(relkey.OneToMany[Author](ctx, nil, notes, "author_id")), relkey.ErrInvalid)
	})
}

func TestRestrict(t *testing.T) {
	type loan struct {
		ID     int64 `relkey:"id,pk"`
		BookID int64 `relkey:",ref=book"`
	}
	each(t, func(t *testing.T, db *relkey.DB) {
		l := newLibrary(t, db)
		ok(t, define[loan](t, db, "loan").Insert(ctx, &loan{1, 2}))
		fails(t, l.authors.Delete(ctx, 1), relkey.ErrConstraint, "loan")
		fails(t, l.books.Drop(ctx), relkey.ErrConstraint)
		finds(t, l.tagged.Reverse().Of(1).OrderBy("id"), 1, 2)
	})
}

func TestRelationOfATableToItself(t *testing.T) {
	type person struct {
		Name string  `relkey:"name,pk,nocase"`
		Boss *string `relkey:"boss,nocase,ref=person"`
	}
	each(t, func(t *testing.T, db *relkey.DB) {
		people := define[person](t, db, "person")
		ada, bob, cyd := person{"Ada", nil}, person{"Bob", new("ada")}, person{"Cyd", new("ADA")}
		ok(t, people.InsertMany(ctx, []person{ada, bob, cyd}))
		leads := must(relkey.OneToMany(ctx, people, people, "boss"))
		follows := must(relkey.ManyToMany(ctx, people, people, "follow", "follower", "followed"))
		ok(t, follows.Link(ctx, "ada", "bob", "CYD"))
		equal(t, must(leads.Load(ctx, []person{ada, bob})), [][]person{{bob, cyd}, nil})
		equal(t, must(leads.Reverse().Load(ctx, []person{ada, bob})), [][]person{nil, {ada}})
		equal(t, must(follows.Load(ctx, []person{ada, bob, ada})), [][]person{{bob, cyd}, nil, {bob, cyd}})
		equal(t, must(follows.Reverse().Of("bob").All(ctx)), []person{ada})
		equal(t, must(follows.Of("bob").All(ctx)), []person{})
		equal(t, must(people.Where(leads.HasWhere(relkey.Eq("name", "cyd"))).All(ctx)), []person{ada})
	})
}

func TestLoadTakesAFixedNumberOfRoundTrips(t *testing.T) {
	each(t, func(t *testing.T, db *relkey.DB) {
		l := newLibrary(t, db)
		authors, books, tags := make([]Author, 300), make([]Book, 600), make([]Tag, 300)
		ok(t, l.authors.InsertMany(ctx, authors))
		for i := range books {
			books[i].AuthorID, tags[i/2].Name = authors[i/2].ID, fmt.Sprint(i)
		}
		ok(t, l.books.InsertMany(ctx, books))
		ok(t, l.tags.InsertMany(ctx, tags))
		for i, book := range books[:100] {
			ok(t, l.tagged.Link(ctx, book.ID, tags[i].ID, tags[i+1].ID))
		}
		for name, load := range map[string]func(ctx context.Context, n int){
			"children": func(ctx context.Context, n int) {
				equal(t, must(l.wrote.Load(ctx, authors[:n]))[n-1], books[2*n-2:2*n])
			},
			"parents": func(ctx context.Context, n int) {
				equal(t, must(l.wrote.Reverse().Load(ctx, books[:n]))[n-1], authors[n/2-1:n/2])
			},
			"links": func(ctx context.Context, n int) { equal(t, must(l.tagged.Load(ctx, books[:n]))[n-1], tags[n-1:n+1]) },
		} {
			trips := func(n int) int {
				load(ctx, n)
				return traced(func(ctx context.Context) { load(ctx, n) }).RoundTrips()
			}
			// Many rows with long text take one more, for a sample of their sizes.
			if few, many := trips(2), trips(100); many > few+1 || many > 4 || few > 4 {
				t.Errorf("%s: %d round trips for 2 rows, %d for 100", name, few, many)
			}
		}
	}, relkey.WithoutFullScans())
}
