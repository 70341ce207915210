package lock_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/relkey/relkey"
	_ "github.com/relkey/relkey/embedded"
	"github.com/relkey/relkey/pattern/lock"
)

func Example() {
	ctx := context.Background()
	db, err := relkey.Open(ctx, "mem:")
	if err != nil {
		log.Panic(err)
	}
	defer db.Close()

	locks, err := lock.New(db, "invoices", lock.Options{})
	if err != nil {
		log.Panic(err)
	}
	err = locks.Do(ctx, "42", func(ctx context.Context, fence int64) error {
		// ctx ends if the lock is lost. Store fence with what you write.
		_, err := locks.TryAcquire(ctx, "42")
		fmt.Println(errors.Is(err, lock.ErrHeld), fence > 0)
		return nil
	})
	fmt.Println(err)
	// Output:
	// true true
	// <nil>
}
