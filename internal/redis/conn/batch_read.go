package conn

import (
	"context"
	"slices"

	"github.com/redis/rueidis"
)

// smallPipeline is the most commands that a caller brings to a shared pipeline.
const smallPipeline = 32

// Reader sends pipelines of reads to one hash slot, with one and the same check
// behind them. Under load, those of concurrent callers become one pipeline with one
// check, and callers that ask exactly the same get the same replies. A pipeline is
// sent after all its callers have asked, so none gets an older answer than it would alone.
type Reader struct {
	conn    *Conn
	check   func() rueidis.Completed
	fetch   func(key string) rueidis.Completed
	batcher batcher[readRequest]
}

// readRequest has commands, or keys to fetch. A command that is built and never sent
// would cost more than its share of a reply.
type readRequest struct {
	cmds []rueidis.Completed
	keys []string
	// one backs keys for a single key.
	one [1]string
	// after are commands that come behind the keys.
	after []rueidis.Completed
	// at is the place of its first reply in the shared pipeline.
	at             int
	replies, check []rueidis.RedisMessage
	err            error
}

func (req *readRequest) size() int { return len(req.cmds) + len(req.keys) + len(req.after) }

// Reader returns a Reader for the hash slot of a key. The functions build its check, and its usual read of a key.
func (c *Conn) Reader(route string, check func() rueidis.Completed, fetch func(key string) rueidis.Completed) *Reader {
	r := &Reader{conn: c, check: check, fetch: fetch}
	r.batcher.pacer, r.batcher.send = c.pacerFor(route, false), r.send
	return r
}

// Crowded reports whether so many callers have used the server lately that they wait for each other.
func (r *Reader) Crowded() bool {
	p := r.batcher.pacer
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.peak > fewCallers
}

// Checked is Conn.ReadMany for cmds, the usual read of each key, after, and the check, whose one
// reply comes apart. Other callers may get the same replies, so they must not be changed.
func (r *Reader) Checked(
	ctx context.Context, cmds []rueidis.Completed, keys []string, after []rueidis.Completed,
) (replies, check []rueidis.RedisMessage, err error) {
	return r.read(ctx, &readRequest{cmds: cmds, keys: keys, after: after})
}

// CheckedKey is Checked for one key.
func (r *Reader) CheckedKey(ctx context.Context, key string) (replies, check []rueidis.RedisMessage, err error) {
	req := &readRequest{one: [1]string{key}}
	req.keys = req.one[:]
	return r.read(ctx, req)
}

func (r *Reader) appendCommands(cmds []rueidis.Completed, req *readRequest) []rueidis.Completed {
	cmds = append(slices.Grow(cmds, req.size()+1), req.cmds...)
	for _, key := range req.keys {
		cmds = append(cmds, r.fetch(key))
	}
	return append(cmds, req.after...)
}

func (r *Reader) read(ctx context.Context, req *readRequest) (replies, check []rueidis.RedisMessage, err error) {
	if req.size() > smallPipeline || !r.conn.batchable(ctx) {
		r.alone(ctx, req)
		return req.replies, req.check, req.err
	}
	switch r.batcher.submit(ctx, req, func() { r.alone(ctx, req) }) {
	case withdrawn, abandoned:
		return nil, nil, ctx.Err()
	case sentInBatch:
		traceOf(ctx).addBatched(req.size())
	case sentAlone:
	}
	return req.replies, req.check, req.err
}

func (r *Reader) alone(ctx context.Context, req *readRequest) {
	n := req.size()
	replies, err := r.conn.ReadMany(ctx, append(r.appendCommands(nil, req), r.check())...)
	req.replies, req.check, req.err = replies[:n:n], replies[n:], err
}

func (r *Reader) send(ctx context.Context, requests []*readRequest) {
	replies, err := r.conn.ReadMany(ctx, append(r.merge(requests), r.check())...)
	for _, req := range requests {
		end := req.at + req.size()
		req.replies = replies[req.at:end:end]
		req.check = replies[len(replies)-1:]
		if err != nil {
			req.err = r.ownError(slices.Concat(req.replies, req.check), err)
		}
	}
}

// ownError returns the first failure among one caller's replies to a pipeline that failed.
func (r *Reader) ownError(replies []rueidis.RedisMessage, failure error) error {
	for _, reply := range replies {
		if reply == (rueidis.RedisMessage{}) {
			return failure
		} else if err := reply.Error(); err != nil && !reply.IsNil() {
			return r.conn.describe(err)
		}
	}
	return nil
}

// merge lists the commands of the distinct requests, and tells each request where its own are.
func (r *Reader) merge(requests []*readRequest) (cmds []rueidis.Completed) {
	distinct, size := make([]*readRequest, 0, maxBatch), 0
	for _, req := range requests {
		if i := slices.IndexFunc(distinct, req.sameAs); i >= 0 {
			req.at = distinct[i].at
			continue
		}
		req.at, size, distinct = size, size+req.size(), append(distinct, req)
	}
	cmds = make([]rueidis.Completed, 0, size+1)
	for _, req := range distinct {
		cmds = r.appendCommands(cmds, req)
	}
	return cmds
}

func (req *readRequest) sameAs(other *readRequest) bool {
	return slices.Equal(req.keys, other.keys) &&
		slices.EqualFunc(req.cmds, other.cmds, sameCommand) && slices.EqualFunc(req.after, other.after, sameCommand)
}

func sameCommand(a, b rueidis.Completed) bool {
	// The key, which comes second, is the likeliest to differ.
	x, y := a.Commands(), b.Commands()
	return len(x) == len(y) && (len(x) < 2 || x[1] == y[1]) && slices.Equal(x, y)
}
