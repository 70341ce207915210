package conn

import (
	"runtime"
	"slices"
	"sync"
)

// fewCallers never wait for each other.
const fewCallers = 3

// pacer says when the shared calls to one server leave, whatever their scripts and tables.
//
// A request is held back only while others are in flight, and until half of the recent callers
// wait. Then the oldest call leaves. So the server works on one half while the process works on
// the other, and callers who take the same steps come to take them together. There is no timer:
// when nothing is in flight, the calls wait only for the goroutines that are ready to run.
//
// Only finish, flush and run take the lock themselves.
type pacer struct {
	mu sync.Mutex
	// inFlight counts the requests that have been sent and not answered, and waiting those that are held.
	inFlight, waiting int
	// peak is the most callers that were active at once, less one for each call that has left for want of more.
	peak int
	// held has the calls that have not left, oldest first.
	held []heldCall
	// flushing is set while flush is about to look at those.
	flushing bool
}

// heldCall is a sharedCall of any kind of request.
type heldCall interface {
	size() int
	// seal keeps further requests out.
	seal()
	// send returns once its callers have their outcomes.
	send()
}

// pacerFor returns the pacer of a key's server. On Cluster each hash slot has its own, so
// that a node which is down holds up no calls to another.
func (c *Conn) pacerFor(key string) *pacer {
	var slot uint16
	if c.Cluster() {
		cmd := c.B().Get().Key(key).Build()
		slot = cmd.Slot()
	}
	c.pacing.Lock()
	defer c.pacing.Unlock()
	if c.pacers[slot] == nil {
		c.pacers[slot] = &pacer{}
	}
	return c.pacers[slot]
}

// usualSize is about how many requests a call has when it leaves.
func (p *pacer) usualSize() int { return min(p.peak/2+1, maxBatch) }

// admit notes a new request, and counts it as in flight if it need not wait.
func (p *pacer) admit() (atOnce bool) {
	p.peak = max(p.peak, p.inFlight+p.waiting+1)
	if p.peak > fewCallers {
		return false
	}
	p.inFlight++
	return true
}

// hold counts a request that has joined a call. It returns the call that should leave now, or nil.
func (p *pacer) hold(joined heldCall) heldCall {
	p.waiting++
	switch {
	case joined.size() == maxBatch:
		return p.release(joined)
	case 2*p.waiting >= p.peak:
		return p.release(p.held[0])
	}
	p.flushIfIdle()
	return nil
}

// withdraw notes that a request has left a call that is held.
func (p *pacer) withdraw(left heldCall) {
	p.waiting--
	if left.size() == 0 {
		p.remove(left)
	}
}

func (p *pacer) remove(call heldCall) {
	call.seal()
	i := slices.Index(p.held, call)
	p.held = slices.Delete(p.held, i, i+1)
}

// release counts a call as in flight, and returns it.
func (p *pacer) release(call heldCall) heldCall {
	p.remove(call)
	p.waiting -= call.size()
	p.inFlight += call.size()
	return call
}

// finish notes that n requests are back.
func (p *pacer) finish(n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.inFlight -= n
	p.flushIfIdle()
}

// flushIfIdle sees to it that no call stays held while the server has nothing to do.
func (p *pacer) flushIfIdle() {
	if p.inFlight == 0 && len(p.held) > 0 && !p.flushing {
		p.flushing = true
		go p.flush()
	}
}

// flush first lets the goroutines run that are ready, since those that have just been answered mostly ask again.
func (p *pacer) flush() {
	runtime.Gosched()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.flushing = false
	if p.inFlight > 0 {
		return
	}
	for len(p.held) > 0 {
		p.peak--
		go p.run(p.release(p.held[0]))
	}
}

func (p *pacer) run(call heldCall) {
	call.send()
	p.finish(call.size())
}
