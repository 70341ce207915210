// Package wait pauses under a context.
package wait

import (
	"context"
	"math/rand/v2"
	"time"
)

// Sleep returns nil after d, or the context's error as soon as it ends.
func Sleep(ctx context.Context, d time.Duration) error {
	return For(ctx, nil, d)
}

// For is Sleep that also returns nil when wake delivers.
func For(ctx context.Context, wake <-chan struct{}, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-wake:
	case <-timer.C:
	}
	return ctx.Err()
}

// Backoff returns the pause after the given failed attempt, counted from 1. It
// starts at first and doubles up to most. Up to a quarter is taken off at random,
// so that callers that failed together do not come back together.
func Backoff(attempt int, first, most time.Duration) time.Duration {
	pause := most
	if doublings := max(attempt, 1) - 1; first <= most>>doublings {
		pause = first << doublings
	}
	return pause - rand.N(pause/4+1)
}
