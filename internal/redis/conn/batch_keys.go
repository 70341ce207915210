package conn

import (
	"context"
	"slices"
	"sync"

	"github.com/redis/rueidis"
)

// KeyBatcher is a ScriptBatcher for requests that each have keys of their own. The script gets
// every request's keys, and the head before every request's arguments, and replies with
// the same number of elements for each. For a request that fails in a batch it changes
// nothing and they are nil. That request is then run alone, where the error is its own.
//
// On Cluster the requests go singly, since their keys lie in different slots.
type KeyBatcher struct {
	conn    *Conn
	script  *Script
	head    []string
	batcher batcher[keyedRequest]
}

type keyedRequest struct {
	keys, args []string
	reply      []rueidis.RedisMessage
	err        error
	again      bool
	inFlight   sync.WaitGroup
	// room holds a few keys and arguments, so that the caller's stay on its stack.
	room [4]string
}

// LateError is the error of a request whose caller gave up while its call went on.
type LateError struct {
	error

	request *keyedRequest
}

func (e *LateError) Unwrap() error { return e.error }

// Wait returns when that call has ended. Until then a new call may overtake it.
func (e *LateError) Wait() { e.request.inFlight.Wait() }

// KeyBatcher returns a KeyBatcher for a script that writes.
func (c *Conn) KeyBatcher(s *Script, head ...string) *KeyBatcher {
	b := &KeyBatcher{conn: c, script: s, head: head}
	b.batcher.send = func(ctx context.Context, requests []*keyedRequest) {
		b.send(ctx, true, requests...)
		for _, req := range requests {
			req.inFlight.Done()
		}
	}
	return b
}

// Run runs one request, which may share its call, and returns its elements of the reply.
// Errors are as for Conn.Run.
func (b *KeyBatcher) Run(ctx context.Context, keys, args []string) ([]rueidis.RedisMessage, error) {
	req := &keyedRequest{}
	words := append(append(req.room[:0], keys...), args...)
	req.keys, req.args = words[:len(keys)], words[len(keys):]
	if b.conn.batchable(ctx) && !b.conn.Cluster() {
		req.inFlight.Add(1)
		switch b.batcher.submit(ctx, req, func() { b.send(ctx, false, req) }) {
		case withdrawn:
			return nil, ctx.Err()
		case abandoned:
			return nil, &LateError{b.conn.lostWrite(ctx.Err(), ctx.Err()), req}
		case sentInBatch:
			traceOf(ctx).addBatched(1)
		}
		if !req.again && (req.err != nil || !req.reply[0].IsNil()) {
			return req.reply, req.err
		}
	}
	b.send(ctx, false, req)
	return req.reply, req.err
}

func (b *KeyBatcher) send(ctx context.Context, shared bool, requests ...*keyedRequest) {
	keys := make([]string, 0, len(requests)*len(requests[0].keys))
	args := slices.Grow(slices.Clip(b.head), len(requests)*len(requests[0].args))
	for _, req := range requests {
		keys, args = append(keys, req.keys...), append(args, req.args...)
	}
	replies, again, err := b.conn.runBatch(ctx, Call{b.script, keys, args}, shared)
	each := len(replies) / len(requests)
	for i, req := range requests {
		req.reply, req.again, req.err = replies[i*each:(i+1)*each], again, err
	}
}
