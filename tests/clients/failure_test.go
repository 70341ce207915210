package clients

import (
	"context"
	"database/sql"
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/relkey/relkey/internal/testkit/servertest"
)

// ledger is what clients were told of their writes, each of which adds a row with a new number.
type ledger struct {
	last, acknowledged atomic.Int64
	// told has true for a write that succeeded and false for one that got an error.
	// One whose connection was lost is absent.
	told sync.Map
}

func (l *ledger) write(ctx context.Context, db *sql.DB) {
	for ctx.Err() == nil {
		if db.Ping() != nil {
			return
		}
		n := l.last.Add(1)
		_, err := db.Exec("INSERT INTO entry (n) VALUES (?)", n)
		if err == nil {
			l.told.Store(n, true)
			l.acknowledged.Add(1)
		} else if _, refused := errors.AsType[*mysql.MySQLError](err); refused {
			l.told.Store(n, false)
		}
	}
}

// progress waits for more writes to succeed.
func (l *ledger) progress(t *testing.T) {
	t.Helper()
	goal := l.acknowledged.Load() + 200
	servertest.Eventually(t, "more writes", func() bool { return l.acknowledged.Load() >= goal })
}

func TestAServerDiesAndRedisFailsOver(t *testing.T) {
	redis := servertest.StartSentinel(t)
	// Without waiting for the replica, a failover may lose the last writes.
	first, process := serve(t, redis.URL+"&wait_replicas=1")
	second, _ := serve(t, redis.URL+"&wait_replicas=1")
	db := second.open(t)
	_, err := db.Exec("CREATE TABLE entry (id BIGINT AUTO_INCREMENT PRIMARY KEY, n BIGINT)")
	check(t, err)

	var l ledger
	var writers sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	for _, server := range []target{first, first, first, second, second, second} {
		pool := server.open(t)
		writers.Go(func() { l.write(ctx, pool) })
	}
	l.progress(t)
	check(t, process.Kill())
	l.progress(t)
	redis.FailOver(t)
	l.progress(t)
	stop()
	writers.Wait()

	stored := map[int64]bool{}
	rows, err := db.Query("SELECT n FROM entry")
	check(t, err)
	defer rows.Close()
	for rows.Next() {
		var n int64
		check(t, rows.Scan(&n))
		if stored[n] {
			t.Errorf("write %d is there twice", n)
		}
		stored[n] = true
	}
	check(t, rows.Err())
	for n, succeeded := range l.told.Range {
		if stored[n.(int64)] != succeeded {
			t.Errorf("write %d: acknowledged is %v, and stored is not", n, succeeded)
		}
	}
}
