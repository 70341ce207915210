package relkey_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

// These tests are faults that users of other Redis mappers have reported.

type item struct {
	ID     int64   `relkey:"id,pk,auto"`
	Colour *string `relkey:"colour,set"`
	Label  string  `relkey:"label,index"`
	Size   int64   `relkey:"size,score"`
}

func TestRacingInsertsOfOneUniqueValue(t *testing.T) {
	each(t, func(t *testing.T, db *relkey.DB) {
		users := define[User](t, db, "login")
		var won atomic.Int64
		race(t, 50, func(int) error {
			err := users.Insert(ctx, &User{Name: "same"})
			if err == nil {
				won.Add(1)
			} else if errors.Is(err, relkey.ErrDuplicate) {
				return nil
			}
			return err
		})
		equal(t, won.Load(), 1)
		finds(t, users.Query(), 1)
	})
}

func TestLargeIdsStayApart(t *testing.T) {
	each(t, func(t *testing.T, db *relkey.DB) {
		const first = 232787661235170481
		items := define[item](t, db, "item")
		ok(t, items.InsertMany(ctx, []item{{ID: first}, {ID: first + 1}, {ID: first + 2}, {ID: first + 3}}))
		finds(t, items.Where(relkey.Eq("id", first+1)), first+1)
		finds(t, items.Where(relkey.Between("id", first+2, first+2)), first+2)
		finds(t, items.Where(relkey.Gt("id", first), relkey.Lt("id", first+2)), first+1)
		next := item{}
		ok(t, items.Insert(ctx, &next))
		equal(t, next.ID, first+4)
	})
}

func TestNullLeavesItsIndex(t *testing.T) {
	each(t, func(t *testing.T, db *relkey.DB) {
		items := define[item](t, db, "item")
		ok(t, items.InsertMany(ctx, []item{{Colour: new("yellow")}, {Colour: new("")}}))
		must(items.Patch(ctx, 1, relkey.Set("colour", nil)))
		finds(t, items.Where(relkey.Eq("colour", "yellow")))
		finds(t, items.Where(relkey.Eq("colour", "")), 2)
		finds(t, items.Where(relkey.IsNull("colour")), 1)
	})
}

func TestSpecialCharactersMatchExactly(t *testing.T) {
	each(t, func(t *testing.T, db *relkey.DB) {
		items, users := define[item](t, db, "item"), define[User](t, db, "login")
		texts := []string{"a", "A", "a ", "a|b", "a:b", "a,b", "a*", "*", "{a}", "a b", "a\x00", "a\x00b", "%N", "a%", "a_", `a\`, "NULL", ""}
		for _, text := range texts {
			ok(t, items.Insert(ctx, &item{Colour: &text, Label: text}))
			ok(t, users.Insert(ctx, &User{Name: text, Tags: []string{text}}))
		}
		for i, text := range texts {
			id := int64(i + 1)
			finds(t, items.Where(relkey.Eq("colour", text)), id)
			finds(t, items.Where(relkey.Eq("label", text)), id)
			finds(t, users.Where(relkey.HasAny("tags", text)), id)
			equal(t, must(users.By("name").Get(ctx, text)).ID, id)
			var longer []int64
			for j, other := range texts {
				if strings.HasPrefix(other, text) {
					longer = append(longer, int64(j+1))
				}
			}
			finds(t, items.Where(relkey.HasPrefix("label", text)).OrderBy("id"), longer...)
		}
	})
}

func TestReadsDuringUpdates(t *testing.T) {
	for _, layout := range []relkey.Layout{relkey.LayoutColumns, relkey.LayoutJSON, relkey.LayoutHash} {
		each(t, func(t *testing.T, db *relkey.DB) {
			items := define[item](t, db, "item", relkey.WithLayout(layout))
			version := func(id, n int64) *item { return &item{id, new(fmt.Sprint(n % 2)), fmt.Sprint(n), n} }
			for id := range int64(4) {
				ok(t, items.Insert(ctx, version(id+1, 0)))
			}
			race(t, 8, func(worker int) (err error) {
				id := int64(worker/2 + 1)
				for n := int64(1); n <= 25 && err == nil; n++ {
					if worker%2 == 0 {
						err = items.Update(ctx, version(id, n))
					} else {
						err = readWholeRows(items, id)
					}
				}
				return err
			})
		})
	}
}

func readWholeRows(items *relkey.Table[item], id int64) error {
	if row := must(items.Get(ctx, id)); row.Label != fmt.Sprint(row.Size) {
		return fmt.Errorf("half-written: %+v", row)
	}
	for _, row := range must(items.Where(relkey.Eq("colour", "1")).All(ctx)) {
		if *row.Colour != "1" || row.Size%2 != 1 {
			return fmt.Errorf("does not match: %+v", row)
		}
	}
	return nil
}

func TestStaleCopyOfDeletedRow(t *testing.T) {
	each(t, func(t *testing.T, db *relkey.DB) {
		users := define[User](t, db, "login")
		stale := User{Name: "gone"}
		ok(t, users.Insert(ctx, &stale))
		ok(t, users.Delete(ctx, stale.ID))
		fails(t, users.Update(ctx, &stale), relkey.ErrNotFound)
		finds(t, users.Query())
	})
}

func TestParentAndInvalidChild(t *testing.T) {
	each(t, func(t *testing.T, db *relkey.DB) {
		authors, books := define[Author](t, db, "author"), define[Book](t, db, "book")
		err := db.Transact(ctx, func(ctx context.Context) error {
			parent := Author{Name: "a"}
			ok(t, authors.Insert(ctx, &parent))
			ok(t, books.Insert(ctx, &Book{AuthorID: parent.ID}))
			return books.Insert(ctx, &Book{AuthorID: parent.ID + 1})
		})
		fails(t, err, relkey.ErrConstraint, "book")
		finds(t, authors.Query())
		finds(t, books.Query())
	})
}

func TestDeepOffset(t *testing.T) {
	servertest.Each(t, func(t *testing.T, url string) {
		authors := define[Author](t, open(t, url), "author")
		// The embedded engine sorts a whole index for each page of it.
		short, unit := url == "mem:" && !servertest.Long(), 1000
		if short {
			unit = 100
		}
		for range 3 {
			ok(t, authors.InsertMany(ctx, make([]Author, 4*unit)))
		}
		ids := idsOf(must(authors.Query().Offset(8 * unit).Limit(3 * unit).All(ctx)))
		equal(t, []int{len(ids), int(ids[0]), int(ids[len(ids)-1])}, []int{3 * unit, 8*unit + 1, 11 * unit})
		if short {
			return
		}

		// A stream that is left early has not read the table.
		commands := traced(func(ctx context.Context) {
			for _, err := range authors.Query().Rows(ctx) {
				ok(t, err)
				break
			}
		}).Commands()
		if commands > 2000 {
			t.Errorf("one row took %d commands", commands)
		}
		equal(t, must(authors.Query().EveryRow().Delete(ctx)), 12000)
		equal(t, must(authors.Count(ctx)), 0)
	})
}

func TestExpiryWhileNoClientRuns(t *testing.T) {
	for _, url := range []string{servertest.Redis(t), "file:" + t.TempDir() + "/db.resp"} {
		space := relkey.WithNamespace(servertest.Namespace(t))
		first := connect(t, url, space)
		users := define[User](t, first, "login", relkey.WithExpiry())
		ok(t, users.InsertMany(ctx, []User{{Name: "a"}, {Name: "b"}}))
		ok(t, users.Insert(ctx, &User{Name: "c", Tags: []string{"x"}}, relkey.ExpireIn(50*time.Millisecond)))
		ok(t, first.Close())
		time.Sleep(60 * time.Millisecond)

		db := connect(t, url, space)
		users = define[User](t, db, "login")
		fails(t, errOf(users.Get(ctx, 3)), relkey.ErrNotFound)
		finds(t, users.OrderBy("user_id"), 1, 2)
		ok(t, users.Insert(ctx, &User{Name: "c"}))

		equal(t, must(users.Query().EveryRow().Patch(ctx, relkey.ExpireIn(time.Millisecond))), 3)
		// No call is made, so it is the background sweep that removes them.
		servertest.Eventually(t, "the expired rows are swept", func() bool {
			left := redis(t, db, "KEYS", "@login:*")
			return len(left) == 1 && strings.HasSuffix(left[0], "##seq")
		})
	}
}

func TestCascadeRemovesLinksFromBothSides(t *testing.T) {
	each(t, func(t *testing.T, db *relkey.DB) {
		l := newLibrary(t, db)
		ok(t, l.books.Delete(ctx, 2))
		finds(t, l.tagged.Of(2))
		finds(t, l.tagged.Reverse().Of(1), 1)
		equal(t, redis(t, db, "SMEMBERS", "@book_tag:tag_id:1:book_id"), []string{"1"})
		equal(t, redis(t, db, "EXISTS", "@book_tag:book_id:2:tag_id"), []string{"0"})
	})
}

func TestClusterListsEachRowOnce(t *testing.T) {
	authors := define[Author](t, connect(t, servertest.Cluster(t)), "author_"+servertest.Namespace(t))
	rows := make([]Author, 25)
	ok(t, authors.InsertMany(ctx, rows))
	finds(t, authors.OrderBy("id"), idsOf(rows)...)
}
