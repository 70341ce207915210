package conn

import (
	"context"
	"slices"
	"sync"
)

// maxBatch bounds the requests of one call, and so how long it keeps the server.
const maxBatch = 32

// batcher lets concurrent callers share calls, which saves system calls on both
// sides and whatever the server does once for each. Every caller brings one request.
//
// A request is held back only while others are in flight, and until a third of the recent
// callers wait. So three callers never wait, and however far the server is, two thirds
// are being served. There is no timer: a batch is sent when a request arrives or returns.
type batcher[R any] struct {
	// send makes one call, and leaves each request's outcome in it.
	send func(ctx context.Context, requests []*R)

	mu sync.Mutex
	// inFlight counts the requests that have been sent and not answered.
	inFlight int
	// peak is the most callers that were active at once, less one for each call since.
	peak    int
	waiting []*R
	// answered is closed when the requests that are now waiting have their outcomes.
	answered chan struct{}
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

// dispatch counts n requests as in flight if they should wait no longer. The lock must be held.
func (b *batcher[R]) dispatch(n int) bool {
	b.peak = max(b.peak, b.inFlight+n)
	if b.inFlight > 0 && 3*n < b.peak && n < maxBatch {
		return false
	}
	b.inFlight, b.peak = b.inFlight+n, b.peak-1
	return true
}

// submit returns once req has its outcome, or ctx has ended.
func (b *batcher[R]) submit(ctx context.Context, req *R, alone func()) delivery {
	b.mu.Lock()
	if len(b.waiting) == 0 && b.dispatch(1) {
		b.mu.Unlock()
		defer b.finishAlone()
		alone()
		return sentAlone
	}
	if b.waiting == nil {
		b.waiting, b.answered = make([]*R, 0, maxBatch), make(chan struct{})
	}
	b.waiting = append(b.waiting, req)
	answered, requests := b.answered, b.take()
	b.mu.Unlock()
	if requests != nil {
		go b.drain(requests, answered)
	}
	return b.wait(ctx, req, answered)
}

func (b *batcher[R]) wait(ctx context.Context, req *R, answered <-chan struct{}) delivery {
	// A select costs several times as much as a receive.
	if ctx.Done() == nil {
		<-answered
		return sentInBatch
	}
	select {
	case <-answered:
		return sentInBatch
	case <-ctx.Done():
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	i := slices.Index(b.waiting, req)
	if i < 0 {
		return abandoned
	}
	b.waiting = slices.Delete(b.waiting, i, i+1)
	return withdrawn
}

// take returns the waiting requests if they should be sent now. The lock must be held.
func (b *batcher[R]) take() (requests []*R) {
	if len(b.waiting) > 0 && b.dispatch(len(b.waiting)) {
		requests, b.waiting = b.waiting, nil
	}
	return requests
}

// finish notes that n requests are back, and returns those to send in their place.
func (b *batcher[R]) finish(n int) ([]*R, chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.inFlight -= n
	return b.take(), b.answered
}

func (b *batcher[R]) finishAlone() {
	if requests, answered := b.finish(1); requests != nil {
		go b.drain(requests, answered)
	}
}

func (b *batcher[R]) drain(requests []*R, answered chan struct{}) {
	for ; requests != nil; requests, answered = b.finish(len(requests)) {
		// No one caller's context may end the others' call. The I/O time-out bounds it.
		b.send(context.Background(), requests)
		close(answered)
	}
}

// batchable reports whether a call can do without its caller's context, which says
// when a file is saved and whether a replica may answer.
func (c *Conn) batchable(ctx context.Context) bool {
	return !c.Embedded() && ctx.Err() == nil && !c.MayLag(ctx)
}
