package lock_test

import (
	"context"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
	pt "github.com/relkey/relkey/pattern/internal/patterntest"
	"github.com/relkey/relkey/pattern/lock"
)

const crowd = 60

func keyOf(db *relkey.DB, subject int) string {
	return strings.Replace(key(db), ":a}", ":"+strconv.Itoa(subject)+"}", 1)
}

func TestCallersThatShareACallSucceedAndFailApart(t *testing.T) {
	db := pt.Open(t, servertest.StartRedis(t).URL)
	defer pt.Purge(t, db)
	locks, ahead := locker(db, time.Hour), time.Now().Add(time.Hour).UnixMicro()
	for i := 0; i < crowd; i += 6 {
		pt.Do(t, db, "SET", keyOf(db, i), "another")
		pt.Do(t, db, "SADD", keyOf(db, i+1)+":fence", "foreign")
		pt.Do(t, db, "SET", keyOf(db, i+2)+":fence", strconv.FormatInt(ahead, 10))
	}
	held, errs := make([]*lock.Lock, crowd), make([]error, crowd)
	pt.Together(t, db, crowd, func(i int) { held[i], errs[i] = locks.TryAcquire(t.Context(), strconv.Itoa(i)) })
	for i := 0; i < crowd; i += 6 {
		pt.Is(t, errs[i], lock.ErrHeld)
		pt.Is(t, errs[i+1], relkey.ErrDamaged)
		for _, err := range errs[i+2 : i+6] {
			pt.OK(t, err)
		}
		pt.Equal(t, held[i+2].Fence(), ahead+1)
		pt.Do(t, db, "SET", keyOf(db, i+3), "successor")
		pt.Do(t, db, "DEL", keyOf(db, i+4))
		pt.Do(t, db, "SADD", keyOf(db, i+4), "foreign")
		pt.Do(t, db, "APPEND", keyOf(db, i+5), "+")
	}

	pt.Together(t, db, crowd, func(i int) {
		if errs[i] = nil; held[i] != nil {
			errs[i] = held[i].Release(t.Context())
		}
	})
	left := pt.Snapshot(t, db)
	for i, err := range errs {
		if want := []error{3: lock.ErrLost, 4: relkey.ErrDamaged, 5: nil}[i%6]; want != nil {
			pt.Is(t, err, want)
		} else {
			pt.OK(t, err)
		}
		_, exists := left[keyOf(db, i)]
		pt.Equal(t, exists, i%6 == 0 || i%6 == 3 || i%6 == 4)
	}
}

func TestADamagedFenceLeavesTheLockFree(t *testing.T) {
	pt.Each(t, func(t *testing.T, db *relkey.DB) {
		defer pt.Purge(t, db)
		locks := locker(db, time.Hour)
		pt.Do(t, db, "SADD", key(db)+":fence", "foreign")
		pt.Is(t, pt.Err(locks.TryAcquire(t.Context(), "a")), relkey.ErrDamaged)
		pt.Equal(t, pt.Keys(t, db), []string{key(db) + ":fence"})
	})
}

func TestCallersThatGiveUpLeaveNoLock(t *testing.T) {
	db := pt.Open(t, servertest.StartRedis(t).URL)
	locks := locker(db, time.Hour)
	pt.OK(t, pt.Must(locks.TryAcquire(t.Context(), "a")).Release(t.Context()))
	pt.Together(t, db, crowd, func(i int) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i)*time.Millisecond)
		defer cancel()
		if held, err := locks.TryAcquire(ctx, strconv.Itoa(i)); err == nil {
			pt.OK(t, held.Release(t.Context()))
		}
	})
	for i := range crowd {
		pt.Eventually(t, "the lock is free", func() bool {
			held, err := locks.TryAcquire(t.Context(), strconv.Itoa(i))
			return err == nil && held.Release(t.Context()) == nil
		})
	}
}
