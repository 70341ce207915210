package relkey_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

func TestCacheSeesOwnWrites(t *testing.T) {
	each(t, func(t *testing.T, db *relkey.DB) {
		accounts := define[account](t, db, "account").Cached()
		race(t, 8, func(i int) error {
			row := account{ID: int64(i + 1), Owner: fmt.Sprint(i)}
			sees := func(found bool) bool {
				byID, _ := accounts.Get(ctx, row.ID)
				byOwner, _ := accounts.By("owner").Get(ctx, row.Owner)
				return byID == byOwner && (byID == row) == found
			}
			writes := []func() error{
				func() error { return accounts.Insert(ctx, &row) },
				func() error { return accounts.Update(ctx, &row, relkey.Add("balance", 1)) },
				func() error {
					return db.Transact(ctx, func(ctx context.Context) error { return accounts.Update(ctx, &row, relkey.Add("balance", 1)) })
				},
				func() error {
					row.Balance++
					return errOf(accounts.Where(relkey.Eq("id", row.ID)).Patch(ctx, relkey.Add("balance", 1)))
				},
				func() error { return accounts.Delete(ctx, row.ID) },
			}
			for n := range 10 * len(writes) {
				if err := writes[n%len(writes)](); err != nil {
					return err
				} else if !sees(n%len(writes) != len(writes)-1) {
					return fmt.Errorf("write %d of %+v is not seen", n, row)
				}
			}
			return nil
		})
	}, relkey.WithCache(1<<20))
}

func TestCacheAnswersFromMemory(t *testing.T) {
	db := open(t, servertest.Redis(t), relkey.WithCache(256<<10))
	users := define[User](t, db, "login")
	ok(t, users.Insert(ctx, &User{Name: "a", Tags: []string{"x"}}))
	trips := func(table *relkey.Table[User], key any) int {
		return traced(func(ctx context.Context) { must(table.Get(ctx, key)) }).RoundTrips()
	}
	cached := users.Cached()
	must(cached.By("name").Get(ctx, "a")).Tags[0] = "a caller's change"
	equal(t, []int{trips(cached, 1), trips(cached.By("name"), "a"), trips(users, 1)}, []int{0, 0, 1})
	equal(t, must(cached.Get(ctx, 1)).Tags, []string{"x"})

	must(define[User](t, twin(t, db), "login").Patch(ctx, 1, relkey.Set("name", "b")))
	servertest.Eventually(t, "the cache has the new name", func() bool { return must(cached.Get(ctx, 1)).Name == "b" })
	fails(t, errOf(cached.By("name").Get(ctx, "a")), relkey.ErrNotFound)

	// Rows of twice the cap push the first one out.
	for id := 2; id < 130; id++ {
		ok(t, users.Insert(ctx, &User{Name: fmt.Sprint(id, strings.Repeat("x", 4<<10))}))
		must(cached.Get(ctx, id))
	}
	equal(t, []int{trips(cached, 129), trips(cached, 2)}, []int{0, 1})
}

func TestCacheForgetsWhatItCanNoLongerTrust(t *testing.T) {
	url := servertest.StartRedis(t).URL
	db, other := connect(t, url, relkey.WithCache(1<<20)), connect(t, url)
	cached, accounts := define[account](t, db, "account").Cached(), define[account](t, other, "account")
	balance := func() int64 {
		row, _ := cached.Get(ctx, 1)
		return row.Balance
	}
	fails(t, errOf(cached.Get(ctx, 1)), relkey.ErrNotFound)
	ok(t, accounts.Insert(ctx, &account{ID: 1, Owner: "a", Balance: 1}))
	servertest.Eventually(t, "the cache has the new balance", func() bool { return balance() == 1 })
	// The same key in another index is another row.
	equal(t, must(cached.Get(ctx, "1")).Owner, "a")
	fails(t, errOf(cached.By("owner").Get(ctx, "1")), relkey.ErrNotFound)

	// The server tells nobody of a change that follows the end of the connection.
	redis(t, other, "CLIENT", "KILL", "TYPE", "normal")
	must(accounts.Patch(ctx, 1, relkey.Add("balance", 1)))
	servertest.Eventually(t, "the cache has the new balance", func() bool { return balance() == 2 })

	ok(t, db.Close())
	equal(t, errOf(cached.Get(ctx, 1)).Error(), "the database is closed")
}

// The table is closed for a large write just after the cache has been asked whether it is open.
func TestCacheShowsNoStepOfALargeWrite(t *testing.T) {
	url := servertest.Redis(t)
	db, toReader, toWriter := open(t, url), servertest.StartProxy(t, url), servertest.StartProxy(t, url)
	ok(t, define[account](t, db, "account").InsertMany(ctx, make([]account, 1500)))
	cached := define[account](t, connect(t, toReader.URL, sameNamespace(db), relkey.WithCache(1<<20)), "account").Cached()
	written := define[account](t, connect(t, toWriter.URL, sameNamespace(db)), "account")
	must(cached.Get(ctx, 2))

	halfWay, goOn := make(chan struct{}), make(chan struct{})
	pause, resume := sync.OnceFunc(func() { close(halfWay) }), sync.OnceFunc(func() { close(goOn) })
	toWriter.Watch(func() {
		if redis(t, db, "HGET", "@account:1", "balance")[0] == "1" {
			pause()
			<-goOn
		}
	})
	var writing sync.WaitGroup
	defer writing.Wait()
	defer resume()
	var requests atomic.Int32
	toReader.Watch(func() {
		if requests.Add(1) > 1 {
			resume()
			return
		}
		writing.Go(func() { must(written.Where(relkey.Gt("id", 0)).Patch(ctx, relkey.Add("balance", 1))) })
		<-halfWay
	})
	equal(t, must(cached.Get(ctx, 1)).Balance, 1)
	select {
	case <-goOn:
	default:
		t.Error("Get has returned a row that was not committed")
	}
}
