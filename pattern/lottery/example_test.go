package lottery_test

import (
	"context"
	"fmt"
	"slices"

	"github.com/relkey/relkey"
	_ "github.com/relkey/relkey/embedded"
	"github.com/relkey/relkey/pattern/lottery"
)

func Example() {
	ctx := context.Background()
	db, err := relkey.Open(ctx, "mem:")
	if err != nil {
		panic(err)
	}
	defer db.Close()

	raffle, err := lottery.New(db, "spring", lottery.Options{})
	if err != nil {
		panic(err)
	}
	for _, entrant := range []string{"ann", "bob", "ann", "cy"} {
		if _, err := raffle.Enter(ctx, entrant); err != nil {
			panic(err)
		}
	}
	first, err := raffle.Draw(ctx, "gold", 2)
	if err != nil {
		panic(err)
	}
	again, err := raffle.Draw(ctx, "gold", 2)
	if err != nil {
		panic(err)
	}
	fmt.Println(first.Entrants, "entrants; same winners:", slices.Equal(first.Winners, again.Winners))

	_, err = raffle.Draw(ctx, "silver", 2)
	fmt.Println(err)
	// Output:
	// 3 entrants; same winners: true
	// lottery "spring": draw "silver" needs 2 entrants, the pool has 1
}
