package token_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/relkey/relkey"
	_ "github.com/relkey/relkey/embedded"
	"github.com/relkey/relkey/pattern/token"
)

func ExampleTokens() {
	ctx := context.Background()
	db, err := relkey.Open(ctx, "mem:")
	if err != nil {
		log.Panic(err)
	}
	defer db.Close()

	links, err := token.New[int64](db, "links", token.Options{TTL: 15 * time.Minute})
	if err != nil {
		log.Panic(err)
	}
	secret, err := links.Issue(ctx, "reset", 42)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(links.Redeem(ctx, "reset", secret))
	fmt.Println(links.Redeem(ctx, "reset", secret))
	// Output:
	// 42 <nil>
	// 0 token "links": the token for "reset" is unknown, used or expired
}

func ExampleCodes() {
	ctx := context.Background()
	db, err := relkey.Open(ctx, "mem:")
	if err != nil {
		log.Panic(err)
	}
	defer db.Close()

	sms, err := token.NewCodes(db, "sms", token.CodeOptions{Secret: []byte("read this from your configuration")})
	if err != nil {
		log.Panic(err)
	}
	code, err := sms.Issue(ctx, "login", "+15550100")
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(sms.Verify(ctx, "login", "+15550100", "guess"))
	fmt.Println(sms.Verify(ctx, "login", "+15550100", code))
	// Output:
	// token "sms": wrong code for "login"; attempts left: 4
	// <nil>
}
