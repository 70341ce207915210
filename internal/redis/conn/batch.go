package conn

import (
	"context"
	"slices"
)

// maxBatch bounds the requests of one call, and so how long it keeps the server.
const maxBatch = 32

// batcher lets concurrent callers share calls, which saves system calls on both
// sides and whatever the server does once for each. Every caller brings one request.
// A pacer says when a call leaves.
type batcher[R any] struct {
	pacer *pacer
	// send makes one call, and leaves each request's outcome in it.
	send func(ctx context.Context, requests []*R)
	// open is the call that the next request joins, or nil. The pacer's lock guards it.
	open *sharedCall[R]
}

// sharedCall is the requests of one call.
type sharedCall[R any] struct {
	batcher  *batcher[R]
	requests []*R
	// answered is closed when they have their outcomes.
	answered chan struct{}
}

func (c *sharedCall[R]) size() int { return len(c.requests) }

func (c *sharedCall[R]) seal() { c.batcher.open = nil }

func (c *sharedCall[R]) send() {
	// No one caller's context may end the others' call. The I/O time-out bounds it.
	c.batcher.send(context.Background(), c.requests)
	close(c.answered)
}

// delivery is what became of a request.
type delivery uint8

const (
	// sentAlone means that it was sent under its caller's context.
	sentAlone delivery = iota
	sentInBatch
	// The caller's context ended before, or after, the request was sent. The caller
	// must not look at an abandoned request again.
	withdrawn
	abandoned
)

// submit returns once req has its outcome, or ctx has ended.
func (b *batcher[R]) submit(ctx context.Context, req *R, alone func()) delivery {
	p := b.pacer
	p.mu.Lock()
	if p.admit() {
		p.mu.Unlock()
		defer p.finish(1)
		alone()
		return sentAlone
	}
	if b.open == nil {
		b.open = &sharedCall[R]{batcher: b, requests: make([]*R, 0, p.usualSize()), answered: make(chan struct{})}
		p.held = append(p.held, b.open)
	}
	joined := b.open
	joined.requests = append(joined.requests, req)
	due := p.hold(joined)
	p.mu.Unlock()
	if due != nil {
		go p.run(due)
	}
	return b.wait(ctx, req, joined)
}

func (b *batcher[R]) wait(ctx context.Context, req *R, joined *sharedCall[R]) delivery {
	// A select costs several times as much as a receive.
	if ctx.Done() == nil {
		<-joined.answered
		return sentInBatch
	}
	select {
	case <-joined.answered:
		return sentInBatch
	case <-ctx.Done():
	}
	b.pacer.mu.Lock()
	defer b.pacer.mu.Unlock()
	if b.open != joined {
		return abandoned
	}
	joined.requests = slices.DeleteFunc(joined.requests, func(other *R) bool { return other == req })
	b.pacer.withdraw(joined)
	return withdrawn
}

// batchable reports whether a call can do without its caller's context, which says
// when a file is saved and whether a replica may answer.
func (c *Conn) batchable(ctx context.Context) bool {
	return !c.Embedded() && ctx.Err() == nil && !c.MayLag(ctx)
}
