package conn

import (
	"runtime"
	"slices"
	"sync"
	"time"
)

const (
	// fewCallers never wait for each other.
	fewCallers = 3
	// longestStall is how long calls stay held while none leaves.
	longestStall = 10 * time.Millisecond
)

// pacer says when the shared calls to one server leave, whatever their scripts and tables.
//
// A request is held back only while others are in flight, and until half of the recent callers
// wait. Then the oldest call leaves. So the server works on one half while the process works on
// the other, and callers who take the same steps come to take them together.
// When nothing is in flight, the calls wait only for the goroutines that are ready to run. A timer
// frees them if those in flight take long, as one does that is retried through a failover.
//
// Only finish, flush, checkStall and run take the lock themselves.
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
	// watching is set while checkStall is due, and moved once a call has left since it was started.
	watching, moved bool
}

// pacerKey tells the pacers of a Conn apart.
type pacerKey struct {
	// slot is 0 on one server. On Cluster each has its own, so that a node which is down holds up no calls to another.
	slot uint16
	// confirmed is set for writes that wait for a replica or the disk. The server is idle meanwhile, so no read waits for them.
	confirmed bool
}

// heldCall is a sharedCall of any kind of request.
type heldCall interface {
	size() int
	// seal keeps further requests out.
	seal()
	// send returns once its callers have their outcomes.
	send()
}

// pacerFor returns the pacer for the reads, or the writes, of a key.
func (c *Conn) pacerFor(key string, writes bool) *pacer {
	at := pacerKey{confirmed: writes && c.confirm != nil}
	if c.Cluster() {
		cmd := c.B().Get().Key(key).Build()
		at.slot = cmd.Slot()
	}
	c.pacing.Lock()
	defer c.pacing.Unlock()
	if c.pacers[at] == nil {
		c.pacers[at] = &pacer{}
	}
	return c.pacers[at]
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
	p.watch()
	switch {
	case joined.size() == maxBatch:
		// Among many callers half never wait, so a call that does not fill up must go now.
		for p.held[0] != joined {
			go p.run(p.release(p.held[0]))
		}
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
	p.moved = true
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
	if p.inFlight == 0 {
		p.sendAll()
	}
}

// watch sees to it that checkStall is due.
func (p *pacer) watch() {
	if !p.watching {
		p.watching, p.moved = true, false
		time.AfterFunc(longestStall, p.checkStall)
	}
}

func (p *pacer) checkStall() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.watching = false
	if !p.moved {
		p.sendAll()
	} else if len(p.held) > 0 {
		p.watch()
	}
}

// sendAll lets the held calls leave for want of more callers.
func (p *pacer) sendAll() {
	for len(p.held) > 0 {
		p.peak--
		go p.run(p.release(p.held[0]))
	}
}

func (p *pacer) run(call heldCall) {
	call.send()
	p.finish(call.size())
}
