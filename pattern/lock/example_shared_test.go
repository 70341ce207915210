package lock_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/relkey/relkey"
	pt "github.com/relkey/relkey/pattern/internal/patterntest"
	"github.com/relkey/relkey/pattern/lock"
)

func ExampleLocker_DoAll() {
	ctx := context.Background()
	db := pt.Must(relkey.Open(ctx, "mem:"))
	defer db.Close()

	accounts := pt.Must(lock.New(db, "accounts", lock.Options{}))
	// A transfer the other way round takes the locks in the same order.
	err := accounts.DoAll(ctx, []string{"bob", "ann"}, func(_ context.Context, fences map[string]int64) error {
		fmt.Println(len(fences), "locks are held")
		return nil
	})
	fmt.Println(err)
	// Output:
	// 2 locks are held
	// <nil>
}

func ExampleNewRW() {
	ctx := context.Background()
	db := pt.Must(relkey.Open(ctx, "mem:"))
	defer db.Close()

	prices := pt.Must(lock.NewRW(db, "prices", lock.Options{}))
	for range 2 {
		held := pt.Must(prices.Read.Acquire(ctx, "books"))
		defer func() { _ = held.Release(ctx) }()
	}
	_, err := prices.Write.TryAcquire(ctx, "books")
	fmt.Println(errors.Is(err, lock.ErrHeld))
	// Output: true
}

func ExampleNewSemaphore() {
	ctx := context.Background()
	db := pt.Must(relkey.Open(ctx, "mem:"))
	defer db.Close()

	uploads := pt.Must(lock.NewSemaphore(db, "uploads", 2, lock.Options{}))
	for range 2 {
		held := pt.Must(uploads.Acquire(ctx, "ann"))
		defer func() { _ = held.Release(ctx) }()
	}
	_, err := uploads.TryAcquire(ctx, "ann")
	fmt.Println(errors.Is(err, lock.ErrHeld))
	// Output: true
}
