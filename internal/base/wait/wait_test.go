package wait_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/relkey/relkey/internal/base/wait"
)

func TestBackoffDoublesUpToItsLimit(t *testing.T) {
	for attempt, want := range map[int]time.Duration{0: time.Second, 1: time.Second, 3: 4 * time.Second, 7: time.Minute, 1000: time.Minute} {
		if got := wait.Backoff(attempt, time.Second, time.Minute); got > want || got < want*3/4 {
			t.Errorf("attempt %d: got %v, want about %v", attempt, got, want)
		}
	}
}

func TestWaitingEndsEarly(t *testing.T) {
	wake := make(chan struct{})
	close(wake)
	if err := wait.For(t.Context(), wake, time.Hour); err != nil {
		t.Error(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := wait.Sleep(ctx, time.Hour); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
