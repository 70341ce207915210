package patterntest

import (
	"errors"
	"iter"
	"maps"
	"testing"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/base/fault"
)

// Collect returns what a sequence yields up to its first error.
func Collect[T any](seq iter.Seq2[T, error]) ([]T, error) {
	var all []T
	for v, err := range seq {
		if err != nil {
			return all, err
		}
		all = append(all, v)
	}
	return all, nil
}

// EachKeyDamaged puts a key of another type in the place of each key in turn. The
// test fails unless call then reports damage and changes nothing. It needs a real
// server.
func EachKeyDamaged(t testing.TB, db *relkey.DB, call func() error) {
	t.Helper()
	keys := Snapshot(t, db)
	if len(keys) == 0 {
		t.Fatal("there is no key to damage")
	}
	for key, content := range keys {
		Is(t, whileDamaged(t, db, key, call), fault.ErrDamaged)
		Do(t, db, "RESTORE", key, "0", content, "REPLACE")
	}
}

// AnyKeyDamaged is EachKeyDamaged for the given keys, which need not exist, and for
// a call that need not touch them all. setUp runs on an empty namespace for each.
func AnyKeyDamaged(t testing.TB, db *relkey.DB, keys []string, setUp func() (op func() error)) {
	t.Helper()
	noticed := false
	for _, key := range keys {
		if errors.Is(whileDamaged(t, db, key, setUp()), fault.ErrDamaged) {
			noticed = true
		}
		Purge(t, db)
	}
	if !noticed {
		t.Errorf("no damage to %q was reported", keys)
	}
}

// whileDamaged returns the error of call with a set, which no pattern keeps, at key.
// The test fails if call reports the damage and has changed something.
func whileDamaged(t testing.TB, db *relkey.DB, key string, call func() error) error {
	t.Helper()
	Do(t, db, "UNLINK", key)
	Do(t, db, "SADD", key, "foreign")
	before := Snapshot(t, db)
	err := call()
	if errors.Is(err, fault.ErrDamaged) && !maps.Equal(before, Snapshot(t, db)) {
		t.Errorf("with %s damaged, the call failed half-way: %v", key, err)
	}
	return err
}

// RefusedWhole fails the test unless a full server refuses call and nothing changes.
func RefusedWhole(t testing.TB, db *relkey.DB, call func() error) {
	t.Helper()
	before := Snapshot(t, db)
	Refused(t, call())
	Equal(t, Snapshot(t, db), before)
}

// Snapshot returns the contents of the namespace's pattern keys on a real server.
func Snapshot(t testing.TB, db *relkey.DB) map[string]string {
	t.Helper()
	contents := map[string]string{}
	for _, key := range Keys(t, db) {
		reply := Do(t, db, "DUMP", key)
		contents[key] = Must(reply.ToString())
	}
	return contents
}
