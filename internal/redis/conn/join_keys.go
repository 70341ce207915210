package conn

import (
	"context"
	"slices"
	"sync"

	"github.com/redis/rueidis"
)

// KeyJoiner is a Joiner for parts that each have keys of their own. The script gets
// every part's keys, and the head before every part's arguments, and replies with
// the same number of elements for each. For a part that fails in company it changes
// nothing and they are nil. That part is then run alone, where the error is its own.
//
// On Cluster the parts go singly, since their keys lie in different slots.
type KeyJoiner struct {
	conn    *Conn
	script  *Script
	head    []string
	batcher batcher[keyedPart]
}

type keyedPart struct {
	keys, args []string
	reply      []rueidis.RedisMessage
	err        error
	again      bool
	away       sync.WaitGroup
	// room holds a few keys and arguments, so that the caller's stay on its stack.
	room [4]string
}

// LateError is the error of a part whose caller gave up while its call went on.
type LateError struct {
	error

	part *keyedPart
}

func (e *LateError) Unwrap() error { return e.error }

// Wait returns when that call has ended. Until then a new call may overtake it.
func (e *LateError) Wait() { e.part.away.Wait() }

// KeyJoiner returns a KeyJoiner for a script that writes.
func (c *Conn) KeyJoiner(s *Script, head ...string) *KeyJoiner {
	j := &KeyJoiner{conn: c, script: s, head: head}
	j.batcher.send = func(ctx context.Context, parts []*keyedPart) {
		j.send(ctx, true, parts...)
		for _, p := range parts {
			p.away.Done()
		}
	}
	return j
}

// Run runs one part, which may share its call, and returns its elements of the reply.
// Errors are as for Conn.Run.
func (j *KeyJoiner) Run(ctx context.Context, keys, args []string) ([]rueidis.RedisMessage, error) {
	p := &keyedPart{}
	words := append(append(p.room[:0], keys...), args...)
	p.keys, p.args = words[:len(keys)], words[len(keys):]
	if j.conn.joinable(ctx) && !j.conn.Cluster() {
		p.away.Add(1)
		switch j.batcher.pass(ctx, p, func() { j.send(ctx, false, p) }) {
		case withdrawn:
			return nil, ctx.Err()
		case abandoned:
			return nil, &LateError{j.conn.lostWrite(ctx.Err(), ctx.Err()), p}
		case wentJoined:
			traceOf(ctx).addJoined(1)
		}
		if !p.again && (p.err != nil || !p.reply[0].IsNil()) {
			return p.reply, p.err
		}
	}
	j.send(ctx, false, p)
	return p.reply, p.err
}

func (j *KeyJoiner) send(ctx context.Context, shared bool, parts ...*keyedPart) {
	keys := make([]string, 0, len(parts)*len(parts[0].keys))
	args := slices.Grow(slices.Clip(j.head), len(parts)*len(parts[0].args))
	for _, p := range parts {
		keys, args = append(keys, p.keys...), append(args, p.args...)
	}
	replies, again, err := j.conn.runParts(ctx, Call{j.script, keys, args}, shared)
	each := len(replies) / len(parts)
	for i, p := range parts {
		p.reply, p.again, p.err = replies[i*each:(i+1)*each], again, err
	}
}
