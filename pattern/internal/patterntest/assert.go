package patterntest

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

// Must returns v, and panics on an error.
func Must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Err returns the error of a call with two results.
func Err[T any](_ T, err error) error { return err }

// OK ends the test on an error.
func OK(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal fails the test unless the values are deeply equal.
func Equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// Is fails the test unless err matches kind.
func Is(t testing.TB, err, kind error) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Errorf("got the error %v, want %v", err, kind)
	}
}

// Invalid fails the test unless err refuses the named argument.
func Invalid(t testing.TB, err error, arg string) {
	t.Helper()
	if !errors.Is(err, fault.ErrInvalid) || !strings.Contains(err.Error(), arg) {
		t.Errorf("got the error %v, want a refusal of %s", err, arg)
	}
}

// Refused fails the test unless err comes from a full server.
func Refused(t testing.TB, err error) {
	t.Helper()
	if conn.Code(err) != "OOM" {
		t.Errorf("got the error %v, want that of a full server", err)
	}
}

// Race calls fn on n goroutines that start together, and waits for them.
func Race(n int, fn func(i int)) {
	var running sync.WaitGroup
	start := make(chan struct{})
	for i := range n {
		running.Go(func() {
			<-start
			fn(i)
		})
	}
	close(start)
	running.Wait()
}

// Together is Race while the server holds back writes for a moment, so that the
// calls pile up and share scripts. The server must be the test's own.
func Together(t testing.TB, db *relkey.DB, n int, fn func(i int)) {
	t.Helper()
	Do(t, db, "CLIENT", "PAUSE", "100", "WRITE")
	Race(n, fn)
}

// OneTrip fails the test unless fn takes one round trip. Call the operation once
// beforehand, so that the server has its script.
func OneTrip(t testing.TB, fn func(ctx context.Context)) {
	t.Helper()
	ctx, trace := conn.WithTrace(t.Context())
	fn(ctx)
	if n := trace.RoundTrips(); n != 1 {
		t.Errorf("took %d round trips, want 1", n)
	}
}

// Eventually is servertest.Eventually.
var Eventually = servertest.Eventually
