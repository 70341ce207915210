package cache_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/relkey/relkey"
	_ "github.com/relkey/relkey/embedded"
	"github.com/relkey/relkey/pattern/cache"
)

func Example() {
	ctx := context.Background()
	db, err := relkey.Open(ctx, "mem:")
	if err != nil {
		log.Panic(err)
	}
	defer db.Close()

	type book struct{ Title string }
	books, err := cache.New[book](db, "books", cache.Options{TTL: time.Hour, Jitter: 5 * time.Minute})
	if err != nil {
		log.Panic(err)
	}
	load := func(context.Context) (book, error) {
		fmt.Println("loading")
		return book{"Programming Erlang"}, nil
	}
	fmt.Println(books.GetOrLoad(ctx, "3", load))
	fmt.Println(books.GetOrLoad(ctx, "3", load))
	// Output:
	// loading
	// {Programming Erlang} <nil>
	// {Programming Erlang} <nil>
}
