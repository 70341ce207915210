package queue_test

import (
	"context"
	"fmt"
	"log"

	"github.com/relkey/relkey"
	_ "github.com/relkey/relkey/embedded"
	"github.com/relkey/relkey/pattern/queue"
)

func Example() {
	ctx := context.Background()
	db, err := relkey.Open(ctx, "mem:")
	if err != nil {
		log.Panic(err)
	}
	defer db.Close()

	type mail struct{ To string }
	outbox, err := queue.New[mail](db, "outbox", queue.Options{})
	if err != nil {
		log.Panic(err)
	}
	if _, err := outbox.PushMany(ctx, []mail{{"fk"}, {"zhangsan"}}); err != nil {
		log.Panic(err)
	}

	// A service would work until it is told to shut down.
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	err = outbox.Work(ctx, 1, func(_ context.Context, item queue.Item[mail]) error {
		fmt.Println("sending to", item.Value.To)
		if item.Value.To == "zhangsan" {
			stop()
		}
		return nil
	})
	fmt.Println(err)
	// Output:
	// sending to fk
	// sending to zhangsan
	// <nil>
}
