package conn

import (
	"context"
	"slices"
	"sync"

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
	// keys are the request's own, which follow the batcher's.
	keys, args []string
	// reply has the request's share of the elements.
	reply []rueidis.RedisMessage
	err   error
	// again is set if its shared call was turned away.
	again    bool
	inFlight sync.WaitGroup
}

// first returns the outcome of a request that has one element of the reply.
func (req *scriptRequest) first() (reply rueidis.RedisMessage, err error) {
	if req.err == nil {
		reply = req.reply[0]
	}
	return reply, req.err
}

// LateError is the error of a write whose caller gave up while its call went on.
type LateError struct {
	error
	request *scriptRequest
}

func (e *LateError) Unwrap() error { return e.error }

// Wait returns when that call has ended. Until then a new call may overtake it.
func (e *LateError) Wait() { e.request.inFlight.Wait() }

// ScriptBatcher returns a ScriptBatcher for a script.
func (c *Conn) ScriptBatcher(s *Script, keys, head []string) *ScriptBatcher {
	b := &ScriptBatcher{conn: c, script: s, keys: keys, head: head}
	route := ""
	if len(keys) > 0 {
		route = keys[0]
	}
	b.batcher.pacer = c.pacerFor(route, !s.readOnly)
	b.batcher.send = func(ctx context.Context, requests []*scriptRequest) {
		b.send(ctx, true, requests...)
		for _, req := range requests {
			req.inFlight.Done()
		}
	}
	return b
}

// Alone runs one request in a call of its own. Replies and errors are as for Conn.Run.
func (b *ScriptBatcher) Alone(ctx context.Context, args []string) (rueidis.RedisMessage, error) {
	req := scriptRequest{args: args}
	b.send(ctx, false, &req)
	return req.first()
}

// Run is Alone for a small request, which may share its call.
func (b *ScriptBatcher) Run(ctx context.Context, args []string) (rueidis.RedisMessage, error) {
	req := &scriptRequest{args: args}
	if err := b.run(ctx, req); err != nil {
		return rueidis.RedisMessage{}, err
	}
	return req.first()
}

// run leaves a request's outcome in it, unless it fails because ctx has ended first.
func (b *ScriptBatcher) run(ctx context.Context, req *scriptRequest) error {
	alone := func() { b.send(ctx, false, req) }
	if !b.conn.batchable(ctx) || len(req.keys) > 0 && b.conn.Cluster() {
		alone()
		return nil
	}
	req.inFlight.Add(1)
	switch outcome := b.batcher.submit(ctx, req, alone); {
	case outcome == abandoned && !b.script.readOnly:
		return &LateError{b.conn.lostWrite(ctx.Err(), ctx.Err()), req}
	case outcome == abandoned || outcome == withdrawn:
		return ctx.Err()
	case outcome == sentInBatch:
		traceOf(ctx).addBatched(1)
	}
	if req.again || len(req.keys) > 0 && req.err == nil && req.reply[0].IsNil() {
		alone()
	}
	return nil
}

func (b *ScriptBatcher) send(ctx context.Context, shared bool, requests ...*scriptRequest) {
	size := len(b.head)
	for _, req := range requests {
		size += len(req.args)
	}
	args := append(make([]string, 0, size), b.head...)
	keys := slices.Grow(slices.Clip(b.keys), len(requests)*len(requests[0].keys))
	for _, req := range requests {
		keys, args = append(keys, req.keys...), append(args, req.args...)
	}
	replies, again, err := b.conn.runBatch(ctx, Call{b.script, keys, args}, shared)
	each := len(replies) / len(requests)
	for i, req := range requests {
		req.reply, req.again, req.err = replies[i*each:(i+1)*each], again, err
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

// KeyBatcher is a ScriptBatcher for requests that each have keys of their own. The script gets
// every request's keys, and the head before every request's arguments, and replies with
// the same number of elements for each. For a request that fails in a batch it changes
// nothing and they are nil. That request is then run alone, where the error is its own.
//
// On Cluster the requests go singly, since their keys lie in different slots.
type KeyBatcher struct{ scripts *ScriptBatcher }

// KeyBatcher returns a KeyBatcher for a script that writes.
func (c *Conn) KeyBatcher(s *Script, head ...string) *KeyBatcher {
	return &KeyBatcher{c.ScriptBatcher(s, nil, head)}
}

// Run runs one request, which may share its call, and returns its elements of the reply.
// Errors are as for Conn.Run.
func (b *KeyBatcher) Run(ctx context.Context, keys, args []string) ([]rueidis.RedisMessage, error) {
	var req struct {
		scriptRequest
		// room holds a few keys and arguments, so that the caller's stay on its stack.
		room [4]string
	}
	words := append(append(req.room[:0], keys...), args...)
	req.keys, req.args = words[:len(keys)], words[len(keys):]
	if err := b.scripts.run(ctx, &req.scriptRequest); err != nil {
		return nil, err
	}
	return req.reply, req.err
}
