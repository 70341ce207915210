package cart_test

import (
	"context"
	"fmt"
	"time"

	"github.com/relkey/relkey"
	_ "github.com/relkey/relkey/embedded"
	"github.com/relkey/relkey/pattern/cart"
)

func Example() {
	ctx := context.Background()
	db, err := relkey.Open(ctx, "mem:")
	if err != nil {
		panic(err)
	}
	defer db.Close()

	carts, err := cart.New(db, "shop", cart.Options{TTL: 30 * 24 * time.Hour})
	if err != nil {
		panic(err)
	}
	fmt.Println(carts.Add(ctx, "ann", "pen", 1))
	fmt.Println(carts.Add(ctx, "guest-7", "pen", 2))
	fmt.Println(carts.Add(ctx, "guest-7", "ink", -5))

	// The guest logs in as Ann, and checks out.
	if err := carts.Merge(ctx, "ann", "guest-7"); err != nil {
		panic(err)
	}
	fmt.Println(carts.Take(ctx, "ann"))
	// Output:
	// 1 <nil>
	// 2 <nil>
	// 0 <nil>
	// [{pen 3}] <nil>
}
