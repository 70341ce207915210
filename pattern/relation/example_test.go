package relation_test

import (
	"context"
	"fmt"

	"github.com/relkey/relkey"
	_ "github.com/relkey/relkey/embedded"
	"github.com/relkey/relkey/pattern/relation"
)

func Example() {
	ctx := context.Background()
	db, err := relkey.Open(ctx, "mem:")
	if err != nil {
		panic(err)
	}
	defer db.Close()

	follows, err := relation.New(db, "follows", relation.Options{Kind: relation.Follows})
	if err != nil {
		panic(err)
	}
	for _, link := range [][2]string{{"ann", "bob"}, {"bob", "ann"}, {"bob", "cy"}, {"cy", "ann"}} {
		if _, err := follows.Add(ctx, link[0], link[1]); err != nil {
			panic(err)
		}
	}
	fmt.Println(follows.To("ann").Count(ctx))
	for id, err := range follows.From("ann").Intersect(ctx, follows.To("ann")) {
		if err != nil {
			panic(err)
		}
		fmt.Println(id, "follows back")
	}
	fmt.Println(follows.Suggest(ctx, "ann", 10))
	// Output:
	// 2 <nil>
	// bob follows back
	// [{cy 1}] <nil>
}
