package txn_test

import (
	"context"
	"errors"
	"sync"
	"testing"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/lock"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/storage/txn"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

func (b bank) begin(t *testing.T) *txn.Tx {
	tx := txn.Begin(b.view, txn.Options{Locks: true})
	t.Cleanup(func() { tx.Close(context.Background()) })
	return tx
}

// lockRow is SELECT ... FOR UPDATE by a key.
func (b bank) lockRow(ctx context.Context, tx *txn.Tx, ix *schema.Index, key value.Value) error {
	return tx.Do(ctx, txn.Access{Lock: lock.Exclusive}, func() error {
		_, err := tx.Get(ctx, b.table, ix, []schema.Row{{key}})
		return err
	})
}

func write(ctx context.Context, tx *txn.Tx, op store.Op) error {
	return tx.Do(ctx, txn.Writing, func() error {
		_, err := tx.Apply(ctx, op)
		return err
	})
}

func TestACheckoutTakesThreeRoundTrips(t *testing.T) {
	servertest.Each(t, func(t *testing.T, url string) {
		b := newBank(t, url)
		checkout := func(name string) int {
			ctx, trace := conn.WithTrace(t.Context())
			tx := b.begin(t)
			must(0, b.lockRow(ctx, tx, b.table.Indexes[0], value.Text("a")))
			must(0, write(ctx, tx, b.pay(1, -1)))
			must(0, write(ctx, tx, b.open(name)))
			must(tx.Commit(ctx))
			return trace.RoundTrips()
		}
		// The first loads the scripts.
		checkout("c")
		if got := checkout("d"); got != 3 {
			t.Errorf("got %d round trips", got)
		}
		b.has(t, "[[1 a 98] [2 b 100] [3 c 100] [4 d 100]]")
		if got := tabletest.Do(t, b.db, "EXISTS", b.view.Keys(b.table).Locks()); got[0] != "0" {
			t.Error("the commit has left locks")
		}
	})
}

func TestRowsThatTheScriptFindsAreLocked(t *testing.T) {
	servertest.Each(t, func(t *testing.T, url string) {
		b, ctx := newBank(t, url), t.Context()
		holder := b.begin(t)
		must(0, b.lockRow(ctx, holder, b.table.Indexes[0], value.Text("a")))
		must(0, write(ctx, holder, b.open("c")))
		// The shortest wait still takes its place in the queue.
		hasty, other := lock.WithPatience(ctx, 1), b.begin(t)
		for id, want := range map[int64]error{1: lock.ErrTimeout, 2: nil, 3: lock.ErrTimeout} {
			if err := b.lockRow(hasty, other, b.table.Primary, value.Int(id)); !errors.Is(err, want) {
				t.Errorf("row %d: got %v, want %v", id, err, want)
			}
		}
		must(holder.Commit(ctx))
		if err := b.lockRow(hasty, b.begin(t), b.table.Primary, value.Int(1)); err != nil {
			t.Errorf("a request that has timed out is still in the way: %v", err)
		}
	})
}

func TestACommitChecksLockedReadsWhoseLocksWereLost(t *testing.T) {
	servertest.Each(t, func(t *testing.T, url string) {
		b, ctx := newBank(t, url), t.Context()
		for _, writes := range []bool{false, true} {
			tx := b.begin(t)
			must(0, b.lockRow(ctx, tx, b.table.Primary, value.Int(1)))
			tabletest.Do(t, b.db, "DEL", b.view.Keys(b.table).Locks())
			must(b.view.Writer().Apply(ctx, b.pay(1, -1), b.pay(2, 1)))
			must(0, tx.Do(ctx, txn.Access{}, func() error {
				_, err := tx.Get(ctx, b.table, b.table.Primary, []schema.Row{{value.Int(2)}})
				return err
			}))
			if writes {
				must(0, write(ctx, tx, b.pay(1, 5)))
			}
			if _, err := tx.Commit(ctx); !errors.Is(err, fault.ErrConflict) {
				t.Errorf("with writes %v: got %v", writes, err)
			}
		}
	})
}

func TestWaitersGetARowAsTheLastCommitHasLeftIt(t *testing.T) {
	const callers, rounds = 6, 10
	b := newBank(t, servertest.Redis(t))
	var group sync.WaitGroup
	for range callers {
		group.Go(func() {
			for round := range rounds {
				ctx, tx := t.Context(), b.begin(t)
				// The update is sent as a constant, so it is wrong if the row is.
				err := errors.Join(b.lockRow(ctx, tx, b.table.Primary, value.Int(1)), write(ctx, tx, b.pay(1, 1)))
				if err == nil && round%5 > 0 {
					_, err = tx.Commit(ctx)
				}
				tx.Close(ctx)
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	b.has(t, "[[1 a 148] [2 b 100]]")
}
