// Package conn is the only way to a server. It decides what may be sent again,
// loads scripts, words the errors and counts the round trips.
package conn

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
)

const oldestMajorVersion = 7

// Options tune a connection. The zero value is ready to use.
type Options struct {
	// TLS turns TLS on, and replaces the settings that rediss:// implies.
	TLS *tls.Config
	// Credentials is asked for the user and password of each new connection,
	// in place of those in the URL.
	Credentials func(ctx context.Context) (user, password string, err error)
	// Dial, if set, opens the sockets. TLS runs over them.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// DialTimeout bounds connecting and logging in. The default is 5 s.
	DialTimeout time.Duration
	// IOTimeout is how long a server may stay silent before its connection is
	// given up. The default is 10 s.
	IOTimeout time.Duration
	// CacheBytes is the size of the client-side cache for each server. Zero
	// turns the cache off. The embedded engine has none.
	CacheBytes int

	// MasterSet makes the URL's address, and Sentinels, those of Sentinels that
	// know the primary by this name.
	MasterSet string
	Sentinels []string
	// WaitReplicas is how many replicas must have a write, and WaitAOF whether the
	// primary's disk must, before it is acknowledged. After WaitTimeout, 5 s by
	// default, its outcome is unknown.
	WaitReplicas int
	WaitAOF      bool
	WaitTimeout  time.Duration
	// ReadReplicas gives AllowReplica its effect, on Cluster and under Sentinel.
	ReadReplicas bool
}

// Conn is a client of one server or one Cluster. It is safe for concurrent use.
// All callers share one pipelined connection to each node.
type Conn struct {
	client  rueidis.Client
	addr    string
	version string
	caching bool
	memo    *memo // nil unless caching
	// failsOver is set where another node can take the place of a lost one.
	failsOver bool
	confirm   *confirmation // nil unless writes wait
	replicas  *replicas     // nil unless reads may go to replicas
	eviction  evictionCache

	// pacing guards pacers.
	pacing sync.Mutex
	pacers map[pacerKey]*pacer

	engine Engine
	saving *saver // nil unless the engine is durable

	closed    atomic.Bool
	done      chan struct{} // closed by Close
	closeOnce sync.Once
}

// Open connects to a redis://, rediss:// or unix:// URL, or starts the engine
// registered for the URL's scheme. ctx bounds only the opening.
func Open(ctx context.Context, url string, o Options) (*Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if o.DialTimeout < 0 || o.IOTimeout < 0 || o.CacheBytes < 0 || o.WaitReplicas < 0 || o.WaitTimeout < 0 {
		return nil, fault.New(fault.ErrInvalid, "time-outs, the cache size and the number of replicas cannot be negative")
	}
	if scheme, rest, ok := strings.Cut(url, ":"); ok && (scheme == "mem" || scheme == "file") {
		if o.MasterSet != "" || o.WaitReplicas > 0 || o.WaitAOF {
			return nil, fault.New(fault.ErrUnsupported, "the embedded engine has no Sentinel, replicas or append-only file")
		}
		return openEngine(ctx, scheme, rest)
	}
	option, err := clientOption(url, &o)
	if err != nil {
		return nil, err
	}
	c := &Conn{addr: option.InitAddress[0], caching: !option.DisableCache}
	if c.caching {
		c.memo = newMemo(&option)
	}
	if o.WaitReplicas > 0 || o.WaitAOF {
		c.confirm = &confirmation{o.WaitReplicas, o.WaitAOF, cmp.Or(o.WaitTimeout, defaultWaitTimeout), option.ConnWriteTimeout}
	}
	if err := c.connect(ctx, &option); err != nil {
		return nil, err
	}
	if err := c.checkVersion(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	if err := c.checkConfirmation(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	if o.ReadReplicas && c.failsOver {
		c.replicas = openReplicas(ctx, option)
	}
	return c, nil
}

// connect completes option and starts the client.
func (c *Conn) connect(ctx context.Context, option *rueidis.ClientOption) error {
	// The background reader notices a closed idle connection before a write is
	// sent into it, and lets a cancelled call return at once.
	option.AlwaysPipelining = true
	// One connection keeps replies, and invalidations of the cache, in order.
	option.PipelineMultiplex, option.BlockingPipeline = -1, -1
	option.BlockingPoolCleanup = time.Minute
	option.ClusterOption.MaxMovedRedirections = maxRedirects
	option.RetryDelay = func(attempt int, cmd rueidis.Completed, err error) time.Duration {
		cmd.Pin() // See pipeline.
		return c.retryDelay(attempt, err)
	}
	client, err := newClient(ctx, *option)
	if err != nil {
		if _, dialing := errors.AsType[*dialError](err); !dialing {
			err = &dialError{cause: err}
		}
		return c.describe(err)
	}
	c.client, c.done, c.pacers = client, make(chan struct{}), map[pacerKey]*pacer{}
	c.failsOver = client.Mode() != rueidis.ClientModeStandalone
	return nil
}

// newClient gives up on rueidis.NewClient when ctx ends, since that cannot be cancelled.
func newClient(ctx context.Context, option rueidis.ClientOption) (rueidis.Client, error) {
	type outcome struct {
		client rueidis.Client
		err    error
	}
	done := make(chan outcome)
	go func() {
		client, err := rueidis.NewClient(option)
		if err != nil && client != nil {
			client.Close()
			client = nil
		}
		select {
		case done <- outcome{client, err}:
		case <-ctx.Done():
			if client != nil {
				client.Close()
			}
		}
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case got := <-done:
		return got.client, got.err
	}
}

// checkVersion asks with HELLO, which no ACL can deny.
func (c *Conn) checkVersion(ctx context.Context) error {
	// On Cluster it goes to any node, and so again if that one is down.
	reply, err := c.client.Do(ctx, c.B().Hello().Build().ToRetryable()).AsMap()
	if _, refused := rueidis.IsRedisErr(err); err != nil && (!refused || Code(err) != "") {
		return c.describe(err)
	}
	version, mode := reply["version"], reply["mode"]
	if text, _ := mode.ToString(); text == "sentinel" {
		return fault.New(fault.ErrInvalid, "%s is a Sentinel; add ?master_set=NAME to the URL", c.addr)
	}
	if c.version, _ = version.ToString(); c.version == "" {
		c.version = "below 6.2"
	}
	major, _, _ := strings.Cut(c.version, ".")
	if n, err := strconv.Atoi(major); err != nil || n < oldestMajorVersion {
		return fault.New(fault.ErrUnsupported, "%s: the server's version is %s; relkey needs Redis 7.0 or later, or Valkey", c.addr, c.version)
	}
	return nil
}

// Close ends the connection, and stops an embedded engine. Calls in progress
// fail. Closing again does nothing.
func (c *Conn) Close() error {
	var err error
	c.closeOnce.Do(func() {
		c.closed.Store(true)
		close(c.done)
		if c.saving != nil {
			c.saving.mu.Lock()
			defer c.saving.mu.Unlock()
		}
		c.client.Close()
		if c.replicas != nil {
			c.replicas.close()
		}
		if c.engine != nil {
			err = c.engine.Close()
		}
	})
	return err
}

// Addr names the server in messages. It holds no password.
func (c *Conn) Addr() string { return c.addr }

// Version is the server's version, or empty for the embedded engine.
func (c *Conn) Version() string { return c.version }

// Cluster reports whether the server is a Redis Cluster.
func (c *Conn) Cluster() bool { return c.client.Mode() == rueidis.ClientModeCluster }

// Embedded reports whether the server is the in-process engine.
func (c *Conn) Embedded() bool { return c.engine != nil }

// Caching reports whether ReadCached can answer from the client-side cache.
func (c *Conn) Caching() bool { return c.caching }

// B builds commands. A command is used up by the call that sends it.
func (c *Conn) B() rueidis.Builder { return c.client.B() }
