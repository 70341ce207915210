package conn

import "context"

// Sharer lets concurrent callers have their requests answered by one call, which leaves after they all have asked.
type Sharer[R any] struct {
	conn    *Conn
	batcher batcher[R]
}

// NewSharer returns a Sharer for the hash slot of a key. The function makes one call, and leaves each request's outcome in it.
func NewSharer[R any](c *Conn, route string, send func(ctx context.Context, requests []*R)) *Sharer[R] {
	return &Sharer[R]{conn: c, batcher: batcher[R]{pacer: c.pacerFor(route, false), send: send}}
}

// Ask returns once the request has its outcome. It fails if ctx ends first, and then the caller
// must not look at the request again.
func (s *Sharer[R]) Ask(ctx context.Context, request *R) error {
	alone := func() { s.batcher.send(ctx, []*R{request}) }
	if !s.conn.batchable(ctx) {
		alone()
		return nil
	}
	switch s.batcher.submit(ctx, request, alone) {
	case withdrawn, abandoned:
		return ctx.Err()
	case sentInBatch:
		traceOf(ctx).addBatched(1)
	case sentAlone:
	}
	return nil
}
