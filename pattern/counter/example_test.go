package counter_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/relkey/relkey"
	_ "github.com/relkey/relkey/embedded"
	"github.com/relkey/relkey/pattern"
	"github.com/relkey/relkey/pattern/counter"
)

func Example() {
	ctx := context.Background()
	db, err := relkey.Open(ctx, "mem:")
	if err != nil {
		log.Panic(err)
	}
	defer db.Close()

	stock, err := counter.New(db, "stock", counter.Options{Bounds: counter.Bounds{Min: 0, Max: 100}})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(stock.Add(ctx, "book 3", 2))
	fmt.Println(stock.Add(ctx, "book 3", -3))
	fmt.Println(stock.GetMany(ctx, "book 3", "book 4"))
	// Output:
	// 2 <nil>
	// 2 counter "stock": "book 3" is at 2, and adding -3 would leave the range 0 to 100
	// [2 0] <nil>
}

func ExampleCounter_Series() {
	ctx := context.Background()
	db, err := relkey.Open(ctx, "mem:")
	if err != nil {
		log.Panic(err)
	}
	defer db.Close()

	views, err := counter.New(db, "views", counter.Options{Period: pattern.Day})
	if err != nil {
		log.Panic(err)
	}
	day := time.Date(2024, 12, 31, 9, 0, 0, 0, time.UTC)
	if _, err := views.At(day).Add(ctx, "home", 5); err != nil {
		log.Panic(err)
	}
	points, err := views.Series(ctx, "home", day, day.AddDate(0, 0, 1))
	if err != nil {
		log.Panic(err)
	}
	for _, point := range points {
		fmt.Println(point.Start.Format(time.DateOnly), point.Value)
	}
	// Output:
	// 2024-12-31 5
	// 2025-01-01 0
}
