package conn

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
)

// Result is the outcome of one call in a pipeline.
type Result struct {
	Reply rueidis.RedisMessage
	Err   error
}

// Write sends a command that may change something. It is sent again only when it
// is known not to have run. If its reply is lost, also because ctx ended, the
// error matches fault.ErrOutcomeUnknown and the cause.
func (c *Conn) Write(ctx context.Context, cmd rueidis.Completed) (rueidis.RedisMessage, error) {
	replies, err := c.WriteMany(ctx, cmd)
	return replies[0], err
}

// WriteMany is Write for a pipeline, which is not atomic. Replies and the error
// are as for ReadMany, except that an unknown outcome outranks other errors.
func (c *Conn) WriteMany(ctx context.Context, cmds ...rueidis.Completed) ([]rueidis.RedisMessage, error) {
	results := c.send(ctx, len(cmds), commandBatch(cmds))
	replies := make([]rueidis.RedisMessage, len(results))
	var err error
	for i, result := range results {
		replies[i] = result.Reply
		if err == nil || errors.Is(result.Err, fault.ErrOutcomeUnknown) {
			err = result.Err
		}
	}
	return replies, err
}

// batch is a pipeline whose entries can be sent again.
type batch interface {
	// build returns the commands for the given entries.
	build(c *Conn, entries []int) []rueidis.Completed
	// route returns a key of the entry's slot.
	route(entry int) string
	// writes reports whether the entry may change something.
	writes(entry int) bool
}

type commandBatch []rueidis.Completed

func (b commandBatch) build(_ *Conn, entries []int) []rueidis.Completed {
	cmds := make([]rueidis.Completed, len(entries))
	for i, entry := range entries {
		cmds[i] = b[entry].Pin()
	}
	return cmds
}

func (b commandBatch) route(entry int) string {
	words := b[entry].Commands()
	return words[min(1, len(words)-1)]
}

func (commandBatch) writes(int) bool { return true }

// send runs a batch of n entries, and saves a durable engine afterwards.
func (c *Conn) send(ctx context.Context, n int, b batch) []Result {
	results := make([]Result, n)
	entries := make([]int, n)
	for i := range entries {
		entries[i] = i
	}
	err := c.ready(ctx)
	switch {
	case err != nil:
	case c.saving != nil && slices.ContainsFunc(entries, b.writes):
		// Waiting for the in-process reply is brief, and leaves no doubt about what to save.
		err = c.saving.after(ctx, func() { c.exchange(context.WithoutCancel(ctx), b, entries, results) })
	default:
		c.exchange(ctx, b, entries, results)
	}
	if err != nil {
		for i := range results {
			results[i] = Result{Err: err}
		}
	}
	return results
}

// exchange sends the entries, and again those that were turned away unrun.
func (c *Conn) exchange(ctx context.Context, b batch, entries []int, results []Result) {
	for attempt := 1; len(entries) > 0; attempt++ {
		replies := c.roundTrip(ctx, b, entries)
		var again []int
		var reason error
		for i, entry := range entries {
			results[entry].Reply, results[entry].Err = c.result(ctx, replies[i], b.writes(entry))
			switch {
			case results[entry].Err == nil:
			case missingScript(replies[i]):
				again = append(again, entry)
			case c.resendable(replies[i], b.writes(entry)):
				again, reason = append(again, entry), replies[i].Error()
			}
		}
		if reason != nil && !c.pause(ctx, attempt, reason) || c.ready(ctx) != nil || attempt > patientAttempts {
			// The context, if it has ended, is to blame for the entries that never ran.
			for _, entry := range again {
				results[entry].Err = cmp.Or(c.ready(ctx), results[entry].Err)
			}
			return
		}
		entries = again
	}
}

func (c *Conn) result(ctx context.Context, result rueidis.RedisResult, writes bool) (rueidis.RedisMessage, error) {
	if writes {
		return c.writeResult(ctx, result)
	}
	return c.readResult(ctx, result)
}

func (c *Conn) roundTrip(ctx context.Context, b batch, entries []int) []rueidis.RedisResult {
	cmds := b.build(c, entries)
	traceOf(ctx).add(cmds...)
	pings := c.pings(b, entries, cmds)
	if c.confirm == nil || !slices.ContainsFunc(entries, b.writes) {
		return pipeline(ctx, c.client, append(cmds, pings...))
	}
	results := c.confirmed(ctx, cmds)
	// The cache belongs to the shared connection, which these writes did not take.
	pipeline(ctx, c.client, pings)
	return results
}

// pings returns the commands that bring the cache up to date with cmds. The server sends
// a write's invalidations after its reply; they have arrived once a later PING is answered.
func (c *Conn) pings(b batch, entries []int, cmds []rueidis.Completed) (pings []rueidis.Completed) {
	if !c.caching {
		return nil
	}
	pinged := map[uint16]bool{}
	for i, entry := range entries {
		if slot := cmds[i].Slot(); b.writes(entry) && !pinged[slot] {
			pinged[slot] = true
			pings = append(pings, c.B().Arbitrary("PING").Build().SetSlot(b.route(entry)))
		}
	}
	return pings
}
