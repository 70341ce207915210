package conn

import (
	"context"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/fault"
)

// Joiner runs a script that takes several independent parts in one call: its
// arguments are a fixed head and then each part's, and it replies with an element
// per part. Starting a script costs the server as much as several commands, so
// under load the parts of concurrent callers go together.
type Joiner struct {
	conn       *Conn
	script     *Script
	keys, head []string
	junction   junction[scriptPart]
}

type scriptPart struct {
	args   []string
	result Result
}

// Joiner returns a Joiner for a script.
func (c *Conn) Joiner(s *Script, keys, head []string) *Joiner {
	j := &Joiner{conn: c, script: s, keys: keys, head: head}
	j.junction.send = j.send
	return j
}

// Alone runs one part in a call of its own. Replies and errors are as for Conn.Run.
func (j *Joiner) Alone(ctx context.Context, args []string) (rueidis.RedisMessage, error) {
	p := scriptPart{args: args}
	j.send(ctx, []*scriptPart{&p})
	return p.result.Reply, p.result.Err
}

// Run is Alone for a small part, which may share its call.
func (j *Joiner) Run(ctx context.Context, args []string) (rueidis.RedisMessage, error) {
	if !j.conn.joinable(ctx) {
		return j.Alone(ctx, args)
	}
	p := &scriptPart{args: args}
	switch passed := j.junction.pass(ctx, p, func() { j.send(ctx, []*scriptPart{p}) }); {
	case passed == abandoned && !j.script.readOnly:
		return rueidis.RedisMessage{}, j.conn.abandonedWrite(ctx)
	case passed == abandoned || passed == withdrawn:
		return rueidis.RedisMessage{}, ctx.Err()
	case passed == wentJoined:
		traceOf(ctx).addJoined(1)
	}
	return p.result.Reply, p.result.Err
}

func (j *Joiner) send(ctx context.Context, parts []*scriptPart) {
	size := len(j.head)
	for _, p := range parts {
		size += len(p.args)
	}
	args := append(make([]string, 0, size), j.head...)
	for _, p := range parts {
		args = append(args, p.args...)
	}
	var replies []rueidis.RedisMessage
	reply, err := j.conn.Run(ctx, j.script, j.keys, args)
	if err == nil {
		replies, err = reply.ToArray()
	}
	for i, p := range parts {
		if p.result.Err = err; err == nil {
			p.result.Reply = replies[i]
		}
	}
}

// abandonedWrite is the error of a part that was sent before its caller's context ended.
func (c *Conn) abandonedWrite(ctx context.Context) error {
	text := c.addr + ": outcome unknown: a write was sent and no reply came (" + ctx.Err().Error() + ")"
	return &callError{text: text, kind: fault.ErrOutcomeUnknown, cause: ctx.Err()}
}
