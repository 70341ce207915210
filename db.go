// Package relkey keeps relational tables in plain Redis or Valkey.
package relkey

import (
	"context"

	"github.com/relkey/relkey/internal/core"
)

// DB is an open database. It is safe for concurrent use, and meant to be shared.
type DB core.DB

// Option changes how Open connects.
type Option func(*core.Options)

// WithNamespace puts the hash tag {name} in front of every key. The default is
// none, except on Cluster, where it is "relkey".
func WithNamespace(name string) Option {
	return func(o *core.Options) { o.Namespace = name }
}

// Open connects to a redis://, rediss:// or unix:// URL. The URLs mem: and
// file:PATH work once the package embedded is imported.
func Open(ctx context.Context, url string, options ...Option) (*DB, error) {
	var o core.Options
	for _, option := range options {
		option(&o)
	}
	db, err := core.Open(ctx, url, o)
	return (*DB)(db), err
}

// Close ends the connection. Calls in progress fail.
func (db *DB) Close() error { return (*core.DB)(db).Close() }
