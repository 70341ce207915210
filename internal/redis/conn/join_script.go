package conn

import (
	"context"

	"github.com/redis/rueidis"
)

// Joiner runs a script that takes several independent parts in one call: its
// arguments are a fixed head and then each part's, and it replies with an element
// per part. Starting a script costs the server as much as several commands, so
// under load the parts of concurrent callers go together.
type Joiner struct {
	conn       *Conn
	script     *Script
	keys, head []string
	batcher    batcher[scriptPart]
}

type scriptPart struct {
	args   []string
	result Result
	// again is set if its shared call was turned away.
	again bool
}

// Joiner returns a Joiner for a script.
func (c *Conn) Joiner(s *Script, keys, head []string) *Joiner {
	j := &Joiner{conn: c, script: s, keys: keys, head: head}
	j.batcher.send = func(ctx context.Context, parts []*scriptPart) { j.send(ctx, true, parts...) }
	return j
}

// Alone runs one part in a call of its own. Replies and errors are as for Conn.Run.
func (j *Joiner) Alone(ctx context.Context, args []string) (rueidis.RedisMessage, error) {
	p := scriptPart{args: args}
	j.send(ctx, false, &p)
	return p.result.Reply, p.result.Err
}

// Run is Alone for a small part, which may share its call.
func (j *Joiner) Run(ctx context.Context, args []string) (rueidis.RedisMessage, error) {
	if !j.conn.joinable(ctx) {
		return j.Alone(ctx, args)
	}
	p := &scriptPart{args: args}
	switch passed := j.batcher.pass(ctx, p, func() { j.send(ctx, false, p) }); {
	case passed == abandoned && !j.script.readOnly:
		return rueidis.RedisMessage{}, j.conn.lostWrite(ctx.Err(), ctx.Err())
	case passed == abandoned || passed == withdrawn:
		return rueidis.RedisMessage{}, ctx.Err()
	case passed == wentJoined:
		traceOf(ctx).addJoined(1)
	}
	if p.again {
		return j.Alone(ctx, args)
	}
	return p.result.Reply, p.result.Err
}

func (j *Joiner) send(ctx context.Context, shared bool, parts ...*scriptPart) {
	size := len(j.head)
	for _, p := range parts {
		size += len(p.args)
	}
	args := append(make([]string, 0, size), j.head...)
	for _, p := range parts {
		args = append(args, p.args...)
	}
	replies, again, err := j.conn.runParts(ctx, Call{j.script, j.keys, args}, shared)
	for i, p := range parts {
		if p.result.Err, p.again = err, again; err == nil {
			p.result.Reply = replies[i]
		}
	}
}

// runParts runs a script that replies with a list. A shared call gets one attempt,
// and if it is turned away, each caller must try again alone. Otherwise the write
// of one who has given up could be applied after a failover, many seconds later.
func (c *Conn) runParts(ctx context.Context, call Call, shared bool) (replies []rueidis.RedisMessage, again bool, err error) {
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
