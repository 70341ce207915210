package conn_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

const sharers = 64

// countingScript adds one for each part. No server has it yet, so its first calls are turned away.
func countingScript(key string) *conn.Script {
	return conn.NewScript("local counts = {} for i = 1, #ARGV do counts[i] = redis.call('INCR', '" + key + "') end return counts")
}

func together(fn func()) {
	var callers sync.WaitGroup
	for range sharers {
		callers.Go(fn)
	}
	callers.Wait()
}

func countAt(t *testing.T, c *conn.Conn, key string) int64 {
	t.Helper()
	reply, err := c.Write(t.Context(), c.B().Incrby().Key(key).Increment(0).Build())
	if err != nil {
		t.Fatal(err)
	}
	n, _ := reply.AsInt64()
	return n
}

func TestCallersGoOnAloneWhenTheirSharedCallIsTurnedAway(t *testing.T) {
	for _, options := range []conn.Options{{}, {CacheBytes: 1 << 20}} {
		c, plain, keyed := open(t, servertest.Redis(t), options), servertest.Namespace(t), servertest.Namespace(t)
		batcher, keyBatcher := c.ScriptBatcher(countingScript(plain), []string{plain}, nil), c.KeyBatcher(countingScript(keyed))
		together(func() {
			if _, err := batcher.Run(t.Context(), []string{""}); err != nil {
				t.Error(err)
			}
		})
		together(func() {
			if _, err := keyBatcher.Run(t.Context(), []string{keyed}, []string{""}); err != nil {
				t.Error(err)
			}
		})
		if a, b := countAt(t, c, plain), countAt(t, c, keyed); a != sharers || b != sharers {
			t.Errorf("%d callers counted to %d and %d", sharers, a, b)
		}
	}
}

func TestAWriteIsNotSentAgainForACallerWhoGaveUp(t *testing.T) {
	proxy := servertest.StartProxy(t, servertest.Redis(t))
	c, key := open(t, proxy.URL, conn.Options{}), servertest.Namespace(t)
	batcher := c.KeyBatcher(countingScript(key))
	var late atomic.Int64
	// A round counts only if some callers got as far as a shared call.
	for patience := 20 * time.Millisecond; late.Load() == 0; patience *= 2 {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		gone := make(chan struct{})
		proxy.Watch(func() { <-gone })
		var calls sync.WaitGroup
		together(func() {
			_, err := batcher.Run(ctx, []string{key}, []string{""})
			if left, ok := errors.AsType[*conn.LateError](err); ok {
				late.Add(1)
				calls.Go(left.Wait)
			}
		})
		cancel()
		close(gone)
		calls.Wait()
	}
	if n := countAt(t, c, key); n != 0 {
		t.Errorf("%d writes were applied after their callers had left", n)
	}
}
