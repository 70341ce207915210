package relkey_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

type account struct {
	ID      int64  `relkey:"id,pk,auto"`
	Owner   string `relkey:"owner,unique,nullzero"`
	Balance int64  `relkey:"balance,index"`
}

var errRefused = errors.New("refused")

func newAccounts(t *testing.T, db *relkey.DB, balances ...int64) *relkey.Table[account] {
	accounts := define[account](t, db, "account")
	for _, balance := range balances {
		ok(t, accounts.Insert(ctx, &account{Balance: balance}))
	}
	return accounts
}

func total(rows []account) (sum int64) {
	for _, row := range rows {
		sum += row.Balance
	}
	return sum
}

func TestLoginsLoseNothingAndNeverRetry(t *testing.T) {
	each(t, func(t *testing.T, db *relkey.DB) {
		const callers, logins = 64, 10
		users := define[User](t, db, "login").By("name")
		ok(t, users.Insert(ctx, &User{Name: "fk"}))
		login := func(ctx context.Context) (User, error) {
			return users.Patch(ctx, "fk", relkey.Add("login_times", 1), relkey.Set("last_login_time", time.Now()))
		}
		must(login(ctx))
		var counts sync.Map
		trace := traced(func(ctx context.Context) {
			race(t, callers, func(int) error {
				for range logins {
					user, err := login(ctx)
					if _, repeated := counts.Swap(user.Logins, true); err != nil || repeated {
						return errors.Join(err, fmt.Errorf("count %d", user.Logins))
					}
				}
				return nil
			})
		})
		equal(t, trace.RoundTrips(), callers*logins)
		equal(t, must(users.Get(ctx, "fk")).Logins, callers*logins+1)
	})
}

func TestTransfersKeepTheTotal(t *testing.T) {
	each(t, func(t *testing.T, db *relkey.DB) {
		accounts := newAccounts(t, db, 100, 100, 100, 100, 100)
		var moved atomic.Int64
		transfer := func(ctx context.Context, from, to int, amount int64) error {
			payer, payee := must(accounts.Get(ctx, from)), must(accounts.Get(ctx, to))
			if payer.Balance < amount {
				return errRefused
			}
			payer.Balance, payee.Balance = payer.Balance-amount, payee.Balance+amount
			return errors.Join(accounts.Update(ctx, &payer), accounts.Update(ctx, &payee))
		}
		race(t, 8, func(worker int) error {
			r := rand.New(rand.NewPCG(uint64(worker), 0))
			for range 12 {
				from, step, amount := r.IntN(5), 1+r.IntN(4), r.Int64N(80)
				if err := db.Transact(ctx, func(ctx context.Context) error { return transfer(ctx, from+1, (from+step)%5+1, amount) }); err == nil {
					moved.Add(1)
				} else if !errors.Is(err, errRefused) {
					return err
				}
			}
			// A transaction that only reads, and commits, has seen one moment.
			var rows []account
			err := db.Transact(ctx, func(ctx context.Context) (err error) {
				rows, err = accounts.Query().All(ctx)
				return err
			})
			if err == nil && total(rows) != 500 {
				err = fmt.Errorf("a reader saw %v", rows)
			}
			return err
		})
		equal(t, total(must(accounts.Query().All(ctx))), 500)
		finds(t, accounts.Where(relkey.Lt("balance", 0)))
		equal(t, moved.Load() > 20, true)
	})
}

// interleave runs two transactions so that both have made their check before either
// commits. It returns how many passed the check and committed.
func interleave(t *testing.T, db *relkey.DB, allowed func(context.Context, int) bool, write func(context.Context, int) error) int64 {
	var checked sync.WaitGroup
	var committed atomic.Int64
	checked.Add(2)
	race(t, 2, func(i int) error {
		meet := sync.OnceFunc(func() { checked.Done(); checked.Wait() })
		err := db.Transact(ctx, func(ctx context.Context) error {
			may := allowed(ctx, i)
			if meet(); !may {
				return errRefused
			}
			return write(ctx, i)
		})
		if err == nil {
			committed.Add(1)
		} else if errors.Is(err, errRefused) {
			return nil
		}
		return err
	})
	return committed.Load()
}

func TestIsolation(t *testing.T) {
	type table = *relkey.Table[account]
	withdraw := func(ctx context.Context, a table, i int) error {
		return errOf(a.Patch(ctx, i+1, relkey.Set("balance", 0)))
	}
	create := func(ctx context.Context, a table, i int) error {
		return a.Insert(ctx, &account{int64(10 + i), fmt.Sprint("o", i), 7})
	}
	noSeven := func(ctx context.Context, a table, _ int) bool {
		return !must(a.Where(relkey.Eq("balance", 7)).Exists(ctx))
	}
	for name, c := range map[string]struct {
		allowed func(context.Context, table, int) bool
		write   func(context.Context, table, int) error
		commits int64
	}{
		"write skew on rows read by key": {func(ctx context.Context, a table, _ int) bool {
			return must(a.Cached().Get(ctx, 1)).Balance+must(a.Get(ctx, 2)).Balance == 2
		}, withdraw, 1},
		"write skew on rows that a query returned": {func(ctx context.Context, a table, _ int) bool {
			return len(must(a.Where(relkey.Gt("balance", 0)).All(ctx))) == 2
		}, withdraw, 1},
		"write skew on rows that a query counted": {func(ctx context.Context, a table, _ int) bool {
			return must(a.Where(relkey.Gt("balance", 0)).Count(ctx)) == 2
		}, withdraw, 1},
		"an absent primary key": {func(ctx context.Context, a table, i int) bool {
			return errors.Is(errOf(a.Get(ctx, 11-i)), relkey.ErrNotFound)
		}, create, 1},
		"an absent unique value": {func(ctx context.Context, a table, i int) bool {
			return errors.Is(errOf(a.By("owner").Get(ctx, fmt.Sprint("o", 1-i))), relkey.ErrNotFound)
		}, create, 1},
		"a phantom in a range": {noSeven, create, 1},
		"a phantom in a count of the whole table": {func(ctx context.Context, a table, _ int) bool {
			return must(a.Count(ctx)) == 2
		}, create, 1},
		"a row that the query's condition rejects": {func(ctx context.Context, a table, _ int) bool {
			return !must(a.Where(relkey.Eq("balance", 8)).Exists(ctx))
		}, create, 2},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, func(t *testing.T, db *relkey.DB) {
				accounts := newAccounts(t, db, 1, 1)
				commits := interleave(t, db,
					func(ctx context.Context, i int) bool { return c.allowed(ctx, accounts, i) },
					func(ctx context.Context, i int) error { return c.write(ctx, accounts, i) })
				equal(t, commits, c.commits)
			}, relkey.WithCache(1<<20))
		})
	}
}

func TestTransactionReadsItsOwnWrites(t *testing.T) {
	each(t, func(t *testing.T, db *relkey.DB) {
		l := newLibrary(t, db)
		ok(t, db.Transact(ctx, func(tx context.Context) error {
			book := Book{Title: "new", AuthorID: 3}
			ok(t, l.books.Insert(tx, &book))
			ok(t, l.tagged.Link(tx, book.ID, 1, 3))
			ok(t, l.authors.Delete(tx, 1))
			equal(t, must(l.tags.By("name").Upsert(tx, &Tag{Name: "GO"})), false)
			equal(t, must(l.books.Get(tx, book.ID)), book)
			equal(t, idsOf(must(l.tagged.Reverse().Of(1).All(tx))), []int64{4})
			equal(t, must(l.tagged.Load(tx, []Book{book})), [][]Tag{{{1, "ruby"}, {3, "GO"}}})
			equal(t, must(l.books.Count(tx)), 2)
			for row, err := range l.books.Query().Rows(tx) {
				ok(t, err)
				ok(t, l.books.Insert(tx, &Book{AuthorID: row.AuthorID}))
			}
			equal(t, must(l.wrote.Of(3).Patch(tx, relkey.Set("title", "t"))), 2)
			// Nobody else sees any of it yet.
			finds(t, l.books.OrderBy("id"), 1, 2, 3)
			return nil
		}))
		finds(t, l.books.OrderBy("id"), 3, 4, 5, 6)
		equal(t, must(l.books.Where(relkey.Eq("title", "t")).Count(ctx)), 2)
	})
}

func TestTransactionEndings(t *testing.T) {
	each(t, func(t *testing.T, db *relkey.DB) {
		accounts := newAccounts(t, db, 5)
		add := func(ctx context.Context, n int) error { return errOf(accounts.Patch(ctx, 1, relkey.Add("balance", n))) }
		var leaked context.Context
		ok(t, db.Transact(ctx, func(ctx context.Context) error {
			leaked = ctx
			race(t, 10, func(int) error { return add(ctx, 1) })
			fails(t, db.Transact(ctx, func(ctx context.Context) error { return errors.Join(add(ctx, 100), errRefused) }), errRefused)
			fails(t, accounts.Truncate(ctx), relkey.ErrInvalid, "transaction")
			return db.Transact(ctx, func(ctx context.Context) error { return add(ctx, 20) })
		}))
		fails(t, add(leaked, 1), relkey.ErrInvalid, "ended")

		func() {
			defer func() { equal(t, recover(), any("boom")) }()
			_ = db.Transact(ctx, func(ctx context.Context) error { ok(t, add(ctx, 1)); panic("boom") })
		}()
		cancelled, cancel := context.WithCancel(ctx)
		fails(t, db.Transact(cancelled, func(ctx context.Context) error { defer cancel(); return add(ctx, 1) }), context.Canceled)

		// An unmet If would be unmet again, so it is not retried.
		attempts := 0
		fails(t, db.Transact(ctx, func(ctx context.Context) error {
			attempts++
			return accounts.Delete(ctx, 1, relkey.If(relkey.Eq("balance", 0)))
		}), relkey.ErrConflict, "balance")
		equal(t, attempts, 1)

		other := open(t, servertest.Redis(t))
		fails(t, other.Transact(ctx, func(ctx context.Context) error { return add(ctx, 1) }), relkey.ErrInvalid, "another DB")
		equal(t, must(accounts.Get(ctx, 1)).Balance, 35)
	})
}

func TestConflictOfTheCallersOwnIsNotRetried(t *testing.T) {
	each(t, func(t *testing.T, db *relkey.DB) {
		accounts, attempts := newAccounts(t, db, 10, 0), 0
		errEdited := fmt.Errorf("the account was edited meanwhile: %w", relkey.ErrConflict)
		err := db.Transact(ctx, func(tx context.Context) error {
			attempts++
			if must(accounts.Get(tx, 1)).Balance == 10 {
				// The function has seen one moment, so its verdict stands.
				must(accounts.Patch(ctx, 1, relkey.Add("balance", 1)))
			}
			must(accounts.Get(tx, 2))
			return errEdited
		})
		if !errors.Is(err, errEdited) || attempts != 1 {
			t.Errorf("got %v after %d attempts, want the function's error after 1", err, attempts)
		}
	})
}
