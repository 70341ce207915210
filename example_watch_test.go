package relkey_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/relkey/relkey"
)

func ExampleTable_Watch() {
	type Score struct {
		Player string `relkey:"player,pk"`
		Points int
	}
	ctx := context.Background()
	db := must(relkey.Open(ctx, "mem:"))
	defer db.Close()
	scores := must(relkey.Define[Score](ctx, db, "score", relkey.WithRetention(24*time.Hour, 64<<20)))
	position := must(scores.Position(ctx))

	must(scores.Upsert(ctx, &Score{"ada", 1}))
	must(scores.Patch(ctx, "ada", relkey.Add("points", 2)))
	must(scores.Query().EveryRow().Delete(ctx))

	for change, err := range scores.Watch(ctx, position) {
		if err != nil {
			log.Print(err)
			break
		}
		fmt.Println(change.Old, change.New)
		if change.New == nil {
			break
		}
	}
	// Output:
	// <nil> &{ada 1}
	// &{ada 1} &{ada 3}
	// &{ada 3} <nil>
}
