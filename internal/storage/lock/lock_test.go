package lock_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"

	_ "github.com/relkey/relkey/embedded"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/storage/lock"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

// fixture is one hash of locks. The audit at its end fails if any key is left.
type fixture struct {
	*testing.T
	db  *core.DB
	key string
}

func each(t *testing.T, test func(f fixture)) {
	servertest.Each(t, func(t *testing.T, url string) {
		db := tabletest.Open(t, url)
		test(fixture{t, db, db.Space().Prefix() + "t:##locks"})
	})
}

func (f fixture) owner() *lock.Owner {
	o := lock.NewOwner(f.db.Conn(), f.db.Space())
	f.Cleanup(func() { o.Close(context.Background()) })
	return o
}

func (f fixture) holding(requests ...lock.Request) *lock.Owner {
	f.Helper()
	o := f.owner()
	if err := f.try(o, requests...); err != nil {
		f.Fatal(err)
	}
	return o
}

func (f fixture) try(o *lock.Owner, requests ...lock.Request) error {
	return o.Acquire(lock.WithPatience(f.Context(), 0), f.key, requests...)
}

func (f fixture) awaitQueued(o *lock.Owner, r lock.Request) {
	servertest.Eventually(f, "the owner is in the queue", func() bool {
		tokens, _ := lock.Holders(f.Context(), f.db.Conn(), f.key, r.Name)
		return slices.Contains(tokens, o.Token())
	})
}

func TestWhichLocksConflict(t *testing.T) {
	read, write := lock.Row("1", lock.Shared), lock.Row("1", lock.Exclusive)
	readAll := lock.Request{Name: lock.Whole, Mode: lock.Shared}
	writeAll := lock.Request{Name: lock.Whole, Mode: lock.Exclusive}
	each(t, func(f fixture) {
		for _, c := range []struct {
			a, b     lock.Request
			conflict bool
		}{
			{read, read, false}, {read, write, true}, {write, write, true},
			{write, lock.Row("2", lock.Exclusive), false}, {write, lock.Value("1", lock.Exclusive), false},
			{read, readAll, false}, {write, readAll, true}, {read, writeAll, true}, {readAll, readAll, false},
		} {
			for _, pair := range [][2]lock.Request{{c.a, c.b}, {c.b, c.a}} {
				first, second := f.holding(pair[0]), f.owner()
				err := f.try(second, pair[1])
				if errors.Is(err, lock.ErrTimeout) != c.conflict {
					f.Errorf("%v after %v: %v", pair[1], pair[0], err)
				}
				first.Close(f.Context())
				if err := f.try(second, pair[1]); err != nil {
					f.Errorf("%v after the release of %v: %v", pair[1], pair[0], err)
				}
				second.Close(f.Context())
			}
		}
	})
}

func TestWaitersAreServedInOrder(t *testing.T) {
	row := lock.Row("1", lock.Exclusive)
	each(t, func(f fixture) {
		first := f.holding(row)
		served := make(chan int, 5)
		var waiters sync.WaitGroup
		for i := range cap(served) {
			o := f.owner()
			waiters.Go(func() {
				if err := o.Acquire(f.Context(), f.key, row); err != nil {
					f.Error(err)
				}
				served <- i
				o.Close(f.Context())
			})
			f.awaitQueued(o, row)
		}
		first.Close(f.Context())
		waiters.Wait()
		for want := range cap(served) {
			if got := <-served; got != want {
				f.Errorf("waiter %d came in place %d", got, want)
			}
		}
	})
}

func TestADeadlockHasOneVictim(t *testing.T) {
	rows := []lock.Request{lock.Row("1", lock.Exclusive), lock.Row("2", lock.Exclusive), lock.Row("3", lock.Exclusive)}
	each(t, func(f fixture) {
		var owners []*lock.Owner
		for _, row := range rows {
			owners = append(owners, f.holding(row))
		}
		outcomes := make(chan error, len(owners))
		for i, o := range owners {
			go func() {
				err := o.Acquire(f.Context(), f.key, rows[(i+1)%len(rows)])
				o.Close(f.Context())
				outcomes <- err
			}()
		}
		victims := 0
		for range owners {
			if err := <-outcomes; errors.Is(err, lock.ErrDeadlock) {
				victims++
			} else if err != nil {
				f.Error(err)
			}
		}
		if victims != 1 {
			f.Errorf("%d victims", victims)
		}
	})
}

func TestAWaiterWhoGivesUpLeavesTheQueue(t *testing.T) {
	read, write := lock.Row("1", lock.Shared), lock.Row("1", lock.Exclusive)
	each(t, func(f fixture) {
		f.holding(read)
		writer := f.owner()
		ctx, cancel := context.WithCancel(f.Context())
		outcome := make(chan error)
		go func() { outcome <- writer.Acquire(ctx, f.key, write) }()
		f.awaitQueued(writer, write)
		if err := f.try(f.owner(), read); !errors.Is(err, lock.ErrTimeout) {
			f.Errorf("a reader passed the waiting writer: %v", err)
		}
		cancel()
		if err := <-outcome; !errors.Is(err, context.Canceled) {
			f.Error(err)
		}
		f.holding(read)
	})
}

func TestAnOwnerWhoseLeaseRanOutIsPassedOver(t *testing.T) {
	row := lock.Row("1", lock.Exclusive)
	each(t, func(f fixture) {
		dead := f.holding(row)
		tabletest.Do(f, f.db, "HSET", f.key, "until "+dead.Token(), "1")
		f.holding(row).Close(f.Context())
		if err := f.try(dead, lock.Row("2", lock.Exclusive)); !errors.Is(err, lock.ErrLost) {
			f.Errorf("got %v", err)
		}
		if err := lock.Sweep(f.Context(), f.db.Conn(), f.key); err != nil {
			f.Fatal(err)
		}
		if left := tabletest.Do(f, f.db, "HGETALL", f.key); len(left) > 0 {
			f.Errorf("left: %q", left)
		}
	})
}
