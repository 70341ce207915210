package relkey_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/relkey/relkey"
)

func ExampleColumn() {
	ctx := context.Background()
	db, users := exampleUsers(ctx)
	defer db.Close()

	// The command relkeygen writes these.
	const (
		logins relkey.Column[int64]      = "login_times"
		tags   relkey.ListColumn[string] = "tags"
	)
	editors := users.Where(tags.HasAll("editor"), logins.Gt(0))
	must(editors.Patch(ctx, logins.Add(1)))
	fmt.Println(must(relkey.Sum(ctx, editors, logins)), must(relkey.Avg(ctx, editors, logins)))
	// Output: 8 4
}

func ExampleGroupBy() {
	ctx := context.Background()
	db := must(relkey.Open(ctx, "mem:"))
	defer db.Close()

	type Order struct {
		ID       int64 `relkey:"id,pk,auto"`
		Customer string
		Cents    int64
	}
	orders := must(relkey.Define[Order](ctx, db, "orders"))
	check(orders.InsertMany(ctx, []Order{{0, "ada", 300}, {0, "bob", 900}, {0, "ada", 200}}))

	type Spending struct {
		Customer string
		Orders   int   `relkey:"orders,count"`
		Total    int64 `relkey:"total,sum=cents"`
	}
	fmt.Println(must(relkey.GroupBy[Spending](orders.Query(), "customer").OrderByDesc("total").All(ctx)))
	// Output: [{bob 1 900} {ada 2 500}]
}

func ExampleSelect() {
	ctx := context.Background()
	db, users := exampleUsers(ctx)
	defer db.Close()

	type Name struct{ Name string }
	fmt.Println(must(relkey.Select[Name](users.OrderByDesc("login_times")).All(ctx)))
	// Output: [{ada} {cyd} {bob}]
}

func ExampleMatch() {
	ctx := context.Background()
	db := must(relkey.Open(ctx, "mem:"))
	defer db.Close()

	type Post struct {
		ID    int64  `relkey:"id,pk,auto"`
		Title string `relkey:"title,fulltext"`
	}
	posts := must(relkey.Define[Post](ctx, db, "post"))
	check(posts.InsertMany(ctx, []Post{{0, "Green bicycles"}, {0, "Green apples"}, {0, "Plums"}}))

	fmt.Println(must(posts.Where(relkey.Match("green apples", "title")).All(ctx)))
	fmt.Println(must(posts.Where(relkey.Contains("title", "cycle")).All(ctx)))
	// Output:
	// [{2 Green apples} {1 Green bicycles}]
	// [{1 Green bicycles}]
}

func ExampleWithUniqueWhere() {
	ctx := context.Background()
	db := must(relkey.Open(ctx, "mem:"))
	defer db.Close()

	type Account struct {
		ID      string `relkey:"id,pk,auto"` // a UUIDv7
		Email   string
		Deleted *time.Time
	}
	accounts := must(relkey.Define[Account](ctx, db, "account",
		relkey.WithUniqueWhere(relkey.IsNull("deleted"), "email"),
		relkey.WithCheck("has_at", relkey.Contains("email", "@"))))

	signUp := func(email string) error { return accounts.Insert(ctx, &Account{Email: email}) }
	fmt.Println(errors.Is(signUp("ada"), relkey.ErrConstraint))
	check(signUp("ada@example.com"))
	fmt.Println(errors.Is(signUp("ada@example.com"), relkey.ErrDuplicate))
	must(accounts.By("email").Patch(ctx, "ada@example.com", relkey.Set("deleted", time.Now())))
	fmt.Println(signUp("ada@example.com"))
	// Output:
	// true
	// true
	// <nil>
}

func ExampleAddTags() {
	ctx := context.Background()
	db, users := exampleUsers(ctx)
	defer db.Close()

	ada := must(users.By("name").Patch(ctx, "ada", relkey.AddTags("tags", "author"), relkey.RemoveTags("tags", "admin")))
	fmt.Println(ada.Tags)
	// Output: [editor author]
}
