package follow

import (
	"context"
	"slices"
	"sync"

	"github.com/relkey/relkey/internal/follow/feed"
	"github.com/relkey/relkey/internal/schema"
	"github.com/relkey/relkey/internal/store"
)

// load is the pieces that share a write.
type load struct {
	pieces []piece
	weight int64
	// prepared is the write, if it could be spelled ahead.
	prepared *store.Prepared
}

// drain applies a piece and whatever keeps arriving behind it, and reports whether
// there were rows. While Redis works on one load, the next is spelled.
func (a *applier) drain(ctx context.Context, first piece) (worked bool, err error) {
	for now := a.gather(first); err == nil && now.pieces != nil; {
		var next load
		var ahead sync.WaitGroup
		// A load without rows ends the round, so that the position is stored in time.
		if view := a.view; len(a.queue.pieces) > 0 && now.weight > 0 {
			ahead.Go(func() {
				next = a.gather(<-a.queue.pieces)
				next.prepared = a.prepare(view, next.pieces)
			})
		}
		err = a.send(ctx, now)
		ahead.Wait()
		a.queue.room.Release(now.weight)
		a.acknowledge()
		now, worked = next, worked || now.weight > 0
	}
	return worked, err
}

// gather takes what is waiting, so that writes grow with the load and never wait for more.
func (a *applier) gather(p piece) (l load) {
	for rows := 0; ; p = <-a.queue.pieces {
		l.pieces, rows, l.weight = append(l.pieces, p), rows+len(p.changes), l.weight+p.weight()
		if len(a.queue.pieces) == 0 || rows >= batchRows || l.weight >= batchBytes || len(l.pieces) == queuePieces {
			return l
		}
	}
}

func changesOf(pieces []piece) []feed.Change {
	if len(pieces) == 1 {
		return pieces[0].changes
	}
	parts := make([][]feed.Change, len(pieces))
	for i := range pieces {
		parts[i] = pieces[i].changes
	}
	return slices.Concat(parts...)
}

// prepare returns nil for changes that depend on what the copy holds by then.
func (a *applier) prepare(v *store.View, pieces []piece) *store.Prepared {
	if v == nil {
		return nil
	}
	changes, tables := changesOf(pieces), make([]*schema.Table, len(a.ledger.memo.Tables))
	ops := make([]store.Op, len(changes))
	for i := range changes {
		c := &changes[i]
		if tables[c.Table] == nil {
			tables[c.Table], _ = v.Table(a.ledger.memo.Tables[c.Table].Def.Name) // The usual way meets the error too.
		}
		t := tables[c.Table]
		if t == nil || t.Keyless() || c.Kind == feed.Truncate {
			return nil
		}
		if ops[i] = operation(t, c); locate(&ops[i], c, nil) != nil {
			return nil
		}
	}
	return v.Prepare(ops)
}

// send leaves every failure of a prepared write to the usual way, which knows what to do about it.
func (a *applier) send(ctx context.Context, l load) error {
	to := l.pieces[len(l.pieces)-1].to
	if l.prepared == nil || !l.prepared.Advance(ctx, a.ledger.mark(to, staleAt(to))) {
		return a.applyAll(ctx, l.pieces)
	}
	a.ledger.position, a.ledger.stale, a.reached = to, staleAt(to), to
	a.status.applied(l.pieces)
	return nil
}
