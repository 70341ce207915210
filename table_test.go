package relkey_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

func TestUpsertChangesOnlyTheRowWithItsKey(t *testing.T) {
	each(t, func(t *testing.T, db *relkey.DB) {
		accounts := define[account](t, db, "account")
		byOwner := accounts.By("owner")
		for _, row := range []account{{0, "a", 1}, {5, "b", 2}} {
			equal(t, must(accounts.Upsert(ctx, &row)), true)
		}
		fails(t, errOf(accounts.Upsert(ctx, &account{9, "a", 3})), relkey.ErrDuplicate, "index owner")
		fails(t, errOf(accounts.Upsert(ctx, &account{0, "a", 3})), relkey.ErrDuplicate, "index owner")
		fails(t, errOf(accounts.Upsert(ctx, &account{5, "a", 3})), relkey.ErrDuplicate, "index owner")
		fails(t, errOf(byOwner.Upsert(ctx, &account{5, "c", 3})), relkey.ErrDuplicate, "PRIMARY")
		fails(t, errOf(byOwner.Upsert(ctx, &account{Owner: "a"}, relkey.Set("owner", "z"))), relkey.ErrInvalid, "owner")
		fails(t, errOf(byOwner.Upsert(ctx, &account{Owner: "a"}, relkey.If(relkey.Eq("balance", 0)))), relkey.ErrConflict)
		equal(t, must(accounts.OrderBy("id").All(ctx)), []account{{1, "a", 1}, {5, "b", 2}})

		row := account{5, "a", 4}
		equal(t, must(byOwner.Upsert(ctx, &row)), false)
		equal(t, row, account{1, "a", 4})
		race(t, 20, func(int) error { return errOf(byOwner.Upsert(ctx, &account{0, "hits", 1}, relkey.Add("balance", 1))) })
		equal(t, must(byOwner.Get(ctx, "hits")).Balance, 20)
	})
}

func TestIf(t *testing.T) {
	each(t, func(t *testing.T, db *relkey.DB) {
		accounts := newAccounts(t, db, 5)
		var taken atomic.Int64
		race(t, 12, func(int) error {
			_, err := accounts.Patch(ctx, 1, relkey.If(relkey.Ge("balance", 2)), relkey.Add("balance", -2))
			if err == nil {
				taken.Add(1)
			} else if errors.Is(err, relkey.ErrConflict) {
				return nil
			}
			return err
		})
		equal(t, []int64{taken.Load(), must(accounts.Get(ctx, 1)).Balance}, []int64{2, 1})
		rich := relkey.If(relkey.Gt("balance", 100))
		fails(t, accounts.Delete(ctx, 2, rich), relkey.ErrNotFound)
		fails(t, errOf(accounts.Upsert(ctx, &account{ID: 1}, rich)), relkey.ErrConflict)
		equal(t, must(accounts.Upsert(ctx, &account{ID: 2}, rich)), true)

		l := newLibrary(t, db)
		fails(t, l.books.Delete(ctx, 1, relkey.If(l.tagged.HasNone(3))), relkey.ErrUnsupported)
		ok(t, l.tags.Delete(ctx, 1, relkey.If(relkey.Eq("name", "RUBY"))))
	})
}

func TestKeysOfSeveralColumns(t *testing.T) {
	type seat struct {
		Row    string `relkey:",pk"`
		Number int    `relkey:",pk"`
		Guest  string
		Night  int
	}
	each(t, func(t *testing.T, db *relkey.DB) {
		seats := define[seat](t, db, "seat", relkey.WithUnique("guest", "night"))
		a, b := seat{"A", 1, "ada", 1}, seat{"B", 1, "ada", 2}
		ok(t, seats.InsertMany(ctx, []seat{a, b}))
		equal(t, must(seats.By("night", "guest").Get(ctx, relkey.Key{2, "ada"})), b)
		equal(t, must(seats.GetMany(ctx, []relkey.Key{{"B", 1}, {"B", 2}}, relkey.Key{"A", 1})), []*seat{&b, nil, &a})
		ok(t, seats.By("number", "row").Delete(ctx, relkey.Key{1, "A"}))
		fails(t, errOf(seats.Get(ctx, relkey.Key{"A", 1})), relkey.ErrNotFound, "row, number")
		fails(t, errOf(seats.Get(ctx, "B")), relkey.ErrInvalid, "row, number")
		fails(t, errOf(seats.By("guest", "guest").Get(ctx, relkey.Key{"ada", "ada"})), relkey.ErrSchema)
	})
}

func TestInsertManyIsAllOrNothing(t *testing.T) {
	each(t, func(t *testing.T, db *relkey.DB) {
		users := define[User](t, db, "login")
		rows := []User{{Name: "a"}, {Name: "b"}, {Name: "a"}}
		fails(t, users.InsertMany(ctx, rows), relkey.ErrDuplicate, "rows[2]")
		fails(t, users.InsertMany(ctx, []User{{}, {Name: "\xff"}}), relkey.ErrInvalid, "rows[1]", "UTF-8")
		fails(t, users.InsertMany(ctx, make([]User, 10_001)), relkey.ErrDuplicate, "rows[1]")
		ok(t, users.InsertMany(ctx, nil))
		equal(t, idsOf(rows), []int64{0, 0, 0})
		finds(t, users.Query())
	})
}

func TestMisuseIsRefusedAndChangesNothing(t *testing.T) {
	each(t, func(t *testing.T, db *relkey.DB) {
		users := define[User](t, db, "login")
		user := User{Name: "abc", Logins: 1}
		ok(t, users.Insert(ctx, &user))
		patch := func(c relkey.Clause) error { return errOf(users.Patch(ctx, 1, relkey.Add("login_times", 1), c)) }
		remove := func(c relkey.Condition) error { return errOf(users.Where(c).Delete(ctx)) }
		deep := relkey.Eq("user_id", 1)
		for range 100_000 {
			deep = relkey.Not(deep)
		}
		for i, err := range []error{
			users.Insert(ctx, nil), users.Update(ctx, nil), errOf(users.Upsert(ctx, nil)),
			users.Insert(ctx, &User{}, relkey.Set("name", "x")), users.Delete(ctx, 1, relkey.Only("name")),
			users.Delete(ctx, "1abc"), users.Delete(ctx, user), users.Delete(ctx, []int{1}), users.Delete(ctx, relkey.Key{}),
			users.By("name").Delete(ctx, 0),
			patch(relkey.Clause{}), patch(relkey.Only("name")), patch(relkey.ExpireIn(-1)), patch(relkey.Set("login_times", 1.5)),
			patch(relkey.Set("name", user)), patch(relkey.Set("name", func() {})), patch(relkey.Set("last_login_time", 5)),
			patch(relkey.Set("last_login_time", "soon")), patch(relkey.Add("name", "x")), patch(relkey.Add("login_times", nil)),
			patch(relkey.Add("login_times", 0.5)), patch(relkey.Add("login_times", math.NaN())),
			patch(relkey.Add("login_times", int64(math.MaxInt64))), patch(relkey.Set("tags", "x")),
			remove(relkey.Eq("name", 0)), remove(relkey.Condition{}), remove(relkey.Not(relkey.Condition{})),
			remove(relkey.HasNone("name", "x")), remove(relkey.HasNone("tags", nil)), remove(relkey.HasPrefix("user_id", "1")),
			remove(relkey.Within("name", relkey.Point{}, 1)), remove(new(relkey.Relation[User, User]).HasNone(1)),
			errOf(users.Query().Delete(ctx)), errOf(users.Query().Limit(1).Offset(1).Delete(ctx)),
			errOf(users.Query().Limit(1).Patch(ctx, relkey.If(relkey.Eq("name", "abc")))),
			errOf(users.Query().Limit(-1).All(ctx)), errOf(users.Query().Limit(-1).Count(ctx)), errOf(users.Query().Offset(-1).Exists(ctx)),
			errOf(users.Query().Page(ctx, 0, "")), errOf(users.Query().Limit(1).Page(ctx, 1, "")),
			errOf(relkey.Query[User]{}.All(ctx)), errOf(new(relkey.Table[User]).Get(ctx, 1)), new(relkey.Relation[User, User]).Link(ctx, 1, 1),
			db.Transact(ctx, nil), errOf(relkey.Open(ctx, "mem:", relkey.Option{}, relkey.WithCache(-1))),
		} {
			if !errors.Is(err, relkey.ErrInvalid) {
				t.Errorf("call %d: got %v", i, err)
			}
		}
		fails(t, remove(deep), relkey.ErrLimit)
		fails(t, remove(relkey.HasNone("nope")), relkey.ErrSchema, "nope")
		fails(t, remove(relkey.HasAll("nope")), relkey.ErrSchema, "nope")
		fails(t, patch(relkey.Set("Logins", 1)), relkey.ErrSchema, "login_times")
		fails(t, patch(relkey.Set("name", nil)), relkey.ErrConstraint, "name")
		fails(t, users.By("login_times").Delete(ctx, 1), relkey.ErrSchema, "unique")
		fails(t, users.By().Delete(ctx, 1), relkey.ErrSchema, "unique")
		fails(t, users.Delete(ctx, nil), relkey.ErrNotFound)
		fails(t, users.Delete(ctx, 1.5), relkey.ErrNotFound)
		equal(t, must(users.Query().All(ctx)), []User{user})
	})
}

func TestEveryCallHonoursItsContextAndIsReported(t *testing.T) {
	var events []relkey.Event
	db := open(t, servertest.Redis(t), relkey.WithCache(1<<20), relkey.WithHook(func(_ context.Context, e relkey.Event) { events = append(events, e) }))
	l := newLibrary(t, db)
	books, some := l.books, l.books.Where(relkey.Eq("id", 1))
	must(books.Cached().Get(ctx, 1))
	ended, cancel := context.WithCancel(ctx)
	cancel()
	events = nil
	var streamed error
	for _, streamed = range some.Rows(ended) {
		break
	}
	errs := []error{
		streamed, errOf(books.Cached().Get(ended, 1)), errOf(books.GetMany(ended)), books.Insert(ended, &Book{}), books.InsertMany(ended, nil),
		books.Update(ended, &Book{}), errOf(books.Patch(ended, 1)), errOf(books.Upsert(ended, &Book{})), books.Delete(ended, 1),
		errOf(books.TTL(ended, 1)), errOf(books.Rank(ended, 1, "id")), l.tags.Truncate(ended), l.tags.Drop(ended),
		errOf(some.All(ended)), errOf(some.First(ended)), errOf(some.Count(ended)), errOf(some.Exists(ended)), errOf(some.Page(ended, 1, "")),
		errOf(some.Explain(ended)), errOf(some.Patch(ended)), errOf(some.Delete(ended)),
		l.tagged.Link(ended, 1, 1), l.tagged.Unlink(ended, 1, 1), errOf(l.tagged.Load(ended, nil)),
		errOf(relkey.Define[User](ended, db, "login")), db.Transact(ended, func(context.Context) error { return nil }),
	}
	var operations []string
	for i, e := range events {
		fails(t, errs[i], context.Canceled)
		equal(t, e.Err, errs[i])
		operations = append(operations, e.Operation)
	}
	equal(t, operations, strings.Fields(`Rows Get GetMany Insert InsertMany Update Patch Upsert Delete TTL Rank Truncate Drop
		All First Count Exists Page Explain Query.Patch Query.Delete Link Unlink Load Define Transact`))

	start := time.Now()
	must(books.Get(ctx, 1))
	e := events[len(events)-1]
	equal(t, []any{e.Table, e.RoundTrips, e.Err, e.Start.Before(start), e.Duration > 0}, []any{"book", 1, nil, false, true})
}

func TestALostReplyIsNotSentAgain(t *testing.T) {
	proxy := servertest.StartProxy(t, servertest.Redis(t))
	accounts := newAccounts(t, open(t, proxy.URL), 0)
	must(accounts.Patch(ctx, 1, relkey.Add("balance", 1)))
	proxy.CutAfter("1234567")
	fails(t, errOf(accounts.Patch(ctx, 1, relkey.Add("balance", 1234567))), relkey.ErrOutcomeUnknown)
	equal(t, must(accounts.Get(ctx, 1)).Balance, 1234568)
}

func TestOpenOptions(t *testing.T) {
	server := servertest.StartRedis(t)
	admin := connect(t, server.URL)
	redis(t, admin, "ACL", "SETUSER", "app", "on", ">secret", "~*", "&*", "+@all")
	as := func(password string) relkey.Option {
		return relkey.WithCredentials(func(context.Context) (string, string, error) { return "app", password, nil })
	}
	db := connect(t, "redis://"+server.Addr+"/3", as("secret"), relkey.WithDialTimeout(time.Minute), relkey.WithIOTimeout(time.Minute))
	equal(t, redis(t, db, "ACL", "WHOAMI"), []string{"app"})
	newAccounts(t, db, 1)
	equal(t, slices.Concat(redis(t, db, "EXISTS", "account:1"), redis(t, admin, "EXISTS", "account:1")), []string{"1", "0"})
	if _, err := relkey.Open(ctx, server.URL, as("mistaken")); err == nil || strings.Contains(err.Error(), "mistaken") {
		t.Errorf("got %v", err)
	}
}
