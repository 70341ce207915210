package queue_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/relkey/relkey"
	pt "github.com/relkey/relkey/pattern/internal/patterntest"
	"github.com/relkey/relkey/pattern/queue"
)

func ExampleQueue_Push_transaction() {
	type Order struct {
		ID int64 `relkey:"id,pk,auto"`
	}
	ctx := context.Background()
	db := pt.Must(relkey.Open(ctx, "mem:"))
	defer db.Close()
	orders := pt.Must(relkey.Define[Order](ctx, db, "orders"))
	receipts := pt.Must(queue.New[int64](db, "receipts", queue.Options{}))

	for _, outcome := range []error{errors.New("the card was declined"), nil} {
		err := db.Transact(ctx, func(ctx context.Context) error {
			var order Order
			if err := orders.Insert(ctx, &order); err != nil {
				return err
			}
			_, err := receipts.Push(ctx, order.ID)
			return errors.Join(err, outcome)
		})
		fmt.Println(err, pt.Must(receipts.Stats(ctx)).Ready)
	}
	// Output:
	// the card was declined 0
	// <nil> 1
}

func ExampleQueue_PushWith() {
	ctx := context.Background()
	db := pt.Must(relkey.Open(ctx, "mem:"))
	defer db.Close()
	mail := pt.Must(queue.New[string](db, "mail", queue.Options{}))

	pt.Must(mail.PushWith(ctx, "newsletter", queue.PushOptions{Unique: "news for ann"}))
	pt.Must(mail.PushWith(ctx, "newsletter", queue.PushOptions{Unique: "news for ann"}))
	pt.Must(mail.PushWith(ctx, "password reset", queue.PushOptions{Priority: 1}))

	fmt.Println(pt.Must(mail.Stats(ctx)).Ready, pt.Must(mail.Take(ctx)).Value)
	// Output: 2 password reset
}
