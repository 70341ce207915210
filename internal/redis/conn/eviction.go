package conn

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
)

const (
	// evictionMemory is how long an answer is used before the servers are asked again.
	evictionMemory = 2 * time.Second
	// evictionTimeout bounds the wait for a node that is down.
	evictionTimeout = time.Second
)

// EvictionScope says which keys a full server removes. A greater scope includes a lesser one.
type EvictionScope int

// The scopes.
const (
	// EvictsNothing also stands for a policy that the server does not tell.
	EvictsNothing EvictionScope = iota
	// EvictsExpiring is a volatile-* policy, which removes only keys that have a TTL.
	EvictsExpiring
	// EvictsAll is an allkeys-* policy.
	EvictsAll
)

// ScopeOf returns the scope of a maxmemory-policy under a maxmemory, where "0" is no limit.
func ScopeOf(policy, maxmemory string) EvictionScope {
	switch {
	case maxmemory == "0":
		return EvictsNothing
	case strings.HasPrefix(policy, "allkeys"):
		return EvictsAll
	case strings.HasPrefix(policy, "volatile"):
		return EvictsExpiring
	}
	return EvictsNothing
}

// evictionPolicy is the policy of the primary that evicts the most.
type evictionPolicy struct {
	scope      EvictionScope
	name, addr string
	// until is when to ask again.
	until time.Time
}

// evictionCache remembers the last answer.
type evictionCache struct {
	last       atomic.Pointer[evictionPolicy]
	refreshing atomic.Bool
}

// Eviction returns which keys the primaries can evict. Only the first call waits for
// the server. Later ones return the last answer, and renew an old one in the background.
func (c *Conn) Eviction(ctx context.Context) EvictionScope {
	if c.Embedded() {
		return EvictsNothing
	}
	last := c.eviction.last.Load()
	if last == nil {
		return c.askEviction(ctx).scope
	}
	if time.Until(last.until) < 0 && c.eviction.refreshing.CompareAndSwap(false, true) {
		go func() {
			defer c.eviction.refreshing.Store(false)
			c.askEviction(context.WithoutCancel(ctx))
		}()
	}
	return last.scope
}

// RefuseEviction returns an ErrUnsupported if the scope of some primary is unsafe or
// greater. Give EvictsAll for keys without a TTL, and EvictsExpiring for keys with one.
// what names the data, as in "tables". It costs as little as Eviction unless it refuses:
// then it has asked again, so a corrected setting counts at once.
func (c *Conn) RefuseEviction(ctx context.Context, unsafe EvictionScope, what string) error {
	if c.Eviction(ctx) < unsafe {
		return nil
	}
	return c.RefuseEvictionNow(ctx, unsafe, what)
}

// RefuseEvictionNow is RefuseEviction that always asks the servers.
func (c *Conn) RefuseEvictionNow(ctx context.Context, unsafe EvictionScope, what string) error {
	if c.Embedded() {
		return nil
	}
	policy := c.askEviction(ctx)
	if policy.scope < unsafe {
		return nil
	}
	return fault.New(fault.ErrUnsupported,
		"%s: maxmemory-policy %s lets the server evict the keys of %s; set maxmemory-policy to noeviction",
		policy.addr, policy.name, what)
}

// askEviction asks every primary, and remembers the answer. If some cannot be
// reached, a greater scope that is known from before stands.
func (c *Conn) askEviction(ctx context.Context) evictionPolicy {
	// The question is no part of the caller's work, so its trace does not count it.
	bounded, cancel := context.WithTimeout(context.WithValue(ctx, traceKey{}, nil), evictionTimeout)
	defer cancel()
	var (
		asking     sync.WaitGroup
		mu         sync.Mutex
		worst      evictionPolicy
		unanswered bool
	)
	for addr, client := range c.client.Nodes() {
		asking.Go(func() {
			policy, answered := Node{conn: c, client: client}.policy(bounded)
			policy.addr = addr
			mu.Lock()
			defer mu.Unlock()
			unanswered = unanswered || !answered
			if policy.scope >= worst.scope {
				worst = policy
			}
		})
	}
	asking.Wait()
	last := c.eviction.last.Load()
	if unanswered && last != nil && last.scope > worst.scope {
		worst = *last
	}
	worst.until = time.Now().Add(evictionMemory)
	if ctx.Err() == nil {
		c.eviction.last.Store(&worst)
	}
	return worst
}

// policy asks the node with INFO, and with CONFIG if that does not tell. A replica
// evicts nothing by itself.
func (n Node) policy(ctx context.Context) (policy evictionPolicy, answered bool) {
	denied, err := n.denied(ctx, "INFO", "CONFIG GET maxmemory")
	if _, replied := Reply(err); err != nil && (!replied || passing(err)) {
		return policy, false
	}
	var name, limit string
	if !slices.Contains(denied, "info") {
		fields, err := n.Info(ctx, "memory", "replication")
		if _, replied := Reply(err); err != nil && !replied || fields["role"] == "slave" {
			return policy, err == nil
		}
		name, limit = fields["maxmemory_policy"], fields["maxmemory"]
	}
	if name == "" && !slices.Contains(denied, "config") {
		replies, _ := n.Read(ctx, n.conn.B().ConfigGet().Parameter("maxmemory", "maxmemory-policy").Build())
		config, _ := replies[0].AsStrMap()
		name, limit = config["maxmemory-policy"], config["maxmemory"]
	}
	return evictionPolicy{scope: ScopeOf(name, limit), name: name}, true
}
