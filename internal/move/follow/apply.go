package follow

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/move/follow/feed"
	"github.com/relkey/relkey/internal/move/transfer/stage"
	"github.com/relkey/relkey/internal/storage/store"
)

// idleEvery is how often a position that brings no rows is stored. That write also
// shows when Redis has come back with older data.
const idleEvery = time.Second

const inPieces = "a large transaction is being applied"

// stream applies the source's changes until either side fails.
func (f *Follower) stream(parent context.Context) error {
	ctx, cancel := context.WithCancel(parent)
	defer cancel()
	l := f.checkpoint
	from := feed.Start{Point: l.manifest.Point, ID: l.id, Filter: f.Filter, Tables: l.manifest.Tables}
	from.Position = l.position.at
	q := newQueue(ctx, l.position, &f.status.lag, func() {
		f.status.lag.start(time.Now())
		if f.status.enter(streaming) {
			f.Log.Info("streaming", "source", f.address, "position", from.Position, "tables", len(from.Tables))
		}
	})
	sink := feed.Sink(q)
	if len(f.Filter.Where) > 0 {
		filter, err := newRowFilter(f.Filter, from.Tables)
		if err != nil {
			return err
		}
		filter.Sink, sink = q, filter
	}
	var ended error
	go func() {
		defer close(q.pieces)
		ended = stage.At(f.address, f.source.Stream(ctx, from, sink))
	}()
	err := (&applier{Follower: f, queue: q, reached: l.position}).run(ctx)
	cancel()
	for range q.pieces {
		// This waits for the source to end.
	}
	return cmp.Or(err, ended)
}

// applier writes what a queue brings.
type applier struct {
	*Follower
	queue *queue
	// reached is the stored position, or a later one with no change between them.
	reached position
	// rowIDs has the tables without a key that have been read.
	rowIDs map[int]*rowIDs
	// view is the catalog as of the last write that was not prepared ahead, or nil.
	view *store.View
}

// run returns nil once the source has ended and all that it sent is applied.
func (a *applier) run(ctx context.Context) error {
	ticker := time.NewTicker(idleEvery)
	defer ticker.Stop()
	for idle := true; ; {
		var err error
		select {
		case first, open := <-a.queue.pieces:
			if !open {
				return nil
			}
			var worked bool
			a.status.lag.setWriting(true)
			worked, err = a.drain(ctx, first)
			idle = idle && !worked
		case <-ticker.C:
			if idle && len(a.queue.pieces) == 0 {
				a.status.lag.drained()
			}
			a.status.lag.setWriting(true)
			err, idle = a.checkpoint.move(ctx, a.reached, staleAt(a.reached)), true
		}
		a.status.lag.setWriting(false)
		if err != nil {
			return err
		}
		a.acknowledge()
	}
}

// acknowledge lets the source forget what Redis has.
func (a *applier) acknowledge() { a.queue.stored.Store(new(a.checkpoint.position.at)) }

func staleAt(p position) string {
	if p.midway() {
		return inPieces
	}
	return ""
}

// applyAll applies pieces in one write if it can, and else each by itself: together
// they may pass a limit, or depend on what a cascade has done to a table without a key.
func (a *applier) applyAll(ctx context.Context, batch []piece) error {
	if len(batch) > 1 && !slices.ContainsFunc(batch, func(p piece) bool { return p.truncates }) {
		if err := a.apply(ctx, batch); !refused(err) {
			return err
		}
	}
	for i := range batch {
		remembered := len(a.rowIDs) > 0
		err := a.apply(ctx, batch[i:i+1])
		if remembered && errors.Is(err, store.ErrAstray) {
			err = a.apply(ctx, batch[i:i+1])
		}
		if refused(err) {
			return feed.Resync("a change does not fit the copy: %v", err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// refused reports whether Redis has turned a write away for what is in it.
func refused(err error) bool { return final(err) || errors.Is(err, fault.ErrNotFound) }

func (a *applier) apply(ctx context.Context, batch []piece) error {
	last := &batch[len(batch)-1]
	if changes := changesOf(batch); len(changes) > 0 {
		err := a.db.Catalog().Do(ctx, func(v *store.View) error {
			a.view = v
			ops, err := a.operations(ctx, v, changes)
			if err == nil {
				err = a.checkpoint.write(ctx, v, ops, last.to, staleAt(last.to))
			}
			if err != nil {
				a.rowIDs = nil
			}
			return err
		})
		if err != nil {
			return err
		}
		a.status.applied(batch)
	}
	a.reached = last.to
	return nil
}

func (a *applier) operations(ctx context.Context, v *store.View, changes []feed.Change) (ops []store.Op, err error) {
	tables := make([]*schema.Table, len(a.checkpoint.manifest.Tables))
	for i := 0; err == nil && i < len(changes); i++ {
		c := &changes[i]
		if tables[c.Table] == nil {
			tables[c.Table], err = v.Table(a.checkpoint.manifest.Tables[c.Table].Def.Name)
			if err != nil {
				return nil, err
			}
		}
		switch t := tables[c.Table]; {
		case c.Kind == feed.Truncate:
			ops, err = a.empty(ctx, v, t, ops, pieceRows-len(changes)+1)
			if t.Keyless() {
				a.remember(c.Table, newRowIDs())
			}
		case c.Kind != feed.Insert && t.Keyless() && a.rowIDs[c.Table] == nil:
			// A table that only grows is never read.
			ids := newRowIDs()
			err = ids.read(ctx, v, t)
			a.remember(c.Table, ids)
		}
	}
	ops = slices.Grow(ops, len(changes)+1)
	for i := 0; err == nil && i < len(changes); i++ {
		if c := &changes[i]; c.Kind != feed.Truncate {
			if err := recall(ctx, v, tables[c.Table], changes[:i+1]); err != nil {
				return nil, err
			}
			ops = append(ops, operation(tables[c.Table], c))
			err = locate(&ops[len(ops)-1], c, a.rowIDs[c.Table])
		}
	}
	return ops, err
}

func (a *applier) remember(table int, ids *rowIDs) {
	if a.rowIDs == nil {
		a.rowIDs = map[int]*rowIDs{}
	}
	a.rowIDs[table] = ids
}

// empty adds the deletion of every row to ops. If that is more than the write has
// room for, it sends them ahead, at the old position: they can be done again.
func (a *applier) empty(ctx context.Context, v *store.View, t *schema.Table, ops []store.Op, room int) ([]store.Op, error) {
	count, err := v.Reader().Count(ctx, t)
	if err != nil {
		return nil, err
	}
	ahead := int(count)+len(ops) > room
	for rows, err := range v.Reader().Walk(ctx, t) {
		if err == nil && ahead {
			err = a.checkpoint.write(ctx, v, deletions(t, rows), a.checkpoint.position.step(), inPieces)
		} else {
			ops = append(ops, deletions(t, rows)...)
		}
		if err != nil {
			return nil, err
		}
	}
	return ops, nil
}

func operation(t *schema.Table, c *feed.Change) store.Op {
	op := store.Op{Kind: store.Delete, Table: t, Unchecked: !c.Cascades}
	switch c.Kind {
	case feed.Insert:
		op.Kind, op.Row, op.Unchecked = store.Insert, c.New, true
	case feed.Update:
		op.Kind, op.Set = store.Update, make([]store.Assignment, 0, len(c.New))
		for i, v := range c.New {
			if !c.Kept[i] {
				op.Set = append(op.Set, store.Assignment{Column: i, Value: v})
			}
		}
	}
	return op
}

// locate says which row an operation is about.
func locate(op *store.Op, c *feed.Change, ids *rowIDs) error {
	switch t := op.Table; {
	case ids != nil:
		return ids.locate(op, c)
	case c.Kind != feed.Insert:
		op.Key = t.KeyOf(c.Old)
		// The store passes over a key that no row can have.
		if key, err := store.ExactKey(t, t.Primary, op.Key); key == nil {
			return cmp.Or(err, store.ErrAstray)
		}
	}
	return nil
}
