// Package core holds the state behind relkey.DB, shared by the public packages.
package core

import (
	"context"

	"github.com/relkey/relkey/internal/conn"
	"github.com/relkey/relkey/internal/keys"
)

// clusterNamespace keeps all tables in one slot when the caller names no namespace.
const clusterNamespace = "relkey"

// Options say how to open a database. The zero value is ready to use.
type Options struct {
	conn.Options
	// Namespace is the hash tag in front of every key. The default is none,
	// except on Cluster.
	Namespace string
}

// DB is an open database. It is safe for concurrent use.
type DB struct {
	conn  *conn.Conn
	space keys.Space
}

// Open connects to the server at url.
func Open(ctx context.Context, url string, o Options) (*DB, error) {
	space, err := keys.NewSpace(o.Namespace)
	if err != nil {
		return nil, err
	}
	c, err := conn.Open(ctx, url, o.Options)
	if err != nil {
		return nil, err
	}
	if o.Namespace == "" && c.Cluster() {
		if space, err = keys.NewSpace(clusterNamespace); err != nil {
			_ = c.Close()
			return nil, err
		}
	}
	return &DB{conn: c, space: space}, nil
}

// Conn returns the connection.
func (db *DB) Conn() *conn.Conn { return db.conn }

// Space returns the namespace's key names.
func (db *DB) Space() keys.Space { return db.space }

// Close ends the connection.
func (db *DB) Close() error { return db.conn.Close() }
