package conn

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/wait"
)

const (
	firstDelay   = 2 * time.Millisecond
	longestDelay = 430 * time.Millisecond
	// patientAttempts take about 15 s, enough for a failover or a restart.
	patientAttempts = 48
	// quickAttempts take a few milliseconds: a lone server that is down is
	// reported at once.
	quickAttempts = 3
	// maxRedirects is how many an attempt follows. Two nodes that disagree about a
	// slot, as after a move that was broken off, send a command back and forth for ever.
	maxRedirects = 4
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
	return wait.Backoff(attempt, firstDelay, longestDelay)
}

// resendable reports whether a command is known not to have run, and should be tried again.
func (c *Conn) resendable(result rueidis.RedisResult, writes bool) bool {
	err := result.Error()
	switch {
	case err == nil || !writes && c.outwaited(err):
		return false
	case result.NonRedisError() != nil:
		return unsent(err)
	default:
		return passing(err) || c.demoted(err)
	}
}

// outwaited reports whether the client repeats a read by itself after this error,
// so that one which still fails with it has had all its attempts.
func (c *Conn) outwaited(err error) bool {
	switch Code(err) {
	case "LOADING":
		return true
	case "TRYAGAIN", "CLUSTERDOWN":
		return c.Cluster()
	}
	_, answered := Reply(err)
	return !answered && !errors.Is(err, rueidis.ErrNoSlot)
}

// pause waits before another attempt, and reports whether to make it.
func (c *Conn) pause(ctx context.Context, attempt int, err error) bool {
	delay := c.retryDelay(attempt, err)
	if delay < 0 {
		return false
	}
	_ = wait.Sleep(ctx, delay) // ready reads the error.
	return c.ready(ctx) == nil
}

// pipeline is DoMulti, safe against a lost connection. That connection's writer may
// go on reading cmds after the client has sent them again, got the replies and
// recycled them. So it gets a list of its own, and commands that may be sent again
// are pinned. A lone command is pinned only when that happens, by the RetryDelay option.
func pipeline(ctx context.Context, client rueidis.CoreClient, cmds []rueidis.Completed) []rueidis.RedisResult {
	if len(cmds) > 1 && !slices.ContainsFunc(cmds, func(cmd rueidis.Completed) bool { return !cmd.IsRetryable() }) {
		for _, cmd := range cmds {
			cmd.Pin()
		}
	}
	return client.DoMulti(ctx, slices.Clone(cmds)...)
}

// redirected reports whether the client has given up following a command's redirects.
func redirected(result rueidis.RedisResult) bool {
	err := result.Error()
	return err != nil && !rueidis.IsRedisNil(err) && (Code(err) == "MOVED" || Code(err) == "ASK")
}

// readCluster sends a pipeline of reads until the nodes agree where each belongs.
func (c *Conn) readCluster(ctx context.Context, cmds []rueidis.Completed) ([]rueidis.RedisMessage, error) {
	traceOf(ctx).add(cmds...)
	for i := range cmds {
		cmds[i] = cmds[i].ToRetryable().Pin()
	}
	for attempt := 1; ; attempt++ {
		results := pipeline(ctx, c.client, cmds)
		at := slices.IndexFunc(results, redirected)
		if at >= 0 && c.pause(ctx, attempt, results[at].Error()) {
			continue
		}
		replies, err := c.readResults(ctx, results)
		if at >= 0 {
			err = cmp.Or(c.ready(ctx), err)
		}
		return replies, err
	}
}
