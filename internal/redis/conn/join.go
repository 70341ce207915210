package conn

import (
	"context"
	"slices"
	"sync"
)

// joinMost bounds the parts of one call, and so how long it keeps the server.
const joinMost = 32

// batcher lets concurrent callers share calls, which saves system calls on both
// sides and whatever the server does once for each. Every caller brings one part.
//
// A part waits for company only while others are on their way, and until a third of
// the recent callers wait. So three callers never wait, and however far the server is,
// two thirds are being served. There is no timer: parts leave when others come or return.
type batcher[P any] struct {
	// send makes one call, and leaves each part's outcome in it.
	send func(ctx context.Context, parts []*P)

	mu sync.Mutex
	// away counts the parts that have been sent and not answered.
	away int
	// crowd is the most callers that were here at once, less one for each call since.
	crowd   int
	waiting []*P
	// answered is closed when the parts that are now waiting have their outcomes.
	answered chan struct{}
}

// delivery is what became of a part.
type delivery uint8

const (
	// wentAlone means that it was sent under its caller's context.
	wentAlone delivery = iota
	wentJoined
	// The caller's context ended before, or after, the part was sent. The caller
	// must not look at an abandoned part again.
	withdrawn
	abandoned
)

// leave counts n parts as away if they should wait no longer. The lock must be held.
func (j *batcher[P]) leave(n int) bool {
	j.crowd = max(j.crowd, j.away+n)
	if j.away > 0 && 3*n < j.crowd && n < joinMost {
		return false
	}
	j.away, j.crowd = j.away+n, j.crowd-1
	return true
}

// pass returns once p has its outcome, or ctx has ended.
func (j *batcher[P]) pass(ctx context.Context, p *P, alone func()) delivery {
	j.mu.Lock()
	if len(j.waiting) == 0 && j.leave(1) {
		j.mu.Unlock()
		defer j.finishAlone()
		alone()
		return wentAlone
	}
	if j.waiting == nil {
		j.waiting, j.answered = make([]*P, 0, joinMost), make(chan struct{})
	}
	j.waiting = append(j.waiting, p)
	answered, parts := j.answered, j.take()
	j.mu.Unlock()
	if parts != nil {
		go j.drain(parts, answered)
	}
	return j.wait(ctx, p, answered)
}

func (j *batcher[P]) wait(ctx context.Context, p *P, answered <-chan struct{}) delivery {
	// A select costs several times as much as a receive.
	if ctx.Done() == nil {
		<-answered
		return wentJoined
	}
	select {
	case <-answered:
		return wentJoined
	case <-ctx.Done():
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	i := slices.Index(j.waiting, p)
	if i < 0 {
		return abandoned
	}
	j.waiting = slices.Delete(j.waiting, i, i+1)
	return withdrawn
}

// take returns the waiting parts if they should leave now. The lock must be held.
func (j *batcher[P]) take() (parts []*P) {
	if len(j.waiting) > 0 && j.leave(len(j.waiting)) {
		parts, j.waiting = j.waiting, nil
	}
	return parts
}

// finish notes that n parts are back, and returns those that leave in their place.
func (j *batcher[P]) finish(n int) ([]*P, chan struct{}) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.away -= n
	return j.take(), j.answered
}

func (j *batcher[P]) finishAlone() {
	if parts, answered := j.finish(1); parts != nil {
		go j.drain(parts, answered)
	}
}

func (j *batcher[P]) drain(parts []*P, answered chan struct{}) {
	for ; parts != nil; parts, answered = j.finish(len(parts)) {
		// No one caller's context may end the others' call. The I/O time-out bounds it.
		j.send(context.Background(), parts)
		close(answered)
	}
}

// joinable reports whether a call can do without its caller's context, which says
// when a file is saved and whether a replica may answer.
func (c *Conn) joinable(ctx context.Context) bool {
	return !c.Embedded() && ctx.Err() == nil && !c.MayLag(ctx)
}
