package conn

import (
	"context"
	"slices"
	"sync"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/fault"
)

const (
	// joinFrom is how many calls of a script may be on their way before others wait to go together.
	joinFrom = 2
	// joinMost bounds the parts of one call, and so how long it keeps the server.
	joinMost = 32
)

// Joiner runs a script that takes several independent parts in one call: its
// arguments are a fixed head and then each part's, and it replies with an element
// per part. Starting a script costs the server as much as several commands, so
// under load the parts of concurrent callers go together. A lone caller never waits.
type Joiner struct {
	conn       *Conn
	script     *Script
	keys, head []string

	mu      sync.Mutex
	running int
	waiting []*part
}

type part struct {
	args   []string
	done   chan struct{}
	result Result
}

// Joiner returns a Joiner for a script.
func (c *Conn) Joiner(s *Script, keys, head []string) *Joiner {
	return &Joiner{conn: c, script: s, keys: keys, head: head}
}

// Alone runs one part in a call of its own. Replies and errors are as for Conn.Run.
func (j *Joiner) Alone(ctx context.Context, args []string) (rueidis.RedisMessage, error) {
	p := part{args: args}
	j.send(ctx, &p)
	return p.result.Reply, p.result.Err
}

// Run is Alone for a small part, which may share its call.
func (j *Joiner) Run(ctx context.Context, args []string) (rueidis.RedisMessage, error) {
	// The caller's context says when a file is saved, and whether a replica may answer.
	if j.conn.Embedded() || ctx.Err() != nil || j.conn.MayLag(ctx) {
		return j.Alone(ctx, args)
	}
	j.mu.Lock()
	if j.running < joinFrom {
		j.running++
		j.mu.Unlock()
		defer func() {
			if parts := j.next(); parts != nil {
				go j.drain(parts)
			}
		}()
		return j.Alone(ctx, args)
	}
	p := &part{args: args, done: make(chan struct{})}
	if j.waiting = append(j.waiting, p); len(j.waiting) == joinMost {
		j.running++
		go j.drain(j.waiting) //nolint:gosec // The parts belong to several callers.
		j.waiting = nil
	}
	j.mu.Unlock()
	return j.wait(ctx, p)
}

func (j *Joiner) wait(ctx context.Context, p *part) (rueidis.RedisMessage, error) {
	select {
	case <-p.done:
		for t := traceOf(ctx); t != nil; t = t.parent {
			t.roundTrips.Add(1)
			t.commands.Add(1)
		}
		return p.result.Reply, p.result.Err
	case <-ctx.Done():
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if i := slices.Index(j.waiting, p); i >= 0 {
		j.waiting = slices.Delete(j.waiting, i, i+1)
	} else if !j.script.readOnly {
		text := j.conn.addr + ": outcome unknown: a write was sent and no reply came (" + ctx.Err().Error() + ")"
		return rueidis.RedisMessage{}, &callError{text: text, kind: fault.ErrOutcomeUnknown, cause: ctx.Err()}
	}
	return rueidis.RedisMessage{}, ctx.Err()
}

// next hands a finished call's turn to the waiting parts, or gives it up.
func (j *Joiner) next() []*part {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.waiting) == 0 || j.running > joinFrom {
		j.running--
		return nil
	}
	parts := j.waiting
	j.waiting = nil
	return parts
}

func (j *Joiner) drain(parts []*part) {
	for ; parts != nil; parts = j.next() {
		// No one caller's context may end the others' call. The I/O time-out bounds it.
		j.send(context.Background(), parts...)
		for _, p := range parts {
			close(p.done)
		}
	}
}

func (j *Joiner) send(ctx context.Context, parts ...*part) {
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
