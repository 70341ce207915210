package relkey_test

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

// runSQL runs statements, and returns the rows of the last with their values joined by |.
func runSQL(t *testing.T, db *relkey.DB, statements ...string) (rows []string) {
	t.Helper()
	session := frontend.NewEngine((*core.DB)(db)).Session()
	defer session.Close()
	for _, statement := range statements {
		result, err := session.Run(ctx, script.Text(statement))
		ok(t, err)
		rows = nil
		for row, err := result.Next(); err != io.EOF; row, err = result.Next() { //nolint:errorlint // Next returns it bare.
			ok(t, err)
			var texts []string
			for _, v := range row {
				texts = append(texts, v.String())
			}
			rows = append(rows, strings.Join(texts, "|"))
		}
		result.Close()
	}
	return rows
}

func day(year int, month time.Month, d int) time.Time {
	return time.Date(year, month, d, 0, 0, 0, 0, time.UTC)
}

func explains[T any](t *testing.T, q relkey.Query[T], word string) {
	t.Helper()
	if plan := must(q.Explain(ctx)); !strings.Contains(strings.ToLower(plan), word) {
		t.Fatalf("the plan lacks %q:\n%s", word, plan)
	}
}

func TestLogins(t *testing.T) {
	each(t, func(t *testing.T, db *relkey.DB) {
		users := define[User](t, db, "login", relkey.WithLayout(relkey.LayoutColumns))
		ok(t, users.InsertMany(ctx, []User{
			{Name: "fk", Logins: 5, Seen: day(2013, 9, 26)},
			{Name: "zhangsan", Logins: 1, Seen: day(2013, 9, 25)},
			{Name: "zhaokuangyin", Logins: 2, Seen: day(2013, 9, 1)},
		}))
		equal(t, redis(t, db, "GET", "@login:1:name"), []string{"fk"})
		equal(t, redis(t, db, "GET", "@login:name:fk:user_id"), []string{"1"})
		most, recent := users.OrderByDesc("login_times").Limit(10), users.OrderByDesc("last_login_time").Limit(10)
		finds(t, most, 1, 3, 2)
		finds(t, recent, 1, 2, 3)

		login := func(name string) error {
			return errOf(users.By("name").Patch(ctx, name, relkey.Add("login_times", 1), relkey.Set("last_login_time", time.Now())))
		}
		fails(t, login("nobody"), relkey.ErrNotFound, "login", "nobody")
		ok(t, login("zhangsan"))
		ok(t, login("zhangsan"))
		finds(t, most, 1, 2, 3)
		finds(t, recent, 2, 1, 3)
		equal(t, redis(t, db, "ZSCORE", "@login:#login_times", "2"), []string{"3"})

		// The cost follows the limit, not the table.
		cost := func() int { return traced(func(ctx context.Context) { must(most.Limit(3).All(ctx)) }).Commands() }
		small := cost()
		more := make([]User, 500)
		for i := range more {
			more[i].Name = fmt.Sprint("user", i)
		}
		ok(t, users.InsertMany(ctx, more))
		equal(t, cost(), small)
	}, relkey.WithoutFullScans())
}

func TestThreeLayouts(t *testing.T) {
	type user struct {
		ID                      int64  `relkey:"id,pk,auto"`
		Username                string `relkey:"username,unique"`
		Password, Name, Surname string
	}
	for _, layout := range []relkey.Layout{relkey.LayoutColumns, relkey.LayoutJSON, relkey.LayoutHash} {
		t.Run(string(layout), func(t *testing.T) {
			each(t, func(t *testing.T, db *relkey.DB) {
				users := define[user](t, db, "user", relkey.WithLayout(layout))
				rows := []user{{0, "1", "p", "One", "A"}, {0, "second", "q", "Two", "B"}, {0, "a:b", "", "Three", "C"}}
				ok(t, users.InsertMany(ctx, rows))
				for i, row := range rows {
					equal(t, must(users.Get(ctx, i+1)), row)
					equal(t, must(users.By("username").Get(ctx, row.Username)), row)
				}
				type name struct{ Surname, Name string }
				names := must(relkey.Bind[name](ctx, db, "user"))
				equal(t, must(names.Get(ctx, 2)), name{"B", "Two"})
				equal(t, must(names.By("username").Get(ctx, "a:b")), name{"C", "Three"})

				fails(t, users.Insert(ctx, &user{Username: "second"}), relkey.ErrDuplicate, "username")
				equal(t, must(users.Count(ctx)), 3)
				ok(t, users.Delete(ctx, 2))
				for key, content := range tabletest.Dump(t, (*core.DB)(db)) {
					if strings.Contains(key, "user:2") || strings.Contains(fmt.Sprint(key, content), "second") {
						t.Errorf("%s is left", key)
					}
				}
				equal(t, must(users.Count(ctx)), 2)
				again := user{Username: "second"}
				ok(t, users.Insert(ctx, &again))
				equal(t, again.ID, 4)

				again.Username = "renamed"
				ok(t, users.Update(ctx, &again))
				ok(t, users.Insert(ctx, &user{Username: "second"}))

				race(t, 40, func(i int) error { return users.Insert(ctx, &user{Username: fmt.Sprint("racer", i)}) })
				all := idsOf(must(users.OrderBy("id").All(ctx)))
				equal(t, len(slices.Compact(slices.Clone(all))), 44)
				finds(t, users.Query().Offset(20).Limit(20), all[20:40]...)
				finds(t, users.OrderByDesc("id").Offset(42).Limit(20), 3, 1)
				walkPages(t, users.Query(), 20, all)
			})
		})
	}
}

func TestBooksAndTagsInTwoTables(t *testing.T) {
	type book struct {
		ID           int64 `relkey:"id,pk"`
		Name, Author string
	}
	type tag struct {
		Tagname string
		BookID  int64
	}
	each(t, func(t *testing.T, db *relkey.DB) {
		books, tags := define[book](t, db, "book"), define[tag](t, db, "tag", relkey.WithLayout(relkey.LayoutLink))
		ok(t, books.InsertMany(ctx, []book{{ID: 1}, {ID: 2}, {ID: 3}}))
		ok(t, tags.InsertMany(ctx, []tag{{"ruby", 1}, {"ruby", 2}, {"web", 2}, {"erlang", 3}}))
		tagged := must(relkey.OneToMany(ctx, books, tags, "book_id"))
		has := func(names ...string) relkey.Condition { return tagged.HasWhere(relkey.In("tagname", names)) }

		both, only, either := books.Where(has("ruby"), has("web")), books.Where(has("ruby"), relkey.Not(has("web"))), books.Where(has("ruby", "web"))
		finds(t, both, 2)
		finds(t, only, 1)
		finds(t, either.OrderBy("id"), 1, 2)
		explains(t, both, "intersect")
		explains(t, only, "difference")
		explains(t, either, "union")
		equal(t, must(tagged.Load(ctx, []book{{ID: 2}})), [][]tag{{{"ruby", 2}, {"web", 2}}})
	}, relkey.WithoutFullScans())
}

func TestBooksAndTagsInThreeTables(t *testing.T) {
	type book struct {
		BookID  int64
		Name    string
		AddTime int64
	}
	type tag struct {
		TagID   int64
		TagName string
	}
	each(t, func(t *testing.T, db *relkey.DB) {
		runSQL(t, db,
			"CREATE TABLE `book` (`book_id` int(11) NOT NULL AUTO_INCREMENT, `name` varchar(100) NOT NULL, `add_time` int(11) NOT NULL, "+
				"PRIMARY KEY (`book_id`)) ENGINE=InnoDB CHARSET=utf8 COMMENT='图书 relkey: keys=named layout=columns'",
			"CREATE TABLE tag (tag_id int(11) PRIMARY KEY, tag_name varchar(40) NOT NULL UNIQUE) CHARSET=utf8",
			"CREATE TABLE tag_book (tag_id int(11) NOT NULL, book_id int(11) NOT NULL, KEY (tag_id), KEY (book_id))",
			"INSERT INTO tag VALUES (1, 'PHP'), (2, 'ruby'), (3, 'mysql'), (4, 'database'), (5, 'web')",
			"INSERT INTO book VALUES (5, 'PHP 入门', UNIX_TIMESTAMP()), (6, '红宝石', 0), (7, '数据库', 0), (8, '元编程', 0), (9, '网页', 0), (10, '网站', 0)")
		books, tags := must(relkey.Bind[book](ctx, db, "book")), must(relkey.Bind[tag](ctx, db, "tag"))
		tagged := must(relkey.ManyToMany(ctx, books, tags, "tag_book", "book_id", "tag_id"))
		for id, linked := range map[int][]int{1: {5}, 2: {6, 8}, 3: {7}, 4: {7}, 5: {5, 9, 10}} {
			ok(t, tagged.Reverse().Link(ctx, id, linked))
		}
		equal(t, runSQL(t, db, "SELECT COUNT(*) FROM tag_book"), []string{"8"})
		equal(t, redis(t, db, "GET", "@book:book_id:6:name"), []string{"红宝石"})

		named := func(name string) relkey.Condition { return tagged.HasWhere(relkey.Eq("tag_name", name)) }
		byID := books.OrderBy("book_id")
		finds(t, tags.Where(tagged.Reverse().HasWhere(relkey.Eq("name", "数据库"))).OrderBy("tag_id"), 3, 4)
		finds(t, byID.Where(named("ruby")), 6, 8)
		finds(t, byID.Where(named("database"), named("mysql")), 7)
		finds(t, byID.Where(relkey.Or(named("php"), named("mysql"))), 5, 7)
		finds(t, byID.Where(named("web"), relkey.Not(named("php"))), 9, 10)
		finds(t, byID.Where(tagged.HasAll(4, 3)), 7)
		finds(t, byID.Where(tagged.HasAny(1, 3)), 5, 7)
		finds(t, byID.Where(tagged.HasAll(5), tagged.HasNone(1)), 9, 10)

		// A pair that SQL has repeated counts once, and is unlinked whole.
		runSQL(t, db, "INSERT INTO tag_book VALUES (3, 7)")
		equal(t, idsOf(must(tagged.Load(ctx, []book{{BookID: 7}}))[0]), []int64{3, 4})
		ok(t, tagged.Unlink(ctx, 7, 3))
		finds(t, tagged.Of(7), 4)

		// The audit at the end would find a temporary key.
		many := make([]book, 600)
		for i := range many {
			many[i].AddTime = int64(1000 - i)
		}
		ok(t, books.InsertMany(ctx, many))
		ids := idsOf(many)
		ok(t, tagged.Reverse().Link(ctx, 2, ids))
		ok(t, tagged.Reverse().Link(ctx, 5, ids[100:]))
		slices.Reverse(ids)
		walkPages(t, books.Where(tagged.HasAll(2, 5)).OrderBy("add_time"), 200, ids[:500])
	})
}

func TestRoundTrips(t *testing.T) {
	for _, layout := range []relkey.Layout{relkey.LayoutColumns, relkey.LayoutJSON, relkey.LayoutHash} {
		each(t, func(t *testing.T, db *relkey.DB) {
			users := define[User](t, db, "login", relkey.WithLayout(layout))
			byName := users.By("name")
			var user User
			calls := []func(context.Context) error{
				func(ctx context.Context) error { user = User{Name: "a"}; return users.Insert(ctx, &user) },
				func(ctx context.Context) error { return errOf(users.Get(ctx, user.ID)) },
				func(ctx context.Context) error { return errOf(byName.Get(ctx, "a")) },
				func(ctx context.Context) error { return errOf(users.GetMany(ctx, user.ID, user.ID)) },
				func(ctx context.Context) error { return errOf(byName.GetMany(ctx, "a", "b")) },
				func(ctx context.Context) error { user.Logins++; return users.Update(ctx, &user) },
				func(ctx context.Context) error {
					return users.Update(ctx, &user, relkey.If(relkey.Eq("login_times", 1)))
				},
				func(ctx context.Context) error { return errOf(byName.Patch(ctx, "a", relkey.Add("login_times", 1))) },
				func(ctx context.Context) error { return errOf(byName.Upsert(ctx, &User{Name: "b"})) },
				func(ctx context.Context) error { return errOf(byName.Upsert(ctx, &User{Name: "b", Logins: 2})) },
				func(ctx context.Context) error { return users.Delete(ctx, user.ID) },
				func(ctx context.Context) error { return byName.Delete(ctx, "b") },
				func(ctx context.Context) error {
					return users.InsertMany(ctx, []User{{Name: fmt.Sprint(user.ID)}, {Name: fmt.Sprint(-user.ID)}})
				},
			}
			// The first pass loads the scripts.
			for pass := range 2 {
				for i, call := range calls {
					if trips := traced(func(ctx context.Context) { ok(t, call(ctx)) }).RoundTrips(); pass == 1 && trips != 1 {
						t.Errorf("layout %s: call %d took %d round trips", layout, i, trips)
					}
				}
			}
		})
	}
}
