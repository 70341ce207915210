package mysql

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/relkey/relkey/internal/base/wait"
)

// echo measures the way to the server and back. A heartbeat does not say when it was
// sent, so this stands for its age.
type echo struct {
	// last is how long the latest answer took. asked is when the awaited one was asked for, or nil.
	last  atomic.Int64
	asked atomic.Pointer[time.Time]
}

// run asks again and again until ctx ends. It leaves failures to the stream, which meets them too.
func (e *echo) run(ctx context.Context, s *Source) {
	for wait.Sleep(ctx, heartbeatEvery) == nil {
		if c, err := s.connect(ctx); err == nil {
			for e.ask(ctx, c) {
				_ = wait.Sleep(ctx, heartbeatEvery) // The next question reads the error.
			}
			c.Close()
		}
	}
}

func (e *echo) ask(ctx context.Context, c *session) bool {
	asked := time.Now()
	e.asked.Store(&asked)
	defer e.asked.Store(nil)
	ctx, cancel := context.WithTimeout(ctx, 2*silenceLimit)
	defer cancel()
	_, err := c.query(ctx, "SELECT 1")
	if err == nil {
		e.last.Store(int64(time.Since(asked)))
	}
	return err == nil
}

func (e *echo) delay() time.Duration {
	delay := time.Duration(e.last.Load())
	if asked := e.asked.Load(); asked != nil {
		return max(delay, time.Since(*asked))
	}
	return delay
}
