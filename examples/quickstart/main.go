// Quickstart defines a table, writes to it and queries it. It runs in memory, or
// on the server whose URL is in RELKEY_URL.
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/relkey/relkey"
	_ "github.com/relkey/relkey/embedded" // for mem: only
)

// User is a row of the table login.
type User struct {
	ID     int64     `relkey:"user_id,pk,auto"`
	Name   string    `relkey:"name,unique"`
	Logins int64     `relkey:"login_times,score"`
	Seen   time.Time `relkey:"last_login_time,score"`
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	db, err := relkey.Open(ctx, cmp.Or(os.Getenv("RELKEY_URL"), "mem:"))
	if err != nil {
		return err
	}
	defer db.Close()

	users, err := relkey.Define[User](ctx, db, "login")
	if err != nil {
		return err
	}

	// Sign up or count a login: the row and its indexes change in one atomic round trip.
	for _, name := range []string{"ada", "bob", "ada"} {
		user := User{Name: name, Logins: 1, Seen: time.Now()}
		if _, err := users.By("name").Upsert(ctx, &user, relkey.Add("login_times", 1)); err != nil {
			return err
		}
	}

	top, err := users.OrderByDesc("login_times").Limit(10).All(ctx)
	for _, user := range top {
		fmt.Println(user.ID, user.Name, user.Logins)
	}
	return err
}
