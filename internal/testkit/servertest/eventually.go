package servertest

import (
	"testing"
	"time"
)

const (
	// patience is how long a test waits for what must happen. It is generous, since test
	// machines can be very busy, and only a failure waits for it.
	patience     = 2 * time.Minute
	pollInterval = 5 * time.Millisecond
)

// Eventually waits until done returns true. It ends the test if that has failed meanwhile,
// or after patience.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for !done() {
		if t.Failed() || time.Now().After(deadline) {
			t.Fatalf("gave up waiting: %s", what)
		}
		time.Sleep(pollInterval)
	}
}
