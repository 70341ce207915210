package mysql

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/relkey/relkey/internal/base/wait"
)

// pinger measures the way to the server and back. A heartbeat does not say when it was
// sent, so this stands for its age.
type pinger struct {
	// last is how long the latest answer took. asked is when the awaited one was asked for, or nil.
	last  atomic.Int64
	asked atomic.Pointer[time.Time]
}

// run asks again and again until ctx ends. It leaves failures to the stream, which meets them too.
func (p *pinger) run(ctx context.Context, s *Source) {
	for wait.Sleep(ctx, heartbeatEvery) == nil {
		if c, err := s.connect(ctx); err == nil {
			for p.ask(ctx, c) {
				_ = wait.Sleep(ctx, heartbeatEvery) // The next question reads the error.
			}
			c.Close()
		}
	}
}

func (p *pinger) ask(ctx context.Context, c *session) bool {
	asked := time.Now()
	p.asked.Store(&asked)
	defer p.asked.Store(nil)
	ctx, cancel := context.WithTimeout(ctx, 2*silenceLimit)
	defer cancel()
	_, err := c.query(ctx, "SELECT 1")
	if err == nil {
		p.last.Store(int64(time.Since(asked)))
	}
	return err == nil
}

func (p *pinger) delay() time.Duration {
	delay := time.Duration(p.last.Load())
	if asked := p.asked.Load(); asked != nil {
		return max(delay, time.Since(*asked))
	}
	return delay
}
