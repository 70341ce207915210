package feed_test

import (
	"context"
	"fmt"

	"github.com/relkey/relkey"
	_ "github.com/relkey/relkey/embedded"
	"github.com/relkey/relkey/pattern/feed"
)

func Example() {
	ctx := context.Background()
	db, err := relkey.Open(ctx, "mem:")
	if err != nil {
		panic(err)
	}
	defer db.Close()

	viewed, err := feed.New[string](db, "viewed", feed.Options{MaxItems: 3, Unique: true})
	if err != nil {
		panic(err)
	}
	if err := viewed.Add(ctx, "ann", "Emma", "Dune", "Ulysses", "Dune", "Beloved"); err != nil {
		panic(err)
	}
	fmt.Println(viewed.Latest(ctx, "ann", 10))
	// Output: [Beloved Dune Ulysses] <nil>
}
