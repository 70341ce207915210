package relkey_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/relkey/relkey"
	_ "github.com/relkey/relkey/embedded"
)

type User struct {
	ID     int64     `relkey:"user_id,pk,auto"`
	Name   string    `relkey:"name,unique"`
	Logins int64     `relkey:"login_times,score"`
	Seen   time.Time `relkey:"last_login_time,score"`
	Tags   []string  `relkey:"tags,set"`
}

// check and must keep the examples short. A program handles its errors.
func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[V any](v V, err error) V {
	check(err)
	return v
}

// exampleUsers returns a table of three users in a new in-memory database.
func exampleUsers(ctx context.Context, options ...relkey.Option) (*relkey.DB, *relkey.Table[User]) {
	db := must(relkey.Open(ctx, "mem:", options...))
	users := must(relkey.Define[User](ctx, db, "login"))
	check(users.InsertMany(ctx, []User{
		{Name: "ada", Logins: 5, Tags: []string{"admin", "editor"}},
		{Name: "bob", Logins: 1, Tags: []string{"editor"}},
		{Name: "cyd", Logins: 2},
	}))
	return db, users
}

func Example() {
	ctx := context.Background()
	db := must(relkey.Open(ctx, "mem:")) // or "redis://localhost:6379"
	defer db.Close()
	users := must(relkey.Define[User](ctx, db, "login"))

	ada := User{Name: "ada"}
	check(users.Insert(ctx, &ada))
	check(users.Insert(ctx, &User{Name: "bob"}))
	fmt.Println("ada has id", ada.ID)

	// A login is one atomic round trip.
	must(users.By("name").Patch(ctx, "bob", relkey.Add("login_times", 1), relkey.Set("last_login_time", time.Now())))

	for _, user := range must(users.OrderByDesc("login_times").Limit(10).All(ctx)) {
		fmt.Println(user.Name, user.Logins)
	}
	// Output:
	// ada has id 1
	// bob 1
	// ada 0
}

func ExampleBind() {
	ctx := context.Background()
	db, _ := exampleUsers(ctx)
	defer db.Close()

	type Name struct{ Name string }
	names := must(relkey.Bind[Name](ctx, db, "login"))
	fmt.Println(must(names.Get(ctx, 2)))

	type Wrong struct{ Name int }
	_, err := relkey.Bind[Wrong](ctx, db, "login")
	fmt.Println(err)
	// Output:
	// {bob}
	// table login, column name: field Wrong.Name: int does not fit the column type LONGTEXT
}

func ExampleWithMigration() {
	ctx := context.Background()
	db, oldUsers := exampleUsers(ctx)
	defer db.Close()

	type NewUser struct {
		User
		Plan string `relkey:"plan,set,default=free"`
	}
	users := must(relkey.Define[NewUser](ctx, db, "login", relkey.WithMigration()))

	// The previous release goes on working.
	check(oldUsers.Insert(ctx, &User{Name: "dee"}))
	fmt.Println(must(users.Where(relkey.Eq("plan", "free")).Count(ctx)))
	// Output: 4
}

func ExampleWithHook() {
	ctx := context.Background()
	db, users := exampleUsers(ctx, relkey.WithHook(func(_ context.Context, e relkey.Event) {
		if e.Err != nil {
			fmt.Printf("%s failed after %d round trips: %v\n", e.Operation, e.RoundTrips, e.Err)
		}
	}))
	defer db.Close()

	_, _ = users.Get(ctx, 7)
	// Output: Get failed after 2 round trips: table login: no row has user_id = 7
}

func ExampleWithTTL() {
	ctx := context.Background()
	db := must(relkey.Open(ctx, "mem:"))
	defer db.Close()

	type Session struct {
		Token  string `relkey:"token,pk"`
		UserID int64  `relkey:"user_id,set"`
	}
	sessions := must(relkey.Define[Session](ctx, db, "session", relkey.WithTTL(time.Hour)))
	check(sessions.Insert(ctx, &Session{"t1", 1}))
	fmt.Println(must(sessions.TTL(ctx, "t1")).Round(time.Hour))

	must(sessions.Patch(ctx, "t1", relkey.ExpireIn(24*time.Hour)))
	fmt.Println(must(sessions.TTL(ctx, "t1")).Round(time.Hour))
	// Output:
	// 1h0m0s
	// 24h0m0s
}

func ExampleError() {
	ctx := context.Background()
	db, users := exampleUsers(ctx)
	defer db.Close()

	err := users.Insert(ctx, &User{Name: "ada"})
	if e, ok := errors.AsType[*relkey.Error](err); ok && errors.Is(err, relkey.ErrDuplicate) {
		fmt.Println("taken:", e.Table, e.Index)
	}
	// Output: taken: login name
}

func ExampleKey() {
	ctx := context.Background()
	db := must(relkey.Open(ctx, "mem:"))
	defer db.Close()

	type Seat struct {
		Row    string `relkey:"row,pk"`
		Number int    `relkey:"number,pk"`
		Guest  string
	}
	seats := must(relkey.Define[Seat](ctx, db, "seat"))
	check(seats.Insert(ctx, &Seat{"C", 12, "ada"}))
	fmt.Println(must(seats.Get(ctx, relkey.Key{"C", 12})).Guest)
	// Output: ada
}

func ExampleTable_GetMany() {
	ctx := context.Background()
	db, users := exampleUsers(ctx)
	defer db.Close()

	ids := []int64{3, 99, 1}
	for i, user := range must(users.GetMany(ctx, ids)) {
		if user != nil {
			fmt.Println(ids[i], user.Name)
		}
	}
	// Output:
	// 3 cyd
	// 1 ada
}

func ExampleTable_Cached() {
	ctx := context.Background()
	db, users := exampleUsers(ctx, relkey.WithCache(64<<20))
	defer db.Close()

	cached := users.Cached()
	fmt.Println(must(cached.Get(ctx, 1)).Name)
	must(users.Patch(ctx, 1, relkey.Set("name", "ava")))
	fmt.Println(must(cached.Get(ctx, 1)).Name)
	// Output:
	// ada
	// ava
}

func ExampleTable_Update() {
	ctx := context.Background()
	db, users := exampleUsers(ctx)
	defer db.Close()

	user := must(users.Get(ctx, 2))
	user.Name, user.Logins = "rob", 100
	check(users.Update(ctx, &user, relkey.Only("name")))

	user = must(users.By("name").Get(ctx, "rob"))
	fmt.Println(user.ID, user.Logins)
	// Output: 2 1
}

func ExampleIf() {
	ctx := context.Background()
	db := must(relkey.Open(ctx, "mem:"))
	defer db.Close()

	type Doc struct {
		ID      int `relkey:"id,pk"`
		Text    string
		Version int
	}
	docs := must(relkey.Define[Doc](ctx, db, "doc"))
	check(docs.Insert(ctx, &Doc{ID: 1}))

	for _, doc := range []Doc{{1, "mine", 0}, {1, "theirs", 0}} {
		err := docs.Update(ctx, &doc, relkey.If(relkey.Eq("version", doc.Version)), relkey.Add("version", 1))
		fmt.Println(doc, errors.Is(err, relkey.ErrConflict))
	}
	// Output:
	// {1 mine 1} false
	// {1 theirs 0} true
}

func ExampleTable_Upsert() {
	ctx := context.Background()
	db, users := exampleUsers(ctx)
	defer db.Close()

	// Sign up, or else count a login and leave the other columns.
	for _, name := range []string{"ada", "dee"} {
		user := User{Name: name, Logins: 1}
		inserted := must(users.By("name").Upsert(ctx, &user, relkey.Only(), relkey.Add("login_times", 1)))
		fmt.Println(user.ID, user.Name, user.Logins, inserted)
	}
	// Output:
	// 1 ada 6 false
	// 4 dee 1 true
}

func ExampleTable_Delete() {
	ctx := context.Background()
	db, users := exampleUsers(ctx)
	defer db.Close()

	check(users.Delete(ctx, 2))
	fmt.Println(must(users.Count(ctx)), errors.Is(users.Delete(ctx, 2), relkey.ErrNotFound))
	// Output: 2 true
}

func ExampleTable_RankDesc() {
	ctx := context.Background()
	db, users := exampleUsers(ctx)
	defer db.Close()

	fmt.Println(must(users.By("name").RankDesc(ctx, "cyd", "login_times")))
	// Output: 2
}

func ExampleDB_Transact() {
	ctx := context.Background()
	db := must(relkey.Open(ctx, "mem:"))
	defer db.Close()

	type Account struct {
		Owner   string `relkey:"owner,pk"`
		Balance int64
	}
	accounts := must(relkey.Define[Account](ctx, db, "account"))
	check(accounts.InsertMany(ctx, []Account{{"ada", 100}, {"bob", 0}}))

	transfer := func(from, to string, amount int64) error {
		return db.Transact(ctx, func(ctx context.Context) error {
			payer, err := accounts.Patch(ctx, from, relkey.Add("balance", -amount))
			if err != nil {
				return err
			}
			if payer.Balance < 0 {
				return errors.New("not enough money")
			}
			_, err = accounts.Patch(ctx, to, relkey.Add("balance", amount))
			return err
		})
	}
	fmt.Println(transfer("ada", "bob", 70))
	fmt.Println(transfer("ada", "bob", 70))
	fmt.Println(must(accounts.OrderBy("owner").All(ctx)))
	// Output:
	// <nil>
	// not enough money
	// [{ada 30} {bob 70}]
}
