package conn

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
)

const defaultWaitTimeout = 5 * time.Second

// confirmation is what must hold a write before it is acknowledged.
type confirmation struct {
	replicas int
	aof      bool
	// timeout is the server's for each wait, and silence what it may take besides.
	timeout, silence time.Duration
}

// unconfirmedError is a write that the primary has run, and a failover or a crash may take back.
type unconfirmedError struct{ reason string }

func (e *unconfirmedError) Error() string { return e.reason }

// commands follow a write on its connection, since they wait only for that connection's writes.
func (w *confirmation) commands(b rueidis.Builder) []rueidis.Completed {
	// To the server, 0 means for ever.
	millis := max(w.timeout.Milliseconds(), 1)
	var cmds []rueidis.Completed
	if w.replicas > 0 {
		cmds = append(cmds, b.Wait().Numreplicas(int64(w.replicas)).Timeout(millis).Build())
	}
	if w.aof {
		cmds = append(cmds, b.Waitaof().Numlocal(1).Numreplicas(0).Timeout(millis).Build())
	}
	return cmds
}

// judge reads the replies to commands.
func (w *confirmation) judge(results []rueidis.RedisResult) error {
	for _, result := range results {
		if err := result.Error(); err != nil {
			return &unconfirmedError{networkReason(err)}
		}
	}
	if w.replicas > 0 {
		if n, _ := results[0].AsInt64(); n < int64(w.replicas) {
			return &unconfirmedError{fmt.Sprintf("%d of %d replicas had it after %v", n, w.replicas, w.timeout)}
		}
	}
	if w.aof {
		if counts, _ := results[len(results)-1].AsIntSlice(); len(counts) == 0 || counts[0] < 1 {
			return &unconfirmedError{fmt.Sprintf("it was not on disk after %v", w.timeout)}
		}
	}
	return nil
}

// send pipelines cmds and the waits, and returns the replies to cmds and why they
// are not confirmed. The client gives a pipeline that waits a connection of its own,
// so that it holds up no other caller. A nil confirmation only sends.
func (w *confirmation) send(ctx context.Context, client rueidis.CoreClient, cmds []rueidis.Completed) ([]rueidis.RedisResult, error) {
	if w == nil {
		return pipeline(ctx, client, cmds), nil
	}
	// The client does not watch a waiting connection for silence.
	ctx, cancel := context.WithTimeout(ctx, 2*w.timeout+w.silence)
	defer cancel()
	results := pipeline(ctx, client, slices.Concat(cmds, w.commands(client.B())))
	return results[:len(cmds)], w.judge(results[len(cmds):])
}

// checkConfirmation refuses a server that will not wait, before any write is in doubt.
func (c *Conn) checkConfirmation(ctx context.Context) error {
	if c.confirm == nil {
		return nil
	}
	brief := *c.confirm
	brief.timeout = 0
	ctx, cancel := context.WithTimeout(ctx, brief.silence)
	defer cancel()
	for _, result := range pipeline(ctx, c.client, brief.commands(c.B())) {
		if reply, refused := Reply(result.Error()); refused && !passing(result.Error()) {
			return fault.New(fault.ErrUnsupported, "%s: cannot wait for writes (WAIT needs a primary; WAITAOF also Redis 7.2 and appendonly yes): %s",
				c.addr, explain(Code(result.Error()), reply))
		}
	}
	return nil
}

// confirmed is pipeline for writes that must be confirmed. The reply to one that is
// not becomes an *unconfirmedError.
func (c *Conn) confirmed(ctx context.Context, cmds []rueidis.Completed) []rueidis.RedisResult {
	if !c.Cluster() {
		return doubt(c.confirm.send(ctx, c.client, cmds))
	}
	slots := map[uint16][]int{}
	for i := range cmds {
		slots[cmds[i].Slot()] = append(slots[cmds[i].Slot()], i)
	}
	results := make([]rueidis.RedisResult, len(cmds))
	var running sync.WaitGroup
	for _, places := range slots {
		running.Go(func() {
			share := make([]rueidis.Completed, len(places))
			for i, place := range places {
				share[i] = cmds[place]
			}
			// The shared client would follow a redirect with the write, and leave the
			// wait behind. This one returns it, and exchange tries again.
			client, release := c.client.Dedicate()
			for i, result := range doubt(c.confirm.send(ctx, client, share)) {
				results[places[i]] = result
			}
			go release() // It costs a round trip.
		})
	}
	running.Wait()
	return results
}

// doubt puts err, if there is one, in place of each result that reports success.
func doubt(results []rueidis.RedisResult, err error) []rueidis.RedisResult {
	for i, result := range results {
		if failure := result.Error(); err != nil && (failure == nil || rueidis.IsRedisNil(failure)) {
			results[i] = rueidis.NewErrorResult(err)
		}
	}
	return results
}
