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
	batcher batcher[readPart]
}

// readPart has commands, or keys to fetch. A command that is built and never sent
// would cost more than its share of a reply.
type readPart struct {
	cmds []rueidis.Completed
	keys []string
	// one backs keys for a single key.
	one     [1]string
	checked bool
	// at is the place of its first reply in the shared pipeline.
	at             int
	replies, check []rueidis.RedisMessage
	err            error
}

func (p *readPart) size() int { return len(p.cmds) + len(p.keys) }

// Reader returns a Reader. The functions build its check, and its usual read of a key.
func (c *Conn) Reader(check func() rueidis.Completed, fetch func(key string) rueidis.Completed) *Reader {
	r := &Reader{conn: c, check: check, fetch: fetch}
	r.batcher.send = r.send
	return r
}

// Checked is Conn.ReadMany for cmds, the usual read of each key, and the check, whose one
// reply comes apart. Other callers may get the same replies, so they must not be changed.
func (r *Reader) Checked(ctx context.Context, cmds []rueidis.Completed, keys []string) (replies, check []rueidis.RedisMessage, err error) {
	return r.read(ctx, &readPart{cmds: cmds, keys: keys, checked: true})
}

// Unchecked is Conn.Read for the usual read of a key.
func (r *Reader) Unchecked(ctx context.Context, key string) (*rueidis.RedisMessage, error) {
	p := &readPart{one: [1]string{key}}
	p.keys = p.one[:]
	replies, _, err := r.read(ctx, p)
	if err != nil {
		return nil, err
	}
	return &replies[0], nil
}

func (r *Reader) appendCommands(cmds []rueidis.Completed, p *readPart) []rueidis.Completed {
	cmds = append(slices.Grow(cmds, p.size()+1), p.cmds...)
	for _, key := range p.keys {
		cmds = append(cmds, r.fetch(key))
	}
	return cmds
}

func (r *Reader) read(ctx context.Context, p *readPart) (replies, check []rueidis.RedisMessage, err error) {
	if p.size() > smallPipeline || !r.conn.joinable(ctx) {
		r.alone(ctx, p)
		return p.replies, p.check, p.err
	}
	switch r.batcher.pass(ctx, p, func() { r.alone(ctx, p) }) {
	case withdrawn, abandoned:
		return nil, nil, ctx.Err()
	case wentJoined:
		traceOf(ctx).addJoined(p.size())
	case wentAlone:
	}
	return p.replies, p.check, p.err
}

func (r *Reader) alone(ctx context.Context, p *readPart) {
	if !p.checked {
		p.replies = make([]rueidis.RedisMessage, 1)
		p.replies[0], p.err = r.conn.Read(ctx, r.fetch(p.keys[0]))
		return
	}
	n := p.size()
	replies, err := r.conn.ReadMany(ctx, append(r.appendCommands(nil, p), r.check())...)
	p.replies, p.check, p.err = replies[:n:n], replies[n:], err
}

func (r *Reader) send(ctx context.Context, parts []*readPart) {
	cmds, checked := r.merge(parts)
	if checked {
		cmds = append(cmds, r.check())
	}
	replies, err := r.conn.ReadMany(ctx, cmds...)
	for _, p := range parts {
		end := p.at + p.size()
		if p.replies = replies[p.at:end:end]; p.checked {
			p.check = replies[len(replies)-1:]
		}
		if err != nil {
			p.err = r.ownError(slices.Concat(p.replies, p.check), err)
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

// merge lists the commands of the distinct parts, and tells each part where its own are.
func (r *Reader) merge(parts []*readPart) (cmds []rueidis.Completed, checked bool) {
	distinct, size := make([]*readPart, 0, joinMost), 0
	for _, p := range parts {
		checked = checked || p.checked
		if i := slices.IndexFunc(distinct, p.sameAs); i >= 0 {
			p.at = distinct[i].at
			continue
		}
		p.at, size, distinct = size, size+p.size(), append(distinct, p)
	}
	cmds = make([]rueidis.Completed, 0, size+1)
	for _, p := range distinct {
		cmds = r.appendCommands(cmds, p)
	}
	return cmds, checked
}

func (p *readPart) sameAs(other *readPart) bool {
	return slices.Equal(p.keys, other.keys) && slices.EqualFunc(p.cmds, other.cmds, func(a, b rueidis.Completed) bool {
		// The key, which comes second, is the likeliest to differ.
		x, y := a.Commands(), b.Commands()
		return len(x) == len(y) && (len(x) < 2 || x[1] == y[1]) && slices.Equal(x, y)
	})
}
