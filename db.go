package relkey

import (
	"context"
	"crypto/tls"
	"net"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/core"
)

// DB is an open database. It is safe for concurrent use, and meant to be shared.
type DB core.DB

// Open connects to a redis://, rediss:// or unix:// URL, such as
// rediss://user:password@host:6379/2. The URLs mem: and file:PATH work once the
// package embedded is imported.
//
// The URL may have the parameter namespace, and the common ones of go-redis. An option
// overrides its parameter.
func Open(ctx context.Context, url string, options ...Option) (*DB, error) {
	if ctx == nil {
		return nil, errNilContext
	}
	var o core.Options
	for _, option := range options {
		if option.apply != nil {
			option.apply(&o)
		}
	}
	if o.CacheBytes < 0 || o.MemoryLimit < 0 || o.Resident.Memory < 0 || o.DialTimeout < 0 || o.IOTimeout < 0 {
		return nil, fault.New(ErrInvalid, "a size or a time-out is negative")
	}
	db, err := core.Open(ctx, url, o)
	return (*DB)(db), err
}

// Close ends the connection. Calls in progress fail.
func (db *DB) Close() error {
	if db == nil || (*core.DB)(db).Conn() == nil {
		return nil
	}
	return (*core.DB)(db).Close()
}

// Option changes how Open connects.
type Option struct{ apply func(*core.Options) }

// WithNamespace puts the hash tag {name} in front of every key. The default is
// none, except on Cluster, where it is "relkey".
func WithNamespace(name string) Option {
	return Option{func(o *core.Options) { o.Namespace = name }}
}

// WithTLS turns TLS on, and replaces the settings that rediss:// implies.
func WithTLS(config *tls.Config) Option {
	return Option{func(o *core.Options) { o.TLS = config }}
}

// WithCredentials has each new connection ask get for its user and password, in
// place of those in the URL, so that they can rotate.
func WithCredentials(get func(ctx context.Context) (user, password string, err error)) Option {
	return Option{func(o *core.Options) { o.Credentials = get }}
}

// WithDialer has dial open each connection, for example through a proxy or a tunnel. It gets
// "tcp" or "unix", and the address of a server, a Cluster's node or a Sentinel. TLS, if
// there is any, runs over the connection that it returns.
func WithDialer(dial func(ctx context.Context, network, address string) (net.Conn, error)) Option {
	return Option{func(o *core.Options) { o.Dial = dial }}
}

// WithDialTimeout bounds connecting and logging in. The default is 5 seconds.
func WithDialTimeout(d time.Duration) Option {
	return Option{func(o *core.Options) { o.DialTimeout = d }}
}

// WithIOTimeout sets how long a server may stay silent before its connection is
// given up. The default is 10 seconds. To bound one call, use its context.
func WithIOTimeout(d time.Duration) Option {
	return Option{func(o *core.Options) { o.IOTimeout = d }}
}

// WithCache sets aside at most this many bytes, for each server, to hold the rows
// that are read through [Table.Cached]. The default is no cache.
func WithCache(bytes int) Option {
	return Option{func(o *core.Options) { o.CacheBytes = bytes }}
}

// WithMemoryLimit bounds the bytes that one query holds to sort and match rows;
// beyond it the query fails with ErrLimit. The default is 256 MiB.
func WithMemoryLimit(bytes int) Option {
	return Option{func(o *core.Options) { o.MemoryLimit = int64(bytes) }}
}

// WithoutFullScans makes a query that would read a whole table fail with ErrLimit,
// unless it says [Query.AllowFullScan].
func WithoutFullScans() Option {
	return Option{func(o *core.Options) { o.NoFullScan = true }}
}
