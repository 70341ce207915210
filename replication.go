package relkey

import (
	"context"
	"slices"
	"time"

	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/redis/conn"
)

// WithSentinel takes the URL's address for that of a Sentinel, and follows the
// primary that it knows by name through failovers. Others are more Sentinels, as
// HOST:PORT. The URL's parameters master_set and addr say the same.
func WithSentinel(name string, others ...string) Option {
	others = slices.Clone(others)
	return Option{func(o *core.Options) { o.MasterSet, o.Sentinels = name, others }}
}

// WithWaitReplicas acknowledges a write only once n replicas have it. One that
// they do not confirm in time is not undone, and fails with ErrOutcomeUnknown. The
// URL's parameter is wait_replicas.
func WithWaitReplicas(n int) Option {
	return Option{func(o *core.Options) { o.WaitReplicas = n }}
}

// WithWaitAOF acknowledges a write only once it is on the primary's disk, and
// fails as WithWaitReplicas does. Open refuses a server older than Redis 7.2, or
// without appendonly. The URL's parameter is wait_aof.
func WithWaitAOF() Option {
	return Option{func(o *core.Options) { o.WaitAOF = true }}
}

// WithWaitTimeout sets how long a write waits for replicas, and for the disk. The
// default is 5 seconds. The URL's parameter is wait_timeout.
func WithWaitTimeout(d time.Duration) Option {
	return Option{func(o *core.Options) { o.WaitTimeout = d }}
}

// WithReadReplicas sends Get, GetMany and queries outside transactions to replicas,
// on Cluster and under Sentinel. They may then miss recent writes, even the caller's
// own; see [FromPrimary]. Where no replica answers, the primary does. The URL's
// parameter is read_replicas.
func WithReadReplicas() Option {
	return Option{func(o *core.Options) { o.ReadReplicas = true }}
}

// FromPrimary returns a context whose reads see every acknowledged write, in spite
// of [WithReadReplicas]. It works through database/sql too.
func FromPrimary(ctx context.Context) context.Context { return conn.FromPrimary(ctx) }
