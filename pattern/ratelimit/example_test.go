package ratelimit_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/relkey/relkey"
	_ "github.com/relkey/relkey/embedded"
	"github.com/relkey/relkey/pattern/ratelimit"
)

func Example() {
	ctx := context.Background()
	db, err := relkey.Open(ctx, "mem:")
	if err != nil {
		log.Panic(err)
	}
	defer db.Close()

	logins, err := ratelimit.New(db, "logins", ratelimit.Options{Limit: 2, Window: time.Hour})
	if err != nil {
		log.Panic(err)
	}
	for range 3 {
		result, err := logins.Allow(ctx, "zhangsan")
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(result.Allowed, result.Remaining, result.RetryAfter.Round(time.Minute))
	}
	// Output:
	// true 1 0s
	// true 0 0s
	// false 0 1h0m0s
}
