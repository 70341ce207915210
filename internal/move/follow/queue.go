package follow

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/move/follow/feed"
	"github.com/relkey/relkey/internal/storage/store"
)

const (
	// A transaction beyond pieceRows or pieceBytes is applied in pieces.
	pieceRows  = store.MaxRows
	pieceBytes = 16 << 20
	// Small transactions share a write up to these bounds, which keep Redis busy for a few milliseconds.
	batchRows  = 500
	batchBytes = 1 << 20
	// queueBytes bounds what has been read and not yet applied.
	queueBytes  = 24 << 20
	queuePieces = 4 * batchRows
)

// piece is a transaction, or part of a large one.
type piece struct {
	changes []feed.Change
	// to is the position after it, and at the time of the commit.
	to        position
	at        time.Time
	size      int
	truncates bool
}

func (p *piece) weight() int64 { return int64(min(p.size, queueBytes)) }

// queue is the feed.Sink between a source and the applier.
type queue struct {
	ctx     context.Context
	started func()
	lag     *lagMeter
	pieces  chan piece
	room    *semaphore.Weighted
	stored  atomic.Pointer[string]

	open piece
	// skip counts the changes that an earlier run has applied already.
	skip int
	// resuming is set until the transaction that an earlier run has begun is back.
	resuming bool
}

func newQueue(ctx context.Context, from position, lag *lagMeter, started func()) *queue {
	q := &queue{
		ctx: ctx, started: started, lag: lag, pieces: make(chan piece, queuePieces), room: semaphore.NewWeighted(queueBytes),
		open: piece{to: position{at: from.at, applied: from.applied}}, skip: from.applied, resuming: from.midway(),
	}
	q.stored.Store(&from.at)
	return q
}

func (q *queue) Started() { q.started() }

func (q *queue) Quiet(at time.Time) { q.lag.heard(at, time.Now()) }

func (q *queue) Stored() string { return *q.stored.Load() }

func (q *queue) Change(c feed.Change) error {
	q.resuming = false
	if q.skip > 0 {
		q.skip--
		return nil
	}
	if len(q.open.changes) == pieceRows || q.open.size >= pieceBytes {
		if err := q.send(); err != nil {
			return err
		}
	}
	p := &q.open
	if c.Kind == feed.Truncate {
		// The applier empties the table before it applies the piece.
		p.changes = slices.DeleteFunc(p.changes, func(earlier feed.Change) bool { return earlier.Table == c.Table })
		p.truncates = true
	}
	p.changes, p.size = append(p.changes, c), p.size+size(c.Old)+size(c.New)
	p.to.applied++
	return nil
}

func size(row schema.Row) (bytes int) {
	for _, v := range row {
		bytes += v.Size()
	}
	return bytes
}

func (q *queue) Commit(at string, when time.Time) error {
	switch {
	case q.resuming:
		return nil
	case q.skip > 0:
		return feed.Resync("a transaction that was partly applied has come back shorter")
	}
	if len(q.open.changes) == 0 && !when.IsZero() {
		q.Quiet(when)
	}
	q.open.to, q.open.at = position{at: at}, when
	return q.send()
}

func (q *queue) send() error {
	if err := q.room.Acquire(q.ctx, q.open.weight()); err != nil {
		return err
	}
	select {
	case q.pieces <- q.open:
		q.open = piece{to: q.open.to}
		return nil
	case <-q.ctx.Done():
		return q.ctx.Err()
	}
}
