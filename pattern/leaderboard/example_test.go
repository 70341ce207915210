package leaderboard_test

import (
	"context"
	"fmt"

	"github.com/relkey/relkey"
	_ "github.com/relkey/relkey/embedded"
	"github.com/relkey/relkey/pattern/leaderboard"
)

func Example() {
	ctx := context.Background()
	db, err := relkey.Open(ctx, "mem:")
	if err != nil {
		panic(err)
	}
	defer db.Close()

	board, err := leaderboard.New(db, "arcade", leaderboard.Options{})
	if err != nil {
		panic(err)
	}
	for player, score := range map[string]float64{"ann": 101, "bob": 100, "cy": 100, "di": 99} {
		if _, err := board.KeepBest(ctx, player, score); err != nil {
			panic(err)
		}
	}
	top, err := board.Top(ctx, 10)
	if err != nil {
		panic(err)
	}
	for _, entry := range top {
		fmt.Println(entry.Rank, entry.Member, entry.Score)
	}
	// Output:
	// 1 ann 101
	// 2 cy 100
	// 2 bob 100
	// 4 di 99
}
