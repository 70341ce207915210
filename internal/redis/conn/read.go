package conn

import (
	"context"
	"slices"
	"time"

	"github.com/redis/rueidis"
)

// Read sends a command that changes nothing, again if the connection fails.
// A nil reply is a message for which IsNil holds, not an error.
func (c *Conn) Read(ctx context.Context, cmd rueidis.Completed) (rueidis.RedisMessage, error) {
	if err := c.ready(ctx); err != nil {
		return rueidis.RedisMessage{}, err
	}
	if c.Cluster() {
		replies, err := c.readCluster(ctx, []rueidis.Completed{cmd})
		return replies[0], err
	}
	traceOf(ctx).add(cmd)
	return c.readResult(ctx, c.client.Do(ctx, cmd.ToRetryable()))
}

// ReadMany is Read for a pipeline: one round trip, in order on each node. The
// error is the first command's that failed. Every reply is returned with it, and
// one that the server refused tells so through its Error method. It and Run are the
// reads that AllowReplica affects.
func (c *Conn) ReadMany(ctx context.Context, cmds ...rueidis.Completed) ([]rueidis.RedisMessage, error) {
	if err := c.ready(ctx); err != nil {
		return make([]rueidis.RedisMessage, len(cmds)), err
	}
	if c.MayLag(ctx) {
		if results := c.fromReplica(ctx, cmds...); results != nil {
			return c.readResults(ctx, results)
		}
	}
	if c.Cluster() {
		return c.readCluster(ctx, cmds)
	}
	return c.readFrom(ctx, c.client, cmds)
}

// readFrom sends a pipeline of reads through a client of the connection, which must be ready.
func (c *Conn) readFrom(ctx context.Context, client rueidis.Client, cmds []rueidis.Completed) ([]rueidis.RedisMessage, error) {
	traceOf(ctx).add(cmds...)
	for i := range cmds {
		cmds[i] = cmds[i].ToRetryable()
	}
	return c.readResults(ctx, pipeline(ctx, client, cmds))
}

// ReadCached is ReadMany through the client-side cache, if there is one. A reply
// is kept until its key changes, and for ttl at most. This Conn's own writes
// have always reached the cache by the time they return. Each command reads
// one key, which is added to basis.
func (c *Conn) ReadCached(ctx context.Context, ttl time.Duration, basis *Basis, cmds ...rueidis.Cacheable) ([]rueidis.RedisMessage, error) {
	if !c.caching || c.ready(ctx) != nil {
		return c.ReadMany(ctx, uncached(cmds)...)
	}
	trace := traceOf(ctx)
	requests := make([]rueidis.CacheableTTL, len(cmds))
	basis.note(&c.memo.losses)
	for i, cmd := range cmds {
		basis.note(c.memo.counter(cmd.Commands()[1]))
		// It may be needed after the call: here, and as pipeline explains.
		requests[i] = rueidis.CT(cmd.Pin(), ttl)
	}
	results := c.client.DoMultiCache(ctx, requests...)
	for i := range results {
		basis.endBy(time.Duration(results[i].CachePTTL()) * time.Millisecond)
	}
	if trace != nil {
		var misses []rueidis.Completed
		for i, result := range results {
			if !result.IsCacheHit() {
				misses = append(misses, rueidis.Completed(cmds[i]))
			}
		}
		trace.add(misses...)
	}
	if slices.ContainsFunc(results, redirected) {
		return c.ReadMany(ctx, uncached(cmds)...)
	}
	return c.readResults(ctx, results)
}

func uncached(cmds []rueidis.Cacheable) []rueidis.Completed {
	plain := make([]rueidis.Completed, len(cmds))
	for i, cmd := range cmds {
		plain[i] = rueidis.Completed(cmd)
	}
	return plain
}

func (c *Conn) readResults(ctx context.Context, results []rueidis.RedisResult) ([]rueidis.RedisMessage, error) {
	messages := make([]rueidis.RedisMessage, len(results))
	var first error
	for i, result := range results {
		var err error
		if messages[i], err = c.readResult(ctx, result); first == nil {
			first = err
		}
	}
	return messages, first
}

// Subscribe calls receive with each message on the channels until ctx ends or
// the connection is lost, and returns the reason. It calls ready, if not nil,
// once the server has confirmed the subscription. Neither function may block or
// use the Conn.
func (c *Conn) Subscribe(ctx context.Context, channels []string, ready func(), receive func(channel, message string)) error {
	if err := c.ready(ctx); err != nil {
		return err
	}
	// A connection of its own makes leaving simple, whoever else listens.
	client, _ := c.client.Dedicate()
	defer client.Close()
	lost := client.SetPubSubHooks(rueidis.PubSubHooks{
		OnMessage: func(m rueidis.PubSubMessage) { receive(m.Channel, m.Message) },
	})
	cmd := c.B().Subscribe().Channel(channels...).Build()
	traceOf(ctx).add(cmd)
	if _, err := c.readResult(ctx, client.Do(ctx, cmd)); err != nil {
		return err
	}
	if ready != nil {
		ready()
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-c.done:
		return ErrClosed
	case err := <-lost:
		if err == nil {
			err = rueidis.ErrClosing
		}
		return c.describe(err)
	}
}
