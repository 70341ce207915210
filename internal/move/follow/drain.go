package follow

import (
	"context"
	"slices"
	"sync"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/move/follow/feed"
	"github.com/relkey/relkey/internal/storage/store"
)

// load is the pieces that share a write.
type load struct {
	pieces []piece
	weight int64
	// pursued says that the next load is waiting, and is to be sent behind this one.
	pursued bool
	// applied is nil unless the write was launched, and then brings whether it is known to have taken effect.
	applied chan bool
}

func (l *load) to() position { return l.pieces[len(l.pieces)-1].to }

// drain applies a piece and whatever keeps arriving behind it, and reports whether there
// were rows. In a backlog each write is sent before the one ahead of it is answered, so
// that Redis never waits. It starts from where that one ends, and is refused anywhere else.
func (a *applier) drain(ctx context.Context, first piece) (bool, error) {
	var launches sync.WaitGroup
	defer launches.Wait()
	now, worked := a.launch(ctx, &launches, a.gather(first), a.checkpoint.position), false
	for {
		worked = worked || now.weight > 0
		var next *load
		if now.pursued && now.applied != nil {
			next = a.launch(ctx, &launches, a.gather(<-a.queue.pieces), now.to())
		}
		smooth, err := a.settle(ctx, now)
		if next != nil && !smooth {
			// It has likely been refused, as would be one sent behind it.
			next.pursued = false
		}
		// A load without rows ends the round, so that the position is stored in time.
		if err != nil || next == nil && (len(a.queue.pieces) == 0 || now.weight == 0) {
			return worked, err
		}
		now = next
		if now == nil {
			now = a.launch(ctx, &launches, a.gather(<-a.queue.pieces), a.checkpoint.position)
		}
	}
}

// gather takes what is waiting, so that writes grow with the load and never wait for more.
func (a *applier) gather(p piece) *load {
	l := &load{}
	for rows := 0; ; p = <-a.queue.pieces {
		l.pieces, rows, l.weight = append(l.pieces, p), rows+len(p.changes), l.weight+p.weight()
		l.pursued = len(a.queue.pieces) > 0
		if !l.pursued || rows >= batchRows || l.weight >= batchBytes || len(l.pieces) == queuePieces {
			return l
		}
	}
}

// launch sends a load, if it can be encoded without asking Redis, and does not wait for the answer.
func (a *applier) launch(ctx context.Context, launches *sync.WaitGroup, l *load, from position) *load {
	if prepared := a.prepare(l.pieces); prepared != nil {
		mark := a.checkpoint.mark(l.to(), staleAt(l.to()))
		mark.From, l.applied = from.String(), make(chan bool, 1)
		running := make(chan struct{})
		launches.Go(func() {
			close(running)
			l.applied <- prepared.Advance(ctx, mark)
		})
		// The scheduler prefers the newest goroutine, and a write that overtakes another is wasted.
		<-running
	}
	return l
}

// settle sees a load applied, and reports whether its launch did that. It leaves every
// failure of a launch to the usual way, which knows what to do about it.
func (a *applier) settle(ctx context.Context, l *load) (launched bool, err error) {
	launched = l.applied != nil && <-l.applied
	if launched {
		a.checkpoint.position, a.checkpoint.stale, a.reached = l.to(), staleAt(l.to()), l.to()
		a.status.applied(l.pieces)
	} else {
		err = a.applyAll(ctx, l.pieces)
	}
	a.queue.room.Release(l.weight)
	a.acknowledge()
	return launched, err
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
func (a *applier) prepare(pieces []piece) *store.Prepared {
	v := a.view
	if v == nil {
		return nil
	}
	changes, tables := changesOf(pieces), make([]*schema.Table, len(a.checkpoint.manifest.Tables))
	ops := make([]store.Op, len(changes))
	for i := range changes {
		c := &changes[i]
		if tables[c.Table] == nil {
			tables[c.Table], _ = v.Table(a.checkpoint.manifest.Tables[c.Table].Def.Name) // The usual way meets the error too.
		}
		t := tables[c.Table]
		if t == nil || t.Keyless() || c.Kind == feed.Truncate {
			return nil
		}
		ops[i] = operation(t, c)
		if locate(&ops[i], c, nil) != nil {
			return nil
		}
	}
	return v.Writer().Prepare(ops)
}
