package conn

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/redis/rueidis"
)

const (
	longestDelay = 500 * time.Millisecond
	// patientAttempts take about 15 s, enough for a failover or a restart.
	patientAttempts = 48
	// quickAttempts take a few milliseconds: a lone server that is down is
	// reported at once.
	quickAttempts = 3
)

// passing reports whether the server turned a command away without running it,
// for a reason that ends by itself.
func passing(err error) bool {
	switch Code(err) {
	case "TRYAGAIN", "LOADING", "CLUSTERDOWN", "MASTERDOWN", "BUSY", "MOVED", "ASK":
		return true
	}
	return false
}

// demoted reports whether a write met a primary that has just been replaced. A
// replica refuses a script's first write, so nothing has changed.
func (c *Conn) demoted(err error) bool { return c.failsOver && Code(err) == "READONLY" }

// retryDelay is the pause after a failed attempt (the first is 1), or negative
// when there have been enough.
func (c *Conn) retryDelay(attempt int, err error) time.Duration {
	limit := quickAttempts
	if _, answered := Reply(err); passing(err) || c.demoted(err) || c.failsOver && !answered {
		limit = patientAttempts
	}
	var timeout interface{ Timeout() bool }
	if attempt >= limit || errors.As(err, &timeout) && timeout.Timeout() && attempt > 1 {
		return -1
	}
	delay := min(time.Millisecond<<min(attempt, 10), longestDelay)
	return delay/2 + rand.N(delay/2)
}

// resendable reports whether a write is known not to have run, and may work later.
func (c *Conn) resendable(result rueidis.RedisResult) bool {
	if lost := result.NonRedisError(); lost != nil {
		return unsent(lost)
	}
	err := result.Error()
	return err != nil && (passing(err) || c.demoted(err))
}

// pause waits before another attempt, and reports whether to make it.
func (c *Conn) pause(ctx context.Context, attempt int, err error) bool {
	delay := c.retryDelay(attempt, err)
	if delay < 0 {
		return false
	}
	timer := time.NewTimer(delay)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
	return c.ready(ctx) == nil
}
