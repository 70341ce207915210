package relkey_test

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/relkey/relkey"
)

func ExampleTable_Where() {
	ctx := context.Background()
	db, users := exampleUsers(ctx)
	defer db.Close()

	active := users.Where(relkey.Between("login_times", 2, 10), relkey.Not(relkey.HasPrefix("name", "test-")))
	fmt.Println(must(active.Count(ctx)), must(active.OrderByDesc("name").First(ctx)).Name)
	// Output: 2 cyd
}

func ExampleHasAll() {
	ctx := context.Background()
	db, users := exampleUsers(ctx)
	defer db.Close()

	plainEditors := users.Where(relkey.HasAll("tags", "editor"), relkey.HasNone("tags", "admin"))
	fmt.Println(must(plainEditors.First(ctx)).Name)
	// Output: bob
}

func ExampleQuery_Rows() {
	ctx := context.Background()
	db, users := exampleUsers(ctx)
	defer db.Close()

	for user, err := range users.OrderBy("user_id").Rows(ctx) {
		check(err)
		fmt.Println(user.Name)
	}
	// Output:
	// ada
	// bob
	// cyd
}

func ExampleQuery_Page() {
	ctx := context.Background()
	db, users := exampleUsers(ctx)
	defer db.Close()

	ranking := users.OrderByDesc("login_times")
	first := must(ranking.Page(ctx, 2, ""))
	second := must(ranking.Page(ctx, 2, first.Next))
	again := must(ranking.Page(ctx, 2, second.Prev))
	for _, page := range []relkey.Page[User]{first, second, again} {
		fmt.Println(len(page.Rows), "from", page.Rows[0].Name, "more:", page.Next != "")
	}
	// Output:
	// 2 from ada more: true
	// 1 from bob more: false
	// 2 from ada more: true
}

func ExampleQuery_Patch() {
	ctx := context.Background()
	db, users := exampleUsers(ctx)
	defer db.Close()

	fmt.Println(must(users.Where(relkey.HasAny("tags", "editor")).Patch(ctx, relkey.Set("login_times", 0))))
	fmt.Println(must(users.Where(relkey.Eq("login_times", 0)).Delete(ctx)))
	// Output:
	// 2
	// 2
}

func ExampleQuery_Explain() {
	ctx := context.Background()
	db, users := exampleUsers(ctx)
	defer db.Close()

	plan := must(users.OrderByDesc("login_times").Limit(10).Explain(ctx))
	fmt.Println("reads the sorted set:", strings.Contains(plan, "login:#login_times"))
	// Output: reads the sorted set: true
}

func ExampleWithoutFullScans() {
	ctx := context.Background()
	db, users := exampleUsers(ctx, relkey.WithoutFullScans())
	defer db.Close()

	// A unique index finds whole values only.
	byPrefix := users.Where(relkey.HasPrefix("name", "a"))
	_, err := byPrefix.All(ctx)
	fmt.Println(errors.Is(err, relkey.ErrLimit), len(must(byPrefix.AllowFullScan().All(ctx))))
	// Output: true 1
}

func ExampleQuery_Nearest() {
	ctx := context.Background()
	db := must(relkey.Open(ctx, "mem:"))
	defer db.Close()

	type Shop struct {
		Name string       `relkey:"name,pk"`
		At   relkey.Point `relkey:"at,geo"`
		Open bool
	}
	shops := must(relkey.Define[Shop](ctx, db, "shop"))
	check(shops.InsertMany(ctx, []Shop{
		{"far", relkey.Point{Lon: 116.3956, Lat: 39.9299}, true},
		{"near", relkey.Point{Lon: 116.41, Lat: 39.91}, true},
		{"closed", relkey.Point{Lon: 116.40, Lat: 39.90}, false},
		{"east", relkey.Point{Lon: 116.43, Lat: 39.90}, true},
	}))

	here := relkey.Point{Lon: 116.40, Lat: 39.90}
	nearby := shops.Where(relkey.Eq("open", true), relkey.Within("at", here, 3000)).Nearest("at", here)
	for _, shop := range must(nearby.Limit(10).All(ctx)) {
		fmt.Printf("%s %.2f km\n", shop.Name, here.Distance(shop.At)/1000)
	}
	// Output:
	// near 1.40 km
	// east 2.56 km
}

type Author struct {
	ID   int64 `relkey:"id,pk,auto"`
	Name string
}

type Book struct {
	ID       int64 `relkey:"id,pk,auto"`
	Title    string
	AuthorID int64 `relkey:"author_id,ref=author,ondelete=cascade"`
}

type Tag struct {
	ID   int64  `relkey:"id,pk,auto"`
	Name string `relkey:"name,unique,nocase"`
}

func ExampleOneToMany() {
	ctx := context.Background()
	db := must(relkey.Open(ctx, "mem:"))
	defer db.Close()

	authors := must(relkey.Define[Author](ctx, db, "author"))
	books := must(relkey.Define[Book](ctx, db, "book"))
	wrote := must(relkey.OneToMany(ctx, authors, books, "author_id"))
	check(authors.InsertMany(ctx, []Author{{1, "Austen"}, {2, "Kafka"}}))
	check(books.InsertMany(ctx, []Book{{1, "Emma", 1}, {2, "The Trial", 2}, {3, "Persuasion", 1}}))

	page := must(authors.OrderBy("id").Limit(20).All(ctx))
	for i, written := range must(wrote.Load(ctx, page)) {
		fmt.Println(page[i].Name, written)
	}

	check(authors.Delete(ctx, 1))
	fmt.Println(must(books.Count(ctx)), "book is left")
	// Output:
	// Austen [{1 Emma 1} {3 Persuasion 1}]
	// Kafka [{2 The Trial 2}]
	// 1 book is left
}

func ExampleManyToMany() {
	ctx := context.Background()
	db := must(relkey.Open(ctx, "mem:"))
	defer db.Close()

	type Article struct {
		ID    int64 `relkey:"id,pk,auto"`
		Title string
	}
	articles := must(relkey.Define[Article](ctx, db, "article"))
	tags := must(relkey.Define[Tag](ctx, db, "tag"))
	tagged := must(relkey.ManyToMany(ctx, articles, tags, "article_tag", "article_id", "tag_id"))

	const ruby, web = 1, 2
	check(tags.InsertMany(ctx, []Tag{{ruby, "Ruby"}, {web, "Web"}}))
	check(articles.InsertMany(ctx, []Article{{1, "Blocks"}, {2, "Rails"}}))
	check(tagged.Link(ctx, 1, ruby))
	check(tagged.Link(ctx, 2, ruby, web))

	fmt.Println(must(tagged.Of(2).OrderBy("name").All(ctx)))
	fmt.Println(must(tagged.Reverse().Of(ruby).OrderByDesc("id").All(ctx)))
	fmt.Println(must(articles.Where(tagged.HasAll(ruby), tagged.HasNone(web)).All(ctx)))
	fmt.Println(must(articles.Where(tagged.HasWhere(relkey.Eq("name", "web"))).All(ctx)))
	// Output:
	// [{1 Ruby} {2 Web}]
	// [{2 Rails} {1 Blocks}]
	// [{1 Blocks}]
	// [{2 Rails}]
}
