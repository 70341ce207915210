package conn

import (
	"context"
	"slices"

	"github.com/redis/rueidis"
)

// Transaction is plain commands that run as one, if some reads allow it.
type Transaction struct {
	// Watch is a key that must not change from before the reads until the writes.
	Watch string
	Reads []rueidis.Completed
	// Allows judges the replies to Reads.
	Allows func([]rueidis.RedisMessage) bool
	Writes []rueidis.Completed
}

// Transact runs tx with WATCH, MULTI and EXEC on a connection of its own, and
// returns the replies to its writes. It returns nil if nothing was written: a read
// failed or did not allow it, the watched key changed, or the server turned the
// writes away. Redis undoes nothing, so after an error some writes may stand.
func (c *Conn) Transact(ctx context.Context, tx Transaction) (replies []rueidis.RedisMessage, err error) {
	if err := c.ready(ctx); err != nil {
		return nil, err
	}
	if c.saving == nil {
		return c.transact(ctx, tx)
	}
	if failure := c.saving.after(ctx, func() { replies, err = c.transact(context.WithoutCancel(ctx), tx) }); failure != nil {
		return nil, failure
	}
	return replies, err
}

func (c *Conn) transact(ctx context.Context, tx Transaction) ([]rueidis.RedisMessage, error) {
	client, release := c.client.Dedicate()
	defer release()
	send := func(cmds []rueidis.Completed) []rueidis.RedisResult {
		traceOf(ctx).add(cmds...)
		return pipeline(ctx, client, cmds)
	}
	var seen []rueidis.RedisMessage
	for _, result := range send(append([]rueidis.Completed{c.B().Watch().Key(tx.Watch).Build()}, tx.Reads...)) {
		if reply, err := result.ToMessage(); err == nil || rueidis.IsRedisNil(err) {
			seen = append(seen, reply)
		}
	}
	if len(seen) <= len(tx.Reads) || !tx.Allows(seen[1:]) {
		send([]rueidis.Completed{c.B().Unwatch().Build()})
		return nil, nil
	}
	cmds := slices.Concat([]rueidis.Completed{c.B().Multi().Build()}, tx.Writes, []rueidis.Completed{c.B().Exec().Build()})
	traceOf(ctx).add(cmds...)
	results, unconfirmed := c.confirm.send(ctx, client, cmds)
	last := results[len(results)-1]
	if unconfirmed != nil && last.Error() == nil {
		last = rueidis.NewErrorResult(unconfirmed)
	}
	if last.NonRedisError() != nil {
		_, err := c.writeResult(ctx, last)
		return nil, err
	}
	replies, _ := last.ToArray()
	for i := range replies {
		if err := replies[i].Error(); err != nil {
			return nil, err
		}
	}
	return replies, nil
}
