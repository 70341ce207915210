package catalog

import (
	"context"

	"github.com/relkey/relkey/internal/redis/conn"
)

// Registry lists the namespaces that CREATE DATABASE has made, each with its default
// collation. It is what makes a namespace exist before its first table does.
type Registry struct {
	conn *conn.Conn
	key  string
}

// Registry returns the registry that is kept in this catalog's namespace.
func (c *Catalog) Registry() Registry { return Registry{c.conn, c.space.Databases()} }

// Names returns the namespaces, in no order.
func (r Registry) Names(ctx context.Context) ([]string, error) {
	reply, err := r.conn.Read(ctx, r.conn.B().Hkeys().Key(r.key).Build())
	if err != nil {
		return nil, err
	}
	return reply.AsStrSlice()
}

// Get returns a namespace's collation, and whether it is listed.
func (r Registry) Get(ctx context.Context, name string) (collation string, listed bool, err error) {
	reply, err := r.conn.Read(ctx, r.conn.B().Hget().Key(r.key).Field(name).Build())
	if err != nil || reply.IsNil() {
		return "", false, err
	}
	collation, err = reply.ToString()
	return collation, err == nil, err
}

// Set lists a namespace, or changes its collation.
func (r Registry) Set(ctx context.Context, name, collation string) error {
	_, err := r.conn.Write(ctx, r.conn.B().Hset().Key(r.key).FieldValue().FieldValue(name, collation).Build())
	return err
}

// Remove takes a namespace off the list.
func (r Registry) Remove(ctx context.Context, name string) error {
	_, err := r.conn.Write(ctx, r.conn.B().Hdel().Key(r.key).Field(name).Build())
	return err
}
