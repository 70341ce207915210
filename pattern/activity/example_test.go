package activity_test

import (
	"context"
	"fmt"
	"time"

	"github.com/relkey/relkey"
	_ "github.com/relkey/relkey/embedded"
	"github.com/relkey/relkey/pattern"
	"github.com/relkey/relkey/pattern/activity"
)

func Example() {
	ctx := context.Background()
	db, err := relkey.Open(ctx, "mem:")
	if err != nil {
		panic(err)
	}
	defer db.Close()

	logins, err := activity.New(db, "logins", activity.Options{MaxID: 1_000_000})
	if err != nil {
		panic(err)
	}
	// Without At, the server's clock says what day it is.
	monday := time.Date(2024, 12, 30, 9, 0, 0, 0, time.UTC)
	wednesday := monday.AddDate(0, 0, 2)
	for day, ids := range [][]int64{{1, 2, 3}, {1, 2}, {1, 900_000}} {
		for _, id := range ids {
			if _, err := logins.At(monday.AddDate(0, 0, day)).Mark(ctx, id); err != nil {
				panic(err)
			}
		}
	}
	fmt.Println(logins.At(wednesday).Count(ctx, pattern.Week))
	fmt.Println(logins.At(wednesday).Streak(ctx, 1))
	fmt.Println(logins.Retention(ctx, monday, wednesday))
	// Output:
	// 4 <nil>
	// 3 <nil>
	// [3 2 1] <nil>
}

func ExampleFlags() {
	ctx := context.Background()
	db, err := relkey.Open(ctx, "mem:")
	if err != nil {
		panic(err)
	}
	defer db.Close()

	coupons, err := activity.NewFlags(db, "coupons", activity.FlagOptions{})
	if err != nil {
		panic(err)
	}
	fmt.Println(coupons.Claim(ctx, "WELCOME", 42))
	fmt.Println(coupons.Claim(ctx, "WELCOME", 42))
	// Output:
	// true <nil>
	// false <nil>
}
