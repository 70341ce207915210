package conn

import (
	"context"

	"github.com/redis/rueidis"
)

// ScriptBatcher runs a script that takes several independent requests in one call: its
// arguments are a fixed head and then each request's, and it replies with an element
// per request. Starting a script costs the server as much as several commands, so
// under load the requests of concurrent callers go together.
type ScriptBatcher struct {
	conn       *Conn
	script     *Script
	keys, head []string
	batcher    batcher[scriptRequest]
}

type scriptRequest struct {
	args   []string
	result Result
	// again is set if its shared call was turned away.
	again bool
}

// ScriptBatcher returns a ScriptBatcher for a script.
func (c *Conn) ScriptBatcher(s *Script, keys, head []string) *ScriptBatcher {
	b := &ScriptBatcher{conn: c, script: s, keys: keys, head: head}
	b.batcher.send = func(ctx context.Context, requests []*scriptRequest) { b.send(ctx, true, requests...) }
	return b
}

// Alone runs one request in a call of its own. Replies and errors are as for Conn.Run.
func (b *ScriptBatcher) Alone(ctx context.Context, args []string) (rueidis.RedisMessage, error) {
	req := scriptRequest{args: args}
	b.send(ctx, false, &req)
	return req.result.Reply, req.result.Err
}

// Run is Alone for a small request, which may share its call.
func (b *ScriptBatcher) Run(ctx context.Context, args []string) (rueidis.RedisMessage, error) {
	if !b.conn.batchable(ctx) {
		return b.Alone(ctx, args)
	}
	req := &scriptRequest{args: args}
	switch outcome := b.batcher.submit(ctx, req, func() { b.send(ctx, false, req) }); {
	case outcome == abandoned && !b.script.readOnly:
		return rueidis.RedisMessage{}, b.conn.lostWrite(ctx.Err(), ctx.Err())
	case outcome == abandoned || outcome == withdrawn:
		return rueidis.RedisMessage{}, ctx.Err()
	case outcome == sentInBatch:
		traceOf(ctx).addBatched(1)
	}
	if req.again {
		return b.Alone(ctx, args)
	}
	return req.result.Reply, req.result.Err
}

func (b *ScriptBatcher) send(ctx context.Context, shared bool, requests ...*scriptRequest) {
	size := len(b.head)
	for _, req := range requests {
		size += len(req.args)
	}
	args := append(make([]string, 0, size), b.head...)
	for _, req := range requests {
		args = append(args, req.args...)
	}
	replies, again, err := b.conn.runBatch(ctx, Call{b.script, b.keys, args}, shared)
	for i, req := range requests {
		req.result.Err, req.again = err, again
		if err == nil {
			req.result.Reply = replies[i]
		}
	}
}

// runBatch runs a script that replies with a list. A shared call gets one attempt,
// and if it is turned away, each caller must try again alone. Otherwise the write
// of one who has given up could be applied after a failover, many seconds later.
func (c *Conn) runBatch(ctx context.Context, call Call, shared bool) (replies []rueidis.RedisMessage, again bool, err error) {
	var reply rueidis.RedisMessage
	if shared {
		reply, again, err = c.attempt(ctx, call)
	} else {
		reply, err = c.Run(ctx, call.Script, call.Keys, call.Args)
	}
	if err == nil {
		replies, err = reply.ToArray()
	}
	return replies, again, err
}
