package outbox

import (
	"context"
	"sync"

	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/keys"
)

// Registry lists the outboxes in a Cluster's other hash slots that a namespace has used. So
// workers find one also after the last table of its slot has been dropped or moved.
type Registry struct {
	conn  *conn.Conn
	space keys.Space
	// added has the outboxes that this process has listed.
	added sync.Map
}

// NewRegistry returns that of a namespace.
func NewRegistry(c *conn.Conn, space keys.Space) *Registry { return &Registry{conn: c, space: space} }

// Add lists an outbox that is about to get a batch. Only the first time takes a round trip.
func (r *Registry) Add(ctx context.Context, outbox string) error {
	if _, done := r.added.Load(outbox); done || outbox == r.space.Outbox() {
		return nil
	}
	_, err := r.conn.Write(ctx, r.conn.B().Sadd().Key(r.space.Outboxes()).Member(outbox).Build())
	if err == nil {
		r.added.Store(outbox, true)
	}
	return err
}

// List returns the outboxes that any process has added.
func (r *Registry) List(ctx context.Context) ([]string, error) {
	reply, err := r.conn.Read(ctx, r.conn.B().Smembers().Key(r.space.Outboxes()).Build())
	if err != nil {
		return nil, err
	}
	return reply.AsStrSlice()
}
