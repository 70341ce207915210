package catalog

import (
	"context"
	"sync"
	"time"

	"github.com/relkey/relkey/internal/base/wait"
)

const (
	// leaseTime is how long others wait after the holder of a lease has died.
	leaseTime = 5 * time.Second
	// pollEvery is how often they look.
	pollEvery = 25 * time.Millisecond
)

// lease shows that a process is at work on a table. It only spares others wasted
// work: if it runs out early, the catalog's own checks still refuse a stale change.
type lease struct {
	token   string
	release func()
}

// holderOf returns the token of a lease, or "" if it is free.
func (c *Catalog) holderOf(ctx context.Context, key string) (string, error) {
	reply, err := c.conn.Run(ctx, holderScript, []string{key}, nil)
	if err != nil {
		return "", err
	}
	return reply.ToString()
}

// acquire waits for the lease under a key, and keeps it alive until it is released.
func (c *Catalog) acquire(ctx context.Context, key string) (*lease, error) {
	return c.acquireFor(ctx, key, leaseTime)
}

// acquireFor is acquire for a lease that outlasts its holder by the given time.
func (c *Catalog) acquireFor(ctx context.Context, key string, life time.Duration) (*lease, error) {
	token := newToken()
	hold := func(ctx context.Context, millis string) (bool, error) {
		reply, err := c.conn.Run(ctx, leaseScript, []string{key}, []string{token, millis})
		held, _ := reply.AsBool()
		return held, err
	}
	millis := text(life.Milliseconds())
	for {
		held, err := hold(ctx, millis)
		if held {
			break
		} else if err == nil {
			err = wait.Sleep(ctx, pollEvery)
		}
		if err != nil {
			return nil, err
		}
	}
	alive, stop := context.WithCancel(context.WithoutCancel(ctx))
	var keeper sync.WaitGroup
	keeper.Go(func() {
		for wait.Sleep(alive, life/5) == nil {
			_, _ = hold(alive, millis)
		}
		_, _ = hold(context.WithoutCancel(alive), "0")
	})
	return &lease{token, func() { stop(); keeper.Wait() }}, nil
}
