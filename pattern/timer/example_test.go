package timer_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/relkey/relkey"
	_ "github.com/relkey/relkey/embedded"
	"github.com/relkey/relkey/pattern/timer"
)

func Example() {
	ctx := context.Background()
	db, err := relkey.Open(ctx, "mem:")
	if err != nil {
		log.Panic(err)
	}
	defer db.Close()

	unpaid, err := timer.New[int64](db, "unpaid", timer.Options{})
	if err != nil {
		log.Panic(err)
	}
	for _, order := range []int64{1, 2} {
		if err := unpaid.After(ctx, fmt.Sprint("order ", order), 20*time.Millisecond, order); err != nil {
			log.Panic(err)
		}
	}
	fmt.Println(unpaid.Cancel(ctx, "order 1")) // It was paid in time.

	// A service would work until it is told to shut down.
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	err = unpaid.Work(ctx, 4, func(_ context.Context, task timer.Task[int64]) error {
		fmt.Println("closing order", task.Value)
		stop()
		return nil
	})
	fmt.Println(err)
	// Output:
	// true <nil>
	// closing order 2
	// <nil>
}
