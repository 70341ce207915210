package conn

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/rueidis"
)

// replicaRest is how long reads stay on the primaries after a replica has failed.
const replicaRest = time.Second

type replicaKey struct{}

// AllowReplica returns a context whose reads may go to a replica, if the Conn reads
// from replicas and FromPrimary has not ruled it out. No write may depend on them.
func (c *Conn) AllowReplica(ctx context.Context) context.Context {
	if c.replicas == nil || ctx.Value(replicaKey{}) != nil {
		return ctx
	}
	return context.WithValue(ctx, replicaKey{}, true)
}

// FromPrimary returns a context whose reads never go to a replica.
func FromPrimary(ctx context.Context) context.Context {
	return context.WithValue(ctx, replicaKey{}, false)
}

// MayLag reports whether a read under ctx may be answered by a replica. The commands
// of such a read are not used up, so they can be sent again under FromPrimary.
func (c *Conn) MayLag(ctx context.Context) bool {
	return c.replicas != nil && ctx.Value(replicaKey{}) == true
}

// replicas is a second client, for reads. It never retries: the primary is the retry.
type replicas struct {
	option rueidis.ClientOption
	// failed is the time of the last failure, or nil.
	failed atomic.Pointer[time.Time]

	mu              sync.Mutex
	client          rueidis.Client
	dialing, closed bool
}

// openReplicas waits for a first attempt to connect, which may fail: a Sentinel
// need not know a replica yet.
func openReplicas(ctx context.Context, option rueidis.ClientOption) *replicas {
	option.ReplicaOnly, option.DisableRetry, option.DisableCache = true, true, true
	// Nothing redirects a reader to a new replica.
	option.ClusterOption.ShardsRefreshInterval = topologyRefresh
	r := &replicas{option: option, dialing: true}
	r.dial(ctx)
	return r
}

func (r *replicas) dial(ctx context.Context) {
	client, err := newClient(ctx, r.option)
	r.mu.Lock()
	defer r.mu.Unlock()
	switch r.dialing = false; {
	case err != nil:
		r.rest()
	case r.closed:
		client.Close()
	default:
		r.client = client
	}
}

func (r *replicas) rest() { r.failed.Store(new(time.Now())) }

// available returns the client, or nil while reads should go to the primary.
func (r *replicas) available() rueidis.Client {
	if failed := r.failed.Load(); failed != nil && time.Since(*failed) < replicaRest {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.client == nil && !r.dialing && !r.closed {
		r.dialing = true
		go r.dial(context.Background())
	}
	return r.client
}

func (r *replicas) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed = true; r.client != nil {
		r.client.Close()
	}
}

// fromReplica returns the replies to reads, or nil if the primary is to be asked.
func (c *Conn) fromReplica(ctx context.Context, cmds ...rueidis.Completed) []rueidis.RedisResult {
	for i := range cmds {
		cmds[i] = cmds[i].Pin()
	}
	client := c.replicas.available()
	if client == nil {
		return nil
	}
	traceOf(ctx).add(cmds...)
	results := pipeline(ctx, client, cmds)
	for _, result := range results {
		if result.NonRedisError() != nil || passing(result.Error()) {
			if ctx.Err() == nil {
				c.replicas.rest()
			}
			return nil
		}
	}
	return results
}

// runOnReplica is fromReplica for a read script.
func (c *Conn) runOnReplica(ctx context.Context, call Call) []rueidis.RedisResult {
	results := c.fromReplica(ctx, c.command(call, false))
	if results != nil && missingScript(results[0]) {
		return c.fromReplica(ctx, c.command(call, true))
	}
	return results
}
